"""The instructor's guide, followed line by line."""

import csv
import re
import shlex
from pathlib import Path

from autograde import authoring
from autograde.cli import app
from tests.autograde.courses import grade, plain, zipped
from tests.autograde.test_collect import CANVAS

DOCS = Path(__file__).parents[2] / "docs"
NAME = "09_jack_in_a_box"  # a small assignment stands in for it


def test_the_whole_week(tmp_path):
    guide = (DOCS / "instructor.md").read_text(encoding="utf-8")
    first, *lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", guide)).splitlines()
    assert first == "uv build --wheel"
    assert (DOCS.parent / "assignments" / NAME).is_dir()
    authoring.write(plain(), tmp_path / f"me314/assignments/{NAME}/{NAME}.ipynb")
    work = {
        "doejane_101_1_hw.ipynb": authoring.solution_copy(plain()),
        "roerick_103_2_hw.pdf": b"%PDF",
    }
    (tmp_path / "submissions.zip").write_bytes(zipped(work))
    (tmp_path / "roster.csv").write_text(CANVAS, encoding="utf-8")
    (tmp_path / "extensions.csv").write_text("student,days\njdoe,2\n", encoding="utf-8")
    here = tmp_path
    for line in lines:
        command, _, file = line.partition(" > ")
        program, *words = shlex.split(command)
        if program == "cd":
            here /= words[0]
            continue
        assert program == "me314-grade"
        result = grade(here, *words)
        if file:
            (here / file).write_bytes(result.stdout_bytes)
    with (here / "grades.csv").open(encoding="utf-8") as grades:
        assert [row[NAME] for row in csv.DictReader(grades)] == ["9", "7", "", "5"]
    assert (here / f"feedback/jdoe/{NAME}/{NAME}.html").exists()
    assert (here / f"reports/{NAME}.html").exists()


def test_the_reference_names_every_command():
    reference = (DOCS / "grader.md").read_text(encoding="utf-8")
    for command in app.registered_commands:
        assert f"`{command.callback.__name__} " in reference
