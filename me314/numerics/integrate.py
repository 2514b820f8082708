"""The loop of a run: step, search the step for an event, resolve the event, and go on."""

from __future__ import annotations

from typing import Any

import numpy as np

from me314.numerics.diagnosis import PoseWatch, why_stuck
from me314.numerics.dormand_prince import Accuracy, DormandPrince, StepTooSmall
from me314.numerics.events import Referee
from me314.numerics.pace import BATCH, Pace
from me314.numerics.polynomial import basis
from me314.numerics.solution import Record
from me314.numerics.solvers import METHODS, SolverStepper
from me314.numerics.stop import Stop


class Integration:
    """One run. However it ends, ``record`` holds the motion up to the time ``t``."""

    def __init__(
        self, referee: Referee, y: np.ndarray, accuracy: Accuracy, solver: Any, may_switch: bool
    ) -> None:
        self.referee, self.record = referee, Record(len(y))
        self.notes: list[str] = []
        self.t, self._y, self._start = float(y[0]), y, y
        self._accuracy, self._solver, self._may_switch = accuracy, solver, may_switch

    def run(self, progress: bool) -> None:
        """Integrate to the end, or raise :class:`Stop`."""
        model, pace = self.referee.model, Pace(self.referee, self._accuracy, progress)
        self.record.note_mode(model.setting, [])
        try:
            self._restart(self.referee.resolve(self._y, None), self._accuracy.max_step / 8)
            self._step_to_end(pace)
        except StepTooSmall as stop:
            raise Stop(why_stuck(model, self._y.copy(), self._start, bool(str(stop)))) from None
        except Stop as stop:
            self.t = self.t if stop.time is None else float(stop.time)
            raise
        finally:
            pace.line.clear()
            self.record.close(self._y)

    def _restart(self, y: np.ndarray, h: float) -> None:
        kernel = self.referee.kernel
        self._stepper = (
            SolverStepper(kernel, self._solver) if self._solver else kernel.tool(DormandPrince)
        )
        self._stepper.restart(y, h, self._accuracy)
        self._y, self.t = self._stepper.y, float(y[0])
        self._watch = PoseWatch(kernel, self.record, self._accuracy.rtol)
        self.record.note_mode(kernel.model.setting, self.referee.resting)

    def _step_to_end(self, pace: Pace) -> None:
        data, t_end, count = self.record.data, self._accuracy.t_end, 0
        while self.t < t_end:
            stepper = self._stepper
            suspects, health = stepper.advance()
            search = stepper.search
            data += search.step.data
            self._y, self.t = stepper.y, stepper.t
            if suspects and (crossing := search.first_crossing()):
                fraction, guard = crossing
                self._y = basis(fraction) @ search.step
                self.t = self._y[0] = min(search.step[0, 0] + fraction * search.step[1, 0], t_end)
                # Bounces that die out get shorter steps, in which a low bounce is not lost.
                h = max(
                    stepper.h * min(1, max(100 * fraction, 0.1)), 1e-6 * self._accuracy.max_step
                )
                self._restart(self.referee.resolve(self._y, guard), min(h, stepper.h * 10))
            elif self._watch.see(health, self._y):
                self._restart(self._y.copy(), stepper.h)
            elif suspects and search.finest < 0.125:
                stepper.h /= 2
            count += 1
            if count % 16 == 0:
                pace.report(self.t)
                if count % BATCH == 0 and self.t < t_end:
                    self._take_stock(pace)

    def _take_stock(self, pace: Pace) -> None:
        pace.look(self.t, len(self.record.data))
        if self._may_switch and pace.is_stiff(self._y, self._stepper.h):
            self._solver, self._may_switch = METHODS["Radau"], False
            self.notes.append(
                f"the system is stiff, so the method changed to Radau at t = {self.t:.4g}"
            )
            self._restart(self._y.copy(), self._stepper.h)
