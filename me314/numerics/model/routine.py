"""A routine is a CasADi graph that takes and returns NumPy arrays."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Sequence

import casadi as ca
import numpy as np

#: The most rows to evaluate in one call. CasADi needs time and memory to prepare for each.
MOST_ROWS = 512
#: For how many counts of rows that preparation is kept.
MAPS_KEPT = 3


def column(entries: Iterable[ca.SX | float]) -> ca.SX:
    """Stack scalars or columns, even none."""
    return ca.vertcat(ca.SX(0, 1), *entries)


def bound(
    function: ca.Function, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]
) -> Callable[[], None]:
    """Return a call of a function that reads and writes these arrays."""
    buffer, run = function.buffer()
    for attach, arrays in ((buffer.set_arg, inputs), (buffer.set_res, outputs)):
        for i, array in enumerate(arrays):
            if array.size:
                attach(i, array.data)
    run.keep_alive = buffer, function, inputs, outputs  # CasADi holds bare pointers
    return run


def _rounded_up(count: int) -> int:
    """Add at most an eighth, so that runs with a few more or fewer rows can share one function.

    >>> _rounded_up(5), _rounded_up(481), _rounded_up(509)
    (5, 512, 512)
    """
    block = 2 ** max(count.bit_length() - 4, 0)
    return block * math.ceil(count / block)


class Routine:
    """A function from vectors to arrays. Columns come back as vectors."""

    def __init__(
        self,
        inputs: Sequence[ca.SX],
        outputs: Sequence[ca.SX],
        matrices: Sequence[int] = (),
    ) -> None:
        """The outputs numbered in ``matrices`` stay matrices even if they have one column."""
        dense = [ca.densify(ca.SX(output)) for output in outputs]
        self.shapes = [
            x.shape if i in matrices or x.shape[1] != 1 else x.shape[:1]
            for i, x in enumerate(dense)
        ]
        self.function = ca.Function("routine", list(inputs), [ca.vec(x.T) for x in dense])
        self._mapped: dict[tuple[int, tuple[bool, ...]], ca.Function] = {}
        self._own = threading.local()  # each thread calls through arrays of its own

    def __call__(self, *arguments: np.ndarray | float) -> list[np.ndarray]:
        try:
            inputs, outputs, run = self._own.ready
        except AttributeError:
            inputs = [np.zeros(self.function.nnz_in(i)) for i in range(self.function.n_in())]
            outputs = [np.zeros(shape) for shape in self.shapes]
            run = self.bound_to(inputs, outputs)
            self._own.ready = inputs, outputs, run
        for place, argument in zip(inputs, arguments, strict=True):
            place[:] = argument
        run()
        return [output.copy() for output in outputs]

    def over(self, *arguments: np.ndarray) -> list[np.ndarray]:
        """Evaluate for each row of the first argument. Arguments that are vectors are shared."""
        count = len(arguments[0])
        calls = math.ceil(count / MOST_ROWS)
        size = _rounded_up(math.ceil(count / max(calls, 1)))
        arrays = [np.asarray(argument, dtype=float) for argument in arguments]
        outputs = [np.zeros((calls, size, *shape)) for shape in self.shapes]
        for call in range(calls):
            rows = np.minimum(call * size + np.arange(size), count - 1)
            inputs = [x.take(rows, axis=0) if x.ndim == 2 else x.copy() for x in arrays]
            self.bound_to(inputs, [output[call] for output in outputs])()
        return [x.reshape(calls * size, *x.shape[2:])[:count] for x in outputs]

    def bound_to(
        self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]
    ) -> Callable[[], None]:
        """Return a call on these arrays: once, or for each row if the first input is a matrix."""
        function = self.function
        if inputs[0].ndim == 2 and len(inputs[0]) > 1:
            function = self._map(len(inputs[0]), tuple(array.ndim == 1 for array in inputs))
        return bound(function, inputs, outputs)

    def _map(self, count: int, shared: tuple[bool, ...]) -> ca.Function:
        """Return the function for so many rows at once. The last few are kept, for later runs."""
        function = self._mapped.get((count, shared))
        if function is None:
            function = self.function.map(count, list(shared), [False] * len(self.shapes))
            kept = list(self._mapped.items())[1 - MAPS_KEPT :]
            self._mapped = dict([*kept, ((count, shared), function)])
        return function
