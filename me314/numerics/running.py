"""Make a run, from its checked start to its solution."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.integrate import OdeSolver

from me314.expressions.arguments import as_number, as_parameters
from me314.expressions.types import Params, Values
from me314.numerics.accuracy import Accuracy
from me314.numerics.events.loop import Integration
from me314.numerics.events.swings import chattering_switches, too_few_steps, unstable_steps
from me314.numerics.events.time_stepping import TIME_STEP
from me314.numerics.events.when import truth
from me314.numerics.model.holding import holders
from me314.numerics.model.instant import Instant
from me314.numerics.rescaling import finer_accuracy
from me314.numerics.solution import Solution
from me314.numerics.start import Start
from me314.numerics.stepping.solvers import has_fixed_step, is_moreau, solver_class
from me314.numerics.stepping.workspace import borrowed_workspace
from me314.numerics.stop import Stop, TooManySteps
from me314.numerics.tolerances import ATOL_PER_RTOL, JUMP, TIGHTEST

if TYPE_CHECKING:
    from me314.equations import Equations
    from me314.events import When
    from me314.impacts import Contact

#: A run takes at least this many steps, so as not to step over a brief force or a small target.
FEWEST_STEPS = 64
#: Without ``dt``, a method with a fixed step takes this many.
FIXED_STEPS = 1000
#: A very small motion is run again with finer tolerances: at most this often, and with at most
#: this many times the steps. More would mean that the steps are chasing rounding errors.
MOST_RERUNS, RERUN_EFFORT = 3, 64

HAS_MEMORY = (
    "a Python force gave two answers for the same state, so this run may be wrong. The solver "
    "tries times out of order, so the function must not remember earlier calls or be random"
)


@dataclass(frozen=True)
class Options:
    """How to integrate, as the caller of ``simulate`` said it."""

    t_start: float
    t_end: float
    rtol: float
    atol: float | None
    method: str | type[OdeSolver] | None
    dt: float | None
    max_step: float | None
    progress: bool

    @property
    def has_fixed_step(self) -> bool:
        """Whether the method takes steps of one length, with no error control."""
        return is_moreau(self.method) or has_fixed_step(solver_class(self.method))

    def accuracy(self, count: int, faults: list[str]) -> Accuracy:
        """Return the accuracy for so many coordinates, adding to ``faults`` where that fails."""
        start, end = as_number(self.t_start), as_number(self.t_end)
        if not -math.inf < start < end < math.inf:
            faults.append(
                f"t_end must be a finite time after the start, {self.t_start}; it is {self.t_end}"
            )
        is_fixed = self.has_fixed_step
        if self.dt is not None and not is_fixed:
            faults.append(
                'dt is for "Euler", "RK4", "symplectic" and "Moreau"; other methods take max_step'
            )
        step = self.max_step if self.dt is None else self.dt
        for name, size in {"rtol": self.rtol, "atol": self.atol, "the step": step}.items():
            if size is not None and not as_number(size) > 0:
                faults.append(f"{name} must be a positive number, not {size!r}")
        rtol = max(TIGHTEST, as_number(self.rtol))
        atol = ATOL_PER_RTOL * rtol if self.atol is None else as_number(self.atol)
        if step is None:
            step = (end - start) / (FIXED_STEPS if is_fixed else FEWEST_STEPS)
            if is_moreau(self.method):
                step = min(step, TIME_STEP)
        longest = min(as_number(step), end - start)
        return Accuracy(start, end, rtol, np.full(2 * count, atol), longest)


def run(
    equations: Equations,
    contacts: Sequence[Contact],
    events: Sequence[When],
    q0: Values,
    qdot0: Values | None,
    params: Params | None,
    options: Options,
    faults: list[str],
) -> Solution:
    """Simulate. A fault of the start is raised, with ``faults``; a later one is in the solution."""
    accuracy = options.accuracy(len(equations.q), faults)
    values = as_parameters(params, faults)
    with np.errstate(all="ignore"):
        start = Start(equations, contacts, accuracy, q0, qdot0, values, faults, events)
        solution = _integrate(start, options)
        if _has_memory(solution):
            return replace(solution, notes=[*solution.notes, HAS_MEMORY])
        if options.atol is not None or options.has_fixed_step:
            return solution
        for _ in range(MOST_RERUNS):
            finer = finer_accuracy(solution, start.instant)
            if finer is None or isinstance(solution.failure, KeyboardInterrupt):
                break
            start = Start(equations, contacts, finer, q0, qdot0, values, faults, events)
            most_steps = RERUN_EFFORT * max(len(solution.steps), FEWEST_STEPS)
            rerun = _integrate(start, options, most_steps)
            if isinstance(rerun.failure, TooManySteps):
                return replace(solution, notes=[*solution.notes, _too_small(solution, finer)])
            solution = rerun
        return solution


def _has_memory(solution: Solution) -> bool:
    """Ask the Python forces about the first state again, and tell whether an answer has changed."""
    signals, inputs = solution.modes[0].parameters.signals, solution.system.model.inputs
    if not signals or solution.failure:
        return False
    first, again = solution.steps[0, 0], solution.steps[0, 0].copy()
    try:
        signals.fill(again)
    except Stop:
        return True
    sizes = np.abs(solution.steps[:, 0, inputs]).max(axis=0)
    return bool(
        (np.abs(again - first)[inputs] > JUMP * solution.system.accuracy.rtol * sizes).any()
    )


def _too_small(solution: Solution, finer: Accuracy) -> str:
    """Explain a small motion that finer tolerances could not follow."""
    model, atol = solution.system.model, solution.system.accuracy.atol
    i = int((finer.atol / atol).argmin())
    return (
        f"the motion of {model.names[i % len(model.names)]} is so small that rounding in the "
        f"forces hides it. Each step may be off by {atol[i]:.0e}"
    )


def _integrate(start: Start, options: Options, most_steps: float = math.inf) -> Solution:
    start.make_consistent()
    start.check()
    solution = integrate(start.instant, options.method, options.progress, most_steps, start.notes)
    notes = [*solution.notes, *_misread_formulas(solution), *_always_true(solution, start.instant)]
    return solution if notes == solution.notes else replace(solution, notes=notes)


def _always_true(solution: Solution, start: Instant) -> Iterator[str]:
    """Note each event that would have changed the run, had its condition ever been false."""
    if solution.failure:
        return
    fired = {event.name for event in solution.events if event.kind == "when"}
    for i, trigger in enumerate(start.model.triggers):
        if trigger.name in fired or not (trigger.acts or trigger.stops):
            continue
        if all(truth(start, mode)[i] for mode in (solution.modes[0], solution.modes[-1])):
            yield (
                f'"{trigger.name}" never fired: its condition was true from the start, and an '
                "event fires only when its condition becomes true"
            )


def _misread_formulas(solution: Solution) -> Iterator[str]:
    """Note each formula in ``params`` that is used for more than a force while it sticks."""
    stuck = {i for mode in solution.modes for i in mode.stuck}
    for holder in solution.system.model.built(holders) if stuck else ():
        if holder.is_read and stuck.intersection(holder.switches):
            yield (
                f"a switch in {holder.name} is held on its edge for a time. Velocity constraints "
                "and events then get the formula's value on the edge, not the force that acts, so "
                "this run may be wrong. Smooth the switch, as with tanh(x / 0.001) for sign(x)"
            )


def integrate(
    start: Instant,
    method: str | type[OdeSolver] | None = None,
    progress: bool = False,
    most_steps: float = math.inf,
    notes: Sequence[str] = (),
    is_under_way: bool = False,
) -> Solution:
    """Run from an instant that is known to be sound, to the end that its accuracy gives."""
    failure: BaseException | None = None
    with borrowed_workspace(start.model) as workspace:
        loop = Integration(start, workspace, solver_class(method), method is None)
        try:
            loop.run(progress, most_steps, is_moreau(method), is_under_way)
        except (Stop, KeyboardInterrupt) as error:
            failure = error
        steps = loop.record.close(loop.y)
    remarks = [*notes, *loop.journal.notes]
    if not (failure or loop.journal.has_ended):
        remarks += too_few_steps(loop.record, steps)
    remarks += unstable_steps(loop.record, steps, start.system)
    remarks += chattering_switches(loop.record, steps, start.system)
    return Solution(
        start.model.equations,
        start.system,
        steps,
        loop.record.modes,
        loop.record.first_steps,
        loop.record.stepped,
        loop.record.bridges,
        loop.t,
        loop.journal.events,
        remarks,
        failure,
    )
