"""Solve a model for its accelerations and multipliers, inside the graph.

The matrix ``[[M, A'], [A, 0]]`` is factored as ``L D L'`` with no pivoting. Three things make that
safe. ``A' A`` is added to ``M``, which changes no solution but gives inertia to every direction
that a constraint holds. Each row of ``A`` is eliminated right after the last coordinate that it
involves, which also keeps a long chain's factors sparse. And rows that the others imply are turned
off in the setting, by a choice made with numbers and renewed when it degrades.

Closed contacts come and go, so they are not built in. A kernel has some *slots*, and the setting
says which row fills each.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np

from me314.numerics.graph import column
from me314.numerics.model import Model
from me314.numerics.program import Routine
from me314.numerics.switches import STUCK

#: An inertia this small, relative to the sum of all, is rounding error on a true zero.
NO_INERTIA = 1e-20


def kernel_for(model: Model, slots: np.ndarray) -> Kernel:
    """Return a kernel with room for the closed rows. Sizes double, so that few are built."""
    closed = int(np.count_nonzero(slots >= 0))
    size = min(len(slots), max(2, 1 << (closed - 1).bit_length())) if closed else 0
    if size not in model.kernels:
        model.kernels[size] = Kernel(model, size)
    return model.kernels[size]


class Kernel:
    """The routines that step a model while at most ``size`` of its rows are closed."""

    def __init__(self, model: Model, size: int) -> None:
        self.model, self.size = model, size
        self.is_constrained = bool(size or model.constraints.stop)
        #: Whatever steps this kernel keeps its arrays and programs here, from run to run.
        self.tools: dict[type, Any] = {}
        self._slots = ca.vertsplit(model.slots)[:size] if size else []
        self._on = column([model.enforced, *(slot >= 0 for slot in self._slots)])
        rows, count = self._held(model.gradient), model.constraints.stop
        mass, force, bias = ca.triu2symm(ca.triu(model.mass)), model.force, self._held(model.bias)
        if count:
            weighted = rows[:count, :].T @ ca.diag(_weights(mass, rows[:count, :]))
            mass, force = mass + weighted @ rows[:count, :], force - weighted @ bias[:count, :]
        self._factor(mass, rows)
        self.qddot, self._multipliers = self._solve(force, -bias)

    def tool(self, kind: Any) -> Any:
        """Return this kernel's one instance of a class."""
        if kind not in self.tools:
            self.tools[kind] = kind(self)
        return self.tools[kind]

    def _held(self, rows: ca.SX) -> ca.SX:
        """Pick the enforced constraints' rows, then the row in each slot."""
        model = self.model
        picked = (
            [ca.diag(model.enforced) @ rows[model.constraints, :]] if model.constraints.stop else []
        )
        for slot in self._slots:
            chosen = ca.repmat(slot == ca.DM(model.closable), 1, rows.shape[1])
            candidates = rows[model.closable, :]
            picked.append(ca.sum1(_where(ca.project(chosen, candidates.sparsity()), candidates)))
        return ca.vertcat(ca.SX(0, rows.shape[1]), *picked)

    def _factor(self, mass: ca.SX, rows: ca.SX) -> None:
        n, count = mass.shape[0], self.model.constraints.stop
        mass = ca.project(mass, mass.sparsity() + ca.Sparsity.diag(n))
        turn = np.argsort(mass.sparsity().amd()).astype(float)
        after = np.where(np.arange(rows.shape[0]) < count, -1.0, n)
        row, coordinate = (np.array(index, dtype=int) for index in rows.sparsity().get_triplet())
        np.maximum.at(after, row, turn[coordinate] + 0.5)
        self._order = np.argsort(np.concatenate([turn, after]), kind="stable").tolist()
        whole = mass
        if rows.shape[0]:
            whole = ca.blockcat(mass, rows.T, rows, ca.diag(self._on - 1))
        self._factors = ca.ldl(whole[self._order, self._order], False)

    def _solve(self, force: ca.SX, demand: ca.SX) -> tuple[ca.SX, ca.SX]:
        """Solve ``mass @ x = force + rows.T @ p`` and ``rows @ x = demand``."""
        n = force.shape[0]
        both = ca.ldl_solve(ca.densify(ca.vertcat(force, demand))[self._order], *self._factors)
        both = both[np.argsort(self._order).tolist()]
        return both[:n], -both[n:, :]

    @cached_property
    def _pushes(self) -> ca.SX:
        """The multiplier of every row; zero for one that is open."""
        model = self.model
        count = model.constraints.stop
        rows = ca.DM(list(range(count, model.value.numel())))
        pushes = ca.SX.zeros(rows.numel())
        for i, slot in enumerate(self._slots, count):
            pushes += _where(slot == rows, self._multipliers[i])
        return column([self._multipliers[:count, :], pushes])

    @cached_property
    def slope(self) -> ca.SX:
        """The state's time derivative."""
        graph = self.model.graph
        return column([1, graph.qdot, self.qddot, ca.SX.zeros(len(graph.inputs))])

    @cached_property
    def increment(self) -> Routine:
        """The slope times a step ``h``, and the pivots, whose product is 0 at singular poses."""
        h = ca.SX.sym("h")
        return self.model.routine([h * self.slope, self._factors[0]], h)

    @cached_property
    def stiffness(self) -> Routine:
        """The exact Jacobian of the slope with respect to the state."""
        return self.model.routine([ca.jacobian(self.slope, self.model.state)])

    @cached_property
    def response(self) -> Routine:
        """The accelerations, every row's multiplier, and the constraints' generalized force."""
        model, rows = self.model, self.model.constraints
        reaction = model.gradient[rows, :].T @ self._pushes[rows, :]
        return model.routine([self.qddot, self._pushes, reaction])

    @cached_property
    def projection(self) -> Routine:
        """The state moved back onto the constraints and closed contacts, by one Newton step."""
        model, rest = self.model, ca.SX.zeros(len(self.model.names))
        misfit = ca.if_else(ca.DM(model.holds_rates.astype(float)), 0, model.value)
        moves = [self._solve(rest, -self._held(x))[0] for x in (misfit, model.rate)]
        return model.routine(
            [model.state + column([0, *moves, ca.SX.zeros(len(model.graph.inputs))])]
        )

    @cached_property
    def guards(self) -> Routine:
        """What must stay positive: each gap (its force, if closed), then each switch's room."""
        model = self.model
        guards = model.value[model.gaps, :]
        if self.size and guards.numel():
            rows = ca.DM(list(range(model.gaps.start, model.gaps.stop)))
            closed = sum(slot == rows for slot in self._slots)
            guards = ca.if_else(closed, self._pushes[model.gaps], guards)
        below, above = [], []
        for i, switch in enumerate(model.graph.switches):
            fall, rise = switch.room()
            if self.size and (row := model.switches.start + i) in model.closable:
                fall = ca.if_else(switch.level == STUCK, model.grip[i] - self._pushes[row], fall)
                rise = ca.if_else(switch.level == STUCK, model.grip[i] + self._pushes[row], rise)
            below.append(fall)
            above.append(rise)
        room = column(below + above)  # NaN inside a branch that is not in use
        return model.routine([column([guards, ca.if_else(ca.fabs(room) >= 0, room, 1)])])


def _weights(mass: ca.SX, rows: ca.SX) -> ca.SX:
    """Weigh each row so that the inertia it adds is no more than what is there already."""
    inertia = ca.densify(ca.diag(mass))
    total = ca.sum1(inertia)
    inertia = ca.if_else(inertia > NO_INERTIA * total, inertia, ca.if_else(total, total, 1))
    mobility = ca.densify(rows**2 @ (1 / inertia))
    return _where(mobility, 1 / mobility)


def _where(condition: ca.SX, value: ca.SX) -> ca.SX:
    """Return the value where the condition holds and zero elsewhere, even if it is NaN there."""
    return ca.SX.binary(ca.OP_IF_ELSE_ZERO, condition, value)
