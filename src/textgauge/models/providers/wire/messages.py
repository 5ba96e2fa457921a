"""Anthropic's Messages API."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from textgauge.data.conversations import Message, ToolCall, hosted_steps, text_of
from textgauge.data.finish_reasons import ending
from textgauge.data.json_text import load_json
from textgauge.errors import InputError
from textgauge.models.chat import Reply, Request, token_count, token_counts
from textgauge.models.faults import cut_stream
from textgauge.models.providers.wire.base import (
    ChatOptions,
    Wire,
    function_of,
    is_plain,
    native_of,
    read_calls,
    reply_message,
    rest_of,
    with_ids,
    without_unset,
)
from textgauge.models.providers.wire.parts import chat_part, is_reasoning, parts_of, split_data_url

_API = "anthropic"
MAX_TOKENS = 4096  # this API has no default of its own
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_SYSTEM = ("system", "developer")


class Messages(Wire):
    path = "/v1/messages"
    prompt_fields = ("messages", "system")
    limit_field = "max_tokens"

    def body(self, request: Request, options: ChatOptions) -> dict[str, Any]:
        schema = {"type": "json_schema", "schema": request.schema} if request.schema and options.structured else None
        return {
            "max_tokens": options.max_tokens or MAX_TOKENS,
            "model": None,
            "system": _system([message for message in request.messages if message["role"] in _SYSTEM]) or None,
            "messages": _turns(request.messages),
            "temperature": options.temperature,
            "top_p": options.top_p,
            "stop_sequences": options.stops,
            "output_config": without_unset({"effort": options.effort, "format": schema}) or None,
            "tools": list(map(_tool, request.tools)) or None,
        }

    def read(self, body: Any) -> Reply:
        blocks = body["content"]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        calls = read_calls(block for block in blocks if block["type"] == "tool_use")
        status, error = ending(body.get("stop_reason", "end_turn"), calls_tools=bool(calls))
        thoughts = [block.get("thinking") for block in blocks if "thinking" in block["type"]]
        usage = body.get("usage") or {}
        counts = [count for name in _INPUT_COUNTS if (count := token_count(usage.get(name))) is not None]
        tokens = token_counts(sum(counts) if counts else None, usage.get("output_tokens"), usage.get("total_tokens"))
        holds_more = any(rest_of(block, "type", "text", "id", "name", "input") for block in blocks)
        holds_more |= any(block["type"] not in ("text", "tool_use") for block in blocks)
        messages = reply_message(text, calls, _API, blocks if holds_more else None)
        extras = rest_of(body, "content", "role", "type")
        reply = Reply(text, status, error, *tokens, tool_calls=calls, messages=messages, extras=extras)
        return reply.with_reasoning(thoughts, hidden=bool(thoughts)).after_hosted(hosted_steps(blocks))

    def join(self, events: Sequence[Any]) -> dict[str, Any]:
        body: dict[str, Any] = {}
        blocks: dict[int, dict[str, Any]] = {}
        for event in events:
            if event["type"] == "message_start":
                body = event["message"]
            elif event["type"] == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif event["type"] == "content_block_delta":
                block = blocks[event["index"]]
                for name, piece in rest_of(event["delta"], "type").items():
                    if name == "citation":
                        block["citations"] = [*(block.get("citations") or ()), piece]
                    else:
                        block[name] = (block.get(name) or "") + piece
            elif event["type"] == "message_delta":
                body |= event["delta"] | {"usage": (body.get("usage") or {}) | without_unset(event.get("usage") or {})}
        if not body.get("stop_reason"):
            raise cut_stream()
        for block in blocks.values():
            if written := block.pop("partial_json", None):
                block["input"] = written
                with suppress(InputError):  # broken JSON is the model's failure, which its call then records
                    block["input"] = load_json(written)
        return body | {"content": list(blocks.values())}


def _system(messages: Sequence[Message]) -> str | list[Any]:
    if all(isinstance(message.get("content"), str) for message in messages):
        return "\n\n".join(map(text_of, messages))
    return [part for message in messages for part in parts_of(message)]


def _turns(messages: Sequence[Message]) -> list[Message]:
    """The results of one step's calls go together in one message of the user."""
    turns: list[Message] = []
    results: list[dict[str, Any]] = []
    for message in with_ids(messages):
        if message["role"] == "tool":
            if not results:
                turns.append({"role": "user", "content": results})
            results.append(_result(message))
        elif message["role"] not in _SYSTEM:
            results = []
            turns.append(message if is_plain(message) else {"role": message["role"], "content": _blocks(message)})
    return turns


def _blocks(message: Message) -> list[Any]:
    if native := native_of(message, _API):
        return [block | {"input": _input(block["input"])} if "input" in block else block for block in native]
    calls = map(ToolCall.of, message.get("tool_calls") or ())
    uses = [{"type": "tool_use", "id": call.id, "name": call.name, "input": _input(call.arguments)} for call in calls]
    parts = [part for part in parts_of(message, named=True) if not is_reasoning(part) or _is_signed(part)]
    return [*map(_block, parts), *uses]


def _is_signed(part: Mapping[str, Any]) -> bool:
    return bool(part.get("signature")) or part["type"] == "redacted_thinking"


def _input(arguments: Any) -> Any:
    """This API takes only an object, even for a call whose arguments were broken."""
    return arguments if isinstance(arguments, Mapping) else {"unreadable": arguments}


def _result(message: Message) -> dict[str, Any]:
    content = message.get("content") or ""
    return {
        "type": "tool_result",
        "tool_use_id": message["tool_call_id"],
        "content": content if isinstance(content, str) else list(map(_block, parts_of(message))),
    } | ({"is_error": True} if message.get("is_error") else {})


def _block(part: Mapping[str, Any]) -> Mapping[str, Any]:
    if "source" in part:
        return part
    part = chat_part(part)
    if part.get("type") == "image_url":
        return {"type": "image", "source": _source(part["image_url"]["url"])}
    if part.get("type") == "file" and (url := part["file"].get("file_data") or part["file"].get("file_url")):
        return {"type": "document", "source": _source(url)} | without_unset({"title": part["file"].get("filename")})
    return part


def _source(url: str) -> dict[str, Any]:
    if inline := split_data_url(url):
        return {"type": "base64", "media_type": inline[0], "data": inline[1]}
    return {"type": "url", "url": url}


def _tool(tool: Mapping[str, Any]) -> Mapping[str, Any]:
    if (function := function_of(tool)) is None:
        return tool
    return rest_of(function, "parameters") | {"input_schema": {"type": "object", **(function.get("parameters") or {})}}
