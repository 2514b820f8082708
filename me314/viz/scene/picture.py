"""The picture in a scene: the shapes' marks, a grid, and a camera that is fitted to them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from me314.geometry import Shape
from me314.viz.marks import SOLIDS, Mark
from me314.viz.scene.camera import Camera, bounds, read_limits, read_up, read_view, view_axes
from me314.viz.scene.flashes import impact_flashes
from me314.viz.scene.framing import camera_path, round_the_machine
from me314.viz.scene.grid import floor_grid, plane_grid, shadows
from me314.viz.scene.label_placement import place_labels
from me314.viz.scene.layout import Layout, Look
from me314.viz.scene.overlaps import clear_of_solids
from me314.viz.scene.rig import Rig, Sizing
from me314.viz.shapes.drawing import draw_all
from me314.viz.shapes.stage import UNKNOWN_PIXEL, Stage
from me314.viz.tracks import Array, squeeze

DETAILS = 1.15  # Labels, arrows and line widths make a scene about this much bigger.
NO_DETAILS = Sizing(UNKNOWN_PIXEL, spatial=False, screen=np.eye(3)[:2], reach=0.0, extent=None)


class Picture(NamedTuple):
    """Marks in the world, and how they are seen."""

    marks: list[Mark]
    camera: Camera
    grid_step: float  # 0 if there is no grid
    is_cropped: bool  # whether something that was thrown leaves it


class _Aim(NamedTuple):
    """Where the camera looks from, and what it must keep in view."""

    view: tuple[float, float] | None
    up: str
    follow: Array | None
    limits: Array | None
    window: Array | None  # the most that it shows

    @property
    def axes(self) -> Array:
        return view_axes(self.view, self.up)

    def box(self, marks: list[Mark], pixel: float = 0) -> Array:
        if self.limits is not None:
            return self.limits
        box = bounds(marks, self.follow, self.axes, pixel)
        return box if self.window is None else box.clip(*self.window)

    def near(self, marks: list[Mark]) -> list[Mark]:
        """Return the marks that never leave the window: a machine, without what it throws."""
        if self.window is None:
            return marks
        axes = self.axes
        boxes = [(mark, bounds([mark], None, axes)) for mark in marks]
        return [mark for mark, box in boxes if np.array_equal(box, box.clip(*self.window))]

    def reach(self, box: Array) -> float:
        travel = 0.0 if self.follow is None else np.abs(self.follow).max()
        return np.abs(box).max() + travel


@dataclass(frozen=True)
class Sitting:
    """Some shapes on a stage, perhaps with a reference run, about to have their picture taken."""

    shapes: list[Shape]
    stage: Stage
    reference: Stage | None
    look: Look
    layout: Layout
    speed: float
    is_sketch: bool

    def picture(self, rig: Rig) -> Picture:
        """Draw the shapes once, if the rig's last sizing still suits them; or else twice."""
        picture = self._as_sized_before(rig)
        if picture is None:
            aim, sizing = self._roughly()
            picture, _ = self._finish(*self._draw(sizing), aim, sizing.pixel)
            rig.scale = picture.camera.scale
            # In space an endless wall is cut to the motion, so each motion must be measured first.
            rig.sizing = sizing if sizing.extent is None else None
        return picture

    def _as_sized_before(self, rig: Rig) -> Picture | None:
        if rig.sizing is None:
            return None
        marks, in_reference = self._draw(rig.sizing)
        aim = self._aim([*marks, *in_reference])
        is_same_view = np.array_equal(aim.axes[:2], rig.sizing.screen)
        if not is_same_view or (aim.view is not None) != rig.sizing.spatial:
            return None
        picture, reach = self._finish(marks, in_reference, aim, rig.sizing.pixel)
        return picture if rig.still_fits(picture.camera.scale, reach) else None

    def _roughly(self) -> tuple[_Aim, Sizing]:
        """Draw with no details, to find how big the scene is and whether it leaves the plane."""
        marks, in_reference = self._draw(NO_DETAILS)
        marks += in_reference
        aim = self._aim(marks)
        box = aim.box(marks)
        pixel = (DETAILS if aim.limits is None else 1) / self.layout.scale(box)
        extent = None
        if aim.view is not None and any(mark.endless for mark in marks):
            extent = np.array(list(product(*bounds(marks, None, np.eye(3)).T)))
        return aim, Sizing(pixel, aim.view is not None, aim.axes[:2], aim.reach(box), extent)

    def _draw(self, sizing: Sizing) -> tuple[list[Mark], list[Mark]]:
        sizing.apply(self.stage)
        marks = draw_all(self.shapes, self.stage)
        if self.reference is None:
            return marks, []
        sizing.apply(self.reference)
        heading = "these shapes cannot be drawn in the reference run"
        return marks, draw_all(self.shapes, self.reference, heading)

    def _aim(self, marks: list[Mark]) -> _Aim:
        look = self.look
        stages = [self.stage, self.reference or self.stage]
        if look.view is not None or any(stage.spatial for stage in stages):
            view = read_view(look.view)
            up = self.stage.up
        else:  # In the plane y is up, as in a book, unless the picture is asked to turn.
            view = None
            up = "-y" if look.up is not None and read_up(look.up) == "-y" else "y"
        follow = camera_path(look, self.shapes, marks, self.stage)
        limits = None if look.limits is None else read_limits(look.limits)
        window = None
        if self.is_sketch and follow is None and limits is None:
            window = round_the_machine(marks, view_axes(view, up))
        return _Aim(view, up, follow, limits, window)

    def _finish(
        self, marks: list[Mark], in_reference: list[Mark], aim: _Aim, pixel: float
    ) -> tuple[Picture, float]:
        """Return the picture, and how far from the world's origin its camera sees."""
        layout = self.layout
        marks = place_labels(marks, aim.axes[:2] / pixel)
        marks += [_ghost(mark) for mark in in_reference if _has_ghost(mark)]
        marks = clear_of_solids([*marks, *impact_flashes(self.stage, self.speed, aim.follow)])

        # The floor in space must be in view, but the grid in the plane fills whatever is.
        has_grid = self.look.grid and bool(marks)
        grid_step = 0.0
        if has_grid and aim.view is not None:
            floor, grid_step = floor_grid(marks, aim.near(marks), aim.up, 1 / pixel)
            marks = [floor, *shadows(marks, floor, 1 / pixel), *marks]
        box = aim.box(marks, pixel)
        scale = layout.scale(box)
        room_for_title = np.array([0, layout.heading / 2 / scale, 0])
        middle = (box.mean(axis=0) + room_for_title) @ aim.axes
        target = middle[None] if aim.follow is None else squeeze(aim.follow + middle)
        camera = Camera(*layout.size(box), scale, target, aim.view, aim.up)
        if has_grid and aim.view is None:
            grid, grid_step = plane_grid(camera)
            marks = [grid, *marks]
        return Picture(marks, camera, grid_step, aim.window is not None), aim.reach(box)


def _has_ghost(mark: Mark) -> bool:
    return mark.moves and mark.kind not in ("text", "dot", "strokes") and mark.width > 0


def _ghost(mark: Mark) -> Mark:
    """Restyle a mark of the reference run, so that it hides nothing and needs no colour vision."""
    if mark.kind in SOLIDS:
        return replace(mark, color="grey", opacity=0.35 * mark.opacity)
    faint = 0.5 if mark.kind in ("trace", "arrow") else 0.85
    opacity = faint * mark.opacity
    dashed = mark.kind != "trace"
    return replace(mark, opacity=opacity, color="ink", fill=None, width=1.1, dashed=dashed)
