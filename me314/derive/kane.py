"""Kane's method: ``Fr + Fr* = 0`` for each generalized speed ``u_r``.

The bodies' velocities are linear in the speeds, and the coefficient of ``u_r`` is the ``r``-th
partial velocity. ``Fr`` is the applied loads, and ``Fr*`` the inertia loads, dotted with it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from me314 import numerics
from me314.derive.description import HEADING, Bodies, Constraints, Loads, strangers
from me314.derive.virtual_work import VirtualWorkEquations, describe_bodies
from me314.equations import Balance
from me314.errors import ModelError, listing, raise_faults
from me314.expressions.arguments import as_coordinates, as_expression, as_list
from me314.expressions.calculus import AnyMatrix, Calculus, Symbolic
from me314.expressions.symbolic import dot, name_of, replace
from me314.expressions.types import Coordinates, Expressions, Name, Scalar

#: A coordinate takes part in a motion of unit length if it moves by more than rounding's root.
TAKES_PART = 1e-6


class _Working(NamedTuple):
    """Kane's equations, for the speeds and then for one auxiliary speed per constraint."""

    speeds: sp.Matrix  # in terms of qdot
    to_rates: sp.Matrix  # the inverse of du/dqdot
    partials: sp.Matrix
    mass: sp.Matrix
    active: sp.Matrix  # Fr
    inertial: sp.Matrix  # Fr*, less its terms in udot


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KaneEquations(VirtualWorkEquations):
    """``mass_matrix @ udot = forcing``, in the generalized speeds ``u``.

    Times the transpose of ``du/dqdot``, these are the equations of virtual work. A run steps
    ``qdot``, so it uses that form, which needs no inverse.
    """

    def _all_speeds(self, calculus: Calculus) -> AnyMatrix:
        """Return the speeds. A constraint's rate is one more, if they need it to fix ``qdot``."""
        speeds = calculus.take(list(self.speeds.values()))
        if len(self.speeds) == len(self.q):
            return speeds
        holonomic = calculus.rate(calculus.take(self.constraints))
        return calculus.stack(speeds, holonomic, calculus.take(self.velocity_constraints))

    @cached_property
    def _working(self) -> _Working:
        calculus = Symbolic(self.q)
        V, M, D, G = self._body_space(calculus)
        speeds = self._all_speeds(calculus)
        to_rates = calculus.inverse(calculus.jacobian(speeds, calculus.qdot))
        partials = calculus.jacobian(V, calculus.qdot) @ to_rates
        coasting = calculus.rate(V) - partials @ calculus.rate(speeds)  # Vdot when udot is zero
        mass = partials.T @ (M @ partials)
        active = partials.T @ G
        inertial = -partials.T @ (M @ coasting + D @ (M @ V))
        return _Working(speeds, to_rates, partials, mass, active, inertial)

    @property
    def u(self) -> sp.Matrix:
        """The column of generalized speeds."""
        return sp.Matrix(list(self.speeds))

    @cached_property
    def kinematic_equations(self) -> dict[sp.Expr, sp.Expr]:
        """Each coordinate's rate in terms of the speeds."""
        kane = self._working
        wanted = self.u.col_join(sp.zeros(len(self.q) - len(self.speeds), 1))
        rates = kane.to_rates @ (wanted - replace(kane.speeds, dict.fromkeys(self.qdot, 0)))
        return dict(zip(self.qdot, rates, strict=True))

    @property
    def partial_velocities(self) -> sp.Matrix:
        """One column for each speed: the mass centres' partial velocities, then the angular."""
        return self._working.partials[:, : len(self.speeds)]

    @property
    def Fr(self) -> sp.Matrix:
        """The generalized active forces."""
        return self._in_speeds(self._working.active)

    @property
    def Fr_star(self) -> sp.Matrix:
        """The generalized inertia forces."""
        return self._in_speeds(self._working.inertial) - self.mass_matrix @ self._udot

    @property
    def _udot(self) -> sp.Matrix:
        return sp.Matrix([dot(speed) for speed in self.speeds])

    def _in_speeds(self, column: sp.Matrix) -> sp.Matrix:
        return replace(column[: len(self.speeds), :], self.kinematic_equations)

    @cached_property
    def _shown(self) -> Balance:
        kane = self._working
        count = len(self.speeds)
        return Balance(kane.mass[:count, :count], self._in_speeds(kane.active + kane.inertial))

    def _sides(self) -> tuple[sp.Matrix, sp.Matrix]:
        reaction = self._working.to_rates.T @ self.constraint_matrix.T @ self.multipliers
        if len(self.speeds) < len(self.q):  # these speeds meet the constraints by themselves
            reaction = sp.zeros(len(self.speeds), 1)
        return self.mass_matrix @ self._udot, self.forcing + reaction

    def _speed_faults(self) -> Iterator[str]:
        """Check, at an arbitrary state, that the speeds are linear in the rates and fix them."""
        n, count = len(self.q), len(self.constraints) + len(self.velocity_constraints)
        if len(self.speeds) not in (n, n - count):
            needed = f"{n}, or {n - count} with the constraints" if count else n
            yield f"the speeds do not determine the rates: there must be {needed}"
            return
        speeds = numerics.Evaluator(self.q, self._all_speeds)
        random = np.random.default_rng(0)
        values = {name: random.uniform(0.5, 1.5) for name in speeds.parameters}
        rates = np.vstack([np.zeros(n), np.eye(n), -2 * random.random(n)])
        table = speeds(random.random(), random.uniform(0.2, 0.8, n), rates, values)
        if not np.isfinite(table).all():
            return  # the state was outside their domain; they are checked again at the start
        matrix = (table[1:-1] - table[0]).T
        linear = np.isclose(table[-1], table[0] + matrix @ rates[-1])
        for speed in (u for u, fine in zip(self.speeds, linear, strict=False) if not fine):
            yield f"the speed {name_of(speed)} is not linear in the rates"
        if (loose := numerics.free_motions(matrix)).size:
            shares = zip(self.q, np.abs(loose).max(axis=1), strict=True)
            names = [name_of(x) for x, share in shares if share > TAKES_PART]
            loose_rates = f"the rate of {listing(names, 'or')}"
            yield f"the speeds are not independent: they do not determine {loose_rates}"


