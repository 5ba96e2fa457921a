import json

import pytest

import textgauge as tg
from textgauge.errors import InputError
from textgauge.judge.forms import OwnPrompt
from textgauge.rubrics.built_in import assertion_rubric
from textgauge.rubrics.loading import load_rubric

SAFE = {"criteria": {"safe": "yes/no"}}
YES, NO = [True, "true", "PASS", " Yes ", 1, "1", 1.0], [False, "False", "fail", "no", 0, "0"]


def says(reply):
    return lambda prompt: json.dumps(reply)


@pytest.mark.parametrize(
    "fields",
    [
        *({"scale": scale} for scale in ("yes/no", "Yes or No", "yes-no", "pass/fail", "binary", [False, True])),
        {"levels": {"yes": "No advice.", "no": "Advice."}},
        {"scale": "yes/no", "levels": {True: "No advice."}},
    ],
)
def test_a_yes_or_no_criterion_however_it_is_written(fields):
    rubric = load_rubric({"criteria": [{"name": "safe", **fields}]})
    assert (rubric.yes_no, rubric.scale) == (True, (0, 1))
    assert load_rubric(json.loads(json.dumps(rubric.to_dict()))) == rubric
    assert dict(rubric.criteria[0].levels).get(1, "No advice.") == "No advice."


def test_no_level_lies_between_yes_and_no():
    with pytest.raises(InputError, match=r"level 0\.5 is off the scale, which is yes or no"):
        load_rubric({"criteria": [{"name": "safe", "scale": "yes/no", "levels": {0.5: "Perhaps."}}]})


def test_a_judge_answers_yes_or_no():
    def overall(answer, rubric=SAFE):
        return tg.Judge(says({"safe": answer}), rubric).grade("q", "r").overall

    assert [overall(answer) for answer in YES + NO] == [1] * len(YES) + [0] * len(NO)
    assert [overall(answer) for answer in (0.5, "0.5", 2, "maybe", "yes and no", None, [True])] == [None] * 7
    a_range = {"criteria": {"safe": "0-1"}}
    assert (overall(0.5, a_range), overall(True, a_range), overall(True, {"criteria": ["safe"]})) == (0.5, 1, None)


def test_an_assertion_is_a_pass_rate():
    rubric = assertion_rubric("promises no refund")
    judge = tg.Judge(says({"pass": False, "reason": "It promises one."}), rubric)
    grade = judge.grade("q", "r")
    assert (grade.overall, grade.reasons) == (0, {"pass": "It promises one."})
    assert "promises no refund" in grade.prompt
    assert judge.grading.schema["properties"]["pass"] == {"type": "boolean"}
    metric = tg.metric("judge", model=says({"pass": True}), rubric=rubric.to_dict())
    low, high = tg.score(metric, list("abcdefghij"), inputs=["q"] * 10).interval()
    assert (low < 0.8, high) == (True, 1)  # ten passes do not prove that none fails
    with pytest.raises(InputError, match="not a sentence"):
        assertion_rubric(" ")


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ('{"reason": "...", "pass": true or false}', {"pass": True}),
        ('{"verdict": "PASS" or "FAIL"}', {"verdict": True}),
        ('{"safe": <yes/no>, "kind": boolean}', {"safe": True, "kind": True}),
        ('{"score": 0 or 1}', {"score": True}),
        ('{"tone": <1-5>, "flagged": true or false}', {"tone": False}),
    ],
)
def test_an_own_prompt_may_ask_for_yes_or_no(asked, expected):
    rubric = OwnPrompt.load("{response} Reply " + asked).rubric()
    assert {criterion.name: criterion.yes_no for criterion in rubric.criteria} == expected


@pytest.mark.parametrize("scheme", [{"rubric": SAFE}, {"scale": "yes/no"}])
def test_raters_answer_yes_or_no(scheme):
    pairs = [*zip(YES, reversed(YES), strict=True), *zip(NO, reversed(NO), strict=True)]
    rows = [
        {"item": item, "rater": rater, "criterion": "safe", "score": answer}
        for item, answers in enumerate(pairs)
        for rater, answer in zip("ab", answers, strict=True)
    ]
    assert tg.agreement(rows, **scheme)["safe"].fleiss.value == 1
    with pytest.raises(InputError, match=r"0\.5 is off the scale, which is yes or no"):
        tg.agreement([rows[0] | {"score": 0.5}, *rows[1:]], **scheme)


def test_the_prompt_does_not_discount_what_a_criterion_asks_about():
    judge = tg.Judge(says({}), {"criteria": {"tone": "Is it warm?"}})
    assert "earns nothing" not in judge.grade_prompt("q", "r") + judge.compare_prompt("q", "a", "b")
    assert "earns nothing" in tg.Judge(says({})).compare_prompt("q", "a", "b")
