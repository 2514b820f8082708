"""How time and memory grow with impacts and with contacts: ``python -m benchmarks.growth``."""

from __future__ import annotations

import math
import tracemalloc
from collections.abc import Callable

import sympy as sp

import me314 as md
from benchmarks.measure import table, timed

x, y = q = md.coordinates("x y")


def billiards(walls: int, impacts: int) -> Callable[[], md.Trajectory]:
    """A free particle in a regular polygon, for long enough to strike it about so often."""
    eom = md.euler_lagrange((x.diff(md.t) ** 2 + y.diff(md.t) ** 2) / 2, q)
    angles = [2 * math.pi * i / walls for i in range(walls)]
    contacts = [md.Contact(f"{a:.2f}", 1 - x * sp.cos(a) - y * sp.sin(a)) for a in angles]
    return lambda: md.simulate(eom, [0.1, 0.3], [1, 0.2], 2 * impacts, {}, contacts, progress=False)


def measured(walls: int, impacts: int) -> list[float]:
    """Return the impacts, the CPU seconds cold and warm, and the peak megabytes of a warm run."""
    building, simulate = timed(billiards, walls, impacts)
    first, run = timed(simulate)
    warm = min(timed(simulate)[0] for _ in range(3))
    tracemalloc.start()
    simulate()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [len(run.impacts), building + first, warm, peak / 1e6]


def main() -> None:
    """Print one table, in which each second row is ten times the size of the first."""
    billiards(3, 1)()  # so that no import is timed
    rows = []
    for small, large in [((16, 1000), (16, 10_000)), ((16, 1000), (160, 1000))]:
        before, after = measured(*small), measured(*large)
        for (walls, _), (impacts, *costs) in ((small, before), (large, after)):
            rows.append([walls, impacts, *(f"{cost:.3g}" for cost in costs)])
        growth = [b / a for a, b in zip([small[0], *before], [large[0], *after], strict=True)]
        rows.append([f"**{factor:.1f}x**" for factor in growth])
    table(["contacts", "impacts", "cold s", "warm s", "peak MB"], rows)


if __name__ == "__main__":
    main()
