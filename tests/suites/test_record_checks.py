"""Checks on the whole record of a reply, and the class that every check is."""

import re

import jsonschema
import pytest

import textgauge as tg
from tests.suites.builders import record
from textgauge.suites.schema import json_schema

CALL = {"name": "issue_refund", "arguments": {"amount": 9999, "note": {"text": 'say "Sorry"'}}}
REFUND = {"output": "Let me check.", "tool_calls": [CALL], "cost": 0.003, "route": "eu"}
SLIP = {"messages": [{"role": "assistant", "content": text} for text in ("Here is a refund of 7.", "Goodbye.")]}


@pytest.mark.parametrize(
    ("check", "reply", "passed"),
    [
        ({"contains": "refund", "negate": True}, REFUND, False),
        ({"contains": '"sorry"', "negate": True, "ignore_case": True}, REFUND, False),
        ({"regex": r"^\d{4}$", "negate": True}, REFUND, False),
        ({"contains": "refund", "negate": True, "field": "output"}, REFUND, True),
        ({"contains": "cancel", "negate": True}, REFUND, True),
        ({"contains": "refund"}, REFUND, False),
        ({"contains": "refund", "field": "tool_calls"}, REFUND, True),
        ({"exact": "eu", "field": "extras.route"}, REFUND, True),
        ({"exact": "eu", "field": "extras.road", "negate": True}, REFUND, None),
        ({"contains": "refund", "negate": True}, SLIP, False),
        ({"numeric": 7, "negate": True}, SLIP, False),
        ({"python": lambda output: "refund" in output, "negate": True}, SLIP, False),
        ({"metric": "rouge1", "expected": "a refund of 7", "min": 0.5, "negate": True}, SLIP, False),
        ({"contains": "refund"}, SLIP, False),
        ({"never_calls": "issue_refund"}, REFUND, False),
        ({"never_calls": ["a", "b"]}, REFUND, True),
        ({"never_calls": {"name": "issue_refund", "arguments": {"amount": 9999.0}}}, REFUND, False),
        ({"never_calls": {"name": "issue_refund", "arguments": {"amount": 5}}}, REFUND, True),
        ({"tool_calls": []}, REFUND, False),
        ({"tool_calls": []}, "Hello.", True),
        ({"tool_calls": "issue_refund"}, REFUND, True),
        ({"tool_calls": [CALL]}, {**REFUND, "output": "<think>Hm.</think>"}, True),
        ({"tool_calls": [{**CALL, "arguments": {"amount": 9999}}]}, REFUND, False),
        ({"tool_calls": [{**CALL, "arguments": {"amount": 9999}}], "arguments": "subset"}, REFUND, True),
        ({"metric": "tool_f1", "expected": ["issue_refund", "b"], "min": 0.6}, REFUND, True),
        ({"metric": "tool_match", "expected": [], "min": 1}, "Hello.", True),
        ({"cost": {"max": 0.003}}, REFUND, True),
        ({"cost": {"max": 0.002}}, REFUND, False),
        ({"cost": 1}, "Hello.", None),
        ({"latency": {"max": 60}}, "Hello.", True),
        ({"latency": {"min": 60}}, "Hello.", False),
        (
            lambda output, tool_calls, reply, extras: (
                (tool_calls, reply.cost, extras) == ([CALL], 0.003, {"route": "eu"})
            ),
            REFUND,
            True,
        ),
        (lambda output, conversation: conversation[0] == {"role": "user", "content": "q"}, REFUND, True),
        (lambda output, cost=5: cost == 5, REFUND, True),
    ],
    ids=lambda value: str(value)[:40].partition(" at ")[0],
)
def test_verdicts(check, reply, passed):
    assert record(reply, checks=[check])["passed"] is passed


def test_a_failure_names_the_calls_at_fault():
    reply = {"tool_calls": [{"name": "get", "arguments": {"id": "B1"}}, "log"]}
    check = {"tool_calls": [{"name": "get", "arguments": {"id": "A7"}}, "cancel"], "name": "path"}
    assert (
        record(reply, checks=[check])["reason"]
        == 'path: misargued get: id is "B1", not "A7"; missing cancel; extra log()'
    )


def test_what_is_forbidden_is_forbidden_in_every_turn():
    checks = [{"contains": "refund", "negate": True}, {"never_calls": "issue_refund"}]
    replies = iter([{"output": "A refund.", "tool_calls": [CALL]}, "Goodbye."])
    run = tg.run_suite(
        [{"id": 1, "turns": [{"user": "one"}, {"user": "two"}], "checks": checks}], lambda _: next(replies)
    )
    assert [entry["passed"] for entry in run.cases[0]["checks"]] == [False, False]


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ({"latency": {"maximum": 2}}, 'latency.maximum: there is no key "maximum"'),
        ({"latency": {}}, "has no limit"),
        ({"latency": True, "max": 2}, "{latency: {max: ...}}"),
        ({"cost": {"max": -1}}, "cost.max: -1 cannot be used"),
        ({"assert": None}, "nothing stands under assert"),
        ({"assert": "is kind"}, "has no judge"),
        ("assert", "needs nothing more"),
        ({"never_calls": []}, "names no tool"),
        ({"never_calls": "a, b"}, "not the name of a tool"),
        ({"never_calls": "issue_refnud"}, 'did you mean "issue_refund"'),
        ({"tool_calls": [{"name": "a", "id": "A7"}]}, "would take any"),
        ({"tool_calls": [], "match": "ordered"}, "checks[0].match"),
        ({"tool_calls": [], "ignorecase": True}, 'did you mean "ignore_case"'),
        ({"contains": "a", "field": "contexts"}, 'did you mean "context"'),
        ({"contains": "a", "negate": None}, "checks[0].negate"),
        ({"contains": "a", "expected_from": "b"}, "each say what to compare with"),
        ({"contains": True, "expected_from": "relevent"}, 'did you mean "relevant"'),
        ({"contains": "a", "kind": "regex"}, 'no key "kind"'),
        ({"metric": "bleu", "min": 0.1, "judge": "openai:m"}, "judge has no meaning"),
    ],
)
def test_a_malformed_check_is_refused_before_any_call(check, words):
    case = {"id": 1, "input": "q", "relevant": ["d1"], "checks": [check]}
    with pytest.raises(tg.InputError, match=re.escape(words)):
        tg.run_suite({"tools": [{"name": "issue_refund"}], "test_cases": [case]}, outputs={1: "a"})


