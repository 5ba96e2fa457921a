"""From an HTTP application's answer to a reply. It may be JSON, plain text, or a stream of events."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from textgauge.data.conversations import is_call
from textgauge.data.files import decode
from textgauge.data.finish_reasons import REASON_PATHS, ending, recorded_ending
from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError
from textgauge.models.chat import Reply
from textgauge.models.faults import CallError, brief, cut_stream
from textgauge.models.providers.events import DONE, LINE_END, Event, events_in
from textgauge.models.providers.transport import Answer
from textgauge.models.providers.wire.chat_completions import ChatCompletions
from textgauge.models.providers.wire.messages import Messages
from textgauge.models.providers.wire.responses import Responses
from textgauge.models.returned import holds_messages, reply_of

_STEP = re.compile(r"[^.\[\]]+")
_ABSENT: Any = object()

_PAGE = re.compile(r"\s*(?:<\?xml[^>]*>\s*|<!--(?>.*?-->)\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
# Flask labels any text as HTML, so the label counts only beside markup.
_MARKUP = re.compile(
    r"\A\s*<(?:h[1-6]|div|p|a|center|main|span|link|style)[\s>]|<(?:html|head|body|title|form|script|meta)[\s>]", re.I
)

_UNLABELLED_EVENTS = re.compile(r"(?:(?:event|id|retry|):.*\r?\n\s*)*+data:.*\r?\n\s*(?:data|event|id):")
_JSON_LINES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")
_NOT_THE_ANSWER = re.compile(
    r"ping|keep.?alive|heartbeat|status|progress|meta(data)?|usage|sources?|start|done|end|close|thinking|reasoning"
    r"|tool_\w+|function_call"
)
_CALL_EVENTS = ("tool_call", "tool_use", "function_call")
# Where events usually have their piece of the text.
_PIECES: tuple[str, ...] = (
    "output",
    "choices.0.delta.content",
    "choices.0.text",
    "delta.text",
    "delta.content",
    "delta",
    "token",
)
_PIECES += ("token.text", "text", "content", "message.content", "response", "answer", "chunk")
_UNTIL_FINISHED = ("choices.0.finish_reason", "message.stop_reason", "done")  # null or false in the earlier events
_REASONING = ("reasoning", "reasoning_content", "thinking")
_REASONING_PLACES = [
    f"{place}{name}"
    for place in ("", "choices.0.delta.", "choices.0.message.", "delta.", "message.")
    for name in _REASONING
]


class Paths(NamedTuple):
    """The model's options of these names."""

    reply: str | None
    context: str | None
    retrieved_ids: str | None
    messages: str | None
    tool_calls: str | None


def read_answer(answer: Answer, paths: Paths) -> Reply:
    kind = answer.headers.get_content_type()
    try:
        text = decode(answer.body, "the answer", answer.headers.get_content_charset())
    except InputError as error:
        raise CallError(f"the answer is not text: {error.cause}", "request") from None
    if not text.strip():
        raise CallError("the answer has no body", "request")
    if kind == "text/event-stream" or _UNLABELLED_EVENTS.match(text):
        return _joined(list(events_in(text)), paths)
    if kind in _JSON_LINES:
        return _joined([Event("", line) for line in LINE_END.split(text) if line.strip()], paths)
    value = _parsed(text)
    if value is text and (_PAGE.match(text) or ("html" in kind and _MARKUP.search(text))):
        raise CallError(f"the answer is an HTML page, not a reply: {brief(text)}", "request")
    if isinstance(value, list) and not any(paths):
        return reply_of(value)
    known = dict(value) if isinstance(value, dict) else {"output": value}
    if isinstance(value, dict):
        if value.get("role") == "assistant" and not paths.reply and "output" not in value:
            known = {"messages": [value]}
        else:
            known |= _calls_in(value)
        if not (paths.messages or paths.tool_calls or known.get("tool_calls") or holds_messages(known.get("messages"))):
            paths = paths._replace(reply=paths.reply or "output")
    for option, path in paths._asdict().items():
        if option == "tool_calls" and path and _at(value, path) is _ABSENT:
            continue  # many answers leave the field out when they call nothing
        if option == "reply" and path and known.get("tool_calls") and _at(value, path) is _ABSENT:
            known["output"] = None
        elif path:
            known["output" if option == "reply" else option] = _last_at([value], option, path, text)
    reply = _ended(known, [value])
    if known.get("error") and not reply.text.strip():
        raise CallError(f"the answer is an error: {brief(text)}", "request")
    return reply


def _calls_in(value: dict[str, Any]) -> dict[str, Any]:
    """An application may pass on a model's own answer, with the calls where that model's API has them."""
    places = ("choices.0.message.tool_calls", "message.tool_calls", "content", "output")
    for found in (_at(value, place) for place in places if not value.get("tool_calls")):
        listed = found if isinstance(found, list) else ()
        if calls := [item for item in listed if is_call(item)]:
            return {"tool_calls": calls}
    return {}


def _parsed(text: str) -> Any:
    """The object, list or string that the text spells, or else the text: a number keeps its spelling."""
    try:
        value = load_json(text)
    except InputError as error:
        if isinstance(error, LimitError) and text.lstrip().startswith(("[", "{")):
            raise CallError(f"the answer cannot be read: {error.cause}", "request") from None
        return text
    return value if isinstance(value, dict | list | str) else text


