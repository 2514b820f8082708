"""The flash that shows where an impact happens."""

from __future__ import annotations

import numpy as np

from me314.frames import Frame
from me314.viz.colors import PALETTE
from me314.viz.marks import IN_FRONT, Mark
from me314.viz.shapes.gap_planes import find_planes
from me314.viz.shapes.stage import Stage
from me314.viz.tracks import BY_TIME, Array, lengths_of, pose_at, resample, squeeze

FLASH_SECONDS = 0.35  # of playing time
NUDGE = 1e-6  # of the run: how long a body is watched on each side of an impact


def flash(point: Array, glow: Array | float = 1.0) -> Mark:
    """Return a starburst at a point."""
    centre = point[:, None]
    red = PALETTE["red"]
    return Mark("flash", centre, color=red, width=2.2, opacity=glow, layer=IN_FRONT, fit=False)


def impact_flashes(stage: Stage, speed: float, follow: Array | None) -> list[Mark]:
    """Flash each impact where it happened. The flash stays there as the camera sees it.

    Where the contact names what was struck, the flash stays on that.
    """
    times = stage.times
    camera = np.zeros((len(times), 3), order=BY_TIME)
    if follow is not None:
        camera += follow
    marks = []
    for point, surface, instants in _struck_points(stage):
        when = np.array([-np.inf, *instants])
        latest = when[1:].searchsorted(times, side="right")
        glow = np.maximum(1 - (times - when[latest]) / (FLASH_SECONDS * speed), 0)
        # While it is dark, it waits at the place of the next impact.
        following = np.minimum(latest + 1, len(instants))
        shown = np.where(glow > 0, latest, following)
        if surface is None:
            place = resample(point - camera, times, when)[shown] + camera
        else:
            axes, origin = np.split(stage.pose(surface), [3], axis=2)
            on_it = axes.swapaxes(1, 2) @ (point[..., None] - origin)
            on_it = np.broadcast_to(on_it[..., 0], camera.shape)
            place = (origin + axes @ resample(on_it, times, when)[shown, :, None])[..., 0]
        marks.append(flash(squeeze(place), glow))
    return marks


def _struck_points(stage: Stage) -> list[tuple[Array, Frame | None, list[float]]]:
    """Return the path of each point that strikes, what it strikes, and the times of that."""
    paths = _touch_paths(stage)
    # Several contacts may share one point, and so one flash.
    keys = {contact: path.tobytes() for contact, path in paths.items()}
    points: dict[tuple[bytes, int], tuple[Array, Frame | None, list[float]]] = {}
    for impact in stage.run.impacts:
        for contact in impact.contacts:
            if id(contact) in paths:
                key = keys[id(contact)], id(contact.against)
                *_, instants = points.setdefault(key, (paths[id(contact)], contact.against, []))
                instants.append(impact.time)
    jolts = [(path, None, instants) for path, instants in _jolted_bodies(stage)]
    return [*points.values(), *jolts]


def _jolted_bodies(stage: Stage) -> list[tuple[Array, list[float]]]:
    """An impact with no contact, as at a track's corner, is at the body that it jolts the most."""
    run = stage.run
    times = np.array([impact.time for impact in run.impacts if not impact.contacts])
    times = times[(run.t[0] < times) & (times < run.t[-1])]
    if not len(times) or run.equations is None or not run.equations.bodies:
        return []
    frames = [body.frame for body in run.equations.bodies]
    nudge = NUDGE * np.ptp(run.t)
    sides = [run.at(np.clip(times + step, run.t[0], run.t[-1])) for step in (-nudge, 0, nudge)]
    jolts = []
    for frame in frames:
        before, now, after = (states[frame.position] for states in sides)
        jolts.append(lengths_of((after - now) - (now - before)))
    most = np.argmax(jolts, axis=0)
    return [(stage.states[frames[i].position], times[most == i].tolist()) for i in np.unique(most)]


def _touch_paths(stage: Stage) -> dict[int, Array]:
    """Return where each struck contact touches, by its id: at its ``at``, or as its gap tells."""
    contacts = stage.run.contacts
    struck = {id(contact) for impact in stage.run.impacts for contact in impact.contacts}
    paths = {}
    unplaced = []
    for column, contact in enumerate(contacts):
        if id(contact) not in struck:
            continue
        if contact.at is None:
            unplaced.append(column)
        else:
            paths[id(contact)] = stage.point(contact.at)
    if unplaced:
        ground = pose_at(np.zeros((1, 3)))
        movers = _distinct([*stage.poses.values(), *map(pose_at, stage.points)])
        carriers = _distinct([ground, *stage.poses.values()])
        for index, plane in find_planes(stage.gaps()[:, unplaced], movers, carriers).items():
            contact = contacts[unplaced[index]]
            paths[id(contact)] = movers[plane.mover] @ np.append(plane.tip, 1)
    return paths


def _distinct(tracks: list[Array]) -> list[Array]:
    return list({track.tobytes(): track for track in map(squeeze, tracks)}.values())
