"""Events that change a machine as it runs."""

import pickle

import numpy as np
import pytest
import sympy as sp

import me314 as md
from tests.reference import close
from tests.systems import G, falling, particle, slider, t, times, x, xd, y, yd
from tests.test_control import manual

STRING = x**2 + y**2 - 1
k, e = sp.symbols("k e")


def test_two_cars_that_couple_do_not_stir_a_third():
    (z,) = md.coordinates("z")
    cars = md.euler_lagrange((xd**2 + yd**2) / 2 + z.diff(t) ** 2, [x, y, z])
    couple = md.When("couple", z < 2, engage=[z - y - 1])
    run = md.simulate(cars, [0, 1, 5], [0, 0, -3], 3, events=[couple])
    close(run.qdot[-1], [0, -2, -2], 1e-12)
    assert not run[xd].any()
    assert run.audit().ok


def test_a_pendulum_whose_string_is_cut_flies_in_a_parabola():
    events = [md.When("cut", x > 0.6, release=[STRING]), md.When("lands", y < -3, stop=True)]
    run = md.simulate(particle(constraints=[STRING]), [-1, 0], None, 10, events=events)
    cut, landed = times(run, "when")
    velocity, flight = np.sqrt(1.6 * G) * np.array([0.8, 0.6]), landed - cut
    close(run.q[-1], [0.6, -0.8] + velocity * flight - [0, G * flight**2 / 2], 1e-8)
    close([run.t[-1], run.q[-1, 1], run.multipliers[-1, 0]], [landed, -3, 0], 1e-12)
    assert [event.name for event in run.events] == ["cut", "lands"]
    assert run.audit().ok and not run.notes and run.params == {}
    close(pickle.loads(pickle.dumps(run)).qddot, run.qddot, 0)


@pytest.mark.parametrize("latch", [x - y, xd - yd], ids=["positions", "rates"])
def test_a_block_that_latches_onto_a_cart_keeps_the_momentum(latch):
    eom = md.euler_lagrange((xd**2 + 3 * yd**2) / 2, [x, y])
    run = md.simulate(eom, [0, 1], [2, 0], 2, events=md.When("latch", x > y, engage=[latch]))
    audit = run.audit()
    close(
        [*run.qdot[-1], run.impacts[0].time, audit.impact_change[-1]], [0.5, 0.5, 0.5, -1.5], 1e-12
    )
    assert audit.ok and list(audit.momenta) == ["p_x + p_y"] and not run.notes


def test_a_constraint_can_be_released_and_engaged_again():
    events = [md.When("drop", t > 1, release=yd), md.When("catch", t > 2, engage=yd)]
    run = md.simulate(particle(velocity_constraints=[yd]), [0, 0], None, 3, events=events)
    close(run.q[-1, 1], -G / 2, 1e-10)


@pytest.mark.parametrize("is_released", [False, True])
def test_a_change_of_gear_is_a_plastic_impact(is_released):
    gear = yd - k * xd
    eom = md.euler_lagrange(xd**2 / 2 + yd**2, [x, y], velocity_constraints=[gear])
    shift = md.When("shift", t > 1, {k: 2}, release=[gear] if is_released else [], engage=[gear])
    run = md.simulate(eom, [0, 0], [1, 1], 2, {k: 1}, events=shift)
    close(run.qdot[[0, -1]], [[1, 1], [5 / 9, 10 / 9]], 1e-12)
    assert run.audit().ok and len(run.impacts) == 1


def test_a_reset_uses_the_values_just_before():
    swap = md.When("swap", t > 1, reset={x: y, y: x, xd: 2 * yd + x})
    run = md.simulate(particle(0), [0, 5], [1, 2], 2, events=swap)
    close([run.at(1).q, run.at(1).qdot], [[7, 1], [5, 2]], 1e-12)
    assert run.audit().ok


def test_a_run_uses_the_parameters_of_each_moment():
    stiffen = md.When("stiffen", xd > 0, reset={k: 4 * k})
    run = md.simulate(slider(0, k * x**2 / 2), [1], [0], 8, {k: 1}, events=stiffen)
    close(times(run, "when")[:3], np.pi * np.array([1, 2, 2.5]), 1e-9)
    states = run.at([1, 4, 7])
    close([states[k], states.energy * 2, -states.qddot[:, 0] / states[x]], [[1, 4, 16]] * 3, 1e-8)
    assert (run.params, run.at(4).params) == ({"k": 1}, {"k": 4}) and run.audit().ok


