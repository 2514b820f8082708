import numpy as np
import pytest

import me314 as md
from me314 import examples
from tests.reference import cases, close, each_case


@pytest.fixture(scope="module")
def pendulum(both_paths):
    return examples.spatial_pendulum()


def simulate(pendulum, case, **options):
    params = dict(case["parameters"])
    params[f"c_{params.pop('friction_model')}"] = params.pop("friction")
    speeds = dict(zip(pendulum.equations.u, case["start"]["u"], strict=True))
    return pendulum.simulate(params, q0=case["start"]["q"], qdot0=speeds, **options)


@each_case("pendulum_3d")
def test_motion_energies_and_support_force(pendulum, case):
    eom, tolerance, run = pendulum.equations, case["tolerance"], simulate(pendulum, case)
    gravity = md.gravity_potential(eom.bodies, eom.loads[0].vector)
    centres = [pendulum.frames[f"ball {i}"].position for i in range(3)]
    for sample in case["expected"]["at"]:
        state = run.at(sample["t"])
        for ours, name in (
            (state.q, "q"),
            (state.qdot, "q_dot"),
            (state[eom.u], "u"),
            (state[centres], "ball_centres"),
        ):
            close(ours, sample[name], tolerance["state"])
        energies = [
            state.kinetic_energy,
            state[gravity],
            state.potential_energy - state[gravity],
            state.energy,
        ]
        close(
            energies,
            [sample[x] for x in ("kinetic", "potential", "spring", "total")],
            tolerance["energy"],
        )
        close(state[eom.u.diff(md.t)], sample["u_dot"], tolerance["force"])
        close(
            state.reaction(pendulum.frames["rod 0"]).force,
            sample["support_force"],
            tolerance["force"],
        )
    close(
        [e.time for e in run.events],
        [c["t"] for c in case["expected"]["contacts"]],
        tolerance["time"],
    )


@pytest.mark.parametrize("method", [None, "Radau"])
def test_energy_holds_at_a_tight_tolerance(pendulum, method):
    run = simulate(
        pendulum, cases("pendulum_3d")["balls_collide"], rtol=1e-11, method=method, t_end=1
    )
    assert np.ptp(run.energy) < 1e-9 * run.kinetic_energy.max()


def test_the_symbolic_working_is_what_is_simulated():
    pendulum = examples.spatial_pendulum()
    eom, state = (
        pendulum.equations,
        simulate(pendulum, cases("pendulum_3d")["friction_relative"]).at(1.5),
    )
    assert eom.partial_velocities.shape == (36, 9)
    close(state[eom.Fr], -state[eom.Fr_star], 1e-8)
    close(state[list(eom.kinematic_equations.values())], state.qdot, 1e-12)
