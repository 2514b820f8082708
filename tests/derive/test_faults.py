"""A model that cannot be derived says why."""

import pytest
import sympy as sp

import me314 as md
from tests.systems import t, theta, thetad, x, xd, y, yd

CART = md.world.translate(x, y)
BODY = md.Body(CART, 1)
ELSEWHERE = md.world.rotate(theta)

FAULTS = {
    "load 0 .Force. uses theta": lambda: md.virtual_work(BODY, [x, y], md.Force(ELSEWHERE, (1, 0))),
    "load 0 .Torque. uses theta": lambda: md.kane(BODY, [x, y], md.Torque(CART, 1, ELSEWHERE)),
    "uses theta": lambda: md.generalized_forces([md.SpringDamper(CART, ELSEWHERE, 1)], [x, y]),
    "body 0 uses y": lambda: md.project([BODY], [x]),
    "the Lagrangian uses y": lambda: md.euler_lagrange(xd**2 - y, [x]),
    "mass is -1": lambda: md.Body(CART, -1),
    "negative mass": lambda: md.simulate(
        md.virtual_work(md.Body(CART, sp.Symbol("m")), [x, y]), [0, 0], params={"m": -2}
    ),
    "not symmetric": lambda: md.Body(CART, 1, [[1, 0.1, 0], [0, 1, 0], [0, 0, 1]]),
    "negative about some axis": lambda: md.Body(CART, 1, [[1, 2, 0], [2, 1, 0], [0, 0, 1]]),
    "not 2 values": lambda: md.Body(CART, 1, (1, 2)),
    "must be a Frame": lambda: md.Body(CART.matrix, 1),
    "do not determine the rate of x or y": lambda: md.kane(
        BODY, [x, y], speeds={"u": xd + yd, "v": 2 * xd + 2 * yd}
    ),
    "do not determine the rates: there must be 2": lambda: md.kane(BODY, [x, y], speeds={"u": xd}),
    "v is not linear": lambda: md.kane(BODY, [x, y], speeds={"u": xd, "v": yd**2}),
    "a speed uses theta": lambda: md.kane(BODY, [x, y], speeds={"u": xd, "v": thetad}),
    "forces needs 2 entries": lambda: md.euler_lagrange(xd**2 + yd**2, [x, y], [t]),
    "not a function of time": lambda: md.euler_lagrange(xd**2, [sp.Symbol("x")]),
    "listed twice": lambda: md.euler_lagrange(xd**2, [x, x]),
    "must be a scalar": lambda: md.euler_lagrange(sp.eye(2), [x]),
    "not 'x'": lambda: md.euler_lagrange("x", [x]),
    "needs 2 or 3 components": lambda: md.Gravity(9.81),
    "nothing to pull on": lambda: md.generalized_forces([md.Gravity((0, -1))], [x]),
    "theta is independent, but not in q": lambda: md.project(BODY, [x, y], [], [y], [theta]),
    "there are no bodies": lambda: md.virtual_work([], [x]),
    "from_sympy takes": lambda: md.from_sympy(BODY),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(message):
    with pytest.raises(md.Error, match=message):
        FAULTS[message]()
