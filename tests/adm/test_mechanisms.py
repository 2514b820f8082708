import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ellipk

import me314 as md
from me314.adm import Settings
from tests.adm.models import body, build, example, part, pivot
from tests.reference import close, each_case

CENTRES = {"sP1": [0, 0], "sP2": [0, 0]}


@pytest.fixture(scope="module", autouse=True)
def interpreted():
    """These runs are too short to repay compiling."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ME314_FAST", "0")
        yield


def five_bar(case):
    """Write the shipped linkage with the start, the motors and the friction of a case."""
    p, start = case["parameters"], case["start"]
    guess = case["expected"]["at"][0] if "at" in case["expected"] else {"q": start["q"] + [0, 3]}
    angles, spins = np.array(guess["q"]), np.array(guess.get("q_dot", [0] * 4))
    links = np.array([p[f"L{i}"] for i in (1, 2, 3, 4)]) * np.exp(1j * angles)
    places = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [2, 0, 1, 0], [0, 2, 0, 1]]) / 2
    centres, speeds = places @ links + [0, p["L5"]] * 2, places @ (1j * spins * links)
    file = json.loads(example("five_bar"))
    for link, r, v, phi, omega in zip(file["bodies"], centres, speeds, angles, spins, strict=True):
        link |= {"q0": [r.real, r.imag, phi], "qd0": [v.real, v.imag, float(omega)]}
    motors = [f"{p['tau1']}*sin({p['omega1']}*t)", f"{p['tau2']}*cos({p['omega2']}*t)"]
    slack = {"k": 0, "theta0": 0, "fun": 0}
    forces = [part("Torque", i, fun=motors[i - 1]) for i in (1, 2)]
    forces += [part("RSDA1", i, c=p["c_ground"], **slack) for i in (1, 2)]
    forces += [part("RSDA2", *ends, c=p["c_pin"], **slack) for ends in ((1, 3), (2, 4), (3, 4))]
    file["forces"] = [{"id": i, **force} for i, force in enumerate(forces)]
    return md.parse_adm(json.dumps(file))


@each_case("five_bar", lambda case: "at" in case["expected"])
def test_five_bar(case):
    model, samples, tolerance = five_bar(case), case["expected"]["at"], case["tolerance"]
    run = model.simulate(samples[-1]["t"] or 0.01, rtol=1e-11)
    assert run.notes == [] and run.degrees_of_freedom == 2
    for sample in samples:
        state = run.at(sample["t"])
        close(state.q[2::3], sample["q"], tolerance["state"])
        close(state.qdot[2::3], sample["q_dot"], tolerance["state"])
        close(state[model.frames[3].point(0.4, 0)][:2], sample["C"], tolerance["state"])
        close(state.energy, sample["total"], tolerance["energy"])
        close(state.qddot[2::3], sample["q_ddot"], tolerance["force"])
        close(state.reaction("tip").force[:2], sample["pin_force"], tolerance["force"])


@each_case("five_bar", lambda case: "error" in case["expected"])
def test_five_bar_whose_cranks_are_held_where_it_cannot_close(case):
    file = json.loads(five_bar(case).to_text())
    for i, angle in enumerate(case["start"]["q"], 1):
        file["constraints"].append({"id": 10 + i, **part("AbsoluteAngle", i, fun=angle)})
    singular = case["expected"]["error"] == "singular_pose"
    message = "singular" if singular else r"cannot be assembled: \w+ .*line \d+\) stays"
    with pytest.raises(md.ModelError, match=message):
        md.parse_adm(json.dumps(file)).simulate(1)


@pytest.fixture(scope="module")
def crank():
    return md.read_adm(md.adm.EXAMPLES["slider_crank"]).simulate()


def test_slider_crank_follows_its_closed_form(crank):
    assert crank.notes == [] and crank.degrees_of_freedom == 0
    close(crank.t, np.linspace(0, 2, 401), 1e-15)  # from the analysis file beside it
    r, l, omega = 0.2, 0.6, 2 * np.pi
    s, c = np.sin(omega * crank.t), np.cos(omega * crank.t)
    root = np.sqrt(l**2 - (r * s) ** 2)
    close(crank["x3"], r * c + root, 1e-9)
    close(crank["x3_dot"], -omega * r * s * (1 + r * c / root), 1e-8)
    bend = r * c + r**2 * (c**2 - s**2) / root + r**4 * (s * c) ** 2 / root**3
    close(crank["x3_ddot"], -(omega**2) * bend, 1e-7)


def test_the_motor_supplies_the_energy(crank):
    power = crank[crank.equations.energy.diff(md.t)]
    close(crank.effort("motor") * 2 * np.pi, power, 1e-7)
    close(crank.reaction("motor").moment[:, 2], crank.effort(7), 1e-12)


def assert_newton_and_euler(run):
    """Each body's applied forces and reactions make its acceleration."""
    model, state = run.model, run.at(0.3)
    applied = model.generalized_forces(0.3, state.q, state.qdot)
    for link, acceleration in zip(model.bodies, state.qddot.reshape(-1, 3), strict=True):
        total = applied[link.id]
        for x in (x for x in model.constraints if link.id in x.bodies):
            push = state.reaction(x, link.id)
            point = x.ends(model.frames)[x.bodies.index(link.id)]
            arm = state[point.position - model.frames[link.id].position]
            total = total + push.force + push.moment + np.cross(arm, push.force)
        close(total, acceleration * (link.mass, link.mass, link.jbar), 1e-8)