def kane(
    bodies: Bodies,
    q: Coordinates,
    loads: Loads = (),
    speeds: Mapping[Any, Scalar] | None = None,
    constraints: Constraints = (),
    velocity_constraints: Expressions = (),
) -> KaneEquations:
    """Return the equations of motion by Kane's method.

    ``speeds`` says what each generalized speed stands for, linear in the rates; by default
    ``u_i`` is the rate of the ``i``-th coordinate. Give one for each coordinate, or one for each
    degree of freedom that the constraints leave. Loads and constraints may use the speeds.

    >>> from me314 import Body, Gravity, coordinates, t, world
    >>> theta, u = coordinates("theta u")
    >>> bob = Body(world.rotate(theta).translate(0, -2), mass=3)
    >>> eom = kane([bob], [theta], [Gravity((0, -10))], speeds={u: 2 * theta.diff(t)})
    >>> eom.Fr, sp.simplify(eom.Fr_star)
    (Matrix([[-30*sin(theta(t))]]), Matrix([[-3*Derivative(u(t), t)]]))
    """
    q = as_coordinates(q)
    time = q[0].args[0]
    if speeds is None:
        speeds = {f"u_{i + 1}": dot(x) for i, x in enumerate(q)}
    if not isinstance(speeds, Mapping):
        raise ModelError("speeds must be a dict such as {u1: theta.diff(t)}")
    named = {_as_speed(u, time): as_expression(meaning, "a speed") for u, meaning in speeds.items()}
    faults = [
        f"{name_of(u)} is both a speed and a coordinate"
        for u in named
        if name_of(u) in map(name_of, q)
    ]
    raise_faults(HEADING, [*faults, *strangers("a speed", list(named.values()), q)])
    in_rates = [replace(as_expression(zero), named) for zero in as_list(velocity_constraints)]
    equations = KaneEquations(
        speeds=named, **describe_bodies(q, bodies, loads, constraints, in_rates)
    )
    raise_faults(HEADING, equations._speed_faults())
    return equations


def _as_speed(name: Name, time: sp.Symbol) -> sp.Expr:
    """Accept a function of time, or make one from a symbol or a name."""
    if isinstance(name, sp.Expr) and name.is_Function:
        return name
    return sp.Function(name_of(name))(time)
