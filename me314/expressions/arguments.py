"""Turn what students write into the plain forms that the rest of the library uses."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from me314.errors import ModelError, listing, raise_faults
from me314.expressions.symbolic import (
    fold,
    identity,
    is_variable,
    name_of,
    partial,
    rate,
    rebuild,
    t,
    variables_in,
)
from me314.expressions.types import Name, Scalar, Signal, Values

ONLY_THE_PRESENT = (
    "an unknown function can have only the present time as its argument. Write a starting value "
    "as a symbol, and a function of position as a formula. A delay cannot be simulated"
)

_signal_numbers = itertools.count(1)


def is_signal(value: Any) -> bool:
    """Tell a Python function from SymPy's objects, some of which can be called too."""
    return callable(value) and not isinstance(value, sp.Basic | type)


def as_expression(value: Any, what: str = "this") -> sp.Expr:
    """Accept a number, an expression, a 1x1 matrix, an ``Eq`` (as left - right) or a signal.

    A signal becomes an unknown function of time that remembers its Python function.
    """
    if is_signal(value):
        return sp.Function(f"signal_{next(_signal_numbers)}", signal=staticmethod(value))(t)
    if isinstance(value, sp.Lambda):
        raise ModelError(f"{what} is a SymPy Lambda; call it to get a formula, as in f(md.t)")
    if isinstance(value, sp.Equality):
        value = value.lhs - value.rhs
    if isinstance(value, (sp.MatrixBase, np.ndarray)):
        if math.prod(value.shape) != 1:
            raise ModelError(f"{what} must be a scalar, not a matrix of shape {value.shape}")
        value = value.item() if isinstance(value, np.ndarray) else value[0]
    try:
        expression = sp.sympify(value, strict=True)
    except sp.SympifyError:
        expression = None
    if isinstance(expression, (sp.Gt, sp.Ge, sp.Lt, sp.Le)):
        gap = expression.gts - expression.lts
        raise ModelError(
            f"{what} must be a number or a SymPy expression, not {value!r:.60}. To keep an "
            f"inequality true, use a md.Contact whose gap is {gap!s:.60}; to switch on it, use "
            "sp.Piecewise"
        )
    if not isinstance(expression, sp.Expr):
        raise ModelError(f"{what} must be a number or a SymPy expression, not {value!r:.60}")
    return _worked_out(_Same(expression)) if expression.args else expression


def reserve_signal_name(name: str) -> None:
    """Keep new signals from taking the name of one that was made in another process."""
    number = int(name.removeprefix("signal_"))
    while next(_signal_numbers) < number:
        pass


@dataclass(frozen=True)
class _Same:
    """Equal only for the very same object. SymPy's own comparison walks the whole tree."""

    expression: sp.Expr

    def __eq__(self, other: Any) -> bool:
        return self.expression is other.expression

    def __hash__(self) -> int:
        return id(self.expression)


@lru_cache(maxsize=4096)
def _worked_out(key: _Same) -> sp.Expr:
    return fold(key.expression, _carry_out)


def _carry_out(node: sp.Basic, arguments: list[sp.Basic]) -> sp.Basic:
    """Work out what was left unevaluated, and refuse what needs the motion's past."""
    if isinstance(node, sp.SingularityFunction):
        x, start, power = map(as_expression, arguments)
        if power.is_negative:
            return sp.DiracDelta(x - start, -power - 1)
        return (x - start) ** power * sp.Heaviside(x - start, 1)
    if isinstance(node, sp.Subs):
        done = node.doit()
        if done.has(sp.Subs):
            raise ModelError(f"a rate at {node.point[0]} cannot be used: {ONLY_THE_PRESENT}")
        return fold(done, _carry_out)
    if isinstance(node, sp.Integral) and node.has(AppliedUndef):
        if not any(x.args[0] in node.variables for x in node.function.atoms(AppliedUndef)):
            raise ModelError(
                f"{node!s:.60} must be worked out first, as with .doit(). If it has no formula "
                "and is a potential, give its slope as a force"
            )
        raise ModelError(
            f"{node!s:.60} depends on the whole motion so far. Give it a coordinate z of its own: "
            "add z to q, with no mass, and pass velocity_constraints=[z.diff(t) - integrand]. "
            'See "A controller with a state of its own" in the manual\'s page on control'
        )
    if is_variable(node) and not isinstance(node, sp.Symbol):
        function = node.expr if isinstance(node, sp.Derivative) else node
        if len(function.args) != 1 or not function.args[0].is_Symbol:
            raise ModelError(f"{function!s:.60} cannot be used: {ONLY_THE_PRESENT}")
    if not isinstance(node, sp.Derivative) or is_variable(node):
        return rebuild(node, arguments)
    result = arguments[0]
    for variable in node.variables:
        result = rate(result) if name_of(variable) == t.name else partial(result, variable)
    return result