def test_the_parameters_at_several_times_are_those_of_the_first():
    stiffen = md.When("stiffen", t > 1, reset={k: 4})
    run = md.simulate(slider(0, k * x**2 / 2), [1], [0], 3, {k: 1}, events=stiffen, t_eval=[2, 3])
    assert (run.params, run.at([2, 3]).params) == ({"k": 1}, {"k": 4})
    close(run.at([2, 0.5])[k], [4, 1], 0)


def test_an_event_at_a_bounce_can_change_the_restitution():
    floor, deaden = md.Contact("floor", y, e), md.When("deaden", y <= 0, reset={e: e / 2})
    run = md.simulate(falling(), [1], [0], 1.6, {e: 0.8}, floor, events=deaden)
    close([-i.qdot_after[0] / i.qdot_before[0] for i in run.impacts[:3]], [0.8, 0.4, 0.2], 1e-9)
    assert run.audit().ok


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (x > 0, [1.5, 3.5]),
        (sp.Eq(x, 0), [0.5, 1.5, 2.5, 3.5]),
        ((x < 0) & (t > 2), [2.5]),
        (t > 0, [0]),
    ],
    ids=str,
)
def test_an_event_fires_when_its_condition_becomes_true(condition, expected):
    run = md.simulate(slider(-(np.pi**2) * x), [1], [0], 4, events=md.When("seen", condition))
    close([event.time for event in run.events], expected, 1e-9)


def test_a_brief_condition_is_not_stepped_over():
    run = md.simulate(slider(0), [0], [100], 10, events=md.When("in", (x - 613.7) ** 2 < 1e-6))
    close(times(run, "when"), [6.13699], 1e-8)


def test_events_fire_in_time_stepping_too():
    kick = md.When("kick", x > 1, reset={xd: -xd})
    run = md.simulate(slider(0), [0], [1], 2, events=kick, method="Moreau")
    close(run.q[-1], [0], 4e-3)
    assert run.audit().ok


@pytest.mark.parametrize(
    ("eom", "event", "message"),
    [
        (particle(constraints=[STRING]), {"reset": {x: 2}}, "breaks constraint 0"),
        (particle(constraints=[STRING]), {"reset": {xd: 5}}, "rates that break constraint 0"),
        (particle(), {"reset": {y: -9}}, '"floor": it lands 4 inside'),
        (particle(), {"engage": [x - 3]}, "cannot engage"),
        (particle(), {"reset": {x: sp.sqrt(-t)}}, "no finite value"),
    ],
)
def test_an_impossible_reset_is_explained(eom, event, message):
    events, floor = md.When("jump", t > 0.1, **event), md.Contact("floor", y + 5)
    with pytest.raises(md.SimulationError, match=message) as caught:
        md.simulate(eom, [0.6, -0.8], None, 1, contacts=floor, events=events)
    close(caught.value.time, 0.1, 1e-12)


@pytest.mark.parametrize("kept", [0.05, 0.5, 0.9])
def test_events_without_end_are_explained(kept):
    bounce = md.When("bounce", y < 0, reset={yd: -kept * yd})
    with pytest.raises(md.SimulationError, match='"bounce" fires ever faster') as caught:
        md.simulate(falling(), [1], [0], 10, events=bounce)
    close(caught.value.time, np.sqrt(2 / G) * (1 + kept) / (1 - kept), 1e-3)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (lambda: md.When("a", y == 0), "always False"),
        (lambda: md.When("a", y), "must be a comparison"),
        (lambda: md.When("a", y < 0, reset={2 * y: 1}), "not a coordinate"),
        (lambda: md.When("a", y < 0, reset={"yy": 1}), "did you mean y"),
        (lambda: md.When("a", y < 0, release=[y]), "not a constraint"),
        (lambda: md.When("a", y < k), "no value for k"),
        (lambda: md.When("a", y < 0, stop=yd > -1), "stop must be True or False"),
        (lambda: md.When("a", y < 0, stop="False"), "stop must be True or False"),
    ],
)
def test_a_fault_of_an_event_is_named(event, message):
    with pytest.raises(md.ModelError, match=message):
        md.simulate(falling(), [1], [0], 1, events=event())


