"""Forces that change their formula, dry friction, and Python forces."""

import numpy as np
import pytest
import sympy as sp

import me314 as md
from tests.reference import close
from tests.systems import G, beads, falling, slider, t, times, x, xd, y, yd

BRIEF = {
    "pulse": md.pulse(5, 0.01, 100),
    "Piecewise": sp.Piecewise((100, (t > 5) & (t < 5.01)), (0, True)),
    "Abs": sp.Piecewise((100, sp.Abs(t - 5.005) < 0.005), (0, True)),
    "sign": 50 * (sp.sign(t - 5) - sp.sign(t - 5.01)),
    "product": 100 * sp.Heaviside((t - 5) * (5.01 - t)),
    "floor": 100 * (sp.floor(t / 20 + 0.75) - sp.floor((t - 0.01) / 20 + 0.75)),
    "ceiling": 100 * (sp.ceiling((t - 5) / 20) - sp.ceiling((t - 5.01) / 20)),
    "Mod": 100 * sp.Heaviside(0.01 - sp.Mod(t - 5, 20)),
    "Max": sp.Max(0, 200 - 40000 * sp.Abs(t - 5.005)),
    "Min": -sp.Min(0, 40000 * (t - 5.01), evaluate=False) * sp.Heaviside(t - 5.005)
    + sp.Max(0, 40000 * (t - 5)) * sp.Heaviside(5.005 - t),
}


@pytest.mark.parametrize("force", BRIEF.values(), ids=BRIEF.keys())
@pytest.mark.parametrize("method", [None, "Radau"])
def test_a_brief_push_is_not_stepped_over(force, method):
    run = md.simulate(slider(force), [0], [0], 10, method=method)
    close([run.qdot[-1, 0], run.q[-1, 0]], [1, 4.995], 1e-9)
    close(times(run, "switch")[[0, -1]], [5, 5.01], 1e-12)


@pytest.mark.parametrize("wave", [md.square_wave(5), sp.sign(sp.sin(10 * sp.pi * t))])
def test_a_square_wave_switches_on_time(wave):
    run = md.simulate(slider(wave), [0], [0], 9.95)
    close(times(run, "switch"), np.arange(1, 100) / 10, 1e-12)
    close(run.at(9.8).q, 49 * 0.01, 1e-11)


def test_a_one_sided_spring_has_no_delta():
    eom = slider(0, 500 * x**2 * sp.Heaviside(x))
    close([eom.accelerations([q], [0])[0] for q in (1, -1)], [-1000, 0], 1e-12)
    assert not eom.forcing.has(sp.DiracDelta)
    by_hand = slider(-(500 * x**2 * sp.Heaviside(x)).diff(x))
    close(times(md.simulate(by_hand, [-1], [1], 2), "switch"), [1, 1 + np.pi / 1000**0.5], 1e-9)


@pytest.mark.parametrize("method", [None, "Radau", "LSODA"])
@pytest.mark.parametrize(
    "stored",
    [x**2.5 * sp.Heaviside(x), sp.Max(x, 0) ** 2.5, sp.Piecewise((x**2.5, x > 0), (0, True))],
)
def test_hertz_contact_is_no_nan(stored, method):
    run = md.simulate(slider(0, 400 * stored), [-1], [1], 3, method=method)
    close(run.qdot[-1], [-1], 1e-7)
    assert np.isfinite(run.qddot).all()


@pytest.mark.parametrize(
    "friction", [sp.sign(xd), sp.Piecewise((1, xd > 0), (-1, True)), 2 * sp.Heaviside(xd) - 1]
)
def test_coulomb_friction_stops_an_oscillator_where_it_should(friction):
    run = md.simulate(slider(-0.15 * friction, x**2 / 2), [1], [0], 20)
    close(times(run, "switch"), np.pi * np.arange(1, 4), 1e-9)
    close([run.q[-1, 0], run.qdot[-1, 0], run.qddot[-1, 0]], [-0.1, 0, 0], 1e-9)
    assert "sticks" in run.events[-1].name and run.audit().ok


