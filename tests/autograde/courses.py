"""Small courses for the grader's tests, and its command run in this process."""

import contextlib
import copy
import functools
import io
import json
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbgrader.api import Gradebook
from typer.testing import CliRunner

from autograde import authoring
from autograde.authoring.labelling import KERNEL
from autograde.cli import app
from autograde.execution import sandbox
from tests.autograde.authoring.sources import spring

HIDDEN = "8675309"  # a number that only a hidden test has
STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def labelled(name, source, kind="code", **roles):
    cell = {"code": nbformat.v4.new_code_cell, "markdown": nbformat.v4.new_markdown_cell}[kind](
        source
    )
    flags = {"grade": False, "locked": False, "solution": False, "task": False}
    cell.metadata.nbgrader = flags | roles | {"grade_id": name, "schema_version": 3}
    return cell


def solution(text, indent=""):
    return f"{indent}### BEGIN SOLUTION\n{indent}{text}\n{indent}### END SOLUTION"


def plain():
    """An nbgrader assignment of asserts, with none of our checks: 7 points, and 2 by hand."""
    hidden = f"assert double({HIDDEN}) == 2 * {HIDDEN}, {HIDDEN}"
    hidden = f"### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
    test = functools.partial(labelled, grade=True, locked=True)
    given = "import math\ng = 9.81\ndef check(a, b):\n    assert math.isclose(a, b)"
    cells = [
        nbformat.v4.new_markdown_cell("# Falling\n\nUse $v = \\sqrt{2 g h}$."),
        labelled("setup", given, locked=True),
        labelled("speed-answer", solution("speed = math.sqrt(2 * g * 5)"), solution=True),
        test("speed", "check(speed**2, 10 * g)", points=2),
        nbformat.v4.new_markdown_cell("Now double a number."),
        labelled(
            "double-answer", "def double(z):\n" + solution("return 2 * z", "    "), solution=True
        ),
        test("double", f"assert double(2) == 4\n{hidden}", points=1),
        labelled("rest-answer", solution("rest = [1, 2, 3, 4]"), solution=True),
        test("rest", "float(len(set(rest) & {1, 2, 3, 4}))", points=4),
        nbformat.v4.new_markdown_cell("Why does the mass not matter?"),
        labelled("why", solution("It cancels."), "markdown", grade=True, solution=True, points=2),
    ]
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def grade(folder, *arguments, status=0):
    with contextlib.chdir(folder):
        result = CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@functools.cache
def _prepared(kind):
    folder = tempfile.TemporaryDirectory()  # removed when the tests end
    source = {"plain": plain, "ours": spring}[kind]()
    authoring.write(source, Path(folder.name, "assignments/hw/hw.ipynb"))
    grade(folder.name, "init", "course", "--assignments", "assignments")
    grade(Path(folder.name, "course"), "release", "hw")
    return folder


class Class:
    """A course with one assignment, ``hw``, released. Either kind is worth 7 points and 2."""

    def __init__(self, folder, kind="plain"):
        shutil.copytree(_prepared(kind).name, folder, dirs_exist_ok=True)
        self.root = folder / "course"
        self.source = self.root / "source/hw/hw.ipynb"

    def __call__(self, *arguments, status=0):
        return grade(self.root, *arguments, status=status)

    def blank(self):
        return authoring.read(self.root / "release/hw/hw.ipynb")

    def solved(self, **answers):
        """Return the solution, but for ``answers`` by question."""
        notebook = authoring.solution_copy(self.source)
        for name, text in answers.items():
            notebook.cells[place(notebook, f"{name}-answer")].source = text
        return notebook

    def hand_in(self, student, work, name="hw.ipynb"):
        path = self.root / "submitted" / student / "hw" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(saved(work))
        return path

    def scores(self):
        return {
            row["student"]: row
            for row in json.loads(self("export", "hw", "--format", "json").stdout)
        }

    def gradebook(self):
        return Gradebook(f"sqlite:///{self.root / 'gradebook.db'}")

    def dump(self):
        """Return all that the gradebook says, without its random ids."""
        with self.gradebook() as book:
            return {
                (one.student_id, row.name, column): getattr(row, column)
                for one in book.assignment_submissions("hw")
                for notebook in one.notebooks
                for row in [*notebook.grades, *notebook.comments]
                for column in ("auto_score", "manual_score", "needs_manual_grade", "comment")
                if hasattr(row, column)
            }

    def mark(self, student, question, points, comment=None):
        with self.gradebook() as book:
            given = book.find_grade(question, "hw", "hw", student)
            given.manual_score, given.needs_manual_grade = points, False
            if comment:
                book.find_comment(question, "hw", "hw", student).manual_comment = comment
            book.db.commit()


def saved(work):
    return work if isinstance(work, bytes) else json.dumps(work).encode()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, work in files.items():
            archive.writestr(name, saved(work))
    return packed.getvalue()


def place(notebook, name):
    labels = [cell.metadata.get("nbgrader", {}).get("grade_id") for cell in notebook.cells]
    return labels.index(name)


def added(notebook, before, source):
    """Add a cell of the student's own, before a labelled one or else at the end."""
    cell = nbformat.v4.new_code_cell(source) if isinstance(source, str) else copy.deepcopy(source)
    notebook.cells.insert(place(notebook, before) if before else len(notebook.cells), cell)
    return notebook


def need_sandbox():
    words, why = sandbox.command()
    if not words:
        (pytest.fail if os.environ.get("CI") and "Linux" not in why else pytest.skip)(why)
