"""What a switch does to the rates, if it is in a position, an inertia or a constraint.

At a corner of a track, or when a support starts with a jerk, the velocities that the bodies had
are no longer possible. They change to the nearest that are, as in a plastic impact. Every
derivation gets that same result, from whatever it knows about the bodies.
"""

from __future__ import annotations

from dataclasses import replace

import casadi as ca
import numpy as np

from me314.numerics.contact.islands import blocks_of
from me314.numerics.contact.mobility import Mobility
from me314.numerics.model.instant import Instant, Strike
from me314.numerics.model.kernel import with_curved_constraints_met
from me314.numerics.model.mode import Mode
from me314.numerics.model.model import Model
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import span
from me314.numerics.stop import Stop
from me314.numerics.tolerances import JUMP, ROUNDING, SAME_FORCE

#: A Lagrangian is tried at these shares of the way from the old levels to the new. Halfway is left
#: out, because ``Heaviside`` may have a value of its own there.
BLENDS = np.array([0, 0.25, 0.75, 1])


def _shaping_switches(model: Model) -> list[int]:
    """List the switches that the inertia, the Lagrangian, a constraint or a pose depends on."""
    switches = model.graph.switches
    governing = switches.govern(model.shape)
    return [i for i, switch in enumerate(switches) if switch in governing or i in switches.kinked]


def reshaping(instant: Instant, before: Mode) -> list[int]:
    """List the switches that shape the system, and whose levels have changed."""
    if instant.mode.levels == before.levels:
        return []
    shaping = instant.model.built(_shaping_switches)
    return [i for i in shaping if instant.mode.levels[i] != before.levels[i]]


def carry_momentum(new: Instant, before: Mode) -> Instant:
    """Return the instant with the rates that follow a change of levels since ``before``."""
    switches = reshaping(new, before)
    if not switches:
        return new
    model = new.model
    old = new.with_mode(replace(new.mode, levels=before.levels, stuck=before.stuck))
    name = ", ".join(model.switch_names[i] for i in switches)
    _check_continuous(old, new, name)
    if model.balance.lagrangian is None:
        impulse = _impulse_on_bodies(old, new)
    else:
        impulse = _impulse_from_lagrangian(old, new, switches, name)
    jump = plastic_jump(new, impulse)
    after = with_curved_constraints_met(new.with_qdot(new.qdot + jump))
    # A bead that leaves a ramp for a flat track keeps its rate, but not its energy.
    old_energy, new_energy = (x.qdot @ x.now.mass @ x.qdot for x in (old, after))
    keeps_energy = abs(new_energy - old_energy) <= new.system.accuracy.rtol * old_energy
    if keeps_energy and (np.abs(jump) <= JUMP * new.errors[model.qdot]).all():
        return after
    return after.with_event(
        "impact", f"the corner at {name}", Strike(new.y, after.y, [], jump[:0], jump[:0])
    )


def plastic_jump(instant: Instant, impulse: np.ndarray) -> np.ndarray:
    """Return the change of the rates under an impulse, such that the constraints hold after it."""
    now, held = instant.now, span(instant.model.rows.constraints)
    jump = Mobility(now.mass, now.gradient[held]).response(impulse, -now.rate[held])
    jump[~_may_jump(instant, impulse)] = 0  # or rounding would stir an unrelated body
    return jump


def _may_jump(instant: Instant, impulse: np.ndarray) -> np.ndarray:
    """Tell which coordinates are tied to the impulse, or to a constraint that no longer holds."""
    held = span(instant.model.rows.constraints)
    broken = instant.now.gradient[held][instant.now.rate[held] != 0]
    blocks = instant.model.built(blocks_of).of_coordinate
    return np.isin(blocks, blocks[(impulse != 0) | broken.any(axis=0)])


def _positions(model: Model) -> Routine:
    """What may not jump, and its slopes in time and in the coordinates."""
    graph = model.graph
    values = column([model.rows.value[span(model.rows.holonomic), :], model.stepped_poses])
    return model.routine(
        [values, graph.jacobian(values, ca.vertcat(graph.t, graph.q))], matrices=[1]
    )


def _check_continuous(old: Instant, new: Instant, name: str) -> None:
    positions = new.model.built(_positions)
    before, old_slopes = positions(old.y, old.setting)
    after, new_slopes = positions(new.y, new.setting)
    errors = new.errors[: new.model.q.stop]
    allowed = JUMP * ((np.abs(old_slopes) + np.abs(new_slopes)) @ errors + ROUNDING * np.abs(after))
    jumping = np.flatnonzero(np.abs(after - before) > allowed)
    if len(jumping):
        is_constraint = jumping[0] in new.model.rows.holonomic
        what = "a constraint" if is_constraint else "an input, a damper's end or a body's position"
        raise Stop(
            f"{what} jumps at the switch on {name}, which would take an infinite speed. Make the "
            "step a steep ramp"
        )


