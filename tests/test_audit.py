"""The audit flags faults that are planted in the simulator, and passes hard runs that are right."""

import numpy as np
import pytest
import sympy as sp

import me314 as md
from me314.numerics.contact import coulomb, striking
from me314.numerics.events import guards, kinks, lone_bounce, search, switching, transitions
from me314.numerics.model import kernel
from tests.systems import G, falling, particle, slider, t, theta, x, xd, y, yd

FLOOR = md.Contact("floor", y, 0.5)
#: With a contact in the model, switches of time are searched for, and have no timetable.
FAR_WALL = md.Contact("far wall", 100 - x)


def bouncing(events=()):
    slope = md.Contact("slope", y - x / 9, 0.5)
    return md.simulate(particle(), [0, 1], [1, 0], 1, contacts=slope, events=events)


def watched_bouncing():
    """With an event in the model, no bounce counts as a lone one."""
    return bouncing(md.When("far away", x > 100))


def landing():
    drag = sp.Piecewise((-1, y <= 0), (0, True))
    floor = md.Contact("floor", y, 0)
    return md.simulate(particle(forces=[drag, 0]), [0, 1], [5, 0], 1, contacts=floor)


def lifted():
    return md.simulate(falling(forces=[10 * t]), [0], [0], 2, contacts=FLOOR)


def pulsed():
    return md.simulate(slider(md.pulse(1, 0.5)), [0], [0], 2, contacts=FAR_WALL)


def pushed_free():
    return md.simulate(slider(t - sp.sign(xd)), [0], [0], 2)


def trolley():
    load = md.world.translate(sp.Max(0, t - 1), 0).rotate(theta).translate(0, -1)
    return md.simulate(md.virtual_work(md.Body(load, 1), [theta], md.Gravity((0, -G))), [0], [0], 2)


def ramp():
    bead = md.Body(md.world.translate(x, sp.Max(0, x)), 1)
    return md.simulate(md.virtual_work(bead, [x]), [-1], [2], 1)


def swinging():
    return md.simulate(particle(constraints=[x**2 + y**2 - 1]), [1, 0], None, 1)


def changed(module, name, change):
    """Return a fault: the result of one of the simulator's functions is changed."""
    original = getattr(module, name)
    return module, name, lambda *arguments: change(original(*arguments))


def lone_bounce_changed(change):
    """Return a fault: the jump in the rates at a lone bounce is changed."""

    def with_impact(after, before, impulses):
        rates = before[after.model.qdot]
        wrong = after.with_qdot(rates + change(after.qdot - rates))
        return striking.with_impact(wrong, before, impulses)

    return lone_bounce, "with_impact", with_impact


FAULTS = {
    "events are missed": (bouncing, (search.Search, "first_crossing", lambda self: None)),
    "a switch is missed": (pulsed, (search.Search, "first_crossing", lambda self: None)),
    "a contact never lets go": (lifted, (search.Search, "first_crossing", lambda self: None)),
    "friction never lets go": (pushed_free, (guards.SwitchGuard, "function", lambda *_: 1)),
    "too little lone bounce": (bouncing, lone_bounce_changed(lambda jump: 0.9 * jump)),
    "a sideways lone bounce": (bouncing, lone_bounce_changed(lambda jump: jump - [0.09, 0.01])),
    "too little bounce": (
        watched_bouncing,
        changed(striking, "collide", lambda r: (0.9 * r[0], r[1])),
    ),
    "a sideways bounce": (
        watched_bouncing,
        changed(striking, "collide", lambda r: (r[0] - [0.09, 0.01], r[1])),
    ),
    "an edge is never held": (landing, changed(switching, "_heading", lambda side: side or 1)),
    "a jerk is ignored": (trolley, (transitions, "carry_momentum", lambda new, before: new)),
    "a corner is ignored": (ramp, (transitions, "carry_momentum", lambda new, before: new)),
    "a corner throws": (ramp, changed(kinks, "_impulse_on_bodies", lambda impulse: -impulse)),
    "the accelerations are off": (
        swinging,
        changed(kernel.Kernel, "_solve", lambda r: (1.001 * r[0], r[1])),
    ),
}


@pytest.mark.parametrize(("simulate", "fault"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_flagged(simulate, fault, monkeypatch):
    assert simulate().audit().ok
    with monkeypatch.context() as planted:
        planted.setattr(*fault)
        run = simulate()
    assert not run.audit().ok


def test_a_wrong_force_on_a_light_body_is_flagged_beside_a_heavy_one(monkeypatch):
    eom = md.euler_lagrange((xd**2 + 1e-9 * yd**2) / 2 - x**2, [x, y], [0, 1e-9 * sp.sign(1 - t)])
    with monkeypatch.context() as planted:
        planted.setattr(search.Search, "first_crossing", lambda self: None)
        run = md.simulate(eom, [1, 0], None, 2, contacts=FAR_WALL)
    assert "p_y does not follow its forces" in str(run.audit())


@pytest.mark.parametrize("rtol", [1e-6, 1e-10, 1e-13])
def test_a_rising_floor_passes(rtol):
    lift = md.Contact("lift", y - 0.5 * t, 0.5)
    assert md.simulate(falling(), [0.01], [0.5], 0.3, contacts=lift, rtol=rtol).audit().ok


def test_a_narrow_groove_passes():
    s, c = np.sin(0.01), np.cos(0.01)
    sides = [md.Contact("left", c * x + s * y, 0.5), md.Contact("right", -c * x + s * y, 0.5)]
    assert md.simulate(particle(), [0.003, 1], None, 5, contacts=sides).audit().ok


def test_a_huge_pendulum_passes():
    eom = particle(constraints=[x**2 + y**2 - 1e14])
    assert md.simulate(eom, [1e7, 0], None, 22000).audit().ok


def test_a_stiff_run_passes():
    assert md.simulate(slider(-1e7 * xd - 1e7 * x), [1], [0], 5, progress=False).audit().ok


def test_a_belt_may_add_energy_at_an_impact():
    parcel = md.euler_lagrange((xd**2 + yd**2) / 2 - G * y, [x, y])
    belt = md.Contact("belt", y, 1, friction=0.9, slip=xd - 5)
    grip = md.When("grip", t > 0.1, engage=[xd - 5])
    for cause in ({"contacts": belt}, {"events": grip}):
        audit = md.simulate(parcel, [0, 1], t_end=0.5, **cause).audit()
        assert audit.ok and audit.impact_change[-1] > 12


def test_contacts_that_add_energy_in_time_steps_are_flagged(monkeypatch):
    """The forces are planted, and the motion follows them, so the energy still balances."""
    rough = md.Contact("floor", y, 0, friction=0.3, slip=xd)

    def slide():
        return md.simulate(particle(), [0, 0], [1, 0], 0.2, contacts=rough, method="Moreau").audit()

    assert slide().ok
    monkeypatch.setattr(*changed(coulomb.Coulomb, "solve", lambda r: (r[0] * [1, -1], r[1])))
    assert slide().problems == ["the contacts add energy, though no wall moves"]
