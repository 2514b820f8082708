"""Solids that pass through each other. Painting from far to near is right only once they do not."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from me314.viz.marks import SOLIDS, Mark
from me314.viz.tracks import Array, at_rows, lengths_of, spread_rows, stack

INSTANTS = 5  # at which an overlap is looked for; one that differs among them is left alone
SHARES = np.linspace(0, 1, 201)  # of a tube's length, where it may be cut
STEADY = 0.01  # of a tube's length: how much of an overlap may differ among those instants
BIGGER = 1.05  # times a radius. Two solids that are more alike than this do not hide each other.
ON_THE_FACE = 1e-9  # of a solid's length: a point that rounding puts this far out is still inside


def clear_of_solids(marks: list[Mark]) -> list[Mark]:
    """Cut out the balls, and the parts of tubes, that always lie inside a bigger solid."""
    if not any(mark.kind in ("ball", "tube") for mark in marks):
        return marks
    rows = spread_rows(max(len(mark.placed) for mark in marks), INSTANTS)
    solids = {mark: at_rows(mark.placed, rows) for mark in marks if mark.kind in SOLIDS}
    covers = _possible_covers(list(solids))
    parts = []
    for mark in marks:
        if not covers.get(mark):
            parts.append(mark)
            continue
        start, end = solids[mark][:, :1], solids[mark][:, -1:]
        probes = _along(start, end) if mark.kind == "tube" else start
        hidden = np.zeros(probes.shape[1], dtype=bool)
        for solid in covers[mark]:
            inside = _inside(solid, solids[solid], probes, mark)
            changes = (inside != inside[0]).sum(axis=1).max()
            if changes <= STEADY * len(hidden):
                hidden |= inside[0]
        if not hidden.any():
            parts.append(mark)
        elif not hidden.all():
            parts += _cut(mark, hidden)
    return parts


def _possible_covers(solids: list[Mark]) -> dict[Mark, list[Mark]]:
    """Return, for each ball and tube, the bigger opaque solids that are near it at the start."""
    radii = np.array([[solid.radius] for solid in solids])
    lows = np.array([solid.placed[0].min(axis=0) for solid in solids]) - radii
    highs = np.array([solid.placed[0].max(axis=0) for solid in solids]) + radii
    are_near = ((lows[:, None] <= highs) & (lows <= highs[:, None])).all(axis=2)
    is_opaque = [np.all(solid.opacity == 1) for solid in solids]
    covers = {}
    for mark, is_near in zip(solids, are_near & is_opaque, strict=True):
        if mark.kind != "block":
            near = compress(solids, is_near.tolist())
            covers[mark] = [x for x in near if x.kind == "block" or x.size > BIGGER * mark.size]
    return covers


def _along(start: Array, end: Array) -> Array:
    """Return (instants, shares, 3). NumPy is quickest with the shares together in memory."""
    start, end = start.swapaxes(1, 2), end.swapaxes(1, 2)
    return np.add(start, SHARES * (end - start), order="C").swapaxes(1, 2)


def _inside(solid: Mark, points: Array, probes: Array, mark: Mark) -> Array:
    """Return (instants, probes): whether a solid hides the mark that is centred there."""
    reach = probes - points[:, :1]
    margin = mark.size if mark.kind == "ball" else 0.0
    if solid.kind == "ball":
        room = solid.size - margin if margin else np.sqrt(solid.size**2 - mark.size**2)
        return lengths_of(reach) <= room
    neighbours = [1, 2, 4] if solid.kind == "block" else [1]
    edges = points[:, neighbours] - points[:, :1]
    lengths = np.linalg.norm(edges, axis=-1)[:, None].clip(np.finfo(float).tiny)
    along = reach @ edges.swapaxes(1, 2) / lengths
    from_middle = np.abs(along - lengths / 2)
    between_faces = (from_middle <= (1 + ON_THE_FACE) * lengths / 2 - margin).all(axis=-1)
    if solid.kind == "block":
        return between_faces
    from_axis_squared = (reach**2).sum(axis=-1) - along[..., 0] ** 2
    return between_faces & (from_axis_squared <= (solid.size - mark.size) ** 2)


def _cut(mark: Mark, hidden: Array) -> list[Mark]:
    """Return the lengths of a tube that show. Each reaches just into what hides the rest."""
    start = mark.points[:, 0]
    axis = mark.points[:, -1] - start
    with_ends = np.concatenate([[True], hidden, [True]])
    changes = np.flatnonzero(with_ends[1:] != with_ends[:-1]).reshape(-1, 2)
    spans = SHARES[(changes - (1, 0)).clip(0, len(SHARES) - 1)]
    return [replace(mark, points=stack(start + a * axis, start + b * axis)) for a, b in spans]
