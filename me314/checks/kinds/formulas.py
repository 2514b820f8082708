"""Answers that must equal the reference entry by entry: expressions, matrices, frames, twists."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from me314.checks import answers
from me314.checks.arithmetic import evaluate
from me314.checks.kinds.kind import Kind
from me314.checks.points import BLOCK, Draw, Points, Setting, drawn, reader_for, usual_blocks
from me314.checks.reading import Reader
from me314.checks.tables import (
    Difference,
    agreement,
    alike,
    factor,
    loaded,
    only,
    same_table,
    stored,
    tabulate,
)
from me314.checks.tape import base_of, order_of, spoken
from me314.checks.verdict import CheckError, Finding, Invalid, Json
from me314.errors import listing

SHAPES: dict[str, list[answers.Shape]] = {"frame": [(4, 4), (3, 3), (2, 2)], "twist": [(6,), (3,)]}


def design(
    kind: str, reference: Any, draw: Draw, q: Any = None, ranges: Any = None, on: Any = None
) -> tuple[Json, Json]:
    """``on`` lists expressions that vanish wherever the answer has to hold, such as a gap."""
    setting = Setting(draw, q, ranges)
    tape = setting.tape
    shape, formulas = _read(kind, reference, setting.reader, setting.q)
    if kind in SHAPES and shape not in SHAPES[kind] and len(shape) != len(SHAPES[kind][0]) + 1:
        raise CheckError(f"the reference has {answers.shape_in_words(shape)}: it is no {kind}")
    rows = answers.residuals(on, setting.reader) if answers.given(on) else []
    moving = [x for x in tape.labels(rows) if order_of(x) >= 0] or tape.labels(rows)
    blocks = usual_blocks(tape, formulas) + ["degrees"] * (kind == "frame")
    probe = setting.probe(formulas, blocks, stages=[(rows, moving)])
    # Without variables the key would be the answer itself.
    return {**probe, "shape": list(shape)}, {"form_only": draw.public and not tape.labels(formulas)}


def _read(kind: str, answer: Any, reader: Reader, q: list[str]) -> tuple[answers.Shape, list[int]]:
    if kind == "impact" and isinstance(answer, list) and len(answer) == 1:
        answer = answer[0]
    if kind == "impact" and isinstance(answer, Mapping):
        answer = _in_order(answer, reader, q)
    shape, formulas = answers.formulas(answer, reader)
    if kind == "twist" and shape == (4, 4):  # written with a hat
        tape = reader.tape
        below = [tape.add(formulas[4 * i + j], formulas[4 * j + i]) for i, j in [(0, 1), (1, 2)]]
        anything = Points({"count": 4, "blocks": [], "names": {}, "table": {}, "seed": ""})
        if evaluate(tape, [*below, formulas[0], formulas[15]], anything).vanishes.all():
            return (6,), [formulas[i] for i in (3, 7, 11, 9, 2, 4)]
    return shape, formulas


def _in_order(rates: Mapping[Any, Any], reader: Reader, q: list[str]) -> list[Any]:
    keyed = {}
    for key, value in rates.items():
        labels = reader.tape.labels([reader.read(answers.scalar(key))])
        keyed[base_of(labels[0]) if labels else ""] = value
    if sorted(keyed) != sorted(q):
        raise Invalid("Give the rates after the impact as a list, in the order of q.")
    return [keyed[label] for label in q]


def observe(answer: Any, probe: Json) -> Json:
    reader = reader_for(probe)
    tape = reader.tape
    shape, formulas = _read(probe["kind"], answer, reader, probe["q"])
    answers.require_shape(shape, probe["shape"])
    reader.refuse(reader.strangers(formulas))
    seen = tabulate(tape, formulas, probe, formulas)
    if not probe["moved"]:
        # A slope shows the small terms that a huge constant hides from the values.
        def direction(label: str) -> int:
            domain = probe["names"].get(label)
            fixed = domain in ("integer", "count") or (
                isinstance(domain, list) and len(set(domain)) == 1
            )
            return tape.zero if fixed else tape.number(float(drawn("", label, "any", 1)[0]))

        points = Points(probe)
        slopes = [tape.along(formula, "seeded", direction) for formula in formulas]
        seen["slopes"] = stored(evaluate(tape, slopes, lambda label: points(label)[:BLOCK], 0))
    return seen


def same(seen: Json, wanted: Json, probe: Json, rules: Json) -> bool:
    return same_table(seen, wanted, probe, rules) and (
        "slopes" not in wanted
        or bool(agreement(loaded(seen["slopes"]), loaded(wanted["slopes"]), 0).all())
    )


def diagnose(seen: Json, wanted: Json, probe: Json, rules: Json) -> Iterator[Finding]:
    difference = Difference(seen, wanted, probe)
    shape = tuple(probe["shape"])
    ours, theirs = (x.T.reshape(-1, *shape) for x in (difference.seen, difference.wanted))
    right = difference.right_rows.reshape(shape)
    if np.isfinite(ours).all():
        if probe["kind"] == "frame" and len(shape) == 2:
            yield from _frame(ours, theirs, right, difference)
        elif probe["kind"] == "twist" and shape == (6,):
            yield from _twist(ours, theirs, right)
        elif probe["kind"] == "impact" and len(probe["q"]) == len(difference.seen):
            before = [difference.points(x + "'")[: probe["count"]] for x in probe["q"]]
            yield from impact(difference.seen, difference.wanted, np.array(before))
        elif len(shape) == 2 and shape[0] == shape[1]:
            yield from _square(ours, theirs)
    yield from difference.overall()
    if len(shape) == 1 and (order := _reordered(difference)):
        yield order
    if where := _where(right, probe):
        more = next(difference.terms("It"), None)
        yield Finding("entries", f"{where} {more.message}" if more else where)
    yield from difference.terms()
    if not shape and alike(ours - ours[0], theirs - theirs[0]) and np.ptp(theirs) > 0:
        yield Finding("offset", "The answer is off by an added constant.")
    yield from difference.remainder()


def _where(right: np.ndarray, probe: Json) -> str:
    if right.ndim == 1 and probe["kind"] == "impact" and len(right) == len(probe["q"]):
        wrong = [spoken(x) for x, good in zip(probe["q"], right, strict=True) if not good]
        return f"Only the new rate of {listing(wrong)} is wrong." if only(right, "rate") else ""
    if right.ndim == 1:
        return only(right, "row")
    if right.ndim == 2 and (~right).sum() == 1:
        row, column = np.argwhere(~right)[0] + 1
        return f"Only the entry in row {row}, column {column} is wrong (counting from 1)."
    if right.ndim == 2:
        rows, columns = right.all(axis=1), right.all(axis=0)
        by_row, by_column = only(rows, "row"), only(columns, "column")
        return by_column or by_row if (~columns).sum() < (~rows).sum() else by_row or by_column
    return only(right.reshape(len(right), -1).all(axis=1), "item") if right.ndim else ""


def _reordered(difference: Difference) -> Finding | None:
    if not difference.right_rows.all() and all(
        any(alike(row, other) for other in second)
        for first, second in [
            (difference.seen, difference.wanted),
            (difference.wanted, difference.seen),
        ]
        for row in first
    ):
        return Finding("order", "The entries are right, but they are in the wrong order.")
    return None


def _square(ours: np.ndarray, theirs: np.ndarray) -> Iterator[Finding]:
    if alike(ours.swapaxes(1, 2), theirs):
        yield Finding("transposed", "The answer is transposed.")
    if alike(ours @ theirs, np.broadcast_to(np.eye(ours.shape[1]), ours.shape)):
        yield Finding("inverted", "The answer is the inverse of the one asked for.")


def _frame(
    ours: np.ndarray, theirs: np.ndarray, right: np.ndarray, difference: Difference
) -> Iterator[Finding]:
    size = ours.shape[1]
    identity = np.broadcast_to(np.eye(size), ours.shape)
    small_seen, small_wanted = difference.block("degrees")
    usual_seen, usual_wanted = difference.block("")
    turning = [size * i + j for i in range(size - 1) for j in range(size - 1)]
    if not right[:-1, :-1].all() and (
        alike(small_seen[turning], usual_wanted[turning])
        or alike(usual_seen[turning], small_wanted[turning])
    ):
        yield Finding("degrees", "The rotation mixes degrees with radians. Use radians throughout.")
    if not alike(theirs[:, -1], identity[:, -1]):  # a rotation alone, with no position
        yield from _square(ours, theirs)
        return
    if alike(ours @ theirs, identity):
        yield Finding("inverted", "This is the inverse pose. Which frame is being seen from which?")
    if alike(ours.swapaxes(1, 2) @ theirs, identity):
        yield Finding(
            "transpose-for-inverse",
            "The inverse of a pose is not its transpose: that holds for the rotation alone.",
        )
    yield from _square(ours, theirs)
    if not alike(ours[:, -1], identity[:, -1]):
        yield Finding("not-rigid", "The last row of a pose is zeros followed by a one.")
    turn, true_turn = ours[:, :-1, :-1], theirs[:, :-1, :-1]
    place, true_place = ours[:, :-1, -1:], theirs[:, :-1, -1:]
    if right[:-1, :-1].all():
        if alike(place, turn @ true_place) or alike(turn @ place, true_place):
            yield Finding(
                "product-order",
                "The rotation is right, but the turn and the shift are in the wrong order.",
            )
        yield Finding("position", "The rotation is right, but the position is not.")
    if alike(turn.swapaxes(1, 2), true_turn):
        yield Finding("rotation-transposed", "The rotation is transposed: it turns the wrong way.")
    if not alike(turn @ turn.swapaxes(1, 2), identity[:, :-1, :-1]):
        yield Finding(
            "not-rigid", "The upper left block is not a rotation: its columns are not orthonormal."
        )
    if alike(*(np.trace(x, axis1=1, axis2=2) for x in (turn, true_turn))):
        yield Finding(
            "product-order",
            "The rotation has the right angle but the wrong axis. Check the product's order.",
        )
    if right[:-1, -1].all():
        yield Finding("rotation", "The position is right, but the rotation is not.")


def _twist(ours: np.ndarray, theirs: np.ndarray, right: np.ndarray) -> Iterator[Finding]:
    if alike(np.roll(ours, 3, axis=1), theirs):
        yield Finding("halves", "The halves are swapped: a twist is (v, omega), linear part first.")
    if factor(ours, theirs) is not None:
        return

    def lengths(twists: np.ndarray, part: slice) -> np.ndarray:
        return np.linalg.norm(twists[:, part], axis=1)

    linear, angular = slice(3), slice(3, 6)
    same_spin = alike(lengths(ours, angular), lengths(theirs, angular))
    if same_spin and not right[:3].all() and alike(lengths(ours, linear), lengths(theirs, linear)):
        yield Finding("axes", "Both parts have the right size, but not in the axes asked for.")
    pitch, true_pitch = ((x[:, linear] * x[:, angular]).sum(axis=1) for x in (ours, theirs))
    if same_spin and not right[3:].all() and alike(pitch, true_pitch, np.abs(theirs).max() ** 2):
        yield Finding(
            "other-frame", "This is the motion seen from another frame. Body twist, or spatial?"
        )
    if right[3:].all():
        yield Finding(
            "linear-part",
            "The angular part is right, but the linear part is not. Of which point is it the "
            "velocity, and in which axes? Body and spatial twists differ in both.",
        )
    if right[:3].all():
        yield Finding("angular-part", "The linear part is right, but the angular part is not.")


def impact(ours: np.ndarray, theirs: np.ndarray, before: np.ndarray) -> Iterator[Finding]:
    """Diagnose rates after an impact. Each array has a row for a rate and a column for a case."""
    if alike(ours, before):
        yield Finding(
            "trivial-root",
            "The rates are unchanged. That root solves the impact equations too, but the bodies "
            "would pass through each other: take the other one.",
        )
    if alike(ours, -before):
        yield Finding(
            "reversed", "Every rate is reversed. Momentum jumps only along the gap's gradient."
        )
    if alike(ours, theirs - before):
        yield Finding("jump", "This is the change in the rates, and not the rates afterwards.")
    jump, true_jump = ours - before, theirs - before
    size = (true_jump**2).sum(axis=0)
    share = (jump * true_jump).sum(axis=0) / np.where(size > 0, size, 1)
    if len(ours) > 1 and alike(jump, share * true_jump):
        yield Finding(
            "impulse",
            "The jump has the right direction but the wrong size. Check the restitution, and "
            "whether the wall itself moves.",
        )


KINDS = {
    name: Kind(partial(design, name), observe, same, diagnose)
    for name in ("expression", "matrix", "frame", "twist", "impact")
}