def _follow(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    if not isinstance(value, list):
        return _follow(value[steps[0]], steps[1:])
    return [_follow(item, steps[1:]) for item in value] if steps[0] == "*" else _follow(value[int(steps[0])], steps[1:])


def _at(value: Any, path: str) -> Any:
    try:
        return _follow(value, _STEP.findall(path.removeprefix("$")))
    except (LookupError, TypeError, ValueError):
        return _ABSENT


def _all_at(values: Sequence[Any], path: str) -> list[Any]:
    return [found for value in values if (found := _at(value, path)) is not _ABSENT]


def _nothing_at(option: str, path: str, text: str) -> CallError:
    return CallError(f'the answer has nothing at "{path}" (the option {option}): {brief(text)}', "setup")


def _last_at(values: Sequence[Any], option: str, path: str, text: str) -> Any:
    if not (found := _all_at(values, path)):
        raise _nothing_at(option, path, text)
    return next((value for value in reversed(found) if value), found[-1])


def _ended(known: dict[str, Any], values: Sequence[Any], thoughts: Sequence[str] = ()) -> Reply:
    """An application may pass on a model's own answer, with its finish reason and its reasoning."""
    reasons = [reason for path in reversed(REASON_PATHS) for reason in _all_at(values, path) if reason]
    reply = reply_of(known).ended(recorded_ending(*values[-1:]))
    if reasons:  # with the whole answer at hand, a reason that speaks of calls needs them too
        reply = reply.ended(ending(reasons[-1], calls_tools=bool(reply.tool_calls)))
    sent = ([piece for piece in _all_at(values, place) if piece] for place in _REASONING_PLACES)
    return reply.with_reasoning(thoughts or next(filter(None, sent), ()))


def _joined(events: list[Event], paths: Paths) -> Reply:
    done = any(event.data == DONE for event in events)
    events = [event for event in events if event.data != DONE]
    values = [_parsed(event.data) for event in events]
    for event, value in zip(events, values, strict=True):
        if event.name == "error" or (isinstance(value, dict) and (value.get("error") or value.get("type") == "error")):
            raise CallError(f"the event stream ended in an error: {brief(event.data)}", "request", billed=True)
    done = done or any(any(_all_at(values, path)) for path in (*REASON_PATHS, "done"))
    if not done and any(_all_at(values, path) for path in _UNTIL_FINISHED):
        raise cut_stream()
    shown = " ".join(event.data for event in events[:5])
    named = [
        (event.name or str(_at(value, "type")), event.data, value) for event, value in zip(events, values, strict=True)
    ]
    pieces = _pieces([(data, value) for name, data, value in named if not _NOT_THE_ANSWER.fullmatch(name)], paths.reply)
    thoughts = _pieces([(data, value) for name, data, value in named if name in _REASONING], None)
    calls = _streamed_calls(named, paths.tool_calls)
    if not (pieces or thoughts or calls or paths.messages or any(map(holds_messages, _all_at(values, "messages")))):
        raise _nothing_at("reply", paths.reply or "output", shown)
    pieces = list(filter(None, pieces))
    if len(pieces) > 2 and pieces[-1] == "".join(pieces[:-1]):  # the last event repeats the whole
        pieces.pop()
    elif len(pieces) > 2 and all(new.startswith(old) and new != old for old, new in pairwise(pieces)):
        pieces = pieces[-1:]  # each event has all the text so far
    known = {key: item for value in values if isinstance(value, dict) for key, item in value.items() if item}
    for option in ("context", "retrieved_ids", "messages"):
        if path := getattr(paths, option):
            known[option] = _last_at(values, option, path, shown)
    output = None if not pieces and holds_messages(known.get("messages")) else "".join(pieces)
    return _ended(known | {"output": output, "tool_calls": calls}, values, thoughts)


def _streamed_calls(events: list[tuple[str, str, Any]], path: str | None) -> list[Any]:
    """From each event's name, data and value: calls that come whole, or in pieces as a chat API sends them."""
    values = [value for _, _, value in events if isinstance(value, dict)]
    try:
        if not path and any(_all_at(values, "choices.0.delta.tool_calls")):
            return list(ChatCompletions().join(values)["choices"][0]["message"]["tool_calls"])
        if not path and any(map(is_call, _all_at(values, "content_block"))):
            return list(_calls_in(Messages().join(values))["tool_calls"])
        if not path and any(_all_at(values, "response.output")):
            return list(_calls_in(Responses().join(values)).get("tool_calls", ()))
    except (LookupError, TypeError, AttributeError):
        raise CallError("the tool calls in the event stream cannot be read", "request") from None
    calls: list[Any] = []
    for name, _, value in events:
        if not path and name in _CALL_EVENTS:
            calls.append(value)
        elif isinstance(value, dict):
            found = _at(value if path else value | _calls_in(value), path or "tool_calls")
            listed = [found] if isinstance(found, dict) else found
            if isinstance(listed, list):  # an event may repeat those so far
                calls = listed if listed[: len(calls)] == calls else calls + listed
    return calls


def _pieces(events: list[tuple[str, Any]], path: str | None) -> list[str]:
    """From each event's data and its value: the texts at `path`, or else in the place where most events have one."""
    objects = [value for _, value in events if isinstance(value, dict)]
    data = [(text, value) for text, value in events if not isinstance(value, dict)]
    candidates = [
        [piece for piece in _all_at(objects, place) if isinstance(piece, str)]
        for place in ([path] if path else _PIECES)
    ]
    if not path:
        are_json_strings = all(isinstance(value, str) and value != text for text, value in data)
        candidates.append([value if are_json_strings else text for text, value in data])
    return max(candidates, key=len)