def test_reactions_by_name(crank):
    assert_newton_and_euler(crank)
    on_rod, on_slider = crank.reaction("wrist pin"), crank.reaction("wrist pin", body="slider")
    close(on_rod.force, -on_slider.force, 1e-12)
    close(on_slider.force[:, 0], 2 * crank["x3_ddot"], 1e-8)
    close(on_rod.moment, 0, 1e-12)
    for ask, message in [
        (lambda: crank.reaction("wrist pn"), "did you mean wrist pin"),
        (lambda: crank.reaction("wrist pin", body=1), "acts on body 2 and 3"),
        (lambda: crank.effort("wrist pin"), "drives nothing"),
    ]:
        with pytest.raises(md.ModelError, match=message):
            ask()


def test_pendulum_has_the_period_of_its_elliptic_integral():
    period = 4 * ellipk(0.5) / np.sqrt(1.5 * 9.81)
    run = md.read_adm(md.adm.EXAMPLES["pendulum"]).simulate(period)
    close(run.at([period / 2, period])["phi1"], [-np.pi, 0], 1e-8)
    close(run.at(period / 4).effort("pivot y"), 2.5 * 2 * 9.81, 1e-7)


def test_spring_mass_settles_to_its_forced_response():
    run = md.read_adm(md.adm.EXAMPLES["spring_mass"]).simulate(40, t_eval=[39, 40])
    close(run["x1"], 1 + (4 * np.exp(3j * run.t) / (50 - 2 * 9 + 6j)).imag, 1e-7)


def test_a_bead_flies_out_along_a_spinning_rod():
    slide = part("TranslationalJoint", 1, 2, sP1=[-1, 0], sP2=[0, 0], vP1=[3, 0], vP2=[0, -2])
    joints = [*pivot(1), part("AbsoluteAngle", 1, fun="2*t"), slide]
    run = build([body(qd0=(0, 0, 2)), body((1, 0, np.pi / 2), (0, 2, 2))], joints).simulate(1)
    close(np.hypot(run["x2"], run["y2"]), np.cosh(2 * run.t), 1e-8)
    close(run.effort(3), 4 * np.sinh(4 * run.t), 1e-6)
    assert_newton_and_euler(run)


def test_a_pinion_drives_its_rack():
    mesh = part("RackPinion", 1, 2, sQ1=[-2, 0], theta1=0, theta2="3*pi/2", R2=0.5, **CENTRES)
    joints = [*pivot(2), part("AbsoluteAngle", 1, fun=0), mesh, part("AbsoluteAngle", 2, fun="t^2")]
    run = build([body((2, 0.5, 0), mass=3), body(jbar=2)], joints).simulate(1)
    assert run.notes == []
    close(run["x1"], 2 - 0.5 * run.t**2, 1e-9)
    close(run.effort(5), 2 * (2 + 3 * 0.5**2), 1e-8)
    assert_newton_and_euler(run)


