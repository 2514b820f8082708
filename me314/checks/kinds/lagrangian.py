"""Lagrangians, which are the same if their Euler-Lagrange expressions are.

That forgives exactly a constant or a total time derivative, and nothing else.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from me314.checks import answers
from me314.checks.arithmetic import evaluate
from me314.checks.kinds.kind import Kind
from me314.checks.points import Draw, Points, Setting, reader_for, usual_blocks
from me314.checks.reading import Reader
from me314.checks.tables import ROUGHLY, Difference, alike, factor, same_table, tabulate
from me314.checks.tape import Tape, base_of, order_of, spoken
from me314.checks.verdict import CheckError, Finding, Invalid, Json
from me314.errors import listing


def euler_lagrange(tape: Tape, lagrangian: int, q: list[str]) -> list[int]:
    """Return ``d/dt dL/dqdot - dL/dq``, a row for each coordinate."""
    slopes = tape.gradient(lagrangian, [*q, *(x + "'" for x in q)])
    forces, momenta = slopes[: len(q)], slopes[len(q) :]
    return [tape.subtract(tape.rate(p), f) for p, f in zip(momenta, forces, strict=True)]


def _read(answer: Any, reader: Reader) -> int:
    shape, formulas = answers.formulas(answer, reader)
    answers.require_shape(shape, [])
    return formulas[0]


def design(reference: Any, draw: Draw, q: Any = None, ranges: Any = None) -> tuple[Json, Json]:
    setting = Setting(draw, q, ranges)
    lagrangian = _read(reference, setting.reader)
    setting.q = setting.coordinates([lagrangian])
    if not setting.q:
        raise CheckError("the reference Lagrangian holds no function of time; pass q")
    formulas = [lagrangian, *euler_lagrange(setting.tape, lagrangian, setting.q)]
    return setting.probe(formulas, usual_blocks(setting.tape, formulas)), {}


def observe(answer: Any, probe: Json) -> Json:
    reader = reader_for(probe)
    tape, lagrangian = reader.tape, _read(answer, reader)
    reader.refuse(reader.strangers([lagrangian]))
    if not probe["plain"]:
        reader.refuse_frozen()
    if high := [
        x for x in tape.labels([lagrangian]) if order_of(x) > 1 and base_of(x) in probe["q"]
    ]:
        points = Points(probe)
        if not evaluate(tape, tape.gradient(lagrangian, high), points, 3).vanishes[:, :3].all():
            raise Invalid(f"A Lagrangian holds no accelerations, but this has {spoken(high[0])}.")
    return tabulate(tape, euler_lagrange(tape, lagrangian, probe["q"]), probe, [lagrangian])


def diagnose(seen: Json, wanted: Json, probe: Json, rules: Json) -> Iterator[Finding]:
    difference = Difference(seen, wanted, probe)
    yield from difference.overall("The Lagrangian")
    names = [
        spoken(x) for x, good in zip(probe["q"], difference.right_rows, strict=True) if not good
    ]
    where = ""
    if 0 < len(names) < len(probe["q"]):
        where = f" The fault shows only in the equation of {listing(names)}."
    if "still" in difference.points.blocks:
        for name, message, *_ in _energies(difference):
            yield Finding(name, message + where)
    yield from difference.terms("The Lagrangian")
    if where:
        yield Finding("rows", "The Lagrangian is wrong." + where)
    yield from difference.remainder("The Lagrangian")


def _energies(difference: Difference) -> Iterator[Finding]:
    """Tell the two energies apart: with no motion at all, only the potential is left."""
    potential, true_potential = difference.block("still")
    whole, true_whole = difference.block("")
    kinetic, true_kinetic = whole - potential, true_whole - true_potential
    scale = difference.scale
    kinetic_right, potential_right = (
        alike(kinetic, true_kinetic, scale),
        alike(potential, true_potential, scale),
    )
    if kinetic_right and not potential_right:
        if alike(-potential, true_potential, scale):
            yield Finding(
                "potential-sign",
                "The kinetic part is right, but the potential has the wrong sign. L is T - V, and "
                "V grows with height and with stretch.",
            )
        if alike(potential, 0 * potential, scale):
            yield Finding(
                "no-potential", "The kinetic part is right, but the potential is missing."
            )
        if factor(potential, true_potential):
            yield Finding(
                "potential-factor",
                "The kinetic part is right, but the potential is off by a constant factor.",
            )
        terms = next(difference.terms("It"), None)
        more = f" {terms.message}" if terms else ""
        yield Finding("potential", f"The kinetic part is right, but the potential is not.{more}")
    if potential_right and not kinetic_right:
        start = "The potential is right, but the kinetic energy"
        if (c := factor(kinetic, true_kinetic)) and abs(c - 2) < ROUGHLY:
            yield Finding("kinetic-factor", f"{start} is off by a constant factor. Recall the 1/2.")
        if c:
            yield Finding("kinetic-factor", f"{start} is off by a constant factor.")
        terms = next(difference.terms("It"), None)
        yield Finding("kinetic", f"{start} is not." + (f" {terms.message}" if terms else ""))


KINDS = {"lagrangian": Kind(design, observe, same_table, diagnose)}
