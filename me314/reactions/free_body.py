"""Joint reactions, from the free body that lies beyond the joint.

Whatever that body's momentum gains, and its loads do not supply, comes through the joint. That is
true only if the bodies and the loads are those of the simulated equations, so this is checked.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from me314 import numerics
from me314.bodies import Body
from me314.derive.description import Bodies, Loads
from me314.derive.unit_constraints import holds_length
from me314.equations import Equations
from me314.errors import ModelError, listing, raise_faults
from me314.expressions.arguments import as_instances
from me314.expressions.display import brief
from me314.expressions.symbolic import functions_in, name_of, rate, variables_in
from me314.frames import Frame, coordinates_moving, is_joint_coordinate, world
from me314.joints import Pin
from me314.loads import Load, Wrench
from me314.reactions.consistency import (
    AGREEMENT,
    static_friction,
    takes_no_force,
    unexplained_forces,
)
from me314.reactions.contacts import contact_wrench
from me314.rotations import cross, product

if TYPE_CHECKING:
    from me314.states import States

HEADING = "the reaction cannot be found"


@dataclass(frozen=True, eq=False)
class Reaction:
    """The ``force`` at a joint and the ``moment`` about its origin, both in the world's axes.

    They are what the joint's structure carries: a motor or spring that is among the loads is not
    included. The effort of a constraint that drives the joint is.
    """

    t: np.ndarray
    force: np.ndarray
    moment: np.ndarray


def reaction_at(
    states: States, joint: Frame | Pin, bodies: Bodies | None, loads: Loads | None
) -> Reaction:
    """Evaluate a joint's reaction along a run."""
    equations = states.equations
    if isinstance(joint, Pin):
        return _pin_reaction(states, joint)
    if not isinstance(joint, Frame):
        raise ModelError("a joint is named by the Frame just past it, or by its Pin")
    if loads is None and equations.from_lagrangian:
        raise ModelError(
            "a Lagrangian does not say where its forces act; pass loads=[md.Gravity(...), ...] "
            "(and bodies=, unless euler_lagrange had them)"
        )
    loads = equations.loads if loads is None else as_instances(loads, Load, "loads")
    if bodies is None and equations.guessed_bodies:
        return _reaction_from_guesses(states, joint, loads)
    bodies = equations.bodies if bodies is None else as_instances(bodies, Body, "bodies")
    if not bodies:
        raise ModelError("no body is built on this frame, as the model names none; pass bodies=")
    raise_faults(HEADING, unexplained_forces(states, joint, bodies, loads))
    return _frame_reaction(states, joint, bodies, loads)


def _pin_reaction(states: States, joint: Pin) -> Reaction:
    pins = _pin_wrenches(states.equations)
    found = [wrenches for pin, wrenches in pins if pin is joint]
    found += [
        wrenches
        for pin, wrenches in pins
        if pin.a.is_built_like(joint.a) and pin.b.is_built_like(joint.b)
    ]
    force = states[found[0][0].force] if found else _engaged_pin_force(states, joint)
    return Reaction(states.t, force, np.zeros_like(force))


def _engaged_pin_force(states: States, pin: Pin) -> np.ndarray:
    """Read the force of a pin that only an event engages from the last multipliers."""
    engaged = states._solution.engaged_constraints
    force = np.zeros((*np.shape(states.t), 3))
    for axis, zero in enumerate(pin.equations):
        if zero not in engaged:
            raise ModelError("this Pin is not among the model's constraints, nor does it engage")
        force[..., axis] = states.multipliers[..., engaged.index(zero) - len(engaged)]
    return force


def _reaction_from_guesses(states: States, joint: Frame, loads: tuple[Load, ...]) -> Reaction:
    """Use guessed bodies only if they explain the equations, and all that do so agree."""
    guesses = states.equations.guessed_bodies
    faults = [list(unexplained_forces(states, joint, bodies, loads)) for bodies in guesses]
    if all(faults):
        raise_faults(HEADING, faults[0])
    fitting = [bodies for bodies, own_faults in zip(guesses, faults, strict=True) if not own_faults]
    first, *others = (_frame_reaction(states, joint, bodies, loads) for bodies in fitting)
    for other in others:
        for mine, theirs in ((first.force, other.force), (first.moment, other.moment)):
            if np.abs(mine - theirs).max() > AGREEMENT * np.abs([first.force, first.moment]).max():
                raise ModelError("different bodies have this Lagrangian; say which with bodies=")
    _say_which(fitting[0])
    return first


@lru_cache(maxsize=32)  # so that it is said only once
def _say_which(bodies: tuple[Body, ...]) -> None:
    """A Lagrangian that was typed may equal one that was made from quite other bodies."""
    masses = listing(brief(body.mass) for body in bodies)
    print(
        "note: no bodies were given, so the reaction is for those of an earlier kinetic_energy "
        f"call, with mass {masses}. They give the same equations. If yours differ, pass bodies="
    )


