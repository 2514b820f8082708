"""The values that a user gives for a model's symbols, checked and put in the graph's order."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from me314.errors import listing, suggestion
from me314.expressions.arguments import as_number, broken_assumptions
from me314.expressions.symbolic import functions_in, name_of, replace, symbols_in
from me314.expressions.types import Signal
from me314.numerics.model.formulas import formulas_in, written_out
from me314.numerics.model.graph import Graph
from me314.numerics.model.signals import Signals

if TYPE_CHECKING:
    from me314.impacts import Contact

#: A number, a formula or a Python function, for each name.
NamedValues = Mapping[str, float | sp.Expr | Signal]


@dataclass(frozen=True, eq=False)
class Parameters:
    """The ``values`` by name, and the same as the graph and the contacts need them."""

    values: NamedValues
    numbers: np.ndarray
    signals: Signals
    restitution: np.ndarray
    friction: np.ndarray


def read_parameters(
    graph: Graph,
    values: NamedValues,
    faults: list[str],
    contacts: Sequence[Contact] = (),
    supplied: Collection[str] = (),
) -> Parameters:
    """Order the values, adding to ``faults`` where that fails. ``supplied`` inputs need none."""
    own: dict[str, float | Signal] = {**graph.signals, **dict.fromkeys(supplied, 0.0)}
    needed = graph.parameters.keys() | (graph.inputs.keys() - own.keys())
    faults += [
        f"{name} is a plain symbol, so its value cannot be a Python function. Give it a SymPy "
        f'formula, or make it a function of time with sp.Function("{name}")(md.t)'
        for name in graph.parameters
        if callable(values.get(name))
    ]
    faults += [
        f"{name} is time, so params cannot give it a value; give a constant another name"
        for name in graph.time_names & values.keys()
    ]
    for symbol in graph.declared:
        faults += broken_assumptions(symbol, as_number(values.get(symbol.name)))
    if missing := sorted(needed - values.keys()):
        names = [name + suggestion(name, values.keys() - needed) for name in missing]
        them = "them" if len(missing) > 1 else "it"
        faults.append(f"no value for {listing(names, 'or')}; pass {them} in params")
    numbers = np.array([as_number(values.get(name)) for name in graph.parameters])
    given = {name: x for name, x in values.items() if not isinstance(x, sp.Expr)} | own
    sources = tuple(given.get(name, math.nan) for name in graph.inputs)
    signals = Signals(sources, graph.coordinate_count)
    restitution = _coefficients(contacts, "restitution", values, graph.time_names, faults)
    friction = _coefficients(contacts, "friction", values, graph.time_names, faults)
    return Parameters(values, numbers, signals, restitution, friction)


def number_of(value: object, values: NamedValues) -> float:
    """Return a number, or the value of a formula of parameters. It is NaN if there is none."""
    if not isinstance(value, sp.Expr) or value.is_number:
        return as_number(value)
    formula = written_out(value, formulas_in(values))
    given = {symbol: as_number(values.get(name_of(symbol))) for symbol in symbols_in(formula)}
    if not all(map(math.isfinite, given.values())):
        return math.nan
    return as_number(replace(formula, given))


def _coefficients(
    contacts: Sequence[Contact],
    what: str,
    values: NamedValues,
    time_names: set[str],
    faults: list[str],
) -> np.ndarray:
    """Return each contact's ``"restitution"`` or ``"friction"``."""
    if not contacts:
        return np.zeros(0)
    greatest, allowed = (1, "from 0 to 1") if what == "restitution" else (math.inf, "0 or more")
    given = [getattr(contact, what) for contact in contacts]
    numbers: dict[int, float] = {}  # contacts often share one expression
    for contact, coefficient in zip(contacts, given, strict=True):
        if id(coefficient) not in numbers:
            number = _coefficient(coefficient, what, values, time_names, faults)
            if number is not None and not 0 <= number <= greatest:
                faults.append(f'the {what} of "{contact}" is {number:g}, but must be {allowed}')
            numbers[id(coefficient)] = math.nan if number is None else number
    return np.array([numbers[id(coefficient)] for coefficient in given])


def _coefficient(
    coefficient: sp.Expr | float,
    what: str,
    values: NamedValues,
    time_names: set[str],
    faults: list[str],
) -> float | None:
    """Return a contact's coefficient as a number, or None if it has no one value."""
    if not isinstance(coefficient, sp.Basic):
        return as_number(coefficient)
    coefficient = written_out(coefficient, formulas_in(values))
    symbols = [coefficient] if coefficient.is_Symbol else symbols_in(coefficient)
    names = {*map(name_of, symbols)}
    if names & time_names or functions_in(coefficient):
        faults.append(
            f"the {what} cannot depend on time or on the motion. To change it during a run, "
            "make it a parameter, and reset that with a When"
        )
        return None
    if missing := sorted(names - values.keys()):
        faults += [f"no value for the {what} {name}; pass it in params" for name in missing]
        return None
    if coefficient.is_Symbol:
        return as_number(values[name_of(coefficient)])
    return number_of(coefficient, values)
