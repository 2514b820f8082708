import re
from pathlib import Path

from autograde.authoring import build, prove, questions
from tests.autograde.authoring.sources import notebook

MANUAL = Path(__file__).parents[3] / "docs" / "authoring.md"


def test_the_manuals_examples_make_a_proven_assignment():
    blocks = re.findall(r"(?ms)^```(python|markdown)\n(.*?)\n```", MANUAL.read_text("utf-8"))
    source = build(notebook(*(("md:" if form == "markdown" else "") + x for form, x in blocks)))
    proof = prove(source)
    assert proof.ok, str(proof)
    kinds = {item.private.inputs["probe"]["kind"] for item in questions(source) if item.private}
    assert len(kinds) >= 13
