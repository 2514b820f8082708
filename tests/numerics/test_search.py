"""The search for the first root of a guard within one step, with no integrator."""

import casadi as ca
import numpy as np
import pytest

from me314.numerics.events.search import MOST_SCANS, Search
from me314.numerics.model.model import compile_model
from me314.numerics.stepping.workspace import Workspace
from me314.numerics.stop import Stop
from tests.reference import close
from tests.systems import slider

EOM = slider(0)


def search(*guards, margin=0):
    """Search one step, from t = 0 to 1, for some functions of time."""
    model = compile_model(EOM)
    values = model.routine([ca.vertcat(*(guard(model.graph.t) for guard in guards))])
    searcher = Search(Workspace(model), values)
    searcher.step[1, 0] = 1
    searcher.allowance[:] = 1e-15, margin
    searcher.scan()
    return searcher.first_crossing(), searcher


def test_a_guard_that_stays_positive_is_cleared_in_one_scan():
    found, searcher = search(lambda t: 1.1 + ca.cos(3 * t))
    assert found is None and not searcher.suspects[0]


def test_the_earliest_of_several_roots_is_found():
    found, _ = search(lambda t: 0.9 - t, lambda t: ca.cos(5 * t), lambda t: 0.5 - t)
    assert found.guard == 1
    close(found.fraction, np.pi / 10, 1e-14)


@pytest.mark.parametrize("depth", [1e-2, 1e-6, 1e-12])
def test_a_dip_between_two_samples_is_found(depth):
    found, _ = search(lambda t: (t - 0.4321) ** 2 - depth)
    close(found.fraction, 0.4321 - depth**0.5, 1e-15 / depth**0.5)
    assert search(lambda t: (t - 0.4321) ** 2 + depth)[0] is None


def test_a_guard_that_starts_at_zero_and_rises_fires_only_on_its_way_back():
    close(search(lambda t: t * (0.25 - t))[0].fraction, 0.25, 1e-14)


def test_a_guard_may_go_below_zero_by_its_margin():
    assert search(lambda t: -1e-7 * t, margin=1e-6)[0] is None
    close(search(lambda t: -4e-6 * t, margin=1e-6)[0].fraction, 0.25, 1e-8)


@pytest.mark.parametrize("radius", [1e-5, 1e-6, 1e-7, 1e-8, 1e-9])
def test_the_sharp_bend_beside_a_tiny_peg_is_not_taken_for_noise(radius):
    for centre in np.random.default_rng(0).uniform(0.1, 0.9, 10):
        found, _ = search(lambda t, c=centre: ca.sqrt((t - c) ** 2 + radius**2 / 4) - radius)
        close((centre - found.fraction) / radius, np.sqrt(3) / 2, 1e-4)


def test_noise_is_not_split_without_end():
    found, searcher = search(lambda t: 0.3 - t + 1e-10 * ca.sin(1e9 * t**2 + 1e9 * t))
    close(found.fraction, 0.3, 1e-9)
    assert searcher.scans < MOST_SCANS / 4


def test_a_fast_ripple_splits_the_step():
    found, searcher = search(lambda t: 1.5 - t + ca.sin(400 * t))
    times = np.linspace(0, 1, 2_000_001)
    close(found.fraction, times[(1.5 - times + np.sin(400 * times) < 0).argmax()], 1e-6)
    assert searcher.finest < 0.05


def test_a_search_that_would_take_too_long_ends_the_step_early():
    found, searcher = search(lambda t: 2 + ca.sin(1e9 * t))
    assert found.guard is None and 0 < found.fraction < 1 and searcher.scans < 2 * MOST_SCANS


def test_a_guard_with_no_value_is_an_error_with_its_time():
    with pytest.raises(Stop, match="NaN") as caught:
        search(lambda t: 1 + ca.sqrt(0.5 - t))
    close(caught.value.time, 0.5, 1e-6)
