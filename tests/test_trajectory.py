"""What a run can be asked afterwards: values, tables and its audit."""

import io

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import me314 as md
from me314 import examples
from tests.reference import close
from tests.systems import G, chain, falling, particle, slider, t, x, xd, y, yd

THROW = md.simulate(particle(), [0, 1], [2, 0], 2, contacts=md.Contact("=floor", y, 0.5))


def test_constants_are_arrays_over_time():
    count = len(THROW.t)
    close(THROW[sp.S(3)], np.full(count, 3), 0)
    close(THROW[sp.Matrix([x, 1])], np.column_stack([2 * THROW.t, np.ones(count)]), 1e-12)
    assert THROW[sp.eye(2)].shape == (count, 2, 2)
    close(THROW.at(0.3)[y.diff(t, 2)], -G, 1e-12)


def test_the_state_between_samples_is_as_accurate_as_at_them():
    run = md.simulate(slider(-x), [1], [0], 10, t_eval=[0, 10])
    between = np.linspace(0, 10, 777)
    close(run.at(between)[x], np.cos(between), 1e-9)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: THROW.at(2.1), "covers t = 0 to 2"),
        (lambda: THROW[sp.Symbol("k") * x], "no value for k"),
        (lambda: THROW["xx"], "did you mean x"),
    ],
)
def test_what_a_run_cannot_answer(ask, message):
    with pytest.raises(md.Error, match=message):
        ask()


def test_an_earlier_run_keeps_its_own_parameters():
    k = sp.Symbol("k")
    eom = slider(-k * x)
    first = md.simulate(eom, [1], [0], 1, {k: 1})
    md.simulate(eom, [1], [0], 1, {k: 9})
    close(first.qddot[:, 0], -np.cos(first.t), 1e-9)


def test_tables(tmp_path):
    table = pd.DataFrame(THROW.to_dict())
    assert list(table)[:6] == ["t", "x", "y", "x_dot", "y_dot", "energy"]
    text = THROW.to_csv(tmp_path / "run.csv")
    assert text == (tmp_path / "run.csv").read_text(encoding="utf-8")
    close(np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1), table, 0)
    formula = sp.Function("=cmd")(t)
    run = md.simulate(md.euler_lagrange(formula.diff(t) ** 2, [formula]), [0], [1], 1)
    assert run.to_csv().startswith("t,'=cmd,'=cmd_dot,")


def test_the_audit_accounts_for_work_and_impacts():
    run = md.simulate(falling(forces=[2]), [1], [0], 1, contacts=md.Contact("floor", y, 0.5))
    audit = run.audit()
    close(audit.work[-1], 2 * (run.q[-1, 0] - 1), 1e-9)
    close(
        audit.impact_change[-1],
        sum(i.qdot_after**2 - i.qdot_before**2 for i in run.impacts) / 2,
        1e-9,
    )
    assert audit.ok and "everything holds" in str(audit) and "floor" in str(audit)
    assert abs(audit.least_gap) < 1e-9


def test_the_audit_catches_a_poor_integrator_whatever_the_datum():
    eom = chain(1)
    audits = [
        md.simulate(
            md.euler_lagrange(eom.lagrangian - datum, eom.q), [1], [0], 5, method="Euler"
        ).audit()
        for datum in (0, 1e6)
    ]
    close(audits[0].energy_error, audits[1].energy_error, 1e-8)
    assert all("energy does not balance" in str(audit) for audit in audits)


def test_the_audit_finds_the_momenta_that_are_conserved():
    assert list(THROW.audit().momenta) == ["p_x"]
    momenta = examples.jack_in_a_box().simulate().audit().momenta
    assert "p_y_j + p_y_b" in momenta and not any("p_x" in name for name in momenta)
    assert max(momenta.values()) < 1e-9


def test_the_audit_counts_the_work_of_a_moving_support():
    eom = md.euler_lagrange((xd**2 + yd**2) / 2, [x, y], constraints=[y - x * sp.tan(t)])
    run = md.simulate(eom, [1, 0], [0, 1], 1)
    close(run.audit().work[-1], np.sinh(1) ** 2, 1e-8)
    assert run.audit().ok
