"""Linear equations for control, and formulas as the values of parameters."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.optimize import brentq

import me314 as md
from me314 import t

x, y, z, theta = md.coordinates("x y z theta")
F, k, gain, target = sp.symbols("F k gain target")
v = x.diff(t)
PUSHED = md.euler_lagrange(v**2 / 2, [x], [F])
PENDULUM = md.euler_lagrange(theta.diff(t) ** 2 + 8 * sp.cos(theta), [theta], [F])


def manual(page, containing):
    """Run the block of a page that holds some text, and return its variables."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8")
    (block,) = [b for b in re.findall(r"(?ms)^```python\n(.*?)^```", text) if containing in b]
    assert len(block.splitlines()) < 20
    variables = {"md": md, "sp": sp, "np": np, "t": t}
    exec(re.sub(r"(?m)^md\.(plot|animate).*", "", block), variables)
    return variables


def test_the_manuals_cart_pole_has_the_textbook_matrices_and_is_balanced():
    found = manual("control.md", "solve_continuous_are(")
    linear, run = found["linear"], found["run"]
    assert_allclose(linear.A[2:, :2], [[0, 0.2 * 9.81], [0, 1.2 * 9.81 / 0.5]], atol=1e-12)
    assert_allclose(linear.B[:, 0], [0, 0, 1, 2], atol=1e-12)
    assert np.abs(run.q[-1]).max() < 1e-4
    assert_allclose(run[F], -np.hstack([run.q, run.qdot]) @ found["K"][0], atol=1e-12)
    assert run.audit().ok


def test_a_state_is_taken_as_given_and_a_guess_that_moves_far_is_noted(capsys):
    given = md.linearize(PENDULUM, [1.2], inputs=F, qdot=[3], settle=False)
    assert_allclose(given.A, [[0, 1], [-4 * np.cos(1.2), 0]])
    assert_allclose(given.B, [[0], [0.5]])
    assert not md.linearize(PENDULUM, [0.1], {F: 0}).notes
    assert not capsys.readouterr().out
    md.linearize(PENDULUM, [1.2], {F: 0})
    assert "theta moved from 1.2 to 0" in capsys.readouterr().out


def test_a_conical_pendulum_nods_alike_in_angles_and_under_a_constraint():
    r = md.coordinates("r")[0]
    L = (r.diff(t) ** 2 + (r * theta.diff(t)) ** 2 + z.diff(t) ** 2) / 2 - 8 * z
    equations = md.euler_lagrange(L, [r, z, theta], constraints=[r**2 + z**2 - 1])
    steady = md.linearize(equations, [0.8, -0.6, 0], qdot=[0, 0, 4])
    assert_allclose(steady.equilibrium[1], -0.5)
    assert_allclose(steady.eigenvalues.imag.max(), 4 * np.sqrt(1 + 3 / 4))
    assert steady.is_stable
    assert not steady.notes


def test_a_constrained_swing_has_the_slopes_of_its_own_flow():
    L = (v**2 + y.diff(t) ** 2) / 2 - 4 * y
    equations = md.euler_lagrange(L, [x, y], [F, 0], constraints=[x**2 + y**2 - 1])

    def state(angle, rate):
        along = np.array([np.cos(angle), np.sin(angle)])
        return np.array([along[1], -along[0]]), rate * along

    def change(angle, rate, force):
        q, qdot = state(angle, rate)
        qddot = equations.accelerations(q, qdot, params={F: force})
        return np.array([qdot, qddot]) @ linear.basis[:, 0]

    q0, qdot0 = state(0.7, 2)
    linear = md.linearize(equations, q0, inputs=[F], qdot=qdot0, settle=False)
    for step in 1e-6 * np.eye(3):
        point = np.array([0.7, 2, 0]) + step
        moved = md.evaluate(linear.state, [x, y], *state(*point[:2]))
        expected = linear.A @ moved + linear.B[:, 0] * step[2]
        assert_allclose(change(*point) - change(0.7, 2, 0), expected, atol=1e-10)


def test_a_pid_has_three_states_and_removes_the_steady_error():
    error = target - x
    lift = md.euler_lagrange(
        v**2 / 2 - 10 * x, [x, z], [F, 0], velocity_constraints=[z.diff(t) - error]
    )
    pid = {F: 11 * error + 6 * z - 6 * v, target: 1}
    linear = md.linearize(lift, [0.9, 1.5], pid, inputs=[target, F])
    assert_allclose(linear.equilibrium, [1, 10 / 6])
    assert_allclose(linear.eigenvalues, [-3, -2, -1])
    assert_allclose(np.abs(linear.B), [[0, 0], [1, 0], [11, 1]], atol=1e-12)
    run = md.simulate(lift, [0, 0], {x: 0}, 3, pid)
    states = run[linear.state]
    assert_allclose(states[-1], expm(3 * linear.A) @ states[0], atol=1e-8)
    assert run.audit().ok
    stepped = md.simulate(lift, [0, 0], {x: 0}, 30, pid | {target: sp.Heaviside(t - 1)})
    assert_allclose(stepped.q[-1], [1, 10 / 6], atol=1e-8)


