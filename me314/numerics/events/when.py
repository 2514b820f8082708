"""The transition of a user's event.

Its condition is made of switches, so their guards find the time. All that is left is to see
whether the condition has become true, and to do what the event says.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from me314.numerics.contact.striking import lifted_out
from me314.numerics.events.diagnosis import inertia_faults
from me314.numerics.events.kinks import plastic_jump
from me314.numerics.events.switching import (
    check_data,
    follow_rates,
    on_edge,
    read_levels,
    with_side,
)
from me314.numerics.events.transitions import go_on
from me314.numerics.model.assembly import enforce_independent
from me314.numerics.model.instant import Instant, Occurrence, Strike
from me314.numerics.model.kernel import projected, with_curved_constraints_met
from me314.numerics.model.mode import Mode
from me314.numerics.model.model import Model
from me314.numerics.model.parameters import read_parameters
from me314.numerics.model.routine import Routine
from me314.numerics.model.rows import span
from me314.numerics.stop import Stop
from me314.numerics.tolerances import JUMP

#: Events may set one another off this many times at one instant.
MOST_ROUNDS = 100

LATE = ". In time-stepping an event comes a step or two late, so it cannot meet an exact position"


def _conditions(model: Model) -> Routine:
    return model.routine([model.conditions])


def _resets(model: Model) -> Routine:
    return model.routine(model.resets)


def _as_events_see(model: Model, mode: Mode) -> np.ndarray:
    """Pack a mode. To a force a stuck switch is halfway; to an event its argument is just zero."""
    return model.setting.pack(replace(mode, stuck=()) if mode.stuck else mode)


def truth(instant: Instant, mode: Mode) -> np.ndarray:
    """Tell which conditions are true in a mode."""
    model = instant.model
    return model.built(_conditions)(instant.y, _as_events_see(model, mode))[0] > 0.5


def _check_values(instant: Instant) -> None:
    """Raise if a condition hangs on a switch whose argument is not a finite number."""
    model = instant.model
    arguments = instant.now.value[span(model.rows.switches)]
    for switch in np.flatnonzero(~np.isfinite(arguments) & ~model.rows.is_staircase).tolist():
        sides = [truth(instant, with_side(instant, switch, side).mode) for side in (-1, 0, 1)]
        if (is_open := np.any(sides, axis=0) & ~np.all(sides, axis=0)).any():
            raise Stop(
                f'the condition of "{model.triggers[is_open.argmax()].name}" cannot be decided, '
                f"because {model.switch_names[switch]} has no finite value here. Write it with no "
                "division by zero, and no root or logarithm of a negative number"
            )


def _truth_on_edges(instant: Instant, struck_rows: list[int]) -> np.ndarray:
    """Tell which conditions are true, if the argument of each switch on its edge is just zero."""
    is_on = on_edge(instant, struck_rows) & ~instant.model.rows.is_staircase
    levels = tuple(np.where(is_on, 0, instant.mode.levels).tolist())
    return truth(instant, replace(instant.mode, levels=levels))


def _with_gaps_closed(instant: Instant, rows: list[int]) -> Instant:
    """Return the pose of a bounce. Time-stepping turns back just short of it."""
    for _ in range(3):  # Newton's method, from one step away
        now = instant.now
        change = np.linalg.lstsq(now.gradient[rows], now.value[rows], rcond=None)[0]
        instant = instant.with_q(instant.q - change)
    return instant


def fire_events(instant: Instant, before: Mode, has_moved: bool = True) -> Instant:
    """Carry out each event whose condition was false in the mode ``before``, and is true now.

    If time ``has_moved`` since then, one that is true only at this instant counts too, as
    ``y <= 0`` is at a bounce. So does one that was true at a bounce in the last time step.
    """
    model = instant.model
    if not model.triggers:
        return instant
    _check_values(instant)
    was_true, is_true = truth(instant, before), truth(instant, instant.mode)
    struck = [i for event in instant.events if event.strike for i in event.strike.contacts]
    if has_moved:
        is_true |= _truth_on_edges(instant, [model.rows.gaps[i] for i in struck])
    elif instant.mode.is_time_stepped:
        bounced = [model.rows.gaps[i] for i in struck if instant.mode.parameters.restitution[i] > 0]
        if bounced:
            is_true |= _truth_on_edges(_with_gaps_closed(instant, bounced), bounced)
    for _ in range(MOST_ROUNDS):
        firing = np.flatnonzero(is_true & ~was_true).tolist()
        if not firing:
            return instant
        for number in firing:
            instant = _carry_out(instant, number)
        if any(model.triggers[number].stops for number in firing):
            return replace(instant, events=(*instant.events, Occurrence("end", instant.t, "")))
        if not instant.mode.is_time_stepped:
            instant = go_on(instant, instant.mode)
        was_true, is_true = is_true, truth(instant, instant.mode)
    raise Stop(f'endless events: "{model.triggers[firing[0]].name}" is set off again and again')


def _carry_out(instant: Instant, number: int) -> Instant:
    """Reset, release and engage, in that order."""
    model, trigger = instant.model, instant.model.triggers[number]
    changes = model.constraints.changes[number]
    instant = instant.with_event("when", trigger.name)
    if not (trigger.targets or changes):
        return instant
    if instant.mode.is_time_stepped:
        instant = lifted_out(projected(projected(instant)))
    y, values = _after_reset(instant, number)
    values |= {name: 0.0 for name, holds in changes.items() if not holds}
    reset = _with_values(instant, y, values, trigger.name)
    _check_positions(reset, f'the reset of "{trigger.name}" breaks')
    reset = _with_massless_rates(reset, trigger.targets)
    held = span(model.rows.constraints)
    allowed = JUMP * (
        np.abs(reset.now.gradient[held]) @ (reset.errors + instant.errors)[model.qdot]
    )
    allowed += np.abs(instant.now.rate[held])  # what was off already is not the reset's fault
    allowed[model.constraints.engaged_rows(number)] = np.inf  # their impact is still to come
    if (is_broken := np.abs(reset.now.rate[held]) > allowed + reset.now.noise[held]).any():
        raise Stop(
            f'the reset of "{trigger.name}" gives rates that break constraint '
            f"{model.constraints.numbers[is_broken.argmax()]}; reset the rates that it ties too"
        )
    if not any(changes.values()):
        if reset.mode.parameters is not instant.mode.parameters:
            _check_inertia(reset, trigger.name)
        return reset
    engaged = _with_values(reset, reset.y, values | changes, trigger.name)
    _check_positions(engaged, f'"{trigger.name}" cannot engage')
    _check_inertia(engaged, trigger.name)
    return _plastic_impact(engaged, trigger.name)


def _with_massless_rates(instant: Instant, targets: Collection[str]) -> Instant:
    """Let the constraints set each rate that has no mass, such as that of a controller's state."""
    model, now, held = instant.model, instant.now, span(instant.model.rows.constraints)
    is_reset = np.array([f"{name}_dot" in targets for name in model.names])
    follows = ~(now.mass.any(axis=1) | is_reset)
    if not (follows.any() and np.isfinite(now.gradient[held]).all()):
        return instant
    qdot = instant.qdot.copy()
    qdot[follows] -= np.linalg.lstsq(now.gradient[held][:, follows], now.rate[held], rcond=None)[0]
    return instant.with_qdot(qdot)


