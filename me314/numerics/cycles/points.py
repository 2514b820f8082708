"""A *point* is all that decides how a motion goes on, in one vector.

It holds time, the coordinates, their rates, and the parameters that events move, such as the place
of a walker's foot. A parameter that is only a flag stays in the mode.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import casadi as ca
import numpy as np

from me314.numerics.events.switching import read_levels
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import projected
from me314.numerics.model.model import Model
from me314.numerics.model.parameters import read_parameters
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import depends, span
from me314.numerics.stop import Stop

#: Each projection squares the distance from the constraints.
PROJECTIONS = 4
#: The formulas' slopes are measured over this share of a point's scale.
PROBE = 1e-4
#: A formula is unchanged if it changes by this share of its size. Less is rounding.
UNCHANGED = 1e-7


def _resets(model: Model) -> list[tuple[int, str, ca.SX]]:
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


def _moved_parameters(model: Model) -> list[str]:
    """List the parameters that events reset, less the flags, which are set or flipped."""
    graph = model.graph
    resets = [(name, value) for _, name, value in _resets(model) if name in graph.parameters]
    variables = column([model.state, *{x: graph.parameters[x] for x, _ in resets}.values()])

    def is_flag(name: str, value: ca.SX) -> bool:
        slope = ca.jacobian(value, graph.parameters[name])
        rest = ca.substitute(value, graph.parameters[name], ca.SX(0))
        is_flipped_or_set = slope.is_zero() or slope.is_minus_one()
        return is_flipped_or_set and not ca.depends_on(rest, variables)

    return sorted({name for name, value in resets if not is_flag(name, value)})


def _timetable_slopes(model: Model) -> Routine:
    """The slopes, in time and in each moved parameter, of the switches that ignore the motion."""
    graph, switches = model.graph, model.rows.value[span(model.rows.switches), :]
    is_timed = ~depends(switches, model.state[model.moving])
    timed = column(x for x, kept in zip(ca.vertsplit(switches), is_timed, strict=False) if kept)
    moved = [graph.parameters[name] for name in model.built(_moved_parameters)]
    return model.routine([graph.jacobian(timed, column([graph.t, *moved]))], matrices=(0,))


def clock_rates(samples: Sequence[Instant]) -> np.ndarray:
    """Return how fast each moved parameter would go, to keep step with time. It is 0 if no clock.

    That is 1 for ``n`` in ``t > n``, and 10 for ``n`` in ``t > n / 10``.
    """
    routine = samples[0].model.built(_timetable_slopes)
    slopes = np.max([np.abs(routine(x.y, x.setting)[0]) for x in samples], axis=0)
    rates = slopes[:, :1] / np.where(slopes[:, 1:] > 0, slopes[:, 1:], np.inf)
    return np.nan_to_num(rates, posinf=0).max(axis=0, initial=0)


def _runs_by_itself(model: Model) -> list[bool]:
    """Tell which moved parameters are reset by nothing but time and their own value."""
    parameters, resets = model.graph.parameters, _resets(model)
    targets = {name for _, name, _ in resets if name in parameters}

    def runs_by_itself(name: str) -> bool:
        others = column([model.state[model.moving], *(parameters[x] for x in targets - {name})])
        return all(
            felt_by(model, model.conditions[number], parameters[name])
            and not felt_by(model, ca.vertcat(model.conditions[number], value), others)
            for number, target, value in resets
            if target == name
        )

    return [runs_by_itself(name) for name in model.built(_moved_parameters)]


def clock_phases(samples: Sequence[Instant], scale: np.ndarray, is_driven: bool) -> np.ndarray:
    """Return orthonormal columns: the shifts of a scaled point that put a clock out of step.

    No motion can do that to a clock that runs by itself. With no drive, all may shift together.
    """
    model = samples[0].model
    if len(scale) == model.moving.stop:
        return np.zeros((len(scale), 0))
    rates = np.r_[np.zeros(model.moving.stop), clock_rates(samples) * model.built(_runs_by_itself)]
    axes = np.eye(len(scale))[:, rates > 0]
    if is_driven or not axes.size:
        return axes
    together = axes.T @ (rates / scale)
    return axes @ np.linalg.svd(together[:, None])[0][:, 1:]


def point_of(instant: Instant) -> np.ndarray:
    """Return an instant's point."""
    model, values = instant.model, instant.mode.parameters.values
    moved = np.array([values[name] for name in model.built(_moved_parameters)], dtype=float)
    return np.concatenate([instant.y[: model.moving.stop], moved])


def flags_of(instant: Instant) -> list[object]:
    """Return what must be the same after a period, and is not in the point."""
    model, values = instant.model, instant.mode.parameters.values
    moved = model.built(_moved_parameters)
    return [values[name] for name in model.graph.parameters if name not in moved]


def _placed(instant: Instant, point: np.ndarray) -> Instant:
    model, size = instant.model, instant.model.moving.stop
    if names := model.built(_moved_parameters):
        moved = dict(zip(names, point[size:].tolist(), strict=True))
        values = {**instant.mode.parameters.values, **moved}
        parameters = read_parameters(model.graph, values, [], instant.system.contacts)
        instant = instant.with_mode(replace(instant.mode, parameters=parameters))
    return instant.at(np.concatenate([point[:size], instant.y[size:]]))


