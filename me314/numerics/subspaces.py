"""The rank of some constraint rows, and the motions that they leave free."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from me314.numerics.tolerances import DEPENDENT, NO_INERTIA, ZERO_ROW


def unit_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scale rows to unit length, leaving zero rows zero. Return them and the scale of each."""
    lengths = np.sqrt((rows * rows).sum(axis=1))
    is_nonzero = lengths > ZERO_ROW * lengths.max(initial=0)
    scales = np.divide(1, lengths, out=np.zeros(len(lengths)), where=is_nonzero)
    return rows * scales[:, None], scales


def lightness(inertia: np.ndarray) -> np.ndarray:
    """Return 1 over each coordinate's inertia. One that has none takes the greatest.

    Columns times the root of this can be compared, whatever the units of their coordinates.
    """
    greatest = inertia.max() or 1.0
    return 1 / np.where(inertia > NO_INERTIA * greatest, inertia, greatest)


def rank(rows: np.ndarray) -> int:
    """Count the independent rows."""
    if not rows.size:
        return 0
    _, sizes, _ = _singular_values(unit_rows(rows)[0], needs_vectors=False)
    return int(np.count_nonzero(sizes > DEPENDENT))


def split_space(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' pseudo-inverse, and columns that span the motions the rows leave free."""
    unit, scales = unit_rows(rows)
    left, sizes, right = _singular_values(unit)
    count = np.count_nonzero(sizes > DEPENDENT)
    inverse = right[:count].T / sizes[:count] @ left[:, :count].T * scales
    return inverse, right[count:].T


def _singular_values(matrix: np.ndarray, needs_vectors: bool = True) -> tuple[np.ndarray, ...]:
    """Return the SVD. LAPACK is called directly, as that is quicker, unless it fails."""
    if matrix.size:
        *factors, failed = lapack.dgesdd(matrix, compute_uv=needs_vectors)
        if not failed:
            return tuple(factors)
    return np.linalg.svd(matrix)


def free_motions(rows: np.ndarray) -> np.ndarray:
    """Return orthonormal columns that span the null space of the rows.

    >>> abs(free_motions(np.array([[2.0, 0.0]])))
    array([[0.],
           [1.]])
    """
    return split_space(rows)[1] if len(rows) else np.eye(rows.shape[1])


def are_implied(candidates: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Tell, for each candidate row, whether it is a combination of the other rows."""
    left_over = np.linalg.norm(candidates @ free_motions(rows), axis=1)
    return left_over <= DEPENDENT * np.linalg.norm(candidates, axis=1)
