"""The plots beside an animation, as marks on the screen, with a cursor that keeps its time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from me314.errors import ModelError
from me314.geometry import Text
from me314.viz.colors import CYCLE, PALETTE
from me314.viz.events import EVENT_COLOR, fired, times_of
from me314.viz.labels import label_of, text_width
from me314.viz.marks import Mark
from me314.viz.runs import MOST_IMPACTS, Run, impact_times
from me314.viz.series import Quantity, Series, curves, value_range, with_jumps
from me314.viz.tracks import STEP_ROUNDING, Array, resample, round_step, stack, thin

LEFT, RIGHT, HEADING, FOOT = 52, 12, 24, 34  # pixels around a plot, for its labels
LEAST_HEIGHT = 72  # of a plot
LEGEND_LINE = 15  # pixels from one line of a legend to the next
MOST_PANELS = 12
MOST_CURVES = len(CYCLE)  # that colours can tell apart. More get no keys and no moving dots.
COLUMNS = 700  # more than any plot has pixels across
UNSEEN = 0.2  # pixels by which a curve may stray when points are left out
SMALL = 11  # the font size of ticks and notes


class Area(NamedTuple):
    """A rectangle on the screen, in pixels."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Panel:
    """One plot. In a phase portrait ``across`` holds each curve's other half; otherwise time."""

    title: str
    curves: list[Series]
    reference: list[Series]
    times: Array  # of the curves: the run's own, and the two sides of each impact
    across: list[Series] | None = None
    reference_across: list[Series] = field(default_factory=list)

    @property
    def is_against_time(self) -> bool:
        """Whether time runs across it."""
        return self.across is None

    def until(self, end: float) -> Panel:
        """Return the panel with its own curves cut off at a time."""
        kept = self.times <= end

        def cut(curves: list[Series]) -> list[Series]:
            return [Series(label, values[kept]) for label, values in curves]

        across = None if self.across is None else cut(self.across)
        return replace(self, curves=cut(self.curves), times=self.times[kept], across=across)


def read_panels(plots: Quantity | None, run: Run, reference: Run | None) -> list[Panel]:
    """Make a panel of each entry of a list, or of each item of a dict from titles."""
    if plots is None:
        return []
    titled: list[tuple[Text | None, Quantity]]
    if isinstance(plots, Mapping):
        titled = list(plots.items())
    elif isinstance(plots, list | tuple):
        titled = [(None, what) for what in plots]
    else:
        titled = [(None, plots)]
    if len(titled) > MOST_PANELS:
        raise ModelError(f"at most {MOST_PANELS} plots fit; a list of expressions shares one plot")
    return [_read_panel(title, what, run, reference) for title, what in titled]


def _read_panel(title: Text | None, what: Quantity, run: Run, reference: Run | None) -> Panel:
    if isinstance(what, str) and what == "phase":
        times, rates = with_jumps(run, "rates")
        _, coordinates = with_jumps(run, "coordinates")
        return Panel(
            label_of(title),
            curves=rates,
            times=times,
            across=coordinates,
            reference=_if_it_has(reference, "rates"),
            reference_across=_if_it_has(reference, "coordinates"),
        )
    times, found = with_jumps(run, what)
    if not found:
        raise ModelError("one of the plots is an empty list")
    if title is None and isinstance(what, str) and len(found) > MOST_CURVES:
        title = what.replace("_", " ")
    return Panel(label_of(title), found, _if_it_has(reference, what), times)


def _if_it_has(reference: Run | None, what: Quantity) -> list[Series]:
    """An array belongs to one run, and plain arrays have no energy: such a curve stands alone."""
    if reference is None or isinstance(what, np.ndarray):
        return []
    try:
        return curves(reference, what)
    except (ModelError, AttributeError):
        return []


def least_height(panels: list[Panel], width: float) -> float:
    """Return the height that some panels need, when stacked in this width."""
    legends = [_legend(panel, width - LEFT - RIGHT) for panel in panels]
    return sum(LEAST_HEIGHT + legend.height for legend in legends) + FOOT


