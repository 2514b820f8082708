"""The transition at which contacts meet: an impact, or the last bounce before rest."""

from __future__ import annotations

import numpy as np

from me314.numerics.contact.friction import (
    Cones,
    check_slips,
    has_friction,
    poisson_impulses,
    sticking_speed,
)
from me314.numerics.contact.impact_law import collide
from me314.numerics.contact.islands import Island, islands
from me314.numerics.contact.mobility import Mobility
from me314.numerics.model.instant import Instant, Strike
from me314.numerics.model.kernel import with_curved_constraints_met
from me314.numerics.model.rows import span
from me314.numerics.stop import NeedsTimeSteps, Stop
from me314.numerics.tolerances import (
    DEPENDENT,
    JUMP,
    LAST_SLIP,
    LIFTED_TO,
    MOST_PRESSING,
    RESTING_REACH,
    SAME_RATE,
    SIMULTANEOUS,
    SUNK,
    TOUCH,
)


def touching_rows(instant: Instant, fired: int | None = None) -> list[int]:
    """List the rows of the gaps that touch. The contact whose guard has ``fired`` is among them."""
    gaps = instant.model.rows.gaps
    if not gaps:
        return []
    now = instant.now
    values, thickness = now.value[span(gaps)], now.thickness[span(gaps)]
    near = values <= thickness
    if resting := list(instant.mode.resting):
        rows = [gaps[i] for i in resting]
        near[resting] |= now.value[rows] <= RESTING_REACH * instant.drift(rows)
    if fired is not None:
        # What is as near as the search left the fired contact touches with it.
        near |= values <= thickness * (2 * abs(values[fired]) / thickness[fired])
        near |= values <= now.rate[span(gaps)] * -_time_left(instant, gaps[fired])
        near[fired] = True
    return [gaps[i] for i in near.nonzero()[0].tolist()]


def _time_left(instant: Instant, row: int) -> float:
    """Return how long the search may have stopped short of a gap's closing."""
    longest = SIMULTANEOUS * (abs(instant.t) + instant.system.accuracy.max_step)
    distance, speed = 2 * abs(instant.now.value[row]), abs(instant.now.rate[row])
    return distance / speed if distance < longest * speed else longest


def meet(instant: Instant, touching: list[int]) -> tuple[Instant, list[int]]:
    """Apply any impact. Return the instant after it, and the touching rows that are then still."""
    if not touching:
        return instant, []
    model = instant.model
    if model.rows.slips:
        check_slips(instant, np.array(touching) - model.rows.gaps.start, instant.now.rate)
    after = instant.y.copy()
    q, qdot = after[model.q], after[model.qdot]  # views, so that changing them changes the state
    impulses: dict[int, float] = {}
    still: list[int] = []
    for island in islands(instant, touching):
        rows, mobility = np.array(island.rows), island.mobility()
        if np.count_nonzero(island.now.value[rows] < -SUNK * island.now.thickness[rows]):
            q[island.coordinates] += _lift_out(instant, island, mobility)
        jump, own_impulses, is_still = _bounce(instant, island, mobility)
        impulses |= own_impulses
        qdot[island.coordinates] += jump
        if np.count_nonzero(is_still):
            all_rates = (
                island.now.rate + island.now.gradient @ (qdot - instant.qdot)[island.coordinates]
            )
            change, is_still = _bring_to_rest(instant, island, all_rates, is_still)
            qdot[island.coordinates] += change
            still += rows[is_still].tolist()
    met = instant.at(after)
    if impulses:
        met = with_curved_constraints_met(met)
    if impulses and still:  # a hard blow leaves rounding errors that are large for a body at rest
        met = _at_rest_exactly(met, sorted(still))
    return with_impact(met, instant.y, impulses), sorted(still)


def _bounce(
    instant: Instant, island: Island, mobility: Mobility
) -> tuple[np.ndarray, dict[int, float], np.ndarray]:
    """Return the jump of an island's rates, the impulses by row, and which gaps are then still."""
    rows = np.array(island.rows)
    rates = island.now.rate[rows]
    creep, free_fall = _creep(instant, island), _free_fall(island, mobility)

    def too_slow(gap_rates: np.ndarray) -> np.ndarray:
        return _too_slow_to_bounce(island, mobility, free_fall, creep, gap_rates)

    was_still = too_slow(rates)
    is_striking = (rates < 0) & ~was_still
    if not np.count_nonzero(is_striking):
        return np.zeros(len(island.now.force)), {}, was_still

    at_rest = np.where(was_still, np.abs(rates), creep)
    jump, impulses, is_exact = impact_on(instant, island, mobility, at_rest)
    is_still = too_slow(rates + island.normals.dot(jump))
    if np.count_nonzero(is_still & is_striking):
        restitution = _restitution(instant, rows[is_striking]).min()
        was_last_bounce = restitution > 0 and too_slow(-restitution * rates)[is_striking].all()
        if was_last_bounce:
            jump, impulses, is_exact = impact_on(
                instant, island, mobility, at_rest, is_plastic=True
            )
            is_still = too_slow(rates + island.normals.dot(jump))
    if not is_exact:
        raise NeedsTimeSteps("no exact impulses could be found for an impact with friction")
    return jump, impulses, is_still


