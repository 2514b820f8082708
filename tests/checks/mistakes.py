"""The mistakes that students are known to make, each beside the right answer.

``diagnosis`` is what a check says with no authoring, or None where it has nothing particular to
say and the question's author has to declare the mistake. The labels are model-labelled.
"""

from typing import Any, NamedTuple

import numpy as np
import sympy as sp

import me314 as md

t = md.t
m, l, g, J, F, tau, r = sp.symbols("m l g J F tau r", positive=True)
x, a, b = md.coordinates("x a b")
v, da, db = (z.diff(t) for z in (x, a, b))


class Question(NamedTuple):
    kind: str
    reference: Any
    options: dict
    mistakes: dict  # name: (wrong answer, diagnosis)


def energy():
    """A cart with a rod hinged to it, whose centre is at l."""
    cart, spin = m * v**2 / 2, J * da**2 / 2
    rod, cross = m * (v**2 + l**2 * da**2) / 2, m * l * v * da * sp.cos(a)
    T, V = cart + rod + cross + spin, -m * g * l * sp.cos(a)
    yield Question("lagrangian", T - V, {"q": [x, a]}, {
        "missing 1/2": (2 * T - V, "kinetic-factor"),
        "missing mass": (T - cart - V, "kinetic-low"),
        "T + V": (T + V, "potential-sign"),
        "speed squared without its cross term": (T - cross - V, "cross-term"),
        "rotational energy left out": (T - spin - V, "kinetic-low"),
        "inertia about the end": (T + m * l**2 * da**2 / 2 - V, "kinetic-high"),
    })  # fmt: skip
    T, V = J * (da**2 + (da + db) ** 2) / 2, m * g * l * sp.sin(a)
    spring = F * l * b**2 / 2
    yield Question("lagrangian", T - V - spring, {"q": [a, b]}, {
        "the sign of the potential": (T + V - spring, "potential"),
        "relative angle used as absolute": (J * (da**2 + db**2) / 2 - V - spring, "coupling"),
    })  # fmt: skip
    yield Question("expression", 4 * m * r**2, {}, {
        "point masses at the wrong radius": (4 * m * (2 * r) ** 2, "factor"),
    })  # fmt: skip


def euler_lagrange():
    q = [a, b]
    L = J * (3 * da**2 + db**2 + 2 * da * db * sp.cos(a - b)) / 2 + m * g * l * sp.cos(b)
    momenta = sp.Matrix([L.diff(da), L.diff(db)])
    slopes = sp.Matrix([L.diff(z) for z in q])
    free, push = momenta.diff(t) - slopes, sp.Matrix([F * l * sp.cos(a), 0])
    motor = sp.Matrix([-tau, tau])
    partial = momenta.jacobian([da, db]) @ sp.Matrix(q).diff(t, 2)
    right = free - push - motor
    yield Question("equations", right, {"q": q}, {
        "the sign between the terms": (right + 2 * slopes, "potential-sign"),
        "a partial time derivative": (partial - slopes - push - motor, "at-rest"),
        "force on the wrong coordinate": (free - push[::-1, :] - motor, "misplaced"),
        "force without its Jacobian": (free - sp.Matrix([F, 0]) - motor, "terms"),
        "torque without its reaction": (free - push - sp.Matrix([0, tau]), "terms"),
    })  # fmt: skip
    H = momenta.dot([da, db]) - L
    yield Question("expression", H, {"q": q}, {
        "p - L": (sum(momenta) - L, "at-rest"),
    })  # fmt: skip