def test_distances_and_relative_drivers():
    joints = [
        part("AbsoluteDistance", 1, sP1=[0, 0], sPground=[1, 1], fun=2),
        part("RelativeX", 1, 2, fun="1+t^2", **CENTRES),
        part("RelativeY", 1, 2, fun="-t^2", **CENTRES),
        part("RelativeAngle", 1, 2, fun="t^2"),
        part("RelativeDistance", 2, 3, sP1=[0.1, 0], sP2=[0, 0], fun="2-cos(t)"),
    ]
    model = build([body((3, 1, 0)), body((4, 1, 0)), body((5.1, 1, 0))], joints, gravity=(0, -9))
    run = model.simulate(1)
    close(np.hypot(run["x1"] - 1, run["y1"] - 1), 2, 1e-9)
    close(run.q[:, 3:6] - run.q[:, :3], np.outer(run.t**2, [1, -1, 1]) + np.eye(3)[0], 1e-9)
    link = run[model.frames[3].position - model.frames[2].point(0.1, 0)]
    close(np.linalg.norm(link, axis=1), 2 - np.cos(run.t), 1e-9)
    assert_newton_and_euler(run)


def test_a_rough_start_is_assembled_and_the_move_is_told(capsys):
    run = build([body((0.03, 0.04, 1), (1, 0, 2))], pivot(1)).simulate(1)
    close([run.q[0], run.qdot[0]], [[0, 0, 1], [0, 0, 2]], 1e-12)
    assert "q0 did not meet the constraints, so it was moved by 0.05" in capsys.readouterr().out
    assert "qdot0 did not meet" in run.summary()


def test_coordinates_follow_the_files_order_and_a_start_can_be_changed():
    model = build([body((1, 2, 3), id=9), body((4, 5, 6), id=0)])
    close(model.simulate(1).q[-1], [1, 2, 3, 4, 5, 6], 0)
    close(model.simulate(1, q0={0: (7, 8, 9)}, qdot0={"x9": 1}).q[-1], [2, 2, 3, 7, 8, 9], 1e-12)


def test_a_short_pulse_is_not_stepped_over():
    run = build([body()], [], [part("Torque", 1, fun="100*(t>5)*(t<5.01)")]).simulate(10)
    close(run["phi1"][-1], 4.995, 1e-9)


def test_a_driver_that_goes_too_far_stops_with_the_motion_so_far():
    joints = [*pivot(1, (-1, 0)), part("AbsoluteY", 1, sP1=[0, 0], fun="t", name="jack")]
    with pytest.raises(md.SimulationError) as caught:
        build([body((1, 0, 0), (0, 1, 1))], joints, gravity=(0, -1)).simulate(2)
    assert caught.value.time == pytest.approx(1, abs=1e-4)
    close(caught.value.trajectory.at(0).effort("jack"), 1, 1e-9)


def test_kinematics_needs_every_freedom_driven():
    with pytest.raises(md.ModelError, match="1 degree of freedom left"):
        md.parse_adm(example("pendulum")).simulate(acf=Settings("Kinematics"))


def test_models_past_a_limit_are_refused_before_deriving():
    model = build([body((1e300, 0, 0))])
    many = tuple(replace(model.bodies[0], id=i) for i in range(501))
    with pytest.raises(md.ModelError, match=r"(?s)q0 above the limit.*limit is 500"):
        replace(model, bodies=many).simulate(1)


def test_analysis_files(tmp_path):
    path = tmp_path / "a.acf"
    path.write_text('Run 2\n{“Simulation”: "dynamics", tend: 1/2, "stepSize": 1e-3,}', "utf-16")
    assert md.adm.read_acf(path) == Settings("Dynamics", 0.5, 0.001)
    run = build([body()]).simulate(acf=path)
    assert len(run.t) == 501 and np.diff(run.step_times).max() < 0.0010001
    path.write_text('{"simulation": "Dinamics",\n"tend": -1,\n"outputSteps": 1e9}', "utf-8")
    with pytest.raises(md.ModelError, match=r"(?s)line 1.*mean Dynamics.*line 2.*positive.*line 3"):
        md.adm.read_acf(path)
