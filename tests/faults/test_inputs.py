"""Input is read as it was meant, or refused with advice that works."""

import numpy as np
import pytest
import sympy as sp
from sympy.physics import mechanics

import me314 as md
from me314.checks import compare
from me314.expressions.symbolic import rate
from tests.reference import close

t = md.t
x, y, z = md.coordinates("x y z")
T = x.diff(t) ** 2 / 2
f, k = sp.Function("f"), sp.Symbol("k", positive=True)


def pushed(force):
    return md.euler_lagrange(T, [x], [force])


@pytest.mark.parametrize(
    "term",
    [x.subs(t, 0), x.subs(t, 2 * t), x.diff(t).subs(t, 1), x.subs(t, t - 1).diff(t), f(x), f(k)],
)
def test_a_function_of_anything_but_the_present_is_refused(term):
    with pytest.raises(md.ModelError, match="only the present time"):
        md.simulate(pushed(term), [1], [0], 1, {"f": 1, k: 1})
    with pytest.raises(md.ModelError, match="only the present time"):
        md.evaluate(term, [x], [1], params={"f": 1, k: 1})


@pytest.mark.parametrize(
    "ask",
    [
        lambda params: md.simulate(pushed(-k * x), [1], [0], 1, params),
        lambda params: md.linearize(pushed(-k * x), [1], params),
        lambda params: md.evaluate(sp.Abs(k), [x], [1], params=params),
        lambda params: md.sweep(pushed(-k * x), {x: [1]}, [1], params=params),
    ],
)
def test_a_value_must_fit_its_symbol(ask):
    for params, message in [({k: -1}, "positive"), ({"k": -1}, "positive"), ({k: 1, t: 2}, "time")]:
        with pytest.raises(md.ModelError, match=message):
            ask(params)
    ask({k: 0})


def test_a_symbol_that_sympy_simplified_away_is_still_checked():
    n = sp.Symbol("n", integer=True)
    with pytest.raises(md.ModelError, match="integer"):
        md.simulate(pushed(sp.sin(n * sp.pi)), [0], [0], 1, {n: 0.5})


def test_an_integral_can_be_written_as_the_error_says():
    with pytest.raises(md.ModelError, match="coordinate z of its own"):
        pushed(-sp.Integral(x, t))
    equations = md.euler_lagrange(T, [x, z], [z, 0], velocity_constraints=[z.diff(t) - x])
    run = md.simulate(equations, [1, 1], [1, 1], 1)
    close(run[x], np.exp(run.t), 1e-8)


@pytest.mark.parametrize("zero", [3 * (x - y) ** 2, sp.expand((x - y) ** 2), (x - y) ** 3])
def test_a_power_of_a_constraint_is_named(zero):
    with pytest.raises(md.ModelError, match=r"is a power.*write it as"):
        md.euler_lagrange(T + y.diff(t) ** 2, [x, y], constraints=[zero])


def test_a_measured_motion_can_be_written_as_the_error_says():
    def riding(road):
        return md.virtual_work(md.Body(md.world.translate(road + x, 0), 1), [x])

    with pytest.raises(md.ModelError, match=r"md\.spline"):
        riding(f(t))
    times = [0, 1, 2, 3, 4]
    road = md.spline(times, [time**3 for time in times], t)
    run = md.simulate(riding(road), [0], [0], 3)
    close(run[x], -(run.t**3), 1e-7)


@pytest.mark.parametrize(
    ("answer", "right", "are_equal"),
    [
        (x + sp.DiracDelta(t - 1), x, False),
        (sp.DiracDelta(t - 1), sp.DiracDelta(t - 2), False),
        (2 * sp.DiracDelta(2 * t - 2), t * sp.DiracDelta(t - 1), True),
        (sp.expand(((x - k) ** 2 * sp.Heaviside(x - k)).diff(x)), 2 * sp.Max(0, x - k), True),
        (
            (x**3 * sp.Heaviside(x)).diff(t, 2),
            rate(3 * x**2 * sp.Heaviside(x) * x.diff(t)),
            True,
        ),
    ],
)
def test_an_impulse_counts_unless_its_factor_vanishes(answer, right, are_equal):
    assert bool(compare(answer, right)) == are_equal


