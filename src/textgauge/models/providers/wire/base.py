"""What the chat APIs share: their settings, and the conversation made ready to be spelled in any of them.

Messages are kept in OpenAI's shape. What an API must get back and that shape has no place for, such as signed thinking,
is kept in the message under `native`, by the API's name. Only that API is sent it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from textgauge.core.options import option
from textgauge.data.conversations import Message, ToolCall
from textgauge.data.finish_reasons import Ending
from textgauge.errors import InputError
from textgauge.models.chat import Options, Reply, Request, assistant_message
from textgauge.models.faults import CallError

NO_TEXT = Ending("failed", "the reply holds no finished text")


@dataclass(frozen=True, kw_only=True)
class ChatOptions(Options):
    max_tokens: int | None = option(None, "The most tokens in a reply.", low=1)
    temperature: float | None = option(None, "The sampling temperature.", low=0)
    top_p: float | None = option(None, "Sample from this share of the probability.", low=0, high=1)
    stop: tuple[str, ...] | str | None = option(None, "Text that ends the reply.")
    effort: str | None = option(None, "How hard a reasoning model thinks.")
    structured: bool = option(True, "Send the schema of a reply, where there is one.")
    extra: str | None = option(None, "More fields for the request: a JSON object, or a file with one.")

    @property
    def stops(self) -> list[str] | None:
        if self.stop is None:
            return None
        return [self.stop] if isinstance(self.stop, str) else list(self.stop)


class Wire(ABC):
    path: ClassVar[str]  # after the server's address
    prompt_fields: ClassVar[tuple[str, ...]]  # of the body, which hold the conversation
    stream_fields: ClassVar[Mapping[str, Any]] = {"stream": True}
    limit_field: str  # that bounds a reply's tokens

    @abstractmethod
    def body(self, request: Request, options: ChatOptions) -> dict[str, Any]:
        """Without the model's name. A field that is None is not sent."""

    @abstractmethod
    def read(self, body: Any) -> Reply: ...

    @abstractmethod
    def join(self, events: Sequence[Any]) -> dict[str, Any]:
        """The answer that these events of a stream add up to. Raise `cut_stream()` if it has no end."""


def without_unset(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def rest_of(fields: Mapping[str, Any], *read: str) -> dict[str, Any]:
    """For a reply's extras: the fields that were not read, and that say something."""
    return {name: value for name, value in fields.items() if name not in read and value not in (None, [], {})}


def is_plain(message: Message) -> bool:
    return len(message) == 2 and isinstance(message.get("content"), str) and message["role"] != "tool"


def read_calls(given: Iterable[Any]) -> tuple[ToolCall, ...]:
    try:
        return tuple(map(ToolCall.of, given))
    except InputError as error:
        raise CallError(f"the reply cannot be read: {error.cause}", "request", billed=True) from None


def reply_message(text: str, calls: Sequence[ToolCall], api: str, native: Any) -> tuple[Message, ...]:
    message = assistant_message(text, calls)
    if native:
        message["native"] = {api: native}
    return (message,)


def native_of(message: Message, api: str) -> Any:
    native = message.get("native")
    return native.get(api) if isinstance(native, Mapping) else None


def with_ids(messages: Sequence[Message]) -> Iterable[Message]:
    """Every API ties a result to its call by an id. Where a history has none, they go by name and then by order.

    The steps of a provider's own tools are left out: it gets them back in the message after them, as it wrote them.
    """
    waiting: list[ToolCall] = []
    for number, message in enumerate(messages):
        if message.get("hosted"):
            continue
        if message.get("tool_calls"):
            calls = enumerate(map(ToolCall.of, message["tool_calls"]))
            # Mistral takes only ids of nine letters and digits.
            waiting = [ToolCall(call.name, call.arguments, call.id or f"c{number:05}{n:03}") for n, call in calls]
            message = {**message, "tool_calls": [call.to_openai() for call in waiting]}
        elif message["role"] == "tool":
            given = message.get("tool_call_id")
            if given:
                answered = [call for call in waiting if call.id == given]
            else:
                answered = [call for call in waiting if call.name == message.get("name")] or waiting
            if answered:
                message = {**message, "tool_call_id": answered[0].id}
                waiting.remove(answered[0])
            elif not given:
                fix = "put the assistant's message with that call before it."
                raise InputError(f"message {number + 1} is a tool's result, but answers no call.", fix=fix)
        yield message


def function_of(tool: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """A tool's name, description and parameters, or None for a tool that is the provider's own."""
    function = tool.get("function")
    return function if isinstance(function, Mapping) else None
