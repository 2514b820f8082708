"""What a model is made of: bodies, constraints and forces, in the library's frames and loads.

Points such as ``sP1`` are in the axes of their body, whose origin is its mass centre.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from me314 import loads
from me314.adm.expressions import Formula, exact
from me314.errors import ModelError, listing, suggestion
from me314.frames import Frame, world

Point = tuple[float, float]
Triple = tuple[float, float, float]
#: Each body's frame, by its id.
Frames = Mapping[int, Frame]


@dataclass(frozen=True, kw_only=True)
class Element:
    """Anything with an ``id``. ``line`` is where its file defines it."""

    id: int
    name: str = ""
    line: int = field(default=0, compare=False, repr=False)

    @property
    def kind(self) -> str:
        """Its type, as the JSON dialect writes it."""
        return type(self).__name__

    @property
    def label(self) -> str:
        """Its name, or without one its kind and id."""
        return self.name or f"{self.kind} {self.id}"

    def faults(self) -> Iterator[tuple[str, str]]:
        """Yield each field whose value makes no sense, and why."""
        return iter(())


def find(elements: Sequence[Element], wanted: Any, what: str) -> int:
    """Return the index of the one element that has a name or an id, or is the one given."""
    found = [i for i, x in enumerate(elements) if wanted in (x, x.id, x.label, f"{x.kind} {x.id}")]
    if len(found) == 1:
        return found[0]
    if found:
        names = listing([f'"{elements[i].kind} {elements[i].id}"' for i in found], "or")
        raise ModelError(f"{len(found)} {what}s answer to {wanted!r}; ask for {names}")
    labels = [x.label for x in elements]
    mend = suggestion(str(wanted), labels) or f"; there are: {', '.join(labels[:20]) or 'none'}"
    raise ModelError(f"this model has no {what} called {wanted!r:.60}{mend}")


@dataclass(frozen=True, kw_only=True)
class Body(Element):
    """A rigid body. Its ``shapes`` are rectangles ``(x, y, width, height)``, only for drawing."""

    mass: float
    jbar: float = 0.0
    q0: Triple
    qd0: Triple = (0.0, 0.0, 0.0)
    color: Triple | None = None
    shapes: tuple[tuple[float, float, float, float], ...] = ()
    points: tuple[Point, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Attached(Element):
    """A constraint or a force: it acts on ``body1``, and perhaps on a ``body2``."""

    body1: int

    @property
    def bodies(self) -> tuple[int, ...]:
        """The ids of the bodies that it acts on."""
        return (self.body1, self.body2) if hasattr(self, "body2") else (self.body1,)

    def ends(self, frames: Frames) -> list[Frame]:
        """Return a frame at its point on each body, and then at its point on the ground."""
        points = [getattr(self, name, (0, 0)) for name in ("sP1", "sP2")]
        places = [(frames[body], point) for body, point in zip(self.bodies, points, strict=False)]
        places += [(world, self.ground)] if hasattr(self, "ground") else []
        return [frame.translate(*map(exact, point)) for frame, point in places]


@dataclass(frozen=True, kw_only=True)
class Constraint(Attached):
    """A joint or a driver."""

    def equations(self, frames: Frames) -> list[sp.Expr]:
        """Return the expressions that it holds at zero."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Driver(Constraint):
    """Makes one length or angle follow ``fun``, which may be constant."""

    fun: Formula

    def measure(self, *ends: Frame) -> sp.Expr:
        """Return the length or angle."""
        raise NotImplementedError

    def equations(self, frames: Frames) -> list[sp.Expr]:
        return [self.measure(*self.ends(frames)) - self.fun.expression]


@dataclass(frozen=True, kw_only=True)
class AbsoluteX(Driver):
    """The x of a body's point."""

    sP1: Point

    def measure(self, *ends: Frame) -> sp.Expr:
        return ends[0].position[0]


@dataclass(frozen=True, kw_only=True)
class AbsoluteY(Driver):
    """The y of a body's point."""

    sP1: Point

    def measure(self, *ends: Frame) -> sp.Expr:
        return ends[0].position[1]


@dataclass(frozen=True, kw_only=True)
class AbsoluteAngle(Driver):
    """A body's angle."""

    def measure(self, *ends: Frame) -> sp.Expr:
        return ends[0].angle


