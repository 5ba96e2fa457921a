"""The chat messages that a case holds: its history, its input and its turns."""

from collections.abc import Sequence
from typing import Any

from textgauge.data.conversations import Message, content_text, is_chat, read_messages
from textgauge.errors import InputError, nearest, shown
from textgauge.models.chat import as_text
from textgauge.suites.schema import Locate, MessageEntry, json_values, keys_of, under, validated


def user_message(content: Any) -> Message:
    return {"role": "user", "content": content}


def with_text(message: Message, text: str) -> Message:
    """The message with `text` in place of its own. Its name and its other parts, such as images, stay."""
    content = message["content"]
    others = [part for part in content if not content_text([part])] if isinstance(content, list) else []
    return {**message, "content": [{"type": "text", "text": text}, *others] if others else text}


def read_turn(said: Any, locate: Locate) -> Message:
    """What the user says in a scripted turn."""
    if isinstance(said, str | int | float) and as_text(said).strip():
        return user_message(as_text(said))
    if isinstance(said, list) and said and all(isinstance(part, dict) and "type" in part for part in said):
        return user_message(said)
    fix = 'write text, or a list of parts such as {"type": "text", "text": "Hello."}.'
    raise InputError(f"{shown(said)} is not something that a user can say.", place=locate(()), fix=fix)


def read_history(entries: Sequence[MessageEntry], given: Any, locate: Locate) -> tuple[list[Message], Message | None]:
    """The earlier turns. An input that is a list of messages adds to them, and its last message is returned too."""
    history = _History()
    for at, entry in enumerate(entries):
        history.add(entry, under(locate, "history", at))
    if not is_chat(given):
        return history.messages, None
    for at, written in enumerate(given):
        history.add(validated(MessageEntry, written, under(locate, "input", at)), under(locate, "input", at))
    if history.messages[-1]["role"] != "user":
        raise InputError("the last turn is not the user's.", place=locate(["input"]), fix="end with one that is.")
    return history.messages[:-1], history.messages[-1]


class _History:
    """Providers want an id on each call and on its result, which people do not write."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._unanswered: list[str] = []

    def add(self, entry: MessageEntry, locate: Locate) -> None:
        for key in entry.model_extra or ():
            if close := nearest(key, keys_of(MessageEntry)):
                raise InputError(f'there is no key "{key}".', place=locate([key]), fix=f'did you mean "{close}"?')
        (written,) = json_values([entry.model_dump(exclude_none=True)], locate)
        try:
            messages = read_messages([written])
        except InputError as error:
            raise InputError(error.cause.removeprefix("message 1: "), place=locate(()), fix=error.fix) from None
        for message in messages:
            if message["content"] is None and "tool_calls" not in message:
                raise InputError('"content" is missing.', place=locate(()), fix="add it.")
            for number, call in enumerate(message.get("tool_calls", ())):
                call["id"] = call_id = call["id"] or f"history_{len(self.messages)}_{number}"
                self._unanswered.append(call_id)
            if message["role"] == "tool":
                message["tool_call_id"] = self._answered(message.get("tool_call_id"), locate)
            self.messages.append(message)

    def _answered(self, written: object, locate: Locate) -> str:
        call = next(iter(self._unanswered), None) if written is None else str(written)
        if call not in self._unanswered:
            fix = "put the assistant's message with the call before it, and give the two the same id."
            raise InputError("this result of a tool answers no call.", place=locate(()), fix=fix)
        self._unanswered.remove(call)
        return call
