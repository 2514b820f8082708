"""Follow a motion until it comes back to its section."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from me314.numerics.accuracy import Accuracy
from me314.numerics.cycles.clocks import Clock
from me314.numerics.cycles.points import felt_by
from me314.numerics.model.instant import Instant, Occurrence
from me314.numerics.model.model import Model
from me314.numerics.running import FEWEST_STEPS, integrate
from me314.numerics.solution import Solution
from me314.numerics.stop import Stop, TooManySteps
from me314.numerics.tolerances import ATOL_PER_RTOL, JUMP

#: The period is unknown at first. So runs start this short, and grow by this factor, up to this.
SHORTEST, GROWTH, LONGEST = 1e-6, 4, 1e10
#: A motion is given up if it has not come back after this many steps.
MOST_STEPS = 5000
#: A motion that is still for this many steps is not just turning round.
SLOW_STEPS = 10
NO_RETURN = "the motion does not come back to the section"


class NoCycle(Stop):
    """Carries the reason why no periodic motion was found."""


@dataclass(frozen=True)
class Section:
    """Where a period begins: at the ``When`` of this name, or at an impact on some ``contacts``.

    With neither, it begins whenever the drive's period does.
    """

    name: str | None
    contacts: frozenset[int]
    #: How closely runs are integrated.
    rtol: float
    #: If the user gave no section: what was taken for one, and what to give in its place.
    advice: str = ""
    #: The system's clocks, once they have been read.
    clocks: list[Clock] = field(default_factory=list)

    @property
    def is_only_a_time(self) -> bool:
        return self.name is None and not self.contacts

    @property
    def is_a_clock(self) -> bool:
        return any(clock.name == self.name for clock in self.clocks)

    def is_timed(self, model: Model) -> bool:
        """Tell whether the section takes no notice of the motion."""
        names = [trigger.name for trigger in model.triggers]
        if self.name not in names:
            return self.is_only_a_time
        condition = model.conditions[names.index(self.name)]
        return not felt_by(model, condition, model.state[model.moving])

    def crossings(self, solution: Solution) -> list[float]:
        """Return the times at which a run meets the section."""
        return sorted({event.time for event in solution.events if self._is_met_by(event)})

    def _is_met_by(self, event: Occurrence) -> bool:
        if event.strike:
            return bool(self.contacts & {*event.strike.contacts})
        return event.kind == "when" and event.name == self.name

    def follow(
        self, start: Instant, duration: float, size: float = 1, is_under_way: bool = False
    ) -> Solution:
        """Run on from an instant, whose motion is about ``size`` large."""
        atol = np.full(2 * len(start.q), ATOL_PER_RTOL * self.rtol * min(size, 1))
        accuracy = Accuracy(start.t, start.t + duration, self.rtol, atol, duration / FEWEST_STEPS)
        system = start.system._replace(accuracy=accuracy)
        start = replace(start, system=system, events=())
        solution = integrate(start, most_steps=MOST_STEPS, is_under_way=is_under_way)
        if isinstance(solution.failure, KeyboardInterrupt):
            raise solution.failure
        return solution

    def first_returns(self, start: Instant) -> Solution:
        """Run until the section has been met twice, or at least once.

        The first meeting says nothing of the period, because a guess may lie just before it.
        """
        duration, best = max(SHORTEST, SHORTEST * abs(start.t)), None
        while True:
            solution = self.follow(start, duration)
            later = [
                time for time in self.crossings(solution) if time > start.t + SHORTEST * duration
            ]
            if len(later) > 1:
                return solution
            if later and (not best or later[0] > best.end):
                best = solution
            if solution.end < start.t + duration or duration >= LONGEST:
                if not best:
                    raise no_return(solution)
                return best
            duration *= GROWTH


def _has_died_out(solution: Solution) -> bool:
    """Tell whether a motion has become so slow that the integrator's error hides it."""
    rates = np.abs(solution.steps[:, 0, solution.system.model.qdot]).max(axis=1)
    is_slow = rates < JUMP * solution.system.accuracy.atol.max()
    return bool(is_slow[-SLOW_STEPS:].all() and not is_slow.all())


def no_return(solution: Solution) -> NoCycle:
    """Explain why a run did not reach the section."""
    when = f"at t = {solution.end:.4g}"
    if solution.failure and not isinstance(solution.failure, TooManySteps):
        if _has_died_out(solution):
            return NoCycle("the motion dies out")
        return NoCycle(f"the motion fails {when}: {solution.failure}")
    if not solution.failure and solution.end < solution.system.accuracy.t_end:
        return NoCycle(f'"{solution.events[-1].name}" stops the motion {when}')
    if not solution.steps[-2:, 0, solution.system.model.qdot].any():  # rest may be one long step
        return NoCycle("the motion ends at rest")
    return NoCycle(NO_RETURN)
