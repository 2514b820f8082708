"""The camera: where it stands, and what it must keep in view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from me314.errors import ModelError
from me314.expressions.arguments import as_list, as_number
from me314.viz.labels import text_width
from me314.viz.marks import Mark
from me314.viz.tracks import Array, X, Y, Z

MARGIN = 22  # pixels
OBLIQUE = (30.0, 16.0)  # the usual view of a scene in space: azimuth and elevation in degrees
#: For each way up, the world's directions that first show as right, up, and towards the viewer.
UPRIGHT = {
    "x": np.array([-Y, X, Z]),
    "y": np.array([X, Y, Z]),
    "z": np.array([Y, Z, X]),
    "-x": np.array([Y, -X, Z]),
    "-y": np.array([-X, -Y, Z]),
    "-z": np.array([Y, -Z, -X]),
}
#: A scene is a lone point if it is smaller than this share of its distance, plus this length.
POINT_SHARE, POINT_LENGTH = 1e-7, 1e-9


@dataclass(frozen=True, eq=False)
class Camera:
    """A parallel projection onto a picture ``width`` by ``height`` pixels, y downwards."""

    width: float
    height: float
    scale: float  # pixels for each unit of length
    target: Array  # (times, 3): the point in the middle of the picture
    view: tuple[float, float] | None  # None looks squarely at the plane z = 0
    up: str

    @cached_property
    def axes(self) -> Array:
        """Rows: the world's directions that show as right, up, and towards the viewer."""
        return view_axes(self.view, self.up)

    def project(self, points: Array) -> Array:
        """Take (times, points, 3) to pixels right, pixels down, and nearness."""
        reach = points - self.target[:, None]
        to_screen = self.axes.T * (self.scale, -self.scale, self.scale)
        seen = (reach.reshape(-1, 3) @ to_screen).reshape(reach.shape)
        return seen + np.array([self.width / 2, self.height / 2, 0])


def view_axes(view: tuple[float, float] | None, up: str) -> Array:
    """Return the axes of a camera that has gone round the vertical and then risen, in degrees."""
    if view is None:
        return UPRIGHT[up]
    cos_azimuth, cos_elevation = np.cos(np.radians(view))
    sin_azimuth, sin_elevation = np.sin(np.radians(view))
    right = [cos_azimuth, 0, -sin_azimuth]
    upward = [-sin_elevation * sin_azimuth, cos_elevation, -sin_elevation * cos_azimuth]
    towards = [cos_elevation * sin_azimuth, sin_elevation, cos_elevation * cos_azimuth]
    return np.array([right, upward, towards]) @ UPRIGHT[up]


def bounds(marks: list[Mark], follow: Array | None, axes: Array, pixel: float = 0) -> Array:
    """Return (2, 3): the least and greatest of what must be seen, along the axes given."""
    lows = []
    highs = []
    pads = []
    is_turned = not np.array_equal(axes, UPRIGHT["y"])
    for mark in marks:
        is_scenery = follow is not None and (mark.kind == "trace" or not mark.moves)
        if not mark.fit or is_scenery:
            continue
        # NumPy is quickest along rows, so x, y and z each get one: (3, points, times).
        points = np.ascontiguousarray(mark.placed.T)
        if follow is not None:
            points = points - follow.T[:, None]
        seen = points.reshape(3, -1)
        if is_turned:
            seen = axes @ seen
        pad = [mark.radius] * 3
        if mark.kind == "text":
            seen = seen + pixel * np.append(mark.text_middle(), 0)[:, None]
            pad = [pixel * text_width(mark.text, mark.size) / 2, pixel * mark.size / 3, 0]
        lows.append(seen.min(axis=1))
        highs.append(seen.max(axis=1))
        pads.append(pad)
    if not lows:
        return np.zeros((2, 3))
    return np.array([np.subtract(lows, pads).min(axis=0), np.add(highs, pads).max(axis=0)])


def read_up(up: object) -> str:
    """Return the axis that was asked to be up.

    >>> read_up("+Z"), read_up("-z")
    ('z', '-z')
    """
    axis = str(up).strip().lower().removeprefix("+")
    if axis not in ("y", "z", "-y", "-z"):
        raise ModelError(f'up must be "y", "z", "-y" or "-z", not {up!r}')
    return axis


def read_view(view: Sequence[float] | None) -> tuple[float, float]:
    """Return the azimuth and the elevation that were asked for, or else the usual ones."""
    angles = [as_number(angle) for angle in as_list(OBLIQUE if view is None else view)]
    if len(angles) != 2 or not np.isfinite(angles).all():
        raise ModelError(f"view must be (azimuth, elevation) in degrees, not {view!r}")
    return angles[0], angles[1]


def read_limits(limits: Sequence[float]) -> Array:
    """Turn (left, right, bottom, top) into bounds."""
    try:
        box = np.array(limits, dtype=float).reshape(2, 2).T
    except (TypeError, ValueError):
        box = np.zeros((2, 2))
    if not (np.isfinite(box).all() and (box[0] < box[1]).all()):
        raise ModelError(f"limits must be four numbers (left, right, bottom, top), not {limits!r}")
    return np.pad(box, ((0, 0), (0, 1)))


def scale_to_fit(box: Array, width: float, height: float) -> float:
    """Return the most pixels for each unit of length that still show all of the box."""
    extent = box[1, :2] - box[0, :2]
    if extent.max() <= POINT_SHARE * np.abs(box).max() + POINT_LENGTH:
        extent = np.ones(2)
    return float(1 / (extent / (width - 2 * MARGIN, height - 2 * MARGIN)).max())
