import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import me314 as md
from tests.adm.models import FORCE, body, example, part, text

LINES, JSON = example("spring_mass"), example("slider_crank")
KEY = re.compile(r'^ *"?\w+"?:', re.MULTILINE)

SAVED = {
    **{
        encoding: lambda x, encoding=encoding: f"% Größe – 5°\n{x}".encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    "CRLF": lambda x: x.replace("\n", "\r\n"),
    "CR": lambda x: x.replace("\n", "\r"),
    "padded": lambda x: x + "\x1a\0\0",
    "tabs": lambda x: x.replace(": ", "\t:\t"),
    "no-break spaces": lambda x: x.replace(" ", "\xa0"),
    "zero-width spaces": lambda x: x.replace(":", "\u200b:"),
    "minus": lambda x: re.sub(r"-(?=\d)", "−", x),
    "capitals": lambda x: KEY.sub(lambda key: key[0].upper(), x),
    "blank lines": lambda x: x.replace("\n", "\n \n"),
    "title": lambda x: "Homework 7: a mechanism\nForce and motion\nMass: in kilograms\n====\n" + x,
    "fenced": lambda x: f"```json\n{x}```\n",
    "comments": lambda x: x.replace("\n", " % a {remark}, in: words\n# more\n// and more\n"),
}
TYPED = [
    (LINES, lambda x: re.sub(r"(?m)(: .*)$", r"\1;", x)),
    (LINES, lambda x: re.sub(r"(?m)(: .*)$", r"\1 ,", x)),
    (LINES, lambda x: x.replace(": ", " = ")),
    (LINES, lambda x: x.replace("NONE", '"none"').replace("[0, 0, 0.3, 0.2]", "0 0 0.3 0.2")),
    (
        LINES,
        lambda x: x.replace("Body: 1\nFx: 4*sin(3*t)\nFy: 0", "Fy: 0\nFx: 4*sin(3*t)\nBody: 1"),
    ),
    (LINES, lambda x: x.replace("TSDA: 1", "%{\nTorque: 9\n%}\nTSDA: 1")),
    (LINES, lambda x: x.replace("Inertia", "jbar") + "Gravity: [0 -9.81]"),
    (JSON, lambda x: re.sub(r'"([^"]*)"', r"“\1”", x)),
    (JSON, lambda x: re.sub(r'"([^"]*)"', r'"\1”', x)),
    (JSON, lambda x: x.replace('"', "'")),
    (JSON, lambda x: re.sub(r'"(\w+)":', r"\1:", x)),
    (JSON, lambda x: re.sub(r"(?<!\[)([\]}])", r",\1", x) + ";"),
    (JSON, lambda x: x.replace("[0, -9.81]", "[0 -9.81] /* down */").replace(": 2,", ': "2",')),
    (JSON, lambda x: x.replace("[0.1, 0, 0]", "[1/10; min(0, 1); sind(180)]")),
    (JSON, lambda x: x.replace('"forces": []', '"forces": [{}], "_comment": "none"')),
    (JSON, lambda x: json.dumps(json.loads(x), sort_keys=True, separators=(",", ":"))),
]


@pytest.mark.parametrize("clean", [LINES, JSON], ids=["lines", "json"])
@pytest.mark.parametrize("how", SAVED)
def test_files_as_people_save_them(clean, how, tmp_path):
    saved = SAVED[how](clean)
    (tmp_path / "a.adm").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    model = md.read_adm(tmp_path / "a.adm")
    assert model == md.parse_adm(clean) and not model.warnings


@pytest.mark.parametrize(("clean", "change"), TYPED, ids=map(str, range(len(TYPED))))
def test_files_as_people_type_them(clean, change):
    assert change(clean) != clean
    model = md.parse_adm(change(clean))
    assert model == md.parse_adm(clean) and not model.warnings


def faults(content):
    """Return the messages by line."""
    with pytest.raises(md.ModelError) as caught:
        md.parse_adm(content)
    found = {}
    for line, message in re.findall(r"line (\d+), column \d+: (.*)", str(caught.value)):
        found[int(line)] = found.get(int(line), "") + message
    return found


def test_all_faults_come_together_with_their_lines():
    found = faults(
        "Body: 1\nMass: -1\nInertia: t\nxZero: 0\nyZero: 0\nphiZero: 0\n"
        "Force: 3\nBody: 2\nFx: E*t\nFx: 1\nIsInGlobal: 2\nxPrime: 0\nyPprime: 1,5\n"
        "Torque: 4\nBody: 1\nn 5\nTorque: 4\nBody: 1\nn:\nTorqe: 5\nBody: 1\nn: 1\n"
    )
    expected = {
        2: "cannot be negative",
        3: "must be a constant",
        7: "missing Fy and xPprime",
        8: "undefined body 2",
        9: 'unknown name "E"',
        10: 'duplicate key "Fx"',
        11: "1 or 0",
        12: "did you mean xPprime",
        13: "decimal comma",
        14: "missing n",
        16: "add the colon",
        17: "duplicate id 4: line 14",
        19: "value is missing",
        20: "did you mean Torque",
    }
    assert found.keys() == expected.keys()
    assert all(expected[line] in found[line] for line in found)


def test_a_fault_shows_the_file_the_place_and_the_text(tmp_path):
    (path := tmp_path / "arm.adm").write_text(FORCE.replace("3*t+1", "3*tt"), encoding="utf-8")
    with pytest.raises(md.Error, match=r"arm\.adm, line 3, column 7: .*mean t\?.*\n +Fx: 3\*tt"):
        md.read_adm(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"mass": 1.2,', '"mass": 1,2,', "decimal comma"),
        ("[0, -9.81]", "[0, -9,81]", "decimal comma"),
        ('"mass": 1.2,', '"mass": 1.2', "comma is missing"),
        ('"mass": 1.2,', '"mass": 1.2, "Mass": 3,', "duplicate key"),
        ('"mass": 1.2,', '"mass": [1, 2],', "one value"),
        ('"mass": 1.2,', '"mas": 1.2,', "did you mean mass"),
        ('"id": 7', '"id": 6', "duplicate id 6"),
        ('"id": 7', '"id": 7.5', "whole number"),
        ('"body2": 3', '"body2": 4', "undefined body 4"),
        ('"body2": 3', '"body2": 2', "to itself"),
        ('"AbsoluteX"', '"AbsoluteZ"', "did you mean Absolute"),
        ('"AbsoluteX"', '"Torque"', "move it to forces"),
        ('"NONE"', '"2*t"', "cannot be driven"),
        ('"gravity"', '"gravty"', "did you mean gravity"),
        ('"constraints"', '"constraint"', "did you mean constraints"),
        ('"motor"', '"motor', "never closed"),
        ('"forces": []', '"forces": [}', "never closed"),
        ('"forces": []', '"forces": 3', "list of objects"),
        pytest.param("[0, -9.81]", "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_faults_in_json(old, new, message):
    assert message in faults(JSON.replace(old, new, 1))[JSON[: JSON.index(old)].count("\n") + 1]


def test_joints_that_make_no_sense():
    points = {"sP1": [0, 0], "sP2": [0, 0]}
    joints = [
        part("TranslationalJoint", 1, 2, vP1=[0, 0], vP2=[1, 0], **points),
        part("RelativeDistance", 1, 2, fun="NONE", **points),
        part("RackPinion", 1, 2, sQ1=[0, 0], theta1=0, theta2=0, R2=1, **points),
    ]
    axis, distance, rack = faults(text([body(), body()], joints)).values()
    assert "axis" in axis and "must be positive" in distance and "must differ" in rack


def test_a_section_that_is_not_modelled_is_named_in_a_warning():
    with pytest.warns(UserWarning, match='line 2: "contacts" is not modelled'):
        model = md.parse_adm(JSON.replace("{", '{\n"contacts": [{"r": 1}],', 1))
    assert model == md.parse_adm(JSON) and len(model.warnings) == 1


def test_blocks_may_name_bodies_that_only_a_simulation_needs():
    with pytest.warns(UserWarning, match="undefined body 2"):
        partly = md.parse_adm(example("pendulum") + FORCE)
    for model in (partly, md.parse_adm(FORCE)):
        assert model.generalized_forces(0, {2: (0, 0, 0)})[2][0] == 1
        with pytest.raises(md.ModelError, match=r"line \d+\) acts on undefined body 2"):
            model.simulate(1)
    with pytest.raises(md.ModelError, match="define body 2"):
        partly.to_text("json")


def test_a_ground_point_shifts_an_absolute_constraint():
    block = "AbsoluteY: 1\nBody: 1\nxPprime: 0\nyPprime: 0\nxPground: 5\nyPground: -2\n"
    for motion, expected in (("NONE", -2), ("t^2", md.t**2 - 2)):
        (constraint,) = md.parse_adm(f"{block}CmotionFunction: {motion}").constraints
        assert constraint.fun.expression == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no body"),
        ("model.adm", "holds no body"),
        (b"PK\x03\x04 a document", "not plain text"),
        (None, "expected a file's text"),
        (" " * 5_000_001, "limit is 5 MB"),
        ("Body: 1\n" * 10_001, "too many bodies"),
        ("Torque: 1\n" * 2000, "after 500 faults"),
    ],
    ids=range(7),
)
def test_what_is_no_model_or_past_a_limit(content, message):
    with pytest.raises(md.Error, match=message):
        md.parse_adm(content)


def test_what_is_no_file(tmp_path):
    for path in (tmp_path, tmp_path / "none.adm", FORCE * 50, None):
        with pytest.raises(md.Error, match="cannot read"):
            md.read_adm(path)


@st.composite
def damaged(draw):
    content = draw(st.sampled_from([LINES, JSON]))
    scraps = st.text('{}[]",:\n%/*\\ 0t“', max_size=3) | st.sampled_from(["null", "[]", "{}"])
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        content = content[:start] + draw(scraps) + content[start + draw(st.integers(0, 12)) :]
    return content


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=300)
@given(st.text() | st.binary() | damaged())
def test_any_text_is_read_or_refused(content):
    try:
        model = md.parse_adm(content)
    except md.Error as error:
        assert "<text>" in str(error)
    else:
        assert md.parse_adm(model.to_text()) == model
