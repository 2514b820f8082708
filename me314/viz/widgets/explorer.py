"""Sliders above a picture that is drawn again whenever they move."""

from __future__ import annotations

import asyncio
import io
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import ipywidgets as widgets
from IPython.display import display, update_display

from me314.errors import Error, ModelError, SimulationError
from me314.trajectory import Trajectory
from me314.viz.animation import Animation
from me314.viz.labels import html_label
from me314.viz.render import player
from me314.viz.render.payload import Payload, payload
from me314.viz.widgets.sliders import label_on, reading

#: A change that comes within this many seconds of a picture was held up by it, and may be stale.
#: It waits as long again, so that a newer one can arrive.
SETTLE = 0.004
#: Seconds without a change, after which the sliders count as being at rest. A key that is held
#: down usually takes half a second to repeat.
REST = 0.6


@dataclass(frozen=True)
class View:
    """What one setting of the sliders shows: an animation, then some HTML."""

    animation: Animation | None = None
    html: str = ""
    run: Trajectory | None = None
    error: Exception | None = None
    printed: str = ""  # while it was being made


def as_view(result: Any) -> View:
    """Show an animation, matplotlib's axes or figure, or some text."""
    if isinstance(result, Animation):
        return View(result)
    if isinstance(result, str):
        return View(html=f"<p>{html_label(result)}</p>")
    first = result.flat[0] if hasattr(result, "flat") else result  # plt.subplots gives an array.
    figure = getattr(first, "figure", None)
    if figure is None:
        raise ModelError(
            "the function must return a run, an animation, or matplotlib's axes or figure, "
            f"not {result!r:.40}"
        )
    import matplotlib.pyplot as plt

    from me314.viz.render import themed

    plt.close(figure)  # or the notebook would show it a second time
    return View(html=themed.to_html(figure.figure, "Plot", crop=False))


def _alert(error: Exception | None) -> str:
    if error is None:
        return ""
    if isinstance(error, SimulationError):  # Its motion is drawn, so nobody need fetch it.
        message = error.summary
    else:
        message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    style = "border-left:4px solid #d55e00;padding:4px 10px;white-space:pre-wrap;word-break:normal"
    return f'<pre role="alert" style="{style}">{escape(message)}</pre>'


def _printout(printed: str) -> str:
    """Show printed text, without the lines of progress that have been written over."""
    text = "\n".join(line.rpartition("\r")[2] for line in printed.split("\n")).rstrip()
    style = "max-height:20em;overflow:auto;white-space:pre-wrap;word-break:normal"
    return f'<pre style="{style}">{escape(text)}</pre>' if text else ""


def _loop_for_later() -> asyncio.AbstractEventLoop | None:
    """Return the kernel's event loop, if what is sent after the kernel has gone idle is shown."""
    if "google.colab" in sys.modules:  # Colab is reported to drop it.
        return None
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _is_moved_by_hand(slider: widgets.ValueWidget) -> bool:
    """Tell whether a change came from the page. ipywidgets locks such a value while it sets it."""
    return bool(getattr(slider, "_property_lock", None))


