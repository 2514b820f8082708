"""Constraints, assembly and closed loops."""

import numpy as np
import pytest
import sympy as sp

import me314 as md
from tests.reference import close
from tests.systems import (
    G,
    chain,
    four_bar,
    parallelograms,
    particle,
    slider,
    t,
    theta,
    x,
    xd,
    y,
    yd,
)

CIRCLE = x**2 + y**2 - 1


@pytest.mark.parametrize(
    ("rtol", "method", "t_end"), [(1e-10, None, 1000), (1e-6, None, 1000), (1e-6, "Radau", 30)]
)
def test_no_drift(rtol, method, t_end):
    run = md.simulate(
        particle(constraints=[CIRCLE]), [1, 0], [0, 0], t_end, rtol=rtol, method=method
    )
    assert np.abs(run[CIRCLE]).max() < 30 * rtol
    assert np.abs(run.at(run.step_times)[CIRCLE.diff(t)]).max() < 100 * rtol


def test_a_start_is_assembled_afresh_when_the_constraint_or_the_guess_changes():
    r, g = sp.symbols("r g")
    eom = particle(g, constraints=[x**2 + y**2 - r**2])
    cases = [(3, 5, 1), (3, 5, 2), (3, 10, 2), (-3, 10, 2), (3, 5, 1)]
    for guess, radius, gravity in cases:
        run = md.simulate(eom, [guess / 2, -2], None, 0.01, {r: radius, g: gravity}, progress=False)
        close(run.q[0], np.array([guess, -4]) * radius / 5, 1e-9)


def test_the_multiplier_has_the_documented_sign():
    eom = particle(constraints=[CIRCLE])
    run = md.simulate(eom, [0, -1], [2, 0], 1)
    close(run.multipliers[0], [-(G + 4) / 2], 1e-9)
    close(run.constraint_forces[0], [0, G + 4], 1e-9)
    close(run[eom.residual], 0, 1e-9)


def test_redundant_constraints_give_the_same_motion_and_a_note():
    plain = md.simulate(particle(constraints=[CIRCLE]), [1, 0], [0, 0], 5)
    for extra in ([2 * CIRCLE], [sp.sqrt(x**2 + y**2) - 1, sp.S.Zero], [x * CIRCLE]):
        eom = particle(constraints=[*extra, CIRCLE])
        run = md.simulate(eom, [1, 0], [0, 0], 5)
        close(run.q, plain.q, 1e-7)
        close(run.constraint_forces, plain.constraint_forces, 1e-6)
        close(run[eom.residual], 0, 1e-6)
        assert "not unique" in run.notes[0]


def test_the_enforced_constraints_are_renewed_when_they_degrade():
    plain = md.simulate(particle(0, constraints=[CIRCLE]), [1, 0], [0, 1], 10)
    run = md.simulate(particle(0, constraints=[x * CIRCLE, y * CIRCLE]), [1, 0], [0, 1], 10)
    close(run.q, plain.q, 1e-6)


def test_a_constraint_gives_inertia_to_a_massless_coordinate():
    eom = md.euler_lagrange(
        (xd**2 + yd**2) / 2 - G * y,
        [x, y, theta],
        constraints=[x - sp.sin(theta), y + sp.cos(theta)],
    )
    run = md.simulate(eom, [np.sin(2), -np.cos(2), 2], None, 3)
    close(run[theta], md.simulate(chain(1), [2], None, 3).q[:, 0], 1e-7)


def test_a_start_that_is_off_moves_to_the_nearest_and_says_so(capsys):
    run = md.simulate(particle(constraints=[CIRCLE]), [0.606, -0.808], [1, 0], 1)
    close(run.q[0], [0.6, -0.8], 1e-12)
    close(run.qdot[0], [0.64, 0.48], 1e-12)
    assert "moved by 0.01 " in run.notes[0] and "moved by 0.6 " in run.notes[1]
    assert "moved by" in capsys.readouterr().out


@pytest.mark.parametrize("constraints", [[x**2 + y**2 + 1], [x - 1, x - 2], [CIRCLE, y - 2]])
def test_a_start_that_cannot_be_assembled(constraints):
    with pytest.raises(md.ModelError, match="cannot be assembled"):
        md.simulate(particle(constraints=constraints), [0.5, 0.5], None, 1)


def test_a_tiny_circle_is_not_taken_for_a_singular_pose():
    radius = 1e-8
    tiny = particle(0, constraints=[x**2 + y**2 - radius**2])
    run = md.simulate(tiny, [0.6 * radius, 0.8 * radius], [-0.8 * radius, 0.6 * radius], np.pi)
    close(run.q[-1] / radius, [-0.6, -0.8], 1e-7)


def test_a_constraint_whose_gradient_vanishes_is_refused():
    with pytest.raises(md.ModelError, match="singular"):
        md.simulate(particle(constraints=[x**2 - y**2]), [0, 0], None, 1)


def test_two_circles_that_touch_at_one_point_are_singular_and_not_redundant():
    with pytest.raises(md.ModelError, match="singular"):
        md.simulate(particle(constraints=[CIRCLE, (x - 2) ** 2 + y**2 - 1]), [1, 0], None, 1)


def test_constraints_that_come_to_contradict_each_other():
    with pytest.raises(md.SimulationError, match="no longer") as caught:
        md.simulate(particle(constraints=[y, y - t**3]), [0, 0], None, 1)
    assert caught.value.time < 0.1


def test_a_driven_loop_that_locks_is_an_error_with_its_time():
    eom = particle(constraints=[CIRCLE, x - t])
    with pytest.raises(md.SimulationError, match="singular pose") as caught:
        md.simulate(eom, [0, 1], [1, 0], 2)
    close(caught.value.time, 1, 1e-4)
    close(caught.value.trajectory.at(0.6).q, [0.6, 0.8], 1e-8)


