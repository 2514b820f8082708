"""Read the state that a run starts from, make it consistent with the constraints, and check it."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import sympy as sp

from me314.errors import ModelError, listing, raise_faults, suggestion
from me314.expressions.arguments import as_expression, as_list, as_state_values
from me314.expressions.symbolic import name_of
from me314.expressions.types import Values
from me314.numerics.accuracy import Accuracy
from me314.numerics.contact.slips import doubtful_slips, unloaded_contacts
from me314.numerics.contact.striking import lifted_out
from me314.numerics.events.diagnosis import SINGULAR_POSE, inertia_faults
from me314.numerics.events.switching import check_data, follow_rates, read_levels
from me314.numerics.model.assembly import assemble, enforce_independent, is_singular
from me314.numerics.model.evaluate import evaluator
from me314.numerics.model.formulas import formulas_in
from me314.numerics.model.instant import Instant, System
from me314.numerics.model.mode import Mode
from me314.numerics.model.model import Model, compile_model
from me314.numerics.model.parameters import NamedValues, number_of, read_parameters
from me314.numerics.model.rows import Surface, span
from me314.numerics.model.triggers import Trigger
from me314.numerics.stop import Stop, outside_a_run
from me314.numerics.subspaces import free_motions, rank, split_space, unit_rows
from me314.numerics.tolerances import ON_EDGE, ROUNDED, TYPED_DEPTH, TYPED_SHARE, UNDETERMINED

if TYPE_CHECKING:
    from me314.equations import Equations
    from me314.events import When
    from me314.impacts import Contact


class Start:
    """The first ``instant`` as it is made ready, and ``notes`` on what was adjusted."""

    #: How an error begins, and how it names this state.
    heading, where = "this model cannot be simulated yet", "at the start"

    def __init__(
        self,
        equations: Equations,
        contacts: Sequence[Contact],
        accuracy: Accuracy,
        q0: Values,
        qdot0: Values | None,
        values: NamedValues,
        faults: list[str],
        events: Sequence[When] = (),
    ) -> None:
        """Read the start as it was given. Its faults are raised together with ``faults``."""
        surfaces = [Surface(contact.gap, contact.slips, contact.poses) for contact in contacts]
        triggers = [*map(_trigger, events)]
        names = [contact.name for contact in contacts]
        values = _with_first_values(values, triggers)
        model = compile_model(equations, surfaces, triggers, formulas_in(values), names)
        self.model = model
        faults += _reset_faults(model, values)
        values = {**values, **model.constraints.at_start}
        self.notes = [
            f"{name} is a coordinate, so its value in params is not used; q0 gives its start"
            for name in model.names
            if name in values
        ]
        chosen = [name_of(x) for x in equations.independent]
        self._independent = np.array([name in chosen for name in model.names])
        q = _read_pose(model, q0, values, faults)
        self._given_rates = _read_rates(model, qdot0, values, faults)
        self._has_qdot0 = qdot0 is not None
        multipliers = _multipliers_in(model, values)
        faults += [
            f"{name} is a multiplier, which a condition, a reset or a force cannot hold; write "
            "it in terms of time and the state"
            for name in multipliers
        ]
        parameters = read_parameters(model.graph, values, faults, contacts, multipliers)
        raise_faults(self.heading, faults)
        for places in model.euler_places:
            self._read_orientation(q, places)
        y = np.zeros(model.size)
        y[0] = accuracy.t_start
        y[model.q] = q
        rates = self._given_rates[: len(q)].tolist()
        self._lacks_rates = any(map(math.isnan, rates))
        y[model.qdot] = [0 if math.isnan(rate) else rate for rate in rates]
        enforced = (True,) * len(model.rows.constraints)
        levels = (0.0,) * len(model.rows.switches)
        system = System(model, accuracy, contacts)
        with outside_a_run(self._opening):
            self._move_to(Instant.of(system, y, Mode(parameters, enforced, levels)))

    @property
    def _opening(self) -> str:
        return f"{self.heading}:\n  - {self.where} "

    def refuse(self, fault: str) -> NoReturn:
        """Raise one fault of the start."""
        raise ModelError(f"{self.heading}:\n  - {fault}")

    def _read_orientation(self, q: np.ndarray, places: list[int]) -> None:
        """Scale Euler parameters to unit length. If one follows the others, it is the largest."""
        p = q[places]
        if not p.any():
            names = listing(self.model.names[i] for i in places)
            self.refuse(f"{names} cannot all start at zero; no turn at all is (1, 0, 0, 0)")
        q[places] = p / np.linalg.norm(p)
        if self._independent[places].sum() == 3:
            self._independent[places] = np.arange(4) != np.abs(p).argmax()

    def _move_to(self, instant: Instant) -> None:
        self.instant = follow_rates(read_levels(instant, even_on_edge=True))

    @property
    def is_partial(self) -> bool:
        """Whether part of the state was left out, or is only a guess."""
        return any(self._independent.tolist()) or self._lacks_rates

    def place(self) -> None:
        """Move the pose onto the constraints."""
        if not self.model.rows.holonomic:
            return
        guess = self.instant
        try:
            self._move_to(assemble(guess, ~self._independent))
        except Stop as stop:
            self.refuse(str(stop))
        if is_singular(self.instant):
            self.refuse(f"{self.where} {SINGULAR_POSE}")
        if self._independent.any():
            self._check_independent()
        else:
            self._note_change("q0", guess.q, self.instant.q)

    def _lift_out(self) -> None:
        """Move a pose that is inside a contact by its last digits to where it only touches."""
        instant, gaps = self.instant, self.model.rows.gaps
        if not gaps:
            return
        now = instant.now
        depth = -now.value[span(gaps)]
        if not (depth > 0).any():
            return
        terms = np.abs(now.gradient[span(gaps)]) @ np.abs(instant.q)
        if (depth > np.minimum(TYPED_DEPTH, TYPED_SHARE * terms)).any():
            return
        if (depth > now.thickness[span(gaps)]).any():
            with suppress(Stop):  # the check of the start will say what is wrong
                self._move_to(lifted_out(instant))
                name = instant.system.contact_names[int(depth.argmax())]
                self.notes.append(f'"{name}" started {depth.max():.2g} inside, so q0 was moved out')

    def make_consistent(self) -> None:
        """Move the state onto the constraints, and fill in the rates that were left out."""
        with outside_a_run(self._opening):
            self.place()
            self._lift_out()
            if self.model.rows.constraints or self.model.equations.speeds or self.is_partial:
                self._fit_rates()

    def make_consistent_holding(self, held: Collection[str]) -> None:
        """Do the same, but keep the coordinates, rates and speeds in ``held`` if possible."""
        with outside_a_run(self._opening):
            names = self.model.names
            is_held = np.array([name in held for name in names])
            if self.model.rows.holonomic and is_held.any():
                with suppress(Stop):
                    self._move_to(assemble(self.instant, ~(is_held | self._independent)))
            self.make_consistent()
            rates = [*(f"{name}_dot" for name in names), *map(name_of, self.model.equations.speeds)]
            is_held = np.array([name in held for name in rates])
            rows, offset = self._rates_and_speeds()
            free = free_motions(self._constraint_rows)
            misfit = (self._given_rates - offset - rows @ self.instant.qdot)[is_held]
            change = free @ np.linalg.lstsq(rows[is_held] @ free, misfit, rcond=None)[0]
            self._move_to(self.instant.with_qdot(self.instant.qdot + change))

    def check(self, gaps_too: bool = True) -> None:
        """Raise all that is wrong with the start, and choose which constraints to enforce."""
        with outside_a_run(self._opening):
            check_data(self.instant)
        faults = list(inertia_faults(self.instant, self.where))
        if gaps_too and self.model.rows.gaps:
            faults += _gap_faults(self.instant)
        raise_faults(self.heading, faults)
        if self.model.rows.slips:
            self.notes += [*doubtful_slips(self.instant), *unloaded_contacts(self.instant)]
        if not self.model.rows.constraints:
            return
        self.instant = enforce_independent(self.instant)
        holding = sum(self.model.constraints.holding(self.instant.mode.parameters.values))
        if spare := holding - sum(self.instant.mode.enforced):
            self.notes.append(
                f"{spare} of the {holding} constraints {'is' if spare == 1 else 'are'} "
                "redundant. The motion and the total constraint force are unique, but the "
                "multipliers are not unique: the smallest are given"
            )

    @property
    def _constraint_rows(self) -> np.ndarray:
        return self.instant.now.gradient[span(self.model.rows.constraints)]

    def _check_independent(self) -> None:
        names, count = np.array(self.model.names), rank(self._constraint_rows)
        chosen, freedoms = listing(names[self._independent]), len(names) - count
        if freedoms != self._independent.sum():
            self.refuse(
                f"{len(names)} coordinates less {count} independent constraints leave {freedoms} "
                f"degrees of freedom, but independent lists {chosen}"
            )
        dependent_columns = unit_rows(self._constraint_rows)[0][:, ~self._independent]
        if np.linalg.svd(dependent_columns, compute_uv=False).min(initial=1) >= UNDETERMINED:
            return
        if self.model.equations.independent_by_default:
            self._independent[:] = False
        else:
            self.refuse(
                f"the start is a singular pose for {chosen}: they do not determine the other "
                "coordinates there. Start elsewhere, or choose other independent coordinates"
            )

    def _rates_and_speeds(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms for which ``rows @ qdot + offset`` is the rates, then the speeds."""
        instant, equations, n = self.instant, self.model.equations, len(self.model.names)
        if not equations.speeds:
            return np.eye(n), np.zeros(n)
        speeds = evaluator(equations.q, tuple(equations.speeds.values()))
        trials = np.vstack([np.zeros(n), np.eye(n)])
        table = speeds(instant.t, instant.q, trials, instant.mode.parameters.values)
        offset, rows = table[0], (table[1:] - table[0]).T
        if not np.isfinite(rows).all() or rank(np.vstack([rows, self._constraint_rows])) < n:
            self.refuse(
                "the generalized speeds do not determine the rates at the start; with three "
                "angles, this is gimbal lock, which Frame.orient avoids"
            )
        return np.vstack([np.eye(n), rows]), np.append(np.zeros(n), offset)

    def _fit_rates(self) -> None:
        """Find the rates that meet the constraints and come nearest to what was given."""
        model, given, n = self.model, self._given_rates, len(self.model.names)
        held = span(model.rows.constraints)
        rows, offset = self._rates_and_speeds()
        known = ~np.isnan(given)
        if self._independent.any() and known[:n][self._independent].all():
            known[:n] = self._independent
        inverse, free = split_space(self._constraint_rows)
        allowed = self.instant.qdot - inverse @ self.instant.now.rate[held]
        unsettled = free @ free_motions(rows[known] @ free)
        if unsettled.size:
            is_loose = np.abs(unsettled).max(axis=1) > UNDETERMINED
            names = listing(np.array(model.names)[is_loose], "or")
            self.refuse(f"qdot0 does not determine the rate of {names}")
        if model.rows.nonholonomic:
            # A zero for a controller's state only fills the list. Its equation gives its rate.
            of_bodies = known.copy()
            of_bodies[:n] &= self.instant.now.mass.any(axis=1) | (given[:n] != 0)
            if not free_motions(rows[of_bodies] @ free).size:
                known = of_bodies
        misfit = given[known] - offset[known] - rows[known] @ allowed
        qdot = allowed + free @ np.linalg.lstsq(rows[known] @ free, misfit, rcond=None)[0]
        self._move_to(self.instant.with_qdot(qdot))
        sizes = np.linalg.norm(self._constraint_rows, axis=1) * (1 + np.abs(qdot).max())
        if (np.abs(self.instant.now.rate[held]) > ROUNDED * sizes).any():
            self.refuse(
                "no rates meet all the constraints; they must agree, and be linear in the rates"
            )
        if self._has_qdot0:
            self._note_change("qdot0", np.where(known[:n], given[:n], qdot), qdot)
        elif (speeds := np.abs(qdot) * known[:n]).max() > ROUNDED * np.abs(qdot).max():
            self.notes.append(
                "the constraints do not allow a start at rest, so the least rates that they allow "
                f"were taken (the largest is that of {model.names[speeds.argmax()]})"
            )

    def _note_change(self, what: str, old: np.ndarray, new: np.ndarray) -> None:
        change = np.abs(new - old)
        if change.max() > ROUNDED * np.abs(old).max() + self.instant.system.accuracy.atol.min():
            name = self.model.names[change.argmax()]
            where = name if what == "q0" else f"the rate of {name}"
            self.notes.append(
                f"{what} did not meet the constraints, so it was moved by "
                f"{np.linalg.norm(change):.3g} to the nearest that does (most in {where})"
            )


