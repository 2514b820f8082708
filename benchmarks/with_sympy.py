"""The problems, solved with SymPy's own tools and with PyDy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
import sympy.physics.mechanics as me
from pydy.system import System
from scipy.integrate import solve_ivp

from benchmarks import problems
from benchmarks.measure import Solver

t, g = me.dynamicsymbols._t, sp.Symbol("g")
ACCURACY: dict[str, Any] = {"rtol": problems.TOLERANCE, "atol": problems.TOLERANCE}
#: With no limit on its step, ``solve_ivp`` lets the jack through a wall. This is our own limit.
JACK_STEP = 10 / 64


def _slope(method: Any, state: Sequence[sp.Expr], symbols: Sequence[sp.Symbol]) -> Callable:
    """Lambdify with common subexpressions, and solve for the accelerations with numbers."""
    rates = state[len(state) // 2 :]
    if isinstance(method, me.KanesMethod):
        rates = [method.kindiffdict()[x.diff(t)] for x in method.q]
    parts = [rates, method.mass_matrix, method.forcing]
    evaluate = sp.lambdify([t, state, symbols], parts, cse=True)

    def slope(time: float, y: np.ndarray, values: Sequence[float]) -> np.ndarray:
        qdot, mass, force = evaluate(time, y, values)
        return np.concatenate([qdot, np.linalg.solve(mass, force)[:, 0]])

    return slope


def _integrate(slope: Callable, q0: Sequence[float], t_end: float, values: Any) -> np.ndarray:
    y0, samples = [*q0, *[0] * len(q0)], problems.times(t_end)
    run = solve_ivp(slope, (0, t_end), y0, "DOP853", samples, args=(values,), **ACCURACY)
    return run.y[: len(q0)].T


def _chain_solver(links: int, slope: Callable) -> Solver:
    start, t_end = problems.chain_start(links), problems.chain_end(links)
    return lambda x: _integrate(slope, start, t_end, [1.0] * 2 * links + [x * problems.GRAVITY])


def _chain_symbols(links: int) -> list[sp.Symbol]:
    return [*sp.symbols(f"m0:{links}"), *sp.symbols(f"l0:{links}"), g]


def _kane_chain(links: int) -> me.KanesMethod:
    q, u = me.dynamicsymbols(f"q0:{links}"), me.dynamicsymbols(f"u0:{links}")
    ground = frame = me.ReferenceFrame("N")
    point, particles, symbols = me.Point("O"), [], _chain_symbols(links)
    point.set_vel(ground, 0)
    for i in range(links):
        parent, frame = frame, frame.orientnew(f"A{i}", "Axis", (q[i], frame.z))
        frame.set_ang_vel(parent, u[i] * parent.z)
        joint, point = point, point.locatenew(f"P{i}", -symbols[links + i] * frame.y)
        point.v2pt_theory(joint, ground, frame)
        particles.append(me.Particle(f"p{i}", point, symbols[i]))
    method = me.KanesMethod(ground, q, u, [x.diff(t) - v for x, v in zip(q, u, strict=True)])
    method.kanes_equations(particles, [(p.point, -p.mass * g * ground.y) for p in particles])
    return method


def kane_chain(links: int) -> Solver:
    """The baseline: ``KanesMethod``, ``lambdify`` with ``cse``, and ``solve_ivp``."""
    method = _kane_chain(links)
    return _chain_solver(links, _slope(method, [*method.q, *method.u], _chain_symbols(links)))


def pydy_chain(links: int) -> Solver:
    """PyDy's ``System`` as it comes: ``lambdify`` and ``odeint``."""
    method = _kane_chain(links)
    start = dict(zip(method.q, problems.chain_start(links), strict=True))
    system = System(
        method, initial_conditions=start, times=problems.times(problems.chain_end(links))
    )

    def solve(factor: float) -> np.ndarray:
        system.constants = dict.fromkeys(_chain_symbols(links), 1.0) | {
            g: factor * problems.GRAVITY
        }
        return system.integrate(**ACCURACY)[:, :links]

    return solve


def _chain_lagrangian(links: int) -> tuple[sp.Expr, list[sp.Expr]]:
    q, symbols = me.dynamicsymbols(f"q0:{links}"), _chain_symbols(links)
    x = y = L = sp.S.Zero
    for i in range(links):
        angle, m, l = sum(q[: i + 1]), symbols[i], symbols[links + i]
        x, y = x + l * sp.sin(angle), y - l * sp.cos(angle)
        L += m * (x.diff(t) ** 2 + y.diff(t) ** 2) / 2 - m * g * y
    return L, q


def _lagrange_slope(L: sp.Expr, q: Sequence[sp.Expr], symbols: Sequence[sp.Symbol]) -> Callable:
    method = me.LagrangesMethod(L, q)
    method.form_lagranges_equations()
    return _slope(method, [*q, *(x.diff(t) for x in q)], symbols)


def lagrange_chain(links: int) -> Solver:
    """``LagrangesMethod``, and then as the baseline."""
    return _chain_solver(links, _lagrange_slope(*_chain_lagrangian(links), _chain_symbols(links)))


