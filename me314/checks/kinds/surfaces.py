"""Answers that only describe a surface: constraints, velocity constraints and gaps.

The probe holds points on the reference's surface, and on that of each known mistake. An answer is
observed by the surfaces on which it vanishes with a proper gradient, and by its signs elsewhere.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from me314.checks import answers
from me314.checks.arithmetic import EPS, Numbers, Values, evaluate, rough
from me314.checks.kinds.kind import Kind
from me314.checks.points import SPREADS, Draw, Points, Setting, drawn, gather, reader_for, settle
from me314.checks.reading import Reader
from me314.checks.tables import only
from me314.checks.tape import TIME, Tape, base_of, order_of, spoken
from me314.checks.verdict import CheckError, Finding, Invalid, Json
from me314.errors import listing

OFF, FLAT, PARTLY, UNKNOWN = "off", "flat", "partly", "?"  # otherwise: "on", with its signs


def _rows(kind: str, answer: Any, reader: Reader) -> list[int]:
    if kind != "gap":
        return answers.residuals(answer, reader)
    if isinstance(answer, dict):
        answer = list(answer.values())
    items = [getattr(item, "gap", item) for item in answers.entries(answer)[1]]
    return [reader.read(answers.scalar(item)) for item in items]


def design(
    kind: str, reference: Any, draw: Draw, q: Any = None, ranges: Any = None
) -> tuple[Json, Json]:
    setting = Setting(Draw(draw.seed, 3 * draw.count, symbols=draw.symbols), q, ranges)
    tape = setting.tape
    rows = _rows(kind, reference, setting.reader)
    labels = tape.labels(rows)
    rates = kind != "gap" and any(order_of(label) == 1 for label in labels)
    if kind == "velocity_constraint" and not rates:
        raise CheckError("the reference velocity constraint holds no rate")
    # Where nothing is a function of time, the symbols themselves are the variables.
    moving = setting.coordinates(rows)
    probe = setting.probe(rows, SPREADS, physical=bool(moving))
    names = probe["names"]
    if not moving:
        moving = [x for x in labels if names[x] in ("any", "time")] or labels
    probe |= {"unknowns": [x + "'" * rates for x in moving], "rates": rates, "surfaces": []}
    systems = [[row] for row in rows] if kind == "gap" else [rows]
    wanted = max(4, draw.count // 2 // len(systems))
    for system in systems:
        _add_surface(tape, system, probe, wanted)
    probe["own"] = len(probe["surfaces"])
    if not probe["own"] and kind != "gap":
        raise CheckError("no point was found that satisfies the reference constraint; pass ranges")
    for mistake in draw.mistakes:
        reader = reader_for(probe)
        try:
            rows = _rows(kind, mistake, reader)
        except Invalid:
            continue
        for system in [[row] for row in rows] if kind == "gap" else [rows]:
            known = _survey(reader.tape, system, probe)[0]
            if all(OFF in column or PARTLY in column for column in zip(*known, strict=True)):
                _add_surface(reader.tape, system, probe, 2)
    return probe, {"count": len(systems)}


def _add_surface(tape: Tape, rows: list[int], probe: Json, wanted: int) -> None:
    labels = sorted({*tape.labels(rows), TIME})
    unknowns = [x for x in probe["unknowns"] if x in labels] or [TIME]
    seed, names = f"{probe['seed']}/{len(probe['surfaces'])}", probe["names"]
    move = partial(settle, tape, rows, unknowns, names=names)
    table, _ = gather(seed, names, labels, 2 * wanted + 8, wanted, move, rounds=12)
    if len(table[TIME]):
        slopes = [slope for row in rows for slope in tape.gradient(row, unknowns)]
        value, noise = rough(tape, rows + slopes, table.__getitem__)
        steepest = np.abs(value[len(rows) :]).reshape(len(rows), len(unknowns), -1).max(axis=1)
        # How far from the true surface rounding may have left each point.
        slack = (np.abs(value) + noise)[: len(rows)] / np.where(steepest > 0, steepest, np.inf)
        probe["surfaces"].append(
            {
                "table": {label: column.tolist() for label, column in table.items()},
                "slack": [float(f"{x:.1g}") for x in slack.max(axis=0)],
            }
        )


def _survey(tape: Tape, rows: list[int], probe: Json) -> tuple[list[list[str]], list[int], Numbers]:
    """Return how each row meets each surface, the rank on each, and the values elsewhere."""
    sets = [Points(probe)] + [
        Points({**probe, "count": len(surface["slack"]), "blocks": [], "table": surface["table"]})
        for surface in probe["surfaces"]
    ]
    ends = np.cumsum([len(points(TIME)) for points in sets])
    slack = np.concatenate([np.zeros(ends[0]), *(s["slack"] for s in probe["surfaces"])])
    unknowns = probe["unknowns"] + [TIME] * (not probe["rates"] and TIME not in probe["unknowns"])
    way = np.array([drawn("", label, "any", 1)[0] for label in unknowns])

    def values(label: str) -> np.ndarray:
        return np.concatenate([points(label) for points in sets])

    def nudged(label: str) -> np.ndarray:
        step = way[unknowns.index(label)] if label in unknowns else 0
        return values(label) + step * (1e-9 * np.abs(values(label)) + 1e3 * slack)

    slopes = [slope for row in rows for slope in tape.gradient(row, unknowns)]
    shape = (len(rows), len(unknowns), -1)
    level = evaluate(tape, rows, values, None, unknowns, crumbs=4 * EPS)
    slope = evaluate(tape, slopes, values, None, unknowns, crumbs=4 * EPS)
    gradient = np.where(slope.vanishes, 0.0, slope.value).reshape(shape)
    steepest = np.abs(gradient).max(axis=1)
    on = np.abs(level.value) <= 4 * level.noise + 100 * slack * steepest
    # A gradient that changes by a good share of itself over a tiny step is vanishing, or infinite.
    nearby = rough(tape, slopes, nudged)
    change = (np.abs(nearby.value - slope.value) - 4 * nearby.noise).reshape(shape).max(axis=1)
    proper = (steepest > 0) & (change < 0.01 * steepest)
    sense = np.where((gradient * way[:, None]).sum(axis=1) > 0, "+", "-")
    marks: list[list[str]] = [[] for _ in rows]
    ranks = []
    for here in map(slice, ends[:-1], ends[1:]):
        for i, mark in enumerate(marks):
            if not on[i, here].all():
                mark.append(PARTLY if on[i, here].any() else OFF)
            else:
                mark.append("".join(sense[i, here]) if proper[i, here].all() else FLAT)
        usable = np.nan_to_num(gradient * proper[:, None, :])[:, :, here]
        ranks.append(min(_rank(usable[:, :, k]) for k in range(usable.shape[2])))
    return marks, ranks, level.at(np.s_[:, : ends[0]])


def _rank(matrix: np.ndarray) -> int:
    for axis in (1, 0):
        largest = np.abs(matrix).max(axis=axis, keepdims=True)
        matrix = matrix / np.where(largest > 0, largest, 1)
    return int((np.linalg.svd(matrix, compute_uv=False) > 1e-10).sum())


def observe(answer: Any, probe: Json) -> Json:
    reader = reader_for(probe)
    tape, rows = reader.tape, _rows(probe["kind"], answer, reader)
    reader.refuse(reader.strangers(rows))
    if len(rows) > 200:
        raise Invalid("The answer has too many entries to check.")
    labels = tape.labels(rows)
    marks, ranks, level = _survey(tape, rows, probe)
    if np.isnan(level.value).all(axis=1).any():
        raise Invalid("The answer is NaN, infinite or complex at every point tried.")
    signs = _signs(level)
    points = Points(probe)
    if probe["rates"]:  # a factor such as cos(theta) is harmless, so compare at equal positions

        def others(label: str) -> np.ndarray:
            return np.roll(points(label), 1) if label in probe["unknowns"] else points(label)

        signs *= _signs(evaluate(tape, rows, others, 0))
    steps = [tape.steps[place] for place in tape.needed(rows)]
    below = [step.operands[0] for step in steps if step.operation == "power" and step.detail < 0]
    poles = _signs(rough(tape, below, points))
    return {
        "marks": marks,
        "ranks": ranks,
        "signs": ["".join(f"{UNKNOWN}+-"[sign] for sign in row) for row in signs],
        "poles": bool(((poles > 0).any(axis=1) & (poles < 0).any(axis=1)).any()),
        "uses": labels,
    }


def strays(answer: Any, reference: Any, probe: Json) -> bool:
    """Search for zeros of the answer at which the reference does not vanish."""
    reader, kind = reader_for(probe), probe["kind"]
    tape, rows, true_rows = reader.tape, _rows(kind, answer, reader), _rows(kind, reference, reader)
    if kind == "gap" and len(rows) > 1:  # for a set of gaps, the signs have to do
        return False
    points, labels = Points(probe), sorted({*tape.labels(rows + true_rows), TIME})
    table = {label: points(label) for label in labels}
    found = settle(tape, rows, probe["unknowns"], table, probe["names"], patient=True)
    table = {label: column[found] for label, column in table.items()}
    if not found.any():
        return False
    values = table.__getitem__
    # A zero that is only underflow, or only rounding, is gone in high precision.
    ours, theirs = (_distances(tape, x, probe["unknowns"], values) for x in (rows, true_rows))
    return bool(((ours < 1e-6) & (theirs > 1e-3)).any())


def _distances(tape: Tape, rows: list[int], unknowns: list[str], values: Values) -> np.ndarray:
    """Estimate how far each point is from the rows' surface."""
    slopes = [slope for row in rows for slope in tape.gradient(row, unknowns)]
    level, slope = evaluate(tape, rows, values), evaluate(tape, slopes, values)
    steepest = np.abs(slope.value.reshape(len(rows), len(unknowns), -1)).max(axis=1)
    distance = np.where(level.value == 0, 0.0, np.abs(level.value) / steepest)
    return distance.max(axis=0)


