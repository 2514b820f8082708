"""Solve a model for its accelerations and multipliers, inside the graph.

The matrix ``[[M, A'], [A, 0]]`` is factored as ``L D L'`` with no pivoting. Three things make that
safe. ``A' A`` is added to ``M``, which changes no solution but gives inertia to every direction
that a constraint holds. Each row of ``A`` is eliminated right after the last coordinate that it
involves, which also keeps a long chain's factors sparse. And rows that the others imply are turned
off in the mode, by a choice made with numbers and renewed when it degrades.

Closed contacts come and go, so they are not built in. A kernel has some *slots*, and the mode
says which row fills each.

Sliding friction is proportional to a normal force that is not yet known, which would spoil the
symmetry. So the response to each slot's friction is found apart, and then added in.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import casadi as ca
import numpy as np

from me314.numerics.model.instant import Instant
from me314.numerics.model.mode import EMPTY, Mode
from me314.numerics.model.model import Model
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import span
from me314.numerics.tolerances import NO_INERTIA, STRAIGHT

#: A kernel of at most this many operations is searched for terms that it computes twice. That
#: would delay the first run of a larger one.
SMALL_KERNEL = 700


def kernel_for(model: Model, mode: Mode) -> Kernel:
    """Return a kernel with room for the held rows. Sizes double, so that few are built."""
    needed = len(mode.held_rows(model.rows))
    size = 2 if needed else 0
    while size < needed:
        size *= 2
    return model.built(Kernel, min(size, model.setting.slot_count))


def projected(instant: Instant) -> Instant:
    """Return the instant moved back onto its constraints and closed contacts."""
    kernel = kernel_for(instant.model, instant.mode)
    if not kernel.is_constrained:
        return instant
    return instant.at(kernel.projection(instant.y, instant.setting)[0])


def with_curved_constraints_met(instant: Instant) -> Instant:
    """Mend the rates after a jump, which meets a constraint exactly only if that is linear in them.

    The equation of a controller's state often is not.
    """
    if not instant.model.built(_has_curved_constraint):
        return instant
    free = instant.with_mode(replace(instant.mode, closed=(), rubs=(), stuck=(), carried=()))
    return instant.with_qdot(projected(projected(free)).qdot)


def _has_curved_constraint(model: Model) -> bool:
    return _is_curved(model, model.rows.nonholonomic)


def has_curved_switch(model: Model) -> bool:
    """Tell whether any switch's argument is not linear in the rates."""
    return _is_curved(model, model.rows.switches)


def _is_curved(model: Model, rows: range) -> bool:
    """Tell whether any of some rows is not linear in the rates."""
    slopes = model.rows.gradient[span(rows), :]
    return bool(slopes.numel()) and ca.depends_on(slopes, model.graph.qdot)