@dataclass(frozen=True, kw_only=True)
class Distance(Driver):
    """The length of a massless link."""

    sP1: Point

    def measure(self, *ends: Frame) -> sp.Expr:
        x, y = _span(*ends)
        return sp.sqrt(x**2 + y**2)

    def faults(self) -> Iterator[tuple[str, str]]:
        if self.fun.expression.is_number and self.fun.expression <= 0:
            yield "fun", "a distance must be positive; to make two points meet, pin them"


@dataclass(frozen=True, kw_only=True)
class AbsoluteDistance(Distance):
    """The distance from a body's point to a point on the ground."""

    ground: Point


@dataclass(frozen=True, kw_only=True)
class _TwoPoints:
    sP1: Point
    body2: int
    sP2: Point


@dataclass(frozen=True, kw_only=True)
class RelativeDistance(_TwoPoints, Distance):
    """The distance between points on two bodies."""


@dataclass(frozen=True, kw_only=True)
class RelativeX(_TwoPoints, Driver):
    """The x of the second point less that of the first."""

    def measure(self, *ends: Frame) -> sp.Expr:
        return _span(*ends)[0]


@dataclass(frozen=True, kw_only=True)
class RelativeY(_TwoPoints, Driver):
    """The y of the second point less that of the first."""

    def measure(self, *ends: Frame) -> sp.Expr:
        return _span(*ends)[1]


@dataclass(frozen=True, kw_only=True)
class RelativeAngle(Driver):
    """The second body's angle less the first's: a motor at a joint."""

    body2: int

    def measure(self, *ends: Frame) -> sp.Expr:
        return ends[1].angle - ends[0].angle


@dataclass(frozen=True, kw_only=True)
class RevoluteJoint(_TwoPoints, Constraint):
    """A pin through two points."""

    def equations(self, frames: Frames) -> list[sp.Expr]:
        return list(-_span(*self.ends(frames)))


@dataclass(frozen=True, kw_only=True)
class TranslationalJoint(_TwoPoints, Constraint):
    """The second point, and the axis ``vP2``, stay on the line through the first along ``vP1``."""

    vP1: Point
    vP2: Point

    def equations(self, frames: Frames) -> list[sp.Expr]:
        first, second = self.ends(frames)
        normal = _axes(first, self.vP1)[1]
        return [normal.dot(_span(first, second)), normal.dot(_axes(second, self.vP2)[0])]

    def faults(self) -> Iterator[tuple[str, str]]:
        for name in ("vP1", "vP2"):
            if not any(getattr(self, name)):
                yield name, "the axis of sliding cannot be (0, 0)"


@dataclass(frozen=True, kw_only=True)
class RackPinion(_TwoPoints, Constraint):
    """A pinion of radius ``R2`` about ``sP2`` rolls on the rack from ``sP1`` to ``sQ1``."""

    sQ1: Point
    theta1: float
    theta2: float
    R2: float

    def equations(self, frames: Frames) -> list[sp.Expr]:
        rack, pinion = self.ends(frames)
        along, normal = _axes(rack, (self.sQ1[0] - self.sP1[0], self.sQ1[1] - self.sP1[1]))
        rolled = rack.angle + self.theta1 - pinion.angle - self.theta2 + 3 * math.pi / 2
        travel = along.dot(_span(rack, pinion)) - math.dist(self.sP1, self.sQ1)
        return [normal.dot(_span(rack, pinion)) - self.R2, travel - self.R2 * rolled]

    def faults(self) -> Iterator[tuple[str, str]]:
        if self.sP1 == self.sQ1:
            yield "sQ1", "the rack's points P and Q must differ, to give it a direction"


def _span(a: Frame, b: Frame) -> sp.Matrix:
    return (b.position - a.position)[:2, :]


def _axes(frame: Frame, direction: Point) -> tuple[sp.Matrix, sp.Matrix]:
    """Return, in the world, a body's unit vector and that vector turned by +90 degrees."""
    x, y = (exact(part / math.hypot(*direction)) for part in direction)
    turn = frame.rotation[:2, :2]
    return turn @ sp.Matrix([x, y]), turn @ sp.Matrix([-y, x])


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
class TSDA(_TwoPoints, LineSpring):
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
    """The same torque on ``body2``, with ``a`` measured from ``body1``, which takes the reaction."""

    body2: int
