"""The return map, which takes a point on a motion to the same place one period later.

It does not start on the section, where a small change would land inside a contact or set the
event off again. It starts a fixed ``delay`` after it, where the motion is smooth, and ends as long
after the next crossing. That gives the same multipliers, and the trivial one becomes zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from me314.errors import ModelError
from me314.numerics.cycles.clocks import hand_rates, hand_shifts
from me314.numerics.cycles.points import entries, freedom, moved_to, point_of
from me314.numerics.cycles.scale import sampled_sizes, swings
from me314.numerics.cycles.section import NoCycle, Section, no_return
from me314.numerics.cycles.symmetry import Symmetry, Ticks, whole_turns
from me314.numerics.model.instant import Instant
from me314.numerics.solution import Solution

#: The motion is looked at at this many times, to find its sizes and what it may advance along.
LOOKS = 11
#: The delay is at most this share of the period into its smooth stretch.
LONGEST_DELAY = 0.05
#: A run for one return is this many periods long. If it is too short, the next is tried.
DURATIONS = (1.1, 1.6, 4, 16)
#: Slopes are measured over this share of the scale, which balances curvature against noise.
NUDGE = 1e-5
#: A direction is carried along by the map if it changes by less than this.
CARRIED = 1e-3
#: A slide has no curvature, so it is measured over this share of the scale, with far less noise.
WIDE_NUDGE = 0.1
#: A smaller share of a measured direction is the noise of the slopes.
STRAY = 1e-4
#: A map has a corner if its slopes on the two sides differ by more than this, and if over this
#: many times the distance that difference is the same, to this share.
CORNER, FARTHER, SAME_BEND = 1e-4, 4, 0.1
#: A motion has died out if its rates are this small a share of those in the first period.
DIED_OUT = 1e-4


class ReturnMap:
    """Points are measured in ``scale``. In a sampled system, that is no less than ``least``."""

    def __init__(
        self, guess: Instant, section: Section, drive: float | None, least: np.ndarray | float = 0
    ) -> None:
        self.section, model, clocks = section, guess.model, section.clocks
        trial, begin, end = _first_period(guess, section, drive)
        #: About how long a return takes.
        self.duration = end - begin
        self.delay = _delay(trial, begin, end)
        samples = _samples(trial, begin, end)
        ticks = Ticks(model, [clock.name for clock in clocks])
        #: The entries that the search leaves alone, and that have no multipliers.
        self.hands = entries(model, hand_rates(clocks)) != 0
        fixed = self.hands.copy()
        fixed[0] = bool(clocks)  # time, which otherwise may be free
        self.scale = swings(samples)
        symmetry = Symmetry(samples, self.scale, ticks, fixed)
        #: The period, if a drive sets it, and how far a point advances in that time.
        self.period: float | None = None
        self.shift = np.zeros(len(self.scale))
        self.slides = np.zeros((len(self.scale), 0)) if clocks else symmetry.slides()
        if section.is_only_a_time or np.abs(self.slides[0]).max(initial=0) < CARRIED:
            if not drive:
                raise ModelError(
                    "this system depends on time, and the period of its drive could not be read "
                    "from its formulas; pass it as period="
                )
            self.period = self.duration = drive * max(1, round(self.duration / drive))
            self.shift = entries(model, hand_shifts(clocks, self.period))
            self.shift[0] = self.period
            is_moving = point_of(trial.instant(trial.end)) != point_of(guess)
            is_moving[0] = False
            is_moving[model.q] = bool(clocks)  # a controller may follow a ramp
            self.shift = symmetry.completed(self.shift, is_moving)
        if clocks:
            self.scale = sampled_sizes(samples, ticks, self.shift, least)
            self.slides = Symmetry(samples, self.scale, ticks, fixed).slides()
        self.size = float(self.scale[model.q].max())
        self._turns = whole_turns(samples, self.scale)
        #: Rest repeats too. That counts only if a drive or a clock gives it a period.
        self._may_rest = section.is_timed(model) or bool(self.period and not clocks)
        self._phase = guess.t + self.delay
        #: Where to start. The first is the guess, if that was just after the section's event.
        times = {begin} if clocks else {guess.t, begin}
        self.starts = [trial.instant(time + self.delay) for time in sorted(times)]
        #: The start after the first crossing, before an unstable motion has strayed far.
        self.earliest = trial.instant(min([begin, *section.crossings(trial)]) + self.delay)

    def run(self, start: Instant) -> tuple[Solution, float]:
        """Run for one return. Give the run, and the time at which it met the section."""
        due = start.t + self.duration - self.delay
        for share in DURATIONS:
            duration = share * self.duration
            solution = self.section.follow(start, duration, self.size)
            times = self.section.crossings(solution)
            if self.section.is_only_a_time:
                turns = round((start.t - self._phase) / self.duration)
                times = [self._phase + (turns + 1) * self.duration - self.delay]
            elif self.period:  # it may meet the section several times in one period
                times.sort(key=lambda time: abs(time - due))
            if times and times[0] + self.delay <= solution.end:
                return solution, times[0]
            if solution.end < start.t + duration:
                break
        raise no_return(solution)

    def __call__(self, start: Instant) -> Instant:
        solution, crossing = self.run(start)
        rates = np.abs(solution.steps[:, 0, start.model.qdot]).max()
        if not self._may_rest and rates < DIED_OUT * self.scale[start.model.qdot].max():
            raise NoCycle("the motion dies out")
        return solution.instant(crossing + self.delay)

    def advance(self, change: np.ndarray) -> np.ndarray:
        """Return the part of a change that a periodic motion may have: turns, slides and time."""
        whole = np.zeros(len(change))
        for i, turn in self._turns.items():
            whole += turn * np.round(change[i] / turn[i])
        if self.period:
            whole += self.shift * round(change[0] / self.period)
        return whole + self.scale * (self.slides @ self.slides.T @ ((change - whole) / self.scale))

    def misfit(self, start: Instant, end: Instant) -> np.ndarray:
        """Return by how much a return misses its start, in the scale."""
        change = point_of(end) - point_of(start)
        return (change - self.advance(change)) / self.scale

    def stepped(self, start: Instant, step: np.ndarray) -> Instant:
        """Return an instant moved by a step in the scale, but with its clocks as they were."""
        return moved_to(start, point_of(start) + np.where(self.hands, 0, step * self.scale))

    def slope(self, start: Instant, end: Instant | None = None, nudge: float = NUDGE) -> np.ndarray:
        """Return the map's Jacobian, in the scale, less what it does along the slides.

        Given the ``end`` of the return from ``start``, it is rougher, and takes half as long.
        """

        def nudged(direction: np.ndarray) -> Instant:
            return self.stepped(start, nudge * direction)

        def change(ahead: Instant, behind: Instant) -> np.ndarray:
            return (point_of(ahead) - point_of(behind)) / (nudge * self.scale)

        def slope_along(direction: np.ndarray) -> np.ndarray:
            ahead = self(nudged(direction))
            return change(ahead, end) if end else change(ahead, self(nudged(-direction))) / 2

        in_step = np.diag(~self.hands).astype(float)
        projection = np.array([change(nudged(x), nudged(-x)) / 2 for x in in_step]).T
        allowed = np.linalg.svd(projection)[0][:, : freedom(start) - self.hands.sum()]
        slope = np.array([*map(slope_along, allowed.T @ in_step)]).T @ allowed.T @ projection
        widening = WIDE_NUDGE / nudge
        self.slides = _carried(self.slides, slope, lambda x: slope_along(widening * x) / widening)
        across = in_step - self.slides @ self.slides.T
        # A timer that nothing can move is part of the drive too, though it is no clock.
        is_unmoved = np.abs(slope - in_step).max(axis=1) <= STRAY
        self.hands |= (self.shift != 0) & is_unmoved & (np.diag(across) > 1 - CARRIED)
        across[self.hands] = across[:, self.hands] = 0
        return across @ slope @ across

    def has_corner(self, start: Instant) -> bool:
        """Tell whether the map's slope differs on the two sides of a start.

        Over a longer way, curvature seems larger and noise smaller. A corner stays the same.
        """
        direction = np.random.default_rng(0).normal(size=len(self.scale))
        middle = point_of(self(self.stepped(start, 0 * direction)))

        def bend(nudge: float) -> np.ndarray:
            sides = [self(self.stepped(start, x * direction)) for x in (nudge, -nudge)]
            return sum(point_of(side) - middle for side in sides) / (nudge * self.scale)

        near = bend(NUDGE)
        size = np.linalg.norm(near)
        return bool(
            size > CORNER and np.linalg.norm(bend(FARTHER * NUDGE) - near) < SAME_BEND * size
        )


def _first_period(
    guess: Instant, section: Section, drive: float | None
) -> tuple[Solution, float, float]:
    """Return a run from the guess, and the times at which a period begins and ends in it."""
    if drive and section.is_only_a_time:
        # By the second period, each clock has replaced the first guess of what it sets.
        begin = guess.t + drive if section.clocks else guess.t
        # It goes on a little longer, to see a clock that ticks at the period's very end.
        trial = section.follow(guess, begin - guess.t + (1 + LONGEST_DELAY) * drive)
    elif drive and section.is_a_clock:
        trial = section.follow(guess, (2 + LONGEST_DELAY) * drive)
        begin = min(section.crossings(trial), default=math.inf)
    else:
        trial = section.first_returns(guess)
        begin, end = [guess.t, *section.crossings(trial)[:3]][-2:]
        return trial, begin, end
    if trial.end < begin + drive:
        raise no_return(trial)
    return trial, begin, begin + drive


def _carried(
    slides: np.ndarray, slope: np.ndarray, wide_slope_along: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return the slides that the map carries along. A reset may hold on to the others.

    Its hold can be weak, as that of a sampled integrator is. So each slide that seems to be
    carried is measured again, over a far larger shift.
    """
    steepness = np.abs(slope).max(axis=1, keepdims=True, initial=1)  # it magnifies an entry's noise
    _, changes, directions = np.linalg.svd(slope @ slides - slides)
    turned = slides @ directions.T
    images = slope @ turned
    for i in np.flatnonzero(changes <= CARRIED * steepness.max()):
        images[:, i] = wide_slope_along(turned[:, i])
    _, changes, combinations = np.linalg.svd((images - turned) / steepness)
    is_carried = changes <= CARRIED * NUDGE / WIDE_NUDGE
    if is_carried.all():
        return slides
    return _remaining(slides, (combinations[is_carried] @ directions).T)