def _check_inertia(instant: Instant, name: str) -> None:
    if fault := next(inertia_faults(instant, "there"), None):
        raise Stop(f'after "{name}", {fault}')


def _after_reset(instant: Instant, number: int) -> tuple[np.ndarray, dict]:
    """Return the state and the parameters with an event's new values."""
    model, trigger = instant.model, instant.model.triggers[number]
    check_data(instant, model.resets[number])
    setting = _as_events_see(model, instant.mode)
    new_values = model.built(_resets)(instant.y, setting)[number].tolist()
    y, values = instant.y.copy(), dict(instant.mode.parameters.values)
    for name, value in zip(trigger.targets, new_values, strict=True):
        if not np.isfinite(value):
            raise Stop(f'the reset of "{trigger.name}" gives {name} no finite value (NaN)')
        if name in model.places:
            y[model.places[name]] = value
        else:
            values[name] = value
    return y, values


def _with_values(before: Instant, y: np.ndarray, values: dict, name: str) -> Instant:
    """Return another state with other parameters, and the levels and constraints that they give."""
    instant, held = before.at(y), span(before.model.rows.constraints)
    if values != instant.mode.parameters.values:
        faults: list[str] = []
        parameters = read_parameters(instant.model.graph, values, faults, instant.system.contacts)
        if faults:
            raise Stop(f'after the reset of "{name}", {faults[0]}')
        instant = instant.with_mode(replace(instant.mode, parameters=parameters))
    instant = follow_rates(read_levels(instant))
    if np.array_equal(instant.now.gradient[held], before.now.gradient[held]):
        return instant  # at a singular pose, a new choice would drop a constraint
    return enforce_independent(instant)


def _check_positions(instant: Instant, subject: str) -> None:
    model, now = instant.model, instant.now
    allowed = JUMP * np.maximum(instant.drift(slice(None)), now.thickness)
    for row in model.rows.holonomic:
        if not abs(now.value[row]) <= allowed[row]:
            raise Stop(
                f"{subject} constraint {model.constraints.numbers[row]}: it would be "
                f"{now.value[row]:.3g} from zero. A constraint on positions must hold at the event"
                + (LATE if instant.mode.is_time_stepped else "")
            )
    for row, name in zip(model.rows.gaps, instant.system.contact_names, strict=True):
        if not now.value[row] >= -allowed[row]:
            raise Stop(f'{subject} contact "{name}": it lands {-now.value[row]:.3g} inside')


def _plastic_impact(instant: Instant, name: str) -> Instant:
    """Change the rates to the nearest that the constraints allow."""
    now, held = instant.now, span(instant.model.rows.constraints)
    jump = plastic_jump(instant, impulse=np.zeros(len(now.force)))
    after = with_curved_constraints_met(instant.with_qdot(instant.qdot + jump))
    errors = (instant.errors + after.errors)[instant.model.qdot]
    allowed = JUMP * np.abs(now.gradient[held]) @ errors + after.now.noise[held]
    if (np.abs(after.now.rate[held]) > allowed).any():
        raise Stop(
            f'after "{name}", no rates meet all the constraints. What it engages may contradict '
            "one that still holds; release that one in the same event"
        )
    if (np.abs(jump) <= JUMP * instant.errors[instant.model.qdot]).all():
        return after
    return after.with_event("impact", name, Strike(instant.y, after.y, [], jump[:0], jump[:0]))
