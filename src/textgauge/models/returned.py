"""From what a function or an application returns to a reply."""

import dataclasses
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from textgauge.core.to_json import jsonable
from textgauge.data.conversations import (
    Message,
    is_assistants,
    is_call,
    is_chat,
    read_messages,
    text_of,
    tool_calls_in,
)
from textgauge.data.finish_reasons import Ending, recorded_ending
from textgauge.data.json_text import LimitError, check_field, too_deep
from textgauge.data.names import Role, run_together
from textgauge.errors import InputError
from textgauge.models.chat import Reply, as_text, assistant_message, token_count, token_counts
from textgauge.models.faults import CallError, brief
from textgauge.models.providers.wire.base import Wire
from textgauge.models.providers.wire.chat_completions import ChatCompletions
from textgauge.models.providers.wire.messages import Messages
from textgauge.models.providers.wire.responses import Responses

NO_OUTPUT = "it returned no output"
_OF_MESSAGES = re.compile(r"""["'](role|tool_?(calls?|use)|function_?call)["']""", re.I)
_BESIDE_AN_ANSWER = ("context", "retrieved_ids", "cost")
_ANSWER = Role("prediction", last="answer content text message result")
_CALLS = Role(first="tool_calls function_calls function_call")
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


def _wire_of(value: Any) -> Wire | None:
    """The API whose whole answer this is, as a function gets it from an SDK."""
    if not isinstance(value, Mapping):
        return None
    if value.get("object") == "response" and isinstance(value.get("output"), list) and "tool_calls" not in value:
        return Responses()
    if "output" in value:
        return None
    if value.get("object") == "chat.completion":
        return ChatCompletions()
    return Messages() if value.get("type") == "message" and value.get("stop_reason") else None


def _passed_on(wire: Wire, answer: Any, record: dict[str, Any]) -> Reply:
    """With the answer's own calls, tokens and ending, unless the record beside it has them."""
    try:
        read = wire.read(answer)
    except (LookupError, TypeError, AttributeError):
        raise CallError("the model's answer that it returned cannot be read", "request") from None
    known: dict[str, Any] = {"messages": list(read.messages), "reasoning": read.reasoning}
    known |= {"input_tokens": read.input_tokens, "output_tokens": read.output_tokens}
    given = {name: value for name, value in record.items() if value is not None}
    reply = reply_of({**read.extras, **known, **given, "output": read.text})
    return reply.ended(Ending(read.status, read.error))


def _record_of(result: Any) -> dict[str, Any]:
    """The fields of what was returned. Any other JSON value is the output itself."""
    if not isinstance(result, Mapping):
        result = plain_value(result)
    if _wire_of(result):
        return {"output": result} | {name: result[name] for name in _BESIDE_AN_ANSWER if name in result}
    if isinstance(result, Mapping):
        if is_assistants(result) and "output" not in result:
            return {"messages": [result]}
        if "output" in result or "tool_calls" in result or holds_messages(result.get("messages")):
            return _under_own_names(dict(result))
    return {"output": result}


def _under_own_names(record: dict[str, Any]) -> dict[str, Any]:
    """Left among the extras, an answer or a call would pass every check that forbids it."""

    def take(role: Role, kinds: Any) -> Any:
        named = (name for name, value in record.items() if isinstance(value, kinds) and value)
        ranks = {name: rank for name in named if (rank := role.order.get(run_together(str(name))))}
        return record.pop(min(ranks, key=ranks.__getitem__)) if ranks else None

    if record.get("tool_calls") is None and (calls := take(_CALLS, list | Mapping)):
        record["tool_calls"] = calls
    if "output" not in record and not holds_messages(record.get("messages")):
        record["output"] = take(_ANSWER, str)
    return record


def _calls_within(output: Any) -> dict[str, Any]:
    """The fields that an output stands for, if it is messages or blocks that call tools."""
    if is_assistants(output) or is_chat(output):
        with suppress(InputError):
            if tool_calls_in([output] if isinstance(output, Mapping) else output):
                return {"messages": [output] if isinstance(output, Mapping) else output}
    elif isinstance(output, list) and (calls := list(filter(is_call, output))):
        return {"tool_calls": calls}
    return {}


def _messages_in(record: dict[str, Any]) -> list[Message]:
    """Takes `messages` and `tool_calls` out of the record. A call that no message has becomes a step of its own."""
    messages = read_messages(plain_value(record.pop("messages"))) if holds_messages(record.get("messages")) else []
    if isinstance(record.get("tool_calls"), int | None):
        return messages
    listed = plain_value(record.pop("tool_calls"))
    calls = tool_calls_in(listed)
    unmatched = [(call.name, call.arguments or {}) for call in tool_calls_in(messages)]
    steps: list[Message] = []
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
    if isinstance(result, Reply):
        return Reply.from_dict(plain_value(result.to_dict()) | {"cached": False})
    record = _record_of(result)
    if wire := _wire_of(output := plain_value(record.pop("output", None))):
        return _passed_on(wire, output, record)
    if (within := _calls_within(output)) and not any(map(record.get, within)):
        record |= within
        output = None if "messages" in within else output
    try:
        messages = _messages_in(record)
        calls = tuple(tool_calls_in(messages))
    except InputError as error:
        raise CallError(f"its messages or tool calls cannot be read: {error.cause}", "request") from None
    last = text_of(messages[-1]) if messages and messages[-1]["role"] == "assistant" else None
    ending = recorded_ending(record, *messages[-1:], output if is_assistants(output) else None)
    if output is None and last is None and not calls and not ending.error:
        raise CallError(NO_OUTPUT, "request")
    text = (last or "") if output is None else as_text(output)
    if text and text != last:
        messages.append(assistant_message(text))
    counts = (record.pop(name) if token_count(record.get(name)) is not None else None for name in _COUNTS)
    sent, received = token_counts(*counts)
    cost = _extra(record.get("cost"))
    is_amount = type(cost) in (int, float) and cost >= 0
    reasoning = record.pop("reasoning") if isinstance(record.get("reasoning"), str) else None
    if record.get("error") and not text.strip():
        ending = Ending("failed", f"it returned an error: {brief(str(record['error']))}")
    return Reply(
        text,
        *ending,
        input_tokens=sent,
        output_tokens=received,
        context=plain_value(record.pop("context", None)),
        retrieved_ids=plain_value(record.pop("retrieved_ids", None)),
        tool_calls=calls,
        messages=tuple(messages),
        cost=float(record.pop("cost")) if is_amount else None,
        extras={str(name): _extra(value) for name, value in record.items() if value is not None},
    ).with_reasoning([reasoning])
