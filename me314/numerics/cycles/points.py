"""A *point* is all that decides how a motion goes on, in one vector.

It holds time, the coordinates, their rates, and the parameters that events move, such as the place
of a walker's foot. A parameter that is only a flag stays in the mode.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import casadi as ca
import numpy as np

from me314.numerics.events.switching import read_levels
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import projected
from me314.numerics.model.model import Model
from me314.numerics.model.parameters import read_parameters
from me314.numerics.model.routine import column
from me314.numerics.model.rows import span
from me314.numerics.stop import Stop

#: Each projection squares the distance from the constraints.
PROJECTIONS = 4


def resets_of(model: Model) -> list[tuple[int, str, ca.SX]]:
    """List all that events reset: the event's number, the name, and the new value."""
    return [
        (number, name, value)
        for number, trigger in enumerate(model.triggers)
        for name, value in zip(trigger.targets, ca.vertsplit(model.resets[number]), strict=False)
    ]


def felt_by(model: Model, formula: ca.SX, symbols: ca.SX) -> bool:
    """Tell whether a formula depends on some symbols, directly or through a switch."""
    for switch in model.graph.switches:  # one that is inside another comes before it
        if ca.depends_on(switch.argument, symbols):
            symbols = ca.vertcat(symbols, switch.level)
    return bool(ca.depends_on(formula, symbols))


def moved_parameters(model: Model) -> list[str]:
    """List the parameters that events reset, less the flags, which take only a few values."""
    graph = model.graph
    resets = [(name, value) for _, name, value in resets_of(model) if name in graph.parameters]
    of_time = [
        x.level for x in graph.switches if x.staircase and felt_by(model, x.argument, graph.t)
    ]
    names = {name for name, _ in resets}

    def is_flag(name: str, value: ca.SX) -> bool:
        own = graph.parameters[name]
        others = column([model.state, *of_time, *(graph.parameters[x] for x in names - {name})])
        if ca.depends_on(value, others):
            return False
        slope = ca.jacobian(value, own)
        steps = ca.vertsplit(model.routine([value]).function.instructions_sx())
        wraps = any(
            x.is_op(ca.OP_FLOOR) or x.is_op(ca.OP_SIGN) for x in steps if ca.depends_on(x, own)
        )
        return slope.is_zero() or slope.is_minus_one() or wraps  # set, flipped, or as Mod(k + 1, 3)

    return sorted({name for name, value in resets if not is_flag(name, value)})


def entries(model: Model, values: Mapping[str, float]) -> np.ndarray:
    """Return a point that has these values of some parameters, and is otherwise zero."""
    moved = [values.get(name, 0) for name in model.built(moved_parameters)]
    return np.r_[np.zeros(model.moving.stop), moved]


def point_of(instant: Instant) -> np.ndarray:
    """Return an instant's point."""
    model, values = instant.model, instant.mode.parameters.values
    moved = np.array([values[name] for name in model.built(moved_parameters)], dtype=float)
    return np.concatenate([instant.y[: model.moving.stop], moved])


def flags_of(instant: Instant) -> list[object]:
    """Return what must be the same after a period, and is not in the point."""
    model, values = instant.model, instant.mode.parameters.values
    moved = model.built(moved_parameters)
    return [values[name] for name in model.graph.parameters if name not in moved]


def placed(instant: Instant, point: np.ndarray) -> Instant:
    """Return the instant at another point, with its switches as they were."""
    model, size = instant.model, instant.model.moving.stop
    if names := model.built(moved_parameters):
        moved = dict(zip(names, point[size:].tolist(), strict=True))
        values = {**instant.mode.parameters.values, **moved}
        parameters = read_parameters(model.graph, values, [], instant.system.contacts)
        instant = instant.with_mode(replace(instant.mode, parameters=parameters))
    return instant.at(np.concatenate([point[:size], instant.y[size:]]))


def moved_to(instant: Instant, point: np.ndarray) -> Instant:
    """Return the instant at the nearest point that its constraints and closed contacts allow."""
    moved = placed(instant, point)
    for _ in range(PROJECTIONS):
        moved = read_levels(projected(read_levels(moved)))
    rows, now = moved.model.rows, moved.now
    depth = np.concatenate([np.abs(now.value[span(rows.holonomic)]), -now.value[span(rows.gaps)]])
    allowed = (now.thickness + moved.drift(slice(None)))[[*rows.holonomic, *rows.gaps]]
    if not (depth <= allowed).all():
        raise Stop("the motion would start inside a contact, or off its constraints")
    return moved


def freedom(instant: Instant) -> int:
    """Count the directions in which a point can move, in this mode."""
    rows, mode = instant.model.rows, instant.mode
    held = [*np.flatnonzero(mode.enforced), *mode.held_rows(rows)]
    return len(point_of(instant)) - sum(1 if rows.on_rates[row] else 2 for row in held)