class Kernel:
    """The routines that step a model while at most ``size`` of its rows are held."""

    def __init__(self, model: Model, size: int) -> None:
        self.model, self.size = model, size
        self._count = count = len(model.rows.constraints)
        self.is_constrained = bool(size or count)
        self._slots = ca.vertsplit(model.setting.slots)[:size] if size else []
        mass, force = ca.triu2symm(ca.triu(model.mass)), model.force
        rows, bias = self._held(model.rows.gradient), self._held(model.rows.bias)
        if count:
            weights = _weights(mass, rows[:count, :], model.euler_places)
            weighted = rows[:count, :].T @ ca.diag(weights)
            mass = mass + weighted @ rows[:count, :]
            force = force - weighted @ bias[:count, :]
        self._factor(mass, rows)
        self._has_friction = bool(size and model.rows.slips)
        if self._has_friction:
            self.qddot, self._multipliers = self._solve_with_friction(force, -bias)
        else:
            self.qddot, self._multipliers = self._solve(force, -bias)

    @cached_property
    def _friction_ratios(self) -> ca.SX:
        """The matrix that takes the normal forces to the forces along the slips."""
        rows = self.model.rows
        ratios = ca.SX(len(rows.slips), len(rows.gaps))
        for contact, rub in self.model.setting.rubs.items():
            slips = rows.slips_of[contact]
            places = [row - rows.slips.start for row in slips]
            ratios[places, contact] = rub.friction_ratios(rows.value[slips])
        return ratios

    def _solve_with_friction(self, force: ca.SX, demand: ca.SX) -> tuple[ca.SX, ca.SX]:
        rows, carried = self.model.rows, self.model.setting.carried
        # The generalized force of each contact's friction, for a unit normal force.
        rubbing = self._friction_ratios.T @ rows.gradient[span(rows.slips), :]
        force = force + (rows.gradient[span(rows.gaps), :] + rubbing).T @ carried
        qddot, multipliers = self._solve(force, demand)
        slots = self._slots[: len(rows.gaps)]  # the gaps come first in the slots
        no_demand = ca.SX.zeros(demand.numel())
        effects = [self._solve(pick(slot, rows.gaps, rubbing).T, no_demand) for slot in slots]
        on_qddot, on_multipliers = (ca.horzcat(*parts) for parts in zip(*effects, strict=True))
        own = slice(self._count, self._count + len(slots))
        normal = ca.solve(ca.SX.eye(len(slots)) - on_multipliers[own, :], multipliers[own])
        return qddot + on_qddot @ normal, multipliers + on_multipliers @ normal

    def _held(self, rows: ca.SX) -> ca.SX:
        """Pick the enforced constraints' rows, then the row in each slot."""
        model, picked = self.model, [ca.SX(0, rows.shape[1])]
        if self._count:
            picked.append(ca.diag(model.setting.enforced) @ rows[: self._count, :])
        closable = model.rows.closable
        picked += [pick(slot, closable, rows[closable, :]) for slot in self._slots]
        return ca.vertcat(*picked)

    def _factor(self, mass: ca.SX, rows: ca.SX) -> None:
        n = mass.shape[0]
        mass = ca.project(mass, mass.sparsity() + ca.Sparsity.diag(n))
        # When each coordinate is eliminated, and when each row is: the slots come last of all.
        coordinate_turns = np.argsort(mass.sparsity().amd()).astype(float)
        row_turns = np.where(np.arange(rows.shape[0]) < self._count, -1.0, n)
        row, coordinate = (np.array(index, dtype=int) for index in rows.sparsity().get_triplet())
        np.maximum.at(row_turns, row, coordinate_turns[coordinate] + 0.5)
        turns = np.concatenate([coordinate_turns, row_turns])
        self._order = np.argsort(turns, kind="stable").tolist()
        whole = mass
        if rows.shape[0]:
            is_on = column([self.model.setting.enforced, *(slot != EMPTY for slot in self._slots)])
            whole = ca.blockcat(mass, rows.T, rows, ca.diag(is_on - 1))
        self._factors = ca.ldl(whole[self._order, self._order], False)

    def _solve(self, force: ca.SX, demand: ca.SX) -> tuple[ca.SX, ca.SX]:
        """Solve ``mass @ x = force + rows.T @ p`` and ``rows @ x = demand``."""
        n = force.shape[0]
        both = ca.ldl_solve(ca.densify(ca.vertcat(force, demand))[self._order], *self._factors)
        both = both[np.argsort(self._order).tolist()]
        return both[:n], -both[n:, :]

    @property
    def pivots(self) -> ca.SX:
        """The diagonal ``D`` of ``L D L'``. Its product is 0 at singular poses."""
        return self._factors[0]

    def acceleration_under(self, force: ca.SX) -> ca.SX:
        """Return the acceleration that one more generalized force would add."""
        return self._solve(force, ca.SX.zeros(self._count + self.size))[0]

    def is_held(self, row: int) -> ca.SX:
        """Return 1 while the row is in a slot, and 0 while it is not."""
        return sum((slot == row for slot in self._slots), ca.SX(0))

    @cached_property
    def pushes(self) -> ca.SX:
        """The force along every row."""
        others = ca.DM(list(range(self._count, self.model.rows.count)))
        pushes = ca.SX.zeros(others.numel())
        for i, slot in enumerate(self._slots, self._count):
            pushes += where(slot == others, self._multipliers[i])
        pushes = column([self._multipliers[: self._count, :], pushes])
        if self._has_friction:
            rows = self.model.rows
            pushes[span(rows.gaps)] += self.model.setting.carried
            pushes[span(rows.slips)] += self._friction_ratios @ pushes[span(rows.gaps)]
        return pushes

    @cached_property
    def slope(self) -> ca.SX:
        """The state's time derivative."""
        graph = self.model.graph
        return column([1, graph.qdot, self.qddot, ca.SX.zeros(len(graph.inputs))])

    @cached_property
    def increment(self) -> Routine:
        """The slope times a step ``h``, and the pivots."""
        h = ca.SX.sym("h")
        outputs = [h * self.slope, self.pivots]
        if ca.n_nodes(self.qddot) <= SMALL_KERNEL:
            outputs = ca.cse(outputs)
        return self.model.routine(outputs, h)

    @cached_property
    def stiffness(self) -> Routine:
        """The exact Jacobian of the slope with respect to the state."""
        return self.model.routine([ca.jacobian(self.slope, self.model.state)])

    @cached_property
    def response(self) -> Routine:
        """The accelerations, every row's multiplier, and the constraints' generalized force."""
        held = span(self.model.rows.constraints)
        reaction = self.model.rows.gradient[held, :].T @ self.pushes[held, :]
        return self.model.routine([self.qddot, self.pushes, reaction])

    @cached_property
    def projection(self) -> Routine:
        """The state moved back onto the constraints and closed contacts, by one Newton step."""
        model, rows = self.model, self.model.rows
        no_force = ca.SX.zeros(len(model.names))
        shift = self._solve(no_force, -self._held(rows.choose(ca.SX(0), rows.value)))[0]
        drift = self._held(rows.rate)
        jump = self._solve(no_force, -drift)[0]
        if self.size and has_curved_switch(model):
            jump = self._solve(no_force, -self._mendable(drift, jump))[0]
        change = column([0, shift, jump, ca.SX.zeros(len(model.graph.inputs))])
        return model.routine([model.state + change])

    def _mendable(self, drift: ca.SX, jump: ca.SX) -> ca.SX:
        """Leave out the drift of each slot whose slope would change during the jump.

        A stuck ``x + v**2`` has no slope at ``v = 0``. Next to that, Newton's step would turn a
        rounding error into any speed at all.
        """
        qdot, slopes = self.model.graph.qdot, self._held(self.model.rows.gradient)
        surprise = (ca.substitute(slopes, qdot, qdot + jump) - slopes) @ jump
        surprise[: self._count] = 0
        return where(ca.densify(ca.fabs(surprise) <= STRAIGHT * ca.fabs(drift)), ca.densify(drift))


