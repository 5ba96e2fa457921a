"""What is no answer is an error, and what another model said is not taken from the cache."""

import hashlib
import json
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests.models.scripted import TRICKLE, Raw, completion
from textgauge.errors import ModelError
from textgauge.models.cache import ReplyStore
from textgauge.models.chat import Reply, Request
from textgauge.models.client import Client
from textgauge.models.policy import Policy
from textgauge.models.providers import sdk, transport


def ask_all(model, prompts, **policy):
    with Client(model, Policy(**policy)) as client:
        return client.ask_all([Request.of(prompt) for prompt in prompts])


def ask(model, prompt="hi", **policy):
    return ask_all(model, [prompt], **policy)[0]


def stream(*events, kind="text/event-stream"):
    lines = (event if isinstance(event, str) else f"data: {json.dumps(event)}" for event in events)
    return Raw("".join(f"{line}\n\n" for line in lines), headers={"content-type": kind})


def delta(text, finish=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish}]}


@pytest.mark.parametrize(
    "answer",
    [
        *(completion(finish=name) for name in ("repetition", "model_length", "aborted", "tool_calls", "new", "", None)),
        completion("", message={"reasoning_content": "hm"}),
        completion("\n", message={"reasoning": "hm"}),
        completion([{"type": "thinking", "thinking": "hm"}]),
    ],
)
def test_an_unfinished_reply_is_an_error_and_is_not_cached(server, answer):
    server.answer(answer, "whole")
    assert (ask(server.model()).complete, ask(server.model()).text) == (False, "whole")


@pytest.mark.parametrize(
    "answer", [completion(finish="eos"), completion(""), completion(message={"reasoning_content": "hm"})]
)
def test_a_finished_reply_is_complete(server, answer):
    server.answer(answer)
    assert ask(server.model()).complete


@pytest.mark.parametrize(
    "body",
    [
        {"content": [{"type": "thinking", "thinking": "hm"}], "stop_reason": "end_turn"},
        {"content": [{"type": "text", "text": "So"}], "stop_reason": None},
    ],
)
def test_anthropics_non_answers(server, body):
    server.answer(Raw(body))
    assert ask(server.model("anthropic")).status == "failed"


@pytest.mark.parametrize(
    ("prompt", "counted", "cut"),
    [
        pytest.param("word " * 6000, 4096, True, id="words"),
        pytest.param("中文字" * 6000, 2048, True, id="no spaces"),
        pytest.param("word " * 6000, 6010, False, id="whole"),
        pytest.param(" " * 9000 + "-" * 9000, 300, False, id="long tokens"),
        pytest.param("word " * 6000, 0, False, id="not counted"),
    ],
)
def test_a_prompt_that_the_server_cut(server, prompt, counted, cut):
    server.answer(completion(usage=(counted, 5)))
    assert ("cut the prompt" in (ask(server.model(), prompt).error or "")) == cut


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (stream("data: full re", ": ping", "data: fund", "data:  1", "data: .0"), ""),
        (stream("data: full re", "event: status\ndata: busy", "data: fund 1.0", "data: [DONE]", kind="text/plain"), ""),
        (stream('data: "full re"', 'data: "fund 1.0"'), ""),
        (stream(delta(None), delta("full re"), delta("fund 1.0"), delta(None, "stop")), ""),
        (stream({"token": "full re"}, {"token": "fund 1.0"}, {"output": "full refund 1.0"}), ""),
        (stream({"text": "full re"}, {"text": "fund 1.0"}, {"text": "full refund 1.0"}), ""),
        (stream({"text": "full"}, {"text": "full re"}, {"text": "full refund 1.0"}), ""),
        (stream({"a": {"b": "full re"}}, {"n": 1}, {"a": {"b": "fund 1.0"}}), ",reply=a.b"),
        (
            Raw('{"response": "full re"}\n{"response": "fund 1.0"}', headers={"content-type": "application/x-ndjson"}),
            "",
        ),
        (Raw("full refund 1.0", headers={"content-type": "text/html"}), ""),
    ],
)
def test_an_event_stream_is_joined(server, answer, options):
    server.answer(answer)
    reply = ask(server.url + options)
    assert (reply.status, reply.text) == ("complete", "full refund 1.0")


def test_a_stream_may_say_what_was_retrieved(server):
    server.answer(stream({"sources": [{"id": 7}], "context": ["p"]}, "data: a\r\ndata: b"))
    reply = ask(server.url + ",retrieved_ids=sources.*.id")
    assert (reply.text, reply.context, reply.retrieved_ids) == ("a\nb", ["p"], [7])


def test_a_stream_whose_text_is_not_found_stops_the_run(server):
    server.answer(stream({"mine": "a"}, {"mine": "b"}))
    with pytest.raises(ModelError, match="the option reply"):
        ask(server.url)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (stream("data: a", "event: error\ndata: boom"), "boom"),
        (stream({"token": "a"}, {"error": "boom"}), "boom"),
        (stream(delta("a"), delta("", "length")), "cut off"),
        (stream(delta("a")), "in the middle"),
        (Raw("data: a\n\ndata: b", headers={"content-type": "text/event-stream"}), "in the middle"),
        (Raw("<!-- x -->\n<!DOCTYPE html><p>Sign in", headers={"content-type": "text/plain"}), "HTML page"),
        (Raw("Sign in: <form action=/login>", headers={"content-type": "text/html"}), "HTML page"),
        (Raw(""), "no body"),
    ],
)
def test_an_applications_non_answers(server, answer, words):
    server.answer(answer)
    reply = ask(server.url, retries=0)
    assert (reply.complete, words in reply.error) == (False, True)


