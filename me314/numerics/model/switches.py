"""The places where an expression changes from one formula to another.

An integrator's order holds only for smooth functions. So within a step each switch is frozen at a
*level*, and a guard tells the simulator when its argument crosses to the next level.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi as ca
import numpy as np
import sympy as sp

from me314.expressions.display import brief
from me314.expressions.kinks import of_the_same_sign
from me314.expressions.splines import DEGREE, Spline, Table
from me314.numerics.model.routine import column
from me314.numerics.tolerances import NEAR_EDGE


class Side(NamedTuple):
    """The sign of an argument. A switch that sticks has sign 0, halfway, but is not at zero."""

    sign: ca.SX
    is_zero: ca.SX

    def heaviside(self, at_zero: ca.SX | float) -> ca.SX:
        """Return 0 on the negative side and 1 on the positive."""
        return ca.if_else(self.is_zero, at_zero, (1 + self.sign) / 2)


@dataclass(frozen=True, eq=False)
class Switch:
    """Its ``level`` is the sign of ``argument``, or for a ``staircase`` its floor."""

    source: sp.Expr
    argument: ca.SX
    staircase: bool
    level: ca.SX
    #: 1 while friction holds the argument at zero.
    stuck: ca.SX

    @property
    def room_below(self) -> ca.SX:
        """How far the argument may fall before the level changes."""
        if self.staircase:
            return self.argument - self.level
        return ca.if_else(self.level >= 0, self.argument, 1)

    @property
    def room_above(self) -> ca.SX:
        """How far the argument may rise before the level changes."""
        if self.staircase:
            return self.level + 1 - self.argument
        return ca.if_else(self.level <= 0, -self.argument, 1)


@dataclass(frozen=True, eq=False)
class Pieces(Switch):
    """A spline is a staircase whose level is the number of a piece.

    Only that ``piece`` is given to the graph, so a step costs the same however long the table is.
    """

    table: Table
    #: Its two ends, its origin, and its coefficients from the highest power down.
    piece: ca.SX
    #: For each use, what is zero where that use does not matter.
    branches: list[ca.SX] = field(default_factory=list)

    @property
    def room_below(self) -> ca.SX:
        return self.argument - self.piece[0]

    @property
    def room_above(self) -> ca.SX:
        return self.piece[1] - self.argument

    def derivative(self, order: int) -> ca.SX:
        """Return the spline's value, or one of its derivatives."""
        x, total = self.argument - self.piece[2], ca.SX(0)
        for power in range(DEGREE, order - 1, -1):
            total = total * x + math.perm(power, order) * self.piece[3 + DEGREE - power]
        return total

    def jumps_in(self, x: ca.SX) -> bool:
        """Tell whether a value jumps at the knots, where two pieces differ by their cubic term."""
        return ca.depends_on(ca.substitute(x, self.piece[2], self.argument), self.piece[3])

    def range_fault(self, x: float) -> str:
        return self.table.range_fault(brief(self.source.args[0]), x)


