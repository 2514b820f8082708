"""The impact law at one instant."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import me314 as md
from tests.reference import close
from tests.systems import beads, chain, falling, particle, t, times, x, y

TRIPLE = chain(3)
POSE, RATES = [0.5, -1, 0.5], [-1, -1, -1]
WALL = md.Contact("wall", TRIPLE.bodies[-1].frame.position[0])


def test_a_triple_pendulum_leaves_the_wall_with_its_energy():
    after = md.impact_update(TRIPLE, [WALL], POSE, RATES)
    close(after, [-1, -1, 10.265495], 1e-6)
    close(
        md.evaluate(md.kinetic_energy(TRIPLE.bodies), TRIPLE.q, POSE, [RATES, after]),
        20.059452,
        1e-6,
    )


def test_the_symbolic_equations_have_that_root_and_the_trivial_one():
    rates = dict(zip(TRIPLE.qdot, RATES, strict=True))
    pose = dict(zip(TRIPLE.q, POSE, strict=True))
    zeros = [(eq.lhs - eq.rhs).subs(rates).subs(pose) for eq in md.impact_equations(TRIPLE, WALL)]
    impulse, *after = sorted(sp.Matrix(zeros).free_symbols, key=str)
    mass, pushes = sp.linear_eq_to_matrix(zeros[:3], after)
    jumped = dict(zip(after, mass.inv() @ pushes, strict=True))
    roots = sp.Poly(zeros[3].subs(jumped).expand(), impulse).nroots()
    last_rates = [float(jumped[after[-1]].subs(impulse, root)) for root in roots]
    close(sorted(last_rates), [-1, 10.265495], 1e-6)


@pytest.mark.parametrize("e", [1, sp.S.Half])
def test_a_moving_wall_does_work(e):
    paddle = md.Contact("paddle", y - 2 * t, e)
    expected = 2 + e * 5
    close(md.impact_update(falling(), paddle, [0], [-3]), [float(expected)], 1e-12)
    equations = [eq.subs(y.diff(t), -3) for eq in md.impact_equations(falling(), paddle)]
    assert (expected + 3, expected) in [
        tuple(root[name] for name in sorted(root, key=str))
        for root in sp.solve(equations, dict=True)
    ]


def test_an_impact_keeps_the_constraints():
    eom = particle(constraints=[x**2 + y**2 - 1])
    wall = md.Contact("wall", 0.6 - x, 0.5)
    close(md.impact_update(eom, wall, [0.6, -0.8], [0.8, 0.6]), [-0.4, -0.3], 1e-12)


def test_nothing_happens_to_what_is_leaving_or_apart():
    floor, ceiling = md.Contact("floor", y), md.Contact("ceiling", 1 - y)
    close(md.impact_update(falling(), [floor, ceiling], [0], [2]), [2], 0)


def test_a_ball_that_starts_on_the_floor_going_up_does_not_hit_it():
    run = md.simulate(falling(), [0], [4.905], 2.5, contacts=md.Contact("floor", y))
    close(times(run, "impact"), [1, 2], 1e-9)


FOUR = beads(4)
NORMALS = sp.Matrix(5, 4, sp.symbols("n0:20"))


@settings(max_examples=60)
@given(seed=st.integers(0, 10**6), count=st.integers(2, 5))
def test_simultaneous_impacts_obey_the_law_in_any_order(seed, count):
    random = np.random.default_rng(seed)
    normals, before = random.normal(size=(5, 4)), random.normal(size=4)
    params = dict(zip(NORMALS, normals.ravel(), strict=True))
    gaps, e = NORMALS @ sp.Matrix(FOUR.q), random.choice([0, 0.5, 1], 5)
    contacts = [md.Contact(str(i), gaps[i], e[i]) for i in range(count)]
    after, backwards = (
        md.impact_update(FOUR, order, [0] * 4, before, params=params)
        for order in (contacts, contacts[::-1])
    )
    close(after, backwards, 1e-9)
    assert (normals[:count] @ after > -1e-9).all()
    assert after @ after <= before @ before + 1e-9
