"""Carry a moving linkage across a singular pose, along the branch that it is on.

Two branches of the constraints cross there. The equations cannot tell them apart, and the least
error would turn the motion from one to the other. The motion itself is smooth, though. So a
polynomial is fitted to the motion just before the pose, and followed to just beyond it.

Forces that keep switching leave no smooth motion to fit. With one degree of freedom the path is
smooth even then, so that is fitted, and the forces give the speed along it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import chebyshev
from scipy.integrate import solve_ivp

from me314.numerics.model.instant import Instant, Occurrence
from me314.numerics.model.rows import span
from me314.numerics.stepping.polynomial import FIT, FIT_NODES, chebyshev_nodes, slope_at, state_at
from me314.numerics.stepping.record import Record, interpolate
from me314.numerics.subspaces import unit_rows
from me314.numerics.tolerances import (
    AT_THE_POSE,
    MOST_BRIDGE_ROUNDING,
    NEARLY_SINGULAR,
    ROUNDED,
    ROUNDING,
    SHORTEST_BRIDGE,
    TINY,
    TRULY_SINGULAR,
)

#: The polynomial has this degree, and is fitted at this many times ...
DEGREE, POINTS = 5, 24
#: ... over this many times the half-length of the bridge, or at the least this many.
WINDOW, SHORTEST_WINDOW = 12, 4
#: New forces may change the speed on a bridge by this share.
MOST_RETIMING = 0.2


class Rank:
    """Measures how near the constraints are to losing rank, compared with a healthy instant.

    ``own_margin`` is below 1 if even that instant is close to a singular pose.
    """

    def __init__(self, healthy: Instant, own_margin: float = 1) -> None:
        self._held, self._count = span(healthy.model.rows.constraints), sum(healthy.mode.enforced)
        self._scales = unit_rows(healthy.now.gradient[self._held])[1]
        self._least_when_healthy = 1.0
        self._least_when_healthy = self.margin(healthy) / own_margin

    def _rows(self, instant: Instant) -> np.ndarray:
        return instant.now.gradient[self._held] * self._scales[:, None]

    def margin(self, instant: Instant) -> float:
        """Return the least singular value, as a share of the healthy one."""
        sizes = np.linalg.svd(self._rows(instant), compute_uv=False)
        return float(sizes[self._count - 1] / (self._least_when_healthy + TINY))

    def heading(self, pose: Instant, rates: np.ndarray) -> np.ndarray:
        """Return the change that a small move from the pose makes to the row that vanishes there.

        Each branch has its own. A part of the machine that has no share in the pose adds nothing.
        """
        rows = self._rows(pose)
        lost = np.linalg.svd(rows)[0][:, self._count - 1]
        shift = AT_THE_POSE * rates / (np.linalg.norm(rates) + TINY)
        return lost @ (self._rows(pose.with_q(pose.q + shift)) - rows)

    def mismatch(self, instant: Instant) -> float:
        """Return how far the constraints are from holding, in the ways that no motion can mend.

        It is zero where branches truly cross, and not where they only come close.
        """
        left, sizes, _ = np.linalg.svd(self._rows(instant))
        rank = np.count_nonzero(sizes > NEARLY_SINGULAR * self._least_when_healthy)
        errors = instant.now.value[self._held] * self._scales
        return float(np.abs(errors @ left[:, rank:]).max(initial=0))


def bridge(near: Instant, rank: Rank, record: Record, fit: float) -> np.ndarray | None:
    """Return a step from a nearly singular instant to beyond the pose.

    Return None if the motion does not pass smoothly through a singular pose: that is, if no
    polynomial comes within ``fit`` tolerances of it. If another part of the machine moves too
    quickly for that, a shorter bridge may serve, which ends as near the pose as it begins.
    """
    smooth = record.latest(len(record) - record.smooth_since)
    step = _bridge_to(NEARLY_SINGULAR, near, rank, smooth, fit)
    if step is None and record.unbroken_since < record.smooth_since:
        step = _bridge_along_path(near, rank, record, fit)
    margin = rank.margin(near)
    if step is None and SHORTEST_BRIDGE < margin < NEARLY_SINGULAR:
        return _bridge_to(margin, near, rank, smooth, fit)
    return step


def _bridge_along_path(near: Instant, rank: Rank, record: Record, fit: float) -> np.ndarray | None:
    """Return a bridge from a fit of the path alone, if no force can have changed that."""
    if near.mode.parameters.signals or not _keeps_its_path(near, near):
        return None
    unbroken = record.latest(len(record) - record.unbroken_since)
    path = _bridge_to(NEARLY_SINGULAR, near, rank, unbroken, fit, is_path_only=True)
    return None if path is None else retimed(path, near, near)


def _bridge_to(
    end_margin: float,
    near: Instant,
    rank: Rank,
    steps: np.ndarray,
    fit: float,
    is_path_only: bool = False,
) -> np.ndarray | None:
    """Return a bridge that ends where the margin has risen to ``end_margin``, if one fits.

    One that ``is_path_only`` follows the path of the ``steps`` at a steady speed.
    """
    model, accuracy = near.model, near.system.accuracy
    history = near.t - steps[0, 0, 0]

    def at(y: np.ndarray) -> Instant:
        return Instant.of(near.system, y, near.mode)

    # The margin falls in a straight line, so two values give the time at which it is zero.
    margin, earlier = rank.margin(near), min(steps[-1, 1, 0], history) / 2
    fall = (
        rank.margin(at(interpolate(steps, np.array([near.t - earlier]))[0][0])) - margin
    ) / earlier
    if not fall > 0:
        return None
    pose_time, beyond = near.t + margin / fall, end_margin / fall
    window = min(WINDOW * beyond, history)
    if window < SHORTEST_WINDOW * beyond:
        return None
    x = 2 * chebyshev_nodes(POINTS) - 1
    past = interpolate(steps, near.t + window * (x - 1) / 2)[0]
    if is_path_only:
        if not (past[:, model.qdot] @ near.qdot > 0).all():
            return None
        past = _at_steady_speed(past, near)
        x = 1 + 2 * (past[:, 0] - near.t) / window
    series = chebyshev.chebfit(x, past - near.y, DEGREE)
    misfit = np.abs(chebyshev.chebval(x, series).T + near.y - past)
    rounding = _magnified_rounding(near, time_left=margin / fall)
    for part in (model.q, model.qdot):
        size = np.abs(past[:, part]).max() + accuracy.unit[part].max()
        if misfit[:, part].max() > max(fit * accuracy.rtol, rounding) * size:
            return None

    def ahead(times: np.ndarray) -> np.ndarray:
        states = near.y + chebyshev.chebval(1 + 2 * (times - near.t) / window, series).T
        states[..., 0] = times
        return states

    pose = at(ahead(np.array(pose_time)))
    size = np.abs(pose.q).max() + accuracy.unit[model.q].max()
    if rank.margin(pose) > end_margin / 2 or rank.mismatch(pose) > TRULY_SINGULAR * size:
        return None
    length = min(pose_time + beyond, accuracy.t_end) - near.t
    return _step_through(ahead(near.t + length * FIT_NODES), near.y, length)


def _magnified_rounding(near: Instant, time_left: float) -> float:
    """Return the share of the state that rounding spoils so near the pose, at any tolerance.

    The coordinates are rounded. So are the constraints' terms, such as the cosine of a small
    angle, and that error grows as the inverse square of the distance to the pose.
    """
    size, unit = np.abs(near.q).max(), near.system.accuracy.unit[near.model.q].max()
    of_coordinates = np.spacing(size) / NEARLY_SINGULAR**2
    distance = np.abs(near.qdot).max() * time_left
    of_terms = ROUNDING * unit**2 / (distance**2 + TINY)
    return float(max(of_coordinates, min(of_terms, MOST_BRIDGE_ROUNDING)))


def _at_steady_speed(states: np.ndarray, near: Instant) -> np.ndarray:
    """Give poses the times and rates of a motion that advances steadily along ``near.qdot``."""
    model, steady = near.model, states.copy()
    time_per_move = near.qdot / (near.qdot @ near.qdot)
    steady[:, 0] = near.t + (states[:, model.q] - near.q) @ time_per_move
    steady[:, model.qdot] /= (states[:, model.qdot] @ time_per_move)[:, None]
    return steady


def only_forces_differ(before: Instant, after: Instant) -> bool:
    """Tell whether an event left the state, the inertia and all that holds a linkage alone."""
    model, held = after.model, span(after.model.rows.constraints)
    if before.mode.enforced != after.mode.enforced:
        return False
    if before.mode.held_rows(model.rows) != after.mode.held_rows(model.rows):
        return False
    if not (np.abs(after.y - before.y) <= after.errors)[model.moving].all():
        return False
    old, new = Instant.of(after.system, after.y, before.mode).now, after.now
    pairs = (old.mass, new.mass), (old.gradient[held], new.gradient[held])
    return all(np.array_equal(*pair) for pair in pairs)


def only_watched(before: Instant, after: Instant, events: Sequence[Occurrence]) -> bool:
    """Tell whether the events on a bridge left the motion as it was, as a counter does."""
    model = after.model
    fired = [x for x in model.triggers if any(x.name == event.name for event in events)]
    if any(x.kind != "when" for x in events) or any(model.places.keys() & x.targets for x in fired):
        return False
    old, new = Instant.of(after.system, after.y, before.mode).now, after.now
    held = span(model.rows.constraints)
    pairs = (old.mass, new.mass), (old.force, new.force), (old.gradient[held], new.gradient[held])
    return all(np.array_equal(*pair) for pair in pairs)


def rest_of(step: np.ndarray, fraction: float) -> np.ndarray:
    """Return the part of a bridge that comes after a fraction of it."""
    states = np.array([state_at(step, x) for x in fraction + (1 - fraction) * FIT_NODES])
    return _step_through(states, states[0], (1 - fraction) * step[1, 0])


def retimed(step: np.ndarray, before: Instant, after: Instant) -> np.ndarray | None:
    """Return a bridge along the same path, under the forces that hold ``after`` an event.

    Return None unless the path is sure to be the same, as it is with one degree of freedom.
    """
    model, accuracy = after.model, after.system.accuracy
    if not _keeps_its_path(Instant.of(after.system, step[0], before.mode), after):
        return None
    start, length = step[:2, 0]

    def state(time: float, old_time: float, pace: float) -> np.ndarray:
        y = state_at(step, old_time / length)
        y[0] = start + time
        y[model.qdot] *= pace
        return y

    def slope(time: float, progress: np.ndarray) -> list[float]:
        """Balance the forces along the path. The pace is the new speed over the old."""
        old_time, pace = progress
        y = state(time, old_time, pace)
        now, tangent = Instant.of(after.system, y, after.mode).now, y[model.qdot] / pace
        coasting = slope_at(step, start + old_time)[model.qdot] * pace**2
        return [pace, tangent @ (now.force - now.mass @ coasting) / (tangent @ now.mass @ tangent)]

    length_now = min(length, accuracy.t_end - start)
    times, rtol = length_now * FIT_NODES, accuracy.rtol
    found = solve_ivp(slope, (0, times[-1]), [0, 1], "DOP853", times, rtol=rtol, atol=rtol * length)
    if not (found.success and (np.abs(found.y[1] - 1) < MOST_RETIMING).all()):
        return None
    return _step_through(np.array([*map(state, times, *found.y)]), step[0], length_now)


def _keeps_its_path(before: Instant, after: Instant) -> bool:
    """Tell whether the same fixed constraints leave one freedom, and the state has not jumped."""
    model, mode, held = after.model, after.mode, span(after.model.rows.constraints)
    rows = after.now.gradient[held]
    rounding = ROUNDED * np.abs(rows).max() * np.abs(after.qdot).max()
    return bool(
        sum(mode.enforced) == len(model.names) - 1
        and not mode.held_rows(model.rows)
        and (np.abs(after.y - before.y) <= after.errors)[model.moving].all()
        and np.allclose(rows, before.now.gradient[held], 0, ROUNDED * np.abs(rows).max())
        and (np.abs(after.now.rate[held] - rows @ after.qdot) <= rounding).all()
    )


def _step_through(states: np.ndarray, start: np.ndarray, length: float) -> np.ndarray:
    step = FIT @ (states - states[0])
    step[:, 0] = 0
    step[0] = start
    step[1, 0] = length
    return step
