import pytest
import sympy as sp

from me314.checks import judge, take
from me314.checks.keys import make_key

GIVEN = "import sympy as sp\nimport me314 as md\nz = sp.Symbol('z')\nstart = sp.integrate(1, z)"
KEY = make_key(sp.Symbol("z") ** 2 / 2, "expression")


def verdict_on(cells, forbid):
    namespace = {}
    for cell in [GIVEN, *cells]:
        exec(cell, namespace)
    inputs = KEY.inputs | {"answer": ["area"], "forbid": forbid, "given": ["sp", "z", "start"]}
    return judge(KEY, take(inputs, namespace, [GIVEN, *cells]))


@pytest.mark.parametrize(
    "cells",
    [
        ["area = sp.integrate(z, z)"],
        ["from sympy import integrate as add_up", "area = add_up(z, z)"],
        ["from sympy import *", "area = integrate(z, z)"],
        ["f = sp.integrate", "half = f(z, z)", "area = 1 * half"],
        ["def mine(e):\n    return sp.integrate(e, z)", "area = mine(z)"],
        ["def mine(e):\n    from sympy import integrate\n    return integrate(e)\narea = mine(z)"],
        ["parts = []\nfor e in [z]:\n    parts.append(sp.integrate(e, z))", "area = sum(parts)"],
        ["area = 0\narea += sp.integrate(z, z)"],
        ["class Mine:\n    go = lambda self: sp.integrate(z)", "area = Mine().go()"],
        ["parts = {}\nparts['a'] = sp.integrate(z, z)\narea = parts['a']"],
    ],
)
def test_a_forbidden_call_is_found_however_it_is_reached(cells):
    verdict = verdict_on(cells, ["sp.integrate"])
    assert (verdict.status, verdict.diagnosis) == ("invalid", "forbidden")
    assert "sp.integrate" in verdict.message


@pytest.mark.parametrize(
    "cells",
    [
        ["area = z**2 / 2\nassert area == sp.integrate(z, z)"],
        ["area = z**2 / 2  # not sp.integrate", "test = sp.integrate(z, z) - area"],
        ["area = sp.integrate(z, z)", "area = z**2 / 2"],
        ["area = start**2 / 2"],
        ["def integrate(e):\n    return e * z / 2", "area = integrate(z)"],
    ],
)
def test_it_may_be_used_to_test_ones_own_work(cells):
    assert verdict_on(cells, ["sp.integrate"])


@pytest.mark.parametrize(
    ("cell", "forbid"),
    [("area = z.integrate(z)", ".integrate"), ("area = sp.integrate(z, z)", "sympy.integrals")],
)
def test_attributes_and_whole_modules_can_be_forbidden(cell, forbid):
    assert verdict_on([cell], [forbid]).diagnosis == "forbidden"
    assert verdict_on([cell], ["md.euler_lagrange"])
