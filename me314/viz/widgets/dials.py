"""What the sliders over a model can set: the entries of the arguments of ``simulate``."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from me314 import numerics
from me314.equations import Equations
from me314.events import When
from me314.expressions.arguments import as_instances, as_number, as_state_values
from me314.expressions.symbolic import dot, name_of, symbols_in, t
from me314.expressions.types import Params, Scalar, Values
from me314.impacts import Contact, Contacts, as_contacts
from me314.simulation import simulate
from me314.trajectory import Trajectory
from me314.viz.labels import label_of


@dataclass(frozen=True)
class Dial:
    """One thing that a slider can set: an entry of one of the arguments of ``simulate``."""

    argument: str
    entry: str | None  # None for the end time, and for the restitution of all the contacts
    label: str
    start: Scalar | None


class Dials:
    """A simulation that can be run again with other values. ``by_name`` lists what may change."""

    def __init__(
        self,
        equations: Equations,
        q0: Values,
        qdot0: Values | None,
        t_end: float,
        params: Params | None,
        contacts: Contacts,
        events: When | Sequence[When] = (),
    ) -> None:
        q = equations.q
        if qdot0 is None:
            qdot0 = [0.0] * len(q)
        self.equations = equations
        self.given: dict[str, dict[Any, Any]] = {
            "q0": as_state_values(q0, "q0", q),
            "qdot0": as_state_values(qdot0, "qdot0", q, equations.independent),
            "params": {name_of(key): value for key, value in (params or {}).items()},
            "t_end": {None: t_end},
            "restitution": {},
        }
        self.contacts = as_contacts(contacts)
        self.events = as_instances(events, When, "events")
        self.by_name = {"t_end": Dial("t_end", None, "end time", t_end)}
        self._add_restitutions()
        self._add_parameters()
        self._add_starting_values()

    def _add_restitutions(self) -> None:
        params = self.given["params"]
        for contact in self.contacts:
            e = sp.S(contact.restitution)
            e = e.subs({symbol: params.get(name_of(symbol), symbol) for symbol in e.free_symbols})
            self.by_name[contact.name] = Dial("restitution", contact.name, f"e ({contact.name})", e)
            self.by_name.setdefault("restitution", Dial("restitution", None, "restitution", e))

    def _add_parameters(self) -> None:
        params = self.given["params"]
        formulas = [x.formulas for x in (*self.contacts, *self.events)]
        in_events = sorted(map(name_of, symbols_in(formulas) - {t}))
        laws = [value for value in params.values() if isinstance(value, sp.Expr | sp.MatrixBase)]
        in_laws = sorted(map(name_of, symbols_in(laws) - {t}))
        for name in [*self.equations.parameters, *params, *in_events, *in_laws]:
            self.by_name[name] = Dial("params", name, label_of(sp.Symbol(name)), params.get(name))

    def _add_starting_values(self) -> None:
        equations = self.equations
        for x in equations.q:
            self._add_start("q0", x, name_of(x))
        rates = self.given["qdot0"]
        for x in equations.independent or equations.q:
            # A dict of rates may be keyed by the rates or by their coordinates.
            spellings = (name_of(dot(x)), name_of(x))
            entry = next((name for name in rates if name in spellings), spellings[0])
            self._add_start("qdot0", dot(x), entry)
        for speed in equations.speeds:
            if name_of(speed) in rates:
                self._add_start("qdot0", speed, name_of(speed))

    def _add_start(self, argument: str, variable: sp.Expr, entry: str) -> None:
        start = self.given[argument].get(entry, 0)
        self.by_name[name_of(variable)] = Dial(argument, entry, label_of(variable) + "(0)", start)

    def usual_ranges(self) -> dict[str, tuple[float, ...]]:
        """Give each parameter a range from half its value to twice that."""
        restitutions = [contact.restitution for contact in self.contacts]
        in_restitutions = set(map(name_of, symbols_in(restitutions)))
        ranges: dict[str, tuple[float, ...]] = {}
        for name, dial in self.by_name.items():
            value = as_number(dial.start)
            if dial.argument != "params" or not math.isfinite(value):
                continue
            if name in in_restitutions or value == 0:
                ranges[name] = (0, 1)
            else:
                ranges[name] = tuple(sorted((value / 2, 2 * value)))
        if not ranges:
            for name in map(name_of, self.equations.independent or self.equations.q):
                value = as_number(self.by_name[name].start)
                ranges[name] = (value - 1, value + 1)
        if self.contacts and not in_restitutions:
            ranges["restitution"] = (0, 1)
        return ranges

    def simulate(self, values: Mapping[str, float], solver: Mapping[str, Any]) -> Trajectory:
        """Simulate, with these values in place of the given ones."""
        chosen = {argument: dict(entries) for argument, entries in self.given.items()}
        for name, value in values.items():
            dial = self.by_name[name]
            chosen[dial.argument][dial.entry] = value
        with numerics.repeated_runs():
            return simulate(
                self.equations,
                chosen["q0"],
                chosen["qdot0"],
                chosen["t_end"][None],
                params=chosen["params"],
                contacts=[_with_restitution(c, chosen["restitution"]) for c in self.contacts],
                events=self.events,
                **solver,
            )


def _with_restitution(contact: Contact, restitutions: Mapping[str | None, float]) -> Contact:
    """A contact's own slider wins over the one for all contacts."""
    restitution = restitutions.get(contact.name, restitutions.get(None))
    return contact if restitution is None else replace(contact, restitution=restitution)