def pick(slot: ca.SX, numbers: Sequence[int], candidates: ca.SX) -> ca.SX:
    """Return the row of the candidates whose number is in the slot, or zeros if none is."""
    chosen = ca.repmat(slot == ca.DM(list(numbers)), 1, candidates.shape[1])
    return ca.sum1(where(ca.project(chosen, candidates.sparsity()), candidates))


def _weights(mass: ca.SX, rows: ca.SX, euler_places: list[list[int]]) -> ca.SX:
    """Weigh each row so that the inertia it adds is about what is there already.

    Where a row ties a light body to a heavy one, take the geometric mean. Too little would lose
    the light body's acceleration to rounding, and too much would lose its inertia.

    Euler parameters share their inertia, because one that is nearly 1 has almost none of its own.
    """
    inertia = ca.densify(ca.diag(mass))
    for places in euler_places:
        inertia[places] = ca.sum1(inertia[places]) / len(places)
    total = ca.sum1(inertia)
    inertia = ca.if_else(inertia > NO_INERTIA * total, inertia, ca.if_else(total, total, 1))
    mobility = ca.densify(rows**2 @ (1 / inertia))
    heaviness = ca.densify(rows**2 @ inertia)
    return where(mobility, ca.sqrt(heaviness / mobility) / ca.densify(ca.sum2(rows**2)))


def where(condition: ca.SX, value: ca.SX) -> ca.SX:
    """Return the value where the condition holds and zero elsewhere, even if it is NaN there."""
    return ca.SX.binary(ca.OP_IF_ELSE_ZERO, condition, value)