@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize("provider", ["openai", "anthropic", None])
def test_an_answer_has_a_largest_size(server, monkeypatch, provider, status):
    for module in (transport, sdk):
        monkeypatch.setattr(module, "LARGEST_ANSWER", 1000)
    server.answer(Raw("x" * 1001, status))
    assert "larger than" in ask(server.model(provider) if provider else server.url).error
    assert len(server.calls) == 1


@pytest.mark.parametrize("provider", ["openai", "anthropic", None])
def test_a_connection_that_timed_out_is_closed(server, provider):
    server.answer(TRICKLE)
    with Client(server.model(provider) if provider else server.url, Policy(timeout=1, retries=0)) as client:
        assert "timed out" in client.ask("hi").error
        assert server.hung_up.wait(20)


def test_the_cache_notices_another_model_in_the_servers_list(server):
    def asked(**entry):
        server.pages["/v1/models"] = {"data": [{"id": "other"}, {"id": "m", **entry}]}
        return ask(server.model()).cached

    now = int(time.time())
    assert [asked(root="a", created=now), asked(root="a", created=now - 5, permission=[1])] == [False, True]
    assert [asked(root="b"), asked(root="b", created=17), asked(root="b", created=17)] == [False, False, True]
    server.pages.clear()
    assert ask(server.model()).cached  # what it last told still holds


@pytest.mark.parametrize("field", ["model", "system_fingerprint"])
def test_the_cache_notices_another_model_in_a_reply(server, field):
    server.answer(completion("old", **{field: "a"}))
    ask_all(server.model(), "xyz")
    server.answer(completion("new", **{field: "b"}))
    assert [reply.text for reply in ask_all(server.model(), "xyw")] == ["new"] * 3
    assert [(reply.text, reply.cached) for reply in ask_all(server.model(), "xz")] == [("new", True), ("new", False)]


def test_names_that_take_turns_keep_the_cache(server):
    server.script = lambda call: completion(system_fingerprint=f"node {len(server.calls) % 3}")
    ask_all(server.model(), "abcdefgh", concurrency=1)
    assert sum(reply.cached for reply in ask_all(server.model(), "abcdefghi")) == 8


def test_the_cache_of_a_compatible_server_honours_the_version(server):
    assert [ask(server.model(), app_version=version).cached for version in "112"] == [False, True, False]


@pytest.mark.parametrize("kind", ["text/event-stream", "text/plain"])
def test_a_stream_that_is_held_open_ends_at_its_last_event(server, kind):
    events = stream(delta("Say data: [DONE]\n"), delta("then stop"), "data: [DONE]", kind=kind)
    server.answer(replace(events, held_open=True))
    assert ask(server.url, timeout=20, retries=0).text == "Say data: [DONE]\nthen stop"


@pytest.mark.parametrize(
    "answer",
    [
        stream(delta(""), {"choices": [{"delta": {"reasoning_content": "hm"}}]}, delta("", "stop")),
        stream("event: thinking\ndata: hm", "data: [DONE]"),
        stream('{"response": "full", "done": false}', kind="application/x-ndjson"),
        stream({"type": "message_start", "message": {"stop_reason": None}}, {"delta": {"text": "full"}}),
        Raw({"output": "", "reasoning": "hm"}),
        Raw({"output": "", "error": "the database is down"}),
        Raw("\n"),
        Raw({"output": "full", "finish_reason": "length"}),
    ],
)
def test_an_application_passes_on_a_non_answer(server, answer):
    server.answer(answer)
    assert not ask(server.url, retries=0).complete


@pytest.mark.parametrize("text", ["<think>hm</think>\n", "<think>hm"])
def test_reasoning_alone_is_not_cached(server, text):
    server.answer(text, "whole")
    assert [ask(server.model()).text for _ in range(2)] == [text, "whole"]


def test_what_the_first_release_took_for_an_answer_is_asked_for_again(server):
    key = hashlib.sha256(json.dumps([[server.url, "1"], {"input": "hi"}, 0]).encode()).hexdigest()
    cache = ReplyStore.cache(Path("cache"))
    cache.put(key, Reply("<html>Sign in</html>"))
    cache.close()
    server.answer(Raw({"output": "whole"}))
    assert ask(server.url, app_version="1", cache="cache").text == "whole"


_INCOMPLETE = {"object": "response", "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
_INCOMPLETE["output"] = [{"type": "message", "content": [{"type": "output_text", "text": "So"}]}]


@pytest.mark.parametrize(
    ("body", "options"),
    [
        (_INCOMPLETE, ""),
        (_INCOMPLETE, ",reply=output.0.content.0.text"),
        ({"output": _INCOMPLETE}, ""),
        ({"candidates": [{"text": "So", "finishReason": "MAX_TOKENS"}]}, ",reply=candidates.0.text"),
        ({"output": "So", "stopReason": "max_tokens"}, ""),
    ],
)
def test_an_application_that_passes_on_a_cut_off_answer(server, body, options):
    server.answer(Raw(body))
    assert ask(server.url + options).status == "truncated"
