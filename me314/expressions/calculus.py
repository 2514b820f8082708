"""The few operations that a derivation needs, so that each derivation is written only once.

Run on :class:`Symbolic` it gives SymPy matrices to look at. Run on the numeric graph, which has
the same methods, it gives what is simulated.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import sympy as sp

from me314.errors import ModelError
from me314.expressions.symbolic import differentiate, dot, identity, jacobian, replace, t
from me314.expressions.types import Scalar

#: A SymPy matrix or the numeric graph's, as the calculus has it. The two share no base class, but
#: both support ``@``, ``+``, ``-``, ``.T`` and slices.
AnyMatrix: TypeAlias = Any


class Calculus(Protocol):
    """What a derivation may ask for."""

    q: AnyMatrix
    qdot: AnyMatrix

    def take(self, matrix: sp.MatrixBase | Sequence[sp.Expr] | sp.Expr) -> AnyMatrix:
        """Bring in a SymPy matrix, a list (as a column) or one expression (as 1x1)."""

    def jacobian(self, f: AnyMatrix, x: AnyMatrix) -> AnyMatrix:
        """Return the partial derivatives of a column, one row for each entry."""

    def rate(self, f: AnyMatrix) -> AnyMatrix:
        """Return the time derivative of a column, leaving out its terms in the accelerations."""

    def stack(self, *blocks: AnyMatrix) -> AnyMatrix:
        """Put matrices one above the other."""


class Symbolic:
    """The calculus in SymPy. It never simplifies."""

    def __init__(self, q: Sequence[sp.Expr]) -> None:
        self.q = sp.Matrix(q)
        self.qdot = sp.Matrix([dot(x) for x in q])
        self._times = {identity(t), identity(q[0].args[0])}

    def take(self, matrix: sp.MatrixBase | Sequence[sp.Expr] | sp.Expr) -> sp.Matrix:
        if isinstance(matrix, sp.MatrixBase):
            return sp.Matrix(matrix)
        items = matrix if isinstance(matrix, list | tuple) else [matrix]
        return sp.Matrix(len(items), 1, items)

    def jacobian(self, f: sp.Matrix, x: sp.Matrix) -> sp.Matrix:
        return jacobian(f, x)

    def rate(self, f: sp.Matrix) -> sp.Matrix:
        def seed(variable: sp.Expr) -> Scalar:
            _, order = identity(variable)
            if order == 0:  # a coordinate
                return dot(variable)
            return 1 if identity(variable) in self._times else 0

        return differentiate(f, seed)

    def stack(self, *blocks: sp.Matrix) -> sp.Matrix:
        return sp.Matrix.vstack(*blocks)

    @staticmethod
    def inverse(a: sp.Matrix) -> sp.Matrix:
        """Invert by blocks, with determinants: a pivot could vanish where the matrix is regular."""
        from scipy.sparse import csgraph, csr_array

        pattern = csr_array(np.array([[entry != 0 for entry in row] for row in a.tolist()]))
        order = csgraph.maximum_bipartite_matching(pattern, perm_type="row").tolist()
        if -1 in order:
            raise ModelError("the matrix is singular whatever the values of its symbols")
        ordered = a[order, :]  # with no zero on its diagonal
        wanted = sp.eye(a.rows)[order, :]
        result = sp.zeros(a.rows)
        for block in ordered.strongly_connected_components():  # each needs only earlier ones
            remainder = wanted[block, :] - ordered[block, :] @ result
            part = _small_inverse(ordered[block, block]) @ remainder
            for i, row in enumerate(block):
                result[row, :] = part[i, :]
        return result


def _small_inverse(a: sp.Matrix) -> sp.Matrix:
    """Return adjugate over determinant, worked out on stand-ins so that nothing is expanded."""
    stand_ins = {sp.Symbol(f"a{i}"): entry for i, entry in enumerate(a)}
    plain = sp.Matrix(*a.shape, [name if entry != 0 else 0 for name, entry in stand_ins.items()])
    return replace(plain.adjugate(method="laplace") / plain.det(method="laplace"), stand_ins)
