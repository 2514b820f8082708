"""A sketch of a model for which no shapes were given, from its bodies, loads and contacts."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from me314.arguments import as_list
from me314.bodies import Body
from me314.errors import ModelError
from me314.frames import Frame, world
from me314.loads import Force, Load, SoftContact, SpringDamper
from me314.viz.connectors import Damper, Pivot, Spring, Wall
from me314.viz.contacts import find_planes
from me314.viz.markers import Arrow, Axes
from me314.viz.marks import CYCLE
from me314.viz.shapes import Box, Disc, Rod, Shape, Sphere
from me314.viz.stage import Stage

ROD_LIKE = (0.9, 1.5)  # A link's inertia over a uniform rod's, within which it is drawn as one.


def as_shapes(things: Any, stage: Stage) -> list[Shape]:
    """Return shapes for any nest of shapes, frames, bodies and loads; or for None, the model's."""
    contacts: tuple[Any, ...] = ()
    pins: list[Any] = []
    if things is None and (equations := stage.run.equations) is not None:
        contacts, pins = stage.run.contacts, list(equations.pins.values())
        things = [equations.bodies, equations.loads]
    things = [] if things is None else list(_flatten(things))
    bodies = [thing for thing in things if isinstance(thing, Body)]
    holders = [*pins, *(thing for thing in things if isinstance(thing, Force | SpringDamper))]
    held = [getattr(x, end) for x in holders for end in ("a", "b", "frame") if hasattr(x, end)]
    soft = [load for load in things if isinstance(load, SoftContact)]
    balls = {end: load.distance / 2 for load in soft for end in (load.a, load.b)}
    shapes = _bodies(bodies, contacts, held, balls, stage)
    for thing in things:
        if isinstance(thing, Shape):
            shapes.append(thing)
        elif isinstance(thing, Load):
            shapes += _load(thing, stage)
        elif isinstance(thing, Frame) or getattr(thing, "shape", None) == (4, 4):
            shapes.append(Axes(thing))
        elif not isinstance(thing, Body):
            hint = "; call it with its frames" if isinstance(thing, type) else ""
            raise ModelError(f"{thing!r:.50} is not a shape, a frame, a body or a load{hint}")
    return shapes


def _flatten(things: Any) -> Iterator[Any]:
    if isinstance(things, dict):
        things = [x.named(str(name)) if isinstance(x, Frame) else x for name, x in things.items()]
    if hasattr(things, "shape") or isinstance(things, str) or not np.iterable(things):
        yield things
    else:
        for thing in as_list(things):
            yield from _flatten(thing)


def _load(load: Load, stage: Stage) -> list[Shape]:
    if isinstance(load, Force):
        return [Arrow(load.frame, load.vector, axes=load.axes)]
    if not isinstance(load, SpringDamper):
        return []
    anchors = _pivots(load.a, load.b, stage, upright=False)
    if load.damping == 0 or load.stiffness == 0:
        return [(Spring if load.damping == 0 else Damper)(load.a, load.b), *anchors]
    aside = 0.08 * _distance(load.a, load.b, stage).mean()
    return [
        Spring(load.a, load.b, width=1.2 * aside, offset=aside),
        Damper(load.a, load.b, width=aside, offset=-aside),
        *anchors,
    ]