def draw_panels(
    panels: list[Panel], room: Area, times: Array, run: Run, reference: Run | None
) -> tuple[list[Mark], list[Area]]:
    """Stack the panels in some room. Return their marks, and where the plots against time are."""
    if not panels:
        return [], []
    left = room.left + LEFT
    width = room.width - LEFT - RIGHT
    legends = [_legend(panel, width) for panel in panels]
    # Neighbours that are both against time share the labels under the lower one.
    feet = [FOOT] * len(panels)
    for i in range(len(panels) - 1):
        if panels[i].is_against_time and panels[i + 1].is_against_time:
            feet[i] = 0
    height = (room.height - sum(feet) - sum(legend.height for legend in legends)) / len(panels)

    marks: list[Mark] = []
    time_axes = []
    top = room.top
    for panel, legend, foot in zip(panels, legends, feet, strict=True):
        corner = np.array([left, top])
        marks += [replace(mark, points=mark.points + corner) for mark in legend.marks]
        area = Area(left, top + legend.height, width, height)
        plot = _Plot(panel, area, times)
        marks += plot.axes(run, has_foot=foot > 0)
        if reference is not None:
            marks += plot.reference_curves(reference)
        marks += plot.curves()
        if panel.is_against_time:
            time_axes.append(area)
        top += legend.height + height + foot
    return marks, time_axes


