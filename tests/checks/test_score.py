import math

import numpy as np
import pytest
import sympy as sp

from me314.checks import Score, Verdict


@pytest.mark.parametrize(
    ("credit", "points"),
    [(1, 3), (7, 3), (0, 0), (-1, 0), (math.nan, 0), (np.float64(0.5), 1.5), (sp.S.Half, 1.5)],
)
def test_the_repr_is_a_float_within_the_points(credit, points):
    score = Score("L", Verdict("incorrect", "", credit), np.int64(3))
    assert float(repr(score)) == float(score) == points


def test_a_message_stays_text():
    shown = Score("L", Verdict("invalid", "<img src=x> & $a$"), 1)._repr_html_()
    assert "&lt;img src=x&gt; &amp;" in shown
    assert "<img" not in shown