def _remaining(slides: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return some combinations of the slides, with no trace of an entry that a reset holds.

    Such a trace would let that entry creep from period to period.
    """
    remaining = slides @ kept
    was_free = np.linalg.norm(slides, axis=1) > 1 - STRAY
    remaining[was_free & (np.linalg.norm(remaining, axis=1) < STRAY)] = 0
    return np.linalg.qr(remaining)[0]


def _delay(trial: Solution, begin: float, end: float) -> float:
    """Return how long after the section a good stretch with no event is reached."""
    times = np.unique([begin, *(x.time for x in trial.events if begin < x.time < end), end])
    lengths = np.diff(times)
    first = int((lengths >= lengths.max() / 2).argmax())
    longest = LONGEST_DELAY * (end - begin) if first == 0 else math.inf
    return float(times[first] - begin + min(lengths[first] / 2, longest))


def _samples(trial: Solution, begin: float, end: float) -> list[Instant]:
    """Return instants from all over a period, and from each stretch between its events."""
    events = np.unique([begin, *(x.time for x in trial.events if begin < x.time < end), end])
    middles = (events[1:] + events[:-1])[:LOOKS] / 2
    evenly = begin + (end - begin) * (np.arange(LOOKS) + 0.5) / LOOKS
    return [trial.instant(time) for time in (*evenly, *middles)]
