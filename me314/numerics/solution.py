"""A finished run, which can give the state and the forces at any time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import casadi as ca
import numpy as np
import sympy as sp

from me314.errors import Error
from me314.numerics.contact.mobility import Mobility
from me314.numerics.model.formulas import formulas_in
from me314.numerics.model.holding import Holder, held_values, holders, may_stick
from me314.numerics.model.instant import Instant, Occurrence, System
from me314.numerics.model.kernel import kernel_for
from me314.numerics.model.mode import Mode
from me314.numerics.model.model import Model, compile_model
from me314.numerics.model.parameters import NamedValues
from me314.numerics.model.routine import Routine
from me314.numerics.model.rows import span
from me314.numerics.stepping.polynomial import slope_at
from me314.numerics.stepping.record import interpolate
from me314.numerics.subspaces import split_space

if TYPE_CHECKING:
    from me314.equations import Equations


class Forces(NamedTuple):
    """What acts at some times. Each array has a row for each time."""

    qddot: np.ndarray
    multipliers: np.ndarray
    #: The generalized force of all the constraints.
    constraint_forces: np.ndarray
    normal_forces: np.ndarray
    friction_forces: np.ndarray
    #: The force along each of the model's rows.
    pushes: np.ndarray


@dataclass(frozen=True, eq=False)
class Solution:
    """The ``steps``' polynomials up to the time ``end``, and the mode of each phase."""

    equations: Equations
    system: System
    steps: np.ndarray
    modes: list[Mode]
    #: The number of each phase's first step.
    first_steps: list[int]
    #: By the number of each time step, its mean accelerations and the mean force of each row.
    stepped: dict[int, tuple[np.ndarray, np.ndarray]]
    #: The numbers of the steps that bridge a singular pose, or reach one by themselves.
    bridges: set[int]
    end: float
    events: list[Occurrence]
    notes: list[str]
    #: What ended the run early: a ``Stop`` or a ``KeyboardInterrupt``.
    failure: BaseException | None

    def __getstate__(self) -> dict[str, object]:
        """Store what the model was compiled from, in place of the model."""
        model, rest = self.system.model, self.system[1:]
        return {**vars(self), "system": ((model.surfaces, model.triggers), _numbering(model), rest)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        (surfaces, triggers), numbering, rest = state["system"]
        formulas = formulas_in(state["modes"][0].parameters.values)
        _, contacts = rest
        names = [contact.name for contact in contacts]
        model = compile_model(state["equations"], surfaces, triggers, formulas, names)
        if _numbering(model) != numbering:
            raise Error("this run was stored by another version of me314 or SymPy; run it again")
        vars(self).update(state, system=System(model, *rest))

    @property
    def start(self) -> float:
        """The first time."""
        return self.system.accuracy.t_start

    @property
    def values(self) -> NamedValues:
        """The parameters that the run began with, by name."""
        own = self.system.model.constraints.at_start
        return {name: x for name, x in self.modes[0].parameters.values.items() if name not in own}

    @property
    def engaged_constraints(self) -> list[sp.Expr]:
        """The constraints that only events engage. Their multipliers come last."""
        return self.system.model.constraints.added

    @property
    def step_times(self) -> np.ndarray:
        """The times at which steps begin or end, in order."""
        return np.unique(np.minimum(self.steps[:, 0, 0], self.end))

    def split(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ``q`` and the ``qdot`` of one state, or of each row of several."""
        model = self.system.model
        return states[..., model.q], states[..., model.qdot]

    def states(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return ``q`` and ``qdot``. At an impact's very instant they are those just after it."""
        return self.split(interpolate(self.steps, times)[0])

    def instant(self, time: float) -> Instant:
        """Return the state and the mode at one time."""
        states, steps = interpolate(self.steps, np.array([time]))
        return Instant.of(self.system, states[0], self.modes[self.phases(steps)[0]])

    def inputs(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """Return the values that the Python forces had, by name."""
        model = self.system.model
        values = interpolate(self.steps, times)[0][:, model.inputs]
        return dict(zip(model.graph.inputs, values.T, strict=True))

    def changing_values(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """Return, by name, the values at some times of the parameters that events may change."""
        model = self.system.model
        if not model.triggers:
            return {}
        names = {name for trigger in model.triggers for name in trigger.targets}
        names = (names - model.places.keys() - model.graph.inputs.keys()) | {
            *model.constraints.at_start
        }
        if not names:
            return {}
        phases = self.phases(interpolate(self.steps, times)[1])
        return {
            name: np.array([mode.parameters.values[name] for mode in self.modes])[phases]
            for name in names
        }

    def on_edge(self, times: np.ndarray) -> dict[sp.Expr, np.ndarray]:
        """Tell, by the switches' arguments, when each was held on its edge."""
        phases = self.phases(interpolate(self.steps, times)[1])
        levels = np.array([mode.levels for mode in self.modes])[phases]
        switches = enumerate(self.system.model.graph.switches)
        return {switch.source: levels[:, i] == 0 for i, switch in switches if not switch.staircase}

    @property
    def may_hold(self) -> bool:
        """Whether a formula in ``params`` may hold a switch on its edge at some time."""
        return any(map(may_stick, self.modes)) and bool(self.system.model.built(holders))

    def held_values(self, times: np.ndarray, pushes: np.ndarray) -> list[tuple[Holder, np.ndarray]]:
        """Return each such formula, with the values by which it acted."""
        model = self.system.model
        states, steps = interpolate(self.steps, times)
        phases, which = np.unique(self.phases(steps), return_inverse=True)
        settings = np.array([model.setting.pack(self.modes[phase]) for phase in phases])[which]
        (table,) = model.built(held_values).over(states, settings, pushes)
        return [*zip(model.built(holders), table.T, strict=True)]

    def phases(self, steps: np.ndarray) -> np.ndarray:
        """Return the number of the phase that each step is in."""
        return np.searchsorted(self.first_steps, steps, side="right") - 1

    def forces(self, times: np.ndarray) -> Forces:
        """Solve the equations again at some times, each in its own mode."""
        model, rows = self.system.model, self.system.model.rows
        states, steps = interpolate(self.steps, times)
        numbers: dict[Mode, int] = {}  # phases in equal modes are solved together
        which = np.array([numbers.setdefault(mode, len(numbers)) for mode in self.modes])
        which, modes = which[self.phases(steps)], list(numbers)
        qddot, reaction = np.zeros((2, len(times), len(model.names)))
        pushes = np.zeros((len(times), rows.count))
        with np.errstate(all="ignore"):
            for number in np.unique(which):
                here, mode = np.flatnonzero(which == number), modes[number]
                setting = model.setting.pack(mode)
                if mode.is_time_stepped and self.stepped:
                    last = np.minimum(steps[here], max(self.stepped)).tolist()
                    qddot[here], pushes[here] = zip(
                        *map(self.stepped.__getitem__, last), strict=True
                    )
                    multipliers = pushes[here, span(rows.constraints)]
                    (reaction[here],) = model.built(_reaction).over(
                        states[here], setting, multipliers
                    )
                    continue
                solved = kernel_for(model, mode).response.over(states[here], setting)
                qddot[here], pushes[here], reaction[here] = solved
                is_redundant = Instant(self.system, states[here[0]], mode).has_redundant_constraints
                if is_redundant or (mode.resting != mode.closed and not mode.rubs):
                    for i in here:
                        reaction[i] = _share(Instant(self.system, states[i], mode), pushes[i])
            steps = np.minimum(steps, len(self.steps) - 2)  # the last has no length, and no slope
            for i in np.flatnonzero(np.isin(steps, list(self.bridges))) if self.bridges else ():
                instant = Instant(self.system, states[i], modes[which[i]])
                qddot[i], reaction[i] = _on_bridge(instant, self.steps[steps[i]], pushes[i])
        multipliers, normal = pushes[:, model.constraints.rows], pushes[:, span(rows.gaps)]
        return Forces(qddot, multipliers, reaction, normal, rows.along_slips(pushes), pushes)


def _on_bridge(instant: Instant, step: np.ndarray, pushes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Next to a singular pose, take ``qddot`` from the motion. Mend the multipliers in place."""
    now, held = instant.now, span(instant.model.rows.constraints)
    qddot = slope_at(step, instant.t)[instant.model.qdot]
    pushes[held] = 0
    reaction = now.mass @ qddot - now.force - np.nan_to_num(pushes) @ now.gradient
    pushes[held] = reaction @ split_space(now.gradient[held])[0]
    return qddot, reaction


def _reaction(model: Model) -> Routine:
    """The generalized force of the constraints, from their multipliers."""
    held = model.rows.constraints
    multipliers = ca.SX.sym("lambda", len(held))
    return model.routine([model.rows.gradient[span(held), :].T @ multipliers], multipliers)


def _numbering(model: Model) -> list[list[str] | list[sp.Expr]]:
    """List what the states and the modes refer to by number."""
    graph = model.graph
    return [list(graph.parameters), list(graph.inputs), [x.source for x in graph.switches]]


def _share(instant: Instant, pushes: np.ndarray) -> np.ndarray:
    """Spread the load evenly over redundant rows, in place. Return the constraints' part."""
    now, held = instant.now, span(instant.model.rows.constraints)
    resting = [instant.model.rows.gaps[i] for i in instant.mode.resting]
    if instant.mode.rubs:  # friction depends on the shares, so they must stay as they are
        resting = []
    rows, normals = now.gradient[held], now.gradient[resting]
    total = pushes[held] @ rows + pushes[resting] @ normals
    if resting:
        pushes[resting] = Mobility(now.mass, rows).shared_evenly(normals, pushes[resting])
    reaction = total - pushes[resting] @ normals
    if len(rows):
        pushes[held] = reaction @ split_space(rows)[0]
    return reaction