def test_a_stuck_block_breaks_free():
    run = md.simulate(slider(t - 2 * sp.sign(xd)), [0], [0], 3)
    close([run.at(1.9).q[0], run.q[-1, 0]], [0, 1 / 6], 1e-9)


def test_stick_and_slip_on_a_belt():
    run = md.simulate(slider(-sp.sign(xd - 0.5), x**2 / 2), [0], [0.5], 5)
    close(run.at(2).q, [1], 1e-9)
    close(run.q[-1], [1 + 0.5 * np.sin(3)], 1e-8)
    assert run.audit().ok


def test_a_block_on_a_block_sticks_and_then_both_stop():
    a, b = q = beads(2).q
    rub = sp.sign(b.diff(t) - a.diff(t))
    eom = md.euler_lagrange(beads(2).lagrangian, q, [rub - 0.4 * sp.sign(a.diff(t)), -rub])
    run = md.simulate(eom, [0, 0], [0, 1.6], 6)
    close(times(run, "switch"), [1, 4], 1e-9)
    close(run.qdot[-1], 0, 1e-12)


def test_friction_and_impacts_together():
    run = md.simulate(
        falling(forces=[-sp.sign(yd)]), [1], [0], 5, contacts=[md.Contact("floor", y, 0.5)]
    )
    close(run.impacts[0].time, np.sqrt(2 / (G - 1)), 1e-9)
    close(run.q[-1], 0, 1e-9)


def test_chatter_that_cannot_stick_is_explained():
    a, _ = q = beads(2).q
    eom = md.euler_lagrange(beads(2).lagrangian, q, [-sp.sign(a.diff(t)), -sp.sign(a.diff(t))])
    with pytest.raises(md.SimulationError, match="chatter") as caught:
        md.simulate(eom, [0, 0], [1, 0], 5)
    close(caught.value.time, 1, 1e-9)


def test_a_relay_that_rings_ever_faster_is_explained():
    with pytest.raises(md.SimulationError, match="switch on x chatters") as caught:
        md.simulate(slider(-sp.sign(x) - 2 * xd), [1], [0], 100)
    close(caught.value.trajectory.q[-1], 0, 1e-5)


def test_momentum_carries_across_a_change_of_mass():
    run = md.simulate(md.euler_lagrange((1 + sp.Heaviside(t - 1)) * xd**2 / 2, [x]), [0], [2], 2)
    close([run.q[-1, 0], run.qdot[-1, 0]], [3, 1], 1e-10)
    assert run.audit().ok


def test_a_step_in_the_potential_is_refused():
    with pytest.raises(md.SimulationError, match="Lagrangian jumps"):
        md.simulate(slider(0, sp.Heaviside(x - 1)), [0], [1], 2)


def test_python_forces_in_every_form():
    def control(time, q, qdot):
        return -4 * q[0]

    F = sp.Function("F")(t)
    forms = [
        (slider(control), {}),
        (md.euler_lagrange(xd**2 / 2, [x], forces=lambda time, q, qdot: -4 * q), {}),
        (slider(F), {F: control}),
        (
            md.virtual_work(
                [md.Body(at := md.world.translate(x, 0), 1)], [x], [md.Force(at, (control, 0))]
            ),
            {},
        ),
    ]
    for eom, params in forms:
        for method in (None, "LSODA"):
            run = md.simulate(eom, [1], [0], 3, params, method=method)
            close(run[x], np.cos(2 * run.t), 1e-7)
            close(run.qddot[:, 0], -4 * run[x], 1e-12)
        assert run.audit().ok


def test_measured_data_lifts_a_resting_ball():
    eom = falling(forces=[lambda time, q, qdot: np.interp(time, [0, 2], [0, 2 * G])])
    close(
        times(md.simulate(eom, [0], [0], 2, contacts=[md.Contact("floor", y)]), "liftoff"),
        [1],
        1e-8,
    )


def test_a_python_force_that_raises_keeps_the_motion_so_far():
    with pytest.raises(md.SimulationError, match="ZeroDivisionError") as caught:
        md.simulate(slider(lambda time, q, qdot: 1 / (time < 1)), [0], [0], 2)
    assert 0.9 < caught.value.trajectory.t[-1] <= 1
