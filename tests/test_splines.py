"""Measured data as a floor, a cam, a base motion and a potential."""

import pickle

import numpy as np
import pytest
import sympy as sp
from scipy.interpolate import CubicSpline

import me314 as md
from tests.reference import close
from tests.systems import G, particle, slider, t, x, xd, y, yd

UNEVEN = np.array([-3, -2.2, -1, -0.9, 0, 0.3, 1, 2.5, 3])
BOWL = md.spline(UNEVEN, UNEVEN**2 / 2, x)  # a spline through a cubic or less is that curve
WAVY = md.spline(UNEVEN, np.cos(2 * UNEVEN), x)


@pytest.mark.parametrize("order", range(5))
def test_a_spline_has_its_derivatives_however_it_is_evaluated(order):
    points, formula = np.linspace(-3, 3, 24), WAVY.diff(x, order)
    expected = CubicSpline(UNEVEN, np.cos(2 * UNEVEN))(points, order)
    close(md.evaluate(formula, [x], points[:, None]), expected, 1e-11)
    close(sp.lambdify(x, formula)(points), expected, 1e-11)
    close(float(formula.subs(x, points[5])), expected[5], 1e-11)


def test_a_spline_is_an_ordinary_expression():
    assert pickle.loads(pickle.dumps(WAVY)) == WAVY != BOWL
    assert sp.simplify((2 * WAVY**2).diff(t) / WAVY / xd).evalf() == 4.0 * WAVY.diff(x)
    assert "spline" in sp.latex(WAVY**2) and "spline" in sp.pretty(WAVY).lower()


def test_a_spline_is_a_potential():
    run = md.simulate(slider(0, BOWL), [2.5], [0], 7)
    close(run[x], 2.5 * np.cos(run.t), 1e-8)
    assert run.audit().ok and not run.events
    close(pickle.loads(pickle.dumps(run)).qddot, run.qddot, 0)
    close(md.normal_modes(slider(0, BOWL), [2]).frequencies, [1], 1e-12)


def test_a_body_may_come_to_rest_on_a_knot():
    close(md.simulate(slider(-xd, BOWL), [1], [0], 80).q[-1], [0], 1e-10)


def test_a_spline_is_a_wire_in_a_frame_and_in_a_constraint():
    bead = md.Body(md.world.translate(x, WAVY), 1)
    placed = md.simulate(md.virtual_work(bead, [x], md.Gravity((0, -G))), [0.6], [1], 2)
    height = float(WAVY.subs(x, 0.6))
    tied = md.simulate(particle(constraints=[y - WAVY]), [0.6, height], {x: 1}, 2)
    close(tied[x], placed[x], 1e-7)
    assert placed.audit().ok and tied.audit().ok and not placed.impacts
    close(md.simulate(particle(constraints=[y - WAVY]), [1, 2], None, 0.1)[y - WAVY], 0, 1e-9)


@pytest.mark.parametrize("friction", [0, 0.3])
def test_a_spline_is_a_floor(friction):
    def drop(floor):
        slip = (xd + floor.diff(x) * yd) / (1 + floor.diff(x) ** 2) if friction else None
        contact = md.Contact("floor", y - floor, 0.3, friction=friction, slip=slip)
        return md.simulate(particle(), [1, 1], None, 2, contacts=contact)

    run = drop(BOWL)
    close(run.q, drop(x**2 / 2).q, 1e-6)
    assert run.audit().ok


def test_a_follower_leaves_a_cam_where_the_cam_falls_faster_than_gravity():
    angles = np.linspace(0, 2 * np.pi, 25)
    lift = md.spline(angles, 1 - np.cos(angles), 4 * t + 2 * np.pi, periodic=True)
    run = md.simulate(slider(-G), [0], [0], 3, contacts=md.Contact("cam", x - lift, 0))
    liftoffs = [event.time for event in run.events if event.kind == "liftoff"]
    close(run.at(liftoffs)[lift.diff(t, 2)], -G, 1e-7)
    close(liftoffs, (np.arccos(-G / 16) + np.array([0, 2 * np.pi])) / 4, 2e-3)
    assert run.audit().ok


def test_a_spline_is_a_base_motion_up_to_its_last_point():
    times = np.arange(0, 3.05, 0.1)
    ground = md.spline(times, np.sin(times), t)
    rider = md.world.translate(ground, 0).translate(x, 0)
    run = md.simulate(md.virtual_work(md.Body(rider, 2), [x]), [0], [0], 3)
    close(run[x + ground], float(ground.diff(t).subs(t, 0)) * run.t, 1e-10)
    assert run.audit().ok and np.abs(run.reaction(rider).force).max() < 1e-10


