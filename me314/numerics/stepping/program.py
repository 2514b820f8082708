"""Programs: fixed lists of routine calls and matrix products on fixed arrays.

A whole integration step is one program. CasADi and NumPy can run it line by line; with llvmlite
installed, ``machine_code`` turns the same list into a single call.
"""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np

from me314.numerics.stepping.lines import Call, Line, Native, Product
from me314.numerics.stepping.machine_code import compile_program

#: Set this environment variable to 0 to run without machine code.
FAST_SETTING = "ME314_FAST"
#: A longer program is never compiled: LLVM would need too much memory.
MOST_INSTRUCTIONS = 150_000
#: Rough costs, in interpreted instructions: of one line's call from Python, of compiling one
#: instruction, and of compiling anything at all.
COST_OF_LINE, COST_OF_COMPILING, COST_OF_STARTING = 500, 6_000, 2_000_000
#: A longer program is never optimised, as the wait would be more than about a second.
MOST_OPTIMISED = 10_000

#: Whether the runs that are now being made are some of many.
is_repeated = ContextVar("is_repeated", default=False)


@contextmanager
def repeated_runs() -> Iterator[None]:
    """Optimise the machine code of these runs. It is quicker, but slower to make."""
    token = is_repeated.set(True)
    try:
        yield
    finally:
        is_repeated.reset(token)


def fast_is_on() -> bool:
    """Tell whether programs should be turned into machine code."""
    return os.environ.get(FAST_SETTING) != "0" and _has_llvmlite()


@cache
def _has_llvmlite() -> bool:
    return importlib.util.find_spec("llvmlite") is not None


def program(
    lines: Sequence[Line], is_urgent: bool = True, repeat_while: np.ndarray | None = None
) -> Callable[[], None]:
    """Return a function that runs the lines in order, and again while a number is not zero.

    Machine code takes time to make. A program that may be run only a few times is not urgent: it
    is interpreted until that has taken about twice as long as compiling it would.
    """
    native = [line for line in lines if isinstance(line, Native)]
    routines = {line.routine for line in native if isinstance(line, Call)}
    size = sum(routine.function.n_instructions() for routine in routines)
    if not fast_is_on() or len(native) < len(lines) or size > MOST_INSTRUCTIONS:
        return _repeated(_interpreted(lines), repeat_while)
    effort = int(is_repeated.get() and size <= MOST_OPTIMISED)
    if is_urgent and (compiled := compile_program(native, repeat_while, effort)):
        return compiled
    return _repeated(_Postponed(native, size, repeat_while), repeat_while)


def _repeated(run: Callable[[], None], flag: np.ndarray | None) -> Callable[[], None]:
    if flag is None:
        return run

    def repeat() -> None:
        run()
        while flag[0]:
            run()

    return repeat


def _interpreted(lines: Sequence[Line]) -> Callable[[], None]:
    return _in_turn([line.interpreted() if isinstance(line, Native) else line for line in lines])


def _in_turn(calls: Sequence[Callable[[], object]]) -> Callable[[], None]:
    def run() -> None:
        for call in calls:
            call()

    return run


class _Postponed:
    """A program that turns itself into machine code once that is sure to have been worth it.

    It rounds alike before and after. Otherwise a chaotic run would depend on those before it.
    """

    def __init__(self, lines: Sequence[Native], size: int, repeat_while: np.ndarray | None) -> None:
        self._lines, self._repeat_while = lines, repeat_while
        self._run = _in_turn(
            [x.interpreted_in_order() if isinstance(x, Product) else x.interpreted() for x in lines]
        )
        calls = [line for line in lines if isinstance(line, Call)]
        work = sum(line.count * line.routine.function.n_instructions() for line in calls)
        cost_of_run = work + COST_OF_LINE * len(lines)
        self._runs_left = 1 + 2 * (COST_OF_COMPILING * size + COST_OF_STARTING) // cost_of_run

    def __call__(self) -> None:
        self._runs_left -= 1
        if self._runs_left == 0:
            self._run = compile_program(self._lines, self._repeat_while) or self._run
        self._run()
