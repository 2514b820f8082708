"""All that a picture's shapes need to know of a run, compiled to be worked out at once."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import sympy as sp

from me314.errors import Error
from me314.expressions.arguments import as_column
from me314.expressions.types import Vector
from me314.frames import Frame
from me314.states import Entries, States
from me314.viz.runs import Samples
from me314.viz.tracks import Array


class Placement:
    """The frames and formulas that were asked for in one run, ready to be found in the next."""

    def __init__(self, asked: Iterable[tuple[int, Frame | Vector]]) -> None:
        self.asked = dict(asked)  # Holding each thing keeps its id from being reused.
        # Frames share most of their entries, so each formula is listed once, with its number.
        listed: dict[sp.Expr, int] = {}
        self.numbers: dict[int, Array] = {}
        for key, thing in self.asked.items():
            parts = thing.matrix if isinstance(thing, Frame) else as_column(thing, "it")
            numbers = [listed.setdefault(part, len(listed)) for part in parts]
            self.numbers[key] = np.array(numbers, dtype=int)
        self.formulas = Entries(listed)

    def values(self, states: States | Samples) -> dict[int, Array]:
        """Return (times, parts) by key; or nothing, so that each shape can tell its own fault."""
        if not self.formulas:
            return {}
        try:
            by_formula = np.ascontiguousarray(states[self.formulas].T)
        except Error:
            return {}
        return {key: by_formula.take(numbers, axis=0).T for key, numbers in self.numbers.items()}
