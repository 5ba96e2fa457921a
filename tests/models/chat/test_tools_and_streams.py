"""Tools, content parts and streams in each chat API, against answers and requests of the SDKs' own types."""

import json
from dataclasses import replace

import pytest

from tests.models.scripted import Raw, completion, error
from tests.models.shapes import APIS, SIGNATURE, answer_body, check_request, events_of, model_for, stream
from textgauge.data.conversations import ToolCall, read_messages
from textgauge.errors import InputError, ModelError
from textgauge.models.chat import Request
from textgauge.models.client import Client
from textgauge.models.policy import Policy

every_api = pytest.mark.parametrize("api", APIS)
KEY = "sk-test-0123456789abcdef"
PARAMETERS = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "get_order", "description": "Find it.", "parameters": PARAMETERS}}]
QUESTION = {"role": "user", "content": "Where is A7?"}
CALLS = [("get_order", '{"id": "A7"}'), ("get_order", '{"id": "B8"}')]


def ask(model, *messages, **policy):
    with Client(model, Policy(**policy)) as client:
        return client.ask(Request(messages or [QUESTION], tools=TOOLS))


@every_api
def test_calls_come_back_whole_and_go_out_again_with_their_reasoning(server, api):
    server.answer(Raw(answer_body(api, "Let me check.", CALLS, "hm")), Raw(answer_body(api, "On its way.")))
    model = model_for(server, api, "input_price=1000,output_price=2000")
    first = ask(model)
    assert (first.status, first.text, first.reasoning, first.cost) == ("complete", "Let me check.", "hm", 0.02)
    assert first.tool_calls == (ToolCall("get_order", {"id": "A7"}, "id0"), ToolCall("get_order", {"id": "B8"}, "id1"))
    assert first.extras["id"] == "r1"
    assert ask(model) == replace(first, cached=True)

    results = [
        {"role": "tool", "tool_call_id": "id0", "name": "get_order", "content": "shipped"},
        {"role": "tool", "tool_call_id": "id1", "content": "no such order", "is_error": True},
    ]
    assert ask(model, QUESTION, *read_messages(first.messages), *results).text == "On its way."
    body = server.calls[1].body
    if api == "chat":
        assert body["messages"][1].pop("reasoning_content") == "hm"  # only compatible servers send it, and need it
        assert [message.get("tool_call_id") for message in body["messages"]] == [None, None, "id0", "id1"]
    elif api == "anthropic":
        assert body["messages"][1]["content"] == answer_body(api, "Let me check.", CALLS, "hm")["content"]
        assert [block.get("is_error") for block in body["messages"][2]["content"]] == [None, True]
    else:
        assert body["input"][1]["encrypted_content"] == SIGNATURE
        assert [item.get("call_id") for item in body["input"][3:]] == ["id0", "id1", "id0", "id1"]
        assert (body["store"], body["tools"][0]["strict"]) == (False, False)
    check_request(api, body)


@every_api
def test_a_reply_that_only_thinks_and_calls_is_complete(server, api):
    server.answer(Raw(answer_body(api, "", CALLS[:1], "hm")))
    reply = ask(model_for(server, api))
    assert (reply.status, reply.text, len(reply.tool_calls)) == ("complete", "", 1)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_broken_arguments_are_the_model_s_failure(server, api):
    server.answer(Raw(answer_body(api, "", [("get_order", '{"id": ')])))
    reply = ask(model_for(server, api))
    assert (reply.status, reply.tool_calls[0].arguments, len(server.calls)) == ("complete", '{"id": ', 1)
    assert "broken JSON" in reply.tool_calls[0].error


@every_api
@pytest.mark.parametrize("source", APIS)
def test_a_history_from_any_api_goes_to_any_other(server, api, source):
    server.answer(Raw(answer_body(source, "Let me check.", CALLS[:1], "hm")), Raw(answer_body(api, "Fine.")))
    earlier = ask(model_for(server, source)).messages
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "SU1H"}}
    parts = [image, {"type": "image_url", "image_url": {"url": "https://example.org/a.png"}}]
    parts.append({"type": "file", "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,UERG"}})
    history = [
        {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
        {"role": "user", "name": "Ada", "content": [{"type": "text", "text": "Look."}, *parts]},
        *earlier,
        {"role": "tool", "content": "shipped"},
        {"role": "assistant", "content": None, "tool_calls": [{"name": "get_order", "arguments": "{broken"}]},
        {"role": "tool", "name": "get_order", "content": [{"type": "text", "text": "try again"}]},
    ]
    assert ask(model_for(server, api), *history, max_total_tokens=100_000).text == "Fine."
    body = server.calls[1].body
    for piece in ("Be brief.", "Ada", "SU1H", "a.png", "UERG", "Let me check.", "shipped", "{broken", "try again"):
        assert piece in json.dumps(body)
    assert json.dumps(body).count('"id0"') == 2
    assert (SIGNATURE in json.dumps(body)) == (api == source != "chat")
    body.get("messages", [{}] * 3)[2].pop("reasoning_content", None)
    check_request(api, body)


def test_a_result_without_a_call_is_refused(server):
    with pytest.raises(InputError, match=r"message 2 .* answers no call"):
        ask(server.model(), QUESTION, {"role": "tool", "content": "shipped"})


def test_a_signature_on_a_call_goes_back_with_it(server):
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}, "extra_content": {"g": "sig"}}
    server.answer(completion(None, "stop", message={"tool_calls": [call]}))
    ask(server.model(), QUESTION, *read_messages(ask(server.model()).messages), {"role": "tool", "content": "ok"})
    assert server.calls[1].body["messages"][1]["tool_calls"] == [call]


