"""The usual mistakes get their own diagnosis, with and without an author's help."""

import json

import pytest

from me314.checks import Mistake, compare, judge, take
from me314.checks.keys import make_key
from tests.checks.mistakes import questions

QUESTIONS = questions()
every_question = pytest.mark.parametrize(
    "question", QUESTIONS, ids=lambda x: next(iter(x.mistakes))
)


@every_question
def test_a_general_diagnosis_needs_no_authoring(question):
    for answer, diagnosis in question.mistakes.values():
        verdict = compare(answer, question.reference, question.kind, **question.options)
        assert not verdict
        assert diagnosis in (None, verdict.diagnosis), verdict.message


def test_nine_in_ten_have_a_general_diagnosis():
    expected = [diagnosis for x in QUESTIONS for _, diagnosis in x.mistakes.values()]
    assert len(expected) >= 31
    assert expected.count(None) <= 0.1 * len(expected)


@every_question
def test_a_declared_mistake_gets_its_own_hint_and_credit(question):
    known = [Mistake(answer, name, 0.25) for name, (answer, _) in question.mistakes.items()]
    key = make_key(question.reference, question.kind, mistakes=known, **question.options)
    for mistake in known:
        rewritten = getattr(mistake.answer, "expand", lambda: mistake.answer)()  # noqa: B023
        seen = take({**key.inputs, "answer": ["x"]}, {"x": rewritten})
        verdict = judge(key, json.loads(json.dumps(seen)))
        assert (verdict.message, verdict.credit) == (mistake.hint, 0.25)