def test_the_manuals_trebuchet_throws_as_far_as_its_speed_at_release_gives():
    run = manual("events.md", "trebuchet =")["throw"]
    release = run.at(times(run, "when")[0])
    (_, x0, y0), (_, across, up) = release.q, release.qdot
    flight = (up + np.sqrt(up**2 + 2 * 9.81 * (y0 - 0.1))) / 9.81
    close([run.q[-1, 1], across], [x0 + across * flight, up], 1e-6)
    assert times(run, "liftoff") and run.q[-1, 1] > 20 and run.audit().ok


def test_the_manuals_hopper_settles_onto_its_limit_cycle():
    found = manual("events.md", "hopper =")
    run, cycle = found["hops"], found["steady"]
    tops = run.at([event.time for event in run.events if event.name == "top"])
    errors = tops.q[:, 0] - cycle.q0[0]
    close(errors[-1] / errors[-2], cycle.multipliers[0], 1e-3)
    close(tops.t[-1] - tops.t[-2], cycle.period, 1e-3)
    assert cycle.is_stable and run.audit().ok


def test_a_sweep_and_a_slider_can_vary_what_only_an_event_holds():
    lands = md.When("lands", y < k, stop=True)
    swept = md.sweep(falling(), {k: [-1, -4]}, [0], events=lands, measure=lambda run: run.t[-1])
    close(swept.values, np.sqrt(np.array([2, 8]) / G), 1e-10)
    explorer = md.explore(falling(), [0], events=[lands], sliders={k: (-4, -1)})
    explorer.sliders["k"].value = -4
    close(explorer.run.t[-1], swept.values[1], 1e-10)


def test_a_reaction_uses_the_parameters_and_constraints_of_each_moment():
    hook = md.world.rotate(x)
    bob = md.Body(hook.translate(0, -1), k)
    eom = md.virtual_work(bob, [x], [md.Gravity((0, -G)), md.Torque(hook, e)])
    events = [md.When("load", t > 1, {k: 3}), md.When("lock", t > 2, {e: 1}, engage=[xd])]
    run = md.simulate(eom, [0], [0], 3, {k: 1, e: 0}, events=events)
    close(run.at([0.5, 1.5]).reaction(hook).force[:, 1], [G, 3 * G], 1e-12)
    locked = run.at(2.5).reaction(hook)
    close([locked.force[1], locked.moment[2]], [3 * G, -1], 1e-9)


def test_a_formula_in_params_follows_a_gain_that_an_event_resets():
    off = md.When("off", t > np.pi / 2, reset={e: 0})
    run = md.simulate(slider(k), [1], [0], 3, {k: -e * x, e: 1}, events=off)
    close([*run.at([1, 2])[k], run.qdot[-1, 0]], [-np.cos(1), 0, -1], 1e-9)
    assert run.audit().ok
    with pytest.raises(md.ModelError, match="reset the gain"):
        md.simulate(slider(k), [1], [0], 3, {k: -x}, events=md.When("off", t > 1, {k: 0}))


def test_the_audit_expects_no_momentum_that_a_released_pin_has_changed():
    (angle,) = md.coordinates("angle")
    rod = md.world.translate(x, y).rotate(angle)
    pin = md.Pin(rod.translate(-0.5, 0), md.world)
    eom = md.virtual_work([md.Body(rod, 1, 1 / 12)], [x, y, angle], [md.Gravity((0, -10))], [pin])
    run = md.simulate(eom, [0.5, 0, 0], None, 1, events=md.When("go", x < 0, release=[pin]))
    close(run.qdot[-1, 2], -np.sqrt(30), 1e-8)
    assert run.audit().ok


def test_a_condition_on_an_acceleration_is_refused():
    with pytest.raises(md.ModelError, match='"jolt" holds an acceleration'):
        md.simulate(slider(0), [0], [1], 1, events=md.When("jolt", xd.diff(t) > 1))


