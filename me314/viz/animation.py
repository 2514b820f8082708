"""``animate``, and the animation that it returns."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from me314 import files
from me314.equations import Equations
from me314.errors import Error, ModelError, listing
from me314.expressions.arguments import as_number
from me314.expressions.types import Coordinates, Params
from me314.geometry import Place, Text
from me314.viz.events import event_frames
from me314.viz.render import player, svg
from me314.viz.runs import Motion, as_run, coordinates_of, frame_times, natural_speed
from me314.viz.scene.composition import compose
from me314.viz.scene.layout import Look
from me314.viz.scene.panels import read_panels
from me314.viz.scene.rig import Rig
from me314.viz.scene.scene import Scene
from me314.viz.series import Quantity
from me314.viz.shapes.sketch import Drawable
from me314.viz.shapes.stage import Stage

FORMATS = (".html", ".svg", ".png", ".gif", ".mp4")


@dataclass(frozen=True, eq=False, repr=False)
class Animation:
    """A motion, ready to watch. It plays in a notebook, and saves itself to a file."""

    scene: Scene

    def to_svg(self) -> str:
        """Return an SVG image that moves by itself."""
        return self._svg

    def to_html(self) -> str:
        """Return a whole page that holds the player, and needs no network."""
        return player.to_page(self._repr_html_(), self.scene.description)

    def save(self, path: str | os.PathLike[str], t: float | None = None) -> Path:
        """Write a .html, .svg, .png, .gif or .mp4 file, and return its path.

        With ``t``, write only the frame nearest to that time. A PNG shows the start unless told.
        """
        path = Path(path).expanduser()
        suffix = path.suffix.lower()
        if suffix not in FORMATS:
            raise Error(f"cannot save {path.name!r}: its name must end in {listing(FORMATS, 'or')}")
        shown = self if t is None else Animation(self.scene.still(self._row(t)))
        with files.replacing(path) as draft:
            shown._write(draft, suffix)
        return path

    def _row(self, t: float) -> int:
        times = self.scene.times
        if not times[0] <= as_number(t) <= times[-1]:
            raise ModelError(f"t must be a time from {times[0]:g} to {times[-1]:g}, not {t!r}")
        return int(np.abs(times - float(t)).argmin())

    def _write(self, path: Path, suffix: str) -> None:
        if suffix in (".html", ".svg"):
            text = self.to_html() if suffix == ".html" else self.to_svg()
            path.write_text(text, encoding="utf-8")
            return
        from me314.viz.render import raster  # which loads matplotlib

        if suffix == ".png":
            next(raster.images(self.scene, [0], zoom=2)).save(path)
        elif suffix == ".gif":
            raster.write_gif(self.scene, path)
        else:
            raster.write_mp4(self.scene, path)

    @cached_property
    def _svg(self) -> str:
        return svg.to_svg(self.scene)

    def _repr_html_(self) -> str:
        return player.to_html(self.scene, self._svg)

    def __repr__(self) -> str:
        return f"<{self.scene.description}>"


def animate(
    run: Motion,
    shapes: Drawable | Rig | None = None,
    *,
    plots: Quantity | None = None,
    reference: Motion | None = None,
    follow: Place | Literal[False] | None = None,
    speed: float | None = None,
    frames: int | None = None,
    title: Text | None = None,
    view: tuple[float, float] | None = None,
    up: str | None = None,
    limits: tuple[float, float, float, float] | None = None,
    size: tuple[int, int] | None = None,
    grid: bool = True,
    q: Coordinates | Equations | None = None,
    t: ArrayLike | None = None,
    params: Params | None = None,
) -> Animation:
    """Animate a run, or an array of states whose coordinates are ``q`` and whose times are ``t``.

    shapes     shapes, frames, bodies and loads; by default, a sketch of the model
    plots      a list with one entry for each plot, or a dict from titles; see :func:`me314.plot`
    reference  a second run or array, drawn dashed over the first
    follow     a frame that the camera travels with, or False to keep the camera still
    speed      simulated seconds for each second of playing
    frames     how many instants to store; raise it for motion that is fast and lasts long
    view, up   in space: (azimuth, elevation) in degrees; the axis that is up, such as "-z"
    limits     (left, right, bottom, top): what to show, in place of everything
    size       of the picture, in pixels

    >>> import me314 as md
    >>> (theta,) = md.coordinates("theta")
    >>> bob = md.world.rotate(theta).translate(0, -1)
    >>> swing = np.cos(np.linspace(0, 6, 100))
    >>> md.animate(swing, [md.Rod(md.world, bob), md.Disc(bob)], q=[theta], t=2)
    <Animation: the motion from t = 0 s to 2 s>
    """
    run = as_run(run, q, t, params)
    things = shapes.things if isinstance(shapes, Rig) else shapes
    if things is None and hasattr(run, "shapes"):  # A model file has its own.
        things = shapes = run.shapes
    speed = natural_speed(run.t[-1] - run.t[0]) if speed is None else as_number(speed)
    if not 0 < speed < np.inf:
        raise ModelError("speed must be a positive number: 0.5 is half as fast as real time")
    stage = Stage(run, np.union1d(frame_times(run, speed, frames), event_frames(run)))
    stage = stage.while_drawable()
    reference_run = reference_stage = None
    if reference is not None:
        times = None if isinstance(reference, tuple) else run.t
        reference_run = as_run(reference, coordinates_of(run), times, run.params)
        reference_stage = Stage(reference_run, stage.times).while_drawable()
        if len(reference_stage.times) < len(stage.times):
            stage = Stage(run, reference_stage.times)
    has_picture = things is not None or bool(getattr(run.equations, "bodies", ()))
    if plots is None and not has_picture:
        plots = ["phase", "coordinates"]
    look = Look(follow, view, up, limits, size, grid, title)
    with np.errstate(over="ignore", invalid="ignore"):  # A plot leaves out what has no value.
        panels = read_panels(plots, run, reference_run)
    return Animation(compose(stage, shapes, look, panels, speed, reference_stage))
