"""What simulate accepts, its methods, and how it fails."""

import _thread
import signal
import threading

import numpy as np
import pytest
import scipy.integrate
import sympy as sp
from sympy.physics.mechanics import dynamicsymbols

import me314 as md
from me314.numerics import progress
from me314.numerics.model.graph import Graph
from me314.numerics.model.model import Model
from me314.numerics.model.routine import Routine
from me314.numerics.stepping import machine_code, program
from me314.numerics.stepping.lines import Call, Product
from tests.reference import close
from tests.systems import chain, falling, particle, slider, symbols, t, x, xd, y, yd

m, k = symbols("m k")
SPRING = md.euler_lagrange(m * xd**2 / 2 - k * x**2 / 2, [x])
UNIT = {m: 1, k: 1}


@pytest.mark.parametrize("name", [r"\theta_1", "lambda", "x.1", "θ"])
@pytest.mark.parametrize(
    "time", [sp.Symbol("t"), sp.Symbol("t", real=True), sp.Symbol("tau")], ids=repr
)
def test_any_names_and_any_time(name, time):
    z = sp.Function(name)(time)
    E, I, S, gamma = sp.symbols("E I S gamma")
    L = sp.Matrix([I * z.diff(time) ** 2 / 2.0 - E * S * z**2 / 2])
    eom = md.euler_lagrange(L, sp.Matrix([z]), [gamma * time])
    run = md.simulate(eom, {z: 0}, {z.diff(time): 2}, 1, {"E": 2, I: 2, "S": 1, gamma: 2})
    close(run[z], np.sin(run.t) + run.t, 1e-9)
    close(run[eom.residual], 0, 1e-12)


def test_look_alike_symbols_are_one():
    z, other_m = dynamicsymbols("x", real=True), sp.Symbol("m")
    eom = md.euler_lagrange(
        m * xd**2 / 2 - other_m * z**2 / 2, [x], [0 * sp.Symbol("t", real=True)]
    )
    close(eom.accelerations([1], [0], params={m: 3}), [-1], 1e-15)
    with pytest.raises(md.ModelError, match="both called m"):
        eom.accelerations([1], [0], params={m: 3, other_m: 4})


def test_a_run_is_the_same_before_and_after_its_steps_become_machine_code(monkeypatch):
    def slide():
        bowl = md.Contact("bowl", y - x**2, 0, friction=0.1, slip=xd + 2 * x * yd)
        return md.simulate(particle(), [1, 1], None, 2, contacts=bowl).q

    monkeypatch.setenv("ME314_FAST", "1")
    postponed = slide()
    monkeypatch.setattr(program, "COST_OF_COMPILING", 0)
    monkeypatch.setattr(program, "COST_OF_STARTING", 0)
    assert np.array_equal(slide(), postponed)


def test_optimised_steps_change_no_digit(monkeypatch):
    def swing():
        return md.simulate(eom, [2, 2.5], None, 20).q  # chaotic, so any change would grow

    monkeypatch.setenv("ME314_FAST", "1")
    efforts, engine, eom = [], machine_code._engine, chain(2)
    usual = swing()
    monkeypatch.setattr(machine_code, "_engine", lambda *x: efforts.append(x[1]) or engine(*x))
    with program.repeated_runs():
        assert np.array_equal(swing(), usual)
    assert 1 in efforts


def test_other_values_build_nothing(monkeypatch):
    e, eom = sp.Symbol("e"), md.euler_lagrange(SPRING.lagrangian, [x])
    md.simulate(eom, [1], [0], 3, {**UNIT, e: 1}, [md.Contact("wall", x, e)]).energy.sum()
    for owner, builder in (Model, "__init__"), (Routine, "__init__"), (machine_code, "_engine"):
        monkeypatch.setattr(owner, builder, lambda *args: pytest.fail("built again"))
    run = md.simulate(eom, [2], [0], 1, {m: 1, k: 4}, [md.Contact("wall", x, 0.5)])
    close([run.impacts[0].time, run.energy[-1]], [np.pi / 4, 2], 1e-9)