def moved_to(instant: Instant, point: np.ndarray) -> Instant:
    """Return the instant at the nearest point that its constraints and closed contacts allow."""
    moved = _placed(instant, point)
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


def _formulas(samples: Iterable[Instant]) -> np.ndarray:
    """Return a row for each sample: its mass matrix, its forces, and the value of each row."""
    nows = (sample.now for sample in samples)
    return np.nan_to_num([[*now.mass.ravel(), *now.force, *now.value] for now in nows])


def _sizes(samples: Sequence[Instant], scale: np.ndarray) -> np.ndarray:
    """Return the size beside which a change in each of the formulas is judged."""
    model, n = samples[0].model, len(samples[0].q)
    sizes = np.abs(_formulas(samples)).max(axis=0)
    mass, force, rows = np.split(sizes, [n * n, n * n + n])
    mass[:], force[:] = mass.max(), force.max()
    rows += np.nan_to_num(np.abs(samples[0].now.gradient)) @ scale[model.q]
    return np.where(sizes > 0, sizes, 1)


def slides(samples: Sequence[Instant], scale: np.ndarray) -> np.ndarray:
    """Return orthonormal columns: the shifts of a scaled point that change no formula.

    A periodic motion may advance along these. One is time, unless the system is driven.
    """
    axes = np.delete(np.eye(len(scale)), samples[0].model.qdot, axis=0)
    sizes = _sizes(samples, scale)

    def shifted(shift: np.ndarray) -> np.ndarray:
        return _formulas(_placed(x, point_of(x) + shift * scale) for x in samples) / sizes

    slopes = np.array([(shifted(PROBE * axis) - shifted(-PROBE * axis)).ravel() for axis in axes])
    directions, changes, _ = np.linalg.svd(slopes / (2 * PROBE), full_matrices=False)
    return axes.T @ directions[:, changes < UNCHANGED]


def period_shift(
    samples: Sequence[Instant], scale: np.ndarray, period: float, change: np.ndarray
) -> np.ndarray:
    """Return the shift of a point to one period later. A *clock* goes along with time.

    A clock is a parameter that events move, and that a switch compares with time, as in ``t > n``.
    ``change`` is that of the point over a trial run, which shows the parameters that are moving.
    """
    model = samples[0].model
    rows, axes = model.rows, np.eye(len(scale))
    moved = [i for i in range(model.moving.stop, len(scale)) if change[i]]
    shift = period * axes[0]
    if not moved:
        return shift
    sizes = _sizes(samples, scale)[-rows.count :]

    def switches(by: np.ndarray) -> np.ndarray:
        values = _formulas(_placed(x, point_of(x) + by) for x in samples)[:, -rows.count :] / sizes
        return values[:, span(rows.switches)][:, ~rows.is_staircase].ravel()

    now = switches(0 * shift)
    gained = switches(shift) - now
    drifts = np.abs(gained) > UNCHANGED
    if drifts.any():
        slopes = np.array([switches(scale[i] * axes[i]) - now for i in moved]).T
        shift[moved] = scale[moved] * np.linalg.lstsq(slopes[drifts], -gained[drifts])[0]
    return shift


def _feedback(model: Model) -> Routine:
    """The new values that resets give to rates and to parameters, and the switches inside them.

    A parameter that only keeps a record, which nothing reads, is left out.
    """
    graph, resets = model.graph, _resets(model)

    def acts(name: str) -> bool:
        if name not in graph.parameters:
            return name in model.places and name not in model.names
        readers = [ca.vec(model.mass), model.force, model.rows.value]
        readers += [value for _, target, value in resets if target != name]
        return bool(ca.depends_on(ca.vertcat(*readers), graph.parameters[name]))

    values = column(value for _, name, value in resets if acts(name))
    inside = [x for x in graph.switches if not x.staircase and felt_by(model, values, x.level)]
    return model.routine([column([values, *(ca.fabs(x.argument) for x in inside)])])


def angles(samples: Sequence[Instant], scale: np.ndarray) -> np.ndarray:
    """Tell which entries of a point may advance by whole turns, because that changes nothing."""
    model = samples[0].model
    formulas, sizes = _formulas(samples), _sizes(samples, scale)
    compared = len(sizes) - len(model.rows.switches)  # a switch may count the turns
    is_angle = np.zeros(len(scale), dtype=bool)

    def feedback(instants: Iterable[Instant]) -> np.ndarray:
        return np.nan_to_num([model.built(_feedback)(x.y, x.setting)[0].copy() for x in instants])

    def changes_nothing(shift: np.ndarray) -> bool:
        turned = [read_levels(x.with_q(x.q + shift)) for x in samples]
        if not (np.abs(_formulas(turned) - formulas) <= UNCHANGED * sizes)[:, :compared].all():
            return False
        return np.allclose(feedback(turned), feedback(samples), UNCHANGED, UNCHANGED)

    for i, turn in enumerate(math.tau * np.eye(len(model.names)), model.q.start):
        # In a very large motion, one turn is too small to show.
        counts = {1, math.ceil(scale[i] / math.tau)}
        is_angle[i] = all(changes_nothing(count * turn) for count in counts)
    return is_angle
