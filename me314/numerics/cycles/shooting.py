"""Find the point that the return map leaves where it is."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from me314.errors import ModelError
from me314.expressions.arguments import as_parameters
from me314.expressions.types import Params, Values
from me314.numerics.accuracy import Accuracy
from me314.numerics.cycles.backward import is_reversible, long_before
from me314.numerics.cycles.clocks import read_clocks, set_ticking
from me314.numerics.cycles.drive import drive_period, sampled_period
from me314.numerics.cycles.failures import BLUR, NO_REPEAT, SAME_LAP, check_growth, why_no_cycle
from me314.numerics.cycles.points import flags_of, freedom, moved_to, point_of
from me314.numerics.cycles.return_map import NUDGE, ReturnMap
from me314.numerics.cycles.section import NO_RETURN, NoCycle, Section
from me314.numerics.events.bridging import Rank
from me314.numerics.events.diagnosis import SINGULAR_POSE
from me314.numerics.model.instant import Instant
from me314.numerics.solution import Solution
from me314.numerics.start import Start
from me314.numerics.stop import Stop
from me314.numerics.tolerances import NEARLY_SINGULAR

if TYPE_CHECKING:
    from me314.equations import Equations
    from me314.events import When
    from me314.impacts import Contact

#: If Newton's method fails, the motion is left to settle for this many returns, and it tries again.
SETTLING = (5, 25, 125)
MOST_ITERATIONS, MOST_HALVINGS = 25, 5
#: A misfit is as small as it can be at this many times ``rtol``, and small enough at this many.
CLOSED, NEARLY_CLOSED = 10, 1e4
#: A slope is measured again if a step leaves more than this share of the misfit.
GOOD_PROGRESS = 0.1
#: A change of the start that changes the misfit by less than this share of itself is neutral.
FAMILY = 1e-4
#: A multiplier larger than this is measured again, over a smaller change.
STEEP = 30
#: This share of the period after the section's event, the motion is clear of it.
JUST_AFTER = 1e-12
#: A drive whose period was only read from its waves must be the same this many periods later.
MUCH_LATER = 1000
#: A sampled motion is measured again if it turns out this many times as large as the guess.
OUTGROWN = 10
BEGINS_SINGULAR = (
    "a periodic motion was found, but its period would begin at a singular pose, or too near one "
    "for a run to start. Choose a section that is away from that pose"
)
ON_A_CORNER = (
    "this motion is on the edge of a switch, so departures to its two sides grow at different "
    "rates. The multipliers mix the two, and may not tell whether it is stable"
)


class Cycle(NamedTuple):
    """One period, from just after the section's event, and the return map's multipliers."""

    solution: Solution
    multipliers: np.ndarray
    #: That map, and the instant that it leaves where it is.
    returns: ReturnMap
    start: Instant


def guessed_instant(
    equations: Equations,
    contacts: Sequence[Contact],
    events: Sequence[When],
    q0: Values,
    qdot0: Values | None,
    params: Params | None,
    t: float,
) -> Instant:
    """Read and check a guess, as the start of a run is."""
    faults: list[str] = []
    values, accuracy = as_parameters(params, faults), Accuracy.at_instant(t, len(equations.q))
    with np.errstate(all="ignore"):
        start = Start(equations, contacts, accuracy, q0, qdot0, values, faults, events)
        start.make_consistent()
        start.check()
    return start.instant


def find_cycle(guess: Instant, section: Section, period: float | None) -> Cycle:
    """Return the periodic motion near a guess, or raise the reason why there is none."""
    with np.errstate(all="ignore"):
        drive: float | None
        if clocks := read_clocks(guess):
            section = replace(section, clocks=clocks)
            drive = sampled_period(guess, clocks, period)
            guess = set_ticking(guess, clocks)
        else:
            drive = period or drive_period(guess)
        try:
            cycle = _in_step(guess, section, drive) or _search(guess, section, drive)
        except Stop as reason:
            cycle = _search_backward(guess, section, drive, str(reason))
        _check_drive(cycle, is_given=bool(period))
    return cycle


def _in_step(guess: Instant, section: Section, drive: float | None) -> Cycle | None:
    """Return the motion with the clocks' own period, if it meets a section on the state.

    A guess may take very long to reach that section, or not reach it at all.
    """
    if not (drive and section.clocks) or section.is_timed(guess.model):
        return None
    by_time = replace(section, name=None, contacts=frozenset())
    with suppress(Stop):
        returns, start = _solve(ReturnMap(guess, by_time, drive), drive)
        lap, _ = returns.run(start)
        if times := section.crossings(lap):
            met = lap.instant(_just_after(times[0], drive))
            met = moved_to(met, point_of(met) - (met.t - guess.t) // drive * returns.shift)
            return _cycle(*_solve(ReturnMap(met, by_time, drive, returns.scale), drive), met)
    return None


def _search_backward(guess: Instant, section: Section, drive: float | None, reason: str) -> Cycle:
    if is_reversible(guess):
        with suppress(Stop):
            returns = ReturnMap(long_before(guess, drive, section.rtol), section, drive)
            returns.starts.append(returns.earliest)
            return _cycle(returns, _newton(returns), guess)
    if section.is_only_a_time and not guess.model.changes_with_time:
        raise ModelError(
            f"no motion near this guess has the period {drive:g}. Nothing drives this system, so "
            "leave period= out, and it will be found"
        )
    if section.advice and reason == NO_RETURN:
        raise ModelError(f"no periodic motion was found: {reason}. {section.advice}") from None
    raise ModelError(f"no periodic motion was found near this guess: {reason}") from None


def _check_drive(cycle: Cycle, is_given: bool) -> None:
    """Raise unless later periods go as the first did. One lap can close under any drive."""
    returns, start = cycle.returns, cycle.start
    if not returns.period:
        return
    end = returns(start)
    shift, misfit = returns.advance(point_of(end) - point_of(start)), returns.misfit(start, end)
    allowed = SAME_LAP * max(1, np.abs(cycle.multipliers).max())
    for count in (1,) if is_given else (1, MUCH_LATER):
        with suppress(Stop):
            later = moved_to(start, point_of(start) + count * shift)
            if np.linalg.norm(returns.misfit(later, returns(later)) - misfit) < allowed:
                continue
        raise ModelError(
            f"there is no periodic motion, because what drives this system does not keep "
            f"repeating with the period {returns.period:.8g}"
        )


def _search(guess: Instant, section: Section, drive: float | None) -> Cycle:
    """Try Newton's method from the guess, and then from later and later on the guess's motion.

    Only that motion's own failures are reported. The states that Newton's method tries are not its.
    """
    returns = ReturnMap(guess, section, drive)
    motion = [returns.starts[-1]]
    with suppress(Stop):
        return _cycle(*_solve(returns, drive), guess)
    for count in SETTLING:
        for _ in range(count):
            motion.append(returns(motion[-1]))
            check_growth(returns, motion)
        with suppress(Stop):
            settled = moved_to(motion[-1], _near(returns, motion[-1], guess))
            again = _measured_again(returns, settled, drive)
            returns.duration = again.duration
            return _cycle(*_solve(again, drive), guess)
    raise why_no_cycle(returns, motion)


def _measured_again(returns: ReturnMap, start: Instant, drive: float | None) -> ReturnMap:
    """Return the map with the sizes and the period that the motion has at a later start."""
    if returns.section.is_only_a_time:  # keep the phase of the guess
        solution, crossing = returns.run(start)
        start = solution.instant(_just_after(crossing, returns.duration))
    return ReturnMap(start, returns.section, drive, least=returns.scale)


def _solve(returns: ReturnMap, drive: float | None) -> tuple[ReturnMap, Instant]:
    """Return the fixed point, with a map whose scale suits it."""
    start = _newton(returns)
    step = returns.misfit(returns.starts[-1], start)
    if returns.section.clocks and np.abs(step).max() > OUTGROWN:
        returns = _measured_again(returns, start, drive)
        start = _newton(returns)
    return returns, start


def _newton(returns: ReturnMap) -> Instant:
    """Return the fixed point. A slope is used again for as long as it works well."""

    def error(pair: tuple[Instant, Instant]) -> float:
        return float(np.linalg.norm(returns.misfit(*pair)))

    pairs = []
    for start in returns.starts:
        with suppress(Stop):
            pairs.append((start, returns(start)))
    if not pairs:
        raise NoCycle(NO_REPEAT)
    start, end = min(pairs, key=error)
    rtol, slope = returns.section.rtol, None
    for _ in range(MOST_ITERATIONS):
        if flags_of(start) != flags_of(end) or start.mode.resting != end.mode.resting:
            start, end, slope = end, returns(end), None
            continue
        if error((start, end)) <= CLOSED * rtol:
            return start
        is_fresh = slope is None
        if slope is None:
            slope = returns.slope(start, end)
        misfit, steps = error((start, end)), _steps(slope, returns.misfit(start, end))
        fractions = 0.5 ** np.arange(MOST_HALVINGS if is_fresh else 1)
        for step, fraction in product(steps, fractions):
            with suppress(Stop):
                trial = returns.stepped(start, fraction * step)
                pair = trial, returns(trial)
                if error(pair) < (1 - fraction / 4) * misfit:
                    start, end = pair
                    break
        if error((start, end)) > GOOD_PROGRESS * misfit:
            if misfit <= NEARLY_CLOSED * rtol:
                return start
            if is_fresh and error((start, end)) == misfit:
                break
            slope = None
    raise NoCycle(NO_REPEAT)


def _steps(slope: np.ndarray, misfit: np.ndarray) -> list[np.ndarray]:
    """Newton's steps to try. Along a family of periodic motions, the first takes none.

    A period far shorter than the motion's own time, as a fast sampler's is, makes a direction seem
    neutral although no multiplier is 1. The second step then goes along it too.
    """
    left, sizes, right = np.linalg.svd(np.eye(len(slope)) - slope)
    kept = sizes > FAMILY
    steps = [right[kept].T @ (left[:, kept].T @ misfit / sizes[kept])]
    if not kept.all() and (np.abs(np.linalg.eigvals(slope) - 1) > BLUR).all():
        steps.append(right.T @ (left.T @ misfit / sizes))
    return steps


def _just_after(time: float, period: float) -> float:
    """Return a time at which each event that is due at this one has surely happened."""
    return time + JUST_AFTER * max(period, abs(time))


def _near(returns: ReturnMap, instant: Instant, guess: Instant) -> np.ndarray:
    """Return an instant's point, moved back by what the motion has advanced since the guess."""
    point = point_of(instant)
    return point - returns.advance(point - point_of(guess))


