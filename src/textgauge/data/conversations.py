"""Messages and tool calls, read from any provider's spelling into OpenAI's, which is the one that textgauge keeps."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict, cast

from textgauge.data.cells import spelled_structure
from textgauge.data.json_text import load_json
from textgauge.errors import InputError, shown, suggest

ROLES = ("system", "developer", "user", "assistant", "tool")
_OTHER_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}

_TEXT_TYPES = (None, "text", "input_text", "output_text", "refusal")
_CALL_TYPES = ("tool_use", "tool_call", "function_call")
_CALL_WRAPPERS = ("function", "functionCall", "function_call", "toolUse")
_RESULT_TYPES = ("tool_result", "tool_call_response", "function_call_output")
_RESULT_WRAPPERS = ("functionResponse", "function_response", "toolResult")
_HOSTED_CALL_TYPE = re.compile(
    r"(server|mcp)_tool_use|(\w+_search|code_\w+|image_generation|mcp|computer|\w*shell|apply_patch|custom_tool)_call"
)
_HOSTED_ARGUMENTS = ("queries", "code", "input", "revised_prompt")
_ARGUMENT_KEYS = ("arguments", "input", "args", "kwargs", "parameters", "input_parameters")
_ID_KEYS = ("tool_call_id", "call_id", "tool_use_id", "toolUseId", "id")
_RESULT_KEYS = ("content", "output", "response", "result")

_CALL_FORM = 'write a call as {"name": "get_order", "arguments": {"id": "A7"}}.'
_MESSAGE_FORM = 'write a message as {"role": "user", "content": "Hello."}.'


class CalledFunction(TypedDict):
    name: str
    arguments: str  # JSON


class OpenAICall(TypedDict):
    """An entry of a message's `tool_calls`."""

    id: str | None
    type: Literal["function"]
    function: CalledFunction


class Message(TypedDict):
    """In OpenAI's shape. One that was read from elsewhere keeps its other keys too."""

    role: str
    content: NotRequired[str | list[Any] | None]  # text, or parts
    name: NotRequired[str]
    tool_calls: NotRequired[list[OpenAICall]]
    tool_call_id: NotRequired[str | None]  # of the call whose result this is
    is_error: NotRequired[bool]  # the tool failed
    hosted: NotRequired[bool]  # it tells of a tool that the provider ran itself
    native: NotRequired[dict[str, Any]]  # by an API's name, what that API must get back, such as signed thinking
    finish_reason: NotRequired[str | None]  # in a log


class CallRecord(TypedDict):
    """A `ToolCall` as it is stored."""

    name: str
    arguments: NotRequired[Any]
    id: NotRequired[str]
    error: NotRequired[str]


@dataclass(frozen=True)
class ToolCall:
    """One call of a tool.

    Args:
        name: The tool's name.
        arguments: A mapping, or None where the call states none. With an `error`, it is what the model wrote.
        id: What ties the call to its result.
        error: Why the arguments cannot be used. That is the model's failure, not bad input.

    >>> ToolCall.of({"function": {"name": "get_order", "arguments": '{"id": "A7"}'}})
    ToolCall(name='get_order', arguments={'id': 'A7'}, id=None, error=None)
    """

    name: str
    arguments: Any = None
    id: str | None = None
    error: str | None = None

    @classmethod
    def of(cls, given: Any) -> "ToolCall":
        """From a call as any provider spells it, or from a tool's name alone."""
        if isinstance(given, ToolCall):
            return given
        outer = {"name": given} if isinstance(given, str) else _plain(given)
        if is_hosted_call(outer):
            return _hosted_call(outer)
        inner = _unwrapped(outer, _CALL_WRAPPERS) or outer
        if not isinstance(inner, Mapping) or not isinstance(inner.get("name"), str) or not inner["name"]:
            raise InputError(f"{shown(given)} is not a tool call: it names no tool.", fix=_CALL_FORM)
        arguments, error = _arguments(_first(inner, _ARGUMENT_KEYS))
        return cls(inner["name"], arguments, _id(outer) or _id(inner), error)

    def to_dict(self) -> CallRecord:
        return cast(CallRecord, {name: value for name, value in vars(self).items() if value is not None})

    def to_openai(self) -> OpenAICall:
        arguments = _text({} if self.arguments is None else self.arguments)
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": arguments}}

    def __str__(self) -> str:
        if not isinstance(self.arguments, Mapping):
            return self.name if self.arguments is None else f"{self.name}({_text(self.arguments)})"
        return f"{self.name}({', '.join(f'{key}={_json(value)}' for key, value in self.arguments.items())})"


