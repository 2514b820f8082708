"""How the shapes of bodies are drawn. ``me314.geometry`` says what they are."""

from __future__ import annotations

from itertools import product

import numpy as np

from me314.geometry import Box, Cylinder, Disc, Polygon, Rod, Sphere
from me314.viz.colors import NEUTRALS, mix
from me314.viz.marks import BLOCK_EDGES, Mark
from me314.viz.shapes.captions import caption, caption_along, caption_round
from me314.viz.shapes.stage import Stage, draw
from me314.viz.tracks import Array, circle, lengths_of, outline, pose_along, stack

TINT = 0.42  # of a flat body's inside: light enough for a label or an arrow to show on it
DISC_TINT = 0.7
WALL_THICKNESS = 8  # pixels, of a hollow box
SMALLEST_PIN = 1.5  # pixels of radius; a smaller pin would be a blot, and is left out
LARGEST_PIN = 4
NO_LENGTH = 1e-9  # of its radius: the length of a rod whose ends meet, which cannot be 0


@draw.register
def _rod(rod: Rod, stage: Stage) -> list[Mark]:
    start, end = stage.point(rod.start), stage.point(rod.end)
    lengths = lengths_of(end - start)
    color = rod.hue("blue")
    mean_length = float(lengths.mean())
    usual_width = 7 if stage.spatial else min(max(mean_length / stage.pixel / 7, 4.5), 10)
    radius = stage.size(rod.width, "width", pixels=usual_width) / 2
    if stage.spatial:
        body = Mark("tube", stack(start, end), color=color, size=radius)
    else:
        length = mean_length or NO_LENGTH * radius or 1.0
        cap = radius * circle(-np.pi / 2, np.pi / 2, 9)
        corners = outline([cap + np.array([length, 0]), -cap])
        body = Mark("area", corners, pose_along(start, end, lengths / length), color, TINT)
    pins = _pins(stage, [start, end], radius) if rod.pins else []
    return [body, *pins, *caption_along(stage, rod.label, start, end, radius)]


def _pins(stage: Stage, ends: list[Array], rod_radius: float) -> list[Mark]:
    if stage.spatial:
        return [Mark("ball", end[:, None], color="grey", size=1.6 * rod_radius) for end in ends]
    radius = min(0.5 * rod_radius / stage.pixel, LARGEST_PIN)
    if radius <= SMALLEST_PIN:
        return []
    return [Mark("dot", end[:, None], fill=0, width=1, size=radius) for end in ends]


@draw.register
def _box(box: Box, stage: Stage) -> list[Mark]:
    pose = stage.pose(box.frame)
    color = box.hue("blue")
    x = stage.size(box.width, "width") / 2
    y = x if box.height is None else stage.size(box.height, "height") / 2
    label = caption(stage, box.label, pose[:, :, 3])
    if box.depth is not None:
        stage.spatial = True
        z = stage.size(box.depth, "depth") / 2
        corners = np.array(list(product((-x, x), (-y, y), (-z, z))))
        if not box.hollow:
            return [Mark("block", corners[None], pose, color), *label]
        edges = [Mark("line", corners[None, edge], pose, color, width=2) for edge in BLOCK_EDGES]
        return [*edges, *label]
    square = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)])
    inner = square * (x, y)
    if not box.hollow:
        return [_plate(stage, outline(inner[:4]), pose, color), *label]
    outer = inner + square * WALL_THICKNESS * stage.pixel
    # Going round the inside backwards leaves a hole.
    walls = Mark("area", outline([outer, inner[::-1]]), pose, color, TINT, width=0)
    edge_color = color if color in NEUTRALS else mix(color, "ink", 0.25)
    rings = [Mark("area", outline(ring[:4]), pose, edge_color) for ring in (inner, outer)]
    return [walls, *rings, *label]


@draw.register
def _polygon(polygon: Polygon, stage: Stage) -> list[Mark]:
    corners = stage.corners(polygon.corners, least=3)
    plate = _plate(stage, corners, stage.pose(polygon.frame), polygon.hue("blue"))
    return [plate, *caption(stage, polygon.label, plate.placed.mean(axis=1))]


def _plate(stage: Stage, corners: Array, pose: Array, color: str) -> Mark:
    """Draw a plate, and note its corners as points where an impact may be."""
    plate = Mark("area", corners, pose, color, TINT)
    stage.points.extend(plate.placed.swapaxes(0, 1))
    return plate


@draw.register
def _disc(disc: Disc, stage: Stage) -> list[Mark]:
    centre = stage.point(disc.frame)
    color = disc.hue("orange")
    radius = stage.size(disc.radius, "radius", pixels=7 if stage.spatial else 10)
    pose = stage.pose(disc.frame)
    if not stage.spatial:
        marks = [Mark("disc", centre[:, None], color=color, fill=DISC_TINT, size=radius)]
    elif disc.radius is None:
        marks = [Mark("ball", centre[:, None], color=color, size=radius)]
    else:
        rim = outline(radius * circle(count=33)[:-1])
        marks = [Mark("area", rim, pose, color, DISC_TINT)]
    if disc.spoke:
        marks.append(Mark("line", outline([(0, 0), (radius, 0)]), pose, width=1.2))
    return [*marks, *caption_round(stage, disc.label, centre, radius)]


@draw.register
def _sphere(sphere: Sphere, stage: Stage) -> list[Mark]:
    stage.spatial = True
    centre = stage.point(sphere.frame)
    radius = stage.size(sphere.radius, "radius", pixels=10)
    ball = Mark("ball", centre[:, None], color=sphere.hue("orange"), size=radius)
    return [ball, *caption_round(stage, sphere.label, centre, radius)]


@draw.register
def _cylinder(cylinder: Cylinder, stage: Stage) -> list[Mark]:
    stage.spatial = True
    start, end = stage.point(cylinder.start), stage.point(cylinder.end)
    radius = stage.size(cylinder.radius, "radius", pixels=4)
    tube = Mark("tube", stack(start, end), color=cylinder.hue("blue"), size=radius)
    return [tube, *caption_along(stage, cylinder.label, start, end, radius)]
