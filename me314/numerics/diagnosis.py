"""Say, in the terms of mechanics, why a state cannot be stepped from."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import minimize_scalar

from me314.errors import listing
from me314.numerics.assembly import enforce_independent
from me314.numerics.kernel import Kernel
from me314.numerics.mobility import split_space, unit_rows
from me314.numerics.model import Model, Snapshot
from me314.numerics.solution import Record
from me314.numerics.stop import Stop

#: With its diagonal scaled to ones, a mass matrix is singular if an eigenvalue is below this.
SINGULAR_MASS = 1e-13
#: A diagonal entry this small, relative to the largest, is rounding error on a true zero.
NO_INERTIA = 1e-28

SINGULAR_POSE = (
    "the mechanism is at a singular pose: its constraints are no longer independent, so it locks "
    "there or could go on in more than one way"
)


def weightless(model: Model, now: Snapshot, threshold: float = SINGULAR_MASS) -> tuple[str, float]:
    """Name the coordinates of a motion that has no inertia, if any, and give its eigenvalue."""
    diagonal = np.abs(now.mass.diagonal())
    largest = diagonal.max() or 1.0
    scale = 1 / np.sqrt(np.where(diagonal > NO_INERTIA * largest, diagonal, largest))
    mass, free = now.mass * scale * scale[:, None], None
    if model.constraints.stop:
        free = split_space(now.gradient[model.constraints] * scale)[1]
        mass = free.T @ mass @ free
    values, motions = np.linalg.eigh(mass)
    if not len(values) or values[0] > threshold:
        return "", 1.0
    motions = motions[:, values <= threshold]
    share = np.abs(motions if free is None else free @ motions).max(axis=1)
    return listing(model.names[i] for i in np.flatnonzero(share > 0.1 * share.max())), values[0]


def _gimbal_lock(names: str) -> str:
    return (
        f"the mass matrix becomes singular: a motion of {names} has no inertia at this pose. If "
        "they are angles this is gimbal lock; choose axes whose singular pose the motion avoids"
    )


def _loses_rank(model: Model, now: Snapshot, earlier: Snapshot, threshold: float) -> bool:
    if not (count := int(model.now.enforced.sum())):
        return False
    rows, scales = unit_rows(earlier.gradient[model.constraints])
    then = np.linalg.svd(rows, compute_uv=False)[count - 1]
    sizes = np.linalg.svd(now.gradient[model.constraints] * scales[:, None], compute_uv=False)
    return bool(sizes[count - 1] < threshold * then)


def why_stuck(model: Model, y: np.ndarray, start: np.ndarray, saw_nan: bool) -> str:
    """Explain why no step from ``y`` is accurate."""
    now, earlier = model.snapshot(y), model.snapshot(start.copy())
    if np.isfinite(now.mass).all() and np.isfinite(now.gradient[model.constraints]).all():
        if _loses_rank(model, now, earlier, 1e-4) and np.abs(y[model.q]).max() < 1e12:
            return SINGULAR_POSE
        if names := weightless(model, now, 1e-7)[0]:
            return _gimbal_lock(names)
    rates = np.abs(y[model.qdot])
    name, fastest = model.names[rates.argmax()], rates.max()
    if saw_nan and fastest < 1e12:
        return (
            "the equations give NaN just past this state: look for the root or logarithm of a "
            "negative number, or a division by zero"
        )
    if fastest > 1e3 * (1 + np.abs(start[model.qdot]).max()):
        return (
            f"the motion blows up: the rate of {name} has grown to {fastest:.3g}. Look for a wrong "
            "sign in a force or a damper, or a force that becomes infinite"
        )
    return (
        "the step size has shrunk to nothing: a force is infinite here, or chatters as friction "
        "along v / |v| does at rest. Smooth it, as with v / sqrt(v**2 + 1e-6)"
    )


class PoseWatch:
    """Notices a singular pose that a run passes between the ends of its steps.

    The product of the solver's pivots touches zero there, so its logarithm has a sharp dip. Where a
    coordinate reaches the end of its range the product is infinite instead, and has a tall peak.
    """

    #: A dip this deep, below one of its neighbours, could hide a zero.
    SHARP = 2 * math.log(4 / 3)
    #: So could a dip this far below the best, which short steps make look blunt.
    DEEP = math.log(1e6)
    #: When the product falls this far, other constraints may serve better than the enforced ones.
    DEGRADED = math.log(100)
    #: A peak this far above the worst could hide an infinity.
    TALL = math.log(100)

    def __init__(self, kernel: Kernel, record: Record, rtol: float) -> None:
        self._kernel, self._record, self._rtol = kernel, record, rtol
        self._worst = math.inf
        self._redundant = not kernel.model.now.enforced.all()
        self._older = self._last = self._best = -math.inf
        self._healthiest = np.zeros(0)

    def see(self, health: float, y: np.ndarray) -> bool:
        """Take the logarithm after a step. Return True if other constraints are now enforced."""
        older, last = self._older, self._last
        self._older, self._last = last, health
        if health > self._best:
            self._best, self._healthiest = health, y.copy()
        if health < self._worst:
            self._worst = health
        if older < last >= health and last - self._worst > self.TALL:
            self._look_at_peak()
        elif older > last <= health and (
            max(older, health) - last > self.SHARP or self._best - last > self.DEEP
        ):
            self._look_closely()
        return self._redundant and self._renew(health, y)

    def _renew(self, health: float, y: np.ndarray) -> bool:
        """See that the constraints left out still hold, and choose afresh if the rest degrade."""
        model = self._kernel.model
        now, rows, count = model.snapshot(y), model.constraints, model.now.enforced.sum()
        allowed = self._rtol**0.5 * (1 + np.abs(y[1:]).max()) * now.reach[rows].max()
        if (misfit := np.abs(now.value[rows]) * (1 - model.now.enforced)).max() > allowed:
            raise Stop(
                f"constraint {misfit.argmax()} agreed with the others at first, but no longer "
                "does: either they contradict one another, or the start was a singular pose"
            )
        if health >= self._best - self.DEGRADED:
            return False
        if enforce_independent(model, now) != count:
            raise Stop(SINGULAR_POSE)
        return True

    def _health_at(self, y: np.ndarray) -> float:
        pivots = self._kernel.increment(y, self._kernel.model.setting, np.ones(1))[1]
        return float(np.log(np.abs(pivots)).sum())

    def _look_at_peak(self) -> None:
        """Stop if an error that the tolerance allows would change the inertia noticeably."""
        model, y = self._kernel.model, self._record.last_start()
        nudges = np.diag(self._rtol * (np.abs(y) + 0.01))
        for i, name in enumerate(model.names, model.q.start):
            change = self._health_at(y + nudges[i]) - self._health_at(y - nudges[i])
            if not abs(change) < self._rtol ** (1 / 3):
                raise Stop(
                    f"the coordinate {name} reaches the end of its range, {y[i]:.6g}: its inertia "
                    "is infinite there, and it cannot describe the motion beyond. Choose another, "
                    "such as an angle",
                    y[0],
                )

    def _look_closely(self) -> None:
        model, (start, end, state_at) = self._kernel.model, self._record.last_two_steps()

        def product(x: float) -> float:
            health = self._health_at(state_at(start + x * (end - start)))
            return float(np.nan_to_num(np.exp(health - self._best)))

        lowest = minimize_scalar(product, bounds=(0, 1), options={"xatol": 1e-10})
        if lowest.fun < 1e-8:
            time = start + lowest.x * (end - start)
            now, earlier = model.snapshot(state_at(time)), model.snapshot(self._healthiest)
            if _loses_rank(model, now, earlier, 1e-4):
                raise Stop(SINGULAR_POSE, time)
            if names := weightless(model, now)[0]:
                raise Stop(_gimbal_lock(names), time)
