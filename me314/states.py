"""States of a system at some times, and the value of any expression at them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from me314 import numerics
from me314.derive.description import Bodies, Loads
from me314.equations import Equations
from me314.errors import ModelError, raise_faults, suggestion
from me314.expressions.arguments import as_coordinates, as_expression, as_parameters
from me314.expressions.storage import Storable
from me314.expressions.symbolic import dot, name_of
from me314.expressions.types import Coordinates, Expressions, Params
from me314.frames import Frame
from me314.impacts import Contact
from me314.joints import Pin
from me314.reactions import Reaction, reaction_at

#: What a run can evaluate: a name, a frame, an expression, or a matrix or nested lists of them.
Quantity: TypeAlias = "str | Frame | Expressions | Sequence[Quantity]"


class Entries(tuple[sp.Expr, ...]):
    """A list of expressions that have been read already, for evaluating again and again."""


class States(Storable):
    """A run at some times. Each array has a first axis over ``t``, unless ``t`` is one number."""

    def __init__(
        self, solution: numerics.Solution, contacts: Sequence[Contact], t: ArrayLike
    ) -> None:
        self._solution = solution
        self._times = np.atleast_1d(np.asarray(t, dtype=float))
        self._single = np.ndim(t) == 0
        self.equations: Equations = solution.equations
        self.contacts = tuple(contacts)
        #: The parameters' values, by name. If events change them: at the first of these times.
        self.params = dict(solution.values)
        self._changing = solution.changing_values(self._times)
        if len(self._times):
            now = {name: float(values[0]) for name, values in self._changing.items()}
            self.params |= {name: now[name] for name in now.keys() & self.params.keys()}

    def _shaped(self, array: np.ndarray) -> np.ndarray:
        return array[0] if self._single else array

    @cached_property
    def _states(self) -> tuple[np.ndarray, np.ndarray]:
        return self._solution.states(self._times)

    @cached_property
    def _forces(self) -> numerics.Forces:
        return self._solution.forces(self._times)

    @cached_property
    def _inputs(self) -> dict[str, np.ndarray]:
        """The Python forces and the multipliers, by name."""
        inputs = self._solution.inputs(self._times)
        if names := [name_of(x) for x in self.equations.multipliers]:
            inputs.update(zip(names, self._forces.multipliers.T, strict=False))
        return inputs

    @property
    def _known(self) -> dict[str, np.ndarray]:
        """All that has a history besides the state: those, and the parameters that events reset."""
        return self._changing | self._inputs

    @cached_property
    def _held(self) -> tuple[dict[str, sp.Expr | float], dict[str, np.ndarray]]:
        """Parameters, and their histories, that add to a formula the force with which it sticks."""
        params: dict[str, sp.Expr | float] = {}
        histories = {}
        if self._solution.may_hold and len(self._times):
            on_edge = self._solution.on_edge(self._times)
            for holder, acting in self._solution.held_values(self._times, self._forces.pushes):
                formula = numerics.evaluator(self.equations.q, (holder.formula,), self._meanings)
                read = formula(self._times, *self._states, self.params, None, self._known, on_edge)
                added = f"what {holder.name} holds"
                params |= {holder.name: holder.formula + sp.Symbol(added), added: 0}
                histories[added] = acting - read[:, 0]
        return params, histories

    def _evaluate(self, values: numerics.Evaluator, qddot: np.ndarray | None) -> np.ndarray:
        """Return one row for each time. Each switch is read as the run had it."""
        params, on_edge = self.params, None
        known = self._known if values.inputs else self._changing
        if values.graph.switches:
            on_edge = self._solution.on_edge(self._times)
            params, known = params | self._held[0], known | self._held[1]
        return values(self._times, *self._states, params, qddot, known, on_edge)

    @property
    def _meanings(self) -> tuple[tuple[sp.Expr | str, sp.Expr], ...]:
        """What the generalized speeds, and the names that have formulas, stand for."""
        return tuple(self._solution.system.model.meanings)

    @property
    def t(self) -> np.ndarray:
        """The times."""
        return self._shaped(self._times)

    @property
    def q(self) -> np.ndarray:
        """The coordinates."""
        return self._shaped(self._states[0])

    @property
    def qdot(self) -> np.ndarray:
        """Their rates."""
        return self._shaped(self._states[1])

    @property
    def qddot(self) -> np.ndarray:
        """Their accelerations."""
        return self._shaped(self._forces.qddot)

    @property
    def multipliers(self) -> np.ndarray:
        """One for each constraint, holonomic ones first; then those that events engage."""
        return self._shaped(self._forces.multipliers)

    @property
    def constraint_forces(self) -> np.ndarray:
        """The generalized force of all the constraints, on each coordinate."""
        return self._shaped(self._forces.constraint_forces)

    @property
    def normal_forces(self) -> np.ndarray:
        """The push at each contact, per unit of its gap; zero while it is open."""
        return self._shaped(self._forces.normal_forces)

    @property
    def friction_forces(self) -> np.ndarray:
        """The force along each contact's ``slip``. With contacts in space, each has two parts."""
        return self._shaped(self._forces.friction_forces)

    @property
    def gaps(self) -> np.ndarray:
        """Each contact's gap."""
        return self[[contact.gap for contact in self.contacts]]

    @property
    def energy(self) -> np.ndarray:
        """Kinetic plus potential energy; for a bare Lagrangian, its Hamiltonian."""
        return self[self.equations.energy]

    @property
    def potential_energy(self) -> np.ndarray:
        """The energy of gravity and the springs; for a bare Lagrangian, ``-L`` at rest."""
        return self[self.equations.potential]

    @property
    def kinetic_energy(self) -> np.ndarray:
        """The energy less its potential part."""
        return self.energy - self.potential_energy

    def reaction(
        self,
        joint: Frame | Pin,
        bodies: Bodies | None = None,
        loads: Loads | None = None,
    ) -> Reaction:
        """Return the force and moment that a joint applies to everything built on its frame.

        ``joint`` is the frame just past the joint, or a :class:`Pin`. Give ``bodies`` and
        ``loads`` (gravity among them) if the equations came from a bare Lagrangian.
        """
        return reaction_at(self, joint, bodies, loads)

    def __getitem__(self, what: Quantity) -> np.ndarray:
        """Evaluate a coordinate's name, a frame, or any expression, list or matrix.

        Expressions may hold time, parameters, coordinates and their first two derivatives,
        generalized speeds and their rates, and the equations' multipliers.
        """
        equations = self.equations
        entries, shape = _flatten(self._named(what) if isinstance(what, str) else what)
        values = numerics.evaluator(equations.q, entries, self._meanings)
        table = self._evaluate(values, self._forces.qddot if values.needs_accelerations else None)
        return self._shaped(table.reshape(len(table), *shape))

    def _named(self, name: str) -> sp.Expr:
        equations = self.equations
        rates = [dot(x, order) for order in (1, 2) for x in equations.q]
        known = {
            name_of(x): x for x in (*equations.multipliers, *rates, *equations.speeds, *equations.q)
        }
        if name not in known:
            raise ModelError(f"this run has nothing called {name}{suggestion(name, known)}")
        return known[name]

    __iter__ = None  # or Python would iterate by indexing, which never ends

    def __repr__(self) -> str:
        if not self._single:
            return f"<States at {len(self._times)} times>"
        pairs = zip(self.equations.q, self.q, strict=True)
        return (
            f"<State at t = {self.t:g}: {', '.join(f'{name_of(x)} = {v:.6g}' for x, v in pairs)}>"
        )


