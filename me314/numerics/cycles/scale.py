"""The size of each entry of a point. The search measures changes in these, so units drop out."""

from __future__ import annotations

import numpy as np

from me314.numerics.cycles.points import point_of
from me314.numerics.cycles.symmetry import Ticks
from me314.numerics.model.instant import Instant

#: An entry that swings less than this share of the largest of its kind is at rest.
AT_REST = 1e-3


def swings(samples: list[Instant]) -> np.ndarray:
    """Return how far each entry swings in one period."""
    model = samples[0].model
    points = np.array([point_of(sample) for sample in samples])
    scale = np.ptp(points, axis=0)
    scale[model.qdot] = np.abs(points[:, model.qdot]).max(axis=0)
    for kind in (scale[model.q], scale[model.qdot]):
        _fill(kind)
    moved = scale[model.moving.stop :]
    moved[moved == 0] = scale[model.q].max()
    return scale


def sampled_sizes(
    samples: list[Instant], ticks: Ticks, shift: np.ndarray, least: np.ndarray | float
) -> np.ndarray:
    """Return the sizes in a sampled system, whose swing in one short period says little.

    What advances by a ``shift`` in each period has that size. A held value is as large as its
    formula could make it.
    """
    model, is_timed = samples[0].model, shift != 0
    points = np.array([point_of(sample) for sample in samples])
    scale = np.maximum(np.abs(points).max(axis=0), least)
    is_timed[model.moving] = False
    scale[is_timed] = np.abs(shift[is_timed])
    _fill(scale[model.q])
    acceleration = np.ptp(points[:, model.qdot], axis=0) / shift[0]
    scale[model.qdot] = np.maximum(scale[model.qdot], np.sqrt(acceleration * scale[model.q]))
    _fill(scale[model.qdot])
    is_held = ~is_timed & (np.arange(len(scale)) >= model.moving.stop)
    gains = ticks.gains(samples) * is_held[:, None] * ~is_timed
    np.fill_diagonal(gains, 0)
    for _ in range(is_held.sum()):  # one held value may be worked out from another
        scale = np.maximum(scale, (gains * scale).max(axis=1))
    scale[scale == 0] = scale[model.q].max()
    return scale


def _fill(kind: np.ndarray) -> None:
    """Give each entry that is at rest the size of the largest, in place."""
    kind[kind <= AT_REST * kind.max()] = kind.max() or 1