@pytest.mark.parametrize(("mass", "cause"), [(-1, "negative kinetic"), (0, "no inertia")])
def test_a_reset_to_an_impossible_mass_is_an_error(mass, cause):
    eom, burn = md.euler_lagrange(k * xd**2 / 2, [x]), md.When("burn", t > 1, reset={k: mass})
    with pytest.raises(md.SimulationError, match=f'after "burn".*{cause}'):
        md.simulate(eom, [0], [1], 2, {k: 1}, events=burn)


def test_a_controllers_state_follows_a_new_target():
    eom = md.euler_lagrange(xd**2 / 2, [x, y], velocity_constraints=[yd - (k - x)])
    run = md.simulate(eom, [0, 0], {x: 0}, 3, {k: 0}, events=md.When("step", t > 1, reset={k: 2}))
    close(run.q[-1], [0, 4], 1e-10)
    assert run.audit().ok


def test_an_event_can_count_the_passes_through_a_singular_pose():
    (angle,) = md.coordinates("angle")
    ties = [sp.cos(x) + sp.cos(angle) - y, sp.sin(x) - sp.sin(angle)]
    eom = md.euler_lagrange((xd**2 + angle.diff(t) ** 2) / 2, [x, angle, y], constraints=ties)
    count = md.When("dead centre", sp.cos(x) < 0, reset={k: k + 1})
    run = md.simulate(eom, [0.2, 0.2, 2 * np.cos(0.2)], {x: 3}, 3, {k: 0}, events=count)
    close([*run.q[-1, :2], run[k][-1]], [9.2, 9.2, 2], 1e-7)
    close(times(run, "when"), (np.array([0.5, 2.5]) * np.pi - 0.2) / 3, 1e-8)


def parallelogram():
    """Its cranks move as one pendulum, whose energy is ``xd**2 + 4 sin(x)``. ``k`` is a torque."""
    coupler, rocker = md.coordinates("coupler rocker")
    ties = [f(x) + 2 * f(coupler) - f(rocker) - 2 * f(0) for f in (sp.cos, sp.sin)]
    L = (xd**2 + coupler.diff(t) ** 2 + rocker.diff(t) ** 2) / 2 - 4 * sp.sin(x)
    return md.euler_lagrange(L, [x, coupler, rocker], forces=[k, 0, 0], constraints=ties)


@pytest.mark.parametrize("rtol", [1e-12, 1e-13])
@pytest.mark.parametrize("angle", [0.06, 0.1, 0.2])
def test_a_tight_tolerance_passes_a_singular_pose_at_which_the_angles_are_zero(angle, rtol):
    run = md.simulate(parallelogram(), [angle, 0, angle], [-3, 0, -3], 0.15, {k: 0}, rtol=rtol)
    rate = -np.sqrt(9 + 4 * (np.sin(angle) - np.sin(run.q[-1, 0])))
    close(run.qdot[-1], [rate, 0, rate], 1e-8)


@pytest.mark.parametrize("speed", [0, -1, -2.3])
def test_a_run_that_ends_at_a_singular_pose_keeps_its_rates(speed):
    start, flat = ([1, 0, 1], [speed, 0, speed]), md.When("flat", x < 0, stop=True)
    stopped = md.simulate(parallelogram(), *start, 3, {k: 0}, events=flat)
    timed = md.simulate(parallelogram(), *start, stopped.t[-1], {k: 0})
    rate = -np.sqrt(speed**2 + 4 * np.sin(1))
    close([stopped.qdot[-1], timed.qdot[-1]], [[rate, 0, rate]] * 2, 1e-6)


@pytest.mark.parametrize("where", [1e-3, 1e-5, 0, -1e-5, -1e-3, -0.5])
def test_a_singular_pose_is_noted_only_once_it_has_been_passed(where):
    events = [md.When("flat", x < 0), md.When("end", x < e, stop=True)]
    stopped = md.simulate(parallelogram(), [1, 0, 1], None, 3, {k: 0, e: where}, events=events)
    timed = md.simulate(parallelogram(), [1, 0, 1], None, stopped.t[-1], {k: 0})
    for run in (stopped, timed):
        assert len(run.notes) == (where < 0)
        if where < 0:
            assert f"at t = {times(stopped, 'when')[0]:.6g} " in run.notes[0]


