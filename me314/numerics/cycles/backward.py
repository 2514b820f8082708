"""Follow a smooth motion back in time. A cycle that repels on every side then attracts."""

from __future__ import annotations

import math

import numpy as np
from scipy.integrate import DOP853

from me314.numerics.cycles.points import moved_to, point_of
from me314.numerics.cycles.section import NoCycle
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import kernel_for
from me314.numerics.tolerances import ATOL_PER_RTOL

#: This many steps are some periods of most motions.
STEPS = 600
#: It has settled if its top speeds in the last two thirds of them differ by this share.
SETTLED = 0.1


def is_reversible(instant: Instant) -> bool:
    """Tell whether the motion has no contact, switch or event that changes it."""
    model = instant.model
    acts = any(trigger.acts for trigger in model.triggers)
    return not (acts or model.rows.gaps or model.own_switch_count or model.graph.inputs)


def long_before(guess: Instant, drive: float | None, rtol: float) -> Instant:
    """Return the guess with the state that led to it, whole periods of any drive earlier."""
    model, kernel = guess.model, kernel_for(guess.model, guess.mode)

    def slope(time: float, state: np.ndarray) -> np.ndarray:
        y = np.concatenate([[time], state])
        return np.concatenate([y[model.qdot], kernel.response(y, guess.setting)[0]])

    start = guess.y[model.moving]
    atol = ATOL_PER_RTOL * rtol * (np.abs(start).max() or 1)
    solver = DOP853(slope, guess.t, start, -math.inf, rtol=rtol, atol=atol)
    point, speeds = point_of(guess), []
    for _ in range(STEPS):
        solver.step()
        if solver.status != "running" or not np.isfinite(solver.y).all():
            raise NoCycle("the motion cannot be followed back")
        speeds.append(np.abs(solver.y[len(guess.q) :]).max())
        if not drive:
            point[model.moving] = solver.y
        elif (time := solver.t + (guess.t - solver.t) % drive) < solver.t_old:
            point[model.moving] = solver.dense_output()(time)
    _, earlier, latest = np.reshape(speeds, (3, -1)).max(axis=1)
    if not math.isclose(earlier, latest, rel_tol=SETTLED):
        raise NoCycle("the motion does not settle when it is followed back")
    return moved_to(guess, point)
