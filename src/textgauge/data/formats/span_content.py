"""What one span says under the conventions of OpenTelemetry GenAI and of OpenInference."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, TypeAlias

from textgauge.data.conversations import Message, ToolCall, read_messages, text_of
from textgauge.data.finish_reasons import Ending, recorded_ending
from textgauge.data.formats.spans import Span
from textgauge.data.json_text import load_json
from textgauge.data.logs import at
from textgauge.errors import InputError

Kind: TypeAlias = Literal["model", "tool", "retriever", "agent", "other"]
Side: TypeAlias = Literal["input", "output"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "chat", "completion", "text_completion", "generate_content"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
    **dict.fromkeys(("agent", "chain", "workflow", "invoke_agent", "invoke_workflow"), "agent"),
}
_FINISH_REASONS = (
    "gen_ai.response.finish_reasons",
    "gen_ai.response.finish_reason",
    "llm.finish_reason",
    "llm.response.finish_reason",
    "llm.response.stop_reason",
)
_SPOKEN_BY = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
# OpenInference puts each thing's fields under its name, as in message.contents.0.message_content.text.
_NAMED_GROUPS = ("message", "message_content", "tool_call", "document")


def kind_of(span: Span) -> Kind:
    named = span.first("openinference.span.kind", "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind")
    if named is not None:
        return _KINDS.get(str(named).lower(), "other")
    return "model" if span.first("gen_ai.request.model", "gen_ai.prompt.0.role", "gen_ai.input.messages") else "other"


def sent_messages(span: Span) -> list[Message]:
    events = [
        {"role": _SPOKEN_BY[name], "content": _parts(fields.get("content"))}
        for name, fields in span.events
        if name in _SPOKEN_BY
    ]
    request = _spelled(span.first("gcp.vertex.agent.llm_request"))
    given = _list(span, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
    instructions = _parts(_recorded(span, "gen_ai.system_instructions"))
    messages = _messages(given or events or at(request, "contents", list, []), "user")
    return _messages([{"content": instructions}], "system") + messages if instructions and messages else messages


def received_messages(span: Span) -> list[Message]:
    events = [
        {"content": _parts(fields.get("message")), "finish_reason": fields.get("finish_reason")}
        for name, fields in span.events
        if name == "gen_ai.choice"
    ]
    response = at(_spelled(span.first("gcp.vertex.agent.llm_response")), "content", dict)
    given = _list(span, "gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
    return _messages(given or events or ([response] if response else []), "assistant")


def ending_of(span: Span, received: list[Message]) -> Ending:
    """The reason is in the messages, in an attribute (a list, spelled in any way) or in the model's whole answer."""
    listed = re.findall(r"[\w.-]+", str(span.first(*_FINISH_REASONS)))
    answer = _spelled(span.first("gcp.vertex.agent.llm_response", "output.value")) if kind_of(span) == "model" else None
    generation = at(answer, "generations.0.0.generation_info", dict)  # LangChain's
    return recorded_ending(*received, *({"finish_reason": reason} for reason in listed), answer, generation)


def outer_text(span: Span, side: Side, messages: list[Message]) -> str | None:
    """The question that an agent or a chain was given, or the answer that it gave. `messages` are its own."""
    value = _spelled(span.first(f"{side}.value"))
    if listed := at(value, "messages", list):
        with suppress(InputError):  # a chain's state may hold anything
            messages = _messages([at(item, "kwargs", dict, item) for item in listed], "")
    role = "user" if side == "input" else "assistant"
    if said := [text for message in messages if message["role"] == role and (text := text_of(message))]:
        return said[-1]
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return value if isinstance(value, str) else None


def tool_call(span: Span) -> ToolCall:
    name = span.first("gen_ai.tool.name", "tool.name", "traceloop.entity.name") or span.name
    given = span.first("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "input.value")
    arguments = given if given is None or isinstance(_spelled(given), dict) else {"input": given}
    id = span.first("gen_ai.tool.call.id", "tool_call.id", "tool.id")
    return ToolCall.of({"name": str(name), "arguments": arguments, "id": id})


def tool_result(span: Span) -> Any:
    result = span.first("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "output.value")
    return f"error: {span.error}" if result is None and span.error else result


def documents(span: Span) -> list[dict[str, Any]]:
    return [item for item in _list(span, "retrieval.documents", "gen_ai.retrieval.documents") if isinstance(item, dict)]


def _recorded(span: Span, name: str) -> Any:
    """Content is an attribute of the span, or of one of its events."""
    holders = [span.attributes, *(event.attributes for event in span.events)]
    return next((holder[name] for holder in holders if holder.get(name)), None)


def _list(span: Span, *names: str) -> list[Any]:
    """A list that is recorded whole, or as attributes such as NAME.0.role."""
    for name in names:
        if (whole := _spelled(_recorded(span, name))) is None:
            inner = f"{name}."
            whole = _nested(
                {key.removeprefix(inner): value for key, value in span.attributes.items() if key.startswith(inner)}
            )
        if isinstance(whole, str) and whole.startswith(("[{", "[ {", "[\n")):
            fix = "record traces with a higher OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT."
            raise InputError(f'"{name}" is not valid JSON; it may have been cut short.', fix=fix)
        if whole and not isinstance(whole, dict):
            return list(map(_nested, whole)) if isinstance(whole, list) else [{"content": whole}]
    return []


def _nested(value: Any) -> Any:
    """Dotted names as objects, and numbered ones as lists."""
    if not isinstance(value, Mapping) or "role" in value:
        return value
    return _unfolded(value)


def _unfolded(flat: Mapping[str, Any]) -> Any:
    tree: dict[str, Any] = {}
    groups: dict[str, dict[str, Any]] = {}
    for name, value in flat.items():
        head, dot, rest = name.partition(".")
        if dot:
            groups.setdefault(head, {})[rest] = value
        else:
            is_flat_list = isinstance(value, list) and head in ("contents", "tool_calls")
            tree[head] = list(map(_nested, value)) if is_flat_list else value
    tree |= {head: _unfolded(group) for head, group in groups.items()}
    if numbers := sorted(filter(str.isdecimal, tree), key=int):
        return [tree[number] for number in numbers]
    inner = next((tree[name] for name in _NAMED_GROUPS if isinstance(tree.get(name), dict)), None)
    return tree if inner is None else _nested(inner)


def _messages(items: list[Any], usual_role: str) -> list[Message]:
    messages = []
    for item in items:
        message = dict(item) if isinstance(item, dict) else {"content": item}
        message["role"] = message.get("role") or message.pop("type", None) or usual_role
        if (parts := message.pop("contents", None)) and not message.get("content"):
            message["content"] = parts
        elif "content" in message and message["role"] != "tool":
            message["content"] = _parts(message["content"])
        if name := message.pop("function_call_name", None):
            message["tool_calls"] = [{"name": name, "arguments": message.pop("function_call_arguments_json", None)}]
        messages.append(message)
    return read_messages(messages)


def _parts(content: Any) -> Any:
    """Parts may be spelled as JSON. Any other JSON is what was said."""
    parts = _spelled(content)
    known = ("text", "tool_use", "tool_result", "tool_call", "image", "image_url", "thinking")
    are_parts = isinstance(parts, list) and all(
        isinstance(part, dict) and (part.get("type") in known or part.keys() <= {"text", "toolUse", "toolResult"})
        for part in parts
    )
    return parts if are_parts and parts else content


def _spelled(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(InputError):
            return load_json(value)
    return value