def _trigger(event: When) -> Trigger:
    values = tuple(map(as_expression, event.reset.values()))
    release, engage = tuple(as_list(event.release)), tuple(as_list(event.engage))
    return Trigger(event.name, event.condition, event.targets, values, release, engage, event.stop)


def _with_first_values(values: NamedValues, triggers: Sequence[Trigger]) -> NamedValues:
    """Work out each parameter that an event resets, if it is given as a formula of constants."""
    targets = {name for trigger in triggers for name in trigger.targets}
    if not (formulas := [name for name in targets if isinstance(values.get(name), sp.Expr)]):
        return values
    constants = {name: x for name, x in values.items() if name not in targets}
    first = {name: number_of(values[name], constants) for name in formulas}
    return {**values, **{name: x for name, x in first.items() if math.isfinite(x)}}


def _multipliers_in(model: Model, values: NamedValues) -> list[str]:
    """Name the multipliers that the model uses as if they were known."""
    unknown = model.graph.inputs.keys() - values.keys()
    return sorted(unknown & {*map(name_of, model.equations.multipliers)}) if unknown else []


def _reset_faults(model: Model, values: NamedValues) -> Iterator[str]:
    for trigger in model.triggers:
        known = [*model.places, *model.graph.parameters, *model.graph.inputs, *values]
        for name in trigger.targets:
            if name in map(name_of, model.equations.speeds):
                yield f'"{trigger.name}" resets the speed {name}; reset the coordinates\' rates'
            elif name in dict(formulas_in(values)):
                yield (
                    f'"{trigger.name}" resets {name}, whose value is a formula; put a gain in '
                    "that formula, and reset the gain"
                )
            elif name not in known:
                yield (
                    f'"{trigger.name}" resets {name}, which is not a coordinate, a rate or a '
                    f"parameter{suggestion(name, known)}"
                )


