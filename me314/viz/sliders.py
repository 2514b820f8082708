"""Sliders above a picture that is drawn again whenever they move."""

from __future__ import annotations

import asyncio
import base64
import io
import math
import uuid
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import ipywidgets as widgets
from IPython.display import display, update_display

from me314.arguments import as_number
from me314.errors import Error, ModelError, SimulationError
from me314.viz.animation import Animation
from me314.viz.lettering import label_of, pieces, plain
from me314.viz.motion import round_step
from me314.viz.player import to_html

#: Seconds to wait before drawing, in which changes that are already on their way can arrive.
SETTLE = 0.004


def make_slider(name: str, label: str, span: Any, start: Any = None) -> Any:
    """Make a control from ``(low, high)`` or ``(low, high, step)``. A widget is used as it is."""
    if isinstance(span, widgets.ValueWidget):
        span.description = span.description or plain(label)
        return span
    ends = [as_number(x) for x in span] if isinstance(span, list | tuple) else []
    is_range = len(ends) in (2, 3) and all(map(math.isfinite, ends))
    if not is_range or ends[0] >= ends[1] or min(ends[2:], default=1) <= 0:
        raise ModelError(
            f"the slider for {name} needs (low, high) or (low, high, step), "
            f"with low below high, not {span!r:.60}"
        )
    low, high, step = (*ends, round_step((ends[1] - ends[0]) / 250))[:3]
    start = as_number(start)
    if not math.isfinite(start):
        start = low + step * round((high - low) / 2 / step)
    # A browser moves the handle to a whole number of steps from the low end, so make it one.
    if len(ends) == 2 and not _is_whole((start - low) / step):
        step = next((x for x in (step / 5, step / 10) if _is_whole((start - low) / x)), step)
    if not _is_whole((start - low) / step):
        low = start - step * math.floor((start - low) / step)
    reach = {"value": start, "min": min(low, start), "max": max(high, start), "step": step}
    look = {
        "description": plain(label),
        "style": {"description_width": f"{max(len(plain(label)), 7) + 1}ch"},
        "layout": {"width": "360px", "max_width": "98%"},
    }
    if len(span) == 3 and all(isinstance(x, int) for x in span) and start.is_integer():
        return widgets.IntSlider(**{key: int(x) for key, x in reach.items()}, **look)
    digits = max(0, math.ceil(-math.log10(step)))
    return widgets.FloatSlider(
        **reach, **look, readout_format=f".{digits}f" if digits < 6 else ".3g"
    )


def _is_whole(steps: float) -> bool:
    return abs(steps - round(steps)) < 1e-9


def _reading(control: Any) -> Any:
    """Return a control's value, without the rounding error that a browser adds to a slider's."""
    if type(control) is not widgets.FloatSlider or not control.step:
        return control.value
    return round(control.value, 10 - math.floor(math.log10(control.step))) + 0.0


def check_sliders(sliders: Any) -> None:
    """Refuse anything but a dict of sliders."""
    if not isinstance(sliders, Mapping) or not sliders:
        raise ModelError(f"sliders must be a dict such as {{k: (1, 10)}}, not {sliders!r:.60}")


def html_label(label: Any) -> str:
    r"""Set a label as HTML.

    >>> html_label(r"$x_1$ < 2")
    '<i>x</i><sub>1</sub> &lt; 2'
    """
    parts = []
    for text, level, font in pieces(label_of(label)):
        # A dollar in a span of its own cannot pair up with another as TeX.
        part = escape(text).replace("$", "<span>$</span>")
        for tag in ["i"] * (font == "italic") + [("sub", "", "sup")[level + 1]] * bool(level):
            part = f"<{tag}>{part}</{tag}>"
        parts.append(part)
    return "".join(parts)