@pytest.mark.parametrize(("start", "speed"), [(0.02, 0), (0.01, 0), (0.01, -1)])
@pytest.mark.parametrize("t_end", [2, 4])
def test_a_linkage_that_starts_beside_a_singular_pose_passes_it(start, speed, t_end):
    run = md.simulate(parallelogram(), [start, 0, start], [speed, 0, speed], t_end, {k: 0})
    pendulum = md.euler_lagrange(xd**2 - 4 * sp.sin(x), [x])
    angle = md.simulate(pendulum, [start], [speed], t_end).q[-1, 0]
    close(run.q[-1], [angle, 0, angle], 1e-6)


def with_a_shaker(frequency):
    """The same parallelogram, in one model with a mass on a spring that does not touch it."""
    coupler, rocker, shaker = md.coordinates("coupler rocker shaker")
    ties = [f(x) + 2 * f(coupler) - f(rocker) - 2 * f(0) for f in (sp.cos, sp.sin)]
    q = [x, coupler, rocker, shaker]
    L = sum(each.diff(t) ** 2 for each in q) / 2 - 4 * sp.sin(x) - (frequency * shaker) ** 2 / 2
    return md.euler_lagrange(L, q, constraints=ties)


@pytest.mark.parametrize("start", [0.3, 0.6, 1])
def test_a_linkage_keeps_its_branch_while_another_part_moves_quickly(start):
    run = md.simulate(with_a_shaker(60), [start, 0, start, 1], t_end=3.5)
    angle = md.simulate(md.euler_lagrange(xd**2 - 4 * sp.sin(x), [x]), [start], t_end=3.5).q[-1, 0]
    close(run.q[-1], [angle, 0, angle, np.cos(60 * 3.5)], 1e-5)


@pytest.mark.parametrize("start", [0.3, 0.6, 1])
def test_a_quick_part_does_not_hide_a_change_of_branch(start, monkeypatch):
    monkeypatch.setattr("me314.numerics.events.poses.bridge", lambda *_: None)
    try:
        run = md.simulate(with_a_shaker(60), [start, 0, start, 1], t_end=3.5)
    except md.SimulationError as error:
        run = error.trajectory
    close(run.q[:, 1], 0, 1e-5)


@pytest.mark.parametrize("where", [1e-3, 1e-5, 0, -1e-5])
def test_a_torque_can_switch_at_a_singular_pose(where):
    events = [md.When("on", x < e, reset={k: -3}), md.When("end", x < -1, stop=True)]
    run = md.simulate(parallelogram(), [1, 0, 1], None, 3, {k: 0, e: where}, events=events)
    rate = -np.sqrt(8 * np.sin(1) + 3 * (1 + where))
    close(run.qdot[-1], [rate, 0, rate], 1e-6)


@pytest.mark.parametrize("interval", [0.01, 0.0013])
@pytest.mark.parametrize("start", [0.1033, 0.1005])
def test_a_sampled_torque_drives_a_linkage_through_a_singular_pose(interval, start):
    sample = md.When("sample", t > e, reset={k: 5 * (3 - xd), e: e + interval})
    options = {"t_end": 0.08, "params": {k: 0, e: interval}, "events": sample}
    run = md.simulate(parallelogram(), [-start, 0, -start], [2, 0, 2], **options)
    pendulum = md.euler_lagrange(xd**2 - 4 * sp.sin(x), [x], forces=[k])
    angle = md.simulate(pendulum, [-start], [2], **options).q[-1, 0]
    close(run.q[-1], [angle, 0, angle], 1e-9)
    assert len(run.notes) == 1


@pytest.mark.parametrize("start", [0.1033, 0.1101])
def test_a_torque_that_keeps_switching_leaves_a_kite_on_its_curved_branch(start):
    coupler, rocker = md.coordinates("coupler rocker")
    q = [x, coupler, rocker]
    ties = [f(x) + 2 * f(coupler) - 2 * f(rocker) - f(0) for f in (sp.cos, sp.sin)]
    L = sum(each.diff(t) ** 2 for each in q) / 2
    kite = md.euler_lagrange(L, q, forces=[md.square_wave(400, 5), 0, 0], constraints=ties)

    def pose(crank):
        spread = np.arcsin(np.sin(crank / 2) / 2)
        return [crank, crank / 2 - spread, crank / 2 + spread]

    run = md.simulate(kite, pose(-start), {x: 2}, 0.08)
    close(run.q[-1], pose(run.q[-1, 0]), 1e-9)
    assert run.audit().ok


