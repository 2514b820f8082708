"""How a system yields to pushes at one instant, while its constraints hold.

Impacts, resting contact and the repair of a small penetration are all one problem: find the
smallest change, measured by the mass matrix, that meets some inequalities. Its multipliers are
the impulses or forces. It is a complementarity problem, and its solution is unique.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from me314.numerics.stop import Stop

#: Rows of unit length are dependent if a singular value is below this: about the root of rounding,
#: because that is how near Newton's method gets to a singular pose.
DEPENDENT = 1e-7
#: A row this much shorter than the longest is rounding error on a row of zeros.
ZERO_ROW = 1e-13
#: Rounding can make opposed inequalities inconsistent. They are eased by these fractions in turn.
EASINGS = (1e-14, 1e-10, 1e-6)
#: A pull this small, relative to the greatest push, is rounding error.
SLACK = 1e-13


def unit_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scale rows to unit length, leaving zero rows zero. Return them and the scale of each."""
    lengths = np.linalg.norm(rows, axis=1)
    scales = np.divide(
        1, lengths, out=0 * lengths, where=lengths > ZERO_ROW * lengths.max(initial=0)
    )
    return rows * scales[:, None], scales


def split_space(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' pseudo-inverse, and columns that span the motions the rows leave free."""
    unit, scales = unit_rows(rows)
    left, sizes, right = np.linalg.svd(unit)
    rank = np.count_nonzero(sizes > DEPENDENT)
    return right[:rank].T / sizes[:rank] @ left[:, :rank].T * scales, right[rank:].T


class Mobility:
    """The inverse of the mass matrix on the motions that ``rows`` allow, as ``root @ root.T``."""

    def __init__(self, mass: np.ndarray, rows: np.ndarray) -> None:
        self._mass, self._inverse, free = mass, rows.T, None
        if len(rows):
            self._inverse, free = split_space(rows)
            mass = free.T @ mass @ free
        root = mass
        if len(mass):
            upper, failed = lapack.dpotrf(mass)
            if failed:
                raise Stop("the mass matrix is singular: some motion has no inertia")
            root = lapack.dtrtri(upper)[0]
        self.root = root if free is None else free @ root

    def response(self, force: np.ndarray, demand: np.ndarray) -> np.ndarray:
        """Return the acceleration under a force, given that ``rows @ acceleration = demand``."""
        forced = self._inverse @ demand
        return forced + self.root @ ((force - self._mass @ forced) @ self.root)

    def least_change(
        self, normals: np.ndarray, demand: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the least change with ``normals @ change >= demand``, and its pushes."""
        ways = normals @ self.root
        pushes = np.zeros(len(demand))
        if len(demand) == 1 and (give := ways[0] @ ways[0]) > 0:
            pushes[0] = max(demand[0], 0) / give
        elif len(demand) and demand.max() > 0:
            pushes = _least_distance(ways, demand)
        return self.root @ (pushes @ ways), pushes

    def shared_evenly(self, normals: np.ndarray, pushes: np.ndarray) -> np.ndarray:
        """Return the smallest pushes with the same effect, as for a table on four legs."""
        if len(pushes) < 2:
            return pushes
        ways, scales = unit_rows(normals @ self.root)
        left, sizes, _ = np.linalg.svd(ways)
        if (rank := np.count_nonzero(sizes > DEPENDENT)) == len(pushes) or not scales.all():
            return pushes
        idle = np.linalg.qr(left[:, rank:] * scales[:, None])[0]  # mixes of pushes that do nothing
        least = pushes - idle @ (pushes @ idle)
        if least.min() < -SLACK * least.max():  # add the least idle mix that ends the pulling
            try:
                least += idle @ (_least_distance(idle, -least - SLACK * least.max()) @ idle)
            except Stop:
                return pushes
        return np.maximum(least, 0)


def _least_distance(ways: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """Return the multipliers of: least ``|z|`` with ``ways @ z >= demand`` (Lawson and Hanson)."""
    unit, scales = unit_rows(ways)
    size = (demand * scales).max()
    target = np.append(np.zeros(unit.shape[1]), 1)
    for easing in EASINGS if size > 0 else ():
        needed = np.maximum(demand * scales / size, -1 / DEPENDENT) - easing
        weights, misfit = nnls(np.vstack([unit.T, needed]), target, maxiter=30 * len(demand))
        if misfit > 100 * DEPENDENT:
            return weights / misfit**2 * size * scales
    raise Stop("the contacts crush the system: no motion keeps all their gaps from closing further")