def _at_rest_exactly(instant: Instant, still: list[int]) -> Instant:
    qdot = instant.qdot.copy()
    for island in islands(instant, still):
        all_of_them = np.ones(len(island.rows), dtype=bool)
        change, _ = _bring_to_rest(instant, island, island.now.rate, all_of_them)
        qdot[island.coordinates] += change
    return instant.with_qdot(qdot)


def _restitution(instant: Instant, gap_rows: np.ndarray) -> np.ndarray:
    return instant.mode.parameters.restitution[gap_rows - instant.model.rows.gaps.start]


def impact_on(
    instant: Instant,
    island: Island,
    mobility: Mobility,
    at_rest: np.ndarray,
    is_plastic: bool = False,
) -> tuple[np.ndarray, dict[int, float], bool]:
    """Return the jump of an island's rates, the impulses by row, and whether they are exact.

    A gap that approaches slower than ``at_rest`` only resists. The last bounce before rest
    ``is_plastic``: a rebound that is then given up must leave no impulse, and no friction.
    """
    contacts = np.array(island.rows) - instant.model.rows.gaps.start
    restitution, rates = instant.mode.parameters.restitution[contacts], island.now.rate[island.rows]
    if is_plastic:
        restitution = np.zeros(len(contacts))
    if not has_friction(instant, island.rows):
        jump, pushes = collide(mobility, island.normals, rates, restitution, at_rest)
        return jump, dict(zip(island.rows, pushes.tolist(), strict=True)), True
    is_approaching = rates < -at_rest
    if not is_approaching.any():
        return np.zeros(len(island.now.force)), {}, True
    check_slips(instant, contacts, island.now.rate)
    cones = Cones.of(instant, contacts, island.now.gradient, mobility)
    least_restitution = restitution[is_approaching].min()
    pushes, is_exact = poisson_impulses(cones, cones.table(island.now.rate), least_restitution)
    pushes[pushes[:, 0] <= SAME_RATE * pushes[:, 0].max()] = 0
    return cones.change(pushes), cones.by_row(pushes), is_exact


def jam(instant: Instant, still: list[int]) -> Instant | None:
    """Return the instant after an impact with no collision, if friction can give one (Painlevé).

    Where friction drives a sliding contact into its surface, no finite force can hold it out. An
    impulse then stops the slip.
    """
    (island,) = islands(instant, still)
    contacts = np.array(still) - instant.model.rows.gaps.start
    cones = Cones.of(instant, contacts, island.now.gradient, island.mobility())
    rates = cones.table(island.now.rate)
    to_stop_dead = np.linalg.lstsq(cones.W, -rates.ravel(), rcond=None)[0].reshape(rates.shape)
    restitution = instant.mode.parameters.restitution[contacts].min()
    pushes, is_exact = poisson_impulses(cones, rates, restitution, guess=to_stop_dead)
    if not (is_exact and pushes.max() > DEPENDENT * np.abs(to_stop_dead).max()):
        return None
    qdot = instant.qdot.copy()
    qdot[island.coordinates] += cones.change(pushes)
    after = with_impact(instant.with_qdot(qdot), instant.y, cones.by_row(pushes))
    return after.with_note(
        f"at t = {instant.t:.4g} no finite force could keep {after.events[-1].name} sliding "
        "(Painlevé's paradox), so a tangential impact stopped the slip"
    )


def with_impact(after: Instant, before: np.ndarray, impulses: dict[int, float]) -> Instant:
    """Add the event for some impulses, given by row, unless all are zero."""
    rows = after.model.rows
    struck = sorted(row for row, impulse in impulses.items() if impulse and row in rows.gaps)
    if not struck:
        return after
    contacts = [row - rows.gaps.start for row in struck]
    friction = np.zeros(len(contacts))
    if rows.slips:
        per_row = np.zeros(rows.count)
        per_row[list(impulses)] = list(impulses.values())
        friction = rows.along_slips(per_row)[contacts]
    normal = np.array([impulses[row] for row in struck])
    strike = Strike(before, after.y, contacts, normal, friction, after.mode.levels)
    name = ", ".join(after.system.contacts[i].name for i in contacts)
    return after.with_event("impact", name, strike)