def frames():
    turn, shift = md.world.rotate(a).matrix, md.world.translate(l, x).matrix
    G = shift @ turn
    yield Question("frame", G, {"q": [x, a]}, {
        "product in the wrong order": (turn @ shift, "product-order"),
        "a transposed rotation": (shift @ turn.T, "rotation-transposed"),
        "degrees": (G.subs(a, sp.pi * a / 180), "degrees"),
    })  # fmt: skip
    yield Question("frame", md.Frame(G).inverse(), {"q": [x, a]}, {
        "transpose for inverse": (G.T, "transpose-for-inverse"),
    })  # fmt: skip
    frame = md.Frame(G).rotate(b, "x").translate(0, r)
    twist = frame.twist
    yield Question("twist", twist, {"q": [x, a, b], "symbols": [l]}, {
        "(omega, v)": ([*twist[3:], *twist[:3]], "halves"),
        "spatial twist for body twist": (frame.adjoint @ twist, "other-frame"),
    })  # fmt: skip


def impacts():
    tip = x + l * sp.sin(a)
    yield Question("gap", [r - tip, r + tip], {"q": [x, a]}, {
        "gap signs that differ": ([r - tip, -r - tip], "mixed-signs"),
    })  # fmt: skip

    def touching(gaps, rates):
        return [i for i in range(4) if gaps[i] <= 0 and rates[i] < 0]

    def near(gaps, rates):
        return [i for i in range(4) if abs(gaps[i]) < 0.1 and rates[i] < 0]

    options = {"inputs": lambda rng: tuple(rng.uniform(-1, 0.6, (2, 4)).round(2)), "cases": 20}
    yield Question("function", touching, options, {
        "abs(gap) < eps": (near, "count"),
        "no test of approach": (lambda gaps, rates: touching(gaps, -abs(rates)), "too-many"),
        "only the first contact": (lambda gaps, rates: touching(gaps, rates)[:1], "only-first"),
    })  # fmt: skip
    rates, normal = sp.Matrix([v, da]), sp.Matrix([1, l * sp.cos(a)])
    response = sp.diag(1 / m, 1 / J) @ normal

    def after(wall):
        return rates - 2 * (normal.dot(rates) - wall) / normal.dot(response) * response

    yield Question("impact", after(r * sp.cos(t)), {"q": [x, a]}, {
        "the trivial root": (rates, "trivial-root"),
        "wall velocity ignored": (after(0), "impulse"),
    })  # fmt: skip


def numerics():
    def f(time, s):
        return np.array([s[1], np.cos(time) - np.sin(s[0])])

    def rk4(f, time, s, h, shares=(0, 0.5, 0.5, 1)):
        k = [0 * s]
        for share, lead in zip(shares, (0, 0.5, 0.5, 1), strict=True):
            k.append(f(time + share * h, s + lead * h * k[-1]))
        return s + h * (k[1] + 2 * k[2] + 2 * k[3] + k[4]) / 6

    options = {"inputs": lambda rng: (f, rng.uniform(0, 5), rng.uniform(-2, 2, 2), 0.2)}
    yield Question("function", rk4, options, {
        "every stage at the same t": (lambda *given: rk4(*given, shares=[0] * 4), None),
    })  # fmt: skip

    def derivative_left(time, s):
        return sp.lambdify([t], x.diff(t))(time)

    def never_returns(time, s):
        while True:
            pass

    options = {"inputs": lambda rng: (rng.uniform(0, 5), rng.uniform(-2, 2, 2))}
    yield Question("function", f, options, {
        "state in the wrong order": (lambda time, s: f(time, s)[::-1], "order"),
        "Derivative left in lambdify": (derivative_left, "raises"),
    })  # fmt: skip
    yield Question("function", f, options | {"seconds": 2}, {
        "a solve that never returns": (never_returns, "slow"),
    })  # fmt: skip

    def table(times):
        return np.array([np.sin(times), np.cos(times)])

    yield Question("function", table, {"inputs": lambda rng: (rng.uniform(0, 9, 5),)}, {
        "(N, 2n) for (2n, N)": (lambda times: table(times).T, "transposed"),
    })  # fmt: skip


def questions():
    return [x for topic in (energy, euler_lagrange, frames, impacts, numerics) for x in topic()]
