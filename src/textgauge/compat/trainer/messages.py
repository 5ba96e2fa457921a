"""The text in chat messages."""

from collections.abc import Mapping
from typing import Any

from textgauge.errors import InputError, shown


def _messages(value: Any) -> list[Mapping[str, Any]] | None:
    listed = value if isinstance(value, list | tuple) else [value]
    is_chat = listed and all(isinstance(each, Mapping) and ("role" in each or "content" in each) for each in listed)
    return list(listed) if is_chat else None


def _text(message: Mapping[str, Any]) -> str:
    """A message that only calls tools has no text. Of several parts, those that are text count."""
    content = message.get("content")
    if isinstance(content, str) or (content is None and ("content" in message or "tool_calls" in message)):
        return content or ""
    if isinstance(content, list) and all(isinstance(part, Mapping) for part in content):
        return "".join(part.get("text") or "" for part in content if part.get("type", "text") == "text")
    fix = 'give {"role": ..., "content": TEXT}, or a list of {"type": "text", "text": TEXT} as the content.'
    raise InputError(f"{shown(message)} has no text.", place="chat message", fix=fix)


def reply_of(value: Any) -> Any:
    """The assistant's last message. What is not chat is left as it is.

    >>> reply_of([{"role": "assistant", "content": "Paris"}, {"role": "tool", "content": "ok"}])
    'Paris'
    """
    if (messages := _messages(value)) is None:
        return value
    for message in reversed(messages):
        if message.get("role", "assistant") == "assistant":
            return _text(message)
    fix = "pass the completions first, then the references; prompts go by keyword."
    raise InputError(f"{shown(value)} has no message of the assistant.", place="chat messages", fix=fix)


def question_of(prompt: Any) -> Any:
    """A lone message's text, or else the whole conversation with its roles."""
    if (messages := _messages(prompt)) is None:
        return prompt
    if len(messages) == 1:
        return _text(messages[0])
    return "\n\n".join(f"{message.get('role', 'user')}: {_text(message)}" for message in messages)