def lifted_out(instant: Instant) -> Instant:
    """Return the nearest pose at which no gap is negative, from one that is only just inside."""
    for _ in range(2):  # Newton's method, from very near
        now, q = instant.now, instant.q.copy()
        near = [
            row for row in instant.model.rows.gaps if now.value[row] < JUMP * now.thickness[row]
        ]
        for island in islands(instant, near):
            depth = -now.value[island.rows]
            q[island.coordinates] += island.mobility().least_change(island.normals, depth)[0]
        instant = instant.with_q(q)
    return instant


def _creep(instant: Instant, island: Island) -> np.ndarray:
    """Return the rate below which each gap's is within the integrator's error of zero."""
    accuracy, n = instant.system.accuracy, len(instant.q)
    errors = accuracy.touch[n:] + min(TOUCH, accuracy.rtol) * np.abs(instant.qdot)
    slopes = np.abs(island.normals)
    return slopes.dot(errors[island.coordinates]) + island.now.noise.take(island.rows)


def gap_jumps(name: str, value: float) -> Stop:
    """Return the reason to stop at a gap that has jumped below zero."""
    return Stop(
        f'the gap of contact "{name}" jumps to {value:.3g}; a gap must change '
        "continuously, so give a step's side a gap of its own"
    )


def _lift_out(instant: Instant, island: Island, mobility: Mobility) -> np.ndarray:
    """Return the shift that undoes a penetration of the integrator's making; refuse a greater."""
    rows, now = island.rows, island.now
    depth = -now.value[rows]
    excess = depth - JUMP * np.maximum(instant.drift(rows), now.thickness[rows])
    if excess.max() > 0:
        worst = int(excess.argmax())
        name = instant.system.contact_names[rows[worst] - instant.model.rows.gaps.start]
        raise gap_jumps(name, -depth[worst])
    return mobility.least_change(now.gradient[rows], depth - LIFTED_TO * now.thickness[rows])[0]


def _free_fall(island: Island, mobility: Mobility) -> np.ndarray:
    """Return how each gap would accelerate if no contact pushed."""
    now = island.now
    qddot = mobility.response(now.force, -now.bias[island.constraints])
    return island.normals.dot(qddot) + now.bias.take(island.rows)


def _too_slow_to_bounce(
    island: Island, mobility: Mobility, free_fall: np.ndarray, creep: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """Tell which contacts barely move, or are pressed so that a bounce stays within touch."""
    normals, thickness = island.normals, island.now.thickness.take(island.rows)
    is_creeping = np.abs(rates) <= creep
    may_rest = _bounces_within(thickness, rates, MOST_PRESSING * max(np.abs(free_fall).tolist()))
    if not np.count_nonzero(may_rest & ~is_creeping):
        return is_creeping
    may_rest |= is_creeping
    try:
        pushes = mobility.least_change(normals[may_rest], -free_fall[may_rest])[1]
    except Stop:  # they cannot all stay closed
        return is_creeping
    pushes = mobility.shared_evenly(normals[may_rest], pushes)
    pressing = np.zeros(len(rates))
    pressing[may_rest] = pushes * mobility.give(normals[may_rest])
    return is_creeping | _bounces_within(thickness, rates, pressing)


def _bounces_within(
    thickness: np.ndarray, rates: np.ndarray, pressing: np.ndarray | float
) -> np.ndarray:
    """A bounce rises ``rate**2 / (2 pressing)``. A gap touches from -thickness to +thickness."""
    return rates * rates <= 4 * pressing * thickness


def _bring_to_rest(
    instant: Instant, island: Island, rates: np.ndarray, is_still: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Stop the still contacts dead, and any that this sets closing. Return the change, and them.

    ``rates`` has one for each of the model's rows.
    """
    rows = np.array(island.rows)
    total = np.zeros(len(island.now.force))
    while True:
        stopped = [*rows[is_still], *_slow_slips(instant, rows[is_still], rates)]
        demand = np.concatenate([np.zeros(len(island.constraints)), -rates[stopped]])
        change = island.mobility(stopped).response(np.zeros(len(total)), demand)
        total += change
        rates = rates + island.now.gradient @ change
        is_closing = ~is_still & (rates[rows] < 0)
        if not is_closing.any():
            return total, is_still
        is_still = is_still | is_closing


def _slow_slips(instant: Instant, still: np.ndarray, rates: np.ndarray) -> list[int]:
    """List the rows of the slips that friction would stop in a last bounce."""
    rows, slow = instant.model.rows, []
    for contact in (still - rows.gaps.start).tolist() if rows.slips else ():
        slips, friction = rows.slips_of[contact], instant.mode.parameters.friction[contact]
        if friction:
            limit = LAST_SLIP * min(friction, 1) * np.abs(rates[still]).max()
            if np.linalg.norm(rates[slips]) <= max(limit, 2 * sticking_speed(instant, contact)):
                slow += slips
    return slow
