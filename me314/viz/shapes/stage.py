"""The stage, on which shapes turn their frames and sizes into numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, singledispatch
from typing import TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from me314.bodies import Body
from me314.errors import ModelError
from me314.expressions.arguments import as_column
from me314.expressions.types import Scalar, Vector
from me314.frames import Frame
from me314.geometry import Place, Points, Shape, has_axes
from me314.states import States
from me314.viz.marks import Mark
from me314.viz.runs import Run, Samples
from me314.viz.shapes.upright import against_gravity
from me314.viz.tracks import Array, in_space, pose_at, resample, squeeze

UNKNOWN_PIXEL = 1e-12  # so small that details add nothing to the size of the scene
FLAT = 1e-9  # Anything that leaves the plane z = 0 by less than this is still drawn in it.
IN_THE_PLANE = np.array([0.0, 0, 1, 0])  # the last row of a pose that does not leave it
CONSTANT = 1e-9  # of its value: a size that varies by less does so only by rounding
#: No machine is so large or so fast. Drawing multiplies sizes together, which must not overflow.
TOO_LARGE = 1e30

#: Expressions; or an array with a row for each of the run's times, or a function that gives one.
VectorAlongRun: TypeAlias = Vector | Callable[[Run], ArrayLike]


class Stage:
    """A run at the instants that will be drawn.

    Shapes are drawn twice. The first time finds how big the scene is and whether it leaves the
    plane; the second can then size its details by ``pixel``, the length that one pixel shows.
    """

    def __init__(self, run: Run, times: Array, states: States | Samples | None = None) -> None:
        self.run = run
        self.times = times
        self.states = run.at(times.clip(run.t[0], run.t[-1])) if states is None else states
        self.pixel = UNKNOWN_PIXEL
        self.reach = 0.0  # how far from the world's origin the camera ever sees
        self.spatial = False
        self.extent: Array | None = None  # (8, 3): the corners of a box round the whole motion
        self.screen: Array = np.eye(3)[:2]  # the world's directions that show as right and up
        self.points: list[Array] = []  # Impacts are looked for at these, and at the poses.
        self.poses: dict[int, Array] = {}
        # By the id of what was evaluated. Holding the thing itself keeps that id from being reused.
        self._known: dict[int, tuple[Frame | Vector, Array]] = {}
        self.found: dict[int, Array] = {}  # by the same ids: what a Placement has worked out

    @cached_property
    def up(self) -> str:
        """The axis that is up, if the scene is in space. It may be set."""
        return against_gravity(self.run)

    def while_drawable(self) -> Stage:
        """Return the stage; or its first instants, if the motion then grows too large to draw."""
        states = [part for part in (self.states.q, self.states.qdot) if part is not None]
        if all(np.abs(part).max() < TOO_LARGE for part in states):
            return self
        count = (np.abs(np.hstack(states)) < TOO_LARGE).all(axis=1).argmin()
        return Stage(self.run, self.times[:count]) if count else self

    def draw(self, shape: Shape) -> list[Mark]:
        """Return the marks that show a shape on this stage."""
        return draw(shape, self)

    def asked(self) -> list[tuple[int, Frame | Vector]]:
        """Return the frames and formulas that have been worked out from the run, by their keys."""
        return [(key, x) for key, (x, _) in self._known.items() if not _is_plain(x)]

    def pose(self, place: Place) -> Array:
        """Return (times, 3, 4): the axes and origin of a frame, a body, a matrix or a point."""
        if isinstance(place, Body):
            place = place.frame
        if not isinstance(place, Frame) and not has_axes(place):
            return pose_at(self.vector(place))
        if id(place) not in self.poses:
            pose = _as_poses(self._evaluate(place))
            self._notice_depth(pose[:, 2] - IN_THE_PLANE)
            self.poses[id(place)] = pose
        return self.poses[id(place)]

    def point(self, place: Place) -> Array:
        """Return (times, 3): the origin of whatever :meth:`pose` takes."""
        point = squeeze(self.pose(place)[:, :, 3])
        if not has_axes(place):
            self.points.append(point)
        return point

    def distance(self, a: Place, b: Place) -> Array:
        """Return how far apart two places are, at each instant."""
        return np.linalg.norm(self.point(a) - self.point(b), axis=1)

    def gaps(self) -> Array:
        """Return (times, contacts): each contact's gap."""
        return self.states[[contact.gap for contact in self.run.contacts]]

    def vector(self, parts: VectorAlongRun) -> Array:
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
        is_homogeneous = values.shape[1] == 4 and np.isin(values[:, 3], (0, 1)).all()
        if is_homogeneous:
            values = values[:, :3]
        if values.shape[1] not in (2, 3):
            raise ModelError(f"a point or vector has 2 or 3 parts, not {values.shape[1]}")
        values = in_space(values)
        self._notice_depth(values[:, 2])
        return values

    def corners(self, points: Points, least: int) -> Array:
        """Return (times, points, 3), from a list or an array of points."""
        if isinstance(points, np.ndarray | sp.MatrixBase):
            points = points.tolist()
        listed = list(points) if np.iterable(points) else []
        are_points = all(hasattr(point, "__len__") and len(point) in (2, 3) for point in listed)
        if len(listed) < least or not are_points:
            raise ModelError(f"it needs a list of {least} or more points (x, y) or (x, y, z)")
        values = self._evaluate([part for point in listed for part in [*point, 0][:3]])
        corners = values.reshape(len(values), -1, 3)
        self._notice_depth(corners[:, :, 2])
        return corners

    def number(self, value: Scalar, what: str) -> float:
        """Return a number, or the value of an expression of the parameters."""
        if isinstance(value, int | float) and math.isfinite(value):
            return float(value)
        values = self._evaluate([value])
        if values.size > 1 and np.ptp(values) > CONSTANT * np.abs(values).max():
            raise ModelError(
                f"its {what} changes with time; it may hold only parameters that stay the same"
            )
        return float(values.flat[0])

    def size(self, value: Scalar | None, what: str, pixels: float | None = None) -> float:
        """Return a length that must not be negative. If none is given, it shows as ``pixels``."""
        if value is None:
            if pixels is None:
                raise ModelError(f"its {what} must be a number or a SymPy expression, not None")
            return pixels * self.pixel
        length = self.number(value, what)
        if length < 0:
            raise ModelError(f"its {what} is {length:g}, but a size cannot be negative")
        return length

    def _notice_depth(self, out_of_plane: Array) -> None:
        if not self.spatial and np.abs(out_of_plane).max() > FLAT:
            self.spatial = True

    def _evaluate(self, thing: Frame | Vector) -> Array:
        """Return (times, parts). Each thing is worked out once, however many shapes use it."""
        key = id(thing[0] if isinstance(thing, list) and len(thing) == 1 else thing)
        if key not in self._known:
            values = self.found[key] if key in self.found else self._values(thing)
            self._known[key] = thing, self._finite(squeeze(values))
        _, values = self._known[key]
        return values

    def _values(self, thing: Frame | Vector) -> Array:
        if _is_plain(thing):
            return np.array([thing], dtype=float)
        if isinstance(thing, Frame):
            values = self.states[thing]
        else:
            parts = list(as_column(thing, "it"))
            if all(part.is_Number for part in parts):
                return np.array([[float(part) for part in parts]])
            values = self.states[parts]
        return np.reshape(values, (len(self.times), -1))

    def _finite(self, values: Array) -> Array:
        if not np.isfinite(values).all():
            first = np.isfinite(values).all(axis=1).argmin()
            raise ModelError(f"it is NaN or infinite at t = {self.times[first]:.6g}")
        return values


@singledispatch
def draw(shape: Shape, stage: Stage) -> list[Mark]:
    """Return the marks that show a shape. Each kind of shape registers its own way."""
    raise ModelError("there is no way to draw this kind of shape")


def _is_plain(thing: object) -> bool:
    """Tell whether something is a list of Python's own numbers, which SymPy need not see."""
    return isinstance(thing, list | tuple) and all(isinstance(x, int | float) for x in thing)


def _as_poses(entries: Array) -> Array:
    """Return (times, 3, 4), from the entries of 4x4 matrices or of planar 3x3 ones."""
    if entries.shape[1] == 16:
        return entries.reshape(-1, 4, 4)[:, :3]
    used = np.array([0, 1, 3])
    poses = np.tile(np.eye(4), (len(entries), 1, 1))
    poses[:, used[:, None], used] = entries.reshape(-1, 3, 3)
    return poses[:, :3]
