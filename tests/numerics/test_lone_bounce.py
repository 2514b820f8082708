"""A lone bounce is just what the general transition gives, and anything more is left to that."""

import numpy as np
import pytest
import sympy as sp

import me314 as md
from me314.numerics.events.guards import ContactGuard, allowances, guards_of
from me314.numerics.events.lone_bounce import lone_bounce
from tests.numerics.test_transitions import FLOOR, first_instant
from tests.reference import close
from tests.systems import falling, particle, t, theta, x, y


def test_it_agrees_with_the_general_transition():
    rod = md.world.translate(x, y).rotate(theta)
    body = md.Body(rod.translate(0.3, 0), 2, 0.1)
    eom = md.virtual_work(body, [x, y, theta], md.Gravity((0, -9)))
    heights = [rod.translate(side, 0).position[1] - sp.sin(3 * t) / 5 for side in (1, -1)]
    contacts = [md.Contact("right", heights[0], 0.9), md.Contact("left", heights[1], 0.4)]
    start = first_instant(eom, [0, 2, 0], [0, 0, 0], contacts)
    random = np.random.default_rng(1)
    for _ in range(20):
        time, angle, spin = random.uniform(-1, 1, 3)
        height = abs(np.sin(angle)) + np.sin(3 * time) / 5
        before = start.at(np.array([time, 0, height, angle, 1, -3, spin]))
        lower = int(angle > 0)
        quick = lone_bounce(before, lower)
        general = guards_of(start.model)[lower].transition(before)
        close(quick.after.y, general.y, 1e-13)
        (ours,), (theirs,) = quick.after.events, general.events
        assert ours[:3] == theirs[:3] and ours.strike.contacts == [lower]
        close(ours.strike.impulses, theirs.strike.impulses, 1e-13)
        noise, margin = allowances(general).T
        close(quick.noise / noise, 1, 1e-12)
        assert not margin.any()


@pytest.mark.parametrize(
    ("state", "restitution"),
    [
        pytest.param([0, 0, 0, -1, -1], 0.5, id="in a corner"),
        pytest.param([0, 1, 0, 0, -1e-4], 0.5, id="one of the last"),
        pytest.param([0, 1, 0, 0, -1], 0, id="plastic"),
        pytest.param([0, 1, -1e-9, 0, -1], 0.5, id="sunk"),
        pytest.param([0, 1, 0, 0, 1], 0.5, id="leaving"),
    ],
)
def test_it_declines_what_may_be_more(state, restitution):
    contacts = [md.Contact("floor", y, restitution), md.Contact("wall", x)]
    start = first_instant(particle(), [1, 1], [0, 0], contacts)
    assert lone_bounce(start.at(np.array(state, dtype=float)), 0) is None


def test_it_declines_a_gap_that_no_impulse_can_open():
    start = first_instant(falling(), [1], [0], [md.Contact("press", 1 - t)])
    assert lone_bounce(start.at(np.array([1.0, 1, 0])), 0) is None


def test_a_run_uses_it_until_the_bounces_are_low(monkeypatch):
    general, transition = [], ContactGuard.transition

    def noted(guard, instant):
        general.append(instant.t)
        return transition(guard, instant)

    monkeypatch.setattr(ContactGuard, "transition", noted)
    run = md.simulate(falling(), [1], [0], 3, contacts=[FLOOR])
    assert run.events[-1].kind == "rest" and min(general) > run.impacts[4].time
