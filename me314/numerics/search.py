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
from functools import cache, cached_property, partial

import casadi as ca
import numpy as np
from numpy.polynomial import chebyshev
from scipy.optimize import brentq

from me314.numerics.kernel import Kernel
from me314.numerics.model import ROUNDING
from me314.numerics.polynomial import TERMS, basis, chebyshev_nodes
from me314.numerics.program import Call, Line, Product, Routine, program
from me314.numerics.stop import Stop

SAMPLES = 17
NODES = chebyshev_nodes(SAMPLES)
#: A series whose last terms are this small, relative to all, can rule a crossing out ...
CONVERGED = 1e-9
#: ... and this small, can locate one.
CONVERGED_FOR_ROOT = 1e-12
#: Last terms this small, relative to the guard's operands, are noise if splitting keeps them.
NOISE_CEILING = 1e-7
#: After this many halvings an interval is as short as rounding allows.
MOST_SPLITS = 44

_WHOLE_STEP = basis(NODES)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(2 * NODES - 1, SAMPLES - 1)).T
_SAMPLES_AND_SERIES = np.hstack([np.eye(SAMPLES), _TO_SERIES])
_GRID = 2 * chebyshev_nodes(257) - 1
_TO_SLOPE = chebyshev.chebder(np.eye(SAMPLES))
_ON_GRID = chebyshev.chebvander(_GRID, SAMPLES - 1)
_SLOPE_ON_GRID = _ON_GRID[:, :-1] @ _TO_SLOPE

Crossing = tuple[float, int]  # the fraction of the step, and the guard


@cache
def _judge() -> Routine:
    """From one guard's samples and series: is it suspect, and how far can it be trusted?"""
    both, allowance = ca.SX.sym("both", 2 * SAMPLES), ca.SX.sym("allowance", 2)
    samples, terms, noise = both[:SAMPLES], ca.fabs(both[SAMPLES:]), allowance[0]
    size, tail = ca.sum1(terms), terms[-1] + terms[-2]
    # In the angle whose cosine is x the nodes are evenly spaced, and term k bends by k^2 at most.
    sag = (math.pi / (SAMPLES - 1)) ** 2 / 8 * ca.dot(ca.DM(np.arange(SAMPLES) ** 2.0), terms)
    floor = ca.fmin(-allowance[1], samples[0]) - noise - 2 * ROUNDING * size
    clear = (ca.mmin(samples) - sag - 4 * tail > floor) * (tail <= 8 * noise + CONVERGED * size)
    excess = ca.if_else(tail <= 8 * noise + CONVERGED_FOR_ROOT * size, 0, tail)
    return Routine([both, allowance], [1 - clear, ca.vertcat(excess, floor, sag, size)])


