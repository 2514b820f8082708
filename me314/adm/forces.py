"""Force elements, each with the library's load that it stands for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from me314 import loads
from me314.adm.elements import Attached, Frames, Point, TwoPoints
from me314.adm.expressions import Formula, exact
from me314.frames import world


@dataclass(frozen=True, kw_only=True)
class Force(Attached):
    """A force element."""

    def load(self, frames: Frames) -> loads.Load:
        """Return the library's load that does the same."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class _AtPoint(Force):
    sP1: Point
    #: ``"GRF"`` if the components are in the world's axes, ``"LRF"`` if in the body's.
    frame: str

    def pushing(self, frames: Frames, vector: Any) -> loads.Load:
        """Return a force with these components."""
        return loads.Force(self.ends(frames)[0], vector, "body" if self.frame == "LRF" else "world")


@dataclass(frozen=True, kw_only=True)
class PointForce(_AtPoint):
    """A force at a point of a body."""

    funX: Formula
    funY: Formula

    def load(self, frames: Frames) -> loads.Load:
        return self.pushing(frames, (self.funX.expression, self.funY.expression))


@dataclass(frozen=True, kw_only=True)
class PointForceFile(_AtPoint):
    """A force whose components come from MATLAB code. A Python function must stand in for it."""

    mfile: str


@dataclass(frozen=True, kw_only=True)
class Torque(Force):
    """A moment on a body, anticlockwise."""

    fun: Formula

    def load(self, frames: Frames) -> loads.Load:
        return loads.Torque(frames[self.body1], self.fun.expression)


@dataclass(frozen=True, kw_only=True)
class LineSpring(Force):
    """A spring, damper and actuator, whose tension is ``k (l - l0) + c ldot + fun``."""

    sP1: Point
    k: float
    c: float
    l0: float
    fun: Formula

    @property
    def kind(self) -> str:
        return "TSDA"

    def load(self, frames: Frames) -> loads.SpringDamper:
        a, b = self.ends(frames)
        k, c, l0 = map(exact, (self.k, self.c, self.l0))
        return loads.SpringDamper(a, b, k, c, l0, self.fun.expression)


@dataclass(frozen=True, kw_only=True)
class TSDA(TwoPoints, LineSpring):
    """A spring, damper and actuator between two bodies."""


@dataclass(frozen=True, kw_only=True)
class GroundTSDA(LineSpring):
    """A spring, damper and actuator from a body to a point on the ground."""

    ground: Point


@dataclass(frozen=True, kw_only=True)
class RSDA1(Force):
    """The torque ``-(k (a - theta0) + c adot + fun)`` on a body whose angle is ``a``."""

    theta0: float
    k: float
    c: float
    fun: Formula

    def load(self, frames: Frames) -> loads.Load:
        *_, a, b = world, *(frames[body] for body in self.bodies)
        k, c, theta0 = map(exact, (self.k, self.c, self.theta0))
        return loads.TorsionSpringDamper(a, b, k, c, theta0, self.fun.expression)


@dataclass(frozen=True, kw_only=True)
class RSDA2(RSDA1):
    """The same on ``body2``, with ``a`` measured from ``body1``, which takes the reaction."""

    body2: int
