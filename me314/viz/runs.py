"""What is animated: a run, or a student's own arrays made to look like one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from me314.equations import Equations
from me314.errors import ModelError, raise_faults
from me314.expressions import symbolic
from me314.expressions.arguments import as_coordinates, as_parameters
from me314.expressions.symbolic import dot, is_variable, name_of
from me314.expressions.types import Coordinates, Expressions, Params
from me314.frames import Frame
from me314.impacts import Contact, Impact
from me314.states import evaluate
from me314.trajectory import Trajectory
from me314.viz.tracks import Array, resample, round_step

FRAME_RATE = 50  # instants stored for each second of playing; the player interpolates between them
FEWEST_FRAMES = 50
MOST_FRAMES = 1000
FRAME_LIMIT = 20_000  # the most that can be asked for
MOST_IMPACTS = 400  # that get a frame of their own; chatter would otherwise swamp the rest
INSTANT = 1e-9  # of the run: this long before and after an impact, only its jump has happened
REAL_TIME = (1.0, 30.0)  # a run that lasts between these, in seconds, plays in real time
SLOW_MOTION = 5.0  # seconds for which a shorter run plays, at most


@dataclass(frozen=True, eq=False)
class Samples:
    """Coordinates, and perhaps their rates, at some times. It is indexed as a run is."""

    coordinates: tuple[sp.Expr, ...]
    t: Array
    q: Array
    qdot: Array | None = None
    params: Params = field(default_factory=dict)
    equations: Equations | None = None
    contacts: tuple[Contact, ...] = ()
    impacts: tuple[Impact, ...] = ()

    def __getitem__(self, expression: Expressions | Frame) -> Array:
        return evaluate(expression, self.coordinates, self.q, self.qdot, self.t, self.params)

    def at(self, t: Array) -> Samples:
        """Interpolate along straight lines between the samples."""
        qdot = None if self.qdot is None else resample(self.qdot, self.t, t)
        return replace(self, t=t, q=resample(self.q, self.t, t), qdot=qdot)


class OdeSolution(Protocol):
    """What SciPy's ``solve_ivp`` returns."""

    t: Array
    y: Array


#: What pictures are made from.
Run: TypeAlias = Trajectory | Samples
#: What a student may give for one: also an array of states, perhaps in a pair with its times.
Motion: TypeAlias = Run | OdeSolution | ArrayLike | Sequence[ArrayLike]


def coordinates_of(run: Run) -> tuple[sp.Expr, ...]:
    """Return the symbols of a run's coordinates."""
    return run.coordinates if isinstance(run, Samples) else tuple(run.equations.q)


def as_run(
    motion: Any,
    q: Coordinates | Equations | None = None,
    t: ArrayLike | None = None,
    params: Params | None = None,
) -> Run:
    """Return a run as it is, and make one of an array, a pair (t, array) or a SciPy solution."""
    if hasattr(motion, "equations") and hasattr(motion, "at"):
        if np.size(motion.t) == 0:
            raise ModelError("this run holds no instant to draw")
        if (np.diff(motion.t) < 0).any():
            raise ModelError("this run's samples go back in time; sort its t_eval")
        return motion
    if hasattr(motion, "t") and hasattr(motion, "y"):
        t = motion.t
        motion = np.transpose(motion.y)
    elif isinstance(motion, tuple) and len(motion) == 2 and t is None:
        t, motion = motion
    states = _numbers(motion, "the motion must be a run from md.simulate, or an array of states")
    if q is None or t is None:
        raise ModelError(
            "an array does not say what it holds: pass its coordinates as q=[...], "
            "and its times, or the last of them, as t="
        )
    equations = q if isinstance(q, Equations) else None
    symbols = as_coordinates(q.q if isinstance(q, Equations) else q)
    times = _numbers(t, "t must be the times of the states, or the last of them")
    if times.ndim == 0:
        states = _time_first(states, len(symbols), count=None)
        times = np.linspace(0, times, len(states))
    else:
        states = _time_first(states, len(symbols), count=times.size)
        times = times.ravel()
    _require_finite(times, states)
    positions, rates = np.hsplit(states, [len(symbols)])
    qdot = rates if rates.size else _estimated_rates(times, positions)
    return Samples(symbols, times, positions, qdot, dict(params or {}), equations)