@pytest.mark.parametrize("method", [None, "Moreau"])
@pytest.mark.parametrize("speed", [4, -4])
def test_a_run_that_leaves_the_data_says_when(speed, method):
    with pytest.raises(md.SimulationError, match=r"x\S* is -?3.*from -3 to 3") as caught:
        md.simulate(slider(0, BOWL), [0], [speed], 1, method=method, dt=method and 0.01)
    close(caught.value.time, np.arcsin(0.75), 0.02 if method else 1e-8)
    close(caught.value.trajectory.at(0.5).energy, 8, 0.1)


def test_nothing_is_read_from_beyond_the_data():
    for attempt in (
        lambda: md.simulate(slider(0, BOWL), [4], [0]),
        lambda: md.equilibrium(slider(5, BOWL), [0]),
        lambda: md.evaluate(BOWL, [x], [4]),
        lambda: BOWL.subs(x, 4),
    ):
        with pytest.raises(md.ModelError, match="range"):
            attempt()


def test_a_track_needs_data_only_while_it_holds():
    near, far = np.linspace(0, 1, 4), np.linspace(1, 2, 4)
    curve, ramp = y - md.spline(near, near**2 / 2, x), y - md.spline(far, far - 0.5, x)
    events = [
        md.When("ramp", x >= 1, release=[curve], engage=[ramp]),
        md.When("jump", x >= 2, release=[ramp]),
        md.When("top", yd < 0, stop=True),
    ]
    run = md.simulate(particle(constraints=[curve]), [0, 0], [8, 0], 5, events=events)
    climb_squared = (8**2 - 2 * G * 1.5) / 2  # it leaves at 45 degrees
    close(run.q[-1], [2 + climb_squared / G, 1.5 + climb_squared / (2 * G)], 1e-8)
    assert run.audit().ok
    with pytest.raises(md.SimulationError, match="leaves the range"):
        md.simulate(particle(constraints=[curve]), [0, 0], [8, 0], 5, events=events[:1])


def test_a_run_may_pass_the_end_of_data_that_it_no_longer_needs():
    push = sp.Piecewise((md.spline([0, 1], [0, 2], t), t < 1), (0, True))
    run = md.simulate(slider(push), [0], [0], 3)
    close([run.qdot[-1, 0], run[push][-1]], [1, 0], 1e-10)
    stopped = md.simulate(slider(0, BOWL), [0], [4], events=md.When("end", x > 3, stop=True))
    close(stopped.q[-1], [3], 1e-10)


@pytest.mark.parametrize(
    ("points", "values", "message"),
    [
        ([0, 2, 1], [0, 0, 0], r"not sorted: points\[2\]"),
        ([0, 1, 1], [0, 0, 0], "1 is repeated"),
        ([0, 1, 2], [0, np.nan, 0], r"values\[1\] is missing"),
        ([0, None, 2], [0, 0, 0], r"points\[1\] is missing"),
        ([0, 1, 2], np.ma.array([0, 1, 0], mask=[0, 1, 0]), r"values\[1\] is missing"),
        ([0, 1, 2], [0, 0], "3 points but 2 values"),
        ([0], [0], "at least 2"),
        ([0, 1], np.eye(2), "one list"),
        ([0, 1, 2], [0, 0, 1], "must end as they begin"),
    ],
)
def test_a_fault_in_the_data_is_named(points, values, message):
    with pytest.raises(md.ModelError, match=message):
        md.spline(points, values, x, periodic=True)


@pytest.mark.parametrize("way", ["bodies", "lagrangian", "constraint"])
def test_a_curvature_in_a_position_makes_a_corner_at_each_point(way):
    track, curve = WAVY.diff(x, 2) / 10, CubicSpline(UNEVEN, np.cos(2 * UNEVEN))
    before, after = (np.array([1, curve(side, 3) / 10]) for side in (0.1, 0.5))
    q0, qdot0 = [0.1], [1]
    if way == "bodies":
        eom = md.virtual_work([md.Body(md.world.translate(x, track), 1)], [x])
    elif way == "lagrangian":
        eom = md.euler_lagrange((xd**2 + track.diff(t) ** 2) / 2, [x])
    else:
        eom = md.euler_lagrange((xd**2 + yd**2) / 2, [x, y], constraints=[y - track])
        q0, qdot0 = [0.1, curve(0.1, 2) / 10], before
    run = md.simulate(eom, q0, qdot0, 0.5)
    (corner,) = run.impacts
    close([corner.time, run.qdot[-1, 0]], [0.2, before @ after / (after @ after)], 1e-10)
    assert run.audit().ok


def test_a_third_derivative_in_a_position_is_refused():
    eom = md.virtual_work([md.Body(md.world.translate(x, WAVY.diff(x, 3)), 1)], [x])
    with pytest.raises(md.SimulationError, match="position jumps"):
        md.simulate(eom, [0.1], [1], 0.5)
