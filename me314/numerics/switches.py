"""The places where an expression changes from one formula to another.

An integrator's order holds only for smooth functions. So within a step each switch is frozen at a
*level*, and a guard tells the simulator when its argument crosses to the next level.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import casadi as ca
import sympy as sp

#: The level of a switch that is stuck on its edge. It counts as 0 in a formula, but is not 0.
STUCK = 1e-300


@dataclass(frozen=True)
class Switch:
    """Its ``level`` is the sign of ``argument``, or for a ``staircase`` its floor."""

    source: sp.Expr
    argument: ca.SX
    level: ca.SX
    staircase: bool

    def room(self) -> tuple[ca.SX, ca.SX]:
        """Return how far the argument may fall, and rise, before the level changes."""
        x, level = self.argument, self.level
        if self.staircase:
            return x - level, level + 1 - x
        return ca.if_else(level >= 0, x, 1), ca.if_else(level <= 0, -x, 1)


class Switches(list[Switch]):
    """A model's switches. Those with proportional arguments are one switch."""

    def __init__(self, translate: Callable[[Any], ca.SX], freezes: Callable[[ca.SX], bool]) -> None:
        super().__init__()
        #: Set to thaw the levels, where a frozen formula has no value just past its edge.
        self.thawed = ca.SX.sym("thawed")
        self._translate, self._freezes = translate, freezes
        self._levels: dict[tuple[sp.Expr, bool], ca.SX] = {}

    def side(self, argument: sp.Expr) -> ca.SX:
        """Return the sign of the argument."""
        factor, rest = argument.as_coeff_Mul()
        if (-rest, False) in self._levels:
            factor, rest = -factor, -rest
        return int(sp.sign(factor)) * self._level(rest, staircase=False)

    def floor(self, argument: sp.Expr) -> ca.SX:
        """Return the floor of the argument."""
        return self._level(argument, staircase=True)

    def _level(self, argument: sp.Expr, staircase: bool) -> ca.SX:
        if (argument, staircase) not in self._levels:
            x = self._translate(argument)
            value = ca.floor(x) if staircase else ca.sign(x)
            if self._freezes(x):
                level = ca.SX.sym("level")
                self.append(Switch(argument, x, level, staircase))
                value = ca.if_else(self.thawed * (level != STUCK), value, level)
            self._levels[argument, staircase] = value
        return self._levels[argument, staircase]


def heaviside(side: ca.SX, at_zero: Any) -> ca.SX:
    """Return 0 on the negative side and 1 on the positive."""
    return ca.if_else(side, (1 + side) / 2, at_zero)


def blend(weight: ca.SX, first: Any, second: Any) -> ca.SX:
    """Return ``weight`` of the first and the rest of the second, ignoring a part with no weight."""
    return weight * ca.if_else(weight, first, 0) + (1 - weight) * ca.if_else(1 - weight, second, 0)
