import csv
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import me314 as md
from me314.cli import app
from tests.adm.models import FORCE, body, build, example, part, pivot, text
from tests.reference import close

MANUAL = Path(__file__).parents[2] / "docs" / "adm.md"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ME314_FAST", "0")


def command(arguments, model=None):
    if model is not None:
        Path("a.adm").write_text(model, encoding="utf-8")
    return CliRunner().invoke(app, shlex.split(arguments), catch_exceptions=False)


def columns(path):
    with open(path, encoding="utf-8", newline="") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, np.array(rows, dtype=float).T, strict=True))


def test_the_manuals_command():
    (line,) = re.findall(r"(?m)^me314 (.*)", MANUAL.read_text(encoding="utf-8"))
    result = command(line)
    assert result.exit_code == 0
    assert "Kinematics and inverse dynamics from t = 0 to 1 s" in result.output
    assert "everything holds" in result.output
    table = columns("crank.csv")
    close(table["phi1"], 2 * np.pi * table["t"], 1e-9)
    close(table["wrist pin Fx"], -2 * table["x3_ddot"], 1e-8)
    close(table["motor effort"], table["motor T"], 1e-12)
    page = Path("crank.html").read_text(encoding="utf-8")
    assert page.startswith("<!doctype html>") and "Slider-crank" in page


def test_settings_warnings_and_names_that_look_like_code():
    name = "=<script>alert($1$)</script>"
    model = text([body(name=name)], [{**x, "name": name} for x in pivot(1)])
    Path("b.acf").write_text('{"tend": 3, "outputSteps": 6}', encoding="utf-8")
    model = model.replace("{", f'{{"contacts": [], "name": "{name}",', 1)
    result = command("run a.adm --acf b.acf --csv out/a.csv --html a.html", model)
    assert result.exit_code == 0 and '"contacts" is not modelled' in result.output
    table = columns("out/a.csv")
    close(table["t"], np.linspace(0, 3, 7), 0)
    assert sum(heading.startswith("'=") for heading in table) == 6
    assert "<script>alert" not in Path("a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (FORCE.replace("3*t", "3*E"), "", "a.adm, line 3, column 7"),
        (FORCE, "", "undefined body 2"),
        (text([body()], [], [part("Torque", 1, fun="sqrt(1-t)")]), "", "stopped at t = 1"),
        (text([body()]), "--t-end -1", "t_end"),
        (text([body()]), "--acf none.acf", "cannot read none.acf"),
        (text([body()]), "--html a.adm/a.html", "cannot write"),
        (text([body()]), "--html a.adm", "uses that file already"),
        (text([body()]), "--html .", "it is a folder"),
    ],
    ids=range(8),
)
def test_a_failure_is_a_message_and_changes_no_file(model, arguments, message):
    Path("old.csv").write_text("kept", encoding="utf-8")
    result = command(f"run a.adm --csv old.csv {arguments}", model)
    assert result.exit_code == 1 and message in result.output
    files = {path.name: path.read_text(encoding="utf-8") for path in Path().iterdir()}
    assert files == {"a.adm": model, "old.csv": "kept"}


def test_the_vis_section_is_what_is_drawn():
    vis = {"RGB": [1, 0, 0.2], "shapes": [{"loc": [1, 0], "size": [2, 0.5]}], "points": [[2, 0]]}
    run = build([body(qd0=(0, 0, np.pi / 2), vis=vis)]).simulate(1)
    box, _, trace = run.shapes
    assert (box.width, box.height, box.color) == (2, 0.5, "#ff0033")
    close(run.at(1)[[box.frame.position, trace.frame.position]], [[0, 1, 0], [0, 2, 0]], 1e-9)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("pendulum", {"Pivot", "Rod", "Disc"}),
        ("spring_mass", {"Wall", "Box", "Spring", "Damper", "Pivot", "Arrow"}),
        ("five_bar", {"Pivot", "Rod", "Disc", "Trace"}),
    ],
)
def test_a_model_without_shapes_is_sketched(name, kinds):
    run = md.parse_adm(example(name)).simulate(0.2)
    assert {type(shape).__name__ for shape in run.shapes} == kinds
    assert run.model.name in run.animate(frames=3).to_svg()
