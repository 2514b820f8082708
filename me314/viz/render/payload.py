"""A scene as the compact JSON that the player reads. painter.js unpacks it."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from me314.viz.labels import pieces
from me314.viz.marks import Mark
from me314.viz.runs import MOST_IMPACTS
from me314.viz.scene.camera import UPRIGHT
from me314.viz.scene.scene import PAUSE, Scene
from me314.viz.tracks import Array

FORMAT = 1
Payload: TypeAlias = dict[str, Any]

# Numbers are stored as whole multiples of these steps.
POSITION_STEP = 0.02  # pixels; fine enough to zoom in tenfold
OVERLAY_STEP = 0.1  # pixels; the plots do not zoom
AXIS_STEP = 1e-4  # of a unit vector: a twentieth of a pixel, across a picture
OPACITY_STEP = 0.01
TIME_STEP = 1e-7  # of the run, so that the frame of an impact stays apart from its neighbours
MOST_STEPS = 2.0**48  # Second differences of such numbers are still exact in JavaScript.

BITS = 5  # of a number, in each digit
BASE = 2**BITS
DIGITS = bytes.maketrans(
    bytes(range(2 * BASE)), b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+_"
)
STYLE_FIELDS = ("color", "fill", "width", "dashed", "size", "offset", "align", "layer", "facing")
USUAL_STYLE = {name: getattr(Mark, name) for name in STYLE_FIELDS}


def payload(scene: Scene, key: str = "") -> Payload:
    """Return all that the player needs to know. It takes over from the last one with its key."""
    camera = scene.camera
    start = scene.times[0]
    step = _two_digits(POSITION_STEP / camera.scale)
    tick = _two_digits(TIME_STEP * np.ptp(scene.times) or 1)
    impacts = [
        [float(time), names, number] for number, (time, names) in enumerate(scene.impacts, start=1)
    ]
    stride = len(impacts) // MOST_IMPACTS + 1
    columns = _Columns()
    return {
        "format": FORMAT,
        "key": key,
        "description": scene.description,
        "size": [scene.width, scene.height],
        "start": float(start),
        "times": columns.add(scene.times - start, tick),
        "speed": scene.speed,
        "pause": PAUSE,
        "impacts": impacts[::stride],
        "events": [[float(time), name] for time, name in scene.events],
        "timeAxes": scene.time_axes,
        "camera": {
            "size": [camera.width, camera.height],
            "scale": camera.scale,
            "target": columns.add(camera.target, step),
            "view": camera.view,
            "upright": UPRIGHT[camera.up].tolist(),
        },
        "marks": [_entry(mark, step, columns) for mark in scene.marks],
        "overlay": [_entry(mark, OVERLAY_STEP, columns) for mark in scene.overlay],
        "columns": pack(columns.in_steps),
    }


def changes(new: Payload, sent: Payload) -> Payload:
    """Return what differs from a payload that the page has. A column that it has is its number."""
    numbers = {text: number for number, text in enumerate(sent["columns"])}
    changed = {name: value for name, value in new.items() if value != sent[name]}
    columns = [numbers.get(text, text) for text in new["columns"]]
    return changed | {"key": new["key"], "since": sent["edition"], "columns": columns}


class _Table(NamedTuple):
    rows: int
    step: float
    columns: list[int]


class _Columns:
    """The columns of all the tables. Shapes on one frame have the same, stored once."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}  # by each column's content

    def add(self, values: Array, step: float) -> _Table:
        """Store an array in multiples of a step, and return where to find it."""
        rows_last = values.transpose(*range(1, values.ndim), 0)
        table = np.divide(rows_last, step, dtype=float, order="C").reshape(-1, len(values))
        known = self._numbers
        numbers = [known.setdefault(column.tobytes(), len(known)) for column in table]
        return _Table(len(values), step, numbers)

    @property
    def in_steps(self) -> list[Array]:
        """The columns, in the order of their numbers."""
        return [np.frombuffer(content) for content in self._numbers]


def _entry(mark: Mark, step: float, columns: _Columns) -> dict[str, object]:
    entry: dict[str, object] = {"kind": mark.kind}
    for name, usual in USUAL_STYLE.items():
        if (value := getattr(mark, name)) != usual:
            entry[name] = value
    if len(mark.points) == 1:
        entry["corners"] = columns.add(mark.points[0], step)
    else:
        entry["points"] = columns.add(mark.points, step)
    if mark.pose is not None:
        entry["axes"] = columns.add(mark.pose[:, :, :3].swapaxes(1, 2), AXIS_STEP)
        entry["origin"] = columns.add(mark.pose[:, :, 3], step)
    if isinstance(mark.opacity, np.ndarray) or mark.opacity != 1:
        entry["opacity"] = columns.add(np.atleast_1d(mark.opacity), OPACITY_STEP)
    if mark.text:
        entry["text"] = pieces(mark.text)
    return entry


def _two_digits(number: float) -> float:
    return float(f"{number:.2g}")


def pack(columns: list[Array]) -> list[str]:
    """Round each column, and write its second differences: tiny, for smooth motion.

    The sign goes in the lowest bit. Then come digits of five bits, the lowest first, with a sixth
    bit set where more follow. Zeros at the end are left out, so a constant costs next to nothing.

    >>> pack([np.array([0, 1, 2, 3, 3, 3, 3]), np.array([2, 4])])
    ['ACAAB', 'E']
    """
    rest_before = np.zeros(2)
    joined = np.concatenate([part for column in columns for part in (rest_before, column)])
    joined = np.rint(joined.clip(-MOST_STEPS, MOST_STEPS)).astype(np.int64)
    bends = np.diff(joined, n=2)
    text, breaks = _write(2 * np.abs(bends) - (bends < 0))
    written = []
    first = 0
    for column in columns:
        written.append(text[breaks[first] : breaks[first + len(column)]].rstrip("A"))
        first += len(column) + len(rest_before)
    return written


def _write(numbers: Array) -> tuple[str, Array]:
    """Return the digits of some whole numbers. Number i is written from break i to break i + 1."""
    long = np.flatnonzero(numbers >= BASE)
    _, bits = np.frexp(numbers[long])
    lengths = np.ones(1 + len(numbers), dtype=int)
    lengths[0] = 0
    lengths[1 + long] = (bits + BITS - 1) // BITS
    breaks = lengths.cumsum()
    digits = np.empty(breaks[-1], dtype=np.uint8)
    places, rest = breaks[:-1], numbers
    while len(rest):  # Each round writes one more digit of those numbers that have it.
        digits[places] = rest & BASE - 1
        goes_on = np.flatnonzero(rest >= BASE)
        digits[places[goes_on]] += BASE
        places, rest = places[goes_on] + 1, rest[goes_on] >> BITS
    return digits.tobytes().translate(DIGITS).decode("ascii"), breaks