def _gap_faults(instant: Instant) -> Iterator[str]:
    now, rows = instant.now, span(instant.model.rows.gaps)
    gaps = now.value[rows]
    if gaps.min(initial=0) >= 0:
        return
    unit = instant.system.accuracy.unit[instant.model.q]
    allowed = (
        ROUNDED * np.linalg.norm(now.gradient[rows] * unit, axis=1) + ON_EDGE * now.noise[rows]
    )
    for i in np.flatnonzero(~(gaps >= -np.nan_to_num(allowed))).tolist():
        name = instant.system.contact_names[i]
        if np.isnan(gaps[i]):
            yield f'the gap of contact "{name}" is NaN at the start'
        else:
            depth = f"{-gaps[i]:.3g}"
            yield f'contact "{name}" starts {depth} inside; a gap must be positive when apart'


def _read_pose(model: Model, q0: Values, params: NamedValues, faults: list[str]) -> np.ndarray:
    places = {name: i for i, name in enumerate(model.names)}
    q = _read(q0, "q0", places, [model.names], params, faults)
    if isinstance(q0, Mapping) and (missing := [x for x in model.names if np.isnan(q[places[x]])]):
        faults.append(f"q0 has no value for {listing(missing, 'or')}")
    return q


def _read_rates(
    model: Model, qdot0: Values | None, params: NamedValues, faults: list[str]
) -> np.ndarray:
    """Return the rates, then the generalized speeds, with NaN for those not given."""
    names, equations = model.names, model.equations
    places = {name + suffix: i for i, name in enumerate(names) for suffix in ("", "_dot")}
    places |= {name_of(speed): i for i, speed in enumerate(equations.speeds, len(names))}
    orders = [names]
    if equations.independent:
        orders.append([name_of(x) for x in equations.independent])
    given = [0] * len(names) if qdot0 is None else qdot0
    return _read(given, "qdot0", places, orders, params, faults)


def _read(
    given: Values,
    what: str,
    places: Mapping[str, int],
    orders: list[list[str]],
    params: NamedValues,
    faults: list[str],
) -> np.ndarray:
    """Put starting values in their places. What is left out is NaN."""
    values = [math.nan] * (max(places.values()) + 1)
    try:
        by_name = as_state_values(given, what, *orders)
    except ModelError as fault:
        faults.append(str(fault))
        by_name = {}
    for name, value in by_name.items():
        number = number_of(value, params)
        if name not in places:
            nearest = suggestion(name, places)
            faults.append(f"{what} names {name}, which is not a coordinate{nearest}")
        elif not math.isfinite(number):
            shown = "NaN" if isinstance(value, float) and math.isnan(value) else repr(value)[:40]
            faults.append(f"{what} for {name} is {shown}, but must be a finite number")
            values[places[name]] = 0
        else:
            values[places[name]] = number
    return np.array(values, dtype=float)
