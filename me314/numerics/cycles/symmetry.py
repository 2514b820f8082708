"""Find how a point may advance in each period, because the formulas cannot tell the difference.

A wheel's angle may advance by whole turns, a walker by any distance, and a timer along with time.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import casadi as ca
import numpy as np

from me314.numerics.cycles.points import felt_by, moved_parameters, placed, point_of, resets_of
from me314.numerics.events.switching import read_levels
from me314.numerics.model.instant import Instant
from me314.numerics.model.model import Model
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import span

#: The formulas' slopes are measured over this share of a point's scale.
PROBE = 1e-4
#: A formula is unchanged if it changes by this share of its size. Less is rounding.
UNCHANGED = 1e-7
#: Geared wheels must all be back in their places within this many turns of one of them.
MOST_TURNS = 12


def _new_points(model: Model, events: tuple[str, ...]) -> Routine:
    """The point after each of some events, and its slopes in the point before."""
    graph, moved = model.graph, model.built(moved_parameters)
    before = column([model.state[: model.moving.stop], *(graph.parameters[x] for x in moved)])
    places = model.places | {name: i for i, name in enumerate(moved, model.moving.stop)}
    points = {name: ca.vertsplit(before) for name in events}
    for number, name, value in resets_of(model):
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
    graph, resets = model.graph, resets_of(model)

    def acts(name: str) -> bool:
        if name not in graph.parameters:
            return name in model.places and name not in model.names
        readers = [ca.vec(model.mass), model.force, model.rows.value]
        readers += [value for _, target, value in resets if target != name]
        return bool(ca.depends_on(ca.vertcat(*readers), graph.parameters[name]))

    values = column(value for _, name, value in resets if acts(name))
    inside = [x for x in graph.switches if not x.staircase and felt_by(model, values, x.level)]
    return model.routine([column([values, *(ca.fabs(x.argument) for x in inside)])])


def _gear_trains(samples: Sequence[Instant]) -> np.ndarray:
    """Return a row for each coordinate: how far all of them move when it moves by 1.

    Only constraints with a constant gradient count, such as those of gears and of rolling wheels.
    """
    held = span(samples[0].model.rows.holonomic)
    gradients = np.nan_to_num([x.now.gradient[held] for x in samples])
    is_linear = np.ptp(gradients, axis=0).max(axis=1) <= UNCHANGED * np.abs(gradients[0]).max(
        axis=1
    )
    gears = gradients[0][is_linear]
    trains = np.eye(gears.shape[1])
    for i in np.flatnonzero(gears.any(axis=0)):
        others = trains[i] == 0
        trains[i, others] = np.linalg.lstsq(gears[:, others], -gears[:, i], rcond=None)[0]
    return np.where(np.abs(trains) < UNCHANGED, 0, trains)


def whole_turns(samples: Sequence[Instant], scale: np.ndarray) -> dict[int, np.ndarray]:
    """Return the least turn of each angle that changes nothing, by the angle's place in a point.

    A turn is a shift of the whole point, because it takes along what is geared to that angle.
    """
    model = samples[0].model
    formulas, sizes = _formulas(samples), _sizes(samples, scale)
    compared = len(sizes) - len(model.rows.switches)  # a switch may count the turns

    def feedback(instants: Iterable[Instant]) -> np.ndarray:
        return np.nan_to_num([model.built(_feedback)(x.y, x.setting)[0].copy() for x in instants])

    def changes_nothing(shift: np.ndarray) -> bool:
        turned = [read_levels(x.with_q(x.q + shift)) for x in samples]
        if not (np.abs(_formulas(turned) - formulas) <= UNCHANGED * sizes)[:, :compared].all():
            return False
        return np.allclose(feedback(turned), feedback(samples), UNCHANGED, UNCHANGED)

    def repeats_after(turn: np.ndarray, i: int) -> bool:
        # In a very large motion, one turn is too small to show.
        counts = {1, math.ceil(scale[model.q][i] / turn[i])}
        return all(changes_nothing(count * turn) for count in counts)

    axes, found = np.eye(len(model.names)), {}
    for i, train in enumerate(_gear_trains(samples)):
        tries = [math.tau * axes[i]]
        if np.count_nonzero(train) > 1:
            tries += [count * math.tau * train for count in range(1, MOST_TURNS + 1)]
        if (turn := next((x for x in tries if repeats_after(x, i)), None)) is not None:
            found[i] = turn
    turns: dict[int, np.ndarray] = {}
    for i in sorted(found, key=lambda i: float(np.linalg.norm(found[i]))):
        shift = np.zeros(len(scale))
        shift[model.q] = found[i]
        if not any((shift * other).any() for other in turns.values()):  # one turn for each train
            turns[model.q.start + i] = shift
    return turns
