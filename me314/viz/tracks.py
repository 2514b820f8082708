"""Tracks: arrays with a row for each instant that is drawn, or one row if nothing changes."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

#: A count of steps that misses a whole number by less than this misses it only by rounding.
STEP_ROUNDING = 1e-9
#: A first choice of rows aims at this share of the tolerance, so that few spans need mending.
AIM = 0.7
#: New tracks keep each number's history together in memory. NumPy is then several times quicker.
BY_TIME: Final = "F"
X, Y, Z = np.eye(3)
#: ``vectors @ ROUND_Z`` is the cross product of Z with them.
ROUND_Z = np.array([Y, -X, 0 * Z])
#: For x, y and z: the axis that comes next, going round, and the one that comes last.
NEXT, LAST = np.array([[1, 2, 0], [2, 0, 1]])


def squeeze(track: Array) -> Array:
    """Cut a track that never changes down to one row."""
    if len(track) < 2:
        return track
    # The ends of nearly every track that moves are enough to tell.
    is_still = track[-1].tolist() == track[0].tolist() and (track[1:] == track[:-1]).all()
    return track[:1] if is_still else track


def stack(*points: Array) -> Array:
    """Join tracks of one point each into one track of several points."""
    joined = np.empty((max(map(len, points)), len(points), *points[0].shape[1:]), order=BY_TIME)
    for column, point in enumerate(points):
        joined[:, column] = point
    return joined


def side_by_side(*columns: Array) -> Array:
    """Join tracks of vectors into a track of matrices, such as poses."""
    return stack(*(x if x.ndim > 1 else x[None] for x in columns)).swapaxes(1, 2)


def in_space(points: Array) -> Array:
    """Give points (x, y) a z of 0. Those that have a z stay as they are."""
    if points.shape[-1] == 3:
        return points
    spatial = np.zeros((*points.shape[:-1], 3))
    spatial[..., :2] = points
    return spatial


def cross(a: Array, b: Array) -> Array:
    """Return the cross products. NumPy's own is slow to start, which tells on short tracks."""
    return a[..., NEXT] * b[..., LAST] - a[..., LAST] * b[..., NEXT]


def lengths_of(vectors: Array) -> Array:
    """Return the length of each vector."""
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


@lru_cache(maxsize=32)
def spread_rows(length: int, most: int) -> Array:
    """Choose some rows, evenly from the first to the last.

    >>> spread_rows(9, 3), spread_rows(2, 3)
    (array([0, 4, 8]), array([0, 1]))
    """
    rows = np.unique(np.linspace(0, length - 1, most).astype(int))
    rows.setflags(write=False)
    return rows


def at_rows(track: Array, rows: Array) -> Array:
    """Return a row for each one asked for, also from a track that has only one."""
    return track[rows.clip(max=len(track) - 1)]


def resample(values: Array, old: Array, new: Array) -> Array:
    """Interpolate each column from the old times to the new."""
    columns = [np.interp(new, old, column) for column in values.T]
    return np.reshape(columns, (len(columns), len(new))).T


def thin(x: Array, values: Array, tolerance: float) -> Array:
    """Choose few rows, so that straight lines between them pass near all the others.

    A first guess comes from how the values bend. Douglas and Peucker's method then mends it,
    splitting every faulty span in each round.

    >>> thin(np.arange(5.0), np.array([[2.0], [1], [0], [1], [2]]), 0.1)
    array([0, 2, 4])
    """
    keep = np.zeros(len(x), dtype=bool)
    keep[[0, -1]] = True
    if len(x) < 3:
        return np.flatnonzero(keep)
    columns = np.ascontiguousarray(values.T)
    keep[1:-1] = np.diff(np.floor(_spans_needed(x, columns, tolerance).cumsum()), prepend=0) > 0
    while True:
        kept = keep.nonzero()[0]
        error = np.zeros(len(x))
        for column in columns:
            np.maximum(error, np.abs(column - np.interp(x, x[kept], column[kept])), out=error)
        error[kept] = 0
        worst_in_span = np.maximum.reduceat(error, kept)[keep.cumsum() - 1]
        splits = (error > tolerance) & (error == worst_in_span)
        if not splits.any():
            return kept
        keep |= splits


def _spans_needed(x: Array, columns: Array, tolerance: float) -> Array:
    """Return the share of one span that each inner row uses up.

    A chord of length h strays from a curve by h^2 / 8 times the second derivative.
    """
    steps = np.diff(x)
    with np.errstate(all="ignore"):  # Two rows may have the same x.
        change_of_slope = np.abs(np.diff(np.diff(columns) / steps)).max(axis=0)
        stray = change_of_slope * (steps[1:] + steps[:-1]) / 2 / 8
        return np.fmin(np.sqrt(stray / (AIM * tolerance)), 1)


def outline(corners: ArrayLike) -> Array:
    """Make fixed corners in a plane into a track of points in space."""
    return in_space(np.asarray(corners, dtype=float).reshape(1, -1, 2))


@lru_cache(maxsize=32)
def circle(start: float = 0.0, stop: float = 2 * np.pi, count: int = 49) -> Array:
    """Return points on the unit circle, between two angles."""
    angles = np.linspace(start, stop, count)
    points = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    points.setflags(write=False)
    return points


def unit(vectors: Array) -> Array:
    """Scale vectors to length 1. One of no length points along x."""
    length = lengths_of(vectors)[..., None]
    if length.all():
        return vectors / length
    along_x = np.eye(vectors.shape[-1])[0]
    return np.where(length > 0, vectors / np.where(length > 0, length, 1), along_x)


def pose_at(origin: Array) -> Array:
    """Return the pose that has the world's axes and another origin."""
    return side_by_side(X, Y, Z, origin)


def pose_along(start: Array, end: Array, stretch: ArrayLike = 1.0) -> Array:
    """Return the pose at ``start`` whose x axis, scaled by ``stretch``, points to ``end``."""
    along = unit(end - start)
    across, third = along @ ROUND_Z, Z
    if along[:, 2].any():  # It leaves the plane.
        across = unit(across)
        third = cross(along, across)
    return side_by_side(along * np.reshape(stretch, (-1, 1)), across, third, start)


def round_step(least: float) -> float:
    """Return the first of 1, 2, 5, 10, 20... (or of their tenths) that is not below ``least``."""
    power = np.floor(np.log10(least))
    steps = (float(f"{digit}e{power:.0f}") for digit in (1, 2, 5, 10))
    return next(step for step in steps if step >= least * (1 - STEP_ROUNDING))
