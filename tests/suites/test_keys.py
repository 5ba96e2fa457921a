"""A key reaches no file, and hiding one makes no check pass."""

from pathlib import Path

import pytest

import textgauge as tg
from tests.models.scripted import Raw, completion
from tests.suites.builders import record, runs, shouting

KEY = "sk-abcdef0123456789"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)


def files_with_the_key():
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert any(path.name == "report.json" for path in files)
    return [path for path in files if KEY.encode() in path.read_bytes()]


def test_what_a_function_or_a_check_returns_is_stored_without_keys():
    reply = {"output": f"it is {KEY}", "context": [{"text": KEY}], "retrieved_ids": {KEY: 1}}
    suite = shouting(1, checks=[lambda output: (False, f"asked with {KEY}")])
    run = tg.run_suite(suite, lambda prompt: reply, results="results", app_version="1")
    assert (run.cases[0]["actual"], files_with_the_key()) == ("it is [hidden]", [])


def test_a_key_in_a_list_of_the_body_or_in_the_context_is_not_stored(server):
    server.answer(Raw({"output": "Q0", "context": [KEY]}))
    model = server.url + ',body={"q": "{input}", "sources": [{"api_key": "%s"}]}'.replace("%s", KEY)
    assert tg.run_suite(shouting(1), model, results="results").passed
    assert (server.calls[0].body["sources"], files_with_the_key()) == ([{"api_key": KEY}], [])


@pytest.mark.parametrize("check", [{"regex": r"sk-\w+", "negate": True}, lambda output: "sk-" not in output])
def test_a_check_against_leaks_does_not_pass_because_the_key_was_hidden(server, check):
    server.answer(f"it is {KEY}")
    for _ in range(2):  # the second time from the cache
        run = tg.run_suite(shouting(1, checks=[check]), server.model("openai", "api_key_env=MY_API_KEY"))
        assert (run.cases[0]["passed"], run.report["gate"]["exit_status"]) == (None, 3)
    assert record("it is [hidden]", checks=[check])["passed"] is True


@pytest.mark.parametrize(
    ("provider", "answer"),
    [
        ("openai", completion("Q0", message={"reasoning_content": f"hm {KEY}"})),
        ("openai", completion("Q0", message={"reasoning_details": [{"text": "hm "}, {"text": KEY}]})),
        (
            "anthropic",
            Raw({"content": [{"type": "thinking", "thinking": f"hm {KEY}"}, {"type": "text", "text": "Q0"}]}),
        ),
        (None, Raw({"output": "Q0", "reasoning": f"hm {KEY}"})),
    ],
)
def test_reasoning_that_comes_apart_is_recorded_without_keys(server, provider, answer):
    server.answer(answer)
    model = server.model(provider, "api_key_env=MY_API_KEY") if provider else server.url
    fresh, cached = (tg.run_suite(shouting(1), model, results="results", app_version="1") for _ in range(2))
    for run in (fresh, cached, tg.run_suite(shouting(1), outputs=runs()[0])):
        assert [run.cases[0][key] for key in ("actual", "reasoning", "whole_reply")] == ["Q0", "hm [hidden]", None]
        assert (run.passed, run.report["with_reasoning"]) == (True, 1)
    assert (len(server.calls), files_with_the_key()) == (1, [])
