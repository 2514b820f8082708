"""Contacts and the impact law.

At an impact the momentum jumps along the gap's gradient, the constraints stay satisfied, and the
gap's rate becomes ``-restitution`` times what it was.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import sympy as sp

from me314 import numerics
from me314.derive.lagrange import hamiltonian, momenta
from me314.equations import Equations
from me314.errors import ModelError, raise_faults
from me314.expressions.arguments import as_column, as_expression, as_instances, as_list, as_number
from me314.expressions.display import brief
from me314.expressions.kinks import without_sign
from me314.expressions.symbolic import functions_in, jacobian, name_of, rate, replace
from me314.expressions.types import Expressions, Params, Scalar, Values
from me314.frames import Frame

if TYPE_CHECKING:
    from me314.geometry import Shape


@dataclass(frozen=True)
class Contact:
    """A one-sided constraint, ``gap >= 0``: the gap is positive when the two sides are apart.

    ``restitution`` runs from 0 (plastic) to 1 (elastic), and may be an expression of parameters.
    ``at`` is the frame of the point that touches; pictures and joint reactions use it.
    ``against`` is a frame of the body that it touches, for a reaction where the gap does not tell.

    ``slip`` is the sliding velocity there: one expression in the plane, two in space. Friction
    opposes it, and is at most ``friction`` times the normal force.
    """

    name: str
    gap: sp.Expr
    restitution: Scalar = 1
    at: Frame | None = None
    friction: Scalar = 0
    slip: Expressions | None = None
    against: Frame | None = field(default=None, kw_only=True)
    #: From ``contacts_between``: the two shapes by name, for pictures and for checking a start;
    #: and the world's unit vectors along which the gap and each slip push on ``at``.
    shapes: Mapping[str, Shape] = field(default_factory=dict, kw_only=True, compare=False)
    directions: tuple[sp.MatrixBase, ...] = field(default=(), kw_only=True, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise ModelError('a Contact needs its name first, as in Contact("floor", gap=y)')
        object.__setattr__(self, "gap", as_expression(self.gap, f'the gap of "{self.name}"'))
        if self.slip is not None:
            parts = tuple(as_column(self.slip, f'the slip of "{self.name}"'))
            object.__setattr__(self, "slip", parts[0] if len(parts) == 1 else parts)
        raise_faults(f'contact "{self.name}" is at fault', self._faults())

    def _faults(self) -> Iterator[str]:
        signed = without_sign(self.gap)
        if signed is not None and functions_in(signed):
            yield (
                "its gap has the same sign on both sides, so bodies would pass through. Use "
                f"{brief(signed)}, with the sign that makes it positive when they are apart"
            )
        e = as_expression(self.restitution, f'the restitution of "{self.name}"')
        if e.is_number and not 0 <= as_number(e) <= 1:
            yield f'the restitution of "{self.name}" is {as_number(e):g}, but must be from 0 to 1'
        mu = as_expression(self.friction, f'the friction of "{self.name}"')
        if mu.is_number and not 0 <= as_number(mu) < math.inf:
            yield f"its friction is {as_number(mu):g}, but must be finite and not negative"
        if functions_in(mu):
            yield "its friction must be a number, or an expression of parameters"
        if not mu.is_zero and not self.slips:
            yield "it has friction but no slip; give slip=, the sliding velocity at the contact"
        if len(self.slips) > 2:
            yield f"its slip has {len(self.slips)} parts, but needs 1 in the plane or 2 in space"

    @property
    def slips(self) -> tuple[sp.Expr, ...]:
        """The parts of the sliding velocity that friction opposes. Without friction, none."""
        if self.slip is None or as_number(self.friction) == 0:
            return ()
        return tuple(as_list(self.slip))

    @property
    def poses(self) -> tuple[sp.MatrixBase, ...]:
        """The position and the rotation of each frame that its shapes ride on."""
        frames = [frame for shape in self.shapes.values() for frame in shape.frames]
        return tuple(part for frame in frames for part in (frame.position, frame.rotation))

    @property
    def formulas(self) -> list[Scalar]:
        """Everything in it that may hold a parameter."""
        return [self.gap, self.restitution, self.friction, *self.slips]

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Contact {self.name}>"


#: Contacts or plain gaps: one, a list or a matrix of them, or a dict from names to gaps.
Contacts: TypeAlias = Contact | Expressions | Iterable[Contact | sp.Expr] | Mapping[str, Scalar]


def as_contacts(given: Contacts | None) -> tuple[Contact, ...]:
    """Accept contacts, or plain gaps. A plain gap is elastic and smooth, and named by its place.

    >>> as_contacts([sp.Symbol("y"), Contact("lid", 1 - sp.Symbol("y"))])
    (<Contact gap 0>, <Contact lid>)
    """
    if isinstance(given, Mapping):
        return tuple(Contact(str(name), as_expression(gap, "a gap")) for name, gap in given.items())
    items = [x for item in as_list(given) for x in as_list(item)]
    contacts = [
        Contact(f"gap {i}", x) if isinstance(x, sp.Expr) else x for i, x in enumerate(items)
    ]
    return as_instances(contacts, Contact, "contacts")


@dataclass(frozen=True, eq=False)
class Impact:
    """One instant at which the rates jumped. There is an impulse for each of the contacts.

    At a corner of a track, or a jerk of a support, there are no contacts. ``name`` says what it is.
    """

    time: float
    contacts: tuple[Contact, ...]
    q: np.ndarray
    qdot_before: np.ndarray
    qdot_after: np.ndarray
    impulses: np.ndarray
    name: str = ""
    #: Along each contact's ``slip``. With contacts in space, there are two columns.
    friction_impulses: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __repr__(self) -> str:
        pairs = zip(self.contacts, self.impulses, strict=True)
        blows = ", ".join(f"{contact} (impulse {impulse:.4g})" for contact, impulse in pairs)
        return f"<Impact at t = {self.time:.6f}: {blows or self.name}>"


def impact_update(
    equations: Equations,
    contacts: Contacts,
    q0: Values,
    qdot0: Values,
    t: float = 0,
    params: Params | None = None,
) -> np.ndarray:
    """Return the rates just after an impact. They are unchanged if nothing approaches.

    A single contact is taken to touch. Of several, those that touch at ``q0`` strike together.

    >>> from me314 import coordinates, euler_lagrange, t
    >>> (y,) = q = coordinates("y")
    >>> ball = euler_lagrange(y.diff(t) ** 2 / 2 - 9.81 * y, q)
    >>> impact_update(ball, Contact("floor", y, restitution=0.5), [0], [-4])
    array([2.])
    """
    return numerics.rates_after_impact(equations, as_contacts(contacts), q0, qdot0, t, params)


def impact_equations(equations: Equations, contact: Contact | sp.Expr) -> list[sp.Eq]:
    """Return the equations that the rates after an impact satisfy, for SymPy to solve or show.

    First comes each momentum's jump, then each constraint, and last the Hamiltonian's jump. That
    one is quadratic: besides the impact it has the trivial root, in which nothing changes. For a
    restitution other than 1 the last equation is Newton's law instead, which has no such root.

    The unknowns are the rates after, such as ``ydot^+``; the impulse ``Lambda``; and the
    constraints' impulses ``Lambda_1``, ``Lambda_2`` and so on.

    >>> from me314 import coordinates, euler_lagrange, t
    >>> (y,) = q = coordinates("y")
    >>> impact_equations(euler_lagrange(y.diff(t) ** 2 / 2 - y, q), Contact("floor", y))
    [Eq(ydot^+ - Derivative(y(t), t), Lambda), Eq(ydot^+**2/2 - Derivative(y(t), t)**2/2, 0)]
    """
    (contact,) = as_contacts(contact)
    if contact.slips:
        raise ModelError(
            f'contact "{contact}" has friction, so its equations depend on whether it sticks or '
            "slides; md.impact_update finds which, and gives the rates"
        )
    q, L = equations.q, equations.lagrangian
    after = {qdot: sp.Symbol(_after(name_of(x))) for x, qdot in zip(q, equations.qdot, strict=True)}
    held = [*map(rate, equations.constraints), *equations.velocity_constraints]
    rates = sp.Matrix([rate(contact.gap), *held])
    impulses = sp.Matrix([sp.Symbol("Lambda"), *sp.symbols(f"Lambda_1:{len(rates)}")])
    p = momenta(L, q)
    pushes = jacobian(rates, equations.qdot).T @ impulses
    sides = [
        *zip(replace(p, after) - p, pushes, strict=True),
        *((replace(x, after), 0) for x in held),
    ]
    if as_number(contact.restitution) == 1:
        H = hamiltonian(L, q)
        walls = replace(rates, dict.fromkeys(after, 0))
        sides.append((replace(H, after) - H, -impulses.dot(walls)))  # a moving wall does work
    else:
        sides.append((replace(rates[0], after), -contact.restitution * rates[0]))
    return [sp.Eq(left, right, evaluate=False) for left, right in sides]


def _after(name: str) -> str:
    """Name a rate just after an impact so that SymPy prints it with a dot and a plus."""
    letter, underscore, index = name.partition("_")
    dotted = rf"\dot{{{letter}}}" if "\\" in letter else f"{letter}dot"
    return f"{dotted}{underscore}{index}^+"