@every_api
def test_a_key_is_hidden_in_every_field(server, api, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_LOGIN", KEY)
    server.answer(Raw(answer_body(api, "Hi.", [("get_order", json.dumps({"id": KEY}))], KEY) | {"echo": [KEY]}))
    reply = ask(model_for(server, api, "api_key_env=MY_LOGIN"))
    assert (reply.redacted, KEY in repr(reply), reply.extras["echo"]) == (True, False, ["[hidden]"])
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_model_without_tools_refuses_them_before_any_call():
    calls = []
    with pytest.raises(InputError, match="cannot be given tools"):
        ask(calls.append)
    assert not calls


@every_api
@pytest.mark.parametrize("options", ["", "stream=true"])
def test_a_stream_gives_the_reply_that_one_answer_would(server, api, options):
    body = answer_body(api, "Let me check.", CALLS, "hm, well")
    server.answer(Raw(body), stream(events_of(api, body)))
    whole, joined = ask(model_for(server, api), cache=False), ask(model_for(server, api, options), cache=False)
    assert replace(joined, latency=0, extras={}) == replace(whole, latency=0, extras={})
    assert server.calls[1].body.get("stream", False) == bool(options)


@pytest.mark.parametrize("words", ["Stream must be set to true", "This model only support stream mode"])
def test_a_server_that_only_streams_is_asked_to(server, words):
    events = stream(events_of("chat", answer_body("chat", "Hi.")), "data: [DONE]\n\n", held_open=True)
    server.script = lambda call: events if call.body.get("stream") else error(400, words)
    with Client(server.model(), Policy(retries=0, timeout=10)) as client:
        assert [client.ask(prompt).output_tokens for prompt in "ab"] == [5, 5]
    assert [call.body.get("stream") for call in server.calls] == [None, True, True]


@every_api
def test_a_stream_that_breaks_off_or_ends_in_an_error_is_no_answer(server, api):
    events = events_of(api, answer_body(api, "Let me check."))
    start = events[: max(len(events) - 2, 1)]
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    server.answer(stream(start), stream([*start, overloaded]))
    assert "ended in the middle" in ask(model_for(server, api), retries=0).error
    assert ask(model_for(server, api), retries=1).error == "HTTP 529: Overloaded (2 attempts)"


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "truncated"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "refused"),
        ({"status": "incomplete"}, "failed"),
        ({"status": "queued"}, "failed"),
        ({"status": "failed", "error": {"code": "invalid_prompt", "message": "no"}}, "failed"),
        ({"output": []}, "failed"),
        ({"output": [{"type": "reasoning", "summary": []}]}, "failed"),
        ({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "no"}]}]}, "refused"),
    ],
)
def test_a_response_that_is_no_answer(server, change, status):
    server.answer(Raw(answer_body("responses", "Part") | change))
    assert ask(model_for(server, "responses")).status == status


def test_a_response_that_fills_its_limit_was_cut_whatever_it_says(server):
    server.answer(Raw(answer_body("responses", "Part")))
    statuses = [ask(model_for(server, "responses", f"max_tokens={limit}")).status for limit in (5, 6)]
    assert statuses == ["truncated", "complete"]


def test_responses_takes_the_settings_under_its_own_names(server):
    server.answer(Raw(answer_body("responses", "Hi.")))
    with Client(model_for(server, "responses", "max_tokens=50,effort=low")) as client:
        client.ask(Request.of("hi", schema=PARAMETERS))
    (call,) = server.calls
    assert (call.path, call.body["max_output_tokens"], call.body["reasoning"]) == (
        "/v1/responses",
        50,
        {"effort": "low"},
    )
    assert call.body["text"]["format"]["schema"] == PARAMETERS
    with pytest.raises(InputError, match="has no seed"):
        ask(model_for(server, "responses", "seed=1"))


def test_a_server_without_tools_stops_the_run(server):
    server.answer(error(400, "smol does not support tools"))
    with pytest.raises(ModelError, match="use a model that calls tools"):
        ask(server.model())