class Switches(list[Switch]):
    """A model's switches. Those with proportional arguments are one switch."""

    def __init__(
        self, translate: Callable[[sp.Expr], ca.SX], freezes: Callable[[ca.SX], bool]
    ) -> None:
        super().__init__()
        self._translate, self._freezes = translate, freezes
        self._sides: dict[sp.Expr, Side] = {}
        self._floors: dict[sp.Expr, ca.SX] = {}
        #: The splines among them, by their numbers.
        self.splines: dict[int, Pieces] = {}
        #: The numbers of the splines whose knots are kinks, and so must be met exactly.
        self.kinked: set[int] = set()

    def side(self, argument: sp.Expr) -> Side:
        """Return the sign of the argument."""
        factor, rest = argument.as_coeff_Mul()
        rest = of_the_same_sign(rest)
        if -rest in self._sides:
            factor, rest = -factor, -rest
        if rest not in self._sides:
            self._sides[rest] = self._new_side(rest)
        side = self._sides[rest]
        if factor == 0:
            return Side(ca.SX(0), ca.SX(1))
        return side if factor > 0 else Side(-side.sign, side.is_zero)

    def floor(self, numerator: sp.Expr, denominator: sp.Expr = sp.S.One) -> ca.SX:
        """Return the floor of a ratio. Dividing last keeps ``floor(49 / 49)`` at 1."""
        source = numerator / denominator
        if source not in self._floors:
            coefficient, rest = numerator.as_content_primitive()
            top = coefficient.p * self._translate(rest)
            x = top / (coefficient.q * self._translate(denominator))
            if self._freezes(x):
                self._floors[source] = self._add(source, x, staircase=True).level
            else:
                self._floors[source] = ca.floor(x)
        return self._floors[source]

    def spline(self, node: Spline, argument: ca.SX, branch: ca.SX | None) -> ca.SX:
        """Return a spline's value. It and its derivatives share one switch."""
        x, order, table = node.args
        source = Spline(x, 0, table)
        found = next((known for known in self.splines.values() if known.source == source), None)
        if found is None:
            symbols = ca.SX.sym("level"), ca.SX.sym("stuck")
            found = Pieces(source, argument, True, *symbols, table, ca.SX.sym("piece", DEGREE + 4))
            self.splines[len(self)] = found
            self.append(found)
        found.branches.append(ca.SX(1) if branch is None else branch)
        return found.derivative(int(order))

    @property
    def pieces(self) -> ca.SX:
        """The column of all the splines' pieces."""
        return column(spline.piece for spline in self.splines.values())

    def pieces_of(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        """Return the numbers for :attr:`pieces`, for one row of levels or for each of several."""
        levels = np.nan_to_num(levels) if self.splines else np.asarray(levels, dtype=float)
        pieces = [
            spline.table.pieces(levels[..., i], may_overlap=i not in self.kinked)
            for i, spline in self.splines.items()
        ]
        return np.concatenate([levels[..., :0], *pieces], axis=-1)

    @property
    def splines_in_use(self) -> ca.SX:
        """A column with the argument of each spline, or NaN where its value does not matter."""
        return column(
            ca.if_else(ca.sumsqr(column(x.branches)) > 0, x.argument, math.nan)
            for x in self.splines.values()
        )

    def range_faults(self, in_use: np.ndarray) -> Iterator[str]:
        """Yield a fault for each spline that is beyond its data in a row of those values."""
        for spline, x in zip(self.splines.values(), in_use.T, strict=True):
            yield from map(spline.range_fault, x[spline.table.is_outside(x)][:1])

    @property
    def levels(self) -> ca.SX:
        """The column of all the levels."""
        return column(switch.level for switch in self)

    @property
    def stuck(self) -> ca.SX:
        """The column that is 1 for each stuck switch."""
        return column(switch.stuck for switch in self)

    @property
    def arguments(self) -> ca.SX:
        """The column of all the arguments."""
        return column(switch.argument for switch in self)

    def levels_of(self, arguments: np.ndarray) -> np.ndarray:
        """Return the levels that go with some values of the arguments."""
        is_staircase = [switch.staircase for switch in self]
        levels = np.where(is_staircase, np.floor(arguments), np.sign(arguments))
        for i, spline in self.splines.items():
            levels[..., i] = spline.table.piece_of(arguments[..., i])
        return levels

    def edge_levels(self, arguments: np.ndarray) -> np.ndarray:
        """Return the level that each switch has on the edge nearest to its argument."""
        levels = np.where([switch.staircase for switch in self], np.rint(arguments), 0)
        for i, spline in self.splines.items():
            levels[..., i] = spline.table.nearest_knot(arguments[..., i])
        return levels

    def nearest_edges(self, arguments: np.ndarray) -> np.ndarray:
        """Return the value, near each argument's, at which its level changes."""
        return self.edges_at(self.edge_levels(arguments))

    def edges_at(self, levels: np.ndarray) -> np.ndarray:
        """Return the values of the arguments on the edges that have these levels."""
        edges = levels.copy()
        for i, spline in self.splines.items():
            edges[..., i] = spline.table.knots(edges[..., i])
        return edges

    def govern(self, x: ca.SX) -> list[Switch]:
        """List the switches whose levels a value depends on."""
        if not self:
            return []
        used = ca.which_depends(x, self.levels, 1, False)
        return [switch for switch, is_used in zip(self, used, strict=True) if is_used]

    def is_past_an_edge(self, x: ca.SX) -> ca.SX:
        """Return 1 past the edge of a switch that governs ``x``: a step only looks there."""
        rooms = [room for s in self.govern(x) for room in (s.room_below, s.room_above)]
        return ca.mmin(ca.vertcat(*rooms)) < NEAR_EDGE

    def _new_side(self, source: sp.Expr) -> Side:
        x = self._translate(source)
        if not self._freezes(x):
            return Side(ca.sign(x), ca.eq(x, 0))
        switch = self._add(source, x, staircase=False)
        return Side(switch.level, ca.eq(switch.level, 0) * (1 - switch.stuck))

    def _add(self, source: sp.Expr, x: ca.SX, staircase: bool) -> Switch:
        self.append(Switch(source, x, staircase, ca.SX.sym("level"), ca.SX.sym("stuck")))
        return self[-1]


def blend(weight: ca.SX, first: ca.SX, second: ca.SX | float) -> ca.SX:
    """Return ``weight`` of the first and the rest of the second, ignoring a part with no weight."""
    return weight * ca.if_else(weight, first, 0) + (1 - weight) * ca.if_else(1 - weight, second, 0)
