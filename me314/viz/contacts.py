"""Where contacts touch. A gap does not say, so this is found from how it varies along the run."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from me314.viz.marks import IN_FRONT, PALETTE, Array, Mark, squeeze
from me314.viz.motion import resample
from me314.viz.stage import Stage

FLASH_SECONDS = 0.35  # of playing time
SAMPLES = 40  # instants at which a gap is compared with a distance


class Plane(NamedTuple):
    """A gap that is ``normal . point + offset``, with the point in the axes of a pose."""

    point: int
    pose: int
    normal: Array
    offset: float


def find_planes(gaps: Array, points: list[Array], poses: list[Array]) -> dict[int, Plane]:
    """Explain each column of gaps, if possible, as some point's distance from some plane."""
    rows = np.unique(np.linspace(0, len(gaps) - 1, SAMPLES).astype(int))

    def sampled(track: Array) -> Array:
        return track[rows] if len(track) > 1 else np.repeat(track, len(rows), axis=0)

    planes: dict[int, Plane] = {}
    gaps = gaps[rows]
    change = gaps - gaps.mean(axis=0)
    for j, pose in enumerate(map(sampled, poses)):
        for i, point in enumerate(map(sampled, points)):
            local = ((point - pose[:, :, 3])[:, None] @ pose[:, :, :3])[:, 0]
            motion = local - local.mean(axis=0)
            normals = np.linalg.lstsq(motion, change, rcond=1e-9)[0]
            exact = np.abs(motion @ normals - change).max(axis=0) <= 1e-7 * np.ptp(gaps, axis=0)
            for k in np.flatnonzero(exact & (np.abs(np.linalg.norm(normals, axis=0) - 1) < 1e-4)):
                offset = (gaps[:, k] - local @ normals[:, k]).mean()
                planes.setdefault(int(k), Plane(i, j, normals[:, k], offset))
            if len(planes) == gaps.shape[1]:
                return planes
    return planes


def flashes(stage: Stage, speed: float) -> list[Mark]:
    """Flash each impact at its contact's ``at``, or at the drawn point whose gap it is."""
    contacts, times = stage.run.contacts, stage.times
    if not stage.run.impacts:
        return []
    places = {id(c): stage.point(c.at) for c in contacts if c.at is not None}
    if len(places) < len(contacts):
        points = _distinct([*stage.points, *(pose[:, :, 3] for pose in stage.poses)])
        poses = _distinct([np.eye(4)[None, :3], *stage.poses])
        for k, plane in find_planes(stage.states.gaps, points, poses).items():
            places.setdefault(id(contacts[k]), points[plane.point])
    struck: dict[int, tuple[Array, list[float]]] = {}
    for impact in stage.run.impacts:
        for point in (places[id(c)] for c in impact.contacts if id(c) in places):
            struck.setdefault(hash(point.tobytes()), (point, []))[1].append(impact.time)
    style: dict[str, Any] = {"color": PALETTE["red"], "width": 2.2, "layer": IN_FRONT, "fit": False}
    marks = []
    for point, instants in struck.values():
        latest = np.array([-np.inf, *instants])[np.searchsorted(instants, times, side="right")]
        glow = np.clip(1 - (times - latest) / (FLASH_SECONDS * speed), 0, 1)
        if len(point) > 1 and glow.any():  # Where it goes while it is dark need not be stored.
            lit = np.convolve(glow, [1, 1, 1], "full")[1:-1] > 0
            point = resample(point[lit], times[lit], times)
        marks.append(Mark("flash", point[:, None], opacity=glow, **style))
    return marks


def _distinct(tracks: list[Array]) -> list[Array]:
    return list({track.tobytes(): track for track in map(squeeze, tracks)}.values())
