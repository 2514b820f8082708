"""Drives whose switches are met by their timetable, beside the same drives met by their guards."""

import numpy as np
import pytest
import sympy as sp

import me314 as md
from me314 import t
from me314.numerics.events.search import Search

(x,) = q = md.coordinates("x")
f = sp.Symbol("f")
DRIVES = {
    "square wave": md.square_wave(f),
    "narrow pulses": md.square_wave(f, 50, duty=0.01),
    "no duty": md.square_wave(f, duty=0) + md.square_wave(f, 3, duty=1),
    "edges that coincide": md.square_wave(f) + md.square_wave(3 * f) * x,
    "sawtooth": sp.Mod(f * t, 0.7),
    "falling stairs": sp.floor(2 - f * t) + sp.Abs(t - 1),
    "pulse": md.pulse(0.25, 1 / f) + sp.Heaviside(t),
    "large phase": sp.frac(f * t + 1e6),
    "no value at first": sp.Piecewise((0, t < 1), (sp.sign(t - 2) / sp.floor(t), True)),
}


@pytest.mark.parametrize("name", DRIVES)
def test_a_wall_that_is_never_touched_changes_nothing(name):
    spring = md.euler_lagrange(x.diff(t) ** 2 / 2 - 4 * x**2, q, forces=[DRIVES[name]])
    for start, frequency in [(0, 2), (-0.3, 1.7)]:
        options = {"t_start": start, "t_end": 3, "params": {f: frequency}}
        timed = md.simulate(spring, [0.1], **options)
        guarded = md.simulate(spring, [0.1], contacts=md.Contact("far", 100 - x), **options)
        assert timed.q == pytest.approx(guarded.q, abs=1e-8)
        assert [e.name for e in timed.events] == [e.name for e in guarded.events]
        times = [e.time for e in guarded.events]
        assert [e.time for e in timed.events] == pytest.approx(times, abs=1e-8)


def test_a_square_wave_needs_no_search(monkeypatch):
    monkeypatch.setattr(Search, "first_crossing", lambda _: None)
    mass = md.euler_lagrange(x.diff(t) ** 2 / 2, q, forces=[md.square_wave(5)])
    run = md.simulate(mass, [0], t_end=10)
    assert [event.time for event in run.events] == pytest.approx(np.arange(1, 100) / 10, abs=1e-13)
    assert run.q[-1, 0] == pytest.approx(50 * 0.1**2, abs=1e-12)
    assert run.audit().ok
