"""The shapes of bodies. Each rides on frames, and its sizes may be expressions of the parameters.

A shape keeps its arguments as they were given. Its properties are its geometry, as frames and
expressions. How it is drawn is the business of ``me314.viz``.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import sympy as sp

from me314.bodies import Body
from me314.errors import ModelError
from me314.expressions.arguments import as_column, as_expression, as_vector
from me314.expressions.types import Scalar, Vector
from me314.frames import Frame, world

#: A frame, a body, a 4x4 or planar 3x3 matrix, or a point ``(x, y)`` or ``(x, y, z)``.
Place: TypeAlias = Frame | Body | Vector
#: Several points: a list of them, or a matrix with one in each row.
Points: TypeAlias = Sequence[Vector] | sp.MatrixBase | np.ndarray
#: A colour's name or hex code, or its shares of red, green and blue, as matplotlib takes them.
Color: TypeAlias = str | tuple[float, float, float] | tuple[float, float, float, float]
#: An expression, or words with LaTeX between dollar signs.
Text: TypeAlias = str | sp.Basic | sp.MatrixBase


def has_axes(place: object) -> TypeGuard[Frame | sp.MatrixBase | np.ndarray]:
    """Tell a frame or a homogeneous matrix from anything else."""
    return isinstance(place, Frame) or _is_pose_matrix(place)


def _is_pose_matrix(place: object) -> TypeGuard[sp.MatrixBase | np.ndarray]:
    return isinstance(place, sp.MatrixBase | np.ndarray) and place.shape in ((4, 4), (3, 3))


def as_frame(place: Place) -> Frame:
    """Return the frame at a place. A bare point gets the world's axes.

    >>> as_frame((1, 2)).position.T
    Matrix([[1, 2, 0]])
    """
    if isinstance(place, Frame):
        return place
    if isinstance(place, Body):
        return place.frame
    if _is_pose_matrix(place):
        return Frame(place)
    return world.translate(*_as_point(place, "a place"))


def _as_point(parts: Vector, what: str) -> sp.ImmutableMatrix:
    column = as_column(parts, f"each component of {what}")
    is_homogeneous = len(column) == 4 and ((column[3] - 1).is_zero or column[3].is_zero)
    return as_vector(column[:3] if is_homogeneous else column, what)


@dataclass(frozen=True, eq=False)
class Shape:
    """Anything that can be drawn. Each has a ``color``, an ``opacity`` and perhaps a ``label``."""

    _: KW_ONLY
    color: Color | None = None
    opacity: Scalar = 1.0
    label: Text | None = None

    @property
    def frames(self) -> tuple[Frame, ...]:
        """The frames that it rides on, if it is the shape of a body."""
        return ()

    def hue(self, otherwise: str) -> str:
        """Return the colour that was asked for, or else the shape's usual one, as marks hold it.

        >>> Shape(color="red").hue("blue"), Shape().hue("blue")
        ('#d55e00', '#0072b2')
        """
        from me314.viz.colors import color_of

        return color_of(otherwise if self.color is None else self.color)

    def marks(self, stage: Any) -> list[Any]:
        """Return what to draw. The stage, which is a part of ``me314.viz``, knows how."""
        return stage.draw(self)


@dataclass(frozen=True, eq=False)
class _OnFrame(Shape):
    """A shape that is fixed in one frame."""

    frame: Place

    @cached_property
    def pose(self) -> Frame:
        """The shape's place as a frame, however it was given."""
        return as_frame(self.frame)

    @property
    def frames(self) -> tuple[Frame, ...]:
        return (self.pose,)

    @property
    def centre(self) -> sp.ImmutableMatrix:
        """The origin of that frame, 3x1, in the world."""
        return self.pose.position


@dataclass(frozen=True, eq=False)
class _BetweenEnds(Shape):
    """A shape that reaches from one place to another."""

    start: Place
    end: Place

    @cached_property
    def ends(self) -> tuple[Frame, Frame]:
        """The frames at the start and at the end."""
        return as_frame(self.start), as_frame(self.end)

    @property
    def frames(self) -> tuple[Frame, ...]:
        return self.ends

    @property
    def centre(self) -> sp.ImmutableMatrix:
        """The point halfway between the ends, 3x1, in the world."""
        start, end = self.ends
        return (start.position + end.position) / 2


