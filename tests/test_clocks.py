"""Cycles of sampled systems, however their clocks are written."""

import numpy as np
import pytest
import sympy as sp

import me314 as md
from tests.reference import close
from tests.sampled import check, sampled_system
from tests.systems import slider, t, x, xd

F, n, k, h, held = sp.symbols("F n k h held")
PD = -4 * x - 3 * xd
QUICK, ALL = 6, 400


def cycle_of(force, reset, params=(), condition=t > n, **options):
    sample = md.When("sample", condition, reset={n: n + 0.1, **reset})
    params = {F: 0, n: 0.1, k: 0, held: 0, **dict(params)}
    return md.limit_cycle(slider(force), [0.1], [0], params, events=sample, **options)


def pd_polynomial(step):
    return np.poly(np.array([[1, step], [0, 1]]) - np.outer([step**2 / 2, step], [4, 3]))


@pytest.mark.parametrize(
    "seed", [*range(QUICK), *(pytest.param(i, marks=pytest.mark.slow) for i in range(QUICK, ALL))]
)
def test_a_sampled_linear_system_has_its_exact_cycle(seed):
    check(sampled_system(seed))


def test_a_count_of_ticks_may_divide_the_rate():
    law = sp.Piecewise((PD, sp.Eq(sp.Mod(k, 3), 0)), (F, True))
    close(np.poly(cycle_of(F, {F: law, k: k + 1}).multipliers), pd_polynomial(0.3), 1e-6)


def test_a_controller_may_measure_its_own_interval():
    cycle = cycle_of(F, {F: -4 * x - 3 * (x - held) / (t - k), held: x, k: t})
    one_sample = np.array([[1, 0.1, 0], [0, 1, 0], [1, 0, 0]])
    one_sample += np.outer([0.005, 0.1, 0], [-34, 0, 30])
    close(np.poly(cycle.multipliers), np.poly(one_sample), 1e-6)
    assert cycle.run.t[0] == 0


def test_a_sampled_controller_lags_a_ramp_in_time():
    cycle = cycle_of(F - xd, {F: 4 * (2 * t - x)})
    close([*cycle.q0, *cycle.qdot0], [-0.5, 2], 1e-8)


def test_a_pulse_is_as_wide_as_its_load_needs():
    off = md.When("off", t > k, reset={F: 0})
    on = md.When("on", t > n, reset={F: 1, k: t + 0.1 * (0.5 - x - xd), n: n + 0.1})
    params = {F: 0, n: 0.1, k: 1e9}
    cycle = md.limit_cycle(slider(F - 0.4 - xd), [0], [0], params, events=[on, off], period=0.1)
    close(cycle.run.events[0].time, 0.04, 1e-9)
    close(cycle.multipliers, [np.exp(-0.1), 0.9], 1e-6)


def test_a_wave_with_no_amplitude_does_not_set_the_period():
    sample = md.When("sample", t > n, reset={F: PD + k * sp.sin(t), n: n + 0.1})
    close(md.limit_cycle(slider(F), [0.1], [0], {F: 0, n: 0.1, k: 0}, sample).period, 0.1, 1e-9)


def test_an_uneven_timer_adds_no_multiplier_to_a_given_period():
    cycle = cycle_of(F, {F: PD, n: n + 0.1 + 0.1 * k, k: 1 - k}, period=0.3)
    assert len(cycle.multipliers) == 2 and cycle.is_stable


@pytest.mark.parametrize(
    ("force", "reset", "options", "message"),
    [
        (F, {F: PD}, {"params": {n: -1}}, "never ticks"),
        (F, {F: PD}, {"period": 0.25}, "whole number of ticks"),
        (F + sp.sin(t), {F: PD}, {}, "not back in step"),
        (F + 1, {F: held}, {}, "ramps steadily"),
        (F - x - xd - 1, {F: 1e-5 * held, held: held - x / 10}, {}, "too near 1"),
    ],
)
def test_it_says_why_a_sampled_system_has_no_cycle(force, reset, options, message):
    with pytest.raises(md.ModelError, match=message):
        cycle_of(force, reset, **options)


def test_a_parameter_that_is_reset_may_start_as_a_formula_of_constants():
    tick = md.When("tick", t > n, reset={n: n + h})
    swept = md.sweep(
        slider(0),
        {h: [0.2, 0.3]},
        [0],
        params={n: 2 * h},
        measure=lambda run: run.events[0].time,
        t_end=1,
        events=[tick],
        workers=1,
        progress=False,
    )
    close(swept.values, [0.4, 0.6], 1e-12)


@pytest.mark.parametrize(
    ("law", "has_corner"), [(sp.Max(0, PD), True), (sp.Max(-1, PD), False), (PD + 9 * x**2, False)]
)
def test_a_cycle_on_the_edge_of_a_switch_gets_a_note(law, has_corner):
    notes = cycle_of(F - x - xd, {F: law}).run.notes
    assert any("edge of a switch" in note for note in notes) == has_corner