def _signs(numbers: Numbers) -> np.ndarray:
    return np.where(numbers.vanishes, 0, np.sign(np.nan_to_num(numbers.value))).astype(int)


def _flipped(signs: str) -> str:
    return signs.translate(str.maketrans("+-", "-+"))


def _same_signs(ours: str, theirs: str) -> bool:
    pairs = [pair for pair in zip(ours, theirs, strict=True) if UNKNOWN not in pair]
    enough = 4 * len(pairs) >= len(theirs) - theirs.count(UNKNOWN)
    return enough and all(a == b for a, b in pairs)


def _same_gap(seen: Json, i: int, wanted: Json, j: int, flip: bool = False) -> bool:
    turn = _flipped if flip else str
    ours, theirs = seen["marks"][i], wanted["marks"][j]
    return [turn(mark) for mark in ours] == theirs and _same_signs(
        turn(seen["signs"][i]), wanted["signs"][j]
    )


def _pairs(seen: Json, wanted: Json, flip: bool = False) -> np.ndarray:
    """Tell which of the answer's gaps (rows) is which of the reference's (columns)."""
    ours, theirs = range(len(seen["marks"])), range(len(wanted["marks"]))
    return np.array([[_same_gap(seen, i, wanted, j, flip) for j in theirs] for i in ours])


