"""Find the first moment within a step at which a guard goes negative.

Looking only at a step's ends misses a gap that closes and opens again. So each guard is sampled
at 17 Chebyshev nodes of the step and turned into a Chebyshev series. Nearly always the series
shows at once that the guard stays positive. If the series has not converged, the step is split.
Otherwise its first downward root is the event.

This is no proof: a spike that is flat at all 17 nodes goes unseen.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.polynomial import chebyshev

from me314.numerics.events.roots import SAMPLES, Bracket, first_bracket
from me314.numerics.model.routine import Routine
from me314.numerics.stepping.lines import Call, Line, Product
from me314.numerics.stepping.polynomial import TERMS, basis, chebyshev_nodes
from me314.numerics.stepping.program import program
from me314.numerics.stepping.workspace import Workspace
from me314.numerics.stop import Stop
from me314.numerics.tolerances import (
    CONVERGED,
    CONVERGED_FOR_ROOT,
    NOISE_CEILING,
    NOISE_IN_SERIES,
    ROUNDING,
    SURE_NOISE,
    TRUNCATION,
)

#: After this many halvings an interval is as short as rounding allows.
MOST_SPLITS = 44
#: After this many scans the step is cut short where the search has got to.
MOST_SCANS = 256
#: A guard that is steep at a step's start, as ``1 / x`` is near zero, soon has another rounding
#: error. So the step is cut short at this many times the length of the first smooth part.
STEEP_START = 256
#: To tell noise from a sharp bend, this share of a part is scanned at each of its ends. A tail
#: that shrinks below this share of itself at either end was not noise.
PROBE = 1 / 8

_NODES = chebyshev_nodes(SAMPLES)
_WHOLE_STEP = basis(_NODES)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(2 * _NODES - 1, SAMPLES - 1)).T
_SAMPLES_AND_SERIES = np.hstack([np.eye(SAMPLES), _TO_SERIES])


class Found(NamedTuple):
    """Where a step must end, as a fraction of it. No guard means that the search gave up there."""

    fraction: float
    guard: int | None


class _Verdict(NamedTuple):
    """What a scan says about one guard's series."""

    #: The size of its last terms, or 0 if it has converged well enough to locate a root.
    tail: float
    #: The value that the guard must go below to fire.
    floor: float
    #: How far it can dip between two samples.
    sag: float
    size: float


@cache
def _judge() -> Routine:
    """From one guard's samples and series: whether it is suspect, and the verdict on it."""
    both, allowance = ca.SX.sym("both", 2 * SAMPLES), ca.SX.sym("allowance", 2)
    samples, terms = both[:SAMPLES], ca.fabs(both[SAMPLES:])
    noise, margin = allowance[0], allowance[1]
    size = ca.sum1(terms)
    tail = terms[-1] + terms[-2]
    # In the angle whose cosine is x the nodes are evenly spaced, and term k bends by k^2 at most.
    bend = ca.dot(ca.DM(np.arange(SAMPLES) ** 2.0), terms)
    # The slope of term k is also k^2 at most. If term 1 outweighs the rest, the series never turns.
    may_turn = bend >= 2 * terms[1]
    sag = may_turn * (math.pi / (SAMPLES - 1)) ** 2 / 8 * bend
    floor = ca.fmin(-margin, samples[0]) - noise - 2 * ROUNDING * size
    stays_above = ca.mmin(samples) - sag - TRUNCATION * tail > floor
    has_converged = tail <= NOISE_IN_SERIES * noise + CONVERGED * size
    can_locate = tail <= NOISE_IN_SERIES * noise + CONVERGED_FOR_ROOT * size
    verdict = ca.vertcat(ca.if_else(can_locate, 0, tail), floor, sag, size)
    return Routine([both, allowance], [1 - stays_above * has_converged, verdict])


