"""Find an equilibrium, and the slopes of the forces there."""

from __future__ import annotations

import casadi as ca
import numpy as np

from me314.errors import ModelError
from me314.numerics.kernel import Kernel, kernel_for
from me314.numerics.model import Model
from me314.numerics.switching import Switching

MOST_ITERATIONS = 100
#: The forces balance if what is left is this small, relative to their slopes and their parts.
BALANCED = 1e-9


class Statics:
    """The imbalance ``(force + A' lambda, phi)`` and its derivatives."""

    def __init__(self, kernel: Kernel) -> None:
        self._model = model = kernel.model
        graph, multipliers = model.graph, ca.SX.sym("lambda", model.constraints.stop)
        net = model.force + model.gradient[model.constraints, :].T @ multipliers
        imbalance = ca.vertcat(net, model.value[model.holonomic, :])
        slope = ca.jacobian(imbalance, ca.vertcat(graph.q, multipliers))
        self._routine = model.routine([imbalance, slope, ca.jacobian(net, graph.qdot)], multipliers)

    def __call__(self, y: np.ndarray, multipliers: np.ndarray) -> tuple[np.ndarray, ...]:
        model, n = self._model, len(self._model.names)
        Switching(model).read(y, at_start=True)
        imbalance, slope, viscous = self._routine(y, model.setting, multipliers)
        return imbalance, slope.reshape(len(imbalance), -1), viscous.reshape(n, n)


def balance_forces(model: Model, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the state at rest nearest ``y``, with its stiffness and damping matrices.

    The stiffness includes that of the constraint forces, which is all that a pendulum in
    Cartesian coordinates has.
    """
    statics, n = kernel_for(model, model.now.slots).tool(Statics), len(model.names)
    y, now = y.copy(), model.snapshot(y)
    multipliers = np.linalg.lstsq(now.gradient[model.constraints].T, -now.force, rcond=None)[0]
    imbalance, slope, viscous = statics(y, multipliers)
    size = np.abs(now.force).max()
    for _ in range(MOST_ITERATIONS):
        if not np.isfinite(slope).all():
            break
        inverse = np.linalg.pinv(slope, rcond=1e-12)
        step = -inverse @ imbalance
        for fraction in 0.5 ** np.arange(20):  # short enough for the slope to hold: stay nearby
            trial, pushes = y.copy(), multipliers + fraction * step[n:]
            trial[model.q] += fraction * step[:n]
            after = statics(trial, pushes)
            surprise = inverse @ (after[0] - (1 - fraction) * imbalance)
            if np.linalg.norm(surprise) < fraction * np.linalg.norm(step) / 2:
                break
        else:
            break
        y, multipliers, (imbalance, slope, viscous) = trial, pushes, after
    scale = size + np.abs(slope).max() * (1e-3 + np.abs(y[model.q]).max())
    if not np.abs(imbalance).max() <= BALANCED * scale:
        name = model.names[np.nan_to_num(np.abs(imbalance[:n]), nan=np.inf).argmax()]
        raise ModelError(
            f"there is no equilibrium near this guess: the force on {name} does not vanish. Try "
            "another guess; a body that rests on a contact needs it written as a constraint"
        )
    return y, -slope[:n, :n], -viscous
