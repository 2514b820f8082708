"""Read the clocks of a system from the formulas of its events.

A *clock* is an event that fires at equal intervals, whatever the motion does. There are two kinds:

- ``When("sample", sin(2*pi*t/h) > 0)`` has a wave of time in its condition.
- ``When("sample", t > n, reset={n: n + h})`` compares time with a *hand*, here ``n``. That is a
  parameter which this event alone moves, and by the same step at each tick.

What only keeps time with a clock is a hand too: ``last`` in ``reset={last: t}``, or a count of
ticks that is used in a wave, as in ``Mod(k, 3)``.

Clocks drive a system, just as a force ``sin(t)`` does. So the motion can repeat only when all of
them do, and the hands are no part of its state: the search never changes one, and they have no
multipliers. Any other parameter that is compared with time is a *timer*, and is part of the state.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from me314.errors import ModelError
from me314.expressions.arguments import as_number
from me314.expressions.symbolic import name_of, variables_in
from me314.numerics.cycles.points import entries, placed, point_of
from me314.numerics.events.switching import read_levels
from me314.numerics.events.when import truth
from me314.numerics.model.formulas import formulas_in, written_out
from me314.numerics.model.instant import Instant

#: Less than this share of a clock's step is rounding.
SAME_STEP = 1e-9
#: A step that is this near to a whole number is one.
WHOLE = 1e-13
TIME = sp.Dummy("time")
COMPARISONS = (sp.Gt, sp.Ge, sp.Lt, sp.Le)
WAVES = (sp.sin, sp.cos, sp.Mod, sp.frac, sp.floor)


class Clock(NamedTuple):
    name: str
    interval: float
    #: What each tick adds to each of its hands.
    steps: Mapping[str, float]
    #: How many whole intervals pass before it begins to tick.
    idle: int = 0


def read_clocks(guess: Instant) -> list[Clock]:
    """Return the events that are clocks. Raise if one was meant to be, but never ticks."""
    triggers, values = guess.model.triggers, guess.mode.parameters.values
    setters = Counter(name for trigger in triggers for name in trigger.targets)
    known: dict[str, sp.Expr] = dict.fromkeys(guess.model.graph.time_names, TIME)
    known |= {name: sp.Float(x) for name, x in values.items() if isinstance(x, float)}
    known |= {name: sp.Symbol(name) for name in setters}

    def plain(formula: sp.Expr) -> sp.Expr:
        """Put in the numbers of the parameters that never change."""
        found = {x: written_out(x, formulas_in(values)) for x in variables_in(formula)}
        formula = formula.xreplace(found)
        return formula.xreplace({x: known.get(name_of(x), x) for x in variables_in(formula)})

    acting = [x for x in triggers if x.acts]
    if not acting:
        return []
    resets = {x: dict(zip(x.targets, map(plain, x.values), strict=True)) for x in acting}
    formulas = [value for reset in resets.values() for value in reset.values()]
    in_waves = {name_of(x) for wave in sp.Tuple(*formulas).atoms(*WAVES) for x in wave.free_symbols}
    is_true = truth(guess, read_levels(guess, even_on_edge=True).mode)
    clocks = []
    for trigger in acting:
        own = {x: value for x, value in resets[trigger].items() if setters[x] == 1 and x in values}
        condition = plain(trigger.condition)
        clock = _with_wave(trigger.name, condition)
        if not clock and isinstance(condition, COMPARISONS):
            clock = _with_hand(trigger.name, condition, own, guess)
            if clock and is_true[triggers.index(trigger)]:
                raise ModelError(
                    f'"{trigger.name}" never ticks: its condition is true at the start, and an '
                    "event fires only when its condition becomes true. Give "
                    f"{next(iter(clock.steps))} a value that puts the first tick after t_start"
                )
        if clock:
            others = dict(_other_hands(own, clock.interval, in_waves))
            clocks.append(clock._replace(steps={**others, **clock.steps}))
    return clocks


def _with_wave(event: str, condition: Boolean) -> Clock | None:
    """Read a condition in which time is only inside waves of one period, and all else is fixed."""
    if variables_in(condition) != {TIME}:
        return None
    waves = condition.atoms(sp.sin, sp.cos, sp.Mod, sp.frac)
    if condition.xreplace({wave: sp.Dummy() for wave in waves}).has(TIME):
        return None
    intervals = []
    for wave in (x for x in waves if x.has(TIME)):
        turn = {sp.Mod: wave.args[-1], sp.frac: 1}.get(wave.func, math.tau)
        intervals.append(abs(as_number(turn / wave.args[0].diff(TIME))))
    if intervals and all(math.isclose(x, intervals[0], rel_tol=SAME_STEP) for x in intervals):
        return Clock(event, intervals[0], {})
    return None


def _with_hand(
    event: str, condition: Boolean, own: Mapping[str, sp.Expr], guess: Instant
) -> Clock | None:
    """Read a comparison with time, if the event's own reset puts it off by a fixed interval."""
    gap = condition.gts - condition.lts
    others = variables_in(gap) - {TIME}
    if len(others) != 1 or name_of(hand := others.pop()) not in own:
        return None
    name, value = name_of(hand), own[name_of(hand)]
    if variables_in(value) - {TIME, hand}:
        return None
    if gap.has(sp.floor) and isinstance(condition, sp.Gt | sp.Lt):
        gap -= 1  # for whole numbers, a > b means a - 1 >= b
    # A staircase meets its ramp at each tick.
    gap, value = (x.replace(sp.floor, lambda ramp: ramp) for x in (gap, value))
    closing, opening = as_number(gap.diff(TIME)), -as_number(gap.diff(hand))
    if not (closing > 0 and abs(opening) > 0):
        return None
    due = -gap.subs(TIME, 0) / closing
    after = sp.expand(value.subs(TIME, due))
    if not abs(as_number(after.diff(hand)) - 1) < SAME_STEP:
        return None
    step = as_number(after.subs(hand, 0))
    if math.isfinite(step) and math.isclose(step, round(step), rel_tol=WHOLE):
        step = round(step)  # a count must stay whole, or it would never again equal a staircase
    interval = step * opening / closing
    if not interval > 0:
        return None
    wait = as_number(due.subs(hand, guess.mode.parameters.values[name])) - guess.t
    idle = max(0, math.ceil(wait / interval - SAME_STEP) - 1)
    return Clock(event, interval, {name: step}, idle)


def _other_hands(
    own: Mapping[str, sp.Expr], interval: float, in_waves: set[str]
) -> Iterator[tuple[str, float]]:
    """Yield, with its step, each note of a tick's time, and each count of ticks in a wave."""
    for name, value in own.items():
        if math.isfinite(as_number(value - TIME)):
            yield name, interval
        elif name in in_waves and math.isfinite(step := as_number(value - sp.Symbol(name))):
            yield name, step


def hand_rates(clocks: list[Clock]) -> dict[str, float]:
    """Return how fast each hand goes: 1 for ``n`` in ``t > n``, and 10 in ``t > n / 10``."""
    return {name: step / x.interval for x in clocks for name, step in x.steps.items()}


def hand_shifts(clocks: list[Clock], period: float) -> dict[str, float]:
    """Return how far each hand goes in a period."""
    return {
        name: step * round(period / x.interval) for x in clocks for name, step in x.steps.items()
    }


def set_ticking(guess: Instant, clocks: list[Clock]) -> Instant:
    """Return a guess with each hand where it would be if its clock had always been ticking."""
    back = {name: x.idle * step for x in clocks for name, step in x.steps.items()}
    if not any(back.values()):
        return guess
    return read_levels(placed(guess, point_of(guess) - entries(guess.model, back)))
