"""Say, in the terms of mechanics, why a state cannot be stepped from."""

from __future__ import annotations

from collections.abc import Iterator

import casadi as ca
import numpy as np
from scipy.linalg import lapack

from me314.errors import listing
from me314.numerics.model.instant import Instant
from me314.numerics.model.model import Model
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import span
from me314.numerics.subspaces import free_motions, lightness, unit_rows
from me314.numerics.tolerances import (
    BLOW_UP,
    HUGE,
    LATE_START,
    NEARLY_SINGULAR_MASS,
    RANK_LOST,
    SINGULAR_MASS,
    TAKES_PART,
    UNDETERMINED,
)

SINGULAR_POSE = (
    "the mechanism is at a singular pose: its constraints are no longer independent, so it locks "
    "there or could go on in more than one way"
)


def weightless(instant: Instant, threshold: float = SINGULAR_MASS) -> tuple[str, float]:
    """Name the coordinates of a motion that has no inertia, if any, and give its eigenvalue."""
    model, now = instant.model, instant.now
    scale = np.sqrt(lightness(np.abs(now.mass.diagonal())))
    mass, free = now.mass * scale * scale[:, None], None
    if model.rows.constraints:
        free = free_motions(now.gradient[span(model.rows.constraints)] * scale)
        mass = free.T @ mass @ free
    if not len(mass) or _is_positive_definite(mass - threshold * np.eye(len(mass))):
        return "", 1.0
    values, motions = np.linalg.eigh(mass)
    if values[0] > threshold:
        return "", 1.0
    motions = motions[:, values <= threshold]
    share = np.abs(motions if free is None else free @ motions).max(axis=1)
    moved = np.flatnonzero(share > TAKES_PART * share.max())
    return listing(model.names[i] for i in moved), values[0]


def _is_positive_definite(matrix: np.ndarray) -> bool:
    """Cholesky's factor exists just then, and is far quicker to find than the eigenvalues."""
    return not lapack.dpotrf(matrix)[1]


def _doubts(model: Model) -> Routine:
    """How many things may be wrong. With none, as is usual, no closer look is needed.

    Every motion must have inertia to spare, when a share of the greatest has been taken away.
    """
    mass = ca.triu2symm(ca.triu(model.mass))
    least = SINGULAR_MASS * ca.mmax(ca.fabs(ca.diag(mass)))
    pivots, _, _ = ca.ldl(mass - least * ca.SX.eye(mass.shape[0]))
    constraints = model.rows.gradient[span(model.rows.constraints), :]
    size = ca.sumsqr(model.force) + ca.sumsqr(constraints)
    are_sound = column([pivots > 0, model.masses >= 0, size < ca.inf])
    return model.routine([ca.sum1(1 - are_sound)])


def inertia_faults(instant: Instant, when: str) -> Iterator[str]:
    """Yield what is wrong with the masses, or keeps the equations from having a value."""
    model = instant.model
    (doubts,) = model.built(_doubts)(instant.y, instant.setting)
    if not doubts[0]:
        return
    now = instant.now
    if bodies := model.equations.bodies:
        (masses,) = model.body_masses(instant.y, instant.setting)
        for i in (masses < 0).nonzero()[0]:
            body = bodies[i]
            yield f"body {body.name or i} has a negative mass, {body.mass} = {masses[i]:g}"
    constraints = now.gradient[span(model.rows.constraints)]
    if not np.isfinite(np.concatenate([now.force[None], now.mass, constraints])).all():
        is_broken = ~np.isfinite(now.force) | ~np.isfinite(now.mass).all(axis=1)
        where = [model.names[i] for i in np.flatnonzero(is_broken)] or ["the constraints"]
        cause = (
            "look for a division by zero, a spring of zero length, or the root of a negative number"
        )
        if not np.isfinite(instant.y[model.inputs]).all():
            cause = "a Python force returned NaN or infinity"
        yield f"the equations for {listing(where)} are not finite (NaN) {when}: {cause}"
        return
    names, least = weightless(instant)
    if least < -UNDETERMINED:
        yield (
            f"a motion of {names} has negative kinetic energy: look for a negative mass or "
            "inertia, or L = V - T"
        )
    elif names:
        subject = f"a motion of {names}" if " and " in names else names
        yield f"{subject} has no inertia: the mass matrix is singular {when}"
        for number, body in enumerate(bodies):
            is_planar = body.inertia[2, 2] != 0 and body.inertia[0, 0] == body.inertia[1, 1] == 0
            if is_planar and any(rate != 0 for rate in body.frame.angular_velocity[:2]):
                yield (
                    f"body {body.name or number} turns in space, but has inertia about its z "
                    "axis only; unless it is meant so, give (Jx, Jy, Jz)"
                )


def gimbal_lock(names: str) -> str:
    """Explain a motion that loses its inertia during a run."""
    return (
        f"the mass matrix becomes singular: a motion of {names} has no inertia at this pose. If "
        "they are angles this is gimbal lock; use Frame.orient, which has no singular pose, or "
        "choose axes whose singular pose the motion avoids"
    )


def loses_rank(instant: Instant, earlier: Instant, factor: float = RANK_LOST) -> bool:
    """Tell whether the constraints have become dependent since an earlier instant."""
    count, held = sum(instant.mode.enforced), span(instant.model.rows.constraints)
    if not count:
        return False
    rows, scales = unit_rows(earlier.now.gradient[held])
    then = np.linalg.svd(rows, compute_uv=False)
    sizes = np.linalg.svd(instant.now.gradient[held] * scales[:, None], compute_uv=False)
    return bool(sizes[count - 1] < factor * then[count - 1])


def why_stuck(instant: Instant, start: Instant, saw_nan: bool) -> str:
    """Explain why no step from an instant is accurate."""
    model, now = instant.model, instant.now
    constraints = now.gradient[span(model.rows.constraints)]
    if np.isfinite(now.mass).all() and np.isfinite(constraints).all():
        if loses_rank(instant, start) and np.abs(instant.q).max() < HUGE:
            return SINGULAR_POSE
        if names := weightless(instant, NEARLY_SINGULAR_MASS)[0]:
            return gimbal_lock(names)
    rates = np.abs(instant.qdot)
    name, fastest = model.names[rates.argmax()], rates.max()
    if saw_nan and fastest < HUGE:
        return (
            "the equations give NaN just past this state: look for the root or logarithm of a "
            "negative number, a division by zero, or a Piecewise with no case for this state"
        )
    if fastest > BLOW_UP * (1 + np.abs(start.qdot).max()):
        return (
            f"the motion blows up: the rate of {name} has grown to {fastest:.3g}. Look for a wrong "
            "sign in a force or a damper, or a force that becomes infinite"
        )
    accuracy = instant.system.accuracy
    if abs(instant.t) > LATE_START * (accuracy.t_end - accuracy.t_start):
        return (
            "the step size has shrunk to the rounding of so large a time, which is "
            f"{np.spacing(abs(instant.t)):.1g}. Count time from the start of the run: subtract "
            "that from t_start, t_end and the times of any data"
        )
    return (
        "the step size has shrunk to nothing: a force is infinite here, or chatters as friction "
        "along v / |v| does at rest. Smooth it, as with v / sqrt(v**2 + 1e-6)"
    )
