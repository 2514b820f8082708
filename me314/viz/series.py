"""What a student may ask to plot, turned into labelled curves along a run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy as sp

from me314.errors import ModelError, listing, suggestion
from me314.expressions.arguments import as_expression, is_signal
from me314.expressions.symbolic import dot, name_of
from me314.expressions.types import Expressions
from me314.frames import Frame
from me314.geometry import Text
from me314.states import States
from me314.viz.events import around_brief_phases, jump_times
from me314.viz.labels import label_of
from me314.viz.runs import INSTANT, Run, Samples, coordinates_of
from me314.viz.tracks import Array

NAMED = (
    *("coordinates", "rates", "energy", "energies"),
    *("gaps", "normal_forces", "friction_forces", "multipliers"),
)
FLAT_LINE = 1e-6  # of its size: a quantity that varies by less is drawn as a constant
HEADROOM = 0.06  # of a curve's range, above and below it

#: What can be plotted: an expression or an array, a name, a frame, a function of the run;
#: or a list or a dict of these.
Quantity: TypeAlias = (
    "Expressions | str | Frame | Callable[[Run], Quantity] "
    "| Sequence[Quantity] | Mapping[Any, Quantity]"
)


class Series(NamedTuple):
    """A value for each of the run's times."""

    label: str
    values: Array


def curves(run: Run, what: Quantity) -> list[Series]:
    """Read an expression, a name, an array, a function of the run, or a list or dict of these."""
    if isinstance(what, str):
        return _named(run, what)
    if isinstance(what, Mapping):
        return [curve for name, part in what.items() for curve in renamed(curves(run, part), name)]
    if isinstance(what, Frame):
        axes = "xy" if what.is_planar else "xyz"
        return curves(run, {f"${axis}$": what.position[i] for i, axis in enumerate(axes)})
    if isinstance(what, list | tuple | sp.MatrixBase):
        return [curve for part in what for curve in curves(run, part)]
    if callable(what) and is_signal(what):
        return curves(run, what(run))
    if isinstance(what, np.ndarray) and what.dtype != object:
        table = what if what.shape[:1] == (len(run.t),) else what.T
        if table.shape[:1] != (len(run.t),):
            raise ModelError(
                f"an array to plot needs a value for each of the run's {len(run.t)} times, "
                f"but this has shape {what.shape}"
            )
        return [Series("", column) for column in table.reshape(len(table), -1).T]
    expression = as_expression(what, "what is plotted")
    return [Series(label_of(expression), run[expression])]


def with_jumps(run: Run, what: Quantity) -> tuple[Array, list[Series]]:
    """Return times and curves with both sides of each impact and event, so that jumps are sheer."""
    found = curves(run, what)
    after = jump_times(run)
    brief = around_brief_phases(run) if _is_formula(what) else np.zeros(0)
    if not len(after) and not len(brief):
        return run.t, found
    before = np.maximum(after - INSTANT * np.ptp(run.t), run.t[0])
    sides = np.concatenate([before, after, brief])
    if _is_formula(what):
        states: Any = run.at(sides)
        extra = [curve.values for curve in curves(states, what)]
    else:  # An array is known only at the samples, so the nearest on each side stands in.
        following = np.searchsorted(run.t, after)
        rows = np.concatenate([np.maximum(following - 1, 0), following])
        extra = [curve.values[rows] for curve in found]
    times, order = np.unique(np.concatenate([run.t, sides]), return_index=True)
    pairs = zip(found, extra, strict=True)
    return times, [Series(label, np.append(values, more)[order]) for (label, values), more in pairs]


def sampled_for(run: Run, what: Quantity = ()) -> Any:
    """Return the run; or its states at more times, if it has a pulse that its samples miss."""
    brief = around_brief_phases(run)
    return run.at(np.union1d(run.t, brief)) if len(brief) and _is_formula(what) else run


def _is_formula(what: Quantity) -> bool:
    """Tell whether a quantity has a value at any time, and not only at a run's samples."""
    if isinstance(what, Mapping):
        return all(map(_is_formula, what.values()))
    if isinstance(what, list | tuple):
        return all(map(_is_formula, what))
    return isinstance(what, str | Frame | sp.Basic | sp.MatrixBase)


def renamed(found: list[Series], name: Text) -> list[Series]:
    """Give a curve a name, or put it before the names of several."""
    label = label_of(name)
    if len(found) == 1:
        return [found[0]._replace(label=label)]
    return [Series(f"{label} {own or i + 1}", values) for i, (own, values) in enumerate(found)]


def _named(run: Run, name: str) -> list[Series]:
    q = coordinates_of(run)
    variables = {name_of(variable): variable for variable in (*q, *map(dot, q))}
    if name in variables:
        return curves(run, variables[name])
    if name == "coordinates":
        return [Series(label_of(x), values) for x, values in zip(q, run.q.T, strict=True)]
    if name == "rates":
        return curves(run, [dot(x) for x in q])
    if name not in NAMED:
        raise ModelError(
            f"cannot plot {name!r}{suggestion(name, [*variables, *NAMED])}: give an expression, "
            f"a coordinate's name, or one of {listing(NAMED, 'or')}"
        )
    if isinstance(run, Samples):
        raise ModelError(f"plain arrays have no {name}; plot an expression for it")
    if name == "energy":
        return [Series("energy", run.energy)]
    if name == "energies":
        parts = {"kinetic": run.kinetic_energy, "potential": run.potential_energy}
        return curves(run, {**parts, "total": run.energy})
    if name == "friction_forces":
        return _friction_forces(run)
    columns = getattr(run, name).T
    if name == "multipliers":
        labels = [rf"$\lambda_{{{i + 1}}}$" for i in range(len(columns))]
    else:
        labels = [label_of(contact.name) for contact in run.contacts]
    if not labels:
        raise ModelError(f"this run has no {name.replace('_', ' ')} to plot")
    return [Series(*pair) for pair in zip(labels, columns, strict=True)]


def _friction_forces(run: States) -> list[Series]:
    """Give a curve for each part of each slip. Contacts without friction have none."""
    found = []
    for i, contact in enumerate(run.contacts):
        if contact.slips:
            parts = run.friction_forces[:, i].reshape(len(run.t), -1).T[: len(contact.slips)]
            found += renamed([Series("", part) for part in parts], contact.name)
    if not found:
        raise ModelError("this run has no friction forces to plot")
    return found


def value_range(*columns: Array) -> tuple[float, float]:
    """Return limits for an axis. A constant gets room, so that its rounding does not fill the plot.

    >>> value_range(np.array([0.0, 10.0])), value_range(np.array([10.0, 10 + 1e-12]))
    ((-0.6, 10.6), (9.0, 11.0))
    """
    values = np.concatenate(columns)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    if high - low <= FLAT_LINE * max(abs(low), abs(high)):
        room = 0.1 * abs(low) or 1.0
        return low - room, low + room
    room = HEADROOM * (high - low)
    return low - room, high + room
