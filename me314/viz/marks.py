"""Marks: the few things that every renderer knows how to draw, and their colours."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from me314.errors import ModelError, suggestion

Array = NDArray[Any]

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
PALETTE = {
    "blue": "#0072b2",
    "orange": "#e69f00",
    "green": "#009e73",
    "red": "#d55e00",
    "purple": "#cc79a7",
    "sky": "#56b4e9",
    "yellow": "#f0e442",
}
CYCLE = [PALETTE[name] for name in ("blue", "orange", "green", "purple", "sky", "red")]
# These keep their names until they are drawn, because the player swaps them in a dark theme.
NEUTRALS = {"ink": "#22272e", "grey": "#6e7781", "faint": "#e3e7eb", "paper": "#ffffff"}

BEHIND, BODIES, IN_FRONT = -1, 0, 1
OUTLINE_INK = 0.45  # An outline is its shape's colour, moved this far towards the ink.
FONT_SIZE = 15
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

    kind: str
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
    facing: bool = False  # a flat symbol that turns about its x axis to face the camera
    shade: str = ""  # "ball" or "tube": a unit shape on the screen, lit as that solid
    light: Array | None = None  # (times,): how brightly a face is lit, from 0 to 1

    @cached_property
    def placed(self) -> Array:
        """The points with the pose applied."""
        if self.pose is None:
            return self.points
        return self.points @ self.pose[:, :, :-1].swapaxes(1, 2) + self.pose[:, None, :, -1]

    @property
    def moves(self) -> bool:
        """Whether it looks different at different times."""
        return self.kind == "trace" or any(len(track) > 1 for track in self.tracks.values())

    @property
    def tracks(self) -> dict[str, Any]:
        """The fields that have a row for each instant, or one for all."""
        fields = {name: getattr(self, name) for name in ("points", "pose", "opacity", "light")}
        return {name: value for name, value in fields.items() if np.ndim(value)}

    def rows(self, chosen: Any) -> Mark:
        """Keep only the chosen instants."""
        return replace(self, **{name: x[chosen] for name, x in self.tracks.items() if len(x) > 1})


def squeeze(track: Array) -> Array:
    """Cut a track that never changes down to one row."""
    return track[:1] if (track == track[:1]).all() else track


def stack(*points: Array) -> Array:
    """Join tracks of one point each into one track of several points."""
    return np.stack(np.broadcast_arrays(*points), axis=1)


def outline(corners: ArrayLike) -> Array:
    """Make fixed corners in a plane into the points of a mark in space."""
    flat = np.asarray(corners, dtype=float).reshape(-1, 2)
    return np.pad(flat, ((0, 0), (0, 1)))[None]


def circle(start: float = 0.0, stop: float = 2 * np.pi, count: int = 49) -> Array:
    """Return points on the unit circle, between two angles."""
    angles = np.linspace(start, stop, count)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def unit(vectors: Array) -> Array:
    """Scale vectors to length 1. One of no length points along x."""
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    along_x = np.eye(vectors.shape[-1])[0]
    return np.where(length > 0, vectors / np.where(length > 0, length, 1), along_x)


def color_of(color: Any) -> str:
    """Read a colour: a name from the palette, a hex code, or anything that matplotlib knows.

    >>> color_of("red"), color_of("#ABCDEF"), color_of("gray")
    ('#d55e00', '#abcdef', 'grey')
    """
    if isinstance(color, str):
        name = {"black": "ink", "gray": "grey", "white": "paper"}.get(color, color)
        if name in PALETTE or name in NEUTRALS:
            return PALETTE.get(name, name)
        if re.fullmatch(r"#[0-9a-fA-F]{6}", name):
            return name.lower()
    from matplotlib.colors import to_hex

    try:
        return to_hex(color)
    except (ValueError, TypeError):
        hint = suggestion(str(color), [*PALETTE, "grey", "black"])
        raise ModelError(f"{color!r} is not a colour{hint}") from None


def mix(first: str, second: str, share: float) -> str:
    """Move one colour towards another.

    >>> mix("paper", "#000000", 0.5)
    '#808080'
    """
    a, b = (bytes.fromhex(NEUTRALS.get(color, color)[1:]) for color in (first, second))
    return "#" + bytes(round(x + share * (y - x)) for x, y in zip(a, b, strict=True)).hex()


def lit(color: str, light: float) -> str:
    """Return the colour of a surface, from full shadow at 0 to a highlight at 1."""
    if light < 0.5:
        return mix(color, "#000000", 0.9 * (0.5 - light))
    return mix(color, "#ffffff", 1.4 * (light - 0.5))


def paints(mark: Mark, row: int = 0) -> tuple[str | None, str | None]:
    """Return the colours of a mark's inside and of its line, on white paper."""
    if mark.fill is None:
        return None, NEUTRALS.get(mark.color, mark.color)
    line = mix(mark.color, "ink", OUTLINE_INK) if mark.width else None
    if mark.light is not None:
        return lit(mark.color, mark.light[row]), line
    return mix("paper", mark.color, mark.fill), line


def thin(x: Array, values: Array, tolerance: float) -> Array:
    """Choose few rows, so that straight lines between them pass near all the others.

    This is Douglas and Peucker's method, splitting every faulty span in each round.

    >>> thin(np.arange(5.0), np.array([[2.0], [1], [0], [1], [2]]), 0.1)
    array([0, 2, 4])
    """
    keep = np.zeros(len(x), dtype=bool)
    keep[[0, -1]] = True
    while True:
        kept = np.flatnonzero(keep)
        if len(kept) < 2:
            return kept
        span = np.minimum(np.cumsum(keep) - 1, len(kept) - 2)
        left, right = kept[span], kept[span + 1]
        share = (x - x[left]) / np.maximum(x[right] - x[left], np.finfo(float).tiny)
        line = values[left] + share[:, None] * (values[right] - values[left])
        error = np.where(keep, 0, np.abs(values - line).max(axis=1))
        worst = (error > tolerance) & (error == np.maximum.reduceat(error, kept[:-1])[span])
        if not worst.any():
            return kept
        keep |= worst
