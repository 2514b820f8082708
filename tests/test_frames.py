"""Frames obey the algebra of SE(3), and bodies have the energies of the textbook."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import me314 as md
from tests.reference import close
from tests.systems import t, theta, thetad, x, xd, y

Q = [x, y, theta]
amounts = st.sampled_from([x, y, theta, x * y, 2 * theta - x, sp.sin(t), 0.7, 0])
axes = st.sampled_from(["x", "y", "z", (0, 0, -1), (1, 2, -2), (sp.cos(x), sp.sin(x), 0)])
moves = st.tuples(amounts, axes) | st.tuples(amounts, amounts, amounts)


@st.composite
def frames(draw):
    frame = md.world
    for move in draw(st.lists(moves, min_size=1, max_size=3)):
        frame = frame.rotate(*move) if len(move) == 2 else frame.translate(*move)
    return frame


def value(expression):
    return md.evaluate(expression, Q, [0.4, -1.3, 2.2], [1.1, 0.6, -0.8], t=0.9)


def assert_twist_is_right(frame):
    g, gdot = value(frame), value(frame.matrix.diff(t))
    close(value(md.hat(frame.twist)), np.linalg.inv(g) @ gdot, 1e-12)
    close(value(md.hat(frame.adjoint @ frame.twist)), gdot @ np.linalg.inv(g), 1e-12)
    close(value(frame.velocity), gdot[:3, 3], 1e-12)


@settings(max_examples=25)
@given(frames(), frames())
def test_composing_inverting_and_twists(a, b):
    close(value(a @ b), value(a) @ value(b), 1e-12)
    close(value(a.inverse()), np.linalg.inv(value(a)), 1e-12)
    close(value(b.relative_to(a)), np.linalg.solve(value(a), value(b)), 1e-12)
    for frame in (a, b.relative_to(a), md.Frame(b.matrix).translate(1, x)):
        assert_twist_is_right(frame)


def test_what_two_frames_share_cancels_exactly():
    cart = md.world.translate(x, y).rotate(y, "x")
    assert cart.rotate(theta).relative_to(cart).matrix == md.world.rotate(theta).matrix


def test_a_planar_matrix_is_a_frame():
    c, s = sp.cos(theta), sp.sin(theta)
    frame = md.Frame([[c, -s, x], [s, c, y], [0, 0, 1]])
    assert frame.matrix == md.world.translate(x, y).rotate(theta).matrix
    assert frame.is_planar and frame.angle == theta


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (sp.eye(2), "4x4"),
        (md.world.translate(1, 2).matrix.T, "transposed"),
        (sp.diag(1, -1, 1, 1), "not a rotation"),
    ],
)
def test_what_is_no_pose_is_refused(matrix, message):
    with pytest.raises(md.ModelError, match=message):
        md.Frame(matrix)


def test_a_cart_and_a_rod_have_their_textbook_energies():
    m, l, g = sp.symbols("m l g")
    rod = md.Body(md.world.translate(x, 0).rotate(theta).translate(0, -l / 2), m, m * l**2 / 12)
    T = m * xd**2 / 2 + m * l * xd * thetad * sp.cos(theta) / 2 + m * l**2 * thetad**2 / 6
    V = -m * g * l * sp.cos(theta) / 2
    twist = rod.frame.twist
    assert sp.simplify(md.kinetic_energy([rod]) - T) == 0
    assert sp.simplify((twist.T @ rod.spatial_inertia @ twist)[0] / 2 - T) == 0
    assert sp.simplify(md.gravity_potential([rod], (0, -g)) - V) == 0
    assert sp.simplify(md.hamiltonian(T - V, [x, theta]) - T - V) == 0
    assert sp.simplify(md.momenta(T - V, [x, theta])[0] - T.diff(xd)) == 0


def test_a_lagrangian_leads_back_to_its_bodies_only_if_they_are_all_of_it():
    cart = md.world.translate(x, 0)
    bodies = (md.Body(cart, 2), md.Body(cart.rotate(theta).translate(0, -1), 1))
    T = md.kinetic_energy(bodies)
    assert md.euler_lagrange(T - x**2 + sp.cos(theta), [x, theta]).bodies == bodies
    assert md.euler_lagrange(T + y.diff(t) ** 2, Q).bodies == ()
    raised = md.Body(md.world.translate(y, sp.Symbol("h")), 7)  # a run has no value for h
    assert md.euler_lagrange(md.kinetic_energy(raised), [y]).bodies == ()