def _frame_reaction(
    states: States, joint: Frame, bodies: tuple[Body, ...], loads: tuple[Load, ...]
) -> Reaction:
    equations = states.equations
    beyond = [body.frame for body in bodies if body.frame.descends_from(joint)]
    if not beyond:
        raise ModelError("no body is built on this frame, so the joint carries nothing")
    own = coordinates_moving([joint, *beyond])
    outside = [body.frame for body in bodies if not body.frame.descends_from(joint)]
    inner, frames = own - coordinates_moving(outside), [*beyond, *outside]
    faults = list(_unplaced_constraints(states, inner, frames, bodies, loads))
    faults += _engaged_constraints(states, inner, frames)
    faults += _hidden_links(joint, own, bodies, _applied(equations, bodies, loads))
    raise_faults(HEADING, faults)
    on_free_body = _free_body(equations, joint, bodies, loads)
    entries = tuple(on_free_body[0]) + tuple(on_free_body[1])
    values = numerics.evaluator(equations.q, entries, states._meanings)
    if values.graph.switches:
        raise_faults(HEADING, static_friction(states, bodies, loads))
    force, moment = (states[part] for part in on_free_body)
    for number in range(len(states.contacts)):
        push, turn = contact_wrench(states, number, joint, bodies)
        force = force - push
        moment = moment - turn
    return Reaction(states.t, force, moment)


@lru_cache(maxsize=32)
def _applied(
    equations: Equations, bodies: tuple[Body, ...], loads: tuple[Load, ...]
) -> tuple[Wrench, ...]:
    """Return the wrenches of the loads and the pins."""
    wrenches = [wrench for load in loads for wrench in load.wrenches(bodies)]
    wrenches += [wrench for _, pair in _pin_wrenches(equations) for wrench in pair]
    return tuple(wrenches)


@lru_cache(maxsize=32)
def _free_body(
    equations: Equations, joint: Frame, bodies: tuple[Body, ...], loads: tuple[Load, ...]
) -> tuple[sp.Matrix, sp.Matrix]:
    """Return the force and the moment that the Newton-Euler equations leave to the joint."""
    wrenches = list(_applied(equations, bodies, loads))
    for body in bodies:  # d'Alembert's inertia loads
        frame = body.frame
        if frame.descends_from(joint):
            omega = frame.angular_velocity
            momentum = product(body.inertia, omega)
            turning = product(body.inertia, rate(omega)) + cross(omega, momentum)
            wrenches.append(Wrench(frame, -body.mass * rate(frame.velocity)))
            wrenches.append(Wrench(frame, moment=-turning, axes=frame))
    force, moment = sp.zeros(3, 1), sp.zeros(3, 1)
    for wrench in wrenches:
        if wrench.frame.descends_from(joint):
            push = wrench.force_in(world)
            force -= push
            moment -= wrench.moment_in(world) + cross(wrench.frame.position - joint.position, push)
    return force, moment


def _pin_wrenches(equations: Equations) -> list[tuple[Pin, list[Wrench]]]:
    multipliers = equations.multipliers
    return [
        (pin, pin.wrenches(multipliers[i : i + len(pin.equations)]))
        for i, pin in equations.pins.items()
    ]


def _pushed_somewhere(zero: sp.Expr, own: set[str], frames: Sequence[Frame]) -> set[str]:
    """Name those of ``own`` on which a constraint pushes at an unknown place.

    A constraint on one joint's coordinate alone, such as ``theta - omega*t``, acts at that joint.
    One on rates pushes only on the coordinates whose rates it holds.
    """
    with_rates = [x.expr for x in variables_in(zero) if isinstance(x, sp.Derivative)]
    used = {*map(name_of, with_rates or functions_in(zero))}
    if len(used) == 1 and is_joint_coordinate(min(used), frames):
        return set()
    return own & used


def _unplaced_constraints(
    states: States,
    own: set[str],
    frames: Sequence[Frame],
    bodies: tuple[Body, ...],
    loads: tuple[Load, ...],
) -> Iterator[str]:
    """Find constraint forces on the free body whose point of action the model does not give."""
    equations = states.equations
    pinned = {first + i for first, pin in equations.pins.items() for i in range(len(pin.equations))}
    for i, zero in enumerate([*equations.constraints, *equations.velocity_constraints]):
        if any(holds_length(zero, p) for p in equations.euler_parameters):
            continue  # their length moves nothing, so holding it takes no force
        used = _pushed_somewhere(zero, own, frames)
        if used and i not in pinned and not takes_no_force(states, i, bodies, loads):
            yield (
                f"constraint {i} pushes on {listing(sorted(used))}, but does not say where; close "
                "the loop with md.Pin, or read its own force from the multipliers"
            )


def _engaged_constraints(states: States, own: set[str], frames: Sequence[Frame]) -> Iterator[str]:
    """The same for those that an event has added, if they push at any of these times."""
    engaged = states._solution.engaged_constraints
    if not engaged:
        return
    multipliers = np.atleast_2d(states.multipliers)[:, -len(engaged) :]
    for zero, push in zip(engaged, multipliers.T, strict=True):
        if push.any() and (used := _pushed_somewhere(zero, own, frames)):
            yield (
                f"a constraint that an event engages pushes on {listing(sorted(used))}, but does "
                "not say where; ask at times before it holds, or read its force from the "
                "multipliers. A Pin of the equations may be released and engaged freely"
            )


def _hidden_links(
    joint: Frame, own: set[str], bodies: Sequence[Body], wrenches: Sequence[Wrench]
) -> Iterator[str]:
    """Find bodies and loads that move with the free body, though they are not built on it."""
    own = own - coordinates_moving([joint.parent or world])
    places = [(f"body {body.name or i}", body.frame) for i, body in enumerate(bodies)]
    places += [("a load or a pin", wrench.frame) for wrench in wrenches]
    for what, frame in places:
        if frame.descends_from(joint):
            continue
        if shared := own & coordinates_moving([frame]):
            yield (
                f"{what} moves with {listing(sorted(shared))}, but is not built on this frame, so "
                "a force passes between them at an unknown place. Build it on the joint's frame, "
                "or give it its own coordinates and join it with md.Pin"
            )
            return
