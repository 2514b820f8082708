"""Periodic motions, and their multipliers."""

import numpy as np
import pytest
import sympy as sp
from scipy.linalg import expm

import me314 as md
from tests.numerics.test_friction import foot, free_body, woodpecker
from tests.reference import close
from tests.systems import G, falling, particle, slider, t, x, xd, y, yd

WALKER = md.examples.walker()
STRIKE = WALKER.events[0]


def gait(q0=WALKER.q0, qdot0=WALKER.qdot0, **params):
    params = WALKER.params | params
    return md.limit_cycle(WALKER.equations, q0, qdot0, params, STRIKE, events=WALKER.events)


def test_the_simplest_walker_has_garcias_gait():
    cycle = gait()
    close([cycle.q0[0], cycle.qdot0[0]], [0.2003109005, -0.1998324730], 1e-10)
    close(cycle.period, 3.882464, 1e-6)
    close(cycle.multipliers, [-0.190100 + 0.557599j, -0.190100 - 0.557599j], 1e-6)
    close([cycle.run.q[-1], cycle.run.qdot[-1]], [cycle.q0, cycle.qdot0], 1e-9)
    assert cycle.is_stable and cycle.run.audit().ok and cycle.run.t[0] == 0
    assert [event.name for event in cycle.run.events] == ["heel strike"]


def test_the_walker_walks_down_its_slope():
    run = WALKER.simulate(t_end=40)
    assert [event.name for event in run.events] == ["heel strike"] * 10
    feet = run.at([event.time for event in run.events])[WALKER.frames["stance foot"].position]
    close(feet[-1] - feet[-2], 2 * np.sin(0.20031) * np.array([1, -0.009, 0]), 1e-4)
    assert np.abs(np.diff(run[WALKER.frames["hip"].position[0]])).max() < 0.01
    assert run.audit().ok


def test_the_walkers_gait_of_short_steps_is_unstable():
    cycle = gait([0.194, 0.388], [-0.204, -0.015])
    close([cycle.q0[0], cycle.qdot0[0]], [0.19393736960, -0.20386692927], 1e-8)
    assert not cycle.is_stable


def test_a_walker_that_falls_has_no_cycle():
    with pytest.raises(md.ModelError, match=r'no periodic motion.*"falls" stops'):
        gait(qdot0=[-0.1, 0])


@pytest.mark.parametrize(("sign", "guess"), [(1, 2), (1, 0.05), (1, 5), (-1, 2)])
def test_a_self_excited_cycle_is_found_whether_stable_or_not(sign, guess):
    cycle = md.limit_cycle(slider(sign * 0.3 * (1 - x**2 - xd**2) * xd - x), [guess / 2.001], [0])
    close([*cycle.q0, *cycle.qdot0, cycle.period], [1, 0, 2 * np.pi], 1e-9)
    close(cycle.multipliers, [np.exp(-sign * 0.6 * np.pi)], 1e-6)


@pytest.mark.parametrize("section", [None, sp.sin(2 * t) > 0, x > 0], ids=str)
def test_a_driven_oscillator_has_its_steady_response(section):
    cycle = md.limit_cycle(slider(sp.cos(2 * t) - 0.2 * xd - x), [0], [0], section=section)
    close(cycle.run[x], (np.exp(2j * cycle.run.t) / (-3 + 0.4j)).real, 1e-9)
    close(cycle.period, np.pi, 1e-9)
    exact = np.exp(np.pi * np.roots([1, 0.2, 1]))
    close(np.sort_complex(cycle.multipliers), np.sort_complex(exact), 1e-6)


def test_rest_under_a_parametric_drive_has_floquet_multipliers():
    cycle = md.limit_cycle(slider(-(1 + 0.02 * sp.cos(2 * t)) * x), [0], [0])
    close(cycle.multipliers, -np.exp(0.005 * np.pi * np.array([1, -1])), 1e-5)


def test_a_ball_bounces_in_step_with_a_shaken_table():
    table, e = md.Contact("table", y - 0.55 * sp.sin(2 * np.pi * t), 0.5), 0.5
    cycle = md.limit_cycle(falling(), [0.6], [G / 2], section=table, t_start=0.05)
    close([cycle.period, cycle.qdot0[0]], [1, G / 2], 1e-9)
    close(0.55 * 2 * np.pi * np.cos(2 * np.pi * cycle.run.t[0]), G / 2 * (1 - e) / (1 + e), 1e-8)
    close(np.prod(cycle.multipliers), e**2, 1e-5)


