"""The errors that me314 raises. All derive from :class:`Error`."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Any


class Error(Exception):
    """Something that me314 was given, or was asked to do, cannot work."""


class ModelError(Error, ValueError):
    """The model, its parameters or its start are at fault."""


class SimulationError(Error):
    """A run could not go on. It keeps the ``time``, the ``cause`` and the ``trajectory`` so far."""

    def __init__(self, cause: str, time: float, trajectory: Any = None) -> None:
        super().__init__(cause, time)
        self.cause, self.time, self.trajectory = cause, time, trajectory

    @property
    def summary(self) -> str:
        """When the run stopped, and why."""
        return f"the simulation stopped at t = {self.time:.9g}: {self.cause}"

    def __str__(self) -> str:
        return f"{self.summary}\nThe motion up to then is in this error's .trajectory"


def raise_faults(heading: str, faults: Iterable[str]) -> None:
    """Raise one :class:`ModelError` that lists all the faults, if there are any."""
    if distinct := dict.fromkeys(faults):
        lines = [f"  - {fault}" for fault in distinct]
        raise ModelError("\n".join([f"{heading}:", *lines]))


def listing(names: Iterable[str], word: str = "and") -> str:
    """Join names as a sentence would.

    >>> listing(["k", "l", "m"], "or")
    'k, l or m'
    """
    *others, last = names
    return f"{', '.join(others)} {word} {last}" if others else last


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the known name nearest to a mistyped one, or nothing.

    >>> suggestion("thetta", ["x", "theta"])
    ' (did you mean theta?)'
    """
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" (did you mean {nearest[0]}?)" if nearest else ""
