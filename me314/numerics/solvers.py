"""Step a kernel with any SciPy ``OdeSolver``, such as Radau for a stiff system."""

from __future__ import annotations

import inspect
import math
import warnings
from functools import partial
from typing import Any

import numpy as np
import scipy.integrate

from me314.errors import ModelError, listing
from me314.numerics.dormand_prince import Accuracy, StepTooSmall
from me314.numerics.fixed_step import RK4, Euler, FixedStep, ImplicitMidpoint
from me314.numerics.kernel import Kernel
from me314.numerics.model import ROUNDING
from me314.numerics.polynomial import FIT, FIT_NODES
from me314.numerics.program import Call, Line, program
from me314.numerics.search import Search

#: None stands for our own compiled stepper.
METHODS: dict[str, Any] = {
    "DOP853": None,
    **{name: getattr(scipy.integrate, name) for name in ("Radau", "LSODA", "BDF", "RK45", "RK23")},
    "Euler": Euler,
    "RK4": RK4,
    "symplectic": ImplicitMidpoint,
}

#: A solver has to restart to be put back on the constraints, so wait for this many tolerances.
DRIFT_ALLOWED = 3


def solver_class(method: Any) -> Any:
    """Look a method up by name, in any letter case, or accept an ``OdeSolver`` class."""
    if method is None or (
        isinstance(method, type) and issubclass(method, scipy.integrate.OdeSolver)
    ):
        return method
    for name, solver in METHODS.items():
        if name.lower() == str(method).lower():
            return solver
    raise ModelError(f"method is {listing(METHODS, 'or')}, or an OdeSolver class; not {method!r}")


class Slope:
    """A kernel's equations as the ``fun`` and ``jac`` that SciPy wants."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.model = kernel, kernel.model
        self.y, self._slope = np.zeros((2, self.model.size))
        self.pivots = np.zeros(kernel.increment.shapes[1])
        self.moving, self.saw_nan = slice(1, self.model.qdot.stop), False
        inputs = [self.y, self.model.setting, np.ones(1)]
        lines: list[Line] = [partial(self.model.signals.fill, self.y)] if self.model.signals else []
        self._run = program([*lines, Call(kernel.increment, inputs, [self._slope, self.pivots])])

    def __call__(self, t: float, x: np.ndarray) -> np.ndarray:
        self.y[0], self.y[self.moving] = t, x
        self._run()
        now = self.model.now
        if math.isnan(self._slope.sum()):
            if len(now.levels) and not now.thawed[0]:
                now.thawed[0] = 1
                return self(t, x)
            self.saw_nan = True
        return self._slope[self.moving].copy()

    def jacobian(self, t: float, x: np.ndarray) -> np.ndarray:
        """Return the exact Jacobian, with the values of Python forces held fixed."""
        self(t, x)
        (whole,) = self.kernel.stiffness(self.y, self.model.setting)
        return np.nan_to_num(whole[self.moving, self.moving], posinf=0, neginf=0)


class SolverStepper:
    """Gives a SciPy solver the same face as our own stepper."""

    def __init__(self, kernel: Kernel, solver: Any) -> None:
        self._kernel, self._class = kernel, solver
        self._slope: Slope = kernel.tool(Slope)
        self.search: Search = kernel.tool(Search)

    def restart(self, y: np.ndarray, h: float, accuracy: Accuracy) -> None:
        """Go on from another state."""
        self.y, self.t, self.h, self._accuracy = y.copy(), float(y[0]), h, accuracy
        self._solver: Any = None

    def _new_solver(self, until: float) -> Any:
        accuracy, slope = self._accuracy, self._slope
        if issubclass(self._class, FixedStep):
            options: dict[str, Any] = {
                "system": slope,
                "step": accuracy.max_step,
                "origin": accuracy.t_start,
            }
        else:
            options = {"rtol": accuracy.rtol, "atol": accuracy.atol, "max_step": accuracy.max_step}
            options["jac"] = None if slope.model.signals else slope.jacobian
            known = inspect.signature(self._class).parameters
            if "jac" not in known:
                del options["jac"]
            if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
                options = {name: value for name, value in options.items() if name in known}
        return self._class(slope, self.t, self.y[slope.moving].copy(), until, **options)

    def _step(self) -> Any:
        """Return the solver after one step. Some give up at a NaN in a trial, so shorten it."""
        reach, t_end = math.inf, self._accuracy.t_end
        while reach > ROUNDING * max(abs(self.t), self._accuracy.max_step):
            self._slope.saw_nan = False
            try:
                with warnings.catch_warnings(
                    action="ignore"
                ):  # a failure is raised, with its cause
                    if self._solver is None or self._solver.status != "running":
                        self._solver = self._new_solver(min(self.t + reach, t_end))
                    (solver := self._solver).step()
                if solver.status != "failed" and solver.t > self.t and np.isfinite(solver.y).all():
                    return solver
            except (ValueError, np.linalg.LinAlgError) as error:
                if isinstance(error, ModelError):
                    raise
                self._slope.saw_nan = True
            if not self._slope.saw_nan and reach == math.inf:
                raise StepTooSmall("")
            if issubclass(self._class, FixedStep):
                break
            self._solver, reach = None, min(reach, 4 * self.h) / 4
        raise StepTooSmall("NaN")

    def advance(self) -> tuple[float, float]:
        """Take one step. Return the count of suspect guards, and the log of the pivots' product."""
        slope, step, start = self._slope, self.search.step, self.t
        solver = self._step()
        self.t, self.h = float(solver.t), float(solver.t) - start
        states = solver.dense_output()(start + self.h * FIT_NODES).T
        states[0] = self.y[slope.moving]
        step[:] = 0
        step[:, slope.moving] = FIT @ (states - states[0])
        step[0], step[1, 0] = self.y, self.h
        if self.search.lines:
            self.search.scan()
        slope(self.t, solver.y)
        self.y = slope.y.copy()
        if self._kernel.is_constrained:
            (placed,) = self._kernel.projection(self.y, slope.model.setting)
            tolerance = (
                self._accuracy.atol + self._accuracy.rtol * np.abs(placed[slope.moving]).max()
            )
            if np.abs(placed - self.y).max() > DRIFT_ALLOWED * tolerance:
                self.restart(placed, self.h, self._accuracy)
        return float(self.search.suspects[0]), float(np.log(np.abs(slope.pivots)).sum())
