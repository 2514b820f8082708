"""Translate SymPy expressions into one CasADi graph, and do calculus on it there."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import casadi as ca
import sympy as sp
from sympy.logic.boolalg import Boolean

from me314.errors import ModelError
from me314.expressions.arguments import ONLY_THE_PRESENT, is_declared
from me314.expressions.display import brief
from me314.expressions.kinks import with_plain_sign
from me314.expressions.splines import Spline
from me314.expressions.symbolic import identity, is_variable, name_of, nodes, t
from me314.expressions.types import Signal
from me314.numerics.model.functions import (
    FUNCTIONS,
    SAFE_ARGUMENT,
    continued,
    function_of,
    has_an_end,
    has_limited_domain,
    multiply,
)
from me314.numerics.model.routine import column
from me314.numerics.model.switches import Switches, blend

#: The functions whose value can jump, and those whose slope alone can.
STEPS = (sp.Heaviside, sp.sign, sp.floor, sp.ceiling, sp.Mod, sp.frac, sp.Piecewise)
_KINKS = (sp.Abs, sp.Max, sp.Min)
#: The scope of a node that has the same graph in every branch.
_EVERYWHERE = -1

#: Pairs of a generalized speed, or of a name that has a formula, and what it stands for.
Speeds = Iterable[tuple[sp.Expr | str, sp.Expr]]


class _Translated(NamedTuple):
    value: ca.SX
    #: Whether some part has a limited domain, so that each branch needs its own copy.
    is_limited: bool
    #: Kept alive, because nodes and branches are remembered by their identity.
    node: sp.Basic
    branch: ca.SX | None


class Graph:
    """The variables of a model in CasADi, and the calculus that a derivation needs.

    Every other symbol that turns up becomes one of ``parameters``, and every other function of
    time one of ``inputs``, unless it is among the ``speeds``: pairs of a generalized speed and what
    it stands for. Each switch's level is one more variable.
    """

    def __init__(self, q: Sequence[sp.Expr], speeds: Speeds = ()) -> None:
        self.coordinate_count = len(q)
        self.t = ca.SX.sym("t")
        self.q, self.qdot, self.qddot = (ca.SX.sym(name, len(q)) for name in ("q", "v", "a"))
        self.parameters: dict[str, ca.SX] = {}
        self.inputs: dict[str, ca.SX] = {}
        self.signals: dict[str, Signal] = {}
        self.switches = Switches(self.scalar, self._varies)
        #: The symbols that the user made with assumptions, such as ``positive=True``.
        self.declared: set[sp.Symbol] = set()
        #: The formulas whose rates have been taken.
        self.differentiated: list[sp.Expr] = []
        #: The graph of each speed or formula that has been used, by name.
        self.meant: dict[str, ca.SX] = {}
        self.time_names = {name_of(time) for time in (t, q[0].args[0])}
        self._variables = {(name, -1): self.t for name in self.time_names}
        for order, vector in enumerate((self.q, self.qdot, self.qddot)):
            keys = [(name_of(coordinate), order) for coordinate in q]
            self._variables.update(zip(keys, ca.vertsplit(vector), strict=True))
        # Keyed by a node's id and, if its domain is limited, by the branch that it is in.
        self._done: dict[tuple[int, int], _Translated] = {}
        self._speeds = {name_of(speed): meaning for speed, meaning in speeds}
        if taken := sorted(self._speeds.keys() & {name for name, _ in self._variables}):
            raise ModelError(f"{taken[0]} is time or a coordinate, so it cannot be given a formula")

    def take(self, matrix: sp.MatrixBase | Sequence[sp.Expr] | sp.Expr) -> ca.SX:
        """Translate a matrix, a list (as a column) or one expression."""
        if isinstance(matrix, sp.MatrixBase) and matrix.cols > 1:
            cells = sorted(matrix.todok().items(), key=lambda cell: cell[0][::-1])
            rows, columns = ([int(place[i]) for place, _ in cells] for i in (0, 1))
            pattern = ca.Sparsity.triplet(*matrix.shape, rows, columns)
            return ca.SX(pattern, column([self.scalar(entry) for _, entry in cells]))
        if isinstance(matrix, sp.MatrixBase | Sequence):
            return column([self.scalar(entry) for entry in matrix])
        return self.scalar(matrix)

    def jacobian(self, f: ca.SX, x: ca.SX) -> ca.SX:
        """Return the partial derivatives of a column, one row for each entry."""
        return ca.jacobian(f, x) if f.numel() and x.numel() else ca.SX(f.shape[0], x.shape[0])

    def rate(self, f: ca.SX) -> ca.SX:
        """Return the time derivative of a column, leaving out its terms in the accelerations."""
        if not f.numel():
            return f
        return ca.jtimes(f, ca.vertcat(self.t, self.q), ca.vertcat(1, self.qdot))

    def stack(self, *blocks: ca.SX) -> ca.SX:
        """Put matrices one above the other."""
        return ca.vertcat(*blocks)

    def scalar(self, root: sp.Basic, branch: ca.SX | None = None) -> ca.SX:
        """Translate one expression, which matters only where ``branch`` is not zero."""
        scope = 0 if branch is None else branch.element_hash()

        def known(node: sp.Basic) -> _Translated | None:
            return self._done.get((id(node), _EVERYWHERE)) or self._done.get((id(node), scope))

        stack = [root]
        while True:
            node = stack[-1]
            if found := known(node):
                stack.pop()
                if not stack:
                    return found.value
                continue
            if is_variable(node) or not node.args:
                value, is_limited = self._leaf(node), False
            elif isinstance(node, sp.Mul) and (plain := with_plain_sign(node)) is not None:
                value, is_limited = self.scalar(plain, branch), True
            elif isinstance(node, sp.Integral | sp.Sum | sp.Product):
                raise ModelError(f"{brief(node)} cannot be evaluated; work it out with .doit()")
            elif _branches(node):
                value, is_limited = self._branching(node, branch), True
            elif waiting := [argument for argument in node.args if not known(argument)]:
                stack += waiting
                continue
            else:
                parts = [part for part in map(known, node.args) if part]
                value = self._smooth(node, [part.value for part in parts], branch)
                is_limited = has_limited_domain(node) or any(part.is_limited for part in parts)
            place = id(node), scope if is_limited else _EVERYWHERE
            self._done[place] = _Translated(value, is_limited, node, branch)

    def _smooth(self, node: sp.Basic, arguments: list[ca.SX], branch: ca.SX | None) -> ca.SX:
        """Apply a node that does not switch to its translated arguments."""
        if not has_limited_domain(node):
            return function_of(node)(*arguments)
        if branch is not None:  # or a NaN in the unused branch spoils derivatives
            arguments[0] = ca.if_else(branch, arguments[0], SAFE_ARGUMENT[type(node)])
        if has_an_end(node) and self.switches.govern(arguments[0]):
            return continued(node, arguments, self.switches.is_past_an_edge(arguments[0]))
        return function_of(node)(*arguments)

    def _leaf(self, node: sp.Basic) -> ca.SX:
        if not is_variable(node):
            if not node.is_extended_real:
                raise ModelError(f"an expression holds {node}, which is not a real number")
            return ca.SX(float(node))
        name, order = key = identity(node)
        if isinstance(node, sp.Symbol):
            if is_declared(node):
                self.declared.add(node)
        elif not {*map(name_of, node.free_symbols)} <= self.time_names:
            raise ModelError(f"{brief(node)} cannot be used: {ONLY_THE_PRESENT}")
        if name in self._speeds and order < 2:
            speed = self.meant[name] = self.scalar(self._speeds[name])
            if order == 1:
                self.differentiated.append(self._speeds[name])
                return self.rate(speed) + ca.jtimes(speed, self.qdot, self.qddot)
            return speed
        if name in self._speeds:
            return self._higher_rate(node, name, order)
        if key not in self._variables:
            if order > 0:
                raise ModelError(
                    f"{name_of(node)} is neither a coordinate's rate nor acceleration. List {name} "
                    "in q, or give it a formula that is not a plain number; the rate of an input "
                    "needs a symbol of its own"
                )
            self._variables[key] = ca.SX.sym(name)
            (self.inputs if order == 0 else self.parameters)[name] = self._variables[key]
            if hasattr(node, "signal"):
                self.signals[name] = node.signal
        return self._variables[key]

    def _higher_rate(self, node: sp.Basic, name: str, order: int) -> ca.SX:
        """Differentiate a formula twice or more, as feedforward does a path."""
        value = self.meant[name] = self.scalar(self._speeds[name])
        others = ca.vertcat(self.q, self.qdot, *self.inputs.values())
        if ca.depends_on(value, others) or self.switches.govern(value):
            raise ModelError(
                f"{name_of(node)} cannot be worked out, because {name} depends on more than time "
                "or has a switch. Give that rate a symbol and a formula of its own"
            )
        for _ in range(order):
            value = self.rate(value)
        return value

    def _varies(self, x: ca.SX) -> bool:
        return ca.depends_on(x, ca.vertcat(self.t, self.q, self.qdot, *self.inputs.values()))

    def _branching(self, node: sp.Basic, branch: ca.SX | None) -> ca.SX:
        side, floor = self.switches.side, self.switches.floor
        first = node.args[0]

        def within(weight: ca.SX, value: sp.Basic) -> ca.SX:
            return self.scalar(value, weight if branch is None else branch * weight)

        match node:
            case sp.Heaviside():
                return side(first).heaviside(self.scalar(node.args[1]))
            case sp.sign():
                return side(first).sign
            case sp.Abs():
                return side(first).sign * self.scalar(first, branch)
            case sp.Max() | sp.Min():
                other = node.func(*node.args[1:], evaluate=False)
                ahead = first - other if isinstance(node, sp.Max) else other - first
                weight = side(ahead).heaviside(0.5)
                return blend(weight, self.scalar(first, branch), self.scalar(other, branch))
            case Spline():
                return self.switches.spline(node, self.scalar(first, branch), branch)
            case sp.floor():
                return floor(first)
            case sp.ceiling():
                return -floor(-first)
            case sp.Mod() | sp.frac():
                period = node.args[1] if isinstance(node, sp.Mod) else sp.S.One
                return self.scalar(first, branch) - self.scalar(period) * floor(first, period)
            case sp.Piecewise():
                values = [piece.args[0] for piece in node.args]
                may_have_no_value = any(map(has_limited_domain, nodes(values)))
                total, left = ca.SX(0), ca.SX(1)
                for value, condition in node.args:
                    weight = left * self.truth(condition, at_points=may_have_no_value)
                    total += blend(weight, within(weight, value), 0)
                    left -= weight
                return total + ca.if_else(left > 0, ca.SX.nan(), 0)
        factors = sp.Mul.make_args(node)
        if spikes := [factor for factor in factors if isinstance(factor, sp.DiracDelta)]:
            return _vanishing(spikes[0], factors)
        weight = FUNCTIONS[sp.Mul](*(self.scalar(f) for f in factors if _is_step(f)))
        others = [within(weight, factor) for factor in factors if not _is_step(factor)]
        return blend(weight, FUNCTIONS[sp.Mul](ca.SX(1), *others), 0)

    def truth(self, condition: Boolean, at_points: bool = False) -> ca.SX:
        """Return 1 where the condition holds and 0 where it does not.

        An equality holds while its switch stays on its edge. With ``at_points`` it also holds at an
        instant, as it must where it keeps a formula from dividing by zero.
        """
        truth = partial(self.truth, at_points=at_points)
        match condition:
            case sp.And():
                return reduce(multiply, map(truth, condition.args))
            case sp.Or():
                return 1 - reduce(multiply, (1 - truth(part) for part in condition.args))
            case sp.Not():
                return 1 - truth(condition.args[0])
            case sp.Eq() | sp.Ne():
                equal = self._is_zero(condition.lhs - condition.rhs, at_points)
                return equal if isinstance(condition, sp.Eq) else 1 - equal
            case sp.Gt() | sp.Ge() | sp.Lt() | sp.Le():
                at_zero = float(isinstance(condition, sp.Ge | sp.Le))
                return self.switches.side(condition.gts - condition.lts).heaviside(at_zero)
            case sp.ITE() | sp.Xor() | sp.Implies():
                return truth(condition.to_nnf(simplify=False))
        return ca.SX(float(bool(condition)))

    def _is_zero(self, x: sp.Expr, at_points: bool) -> ca.SX:
        base, power = x.as_base_exp()
        if power == sp.S.Half:  # a distance, such as a spring's length, has no other side
            return ca.eq(self.scalar(x), 0)
        if power.is_Integer and power > 0:
            x = base
        is_held = self.switches.side(x).is_zero
        return ca.fmax(is_held, ca.eq(self.scalar(x), 0)) if at_points else is_held


def _is_step(node: sp.Basic) -> bool:
    return isinstance(node, sp.Heaviside)


def _branches(node: sp.Basic) -> bool:
    if isinstance(node, sp.Mul):
        return any(isinstance(factor, sp.Heaviside | sp.DiracDelta) for factor in node.args)
    return isinstance(node, (*STEPS, *_KINKS, sp.DiracDelta, Spline))


def _vanishing(spike: sp.DiracDelta, factors: Sequence[sp.Expr]) -> ca.SX:
    """Accept ``x**k DiracDelta(x)``, which SymPy's ``diff`` leaves behind and which is zero."""
    x, order = spike.args[0], (*spike.args, 0)[1]
    for base, power in (factor.as_base_exp() for factor in factors):
        if power.is_number and power > order and sp.cancel(base / x).is_number:
            return ca.SX(0)
    raise ModelError(
        f"DiracDelta({brief(x)}) is an impulse, which has no value; use md.pulse or a md.Contact"
    )