def _require_finite(times: Array, states: Array) -> None:
    if not np.isfinite(times).all() or (np.diff(times) < 0).any():
        raise ModelError("the times t must be finite, and must not go backwards")
    is_bad = ~np.isfinite(states).all(axis=1)
    if is_bad.any():
        row = is_bad.argmax()
        raise ModelError(
            f"the states are NaN or infinite at t = {times[row]:.6g} (sample {row}): the "
            "integration has blown up. Animate the samples before that to see how"
        )


def _estimated_rates(times: Array, positions: Array) -> Array | None:
    if len(times) > 1 and (np.diff(times) > 0).all():
        return np.gradient(positions, times, axis=0)
    return None


def _numbers(values: ArrayLike | None, complaint: str) -> Array:
    try:
        if values is not None and not np.iscomplexobj(values):
            return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        pass
    raise ModelError(f"{complaint}; this {type(values).__name__} is not an array of real numbers")


def _time_first(states: Array, n: int, count: int | None) -> Array:
    """Turn the array so that each row is one instant. One that fits both ways stays as it is."""
    table = states[:, None] if states.ndim == 1 else states
    if table.ndim == 2 and table.size:
        for turned in (table, table.T):
            if turned.shape[1] in (n, 2 * n) and count in (None, len(turned)):
                return turned
    length = "N" if count is None else count
    raise ModelError(
        f"the states have shape {states.shape}, but {n} coordinate(s) at {length} times need "
        f"({length}, {n}), or ({length}, {2 * n}) with the rates; either way round"
    )


def posed(values: Params, params: Params | None = None) -> Samples:
    """Make one instant from the values of coordinates, rates, parameters and perhaps the time."""
    faults: list[str] = []
    numbers = as_parameters(params, faults) | as_parameters(values, faults)
    raise_faults("this pose cannot be drawn", faults)
    keys = [*(params or {}), *values]
    by_name = {name_of(key): key for key in keys if is_variable(key) and key.is_Function}
    by_name = {name: x for name, x in by_name.items() if not isinstance(numbers[name], sp.Expr)}
    q = tuple(by_name.values()) or symbolic.coordinates("unused")  # There may be only parameters.
    positions = [numbers.pop(name_of(x), 0.0) for x in q]
    rates = [numbers.pop(name_of(dot(x)), 0.0) for x in q]
    time = numbers.pop(symbolic.t.name, 0.0)
    return Samples(q, np.array([time]), np.array([positions]), np.array([rates]), numbers)


def natural_speed(duration: float) -> float:
    """Return 1, unless a run is too short or too long to watch in real time.

    >>> natural_speed(10), natural_speed(0.02), natural_speed(3600)
    (1.0, 0.005, 200.0)
    """
    shortest, longest = REAL_TIME
    if duration <= 0 or shortest <= duration <= longest:
        return 1.0
    return round_step(duration / (SLOW_MOTION if duration < shortest else longest))


def frame_times(run: Run, speed: float, frames: int | None) -> Array:
    """Return evenly spaced times, then those of the impacts, so that every bounce touches."""
    start, end = run.t[0], run.t[-1]
    if frames is None:
        wanted = round((end - start) / speed * FRAME_RATE)
        frames = min(max(wanted, FEWEST_FRAMES), MOST_FRAMES) + 1
    elif not isinstance(frames, int | np.integer) or not 2 <= frames <= FRAME_LIMIT:
        raise ModelError(f"frames must be a whole number from 2 to {FRAME_LIMIT}, not {frames!r}")
    return np.concatenate([np.linspace(start, end, frames), shown_impacts(run)])


def shown_impacts(run: Run) -> Array:
    """Return the times of the impacts that get a frame of their own."""
    impacts = impact_times(run)
    return impacts[:: len(impacts) // MOST_IMPACTS + 1]


def impact_times(run: Run) -> Array:
    """Return the times of the impacts that fall within the run's samples."""
    times = np.array([impact.time for impact in run.impacts], dtype=float)
    return times[(run.t[0] <= times) & (times <= run.t[-1])]
