"""Plots in matplotlib. Each takes the axes to draw on, or makes some, and returns them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation
from matplotlib.typing import ColorType

from me314.audit import Audit
from me314.bodies import Body
from me314.errors import ModelError
from me314.expressions.symbolic import rate
from me314.frames import Frame
from me314.geometry import Text
from me314.joints import Pin
from me314.loads import Load
from me314.trajectory import Trajectory
from me314.viz.colors import CYCLE, NEUTRALS
from me314.viz.events import EVENT_COLOR, fired, times_of
from me314.viz.labels import label_of, text_width
from me314.viz.render.raster import typeset
from me314.viz.render.themed import follow_theme
from me314.viz.runs import INSTANT, Run, as_run, coordinates_of, impact_times
from me314.viz.series import Quantity, Series, curves, renamed, sampled_for, value_range
from me314.viz.tracks import Array

FIGURE_SIZE = (6.4, 3.4)  # inches
PHASE_FIGURE_SIZE = (4.6, 4.0)
MOST_IN_LEGEND = 12
IMPACT_STYLE: dict[str, Any] = {
    "color": NEUTRALS["grey"],  # which no curve has, in either theme
    "linewidth": 0.8,
    "alpha": 0.7,
    "zorder": 1,
}
#: Events of different names differ in these: a line's dashes against time, or a phase's marker.
EVENT_DASHES = ("--", ":", "-.", (0, (8, 2)))
EVENT_MARKERS = "Ds^v"


def plot(
    run: Trajectory,
    what: Quantity = "coordinates",
    ax: Axes | None = None,
    *,
    label: Text | None = None,
    impacts: bool = True,
    **style: Any,
) -> Axes:
    """Plot against time, with impacts and events marked. ``style`` goes to matplotlib.

    ``what`` is an expression, a frame, an array along the run, a function of the run, a list of
    these, or a dict from labels to these. It may also name a coordinate, or be "coordinates",
    "rates", "energy", "energies", "gaps", "normal_forces", "friction_forces" or "multipliers".
    """
    _require_run(run)
    return _plot(run, sampled_for(run, what), what, ax, label, impacts, style)


def _plot(
    run: Trajectory,
    sampled: Run,
    what: Quantity,
    ax: Axes | None,
    label: Text | None,
    impacts: bool,
    style: dict[str, Any],
) -> Axes:
    """Plot what belongs to some samples of a run, with the marks of the run itself."""
    found = curves(sampled, what)
    quantity = found[0].label if len(found) == 1 else ""
    if isinstance(what, str) and not quantity:
        quantity = what.replace("_", " ")
    if label is not None:
        found = renamed(found, label)
    is_first = ax is None or not getattr(ax, "lines", None)
    marked = impact_times(run) if impacts else np.zeros(0)
    ax = _against_time(sampled.t, found, ax, marked, style)
    for (name, times), dashes in zip(_events(run, impacts).items(), cycle(EVENT_DASHES)):
        line: dict[str, Any] = {"color": EVENT_COLOR, "linewidth": 1.2, "linestyle": dashes}
        ax.vlines(times, 0, 1, transform=ax.get_xaxis_transform(), label=name, zorder=1, **line)
    if is_first and quantity:
        ax.set_ylabel(typeset(quantity))
    elif ax.get_ylabel() == ax.lines[0].get_label() != typeset(quantity):
        ax.set_ylabel("")  # It named the first curve, which now has company of another kind.
    return _with_legend(ax, always=label is not None)


def plot_phase(
    run: Trajectory,
    x: Quantity | None = None,
    y: Quantity | None = None,
    ax: Axes | None = None,
    *,
    label: Text | None = None,
    impacts: bool = True,
    **style: Any,
) -> Axes:
    """Plot ``y`` against ``x``: by default, the first coordinate's rate against the coordinate.

    A dot marks the start, an arrow the direction, and a dotted line each impact's jump. An
    event has a marker on each side of its own.
    """
    _require_run(run)
    q = coordinates_of(run)
    if x is None:
        x = q[0]
    elif isinstance(x, str):
        x = next((coordinate for coordinate in q if coordinate.name == x), x)
    if y is None:
        if not isinstance(x, sp.Expr):
            raise ModelError("x is not an expression, so it has no rate: give y too")
        y = rate(x)
    blows = impact_times(run) if impacts else np.zeros(0)
    events = _events(run, impacts)
    jumps = np.concatenate([blows, *events.values()])
    sampled = sampled_for(run, [x, y])
    if len(jumps) and isinstance(x, sp.Expr) and isinstance(y, sp.Expr):
        # Look just before and just after each impact, so that its jump is drawn where it is.
        sides = np.add.outer(jumps, np.array([-INSTANT, INSTANT]) * np.ptp(run.t))
        sampled = run.at(np.union1d(sampled.t, sides.clip(run.t[0], run.t[-1])))
    across, upward = curves(sampled, x), curves(sampled, y)
    if len(across) != 1 or len(upward) != 1:
        raise ModelError("a phase portrait needs one quantity for x and one for y")
    ax = _axes(ax, PHASE_FIGURE_SIZE)
    path = np.column_stack([across[0].values, upward[0].values])

    def cuts(times: Array) -> Array:
        return np.setdiff1d(np.searchsorted(sampled.t, times), [0])

    color = _draw_orbit(ax, path, cuts(jumps), typeset(label_of(label)), style)
    if len(blows):
        _draw_jumps(ax, path, cuts(blows), label="impacts", color=IMPACT_STYLE["color"])
    for (name, times), marker in zip(events.items(), cycle(EVENT_MARKERS)):
        _draw_jumps(ax, path, cuts(times), label=name, color=EVENT_COLOR, marker=marker)
    ax.plot(*path[0], "o", color=color, markersize=4)
    ax.set(xlabel=typeset(across[0].label), ylabel=typeset(upward[0].label))
    return _with_legend(ax, always=label is not None)


def _events(run: Run, are_marked: bool) -> dict[str, Array]:
    """Return the times at which each ``When`` fired, by its label."""
    events = fired(run) if are_marked else []
    return {
        typeset(label_of(name)): times_of([event for event in events if event.name == name])
        for name in dict.fromkeys(event.name for event in events)
    }


def _draw_jumps(ax: Axes, path: Array, cuts: Array, **style: Any) -> None:
    breaks = np.full((len(cuts), 2), np.nan)
    jumps = np.stack([path[cuts - 1], path[cuts], breaks], axis=1).reshape(-1, 2)
    ax.plot(*jumps.T, ":", linewidth=1.1, markersize=4, zorder=1, **style)


def _draw_orbit(ax: Axes, path: Array, cuts: Array, label: str, style: dict[str, Any]) -> ColorType:
    """Draw a path that jumps before each of the rows ``cuts``, and return its colour."""
    broken = np.insert(path, cuts, np.nan, axis=0)  # Matplotlib breaks a line at NaN.
    (line,) = ax.plot(*broken.T, label=label, **style)
    color = line.get_color()
    tip = len(path) // 25 + 1
    if tip < len(path) and tip not in cuts:
        arrow = {"arrowstyle": "-|>", "color": color, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", path[tip], path[tip - 1], arrowprops=arrow)
    return color


def plot_energy(
    run: Trajectory, ax: Axes | None = None, *, impacts: bool = True, **style: Any
) -> Axes:
    """Plot the kinetic, potential and total energy."""
    ax = plot(run, "energies", ax, impacts=impacts, **style)
    if not _sets_dashes(style):
        ax.lines[-1].set_linestyle("--")  # The total often lies on top of one of its parts.
    ax.set_ylabel("energy (J)")
    return _with_legend(ax)


def plot_reaction(
    run: Trajectory,
    joint: Frame | Pin | None = None,
    ax: Axes | None = None,
    *,
    moment: bool = False,
    bodies: Sequence[Body] | None = None,
    loads: Sequence[Load] | None = None,
    impacts: bool = True,
    **style: Any,
) -> Axes:
    """Plot the force, or the moment, that a joint carries, as ``run.reaction`` finds it.

    With no joint, plot the constraints' multipliers and the contacts' forces.
    """
    _require_run(run)
    if joint is None:
        what = [name for name in ("multipliers", "normal_forces") if getattr(run, name).size]
        if not what:
            raise ModelError("this run has no constraint or contact: name a joint by its frame")
        is_rough = any(contact.slips for contact in run.contacts)
        friction = {"friction": "friction_forces"} if is_rough else {}
        ax = plot(run, [what, friction], ax, impacts=impacts, **style)
        ax.set_ylabel("reaction")
        return _with_legend(ax, always=True)
    sampled = sampled_for(run)
    reaction = sampled.reaction(joint, bodies, loads)
    letter = "M" if moment else "F"
    vector = reaction.moment if moment else reaction.force
    parts = {f"${letter}_{axis}$": values for axis, values in zip("xyz", vector.T, strict=True)}
    acting = {name: values for name, values in parts.items() if values.any()}
    label = style.pop("label", None)
    ax = _plot(run, sampled, acting or parts, ax, label, impacts, style)
    ax.set_ylabel("moment (N m)" if moment else "force (N)")
    return _with_legend(ax, always=True)


def plot_audit(audit: Audit, ax: Axes | None = None) -> Axes:
    """Plot the change of energy against what explains it. In a sound run the error stays at 0."""
    found = [Series("change of energy", audit.energy - audit.energy[0]), Series("work", audit.work)]
    if np.any(audit.impact_change):
        found.append(Series("change at impacts", audit.impact_change))
    ax = _axes(ax, FIGURE_SIZE)
    for (label, values), dashes in zip(found, ("-", "--", "-."), strict=False):
        ax.plot(audit.t, values, dashes, label=label)
    worst = np.abs(audit.error).max()
    ax.plot(audit.t, audit.error, ":", color="black", label=f"unexplained (at most {worst:.1e})")
    ax.set(xlabel="$t$ (s)", ylabel="energy (J)")
    return _with_legend(ax)


def _require_run(run: Run) -> None:
    if not hasattr(run, "equations"):
        raise ModelError(f"the first argument must be a run from md.simulate, not {run!r:.40}")
    as_run(run)  # This checks its times.


def _sets_dashes(style: dict[str, Any]) -> bool:
    return "linestyle" in style or "ls" in style


def subplots(rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """Return a figure and its axes as ``plt.subplots`` does, but in the notebook's theme."""
    options = {"figsize": FIGURE_SIZE, "layout": "constrained"} | options
    figure, axes = plt.subplots(rows, columns, **options)
    follow_theme(figure, "Plot")
    for ax in figure.axes:
        ax.set_prop_cycle(color=CYCLE)
        if ax.name == "rectilinear":
            ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25, linewidth=0.6)
    return figure, axes