def test_a_kick_at_a_singular_pose_is_an_explained_error():
    eom = parallelogram()
    kick = md.When("kick", x < 1e-5, reset={rate: 2 * rate for rate in eom.qdot})
    with pytest.raises(md.SimulationError, match="just as the mechanism reaches a singular pose"):
        md.simulate(eom, [1, 0, 1], None, 3, {k: 0}, events=kick)


def test_the_last_sample_of_a_stopped_run_with_t_eval():
    lands, landing = md.When("lands", y < 0, stop=True), np.sqrt(2 / G)
    for t_eval, samples in [([0, 0.3, 0.6], [0, 0.3]), ([0.6], [landing])]:
        run = md.simulate(particle(), [0, 1], None, 1, events=lands, t_eval=t_eval)
        close(run.t, samples, 1e-10)
        close(run.at(run.events[-1].time).qdot, [0, -G * landing], 1e-9)


def test_project_starts_where_only_its_own_choice_of_coordinates_is_singular():
    model = [md.Body(md.world.translate(x, y), 1)], [x, y], [md.Gravity((0, -G))], [STRING]
    lowest = md.When("lowest", x < 0, stop=True)
    run = md.simulate(md.project(*model), [1, 0], [0, -1], 2, events=lowest)
    close(run.qdot[-1], [-np.sqrt(1 + 2 * G), 0], 1e-8)
    with pytest.raises(md.ModelError, match="singular pose for x"):
        md.simulate(md.project(*model, independent=[x]), [1, 0], [0, -1], 2)


@pytest.mark.parametrize("condition", [xd <= 0, sp.Eq(xd, 0)])
def test_a_rate_that_friction_holds_is_zero_to_a_condition(condition):
    events = [md.When("backs", xd < 0), md.When("halts", condition, stop=True)]
    close(times(md.simulate(slider(-sp.sign(xd)), [0], [3], 5, events=events), "when"), [3], 1e-12)


def test_events_can_change_between_static_and_kinetic_friction():
    events = [md.When("slips", xd > 0, reset={k: 1}), md.When("sticks", xd <= 0, reset={k: 2})]
    run = md.simulate(slider(t - 10 * x - k * sp.sign(xd)), [0], [0], 4, {k: 2}, events=events)
    slide = 2 * (np.pi - np.arctan(np.sqrt(10))) / np.sqrt(10)
    close(times(run, "when"), [2, 2 + slide], 1e-8)


@pytest.mark.parametrize(
    ("condition", "starts"),
    [
        (sp.sqrt(x) > 1, [0, 1e-40]),
        (x**-2 < 1, [1e-4, 1e-9, 1e-16]),
        ((x > 0.5) & (sp.sqrt(2 * x - 1) > 1), [0]),
    ],
)
def test_a_condition_may_be_infinitely_steep_at_the_start(condition, starts):
    free, event = slider(0), md.When("passes", condition)
    for start in starts:
        run = md.simulate(free, [start], [2], 2, events=event)
        close(times(run, "when"), [(1 - start) / 2], 1e-12)


def test_a_gap_may_be_infinitely_steep_at_the_start():
    run = md.simulate(slider(0), [0], [2], 0.9, contacts=md.Contact("wall", 1 - sp.sqrt(x)))
    close(times(run, "impact"), [0.5], 1e-12)


@pytest.mark.parametrize("condition", [sp.sqrt(x - 1) > 1, sp.log(x) > 0, x / t < 1])
def test_a_condition_with_no_value_is_named(condition):
    with pytest.raises(md.SimulationError, match='"odd" cannot be decided'):
        md.simulate(slider(0), [0], [2], 2, events=md.When("odd", condition))


@pytest.mark.parametrize("restitution", [0.01, 0.3, 0.7])
def test_resets_that_die_out_do_not_let_a_ball_through_its_floor(restitution):
    bounce = md.When("bounce", (y <= 0) & (yd < 0), reset={yd: -e * yd})
    with pytest.raises(md.SimulationError, match="ever faster") as caught:
        md.simulate(falling(), [1], [0], 3, {e: restitution}, events=bounce)
    close(caught.value.time, np.sqrt(2 / G) * (1 + restitution) / (1 - restitution), 1e-5)


