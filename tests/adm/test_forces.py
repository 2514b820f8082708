import numpy as np
import pytest
import sympy as sp

import me314 as md
from tests.adm.models import FORCE, SPRING, body, build, part
from tests.reference import close, each_case


@each_case("adm_forces")
def test_reference_values(case):
    model, start, expected = (
        md.parse_adm(case["parameters"]["adm"]),
        case["start"],
        case["expected"],
    )
    q, qdot = ({int(i): x for i, x in start[name].items()} for name in ("q", "qdot"))
    numbers = model.generalized_forces(start["t"], q, qdot)
    assert numbers.keys() == q.keys()
    values = {md.t: start["t"]}
    for i, three in model.coordinates.items():
        values |= zip([x.diff(md.t) for x in three], qdot[i], strict=True)
        values |= zip(three, q[i], strict=True)
    for i, column in model.generalized_forces().items():
        close(numbers[i], expected["Q"][str(i)], case["tolerance"])
        close([float(x) for x in column.xreplace(values)], numbers[i], case["tolerance"])
    if "tension" in expected:
        rows = [np.concatenate([state[i] for i in model.body_ids]) for state in (q, qdot)]
        for name in ("length", "length_rate", "tension"):
            found = md.evaluate(getattr(model.loads[0], name), model.q, *rows, t=start["t"])
            close(found, expected[name], case["tolerance"])


def test_a_students_own_symbols():
    x, y, phi, time = sp.symbols("x y phi tau")
    (Q,) = md.parse_adm(FORCE).generalized_forces(time, {2: (x, y, phi)}).values()
    fx, fy = 3 * time + 1, -sp.sin(0.4 * time)
    assert sp.expand(Q[0] - fx * sp.cos(phi) + fy * sp.sin(phi)) == 0
    assert sp.expand(Q[2] - 4.1 * fy - 10.3 * fx) == 0


def test_elements_and_weights_add_up():
    coil = part("RSDA2", 1, 2, name="coil", k=10, c=2, theta0=0.1, fun="t")
    model = build(
        [body(mass=2), body(mass=3)], [], [coil, part("Torque", 1, fun=5)], gravity=(1, -10)
    )
    q, qdot = [0, 0, 0.2, 0, 0, 0.8], [0, 0, 1, 0, 0, 4]
    twist = 10 * 0.5 + 2 * 3 + 7
    Q = model.generalized_forces(7, q, qdot)
    close([Q[1], Q[2]], [[2, -20, twist + 5], [3, -30, -twist]], 1e-12)
    close(model.generalized_forces(7, q, qdot, of="coil")[1], [0, 0, twist], 1e-12)


def test_the_result_is_keyed_as_the_state_is():
    Q = md.parse_adm(FORCE).generalized_forces(0, {"2": np.zeros(3), "9": (1, 1, 1)})
    assert {i: x.tolist() for i, x in Q.items()} == {"2": [1, 0, 10.3], "9": [0, 0, 0]}


@pytest.mark.parametrize(
    ("k", "c", "h", "l0", "speed", "is_zero"),
    [
        *[(5, 0, 0, 0, 1, True), (5, 3, 0, 0, 0, True), (3, 0, "0.3*t", 0.1, 0, True)],
        *[(5, 0, 0, 1, 0, False), (0, 0, "t", 0, 0, False), (0, 3, 0, 0, 1, False)],
    ],
)
def test_a_spring_of_no_length_is_an_error_unless_it_is_slack(k, c, h, l0, speed, is_zero):
    model = md.parse_adm(SPRING.format(k=k, c=c, h=h, l0=l0))
    state = 1, {2: (1, 2, 0)}, {2: (speed, 0, 0)}
    if is_zero:
        assert not model.generalized_forces(*state)[2].any()
    else:
        with pytest.raises(md.ModelError, match=r"TSDA 7 .*line 1.*zero length"):
            model.generalized_forces(*state)


def test_a_bad_state_has_all_its_faults_named():
    with pytest.raises(md.ModelError, match=r"(?s)body 3 must be three.*nothing for body 2.*time"):
        md.parse_adm(FORCE).generalized_forces(np.nan, {3: (0, 0)})


def test_a_force_with_no_value_is_an_error():
    with pytest.raises(md.ModelError, match="no finite value at t = 0"):
        md.parse_adm(FORCE.replace("3*t+1", "1/t")).generalized_forces(0, {2: (0, 0, 0)})


def test_python_stands_in_for_matlab_code():
    drag = part("PointForceFile", 2, sP1=[0, 0], frame="GRF", mfile="drag")
    sections = [body(), body(qd0=(3, -4, 0))], [], [drag]
    for use in (lambda m: m.simulate(1), lambda m: m.generalized_forces(0, np.zeros(6))):
        with pytest.raises(md.ModelError, match=r'PointForceFile.*MATLAB code "drag"'):
            use(build(*sections))
    model = build(*sections, functions={"drag": lambda t, q, qdot: -2 * qdot[:2]})
    close(model.generalized_forces(0, np.zeros(6), np.arange(6))[2], [-6, -8, 0], 0)
    run = model.simulate(1)
    close(run.qdot[-1, 3:5], np.exp(-2) * np.array([3, -4]), 1e-9)
    assert "<svg" in run.animate(frames=5).to_svg()
    with pytest.raises(md.ModelError, match=r"drag.*must return \(Fx, Fy\)"):
        build(*sections, functions={"drag": lambda *_: 1}).generalized_forces(0, np.zeros(6))