def student_chain(links: int) -> Solver:
    """The students' usual way: ``solve`` for the accelerations, ``lambdify``, and RK4."""
    L, q = _chain_lagrangian(links)
    rates, accelerations = ([x.diff(t, order) for x in q] for order in (1, 2))
    solved = sp.solve([L.diff(x.diff(t)).diff(t) - L.diff(x) for x in q], accelerations)
    f = sp.lambdify([q + rates, _chain_symbols(links)], rates + [solved[a] for a in accelerations])
    samples, substeps = problems.times(problems.chain_end(links)), 4
    h = samples[1] / substeps

    def solve(factor: float) -> np.ndarray:
        values = [1.0] * 2 * links + [factor * problems.GRAVITY]
        states = [np.array(problems.chain_start(links) + [0] * links)]
        for _ in range(substeps * (len(samples) - 1)):
            y = states[-1]
            k1 = np.array(f(y, values))
            k2 = np.array(f(y + h / 2 * k1, values))
            k3 = np.array(f(y + h / 2 * k2, values))
            k4 = np.array(f(y + h * k3, values))
            states.append(y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4))
        return np.array(states)[::substeps, :links]

    return solve


def spatial_pendulum() -> Solver:
    """Three rods on ball joints with soft balls, by the baseline's method."""
    q, u = me.dynamicsymbols("q0:9"), me.dynamicsymbols("u0:9")
    r, m, m1, m_link, l, k = symbols = sp.symbols("r m m1 m_link l k")
    ground = parent = me.ReferenceFrame("N")
    joint, bodies, loads, kinematics, balls = me.Point("O"), [], [], [], []
    joint.set_vel(ground, 0)
    for i in range(3):
        frame = parent.orientnew(f"A{i}", "Body", q[3 * i : 3 * i + 3], "123")
        spin = sum((x * e for x, e in zip(u[3 * i :], frame, strict=False)), me.Vector(0))
        above = parent.ang_vel_in(ground)
        kinematics += (frame.ang_vel_in(parent) + above - spin).to_matrix(frame)
        frame.set_ang_vel(ground, spin)
        offsets = [l / 2 * frame.y, l / 2 * frame.y + r * frame.z, l * frame.y]
        ball, spot, end = points = [joint.locatenew(f"P{i}", offset) for offset in offsets]
        for point in points:
            point.v2pt_theory(joint, ground, frame)
        across, solid = m_link * l**2 / 12, 2 * m * r**2 / 5
        inertia = me.inertia(frame, across + solid, solid, across + solid)
        bodies += [me.RigidBody("rod", ball, frame, m + m_link, (inertia, ball))]
        bodies += [me.Particle("spot", spot, m1)]
        loads += [(ball, -(m + m_link) * g * ground.y), (spot, -m1 * g * ground.y)]
        for other in balls:
            apart = ball.pos_from(other)
            overlap = 2 * r - apart.magnitude()
            push = k * overlap * sp.Heaviside(overlap, evaluate=False) * apart / apart.magnitude()
            loads += [(ball, push), (other, -push)]
        balls.append(ball)
        parent, joint = frame, end
    method = me.KanesMethod(ground, q, u, kinematics)
    method.kanes_equations(bodies, loads)
    slope = _slope(method, q + u, [*symbols, g])
    return lambda x: _integrate(slope, problems.RODS_START, 2, [1.5, 1, 0.2, 0.5, 6, 1000, 9.8 * x])


def jack_in_a_box() -> Solver:
    """``LagrangesMethod`` and the events of ``solve_ivp``, which can miss a graze."""
    xj, yj, thj, xb, yb, thb = q = me.dynamicsymbols("xj yj thj xb yb thb")
    masses, F = np.array([4, 4, 1, 100, 100, 625]), sp.Symbol("F")
    L = sum(int(m) * x.diff(t) ** 2 / 2 for m, x in zip(masses, q, strict=True))
    slope, gaps = _lagrange_slope(L + F * sp.sin(t) * xb, q, [F]), []
    for tip in range(4):
        arm = thj + tip * sp.pi / 2
        x, y = xj + sp.cos(arm) / 2 - xb, yj + sp.sin(arm) / 2 - yb
        walls = [thb + wall * sp.pi / 2 for wall in range(4)]
        gaps += [2.5 - x * sp.cos(wall) - y * sp.sin(wall) for wall in walls]
    normals = sp.lambdify([q], sp.Matrix(gaps).jacobian(q), cse=True)
    events = [sp.lambdify([t, [*q, *sp.symbols("v0:6")], [F]], gap) for gap in gaps]
    for event in events:
        event.terminal, event.direction = True, -1

    def solve(factor: float) -> np.ndarray:
        now, y, parts, left = 0.0, np.concatenate(problems.JACK_START), [], problems.times(10)
        while True:
            options = {"events": events, "args": ([500 * factor],), **ACCURACY}
            options["max_step"] = JACK_STEP
            run = solve_ivp(slope, (now, 10), y, "DOP853", left, **options)
            parts.append(np.reshape(run.y, (12, -1))[:6].T)
            if run.status == 0:
                return np.vstack(parts)
            hit = next(i for i, found in enumerate(run.t_events) if len(found))
            now, y, left = run.t_events[hit][0], run.y_events[hit][0], left[len(run.t) :]
            n = normals(y[:6])[hit]
            y[6:] -= 2 * (n @ y[6:]) / (n @ (n / masses)) * n / masses

    return solve
