"""Whether a motion is too quick for the instants that are stored of it."""

from __future__ import annotations

import numpy as np

from me314.viz.events import switch_times
from me314.viz.shapes.stage import FLAT, Stage
from me314.viz.tracks import Array, spread_rows

STEPS = 50  # from one instant to the next, that are looked at
OFTEN = 0.1  # of those steps
WIDEST_TURN = np.radians(60)  # in one step, that the eye can follow
BETWEEN = 0.38  # of a step: no simple fraction, so that no vibration falls in step with it too
BRIEFEST_PHASE = 0.9  # of a step, between two switches: under 1, so that rounding decides nothing
#: A coordinate may stray from the straight line between two instants by this share of its own
#: range, and by this share of the widest range, so that one that hardly moves does not count.
OWN_SHARE, WIDEST_SHARE = 0.15, 1e-3


def is_blurred(stage: Stage) -> bool:
    """Tell whether the motion is often too quick to follow from one instant to the next."""
    times = stage.times
    if times[0] == times[-1]:
        return False
    rows = spread_rows(len(times) - 1, STEPS)
    return _turns_too_far(stage, rows) or _strays_between(stage, rows)


def switches_too_often(stage: Stage) -> bool:
    """Tell whether a switch often flips and flips back between two instants, unseen by an arrow."""
    switches = switch_times(stage.run)
    if len(switches) < 2 or len(stage.times) < 2:
        return False
    steps = np.interp(np.unique(switches), stage.times, np.arange(len(stage.times)))
    return bool((np.diff(steps) < BRIEFEST_PHASE).sum() > OFTEN * len(stage.times))


def _turns_too_far(stage: Stage, rows: Array) -> bool:
    pairs = np.array([rows, rows + 1])
    poses = [pose[pairs] for pose in stage.poses.values() if len(pose) > 1]
    if not poses:
        return False
    before, after = np.array(poses).swapaxes(0, 1)[..., :3]
    # The trace of the rotation from one instant to the next is 1 + 2 cos(angle).
    traces = np.einsum("ptij,ptij->tp", before, after)
    return _is_often(traces < 1 + 2 * np.cos(WIDEST_TURN))


def _strays_between(stage: Stage, rows: Array) -> bool:
    """Instants can fall in step with a vibration, so look between them too."""
    times, q = stage.times, stage.states.q
    between, shown = (x[rows] + BETWEEN * (x[rows + 1] - x[rows]) for x in (times, q))
    truth = stage.run.at(between).q
    ranges = np.ptp(np.concatenate([truth, shown]), axis=0)
    allowed = OWN_SHARE * ranges + WIDEST_SHARE * ranges.max() + FLAT
    return _is_often(np.abs(truth - shown) > allowed)


def _is_often(table: Array) -> bool:
    """Tell whether any column is often true. There is a row for each step."""
    return bool(table.sum(axis=0).max() > OFTEN * len(table))
