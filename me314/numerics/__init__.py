"""From SymPy to numbers. Only this package knows CasADi, and this file is its only door.

- To run: ``run``, with its ``Options``, gives a ``Solution``. Sliders do it in ``repeated_runs``.
- To evaluate expressions at many states: ``evaluator``, or ``Evaluator`` for a derivation.
- To find a periodic motion: ``find_cycle``, from a ``guessed_instant`` and a ``Section``.
- To check a run: ``keep_ledger``.
- To ask about one state: ``accelerations``, ``rates_after_impact``, ``linear_terms`` and others.

Each compiles what it needs the first time. The names load on first use, so ``import me314`` does
not wait for CasADi or SciPy.
"""

# ruff: noqa: F401 (the imports below are for type checkers)

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from me314.numerics.cycles.drive import drive_period
    from me314.numerics.cycles.section import Section
    from me314.numerics.cycles.shooting import find_cycle, guessed_instant
    from me314.numerics.ledger.sums import Ledger, keep_ledger
    from me314.numerics.linear import linear_terms, resting_pose
    from me314.numerics.model.evaluate import Evaluator, evaluator
    from me314.numerics.model.graph import Graph
    from me314.numerics.progress import ProgressLine
    from me314.numerics.queries import (
        accelerations,
        degrees_of_freedom,
        needed_constraints,
        parameter_names,
        rates_after_impact,
        start_holding,
        starting_pose,
    )
    from me314.numerics.running import FEWEST_STEPS, Options, run
    from me314.numerics.solution import Forces, Solution
    from me314.numerics.statics import separate_parts
    from me314.numerics.stepping.program import repeated_runs
    from me314.numerics.subspaces import free_motions

_HOMES = {
    "drive_period": "cycles.drive",
    "Section": "cycles.section",
    "find_cycle": "cycles.shooting",
    "guessed_instant": "cycles.shooting",
    "Evaluator": "model.evaluate",
    "evaluator": "model.evaluate",
    "Ledger": "ledger.sums",
    "keep_ledger": "ledger.sums",
    "Graph": "model.graph",
    "ProgressLine": "progress",
    "accelerations": "queries",
    "degrees_of_freedom": "queries",
    "linear_terms": "linear",
    "resting_pose": "linear",
    "needed_constraints": "queries",
    "parameter_names": "queries",
    "rates_after_impact": "queries",
    "start_holding": "queries",
    "starting_pose": "queries",
    "FEWEST_STEPS": "running",
    "Options": "running",
    "run": "running",
    "Forces": "solution",
    "Solution": "solution",
    "separate_parts": "statics",
    "repeated_runs": "stepping.program",
    "free_motions": "subspaces",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]