def test_an_event_may_count_the_bounces_of_a_contact_until_they_end():
    top, floor = md.When("top", yd < 0, reset={k: k + 1}), md.Contact("floor", y, 0.8)
    run = md.simulate(falling(), [1], [0], 1000, {k: 0}, contacts=floor, events=top)
    assert run[k][-1] == len(run.impacts) > 40


def test_accelerations_are_right_at_a_singular_pose():
    steady = {k: 4 * sp.cos(x)}  # this torque cancels the weight
    start = [np.pi / 2, 0, np.pi / 2], [np.pi, 0, np.pi]
    for end, events in [(2, []), (0.5, []), (2, [md.When("flat", x > np.pi, stop=True)])]:
        close(md.simulate(parallelogram(), *start, end, steady, events=events).qddot, 0, 1e-6)


def test_a_driven_linkage_that_locks_says_so():
    ties = [x - t, sp.sin(x) + sp.sin(y) / 2]
    with pytest.raises(md.SimulationError, match="locks") as caught:
        md.simulate(particle(constraints=ties), [0, 0], [1, -2], 2)
    close(caught.value.time, np.pi / 6, 1e-6)


def test_a_pin_that_an_event_engages_has_a_reaction():
    frame = md.world.translate(x, y)
    hook = md.Pin(frame, md.world)
    ball = md.virtual_work([md.Body(frame, 2)], [x, y], [md.Gravity((0, -G))])
    run = md.simulate(ball, [0, 1], t_end=1, events=md.When("caught", y < 0, engage=[hook]))
    close(run.at([0.1, 0.9]).reaction(hook).force, [[0, 0, 0], [0, 2 * G, 0]], 1e-10)
    with pytest.raises(md.ModelError, match="not among"):
        run.reaction(md.Pin(frame, md.world.translate(1, 0)))


def test_an_event_at_a_singular_pose_does_not_stop_a_run_with_a_tight_tolerance():
    turns = md.When("turn", sp.sin(x) > 0)
    start = [1, 0, 1], [12, 0, 12]
    run = md.simulate(parallelogram(), *start, 4, {k: 0}, events=turns, rtol=1e-13)
    close(run.q[-1, 1], 0, 1e-9)
    close(run.energy[-1], 144 + 4 * np.sin(1), 1e-8)


def test_a_section_at_a_singular_pose_is_named_as_the_fault():
    start = [1, 0, 1], [8, 0, 8]
    with pytest.raises(md.ModelError, match="would begin at a singular pose"):
        md.limit_cycle(parallelogram(), *start, {k: 8 - xd}, sp.sin(x) > 0, rtol=1e-10)


def test_a_string_that_meets_a_peg_is_not_taken_for_a_singular_pose():
    free, caught = x**2 + y**2 - 1, x**2 + (y + 0.6) ** 2 - 0.16
    L = (xd**2 + yd**2) / 2 - 9.81 * y
    bob = md.euler_lagrange(L, [x, y], forces=[-0.2 * xd, -0.2 * yd], constraints=[free])
    on = md.When("on", x > 0, reset={xd: xd + 0.2}, release=[free], engage=[caught])
    off = md.When("off", x < 0, release=[caught], engage=[free])
    cycle = md.limit_cycle(bob, [-0.3, -np.sqrt(0.91)], section=xd < 0, events=[on, off])
    close(cycle.run.at(cycle.period).q, cycle.q0, 1e-7)
    close(cycle.qdot0, [0, 0], 1e-7)


def test_linearize_at_a_singular_pose_does_not_speak_of_simulating():
    with pytest.raises(md.ModelError, match=r"(?s)cannot be linearized.*singular pose"):
        md.linearize(parallelogram(), [0, 0, 0], {k: 4})


@pytest.mark.parametrize("guess", [0.01, 0.05, 0.2])
@pytest.mark.parametrize("pull", [-4 * x, -4 * sp.sin(x)], ids=["spring", "weight"])
def test_an_equilibrium_at_a_singular_pose_is_found_but_has_no_modes(guess, pull):
    arguments = parallelogram(), [guess, 0, guess], {k: 4 * sp.cos(x) + pull}
    close(md.equilibrium(*arguments), [0, 0, 0], 1e-7)
    with pytest.raises(md.ModelError, match="balance at a singular pose"):
        md.normal_modes(*arguments)


