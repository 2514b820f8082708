"""How closely, and until when, a run is integrated."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from me314.numerics.tolerances import ATOL_PER_RTOL, TOUCH


@dataclass(frozen=True, eq=False)
class Accuracy:
    """``atol`` has an entry for each coordinate, and then one for each rate."""

    t_start: float
    t_end: float
    rtol: float
    atol: np.ndarray
    max_step: float

    @staticmethod
    def at_instant(t: float, count: int) -> Accuracy:
        """Return the usual tolerances, for work on one state of ``count`` coordinates."""
        return Accuracy(t, t + 1, TOUCH, np.full(2 * count, ATOL_PER_RTOL * TOUCH), 1.0)

    @cached_property
    def unit(self) -> np.ndarray:
        """A size typical of time, of each coordinate and of each rate. It is at most 1."""
        usual_atol = ATOL_PER_RTOL * self.rtol
        sizes = [self.t_end - self.t_start, *(atol / usual_atol for atol in self.atol.tolist())]
        return np.minimum(1.0, sizes)

    @cached_property
    def touch(self) -> np.ndarray:
        """For each coordinate and each rate, the change that is too small to count as motion."""
        return np.minimum(TOUCH, self.atol / ATOL_PER_RTOL)