def test_a_rimless_wheel_forgets_at_its_rate_in_each_step():
    a, slope, J = np.pi / 6, 0.25, 0.3
    spokes = [foot(f"{i}", np.sin(2 * a * i), -np.cos(2 * a * i), friction=5) for i in range(6)]
    wheel = free_body(J, (G * np.sin(slope), -G * np.cos(slope)))
    cycle = md.limit_cycle(wheel, [0, 1, 0], [1, 0, -1], section=spokes[0], contacts=spokes)
    kept = (J + np.cos(2 * a)) / (J + 1)
    expected = kept**2 / (1 - kept**2) * 4 * G * np.sin(a) * np.sin(slope) / (J + 1)
    close([cycle.qdot0[2] ** 2, *cycle.multipliers], [expected, kept**12], 1e-6)


def test_the_woodpecker_repeats_while_it_drops():
    toy, contacts = woodpecker()
    start = [0, -0.1036, -0.2788], [-0.3411, 0, -7.4583]
    cycle = md.limit_cycle(toy, *start, section=contacts[0], contacts=contacts)
    close([cycle.period / 0.146, -cycle.run.q[-1, 0] / 0.0195], 1, 0.01)
    assert cycle.is_stable


def test_a_pendulum_driven_over_the_top_repeats_after_a_turn():
    cycle = md.limit_cycle(slider(2 - 0.5 * xd - sp.sin(x)), [0], [4], section=sp.sin(x) > 0)
    close(cycle.run.q[-1] - cycle.q0, 2 * np.pi, 1e-9)
    close(cycle.multipliers, [np.exp(-0.5 * cycle.period)], 1e-6)


def test_a_clock_has_one_multiplier_under_a_constraint_and_with_a_flag():
    push = sp.Symbol("push")
    clock = particle(constraints=[x**2 + y**2 - 1], forces=[push - 0.2 * xd, -0.2 * yd])
    on, off = md.When("on", xd > 0, {push: 0.3}), md.When("off", xd < 0, {push: 0})
    cycle = md.limit_cycle(clock, [0.6, -0.8], None, {push: 0}, events=[on, off])
    run = md.simulate(
        clock, cycle.q0, cycle.qdot0, cycle.period, cycle.run.params, events=[on, off]
    )
    close(run.q[-1], cycle.q0, 1e-8)
    assert len(cycle.multipliers) == 1 and cycle.is_stable


def test_a_free_pendulum_is_one_of_a_family():
    cycle = md.limit_cycle(slider(-sp.sin(x)), [1], [0])
    close([*cycle.q0, cycle.period, *cycle.multipliers], [1, 6.6999756644, 1], 1e-6)
    assert "family" in cycle.run.notes[0] and not cycle.is_stable


@pytest.mark.parametrize(
    ("force", "options", "message"),
    [
        (-x - 0.2 * xd, {}, "no periodic motion.*dies out"),
        (-x + 0.02 * xd, {}, "no periodic motion.*keeps growing"),
        (1, {}, "no periodic motion.*does not come back"),
        (-G, {"section": md.Contact("floor", x, 0.8)}, "no periodic motion"),
        (sp.exp(-t) - x, {}, "pass it as period="),
        (-x, {"period": -1}, "period must be a positive number"),
        (-x, {"section": x}, "a section must be a condition"),
    ],
)
def test_it_says_why_there_is_no_cycle(force, options, message):
    with pytest.raises(md.ModelError, match=message):
        md.limit_cycle(slider(force), [1], [0], **options)


def test_a_cycle_that_repels_strongly_is_van_der_pols_run_backward():
    cycle = md.limit_cycle(slider(-x - (1 - x**2) * xd), [2], [0])
    close([cycle.q0[0], cycle.period], [2.00861986, 6.66328686], 1e-6)
    close(1 / cycle.multipliers, [8.597e-4], 1e-7)


def test_a_very_large_coordinate_is_not_taken_for_an_angle():
    eom = slider(-x + (1 - (x / 1e9) ** 2) * xd)
    close(md.limit_cycle(eom, [1e9], [0]).q0 / 1e9, [2.00861986], 1e-7)