def test_machine_code_computes_what_the_interpreter_does():
    terms = [
        f(x / 3)
        for f in (
            sp.sin,
            sp.tan,
            sp.asin,
            sp.acos,
            sp.atan,
            sp.sinh,
            sp.tanh,
            sp.asinh,
            sp.atanh,
            sp.erf,
            sp.exp,
            sp.cosh,
        )
    ]
    terms += [
        sp.log(2 + x),
        sp.acosh(3 + x),
        sp.atan2(x, 2),
        (2 + x) ** t,
        sp.Abs(x) ** 1.5,
        sp.floor(x),
        sp.sign(x),
    ]
    graph, result = Graph([x]), np.zeros(1)
    total = graph.take(sum(terms))
    routine = Routine([graph.t, graph.q, graph.switches.levels], [total])
    inputs = [np.array([0.7]), np.array([-0.4]), np.full(len(graph.switches), -1.0)]
    machine_code.compile_program([Call(routine, inputs, [result])])()
    close(result, [float(sum(terms).subs(x, -0.4).subs(t, 0.7))], 1e-13)


@pytest.mark.parametrize("columns", [1, 3, 4, 5, 8, 13, 16, 34])
def test_machine_code_multiplies_as_numpy_does(columns):
    random = np.random.default_rng(columns)
    left, right = random.normal(size=(7, 3)).T, random.normal(size=(7, columns))
    padded = np.zeros((5, columns))
    machine_code.compile_program([Product(left, right, padded[1:4])])()
    close(padded, np.pad(left @ right, [(1, 1), (0, 0)]), 1e-14)


def test_all_faults_come_at_once():
    with pytest.raises(md.ModelError) as caught:
        md.simulate(
            SPRING, [1, 2], [np.nan], -1, {"mm": 1}, [md.Contact("wall", x, sp.Symbol("e"))]
        )
    for fault in (
        "no value for k or m (did you mean mm?)",
        "q0 has 2 values",
        "qdot0 for x is NaN",
        "t_end",
        "restitution e",
    ):
        assert fault in str(caught.value)


@pytest.mark.parametrize(
    ("eom", "q0", "options", "message"),
    [
        (md.euler_lagrange(xd**2 - y, [x, y]), [0, 0], {}, "y has no inertia"),
        (md.euler_lagrange((xd + yd) ** 2, [x, y]), [0, 0], {}, "x and y has no inertia"),
        (md.euler_lagrange(x**2 - xd**2, [x]), [0], {}, "negative kinetic energy"),
        (falling(), [-0.3], {"contacts": [md.Contact("floor", y)]}, '"floor" starts 0.3 inside'),
        (falling(), [1], {"contacts": [md.Contact("floor", yd)]}, "holds rates"),
        (falling(), [1], {"contacts": [md.Contact("floor", x)]}, "x is not in q"),
        (falling(), [1], {"contacts": ["floor"]}, "Contact"),
        (falling(), [np.nan], {}, "q0 for y is NaN"),
        (falling(), {"z": 1}, {}, "not a coordinate"),
        (falling(), [1], {"method": "verlet"}, "method is"),
        (falling(), [1], {"t_eval": [0, 20]}, "t_eval"),
        (falling(), [1], {"rtol": 0}, "rtol"),
        (falling(), [1], {"dt": 0.1}, "dt is for"),
        (slider(1 / x), [0], {}, "not finite"),
        (slider(sp.Symbol("x")), [0], {}, "both a coordinate and a plain symbol"),
        (slider(sp.besselj(0, x)), [0], {}, "besselj"),
        (slider(sp.DiracDelta(t - 1)), [0], {}, "impulse"),
        (slider(k), [0], {"params": {k: "3"}}, "finite real number"),
        (particle(constraints=[xd - y]), [0, 0], {}, "velocity_constraints"),
    ],
)
def test_a_fault_is_named(eom, q0, options, message):
    with pytest.raises(md.ModelError, match=message):
        md.simulate(eom, q0, None, 1, **options)


@pytest.mark.parametrize("method", [None, "Radau", "LSODA"])
@pytest.mark.parametrize(
    ("force", "cause", "when"),
    [(2 * x**3, "blows up", 1), (0 * x + sp.sqrt(2 - t), "NaN", 2)],
    ids=["blow-up", "NaN"],
)
def test_a_run_that_fails_says_when_and_why(force, cause, when, method):
    with pytest.raises(md.SimulationError, match=cause) as caught:
        md.simulate(slider(force), [1], [1], 3, method=method, rtol=1e-6)
    close([caught.value.time, caught.value.trajectory.t[-1]], when, 1e-3)
    assert np.isfinite(caught.value.trajectory.q).all()


