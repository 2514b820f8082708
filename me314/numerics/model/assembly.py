"""Put a state on its constraints, and tell which constraints are independent."""

from __future__ import annotations

from dataclasses import replace

import casadi as ca
import numpy as np
from scipy.linalg import qr

from me314.numerics.model.instant import Instant
from me314.numerics.model.model import Model
from me314.numerics.model.rows import span
from me314.numerics.newton import Residual, damped_newton
from me314.numerics.stop import Stop
from me314.numerics.subspaces import free_motions, rank, split_space, unit_rows
from me314.numerics.tolerances import DEPENDENT, MET, NEARBY, RATE_CONSTRAINT_WEIGHT, ROUNDED


def enforce_independent(instant: Instant) -> Instant:
    """Enforce a well-conditioned set of constraints that implies the rest."""
    rows = instant.model.rows
    directions = unit_rows(instant.now.gradient[span(rows.constraints)])[0]
    count = rank(directions)
    if count == sum(instant.mode.enforced) == len(directions):
        return instant
    directions[span(rows.nonholonomic)] *= RATE_CONSTRAINT_WEIGHT
    chosen = qr(directions.T, mode="r", pivoting=True)[1][:count].tolist()
    enforced = tuple(row in chosen for row in rows.constraints)
    return instant.with_mode(replace(instant.mode, enforced=enforced))


class _LastAssembly:
    """A model's latest assembled pose. A new mass or stiffness, as from a slider, keeps it."""

    def __init__(self, model: Model) -> None:
        rows = model.rows.value[span(model.rows.holonomic), :]
        #: Which numbers of a mode the pose depends on.
        self.matters = np.flatnonzero(ca.which_depends(rows, model.setting.symbols, 1, False))
        self.poses: dict[bytes, np.ndarray] = {}


def assemble(guess: Instant, movable: np.ndarray) -> Instant:
    """Return the nearest pose that meets the constraints, changing only ``movable`` coordinates."""
    if guess.model.graph.switches.splines:  # the search changes their pieces too
        return _search(guess, movable)
    last, unit = guess.model.built(_LastAssembly), guess.system.accuracy.unit
    key = np.concatenate([guess.y, movable, unit, guess.setting[last.matters]]).tobytes()
    q = last.poses.get(key)
    if q is None:
        q = _search(guess, movable).q.copy()
        last.poses = {key: q}
    return guess.with_q(q)


def _search(guess: Instant, movable: np.ndarray) -> Instant:
    held = span(guess.model.rows.holonomic)
    if not np.isfinite([*guess.now.value[held], *guess.now.gradient[held].ravel()]).all():
        raise Stop("the constraints are not finite numbers (NaN) at the start")

    def moved_to(x: np.ndarray) -> Instant:
        q = guess.q.copy()
        q[movable] = x
        return _on_own_pieces(guess.with_q(q))

    def misfit(x: np.ndarray) -> Residual:
        now = moved_to(x).now
        is_met = bool((np.abs(now.value[held]) <= now.noise[held]).all())
        return Residual(now.value[held], now.gradient[held][:, movable], is_met)

    placed = _polish(moved_to(damped_newton(misfit, guess.q[movable], split_space)), movable)
    distance = np.abs(placed.now.value[held])
    excess = distance - MET * placed.now.noise[held]
    if not (excess <= 0).all() and not _is_met_where_flat(placed):
        worst = int(excess.argmax())
        raise Stop(
            f"the start cannot be assembled: constraint {worst} stays {distance[worst]:.3g} "
            "from zero. Either no pose meets all the constraints, or the guess is singular or "
            "far off"
        )
    return placed


def _is_met_where_flat(instant: Instant) -> bool:
    """Tell whether this is a singular pose at which the constraints are off by rounding alone.

    Rounding is judged from a constraint's slope, which may vanish there. So use the slope nearby.
    """
    held, unit = span(instant.model.rows.holonomic), instant.system.accuracy.unit[instant.model.q]
    away = NEARBY * unit * np.cos(np.arange(1.0, 1 + len(unit)))
    sizes = np.abs(instant.with_q(instant.q + away).now.gradient[held]) @ unit
    return bool((np.abs(instant.now.value[held]) <= ROUNDED * sizes).all()) and is_singular(instant)


def _on_own_pieces(instant: Instant) -> Instant:
    """Give each spline the piece that its argument is in."""
    levels, model = list(instant.mode.levels), instant.model
    if not model.graph.switches.splines:
        return instant
    for i, spline in model.graph.switches.splines.items():
        levels[i] = float(spline.table.piece_of(instant.now.value[model.rows.switches[i]]))
    return instant.with_mode(replace(instant.mode, levels=tuple(levels)))


def _polish(instant: Instant, movable: np.ndarray) -> Instant:
    """Take plain Newton steps for as long as each halves the misfit."""
    held = span(instant.model.rows.holonomic)
    while (np.abs(instant.now.value[held]) > instant.now.noise[held]).any():
        misfit = instant.now.value[held]
        q = instant.q.copy()
        q[movable] -= split_space(instant.now.gradient[held][:, movable])[0] @ misfit
        trial = instant.with_q(q)
        if not np.linalg.norm(trial.now.value[held]) < np.linalg.norm(misfit) / 2:
            break
        instant = trial
    return instant


def _vanishing_rows(instant: Instant) -> np.ndarray:
    """Tell which constraints have no gradient at all here. Scaling their rows would hide that."""
    held = span(instant.model.rows.holonomic)
    sizes = np.minimum(np.abs(instant.q), 1)  # so that a tiny mechanism is judged by its own size
    away = NEARBY**2 * sizes * np.cos(np.arange(1.0, 1 + len(sizes)))
    here, near = (x.now.gradient[held] for x in (instant, instant.with_q(instant.q + away)))
    return np.abs(here).sum(axis=1) < np.abs(near - here).sum(axis=1)


def is_singular(instant: Instant) -> bool:
    """Tell whether the constraints lose rank at this pose, and are not redundant everywhere."""
    held = span(instant.model.rows.holonomic)
    rows = instant.now.gradient[held].copy()
    rows[_vanishing_rows(instant)] = 0
    rank_here = rank(rows)
    if rank_here == len(rows):
        return False
    free = free_motions(rows)
    no_special_direction = free @ np.cos(np.arange(1.0, 1 + free.shape[1]))
    away = NEARBY * instant.system.accuracy.unit[instant.model.q].min() * no_special_direction
    # If the motion is truly free, the probe stays about where it is put.
    probe = instant.with_q(instant.q + away)
    placed = _polish(probe, np.ones(len(away), dtype=bool))
    moved_back = np.linalg.norm(placed.q - probe.q)
    falls_back = moved_back > np.linalg.norm(away) / 4 + DEPENDENT * NEARBY
    return bool(falls_back) or rank(placed.now.gradient[held]) > rank_here
