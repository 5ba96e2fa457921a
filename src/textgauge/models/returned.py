"""From what a function or an application returns to a reply."""

import dataclasses
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from textgauge.core.to_json import jsonable
from textgauge.data.conversations import is_message, read_messages, text_of, tool_calls_in
from textgauge.data.json_text import LimitError, check_field, too_deep
from textgauge.errors import InputError
from textgauge.models.chat import Reply, as_text, assistant_message, token_count, token_counts
from textgauge.models.faults import CallError, brief

NO_OUTPUT = "it returned no output"
_OF_MESSAGES = re.compile(r"""["'](role|tool_?(calls?|use)|function_?call)["']""", re.I)
_COUNTS = ("input_tokens", "output_tokens", "total_tokens")


def _fields(value: Any) -> Any:
    """The fields of a pydantic model or a dataclass, such as a retrieved document."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return jsonable(dataclasses.asdict(value))
    raise TypeError(f"{type(value).__name__} is neither text nor JSON")


def plain_value(value: Any) -> Any:
    """As it will read back from the cache, so that a cached run equals a fresh one."""
    if value is None or isinstance(value, str):
        return value
    try:
        return json.loads(check_field(json.dumps(jsonable(value), default=_fields)))
    except (LimitError, RecursionError):
        raise CallError(f"what it returned cannot be used: {too_deep().cause}", "request") from None
    except (TypeError, ValueError) as error:
        raise CallError(f"what it returned cannot be used: {error}", "request") from None


def _extra(value: Any) -> Any:
    """What is only kept, and not checked, must not fail a reply."""
    try:
        return plain_value(value)
    except CallError:
        return brief(repr(value))


def holds_messages(value: Any) -> bool:
    """Rather than something else of that name, such as notices. Whatever may hold a call must be read as messages."""
    value = _extra(value)
    if isinstance(value, str):
        return value.lstrip().startswith(("[", "{")) and bool(_OF_MESSAGES.search(value))
    return isinstance(value, list | dict) and bool(_OF_MESSAGES.search(json.dumps(value)))


def _record_of(result: Any) -> dict[str, Any]:
    """The fields of what was returned. Any other JSON value is the output itself."""
    if not isinstance(result, Mapping):
        result = plain_value(result)
    if isinstance(result, Mapping):
        if result.get("role") == "assistant" and "output" not in result:
            return {"messages": [result]}
        if "output" in result or "tool_calls" in result or holds_messages(result.get("messages")):
            return dict(result)
    elif isinstance(result, list) and result and all(map(is_message, result)):
        with suppress(InputError):
            if tool_calls_in(result):
                return {"messages": result}
    return {"output": result}


def _messages_in(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Takes `messages` and `tool_calls` out of the record. A call that no message has becomes a step of its own."""
    messages = read_messages(plain_value(record.pop("messages"))) if holds_messages(record.get("messages")) else []
    if isinstance(record.get("tool_calls"), int | None):
        return messages
    listed = plain_value(record.pop("tool_calls"))
    calls = tool_calls_in(listed)
    unmatched = [(call.name, call.arguments or {}) for call in tool_calls_in(messages)]
    steps: list[dict[str, Any]] = []
    for call, given in zip_longest(calls, listed if isinstance(listed, list) and len(listed) == len(calls) else ()):
        if (call.name, call.arguments or {}) in unmatched:
            unmatched.remove((call.name, call.arguments or {}))
            continue
        steps.append(assistant_message("", [call]))
        if isinstance(given, dict) and (result := given.get("result", given.get("output"))) is not None:
            steps.append({"role": "tool", "tool_call_id": call.id, "name": call.name, "content": as_text(result)})
    ends_in_answer = messages and messages[-1]["role"] == "assistant" and not messages[-1].get("tool_calls")
    return [*messages[:-1], *steps, messages[-1]] if ends_in_answer else messages + steps


def reply_of(result: Any) -> Reply:
    """From text, another JSON value, or a mapping with `output`, `messages` or `tool_calls` and whatever else is known.

    >>> reply = reply_of({"output": "Done.", "tool_calls": [{"name": "refund"}], "cost": 0.01, "route": "eu"})
    >>> reply.text, str(reply.tool_calls[0]), reply.cost, reply.extras
    ('Done.', 'refund()', 0.01, {'route': 'eu'})
    """
    if type(result) is str:
        return Reply(result)
    record = _record_of(result)
    try:
        messages = _messages_in(record)
        calls = tuple(tool_calls_in(messages))
    except InputError as error:
        raise CallError(f"its messages or tool calls cannot be read: {error.cause}", "request") from None
    last = text_of(messages[-1]) if messages and messages[-1]["role"] == "assistant" else None
    if (output := plain_value(record.pop("output", None))) is None and last is None and not calls:
        raise CallError(NO_OUTPUT, "request")
    text = (last or "") if output is None else as_text(output)
    if text and text != last:
        messages.append(assistant_message(text))
    counts = (record.pop(name) if token_count(record.get(name)) is not None else None for name in _COUNTS)
    sent, received = token_counts(*counts)
    cost = _extra(record.get("cost"))
    is_amount = type(cost) in (int, float) and cost >= 0
    reasoning = record.pop("reasoning") if isinstance(record.get("reasoning"), str) else None
    return Reply(
        text,
        input_tokens=sent,
        output_tokens=received,
        context=plain_value(record.pop("context", None)),
        retrieved_ids=plain_value(record.pop("retrieved_ids", None)),
        tool_calls=calls,
        messages=tuple(messages),
        cost=float(record.pop("cost")) if is_amount else None,
        extras={str(name): _extra(value) for name, value in record.items() if value is not None},
    ).with_reasoning([reasoning])
