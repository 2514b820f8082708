"""What holds and guides the bodies: walls, pivots and tracks."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from me314.errors import ModelError
from me314.expressions.types import Vector
from me314.geometry import Place, Points, Shape, Wall
from me314.viz.marks import BEHIND, Mark
from me314.viz.shapes.captions import caption, caption_along
from me314.viz.shapes.stage import UNKNOWN_PIXEL, Stage, draw
from me314.viz.tracks import ROUND_Z, Array, cross, outline, side_by_side, unit

HATCH = 8  # pixels between the strokes that mark solid ground, and their depth
MOST_HATCHES = 1500
WALL_MARGIN = 20  # pixels by which an endless wall in space reaches beyond the motion
LEAST_WALL = 220  # pixels across it, however small the motion
NORMAL_DIGITS = 9  # so that rounding in a normal along z does not turn its surface about z
BRACKET = 20  # pixels from a pivot's pin to its ground


@draw.register
def _wall(wall: Wall, stage: Stage) -> list[Mark]:
    pose = _surface(stage, wall.frame, wall.normal)
    color = wall.hue("grey")
    is_endless = wall.length is None
    half = stage.size(wall.length, "length", pixels=0) / 2
    label = caption(stage, wall.label, pose[:, :, 3], -pose[:, :, 1], radius=HATCH * stage.pixel)
    if stage.spatial:
        low, high = _under_everything(stage, pose) if is_endless else ((-half,) * 3, (half,) * 3)
        corners = [(high[0], 0, high[2]), (low[0], 0, high[2]), (low[0], 0, low[2])]
        corners.append((high[0], 0, low[2]))
        # It lets through what lies behind it, such as a die in a cup.
        patch = Mark("area", np.array([corners]), pose, color, fill=0.6, width=1, opacity=0.3)
        return [replace(patch, endless=is_endless), *label]
    # This never shows. It makes the camera keep some of the wall in view.
    anchor = Mark("line", outline([(0, 0), (0, -HATCH * stage.pixel)]), pose, opacity=0)
    if is_endless:
        beyond_sight = 2 * stage.reach + 500 * stage.pixel
        ground = [replace(mark, fit=False) for mark in _ground(stage, pose, beyond_sight, 0, color)]
    else:
        ground = _ground(stage, pose, half, 0, color)
    return [replace(anchor, endless=is_endless), *ground, *label]


@dataclass(frozen=True, eq=False)
class Pivot(Shape):
    """A pinned support. Its ``normal`` points from the ground to the pin."""

    frame: Place = (0, 0)
    normal: Vector = (0, 1)


@draw.register
def _pivot(pivot: Pivot, stage: Stage) -> list[Mark]:
    pose = _surface(stage, pivot.frame, pivot.normal)
    color = pivot.hue("grey")
    pixel = stage.pixel
    pin = pose[:, :, 3]
    label = caption(stage, pivot.label, pin, -pose[:, :, 1], radius=(BRACKET + HATCH) * pixel)
    if stage.spatial:
        corners = pixel * np.array([[(24, -7, 24), (-24, -7, 24), (-24, -7, -24), (24, -7, -24)]])
        plate = Mark("area", corners, pose, color, fill=0.3, width=1, layer=BEHIND)
        return [plate, Mark("ball", pin[:, None], color=color, size=7 * pixel), *label]
    bracket = outline(pixel * np.array([(0, 0), (-11, -BRACKET), (11, -BRACKET)]))
    return [
        *_ground(stage, pose, BRACKET * pixel, -BRACKET * pixel, color),
        Mark("area", bracket, pose, color, fill=0.25, layer=BEHIND),
        Mark("dot", pin[:, None], fill=0, width=1.2, size=3),
        *label,
    ]


@dataclass(frozen=True, eq=False)
class Curve(Shape):
    """A line through ``points`` (x, y) or (x, y, z) in the frame's own axes: a wire or a track."""

    frame: Place
    points: Points
    dashed: bool = False


@draw.register
def _curve(curve: Curve, stage: Stage) -> list[Mark]:
    points = stage.corners(curve.points, least=2)
    pose = stage.pose(curve.frame)
    color = curve.hue("ink")
    width = 1 if curve.dashed else 2
    line = Mark("line", points, pose, color, width=width, dashed=curve.dashed, layer=BEHIND)
    middle = points.shape[1] // 2
    label = caption_along(stage, curve.label, line.placed[:, middle - 1], line.placed[:, middle])
    return [line, *label]


def _under_everything(stage: Stage, pose: Array) -> tuple[Array, Array]:
    """Return how far a wall must reach along its own axes, to lie under the whole motion."""
    if stage.extent is None:
        return np.zeros(3), np.zeros(3)
    local = ((stage.extent - pose[:, None, :, 3]) @ pose[:, :, :3]).reshape(-1, 3)
    low, high = local.min(axis=0), local.max(axis=0)
    margin = np.maximum(WALL_MARGIN * stage.pixel, (LEAST_WALL * stage.pixel - (high - low)) / 2)
    return low - margin, high + margin


def _surface(stage: Stage, place: Place, normal: Vector) -> Array:
    """Return the pose whose y axis is the normal."""
    pose = stage.pose(place)
    direction = stage.vector(normal)
    if not direction.any(axis=1).all():
        raise ModelError("its normal has no length")
    y = unit(direction)
    x = unit(-y.round(NORMAL_DIGITS) @ ROUND_Z)
    axes = pose[:, :, :3] @ side_by_side(x, y, cross(x, y))
    return side_by_side(*axes.transpose(2, 0, 1), pose[:, :, 3])


def _ground(stage: Stage, pose: Array, half: float, y: float, color: str) -> list[Mark]:
    """Draw a line at a height ``y``, reaching ``half`` to each side, with hatching below it."""
    depth = HATCH * stage.pixel
    most = 2 if stage.pixel == UNKNOWN_PIXEL else MOST_HATCHES
    count = int(min(max(2 * half / depth, 2), most))
    strokes = [((x, y), (x - depth, y - depth)) for x in np.linspace(depth - half, half, count)]
    return [
        Mark("strokes", outline(strokes), pose, color, width=1, layer=BEHIND, fit=False),
        Mark("line", outline([(-half, y), (half, y)]), pose, width=1.6, layer=BEHIND),
    ]
