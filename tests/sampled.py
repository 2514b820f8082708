"""Seeded linear plants under sampled control, whose cycles are known exactly.

Every formula is a linear combination of named quantities, so it is both a SymPy expression and a
row of a matrix. The map over one period is then a product of matrix exponentials and resets.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field

import numpy as np
import sympy as sp
from scipy.linalg import expm

import me314 as md
from tests.systems import t, x, xd, y, yd

Row = dict[str, float]
DRIVES = ["one", "sin", "cos", "square"]
STYLES = ["n", "count", "last", "since", "ahead", "sine", "mod", "floor", "floored"]
#: Times that differ by this share of a sample are the same.
TOGETHER = 1e-7


def combined(*terms: tuple[float, Row]) -> Row:
    total: Row = {}
    for factor, row in terms:
        for name, value in row.items():
            total[name] = total.get(name, 0) + factor * value
    return total


def written_clock(style, name, interval, first):
    """Return a condition, its reset and its parameters, as a student might write them."""
    p, h, late = sp.Symbol(f"{name}_hand"), *interval
    offset, count = first % late, math.floor(first / late)
    if min(offset, late - offset) < TOGETHER * late:
        offset, count = 0, round(first / late)
    since = t - offset
    return {
        "n": (t > p, {p: p + h}, {p: first}),
        "count": (since >= p * h, {p: p + 1}, {p: count}),
        "last": (t > p + h, {p: t}, {p: first - late}),
        "since": (t - p > h, {p: t}, {p: first - late}),
        "ahead": (t >= p, {p: t + h}, {p: first}),
        "sine": (sp.sin(2 * sp.pi * since / h) > 0, {}, {}),
        "mod": (sp.Mod(since, h) < h / 2, {}, {}),
        "floor": (sp.floor(since / h) > p, {p: p + 1}, {p: count - 1}),
        "floored": (sp.floor(since / h) > p, {p: sp.floor(since / h)}, {p: count - 1}),
    }[style]


@dataclass
class Sampled:
    """One system: the arguments of ``limit_cycle``, and the same as matrices."""

    choices: dict = field(default_factory=dict)
    rates: dict[str, Row] = field(default_factory=dict)
    #: The first time, the interval and the resets of each thing that ticks, in their order.
    ticks: list[tuple[float, float, dict[str, Row]]] = field(default_factory=list)
    sizes: dict[str, float] = field(default_factory=dict)
    arguments: dict = field(default_factory=dict)
    period: float = 0
    frequency: float = 0

    def period_map(self, begin: float) -> np.ndarray:
        """Return the map of one period from just after a time. The drives come last."""
        names = [*self.sizes, *DRIVES]

        def matrix(rows, rest):
            return np.array([[rows.get(a, {a: rest}).get(b, 0) for b in names] for a in names])

        slack, due = TOGETHER * self.period, []
        for order, (first, interval, resets) in enumerate(self.ticks):
            wait = (first - begin - slack) % interval + slack
            for time in np.arange(wait, self.period + slack, interval):
                due.append((round(time / self.period, 6), order, time, matrix(resets, 1)))
        flow, total, now = matrix(self.rates, 0), np.eye(len(names)), 0
        for *_, time, reset in sorted(due, key=lambda tick: tick[:2]):
            total, now = reset @ expm((time - now) * flow) @ total, time
        return expm((self.period - now) * flow) @ total

    def exact(self, begin: float) -> tuple[dict[str, float], np.ndarray]:
        """Return the periodic state just after a time, and the multipliers."""
        total, n, angle = self.period_map(begin), len(self.sizes), self.frequency * begin
        drives = [1, math.sin(angle), math.cos(angle), np.sign(math.sin(angle - 0.1))]
        state = np.linalg.solve(np.eye(n) - total[:n, :n], total[:n, n:] @ drives)
        return dict(zip(self.sizes, state, strict=True)), np.linalg.eigvals(total[:n, :n])


def sampled_system(seed: int) -> Sampled:
    rng, case = random.Random(seed), Sampled()

    def pick(what, *options):
        case.choices[what] = rng.choice(options)
        return case.choices[what]

    length = pick("length", 1, 1, 1, 1e-4, 1e3)
    mass = pick("mass", 1, 1, 1, 1e-4, 1e5)
    second = pick("second", 1, 1, 1, 1e-2, 60)
    h = second * pick("h", 0.01, 0.05, 0.1, 0.1, 0.25)
    speed, force = length / second, mass * length / second**2
    layout = pick("layout", "one", "one", "one", "delay", "timer", "cascade", "three", "pulse")
    drive = pick("drive", None, None, None, "reference", "disturbance", "square")
    slow = {"cascade": pick("ratio", 2, 3, 1.5), "three": 2}.get(layout, 1)
    case.period = h * (3 if slow == 1.5 else slow) * (pick("beats", 2, 3) if drive else 1)
    w = case.frequency = math.tau / case.period

    plant = pick("plant", "free", "spring", "unstable", "two", "massless", "pendulum")
    load = 0 if plant == "pendulum" else pick("load", 0, 1)
    if plant == "pendulum" and (drive or length != 1):
        plant = "spring"  # a pendulum is linear only at rest
    spring = {"free": 0, "unstable": -1}.get(plant, 1) / second**2
    pushes = {"x": -spring, "v": -pick("damping", 0, 0.5) / second, "F": 1 / mass}
    pushes["one"] = -load * force / mass
    if drive in ("disturbance", "square"):
        pushes["sin" if drive == "disturbance" else "square"] = force / mass
    case.rates = {"x": {"v": 1}, "v": pushes, "sin": {"cos": w}, "cos": {"sin": -w}}
    case.sizes = {"x": length, "v": speed, "F": force}
    error = {"x": -1, "one": length * load, "sin": length * (drive == "reference")}
    if plant == "two":
        pushes["y"] = spring / 2
        case.rates |= {"y": {"u": 1}, "u": {"x": spring / 2, "y": -3 * spring, "u": -1 / second}}
        case.sizes |= {"y": length, "u": speed}

    law, resets = pick("law", "P", "PD", "PD", "PI", "PID", "filter", "late"), {}
    gain = pick("gain", 4, 4, 9, -2) * force / length
    command = combined((gain, error))
    if plant == "massless":
        case.rates["y"] = {"x": 1 / second, "y": -2 / second}
        case.sizes["y"] = length
        command["y"] = -gain / 4
    if law in ("PD", "PI", "late"):
        command["v"] = -3 * mass / second
    if law in ("PI", "PID"):
        resets["total"] = combined((1, {"total": 1}), (h, error))
        command["total"] = gain / second / 2
        case.sizes["total"] = length * second
    if law == "PID":
        resets["before"] = error
        command = combined((1, command), (3 * mass / second / h, {**error, "before": -1}))
        case.sizes["before"] = length
    if law == "filter":
        resets["smooth"] = {"smooth": 0.6, "v": 0.4}
        command["smooth"] = -3 * mass / second
        case.sizes["smooth"] = speed
    if law == "late":
        resets["next"], command = command, {"next": 1}
        case.sizes["next"] = force

    t_start = second * pick("t_start", 0, 0, 0, 1.234, 50)
    first = t_start + h * pick("first", 0, 1, 1, 0.4, 40)
    if layout in ("one", "pulse"):
        case.ticks = [(first, h, {**resets, "F": command})]
    else:
        case.ticks = [(first, slow * h, {**resets, "held": command})]
        case.sizes["held"] = force
    if layout == "pulse":
        case.ticks.append((first + 0.6 * h, h, {"F": {}}))
    elif layout in ("delay", "timer"):
        case.ticks.append((first + 0.3 * h, h, {"F": {"held": 1}}))
    elif layout == "cascade":
        inner = {"F": {"held": 1, "v": -mass / second}}
        case.ticks.append((first + h * pick("offset", 0, 0.2), h, inner))
    elif layout == "three":
        case.ticks.append((first + 0.2 * h, h, {"sensed": {"v": 1}}))
        case.ticks.append((first + 0.7 * h, h, {"F": {"held": 1, "sensed": -mass / second}}))
        case.sizes["sensed"] = speed

    meanings = {"x": x, "v": xd, "y": y, "u": yd, "one": 1, "sin": sp.sin(w * t)}
    meanings["square"] = sp.sign(sp.sin(w * t - 0.1))

    def formula(row):
        return sp.Add(*(value * meanings.get(k, sp.Symbol(k)) for k, value in row.items() if value))

    params = {sp.Symbol(name): 0 for name in case.sizes if name not in meanings}
    step = sp.Symbol("h") if pick("named", True, False) else h
    params[sp.Symbol("h")] = h
    events, is_stopped = [], False
    for i, (time, interval, rows) in enumerate(case.ticks):
        style = pick(f"style{i}", *STYLES)
        if time == t_start and style not in ("n", "sine", "mod"):
            style = "n"  # the others may be true at the start, and would never tick
        ticking = step * sp.Rational(round(2 * interval / h), 2), interval
        condition, own, values = written_clock(style, f"c{i}", ticking, time)
        reset = {sp.Symbol(name): formula(row) for name, row in rows.items()} | own
        if layout == "timer":
            ready = sp.Symbol("ready")
            if i == 0:
                reset[ready] = t + 0.3 * step
            else:
                condition, values = t > ready, {ready: t_start + 1000 * second}
                reset = {sp.Symbol("F"): sp.Symbol("held")}
        if i == 0 and pick("records", False, False, True):
            seen, count = sp.symbols("seen count")
            reset |= {seen: x, count: count + 1}
            params |= {seen: 0, count: 0}
        if i == 0 and style == "n" and pick("stopped", *[False] * 5, True):
            values, is_stopped = dict.fromkeys(values, t_start - h / 2), True
        params |= values
        events.append(md.When(f"clock {i}", condition, reset=reset))
    case.choices["stopped"] = is_stopped
    if drive == "square":
        case.ticks.append((0.1 / w, case.period, {"square": {"one": 1}}))
        case.ticks.append(((0.1 + math.pi) / w, case.period, {"square": {"one": -1}}))

    push = formula(pushes) + (spring * (x - sp.sin(x)) if plant == "pendulum" else 0)
    if plant == "two":
        forces = [mass * push, mass * formula(case.rates["u"])]
        equations = md.euler_lagrange(mass * (xd**2 + yd**2) / 2, [x, y], forces)
    elif plant == "massless":
        lag = [yd - formula(case.rates["y"])]
        equations = md.euler_lagrange(
            mass * xd**2 / 2, [x, y], [mass * push, 0], velocity_constraints=lag
        )
    else:
        equations = md.euler_lagrange(mass * xd**2 / 2, [x], [mass * push])
    guess = length * pick("guess", 0, 0.1, 0.1, 0.5 if plant == "pendulum" else 30)
    if drive == "reference" and not (guess or load) and case.choices["beats"] == 2:
        guess = length / 10  # a sine may be read only at its zeros: see the limits in events.md
    rest = [0] * (len(equations.q) - 1)
    case.arguments = {"equations": equations, "q0": [guess, *rest], "qdot0": [0, *rest]}
    case.arguments |= {"params": params, "events": events, "t_start": t_start}
    section = pick("section", "first", "first", "last", "none", "period", "state")
    if section == "state" and drive:
        states = [case.exact(share * case.period)[0]["x"] for share in np.linspace(0, 1, 7)]
        if np.ptp(states) > 1e-6 * length:
            case.arguments["section"] = x > float(np.mean(states))
    elif section == "period":
        case.arguments["period"] = case.period
    elif section in ("first", "last"):
        case.arguments["section"] = events[0 if section == "first" else -1]
    return case


def check(case: Sampled) -> None:
    """Raise unless ``limit_cycle`` gives the exact answer, or refuses for a true reason."""
    nearest = np.abs(np.linalg.eigvals(case.period_map(0)[:-4, :-4]) - 1).min()
    try:
        cycle = md.limit_cycle(**case.arguments)
    except md.ModelError as error:
        if case.choices["stopped"] and "never ticks" in str(error):
            return
        if nearest < 1e-5 and "too near 1" in str(error):
            return
        raise
    assert not case.choices["stopped"], "a clock that never ticks gave a cycle"
    assert math.isclose(cycle.period, case.period, rel_tol=1e-7), f"period {cycle.period}"
    state, exact = case.exact(cycle.run.t[0])
    count = max(len(exact), len(cycle.multipliers))
    found, wanted = (np.poly(np.pad(m, (0, count - len(m)))) for m in (cycle.multipliers, exact))
    assert np.abs(found - wanted).max() < 1e-5 * np.abs(wanted).max(), (cycle.multipliers, exact)
    if abs(np.abs(exact).max() - 1) > 1e-5:
        assert cycle.is_stable == (np.abs(exact).max() < 1), (cycle.multipliers, exact)
    for name, value in {"x": cycle.q0[0], "v": cycle.qdot0[0]}.items():
        assert abs(value - state[name]) < 1e-6 * case.sizes[name], f"{name} {value} {state[name]}"
