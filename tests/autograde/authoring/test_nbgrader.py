"""The score as nbgrader's own commands read it."""

import nbformat

from autograde.authoring import build, solution_copy
from tests.autograde.authoring.sources import spring
from tests.autograde.authoring.stock import graded

AWKWARD = """\
import sys, warnings
import numpy as np
import sympy as sp
sp.init_printing()
warnings.simplefilter("always")
np.seterr(all="warn")
get_ipython().display_formatter.active_types = ["text/html"]
get_ipython().ast_node_interactivity = "none"
"""
ANSWERS = {
    "energy-answer": "L = m * x.diff(t) ** 2 / 2 + k * (x - offset) ** 2 / 2",
    "double-answer": """\
def double(z):
    warnings.warn("careful")
    print("working", file=sys.stderr)
    return 2 * z + 1 / (np.float64(1) / 0)""",
    "rest-answer": "rest = 1.0",
}


def test_partial_credit_is_exact_and_no_setting_or_warning_changes_it(tmp_path):
    source = build(spring())
    work = solution_copy(source)
    for cell in work.cells:
        cell.source = ANSWERS.get(cell.id, cell.source)
    work.cells.insert(0, nbformat.v4.new_code_cell(AWKWARD))
    _, points = graded(tmp_path, "spring", source, {"student": work})
    # A known mistake, follow-through from it, a noisy right answer, and a wrong number in range.
    assert points["student"] == {"energy": 0.5, "motion": 3, "double": 1, "rest": 0}