@dataclass(frozen=True, eq=False)
class Disc(_OnFrame):
    """A disc centred on a frame. With no radius it marks a point mass; a ``spoke`` shows spin."""

    radius: Scalar | None = None
    spoke: bool = False


@dataclass(frozen=True, eq=False)
class Sphere(_OnFrame):
    """A ball centred on a frame."""

    radius: Scalar | None = None


@dataclass(frozen=True, eq=False)
class Rod(_BetweenEnds):
    """A link from ``start`` to ``end``, with a pin at each unless ``pins`` is false.

    Its ends are round: its surface lies half its ``width`` from the line between them.
    """

    width: Scalar | None = None
    pins: bool = True


@dataclass(frozen=True, eq=False)
class Cylinder(_BetweenEnds):
    """A solid cylinder, from the centre of one end to the centre of the other."""

    radius: Scalar | None = None


@dataclass(frozen=True, eq=False)
class Box(_OnFrame):
    """A rectangle centred on a frame, or with a ``depth`` a solid box.

    A ``hollow`` box is a container: its sizes are the inner ones, and its walls lie outside them.

    >>> Box(world.translate(5, 0), 4, 2).vertices[0].position.T
    Matrix([[7, 1, 0]])
    """

    width: Scalar
    height: Scalar | None = None
    depth: Scalar | None = None
    hollow: bool = False

    @property
    def half_sides(self) -> tuple[sp.Expr, ...]:
        """How far it reaches along its own x and y, and along z if it has a depth."""
        sides = [self.width, self.width if self.height is None else self.height]
        if self.depth is not None:
            sides.append(self.depth)
        return tuple(as_expression(side, "a box's side") / 2 for side in sides)

    @cached_property
    def vertices(self) -> tuple[Frame, ...]:
        """A frame at each corner: four, anticlockwise; or with a depth, eight."""
        if self.depth is None:
            x, y = self.half_sides
            corners: list[tuple[sp.Expr, ...]] = [(x, y), (-x, y), (-x, -y), (x, -y)]
        else:
            x, y, z = self.half_sides
            corners = list(product((-x, x), (-y, y), (-z, z)))
        return tuple(self.pose.translate(*corner) for corner in corners)


@dataclass(frozen=True, eq=False)
class Polygon(_OnFrame):
    """A flat plate, whose ``corners`` are points (x, y) in the frame's own axes."""

    corners: Points

    @cached_property
    def vertices(self) -> tuple[Frame, ...]:
        """A frame at each corner, in the order given."""
        corners = self.corners
        if isinstance(corners, sp.MatrixBase | np.ndarray):
            corners = corners.tolist()
        if not np.iterable(corners) or len(corners) < 3:
            raise ModelError("a polygon needs a list of 3 or more corners (x, y)")
        return tuple(self.pose.translate(*as_vector(corner, "a corner")) for corner in corners)


@dataclass(frozen=True, eq=False)
class Wall(_OnFrame):
    """A hatched surface through a place. Its ``normal``, in the frame's axes, points to free space.

    With no ``length`` it crosses the whole picture.

    >>> Wall(world.rotate(sp.pi / 2), normal=(0, 2)).unit_normal.T
    Matrix([[-1, 0, 0]])
    """

    frame: Place = (0, 0)
    normal: Vector = (0, 1)
    length: Scalar | None = None

    @property
    def point(self) -> sp.ImmutableMatrix:
        """A point of the surface, 3x1, in the world."""
        return self.centre

    @cached_property
    def unit_normal(self) -> sp.ImmutableMatrix:
        """The normal, 3x1, of length 1 and in the world's axes."""
        return self.pose.rotation @ self.own_normal

    @cached_property
    def own_normal(self) -> sp.ImmutableMatrix:
        """The same in the frame's axes."""
        normal = _as_point(self.normal, "a wall's normal")
        length = sp.sqrt(normal.dot(normal))
        if length.is_zero:
            raise ModelError("a wall's normal has no length")
        return normal / length
