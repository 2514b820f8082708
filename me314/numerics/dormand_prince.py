"""The default stepper: Dormand and Prince's method of order 8, with its dense output.

One step, its error control, the return to the constraints and the scan of the guards make a
single program, so Python is entered once for each step.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, partial

import casadi as ca
import numpy as np
from scipy.integrate import DOP853

from me314.numerics.kernel import Kernel
from me314.numerics.model import ROUNDING
from me314.numerics.polynomial import TERMS
from me314.numerics.program import Call, Line, Product, Routine, program
from me314.numerics.search import Search
from me314.numerics.stop import Stop

STAGES = 16
SAFETY, LEAST_FACTOR, GREATEST_FACTOR = 0.9, 0.2, 10.0


@dataclass(frozen=True)
class Accuracy:
    """How closely, and until when, to integrate."""

    t_start: float
    t_end: float
    rtol: float
    atol: float
    max_step: float


class StepTooSmall(Stop):
    """No step is short enough to be accurate. The caller finds out why."""


def _tableau() -> tuple[np.ndarray, np.ndarray]:
    """Return weights on ``(y, h k_1, ..., h k_16)``: for the stages, and for the results."""
    stages = np.zeros((STAGES, 1 + STAGES))
    stages[:, 0] = 1
    stages[:12, 1:13], stages[12, 1:13], stages[13:, 1:] = DOP853.A, DOP853.B, DOP853.A_EXTRA
    unit, results = np.eye(1 + STAGES), np.zeros((TERMS + 2, 1 + STAGES))
    change, first, last = stages[12] - unit[0], unit[1], unit[13]
    results[:4] = unit[0], change, first - change, 2 * change - first - last
    results[4:TERMS, 1:], results[TERMS:, 1:14] = DOP853.D, (DOP853.E5, DOP853.E3)
    return stages, results


_STAGES, _RESULTS = _tableau()


class DormandPrince:
    """Steps one kernel. ``y`` is the current state, and ``h`` the length of the next step."""

    def __init__(self, kernel: Kernel) -> None:
        self._model = model = kernel.model
        self.search: Search = kernel.tool(Search)
        work, stage = np.zeros((1 + STAGES, model.size)), np.zeros(model.size)
        self.y, self._next = work[0], np.zeros(model.size)
        self._h, self._tolerance, self._report = np.zeros(1), np.zeros(2), np.zeros(4)
        pivots, errors = np.zeros(kernel.increment.shapes[1]), np.zeros((2, model.size))
        lines: list[Line] = []
        for i in range(STAGES):
            lines.append(Product(_STAGES[i, : i + 1], work[: i + 1], stage))
            lines += [partial(model.signals.fill, stage)] if model.signals else []
            lines.append(
                Call(kernel.increment, [stage, model.setting, self._h], [work[i + 1], pivots])
            )
            if i == 12:  # the stage at the step's end
                end_pivots, pivots = pivots, pivots.copy()
        step = self.search.step
        lines += [Product(_RESULTS[:TERMS], work, step), Product(_RESULTS[TERMS:], work, errors)]
        lines += self.search.lines
        inputs = [step[0], step[1], *errors, self._tolerance, end_pivots, self.search.suspects]
        end = stage if kernel.is_constrained else self._next
        lines.append(
            Call(_summary(model.size, len(model.names), len(pivots)), inputs, [end, self._report])
        )
        if kernel.is_constrained:
            lines += [partial(model.signals.fill, end)] if model.signals else []
            lines.append(Call(kernel.projection, [end, model.setting], [self._next]))
        self._try_step = program(lines)

    def restart(self, y: np.ndarray, h: float, accuracy: Accuracy) -> None:
        """Go on from another state."""
        self.y[:], self.h, self._accuracy = y, h, accuracy
        self.t = float(y[0])
        self._tolerance[:] = accuracy.rtol, accuracy.atol

    def advance(self) -> tuple[float, float]:
        """Take one step. Return the count of suspect guards, and the log of the pivots' product."""
        t_end, greatest = self._accuracy.t_end, GREATEST_FACTOR
        while True:
            h = min(self.h, self._accuracy.max_step)
            if last := self.t + 1.01 * h >= t_end:
                h = t_end - self.t
            self._h[0] = h
            self._try_step()
            error, suspects, health, t = self._report.tolist()
            factor = SAFETY * (error + 1e-300) ** -0.125
            if error <= 1:
                break
            if math.isnan(error) and len(self._model.now.levels) and not self._model.now.thawed[0]:
                self._model.now.thawed[0] = 1
                continue
            self.h, greatest = h * (factor if factor > LEAST_FACTOR else LEAST_FACTOR), 1.0
            if self.h < ROUNDING * max(abs(self.t), ROUNDING * self._accuracy.max_step):
                raise StepTooSmall("NaN" if math.isnan(error) else "")
        self.y[:] = self._next
        self.t, self.h = t_end if last else t, h * min(factor, greatest)
        return suspects, health


@cache
def _summary(size: int, n: int, pivot_count: int) -> Routine:
    """From a trial step: the state at its end, and what Python needs to know about it."""
    start, change, fifth, third = (ca.SX.sym(name, size) for name in ("y", "dy", "e5", "e3"))
    tolerance, pivots, suspects = ca.SX.sym("tol", 2), ca.SX.sym("d", pivot_count), ca.SX.sym("s")
    end, moving = start + change, slice(1, 1 + 2 * n)
    scale = tolerance[1] + tolerance[0] * ca.fmax(ca.fabs(start), ca.fabs(end))
    high, low = (ca.sumsqr((estimate / scale)[moving]) for estimate in (fifth, third))
    error = high / ca.sqrt(2 * n * (high + 0.01 * low) + 1e-300)
    report = ca.vertcat(error, suspects, ca.sum1(ca.log(ca.fabs(pivots))), end[0])
    return Routine([start, change, fifth, third, tolerance, pivots, suspects], [end, report])