@pytest.mark.parametrize(
    ("drive", "period"),
    [
        (sp.cos(t) ** 2, np.pi),
        (abs(sp.sin(t)), np.pi),
        (sp.cos(t) ** 2 + sp.Piecewise((1, sp.sin(t) > 0.9999), (0, True)), 2 * np.pi),
    ],
    ids=["square", "rectified", "brief pulse"],
)
def test_a_drive_whose_sign_drops_out_has_half_the_period(drive, period):
    cycle = md.limit_cycle(slider(drive - x - xd / 5), [0], [0])
    close([cycle.period, abs(cycle.multipliers[0])], [period, np.exp(-period / 10)], 1e-6)


def test_a_cycle_that_repels_strongly_is_found_from_inside():
    eom = md.euler_lagrange((xd**2 - x**2) / 2, [x], forces=[(x**2 - 1) * xd])
    cycle = md.limit_cycle(eom, [1.8], [0])  # van der Pol's, run backwards
    close([cycle.period, 1 / cycle.multipliers[0]], [6.6632868593, 8.59695e-4], 1e-7)


@pytest.mark.parametrize(
    ("drive", "period"),
    [(sp.sin(t), 3), ((1 + t / 100) * sp.sin(t), None), (sp.sin(t) * sp.Heaviside(20 - t), None)],
)
def test_one_lap_that_closes_is_no_cycle_if_the_drive_does_not_repeat(drive, period):
    with pytest.raises(md.ModelError, match="does not keep repeating"):
        md.limit_cycle(slider(drive - 2 * x - 0.3 * xd), [0], [0], period=period)


def test_a_section_that_is_met_twice_in_a_period_is_named_as_the_fault():
    rotor = slider(1.5 - xd / 2 - sp.sin(x))
    with pytest.raises(md.ModelError, match="only after 2 returns"):
        md.limit_cycle(rotor, [0], [3], section=sp.sin(2 * x) > 0, rtol=1e-8)


@pytest.mark.parametrize("rate", [0.1, 1e-5])
def test_a_guess_may_lie_just_before_the_section(rate):
    van_der_pol = md.euler_lagrange((xd**2 - x**2) / 2, [x], [(1 - x**2) * xd])
    close(md.limit_cycle(van_der_pol, [2], [rate]).period, 6.6632868593, 1e-8)


def test_a_cycle_may_hold_a_timer():
    push, until = sp.symbols("push until")
    clock = md.euler_lagrange((xd**2 - x**2) / 2, [x], [push - xd / 2])
    events = [
        md.When("on", x > 0, reset={push: 1, until: t + 0.5}),
        md.When("off", t > until, reset={push: 0}),
    ]
    params = {push: 0, until: 999}
    run = md.simulate(clock, [0], [1], 100, params, events=events)
    starts = [event.time for event in run.events if event.name == "on"]
    cycle = md.limit_cycle(clock, [0], [1], params, events=events)
    close(cycle.period, starts[-1] - starts[-2], 1e-7)
    close([event.time for event in cycle.run.events if event.name == "off"], [0.5], 1e-7)


def test_a_block_that_friction_stops_is_said_to_end_at_rest():
    block = md.euler_lagrange((xd**2 - x**2) / 2, [x], forces=[-0.1 * sp.sign(xd)])
    with pytest.raises(md.ModelError, match="ends at rest"):
        md.limit_cycle(block, [1], [0])


def test_a_wavy_track_has_a_cycle_once_its_coordinate_is_wrapped():
    bead = md.euler_lagrange(xd**2 / 2 - 0.1 * sp.cos(2 * sp.pi * x / 5), [x], forces=[1 - xd])
    cycle = md.limit_cycle(bead, [0], [1], section=md.When("lap", x > 5, reset={x: x - 5}))
    close(cycle.multipliers, [np.exp(-cycle.period)], 1e-6)


def test_a_coordinate_that_alone_advances_is_named_with_the_way_to_wrap_it():
    wave = sp.sin(2 * sp.pi * x / 5)
    bead = md.euler_lagrange(xd**2 / 2, [x], forces=[5 - xd + wave])
    with pytest.raises(md.ModelError, match=r"Only x advances.*reset=\{x: x - length\}"):
        md.limit_cycle(bead, [1], [5], section=wave > 0, rtol=1e-6)


def test_a_sampling_clock_keeps_step_with_the_drive():
    push, due, h = *sp.symbols("push due"), 0.25
    mass = md.euler_lagrange(xd**2 / 2, [x], [push + sp.sin(2 * sp.pi * t)])
    sample = md.When("sample", t > due, reset={push: -4 * x - 3 * xd, due: due + h})
    cycle = md.limit_cycle(mass, [0], [0], {push: 0, due: 0.1}, events=[sample])
    one_sample = np.array([[1, h], [0, 1]]) - np.outer([h**2 / 2, h], [4, 3])
    close(np.poly(cycle.multipliers), np.poly(np.linalg.eigvals(one_sample) ** 4), 1e-6)
    close([event.time for event in cycle.run.events], 0.1 + h * np.arange(4), 1e-8)