def _axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is None:
        _, ax = subplots(figsize=size)
    if not isinstance(ax, Axes):
        raise ModelError(f"ax must be one matplotlib Axes, not {ax!r:.40}")
    if not ax.lines:
        ax.set_prop_cycle(color=CYCLE)
    return ax


def _against_time(
    times: Array, found: list[Series], ax: Axes | None, impacts: Array, style: dict[str, Any]
) -> Axes:
    if not found:
        raise ModelError("there is nothing to plot: the list is empty")
    ax = _axes(ax, FIGURE_SIZE)
    # When the colours run out, the dashes change.
    dashes = (pattern for pattern in cycle(("-", "--", ":", "-.")) for _ in CYCLE)
    for (label, values), pattern in zip(found, dashes, strict=False):
        own: dict[str, Any] = {} if _sets_dashes(style) else {"linestyle": pattern}
        ax.plot(times, values, label=typeset(label), **own, **style)
    if len(impacts):
        ax.vlines(
            impacts, 0, 1, transform=ax.get_xaxis_transform(), label="impacts", **IMPACT_STYLE
        )
    ax.margins(x=0)
    ax.set_xlabel("$t$ (s)")
    if ax.get_autoscaley_on():
        heights = [np.asarray(line.get_ydata(), float) for line in ax.lines]
        ax.set_ylim(value_range(*heights), auto=None)
    return ax


