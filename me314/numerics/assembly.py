"""Put a state on its constraints, and tell which constraints are independent."""

from __future__ import annotations

import numpy as np
from scipy.linalg import qr

from me314.numerics.mobility import DEPENDENT, split_space, unit_rows
from me314.numerics.model import Model, Snapshot
from me314.numerics.stop import Stop

MOST_ITERATIONS = 100
#: A constraint is met if it is within this many times its rounding error.
MET = 1e4
#: How far to probe, relative to the coordinates' size, for the rank near a pose.
NEARBY = 1e-3


def rank(rows: np.ndarray) -> int:
    """Count the independent rows."""
    return int(np.linalg.matrix_rank(unit_rows(rows)[0], DEPENDENT)) if rows.size else 0


def enforce_independent(model: Model, now: Snapshot) -> int:
    """Enforce a well-conditioned set of constraints that implies the rest, and count it."""
    rows = unit_rows(now.gradient[model.constraints])[0]
    rows[model.holonomic.stop :] *= 0.01  # prefer positions, because only they can correct drift
    count = rank(rows)
    model.now.enforced[:] = 0
    model.now.enforced[qr(rows.T, mode="r", pivoting=True)[1][:count]] = 1
    return count


def assemble(model: Model, y: np.ndarray, movable: np.ndarray) -> np.ndarray:
    """Return the nearest pose that meets the constraints, changing only ``movable`` coordinates.

    Newton's steps are cut short until they do much as their linear model says. That keeps them
    from leaping to another branch.
    """
    rows, places = model.holonomic, 1 + np.flatnonzero(movable)
    start, y, now = y, y.copy(), model.snapshot(y)
    for _ in range(MOST_ITERATIONS):
        misfit, gradient = now.value[rows], now.gradient[rows][:, movable]
        if not np.isfinite(gradient).all() or not np.isfinite(misfit).all():
            raise Stop("the constraints are not finite numbers (NaN) at the start")
        inverse, free = split_space(gradient)
        homeward = free @ (free.T @ (start - y)[places])  # along the constraints, to the nearest
        near = np.abs(homeward).max(initial=0) <= 1e-9 * np.abs(start - y).max()
        if (np.abs(misfit) <= now.noise[rows]).all() and near:
            break
        step = -inverse @ misfit
        length = np.linalg.norm(step) + np.linalg.norm(homeward)
        for fraction in 0.5 ** np.arange(30):
            trial = y.copy()
            trial[places] += fraction * (step + homeward)
            then = model.snapshot(trial)
            surprise = inverse @ (then.value[rows] - (1 - fraction) * misfit)
            if np.linalg.norm(surprise) <= fraction * length / 4:
                break
        else:
            break
        y, now = trial, then
    y = _polish(model, y, movable)
    now = model.snapshot(y)
    excess = np.abs(now.value[rows]) - MET * now.noise[rows]
    if not (excess <= 0).all():
        worst = int(excess.argmax())
        raise Stop(
            f"the start cannot be assembled: constraint {worst} stays {abs(now.value[worst]):.3g} "
            "from zero. Either no pose meets all the constraints, or the guess is singular or "
            "far off"
        )
    return y


def _polish(model: Model, y: np.ndarray, movable: np.ndarray) -> np.ndarray:
    """Take plain Newton steps for as long as they help."""
    rows, now = model.holonomic, model.snapshot(y)
    while (np.abs(now.value[rows]) > now.noise[rows]).any():
        trial = y.copy()
        trial[model.q][movable] -= split_space(now.gradient[rows][:, movable])[0] @ now.value[rows]
        then = model.snapshot(trial)
        if not np.linalg.norm(then.value[rows]) < np.linalg.norm(now.value[rows]) / 2:
            break
        y, now = trial, then
    return y


def is_singular(model: Model, y: np.ndarray, now: Snapshot) -> bool:
    """Tell whether the constraints lose rank at this pose, and are not redundant everywhere."""
    rows = now.gradient[model.holonomic]
    if (here := rank(rows)) == len(rows):
        return False
    free = split_space(rows)[1]
    probe = y.copy()
    # No special direction. If the motion is truly free, the probe stays about where it is put.
    away = NEARBY * model.now.unit[0] * free @ np.cos(np.arange(1.0, 1 + free.shape[1]))
    probe[model.q] += away
    placed = _polish(model, probe, np.ones(len(model.names), dtype=bool))
    falls_back = np.linalg.norm(placed - probe) > np.linalg.norm(away) / 4 + DEPENDENT * NEARBY
    return bool(falls_back) or rank(model.snapshot(placed).gradient[model.holonomic]) > here