def same_gaps(seen: Json, wanted: Json, probe: Json, rules: Json) -> bool:
    pairs = _pairs(seen, wanted)
    square = pairs.shape[0] == pairs.shape[1]
    return bool(square and pairs.any(axis=0).all() and pairs.any(axis=1).all())


def diagnose_gaps(seen: Json, wanted: Json, probe: Json, rules: Json) -> Iterator[Finding]:
    have, want = len(seen["marks"]), len(wanted["marks"])
    if have != want:
        counted = f"{have} gap{'s' * (have != 1)}"
        yield Finding("count", f"The answer has {counted}, but should have {want}.", "invalid")
    right, flipped = (_pairs(seen, wanted, flip).any(axis=1) for flip in (False, True))
    if flipped.all():
        yield Finding("sign", "The sign is flipped: a gap is positive when the bodies are apart.")
    if (right | flipped).all() and not right.all():
        message = "Some gaps have their sign flipped; each is positive when apart. "
        yield Finding("mixed-signs", (message + only(right, "gap")).strip())
    if right.all():
        yield Finding("repeated", "Each gap is right, but one is repeated and another is missing.")
    if where := only(right, "gap"):
        yield Finding("entries", where)
    marks = [mark for row in seen["marks"] for mark in row[: probe["own"]]]
    if FLAT in marks:
        yield Finding(
            "flat",
            "The gap vanishes at contact, but it has no proper gradient there. It must cross zero "
            "with a slope: no squares and no absolute values.",
        )
    if want == 1 and marks and marks[0] != OFF:
        yield Finding(
            "region", "The gap has the right zeros in places, but it is not right everywhere."
        )
    yield from _missing(seen, wanted)
    yield Finding("surface", "The gap is not zero where the bodies touch.")


