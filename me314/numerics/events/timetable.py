"""The switches of a drive, such as a square wave, whose times are known beforehand.

If a model has no other kind of event, a step can end right on each edge, and nothing needs to be
searched for or decided there. The guards go on watching, and meet any edge that is missed here.
"""

from __future__ import annotations

import math
from dataclasses import replace

import casadi as ca

from me314.numerics.accuracy import Accuracy
from me314.numerics.events.switching import changes
from me314.numerics.model.instant import Instant
from me314.numerics.model.model import Model
from me314.numerics.model.routine import Routine, column
from me314.numerics.tolerances import ON_EDGE, ROUNDING


def has_timetable(model: Model) -> bool:
    """Tell whether the only events are switches in the forces, which move steadily with time."""
    graph, switches = model.graph, model.graph.switches
    if not switches or model.rows.count > len(switches):
        return False
    if model.triggers or graph.inputs or switches.splines or switches.govern(model.shape):
        return False
    if ca.depends_on(switches.arguments, ca.vertcat(graph.q, graph.qdot)):
        return False
    return not ca.depends_on(graph.rate(switches.arguments), graph.t)


def _look_ahead(model: Model) -> Routine:
    """The levels a short ``delay`` from now, and how long it is from now until one changes."""
    graph, switches = model.graph, model.graph.switches
    delay = ca.SX.sym("delay")
    levels: list[ca.SX] = []
    waits = []
    for switch in switches:  # one that is inside another's argument comes before it
        known = column(x.level for x in switches[: len(levels)])
        x = ca.substitute(switch.argument, known, column(levels))
        rate = graph.rate(x)
        later = x + rate * delay
        level = ca.floor(later) if switch.staircase else ca.sign(later)
        edge = level + (rate > 0) if switch.staircase else 0
        levels.append(level)
        is_nearing = (edge - later) * rate > 0
        waits.append(ca.if_else(is_nearing, (edge - x) / rate, math.inf))
    return model.routine([column(levels), ca.mmin(column(waits))], delay)


def _same_moment(time: float, accuracy: Accuracy) -> float:
    """Return how far from a time another may be, and differ only by rounding."""
    return ON_EDGE * ROUNDING * (abs(time) + accuracy.unit[0])


def _levels_and_next_edge(instant: Instant) -> tuple[tuple[float, ...], float]:
    accuracy = instant.system.accuracy
    delay = _same_moment(instant.t, accuracy)
    levels, wait = instant.model.built(_look_ahead)(instant.y, instant.setting, delay)
    time = instant.t + float(wait[0])
    is_in_run = accuracy.t_end - time > _same_moment(time, accuracy)
    return tuple(levels.tolist()), time if is_in_run else accuracy.t_end


def next_edge(instant: Instant) -> float:
    """Return the time at which a level changes next; or if that is not known, the run's end."""
    if instant.model.built(has_timetable):
        levels, time = _levels_and_next_edge(instant)
        if levels == instant.mode.levels:
            return time
    return instant.system.accuracy.t_end


def cross_edge(instant: Instant) -> tuple[Instant, float]:
    """Return the instant just past the edge that it is on, and the time of the next edge."""
    levels, time = _levels_and_next_edge(instant)
    if levels == instant.mode.levels or not all(map(math.isfinite, levels)):
        return instant, instant.system.accuracy.t_end
    after = instant.with_mode(replace(instant.mode, levels=levels))
    return after.with_event("switch", changes(after, instant.mode)), time
