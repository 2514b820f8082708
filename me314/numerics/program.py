"""Routines, and programs: fixed lists of routine calls and matrix products on fixed arrays.

A whole integration step is one program. CasADi and NumPy can run it line by line; with llvmlite
installed, ``machine_code`` turns the same list into a single call.
"""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import casadi as ca
import numpy as np

#: Set this environment variable to 0 to run without machine code.
FAST_SETTING = "ME314_FAST"


class Routine:
    """A function from vectors to arrays, made from a CasADi graph. Columns come back as vectors."""

    def __init__(self, inputs: Sequence[ca.SX], outputs: Sequence[Any]) -> None:
        dense = [ca.densify(ca.SX(output)) for output in outputs]
        self.shapes = [x.shape[:1] if x.shape[1] == 1 else x.shape for x in dense]
        self.function = ca.Function("routine", list(inputs), [ca.vec(x.T) for x in dense])
        self.machine_code: Any = None
        self._mapped: tuple[Any, Any] = None, None

    def __call__(self, *arguments: np.ndarray) -> list[np.ndarray]:
        inputs, outputs, run = self._ready
        for place, argument in zip(inputs, arguments, strict=True):
            place[:] = argument
        run()
        return [output.copy() for output in outputs]

    @cached_property
    def _ready(self) -> tuple[list[np.ndarray], list[np.ndarray], Callable[[], None]]:
        inputs = [np.zeros(self.function.nnz_in(i)) for i in range(self.function.n_in())]
        outputs = [np.zeros(shape) for shape in self.shapes]
        return inputs, outputs, Call(self, inputs, outputs).interpreted()

    def mapped(self, count: int, shared: list[bool]) -> ca.Function:
        """Return the function for so many rows at once. The last one is kept, for the next run."""
        key, function = self._mapped
        if key != (count, shared):
            function = self.function.map(count, shared, [False] * len(self.shapes))
            self._mapped = (count, shared), function
        return function

    def over(self, *arguments: np.ndarray) -> list[np.ndarray]:
        """Evaluate for each row of the first argument. Arguments that are vectors are shared."""
        inputs = [np.array(argument, dtype=float, order="C") for argument in arguments]
        outputs = [np.zeros((len(inputs[0]), *shape)) for shape in self.shapes]
        if len(inputs[0]):
            Call(self, inputs, outputs).interpreted()()
        return outputs


@dataclass(frozen=True)
class Call:
    """Call a routine: once, or for each row if the first input is a matrix."""

    routine: Routine
    inputs: Sequence[np.ndarray]
    outputs: Sequence[np.ndarray]

    @property
    def count(self) -> int:
        return len(self.inputs[0]) if self.inputs[0].ndim == 2 else 1

    def interpreted(self) -> Callable[[], None]:
        function = self.routine.function
        if self.count > 1:
            function = self.routine.mapped(self.count, [array.ndim == 1 for array in self.inputs])
        buffer, run = function.buffer()
        for attach, arrays in ((buffer.set_arg, self.inputs), (buffer.set_res, self.outputs)):
            for i, array in enumerate(arrays):
                if array.size:
                    attach(i, array.data)
        run.keep_alive = buffer, self  # CasADi holds bare pointers
        return run


@dataclass(frozen=True)
class Product:
    """Set ``result`` to ``left @ right``. Only ``left`` may be a transposed view."""

    left: np.ndarray
    right: np.ndarray
    result: np.ndarray

    def interpreted(self) -> Callable[[], Any]:
        return partial(np.dot, self.left, self.right, self.result)


#: A line of a program. A plain Python function keeps the whole program interpreted.
Line = Call | Product | Callable[[], None]


def fast_is_on() -> bool:
    """Tell whether programs should be turned into machine code."""
    return os.environ.get(FAST_SETTING) != "0" and importlib.util.find_spec("llvmlite") is not None


def program(lines: Sequence[Line]) -> Callable[[], None]:
    """Return a function that runs the lines in order."""
    if fast_is_on() and not any(map(callable, lines)):
        from me314.numerics.machine_code import compile_program

        if compiled := compile_program(lines):
            return compiled
    calls = [line if callable(line) else line.interpreted() for line in lines]

    def run() -> None:
        for call in calls:
            call()

    return run