@pytest.mark.parametrize("options", [{}, {"rtol": 1e-7}, {"method": "RK45"}], ids=str)
@pytest.mark.parametrize("speed", [1, 3.3, 7])
def test_a_parallelogram_stays_one_when_it_passes_through_the_flat_pose(speed, options):
    run = md.simulate(four_bar(1, 2, 1, 2, lambda links: []), [1, 0, 1], [speed], 5, **options)
    close(run.q, np.outer(1 + speed * run.t, [1, 0, 1]), 1e4 * run.rtol)
    assert "singular pose" in run.notes[0]
    close(float(run.notes[0].split()[3]), (np.pi - 1) / speed, 1e-5)


@pytest.mark.parametrize(("angle", "speed"), [(1, 0), (1.2, -5.9), (0.6, 4.7)])
def test_three_cranks_under_one_coupler_pass_through_their_flat_poses(angle, speed):
    cranks = md.coordinates("a0:3")
    frames = [md.world.translate(i, 0).rotate(a) for i, a in enumerate(cranks)]
    coupler = md.world.translate(x, y).rotate(theta)
    pins = [md.Pin(f.translate(1, 0), coupler.translate(i - 1, 0)) for i, f in enumerate(frames)]
    bodies = [md.Body(f.translate(0.5, 0), 1, 1 / 12) for f in frames] + [md.Body(coupler, 1, 1)]
    eom = md.virtual_work(bodies, [*cranks, x, y, theta], [md.Gravity((0, -G))], pins)
    start = [angle] * 3 + [1 + np.cos(angle), np.sin(angle), 0]
    run = md.simulate(eom, start, {cranks[0]: speed}, 3)
    one = md.simulate(slider(-1.25 * G * sp.cos(x)), [angle], [speed], 3, rtol=1e-13)
    close(run[list(cranks)].T - one.q.T, 0, 1e-7)
    assert "singular pose" in run.notes[-1] and run.audit().ok


def test_a_linkage_that_only_comes_near_a_singular_pose_keeps_its_own_branch():
    run = md.simulate(four_bar(1, 2, 1.00001, 2, lambda links: []), [1, 0, 1], [1], 4)
    assert (np.sin(run.q[:, 2] - run.q[:, 1]) > 0).all() and not run.notes


def test_a_parallelogram_that_starts_flat_is_refused():
    with pytest.raises(md.ModelError, match="singular pose"):
        md.simulate(four_bar(1, 2, 1, 2), [0, 0, 0], [0], 1)


@pytest.mark.parametrize("count", [1, 2, pytest.param(40, marks=pytest.mark.slow)])
def test_the_n_four_bars_follow_their_one_equation(count):
    eom, cranks = parallelograms(count)
    run = md.simulate(eom, [np.pi / 2] * (count + 1) + [0] * count, {cranks[0]: -1}, 10)
    one = slider(-G * ((count + 1) / 2 + count) / ((count + 1) / 3 + count) * sp.cos(x))
    close(run[list(cranks)].T - md.simulate(one, [np.pi / 2], [-1], 10, rtol=1e-13).q.T, 0, 1e-5)
    assert run.audit().ok


def test_a_four_bar_passes_poses_that_are_singular_only_for_its_chosen_coordinate():
    by_crank = md.simulate(four_bar(1, 3, 2.5, 3), [1, 0.5, 1.5], [8], 4)
    by_rocker = md.simulate(
        four_bar(1, 3, 2.5, 3, independent=2), by_crank.q[0], by_crank.qdot[0], 4
    )
    assert (np.diff(np.sign(by_rocker.qdot[:, 2])) != 0).sum() > 3
    close(by_rocker.q, by_crank.q, 1e-7)
    assert (np.sin(by_rocker.q[:, 2] - by_rocker.q[:, 1]) > 0).all()
    assert np.ptp(by_rocker.energy) < 1e-7


def test_a_slider_crank_follows_its_closed_form():
    crank, rod, slide = q = md.coordinates("crank rod slide")
    end = md.world.rotate(crank).translate(1, 0).rotate(rod - crank).translate(3, 0)
    block = md.world.translate(slide, 0)
    bodies = [md.Body(md.world.rotate(crank), 0, 2), md.Body(block, 1)]
    eom = md.project(bodies, q, [], [md.Pin(end, block)], [crank])
    run = md.simulate(eom, [0, 0.1, 3], [5], 4)
    close(run[slide], run[sp.cos(crank) + sp.sqrt(9 - sp.sin(crank) ** 2)], 1e-9)
    close(run.energy, 25, 1e-7)


def test_a_rolling_disc_keeps_its_circle():
    heading, spin = md.coordinates("heading spin")
    rolls = [xd - spin.diff(t) * sp.cos(heading), yd - spin.diff(t) * sp.sin(heading)]
    L = (xd**2 + yd**2) / 2 + spin.diff(t) ** 2 / 4 + heading.diff(t) ** 2 / 8
    eom = md.euler_lagrange(L, [x, y, heading, spin], velocity_constraints=rolls)
    run = md.simulate(eom, [0, -2, 0, 0], {heading: 1, spin: 2}, 200)
    close(run[x**2 + y**2], 4, 1e-7)
    close(np.hypot(*run.multipliers.T), 2, 1e-7)


def test_radau_swings_a_parallelogram_through_its_flat_poses():
    eom = four_bar(1, 2, 1, 2, lambda links: [md.Gravity((0, -10))])
    run = md.simulate(eom, [1, 0, 1], None, 3, method="Radau")
    close(run.q, md.simulate(eom, [1, 0, 1], None, 3).q, 1e-5)
    assert len(run.notes) == 1