@pytest.mark.parametrize("gap", [sp.Abs(x - 1), 2 * (x - 1) ** 2, sp.sqrt((x - 1) ** 2)], ids=str)
def test_a_gap_with_no_inside_is_refused(gap):
    with pytest.raises(md.ModelError, match=r"same sign on both sides.*Use x - 1"):
        md.simulate(pushed(0), [0], [1], 2, contacts=[gap])


def test_a_formula_that_breaks_the_sign_of_its_symbol_gets_a_note():
    equations = pushed(sp.Abs(k))  # SymPy has already made this k
    assert not md.simulate(equations, [0], [0], 1, {k: 2 - t}).notes
    (note,) = md.simulate(equations, [0], [0], 3, {k: 2 - t}).notes
    assert "k is -1, but was made with positive=True" in note


def test_a_function_in_the_wrong_place_is_named():
    with pytest.raises(md.ModelError, match="call it"):
        pushed(sp.Lambda(t, t))
    with pytest.raises(md.ModelError, match="call it"):
        md.simulate(pushed(k), [0], params={k: sp.Lambda(t, t)})
    with pytest.raises(md.ModelError, match="a Python function for each component"):
        md.Force(md.world, lambda t, q, qdot: (1, 0))


def test_the_advice_for_a_damper_with_an_infinite_slope_works():
    v = x.diff(t)
    with pytest.raises(md.SimulationError, match="infinite slope"):
        md.simulate(pushed(-sp.sign(v) * sp.Abs(v) ** 0.5), [0], [1], 3)
    close(md.simulate(pushed(-v / (v**2 + 1e-8) ** 0.25), [0], [1], 3).q[-1], [2 / 3], 1e-5)


def test_a_projection_may_leave_no_freedom():
    bead = md.Body(md.world.translate(x, y), 1)
    driven = md.project([bead], [x, y], [], [y - x**2, x - t])
    close(md.simulate(driven, [0, 0], [1, 0], 2).q[-1], [2, 4], 1e-9)
    assert driven.residual.shape == (0, 1)
    redundant = md.project([bead], [x, y], [], [y - x, 2 * y - 2 * x])
    close(md.simulate(redundant, [0, 0], [1, 1], 2).q[-1], [2, 2], 1e-9)
    with pytest.raises(md.ModelError, match="must list 1 of"):
        _ = redundant.B


@pytest.mark.parametrize("length", [1, sp.Symbol("l")])
def test_a_projection_sees_constraints_that_are_redundant_only_when_assembled(length):
    a, *_, tilt = q = md.coordinates("a b c tilt")
    tips = [md.world.translate(i, 0).rotate(s).translate(length, 0) for i, s in enumerate(q[:3])]
    coupler = tips[0].rotate(tilt - a)
    pins = [md.Pin(coupler.translate(i, 0), tips[i]) for i in (1, 2)]
    bodies = [md.Body(frame, 1, 1) for frame in (coupler, *tips)]
    with pytest.raises(md.ModelError, match="must list 1 of"):
        _ = md.project(bodies, q, [], pins).B
    rates = md.project(bodies, q, [], pins, independent=[a]).rate_matrix
    close(md.evaluate(rates, q, [1, 1, 1, 0], params={"l": 2}).ravel(), [1, 1, 1, 0], 1e-12)


def test_an_input_of_a_sympy_model_may_be_named_and_may_be_a_python_function():
    s, push = mechanics.dynamicsymbols("s F")
    ground, point = mechanics.ReferenceFrame("N"), mechanics.Point("P")
    point.set_vel(ground, s.diff() * ground.x)
    loads = [(point, push * ground.x)]
    method = mechanics.LagrangesMethod(s.diff() ** 2 / 2, [s], forcelist=loads, frame=ground)
    for specified in ({"F": 3}, {push: lambda t, q, qdot: 3}):
        close(md.from_sympy(method, specified=specified).accelerations([0]), [3], 1e-12)
    for specified in ([push], {push: "sin(t)"}, {2 * push: 1}):
        with pytest.raises(md.ModelError, match="specified"):
            md.from_sympy(method, specified=specified)


