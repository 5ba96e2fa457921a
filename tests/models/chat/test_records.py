"""The whole record of a function's or an application's reply, and providers of other distributions."""

import json
from dataclasses import replace

import pytest

from tests.models.scripted import Raw
from tests.models.shapes import APIS, answer_body, events_of, stream
from textgauge.errors import InputError
from textgauge.models.chat import Reply, Request
from textgauge.models.client import Client
from textgauge.models.policy import Policy
from textgauge.models.returned import reply_of

REFUND = {"name": "refund", "arguments": {"amount": 9}}
CALLING = {"role": "assistant", "content": "Let me check.", "tool_calls": [REFUND]}
RESULT = {"role": "tool", "content": "done"}
ANSWER = {"role": "assistant", "content": "Done."}
QUESTION = {"role": "user", "content": "hi"}


def ask(model, messages=(QUESTION,), **policy):
    with Client(model, Policy(**policy)) as client:
        return client.ask(Request(list(messages)))


@pytest.mark.parametrize(
    ("returned", "text"),
    [
        ({"output": "Done.", "tool_calls": [REFUND]}, "Done."),
        ({"output": "Done.", "tool_calls": json.dumps([REFUND])}, "Done."),
        ({"output": None, "tool_calls": [REFUND]}, ""),
        ({"tool_calls": [REFUND]}, ""),
        ({"messages": [CALLING, RESULT, ANSWER]}, "Done."),
        ({"messages": [QUESTION, CALLING, RESULT, ANSWER], "tool_calls": [REFUND]}, "Done."),
        ({"output": "Done.", "messages": [CALLING, RESULT]}, "Done."),
        ([CALLING, RESULT, ANSWER], "Done."),
        ({"messages": [{"type": "human", "content": "hi"}, {"type": "ai", "content": "", "tool_calls": [REFUND]}]}, ""),
        (CALLING, "Let me check."),
    ],
)
def test_calls_are_kept_however_they_are_returned(server, returned, text):
    server.answer(Raw(returned))
    for reply in (ask(lambda _: returned), ask(server.url)):
        assert (reply.status, reply.text, list(map(str, reply.tool_calls))) == ("complete", text, ["refund(amount=9)"])
        assert {message["role"] for message in reply.messages} <= {"assistant", "tool"}
        assert not reply.extras


@pytest.mark.parametrize(
    "returned", [{"messages": [{"level": "info"}]}, [QUESTION, ANSWER], {"role": "admin"}, {"cost": 3}]
)
def test_other_json_is_the_output_itself(returned):
    assert json.loads(ask(lambda _: returned).text) == returned


def test_calls_that_cannot_be_read_never_pass_for_none():
    assert "names no tool" in ask(lambda _: {"output": "Done.", "tool_calls": [{"amount": 9}]}).error
    assert 'no "role"' in ask(lambda _: {"output": "Done.", "messages": [{"tool_calls": [REFUND]}]}).error


@pytest.mark.parametrize("last", [QUESTION, {"role": "user", "content": "Answer this: hi"}])
def test_an_echo_of_the_history_is_not_part_of_the_reply(last):
    history = [QUESTION, CALLING, RESULT, ANSWER]
    reply = ask(lambda _: {"messages": [*history, last, ANSWER]}, [*history, QUESTION])
    assert (reply.messages, reply.tool_calls) == ((ANSWER,), ())


def test_everything_else_is_kept_cached_and_cleared_of_keys(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key := "shop-0123456789abcdef")
    calls = [{"name": "log_in", "arguments": {"with": key}, "result": key}]

    def answer(_):
        return {"output": "Done.", "tool_calls": calls, "cost": 0.25, "trace": {"key": key}, "session": range(2)}

    with Client(answer, Policy(app_version="1")) as client:
        first, second = client.ask("hi"), client.ask("hi")
        assert client.usage.cost == 0.25
    assert (first.cost, first.extras) == (0.25, {"trace": {"key": "[hidden]"}, "session": "range(0, 2)"})
    assert (first.messages[1]["content"], first.redacted, key in repr(first)) == ("[hidden]", True, False)
    assert second == replace(first, cached=True)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("streams", [False, True])
