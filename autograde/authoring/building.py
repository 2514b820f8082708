"""Build a source notebook: run it, and write its check cells, keys and nbgrader metadata."""

from __future__ import annotations

import ast
import dataclasses
import hashlib
import hmac
import json
import re
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from nbformat import NotebookNode

from autograde.authoring.asking import ASKED, Asked
from autograde.authoring.copies import blanked, solution_copy
from autograde.authoring.running import Session, session
from autograde.authoring.source import (
    BEGIN_HIDDEN,
    END_HIDDEN,
    QUESTION,
    RUBRIC,
    VERSION,
    AuthoringError,
    Source,
    grade_id,
    has_solution,
    is_check,
    place,
    read,
    rubric,
)
from me314.checks import CheckError, Key
from me314.checks.damage import fingerprint
from me314.checks.forbidden import defined, resolved
from me314.checks.keys import make_key
from me314.checks.limits import silence

VARY = re.compile(r"(?m)^(?P<start>\s*(?P<name>\w+) *= *).+?(?P<note> +# vary: *(?P<values>.+))$")
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
CHECK = f"""\
# @title Check {{name}} ({{points}}): run this cell
import me314.checks

me314.checks.check(
    "{{public}}",
    ### {BEGIN_HIDDEN}
    hidden="{{private}}",
    ### {END_HIDDEN}
)"""


class Worked(NamedTuple):
    """A code cell that has just been run: its question, if any, and the names given before it."""

    cell: NotebookNode
    asked: Asked | None
    given: list[str]
    warnings: str


def work_through(notebook: NotebookNode, kernel: Session) -> Iterator[Worked]:
    """Run the solution, pausing after each cell."""
    given: set[str] = set()
    names: list[str] = []
    plain = solution_copy(notebook).cells
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type != "code" or is_check(cell):
            continue
        ASKED.clear()
        try:
            warned = kernel.run(cell.source)
        except Exception as error:
            frames = [
                f for f in traceback.extract_tb(error.__traceback__) if f.filename[:5] == "<cell"
            ]
            line = f", line {frames[0].lineno}" if frames else ""
            message = f"{place(number, cell)}{line}: {type(error).__name__}: {error}"
            raise AuthoringError(message) from error
        kernel.cells[-1] = plain[number].source
        asked = list(ASKED.values())
        if len(asked) != has_solution(cell):
            raise AuthoringError(
                f"{place(number, cell)}: a cell with a solution declares exactly one question, "
                "and any other cell none"
            )
        for item in asked:
            if item.name in names:
                raise AuthoringError(f"{place(number, cell)}: a second question called {item.name}")
            if unknown := set(item.follows) - set(names):
                raise AuthoringError(f"{item.name} follows {min(unknown)}: no earlier question")
            # A model may be measured together with earlier results, which come after its own name.
            if old := given & set(item.answer[:1] if item.kind == "model" else item.answer):
                raise AuthoringError(
                    f"{item.name}: an earlier cell defines {min(old)} too, so a blank answer would "
                    "be marked as that; give the answer a name of its own"
                )
            names.append(item.name)
        yield Worked(cell, asked[0] if asked else None, sorted(given), warned)
        given |= defined(blanked(cell)) | {name for item in asked for name in item.answer}


def build(source: Source, *, secret: str = "", student: str | None = None) -> NotebookNode:
    """Return the source notebook with fresh keys. The file itself is left alone.

    Private keys are drawn from ``secret``. For a ``student``, each line marked ``# vary:`` takes
    one of its values, the same one whenever the secret is the same.
    """
    notebook = read(source)
    known = notebook.metadata.get("me314", {}).get("assignment", "assignment")
    title = known if isinstance(source, NotebookNode) else Path(source).stem
    notebook.cells = [cell for cell in notebook.cells if not is_check(cell)]
    for number, cell in enumerate(notebook.cells):
        _inspect(number, cell)
        if student is not None and cell.cell_type == "code" and not has_solution(cell):
            cell.source = _varied(cell.source, secret, f"{title}/{student}")
    checks: dict[int, NotebookNode] = {}
    with session() as kernel:
        for cell, asked, given, _ in work_through(notebook, kernel):
            if asked:
                seed = _drawn(secret, f"{title}/{asked.name}/{student or ''}")[:16]
                public = _key(asked, given, f"{title}/{asked.name}", public=True)
                checks[id(cell)] = _check_cell(public, _key(asked, given, seed, public=False))
    if not checks:
        raise AuthoringError(f"{title} declares no question")
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        check = checks.get(id(cell))
        _label(cell, grade_id(check) if check else None, {other.id for other in cells})
        cells += [cell, check] if check else [cell]
    return _finished(cells, title)


def _inspect(number: int, cell: NotebookNode) -> None:
    """Refuse a cell that would leak to the student, before anything is run."""
    try:
        shown = blanked(cell)
        if re.search(rf"{QUESTION}\b|{RUBRIC}\b|autograde\.authoring|(?m:^question\()", shown):
            raise AuthoringError("the declaration of a question belongs inside the solution region")
        if has_solution(cell) and cell.cell_type == "markdown":
            rubric(cell.source)
        elif has_solution(cell) and QUESTION not in cell.source:
            raise AuthoringError(f"the solution must be followed by a line '{QUESTION}'")
    except AuthoringError as error:
        raise AuthoringError(f"{place(number, cell)}: {error}") from None


def _drawn(secret: str, purpose: str) -> str:
    return hmac.new(secret.encode(), purpose.encode(), hashlib.sha256).hexdigest()


