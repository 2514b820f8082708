"""Check that some bodies and loads explain the motion that was simulated."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from me314 import numerics
from me314.bodies import Body
from me314.derive.virtual_work import VirtualWorkEquations
from me314.equations import Equations
from me314.errors import listing
from me314.expressions.calculus import AnyMatrix
from me314.expressions.symbolic import dot, name_of, partial
from me314.frames import Frame, coordinates_moving, world
from me314.loads import Load
from me314.reactions.contacts import generalized_force

if TYPE_CHECKING:
    from me314.states import States

#: Two forces agree if they differ by less than this share of their usual size.
AGREEMENT = 1e-6
#: A force is only rounding if it is this share of the largest term in the equations.
ROUNDING = 1e-12
#: Equations are also compared at this many states near the run. A load may vanish on the run alone.
TRIALS = 8
#: How far those states are from the run: enough to turn a link well, in radians.
REACH = 0.5


def static_friction(
    states: States, bodies: tuple[Body, ...], loads: tuple[Load, ...]
) -> Iterator[str]:
    """Find a force that holds something still. Its formula, ``sign(0)``, does not give its size."""
    equations = states.equations
    residuals = _both_residuals(equations, bodies, loads, states._meanings)
    t, _, _, qddot = _rows(states)
    on_edge = states._solution.on_edge(t)
    needed, at_no_acceleration = (
        np.hsplit(states._evaluate(residuals, x), 2)[0] for x in (qddot, np.zeros_like(qddot))
    )
    supplied = np.atleast_2d(states.constraint_forces)
    for number in range(len(states.contacts)):
        supplied = supplied + generalized_force(states, number)
    size = np.abs([at_no_acceleration, supplied]).max()
    is_held = np.any(list(on_edge.values()), axis=0)
    for x, missing in zip(equations.q, (needed - supplied).T, strict=True):
        if (is_held & (np.abs(missing) > AGREEMENT * size)).any():
            yield (
                f"friction holds {name_of(x)} still at some of these times, and its formula does "
                "not give the force then; ask at times when it slides"
            )


def takes_no_force(
    states: States, number: int, bodies: tuple[Body, ...], loads: tuple[Load, ...]
) -> bool:
    """Tell a velocity constraint that only reads the motion, as a controller's equation does."""
    equations = states.equations
    if number < len(equations.constraints):
        return False
    zero = equations.velocity_constraints[number - len(equations.constraints)]
    gradient = sp.Matrix([partial(zero, dot(x)) for x in equations.q])
    push = states[equations.multipliers[number] * gradient]
    residuals = _both_residuals(equations, bodies, loads, states._meanings)
    qddot = _rows(states)[-1]
    terms = [states._evaluate(residuals, np.full_like(qddot, x)) for x in (0, np.abs(qddot).max())]
    return bool(np.abs(push).max() <= ROUNDING * np.abs(terms).max())


def unexplained_forces(
    states: States, joint: Frame, bodies: tuple[Body, ...], loads: tuple[Load, ...]
) -> Iterator[str]:
    """Compare the simulated equations with those that the bodies and the loads would give.

    A force on a coordinate before the joint, such as a cart's spring, may be left out if nothing
    beyond the joint changes it: then it acts outside the free body.
    """
    equations = states.equations
    if not equations.from_lagrangian and (bodies, loads) == (equations.bodies, equations.loads):
        return
    residuals = _both_residuals(equations, bodies, loads, states._meanings)
    t, q, qdot, qddot = _rows(states)
    random = np.random.default_rng(0)
    near = random.integers(len(t), size=TRIALS)
    known = {name: values[near] for name, values in states._known.items()}
    changes = random.uniform(-REACH, REACH, (3, TRIALS, len(equations.q)))
    # Off the run a Python force is not known, and off its constraints a Lagrangian may be anything.
    if residuals.inputs or len(equations.multipliers):
        changes[:2] = 0

    def near_the_run(is_changed: np.ndarray | bool) -> np.ndarray:
        motion = np.array([q[near], qdot[near], qddot[near]]) + np.where(is_changed, changes, 0)
        pose, rates, accelerations = motion
        return residuals(
            t[near], pose, rates, states.params, accelerations, known, may_leave_data=True
        )

    def mismatch(table: np.ndarray) -> np.ndarray:
        simulated, described = np.hsplit(table, 2)
        return simulated - described

    is_own = _own_coordinates(equations, joint, bodies)
    on_run = residuals(t, q, qdot, states.params, qddot, states._known)
    off_run = near_the_run(True)
    table = np.vstack([on_run, off_run])
    changed_by_own = _largest(mismatch(off_run) - mismatch(near_the_run(~is_own)))
    unexplained = np.where(is_own, _largest(mismatch(table)), changed_by_own)
    differs = unexplained > AGREEMENT * _largest(np.hsplit(table, 2)[0])
    if names := [name_of(x) for x, wrong in zip(equations.q, differs, strict=True) if wrong]:
        yield (
            f"the bodies and loads do not give the simulated equation for {listing(names)}. Pass "
            "every body in bodies=, and in loads= a load for every force: gravity, each spring, "
            "and each generalized force"
        )


def _own_coordinates(equations: Equations, joint: Frame, bodies: tuple[Body, ...]) -> np.ndarray:
    """Tell which coordinates move only the free body. At a rigid joint, all of them count."""
    before = coordinates_moving([joint.parent or world])
    if coordinates_moving([joint]) <= before:
        return np.ones(len(equations.q), dtype=bool)
    beyond = [body.frame for body in bodies if body.frame.descends_from(joint)]
    own = coordinates_moving([joint, *beyond]) - before
    return np.array([name_of(x) in own for x in equations.q])


def _largest(table: np.ndarray) -> np.ndarray:
    """Return the greatest size in each column, passing over states outside the model's domain."""
    return np.abs(table).max(axis=0, initial=0, where=np.isfinite(table))


def _rows(states: States) -> list[np.ndarray]:
    """Return ``t``, ``q``, ``qdot`` and ``qddot``, each with a first axis over the times."""
    motion = [np.atleast_2d(x) for x in (states.q, states.qdot, states.qddot)]
    return [np.atleast_1d(states.t), *motion]


@lru_cache(maxsize=32)
def _both_residuals(
    equations: Equations, bodies: tuple[Body, ...], loads: tuple[Load, ...], meanings: tuple
) -> numerics.Evaluator:
    """Compile ``mass @ qddot - force`` for the equations, and then for the bodies and loads."""
    described = VirtualWorkEquations(q=equations.q, bodies=bodies, loads=loads)

    def build(graph: numerics.Graph) -> AnyMatrix:
        balances = [equations.balance(graph), described.balance(graph)]
        return graph.stack(*(x.mass @ graph.qddot - x.force for x in balances))

    return numerics.Evaluator(equations.q, build, meanings)
