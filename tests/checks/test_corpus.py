"""No right answer of the corpus is refused, and no wrong one accepted.

ME314_SEEDS=40 tries that many seeds in place of five.
"""

import json
import os
from functools import cache

import pytest

from me314.checks import Key, compare, judge, take
from me314.checks.keys import make_key
from me314.checks.kinds import KINDS
from tests.checks.corpus import families

SEEDS = range(int(os.environ.get("ME314_SEEDS", "5")))


@cache
def corpus(seed):
    return list(families(seed))


def as_graded(family, seed):
    """Judge as the grader does: from a stored key, with only JSON coming back."""
    made = make_key(family.reference, family.kind, seed=str(seed), **family.options)
    key = Key.from_text(made.to_text())
    inputs = {**key.inputs, "answer": ["answer"]}
    return lambda answer: judge(key, json.loads(json.dumps(take(inputs, {"answer": answer}))))


def as_compared(family, seed):
    return lambda answer: compare(answer, family.reference, family.kind, **family.options)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_false_accept_and_no_false_reject(seed):
    faults = []
    for family in corpus(seed):
        verdict_on = (as_graded if seed % 5 else as_compared)(family, seed)
        for name, answer in family.right.items():
            if not (verdict := verdict_on(answer)):
                faults.append(f"{family.kind}, {name}: refused: {verdict.message}")
        for name, answer in family.wrong.items():
            if (verdict := verdict_on(answer)) or verdict.diagnosis == "unreadable":
                faults.append(f"{family.kind}, {name}: {verdict}")
    assert not faults, faults


def test_the_corpus_is_large_and_covers_every_kind():
    everything = [family for seed in SEEDS for family in corpus(seed)]
    assert sum(len(family.right) for family in everything) >= 500
    assert sum(len(family.wrong) for family in everything) >= 500
    assert {family.kind for family in everything} == set(KINDS)
