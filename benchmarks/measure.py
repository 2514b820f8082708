"""Time a contender in a fresh process, so that nothing is cached from another's turn."""

from __future__ import annotations

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from multiprocessing.pool import Pool
from typing import Any

import numpy as np
import psutil

#: A contender builds a model and returns its solver, which takes a factor on one parameter and
#: returns the coordinates at the samples.
Solver = Callable[[float], np.ndarray]

PATIENCE = 60  # seconds, after which a contender is given up
#: A busy machine only ever adds time, so every contender is given its best of several tries.
PROCESSES, COLD_SECONDS = 3, 5.0
WARM_RUNS, WARM_SECONDS = 50, 1.0


@dataclass(frozen=True)
class Measurement:
    """CPU seconds to the first trajectory and for a later one, peak bytes, and the first."""

    cold: float
    warm: float
    memory: float
    q: np.ndarray


def measure(contender: Callable[..., Solver], *arguments: Any) -> Measurement | None:
    """Return None if the contender takes longer than ``PATIENCE``."""
    runs: list[Measurement] = []
    while len(runs) < PROCESSES and sum(run.cold for run in runs) < COLD_SECONDS:
        if (run := in_fresh_process(_cold_and_warm, contender, arguments)) is None:
            return None
        runs.append(run)
    return replace(runs[0], cold=min(x.cold for x in runs), warm=min(x.warm for x in runs))


def fresh_process() -> Pool:
    """Start a new interpreter, which works on one thread."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    return multiprocessing.get_context("spawn").Pool(1)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new interpreter. Return None if patience runs out."""
    with fresh_process() as pool:
        try:
            return pool.apply_async(function, arguments).get(PATIENCE)
        except multiprocessing.TimeoutError:
            return None


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """Return the CPU seconds of a call, and its result."""
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def peak_memory() -> float:
    """Return the most bytes that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _cold_and_warm(contender: Callable[..., Solver], arguments: Sequence[Any]) -> Measurement:
    building, solve = timed(contender, *arguments)
    first, q = timed(solve, 1.0)
    later: list[float] = []
    while len(later) < WARM_RUNS and sum(later) < WARM_SECONDS:
        later.append(timed(solve, 1 + 1e-6 * (1 + len(later)))[0])
    return Measurement(building + first, min(later), peak_memory(), q)


def table(heading: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(heading) + " |\n|" + "---|" * len(heading), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