@pytest.mark.parametrize("kick", [1e-5, 1, 1e5])
def test_a_clock_may_be_the_section_of_a_motion_of_any_size(kick):
    due = sp.Symbol("due")
    tick = md.When("tick", t > due, reset={xd: xd + kick, due: due + 2})
    cycle = md.limit_cycle(slider(-x - 0.2 * xd), [0], [kick], {due: 2}, section=tick)
    coast = expm(2 * np.array([[0, 1], [-1, -0.2]]))
    close(np.r_[cycle.q0, cycle.qdot0] / kick, np.linalg.solve(np.eye(2) - coast, [0, 1]), 1e-8)
    close(np.poly(cycle.multipliers), np.poly(coast), 1e-6)


@pytest.mark.parametrize(("start", "damping"), [(0, 3), (0.1, 1), (0.1, 0.1)])
def test_rest_is_a_cycle_of_a_sampled_controller_whether_stable_or_not(start, damping):
    push, due, h = *sp.symbols("push due"), 0.2
    sample = md.When("sample", t > due, reset={push: -4 * x - damping * xd, due: due + h})
    cycle = md.limit_cycle(slider(push), [start], [0], {push: 0, due: h}, section=sample)
    one_sample = np.array([[1, h], [0, 1]]) - np.outer([h**2 / 2, h], [4, damping])
    close([*cycle.q0, *cycle.qdot0, cycle.period], [0, 0, h], 1e-9)
    close(np.poly(cycle.multipliers), np.poly(one_sample), 1e-6)


@pytest.mark.parametrize(
    ("h", "spring", "gain", "start"), [(0.1, 0, 2, 0.1), (0.01, 1, 2, 0.1), (0.001, 1, 2, 0.1)]
)
def test_a_sampled_integrator_takes_up_a_constant_load(h, spring, gain, start):
    push, total, due = sp.symbols("push total due")
    reset = {push: -4 * x - 3 * xd - gain * total, total: total + h * x, due: due + h}
    sample = md.When("sample", t > due, reset=reset)
    loaded = slider(push - spring * x - 1)
    cycle = md.limit_cycle(loaded, [start], [0], {push: 0, total: 0, due: h}, section=sample)
    one_sample = expm(h * np.array([[0, 1, 0], [-spring, 0, 1], [0, 0, 0]]))
    one_sample = one_sample @ [[1, 0, 0], [0, 1, 0], [-4, -3, -gain]]
    one_sample[2] = [h, 0, 1]
    close([*cycle.q0, *cycle.qdot0, gain * cycle.run.params["total"]], [0, 0, -1], 1e-7)
    close(np.poly(cycle.multipliers), np.poly(one_sample), 1e-6)


def test_a_sampled_controller_follows_a_ramp_at_its_speed():
    push, target, due = sp.symbols("push target due")
    reset = {push: 4 * (target - x), target: target + 0.1, due: due + 0.1}
    sample = md.When("sample", t > due, reset=reset)
    cycle = md.limit_cycle(slider(push - xd), [0], [1], {push: 0, target: 0, due: 0.1}, sample)
    close(cycle.qdot0, [1], 1e-8)


def test_a_timer_that_the_section_sets_advances_with_the_drive():
    lit = sp.Symbol("lit")
    push = sp.Piecewise((1, t < lit + 0.3), (0, True))
    mass = md.euler_lagrange((xd**2 - x**2) / 2, [x], [push - xd + sp.sin(2 * t)])
    light = md.When("light", x > 0, reset={lit: t})
    cycle = md.limit_cycle(mass, [0.01], [0.6], {lit: -1}, section=light)
    run = md.simulate(mass, [0.01], [0.6], 50, {lit: -1}, events=light)
    last = [event.time for event in run.events if event.name == "light"][-1]
    close([cycle.period, *cycle.qdot0], [np.pi, *run.at(last).qdot], 1e-6)


