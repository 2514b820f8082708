"""Write a model as text in either dialect, or show it as a table."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from me314.adm import constraints as c
from me314.adm import elements as e
from me314.adm import forces as f
from me314.adm.dialects import SECTIONS
from me314.adm.expressions import Formula
from me314.adm.keys import ID, KEYS, MODEL_KEYS, NAME, Key
from me314.errors import ModelError, listing

if TYPE_CHECKING:
    from me314.adm.model import Model

#: A table shows at most this many rows.
MOST_ROWS = 200


def _given(thing: Any, keys: Sequence[Key]) -> Iterator[tuple[Key, Any]]:
    for key in keys:
        if (value := getattr(thing, key.field)) not in (None, ()) and (
            value != "" or not key.optional
        ):
            yield key, value


def _plain(value: Any) -> Any:
    """Return a value as JSON holds it, with whole numbers whole."""
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value]
    if isinstance(value, Formula):
        return value.text
    if isinstance(value, str):
        return value
    return int(value) if abs(value) < 1e15 and value == int(value) else float(value)


def to_lines(model: Model) -> str:
    """Write the line dialect."""
    blocks = [list(_lines(model, MODEL_KEYS))]
    for element in (*model.bodies, *model.constraints, *model.forces):
        kind = "Force" if isinstance(element, f.PointForce) else element.kind
        blocks.append([f"{kind}: {element.id}", *_lines(element, (NAME, *KEYS[type(element)]))])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _lines(thing: Any, keys: Sequence[Key]) -> Iterator[str]:
    for key, given in _given(thing, keys):
        value = _plain(given)
        if key.form == "frame":
            value = int(value == "GRF")
        elif key.form == "text" and not re.fullmatch(r"(?!null|None)\w([\w .()-]*[\w)])?", value):
            value = json.dumps(value, ensure_ascii=False)
        if len(key.lines) > 1:
            yield from (f"{name}: {part}" for name, part in zip(key.lines, value, strict=True))
        else:
            yield from (f"{key.lines[0]}: {x}" for x in (value if key.form == "rows" else [value]))


def to_json(model: Model) -> str:
    """Write the JSON dialect."""
    if model.bodies and (undefined := sorted(set(model.body_ids) - {x.id for x in model.bodies})):
        names = listing(map(str, undefined))
        raise ModelError(f"the JSON dialect needs all the bodies or none; define body {names}")
    top = _members(model, MODEL_KEYS)
    for section in SECTIONS:
        top[section] = [_object(element) for element in _renumbered(getattr(model, section))]
    return _laid_out(top, "") + "\n"


def _renumbered(elements: Sequence[e.Element]) -> Iterator[e.Element]:
    """Blocks of different kinds may share an id, but the entries of a JSON list may not."""
    taken, seen = {element.id for element in elements}, set()
    free = (number for number in count(1) if number not in taken)
    for element in elements:
        yield replace(element, id=next(free)) if element.id in seen else element
        seen.add(element.id)


def _object(element: e.Element) -> dict[str, Any]:
    members = _members(element, (NAME, ID))
    if not isinstance(element, e.Body):
        members["type"] = element.kind
    members |= _members(element, KEYS[type(element)])
    if isinstance(element, c.Constraint):
        members.setdefault("fun", "NONE")  # other programs expect it on a joint too
    return members


def _members(thing: Any, keys: Sequence[Key]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, given in _given(thing, keys):
        value = _plain(given)
        if key.field == "shapes":
            value = [{"loc": shape[:2], "size": shape[2:]} for shape in value]
        (members.setdefault("vis", {}) if key.drawn else members)[key.json] = value
    return members


def _laid_out(value: Any, indent: str) -> str:
    """Indent the objects, but keep each vector on one line."""
    inner = indent + "  "
    if isinstance(value, dict):
        rows = [f'{inner}"{name}": {_laid_out(part, inner)}' for name, part in value.items()]
        return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _laid_out(x, inner) for x in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


def _shown(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_shown, value))})"
    return f"{value:.6g}" if isinstance(value, float) else str(_plain(value))


def _tables(model: Model) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield each section's title and rows, the headings first."""
    for section in SECTIONS:
        elements = getattr(model, section)
        rows = [
            ["id", "name", "mass", "jbar", "q0", "qd0"]
            if section == "bodies"
            else ["id", "name", "type", "bodies", "values"]
        ]
        for x in elements[:MOST_ROWS]:
            if isinstance(x, e.Body):
                rows.append([_shown(getattr(x, heading)) for heading in rows[0]])
                continue
            keys = [key for key in KEYS[type(x)] if key.form != "id"]
            values = ", ".join(f"{key.json} = {_shown(value)}" for key, value in _given(x, keys))
            rows.append([str(x.id), x.name, x.kind, ", ".join(map(str, x.bodies)), values])
        more = f" (the first {MOST_ROWS} of {len(elements)})" * (len(elements) > MOST_ROWS)
        if elements:
            yield section.capitalize() + more, rows


def _heading(model: Model) -> str:
    return (model.name or "ADM model") + f", with gravity {_shown(model.gravity)}" * bool(
        model.bodies
    )


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay rows out in indented columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def to_table(model: Model) -> str:
    """Show a model in plain text."""
    tables = [line for title, rows in _tables(model) for line in (title, *aligned(rows))]
    return "\n".join([_heading(model), *tables])


def to_html(model: Model) -> str:
    """Show a model in a notebook. The class keeps dollar signs in names from being typeset."""

    def row(cells: list[str], tag: str) -> str:
        parts = (f'<{tag} style="text-align:left">{html.escape(x)}</{tag}>' for x in cells)
        return f"<tr>{''.join(parts)}</tr>"

    tables = (
        f'<table style="margin-left:0"><caption style="text-align:left">{title}</caption>'
        f"<thead>{row(rows[0], 'th')}</thead>"
        f"<tbody>{''.join(row(cells, 'td') for cells in rows[1:])}</tbody></table>"
        for title, rows in _tables(model)
    )
    heading = f"<b>{html.escape(_heading(model))}</b>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{"".join(tables)}</div>'
