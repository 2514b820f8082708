"""The record of a run: every step's polynomial, and the mode that it was taken in."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from me314.numerics.model.mode import Mode
from me314.numerics.stepping.polynomial import FIT, FIT_NODES, TERMS, basis


class Change(Enum):
    """The most that may differ between the end of one phase and the start of the next."""

    NOTHING = auto()  # as at an event that only counts
    FORCES = auto()  # as at a controller's sample
    RATES = auto()  # as at a bounce
    ANYTHING = auto()


class Record:
    """Grows during a run. Each step holds from its start until the next one's."""

    def __init__(self, size: int) -> None:
        self.size = size
        #: The steps' bytes. Appending to these costs far less than keeping a list of arrays.
        self.data = bytearray()
        #: For each phase, its mode and the number of its first step.
        self.modes: list[Mode] = []
        self.first_steps: list[int] = []
        #: The number of the first step since the motion last changed.
        self.smooth_since = 0
        #: The same, since anything but the forces last changed.
        self.unbroken_since = 0
        #: By the number of each time step, its mean accelerations and the mean force of each row.
        self.stepped: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        #: The numbers of the steps that bridge a singular pose, or reach one by themselves.
        self.bridges: set[int] = set()
        self._step_bytes = TERMS * size * np.dtype(float).itemsize

    def __len__(self) -> int:
        return len(self.data) // self._step_bytes

    def enter(self, mode: Mode, change: Change = Change.ANYTHING) -> None:
        """Begin a phase."""
        first = len(self)
        if change is not Change.NOTHING:
            self.smooth_since = first
            if change is not Change.FORCES:
                self.unbroken_since = first
        self.modes.append(mode)
        self.first_steps.append(first)

    def add_time_step(self, step: np.ndarray, qddot: np.ndarray, forces: np.ndarray) -> None:
        """Add a step of time-stepping. Its forces cannot be found again, so they are kept."""
        self.stepped[len(self)] = qddot, forces
        self.data += step.data

    def take_back(self) -> np.ndarray:
        """Remove the last step, and return it."""
        step = self.latest(1)[0].copy()
        del self.data[-self._step_bytes :]
        return step

    def is_at(self, y: np.ndarray) -> bool:
        """Tell whether the last step was a time step that ended at a state."""
        if len(self) - 1 not in self.stepped:
            return False
        moving = self.size - len(self.modes[-1].parameters.signals.sources)
        return np.array_equal(self.latest(1)[0, :2].sum(axis=0)[:moving], y[:moving])

    def keep_inputs(self, fraction: float) -> None:
        """Cut the last step to a fraction, and fit the Python forces along it.

        A run then keeps the forces that drove it, whatever their functions return later.
        """
        (step,) = self.latest(1)
        states = basis(fraction * FIT_NODES) @ step
        signals = self.modes[-1].parameters.signals
        # Rounding must not take the step's end past a jump that the step itself did not see.
        times = states[:, 0]
        times[:] = np.maximum(times - 4 * np.spacing(np.abs(times)), step[0, 0])
        signals.fill(states)
        fitted = FIT @ (states - states[0])
        fitted[0] = states[0]
        fitted[1:, 0] = 0
        fitted[1, 0] = fraction * step[1, 0]
        self.data[-self._step_bytes :] = fitted.data

    def close(self, y: np.ndarray) -> np.ndarray:
        """End with a step of no length, which holds the final state. Return all the steps."""
        last = np.zeros((TERMS, self.size))
        last[0] = y
        signals = self.modes[-1].parameters.signals
        if signals and len(self):  # the Python forces are those that the last step ended with
            inputs = slice(self.size - len(signals.sources), None)
            last[0, inputs] = interpolate(self.latest(1), y[:1])[0][0, inputs]
        self.data += last.data
        return np.frombuffer(self.data).reshape(-1, TERMS, self.size)

    def latest(self, count: int) -> np.ndarray:
        """Return a copy of the last few steps."""
        return np.frombuffer(self.data[-count * self._step_bytes :]).reshape(-1, TERMS, self.size)


def interpolate(steps: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the state at each time, and the number of the step that it lies in."""
    index = steps[1:, 0, 0].searchsorted(times, side="right")
    chosen = steps.take(index, axis=0)
    starts, lengths = chosen[:, :2, 0].T.copy()
    lengths[lengths <= 0] = np.inf  # such a step holds only its first state
    x = (times - starts) / lengths
    states = (basis(x)[:, None, :] @ chosen)[:, 0]
    states[:, 0] = times
    return states, index
