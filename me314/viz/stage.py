"""The stage, on which shapes turn their frames and sizes into numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from me314.arguments import as_column
from me314.bodies import Body
from me314.errors import ModelError
from me314.frames import Frame
from me314.viz.lettering import label_of, text_width
from me314.viz.marks import FONT_SIZE, IN_FRONT, Array, Mark, squeeze, unit
from me314.viz.motion import resample

UNKNOWN_PIXEL = 1e-12  # so small that details add nothing to the size of the scene
FLAT = 1e-9  # Anything that leaves the plane z = 0 by less than this is still drawn in it.


class Stage:
    """A run at the instants that will be drawn.

    Shapes are drawn twice. The first time finds how big the scene is and whether it leaves the
    plane; the second can then size its details by ``pixel``, the length that one pixel shows.
    """

    def __init__(self, run: Any, times: Array, states: Any = None) -> None:
        self.run, self.times = run, times
        self.states = run.at(np.clip(times, run.t[0], run.t[-1])) if states is None else states
        self.pixel = UNKNOWN_PIXEL
        self.reach = 0.0  # how far from the world's origin the camera ever sees
        self.spatial = False
        self.screen = np.eye(3)[:2]  # the world's directions that show as right and up
        self.points: list[Array] = []  # all that were asked for: impacts are looked for at these
        self.poses: list[Array] = []
        self._known: dict[int, tuple[Any, Array]] = {}

    def pose(self, place: Any) -> Array:
        """Return (times, 3, 4): the axes and origin of a frame, a body, a 4x4 matrix or a point."""
        place = place.frame if isinstance(place, Body) else place
        if not _has_axes(place):
            origin = self.vector(place)
            return np.dstack([np.broadcast_to(np.eye(3), (len(origin), 3, 3)), origin])
        pose = self._evaluate(place).reshape(-1, 4, 4)[:, :3]
        self.spatial |= bool(np.abs(pose[:, 2] - (0, 0, 1, 0)).max() > FLAT)
        self.poses.append(pose)
        return pose

    def point(self, place: Any) -> Array:
        """Return (times, 3): the origin of whatever :meth:`pose` takes."""
        point = squeeze(self.pose(place)[:, :, 3])
        self.points.append(point)
        return point

    def vector(self, parts: Any) -> Array:
        """Return (times, 3), from two or three expressions or from an array along the run."""
        if callable(parts) and not isinstance(parts, sp.Basic):
            parts = np.asarray(parts(self.run))
        if isinstance(parts, np.ndarray) and parts.ndim == 2 and parts.shape[1] > 1:
            if len(parts) != len(self.run.t):
                count = len(self.run.t)
                raise ModelError(f"an array needs a row for each of the run's {count} times")
            values = self._finite(resample(parts.astype(float), self.run.t, self.times))
        elif isinstance(parts, list | tuple | np.ndarray | sp.MatrixBase):
            values = self._evaluate(parts)
        else:
            raise ModelError(f"expected a frame or a vector (x, y), not {parts!r:.40}")
        if values.shape[1] == 4 and np.isin(values[:, 3], (0, 1)).all():
            values = values[:, :3]  # homogeneous coordinates
        if values.shape[1] not in (2, 3):
            raise ModelError(f"a point or vector has 2 or 3 parts, not {values.shape[1]}")
        values = np.pad(values, ((0, 0), (0, 3 - values.shape[1])))
        self.spatial |= bool(np.abs(values[:, 2]).max() > FLAT)
        return values

    def number(self, value: Any, what: str) -> float:
        """Return a number, or the value of an expression of the parameters."""
        values = self._evaluate([value])
        if values.size > 1 and np.ptp(values) > 1e-9 * np.abs(values).max():
            raise ModelError(f"its {what} changes with time; it may hold only parameters")
        return float(values.flat[0])

    def size(self, value: Any, what: str, pixels: float | None = None) -> float:
        """Return a length that must not be negative. If none is given, it shows as ``pixels``."""
        if value is None and pixels is not None:
            return pixels * self.pixel
        length = self.number(value, what)
        if length < 0:
            raise ModelError(f"its {what} is {length:g}, but a size cannot be negative")
        return length

    def caption(
        self, label: Any, point: Array, direction: Any = (0, 0, 0), color: str = "ink"
    ) -> list[Mark]:
        """Put a label just clear of a point, in some direction. No label gives no mark."""
        text = label_of(label)
        if not text:
            return []
        if np.any(direction):
            away = unit(np.atleast_2d(direction) @ self.screen.T)
            reach = 11 + np.abs(away[:, :1]) * max(text_width(text, FONT_SIZE) / 2 - 4, 0)
            point = point + (away * reach * self.pixel) @ self.screen
        style: dict[str, Any] = {"color": color, "size": FONT_SIZE, "layer": IN_FRONT + 1}
        return [Mark("text", point[:, None], text=text, **style)]

    def _evaluate(self, thing: Any) -> Array:
        """Return (times, parts). Each thing is worked out once, however many shapes use it."""
        key = id(thing[0] if isinstance(thing, list) and len(thing) == 1 else thing)
        if key not in self._known:
            parts = thing if isinstance(thing, Frame) else list(as_column(thing, "it"))
            if not isinstance(parts, Frame) and all(part.is_Number for part in parts):
                values = np.array([[float(part) for part in parts]])
            else:
                values = np.reshape(self.states[parts], (len(self.times), -1))
            self._known[key] = thing, squeeze(self._finite(values))  # Holding it keeps its id.
        return self._known[key][1]

    def _finite(self, values: Array) -> Array:
        if (bad := ~np.isfinite(values).all(axis=1)).any():
            raise ModelError(f"it is NaN or infinite at t = {self.times[bad.argmax()]:.6g}")
        return values


def span(start: Array, end: Array, stretch: Any = 1.0) -> Array:
    """Return the pose at ``start`` whose x axis, scaled by ``stretch``, points to ``end``."""
    along = unit(end - start)
    across = unit(np.cross((0, 0, 1), along))
    columns = along * np.reshape(stretch, (-1, 1)), across, np.cross(along, across), start
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def _has_axes(place: Any) -> bool:
    is_matrix = isinstance(place, sp.MatrixBase | np.ndarray)
    return isinstance(place, Frame) or (is_matrix and place.shape == (4, 4))
