"""Models made with sympy.physics.mechanics carry over."""

import numpy as np
import pytest
import sympy as sp
import sympy.physics.mechanics as me

import me314 as md
from tests.reference import close
from tests.systems import G, chain

m, g = sp.symbols("m g")
PARAMS = {m: 2, g: G}
EXACT = md.simulate(chain(1), [1], [0], 2)


def particle_at(position):
    ground, origin = me.ReferenceFrame("N"), me.Point("O")
    origin.set_vel(ground, 0)
    point = origin.locatenew("P", position[0] * ground.x + position[1] * ground.y)
    bob = me.Particle("bob", point, m)
    bob.potential_energy = m * g * position[1]
    return ground, bob


def test_lagranges_method_with_a_constraint():
    x, y = q = me.dynamicsymbols("x y")
    ground, bob = particle_at(q)
    method = me.LagrangesMethod(
        me.Lagrangian(ground, bob), q, bodies=[bob], frame=ground, hol_coneqs=[x**2 + y**2 - 1]
    )
    run = md.simulate(md.from_sympy(method), [np.sin(1), -np.cos(1)], None, 2, PARAMS)
    close(run[x], np.sin(EXACT.q[:, 0]), 1e-8)
    assert "<svg" in md.animate(run).to_svg()


def test_lagranges_method_with_a_force_list():
    x, F = me.dynamicsymbols("x F")
    ground, bob = particle_at([x, 0])
    loads = [(bob.point, (F - 4 * x.diff()) * ground.x)]
    method = me.LagrangesMethod(me.Lagrangian(ground, bob), [x], loads, frame=ground)
    for eom, more in [
        (md.from_sympy(method, specified={F: 4}), {}),
        (md.from_sympy(method), {F: 4}),
    ]:
        run = md.simulate(eom, [0], [0], 2, PARAMS | more)
        close(run.qdot[:, 0], 1 - np.exp(-2 * run.t), 1e-9)


def test_kanes_method_with_a_dependent_coordinate():
    (x, y), (u, v) = q, speeds = me.dynamicsymbols("x y"), me.dynamicsymbols("u v")
    ground, bob = particle_at(q)
    bob.point.set_vel(ground, u * ground.x + v * ground.y)
    method = me.KanesMethod(
        *(ground, [x], [u], [x.diff() - u, y.diff() - v], [y], [x**2 + y**2 - 1], [v]),
        velocity_constraints=[x * u + y * v],
    )
    method.kanes_equations([bob], [(bob.point, -m * g * ground.y)])
    start = {x: np.sin(1), y: -np.cos(1)}, dict.fromkeys(speeds, 0)
    run = md.simulate(md.from_sympy(method), *start, 2, PARAMS)
    close(run[x], np.sin(EXACT.q[:, 0]), 1e-8)
    close(run.energy, 2 * EXACT.energy, 1e-7)
    assert run.audit().ok


def test_kanes_method_with_a_skate():
    q, u = me.dynamicsymbols("x y theta"), me.dynamicsymbols("u0:3")
    ground, bob = particle_at([*q[:2]])
    blade = ground.orientnew("B", "Axis", (q[2], ground.z))
    blade.set_ang_vel(ground, u[2] * ground.z)
    bob.point.set_vel(ground, u[0] * blade.x + u[1] * blade.y)
    along, across = (
        q[0].diff() * e.dot(ground.x) + q[1].diff() * e.dot(ground.y) for e in (blade.x, blade.y)
    )
    kinematics = [along - u[0], across - u[1], q[2].diff() - u[2]]
    method = me.KanesMethod(
        ground, q, [u[0], u[2]], kinematics, u_dependent=[u[1]], velocity_constraints=[u[1]]
    )
    inertia = (me.inertia(blade, 0, 0, 1), bob.point)
    method.kanes_equations([me.RigidBody("skate", bob.point, blade, m, inertia)], [])
    run = md.simulate(md.from_sympy(method), [0, -3, 0], {u[0]: 3, u[2]: 1}, 5, PARAMS)
    close(run[q[0] ** 2 + q[1] ** 2], 9, 1e-8)


@pytest.mark.parametrize("method", [me.KanesMethod, me.LagrangesMethod])
def test_a_system_of_joints(method):
    wall, rod = me.RigidBody("wall"), me.RigidBody("rod", mass=m)
    rod.central_inertia = me.inertia(rod.frame, 0, 0, 0)
    system = me.System.from_newtonian(wall)
    q = me.dynamicsymbols("q")
    speed = q.diff() if method is me.LagrangesMethod else None
    system.add_joints(me.PinJoint("pin", wall, rod, q, speed, child_point=rod.y, joint_axis=wall.z))
    system.apply_uniform_gravity(-g * wall.y)
    system.form_eoms(method)
    run = md.simulate(md.from_sympy(system), [1], [0], 2, PARAMS)
    close(run.q, EXACT.q, 1e-8)
    assert run.audit().ok
    assert "<svg" in md.animate(run).to_svg()