def _bodies(
    bodies: list[Body],
    contacts: tuple[Any, ...],
    held: list[Frame],
    balls: dict[Frame, Any],
    stage: Stage,
) -> list[Shape]:
    """Draw the bodies, with arms out to where they touch things and to where they are held."""
    tips = list({id(c.at): c.at for c in contacts if isinstance(c.at, Frame)}.values())
    frames = [*(body.frame for body in bodies), *tips]
    walls, walled, touching = (
        _walls(bodies, frames, stage) if contacts and bodies else ([], set(), set())
    )
    links = _links([*frames, *held], stage)
    solids: list[Shape] = []
    masses: list[Shape] = []
    for body, color in zip(bodies, cycle(CYCLE)):
        mass = stage.number(body.mass, "mass")
        moments = np.array([stage.number(moment, "inertia") for moment in body.inertia.diagonal()])
        gyration = moments / mass if mass > 0 else np.zeros(3)  # radii, squared
        joint = next((a for a, b in links if _distance(b, body.frame, stage).max() == 0), None)
        arms = sum(a is body.frame for a, _ in links)
        arm = 0 if joint is None else _distance(joint, body.frame, stage).mean()
        if joint is not None and ROD_LIKE[0] < 3 * gyration.max() / arm**2 < ROD_LIKE[1]:
            links.insert(0, (joint, 2 * body.frame.position - joint.position))
        elif body.frame in balls or (gyration.any() and (arms > 1 or id(body) in walled)):
            continue  # Its ball, its arms or its walls show it.
        elif not gyration.any() or id(body) in touching:
            masses.append(Disc(body.frame, color="red" if balls else None, label=body.name or None))
        elif stage.spatial:  # the uniform box, or else the disc, that has this inertia
            sides = np.sqrt(6 * (gyration.sum() - 2 * gyration).clip(0))
            solids.append(Box(body.frame, *sides.clip(0.08 * sides.max()), color=color))
        else:
            style: dict[str, Any] = {"color": color, "opacity": 0.75, "label": body.name or None}
            solids.append(Disc(body.frame, np.sqrt(2 * gyration[2]), spoke=True, **style))
    for centre, radius in balls.items():
        stage.pose(centre)  # This finds out whether it leaves the plane.
        solids.append((Sphere if stage.spatial else Disc)(centre, radius))
    rods = _outermost(links, stage)
    pivots = [pivot for a, b in rods for pivot in _pivots(a, b, stage)]
    for tip in tips:
        arm = _distance(tip.parent or tip, tip, stage).mean()
        if arm and not any(_distance(tip, body.frame, stage).max() == 0 for body in bodies):
            masses.append(Disc(tip, 0.2 * arm))
    return [*walls, *solids, *(Rod(a, b) for a, b in rods), *pivots, *masses]


def _pivots(a: Any, b: Any, stage: Stage, upright: bool = True) -> list[Shape]:
    """Support the end of a link or a spring that stays put, from the side away from the other."""
    ends = sorted((stage.point(a), stage.point(b)), key=lambda end: np.ptp(end, axis=0).max())
    fixed, free = (np.ptp(end, axis=0).max() for end in ends)
    if not fixed < 1e-6 * free:
        return []
    x, y, _ = (ends[1] - ends[0]).mean(axis=0)
    normal = (0, -1 if y < 0 else 1) if upright or abs(y) >= abs(x) else (np.sign(x), 0)
    return [Pivot(ends[0][0], normal)]


def _distance(a: Any, b: Any, stage: Stage) -> Any:
    return np.linalg.norm(stage.point(a) - stage.point(b), axis=1)


def _links(frames: list[Frame], stage: Stage) -> list[tuple[Any, Any]]:
    """Find the steps of fixed length on the way from the world to each frame."""
    links, seen = [], set()
    for frame in frames:
        while frame.parent is not None and id(frame) not in seen:
            seen.add(id(frame))
            step = frame.relative_to(frame.parent)
            is_rigid = step.is_fixed_to(world) and any(step.position)
            if is_rigid and not frame.is_fixed_to(world):
                links.append((frame.parent, frame))
            frame = frame.parent
    return [(a, b) for a, b in links if _distance(a, b, stage).min() > 0]


def _outermost(links: list[tuple[Any, Any]], stage: Stage) -> list[tuple[Any, Any]]:
    """Leave out each link that lies along a longer one."""

    def lies_on(point: Any, a: Any, b: Any) -> bool:
        detour = _distance(a, point, stage) + _distance(point, b, stage)
        return np.allclose(detour, _distance(a, b, stage), rtol=1e-9, atol=0)

    kept: list[tuple[Any, Any]] = []
    for link in sorted(links, key=lambda link: -_distance(link[0], link[1], stage)[0].round(9)):
        if not any(all(lies_on(end, *other) for end in link) for other in kept):
            kept.append(link)
    return kept


def _walls(
    bodies: list[Body], frames: list[Frame], stage: Stage
) -> tuple[list[Shape], set[int], set[int]]:
    """Draw the flat walls that the gaps imply. List the bodies that carry one or touch one."""
    carriers = [None, *(body for body in bodies if any(body.inertia))]
    poses = [stage.pose(world if body is None else body) for body in carriers]
    planes = find_planes(stage.states.gaps, [stage.point(frame) for frame in frames], poses)
    walls: dict[tuple[float, ...], Shape] = {}
    walled, touching = set(), set()
    for plane in planes.values():
        carrier, foot = carriers[plane.pose], -plane.offset * plane.normal
        if carrier is None:
            wall = Wall(foot, plane.normal)
        else:
            wall = Wall(
                carrier.frame.translate(*foot.round(9)), plane.normal, 2 * abs(plane.offset)
            )
        walls[plane.pose, *plane.normal.round(4), *foot.round(6)] = wall
        walled.add(id(carrier))
        touching |= {id(body) for body in bodies if body.frame.is_fixed_to(frames[plane.point])}
    return list(walls.values()), walled, touching