def steps_in(value: Any) -> list[list[ToolCall]]:
    """The calls in messages, grouped by the message that made them. In a bare list of calls each is its own step.

    >>> [len(step) for step in steps_in([{"role": "assistant", "tool_calls": ["a", "b"]}])]
    [2]
    """
    items = _items(value)
    if not any(map(is_message, items)):
        return [[ToolCall.of(item)] for item in items]
    steps = (message.get("tool_calls") for message in read_messages(items))
    return [list(map(ToolCall.of, calls)) for calls in steps if calls]


def tool_calls_in(value: Any) -> list[ToolCall]:
    """Every call in a list of calls or of messages, in order. A cell may spell the list as JSON.

    >>> print(*tool_calls_in('[{"type": "tool_use", "name": "get_order", "input": {"id": "A7"}}]'))
    get_order(id="A7")
    """
    return [call for step in steps_in(value) for call in step]


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and "role" in value


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def is_assistants(value: Any) -> bool:
    """Whether this is a message of the assistant, under any provider's name for that role."""
    message = _with_role(value)
    if not is_message(message) or message.keys().isdisjoint(("content", "parts", "tool_calls", "function_call")):
        return False  # such as an answer about a person whose role is "assistant"
    return bool(_OTHER_ROLES.get(str(message["role"]), message["role"]) == "assistant")


def is_hosted_call(part: Any) -> bool:
    """Whether a block or an item calls one of the provider's own tools, such as its web search."""
    return isinstance(part, Mapping) and bool(_HOSTED_CALL_TYPE.fullmatch(str(part.get("type"))))


def is_call(part: Any) -> bool:
    """Whether a provider marks this as a call. A name beside arguments is not enough: an answer may be such JSON."""
    wrapped = _unwrapped(part, _CALL_WRAPPERS) or {}
    is_typed = isinstance(part, Mapping) and part.get("type") in _CALL_TYPES and "name" in part
    return is_typed or isinstance(wrapped.get("name"), str) or is_hosted_call(part)


def hosted_steps(parts: Sequence[Any]) -> list[Message]:
    """Among a reply's blocks or items, each call of the provider's own tools and its result, as messages.

    >>> print(transcript(hosted_steps([{"type": "file_search_call", "id": "1", "queries": ["fee"], "results": "$5"}])))
    assistant calls: file_search(queries=["fee"])
    tool (file_search): $5
    """
    results = {part.get("tool_use_id"): part.get("content") for part in parts if _is_hosted_result(part)}
    steps: list[Message] = []
    for part in filter(is_hosted_call, parts):
        call = _hosted_call(part)
        result = results.get(call.id) or _first(part, ("results", "outputs", "output", "error"), "")
        steps += [
            {"role": "assistant", "content": None, "tool_calls": [call.to_openai()]},
            {"role": "tool", "tool_call_id": call.id, "content": _text(result)},
        ]
    return steps


def _is_hosted_result(part: Any) -> bool:
    return isinstance(part, Mapping) and str(part.get("type")).endswith("_tool_result")


def _hosted_call(part: Mapping[str, Any]) -> ToolCall:
    """The Responses API names most of its tools only in the item's type, and spreads their arguments over it."""
    given = _first(part, ("arguments", "action", "operation"))
    if given is None and isinstance(part.get("input"), Mapping):
        given = part["input"]
    arguments, error = _arguments(given or {key: part[key] for key in _HOSTED_ARGUMENTS if part.get(key)})
    return ToolCall(str(part.get("name") or part["type"].removesuffix("_call")), arguments, _id(part), error)


