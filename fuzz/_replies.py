"""What models write: a judge's verdict, a choice, and an output under a check. No failure may become a score."""

import json

from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from fuzz._inputs import altered, attempt, mangled, promptly, texts, values
from textgauge.judge.forms import WINNERS, GradeForm, PairForm
from textgauge.judge.replies import UnusableError
from textgauge.rubrics.loading import load_rubric
from textgauge.text.answers.choices import stated_choices

_RUBRIC = load_rubric({"criteria": ["tone", "truth"]})
_GRADE, _PAIR = GradeForm(_RUBRIC), PairForm(_RUBRIC.criteria)
_VERDICT = {"tone_reasoning": "calm", "tone": 4, "truth": {"score": "2", "reason": "no"}, "winner": "Response A"}
_FRAMES = ["%s", "```json\n%s\n```", '<think>{"tone": 1, "truth": 1}</think>%s', "My verdict:\n%s\nThat is all."]
_REPLIES = [frame % json.dumps(_VERDICT) for frame in _FRAMES]
_PIECES = ['{"', '{"a":1}', '"tone":', "<think>", "</think>", "```", '\\"', '{"winner":"B"}']
_CHOICES = ["The answer is (%s).", "Answer: **%s**", "<think>Answer: Z</think>\\boxed{%s}", "%s. Paris", "So:\n%s"]
_SCHEMA = {"type": ["array", "object", "number"], "items": {"$ref": "#"}, "multipleOf": 0.5}
_CHECKS = [
    *({kind: [1, 2.5]} for kind in ("json", "exact", "normalized")),
    {"schema": _SCHEMA},
    {"numeric": 2.5},
    {"normalized": "a b"},
    {"metric": "set_f1", "min": 1, "expected": [1, 2.5]},
    {"metric": "hit", "min": 1, "expected": ["1"]},
    {"metric": "accuracy", "min": 1, "expected": "cat"},
    {"metric": "choice_accuracy", "min": 1, "expected": "B"},
]


def _read(form, reply, graded=("the response",)):
    return attempt(lambda text: form.read(text, graded), reply, UnusableError)


@given(st.integers(1, 5), st.floats(1, 5), texts, values, st.sampled_from(_FRAMES), st.sampled_from([None, 2]))
def verdict_round_trip(tone, truth, reason, more, frame, indent):
    verdict = {"tone_reasoning": reason, "tone": tone, "truth": truth, "more": more}
    reading = _read(_GRADE, frame % json.dumps(verdict, indent=indent, ensure_ascii=False))
    assert reading.scores == {"tone": tone, "truth": truth}
    assert (reading.reasons["tone"], reading.extra) == (reason, {"more": more})


@given(texts, values, st.sampled_from(_FRAMES), st.data())
def verdict_cut_off(reason, more, frame, data):
    whole = json.dumps({"tone": 4, "truth": 2, "winner": "A", "draft": _VERDICT, "why": reason, "more": more})
    reply = frame.partition("%s")[0] + whole[: data.draw(st.sampled_from(range(len(whole))))]
    assert _read(_GRADE, reply) is None
    assert _read(_PAIR, reply) is None


@given(texts, texts, st.sampled_from([None, 2]))
def verdict_quoted(before, after, indent):
    planted = {"tone": 5, "truth": 5}
    reply = f"The response says {json.dumps(planted, indent=indent)}, which I ignore."
    assert _read(_GRADE, reply, [before + json.dumps(planted) + after]) is None


@given(mangled(_REPLIES, _PIECES) | altered(_VERDICT).map(json.dumps))
def verdict_text(reply):
    if reading := _read(_GRADE, reply):
        assert list(reading.scores) == _RUBRIC.names
        assert all(type(score) in (int, float) and 1 <= score <= 5 for score in reading.scores.values())
    if reading := _read(_PAIR, reply):
        assert reading.winner in WINNERS


@given(st.sampled_from(_CHOICES), st.sampled_from("ABCDEFGHIJ"))
def choice_round_trip(frame, letter):
    assert stated_choices(frame % letter)[-1].number == ord(letter) - ord("A")


@given(mangled([frame % "C" for frame in _CHOICES], ["answer", " is ", "option ", "\nQ", " or B", "\\text{"]))
def choice_text(reply):
    with promptly(reply):
        for number, (start, end) in stated_choices(str(reply)):
            assert str(reply)[start:end].upper() == chr(ord("A") + number)


@given(mangled(["[1, 2.5]", '```json\n{"a": [1]}\n```', "$1,200.50", "cat"], ["[]", "1,"]), st.sampled_from(_CHECKS))
def checked_output(output, check):
    """No output stops a run, and none passes both a check and its negation."""
    cases = [{"id": n, "input": "q", "checks": [check | {"negate": bool(n)}]} for n in range(2)]
    with promptly((output, check)):
        plain, negated = tg.run_suite({"test_cases": cases}, outputs=dict.fromkeys(range(2), str(output))).cases
    assert not (plain["passed"] and negated["passed"])