class Search:
    """Searches the step whose polynomial is in ``step``."""

    def __init__(self, kernel: Kernel) -> None:
        model = self._model = kernel.model
        count = len(model.allowance)
        self.step = np.zeros((TERMS, model.size))
        #: How many guards the last scan could not clear.
        self.suspects = np.zeros(1)
        #: The shortest part of the last step that had to be searched by itself.
        self.finest = 1.0
        self._basis, self._series = _WHOLE_STEP.copy(), np.zeros((count, 2 * SAMPLES))
        self._suspect, self._verdicts = np.zeros((count, 1)), np.zeros((count, 4))
        states, samples = np.zeros((SAMPLES, model.size)), np.zeros((SAMPLES, count))
        self.lines: list[Line] = []
        if count:
            self.lines = [
                Product(self._basis, self.step, states),
                *([partial(model.signals.fill, states)] if model.signals else []),
                Call(kernel.guards, [states, model.setting], [samples]),
                Product(samples.T, _SAMPLES_AND_SERIES, self._series),
                Call(_judge(), [self._series, model.allowance], [self._suspect, self._verdicts]),
                Product(np.ones(count), self._suspect, self.suspects),
            ]

    @cached_property
    def scan(self) -> Callable[[], None]:
        """Runs the lines. A stepper that is itself a program includes them instead."""
        return program(self.lines)

    def first_crossing(self) -> Crossing | None:
        """Return the first crossing in the step that has just been scanned, if it has one."""
        self.finest = 1.0
        try:
            return self._first_between(0.0, 1.0, {})
        finally:
            self._basis[:] = _WHOLE_STEP

    def _first_between(self, start: float, end: float, before: dict[int, float]) -> Crossing | None:
        width = end - start
        verdicts = {g: self._verdicts[g].tolist() for g in self._suspect.nonzero()[0].tolist()}
        unsettled = {
            guard: excess
            for guard, (excess, _, _, size) in verdicts.items()
            if excess and not self._is_noise(guard, excess, size, before.get(guard, math.inf))
        }
        if unsettled and width > 0.5**MOST_SPLITS:
            self.finest = min(self.finest, width / 2)
            for left in (start, start + width / 2):
                self._basis[:] = basis(left + width / 2 * NODES)
                self.scan()
                if crossing := self._first_between(left, left + width / 2, unsettled):
                    return crossing
            return None
        crossings = []
        for guard, (_, floor, sag, size) in verdicts.items():
            if not math.isfinite(size):
                time = self.step[0, 0] + start * self.step[1, 0]
                raise Stop("a gap or a contact force is no longer a finite number (NaN)", time)
            series, doubt = (
                self._series[guard, SAMPLES:],
                sum(self._model.allowance[guard].tolist()),
            )
            if (root := _first_root(series, floor, sag, doubt)) is not None:
                crossings.append((start + width * (root + 1) / 2, guard))
        return min(crossings, default=None)

    def _is_noise(self, guard: int, tail: float, size: float, tail_before: float) -> bool:
        if not tail > tail_before / 2:
            return False
        operands = self._model.allowance[guard, 0] / ROUNDING
        return bool(tail < NOISE_CEILING * operands + CONVERGED * size)


def _first_root(series: np.ndarray, floor: float, sag: float, doubt: float) -> float | None:
    """Return where, from -1 to 1, the series first heads below ``floor``.

    That is its zero if it comes from clearly above (by ``doubt``), so that events are exact.
    """
    values, terms = _ON_GRID @ series, series.tolist()
    first = int((values < floor).argmax())
    bracket = None
    if values[first] < floor:
        if first == 0:
            return -1.0
        bracket = first - 1, _GRID[first]
    slopes = _SLOPE_ON_GRID[: first + 1 if bracket else None] @ series
    for cell in ((slopes[:-1] < 0) & (slopes[1:] >= 0)).nonzero()[0].tolist():
        if values[cell] - sag / 32 < floor:  # the grid is 16 times finer, so it sags 256 times less
            bottom = _root((_TO_SLOPE @ series).tolist(), 0.0, _GRID[cell], _GRID[cell + 1])
            if _clenshaw(bottom, terms, floor) < 0:
                bracket = cell, bottom
                break
    if bracket is None:
        return None
    cell, right = bracket
    return _root(terms, 0.0 if values[cell] > doubt else floor, _GRID[cell], right)


def _root(terms: list[float], level: float, left: float, right: float) -> float:
    try:
        return brentq(_clenshaw, left, right, (terms, level), xtol=1e-16, maxiter=400)
    except ValueError:  # rounding has moved the root just outside
        return float(min(left, right, key=lambda x: abs(_clenshaw(x, terms, level))))


def _clenshaw(x: float, terms: list[float], level: float) -> float:
    """Sum a Chebyshev series, less ``level``. At this size plain Python beats NumPy."""
    twice, last, before = 2 * x, 0.0, 0.0
    for term in terms[:0:-1]:
        last, before = term + twice * last - before, last
    return terms[0] - level + x * last - before
