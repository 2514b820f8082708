"""Notice a singular pose that a run passes between the ends of its steps.

The product of the solver's pivots touches zero there, so its logarithm, the *health*, has a sharp
dip. Where a coordinate reaches the end of its range the product is infinite, and has a tall peak.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from me314.numerics.events.bridging import Rank, bridge
from me314.numerics.events.diagnosis import SINGULAR_POSE, gimbal_lock, loses_rank, weightless
from me314.numerics.events.journal import Journal
from me314.numerics.model.assembly import enforce_independent
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import kernel_for
from me314.numerics.model.model import Model
from me314.numerics.model.rows import span
from me314.numerics.stepping.polynomial import state_at
from me314.numerics.stepping.record import Record, interpolate
from me314.numerics.stop import Stop
from me314.numerics.tolerances import (
    AT_THE_POSE,
    ATOL_PER_RTOL,
    DIP_PRECISION,
    HUGE,
    NEARLY_SINGULAR,
    SAME_BRANCH,
    TINY,
    VANISHING_PIVOTS,
)

#: A dip this deep, below one of its neighbours, could hide a zero.
SHARP = 2 * math.log(4 / 3)
#: So could a dip this far below the best, which short steps make look blunt.
DEEP = math.log(1e6)
#: When the health falls this far, a singular pose may be near.
DEGRADED = math.log(100)
#: Each time it falls this far, redundant constraints are chosen afresh. After a greater fall, one
#: more step could reach a pose at which the enforced ones alone are singular.
WEAKENED = math.log(2)
#: A peak this far above the worst could hide an infinity.
TALL = math.log(100)
#: Each time the health falls this far, the rank of the constraints is looked at.
FALLEN = math.log(4)
#: A phase whose healthiest pose is within this of a singular one has never been well clear of it.
BESIDE = 0.05
#: That pose is then given this margin, so that the bridge begins before rounding spoils the motion.
#: A smaller one would make the bridge longer, and less accurate.
MARGIN_BESIDE = 0.2
#: A run has passed a singular pose once its margin has risen by this, which is far above rounding.
JUST_PASSED = 1e-7
#: A range that holds no health, so that each step is seen.
EVERY_STEP = 0.0, 0.0


class PoseWatch:
    """Watches the phase that begins at ``start``."""

    def __init__(self, start: Instant, record: Record, journal: Journal) -> None:
        self._start, self._record, self._journal = start, record, journal
        self._rtol = start.system.accuracy.rtol
        self._has_redundant = start.has_redundant_constraints
        self._older = self._last = self._best = -math.inf
        self._worst = math.inf
        self._healthiest = start.y
        #: The health when the rank was last looked at, and the rates when it was last ample.
        self._looked_at = math.inf
        self._ample_rates = start.qdot
        #: The best health since the constraints to enforce were last chosen.
        self._since_choice = -math.inf

    @property
    def usual_health(self) -> tuple[float, float]:
        """A range in which the coming steps can show no sharp dip or tall peak."""
        last = self._last
        is_ordinary = self._best - DEGRADED + SHARP < last < self._worst + TALL - SHARP
        has_just_fallen = self._older - last > SHARP
        if self._has_redundant or has_just_fallen or not is_ordinary:
            return EVERY_STEP
        return last - SHARP / 2, last + SHARP / 2

    def see(self, healths: list[float], y: np.ndarray) -> Instant | None:
        """Take the healths after some steps, of which only the last may be unusual.

        Return the instant to go on from, if other constraints are to be enforced.
        """
        older, last, health = (self._older, self._last, *healths[-3:])[-3:]
        self._older, self._last = last, health
        if health > self._best:
            self._best, self._healthiest = health, y.copy()
        if health < self._worst:
            self._worst = health
        if older < last >= health:
            if last - self._worst > TALL:
                self._look_at_peak()
        elif older > last <= health:
            is_sharp = max(older, health) - last > SHARP
            if is_sharp or self._best - last > DEEP:
                self._look_at_dip()
        return self._renew(health, y) if self._has_redundant else None

    def see_end(self, fraction: float) -> None:
        """Look for a dip that no later step will show, as the phase ends within the last step."""
        record = self._record
        if not has_linkage(self._start.model):
            return
        steps = record.latest(min(2, len(record) - record.smooth_since))
        first, middle, last = _along(steps, fraction, 0, 0.5, 1)
        healths = [self._health_at(y) for y in (first, middle, last)]
        if healths[0] > self._best:
            self._best, self._healthiest = healths[0], first
        if not (max(healths) - min(healths) > SHARP and (bottom := self._bottom(steps, fraction))):
            return
        healthy = self._instant(self._healthiest)
        if loses_rank(bottom, healthy):
            rank = Rank(healthy)
            at_ends = min(rank.margin(self._instant(y)) for y in (first, last))
            if at_ends > rank.margin(bottom) + JUST_PASSED:
                self._pass_by_steps(steps, bottom)

    def resume(self, start: Instant) -> None:
        """Go on after an event that left the mode as it was, such as a bounce."""
        self._older = -math.inf  # the steps before it cannot be searched together with the next
        self._looked_at = math.inf
        self._ample_rates = start.qdot

    def carry_on(self, start: Instant) -> None:
        """Go on after an event that left the motion as it was, such as a counter."""
        self._start, self._looked_at = start, math.inf

    def change_forces(self, start: Instant, is_near: bool) -> None:
        """Go on after an event that changed only the forces, such as a controller's sample.

        A new watch after each would have no healthy pose to compare with.
        """
        self.carry_on(start)
        self._older = self._last = -math.inf
        if not is_near:
            self._ample_rates = start.qdot

    def change_rows(self, start: Instant) -> None:
        """Go on with another choice among redundant constraints, which has its own healths.

        No choice is healthy near a singular pose, so the healthiest pose must not be forgotten.
        """
        margin = Rank(self._instant(self._healthiest)).margin(start)
        self._start = start
        self._older = self._health_at(self._record.latest(1)[0, 0])
        self._last = self._worst = self._since_choice = self._health_at(start.y)
        # The product of the pivots goes as the square of the margin.
        self._best = self._last - 2 * math.log(min(margin, 1) + TINY)
        self._looked_at = math.inf

    def bridge_ahead(self, y: np.ndarray, fit: float) -> np.ndarray | None:
        """Return a step across the singular pose that the run is about to reach, if it is."""
        health = self._last
        if health > self._best - DEGRADED:
            self._looked_at = math.inf
            return None
        if health > self._looked_at - FALLEN or not any(self._start.mode.enforced):
            return None
        self._looked_at = health
        instant, healthiest = self._instant(y), self._instant(self._healthiest)
        distance = float(np.abs(instant.q - healthiest.q).max())
        rank = Rank(healthiest, MARGIN_BESIDE if distance < BESIDE else 1)
        if rank.margin(instant) > NEARLY_SINGULAR:
            self._ample_rates = instant.qdot
            return None
        return bridge(instant, rank, self._record, fit)

    def is_near(self, step: np.ndarray, fraction: float) -> bool:
        """Tell whether an event, at a fraction of the last step, is next to a singular pose."""
        if not (any(self._start.mode.enforced) and self.is_degraded(step, fraction)):
            return False
        event = self._instant(state_at(step, fraction))
        return Rank(self._instant(self._healthiest)).margin(event) < NEARLY_SINGULAR

    def is_degraded(self, step: np.ndarray, fraction: float) -> bool:
        """Tell whether such an event is so near that the rest of its step may cross the pose."""
        return not self._health_at(state_at(step, fraction)) > self._best - DEGRADED

    def bridge_within(self, step: np.ndarray, fraction: float, fit: float) -> np.ndarray | None:
        """Return a step across the pose that such an event is next to, if there is one."""
        rank = Rank(self._instant(self._healthiest))

        def spare(x: float) -> float:
            return rank.margin(self._instant(state_at(step, x))) - NEARLY_SINGULAR

        if not spare(0) > 0 > spare(fraction):
            return None
        near = self._instant(state_at(step, brentq(spare, 0, fraction)))
        return bridge(near, rank, self._record, fit)

    def check_way_out(self, after: Instant) -> None:
        """Stop if an event has left a linkage too near the pose to step, or to bridge it."""
        if sum(after.mode.enforced) < sum(self._start.mode.enforced):
            return
        rank, here = Rank(self._instant(self._healthiest)), self._instant(after.y)
        margin = rank.margin(here)
        shift = AT_THE_POSE * here.qdot / (np.linalg.norm(here.qdot) + TINY)
        is_heading_in = rank.margin(here.with_q(here.q + shift)) < margin
        if margin < (NEARLY_SINGULAR / 4 if is_heading_in else AT_THE_POSE):
            raise Stop(
                "the motion changes just as the mechanism reaches a singular pose, and cannot be "
                "followed from there. Let the switch, the event or the impact come a little "
                "before the pose, or just after it"
            )

    def see_bridge(self, step: np.ndarray, fraction: float) -> None:
        """Note the pose, if it is within the fraction of a bridge that the run has followed."""
        rank = Rank(self._instant(self._healthiest))

        def margin(x: float) -> float:
            return rank.margin(self._instant(state_at(step, x)))

        # The margin has a corner at the pose. Its square is a parabola, whose bottom is soon found.
        pose = minimize_scalar(lambda x: margin(x) ** 2, bounds=(0, fraction)).x
        if margin(fraction) > margin(pose) + JUST_PASSED:
            self._note_passage(state_at(step, pose)[0])

    def _has_kept_its_branch(self, steps: np.ndarray, pose: Instant, healthy: Instant) -> bool:
        """Tell whether steps that passed a singular pose by themselves went straight through."""
        step = steps[-1] if pose.t >= steps[-1, 0, 0] else steps[0]
        before, after = self._instant(step[0]), self._instant(step[0] + step[1])
        rank, rates = Rank(healthy), before.qdot
        if rank.margin(before) <= NEARLY_SINGULAR:  # short steps may have turned slowly
            rates = self._ample_rates
        headings = rank.heading(pose, rates), rank.heading(pose, after.qdot)
        return _are_aligned(rates, after.qdot) and _are_aligned(*headings)

    def _note_passage(self, time: float) -> None:
        self._journal.note(
            f"at t = {time:.6g} the mechanism first passed through a singular pose. It goes on "
            "along the branch that keeps its velocity continuous. Its joint forces may be "
            "infinite there"
        )

    def _instant(self, y: np.ndarray) -> Instant:
        return Instant.of(self._start.system, y, self._start.mode)

    def _renew(self, health: float, y: np.ndarray) -> Instant | None:
        """See that the constraints left out still hold, and choose afresh if the rest degrade."""
        instant = self._instant(y)
        now, held = instant.now, span(instant.model.rows.constraints)
        steepest = np.linalg.norm(now.gradient[held], axis=1).max()
        allowed = math.sqrt(self._rtol) * (1 + np.abs(y[instant.model.moving]).max()) * steepest
        misfit = np.where(instant.mode.enforced, 0, np.abs(now.value[held]))
        if misfit.max() > allowed:
            raise Stop(
                f"constraint {misfit.argmax()} agreed with the others at first, but no longer "
                "does: either they contradict one another, or the start was a singular pose"
            )
        self._since_choice = max(self._since_choice, health)
        if health >= self._since_choice - WEAKENED:
            return None
        self._since_choice = health
        renewed = enforce_independent(instant)
        if sum(renewed.mode.enforced) != sum(instant.mode.enforced):
            raise Stop(SINGULAR_POSE)
        return renewed if renewed.mode.enforced != instant.mode.enforced else None

    def _health_at(self, y: np.ndarray) -> float:
        kernel = kernel_for(self._start.model, self._start.mode)
        pivots = kernel.increment(y, self._start.setting, np.ones(1))[1]
        return float(np.log(np.abs(pivots)).sum())

    def _look_at_peak(self) -> None:
        """Stop if an error that the tolerance allows would change the inertia noticeably."""
        model, y = self._start.model, self._record.latest(1)[0, 0]
        nudges = np.diag(self._rtol * (np.abs(y) + ATOL_PER_RTOL))
        for i, name in enumerate(model.names, model.q.start):
            change = self._health_at(y + nudges[i]) - self._health_at(y - nudges[i])
            if not abs(change) < math.cbrt(self._rtol):
                here, healthy = self._instant(y), self._instant(self._healthiest)
                if loses_rank(here, healthy) or loses_rank(self._start, healthy):
                    raise Stop(SINGULAR_POSE, y[0])
                raise Stop(
                    f"the coordinate {name} reaches the end of its range, {y[i]:.6g}: its inertia "
                    "is infinite there, and it cannot describe the motion beyond. Choose another, "
                    "such as an angle",
                    y[0],
                )

    def _bottom(self, steps: np.ndarray, fraction: float) -> Instant | None:
        """Return the least healthy instant up to a fraction of the last step, if it may be zero."""

        def health(x: float) -> float:
            value = self._health_at(*_along(steps, fraction, x))
            return float(np.nan_to_num(value, nan=-HUGE, neginf=-HUGE))

        lowest = minimize_scalar(health, bounds=(0, 1), options={"xatol": DIP_PRECISION})
        if lowest.fun < self._best + math.log(VANISHING_PIVOTS):
            return self._instant(*_along(steps, fraction, lowest.x))
        return None

    def _look_at_dip(self) -> None:
        """Find the bottom of the dip within the last two steps, and see what is singular there."""
        steps = self._record.latest(2)
        if not (bottom := self._bottom(steps, 1.0)):
            return
        if loses_rank(bottom, self._instant(self._healthiest)):
            self._pass_by_steps(steps, bottom)
        elif names := weightless(bottom)[0]:
            raise Stop(gimbal_lock(names), bottom.t)

    def _pass_by_steps(self, steps: np.ndarray, pose: Instant) -> None:
        """Note a singular pose that ordinary steps have passed, or stop if they changed branch."""
        if not self._has_kept_its_branch(steps, pose, self._instant(self._healthiest)):
            raise Stop(SINGULAR_POSE, pose.t)
        self._note_passage(pose.t)
        self._record.bridges.update(range(len(self._record))[-len(steps) :])


def has_linkage(model: Model) -> bool:
    """Tell whether any constraint could have a singular pose. Euler parameters have none."""
    return len(model.rows.holonomic) > len(model.euler_places)


def _along(steps: np.ndarray, fraction: float, *shares: float) -> np.ndarray:
    """Return the state at each share of the way through some steps, the last cut to a fraction."""
    start, end = steps[0, 0, 0], steps[-1, 0, 0] + fraction * steps[-1, 1, 0]
    return interpolate(steps, start + np.array(shares) * (end - start))[0]


def _are_aligned(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(a @ b > math.cos(SAME_BRANCH) * np.linalg.norm(a) * np.linalg.norm(b))