def as_list(values: Any) -> list[Any]:
    """Accept one thing, nothing, or any sequence, matrix or array of things."""
    if values is None:
        return []
    if isinstance(values, (list, tuple)):
        return list(values)
    if isinstance(values, np.ndarray):
        return values.ravel().tolist()
    if isinstance(values, sp.Equality) and isinstance(values.lhs, sp.MatrixBase):
        return list(values.lhs - values.rhs)
    many = isinstance(values, Iterable | sp.MatrixBase) and not isinstance(values, str)
    return list(values) if many else [values]


def as_column(values: Any, what: str = "each entry") -> sp.ImmutableMatrix:
    """Accept a list, a row or a column of expressions, and return a column."""
    items = [as_expression(value, what) for value in as_list(values)]
    return sp.ImmutableMatrix(len(items), 1, items)


def as_vector(values: Any, what: str = "a vector") -> sp.ImmutableMatrix:
    """Accept two or three components, and return three.

    >>> as_vector((1, 2)).T
    Matrix([[1, 2, 0]])
    """
    if is_signal(values):
        raise ModelError(f"{what} needs a Python function for each component, as in (push, 0)")
    column = as_column(values, f"each component of {what}")
    if len(column) not in (2, 3):
        raise ModelError(f"{what} needs 2 or 3 components, as in (0, -g), but has {len(column)}")
    return column if len(column) == 3 else sp.ImmutableMatrix([*column, 0])


def as_coordinates(q: Any) -> tuple[sp.Expr, ...]:
    """Accept one coordinate, or a list or a matrix of them, and check them."""
    items = as_list(q)
    faults = [
        f'{item} is not a function of time; make it with md.coordinates("{item}")'
        for item in items
        if not (isinstance(item, AppliedUndef) and len(item.args) == 1 and item.args[0].is_Symbol)
    ]
    faults += [
        f"{name} is listed twice" for name, k in Counter(map(name_of, items)).items() if k > 1
    ]
    raise_faults("these are not generalized coordinates", faults if items else ["q is empty"])
    return tuple(items)


def as_instances(values: Any, kind: type, what: str) -> tuple[Any, ...]:
    """Accept one object of a kind, or a list of them."""
    items = as_list(values)
    raise_faults(
        f"{what} must be a list of {kind.__name__} objects",
        [
            f"entry {i} is of type {type(item).__name__}"
            for i, item in enumerate(items)
            if not isinstance(item, kind)
        ],
    )
    return tuple(items)


