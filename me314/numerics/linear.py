"""The slopes of the equations about one state, in the motions that the constraints allow."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import casadi as ca
import numpy as np
import sympy as sp

from me314.errors import ModelError, raise_faults, suggestion
from me314.expressions.arguments import as_number, as_parameters
from me314.expressions.types import Params, Values
from me314.numerics.accuracy import Accuracy
from me314.numerics.events.diagnosis import loses_rank
from me314.numerics.events.switching import on_edge, read_levels, with_side
from me314.numerics.model.assembly import enforce_independent, is_singular
from me314.numerics.model.formulas import shapes_the_motion
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import Kernel, kernel_for
from me314.numerics.model.model import Model
from me314.numerics.model.parameters import read_parameters
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import span
from me314.numerics.start import Start
from me314.numerics.statics import (
    FARTHER,
    SHAKE,
    allowed_motions,
    balance_forces,
    mean_of_sides,
    restricted,
    with_limits,
)
from me314.numerics.stop import outside_a_run
from me314.numerics.subspaces import split_space
from me314.numerics.tolerances import AT_THE_POSE

if TYPE_CHECKING:
    from me314.equations import Equations

HEADING = "these equations cannot be linearized"
#: A guess has moved far if a coordinate changes by more than this: 17 degrees, if it is an angle.
FAR = 0.3
#: A sum is zero if it is this small a share of its terms. An equilibrium is found far better.
NEGLIGIBLE = 1e-7
#: A difference of two projections is only rounding if it is this small a share of them.
LEFT_OVER = 1e-12
#: A steady motion is looked at again once its fastest coordinate has moved this far.
ONWARD = 1e-2
#: An input that has a formula is a new parameter, whose name begins like this.
ADDED_TO = "what is added to "
AS_GIVEN = "To linearize about a state that is not steady, pass settle=False"
BALANCED_AT_SINGULAR_POSE = (
    "the forces balance at a singular pose, which the mechanism could leave in more than one way. "
    "No one set of linear equations holds there. Choose a branch, and write the model in that "
    "branch's own coordinates, with no constraint to close the loop"
)


class Guess(Start):
    """The state to linearize about, or near. It is read and checked as the start of a run is."""

    heading, where = HEADING, "at the given state"


class LinearTerms(NamedTuple):
    """The fields of a ``Linearization``, which explains them."""

    equilibrium: np.ndarray
    mass: np.ndarray
    damping: np.ndarray
    stiffness: np.ndarray
    basis: np.ndarray
    qdot: np.ndarray
    B: np.ndarray
    #: Orthonormal columns: the shifts of the pose that the state holds.
    shifts: np.ndarray
    #: The state matrix, if the mass, damping and stiffness do not give it.
    first_order: np.ndarray | None
    notes: list[str]


class Slopes(NamedTuple):
    """The accelerations; then their slopes, and those of the constraints' rates and values."""

    qddot: np.ndarray
    by_q: np.ndarray
    by_qdot: np.ndarray
    by_input: np.ndarray
    rate_by_q: np.ndarray
    rate_by_input: np.ndarray
    value_by_input: np.ndarray


def resting_pose(
    equations: Equations, guess: Values, t: float, params: Params | None
) -> np.ndarray:
    """Return the pose near a guess at which the forces balance. It may be a singular pose."""
    with np.errstate(all="ignore"), outside_a_run():
        start, _ = _read_start(equations, guess, None, t, params, ())
        start.place()
        start.check()
        return balance_forces(start.instant)[0].q


def linear_terms(
    equations: Equations,
    guess: Values,
    t: float,
    params: Params | None,
    inputs: Sequence[str] = (),
    qdot: Values | None = None,
    settle: bool = True,
) -> LinearTerms:
    """Linearize about a given state, or about the rest or the steady motion near it."""
    with np.errstate(all="ignore"), outside_a_run():
        start, symbols = _read_start(equations, guess, qdot, t, params, inputs)
        guessed, asked, is_partial = start.instant.q, start.instant.qdot, start.is_partial
        if settle and qdot is None:
            start.place()
        else:
            start.make_consistent()
        notes = [] if settle and qdot is None else list(start.notes)
        start.check()
        if not settle:
            notes += _on_switches(start.instant, symbols)
            return _about(start.instant, _slopes(start.instant, symbols), inputs, notes)
        if is_partial:  # the constraints fill in the bodies' rates, but a controller is to rest
            asked = np.where(start.instant.now.mass.diagonal() != 0, start.instant.qdot, asked)
        instant, stiffness, damping = _settled(start.instant, asked)
        if _has_become_singular(instant, start.instant):
            start.refuse(BALANCED_AT_SINGULAR_POSE)
        if not is_partial and np.array_equal(instant.qdot, asked):
            notes = []  # they tell how the guess was moved, and it has been moved again
        notes += [*_moved_far(instant, guessed), *_on_switches(instant, symbols)]
        if instant.qdot.any():
            slopes = _slopes(instant, symbols)
            return _about(instant, slopes, inputs, [*notes, *_unsteady(instant, slopes)])
        basis = allowed_motions(instant)
        reduced = [restricted(x, basis) for x in (instant.now.mass, damping, stiffness)]
        B = np.zeros((2 * basis.shape[1], 0))
        if inputs or instant.model.rows.nonholonomic:
            terms = _about(instant, _slopes(instant, symbols), inputs, notes)
            if terms.first_order is not None:
                return terms
            B = terms.B
    mass, damping, stiffness = reduced
    return LinearTerms(
        instant.q, mass, damping, stiffness, basis, instant.qdot, B, basis, None, notes
    )