def _cycle(returns: ReturnMap, start: Instant, guess: Instant) -> Cycle:
    section, slope = returns.section, returns.slope(start)
    growth = complex(max(np.linalg.eigvals(slope), key=abs))
    if abs(growth) > STEEP:
        slope = returns.slope(start, nudge=NUDGE * STEEP / abs(growth))
    solution, crossing = returns.run(start)
    period = returns.period or crossing + returns.delay - start.t
    first = solution.instant(_just_after(crossing, period))
    if any(first.mode.enforced) and _is_beside_singular_pose(first, start):
        raise ModelError(BEGINS_SINGULAR)
    point = _near(returns, first, guess)
    if not returns.period:  # what advances with time, such as a timer's end, goes back with it
        along = returns.scale * (returns.slides @ returns.slides[0])
        point += (guess.t - point[0]) * along / (along[0] or 1)
    slack = _just_after(crossing, period) - crossing
    is_at_start = section.is_a_clock and abs(point[0] - guess.t) <= 2 * slack
    if section.is_only_a_time or not returns.period or is_at_start:
        point[0] = guess.t
    elif point[0] < guess.t - BLUR * period:
        point += returns.shift
    first = moved_to(first, point)
    lap, misfit = _lap(returns, first, period)
    if abs(growth) > STEEP and not growth.imag:  # the return to ``first`` magnified its error
        with suppress(Stop):
            mended = returns.stepped(first, -misfit / (growth.real - 1))
            laps = (lap, misfit), _lap(returns, mended, period)
            lap, misfit = min(laps, key=lambda pair: float(np.linalg.norm(pair[1])))
    if not np.linalg.norm(misfit) < BLUR**0.5:
        raise NoCycle(NO_REPEAT)
    multipliers = _multipliers(returns, start, slope, lap)
    if (np.abs(multipliers - 1) < BLUR).any():
        note = "a multiplier is 1, so this is one of a family of periodic motions, not a lone cycle"
        lap = replace(lap, notes=[*lap.notes, note])
    with suppress(Stop):
        if returns.has_corner(start):
            lap = replace(lap, notes=[*lap.notes, ON_A_CORNER])
    return Cycle(lap, multipliers, returns, start)


