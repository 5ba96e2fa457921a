"""Between textgauge's messages and pydantic-ai's. Only a provider that is making calls imports this."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic_ai import messages as theirs
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from textgauge.data.conversations import Message, ToolCall, content_text, hosted_steps, text_of
from textgauge.data.finish_reasons import ending
from textgauge.models.chat import Reply
from textgauge.models.providers.wire.base import NO_TEXT, native_of, read_calls, reply_message
from textgauge.models.providers.wire.parts import inline_data, is_reasoning, parts_of

_ORIGIN = {"kind", "parts", "model_name", "provider_name", "provider_url", "canonical_system"}
_NO_ARGUMENTS = {"type": "object", "properties": {}}


def messages_for(messages: Sequence[Message], api: str) -> list[theirs.ModelMessage]:
    converted: list[theirs.ModelMessage] = []
    tools: dict[str | None, str] = {}
    for message in messages:
        if message["role"] == "assistant":
            calls = list(map(ToolCall.of, message.get("tool_calls") or ()))
            tools |= {call.id: call.name for call in calls}
            converted.append(_response(message, calls, api))
        elif converted and isinstance(converted[-1], theirs.ModelRequest):
            converted[-1].parts = [*converted[-1].parts, _request_part(message, tools)]
        else:
            converted.append(theirs.ModelRequest([_request_part(message, tools)]))
    return converted


def _response(message: Message, calls: Sequence[ToolCall], api: str) -> theirs.ModelMessage:
    if native := native_of(message, api):
        return theirs.ModelMessagesTypeAdapter.validate_python([native])[0]
    text = content_text(parts_of(message, named=True))
    parts: list[theirs.ModelResponsePart] = [theirs.TextPart(text)] if text else []
    parts += [theirs.ToolCallPart(call.name, call.arguments, str(call.id)) for call in calls]
    return theirs.ModelResponse(parts)


def _request_part(message: Message, tools: Mapping[str | None, str]) -> theirs.ModelRequestPart:
    if message["role"] in ("system", "developer"):
        return theirs.SystemPromptPart(text_of(message))
    pieces = list(_pieces(message))
    content = "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else pieces
    if message["role"] != "tool":
        return theirs.UserPromptPart(content)
    name = tools.get(message["tool_call_id"]) or message.get("name") or "tool"
    return theirs.ToolReturnPart(
        name, content, str(message["tool_call_id"]), outcome="failed" if message.get("is_error") else "success"
    )


def _pieces(message: Message) -> Iterator[Any]:
    for part in parts_of(message, named=True):
        if inline := inline_data(part):
            yield theirs.BinaryContent(base64.b64decode(inline[1]), media_type=inline[0])
        elif not is_reasoning(part):
            yield part["text"]


def parameters_for(tools: Sequence[Mapping[str, Any]], schema: dict[str, Any] | None) -> ModelRequestParameters:
    definitions = [
        ToolDefinition(
            name=function["name"],
            description=function.get("description"),
            parameters_json_schema=function.get("parameters") or _NO_ARGUMENTS,
            strict=function.get("strict", False),
        )
        for function in (tool["function"] for tool in tools)
    ]
    if schema is None:
        return ModelRequestParameters(function_tools=definitions)
    described = OutputObjectDefinition(schema, name="reply")
    return ModelRequestParameters(function_tools=definitions, output_mode="native", output_object=described)


def reply_from(response: theirs.ModelResponse, api: str, extras: Mapping[str, Any]) -> Reply:
    parts, usage = response.parts, response.usage
    text = "".join(part.content for part in parts if isinstance(part, theirs.TextPart))
    made = (part for part in parts if isinstance(part, theirs.ToolCallPart))
    calls = read_calls({"name": part.tool_name, "arguments": part.args or {}, "id": part.tool_call_id} for part in made)
    thoughts = [part.content for part in parts if isinstance(part, theirs.ThinkingPart)]
    own_reason = (response.provider_details or {}).get("finish_reason")
    reason = own_reason if response.finish_reason in ("error", None) else response.finish_reason
    status, error = ending(reason, calls_tools=bool(calls))
    if status == "complete" and not parts:
        status, error = NO_TEXT
    (whole,) = theirs.ModelMessagesTypeAdapter.dump_python([response], mode="json", exclude_none=True)
    messages = reply_message(text, calls, api, {name: value for name, value in whole.items() if name in _ORIGIN})
    sent, received = (usage.input_tokens, usage.output_tokens) if usage.input_tokens else (None, None)
    reply = Reply(text, status, error, sent, received, tool_calls=calls, messages=messages, extras=extras)
    reply = reply.with_reasoning(thoughts, hidden=bool(thoughts or usage.output_reasoning_tokens))
    return reply.after_hosted(hosted_steps(list(_hosted_blocks(whole["parts"]))))


def _hosted_blocks(parts: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    for part in parts:
        if part["part_kind"] == "builtin-tool-call":
            call = {"name": part["tool_name"], "arguments": part.get("args"), "id": part["tool_call_id"]}
            yield {"type": "server_tool_use", **call}
        elif part["part_kind"] == "builtin-tool-return":
            yield {"type": "server_tool_result", "tool_use_id": part["tool_call_id"], "content": part.get("content")}
