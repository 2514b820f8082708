"""The moments of a run's ``When`` events, which pictures mark like impacts, and of its switches."""

from __future__ import annotations

import numpy as np

from me314.trajectory import Event
from me314.viz.colors import PALETTE
from me314.viz.runs import INSTANT, MOST_IMPACTS, Run, shown_impacts
from me314.viz.tracks import Array

EVENT_COLOR = PALETTE["purple"]
JUST_BEFORE = 1e-12  # of the run: far less than the player's clock can tell


def fired(run: Run) -> list[Event]:
    """Return the ``When`` events that fall within the run's samples."""
    events = getattr(run, "events", ())
    return [x for x in events if x.kind == "when" and run.t[0] <= x.time <= run.t[-1]]


def shown_events(run: Run) -> list[Event]:
    """Return those that get a frame of their own."""
    events = fired(run)
    return events[:: len(events) // MOST_IMPACTS + 1]


def times_of(events: list[Event]) -> Array:
    """Return when each of some events happened."""
    return np.array([event.time for event in events], dtype=float)


def event_frames(run: Run) -> Array:
    """Return each event's time, and the instant before: a reset must not be shown as a glide."""
    after = times_of(shown_events(run))
    before = np.maximum(after - JUST_BEFORE * np.ptp(run.t), run.t[0])
    return np.concatenate([before, after])


def jump_times(run: Run) -> Array:
    """Return the times at which a curve may jump: those of the impacts and the events shown."""
    return np.union1d(shown_impacts(run), times_of(shown_events(run)))


def switch_times(run: Run) -> Array:
    """Return the times, within the run's samples, at which a switch of the model flipped."""
    times = times_of([event for event in getattr(run, "events", ()) if event.kind == "switch"])
    return times[(run.t[0] <= times) & (times <= run.t[-1])]


def around_brief_phases(run: Run) -> Array:
    """Return both sides of each end of the phases that no sample falls in, as of a brief pulse."""
    switches = switch_times(run)
    if len(switches) < 2:
        return np.zeros(0)
    instant = INSTANT * np.ptp(run.t)
    starts, ends = switches[:-1], switches[1:]
    is_missed = np.searchsorted(run.t, starts + instant) >= np.searchsorted(run.t, ends - instant)
    is_missed &= ends - starts > instant  # Switches that flip together have no phase between them.
    if not is_missed.any():
        return np.zeros(0)
    edges = np.union1d(starts[is_missed], ends[is_missed])
    return np.union1d(edges - instant, edges + instant).clip(run.t[0], run.t[-1])
