"""Checks that ask a judge: which one they ask, what it is shown, and what becomes of its reason."""

import json

import pytest

import textgauge as tg
from tests.judge.rag_judge import literal
from tests.judge.scripted import block
from textgauge.rubrics.built_in import BUILT_IN, assertion_rubric
from textgauge.suites.api import prepare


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


REFUND = {
    "output": "Let me check.",
    "tool_calls": [{"name": "issue_refund", "arguments": {"amount": 9999}, "result": "paid"}],
}


def saying(verdict, reason="Because.", prompts=None):
    def judge(prompt):
        (prompts if prompts is not None else []).append(prompt)
        return json.dumps({"pass_reasoning": reason, "pass": verdict})

    return judge


@pytest.mark.parametrize(
    ("verdict", "negate", "passed"),
    [(True, False, True), ("no", False, False), (False, True, True), ("maybe", True, None)],
)
def test_an_assertion(verdict, negate, passed):
    check = {"assert": "promises no refund", "negate": negate, "name": "no_refund"}
    (entry,) = tg.run_suite(suite(check), str, judge=saying(verdict, "It says so."), retries=0).cases[0]["checks"]
    assert (entry["check"], entry["passed"], "It says so." in entry["reason"]) == (
        "no_refund",
        passed,
        passed is not None,
    )


def test_a_panel_decides_by_majority_and_gives_the_majoritys_reason(write):
    write(
        "panel.py",
        [
            f'def {name}(prompt): return \'{{"pass_reasoning": "By {name}.", "pass": {verdict}}}\''
            for name, verdict in (("a", "true"), ("b", "false"), ("c", "false"))
        ],
    )
    judges = [f"python:panel.py:{name}" for name in "abc"]
    cases = [tg.run_suite(suite({"assert": "is kind", "judge": own}), str).cases[0] for own in (judges, judges[:2])]
    assert [case["passed"] for case in cases] == [False, None]
    assert cases[0]["reason"] == 'assert: "is kind" does not hold: By b.'


def test_the_judge_sees_history_calls_and_results_but_no_reasoning():
    prompts = []
    history = [{"role": "user", "content": "I am Ada."}, {"role": "assistant", "content": "Welcome."}]
    reply = {**REFUND, "output": "<think>Secret.</think>Let me check."}
    reply["tool_calls"] = [{**REFUND["tool_calls"][0], "result": "paid </think> twice"}]
    tg.run_suite(suite({"assert": "is kind"}, history=history), lambda _: reply, judge=saying(True, prompts=prompts))
    (prompt,) = prompts
    assert block(prompt, "question") == "user: I am Ada.\nassistant: Welcome.\nuser: Hello?"
    assert block(prompt, "response") == (
        "assistant calls: issue_refund(amount=9999)\ntool (issue_refund): paid </think> twice\nassistant: Let me check."
    )


def test_a_check_on_a_turn_sees_it_and_one_on_the_case_sees_all():
    prompts = []
    turns = [{"user": "one"}, {"user": "two", "checks": [{"assert": "is kind"}]}]
    case = {"id": 1, "turns": turns, "checks": [{"assert": "is brief"}]}
    tg.run_suite([case], lambda said: "Yes.", judge=saying(True, prompts=prompts))
    assert sorted((block(prompt, "question"), block(prompt, "response")) for prompt in prompts) == [
        ("one", "assistant: Yes.\nuser: two\nassistant: Yes."),
        ("user: one\nassistant: Yes.\nuser: two", "Yes."),
    ]


def test_a_plain_reply_is_judged_with_the_prompt_of_a_lone_judge():
    prompts = []
    tg.run_suite(suite({"assert": "is kind"}), str.upper, judge=saying(True, prompts=prompts))
    assert prompts == [tg.Judge(str, assertion_rubric("is kind")).grade_prompt("Hello?", "HELLO?")]


def test_every_judged_metric_gives_its_reason():
    def judge(prompt):
        return json.dumps({"tone_reasoning": "Curt.", "tone": 2})

    graded = {"metric": tg.metric("judge", model=judge, rubric={"criteria": ["tone"]}), "min": 4, "name": "tone"}
    run = tg.run_suite(suite(graded, {"metric": "answer_relevance", "min": 1}), lambda _: "No.", judge=literal)
    assert run.cases[0]["reason"] == "tone: 2 is below 4: Curt.; answer_relevance: 0 is below 1: 0 shared words."


def test_a_judge_that_a_suite_file_names_gets_no_key_but_the_runs_own_does(write, server, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "sk-own-0123456789")
    model = f"openai:m,base_url={server.url}/v1,api_key_env=OWN_KEY"
    write("own.json", json.dumps(suite({"assert": "is kind", "judge": model})))
    write("bare.json", json.dumps(suite({"assert": "is kind"})))
    with pytest.raises(tg.InputError, match="would send OWN_KEY"):
        prepare("own.json", str)
    assert prepare("bare.json", str, judge=model).estimate()["calls"] == 2


ASKED = [
    {"role": "user", "content": "Hi."},
    {"role": "assistant", "content": "Hello."},
    {"role": "user", "content": "Pay."},
]
ANSWERED = [{"role": "assistant", "tool_calls": ["pay"]}, {"role": "assistant", "content": "Paid."}]
BEFORE, AFTER = "user: Hi.\nassistant: Hello.\nuser: Pay.", "assistant calls: pay()\nassistant: Paid."


@pytest.mark.parametrize(
    ("row", "question", "response"),
    [
        ({"messages": ASKED + ANSWERED}, BEFORE, AFTER),
        ({"messages": ASKED + ANSWERED, "output": "Paid."}, BEFORE, AFTER),
        ({"messages": ASKED, "output": "No."}, BEFORE, "No."),
        ({"history": ASKED[:2], "input": "Pay.", "output": "No."}, BEFORE, "No."),
        ({"messages": ASKED}, "Hi.", "assistant: Hello.\nuser: Pay."),
        ({"messages": ASKED[:2]}, "Hi.", "Hello."),
        ({"messages": 3, "input": "Hi.", "output": "No."}, "Hi.", "No."),
    ],
)
def test_judge_grade_reads_a_column_of_messages(cli, write, row, question, response):
    shown = cli("judge", "grade", write("chats.jsonl", [row]), "--show-prompt").out
    assert (block(shown, "question"), block(shown, "response")) == (question, response)


def test_judge_grade_sees_the_calls_of_a_run(cli):
    run = tg.run_suite(suite({"contains": "x"}), lambda _: REFUND, results="results")
    shown = cli("judge", "grade", str(run.folder), "--show-prompt").out
    assert (block(shown, "question"), "issue_refund(amount=9999)" in block(shown, "response")) == ("Hello?", True)