class Search:
    """Searches the step whose polynomial is in ``step``, for the guards that ``values`` gives."""

    def __init__(self, workspace: Workspace, values: Routine) -> None:
        (count,), size = values.shapes[0], workspace.model.size
        self.step = np.zeros((TERMS, size))
        #: For each guard, its rounding error and how far below zero it may go.
        self.allowance = np.zeros((count, 2))
        #: How many guards the last scan could not clear.
        self.suspects = np.zeros(1)
        #: How many scans the last search took, and the shortest part that it had to look at.
        self.scans, self.finest = 0, 1.0
        self._first_part = 1.0
        self._basis = _WHOLE_STEP.copy()
        self._series = np.zeros((count, 2 * SAMPLES))
        self._is_suspect = np.zeros((count, 1))
        self._verdicts = np.zeros((count, len(_Verdict._fields)))
        states = np.zeros((SAMPLES, size))
        samples = np.zeros((SAMPLES, count))
        self.lines: list[Line] = []
        if count:
            self.lines = [
                Product(self._basis, self.step, states),
                *workspace.filling(states),
                Call(values, [states, workspace.setting], [samples]),
                Product(samples.T, _SAMPLES_AND_SERIES, self._series),
                Call(_judge(), [self._series, self.allowance], [self._is_suspect, self._verdicts]),
                Product(np.ones(count), self._is_suspect, self.suspects),
            ]

    def scan(self) -> None:
        """Run the lines. A stepper that is itself a program includes them instead."""
        if self.lines:
            self._program()

    @cached_property
    def _program(self) -> Callable[[], None]:
        return program(self.lines, is_urgent=False)

    def first_crossing(self) -> Found | None:
        """Return the first crossing in the step that has just been scanned, if it has one."""
        self.scans, self.finest, self._first_part = 0, 1.0, 1.0
        try:
            return self._first_between(0.0, 1.0, {})
        finally:
            self._basis[:] = _WHOLE_STEP

    def _first_between(self, start: float, end: float, tails: dict[int, float]) -> Found | None:
        """Search a part that has just been scanned. ``tails`` are from the part that held it."""
        suspects = self._is_suspect.nonzero()[0].tolist()
        verdicts = {guard: _Verdict(*self._verdicts[guard].tolist()) for guard in suspects}
        unsettled = {
            guard: verdict.tail
            for guard, verdict in verdicts.items()
            if verdict.tail and not self._may_be_noise(guard, verdict, tails.get(guard, math.inf))
        }
        unsettled = unsettled or self._bent_sharply(verdicts, start, end)
        if unsettled and end - start > 0.5**MOST_SPLITS:
            return self._first_in_halves(start, end, unsettled)
        brackets: dict[int, Bracket] = {}
        for guard, verdict in verdicts.items():
            if not math.isfinite(verdict.size):
                time = self.step[0, 0] + start * self.step[1, 0]
                raise Stop("a gap or a contact force is no longer a finite number (NaN)", time)
            doubt = sum(self.allowance[guard].tolist())
            series = self._series[guard, SAMPLES:]
            if bracket := first_bracket(series, verdict.floor, verdict.sag, doubt):
                brackets[guard] = bracket
        if not brackets:
            return None
        latest = min(bracket.right for bracket in brackets.values())
        root, first = min((x.root(), guard) for guard, x in brackets.items() if x.left <= latest)
        return Found(start + (end - start) * (root + 1) / 2, first)

    def _first_in_halves(self, start: float, end: float, tails: dict[int, float]) -> Found | None:
        half = (end - start) / 2
        self.finest = min(self.finest, half)
        if start == 0:
            self._first_part = half
        for left in (start, start + half):
            if self.scans > MOST_SCANS or left >= STEEP_START * self._first_part:
                return Found(left, None)
            self._scan_part(left, half)
            if found := self._first_between(left, left + half, tails):
                return found
        return None

    def _scan_part(self, start: float, length: float) -> None:
        self._basis[:] = basis(start + length * _NODES)
        self.scan()
        self.scans += 1

    def _bent_sharply(
        self, verdicts: dict[int, _Verdict], start: float, end: float
    ) -> dict[int, float]:
        """Return the tails that only seem to be noise. Noise is everywhere, but a bend is not."""
        doubtful = {}
        for guard, verdict in verdicts.items():
            if verdict.tail > SURE_NOISE * self.allowance[guard, 0] / ROUNDING:
                samples = self._series[guard, :SAMPLES]
                if samples.min() < np.ptp(samples):  # it comes near enough to zero to matter
                    doubtful[guard] = verdict.tail
        if not doubtful:
            return {}
        length = PROBE * (end - start)
        at_ends = []
        for left in (start, end - length):
            self._scan_part(left, length)
            at_ends.append(self._verdicts[:, 0].copy())
        self._scan_part(start, end - start)
        least = np.min(at_ends, axis=0)
        return {guard: tail for guard, tail in doubtful.items() if least[guard] < PROBE * tail}

    def _may_be_noise(self, guard: int, verdict: _Verdict, tail_before: float) -> bool:
        """Tell whether a series' last terms are small, and did not shrink when it was split."""
        if not verdict.tail > tail_before / 2:
            return False
        operands = self.allowance[guard, 0] / ROUNDING
        return bool(verdict.tail < NOISE_CEILING * operands + CONVERGED * verdict.size)
