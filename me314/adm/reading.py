"""Read a model file: build its elements, and check that they fit together."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from me314.adm import constraints as c
from me314.adm import elements as e
from me314.adm import forces as f
from me314.adm.dialects import SECTIONS, split
from me314.adm.expressions import ExpressionError, Formula
from me314.adm.keys import MODEL_KEYS, SPARE_KEYS, keys_of
from me314.adm.model import GRAVITY, Model
from me314.adm.source import Node, Source, folded, printable
from me314.adm.values import Fields
from me314.errors import listing

MOST_BODIES = 10_000

Functions = Mapping[str, Callable[..., Any]]


def read_adm(path: str | PathLike[str], functions: Functions | None = None) -> Model:
    """Read a model file of either dialect. All its faults are raised together.

    ``functions`` stand in for the MATLAB files that the model names, which are never run. Each
    takes ``(t, q, qdot)`` of the body that it pushes, and returns ``(Fx, Fy)``.
    """
    return replace(_model(Source.read(path), functions), path=Path(path).expanduser())


def parse_adm(text: str | bytes, functions: Functions | None = None) -> Model:
    r"""Read a model from its text, as :func:`read_adm` does from a file.

    >>> model = parse_adm("Torque: 1 \n Body: 5 \n n: 13*t + 1")
    >>> model.generalized_forces(2, {5: (0, 0, 0)})
    {5: array([ 0.,  0., 27.])}
    """
    return _model(Source(text, "<text>"), functions)


def _model(source: Source, functions: Functions | None) -> Model:
    blocks = split(source)
    dialect = blocks.dialect
    bodies = [table for kind, table in blocks.elements if kind is e.Body]
    if len(bodies) > MOST_BODIES:
        source.stop(bodies[MOST_BODIES].at, f"too many bodies: the limit is {MOST_BODIES}")
    header = Fields(source, dialect, blocks.header, MODEL_KEYS, "the model", lenient=True)
    if "gravity" in header.values:
        header.values["gravity"] = tuple(
            given if header.gives("gravity", i) else usual
            for i, (given, usual) in enumerate(zip(header.values["gravity"], GRAVITY, strict=True))
        )
    if not blocks.elements:
        example = 'a list of "bodies"' if dialect == "json" else 'a line such as "Body: 1"'
        source.fault(0, f"this holds no body, constraint or force; expected {example}")
    read = [_read(source, dialect, kind, table) for kind, table in blocks.elements if kind]
    _check_ids(source, dialect, read)
    _check_bodies(source, dialect, read)
    elements = [_build(source, *entry) for entry in read if entry[1].whole]
    warnings = source.finish()
    for name, base in SECTIONS.items():
        header.values[name] = tuple(x for x in elements if isinstance(x, base))
    return Model(**header.values, dialect=dialect, warnings=warnings, functions=functions or {})


Entry = tuple[type, Fields, int]


def _read(source: Source, dialect: str, kind: type, table: Node) -> Entry:
    given = {folded(name.value): value.value for name, value in table.value}
    if not given.keys() & {"bodyj", "body2", "xpprimej", "ypprimej"}:
        kind = f.GroundTSDA if kind is f.TSDA else kind
    title = "Force" if (kind, dialect) == (f.PointForce, "lines") else kind.__name__
    number = given.get("id")
    what = title.removeprefix("Ground") + (
        f" {printable(number[:12])}" if isinstance(number, str) else ""
    )
    return kind, Fields(source, dialect, table, keys_of(kind), what), table.at


def _check_ids(source: Source, dialect: str, read: list[Entry]) -> None:
    """Bodies, constraints and forces are each numbered apart."""
    first: dict[tuple[type, int], int] = {}
    for kind, fields, _ in read:
        if (number := fields.values.get("id")) is None:
            continue
        at, own = fields.places["id"], f.TSDA if kind is f.GroundTSDA else kind
        group = next(base for base in SECTIONS.values() if issubclass(kind, base))
        same_kind, same_group = (first.setdefault((x, number), at) for x in (own, group))
        if same_group != at:  # a block's kind and id name it together, so there it is harmless
            report = source.fault if dialect == "json" or same_kind != at else source.doubt
            line = source.line(same_group if same_kind == at else same_kind)
            report(at, f"duplicate id {number}: line {line} uses it already; renumber one")


def _check_bodies(source: Source, dialect: str, read: list[Entry]) -> None:
    defined = {fields.values.get("id") for kind, fields, _ in read if kind is e.Body}
    known = listing([*map(str, sorted(x for x in defined if x is not None)[:12])] or ["none"])
    for _, fields, _ in read:
        ends = {end: fields.values.get(end) for end in ("body1", "body2")}
        for end, body in ends.items():
            if defined and body is not None and body not in defined:
                report = source.fault if dialect == "json" else source.doubt
                report(
                    fields.places[end],
                    f"undefined body {body}; the bodies are {known}{', ...' * (len(defined) > 12)}",
                )
        if ends["body2"] is not None and ends["body1"] == ends["body2"]:
            fields.fault(
                fields.places["body2"],
                f"this joins body {ends['body1']} to itself; name two bodies",
            )


def _build(source: Source, kind: type, fields: Fields, at: int) -> e.Element:
    values = dict(fields.values)
    spare = {key.field: values.pop(key.field, None) for key in SPARE_KEYS.get(kind, ())}
    if issubclass(kind, c.Driver):
        values.setdefault("fun", Formula("0"))
    if spare.get("ground") and (offset := spare["ground"][kind is c.AbsoluteY]):
        motion = values["fun"].text
        try:
            values["fun"] = Formula(f"{offset!r}" + f" + ({motion})" * (motion != "0"))
        except ExpressionError as error:
            source.fault(fields.places["fun"], error.problems[0][1])
    if spare.get("fun") and spare["fun"].expression != 0:
        source.fault(
            fields.places["fun"],
            f"a {kind.__name__} cannot be driven: write NONE here, and add a driver "
            "such as RelativeAngle or RelativeDistance",
        )
    if kind is e.Body and "jbar" not in values:
        source.doubt(at, f"Body {values['id']} has no Inertia, so it is taken as a point mass")
    element = kind(**values, line=source.line(at))
    for field, message in element.faults():
        source.fault(fields.places.get(field, at), message)
    return element
