"""A random tree of bodies, built twice from one seed: with me314, and with SymPy's mechanics."""

import numpy as np
import sympy as sp
import sympy.physics.mechanics as me

import me314 as md

t = md.t


def along(frame, parts):
    return sum((x * axis for x, axis in zip(parts, frame, strict=True)), me.Vector(0))


class Tree:
    """Hinges and sliders about any axis, with full inertias, forces, motors and a spring."""

    def __init__(self, seed, count, planar=False):
        self.random, self.planar = np.random.default_rng(seed), planar
        self.q, self.u = md.coordinates(f"q0:{count}"), md.coordinates(f"u0:{count}")
        self.ground, origin = me.ReferenceFrame("N"), me.Point("O")
        origin.set_vel(self.ground, 0)
        self.gravity = self.vector()
        self.bodies, self.loads, self.their_bodies, self.their_loads = [], [], [], []
        self.places = [(md.world, self.ground, origin)]
        for coordinate, speed in zip(self.q, self.u, strict=True):
            self.add_body(self.places[self.random.integers(len(self.places))], coordinate, speed)
        self.add_spring(self.places[0], self.places[-1])

    def vector(self):
        return (self.random.uniform(-1, 1, 3) * [1, 1, not self.planar]).round(2).tolist()

    def add_body(self, place, q, u):
        (parent, their_parent, joint), offset, centre = place, self.vector(), self.vector()
        axis = [0, 0, 1] if self.planar else np.eye(3, dtype=int)[self.random.integers(3)].tolist()
        if self.random.random() < 0.25:
            slide = self.vector()
            frame, turned = parent.translate(*(q * x for x in slide)), their_parent
            hinge = joint.locatenew("H", q * along(turned, slide))
            hinge.set_vel(turned, u * along(turned, slide))
            hinge.v1pt_theory(joint, self.ground, turned)
        else:
            frame = parent.translate(*offset).rotate(q, axis)
            turned = their_parent.orientnew(f"A{q.name}", "Axis", (q, along(their_parent, axis)))
            turned.set_ang_vel(their_parent, u * along(their_parent, axis))
            hinge = joint.locatenew("H", along(their_parent, offset))
            hinge.v2pt_theory(joint, self.ground, their_parent)
        point = hinge.locatenew("C", along(turned, centre))
        point.v2pt_theory(hinge, self.ground, turned)
        frame, mass = frame.translate(*centre), round(self.random.uniform(0.5, 2), 2)
        root = self.random.uniform(-0.5, 0.5, (3, 3)).round(1)
        J = root @ root.T + 0.1 * np.eye(3)
        dyadic = me.inertia(turned, *J.diagonal(), J[0, 1], J[1, 2], J[2, 0])
        force, torque = self.vector(), [x * sp.sin(t) for x in [*self.vector()[:2], 1]]
        self.bodies.append(md.Body(frame, mass, J))
        self.loads += [md.Force(frame, force, "body"), md.Torque(frame, torque, reaction=parent)]
        self.their_bodies.append(me.RigidBody("B", point, turned, mass, (dyadic, point)))
        self.their_loads += [
            (point, along(turned, force) + mass * along(self.ground, self.gravity)),
            (turned, along(self.ground, torque)),
            (their_parent, -along(self.ground, torque)),
        ]
        self.places.append((frame, turned, point))

    def add_spring(self, a, b):
        self.loads.append(md.SpringDamper(a[0], b[0], stiffness=3, damping=0.4, rest_length=0.2))
        span = b[2].pos_from(a[2])
        length = span.magnitude()
        tension = 3 * (length - 0.2) + 0.4 * b[2].vel(self.ground).dot(span) / length
        self.their_loads.append((b[2], -tension * span / length))

    def oracle(self):
        kinematics = [x.diff(t) - u for x, u in zip(self.q, self.u, strict=True)]
        method = me.KanesMethod(self.ground, self.q, self.u, kinematics)
        method.kanes_equations(self.their_bodies, self.their_loads)
        return method

    def derivations(self):
        bodies, q, loads = self.bodies, self.q, [md.Gravity(self.gravity), *self.loads]
        L = md.kinetic_energy(bodies) - md.gravity_potential(bodies, self.gravity)
        rates = [x.diff(t) for x in q]
        speeds = {
            u: (2 + sp.cos(q[0])) * rates[i] + sp.sin(q[-1]) * sum(rates[:i]) + t
            for i, u in enumerate(self.u)
        }
        return [
            md.euler_lagrange(L, q, md.generalized_forces(self.loads, q)),
            md.virtual_work(bodies, q, loads),
            md.project(bodies, q, loads),
            md.kane(bodies, q, loads, speeds),
        ]