def has_variants(source: Source) -> bool:
    """Tell whether any line of an assignment varies by student."""
    cells = read(source).cells
    return any(
        c.cell_type == "code" and not has_solution(c) and VARY.search(c.source) for c in cells
    )


def choices(line: re.Match[str]) -> list[str]:
    """List the values on a line marked ``# vary:``."""
    try:
        values = ast.parse(f"[{line['values']}]", mode="eval").body
    except SyntaxError:
        raise AuthoringError(f"cannot read the values that {line['name']} varies over") from None
    return [ast.unparse(value) for value in getattr(values, "elts", [])]


def _varied(text: str, secret: str, who: str) -> str:
    def chosen(line: re.Match[str]) -> str:
        values = choices(line)
        value = values[int(_drawn(secret, f"{who}/vary/{line['name']}"), 16) % len(values)]
        return line["start"] + value + line["note"]

    return VARY.sub(chosen, text)


def _key(asked: Asked, given: list[str], seed: str, public: bool) -> Key:
    try:
        for name in asked.forbid:
            if not name.startswith("."):
                resolved(name)
        with silence():
            key = make_key(
                asked.reference,
                asked.kind,
                seed=seed,
                public=public,
                mistakes=asked.mistakes,
                symbols=asked.symbols,
                **asked.options,
            )
        inputs: dict[str, Any] = {**key.inputs, "answer": asked.answer}
        if asked.forbid:
            inputs |= {"forbid": asked.forbid, "given": given}
        if asked.follow and (not public or asked.show_follow) and not key.rules.get("form_only"):
            inputs |= {"follow": asked.follow, "follow_rules": key.rules}
        key = dataclasses.replace(
            key, inputs=inputs, question=asked.name, points=asked.points, follows=asked.follows
        )
        return Key.from_text(key.to_text())
    except CheckError as error:
        raise AuthoringError(f"{asked.name}: {error}") from error


def _check_cell(public: Key, private: Key) -> NotebookNode:
    points = f"{public.points:g} point{'s' * (public.points != 1)}"
    name = public.question
    text = CHECK.format(
        name=name, points=points, public=public.to_text(), private=private.to_text()
    )
    cell = nbformat.v4.new_code_cell(text)
    _mark(cell, name, grade=True, locked=True, points=public.points)
    # Folded in JupyterLab and in Colab: the key is not for reading.
    cell.metadata.update(jupyter={"source_hidden": True}, cellView="form")
    return cell


def _label(cell: NotebookNode, question: str | None, taken: set[str]) -> None:
    """Give a cell its nbgrader role. A given cell keeps its id when its text is corrected."""
    if cell.cell_type == "code":
        cell.update(outputs=[], execution_count=None)
    if question:
        _mark(cell, f"{question}-answer", solution=True)
    elif has_solution(cell):
        name, lines = rubric(cell.source)
        _mark(cell, name, solution=True, grade=True, points=sum(points for points, _ in lines))
    elif not cell.source.strip():  # left for the student's own work
        cell.update(id=f"scratch-{len(taken)}", metadata=NotebookNode())
    else:
        name = grade_id(cell)
        salt = 0
        while not name.startswith("given-") or name in taken:
            name = "given-" + hashlib.sha256(f"{salt}{cell.source}".encode()).hexdigest()[:8]
            salt += 1
        _mark(cell, name, locked=True)


def _mark(cell: NotebookNode, name: str, **roles: Any) -> None:
    blank = {"grade": False, "locked": False, "solution": False, "task": False}
    kept = {
        key: cell.metadata[key] for key in ("tags", "jupyter", "cellView") if key in cell.metadata
    }
    cell.id = name
    cell.metadata = nbformat.from_dict(
        {
            **kept,
            "nbgrader": blank | roles | {"grade_id": name, "schema_version": 3},
            "deletable": False,
            **({"editable": False} if roles.get("locked") else {}),
        }
    )


def _finished(cells: list[NotebookNode], title: str) -> NotebookNode:
    ids = [cell.id for cell in cells]
    if twice := [name for name in ids if ids.count(name) > 1]:
        raise AuthoringError(f"two questions are called {twice[0]}")
    listed = [
        {"name": cell.id, "points": roles.points, "written": cell.cell_type == "markdown"}
        for cell in cells
        if (roles := cell.metadata.get("nbgrader", {})).get("grade")
    ]
    notebook = nbformat.v4.new_notebook()
    notebook.cells = cells
    notebook.metadata = nbformat.from_dict(
        {
            "kernelspec": KERNEL,
            "language_info": {"name": "python"},
            "me314": {"version": VERSION, "assignment": title, "questions": listed},
        }
    )
    # So that `me314 check` can tell what has happened to each cell, in any version of the notebook.
    notebook.metadata.me314.cells = [
        [cell.id, fingerprint(cell.source) if cell.metadata.nbgrader.locked else ""]
        for cell in cells
        if grade_id(cell)
    ]
    notebook.metadata.me314.digest = _digest(notebook)
    return notebook


def _digest(notebook: NotebookNode) -> str:
    parts = [
        [cell.cell_type, cell.source, cell.metadata.get("nbgrader")] for cell in notebook.cells
    ]
    # Jupyter saves 3.0 as 3.
    plain = json.loads(json.dumps(parts), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:32]


def is_current(source: Source) -> bool:
    """Tell whether a source notebook is unchanged since it was built. Nothing is run."""
    notebook = read(source)
    record = notebook.metadata.get("me314", {})
    named = isinstance(source, NotebookNode) or record.get("assignment") == Path(source).stem
    return named and record.get("digest") == _digest(notebook)
