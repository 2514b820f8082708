"""Deriving and simulating, beside the peers. Run it as ``python -m benchmarks.simulation``."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from benchmarks.measure import PATIENCE, Measurement, in_fresh_process, measure, table, timed

LINKS = (2, 3, 4, 6, 9, 10, 20)
EXAMPLES = ("jack_in_a_box", "spatial_pendulum", "five_bar")
#: Errors are taken against our own run at this tolerance; the peers' small errors vouch for it.
TIGHT = 3e-14
OTHERS = {"student_chain": "solve, RK4", "lagrange_chain": "LagrangesMethod", "pydy_chain": "PyDy"}
#: Beside heyoka: each contender's time is the best run of a turn, and the median of the turns.
TURNS, RUNS_IN_TURN = 100, 5
TOO_SLOW = f"over {PATIENCE}"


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


class Comparison(NamedTuple):
    """One system's measurements. A peer's is None if it was not tried, or took too long."""

    name: str
    exact: np.ndarray
    fast: Measurement
    plain: Measurement
    baseline: Measurement | None = None
    mujoco: Measurement | None = None
    heyoka: Measurement | None = None
    gave_up: bool = False  # on the baseline

    def cells(self, figure: str) -> list[str]:
        """Return the name, and each contender's ``"cold"``, ``"warm"`` or ``"error"``."""
        fast, plain, baseline, mujoco, heyoka = (
            _cells(run, self.exact)[figure]
            for run in (self.fast, self.plain, self.baseline, self.mujoco, self.heyoka)
        )
        if self.gave_up and figure == "cold":
            baseline = TOO_SLOW
        return [self.name, fast, plain, baseline, mujoco, heyoka]

    def ratios(self, figure: str) -> list[str]:
        """Return the baseline's time over ours, with and without machine code."""
        return [_ratio(self.baseline, ours, figure) for ours in (self.fast, self.plain)]

    def engine_ratios(self) -> list[str]:
        """Return MuJoCo's and heyoka's warm times over ours."""
        return [_ratio(peer, self.fast, "warm") for peer in (self.mujoco, self.heyoka)]


def _cells(run: Measurement | None, exact: np.ndarray) -> dict[str, str]:
    if run is None:
        return {"cold": "", "warm": "", "error": ""}
    error = np.abs(run.q - exact).max()
    return {"cold": f"{run.cold:.3g}", "warm": f"{1000 * run.warm:.3g}", "error": f"{error:.0e}"}


def _ratio(peer: Measurement | None, ours: Measurement, figure: str) -> str:
    return f"{getattr(peer, figure) / getattr(ours, figure):.1f}" if peer else ""


def _ours(name: str, contender: Any, problem: int | str) -> Comparison:
    exact = in_fresh_process(_first_run, contender, problem, True, TIGHT)
    fast, plain = (measure(contender, problem, on) for on in (True, False))
    assert fast and plain
    return Comparison(name, exact, fast, plain)


def _chain(links: int) -> Comparison:
    baseline = measure(Contender("with_sympy", "kane_chain"), links)
    ours = _ours(f"{links} links", Contender("ours", "chain"), links)
    error = np.abs(ours.fast.q - ours.exact).max()
    mujoco = Contender("with_mujoco", "chain")
    substeps = in_fresh_process(_fewest_substeps, mujoco, links, ours.exact, error)
    engine = measure(mujoco, links, substeps)
    assert engine
    taylor = measure(Contender("with_heyoka", "chain"), links) if find_spec("heyoka") else None
    return ours._replace(baseline=baseline, mujoco=engine, heyoka=taylor, gave_up=baseline is None)


def _example(name: str) -> Comparison:
    ours = _ours(f"`{name}`", Contender("ours", "example"), name)
    if name == "five_bar":  # it has no peer here
        return ours
    baseline = measure(Contender("with_sympy", name))
    return ours._replace(baseline=baseline, gave_up=baseline is None)


def _other_peers(chains: dict[int, Comparison]) -> Iterator[list[Any]]:
    for name, title in OTHERS.items():
        for links in LINKS[:4]:
            run = measure(Contender("with_sympy", name), links)
            if run is None:
                yield [title, links, TOO_SLOW, "", ""]
                break
            yield [title, links, *_cells(run, chains[links].exact).values()]


def _beside_heyoka(links: int) -> list[Any]:
    """Time us and heyoka's two forms in turns, as their warm runs are too short to time apart."""
    from benchmarks import ours, with_heyoka

    solvers = [ours.chain(links), with_heyoka.derived_chain(links), with_heyoka.chain(links)]
    first, *others = (solve(1.0) for solve in solvers)
    assert np.allclose(others, first, atol=1e-7)
    factors = 1 + 1e-6 * np.arange(RUNS_IN_TURN)
    turns = [[min(timed(solve, x)[0] for x in factors) for solve in solvers] for _ in range(TURNS)]
    mine, derived, reduced = 1000 * np.median(turns, axis=0)
    times = [f"{x:.3g}" for x in (mine, derived, reduced)]
    return [links, *times, f"{mine / derived:.2f}", f"{mine / reduced:.2f}"]


def _imports() -> list[str]:
    seconds: dict[str, list[float]] = {"me314": [], "numpy, sympy": []}
    for _ in range(15):
        for names, samples in seconds.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", f"import {names}"], check=True)
            samples.append(time.perf_counter() - start)
    ours, theirs = map(statistics.median, seconds.values())
    return [f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}"]


def main() -> None:
    """Print the tables."""
    chains = {links: _chain(links) for links in LINKS}
    systems = [*chains.values(), *map(_example, EXAMPLES)]
    names = ["me314", "Without `fast`", "Baseline", "MuJoCo", "heyoka"]
    ratios = ["Ratio", "Ratio without `fast`"]
    table(["Cold (s)", *names, *ratios], (x.cells("cold") + x.ratios("cold") for x in systems))
    table(
        ["Warm (ms)", *names, *ratios, "MuJoCo / me314", "heyoka / me314"],
        ([*x.cells("warm"), *x.ratios("warm"), *x.engine_ratios()] for x in systems),
    )
    table(["Largest error", *names], (x.cells("error") for x in systems))
    if find_spec("heyoka"):
        forms = ["heyoka, from the Lagrangian", "heyoka, reduced by hand"]
        table(
            ["Links", "me314 (ms)", *forms, "me314 / the first", "me314 / the second"],
            (in_fresh_process(_beside_heyoka, links) for links in LINKS[:3]),
        )
    megabytes = {x.name: f"{x.fast.memory / 1e6:.0f}" for x in chains.values()}
    table(["Peak memory (MB)", *megabytes], [["me314", *megabytes.values()]])
    table(["Peer", "Links", "Cold (s)", "Warm (ms)", "Largest error"], _other_peers(chains))
    table(["`import me314` (s)", "`import numpy, sympy` (s)", "Ratio"], [_imports()])


if __name__ == "__main__":
    main()