def _read_start(
    equations: Equations,
    q: Values,
    qdot: Values | None,
    t: float,
    params: Params | None,
    inputs: Sequence[str],
) -> tuple[Start, tuple[str, ...]]:
    """Return the start, and each input's name in its graph. An input with no value is zero."""
    faults: list[str] = []
    values = as_parameters(params, faults)
    symbols = []
    for name in inputs:
        symbol = name
        if isinstance(values.get(name), sp.Expr):
            symbol = ADDED_TO + name
            values[name] += sp.Symbol(symbol)
        values.setdefault(symbol, 0.0)
        symbols.append(symbol)
    start = Guess(equations, (), Accuracy.at_instant(t, len(equations.q)), q, qdot, values, faults)
    if any(map(callable, start.instant.mode.parameters.signals.sources)):
        start.refuse("a Python force has no exact slope; write it as a SymPy expression")
    known = start.model.graph.parameters | start.model.graph.inputs
    for name, symbol in zip(inputs, symbols, strict=True):
        if name in start.model.places:
            faults.append(f"the input {name} is part of the state; name a force or a parameter")
        elif shapes_the_motion(equations, name):
            faults.append(f"the input {name} is a mass or a length, which the equations hold fixed")
        elif symbol not in known:
            faults.append(
                f"the input {name} is not in the equations of motion{suggestion(name, known)}. If "
                "it is in the model, it drops out, as a force that does no work would"
            )
    if len(set(inputs)) < len(inputs):
        faults.append("inputs names one thing twice")
    raise_faults(HEADING, faults)
    return start, tuple(symbols)


def _settled(guess: Instant, asked: np.ndarray) -> tuple[Instant, np.ndarray, np.ndarray]:
    """Find the pose for the rates that were ``asked`` for, or else for those that were fitted."""
    if not np.array_equal(asked, guess.qdot):
        with suppress(ModelError):
            steady = balance_forces(guess.with_qdot(asked))
            if not _is_torn(steady[0]):
                return steady
    try:
        return balance_forces(guess)
    except ModelError as error:
        if not guess.qdot.any():
            raise
        raise ModelError(f"with these rates held constant, {error}. {AS_GIVEN}") from None


def _has_become_singular(found: Instant, guess: Instant) -> bool:
    """Tell whether a search has ended at a singular pose, or within its own error of one."""
    if not found.model.rows.holonomic:
        return False
    return is_singular(found) or loses_rank(found, guess, AT_THE_POSE)


def _moved_far(instant: Instant, guessed: np.ndarray) -> list[str]:
    far = np.flatnonzero(np.abs(instant.q - guessed) > FAR)
    names, found = instant.model.names, instant.q.round(12) + 0.0
    moves = ", ".join(f"{names[i]} moved from {guessed[i]:.4g} to {found[i]:.4g}" for i in far)
    return [f"the forces balance far from the guess: {moves}"] if moves else []


def _on_switches(instant: Instant, inputs: tuple[str, ...]) -> list[str]:
    """Note each switch that the state is on, if its two sides give other forces or other slopes."""
    places = [
        f"the state is on the switch on {instant.model.switch_names[i]}"
        for i in np.flatnonzero(on_edge(instant, ())).tolist()
        if _differences([with_side(instant, i, side) for side in (-1, 1)], inputs).any()
    ]
    places = places or [
        f"the input {name.removeprefix(ADDED_TO)} is on a switch"
        for name in inputs
        if _jumps_with_input(instant, name, (-1, 1), inputs)
    ]
    return [
        f"{place}, where a force or its slope jumps. No linear equations hold on both sides of it"
        for place in places
    ]


