"""The record of a run: every step's polynomial, and the setting that it was taken with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from me314.numerics.kernel import kernel_for
from me314.numerics.mobility import Mobility, split_space
from me314.numerics.model import Model
from me314.numerics.polynomial import TERMS, basis


class Record:
    """Grows during a run. Each step holds from its start until the next one's."""

    def __init__(self, size: int) -> None:
        self.size, self.data = size, bytearray()
        #: For each change of setting: the first step that used it, it, and the resting contacts.
        self.modes: list[tuple[int, np.ndarray, list[int]]] = []

    def __len__(self) -> int:
        return len(self.data) // (8 * TERMS * self.size)

    def note_mode(self, setting: np.ndarray, resting: list[int]) -> None:
        """Say what the coming steps are taken with."""
        if not self.modes or (setting.tobytes(), resting) != (
            self.modes[-1][1].tobytes(),
            self.modes[-1][2],
        ):
            self.modes.append((len(self), setting.copy(), resting))

    def close(self, y: np.ndarray) -> None:
        """End with a step of no length, which holds the final state."""
        self.data += np.vstack([y, np.zeros((TERMS - 1, self.size))]).tobytes()

    def last_start(self) -> np.ndarray:
        """Return the state at the start of the last step."""
        return self._steps(self.data[-8 * TERMS * self.size :])[0, 0]

    def last_two_steps(self) -> tuple[float, float, Callable[[float], np.ndarray]]:
        """Return when they start and end, and the state as a function of time between."""
        steps = self._steps(self.data[-16 * TERMS * self.size :])
        end = steps[-1, 0, 0] + steps[-1, 1, 0]
        return steps[0, 0, 0], end, lambda t: _interpolate(steps, np.array([t]))[0][0]

    @cached_property
    def steps(self) -> np.ndarray:
        """All the polynomials, once the run is over."""
        return self._steps(self.data)

    def _steps(self, data: bytearray) -> np.ndarray:
        return np.frombuffer(data).reshape(-1, TERMS, self.size)


def _interpolate(steps: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the state at each time, and the step that it lies in."""
    index = np.maximum(np.searchsorted(steps[:, 0, 0], times, side="right") - 1, 0)
    chosen = steps[index]
    lengths = chosen[:, 1, 0]
    x = np.divide(times - chosen[:, 0, 0], lengths, out=np.zeros(len(times)), where=lengths > 0)
    states = (basis(x)[:, None, :] @ chosen)[:, 0]
    states[:, 0] = times
    return states, index


class Solution:
    """A finished run, which can give the state and the forces at any time."""

    def __init__(self, model: Model, record: Record, values: Mapping[str, Any], end: float) -> None:
        self.model, self.record, self.values, self.end = model, record, values, end

    @property
    def step_times(self) -> np.ndarray:
        """The times at which steps begin or end, in order."""
        return np.unique(np.minimum(self.record.steps[:, 0, 0], self.end))

    def states(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return ``q`` and ``qdot``. At an impact's very instant they are those just after it."""
        states = _interpolate(self.record.steps, times)[0]
        return states[:, self.model.q], states[:, self.model.qdot]

    def forces(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return ``qddot``, the multipliers, their generalized force, and the normal forces."""
        model, modes = self.model, self.record.modes
        states, steps = _interpolate(self.record.steps, times)
        which = np.searchsorted([first for first, _, _ in modes], steps, side="right") - 1
        qddot, reaction = np.zeros((2, len(times), len(model.names)))
        pushes = np.zeros((len(times), model.value.numel()))
        with model.lock, np.errstate(all="ignore"):
            model.signals.bind(self.values)
            model.signals.fill(states)
            for mode in np.unique(which):
                here, (_, setting, resting) = np.flatnonzero(which == mode), modes[mode]
                parts = model.parts_of(setting)
                response = kernel_for(model, parts.slots).response
                qddot[here], pushes[here], reaction[here] = response.over(states[here], setting)
                if (lost := here[~np.isfinite(qddot[here]).all(axis=1)]).size:
                    model.parts_of(thawed := setting.copy()).thawed[0] = 1
                    qddot[lost], pushes[lost], reaction[lost] = response.over(states[lost], thawed)
                rows = [model.gaps.start + i for i in resting]
                if not parts.enforced.all() or not set(rows) <= set(parts.slots):
                    for i in here:
                        reaction[i] = self._share(states[i], setting, rows, pushes[i])
        return qddot, pushes[:, model.constraints], reaction, pushes[:, model.gaps]

    def _share(
        self, y: np.ndarray, setting: np.ndarray, resting: list[int], pushes: np.ndarray
    ) -> np.ndarray:
        """Spread the load evenly over redundant rows, in place. Return the constraints' part."""
        now, held = self.model.snapshot(y, setting), self.model.constraints
        rows, normals = now.gradient[held], now.gradient[resting]
        total = pushes[held] @ rows + pushes[resting] @ normals
        if resting:
            pushes[resting] = Mobility(now.mass, rows).shared_evenly(normals, pushes[resting])
        reaction = total - pushes[resting] @ normals
        if len(rows):
            pushes[held] = reaction @ split_space(rows)[0]
        return reaction
