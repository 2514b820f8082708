"""Equilibria and normal modes, against closed forms."""

import numpy as np
import pytest
import sympy as sp

import me314 as md
from tests.reference import close
from tests.systems import G, chain, falling, four_bar, particle, slider, theta, thetad, x, xd, y, yd

DOUBLE = np.sqrt(G * (2 + np.array([-1, 1]) * np.sqrt(2)))


@pytest.mark.parametrize("derive", [None, md.virtual_work, md.project, md.kane])
def test_a_double_pendulum(derive):
    eom = chain(2)
    eom = derive(eom.bodies, eom.q, [md.Gravity((0, -G))]) if derive else eom
    modes = md.normal_modes(eom, [0.3, -0.2])
    close(modes.equilibrium, 0, 1e-10)
    close(modes.frequencies, DOUBLE, 1e-9)
    close(modes.shapes.sum(axis=0) / modes.shapes[0], [np.sqrt(2), -np.sqrt(2)], 1e-9)


def test_upside_down_it_falls():
    modes = md.normal_modes(chain(2), [3, 0.1])
    close(modes.equilibrium, [np.pi, 0], 1e-10)
    close([modes.frequencies, np.sort(modes.growth_rates)], [[0, 0], DOUBLE], 1e-9)
    assert not md.linearize(chain(2), [3, 0.1]).is_stable


def test_a_constraint_force_gives_stiffness():
    modes = md.normal_modes(particle(constraints=[x**2 + y**2 - 4]), [0.3, -1.8])
    close([*modes.equilibrium, *modes.frequencies], [0, -2, np.sqrt(G / 2)], 1e-9)


def test_a_four_bar_swings_at_the_frequency_of_its_mode():
    eom = four_bar(1, 3, 2.5, 3)
    modes = md.normal_modes(eom, [-1.5, -0.5, -1.7])
    period = 2 * np.pi / modes.frequencies[0]
    run = md.simulate(eom, modes.equilibrium + 1e-4 * modes.shapes[:, 0], [0], period / 2)
    close(run.q[-1], modes.equilibrium - 1e-4 * modes.shapes[:, 0], 1e-7)


def test_damping_and_a_steady_force():
    linear = md.linearize(slider(10 - 2 * xd, 5 * x**2 / 2), [0])
    close(linear.equilibrium, [2], 1e-12)
    close(linear.eigenvalues, [-1 - 2j, -1 + 2j], 1e-12)
    assert linear.is_stable


def test_a_bead_on_a_spinning_hoop():
    w = sp.Symbol("w")
    eom = md.euler_lagrange((thetad**2 + (w * sp.sin(theta)) ** 2) / 2 + 2 * sp.cos(theta), [theta])
    close(md.equilibrium(eom, [1], {w: 2}), [np.pi / 3], 1e-10)
    close(md.normal_modes(eom, [1], {w: 2}).frequencies, [np.sqrt(3)], 1e-10)


def test_gyroscopic_forces_split_a_frequency():
    eom = md.euler_lagrange(
        (xd**2 + yd**2) / 2 + 1.5 * (x * yd - y * xd) - 2 * (x**2 + y**2), [x, y]
    )
    close(md.normal_modes(eom, [0.1, 0]).frequencies, [1, 4], 1e-10)


def test_free_fall_has_no_equilibrium():
    with pytest.raises(md.ModelError, match="force on y does not vanish"):
        md.equilibrium(falling(), [0])
