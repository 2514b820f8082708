"""The arrays that one run works in.

Compiled programs are tied to fixed arrays, and are costly to make. So a model keeps the
workspaces of finished runs, and lends each to one run at a time. A run that starts while another
is going on, as from a controller or another thread, gets a workspace of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Protocol, TypeVar, cast

import numpy as np

from me314.numerics.accuracy import Accuracy
from me314.numerics.model.instant import Instant
from me314.numerics.model.model import Model
from me314.numerics.model.signals import Signals
from me314.numerics.stepping.lines import Line
from me314.numerics.stepping.program import fast_is_on, is_repeated

Tool = TypeVar("Tool")


class Workspace:
    """Holds the packed mode that programs read, and the steppers and searches that own them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.setting = np.zeros(model.setting.size)
        self._signals = Signals((), len(model.names))
        self._tools: dict[Hashable, object] = {}

    def enter(self, instant: Instant) -> None:
        """Take the coming steps in an instant's mode."""
        self.setting[:] = instant.setting
        self._signals = instant.mode.parameters.signals

    def tool(self, kind: Callable[..., Tool], *arguments: Hashable) -> Tool:
        """Return ``kind(workspace, *arguments)``, which is made only the first time."""
        key = kind, arguments
        if key not in self._tools:
            self._tools[key] = kind(self, *arguments)
        return cast(Tool, self._tools[key])

    def filling(self, states: np.ndarray) -> list[Line]:
        """Return the line that fills the Python forces into some states, if there are any."""
        return [partial(self._fill, states)] if self.model.graph.inputs else []

    def _fill(self, states: np.ndarray) -> None:
        self._signals.fill(states)


def _idle_workspaces(model: Model, is_fast: bool, is_optimised: bool) -> list[Workspace]:
    return []


@contextmanager
def borrowed_workspace(model: Model) -> Iterator[Workspace]:
    """Lend a workspace that no other run is using."""
    idle = model.built(_idle_workspaces, fast_is_on(), is_repeated.get())
    try:
        workspace = idle.pop()
    except IndexError:
        workspace = Workspace(model)
    try:
        yield workspace
    finally:
        idle.append(workspace)


class Scanner(Protocol):
    """Looks over each step for events. A stepper fills ``step``, and then runs the ``lines``."""

    #: The step's polynomial.
    step: np.ndarray
    lines: list[Line]
    #: One number: how many guards the lines could not clear.
    suspects: np.ndarray

    def scan(self) -> None:
        """Run the lines by themselves."""


class Steps(NamedTuple):
    """One or more steps in a row. Only the last can have suspect guards."""

    #: A row for each step. The stepper's next call writes over them.
    polynomials: np.ndarray
    #: For each step, the logarithm of the product of the solver's pivots at its end.
    healths: list[float]
    suspects: float


class Stepper(Protocol):
    """``y`` is the state at the time ``t``, and ``h`` is the length of the next step."""

    y: np.ndarray
    t: float
    h: float

    def restart(self, y: np.ndarray, h: float, accuracy: Accuracy) -> None:
        """Go on from another state."""

    def advance(self, usual_health: tuple[float, float]) -> Steps:
        """Take a step. More may follow while no guard is suspect and the health is in a range."""
