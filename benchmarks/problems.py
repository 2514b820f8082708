"""What every contender solves."""

import numpy as np
import sympy as sp

# No contender's imports are timed, and SymPy puts some off until its first sum.
sp.Symbol("x") + 1

TOLERANCE = 1e-9
SAMPLES = 601
GRAVITY = 9.81

JACK_START = [0, 0, 0, 0, 0, 0], [0, 0, -1, 0, 0, 1]
RODS_START = [0, 1, 0.2, 1, -1, 1, 1, 1, 1]


def times(t_end: float) -> np.ndarray:
    """The samples of a run."""
    return np.linspace(0, t_end, SAMPLES)


def chain_end(links: int) -> float:
    """How long a chain swings. Long chains whip, and soon no two solvers agree."""
    return 10.0 if links < 9 else 2.0


def chain_start(links: int) -> list[float]:
    """Relative angles from hanging. Every link is a point mass of 1 kg on a rod of 1 m."""
    return [0.8] + [0.1] * (links - 1)
