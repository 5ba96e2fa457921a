"""Tools that a provider runs itself are calls like any other to checks, and are never run or answered by us."""

import pytest

import textgauge as tg
from tests.models.scripted import Raw
from tests.models.shapes import model_for
from tests.suites.agents import shop
from tests.suites.builders import record, runs

SEARCH = {"name": "web_search", "arguments": {"query": "A7"}}
BLOCKS = [
    {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "A7"}},
    {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [{"title": "A7 is late"}]},
    {"type": "text", "text": "Done."},
]
ITEMS = [
    {"type": "web_search_call", "id": "s1", "status": "completed", "action": {"query": "A7"}},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]},
]
BODIES = {"anthropic": {"content": BLOCKS, "stop_reason": "end_turn"}, "responses": {"output": ITEMS}}
CHECKS = [{"never_calls": "web_search"}, {"tool_calls": [SEARCH], "match": "includes"}, {"exact": "Done."}]


def verdicts(case):
    return [entry["passed"] for entry in case["checks"]]


@pytest.mark.parametrize("api", BODIES)
def test_checks_see_them_and_the_provider_gets_them_back_once(server, api):
    server.answer(Raw(BODIES[api]))
    suite = shop(checks=CHECKS) | {"test_cases": [{"id": "a", "turns": [{"user": "Hi"}, {"user": "And?"}]}]}
    fresh, cached = (tg.run_suite(suite, model_for(server, api), results="results") for _ in range(2))
    for run in (fresh, cached, tg.run_suite(suite, outputs=runs()[0])):
        assert verdicts(run.cases[0]) == [False, True, True]
    sent = server.calls[1].body
    between = sent["messages"][1:-1] if api == "anthropic" else sent["input"][1:-1]
    assert between == ([{"role": "assistant", "content": BLOCKS}] if api == "anthropic" else ITEMS)


@pytest.mark.parametrize("messages", [[{"role": "assistant", "content": BLOCKS}], ITEMS])
def test_they_are_found_in_the_messages_of_a_function(messages):
    assert verdicts(record({"messages": messages}, checks=CHECKS)) == [False, True, True]


@pytest.mark.parametrize("api", BODIES)
def test_they_are_found_in_an_answer_that_an_application_passes_on(server, api):
    server.answer(Raw(BODIES[api] | {"answer": "Done."}))
    suite = {"checks": CHECKS, "test_cases": [{"id": "a", "input": "Hi"}]}
    assert verdicts(tg.run_suite(suite, f"{server.url},reply=answer").cases[0]) == [False, True, True]
