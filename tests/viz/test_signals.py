"""Pulses and square waves in pictures: their curves, their labels and their arrows."""

from functools import cache

import numpy as np
import pytest
import sympy as sp

import me314 as md
from me314.viz.labels import label_of, plain
from me314.viz.render.raster import typeset
from me314.viz.series import with_jumps

(x,) = md.coordinates("x")
block = md.world.translate(x, 0)
BLOW = md.pulse(0.5031, 0.0005, 4000)  # an impulse of 2, between two samples


@cache
def pushed(force):
    """A unit mass on a rail, with a force that pushes it both along and across."""
    loads = [md.Force(block, (force, force))]
    return md.simulate(md.kane([md.Body(block, 1)], [x], loads), [0], [1], t_end=2)


def area(times, values):
    return np.diff(times) @ (values[1:] + values[:-1]) / 2


@pytest.mark.parametrize("what", [BLOW, x.diff(md.t, 2)])
def test_the_area_under_a_pulse_between_two_samples_is_its_impulse(what):
    run = pushed(BLOW)
    assert not run[BLOW].any()
    assert area(*md.plot(run, what).lines[0].get_data()) == pytest.approx(2)
    times, (curve,) = with_jumps(run, what)
    assert area(times, curve.values) == pytest.approx(2)
    assert md.plot_phase(run, x, what).lines[0].get_ydata().max() == pytest.approx(4000)


def test_the_rail_takes_the_impulse_of_a_brief_pulse():
    ax = md.plot_reaction(pushed(BLOW), block, label="rail")
    assert area(*ax.lines[-1].get_data()) == pytest.approx(-2)


def test_an_array_keeps_to_the_samples_beside_a_brief_pulse():
    run = pushed(BLOW)
    assert (md.plot(run, [x, run.t]).lines[1].get_ydata() == run.t).all()
    assert (with_jumps(run, run.t)[0] == run.t).all()


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (md.square_wave(5), "square(5t)"),
        (md.pulse(1, 2), "−H(t−3)+H(t−1)"),
        (sp.Heaviside(x) ** 2, "H(x)²"),
        (1 + sp.Piecewise((x, x > 0), (0, True)), "(xifx>0,else0)+1"),
        (sp.Mod(md.t, 2), "mod(t,2)"),
        (sp.floor(x), "⌊x⌋"),
    ],
)
def test_a_switch_has_a_label_that_can_be_read(formula, words):
    label = label_of(formula)
    assert "".join(plain(label).split()) == words
    assert typeset(label) == label


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (sp.Matrix([x, x**2]), "(x,x²)"),
        (sp.ImmutableMatrix([[x, 0]]), "(x,0)"),
        (sp.Matrix([[1, x], [0, 2]]), "[1,x;0,2]"),
    ],
)
def test_a_matrix_is_labelled_on_one_line(matrix, words):
    label = label_of(matrix)
    assert "".join(plain(label).split()) == words
    assert typeset(label) == label


def test_a_note_says_when_an_arrow_switches_faster_than_the_frames():
    def has_note(hertz, shapes=None, **options):
        animation = md.animate(pushed(md.square_wave(hertz)), shapes, **options)
        return "Too quick" in animation.to_svg()

    assert has_note(50)
    assert not has_note(50, frames=400)
    assert not has_note(50, [md.Disc(block)])
    assert not has_note(5)