def _differences(sides: Sequence[Instant], inputs: tuple[str, ...]) -> np.ndarray:
    """Return how far apart two instants' accelerations and slopes are. Rounding counts as zero."""
    slopes = [_any_slopes(side, inputs) for side in sides]
    below, above = (np.column_stack([x.qddot, x.by_q, x.by_qdot, x.by_input]) for x in slopes)
    size = np.fmax(np.abs(below), np.abs(above)).max(axis=1, keepdims=True)
    rounding = LEFT_OVER * np.nan_to_num(size, posinf=0).max()  # a row may hold nothing else
    differences = np.abs(above - below)
    return np.where(differences > NEGLIGIBLE * size + rounding, differences, 0)


def _nudged(instant: Instant, name: str, share: float) -> Instant:
    """Return the instant with an input changed by a share of its size."""
    values = instant.mode.parameters.values
    value = as_number(values[name])
    values = {**values, name: value + share * (abs(value) or 1)}
    mode = replace(instant.mode, parameters=read_parameters(instant.model.graph, values, []))
    return read_levels(instant.with_mode(mode).at(instant.y), even_on_edge=True)


def _jumps_with_input(
    instant: Instant, name: str, sides: tuple[int, int], inputs: tuple[str, ...]
) -> bool:
    """Tell whether a force or a slope jumps between two sides of an input's value. 0 is that value.

    A run never crosses a switch on an input alone, such as ``Max(0, F)``, so the model has no row
    for it. But across it, unlike along a smooth curve, a difference does not grow with distance.
    """

    def differences(reach: float) -> np.ndarray:
        return _differences([_nudged(instant, name, side * reach) for side in sides], inputs)

    near = differences(SHAKE)
    return bool(near.any() and (near > differences(FARTHER * SHAKE) / 2).any())


def _is_torn(instant: Instant) -> bool:
    """Tell whether the rates break a constraint."""
    held = span(instant.model.rows.constraints)
    reach = np.abs(instant.now.gradient[held]).sum(axis=1) * np.abs(instant.qdot).max()
    return bool((np.abs(instant.now.rate[held]) > NEGLIGIBLE * reach).any())


def _keeps_step_with_drive(instant: Instant) -> bool:
    """Tell whether time makes up for the change of the pose, as in a synchronous motor."""
    if not instant.model.changes_with_time:
        return False
    wait = ONWARD / np.abs(instant.qdot).max()
    y = instant.y.copy()
    y[0] += wait
    y[instant.model.q] += wait * instant.qdot
    later = instant.at(y)
    is_finite = np.isfinite(_any_slopes(later, ()).qddot).all()
    return bool(is_finite and not _differences([instant, later], ()).any())


def _unsteady(instant: Instant, slopes: Slopes) -> list[str]:
    """Refuse rates that cannot stay as they are. Note those that can for only an instant."""
    rates = np.abs(instant.qdot)
    pull = np.abs(slopes.by_q).max()
    size = pull * (1 + np.abs(instant.q).max()) + np.abs(slopes.by_qdot).max() * rates.max()
    if _is_torn(instant) or np.abs(slopes.qddot).max() > NEGLIGIBLE * size:
        raise ModelError(f"the constraints do not let these rates stay constant. {AS_GIVEN}")
    changes_with_pose = np.abs(slopes.by_q @ instant.qdot).max() > NEGLIGIBLE * pull * rates.max()
    if changes_with_pose and not _keeps_step_with_drive(instant):
        return ["the forces change as this motion goes on, so A and B hold only at this instant"]
    return []


def _slope_routine(model: Model, kernel: Kernel, inputs: tuple[str, ...]) -> Routine:
    graph, rows = model.graph, model.rows
    u = column((graph.parameters | graph.inputs)[name] for name in inputs)
    rate, value = rows.rate[span(rows.constraints), :], rows.value[span(rows.holonomic), :]
    outputs = [graph.jacobian(kernel.qddot, x) for x in (graph.q, graph.qdot, u)]
    outputs += [graph.jacobian(rate, graph.q), graph.jacobian(rate, u), graph.jacobian(value, u)]
    return model.routine([ca.SX(kernel.qddot), *outputs], matrices=range(1, 7))


def _any_slopes(instant: Instant, inputs: tuple[str, ...]) -> Slopes:
    model = instant.model
    if model.rows.constraints:
        instant = enforce_independent(instant)
    routine = model.built(_slope_routine, kernel_for(model, instant.mode), inputs)
    return Slopes(*with_limits(lambda y: routine(y, instant.setting), instant))


