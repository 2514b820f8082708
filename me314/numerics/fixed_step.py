"""Methods with a fixed step and no error control, for comparing integrators."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.integrate import OdeSolver

from me314.numerics.graph import Graph, column
from me314.numerics.program import Routine
from me314.numerics.stop import Stop

#: The implicit midpoint rule is solved to this relative change, which is near rounding.
MIDPOINT_TOLERANCE = 1e-14
MIDPOINT_ITERATIONS = 200


class FixedStep(OdeSolver):
    """Steps to the multiples of ``step`` from ``origin``, also after an event between two."""

    def __init__(
        self, fun: Any, t0: float, y0: Any, t_bound: float, system: Any, step: float, origin: float
    ) -> None:
        super().__init__(fun, t0, y0, t_bound, vectorized=False)
        self.system, self._step, self._origin = system, step, origin

    def next_state(self, t: float, y: np.ndarray, h: float) -> np.ndarray:
        """Return the state at ``t + h``."""
        raise NotImplementedError

    def _step_impl(self) -> tuple[bool, None]:
        t: float = self.t  # type: ignore[has-type]
        end = self._origin + self._step * (math.floor((t - self._origin) / self._step + 1e-6) + 1)
        end = self.t_bound if end > self.t_bound - 1e-6 * self._step else end
        self.y_old: np.ndarray = self.y  # type: ignore[has-type]
        self.t, self.y = end, self.next_state(t, self.y_old, end - t)
        return True, None

    def _dense_output_impl(self) -> Any:
        """Return the cubic with the right values and slopes at both ends."""
        h, change = self.t - self.t_old, self.y - self.y_old
        first = h * self.fun(self.t_old, self.y_old) - change
        last = h * self.fun(self.t, self.y) - change
        terms = np.column_stack([self.y_old, change, first, -first - last])

        def cubic(t: np.ndarray) -> np.ndarray:
            x = (t - self.t_old) / h
            return terms @ np.array([x**0, x, x * (1 - x), x * x * (1 - x)])

        return cubic


class Euler(FixedStep):
    """Follow the slope at the start of the step. First order."""

    def next_state(self, t: float, y: np.ndarray, h: float) -> np.ndarray:
        return y + h * self.fun(t, y)


class RK4(FixedStep):
    """The classical Runge-Kutta method. Fourth order."""

    def next_state(self, t: float, y: np.ndarray, h: float) -> np.ndarray:
        k1 = self.fun(t, y)
        k2 = self.fun(t + h / 2, y + h / 2 * k1)
        k3 = self.fun(t + h / 2, y + h / 2 * k2)
        k4 = self.fun(t + h, y + h * k3)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


class Momenta:
    """The momenta ``p``, their matrix ``dp/dqdot``, and their rate at constant ``qdot``."""

    def __init__(self, kernel: Any) -> None:
        self._model = model = kernel.model
        graph = Graph(model.equations.q)
        p = graph.jacobian(graph.take(model.equations.lagrangian), graph.qdot).T
        inputs = [column([graph.t, graph.q, graph.qdot]), column(graph.parameters.values())]
        self._routine = Routine(inputs, [p, graph.jacobian(p, graph.qdot), graph.rate(p)])
        self._needed = [list(model.graph.parameters).index(name) for name in graph.parameters]

    def __call__(self, t: float, q: np.ndarray, qdot: np.ndarray) -> tuple[np.ndarray, ...]:
        values = self._model.now.parameters[self._needed]
        p, mass, drift = self._routine(np.concatenate([[t], q, qdot]), values)
        return p, mass.reshape(len(q), len(q)), drift


class ImplicitMidpoint(FixedStep):
    """The midpoint rule in positions and momenta. Second order, and symplectic.

    Leapfrog is cheaper, but is symplectic only while the mass matrix is constant. With
    constraints the state is put back on them after each step, which is no longer exactly so.
    """

    def next_state(self, t: float, y: np.ndarray, h: float) -> np.ndarray:
        momenta, n = self.system.kernel.tool(Momenta), len(y) // 2
        q, qdot = y[:n], y[n:]
        p = momenta(t, q, qdot)[0]
        middle = qdot
        for _ in range(MIDPOINT_ITERATIONS):
            q_middle = q + h / 2 * middle
            qddot = self.fun(t + h / 2, np.concatenate([q_middle, middle]))[n:]
            p_middle, mass, drift = momenta(t + h / 2, q_middle, middle)
            guess = qdot + h / 2 * qddot
            change = _rates(mass, p + h / 2 * (drift + mass @ qddot) - p_middle, guess - middle)
            middle = middle + change
            scale = np.abs(middle).max() + np.abs(qdot).max() + np.abs(q).max()
            if np.abs(change).max() <= MIDPOINT_TOLERANCE * scale:
                break
        else:
            raise Stop("the symplectic method's implicit step does not converge; use a smaller dt")
        q_end, p_end = q + h * middle, 2 * (p_middle + mass @ change) - p
        p_at_rest, mass, _ = momenta(t + h, q_end, 0 * qdot)
        return np.concatenate([q_end, _rates(mass, p_end - p_at_rest, 2 * middle - qdot)])


def _rates(mass: np.ndarray, p: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Solve ``mass @ qdot = p``, keeping the guess in any direction that has no inertia."""
    return guess + np.linalg.lstsq(mass, p - mass @ guess, rcond=None)[0]
