"""Small systems to draw, each built once."""

from functools import cache
from types import SimpleNamespace

import sympy as sp

import me314 as md

G = 9.81


@cache
def pendulum():
    """A pendulum of length l, whose bob meets a wall at x = 0.5."""
    (theta,) = q = md.coordinates("theta")
    l = sp.Symbol("l", positive=True)
    bob = md.world.rotate(theta).translate(0, -l)
    eom = md.virtual_work([md.Body(bob, mass=1)], q, [md.Gravity((0, -G))])
    wall = md.Contact("wall", 0.5 - bob.position[0], restitution=0.8)
    start = {"q0": [-1.2], "qdot0": [0], "t_end": 4, "params": {l: 1}}
    run, free = md.simulate(eom, **start, contacts=[wall]), md.simulate(eom, **start)
    shapes = [md.Rod(md.world, bob), md.Disc(bob, 0.1, color="#ff0000")]
    return SimpleNamespace(**locals())


@cache
def jack():
    """The jack in a box that is pushed along x. Its contacts do not say where they touch."""
    q = md.coordinates("x_j y_j theta_j x_b y_b theta_b")
    cross = md.world.translate(q[0], q[1]).rotate(q[2])
    box = md.world.translate(q[3], q[4]).rotate(q[5])
    bodies = [md.Body(cross, 4, 1), md.Body(box, 100, 625)]
    tips = [cross.translate(x, y) for x, y in ((0.5, 0), (0, 0.5), (-0.5, 0), (0, -0.5))]
    contacts = [
        md.Contact(f"tip {i} wall {j}", 2.5 - sign * tip.relative_to(box).position[axis])
        for i, tip in enumerate(tips)
        for j, (axis, sign) in enumerate(((0, 1), (1, 1), (0, -1), (1, -1)))
    ]
    eom = md.virtual_work(bodies, q, [md.Force(box, (500 * sp.sin(md.t), 0))])
    run = md.simulate(eom, [0, 0, 0.3, 0, 0, 0], [0, 1, 0, 0, 0, 0], 10, contacts=contacts)
    arms = [md.Rod(tips[0], tips[2]), md.Rod(tips[1], tips[3])]
    shapes = [md.Box(box, 5, hollow=True), *arms, *(md.Disc(tip, 0.1) for tip in tips)]
    return SimpleNamespace(**locals())


@cache
def chain(links, axes="z"):
    """The frames of a chain of unit links, which turn about the axes in turn."""
    q = md.coordinates(f"q:{links}")
    joints = [md.world]
    for i, angle in enumerate(q):
        joints.append(joints[-1].rotate(angle, axes[i % len(axes)]).translate(0, -1))
    return q, joints