def read_messages(value: Any) -> list[Message]:
    """Messages in OpenAI's shape. Keys and parts that it has no name for, such as thinking blocks, stay as they are.

    >>> read_messages([{"role": "model", "parts": [{"text": "Hello."}]}])
    [{'role': 'assistant', 'content': 'Hello.'}]
    """
    messages: list[Message] = []
    after_item = False
    for number, item in enumerate(_items(value), 1):
        try:
            read = list(_messages_of(item))
        except InputError as error:
            raise InputError(f"message {number}: " + error.cause, fix=error.fix) from None
        # The Responses API lists the calls of one step as items of their own.
        is_call = not is_message(item) and "tool_calls" in read[-1]
        if is_call and after_item:
            messages[-1]["tool_calls"] += read[0]["tool_calls"]
        else:
            messages += read
        after_item = is_call
    return messages


def content_text(content: Any) -> str:
    """The text of a message's content, which is text or a list of parts. Thinking, images and calls are no text.

    >>> content_text([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Paris"}])
    'Paris'
    """
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "".join(_part_text(part) or "" for part in content)


def text_of(message: Message) -> str:
    return content_text(message.get("content"))


def transcript(messages: Iterable[Message]) -> str:
    """A conversation for a reader, a line or more for each message.

    >>> print(transcript([{"role": "user", "content": "Cancel A7."}, {"role": "assistant", "tool_calls": ["cancel"]}]))
    user: Cancel A7.
    assistant calls: cancel
    """
    return "\n".join(f"{turn.speaker}: {turn.text}" for turn in turns_of(messages))


class Turn(NamedTuple):
    role: str  # the message's, or "call"
    speaker: str
    text: str


def turns_of(messages: Iterable[Message]) -> Iterator[Turn]:
    """What each message says, and then each tool that it calls."""
    tools: dict[str | None, str] = {}
    for message in messages:
        name = message.get("name") or tools.get(message.get("tool_call_id"))
        speaker = f"{message['role']} ({name})" if name else message["role"]
        calls = list(map(ToolCall.of, message.get("tool_calls") or ()))
        said = " ".join(filter(None, [text_of(message), *attachments(message)]))
        if said or not calls:
            yield Turn(message["role"], speaker, said)
        yield from (Turn("call", f"{speaker} calls", str(call)) for call in calls)
        tools |= {call.id: call.name for call in calls if call.id}


def attachments(message: Message) -> list[str]:
    """A mark for each part that is neither text nor reasoning, as in [image_url]."""
    content = message.get("content")
    parts = [part for part in content if _part_text(part) is None] if isinstance(content, list) else []
    kinds = [str(part.get("type") or next(iter(part), "")) for part in parts if isinstance(part, Mapping)]
    return [f"[{kind}]" for kind in kinds if not kind.endswith(("thinking", "reasoning"))]


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        if not value.strip():
            return []
        if (spelled := spelled_structure(value)) is None:
            raise InputError(f"{shown(value)} is text, not a list of messages or tool calls.", fix=_CALL_FORM)
        value = spelled
    value = _plain(value.tolist() if hasattr(value, "tolist") else value)
    if isinstance(value, Mapping) and not is_message(value) and "name" not in value:
        value = _first(value, ("messages", "tool_calls"), value)
    if isinstance(value, Sequence):
        return [_with_role(_plain(item)) for item in value]
    return [] if value is None else [value]


def _with_role(item: Any) -> Any:
    """LangChain gives a message's role as its type, and keeps the calls with broken arguments apart."""
    if not isinstance(item, Mapping) or "role" in item or "content" not in item:
        return item
    if item.get("type") not in ("human", "ai", "system", "tool"):
        return item
    calls = [*(item.get("tool_calls") or ()), *(item.get("invalid_tool_calls") or ())]
    others = {key: value for key, value in item.items() if value and key not in ("type", "invalid_tool_calls")}
    return others | {"role": item["type"], "content": item["content"], "tool_calls": calls}


