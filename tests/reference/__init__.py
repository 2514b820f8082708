"""Expected values for the course's systems. Each file says how its values were computed."""

import json
from pathlib import Path

import numpy as np
import pytest


def cases(name):
    text = (Path(__file__).parent / f"{name}.json").read_text(encoding="utf-8")
    return {case["name"]: case for case in json.loads(text)["cases"]}


def each_case(name, keep=lambda case: True):
    kept = {key: case for key, case in cases(name).items() if keep(case)}
    return pytest.mark.parametrize("case", kept.values(), ids=kept.keys())


def close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)