def bicycle():
    """The benchmark of Meijaard, Papadopoulos, Ruina and Schwab (2007). Its z points down."""
    x, y, yaw, lean, pitch, steer, back, front = q = md.coordinates("x y q_1:7")
    tilt, head_x = np.pi / 10, 1.02 + 0.08
    leaning = md.world.translate(x, y).rotate(yaw, "z").rotate(lean, "x")
    rear = leaning.translate(0, 0, -0.3).rotate(pitch, "y")
    fork = rear.translate(head_x, 0, 0.3).rotate(tilt, "y").rotate(steer, "z").rotate(-tilt, "y")
    wheels = rear.rotate(back, "y"), fork.translate(-0.08, 0, -0.35).rotate(front, "y")
    fork_inertia = [[0.05892, 0, -0.00756], [0, 0.06, 0], [-0.00756, 0, 0.00708]]
    bodies = [
        md.Body(wheels[0], 2, (0.0603, 0.12, 0.0603)),
        md.Body(rear.translate(0.3, 0, -0.6), 85, [[9.2, 0, 2.4], [0, 11, 0], [2.4, 0, 2.8]]),
        md.Body(fork.translate(0.9 - head_x, 0, -0.7), 4, fork_inertia),
        md.Body(wheels[1], 3, (0.1405, 0.28, 0.1405)),
    ]
    rolling = []
    for wheel, carrier, radius in zip(wheels, (rear, fork), (0.3, 0.35), strict=True):
        axle = carrier.rotation[:, 1]
        spoke = radius * (sp.Matrix([0, 0, 1]) - axle[2] * axle) / sp.sqrt(1 - axle[2] ** 2)
        spin = wheel.rotation @ wheel.angular_velocity
        rolling += (wheel.velocity + md.hat(spin) @ spoke)[:2]
    on_ground = wheels[1].position[2] + spoke[2]
    gravity = md.Gravity((0, 0, 9.81))
    return md.virtual_work(bodies, q, [gravity], [on_ground], velocity_constraints=rolling)


def test_the_whipple_bicycle_is_stable_between_its_weave_and_capsize_speeds():
    equations = bicycle()

    def straight(speed):
        return md.linearize(equations, [0] * 8, qdot=[speed, *[0] * 5, -speed / 0.3, -speed / 0.35])

    def weave(speed):
        exponents = straight(speed).eigenvalues
        return exponents[exponents.imag > 1].real.item()

    def capsize(speed):
        return np.poly(straight(speed).A)[4]  # the product of the four that are not always zero

    assert brentq(weave, 4, 5, xtol=1e-7) == pytest.approx(4.292383, abs=1e-6)
    assert brentq(capsize, 5, 7, xtol=1e-7) == pytest.approx(6.024262, abs=1e-6)
    stable = [straight(speed).is_stable for speed in (4.29, 4.30, 6.02, 6.03)]
    assert stable == [False, True, True, False]
    leaning = md.linearize(equations, [0, 0, 0, 0.02, 0.01, 0.01, 0, 0], qdot=straight(5).qdot)
    assert_allclose(leaning.eigenvalues, straight(5).eigenvalues, atol=1e-8)


@pytest.mark.parametrize("force", [F, sp.Function("F")(t)])
def test_a_formula_closes_the_loop(force):
    equations = md.euler_lagrange(v**2 / 2, [x], [force])
    params = {force: -gain * x, gain: k**2, k: 2}
    run = pickle.loads(pickle.dumps(md.simulate(equations, [1], [0], 2, params)))
    assert_allclose(run[force], -4 * np.cos(2 * run.t), atol=1e-8)
    assert run.audit().ok
    assert_allclose(equations.accelerations([3], params=params), [-12])
    assert md.evaluate(force, [x], [3], params=params) == -12
    assert_allclose(md.linearize(equations, [0], inputs=[force]).B, [[0], [1]])
    swept = md.sweep(equations, {k: [1, 3]}, [1], params=params, t_end=1)
    assert_allclose(swept.values[:, 0], np.cos([1, 3]), atol=1e-8)
    explorer = md.explore(equations, [1], t_end=1, params=params, sliders={k: (1, 3)})
    explorer.sliders["k"].value = 3
    assert_allclose(explorer.run.q[-1], np.cos(3), atol=1e-8)


def test_a_formula_may_switch():
    run = md.simulate(PUSHED, [0.5], [0], 2, {F: -sp.sign(x)})
    assert [event.time for event in run.events] == pytest.approx([1], abs=1e-10)
    assert_allclose(run.at([0.5, 1.5])[F], [-1, 1])


