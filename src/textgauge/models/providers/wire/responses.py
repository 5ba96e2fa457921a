"""OpenAI's Responses API."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from textgauge.data.conversations import Message, content_text, hosted_steps
from textgauge.data.finish_reasons import ending, refusal
from textgauge.models.chat import Reply, Request, token_counts
from textgauge.models.faults import brief, cut_stream
from textgauge.models.providers.wire.base import (
    NO_TEXT,
    ChatOptions,
    Wire,
    function_of,
    is_plain,
    native_of,
    read_calls,
    reply_message,
    rest_of,
    with_ids,
)
from textgauge.models.providers.wire.parts import chat_part, is_reasoning, parts_of

_API = "responses"
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Wire):
    path = "/responses"
    prompt_fields = ("input",)
    limit_field = "max_output_tokens"

    def body(self, request: Request, options: ChatOptions) -> dict[str, Any]:
        described = {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": True}
        return {
            "input": [item for message in with_ids(request.messages) for item in _items(message)],
            "temperature": options.temperature,
            "top_p": options.top_p,
            "reasoning": {"effort": options.effort} if options.effort else None,
            "max_output_tokens": options.max_tokens,
            "store": False,  # this API keeps every request unless told not to
            "text": {"format": described} if request.schema and options.structured else None,
            "tools": list(map(_tool, request.tools)) or None,
            "include": ["reasoning.encrypted_content"] if request.tools else None,
        }

    def read(self, body: Any) -> Reply:
        items, usage = body["output"], body.get("usage") or {}
        said = [item for item in items if item["type"] == "message"]
        calls = read_calls(item for item in items if item["type"] == "function_call")
        answers = [item for item in said if item.get("phase") == "final_answer"] or said
        text = "".join(part["text"] for item in answers for part in item["content"] if part["type"] == "output_text")
        reason = (body.get("incomplete_details") or {}).get("reason") or body.get("status") or "completed"
        status, error = ending(reason)
        thoughts = [item for item in items if item["type"] == "reasoning"]
        if refusals := [part["refusal"] for item in said for part in item["content"] if part["type"] == "refusal"]:
            status, error = refusal(" ".join(refusals))
        elif body.get("error"):
            status, error = "failed", f"the reply is an error: {brief(str(body['error']))}"
        elif status == "complete" and not (said or calls or thoughts):
            status, error = NO_TEXT
        tokens = token_counts(usage.get("input_tokens"), usage.get("output_tokens"), usage.get("total_tokens"))
        extras = rest_of(body, "output", "tools", "instructions")  # the last two only repeat the request
        messages = reply_message(text, calls, _API, items)
        reply = Reply(text, status, error, *tokens, tool_calls=calls, messages=messages, extras=extras)
        pieces = (part.get("text") for item in thoughts for part in item.get("content") or item.get("summary") or ())
        return reply.with_reasoning(pieces, hidden=bool(thoughts)).after_hosted(hosted_steps(items))

    def join(self, events: Sequence[Any]) -> dict[str, Any]:
        """The last event has the whole answer, though some servers leave its items to the events before."""
        ends = [event["response"] for event in events if event["type"] in _LAST_EVENTS]
        if not ends:
            raise cut_stream()
        items = [event["item"] for event in events if event["type"] == "response.output_item.done"]
        return {**ends[-1], "output": ends[-1].get("output") or items}


def _items(message: Message) -> Iterator[Mapping[str, Any]]:
    role, content = message["role"], message.get("content")
    if is_plain(message):
        yield message
    elif native := native_of(message, _API):
        # Nothing is stored, so the server knows an item only by its content.
        for item in native:
            if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content"):
                yield item
    elif role == "tool":
        output = content if isinstance(content, str) else list(map(_part, parts_of(message))) or ""
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": output}
    else:
        parts = [part for part in parts_of(message, named=True) if not is_reasoning(part)]
        if role != "assistant":
            yield {"role": role, "content": list(map(_part, parts))}
        elif parts:
            yield {"role": role, "content": content_text(parts)}
        for call in message.get("tool_calls") or ():
            yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    part = chat_part(part)
    if part.get("type") == "text":
        return {"type": "input_text", "text": part["text"]}
    if part.get("type") == "image_url":
        image = part["image_url"]
        return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
    return {"type": "input_file", **part["file"]} if part.get("type") == "file" else part


def _tool(tool: Mapping[str, Any]) -> Mapping[str, Any]:
    """Here a tool is strict unless it says otherwise, which would make its optional arguments required."""
    function = function_of(tool)
    return tool if function is None else {"type": "function", "parameters": None, "strict": False, **function}
