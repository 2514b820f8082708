"""The jack's animation against matplotlib's ``to_jshtml``, and the time from slider to picture.

Run it as ``python -m benchmarks.animation``. The last column needs Chromium and JupyterLab.
"""

from __future__ import annotations

import inspect
import statistics
from typing import Any

from matplotlib.animation import FuncAnimation
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import me314 as md
import me314.viz.animation  # so that neither side is charged for its imports
from benchmarks.measure import table, timed
from me314 import examples

MOVES = 15  # of each slider; the median is reported
SLIDERS = {
    "jack_in_a_box": {"F": (300, 700)},
    "swimmer": {"k": (1, 9)},
    "five_bar": {"m3": (1, 2)},
    "spatial_pendulum": {"m1": (0.1, 0.5)},
}

# Presses a key on a slider, and waits until the player for the new value has been painted.
ONE_MOVE = """async (cell) => {
    const values = () => cell.querySelector(".me314-values")?.textContent;
    const painted = () => cell.querySelector(".me314 > :first-child")?.painter?.theme;
    const [old, start] = [values(), performance.now()];
    const key = new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true });
    cell.querySelector(".noUi-handle").dispatchEvent(key);
    while (values() === old || !painted()) await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""


def explorer_of(system: str) -> Any:
    """Put one slider over one of the course's systems."""
    e = getattr(examples, system)()
    model = {"params": e.params, "contacts": e.contacts, "shapes": e.shapes, **e.look}
    return md.explore(e.equations, e.q0, e.qdot0, e.t_end, sliders=SLIDERS[system], **model)


def with_matplotlib(run: md.Trajectory, frames: Any, times: Any, size: tuple[float, float]) -> str:
    """Draw the jack and its box at the same size and instants, as bare lines with no grid."""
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
    """Time a slider's move as far as the finished HTML, with the image that follows the player."""
    explorer = explorer_of(system)
    (slider,) = explorer.sliders.values()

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
    setup = "from typing import Any\nimport me314 as md\nfrom me314 import examples\n"
    setup += f"SLIDERS = {SLIDERS}\n{inspect.getsource(explorer_of)}"
    cells = [f"explorer_of({system!r})" for system in SLIDERS]
    lab, seconds = Lab(), {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1100, "height": 650})
        page.set_default_timeout(PATIENCE)
        lab.open(page, write_notebook(lab.root / "sliders.ipynb", setup, *cells).name)
        lab.run_all(page)
        for number, system in enumerate(SLIDERS, start=1):
            cell = page.locator(".jp-CodeCell").nth(number)
            cell.locator(".noUi-handle").wait_for()
            cell.evaluate("cell => cell.scrollIntoView()")
            seconds[system] = statistics.median(cell.evaluate(ONE_MOVE) for _ in range(MOVES))
    lab.stop()
    return seconds


def main() -> None:
    """Print the results as Markdown."""
    jack = examples.jack_in_a_box()
    run = jack.simulate(progress=False)
    builds = [timed(lambda: jack.animate(run).to_html()) for _ in range(6)]
    scene = jack.animate(run).scene
    peer = timed(with_matplotlib, run, jack.frames, scene.times, (scene.width, scene.height))
    contenders = {
        "matplotlib `to_jshtml`": peer,
        "`md.animate`, the first time": builds[0],
        "`md.animate`, again": sorted(builds[1:])[2],
    }
    table(
        [f"The jack, {len(scene.times)} frames", "Build (CPU s)", "Size (kB)", "Times faster"],
        (
            (name, f"{cpu:.3f}", f"{len(page.encode()) / 1e3:.0f}", f"{peer[0] / cpu:.0f}")
            for name, (cpu, page) in contenders.items()
        ),
    )
    kernel, browser = {system: in_the_kernel(system) for system in SLIDERS}, in_the_browser()
    table(
        [f"Slider to picture, median of {MOVES}", "Kernel (CPU ms)", "JupyterLab (wall ms)"],
        (
            (
                f"`{name}`",
                f"{1e3 * cpu:.0f}",
                f"{1e3 * browser[name]:.0f}" if browser else "no browser",
            )
            for name, cpu in kernel.items()
        ),
    )


if __name__ == "__main__":
    main()