def test_a_wall_may_be_moved_by_a_formula_of_time():
    wall = md.Contact("wall", x - k)
    run = md.simulate(PUSHED, [1], [0], 2, {F: 0, k: t}, [wall])
    assert_allclose(run.qdot[-1], [2])


@pytest.mark.parametrize(
    ("L", "params", "message"),
    [
        (k * v**2, {k: 1 + t}, "k is a mass or a length"),
        (v**2 - k * x**2, {k: 1 + x**2}, "may hold time but not the state"),
        (v**2 - k * x**2, {k: gain, gain: 2 * k}, "circle"),
        (v**2 - k * x**2, {k: gain}, "no value for gain"),
        (v**2, {x: t}, "x is time or a coordinate"),
    ],
)
def test_a_formula_that_would_give_wrong_equations_is_refused(L, params, message):
    with pytest.raises(md.ModelError, match=message):
        md.simulate(md.euler_lagrange(L, [x]), [1], [0], 1, params)


def test_inputs_and_motions_that_cannot_be_linearized_are_named():
    with pytest.raises(md.ModelError, match="the input gain is not in the equations"):
        md.linearize(PUSHED, [0], inputs=[F, gain])
    with pytest.raises(md.ModelError, match="settle=False"):
        md.linearize(PUSHED, [0], {F: -v}, qdot=[1])
    tied = md.euler_lagrange(v**2 + y.diff(t) ** 2, [x, y], constraints=[x - y - k])
    with pytest.raises(md.ModelError, match=r"moves a constraint.*spring"):
        md.linearize(tied, [0, 0], inputs=[k])


def test_the_manuals_fit_finds_the_parameters_behind_noisy_data():
    assert_allclose(manual("control.md", "least_squares(")["fit"].x, [0.8, 0.15, 1], atol=5e-3)


@pytest.mark.parametrize(
    ("force", "count"), [(sp.sign(v), 1), (sp.Max(x, 0), 1), (v * abs(v), 0), (sp.Max(x, 1) - 1, 0)]
)
def test_linearizing_on_a_switch_gives_a_note_if_its_sides_differ(force, count):
    notes = md.linearize(PUSHED, [0], {F: -x - force}).notes
    assert len(notes) == count and all("on the switch" in note for note in notes)


def test_a_motors_voltage_is_an_input_when_its_current_is_a_state():
    circuit = z.diff(t) / 2 + z + v / 10 - F
    motor = md.euler_lagrange(v**2 / 200, [x, z], [z / 10 - v / 50, 0], (), [circuit])
    linear = md.linearize(motor, [0, 0], inputs=[F])
    assert_allclose(md.evaluate(linear.state, [x, z], [1, 2], [3, 4]), [1, 2, 3])
    assert_allclose(linear.A, [[0, 0, 1], [0, -2, -0.2], [0, 10, -2]], atol=1e-12)
    assert_allclose(linear.B, [[0], [2], [0]], atol=1e-12)


def test_the_integral_of_an_input_is_in_the_state():
    ramped = md.euler_lagrange(v**2 / 2, [x, z], [z - x, 0], (), [z.diff(t) - F])
    linear = md.linearize(ramped, [0, 0], inputs=[F])
    assert_allclose(np.c_[linear.A, linear.B], [[0, 0, 1, 0], [0, 0, 0, 1], [-1, 1, 0, 0]])


def test_quadratic_drag_in_the_plane_has_no_slope_at_rest():
    velocity = sp.Matrix([v, y.diff(t)])
    speed, L = sp.sqrt(velocity.dot(velocity)), (velocity.dot(velocity) - x**2 - y**2) / 2
    dragged = md.euler_lagrange(L, [x, y], -(speed + 0.5) * velocity + sp.Matrix([F, 0]))
    assert_allclose(md.linearize(dragged, [0, 0], inputs=[F]).damping, np.eye(2) / 2)
    with pytest.raises(md.ModelError, match="slope cannot be worked out"):
        md.linearize(md.euler_lagrange(L, [x, y], [-speed, 0]), [0, 0])


def test_a_run_gives_the_rate_of_a_formula():
    push = sp.Function("push")(t)
    run = md.simulate(md.euler_lagrange(v**2 / 2, [x], [push]), [1], [0], 2, {push: -x})
    assert_allclose(run[push.diff(t)], np.sin(run.t), atol=1e-9)


@pytest.mark.parametrize("one", [np.array([0.3]), np.array([[0.3]]), sp.Matrix([0.3])])
def test_an_array_with_one_entry_is_a_number(one):
    assert_allclose(md.simulate(PUSHED, {x: one}, [0], 1, {F: one}).q[-1], 0.45)
    with pytest.raises(md.ModelError, match="must be a finite real number"):
        md.simulate(PUSHED, [0], [0], 1, {F: np.array([0.3, 0.3])})


