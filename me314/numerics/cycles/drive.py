"""Read the period of whatever drives a system from the formulas in its model."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction

import casadi as ca
import numpy as np

from me314.errors import ModelError, listing
from me314.numerics.cycles.clocks import Clock, hand_rates
from me314.numerics.events.switching import read_levels
from me314.numerics.model.instant import Instant
from me314.numerics.model.model import Model
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import depends, span

#: Two frequencies share a period if their ratio is a fraction with at most this denominator.
MOST_BEATS = 12
#: Frequencies that differ by this share are the same.
SAME_FREQUENCY = 1e-12
#: A given period holds a whole number of ticks if it is off by less than this share.
WHOLE_TICKS = 1e-9
#: Formulas repeat if they agree to this share, at this many random states.
SAME_VALUE, TRIES = 1e-11, 24


def _frequencies(model: Model, zeros: tuple[str, ...]) -> Routine:
    """How many cycles one unit of time, or of a parameter, adds to each wave and staircase.

    A wave is left out if its amplitude is one of the parameters that are ``zeros``.
    """
    graph = model.graph
    formulas = ca.vertcat(ca.vec(model.mass), model.force, model.rows.value, *model.resets)
    for name in zeros:
        formulas = ca.substitute(formulas, graph.parameters[name], ca.SX(0))
    steps = ca.vertsplit(model.routine([formulas]).function.instructions_sx())
    cycles = [x.dep(0) / math.tau for x in steps if x.is_op(ca.OP_SIN) or x.is_op(ca.OP_COS)]
    cycles += [x.dep(0) for x in steps if x.is_op(ca.OP_FLOOR)]
    splines = graph.switches.splines.values()
    cycles += [x.argument for x in graph.switches if x.staircase and x not in splines]
    cycles += [x.argument / x.table.span for x in splines if x.table.periodic]
    variables = column([graph.t, *graph.parameters.values()])
    return model.routine([graph.jacobian(column(cycles), variables)], matrices=(0,))


def _wave_frequencies(instant: Instant, clocks: list[Clock]) -> np.ndarray:
    """Return the frequency of each wave of time, or of a clock's hand."""
    model, hands, values = instant.model, hand_rates(clocks), instant.mode.parameters.values
    constants = model.graph.parameters.keys() - {
        x for event in model.triggers for x in event.targets
    }
    zeros = tuple(sorted(name for name in constants if clocks and values[name] == 0))
    rates = np.array([1, *(hands.get(name, 0) for name in model.graph.parameters)])
    slopes = model.built(_frequencies, zeros)(instant.y, instant.setting)[0][:, rates != 0]
    frequencies = np.abs(slopes @ rates[rates != 0])
    return frequencies[frequencies > 0]


def _common_period(frequencies: np.ndarray) -> float | None:
    if not frequencies.size:
        return None
    ratios = frequencies / frequencies.min()
    fractions = [Fraction(ratio).limit_denominator(MOST_BEATS) for ratio in ratios]
    if not np.allclose(np.array(fractions, dtype=float), ratios, SAME_FREQUENCY, 0):
        return None
    return math.lcm(*(x.denominator for x in fractions)) / float(frequencies.min())


def drive_period(instant: Instant) -> float | None:
    """Return the time after which every wave in the model repeats, or None if there is none."""
    period = _common_period(_wave_frequencies(instant, []))
    return period / 2 if period and _repeats_halfway(instant, period) else period


def sampled_period(instant: Instant, clocks: list[Clock], given: float | None) -> float:
    """Return the time after which the clocks and the waves all repeat, or check the one given."""
    if given:
        for clock in (x for x in clocks if x.steps):
            if abs(math.remainder(given, clock.interval)) > WHOLE_TICKS * given:
                raise ModelError(
                    f"no motion has the period {given:.12g}: it must be a whole number of ticks "
                    f'of "{clock.name}", which come every {clock.interval:.12g}'
                )
        return given
    waves = _wave_frequencies(instant, clocks)
    if period := _common_period(np.append(waves, [1 / x.interval for x in clocks])):
        return period
    parts = [f'"{x.name}" ticks every {x.interval:.8g}' for x in clocks]
    intervals = np.array([x.interval for x in clocks])
    others = [1 / x for x in waves if not np.isclose(x * intervals, 1).any()]
    parts += dict.fromkeys(f"a wave has the period {x:.8g}" for x in others)
    raise ModelError(
        f"{listing(parts)}. They are not back in step within {MOST_BEATS} periods of the slowest. "
        "Make one period a multiple of the others, or pass a time in which all repeat as period="
    )


def _repeats_halfway(instant: Instant, period: float) -> bool:
    """Tell whether the waves' signs drop out, as in ``cos(t)**2``, at many times and states."""
    model, rows = instant.model, instant.model.rows
    if any(trigger.acts for trigger in model.triggers):
        return False  # they may bring in a wave that is not felt yet
    switches = span(rows.switches)
    is_free = depends(rows.value[switches, :], model.state[model.moving]) & ~rows.is_staircase
    random = np.random.default_rng(0)

    def formulas(y: np.ndarray, sides: np.ndarray) -> list[np.ndarray]:
        sample = read_levels(instant.at(y), even_on_edge=True)
        levels = tuple(np.where(is_free, sides, sample.mode.levels).tolist())
        now = sample.with_mode(replace(sample.mode, levels=levels)).now
        is_own = np.arange(rows.count) - switches.start < model.own_switch_count
        may_flip = is_own & (np.arange(rows.count) >= switches.start)  # as that of Abs(sin(t)) does
        return [now.mass, now.force, np.where(may_flip, np.abs(now.value), now.value)]

    for time in instant.t + period * random.random(TRIES):
        y, sides = instant.y.copy(), random.choice([-1.0, 1.0], len(is_free))
        y[model.moving] += random.normal(size=2 * len(instant.q))
        first, later = (formulas(np.r_[x, y[1:]], sides) for x in (time, time + period / 2))
        if not all(np.allclose(*pair, SAME_VALUE, 0) for pair in zip(first, later, strict=True)):
            return False
    return True
