"""The commonest event: one smooth contact strikes and flies off, while nothing else is near.

Newton's law then gives the impulse outright, so a single routine works out the whole event. It
also says whether the case is clearly so simple. If it is not, ``transitions.py`` decides.
"""

from __future__ import annotations

from typing import NamedTuple

import casadi as ca
import numpy as np

from me314.numerics.contact.striking import with_impact
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import Kernel, pick
from me314.numerics.model.model import Model
from me314.numerics.model.routine import Routine, column
from me314.numerics.tolerances import JUMP, MUCH_NOISE, SIMULTANEOUS, SUNK, TOUCH


class Bounce(NamedTuple):
    """The instant after a bounce, and each gap's rounding error then."""

    after: Instant
    noise: np.ndarray


def lone_bounce(instant: Instant, contact: int) -> Bounce | None:
    """Return the bounce at a contact that has just closed, or None if there may be more to it."""
    model, mode, accuracy = instant.model, instant.mode, instant.system.accuracy
    if model.rows.count > len(model.rows.gaps) or mode.resting:
        return None
    moment = SIMULTANEOUS * (abs(instant.t) + accuracy.max_step)
    given = np.array([contact, mode.parameters.restitution[contact], moment])
    y, noise, (impulse, doubts) = model.built(_bounce)(
        instant.y, instant.setting, accuracy.unit, accuracy.touch, given
    )
    if doubts:
        return None
    return Bounce(with_impact(instant.at(y), instant.y, {contact: impulse}), noise)


def _bounce(model: Model) -> Routine:
    """The state and the gaps' noise afterwards; the impulse, and how many conditions fail."""
    rows, free, n = model.rows, model.built(Kernel, 0), len(model.names)
    unit, touch, given = ca.SX.sym("unit", 1 + 2 * n), ca.SX.sym("touch", 2 * n), ca.SX.sym("x", 3)
    contact, restitution, moment = ca.vertsplit(given)
    noise, thickness = model.noise_and_thickness(unit, touch)

    def own(table: ca.SX) -> ca.SX:
        return pick(contact, rows.gaps, table)

    normal, rate = own(rows.gradient), own(rows.rate)
    yielding = free.acceleration_under(normal.T)
    give = normal @ yielding  # 1 over the effective mass
    impulse = -(1 + restitution) * rate / give
    after = ca.SX(model.state)
    after[model.qdot] += impulse * yielding

    # Each limit is far wider than the one by which striking.py would see anything else happen.
    rebound, free_fall = -restitution * rate, normal @ free.qddot + own(rows.bias)
    rate_errors = touch[n:] + TOUCH * ca.fabs(model.graph.qdot)
    is_far = rows.value > JUMP * thickness + 2 * moment * ca.fabs(rows.rate)
    conditions = [
        is_far + (contact == ca.DM(list(rows.gaps))) > 0,  # no other gap is closing
        ca.fabs(own(rows.value)) < SUNK * own(thickness),
        rebound > JUMP * (ca.fabs(normal) @ rate_errors + own(thickness)),
        rebound**2 > 4 * JUMP * ca.fabs(free_fall) * own(thickness),  # it is not the last bounce
        column([give, free.pivots]) > 0,
    ]
    noise_after = ca.substitute(noise, model.state, after)
    conditions += [noise < MUCH_NOISE, noise_after < MUCH_NOISE]  # no gap is infinitely steep
    doubts = ca.sum1(1 - column(conditions))
    return model.routine([after, noise_after, column([impulse, doubts])], unit, touch, given)
