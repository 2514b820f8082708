"""Marks: the few things that every renderer knows how to draw."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from me314.viz.colors import NEUTRALS, lit, mix
from me314.viz.labels import text_width
from me314.viz.tracks import Array

Kind: TypeAlias = Literal[
    "line", "area", "strokes", "arrow", "trace", "dot", "disc", "flash", "text",
    "ball", "tube", "block",
]  # fmt: skip
SOLIDS = ("ball", "tube", "block")

# Layers are painted in this order.
GRID = -3
SHADOWS = -2
BEHIND = -1
BODIES = 0
IN_FRONT = 1
LABELS = 2

OUTLINE_INK = 0.45  # An outline is its shape's colour, moved this far towards the ink.
FONT_SIZE = 15
LETTER_REACH = 0.42  # of the font size: how far letters reach above and below their middle
#: Pairs of a block's corners. Each bit of a corner's number is its side along one axis.
BLOCK_EDGES = [(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit]


@dataclass(frozen=True, eq=False)
class Mark:
    """One thing to draw, at every instant. Arrays lead with time: one row if nothing changes.

    ======== ===============================================================================
    kind     what its points are
    ======== ===============================================================================
    line     the corners of an open path
    area     the corners of a closed one
    strokes  pairs, each the ends of a stroke
    arrow    the tail and the tip
    trace    one point, which leaves a trail ``size`` seconds long (0: for ever)
    dot      the centre of a circle of ``size`` pixels
    disc     the centre of a circle of radius ``size``, in the plane
    flash    the centre of a starburst
    text     where ``text`` stands, before the ``offset`` in pixels
    ball     the centre of a sphere of radius ``size``
    tube     the ends of a cylinder of radius ``size``
    block    the eight corners of a box, z counting fastest
    ======== ===============================================================================
    """

    kind: Kind
    points: Array  # (times, points, 3) in the world, or (times, points, 2) on the screen
    pose: Array | None = None  # (times, 3, 4) or (times, 2, 3): the points are in these axes
    color: str = "ink"
    fill: float | None = None  # from 0, the paper, to 1, the full colour; None is see-through
    width: float = 1.5  # of the line, in pixels
    dashed: bool = False
    opacity: float | Array = 1.0
    size: float = 0.0
    text: str = ""
    offset: tuple[float, float] = (0.0, 0.0)  # right and down
    align: str = "middle"  # or "start", "end"
    spots: list[tuple[float, Array]] | None = None  # where a text may go: (reluctance, points)
    layer: int = BODIES
    fit: bool = True  # whether the camera must keep it in view
    endless: bool = False  # a wall with no length; in space it is cut to the size of the scene
    facing: bool = False  # a flat symbol that turns about its x axis to face the camera
    shade: str = ""  # "ball" or "tube": a unit shape on the screen, lit as that solid
    light: Array | None = None  # (times,): how brightly a face is lit, from 0 to 1

    @cached_property
    def placed(self) -> Array:
        """The points with the pose applied."""
        if self.pose is None:
            return self.points
        if len(self.points) == 1:  # One product of matrices then does for every instant.
            corners = np.ones((self.points.shape[1], self.pose.shape[2]))
            corners[:, :-1] = self.points[0]
            return (corners @ np.ascontiguousarray(self.pose.transpose(1, 2, 0))).T
        return self.points @ self.pose[:, :, :-1].swapaxes(1, 2) + self.pose[:, None, :, -1]

    @cached_property
    def moves(self) -> bool:
        """Whether it looks different at different times."""
        return self.kind == "trace" or any(len(track) > 1 for track in self.tracks.values())

    @property
    def tracks(self) -> dict[str, Any]:
        """The fields that have a row for each instant, or one for all."""
        fields = {name: getattr(self, name) for name in ("points", "pose", "opacity", "light")}
        return {name: value for name, value in fields.items() if getattr(value, "ndim", 0)}

    @property
    def radius(self) -> float:
        """How far it reaches beyond its points, in the world's units."""
        return self.size if self.kind in ("disc", "ball", "tube") else 0.0

    def rows(self, chosen: slice | Array) -> Mark:
        """Keep only the chosen instants."""
        moving = {name: track for name, track in self.tracks.items() if len(track) > 1}
        return replace(self, **{name: track[chosen] for name, track in moving.items()})

    def text_middle(self) -> Array:
        """Return the pixels right and up from a text's point to its middle."""
        side = {"start": 1, "middle": 0, "end": -1}[self.align]
        right, down = self.offset
        return np.array([right + side * text_width(self.text, self.size) / 2, -down])

    def paints(self) -> tuple[str | None, str | None]:
        """Return the colours of its inside and of its line, on white paper, at the start."""
        if self.fill is None:
            return None, NEUTRALS.get(self.color, self.color)
        line = mix(self.color, "ink", OUTLINE_INK) if self.width else None
        if self.light is not None:
            return lit(self.color, self.light[0]), line
        return mix("paper", self.color, self.fill), line


def half_extent(text: str, size: float) -> Array:
    """Return half the width and half the height of a text, in pixels."""
    return np.array([text_width(text, size) / 2, LETTER_REACH * size])


def arrowhead_length(line_width: float) -> float:
    """Return the length of an arrow's head, in pixels."""
    return 3.5 + 3.5 * line_width
