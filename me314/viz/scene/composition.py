"""``compose``: put the picture of some shapes beside their plots, and add the notes."""

from __future__ import annotations

from me314.errors import ModelError
from me314.viz.events import fired, shown_events
from me314.viz.labels import label_of, plain
from me314.viz.marks import Mark, half_extent
from me314.viz.scene.blur import is_blurred, switches_too_often
from me314.viz.scene.camera import read_up
from me314.viz.scene.layout import Layout, Look
from me314.viz.scene.panels import Area, Panel, draw_panels, screen_text
from me314.viz.scene.picture import Sitting
from me314.viz.scene.rig import Rig
from me314.viz.scene.scene import Scene
from me314.viz.shapes.annotations import Arrow, Moment
from me314.viz.shapes.sketch import Drawable, as_shapes
from me314.viz.shapes.stage import Stage
from me314.viz.tracks import Array

INSET = 8  # pixels from a note to the side of the picture
NOTE_HEIGHT = 18  # pixels that a note takes from plots that stand alone
PADDING = 3  # pixels of paper round a note


def compose(
    stage: Stage,
    things: Drawable | Rig | None,
    look: Look,
    panels: list[Panel] | None = None,
    speed: float = 1.0,
    reference: Stage | None = None,
) -> Scene:
    """Make a scene of some things on a stage, with a reference run drawn faintly over them."""
    if look.up is not None:
        stage.up = read_up(look.up)
    rig = things if isinstance(things, Rig) else Rig(things)
    rig.prepare(stage)
    shapes = as_shapes(rig.things, stage)
    panels = panels or []
    ends_early = stage.times[-1] < stage.run.t[-1]
    if ends_early:
        panels = [panel.until(stage.times[-1]) for panel in panels]
    if not shapes and not panels:
        raise ModelError("there is nothing to draw: give a list of shapes, frames or bodies")
    layout = Layout(look, bool(shapes), panels, moves=len(stage.times) > 1)
    sitting = Sitting(shapes, stage, reference, look, layout, speed, is_sketch=rig.things is None)
    marks, camera, grid_step, is_cropped = sitting.picture(rig)
    if rig is things:
        rig.learn(stage)
    width, height = camera.width, camera.height

    top = 0 if shapes else layout.heading  # of the plots
    notes = []
    title = label_of(look.title)
    if title:
        notes.append(screen_text(title, INSET, 14, "start", color="ink", size=14))
    if grid_step:
        notes += _on_paper(screen_text(f"grid {grid_step:g} m", INSET, height - 11, "start"))
    has_arrows = any(isinstance(shape, Arrow | Moment) for shape in shapes)
    if (shapes and is_blurred(stage)) or (has_arrows and switches_too_often(stage)):
        warning = "Too quick for its frames: raise frames="
        notes.append(screen_text(warning, width - INSET, height - 25, "end"))
    if ends_early:
        reason = f"After t = {stage.times[-1]:.4g} s the motion is too large to draw"
        if shapes:
            notes.append(screen_text(reason, INSET, height - 39, "start"))
        else:
            notes.append(screen_text(reason, INSET, top + 11, "start"))
            top += NOTE_HEIGHT
    if is_cropped:
        advice = "Part of the motion is out of view: zoom out, or give limits="
        notes.append(screen_text(advice, INSET, layout.heading + 11, "start"))
    if rig.things is None and not shapes:
        hint = "To see it move, give shapes or bodies."
        notes.append(screen_text(hint, INSET, height - 9, "start"))
    if reference is not None:
        key = "dashed: reference" if camera.view is None else "grey: reference"
        right = width or layout.plots_width
        notes.append(screen_text(key, right - INSET, height - 11, "end"))

    area = Area(width, top, layout.plots_width, height - top)
    reference_run = None if reference is None else reference.run
    plots, time_axes = draw_panels(panels, area, stage.times, stage.run, reference_run)
    impacts = _named_impacts(stage)
    events = [event for event in shown_events(stage.run) if event.time <= stage.times[-1]]
    return Scene(
        times=stage.times,
        speed=speed,
        camera=camera,
        marks=marks,
        overlay=[*notes, *plots],
        width=width + layout.plots_width,
        height=height,
        time_axes=time_axes,
        impacts=impacts,
        events=[(event.time, plain(label_of(event.name))) for event in events],
        description=_describe(plain(title), stage.times, len(impacts), len(fired(stage.run))),
    )


def _on_paper(note: Mark) -> list[Mark]:
    """Put a patch of paper under a note, so that no wall shows between its letters."""
    middle = note.points[0, 0] + note.text_middle() * (1, -1)
    half = half_extent(note.text, note.size) + PADDING
    corners = middle + half * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    return [Mark("area", corners[None], fill=0, width=0), note]


def _named_impacts(stage: Stage) -> list[tuple[float, str]]:
    named = []
    for impact in stage.run.impacts:
        if stage.times[0] <= impact.time <= stage.times[-1]:
            names = ", ".join(str(contact.name) for contact in impact.contacts)
            names = getattr(impact, "name", "") or names
            named.append((impact.time, plain(label_of(names))))
    return named


def _describe(title: str, times: Array, impacts: int, events: int) -> str:
    if len(times) == 1:
        return title or "Diagram of a mechanism"
    motion = f"{title or 'Animation'}: the motion from t = {times[0]:g} s to {times[-1]:g} s"
    counts = {"impact": impacts, "event": events}
    parts = [f"{count} {word}{'s' if count > 1 else ''}" for word, count in counts.items() if count]
    return f"{motion}, with {' and '.join(parts)}" if parts else motion