@pytest.mark.parametrize("is_section", [True, False], ids=["section", "period"])
def test_two_clocks_that_tick_together_keep_their_order(is_section):
    push, speed, slow, fast, h = *sp.symbols("push speed slow fast"), 0.1
    outer = md.When("outer", t > slow, reset={speed: -2 * x, slow: slow + 0.3})
    inner = md.When("inner", t > fast, reset={push: 5 * (speed - xd), fast: fast + h})
    params = {push: 0, speed: 0, slow: 0.3, fast: h}
    options = {"section": outer} if is_section else {"period": 0.3}
    cycle = md.limit_cycle(slider(push), [0.1], [0], params, events=[outer, inner], **options)
    one_sample = np.array([[1, h, 0], [0, 1, 0], [0, 0, 1]])
    one_sample += np.outer([h**2 / 2, h, 0], [0, -5, 5])
    one_period = np.linalg.matrix_power(one_sample, 3)[:2] @ [[1, 0], [0, 1], [-2, 0]]
    close([*cycle.q0, *cycle.qdot0], [0, 0], 1e-9)
    close(np.poly(cycle.multipliers), np.poly(one_period), 1e-6)


def test_a_second_clock_keeps_its_delay_and_adds_no_multiplier():
    push, held, read, write = sp.symbols("push held read write")
    events = [
        md.When("read", t > read, reset={held: -4 * x - 2 * xd, read: read + 0.1}),
        md.When("write", t > write, reset={push: held, write: write + 0.1}),
    ]
    params = {push: 0, held: 0, read: 0.1, write: 0.13}
    cycle = md.limit_cycle(slider(push), [0.1], [0], params, events=events)
    coast, writing = np.eye(3, k=1), np.array([[1, 0, 0], [0, 1, 0], [0, 0, 0]])
    one_sample = expm(0.07 * coast) @ (
        writing @ expm(0.03 * coast) - np.outer([0, 0, 1], [4, 2, 0])
    )
    close(np.poly(cycle.multipliers), np.poly(one_sample), 1e-6)


@pytest.mark.parametrize(("limit", "start"), [(1, 3), (100, 5)])
def test_a_position_that_a_sampler_reads_is_not_taken_for_an_angle(limit, start):
    push, due = sp.symbols("push due")
    law = sp.Max(-limit, sp.Min(limit, -4 * x - 3 * xd))
    sample = md.When("sample", t > due, reset={push: law, due: due + 0.25})
    cycle = md.limit_cycle(slider(push), [start], [0], {push: 0, due: 0.25}, section=sample)
    close([*cycle.q0, *cycle.qdot0], [0, 0], 1e-9)


def test_a_wheel_may_keep_a_record_of_its_angle():
    push, last = sp.symbols("push last")
    lap = md.When("lap", sp.sin(x) > 0, reset={push: 3 + sp.cos(x), last: x})
    cycle = md.limit_cycle(slider(push - xd - sp.sin(x)), [0], [4], {push: 4, last: 0}, lap)
    close(cycle.multipliers, [np.exp(-cycle.period)], 1e-6)


def test_clocks_that_fall_out_of_step_are_named_as_the_fault():
    slow, fast = sp.symbols("slow fast")
    events = [
        md.When("fast", t > fast, reset={fast: fast + 1}),
        md.When("slow", t > slow, reset={slow: slow + 2.37, xd: xd + 1}),
    ]
    with pytest.raises(md.ModelError, match="not back in step"):
        md.limit_cycle(slider(-xd), [0], [1], {fast: 1, slow: 1.5}, events=events)


@pytest.mark.parametrize(("ratio", "cogging", "turns"), [(3, 0, 1), (0.37, 0, 1), (1.5, 0.4, 2)])
def test_a_gear_train_repeats_as_its_one_equivalent_wheel_does(ratio, cogging, turns):
    (motor, load), t = md.coordinates("motor load"), md.t

    def lagrangian(angle):
        kinetic = (angle.diff(t) ** 2 + load.diff(t) ** 2) / 2
        return kinetic + sp.cos(load) + cogging * sp.cos(angle)

    drive, section = 6 - 2 * load.diff(t), sp.sin(load / turns) > 0
    gears = md.euler_lagrange(lagrangian(motor), [motor, load], [0, drive], [motor - ratio * load])
    found = md.limit_cycle(gears, [0, 0], [3 * ratio, 3], section=section)
    wheel = md.euler_lagrange(lagrangian(ratio * load), [load], [drive])
    lap = md.When("lap", load > 2 * sp.pi * turns, reset={load: 0})
    expected = md.limit_cycle(wheel, [0], [3], section=lap)
    assert found.period == pytest.approx(expected.period, abs=1e-7)
    assert found.multipliers == pytest.approx(expected.multipliers, abs=1e-5)