def _held(observation: Json) -> list[bool]:
    """Tell on which surfaces every row vanishes."""
    columns = zip(*observation["marks"], strict=True)
    return [OFF not in column and PARTLY not in column for column in columns]


def _same_sides(seen: Json, wanted: Json) -> bool:
    """Look for a zero that the reference lacks, by the change of sign that it brings."""
    if len(wanted["signs"]) > 1 or len(seen["signs"]) > 1 or seen["poles"] or wanted["poles"]:
        return True
    ours, theirs = seen["signs"][0], wanted["signs"][0]
    return _same_signs(ours, theirs) or _same_signs(_flipped(ours), theirs)


def same_constraints(seen: Json, wanted: Json, probe: Json, rules: Json) -> bool:
    ranks = zip(seen["ranks"], wanted["ranks"], _held(wanted), strict=True)
    return (
        _held(seen) == _held(wanted)
        and (any(_held(wanted)) or seen["signs"] == wanted["signs"])
        and all(ours == theirs for ours, theirs, held in ranks if held)
        and _same_sides(seen, wanted)
    )


def diagnose_constraints(seen: Json, wanted: Json, probe: Json, rules: Json) -> Iterator[Finding]:
    marks = [row[0] for row in seen["marks"]]
    has_rates = any(order_of(label) > 0 for label in seen["uses"])
    if has_rates != probe["rates"] and any(order_of(label) >= 0 for label in seen["uses"]):
        what = "the velocities" if probe["rates"] else "the positions alone"
        yield Finding("level", f"A constraint on {what} is wanted here.")
    if _held(seen)[0]:
        if FLAT in marks and seen["ranks"][0] < wanted["ranks"][0]:
            yield Finding(
                "flat",
                "The constraint holds, but its gradient vanishes or jumps there, so no multiplier "
                "could enforce it. Avoid squares and absolute values of the whole.",
            )
        if seen["ranks"][0] < wanted["ranks"][0]:
            yield Finding("too-few", "These constraints hold, but at least one more is needed.")
        yield Finding("region", "The constraint also allows motions that the system does not.")
    if where := only([mark not in (OFF, PARTLY) for mark in marks], "row"):
        yield Finding("entries", where)
    if PARTLY in marks:
        yield Finding(
            "branch", "The constraint holds on only a part of the motion. Is a branch missing?"
        )
    yield from _missing(seen, wanted)
    yield Finding("surface", "The constraint is not zero on the motions that the system allows.")


def _missing(seen: Json, wanted: Json) -> Iterator[Finding]:
    present = {base_of(label) for label in seen["uses"]} | set(seen["uses"])
    if missing := [spoken(label) for label in wanted["uses"] if label not in present]:
        names = listing(missing[:4], "or")
        yield Finding("missing", f"The answer does not depend on {names}, but it should.")


KINDS = {
    "gap": Kind(partial(design, "gap"), observe, same_gaps, diagnose_gaps),
    **{
        name: Kind(partial(design, name), observe, same_constraints, diagnose_constraints)
        for name in ("constraint", "velocity_constraint")
    },
}
