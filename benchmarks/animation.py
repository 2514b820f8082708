"""The jack's animation against matplotlib's ``to_jshtml``, and the time from slider to picture.

Run it as ``python -m benchmarks.animation``. The last column needs Chromium and JupyterLab.
"""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import me314 as md
from me314 import examples

MOVES = 15  # of each slider; the median is reported
SLIDERS = {"jack_in_a_box": ("F", 300, 700), "swimmer": ("k", 1, 9), "five_bar": ("m3", 1, 2)}

CELL = """
import me314 as md
from me314 import examples
e = examples.{system}()
md.explore(e.equations, e.q0, e.qdot0, e.t_end, params=e.params, contacts=e.contacts,
           sliders={{"{name}": ({low}, {high})}})
"""

# Presses a key on the slider, and waits until a new player has been painted.
ONE_MOVE = """async () => {
    const player = () => document.querySelector(".me314 > :first-child");
    const frame = () => new Promise(requestAnimationFrame);
    const [old, start] = [player(), performance.now()];
    const key = new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true });
    document.querySelector(".noUi-handle").dispatchEvent(key);
    while (player() === old || !player()?.painter?.theme) await frame();
    return (performance.now() - start) / 1000;
}"""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Return the seconds that some work took, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def with_me314(run: md.Trajectory, frames: Any) -> md.viz.Animation:
    """Draw the box and the jack's two bars, with the camera on the box."""
    bars = [md.Rod(frames[f"tip +{axis}"], frames[f"tip -{axis}"]) for axis in "xy"]
    return md.animate(run, [md.Box(frames["box"], 5, hollow=True), *bars], follow=frames["box"])


def with_matplotlib(run: md.Trajectory, frames: Any, times: Any, size: tuple[float, float]) -> str:
    """Draw the same, at the same size and instants, but with no axes, grid or flashes."""
    states, box = run.at(times), frames["box"]
    square = [(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)]
    paths = [[box.translate(2.5 * x, 2.5 * y) for x, y in square]]
    paths += [[frames[f"tip +{axis}"], frames[f"tip -{axis}"]] for axis in "xy"]
    tracks = [states[[(frame.position - box.position)[:2] for frame in path]] for path in paths]
    figure = Figure((size[0] / 100, size[1] / 100), dpi=100)
    FigureCanvasAgg(figure)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(-4, 4), ylim=(-4, 4), aspect="equal")
    ax.set_axis_off()
    lines = [ax.plot([], [])[0] for _ in tracks]

    def draw(row: int) -> list[Any]:
        for line, track in zip(lines, tracks, strict=True):
            line.set_data(*track[row].T)
        return lines

    return FuncAnimation(figure, draw, frames=len(times), interval=20).to_jshtml()


def in_the_kernel(system: str) -> float:
    """Time a slider's move as far as the finished HTML."""
    name, low, high = SLIDERS[system]
    e = getattr(examples, system)()
    model = e.equations, e.q0, e.qdot0, e.t_end
    explorer = md.explore(*model, params=e.params, contacts=e.contacts, sliders={name: (low, high)})
    slider = explorer.sliders[name]

    def move() -> str:
        slider.value += slider.step
        return explorer.to_html()

    return statistics.median(timed(move)[0] for _ in range(MOVES))


def in_the_browser() -> dict[str, float]:
    """Time a slider's move from the key press to the painted picture, in a real JupyterLab."""
    import pytest
    from playwright.sync_api import sync_playwright

    from tests.browser import PATIENCE, Lab, find_chromium, write_notebook

    try:
        chromium = find_chromium()
    except pytest.skip.Exception:
        return {}
    lab, seconds = Lab(), {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for system, (name, low, high) in SLIDERS.items():
            cell = CELL.format(system=system, name=name, low=low, high=high)
            page = browser.new_page(viewport={"width": 1300, "height": 1000})
            page.set_default_timeout(PATIENCE)
            lab.open(page, write_notebook(lab.root / f"{system}.ipynb", cell).name)
            lab.run_all(page)
            page.wait_for_selector(".noUi-handle")
            seconds[system] = statistics.median(page.evaluate(ONE_MOVE) for _ in range(MOVES))
            page.close()
    lab.stop()
    return seconds


def main() -> None:
    """Print the results as Markdown."""
    jack = examples.jack_in_a_box()
    run = jack.simulate(progress=False)
    import me314.viz.animation  # noqa: F401  (Neither side is charged for its imports.)

    first, page = timed(lambda: with_me314(run, jack.frames).to_html())
    again = np.median([timed(lambda: with_me314(run, jack.frames).to_html())[0] for _ in range(5)])
    scene = with_me314(run, jack.frames).scene
    size = scene.width, scene.height
    peer, peer_page = timed(lambda: with_matplotlib(run, jack.frames, scene.times, size))
    print(f"| The jack, {len(scene.times)} frames | Build (s) | Size (kB) | Times faster |")
    print("|---|---:|---:|---:|")
    for name, seconds, text in [
        ("matplotlib `to_jshtml`", peer, peer_page),
        ("`md.animate`, the first time", first, page),
        ("`md.animate`, again", again, page),
    ]:
        print(f"| {name} | {seconds:.3f} | {len(text.encode()) / 1e3:.0f} | {peer / seconds:.0f} |")

    kernel, browser = {system: in_the_kernel(system) for system in SLIDERS}, in_the_browser()
    print(f"\n| Slider to picture, median of {MOVES} | In the kernel (ms) | In JupyterLab (ms) |")
    print("|---|---:|---:|")
    for system, seconds in kernel.items():
        whole = f"{1e3 * browser[system]:.0f}" if browser else "no browser"
        print(f"| `{system}` | {1e3 * seconds:.0f} | {whole} |")


if __name__ == "__main__":
    main()
