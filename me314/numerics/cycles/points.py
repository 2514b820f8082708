"""A *point* is all that decides how a motion goes on, in one vector.

It holds time, the coordinates, their rates, and the parameters that events move, such as the place
of a walker's foot. A parameter that is only a flag stays in the mode.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import casadi as ca
import numpy as np

from me314.numerics.events.switching import read_levels
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import projected
from me314.numerics.model.model import Model
from me314.numerics.model.parameters import read_parameters
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import span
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
    """List the parameters that events reset, less the flags, which take only a few values."""
    graph = model.graph
    resets = [(name, value) for _, name, value in _resets(model) if name in graph.parameters]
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
    moved = [values.get(name, 0) for name in model.built(_moved_parameters)]
    return np.r_[np.zeros(model.moving.stop), moved]


def _new_points(model: Model, events: tuple[str, ...]) -> Routine:
    """The point after each of some events, and its slopes in the point before."""
    graph, moved = model.graph, model.built(_moved_parameters)
    before = column([model.state[: model.moving.stop], *(graph.parameters[x] for x in moved)])
    places = model.places | {name: i for i, name in enumerate(moved, model.moving.stop)}
    points = {name: ca.vertsplit(before) for name in events}
    for number, name, value in _resets(model):
        if name in places and model.triggers[number].name in events:
            points[model.triggers[number].name][places[name]] = value
    after = column(x for point in points.values() for x in point)
    return model.routine([after, graph.jacobian(after, before)], matrices=(1,))


class Ticks:
    """What the clocks' events do to a point."""

    def __init__(self, model: Model, events: Collection[str]) -> None:
        self._routine = model.built(_new_points, tuple(events))

    def jumps(self, instant: Instant) -> np.ndarray:
        """Return a row for each event: what it would add to the instant's point."""
        point, after = point_of(instant), self._routine(instant.y, instant.setting)[0]
        return np.nan_to_num(after.reshape(-1, len(point)) - point)

    def gains(self, samples: Sequence[Instant]) -> np.ndarray:
        """Return the most that the new value of each entry changes with each old one."""
        size = len(point_of(samples[0]))
        slopes = np.abs([self._routine(x.y, x.setting)[1] for x in samples])
        return np.nan_to_num(slopes, posinf=0).reshape(-1, size, size).max(axis=0)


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


def placed(instant: Instant, point: np.ndarray) -> Instant:
    """Return the instant at another point, with its switches as they were."""
    model, size = instant.model, instant.model.moving.stop
    if names := model.built(_moved_parameters):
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


class Symmetry:
    """The shifts of a point that change no formula, and nothing that a clock does.

    A periodic motion may advance along these. The entries that are ``fixed`` belong to the drive.
    """

    def __init__(
        self, samples: Sequence[Instant], scale: np.ndarray, ticks: Ticks, fixed: np.ndarray
    ) -> None:
        self._samples, self._scale, self._ticks, self._fixed = samples, scale, ticks, fixed
        self._sizes = _sizes(samples, scale)
        self._may_shift = ~fixed
        self._may_shift[samples[0].model.qdot] = False

    def _values(self, samples: Sequence[Instant]) -> np.ndarray:
        jumps = [(self._ticks.jumps(x) / self._scale)[:, ~self._fixed] for x in samples]
        return np.append(_formulas(samples) / self._sizes, jumps)

    def _slopes(self, axes: np.ndarray) -> np.ndarray:
        """Return a row for each axis: how the formulas change along it."""

        def shifted(by: np.ndarray) -> np.ndarray:
            return self._values([placed(x, point_of(x) + by * self._scale) for x in self._samples])

        return np.array([shifted(PROBE * x) - shifted(-PROBE * x) for x in axes]) / (2 * PROBE)

    def slides(self) -> np.ndarray:
        """Return orthonormal columns: the shifts of a scaled point that can be of any size."""
        axes = np.eye(len(self._scale))[self._may_shift]
        directions, changes, _ = np.linalg.svd(self._slopes(axes), full_matrices=False)
        return axes.T @ directions[:, changes < UNCHANGED]

    def completed(self, shift: np.ndarray, is_moving: np.ndarray) -> np.ndarray:
        """Add to a shift of the drive what must go along with it, such as the end of a timer."""
        axes = np.eye(len(self._scale))[self._may_shift & is_moving]
        if not len(axes):
            return shift
        later = [_on_its_stairs(placed(x, point_of(x) + shift)) for x in self._samples]
        gained = self._values(later) - self._values(self._samples)
        gained[np.abs(gained) < UNCHANGED] = 0
        if not gained.any():
            return shift
        added = np.linalg.lstsq(self._slopes(axes).T, -gained, rcond=UNCHANGED)[0]
        return shift + self._scale * (np.where(np.abs(added) < UNCHANGED, 0, added) @ axes)


def _on_its_stairs(instant: Instant) -> Instant:
    """Read each staircase's level again, and keep the other switches as they are."""
    is_staircase, mode = instant.model.rows.is_staircase, instant.mode
    levels = np.where(is_staircase, read_levels(instant).mode.levels, mode.levels)
    return instant.with_mode(replace(mode, levels=tuple(levels.tolist())))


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