class Explorer:
    """Controls, and what they show. ``sliders`` holds the widgets by name.

    The picture is an ordinary output below the widgets, not a part of them. So it is saved with
    the notebook, and still plays when there is no kernel.
    """

    def __init__(self, sliders: dict[str, Any], draw: Callable[[Explorer], str]) -> None:
        self.sliders = sliders
        self._draw, self._key = draw, uuid.uuid4().hex
        self._drawn: dict[str, Any] | None = None
        self._html, self._is_shown, self._is_waiting = "", False, False
        self._run: Any = None
        self._error: Exception | None = None
        self._refresh()
        # A fault in the first picture is in the call, not in where a slider has been put.
        if self._error is not None and not isinstance(self._error, SimulationError):
            raise self._error
        self.widget = widgets.Box(
            list(sliders.values()), layout={"flex_flow": "row wrap", "max_width": "770px"}
        )
        for slider in sliders.values():
            slider.observe(self._changed, "value")

    @property
    def values(self) -> dict[str, Any]:
        """Where the sliders stand."""
        return {name: _reading(slider) for name, slider in self.sliders.items()}

    @property
    def run(self) -> Any:
        """The run that belongs to these values, if there is one."""
        self._refresh()
        return self._run

    @property
    def error(self) -> Exception | None:
        """What went wrong with these values, if anything did."""
        self._refresh()
        return self._error

    def to_html(self) -> str:
        """Return the picture for these values, as a fragment of HTML."""
        self._refresh()
        return self._html

    def picture(self, result: Any) -> str:
        """Return HTML for an animation, for matplotlib's axes or figure, or for some text."""
        if isinstance(result, Animation):
            return to_html(result.scene, result.to_svg(), self._key)
        if isinstance(result, str):
            return f"<p>{html_label(result)}</p>"
        figure = getattr(result.flat[0] if hasattr(result, "flat") else result, "figure", None)
        if figure is None:
            raise ModelError(
                "the function must return a run, an animation, or matplotlib's axes or figure, "
                f"not {result!r:.40}"
            )
        import matplotlib.pyplot as plt

        plt.close(figure)  # or the notebook would show it a second time
        figure.savefig(image := io.BytesIO(), format="png", dpi=144, facecolor="white")
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode('ascii')}"
        return f'<img alt="Plot" width="{figure.get_figwidth() * 96:.0f}" src="{source}">'

    def _changed(self, _: Any) -> None:
        """Draw soon, with the values as they are by then: those passed on the way are dropped."""
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            self._refresh()
            return
        if not self._is_waiting:
            self._is_waiting = True
            loop.call_later(SETTLE, self._refresh)

    def _refresh(self) -> None:
        self._is_waiting = False
        values = self.values
        if values == self._drawn:
            return
        self._run = self._error = None
        try:
            body = self._draw(self)
        except Exception as error:  # Whatever one position of the sliders does, the next may work.
            body, self._error = "", error
        if self._error is not None:
            kind = "" if isinstance(self._error, Error) else f"{type(self._error).__name__}: "
            style = "border-left:4px solid #d55e00;padding:4px 10px;white-space:pre-wrap"
            body = (
                f'<pre role="alert" style="{style}">{escape(kind + str(self._error))}</pre>{body}'
            )
        readings = (
            f"{self.sliders[name].description} = {f'{x:.6g}' if isinstance(x, float) else x}"
            for name, x in values.items()
        )
        caption = ", ".join(map(html_label, readings))
        self._html = (
            f'{body}<div class="me314-values" style="font-size:90%;opacity:0.8">{caption}</div>'
        )
        self._drawn = values
        if self._is_shown:
            update_display(self._bundle(), raw=True, display_id=self._key)

    def _bundle(self) -> dict[str, str]:
        return {"text/html": self._html, "text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        self._refresh()
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        controls = {"application/vnd.jupyter.widget-view+json": view}
        display({**controls, "text/plain": "Run this cell to get its sliders."}, raw=True)
        display(self._bundle(), raw=True, display_id=self._key)
        self._is_shown = True

    def __repr__(self) -> str:
        return f"<Explorer of {', '.join(self.sliders)}>"