def _messages_of(item: Any) -> Iterator[Message]:
    """One message becomes several where it holds the results of tools."""
    if not is_message(item):
        if is_hosted_call(item):
            yield from hosted_steps([item])
            return
        if not isinstance(item, Mapping) or item.get("type") not in (*_CALL_TYPES, *_RESULT_TYPES, "reasoning"):
            raise InputError(f'{shown(item)} has no "role".', fix=_MESSAGE_FORM)
        item = {"role": "assistant", "content": [item]}
    role = _role(item["role"])
    content = item["content"] if item.get("content") is not None else item.get("parts")
    calls = _items(item.get("tool_calls") or item.get("function_call"))
    message = {key: value for key, value in item.items() if key not in ("parts", "tool_calls", "function_call")}
    results = []
    if role == "tool" and not _has_parts(content):
        content = "" if content is None else _text(content)
    elif isinstance(content, list | Mapping):
        parts = []
        for part in map(_plain, content if isinstance(content, list) else [content]):
            if _is(part, _CALL_TYPES, _CALL_WRAPPERS):
                calls.append(part)
            elif _is(part, _RESULT_TYPES, _RESULT_WRAPPERS):
                results.append(_tool_message(part))
            else:
                parts.append(part)
        yield from hosted_steps(parts)
        content = _content([part for part in parts if not (is_hosted_call(part) or _is_hosted_result(part))])
    elif content is not None and not isinstance(content, str):
        content = _text(content)
    yield from results
    if content or calls or not results:
        made = {"tool_calls": [ToolCall.of(call).to_openai() for call in calls]} if calls else {}
        yield cast(Message, message | {"role": role, "content": content} | made)


def _role(given: Any) -> str:
    role = str(given).strip().lower()
    role = _OTHER_ROLES.get(role, role)
    if role not in ROLES:
        raise InputError(f"{shown(given)} is not a role.", fix=suggest(str(given), ROLES))
    return role


def _has_parts(content: Any) -> bool:
    """Whether a tool's message holds parts, rather than a result that happens to be a list."""
    return isinstance(content, list) and any(
        _is(part, ("text", *_RESULT_TYPES), _RESULT_WRAPPERS) or (isinstance(part, Mapping) and part.keys() == {"text"})
        for part in content
    )


def _content(parts: list[Any]) -> str | list[Any] | None:
    texts = list(map(_part_text, parts))
    if len(parts) == 1 and texts[0] is not None and "cache_control" not in parts[0]:
        return texts[0]
    respelled = [
        part if text is None or _is_text_part(part) else {"type": "text", "text": text}
        for part, text in zip(parts, texts, strict=True)
    ]
    return respelled or None


def _is_text_part(part: Any) -> bool:
    return isinstance(part, Mapping) and part.get("type") == "text" and "text" in part


def _part_text(part: Any) -> str | None:
    if isinstance(part, Mapping):
        is_text = part.get("type") in _TEXT_TYPES and not part.get("thought")
        part = _first(part, ("text", "refusal", "content")) if is_text else None
    return part if isinstance(part, str) else None


def _tool_message(part: Mapping[str, Any]) -> Message:
    part = _unwrapped(part, _RESULT_WRAPPERS) or part
    result = _first(part, _RESULT_KEYS, "")
    content = _content(result) if _has_parts(result) else _text(result)
    message: Message = {"role": "tool", "tool_call_id": _id(part), "content": content}
    for key in ("name", "is_error"):
        if part.get(key):
            message[key] = part[key]
    return message


def _arguments(given: Any) -> tuple[Any, str | None]:
    """The arguments as a mapping, or else as they were written and why they cannot be used."""
    value = given
    if isinstance(given, str):
        try:
            value = load_json(given) if given.strip() else {}
        except InputError as error:
            return given, "its arguments are broken JSON: " + error.cause.removeprefix("this is not valid JSON: ")
    if value is None or isinstance(value, Mapping):
        return value, None
    return given, f"its arguments are {shown(value)}, not a JSON object."


def _is(part: Any, types: Sequence[str], wrappers: Sequence[str]) -> bool:
    return isinstance(part, Mapping) and (part.get("type") in types or _unwrapped(part, wrappers) is not None)


def _unwrapped(value: Any, wrappers: Sequence[str]) -> Mapping[str, Any] | None:
    inner = _first(value, wrappers) if isinstance(value, Mapping) else None
    return inner if isinstance(inner, Mapping) else None


def _first(record: Mapping[str, Any], keys: Sequence[str], default: Any = None) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), default)


def _id(record: Mapping[str, Any]) -> str | None:
    return None if (found := _first(record, _ID_KEYS)) is None else str(found)


def _plain(value: Any) -> Any:
    """An SDK's own object as its fields."""
    return value.model_dump(mode="json", exclude_none=True) if hasattr(value, "model_dump") else value


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)