class _Plot:
    """A panel in its area of the screen, at the times of the animation."""

    def __init__(self, panel: Panel, area: Area, times: Array) -> None:
        self.panel = panel
        self.area = area
        self.times = times
        self.right = area.left + area.width
        self.bottom = area.top + area.height
        self.y_range = value_range(*(curve.values for curve in panel.curves + panel.reference))
        if panel.across is None:
            self.x_range = (times[0], times[-1] if times[-1] > times[0] else times[0] + 1)
            self.x_label = "$t$ (s)"
        else:
            abscissas = panel.across + panel.reference_across
            self.x_range = value_range(*(curve.values for curve in abscissas))
            self.x_label = ", ".join(curve.label for curve in panel.across[:MOST_CURVES])

    def place(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Return the pixels at which values show."""
        across = np.interp(np.asarray(x), self.x_range, (self.area.left, self.right))
        down = np.interp(np.asarray(y), self.y_range, (self.bottom, self.area.top))
        return np.stack(np.broadcast_arrays(across, down), axis=-1)

    def axes(self, run: Run, has_foot: bool) -> list[Mark]:
        """Draw the axes with their ticks; and against time, the impacts, events and cursor."""
        left, top, width, height = self.area
        right, bottom = self.right, self.bottom
        marks = []
        for value, label in _ticks(*self.y_range, most=height / 24):
            _, y = self.place(0, value)
            marks.append(_line([(left, y), (right, y)], "faint"))
            marks.append(screen_text(label, left - 6, y, "end"))
        for value, label in _ticks(*self.x_range, most=width / 50):
            x, _ = self.place(value, 0)
            marks.append(_line([(x, bottom), (x, bottom + 3)]))
            if has_foot:
                marks.append(screen_text(label, x, bottom + 11))
        if has_foot:
            marks.append(screen_text(self.x_label, left + width / 2, bottom + 25, size=12))
        if self.panel.is_against_time:
            marks += self._time_ticks(times_of(fired(run)), EVENT_COLOR, length=11)
            marks += self._time_ticks(impact_times(run), PALETTE["red"], length=6)
        marks.append(_line([(left, top), (left, bottom), (right, bottom)]))
        if self.panel.is_against_time:
            low, high = self.y_range
            cursor = stack(self.place(self.times, low), self.place(self.times, high))
            marks.append(Mark("line", cursor, color="grey", width=1))
        return marks

    def _time_ticks(self, times: Array, color: str, length: float) -> list[Mark]:
        times = times[times <= self.times[-1]]
        if not 0 < len(times) <= MOST_IMPACTS:
            return []
        ticks = [[(x, self.bottom), (x, self.bottom - length)] for x, _ in self.place(times, 0)]
        return [Mark("strokes", np.reshape(ticks, (1, -1, 2)), color=color, width=1.2)]

    def reference_curves(self, reference: Run) -> list[Mark]:
        """Draw the reference run, dashed, for as long as the animation lasts."""
        panel = self.panel
        shown = (self.times[0] <= reference.t) & (reference.t <= self.times[-1])
        marks = []
        for i, (curve, color) in enumerate(zip(panel.reference, cycle(CYCLE))):
            abscissa = reference.t if panel.is_against_time else panel.reference_across[i].values
            path = self.place(abscissa[shown], curve.values[shown])
            for piece in _pieces(reference.t[shown], path):
                marks.append(Mark("line", piece[None], color=color, width=1.2, dashed=True))
        return marks

    def curves(self) -> list[Mark]:
        """Draw the curves, each with a dot that travels along it."""
        panel = self.panel
        lines = []
        dots = []
        for i, (curve, color) in enumerate(zip(panel.curves, cycle(CYCLE))):
            abscissa = panel.times if panel.across is None else panel.across[i].values
            path = self.place(abscissa, curve.values)
            lines += [
                Mark("line", piece[None], color=color) for piece in _pieces(panel.times, path)
            ]
            now = resample(path, panel.times, self.times)
            shown = np.isfinite(now).all(axis=1).astype(float)
            centre = np.nan_to_num(now)[:, None]
            dots.append(Mark("dot", centre, color=color, fill=1, width=1, size=3, opacity=shown))
        return lines if len(dots) > MOST_CURVES else [*lines, *dots]


def _pieces(times: Array, path: Array) -> list[Array]:
    """Break a curve wherever it is not defined, and keep few points of each piece."""
    rows = np.flatnonzero(np.isfinite(path).all(axis=1))
    spans = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    return [_thinned(times[span], path[span]) for span in spans if len(span) > 1]


def _thinned(times: Array, path: Array) -> Array:
    """Leave out the points that would not show. A dense curve against time keeps its envelope."""
    if len(path) > 2 * COLUMNS and (np.diff(path[:, 0]) >= 0).all():
        extremes = [0, len(path) - 1]
        for rows in np.array_split(np.arange(len(path)), COLUMNS):
            heights = path[rows, 1]
            extremes += [rows[heights.argmin()], rows[heights.argmax()]]
        kept = np.unique(extremes)
        times, path = times[kept], path[kept]
    return path[thin(times, path, UNSEEN)]


class _Legend(NamedTuple):
    marks: list[Mark]  # placed from the origin
    height: float


def _legend(panel: Panel, width: float) -> _Legend:
    """Set the title and the keys, wrapped to a width."""
    colored = zip(panel.curves, cycle(CYCLE))
    keys = [(curve.label, color) for curve, color in colored if curve.label]
    title = panel.title
    if len(panel.curves) == 1:
        title = title or panel.curves[0].label
        keys = []
    elif len(keys) > MOST_CURVES:
        title = title or f"{keys[0][0]} … {keys[-1][0]}"
        keys = []
    marks = []
    x = 0.0
    y = HEADING - 10
    if title:
        marks.append(screen_text(title, 0, y, "start", "ink", 13))
        x = text_width(title, 13) + 12
    for text, color in keys:
        needed = text_width(text, 11) + 24
        if x and x + needed > width + RIGHT:
            x = 0
            y += LEGEND_LINE
        marks.append(_line([(x, y), (x + 10, y)], color, 2.5))
        marks.append(screen_text(text, x + 14, y, "start", "ink", 12))
        x += needed
    return _Legend(marks, y + 10)


def _ticks(low: float, high: float, most: float) -> list[tuple[float, str]]:
    step = round_step((high - low) / max(most, 5))
    first = np.ceil(low / step - STEP_ROUNDING)
    last = np.floor(high / step + STEP_ROUNDING)
    values = step * np.arange(first, last + 1) + 0.0  # Adding 0 turns -0 into 0.
    digits = max(int(np.log10(max(abs(low), abs(high), step) / step)) + 2, 5)
    return [(value, f"{value:.{digits}g}".replace("-", "−")) for value in values]


def _line(points: ArrayLike, color: str = "grey", width: float = 1) -> Mark:
    return Mark("line", np.asarray(points, dtype=float)[None], color=color, width=width)


def screen_text(
    text: str, x: float, y: float, align: str = "middle", color: str = "grey", size: float = SMALL
) -> Mark:
    """Return a text that stands at some pixel."""
    point = np.array([[(x, y)]], dtype=float)
    return Mark("text", point, color=color, size=size, text=text, align=align)
