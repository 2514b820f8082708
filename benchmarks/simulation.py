"""Deriving and simulating, beside the peers. Run it as ``python -m benchmarks.simulation``."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.measure import PATIENCE, Measurement, in_fresh_process, measure, table

LINKS = (2, 3, 4, 6, 9, 10, 20)
EXAMPLES = ("jack_in_a_box", "spatial_pendulum", "five_bar")
#: Errors are taken against our own run at this tolerance; the peers' small errors vouch for it.
TIGHT = 3e-14
OTHERS = {"student_chain": "solve, RK4", "lagrange_chain": "LagrangesMethod", "pydy_chain": "PyDy"}


class Contender:
    """Names a function that only the fresh process imports, so that this one stays small."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = f"benchmarks.{module}", name

    def __reduce__(self) -> Any:
        return _look_up, (self.module, self.name)


def _look_up(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


def _first_run(contender: Any, *arguments: Any) -> np.ndarray:
    return contender(*arguments)(1.0)


def _fewest_substeps(chain: Any, links: int, exact: np.ndarray, error: float) -> int:
    """Find the longest step with which MuJoCo is as accurate as we are."""
    substeps = 1
    while np.abs(chain(links, substeps)(1.0) - exact).max() > error and substeps < 200:
        substeps += 1 + substeps // 10
    return substeps


def _cell(run: Measurement | None, exact: np.ndarray) -> str:
    if run is None:
        return f"over {PATIENCE} s"
    return f"{run.cold:.3g} / {1000 * run.warm:.3g} / {np.abs(run.q - exact).max():.0e}"


def _ratios(peer: Measurement | None, ours: Measurement) -> str:
    return f"{peer.cold / ours.cold:.1f}x / {peer.warm / ours.warm:.1f}x" if peer else ""


def _compare(ours: Any, problem: Any, baseline: Measurement | None) -> tuple[list[str], Any, Any]:
    exact = in_fresh_process(_first_run, ours, problem, True, TIGHT)
    fast, plain = (measure(ours, problem, on) for on in (True, False))
    assert fast and plain
    cells = [_cell(run, exact) for run in (fast, plain)]
    cells += [_cell(baseline, exact), _ratios(baseline, fast), _ratios(baseline, plain)]
    return cells, fast, exact


def _chains(exact: dict[int, np.ndarray]) -> Iterator[list[Any]]:
    mujoco = Contender("with_mujoco", "chain")
    for links in LINKS:
        baseline = measure(Contender("with_sympy", "kane_chain"), links)
        cells, fast, exact[links] = _compare(Contender("ours", "chain"), links, baseline)
        error = np.abs(fast.q - exact[links]).max()
        substeps = in_fresh_process(_fewest_substeps, mujoco, links, exact[links], error)
        engine = measure(mujoco, links, substeps)
        assert engine
        yield [
            *(links, *cells, _cell(engine, exact[links])),
            *(f"{engine.warm / fast.warm:.1f}x", f"{fast.memory / 1e6:.0f}"),
        ]


def _other_peers(exact: dict[int, np.ndarray]) -> Iterator[list[Any]]:
    for name, title in OTHERS.items():
        cells = ["not tried"] * 4
        for i, links in enumerate(LINKS[:4]):
            cells[i] = _cell(run := measure(Contender("with_sympy", name), links), exact[links])
            if run is None:
                break
        yield [title, *cells]


def _examples() -> Iterator[list[Any]]:
    for name in EXAMPLES:
        if name == "five_bar":  # it has no peer here
            yield [name, *_compare(Contender("ours", "example"), name, None)[0][:2], "", "", ""]
        else:
            baseline = measure(Contender("with_sympy", name))
            yield [name, *_compare(Contender("ours", "example"), name, baseline)[0]]


def _imports() -> list[str]:
    seconds: dict[str, list[float]] = {"me314": [], "numpy, sympy": []}
    for _ in range(15):
        for names, samples in seconds.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", f"import {names}"], check=True)
            samples.append(time.perf_counter() - start)
    ours, theirs = map(statistics.median, seconds.values())
    return [f"{ours:.3f} s", f"{theirs:.3f} s", f"{ours / theirs:.2f}x"]


def main() -> None:
    """Print the tables."""
    print("Times are: cold in s / warm in ms / largest error. Ratios are: cold / warm.\n")
    heading = ["me314", "without `fast`", "baseline", "ratio", "ratio without `fast`"]
    exact: dict[int, np.ndarray] = {}
    table(["links", *heading, "MuJoCo", "warm ratio", "our peak MB"], _chains(exact))
    table(["system", *heading], _examples())
    table(["peer", *(f"{links} links" for links in LINKS[:4])], _other_peers(exact))
    table(["import me314", "import numpy, sympy", "ratio"], [_imports()])


if __name__ == "__main__":
    main()
