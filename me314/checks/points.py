"""The seeded points at which formulas are tried.

A *probe* describes them in plain JSON. First come ``count`` general points, which cover every
quadrant. Then come named blocks, each the first few general points with something changed: all at
rest, or one parameter almost zero. The blocks show *where* a wrong answer is wrong.
"""

from __future__ import annotations

import math
import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from me314.checks import answers
from me314.checks.arithmetic import EPS, Values, evaluate, rough
from me314.checks.reading import Reader, plain
from me314.checks.tape import TIME, Tape, base_of, order_of
from me314.checks.verdict import CheckError, Json

BLOCK = 3  # points in a block
NEGLIGIBLE = 1e-30  # stands for zero, without landing on 0/0 or on the corner of sign(v)
REACH = 4.0  # beyond pi, so that angles visit all four quadrants and wrap round
ROUNDS = 60  # of drawing again
SPREADS = {"near": 0.03, "far": 8.0, "farther": 200.0}
MAGNITUDES = re.compile(r"[mMlLgkJIRr](\d*|_.*)|ell.*|rho.*|mass.*|length.*|radius.*")


@dataclass(frozen=True)
class Draw:
    """How to choose inputs, whether students see the key, and the wrong answers it must know."""

    seed: str
    count: int
    public: bool = False
    mistakes: tuple[Any, ...] = ()
    symbols: tuple[Any, ...] = ()  # that an answer may hold, besides those of the reference


def drawn(seed: str, label: str, domain: Any, count: int, attempt: int = 0) -> np.ndarray:
    """Draw one variable, once from each of ``count`` equal slices of its range."""
    # Only Random.random is promised to give the same numbers in every version of Python.
    chance = random.Random(f"{seed}/{label}/{attempt}").random
    slices = sorted(range(count), key=lambda _: chance())
    share = np.array([(i + chance()) / count for i in slices])
    # If the usual range keeps missing the places where the reference is defined, look elsewhere.
    spread = 1.0 if attempt < 6 else 10 ** ((chance() - 0.6) * (attempt - 3) / 4)
    if not isinstance(domain, str):
        return domain[0] + share * (domain[1] - domain[0])
    if domain in ("integer", "count"):
        return np.floor(1 + 6 * share if domain == "count" else 11 * share - 5)
    if domain == "any":
        values = REACH * (2 * share - 1)
    elif domain == "time":
        values = 8 * share
    else:
        values = 0.4 * 9**share * (-1 if domain == "negative" else 1)
    return np.array([float(f"{value:.6g}") for value in spread * values])


class Points:
    """The values of every variable at a probe's points. Call it with a label."""

    def __init__(self, probe: Json) -> None:
        self.probe, self.count = probe, probe["count"]
        self.blocks = {
            name: slice(self.count + BLOCK * i, self.count + BLOCK * (i + 1))
            for i, name in enumerate(probe["blocks"])
        }
        self._columns: dict[str, np.ndarray] = {}

    def __call__(self, label: str) -> np.ndarray:
        if label not in self._columns:
            domain = domain_of(self.probe["names"], label)
            if label in self.probe["table"]:
                general = np.array(self.probe["table"][label], dtype=float)
            else:
                general = drawn(self.probe["seed"], label, domain, self.count)
            factors = [_factor(block, label, domain) for block in self.blocks]
            self._columns[label] = np.concatenate(
                [general, *(factor * general[:BLOCK] for factor in factors)]
            )
        return self._columns[label]


def reader_for(probe: Json) -> Reader:
    """Make a reader that expects the probe's variables."""
    return Reader(probe["names"])


def domain_of(names: Mapping[str, Any], label: str) -> Any:
    return names.get(label, "time" if label == TIME else "any")


def _factor(block: str, label: str, domain: Any) -> float:
    if not isinstance(domain, str) or domain in ("integer", "count"):
        return 1.0  # an author's range is never left
    if block in SPREADS:
        return SPREADS[block] if domain in ("any", "time") else 1.0
    if block == "degrees":
        return math.pi / 180 if order_of(label) == 0 or domain == "any" else 1.0
    order = order_of(label)
    gone = block == f"without {label}" or (block, order) in [("rest", 1), ("still", 1)]
    return NEGLIGIBLE if gone or (block, order) == ("still", 2) else 1.0


