"""Evaluate SymPy expressions at many states at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import casadi as ca
import numpy as np
import sympy as sp

from me314.errors import ModelError, raise_faults
from me314.numerics.graph import Graph, column
from me314.numerics.model import parameter_faults
from me314.numerics.program import Routine
from me314.numerics.signals import Signals


class Evaluator:
    """Some functions of time, ``q``, ``qdot`` and ``qddot``, ready to take numbers."""

    def __init__(
        self, q: Sequence[sp.Expr], build: Callable[[Graph], ca.SX], speeds: Any = ()
    ) -> None:
        graph = self._graph = Graph(q, speeds)
        values = build(graph)
        self.needs_accelerations = bool(values.numel()) and ca.depends_on(values, graph.qddot)
        #: The names of the functions of time, other than coordinates, that the values need.
        self.inputs = list(graph.inputs)
        self.parameters = list(graph.parameters)
        state = column([graph.t, graph.q, graph.qdot, *graph.inputs.values(), graph.qddot])
        self._routine = Routine([state, column(graph.parameters.values())], [values])

    def __call__(
        self,
        t: Any,
        q: np.ndarray,
        qdot: np.ndarray,
        values: Mapping[str, Any],
        qddot: np.ndarray | None = None,
        known: Mapping[str, np.ndarray] | None = None,
    ) -> np.ndarray:
        """Return one row for each state. ``known`` gives the history of some inputs."""
        graph, known, n = self._graph, known or {}, q.shape[-1]
        unknown = [name for name in self.inputs if name not in graph.signals and name not in known]
        faults = parameter_faults([*graph.parameters, *unknown], graph.parameters, values)
        raise_faults("this cannot be evaluated", faults)
        if qddot is None and self.needs_accelerations:
            raise ModelError("this holds accelerations, which only a simulated run can give")
        count = np.broadcast_shapes(np.shape(t), q.shape[:-1], qdot.shape[:-1], (1,))[0]
        states = np.zeros((count, 1 + 3 * n + len(self.inputs)))
        states[:, 0], states[:, 1 : 1 + n], states[:, 1 + n : 1 + 2 * n] = t, q, qdot
        states[:, -n:] = 0 if qddot is None else qddot
        signals = Signals(graph)
        signals.bind({**values, **dict.fromkeys(known, 0.0)})
        signals.fill(states)
        for i, name in enumerate(self.inputs, 1 + 2 * n):
            states[:, i] = known.get(name, states[:, i])
        return self._routine.over(states, np.array([values[x] for x in graph.parameters]))[0]


@lru_cache(maxsize=256)
def evaluator(
    q: tuple[sp.Expr, ...], expressions: tuple[sp.Expr, ...], speeds: Any = ()
) -> Evaluator:
    """Return the evaluator of some expressions, remembering it for the next run."""
    return Evaluator(q, lambda graph: graph.take(expressions), speeds)
