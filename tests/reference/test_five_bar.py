import numpy as np
import pytest

import me314 as md
from me314 import examples
from tests.reference import close, each_case


@pytest.fixture(scope="module")
def linkage(both_paths):
    return examples.five_bar()


def simulate(linkage, case, t_end):
    start = case["start"]
    guess = [-1, -2] if start["branch"] < 0 else [1, 2]
    return linkage.simulate(
        case["parameters"], q0=start["q"] + guess, qdot0=start["q_dot"], t_end=t_end
    )


@each_case("five_bar", lambda case: "at" in case["expected"])
def test_motion_and_forces(linkage, case):
    eom, samples, tolerance = linkage.equations, case["expected"]["at"], case["tolerance"]
    run = simulate(linkage, case, samples[-1]["t"] or 0.1)
    assert run.notes == []
    for sample in samples:
        state = run.at(sample["t"])
        close(state.q, sample["q"], tolerance["state"])
        close(state.qdot, sample["q_dot"], tolerance["state"])
        close(state[linkage.frames["C"].position][:2], sample["C"], tolerance["state"])
        energies = [state.kinetic_energy, state.potential_energy, state.energy]
        close(
            energies,
            [sample[name] for name in ("kinetic", "potential", "total")],
            tolerance["energy"],
        )
        close(state.qddot, sample["q_ddot"], tolerance["force"])
        close(state.reaction(eom.pins[0]).force[:2], sample["pin_force"], tolerance["force"])
        projected = np.linalg.solve(state[eom.mass_matrix], state[eom.forcing])
        close(projected, sample["q_ddot"][:2], tolerance["force"])
        if "B" in sample:
            close(state[eom.B], sample["B"], tolerance["state"])
            close(state[eom.mass_matrix], sample["mass_matrix"], tolerance["state"])
    assert run.audit().ok


@each_case("five_bar", lambda case: "error" in case["expected"])
def test_impossible_starts_are_refused(linkage, case):
    singular = case["expected"]["error"] == "singular_pose"
    with pytest.raises(md.ModelError, match="singular" if singular else "cannot be assembled"):
        simulate(linkage, case, 1)


def test_the_ground_pivots_carry_the_whole_linkage(linkage):
    run, eom = linkage.simulate(t_end=1), linkage.equations
    pivots = [run.reaction(linkage.frames[f"link {i}"]) for i in (1, 2)]
    momentum = sum(
        (body.mass * body.frame.velocity for body in eom.bodies[1:]),
        eom.bodies[0].mass * eom.bodies[0].frame.velocity,
    )
    weight = np.array([0, -4.5 * 9.81, 0])
    close(pivots[0].force + pivots[1].force + weight, run[momentum.diff(md.t)], 1e-8)
    close([pivot.moment for pivot in pivots], 0, 1e-8)
    assert eom.degrees_of_freedom(linkage.q0, params=linkage.params) == 2
