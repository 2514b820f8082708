"""Small systems that several test files use."""

import numpy as np
import sympy as sp

import me314 as md

G = 9.81
t = md.t
x, y, theta = md.coordinates("x y theta")
xd, yd, thetad = (coordinate.diff(t) for coordinate in (x, y, theta))


def falling(**options):
    return md.euler_lagrange(yd**2 / 2 - G * y, [y], **options)


def slider(force, potential=0):
    return md.euler_lagrange(xd**2 / 2 - potential, [x], forces=[force])


def particle(gravity=G, **options):
    return md.euler_lagrange((xd**2 + yd**2) / 2 - gravity * y, [x, y], **options)


def polygon(corners, inertia, gravity=G):
    """A free planar body of unit mass, and the frames of its corners."""
    frame = md.world.translate(x, y).rotate(theta)
    body = md.Body(frame, 1, inertia)
    eom = md.virtual_work([body], [x, y, theta], [md.Gravity((0, -gravity))])
    return eom, [frame.translate(*corner) for corner in corners]


def beads(count, gravity=0):
    """Unit masses on a line."""
    q = md.coordinates(f"s0:{count}")
    return md.euler_lagrange(sum(s.diff(t) ** 2 / 2 - gravity * s for s in q), q)


def chain(count):
    """A planar pendulum of unit point masses and lengths, in relative angles from hanging."""
    q, frame, bodies = md.coordinates(f"a0:{count}"), md.world, []
    for angle in q:
        frame = frame.rotate(angle).translate(0, -1)
        bodies.append(md.Body(frame, 1))
    L = md.kinetic_energy(bodies) - md.gravity_potential(bodies, (0, -G))
    return md.euler_lagrange(L, q, bodies=bodies)


def four_bar(
    crank, coupler, rocker, base, loads=lambda links: [md.Gravity((0, -G))], independent=0
):
    q = md.coordinates("crank coupler rocker")
    first = md.world.rotate(q[0])
    links = [
        first,
        first.translate(crank, 0).rotate(q[1] - q[0]),
        md.world.translate(base, 0).rotate(q[2]),
    ]
    bodies = [
        md.Body(link.translate(length / 2, 0), length, length**3 / 12)
        for link, length in zip(links, (crank, coupler, rocker), strict=True)
    ]
    pin = md.Pin(links[1].translate(coupler, 0), links[2].translate(rocker, 0))
    return md.project(bodies, q, loads(links), [pin], independent=[q[independent]])


def parallelograms(count, gravity=G):
    """IFToMM's N four-bars: the equations, and the cranks' angles."""
    cranks, couplers = md.coordinates(f"a0:{count + 1}"), md.coordinates(f"b0:{count}")
    frames = [md.world.translate(i, 0).rotate(a) for i, a in enumerate(cranks)]
    tips = [frame.translate(1, 0) for frame in frames]
    frames += [tips[i].rotate(b - cranks[i]) for i, b in enumerate(couplers)]
    pins = [md.Pin(frames[count + i].translate(1, 0), tips[i]) for i in range(1, count + 1)]
    rods = [md.Body(frame.translate(0.5, 0), 1, 1 / 12) for frame in frames]
    return md.virtual_work(rods, [*cranks, *couplers], [md.Gravity((0, -gravity))], pins), cranks


def times(run, kind):
    return np.array([event.time for event in run.events if event.kind == kind])


def symbols(names):
    return sp.symbols(names, positive=True)