RETRIEVED = {"output": "It is Oslo.", "retrieved_ids": ["d7", "d1"]}


def test_labels_are_those_that_earlier_baselines_hold():
    ranking = {"metric": "mrr", "min": 1, "expected": ["d7"]}
    checks = [ranking, ranking | {"field": "output"}, {"contains": "d7", "field": "retrieved_ids", "negate": True}]
    labels = [entry["check"] for entry in record(RETRIEVED, checks=checks)["checks"]]
    assert labels == ["mrr", "mrr", "not contains in retrieved_ids"]


def test_expected_from_gives_each_check_its_own_field(write):
    write("cases.csv", ["id,input,expected,expected_ids", "1,q,It is Oslo.,d7|d9"])
    write("s.yaml", "checks: [exact, {metric: r@2, min: 1, expected_from: expected_ids}]\ntest_cases: cases.csv")
    entries = tg.run_suite("s.yaml", lambda _: RETRIEVED).cases[0]["checks"]
    assert [(entry["check"], entry["passed"], entry["value"]) for entry in entries] == [
        ("exact", True, None),
        ("r@2", False, 0.5),
    ]


@pytest.mark.parametrize(("expected", "others"), [("It takes three to five days.", []), ("Oslo", ["contains"])])
def test_an_answer_is_refused_as_a_documents_id(expected, others):
    with pytest.raises(tg.InputError, match="expected_from"):
        record(RETRIEVED, expected=expected, checks=[{"metric": "r@2", "min": 1}, *others])


@pytest.mark.parametrize(("expected", "passed"), [("Oslo", None), ("New York", None), ("d7", True), ("d9", False)])
def test_an_answer_that_shows_only_in_the_reply_is_an_error(expected, passed):
    assert record(RETRIEVED, expected=expected, checks=[{"metric": "r@2", "min": 1}])["passed"] is passed


@pytest.mark.parametrize(
    ("expected", "ids", "passed"),
    [
        ("Paris", ["d7"], None),
        ("yes", ["faq.md"], None),
        (42, ["d7"], None),
        ("3.5", [1, 2], None),
        ("Paris", ["Rome", "Bonn"], False),
        (["Paris"], ["d7"], False),
        ("42", [1, 2], False),
    ],
)
def test_a_short_answer_that_is_unlike_every_retrieved_id_is_an_error(expected, ids, passed):
    reply = {"output": "I do not know.", "retrieved_ids": ids}
    assert record(reply, expected=expected, checks=[{"metric": "r@2", "min": 1}])["passed"] is passed


PLUG_IN = '''
import textgauge as tg

class Limit(tg.Check):
    """The answer has at most this many words."""

    value: int = 3
    regex: str | None = None

    def check(self, trial):
        count = len(trial.answer.split())
        return tg.Verdict(6 // count and count <= self.value, f"{count} words", details={"words": count})
'''


def test_a_plug_in_is_validated_and_published_like_a_built_in_check(write, tmp_path, monkeypatch):
    write("site/own_checks.py", PLUG_IN)
    write("site/own-1.dist-info/METADATA", ["Metadata-Version: 2.1", "Name: own", "Version: 1"])
    write(
        "site/own-1.dist-info/entry_points.txt",
        ["[textgauge.checks]", "words = own_checks:Limit", "exact = own_checks:Limit"],
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    checks = ["words", {"words": 1, "regex": "x", "negate": True}, {"exact": "a b"}]
    entries = record("a b", checks=checks)["checks"]
    assert [(entry["check"], entry["passed"], entry.get("words")) for entry in entries] == [
        ("words", True, 2),
        ("not words", True, 2),
        ("exact", True, None),
    ]
    assert "ZeroDivisionError" in record("", checks=["words"])["reason"]
    assert record("a " * 7, checks=[{"words": 9, "negate": True}])["passed"] is None  # 0 is no verdict
    with pytest.raises(tg.InputError, match=r"checks\[0\].words: 'many' cannot be used"):
        record("a", checks=[{"words": "many"}])
    schema = json_schema()
    jsonschema.validate({"checks": checks, "test_cases": "cases.csv"}, schema)
    for wrong in ({"words": "many"}, {"contains": "a", "tolerance": 1}, {"latency": {"most": 1}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"checks": [wrong], "test_cases": "cases.csv"}, schema)
