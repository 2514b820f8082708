"""A user's events, as a model holds them.

A constraint that an event releases or engages is multiplied by a parameter of its own, which is 1
while it holds and 0 while it does not. So an event only ever changes the state and the parameters.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from me314.errors import ModelError
from me314.expressions.display import brief
from me314.expressions.splines import Spline
from me314.expressions.symbolic import identity, nodes, replace, variables_in

if TYPE_CHECKING:
    from me314.equations import Equations


class Trigger(NamedTuple):
    """What a model needs to know of a ``When``. Equal ones share a compiled model."""

    name: str
    condition: Boolean
    targets: tuple[str, ...]
    values: tuple[sp.Expr, ...]
    release: tuple[sp.Expr, ...]
    engage: tuple[sp.Expr, ...]
    stops: bool

    @property
    def acts(self) -> bool:
        """Whether it changes the machine, and does not only watch or stop it."""
        return bool(self.targets or self.release or self.engage)


class Constraints:
    """The equations' constraints, followed in each kind by those that only events engage."""

    def __init__(self, equations: Equations, triggers: Sequence[Trigger]) -> None:
        self._speeds = equations.speeds
        own = [*equations.constraints, *equations.velocity_constraints]
        self._zeros = list(own)
        for zero in (zero for trigger in triggers for zero in trigger.engage):
            if self._number(zero) is None:
                self._zeros.append(replace(zero, self._speeds))
        self.added = self._zeros[len(own) :]
        #: For each trigger, the new value of each constraint's parameter that it changes.
        self.changes = [self._changes(trigger) for trigger in triggers]
        changed = {name for changes in self.changes for name in changes}
        numbers = range(len(self._zeros))
        #: The value of each of those parameters at the start.
        self.at_start = {_holds(i): float(i < len(own)) for i in numbers if _holds(i) in changed}

        def scaled(i: int) -> sp.Expr:
            zero = self._zeros[i]
            return _while_it_holds(zero, sp.Symbol(_holds(i))) if _holds(i) in changed else zero

        on_rates = list(range(len(equations.constraints), len(own)))
        on_rates += [i for i in numbers[len(own) :] if _has_rates(self._zeros[i])]
        on_positions = [i for i in numbers if i not in on_rates]
        self.holonomic = [scaled(i) for i in on_positions]
        self.nonholonomic = [scaled(i) for i in on_rates]
        #: For each row, the number that a user knows it by; and the rows in that order.
        self.numbers = [*on_positions, *on_rates]
        self.rows = [self.numbers.index(i) for i in numbers]

    def holding(self, values: Mapping[str, object]) -> list[bool]:
        """Tell, for each row, whether it holds with these parameters."""
        return [bool(values.get(_holds(i), 1)) for i in self.numbers]

    def engaged_rows(self, trigger: int) -> list[int]:
        """Return the rows that a trigger engages."""
        return [row for row, i in enumerate(self.numbers) if self.changes[trigger].get(_holds(i))]

    def _number(self, zero: sp.Expr) -> int | None:
        zero = replace(zero, self._speeds)
        return next((i for i, known in enumerate(self._zeros) if known in (zero, -zero)), None)

    def _changes(self, trigger: Trigger) -> dict[str, float]:
        changes = {}
        for zeros, value in ((trigger.release, 0.0), (trigger.engage, 1.0)):
            for zero in zeros:
                number = self._number(zero)
                if number is None:
                    raise ModelError(
                        f'the event "{trigger.name}" releases {brief(zero)}, which is not a '
                        "constraint of the equations; give the very expression, or the Pin"
                    )
                changes[_holds(number)] = value
        return changes


def _holds(number: int) -> str:
    return f"constraint {number} holds"


def _while_it_holds(zero: sp.Expr, holds: sp.Symbol) -> sp.Expr:
    """Multiply a constraint by its parameter. A spline needs no data in a branch not taken."""
    if any(isinstance(node, Spline) for node in nodes([zero])):
        return sp.Piecewise((zero, holds > 0), (0, True), evaluate=False)
    return sp.Mul(holds, zero, evaluate=False)


def _has_rates(zero: sp.Expr) -> bool:
    return any(identity(variable)[1] > 0 for variable in variables_in(zero))
