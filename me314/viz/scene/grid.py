"""The grid that gives a picture its scale. In space it is a floor, and shadows fall on it."""

from __future__ import annotations

from functools import partial

import numpy as np

from me314.viz.marks import GRID, SHADOWS, Mark
from me314.viz.scene.camera import UPRIGHT, Camera, bounds
from me314.viz.tracks import Array, circle, outline, round_step, side_by_side

GRID_PIXELS = 38  # the least between grid lines
MOST_GRID_LINES = 300
ON_THE_EDGE = 1e-6  # of a step: a line that rounding puts this far outside the grid is kept
LEVEL = 1e-9  # A wall whose normal's upward part is this near to 1 is a floor.
SLENDER = 8  # pixels of radius; thinner rods cast a shadow, and so do bigger balls


def plane_grid(camera: Camera) -> tuple[Mark, float]:
    """Return a grid, fixed in the plane, that covers all the camera ever sees; and its step."""
    half = np.array([camera.width, camera.height]) / 2 / camera.scale
    seen = camera.target[:, :2]
    low = seen.min(axis=0) - half
    high = seen.max(axis=0) + half
    step = _step(high - low, camera.scale)
    return _lines(low, high, step, np.eye(3), level=0), step


def floor_grid(marks: list[Mark], near: list[Mark], up: str, scale: float) -> tuple[Mark, float]:
    """Return a level grid on the floor, or else just under the ``near`` marks; and its step."""
    plane = UPRIGHT[up][[0, 2, 1]]  # two level directions, and then up
    if floors := [mark for mark in marks if _is_floor(mark, plane[2])]:
        low, high = min((bounds([floor], None, plane) for floor in floors), key=lambda x: x[0, 2])
        step = _step((high - low)[:2], 1.4 * scale)
        return _lines(low, high, step, plane, level=low[2]), step
    box = bounds(near, None, plane)
    middle = box.mean(axis=0)[:2]
    half = np.maximum(0.4 * (box[1] - box[0])[:2], 110 / scale)
    step = _step(2 * half, 1.4 * scale)
    low = step * np.round((middle - half) / step)
    high = step * np.round((middle + half) / step)
    return _lines(low, high, step, plane, level=box[0, 2]), step


def _is_floor(mark: Mark, up: Array) -> bool:
    if not mark.endless or mark.moves or mark.pose is None:
        return False
    normal = mark.pose[0, :, 1]
    return bool(normal @ up > 1 - LEVEL)


def _step(extent: Array, scale: float) -> float:
    return round_step(max(GRID_PIXELS / scale, extent.max() / MOST_GRID_LINES))


def _lines(low: Array, high: Array, step: float, plane: Array, level: float) -> Mark:
    first = np.ceil(low / step - ON_THE_EDGE)
    last = np.floor(high / step + ON_THE_EDGE)
    lines = []
    for axis in (0, 1):
        places = step * np.arange(first[axis], last[axis] + 1)
        ends = np.full((len(places), 2, 2), [low[:2], high[:2]])
        ends[:, :, axis] = places[:, None]
        lines.append(ends)
    pose = np.column_stack([plane.T, level * plane[2]])[None]
    return Mark("strokes", outline(np.concatenate(lines)), pose, "faint", width=1, layer=GRID)


def shadows(marks: list[Mark], floor: Mark, scale: float) -> list[Mark]:
    """Drop rods and balls straight onto the floor: this shows their depth better than shading."""
    assert floor.pose is not None
    x, y, up, origin = floor.pose[0].T
    shadow = partial(Mark, color="grey", opacity=0.2, layer=SHADOWS, fit=False)
    cast = []
    for mark in marks:
        is_slender = mark.size * scale < SLENDER
        if mark.kind != ("tube" if is_slender else "ball"):
            continue
        heights = (mark.points - origin) @ up
        below = mark.points - heights[..., None] * up
        if mark.kind == "tube":
            cast.append(shadow("line", below, width=3))
        else:
            rim = outline(mark.size * circle(count=25))
            cast.append(shadow("area", rim, side_by_side(x, y, up, below[:, 0]), fill=1, width=0))
    return cast
