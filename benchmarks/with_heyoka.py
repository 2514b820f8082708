"""The chains in heyoka, which compiles a Taylor series method."""

from typing import Any

import heyoka as hy
import numpy as np

from benchmarks import problems
from benchmarks.measure import Solver

MOST_UNROLLED = 6  # links; longer chains need its compact mode to compile in good time


def chain(links: int) -> Solver:
    """Integrate the closed form in absolute angles, with only gravity as a parameter."""
    hy.llvm_state.set_diskcache_enabled(False)  # or a cold start would not be one
    angles = [hy.expression(f"angle{i}") for i in range(links)]
    rates = [hy.expression(f"rate{i}") for i in range(links)]
    equations = zip([*angles, *rates], [*rates, *_accelerations(angles, rates)], strict=True)
    start = [*np.cumsum(problems.chain_start(links)), *np.zeros(links)]
    integrator = hy.taylor_adaptive(
        list(equations), start, tol=problems.TOLERANCE, compact_mode=links > MOST_UNROLLED
    )
    samples = problems.times(problems.chain_end(links))

    def solve(factor: float) -> np.ndarray:
        states = _run(integrator, start, factor, samples)
        return np.diff(states[:, :links], axis=1, prepend=0)

    return solve


def derived_chain(links: int) -> Solver:
    """Let it derive our own model: relative angles, and a parameter for each mass and length."""
    q = [hy.expression(f"q{i}") for i in range(links)]
    qdot = [hy.expression(f"qdot{i}") for i in range(links)]
    angle = rate = vx = vy = height = L = hy.expression(0.0)
    for i in range(links):
        length, mass = hy.par[1 + i], hy.par[1 + links + i]
        angle = angle + q[i]
        rate = rate + qdot[i]
        vx = vx + length * rate * hy.cos(angle)
        vy = vy + length * rate * hy.sin(angle)
        height = height - length * hy.cos(angle)
        L = L + mass * (0.5 * (vx * vx + vy * vy) - hy.par[0] * height)
    start = [*problems.chain_start(links), *np.zeros(links)]
    ones = [1.0] * (1 + 2 * links)
    equations = hy.lagrangian(L, q, qdot)
    integrator = hy.taylor_adaptive(equations, start, tol=problems.TOLERANCE, pars=ones)
    samples = problems.times(problems.chain_end(links))
    return lambda factor: _run(integrator, start, factor, samples)[:, :links]


def _run(integrator: Any, start: list, factor: float, samples: np.ndarray) -> np.ndarray:
    integrator.time = 0.0
    integrator.state[:] = start
    integrator.pars[0] = factor * problems.GRAVITY
    return integrator.propagate_grid(samples)[-1]


def _accelerations(angles: list, rates: list) -> list:
    """Solve ``mass @ accelerations = force`` by elimination. The mass matrix is symmetric."""
    n = len(angles)
    mass = {}
    force = [-(n - i) * hy.par[0] * hy.sin(angles[i]) for i in range(n)]
    for i in range(n):
        mass[i, i] = hy.expression(float(n - i))
        for j in range(i + 1, n):
            mass[i, j] = (n - j) * hy.cos(angles[i] - angles[j])
            swing = (n - j) * hy.sin(angles[i] - angles[j])
            force[i] = force[i] - swing * rates[j] ** 2
            force[j] = force[j] + swing * rates[i] ** 2
    for pivot in range(n):
        for i in range(pivot + 1, n):
            share = mass[pivot, i] / mass[pivot, pivot]
            force[i] = force[i] - share * force[pivot]
            for j in range(i, n):
                mass[i, j] = mass[i, j] - share * mass[pivot, j]
    for i in reversed(range(n)):
        for j in range(i + 1, n):
            force[i] = force[i] - mass[i, j] * force[j]
        force[i] = force[i] / mass[i, i]
    return force