class Setting:
    """The variables of a question, gathered while its reference answer is read."""

    def __init__(self, draw: Draw, q: Any, ranges: Mapping[Any, Any] | None) -> None:
        listed = answers.entries(q)[1] if answers.given(q) else []
        if not all(isinstance(x, str) or hasattr(x, "name") for x in listed):
            raise CheckError("q must list coordinates: functions of time, or symbols")
        self.q = [x if isinstance(x, str) else f"{x.name}(t)" for x in listed]
        # Plain symbols given as coordinates stand for the functions of the same names.
        self.plain = any(getattr(x, "is_Symbol", False) for x in listed)
        self.reader = Reader(self.q, lenient=self.plain)
        self.tape = self.reader.tape
        self.draw, self.ranges = draw, ranges or {}
        for coordinate in listed:
            if not isinstance(coordinate, str):
                self.reader.read(coordinate)

    def coordinates(self, formulas: Sequence[int]) -> list[str]:
        """Return ``q``, or else every function of time in the formulas."""
        labels = self.tape.labels(formulas)
        return self.q or sorted({base_of(label) for label in labels if order_of(label) >= 0})

    def names(self, physical: bool = False) -> Json:
        """Give each variable its domain. With ``physical``, parameters are positive."""
        for other in self.draw.symbols:
            self.reader.read(other)
        names: Json = dict.fromkeys(self.q, "any")
        for label, symbol in self.reader.symbols.items():
            if order_of(label) >= 0 and not symbol.is_positive:
                names[label] = "any"
            elif label == TIME:
                names[label] = "time" if len(self.reader.symbols) > 1 else _domain(symbol, False)
            else:
                names[label] = _domain(symbol, physical)
        for variable, limits in self.ranges.items():
            low, high = map(float, limits if isinstance(limits, list | tuple) else (limits,) * 2)
            spelt = [x for x in names if variable in (x, x.removesuffix("(t)"))]
            if isinstance(variable, str) and not spelt:
                raise CheckError(f"ranges names {variable}, which is not in the question")
            found = spelt if spelt else self.tape.labels([self.reader.read(variable)])
            names[found[0]] = [low, high]
        return names

    def probe(
        self,
        formulas: Sequence[int],
        blocks: Iterable[str] = (),
        physical: bool = False,
        stages: Sequence[tuple[list[int], list[str]]] = (),
    ) -> Json:
        """Choose points at which the formulas are defined.

        Each of ``stages`` lists formulas that must vanish, and the variables to move until they do.
        """
        names, tape, draw = self.names(physical), self.tape, self.draw
        stages = [stage for stage in stages if stage[0]]
        bound = tape.labels([row for rows, _ in stages for row in rows])
        labels = sorted({*tape.labels(formulas), *bound, TIME})

        def suitable(table: dict[str, np.ndarray]) -> np.ndarray:
            good = np.ones(draw.count, dtype=bool)
            for rows, unknowns in stages:
                good &= settle(tape, rows, unknowns, table, names)
            defined = np.isfinite(rough(tape, formulas, table.__getitem__).value).all(axis=0)
            if not defined.any() and _imaginary(tape, formulas):
                defined = np.isfinite(evaluate(tape, formulas, table.__getitem__).value).all(axis=0)
            return good & defined

        table, attempts = gather(draw.seed, names, labels, draw.count, draw.count, suitable)
        if len(table[TIME]) < draw.count:
            raise CheckError(
                "the reference answer is undefined, or its constraints cannot be met, at almost "
                "every point tried; say where it holds with ranges={symbol: (low, high)}"
            )
        moved = sorted({label for _, unknowns in stages for label in unknowns} & set(bound))
        stored = labels if attempts > 1 else moved
        return {
            "seed": draw.seed,
            "count": draw.count,
            "names": names,
            "q": self.coordinates(formulas),
            "plain": self.plain,
            "table": {label: table[label].tolist() for label in stored},
            "moved": moved,
            "blocks": [block for block in blocks if not _disturbs(block, bound)],
        }


def _imaginary(tape: Tape, formulas: Sequence[int]) -> bool:
    steps = (tape.steps[place] for place in tape.needed(formulas))
    return any(step.operation == "power" and step.operands == (tape.minus_one,) for step in steps)


def _domain(symbol: Any, physical: bool) -> str:
    if symbol.is_integer:
        return "count" if symbol.is_nonnegative else "integer"
    if symbol.is_nonpositive:
        return "negative"
    magnitude = MAGNITUDES.fullmatch(symbol.name) or MAGNITUDES.fullmatch(plain(symbol.name))
    return "positive" if symbol.is_nonnegative or physical or magnitude else "any"