def _with_legend(ax: Axes, always: bool = False) -> Axes:
    """Put the legend above the axes, where it hides nothing."""
    keys: dict[str, Artist] = {}
    for handle, text in zip(*ax.get_legend_handles_labels(), strict=True):
        keys.setdefault(text, handle)
    fewest = 1 if always else 2
    if not fewest <= len(keys) <= MOST_IN_LEGEND:
        return ax
    texts = sorted(keys, key=lambda text: text == "impacts")
    columns = _legend_columns(texts, room=ax.bbox.width / ax.figure.dpi * 105)
    ax.legend(
        [keys[text] for text in texts],
        texts,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        borderaxespad=0.1,
        ncols=columns,
        columnspacing=1.2,
        handlelength=1.5,
        frameon=False,
    )
    _keep_title_above(ax, legend_rows=math.ceil(len(texts) / columns))
    return ax


def _legend_columns(texts: list[str], room: float) -> int:
    """Return the most columns that fit side by side in some pixels."""
    widths = [text_width(text, 13) + 45 for text in texts]  # with the sample of line
    for count in range(len(texts), 1, -1):
        if sum(column.max() for column in np.array_split(widths, count)) <= room:
            return count
    return 1


def _keep_title_above(ax: Axes, legend_rows: int) -> None:
    """A title rises clear of inset axes, but not of a legend: so stand empty ones behind it."""
    for old in [child for child in ax.child_axes if child.get_label() == "legend"]:
        old.remove()
    corner = ScaledTranslation(0, 1, cast(Any, ax.transAxes))
    inches = ax.figure.dpi_scale_trans + corner
    height = plt.rcParams["font.size"] * (0.005 + 0.022 * legend_rows)
    ax.inset_axes((0, 0, 0.01, height), transform=inches, label="legend").set_axis_off()
