"""The time from a slider to its picture, perhaps beside another version of me314.

Run it as ``python -m benchmarks.sliders [CHECKOUT]``. The last two tables need Chromium.
"""

from __future__ import annotations

import asyncio
import inspect
import sys
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import fresh_process, table, timed

MOVES = 30  # of each slider; the median is reported
SLIDERS = {
    "jack_in_a_box": {"F": (300, 700)},
    "swimmer": {"k": (1, 9)},
    "five_bar": {"m3": (1, 2)},
    "spatial_pendulum": {"m1": (0.1, 0.5)},
}
STAGES = [
    "Simulating alone",
    "Kernel, to the picture",
    "Kernel, with the image at rest",
    "Kernel, to the whole output as in Colab",
]

#: How many moves come in a row, and whether the animation plays meanwhile.
HABITS = {"moves in a row while it plays": (5, True), "one move while it is paused": (1, False)}

# Presses a key on a slider, and waits for the end of the first frame that shows the new picture.
# After the last such move it waits for the image that follows when the slider rests.
ONE_TURN = """async (cell, [count, plays]) => {
    const values = () => cell.querySelector(".me314-values");
    const player = () => cell.querySelector(".me314 > :first-child");
    const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
    player().set({ playing: plays });
    const seconds = [];
    while (seconds.length < count) {
        const [old, start] = [values().textContent, performance.now()];
        const key = new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true });
        cell.querySelector(".noUi-handle").dispatchEvent(key);
        while (values().textContent === old || !player()?.painter?.theme) {
            await new Promise(requestAnimationFrame);
            await scheduler.postTask(() => {}, { priority: "user-blocking" });
        }
        seconds.push((performance.now() - start) / 1000);
    }
    player().set({ playing: false });
    const [last, end] = [values(), performance.now()];
    do await sleep(100);
    while (values() === last && performance.now() - end < 3000);
    await sleep(100);
    return seconds;
}"""


def explorer_of(system: str, sliders: dict, checkout: str) -> tuple[Any, Any]:
    """Return one of the course's systems, and one slider over it, from a checkout of me314."""
    sys.path.insert(0, checkout)
    import me314 as md
    from me314 import examples

    assert Path(md.__file__).is_relative_to(checkout)
    e = getattr(examples, system)()
    model = {"params": e.params, "contacts": e.contacts, "shapes": e.shapes, **e.look}
    return e, md.explore(e.equations, e.q0, e.qdot0, e.t_end, sliders=sliders, **model)


@cache
def _shown(system: str, checkout: str) -> tuple[Any, Any, list[float]]:
    """Return a system, its slider, and a list that gets the CPU time of each message sent."""
    import comm
    import IPython.display

    sent: list[float] = []

    def send(*_: object, **__: object) -> None:
        sent.append(time.process_time())

    # A picture goes as an output or in a widget.
    IPython.display.display = IPython.display.update_display = comm.DummyComm.publish_msg = send
    example, explorer = explorer_of(system, SLIDERS[system], checkout)
    explorer._ipython_display_()
    (slider,) = explorer.sliders.values()
    return example, slider, sent


def _two_moves(system: str, checkout: str) -> list[float]:
    """Move a slider with an event loop, and then with none. Return the CPU time of each stage."""
    example, slider, sent = _shown(system, checkout)

    async def move() -> list[float]:
        start = time.process_time()
        slider.value += slider.step
        sent.clear()  # That was the slider's own value.
        while len(sent) < 2:
            await asyncio.sleep(0.2)
        return [moment - start for moment in sent[:2]]

    in_jupyter, simulating = asyncio.run(move()), timed(example.simulate)[0]
    in_colab, _ = timed(setattr, slider, "value", slider.value + slider.step)
    return [simulating, *in_jupyter, in_colab]


def in_the_kernel(system: str, checkouts: list[str]) -> np.ndarray:
    """Return those times, with a row for each version. The versions take turns."""
    with ExitStack() as stack:
        kernels = {checkout: stack.enter_context(fresh_process()) for checkout in checkouts}
        moves = [
            [kernel.apply(_two_moves, (system, checkout)) for checkout, kernel in kernels.items()]
            for _ in range(MOVES)
        ]
    return np.median(moves, axis=0)


def in_the_browser(checkouts: list[str]) -> dict[tuple[str, str], np.ndarray]:
    """Time a move from the key press to the picture, by habit and system. Versions take turns."""
    import pytest
    from playwright.sync_api import sync_playwright

    from tests.browser import FLAGS, PATIENCE, Lab, find_chromium, write_notebook

    try:
        chromium = find_chromium()
    except pytest.skip.Exception:
        return {}
    setup = "import sys\nfrom pathlib import Path\nfrom typing import Any\n"
    setup += inspect.getsource(explorer_of)
    lab = Lab()
    seconds = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        pages = [browser.new_page(viewport={"width": 1100, "height": 650}) for _ in checkouts]
        for number, (page, checkout) in enumerate(zip(pages, checkouts, strict=True)):
            cells = [f"explorer_of(*{(*entry, checkout)})[1]" for entry in SLIDERS.items()]
            page.set_default_timeout(PATIENCE)
            page.emulate_media(reduced_motion="reduce")  # so that neither plays in the other's turn
            lab.open(page, write_notebook(lab.root / f"{number}.ipynb", setup, *cells).name)
            lab.run_all(page)
        for number, system in enumerate(SLIDERS, start=1):
            cells = [page.locator(".jp-CodeCell").nth(number) for page in pages]
            for cell in cells:
                cell.locator(".noUi-handle").wait_for()
                cell.evaluate("cell => cell.scrollIntoView()")
            for habit, (count, plays) in HABITS.items():
                turns = [
                    [cell.evaluate(ONE_TURN, [count, plays]) for cell in cells]
                    for _ in range(MOVES // count)
                ]
                seconds[habit, system] = np.median(turns, axis=(0, 2))
    lab.stop()
    return seconds


def _row(system: str, ours: float, other: float | None = None) -> list[str]:
    beside = [] if other is None else [f"{1e3 * other:.0f}", f"{ours / other:.2f}"]
    return [f"`{system}`", f"{1e3 * ours:.0f}", *beside]


def main(other: str | None = None) -> None:
    """Print the results as Markdown. A ratio is our time divided by the other version's."""
    checkouts = [str(Path(path).resolve()) for path in (Path(__file__).parents[1], other) if path]
    columns = ["This version", "The other", "Ratio"] if other else ["This version"]
    seconds = {system: in_the_kernel(system, checkouts) for system in SLIDERS}
    for stage, title in enumerate(STAGES):
        rows = [_row(system, *seconds[system][:, stage]) for system in SLIDERS]
        table([f"{title} (CPU ms)", *columns], rows)
    waits = in_the_browser(checkouts)
    for habit in HABITS if waits else ():
        rows = [_row(system, *waits[habit, system]) for system in SLIDERS]
        table([f"Key to picture, {habit} (wall ms)", *columns], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