def test_exponential_growth_is_a_blow_up():
    with pytest.raises(md.SimulationError, match="blows up"):
        md.simulate(slider(1e4 * x), [1], [0], 10)


def test_gimbal_lock_is_named():
    a, b, c = q = md.coordinates("a b c")
    body = md.Body(md.world.rotate(a, "x").rotate(b, "y").rotate(c, "z"), 1, (1, 2, 3))
    for derive in (md.virtual_work, md.kane):
        with pytest.raises(md.SimulationError, match="gimbal lock") as caught:
            md.simulate(derive([body], q), [0, 0, 0], [0, 1, 0], 3)
        close(caught.value.time, np.pi / 2, 1e-3)


@pytest.mark.parametrize("speed", [4.5, 5, 8])
@pytest.mark.parametrize("options", [{}, {"rtol": 1e-6}, {"method": "LSODA"}], ids=str)
def test_a_coordinate_that_runs_out_is_named(speed, options):
    bob = md.Body(md.world.translate(x, -sp.sqrt(1 - x**2)), 1)
    sideways = md.virtual_work(bob, [x], md.Gravity((0, -9.81)))
    assert md.simulate(sideways, [0], [4.2], 2, **options).audit().ok
    with pytest.raises(md.SimulationError, match=r"end of its range|NaN") as caught:
        md.simulate(sideways, [0], [speed], 2, **options)
    close(caught.value.trajectory.q[-1], [1], 1e-4)


def test_polar_coordinates_may_pass_through_their_origin():
    eom = md.euler_lagrange((xd**2 + x**2 * yd**2 - x**2) / 2, [x, y])
    close(md.simulate(eom, [1, 0], [0, 0], 5).q[-1], [np.cos(5), 0], 1e-9)


def test_a_stiff_system_changes_method_and_says_so():
    run = md.simulate(slider(-1e7 * xd - 1e7 * x), [1], [0], 5)
    assert "Radau" in run.notes[0] and len(run.step_times) < 5000
    close(run.q[-1], [np.exp(-5)], 1e-7)


def test_a_hopeless_crawl_is_an_error():
    with pytest.raises(md.SimulationError, match="crawling"):
        md.simulate(slider(-1e20 * x), [1], [0], 100, progress=False)


@pytest.mark.parametrize(
    "method", ["Radau", "lsoda", "BDF", scipy.integrate.RK45, scipy.integrate.DOP853]
)
def test_scipy_methods(method):
    run = md.simulate(SPRING, [1], [0], 5, UNIT, method=method, t_start=1, t_eval=[1, 2.5, 5])
    close(run[x], np.cos([0, 1.5, 4]), 1e-7)


@pytest.mark.parametrize(("method", "order"), [("Euler", 1), ("symplectic", 2), ("RK4", 4)])
def test_fixed_step_methods_have_their_order(method, order):
    eom = chain(2)
    exact = md.simulate(eom, [1, 0.5], None, 0.5, rtol=1e-13).q[-1]
    runs = [md.simulate(eom, [1, 0.5], None, 0.5, method=method, dt=dt) for dt in (0.01, 0.005)]
    coarse, fine = (np.abs(run.q[-1] - exact).max() for run in runs)
    close(np.log2(coarse / fine), order, 0.2)
    close(runs[0].t, np.linspace(0, 0.5, 51), 1e-12)


def test_the_symplectic_step_keeps_phase_volume_with_a_varying_mass():
    eom = md.euler_lagrange((1 + x**2) * xd**2 / 2 - x**4, [x])

    def step(q, p):
        end = md.simulate(eom, [q], [p / (1 + q**2)], 0.4, method="symplectic", dt=0.4).at(0.4)
        return np.array([end[x], end[(1 + x**2) * xd]])

    slopes = [(step(0.8 + a, 0.5 + b) - step(0.8 - a, 0.5 - b)) / 2e-5 for a, b in 1e-5 * np.eye(2)]
    close(np.linalg.det(slopes), 1, 1e-8)


def test_progress_is_on_stdout_and_ctrl_c_keeps_the_motion(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    md.simulate(SPRING, [1], [0], 1, UNIT)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        md.simulate(SPRING, [1], [0], 1e7, UNIT)
    printed = capsys.readouterr()
    assert "simulating: t = " in printed.out and not printed.err
    close(caught.value.trajectory.energy, 0.5, 1e-5)