def test_a_pulse_cannot_end_before_it_starts():
    with pytest.raises(md.ModelError, match="duration"):
        md.pulse(1, -0.5)


def test_evaluate_names_what_is_not_a_number():
    with pytest.raises(md.ModelError, match="positions"):
        md.evaluate(x, [x], [sp.Symbol("a")])


@pytest.mark.parametrize(("end", "impulse"), [(1.5, 0.5), (1, 0), (0.5, 0)])
def test_a_pulse_never_pushes_before_its_start(end, impulse):
    run = md.simulate(pushed(md.pulse(1, k - 1)), [0], [0], 2, {k: end})
    close(run.qdot[-1], [impulse], 1e-9)


@pytest.mark.parametrize("power", [0, 1, 2, 1.5])
def test_a_singularity_function_is_a_switch(power):
    force = sp.SingularityFunction(t, 1, power)
    run = md.simulate(pushed(force), [0], [0], 3)
    close(run.qdot[-1], [2 ** (power + 1) / (power + 1)], 1e-8)
    close(run.at([0.5, 3])[force], [0, 2**power], 1e-12)


def test_a_singularity_function_of_negative_order_is_an_impulse():
    with pytest.raises(md.ModelError, match="impulse"):
        md.simulate(pushed(sp.SingularityFunction(t, 1, -1)), [0], [0], 3)


def test_a_start_may_hold_parameters():
    spring = pushed(-k * x)
    ends = md.sweep(spring, {k: [1, 4]}, [1 / k], [k], t_end=1, measure=lambda run: run.q[-1, 0])
    close(ends.values, [np.cos(1) + np.sin(1), np.cos(2) / 4 + 2 * np.sin(2)], 1e-8)
    for start in (1 / k, sp.Max(k, sp.Symbol("unknown")), x, t):
        with pytest.raises(md.ModelError, match="q0 for x"):
            md.simulate(spring, [start], params={k: 0})


def test_an_inequality_is_pointed_to_a_contact():
    with pytest.raises(md.ModelError, match=r"Contact whose gap is 1 - x\(t\)"):
        md.euler_lagrange(T, [x], constraints=[x <= 1])


def test_a_fault_outside_a_run_is_a_plain_model_error():
    def at_rest_only(t, q, qdot):
        return None if qdot[0] else 0

    for ask in (
        lambda: md.evaluate(at_rest_only, [x], [0], [1]),
        lambda: md.simulate(md.euler_lagrange(T, [x], [at_rest_only], [x - t]), [0]),
        lambda: md.euler_lagrange(T, [x], constraints=[x**2 + 1]).degrees_of_freedom([1]),
    ):
        with pytest.raises(md.ModelError) as caught:
            ask()
        assert caught.type is md.ModelError


def test_a_flat_parallelogram_is_called_singular():
    crank = md.world.rotate(x).translate(1, 0)
    coupler = crank.rotate(y).translate(2, 0)
    rocker = coupler.rotate(z).translate(1, 0)
    bodies = [md.Body(frame, 1, 1) for frame in (crank, coupler, rocker)]
    pin = md.Pin(rocker, md.world.translate(2, 0))
    with pytest.raises(md.ModelError, match="at a singular pose"):
        md.simulate(md.project(bodies, [x, y, z], [], [pin], independent=[x]), [0, 0, 3.1])


def test_time_stamps_too_large_to_step_are_not_blamed_on_a_force():
    times = 1.7e9 + np.arange(6.0)
    measured = pushed(md.spline(times, [0, 1, 0, 2, 1, 0], t))
    with pytest.raises(md.SimulationError, match="Count time from the start"):
        md.simulate(measured, [0], [0], times[-1], t_start=times[0])
