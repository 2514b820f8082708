"""The four derivations agree with one another, and with sympy.physics.mechanics."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import me314 as md
from tests.derive.trees import Tree, t
from tests.reference import close


def oracle_accelerations(method, time, q, u):
    mass, force = sp.lambdify(
        [t, method.q, method.u], [method.mass_matrix, method.forcing], cse=True
    )(time, q, u)
    return np.linalg.solve(mass, force)[:, 0]


@pytest.mark.parametrize("planar", [True, False], ids=["planar", "spatial"])
@settings(max_examples=6)
@given(seed=st.integers(0, 10**6), count=st.integers(2, 4))
def test_random_trees(planar, seed, count):
    tree = Tree(seed, count, planar)
    method, (q, qdot) = tree.oracle(), tree.random.uniform(-3, 3, (2, count))
    expected = oracle_accelerations(method, 0.7, q, qdot)
    for eom in [*tree.derivations(), md.from_sympy(method)]:
        close(eom.accelerations(q, qdot, t=0.7), expected, 1e-9 * np.abs(expected).max())


@pytest.mark.parametrize("seed", [1, 2])
def test_what_is_shown_is_what_is_simulated(seed):
    tree = Tree(seed, 3)
    for eom in tree.derivations():
        run = md.simulate(eom, [0.3, -1, 2], [1, 0.5, -2], 0.5, t_eval=[0, 0.5])
        close(run[eom.residual], 0, 1e-9)
        assert run.audit().ok


def test_the_working_of_virtual_work_holds_in_space():
    eom = Tree(5, 3).derivations()[1]
    assert (eom.jacobian.shape, eom.M.shape, eom.G.shape) == ((18, 3), (18, 18), (18, 1))
    state = md.simulate(eom, [0.3, -1, 2], [1, 0.5, -2], 0.5).at(0.5)
    J, M, D, G, V = (state[x] for x in (eom.jacobian, eom.M, eom.D, eom.G, eom.velocities))
    Vdot = state[eom.velocities.diff(t)]
    assert np.abs(J.T @ D @ M @ V).max() > 1e-3
    close(J.T @ (M @ Vdot + D @ M @ V - G), 0, 1e-9)


def test_the_working_of_kane_holds():
    eom = Tree(5, 3).derivations()[3]
    state = md.simulate(eom, [0.3, -1, 2], dict(zip(eom.u, [1, 2, 3], strict=True)), 0.5).at(0)
    close(state[eom.u], [1, 2, 3], 1e-12)
    close(state[eom.Fr + eom.Fr_star], 0, 1e-9)
    close(state[list(eom.kinematic_equations.values())], state.qdot, 1e-12)
    close(state[eom.partial_velocities].T @ state[eom.G], state[eom.Fr], 1e-10)


def test_a_spatial_loop_agrees_across_derivations():
    a, b, c, d = q = md.coordinates("a b c d")
    upper = md.world.rotate(a, "y").rotate(b, "x")
    lower = upper.translate(0, -1).rotate(c, "z").rotate(d, "y")
    bodies = [md.Body(f.translate(0.1, -0.5), 1, (0.1, 0.2, 0.25)) for f in (upper, lower)]
    held, loads = [lower.point(0.3, -1)[1] + 1.5], [md.Gravity((1, -9.81, 2))]
    projected = md.project(bodies, q, loads, held, independent=[a, c, d])
    first = md.simulate(projected, [0, 0.7, 0.4, 0.2], [1, -1, 2], 0.3)
    close(first.at(0.2)[projected.residual], 0, 1e-8)
    L = md.kinetic_energy(bodies) - md.gravity_potential(bodies, loads[0].vector)
    reduced = {f"u_{x.name}": x.diff(t) for x in (a, c, d)}
    for eom in (
        md.euler_lagrange(L, q, constraints=held),
        md.kane(bodies, q, loads, reduced, constraints=held),
    ):
        run = md.simulate(eom, first.q[0], first.qdot[0], 0.3)
        close(run.q, first.q, 1e-8)
        close(run.at(0.2)[eom.residual], 0, 1e-8)


def test_a_long_chain_is_derived_and_displayed_without_expanding_it():
    from tests.systems import chain

    eom = chain(20)
    assert np.ptp(md.simulate(eom, [0.1] * 20, None, 0.5).energy) < 1e-6
    assert len(eom._repr_latex_()) < 2000