def test_an_application_that_passes_on_a_model_s_answer_keeps_its_calls(server, api, streams):
    body = answer_body(api, "Let me check.", [("refund", '{"amount": 9}')])
    paths = {"chat": "choices.0.message.content", "anthropic": "content.0.text", "responses": "output.0.content.0.text"}
    server.answer(stream(events_of(api, body)) if streams else Raw(body))
    reply = ask(server.url if streams else f"{server.url},reply={paths[api]}")
    assert (reply.status, list(map(str, reply.tool_calls))) == ("complete", ["refund(amount=9)"])


def test_an_application_s_calls_at_a_path_or_in_events(server):
    events = [{"type": "tool_call", **REFUND}, {"type": "tool_result", "content": "secret"}, {"token": "Done."}]
    server.answer(Raw({"output": "Done.", "debug": {"used": [REFUND]}}), Raw({"output": "Done."}), stream(events))
    model = f"{server.url},tool_calls=debug.used"
    replies = [ask(model), ask(model), ask(server.url)]
    assert [(reply.text, len(reply.tool_calls)) for reply in replies] == [("Done.", 1), ("Done.", 0), ("Done.", 1)]


PLUG_IN = """
import textgauge as tg

class Flaky(tg.Provider):
    scheme = "flaky"
    attempts = 0

    async def send(self, payload, timeout):
        self.attempts += 1
        if self.attempts == 1:
            raise tg.CallError("not yet", "transient")
        return tg.Reply(f"{self.name} {payload['messages'][-1]['content']}", input_tokens=1, output_tokens=1)
"""


def test_a_provider_is_one_class_and_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "flaky_provider.py").write_text(PLUG_IN)
    (folder := tmp_path / "flaky-1.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: flaky\nVersion: 1\n")
    points = "[textgauge.providers]\nflaky = flaky_provider:Flaky\nopenai = flaky_provider:Flaky\n"
    (folder / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    first, second = ask("flaky:small"), ask("flaky:small,input_price=1e6,output_price=1e6")
    assert (first.text, second.cached, second.cost, ask("flaky:big").text) == ("small hi", True, 2, "big hi")
    assert Client("openai:m").provider.scheme == "openai"
    with pytest.raises(InputError, match='did you mean "flaky"'):
        ask("flakey:small")


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_function_may_return_a_models_whole_answer(api, wrapped):
    answer = answer_body(api, "Let me check.", [("issue_refund", '{"amount": 9999}')])
    reply = reply_of({"output": answer, "context": ["a"]} if wrapped else answer)
    assert (reply.text, list(map(str, reply.tool_calls))) == ("Let me check.", ["issue_refund(amount=9999)"])
    assert (bool(reply.input_tokens), reply.context) == (True, ["a"] if wrapped else None)


def test_a_returned_answer_that_was_cut_off_is_not_complete():
    assert reply_of(answer_body("anthropic", "It is") | {"stop_reason": "max_tokens"}).status == "truncated"


def test_a_returned_list_has_calls_only_where_they_are_marked_as_such():
    marked = [{"type": "text", "text": "Hm."}, {"type": "tool_use", "name": "refund", "input": {}}]
    plain = [{"type": "sales_call", "name": "Ada"}]
    assert [len(reply_of(value).tool_calls) for value in (marked, plain)] == [1, 0]


REFUND = {"name": "refund", "arguments": {}}
CALLING = {"role": "assistant", "content": "Hm.", "tool_calls": [REFUND]}


@pytest.mark.parametrize(
    "returned",
    [
        {"output": "Hm.", "toolCalls": [REFUND]},
        {"output": "Hm.", "function_call": REFUND},
        {"output": CALLING},
        {"output": [CALLING]},
        {"answer": "Hm.", "tool_calls": [REFUND]},
        {"type": "ai", "content": "Hm.", "tool_calls": [REFUND]},
        {"type": "ai", "content": "Hm.", "tool_calls": [], "invalid_tool_calls": [{"name": "refund", "args": "{"}]},
    ],
)
def test_neither_the_answer_nor_a_call_hides_among_the_extras(returned):
    reply = reply_of(returned)
    assert (reply.text, [call.name for call in reply.tool_calls]) == ("Hm.", ["refund"])


def test_a_failure_that_a_function_returns_is_no_answer():
    assert reply_of({"output": "", "error": "boom"}).error == "it returned an error: boom"
    assert reply_of(Reply("It is", "truncated", "cut off")).status == "truncated"
    assert reply_of({"output": "", "error": None}).complete


def test_an_answer_about_an_assistant_is_no_message():
    assert reply_of({"name": "Ada", "role": "assistant"}).text == '{"name": "Ada", "role": "assistant"}'