def _body_space(model: Model) -> Routine:
    """The bodies' velocities, and the matrix that takes a change of those to an impulse."""
    V, M = model.balance.V, model.balance.M
    return model.routine([V, model.graph.jacobian(V, model.graph.qdot).T @ M], matrices=[1])


def _impulse_on_bodies(old: Instant, new: Instant) -> np.ndarray:
    """Return ``J' M (V_old - V_new)``: the bodies keep their momentum along every new freedom."""
    body_space = new.model.built(_body_space)
    V_old = body_space(old.y, old.setting)[0]
    V_new, to_impulse = body_space(new.y, new.setting)
    return to_impulse @ (V_old - V_new)


def _bodies_explain(instant: Instant, momenta: np.ndarray) -> bool:
    """Tell whether a Lagrangian came with bodies, and they have the momenta that it gives."""
    if instant.model.balance.V is None:
        return False
    V, to_impulse = instant.model.built(_body_space)(instant.y, instant.setting)
    doubt = SAME_FORCE * np.abs(to_impulse) @ np.abs(V)
    doubt += np.abs(instant.now.mass) @ instant.errors[instant.model.qdot]  # for a body at rest
    return bool((np.abs(to_impulse @ V - momenta) <= doubt).all())


def _lagrangian(model: Model) -> Routine:
    """The Lagrangian, the momenta, and its slopes in the whole state."""
    L = model.balance.lagrangian
    return model.routine([L, model.balance.momenta(model.graph), ca.gradient(L, model.state)])


def _impulse_from_lagrangian(
    old: Instant, new: Instant, switches: list[int], name: str
) -> np.ndarray:
    """Return the same impulse from a Lagrangian alone, or refuse one that does not fix it.

    Momentum carries across, except along the normal of the switch. At a corner, the bodies'
    velocities are linear in the blend of the levels, so the kinetic energy is a parabola in it.
    That parabola's slope at the old levels is the normal impulse, times the rate of crossing.
    """
    model, lagrangian = new.model, new.model.built(_lagrangian)
    (L_old,), p_old, old_slopes = lagrangian(old.y, old.setting)
    (L_new,), p_new, new_slopes = lagrangian(new.y, new.setting)
    rows = [model.rows.switches[i] for i in switches]
    row = max(rows, key=lambda row: np.abs(old.now.gradient[row]).sum())
    normal, rate = old.now.gradient[row], old.now.rate[row]
    if not normal.any():  # a switch in time pushes on nothing
        return p_old - p_new
    start, end = np.array(old.mode.levels), np.array(new.mode.levels)
    modes = [replace(new.mode, levels=tuple(start + w * (end - start))) for w in BLENDS]
    settings = [model.setting.pack(mode) for mode in modes]
    # Terms that the switch leaves alone cancel, so a heavy body nearby adds only its rounding.
    slopes = [old_slopes, new_slopes, lagrangian(new.y, settings[1])[2]]
    doubt = JUMP * np.ptp(slopes, axis=0) @ new.errors
    doubt += 4 * ROUNDING * (np.abs(new_slopes) @ np.abs(new.y) + abs(L_old) + abs(L_new))
    refusal = Stop(
        f"the Lagrangian jumps at the switch on {name}, which would take an infinite force. Make "
        "the step a steep ramp, or model a wall with md.Contact. For a corner in a track, use "
        "md.virtual_work, or give the track as a constraint"
    )
    if model.rows.on_rates[row]:
        if abs(L_new - L_old) > doubt:
            raise refusal
        return p_old - p_new

    def blended(instant: Instant) -> np.ndarray:
        """Return the Lagrangian at each blend of the levels."""
        return np.array([lagrangian(instant.y, setting)[0][0] for setting in settings])

    along_the_edge = blended(new.with_qdot(new.qdot - normal * rate / (normal @ normal)))
    of_crossing = blended(new) - along_the_edge
    parabola = np.polynomial.Polynomial.fit(BLENDS, of_crossing, 2, window=(0, 1))
    _, slope, bend = parabola.coef
    is_smooth = np.ptp(of_crossing) <= doubt
    is_corner = bend > doubt and np.abs(parabola(BLENDS) - of_crossing).max() <= doubt
    if abs(along_the_edge[-1] - along_the_edge[0]) > doubt:
        raise refusal
    if _bodies_explain(old, p_old) and _bodies_explain(new, p_new):
        return _impulse_on_bodies(old, new)
    if not (is_smooth or is_corner):
        raise refusal
    return p_old - p_new if is_smooth else p_old - p_new + normal * slope / rate