def _is_beside_singular_pose(instant: Instant, healthy: Instant) -> bool:
    holding = instant.model.constraints.holding
    if holding(instant.mode.parameters.values) != holding(healthy.mode.parameters.values):
        return False  # an event has changed the constraints, so their ranks cannot be compared
    is_comparable = sum(instant.mode.enforced) == sum(healthy.mode.enforced)
    return is_comparable and Rank(healthy).margin(instant) < NEARLY_SINGULAR


def _lap(returns: ReturnMap, first: Instant, period: float) -> tuple[Solution, np.ndarray]:
    """Return one period from just after the section, and by how much it misses its start."""
    section = returns.section
    lap = section.follow(first, (1 + BLUR**0.5) * period, returns.size, is_under_way=True)
    ends = section.crossings(lap)
    if section.is_only_a_time:  # an event that is due at the very end belongs to this period
        due = first.t + period
        latest = _just_after(due, period)
        ends = [max([due, *(event.time for event in lap.events if event.time <= latest)])]
    if str(lap.failure) == SINGULAR_POSE:  # the return map did pass it, from farther off
        raise ModelError(BEGINS_SINGULAR)
    if lap.failure or not ends:
        raise NoCycle(NO_REPEAT)
    end = min(ends, key=lambda time: abs(time - first.t - period))
    lap = replace(lap, end=end, events=[event for event in lap.events if event.time <= end])
    return lap, returns.misfit(first, lap.instant(end))


def _multipliers(
    returns: ReturnMap, start: Instant, slope: np.ndarray, lap: Solution
) -> np.ndarray:
    """Return the eigenvalues, largest first, less the zeros that tell nothing."""
    values = np.linalg.eigvals(slope).astype(complex)
    values = values[np.lexsort((-values.imag, -np.abs(values)))]
    count = freedom(start) - 1 - returns.slides.shape[1] - int(returns.hands.sum())
    resets = {trigger.name for trigger in start.model.triggers if trigger.targets or trigger.engage}
    if any(x.kind not in ("when", "switch") or x.name in resets for x in lap.events):
        count = min(count, np.count_nonzero(np.abs(values) > BLUR))  # an event wipes these out
    return np.real_if_close(values[: max(count, 1)])