def test_an_equilibrium_just_beside_a_singular_pose_has_the_mode_of_its_branch():
    spring = {k: 4 * sp.cos(x) - 8 * (x - 1e-5)}
    close(md.normal_modes(parallelogram(), [1e-5, 0, 1e-5], spring).frequencies, [2], 1e-6)


def test_a_spline_in_a_reset_needs_data_only_when_its_event_fires():
    restitution = md.spline([3, 4, 6], [0.6, 0.5, 0.3], -xd)
    bounce = md.When("bounce", x < 0, reset={xd: -restitution * xd})
    ball = md.euler_lagrange(xd**2 / 2 - 8 * x, [x])
    with pytest.raises(md.SimulationError, match="is 2, and so leaves the range") as error:
        md.simulate(ball, [1], [0], 2, events=bounce)
    close(error.value.time, 1, 1e-8)  # it lands at 4 m/s after 0.5 s, and then at 2 m/s


@pytest.mark.parametrize("before", [0.003, 0.01, 0.04])
def test_an_event_that_only_watches_may_come_just_before_a_singular_pose(before):
    start, counter = ([1, 0, 1], [9, 0, 9]), md.When("turn", sp.sin(x + e) > 0)
    run = md.simulate(parallelogram(), *start, 2, {k: 0, e: before}, events=counter, rtol=1e-12)
    close(run.q[-1, 1], 0, 1e-9)
    close(run.energy[-1], 81 + 4 * np.sin(1), 1e-7)


@pytest.mark.parametrize("load", [0.2, 0.3, 0.4, 0.6])
def test_a_ratchet_that_is_released_as_its_force_passes_zero_moves_on(load):
    pulled = md.euler_lagrange(xd**2 / 2, [x], [sp.sin(t) - k])
    events = [md.When("catch", xd < 0, engage=[xd]), md.When("free", sp.sin(t) > k, release=[xd])]
    run = md.simulate(pulled, [0], [0.3], 8, {k: load}, events=events)
    freed = 2 * np.pi + np.arcsin(load)
    close(run.qdot[-1], [np.cos(freed) - np.cos(8) - load * (8 - freed)], 1e-8)


def test_a_singular_pose_is_noted_however_soon_after_it_a_phase_ends():
    equations, flat = parallelogram(), md.When("flat", x < 0, stop=True)
    stop = md.When("stop", t > e, stop=True)
    for angle in np.linspace(0.3, 1.4, 8):
        start = [angle, 0, angle]
        time = md.simulate(equations, start, None, 3, {k: 0}, events=flat).t[-1]
        for end in time + np.array([5e-4, 2e-3, 1e-2]):
            timed = md.simulate(equations, start, None, end, {k: 0})
            stopped = md.simulate(equations, start, None, 3, {k: 0, e: end}, events=stop)
            assert len(timed.notes) == len(stopped.notes) == 1


def test_an_event_that_is_true_all_along_gets_a_note():
    sample = md.When("sample", t >= e, reset={e: e + 0.25})
    stuck, ticking = (md.simulate(falling(), [0], [0], 1, {e: n}, events=sample) for n in (0, 0.1))
    assert '"sample" never fired' in stuck.notes[0]
    assert len(ticking.events) == 4 and not ticking.notes


@pytest.mark.parametrize("method", [None, "Moreau"])
def test_a_second_driven_speed_needs_the_first_released(method):
    eom = particle(velocity_constraints=[xd - 1])
    with pytest.raises(md.SimulationError, match='after "faster", no rates meet') as caught:
        faster = md.When("faster", t > 1, engage=[xd - 2])
        md.simulate(eom, [0, 0], [1, 0], 1.01, events=faster, method=method)
    close(caught.value.time, 1, 3e-3)
    faster = md.When("faster", t > 1, release=[xd - 1], engage=[xd - 2])
    close(md.simulate(eom, [0, 0], [1, 0], 1.01, events=faster, method=method).qdot[-1, 0], 2, 1e-9)
