import pytest
import sympy as sp

import me314 as md
from tests.reference import close, each_case


def simulate(case, **options):
    q = md.coordinates(case["coordinates"])
    names = {name: sp.Symbol(name) for name in case["parameters"]} | {"t": md.t}
    for name, x in zip(case["coordinates"], q, strict=True):
        names |= {name: x, f"{name}_dot": x.diff(md.t)}

    def read(key):
        return [sp.parse_expr(text, names) for text in case.get(key, [])]

    L = sp.parse_expr(case["lagrangian"], names)
    eom = md.euler_lagrange(L, q, read("forces"), read("constraints"), read("velocity_constraints"))
    contacts = [
        md.Contact(c["name"], sp.parse_expr(c["gap"], names), c["restitution"])
        for c in case.get("contacts", [])
    ]
    return md.simulate(
        eom, case["q0"], case["qdot0"], case["t_end"], case["parameters"], contacts, **options
    )


def check(run, case):
    expect, tolerance = case["expect"], case["tolerance"]
    for sample in expect["at"]:
        state = run.at(sample["t"])
        close(
            [state[name] for name in sample["values"]], list(sample["values"].values()), tolerance
        )
        if forces := sample.get("constraint_force"):
            close(state.constraint_forces, list(forces.values()), case["force_tolerance"])
    impacts = run.impacts[:5] if "rest_times" in expect else run.impacts
    assert [c.name for i in impacts for c in i.contacts] == expect.get("impact_contacts", [])
    close([impact.time for impact in impacts], expect["impact_times"], tolerance)
    for kind, allowed in (("rest", case.get("rest_tolerance", 0)), ("liftoff", tolerance)):
        times = [event.time for event in run.events if event.kind == kind]
        assert len(times) == len(expect.get(f"{kind}_times", []))
        close(times, expect.get(f"{kind}_times", []), allowed)


@each_case("classics")
def test_default_method(both_paths, case):
    check(run := simulate(case), case)
    assert run.audit().ok, run.audit()


@each_case("classics", lambda case: len(case["coordinates"]) < 3 and "contacts" in case)
@pytest.mark.parametrize("method", ["Radau", "LSODA"])
def test_stiff_methods(case, method):
    check(simulate(case, method=method), case)
