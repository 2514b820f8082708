import dataclasses

import numpy as np
import pytest
import sympy as sp

import me314 as md
from me314 import examples
from tests.reference import close, each_case


@pytest.fixture(scope="module")
def swimmer(both_paths):
    """The swimmer, with the unphysical springs that push on only one link."""
    example = examples.swimmer()
    eom, (k, b) = example.equations, sp.symbols("k_one_sided b_one_sided")
    one_sided = []
    for i in (1, 2):
        bend = eom.q[i] - eom.q[i - 1]
        moment = (k * bend + b * bend.diff(md.t)) * sp.Symbol(f"L_{i}") / 2
        one_sided.append(md.Torque(example.frames[f"link {i}"], moment))
    return dataclasses.replace(
        example, equations=md.virtual_work(eom.bodies, eom.q, [*eom.loads, *one_sided])
    )


def values(case):
    given = case["parameters"]
    params = {name: given.get(name, 0) for name in ("g", "k", "b", "k_one_sided", "b_one_sided")}
    params |= {"A_square": given.get("square_amplitude", 0), "f_square": given.get("square_hz", 0)}
    for ours, theirs in {
        "L": "L",
        "W": "W",
        "m": "M",
        "A": "sine_amplitude",
        "w": "sine_omega",
    }.items():
        params |= {f"{ours}_{i}": value for i, value in enumerate(given.get(theirs, [0] * 3), 1)}
    return params


@each_case("three_link", lambda case: "t" not in case["expected"])
def test_matrices_at_an_instant(swimmer, case):
    eom, start, params = swimmer.equations, case["start"], values(case)
    expected, state = case["expected"], (start["q"], start["qdot"], start["t"], params)
    close(eom.accelerations(*state), expected["qddot"], case["tolerance"])
    mass = md.evaluate(eom.mass_matrix, eom.q, *state)
    close(mass, expected["mass_matrix"], case["tolerance"])
    close(
        np.linalg.solve(mass, md.evaluate(eom.forcing, eom.q, *state)),
        expected["qddot"],
        case["tolerance"],
    )
    if "jacobian" in expected:
        close(md.evaluate(eom.jacobian, eom.q, *state), expected["jacobian"], case["tolerance"])


@each_case("three_link", lambda case: "t" in case["expected"])
def test_motion(swimmer, case):
    expected, start = case["expected"], case["start"]
    run = swimmer.simulate(
        values(case), q0=start["q"], qdot0=start["qdot"], t_end=expected["t"][-1]
    )
    for i, (time, tolerance) in enumerate(zip(expected["t"], case["tolerance"], strict=True)):
        state = run.at(time)
        if "th1" in expected:
            close(state.q[0], expected["th1"][i], tolerance)
            continue
        for name in ("q", "qdot", "energy"):
            close(getattr(state, name), expected[name][i], tolerance)
    if "energy" in expected:
        work = expected["motor_work"][-1] + expected["other_work"][-1]
        close(run.audit().work[-1], work, case["tolerance"][-1])


def test_the_working_has_the_textbook_shapes():
    links = examples.swimmer()
    eom, tau = links.equations, sp.symbols("tau1:4")
    frames = [md.world, *(links.frames[f"link {i}"] for i in (1, 2, 3))]
    motors = [md.Torque(frames[i + 1], tau[i], reaction=frames[i]) for i in range(3)]
    eom = md.virtual_work(eom.bodies, eom.q, motors)
    assert [x.shape for x in (eom.jacobian, eom.M, eom.D, eom.G)] == [
        (18, 3),
        (18, 18),
        (18, 18),
        (18, 1),
    ]
    assert eom.G.todok() == {(11, 0): tau[0] - tau[1], (14, 0): tau[1] - tau[2], (17, 0): tau[2]}
    assert md.generalized_forces(motors, eom.q) == sp.Matrix(tau)
