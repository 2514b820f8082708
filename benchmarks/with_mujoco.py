"""The chains in MuJoCo, which is not symbolic and steps with RK4."""

import mujoco
import numpy as np

from benchmarks import problems
from benchmarks.measure import Solver


def chain(links: int, substeps: int) -> Solver:
    """Take ``substeps`` steps from one sample to the next."""
    samples = problems.times(problems.chain_end(links))
    link = '<joint axis="0 0 1"/><inertial pos="0 -1 0" mass="1" diaginertia="1e-14 1e-14 1e-14"/>'
    bodies = "<body>" + link + ('<body pos="0 -1 0">' + link) * (links - 1) + "</body>" * links
    option = f'<option timestep="{samples[1] / substeps}" integrator="RK4">'
    option += '<flag constraint="disable"/></option>'
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco>{option}<worldbody>{bodies}</worldbody></mujoco>"
    )
    data = mujoco.MjData(model)

    def solve(factor: float) -> np.ndarray:
        model.opt.gravity[:] = 0, -factor * problems.GRAVITY, 0
        mujoco.mj_resetData(model, data)
        data.qpos[:], q = problems.chain_start(links), np.zeros((len(samples), links))
        q[0] = data.qpos
        for row in q[1:]:
            mujoco.mj_step(model, data, substeps)
            row[:] = data.qpos
        return q

    return solve