def _disturbs(block: str, bound: list[str]) -> bool:
    """Tell whether a block would take the points off their constraints."""
    if block.startswith("without "):
        return block.removeprefix("without ") in bound
    return bool(bound) and (block not in ("rest", "still") or TIME in bound)


def usual_blocks(tape: Tape, formulas: Sequence[int]) -> list[str]:
    """Name the blocks that can tell something about these formulas."""
    labels = tape.labels(formulas)
    orders = {order_of(label) for label in labels}
    blocks = [*SPREADS] if labels else []
    blocks += ["rest"] * (1 in orders) + ["still"] * (2 in orders)
    return blocks + [f"without {label}" for label in labels if order_of(label) < 0][:24]


def gather(
    seed: str,
    names: Json,
    labels: list[str],
    batch: int,
    wanted: int,
    suitable: Callable[[dict[str, np.ndarray]], np.ndarray],
    rounds: int = ROUNDS,
) -> tuple[dict[str, np.ndarray], int]:
    """Draw batches of points until enough are suitable. Return those, and the batches it took."""
    kept = {label: np.empty(0) for label in labels}
    attempt = fruitful = 0
    for tries in range(1, 8 * rounds):
        table = {x: drawn(seed, x, domain_of(names, x), batch, attempt) for x in labels}
        if fruitful:  # stay at the scale that worked, but with new points
            shuffle = np.random.RandomState(tries)
            table = {x: _stirred(table[x], domain_of(names, x), shuffle) for x in labels}
        good = suitable(table)
        kept = {x: np.concatenate([kept[x], table[x][good]])[:wanted] for x in labels}
        fruitful = attempt >= 6 and good.mean() > 0.1
        attempt += not fruitful
        if len(kept[TIME]) == wanted or attempt == rounds:
            break
    return kept, tries


def _stirred(values: np.ndarray, domain: Any, shuffle: np.random.RandomState) -> np.ndarray:
    fixed = not isinstance(domain, str) or domain in ("integer", "count")
    return shuffle.permutation(values) * (1 if fixed else shuffle.uniform(0.9, 1, len(values)))


def settle(
    tape: Tape,
    rows: list[int],
    unknowns: list[str],
    table: dict[str, np.ndarray],
    names: Json,
    patient: bool = False,
) -> np.ndarray:
    """Move the table's unknowns until the rows vanish, by Newton's method. Tell where they do."""
    unknowns = [label for label in unknowns if label in tape.labels(rows)]
    count, m, n = len(table[TIME]), len(rows), len(unknowns)
    if not n:
        return np.zeros(count, dtype=bool)
    slopes = [slope for row in rows for slope in tape.gradient(row, unknowns)]
    values: Values = table.__getitem__
    x = np.array([table[label] for label in unknowns]).T
    before = x.copy()
    for iteration in range(120):
        table.update(zip(unknowns, x.T.copy(), strict=True))
        value, noise = rough(tape, rows + slopes, values)
        f, jacobian = value[:m].T, value[m:].T.reshape(count, m, n)
        defined = np.isfinite(value).all(axis=0)
        floor = 2 * noise[:m].T + 2 * EPS * np.abs(jacobian * x[:, None, :]).sum(axis=2)
        done = defined & (np.abs(f) <= floor).all(axis=1) & np.isfinite(floor).all(axis=1)
        enough = iteration >= (70 if patient else 12) and done.mean() > (
            0.5 if iteration < 40 else 0.1
        )
        if done.all() or enough:
            break
        size = np.abs(jacobian).max(axis=2, keepdims=True)
        size[~(size > 0)] = 1.0
        inverse = np.linalg.pinv(np.nan_to_num(jacobian / size, posinf=0, neginf=0), rcond=1e-13)
        step = np.nan_to_num((inverse @ (f[:, :, None] / size))[:, :, 0], posinf=0, neginf=0)
        # Short steps at first find the nearest zero; long ones later reach a distant one.
        longest = 1.5 * 3.0 ** max(0, iteration - 8)
        step *= longest / np.maximum(np.abs(step).max(axis=1, keepdims=True), longest)
        ahead = np.where(defined[:, None], x - step * ~done[:, None], (x + before) / 2)
        before, x = np.where(defined[:, None], x, before), ahead
    for label in unknowns:
        domain = domain_of(names, label)
        if not isinstance(domain, str):
            done &= (domain[0] <= table[label]) & (table[label] <= domain[1])
        elif domain == "positive":
            done &= table[label] > 0
    return done & (np.abs(jacobian).max(axis=(1, 2)) > 0)