class Explorer:
    """Controls, and what they show. ``sliders`` holds the widgets by name.

    The picture is an ordinary output below the widgets, not a part of them. So it is saved with
    the notebook, and still plays when there is no kernel. While a slider moves, a hidden widget
    carries the changes to that output's player, which is far quicker than a new output.
    """

    def __init__(
        self, sliders: dict[str, widgets.ValueWidget], draw: Callable[[dict[str, Any]], View]
    ) -> None:
        self.sliders = sliders
        self._draw = draw
        self._key = uuid.uuid4().hex
        self._is_shown = self._is_waiting = False
        self._sent: Payload | None = None  # what the output holds
        self._answered_at = -SETTLE
        self._rest: asyncio.TimerHandle | None = None
        # A fault in the first picture is in the call, not in where a slider has been put.
        self._drawn = self.values
        self._edition = 0  # how often it has been drawn again
        self._view = self._attempt(SimulationError)
        self._numbers: Payload | None = None  # of that view, once they have been packed
        self.widget = widgets.Box(
            list(sliders.values()), layout={"flex_flow": "row wrap", "max_width": "770px"}
        )
        self._courier = widgets.HTML(layout={"display": "none"})
        self._controls = widgets.VBox([self.widget, self._courier])
        for slider in sliders.values():
            slider.observe(self._changed, "value")

    @property
    def values(self) -> dict[str, Any]:
        """Where the sliders stand."""
        return {name: reading(slider) for name, slider in self.sliders.items()}

    @property
    def run(self) -> Trajectory | None:
        """The run that belongs to these values, if there is one."""
        return self._current().run

    @property
    def error(self) -> Exception | None:
        """What went wrong with these values, if anything did."""
        return self._current().error

    def to_html(self) -> str:
        """Return the picture for these values, as a fragment of HTML."""
        return self._html(self._payload())

    def _attempt(self, forgiven: type[Exception]) -> View:
        """Draw, and keep what is printed with the picture. In the cell it would go stale."""
        printed = io.StringIO()
        try:
            with redirect_stdout(printed):
                view = self._draw(self.values)
        except forgiven as error:
            view = View(error=error)
        except BaseException:
            print(printed.getvalue(), end="")  # It may help to find the fault.
            raise
        return replace(view, printed=printed.getvalue())

    def _current(self) -> View:
        if (values := self.values) != self._drawn:
            # Whatever one position of the sliders does, the next may work.
            self._view = self._attempt(Exception)
            self._drawn = values
            self._edition += 1
            self._numbers = None
        return self._view

    def _payload(self) -> Payload | None:
        animation = self._current().animation
        if animation is not None and self._numbers is None:
            self._numbers = payload(animation.scene, self._key) | {"edition": self._edition}
        return self._numbers

    def _html(self, numbers: Payload | None, image_moves: bool = True) -> str:
        animation, picture = self._view.animation, ""
        if animation is not None and numbers is not None:
            pictured = animation if image_moves else Animation(animation.scene.still(0))
            picture = player.element(numbers, player.image(animation.scene, pictured.to_svg()))
        alert = _alert(self._view.error)
        return player.under_sliders(self._key, self._edition, alert, picture, self._footer())

    def _footer(self) -> str:
        readings = []
        for name, value in self._drawn.items():
            shown = f"{value:.6g}" if isinstance(value, float) else value
            readings.append(f"{label_on(self.sliders[name])} = {html_label(str(shown))}")
        caption = ", ".join(readings)
        style = "font-size:90%;opacity:0.8"
        values = f'<div class="me314-values" style="{style}">{caption}</div>'
        return self._view.html + values + _printout(self._view.printed)

    def _changed(self, change: dict[str, Any]) -> None:
        """Draw soon, with the values as they are by then: those passed on the way are dropped."""
        if self._is_waiting or not self._is_shown:
            return
        loop = _loop_for_later()
        if loop is None:  # Nothing can wait for a rest, and a moving image is slow to make.
            self._replace_output(image_moves=False)
            return
        if self._rest is not None:
            self._rest.cancel()
        was_held_up = time.perf_counter() - self._answered_at < SETTLE
        if _is_moved_by_hand(change["owner"]) and not was_held_up:
            self._answer()  # The page keeps back further moves until the kernel is idle.
        else:
            self._is_waiting = True
            loop.call_later(SETTLE if was_held_up else 0, self._answer)

    def _answer(self) -> None:
        """Send the new numbers at once. What makes them fit to save waits for the hand to rest."""
        self._is_waiting = False
        numbers = self._payload()
        if numbers is None or self._sent is None:  # There is no player to come, or none to change.
            self._send_whole()
        else:
            alert = _alert(self._view.error)
            self._courier.value = player.to_update(alert, numbers, self._sent, self._footer())
            self._rest = asyncio.get_running_loop().call_later(REST, self._send_whole)
        self._answered_at = time.perf_counter()

    def _send_whole(self) -> None:
        """Replace the output, and send the same by widget for an output that cannot be replaced.

        JupyterLab loses track of an output when the page is reloaded, or inside another widget.
        """
        self._replace_output()
        picture = "" if self._sent is None else player.element(self._sent)
        self._courier.value = player.to_replacement(
            self._key, self._edition, _alert(self._view.error), picture, self._footer()
        )

    def _replace_output(self, image_moves: bool = True) -> None:
        update_display(self._bundle(image_moves), raw=True, display_id=self._key)

    def _bundle(self, image_moves: bool = True) -> dict[str, str]:
        self._sent = self._payload()
        return {"text/html": self._html(self._sent, image_moves), "text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        view = {"version_major": 2, "version_minor": 0, "model_id": self._controls.model_id}
        controls = {"application/vnd.jupyter.widget-view+json": view}
        display({**controls, "text/plain": "Run this cell to get its sliders."}, raw=True)
        display(self._bundle(), raw=True, display_id=self._key)
        self._is_shown = True

    def __repr__(self) -> str:
        return f"<Explorer of {', '.join(self.sliders)}>"
