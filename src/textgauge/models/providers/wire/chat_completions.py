"""OpenAI's Chat Completions, which most other servers speak too."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from textgauge.data.conversations import Message
from textgauge.data.finish_reasons import ending, refusal
from textgauge.models.chat import Reply, Request, token_count, token_counts
from textgauge.models.faults import cut_stream
from textgauge.models.providers.wire.base import (
    NO_TEXT,
    ChatOptions,
    Wire,
    is_plain,
    native_of,
    read_calls,
    reply_message,
    rest_of,
    with_ids,
    without_unset,
)
from textgauge.models.providers.wire.parts import chat_part, is_reasoning, parts_of

_API = "chat"
_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "thinking")
_SENT_WHOLE = ("role", "id", "type", "name", "format")  # some servers repeat these in every event


class ChatCompletions(Wire):
    path = "/chat/completions"
    prompt_fields = ("messages",)
    stream_fields: ClassVar[Mapping[str, Any]] = {"stream": True, "stream_options": {"include_usage": True}}

    def __init__(self, limit_field: str = "max_tokens") -> None:
        self.limit_field = limit_field

    def body(self, request: Request, options: ChatOptions) -> dict[str, Any]:
        described = {"name": "reply", "schema": request.schema, "strict": True}
        is_structured = request.schema and options.structured
        return {
            "messages": list(map(_sent, with_ids(request.messages))),
            "temperature": options.temperature,
            "top_p": options.top_p,
            "stop": options.stops,
            "seed": None,
            "reasoning_effort": options.effort,
            "max_completion_tokens": None,
            self.limit_field: options.max_tokens,
            "store": None,
            "response_format": {"type": "json_schema", "json_schema": described} if is_structured else None,
            "tools": list(request.tools) or None,
        }

    def read(self, body: Any) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message = choice["message"]
        content = message.get("content")
        extras = rest_of(body, "choices") | rest_of(choice, "index", "message")
        extras |= rest_of(message, "role", "content", "tool_calls", "function_call", "reasoning_content", "reasoning")
        reasoning = next(filter(None, map(message.get, _REASONING)), None)
        if isinstance(content, list):
            reasoning = reasoning or [part for part in content if part.get("type") in _REASONING]
            extras |= rest_of({"parts": [part for part in content if part.get("type") not in ("text", *_REASONING)]})
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        reasoned = bool(
            reasoning or token_count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
        )
        text = content if isinstance(content, str) else ""
        given = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
        calls = read_calls(given)
        status, error = ending(choice.get("finish_reason", "stop"), calls_tools=bool(calls))
        if message.get("refusal"):
            status, error = refusal(message["refusal"])
        elif status == "complete" and (choice.get("error") or not (reasoned or calls or isinstance(content, str))):
            status, error = NO_TEXT
        tokens = token_counts(usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("total_tokens"))
        messages = reply_message(text, calls, _API, calls and _to_send_back(message))
        reply = Reply(text, status, error, *tokens, tool_calls=calls, messages=messages, extras=extras)
        return reply.with_reasoning(_texts(reasoning), hidden=reasoned)

    def join(self, events: Sequence[Any]) -> dict[str, Any]:
        body: dict[str, Any] = {}
        choice: dict[str, Any] = {}
        message: dict[str, Any] = {"content": ""}
        calls: list[dict[str, Any]] = []
        for event in events:
            body |= {name: value for name, value in event.items() if value}
            for piece in event.get("choices") or ():
                delta = piece.get("delta") or piece.get("message") or {}
                _add(message, rest_of(delta, "tool_calls"))
                _add(choice, {"logprobs": piece.get("logprobs")})
                choice |= {name: value for name, value in rest_of(piece, "delta", "logprobs").items() if value}
                for call in delta.get("tool_calls") or ():
                    _add(_continued(calls, call), call)
        if not choice.get("finish_reason"):
            raise cut_stream()
        message["tool_calls"] = [rest_of(call, "index") for call in calls]
        return body | {"choices": [choice | {"message": message}]}


def _continued(calls: list[dict[str, Any]], piece: Mapping[str, Any]) -> dict[str, Any]:
    """The call that a piece belongs to. Some servers give every call the same index, and tell them apart by id."""
    same = [call for call in calls if call.get("index") == piece.get("index")]
    if same and (not piece.get("id") or piece["id"] == same[-1].get("id")):
        return same[-1]
    calls.append({})
    return calls[-1]


def _add(whole: dict[str, Any], piece: Mapping[str, Any]) -> None:
    for name, value in piece.items():
        if isinstance(value, dict):
            _add(whole.setdefault(name, {}), value)
        elif isinstance(value, str | list) and name in whole and name not in _SENT_WHOLE:
            whole[name] += value
        elif value is not None and (value or name not in whole):
            whole[name] = value


def _to_send_back(message: Mapping[str, Any]) -> dict[str, Any]:
    """Reasoning models on other servers refuse a tool's result without their own reasoning, or its signature."""
    native = {name: message[name] for name in _REASONING if message.get(name)}
    marks = [rest_of(call, "id", "type", "function", "index") for call in message.get("tool_calls") or ()]
    return native | {"tool_calls": marks} if any(marks) else native


def _sent(message: Message) -> Mapping[str, object]:
    if is_plain(message):
        return message
    role, content = message["role"], message.get("content")
    if not isinstance(content, str):
        content = [chat_part(part) for part in parts_of(message) if not is_reasoning(part)] or None
    if role == "tool":
        return {"role": role, "tool_call_id": message["tool_call_id"], "content": content or ""}
    calls = message.get("tool_calls")
    native = dict(native_of(message, _API) or {})
    if calls and (marks := native.pop("tool_calls", None)):
        calls = [call | mark for call, mark in zip(calls, marks, strict=False)]
    others = without_unset({"name": message.get("name"), "tool_calls": calls or None})
    return {"role": role, "content": content if calls else content or "", **others, **native}


def _texts(reasoning: Any) -> Iterator[object]:
    """Some servers send a list of parts, which may hold parts of their own."""
    if not isinstance(reasoning, list):
        yield reasoning
        return
    for part in reasoning:
        yield from _texts(
            part.get("text") or part.get("thinking") or part.get("summary") if isinstance(part, dict) else part
        )
