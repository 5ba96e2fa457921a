"""Answers built with the official SDKs' own types, and requests held against them."""

import json
from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter

from tests.models.scripted import Raw

APIS = ("chat", "responses", "anthropic")
SIGNATURE = "c2lnbmVk"


def model_for(server, api, options=""):
    if api == "responses":
        return server.model("openai", f"api=responses,{options}")
    return server.model("openai" if api == "chat" else api, options)


@cache
def _adapter(kind):
    return TypeAdapter(kind)


def _typed(kind, value):
    """The value as the SDK's type gives it back: a field that the type lacks is lost, and a wrong one raises."""
    return _consumed(_adapter(kind).validate_python(value))


def _consumed(value):
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_unset=True, by_alias=True)
    if isinstance(value, dict):
        return {key: _consumed(item) for key, item in value.items()}
    return [_consumed(item) for item in value] if isinstance(value, list | Iterator) else value


def check_request(api, body):
    if api == "anthropic":
        from anthropic.types import MessageParam, ToolParam

        kinds = {"messages": MessageParam, "tools": ToolParam}
    elif api == "responses":
        from openai.types.responses import FunctionToolParam, ResponseInputItemParam

        kinds = {"input": ResponseInputItemParam, "tools": FunctionToolParam}
    else:
        from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessageParam

        kinds = {"messages": ChatCompletionMessageParam, "tools": ChatCompletionFunctionToolParam}
    for name, kind in kinds.items():
        for item in body.get(name, ()):
            assert _typed(kind, item).keys() == item.keys()


def answer_body(api, text="", calls=(), thinking=None):
    """`calls` are pairs of a name and the arguments as JSON text."""
    return {"chat": _completion, "responses": _response, "anthropic": _message}[api](text, calls, thinking)


def _completion(text, calls, thinking):
    from openai.types.chat import ChatCompletion

    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": f"id{number}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for number, (name, arguments) in enumerate(calls)
        ]
    if thinking:
        message["reasoning_content"] = thinking
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    body = {"id": "r1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}
    return _typed(ChatCompletion, body)


def _response(text, calls, thinking):
    from openai.types.responses import Response

    items = []
    if thinking:
        summary = [{"type": "summary_text", "text": thinking}]
        items.append({"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": SIGNATURE})
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append({"type": "message", "id": "ms", "role": "assistant", "status": "completed", "content": content})
    for number, (name, arguments) in enumerate(calls):
        items.append({"type": "function_call", "call_id": f"id{number}", "name": name, "arguments": arguments})
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    body = {"id": "r1", "object": "response", "created_at": 1, "model": "m", "status": "completed", "output": items}
    return _typed(Response, body | {"usage": usage, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []})


def _message(text, calls, thinking):
    from anthropic.types import Message

    blocks = [{"type": "thinking", "thinking": thinking, "signature": SIGNATURE}] if thinking else []
    if text:
        blocks.append({"type": "text", "text": text})
    for number, (name, arguments) in enumerate(calls):
        blocks.append({"type": "tool_use", "id": f"id{number}", "name": name, "input": json.loads(arguments)})
    body = {"id": "r1", "type": "message", "role": "assistant", "model": "m", "content": blocks}
    usage = {"input_tokens": 10, "output_tokens": 5}
    return _typed(Message, body | {"stop_reason": "tool_use" if calls else "end_turn", "usage": usage})


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def events_of(api, body):
    """The events in which the API would stream this answer."""
    if api == "responses":
        from openai.types.responses import ResponseCompletedEvent, ResponseCreatedEvent

        started = body | {"status": "in_progress", "output": []}
        return [
            _typed(ResponseCreatedEvent, {"type": "response.created", "sequence_number": 0, "response": started}),
            _typed(ResponseCompletedEvent, {"type": "response.completed", "sequence_number": 1, "response": body}),
        ]
    if api == "anthropic":
        from anthropic.types import RawMessageStreamEvent

        return [_typed(RawMessageStreamEvent, event) for event in _message_events(body)]
    from openai.types.chat import ChatCompletionChunk

    head = {"id": "r1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [_typed(ChatCompletionChunk, head | chunk) for chunk in _chunks(body)]


def _chunks(body):
    (choice,) = body["choices"]
    message, deltas = choice["message"], [{"role": "assistant"}]
    for name in ("reasoning_content", "content"):
        deltas += [{name: half} for half in _halves(message.get(name) or "") if half]
    for index, call in enumerate(message.get("tool_calls", ())):
        deltas.append({"tool_calls": [call | {"index": index, "function": {"name": call["function"]["name"]}}]})
        for half in _halves(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    yield from ({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield {"choices": [], "usage": body["usage"]}


def _message_events(body):
    started = {"content": [], "stop_reason": None, "usage": body["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": body | started}
    for index, block in enumerate(body["content"]):
        pieces = {name: "" for name in ("thinking", "signature", "text") if name in block}
        empty = {"input": {}} if "input" in block else pieces
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        deltas = [{"type": f"{name}_delta", name: half} for name in pieces for half in _halves(block[name])]
        if "input" in block:
            deltas = [
                {"type": "input_json_delta", "partial_json": part} for part in _halves(json.dumps(block["input"]))
            ]
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


def stream(events, end="", held_open=False):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end
    return Raw(text, headers={"content-type": "text/event-stream"}, held_open=held_open)