def test_a_point_of_a_splines_data_is_no_jump_for_linearize():
    points = np.linspace(0, 4, 9)
    track = y - md.spline(points, (points - 2) ** 2, x)
    bead = md.euler_lagrange((v**2 + y.diff(t) ** 2) / 2 - 9.81 * y, [x, y], [F, 0], [track])
    assert not md.linearize(bead, [2.1, 0], inputs=[F]).notes


@pytest.mark.parametrize("settle", [True, False])
@pytest.mark.parametrize(
    ("force", "slopes"),
    [
        (sp.sign(v) * sp.Min(3 * abs(v), 1), [0, 3]),
        (sp.sign(x) * (1 - sp.exp(-2 * abs(x))), [2, 0]),
        (sp.sign(v) * md.spline([0, 1, 2], [0, 2, 2], abs(v)), [0, 3]),
        (sp.sign(v) * (1 + abs(k * v)), [0, 3]),
        (sp.Piecewise((4 * v, v > 0), (2 * v, v < 0), (0, True)), [0, 3]),
        (sp.sign(x) * abs(v), [0, 0]),
    ],
)
def test_on_a_switch_the_slope_is_the_mean_of_its_two_sides(force, slopes, settle):
    linear = md.linearize(PUSHED, [0], {F: -k * x - force, k: 3}, settle=settle)
    assert_allclose(-linear.A[1], np.add([3, 0], slopes), atol=1e-12)


@pytest.mark.parametrize("u", [F, sp.Function("F")(t)])
@pytest.mark.parametrize(
    ("force", "slope", "count"),
    [
        (sp.Max(0, F), 0.5, 1),
        (sp.Piecewise((4 * F, F > 0), (2 * F, True)), 3, 1),
        (sp.sign(F) + F, 1, 1),
        (sp.sign(F) * sp.Min(3 * abs(F), 1), 3, 0),
        (F * abs(F), 0, 0),
        (F**2, 0, 0),
        (sp.tanh(1e6 * F), 1e6, 0),
    ],
)
def test_an_input_on_a_switch_gets_the_mean_slope_and_a_note(force, slope, count, u):
    mass = md.euler_lagrange((v**2 - x**2) / 2, [x], [force.subs(F, u)])
    linear = md.linearize(mass, [0], inputs=[u])
    assert_allclose(linear.B[:, 0], [0, slope], atol=1e-14)
    assert len(linear.notes) == count and all("slope jumps" in x for x in linear.notes)


def test_feedforward_may_use_the_second_rate_of_a_path_that_is_a_formula():
    path = sp.Function("path")(t)
    law = path.diff(t, 2) + 4 * (path - x)
    run = md.simulate(PUSHED, [0], [1], 3, {F: law, path: sp.sin(t)})
    assert_allclose(run.q[-1], np.sin(3), atol=1e-8)
    with pytest.raises(md.ModelError, match="has a switch"):
        md.simulate(PUSHED, [0], [1], 3, {F: law, path: sp.Min(t, 1)})


def test_the_integral_of_an_error_in_speed_is_a_state_of_its_own():
    car = md.euler_lagrange(v**2 / 2, [x, z], [F - v**2 / 10, 0], (), [z.diff(t) - (5 - v)])
    linear = md.linearize(car, [0, 0], {F: 2.5}, qdot=[5, 0], inputs=[F])
    assert_allclose(md.evaluate(linear.state, [x, z], [1, 2], [8, 4]), [1, 2, 3])
    assert_allclose(np.c_[linear.A, linear.B], [[0, 0, 1, 0], [0, 0, -1, 0], [0, 0, -1, 1]])


def test_a_second_order_filter_is_told_that_its_constraint_holds_an_acceleration():
    (x, z), t = md.coordinates("x z"), md.t
    law = z.diff(t, 2) + z.diff(t) + z - x
    filtered = md.euler_lagrange(x.diff(t) ** 2 / 2, [x, z], velocity_constraints=[law])
    with pytest.raises(md.ModelError, match="acceleration of z appears in a constraint"):
        md.simulate(filtered, [1, 0])


@pytest.mark.parametrize(("field_speed", "is_steady"), [(3, True), (2, False)])
def test_a_synchronous_motor_is_steady_only_in_step_with_its_field(field_speed, is_steady):
    motor = md.euler_lagrange(v**2 / 2, [x], forces=[4 * sp.sin(field_speed * t - x) - v])
    linear = md.linearize(motor, [-0.8], qdot=[3])
    assert_allclose(linear.A, [[0, 1], [-np.sqrt(7), -1]], atol=1e-8)
    assert (not linear.notes) == is_steady
