"""Checks that ask a judge: which one they ask, what it is shown, and what becomes of its reason."""

import json

import pytest

import textgauge as tg
from textgauge.rubrics.built_in import BUILT_IN


def suite(*checks, **case):
    return {"test_cases": [{"id": "a", "input": "Hello?", "checks": list(checks), **case}]}


def grading(score):
    def judge(prompt):
        return json.dumps(dict.fromkeys(BUILT_IN["quality"].names, score))

    return judge


def test_a_judge_check_that_names_no_model_asks_the_projects():
    run = tg.run_suite(suite({"metric": "judge", "min": 4}), str, judge=grading(2))
    assert run.cases[0]["checks"][0]["value"] == pytest.approx(2)


def test_a_judge_check_with_no_judge_anywhere_is_refused():
    with pytest.raises(tg.InputError, match=r"(?s)has no judge.*judge="):
        tg.run_suite(suite({"metric": "judge", "min": 4}), str)