def _flatten(what: Quantity) -> tuple[tuple[sp.Expr, ...], tuple[int, ...]]:
    """Return the entries and the shape of an expression, frame, matrix or nest of lists."""
    if isinstance(what, Entries):
        return what, (len(what),)
    if isinstance(what, Frame):
        return _pose_entries(what), (4, 4)
    if isinstance(what, sp.MatrixBase):
        return tuple(map(_plain, what.flat())), what.shape[:1] if what.cols == 1 else what.shape
    if isinstance(what, (list, tuple, np.ndarray)):
        parts = [_flatten(part) for part in what]
        if len(shapes := {shape for _, shape in parts}) > 1:
            raise ModelError("the entries of a list must all have one shape to be evaluated")
        entries = tuple(x for entries, _ in parts for x in entries)
        return entries, (len(parts), *next(iter(shapes), ()))
    return (_plain(what),), ()


@lru_cache(maxsize=256)
def _pose_entries(frame: Frame) -> tuple[sp.Expr, ...]:
    """A slider asks for the same frames at every move."""
    return tuple(frame.matrix.flat())


def _plain(entry: object) -> sp.Expr:
    return as_expression(entry, "what is evaluated")


def _numbers(values: ArrayLike, what: str) -> np.ndarray:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise ModelError(f"{what} must be an array of numbers, not {values!r:.60}") from None


def evaluate(
    expression: Quantity,
    q: Coordinates,
    positions: ArrayLike,
    rates: ArrayLike | None = None,
    t: ArrayLike = 0,
    params: Params | None = None,
) -> np.ndarray:
    """Evaluate an expression, list, matrix or frame at one state, or at each row of several.

    >>> from me314 import coordinates
    >>> x, y = q = coordinates("x y")
    >>> evaluate(x * y, q, [[1, 2], [3, 4]])
    array([ 2., 12.])
    """
    q = as_coordinates(q)
    faults: list[str] = []
    values = as_parameters(params, faults)
    times = _numbers(t, "t")
    positions = np.atleast_1d(_numbers(positions, "positions"))
    if rates is None:
        rates = np.zeros_like(positions)
    rates = np.atleast_1d(_numbers(rates, "rates"))
    for name, array in (("positions", positions), ("rates", rates)):
        if array.ndim > 2 or array.shape[-1] != len(q):
            faults.append(f"{name} has shape {array.shape}, but needs ({len(q)},) or (N, {len(q)})")
    lengths = {len(x) for x in (positions, rates) if x.ndim == 2}
    if times.ndim:
        lengths.add(len(times))
    if len(lengths) > 1:
        faults.append(f"t, positions and rates must be equally long, not {sorted(lengths)}")
    raise_faults("this cannot be evaluated", faults)
    entries, shape = _flatten(expression)
    table = numerics.evaluator(q, entries)(times, positions, rates, values)
    table = table.reshape(len(table), *shape)
    return table if lengths else table[0]