def _slopes(instant: Instant, inputs: tuple[str, ...]) -> Slopes:
    slopes = _mean_slopes(instant, inputs)
    if not all(np.isfinite(slope).all() for slope in slopes):
        raise_faults(HEADING, ["a force has no finite slope at this state"])
    for i, name in enumerate(inputs):
        # On the edge itself, sign(F) * Abs(F) has no slope, though its two sides agree.
        if any(_jumps_with_input(instant, name, (0, side), inputs) for side in (-1, 1)):
            below = _mean_slopes(_nudged(instant, name, -SHAKE), inputs)
            above = _mean_slopes(_nudged(instant, name, SHAKE), inputs)
            slopes.by_input[:, i] = (below.by_input + above.by_input)[:, i] / 2
            slopes.rate_by_input[:, i] = (below.rate_by_input + above.rate_by_input)[:, i] / 2
    return slopes


def _mean_slopes(instant: Instant, inputs: tuple[str, ...]) -> Slopes:
    means = mean_of_sides(lambda side: _any_slopes(side, inputs)[1:], instant)
    return Slopes(_any_slopes(instant, inputs).qddot, *means)


def _about(
    instant: Instant, slopes: Slopes, inputs: Sequence[str], notes: list[str]
) -> LinearTerms:
    """Write the slopes in the state ``(shifts.T @ dq, basis.T @ dqdot)``."""
    rows, now = instant.model.rows, instant.now
    basis = shifts = allowed_motions(instant)
    drift = np.hstack([slopes.rate_by_q, slopes.rate_by_input])[span(rows.nonholonomic)]
    # A wheel that is steered drifts aside. A controller's state may be set apart from the pose.
    if is_first_order := drift.any() or _has_controller(instant):
        shifts = allowed_motions(instant, rows.holonomic)
    # The constraints turn a change of the pose, or of an input, into a change of the rates.
    inverse = np.zeros((len(basis), 0))
    if rows.constraints:
        inverse = split_space(now.gradient[span(rows.constraints)])[0]
    motions = basis
    if is_first_order:
        basis, motions = _rates_with_mass(now.mass, basis)
        rounding = LEFT_OVER * np.abs(inverse).max(axis=0)
        inverse = inverse - motions @ basis.T @ inverse
        inverse[np.abs(inverse) < rounding] = 0
    with_pose, with_input = -inverse @ slopes.rate_by_q @ shifts, -inverse @ slopes.rate_by_input
    is_position = slopes.value_by_input.any(axis=0)
    is_jolted = _jolts(now.mass, basis, with_input) | is_position
    remedies = np.where(
        is_position, "put the input in a spring", "keep the bodies' rates out of that constraint"
    )
    raise_faults(
        HEADING,
        [
            f"the input {inputs[i]} moves a constraint, so its rate may matter too; apply a force, "
            f"or {remedies[i]}"
            for i in np.flatnonzero(is_jolted).tolist()
        ],
    )
    by_pose = basis.T @ (slopes.by_q @ shifts + slopes.by_qdot @ with_pose)
    by_rate = basis.T @ slopes.by_qdot @ motions
    by_input = basis.T @ (slopes.by_input + slopes.by_qdot @ with_input)
    B = np.vstack([shifts.T @ with_input, by_input])
    A = None
    if is_first_order:
        A = np.block([[shifts.T @ with_pose, shifts.T @ motions], [by_pose, by_rate]])
    mass = restricted(now.mass, basis)
    damping, stiffness = -mass @ by_rate, -mass @ by_pose @ shifts.T @ basis
    return LinearTerms(
        instant.q, mass, damping, stiffness, basis, instant.qdot, B, shifts, A, notes
    )


def _has_controller(instant: Instant) -> bool:
    """Tell whether a constraint on rates drives a coordinate that has no mass, even at rest.

    That is so for the integral of an error in speed, ``z' = target - x'``, but not for a gear.
    """
    now, held = instant.now, span(instant.model.rows.nonholonomic)
    rows = now.gradient[held]
    has_massless = rows[:, now.mass.diagonal() == 0].any(axis=1)
    at_rest = instant.with_qdot(np.zeros(len(instant.q))).now.rate[held]
    return bool((has_massless & (at_rest != 0)).any())


def _rates_with_mass(mass: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a basis of the allowed rates that have mass, and the whole motion for each column.

    The rate of a motor's current jumps with the voltage, so it can be no part of the state.
    """
    has_mass = mass.diagonal() != 0
    if not allowed[~has_mass].any():
        return allowed, allowed
    left, _, right = np.linalg.svd(allowed * has_mass[:, None], full_matrices=False)
    basis = left @ right * has_mass[:, None]
    basis *= np.sign([max(column, key=abs) for column in basis.T])
    return basis, allowed @ np.linalg.inv(basis.T @ allowed)


def _jolts(mass: np.ndarray, basis: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Tell which changes of the rates carry momentum in the allowed motions."""
    terms = np.abs(basis.T) @ np.abs(mass) @ np.abs(changes)
    return (np.abs(basis.T @ mass @ changes) > NEGLIGIBLE * terms).any(axis=0)