def as_number(value: Any) -> float:
    """Return the value as a float, or NaN if it is not a real number.

    An array or a matrix with one entry, such as SciPy's optimizers pass, counts as that entry.
    """
    if isinstance(value, float):
        return float(value)
    if isinstance(value, (np.ndarray, sp.MatrixBase)) and math.prod(value.shape) == 1:
        value = value[(0,) * len(value.shape)]
    try:
        return math.nan if isinstance(value, (str, complex)) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def as_state_values(given: Values, what: str, *orders: Sequence[Name]) -> dict[str, Scalar]:
    """Accept starting values as a dict or a list, and key them by name.

    A list follows the first of the ``orders`` that is as long as it is.

    >>> as_state_values([1, 2], "q0", ["x", "y"])
    {'x': 1, 'y': 2}
    """
    if isinstance(given, Mapping):
        return {name_of(key): value for key, value in given.items()}
    values = as_list(given)
    for order in orders:
        if len(order) == len(values):
            return dict(zip(map(name_of, order), values, strict=True))
    names = [name_of(x) for x in orders[0]]
    count = "1 value" if len(values) == 1 else f"{len(values)} values"
    raise ModelError(
        f"{what} has {count}, but needs {len(names)}: one for each of {listing(names)}"
    )


def as_parameters(params: Mapping[Any, Any] | None, faults: list[str]) -> dict[str, Any]:
    """Key the values by name, adding to ``faults`` where that fails.

    Each becomes a float, unless it is a Python function or a formula that holds variables.
    """
    if params is not None and not isinstance(params, Mapping):
        raise ModelError(f"params must be a dict such as {{m: 1.0}}, not {params!r:.60}")
    values: dict[str, Any] = {}
    for key, given in (params or {}).items():
        name = name_of(key)
        value = _as_value(given, f"the value of {name}")
        if isinstance(value, float) and not math.isfinite(value):
            faults.append(f"the value of {name} must be a finite real number, not {given!r:.60}")
        elif values.get(name, value) != value:
            faults.append(f"two symbols are both called {name} but differ in value; rename one")
        elif isinstance(key, sp.Symbol) and isinstance(value, float) and is_declared(key):
            faults += broken_assumptions(key, value)
        values[name] = value
    _refuse_circles(values)
    return values


def _as_value(given: Any, what: str) -> float | sp.Expr | Signal:
    if isinstance(given, (int, float)):
        return as_number(given)
    if is_signal(given):
        return given
    if isinstance(given, np.ndarray) and given.dtype == object:  # as ``K @ state`` gives
        given = as_expression(given, what)
    is_symbolic = isinstance(given, sp.Expr | sp.MatrixBase)
    if isinstance(given, sp.Lambda) or (is_symbolic and variables_in(given)):
        return as_expression(given, what)
    return as_number(given)


def _refuse_circles(values: Mapping[str, Any]) -> None:
    needs = {
        name: [identity(x)[0] for x in variables_in(value)]
        for name, value in values.items()
        if isinstance(value, sp.Expr)
    }
    if not needs:
        return
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = " needs ".join(reversed(error.args[1]))
        raise ModelError(f"the formulas in params go round in a circle: {circle}") from None


@lru_cache(maxsize=1024)
def is_declared(symbol: sp.Symbol) -> bool:
    """Tell whether a symbol was made with a sign, or as a whole number."""
    has_sign = symbol.is_extended_nonnegative or symbol.is_extended_nonpositive
    return bool(has_sign or symbol.is_integer)


def broken_assumptions(symbol: sp.Symbol, value: float) -> list[str]:
    """Return a fault if a value is not what its symbol was declared to be.

    SymPy has already used the declaration, as in ``sqrt(l**2) = l``. Zero passes for a positive
    symbol, such as a damping that is turned off: the formulas hold in that limit.

    >>> broken_assumptions(sp.Symbol("c", positive=True), 0.0)
    []
    """
    if value < 0 and symbol.is_extended_nonnegative:
        declared = "positive" if symbol.is_extended_positive else "nonnegative"
    elif value > 0 and symbol.is_extended_nonpositive:
        declared = "negative" if symbol.is_extended_negative else "nonpositive"
    elif symbol.is_integer and value % 1 > 0:
        declared = "integer"
    elif symbol.is_even and value % 2 == 1:
        declared = "even"
    elif symbol.is_odd and value % 2 == 0:
        declared = "odd"
    else:
        return []
    return [
        f"{symbol.name} is {value:g}, but was made with {declared}=True, and SymPy may have "
        "simplified the formulas with that; make the symbol with real=True instead"
    ]
