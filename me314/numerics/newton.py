"""Newton's method, damped so that it finds the root near its guess."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from me314.numerics.tolerances import NEAREST, NEWTON_SURPRISE

MOST_ITERATIONS = 100
#: The parts of a step that are tried, in turn.
FRACTIONS = [0.5**halvings for halvings in range(30)]


class Residual(NamedTuple):
    """What should be zero, its Jacobian, and whether it is zero but for rounding."""

    value: np.ndarray
    slope: np.ndarray
    is_met: bool


def damped_newton(
    residual: Callable[[np.ndarray], Residual],
    guess: np.ndarray,
    invert: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """Return the best point that was reached. The caller decides whether it is a root.

    ``invert`` gives the slope's pseudo-inverse, and columns along which to slide back towards the
    guess. Each step is cut short until it does much as its linear model says. That keeps it from
    leaping to another branch.
    """
    x, here = guess, residual(guess)
    for _ in range(MOST_ITERATIONS):
        if not (np.isfinite(here.value).all() and np.isfinite(here.slope).all()):
            break
        inverse, free = invert(here.slope)
        homeward = free @ (free.T @ (guess - x))
        is_nearest = np.abs(homeward).max(initial=0) <= NEAREST * np.abs(guess - x).max(initial=0)
        if here.is_met and is_nearest:
            break
        step = -inverse @ here.value
        length = np.linalg.norm(step) + np.linalg.norm(homeward)
        for fraction in FRACTIONS:
            trial = x + fraction * (step + homeward)
            there = residual(trial)
            surprise = inverse @ (there.value - (1 - fraction) * here.value)
            if np.linalg.norm(surprise) < NEWTON_SURPRISE * fraction * length:
                break
        else:
            break
        x, here = trial, there
    return x
