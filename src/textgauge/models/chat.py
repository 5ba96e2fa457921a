"""What goes to a model and what comes back, and the protocol that every provider follows."""

import dataclasses
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from textgauge.core.options import option, options_of
from textgauge.core.spec import write_value
from textgauge.data.conversations import Message, ToolCall, text_of, tool_calls_in
from textgauge.data.finish_reasons import ONLY_REASONING, Ending, Status
from textgauge.data.logs import Outcome
from textgauge.errors import InputError, suggest
from textgauge.models.privacy import is_secret_name

if TYPE_CHECKING:
    from typing import TypedDict

    from textgauge.data.conversations import CallRecord

    class ReplyRecord(TypedDict, total=False):
        """A `Reply` as it is stored, without the fields that are None."""

        text: str
        status: Status
        error: str
        input_tokens: int
        output_tokens: int
        context: Any
        retrieved_ids: Any
        latency: float
        cached: bool
        redacted: bool
        served_by: str
        reasoning: str
        tool_calls: list[CallRecord]
        messages: list[Message]
        cost: float
        extras: Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    # A JSON Schema for the reply. Some servers ignore it without a word, so the caller still validates.
    schema: Mapping[str, Any] | None = None
    repeat: int = 0  # requests that differ only in this are asked and cached apart
    fields: Mapping[str, Any] = field(default_factory=dict)  # for the body of an application's request
    data: Any = None  # what a function or an application gets, where the one message only spells it as JSON
    tools: Sequence[Mapping[str, Any]] = ()  # that the model may call, in OpenAI's shape

    @classmethod
    def of(cls, prompt: str, *, schema: Mapping[str, Any] | None = None, repeat: int = 0) -> Self:
        return cls([{"role": "user", "content": prompt}], schema, repeat)

    @property
    def last_turn(self) -> Any:
        return self.messages[-1]["content"] if self.data is None else self.data


@dataclass(frozen=True)
class Reply:
    """What a model or an application gave back. Only a complete reply is an answer.

    Args:
        text: The answer, or as much of it as arrived.
        status: "complete", "truncated", "refused" or "failed". A reply that only calls tools is complete.
        error: Why it is not complete.
        input_tokens, output_tokens: The tokens that were read and written, if known.
        context, retrieved_ids: The passages that an application retrieved, and their ids.
        latency: The seconds that the answered attempt took.
        cached: Whether it came from the cache.
        redacted: Whether it held a key, which is now hidden.
        served_by: The model that answered, as the server names it.
        reasoning: Reasoning that came apart from the text.
        tool_calls: Every call that was made, in order.
        messages: What it added to the conversation, in OpenAI's shape. By default, one message with its text and calls.
        cost: What its calls cost, if known.
        extras: Whatever else was returned.

    >>> Reply("Paris", input_tokens=9, output_tokens=1).messages
    ({'role': 'assistant', 'content': 'Paris'},)
    """

    text: str = ""
    status: Status = "complete"
    error: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    context: Any = None
    retrieved_ids: Any = None
    latency: float | None = None  # seconds, of the attempt that was answered
    cached: bool = False
    redacted: bool = False  # it held a key, which is now hidden
    served_by: str | None = None  # the model that answered, as a compatible server names it
    reasoning: str | None = None  # that came apart from the text
    tool_calls: tuple[ToolCall, ...] = ()  # every call made, in order
    messages: tuple[Message, ...] = ()  # that it adds to the conversation, in OpenAI's shape
    cost: float | None = None  # cached or not: as the application reports it, or else at the model's prices
    extras: Mapping[str, Any] = field(default_factory=dict)  # whatever else was returned

    def __post_init__(self) -> None:
        if not self.messages and (self.text or self.tool_calls):
            object.__setattr__(self, "messages", (assistant_message(self.text, self.tool_calls),))

    def to_dict(self) -> "ReplyRecord":
        """As JSON values, which `from_dict` reads back. What follows from the other fields is left out."""
        values = cast("ReplyRecord", {name: value for name, value in vars(self).items() if value is not None})
        values["tool_calls"] = [call.to_dict() for call in self.tool_calls]
        values["messages"] = list(self.messages)
        if self.messages == (assistant_message(self.text, self.tool_calls),) and (self.text or self.tool_calls):
            del values["messages"]
        return values

    @classmethod
    def from_dict(cls, values: "ReplyRecord") -> Self:
        calls = tuple(ToolCall(**call) for call in values.get("tool_calls", ()))
        fields: dict[str, Any] = {**values, "tool_calls": calls, "messages": tuple(values.get("messages", ()))}
        return cls(**fields)

    @property
    def complete(self) -> bool:
        return self.status == "complete"

    def ended(self, ending: Ending) -> Self:
        """A bad ending makes it no answer. A good one does not undo another fault."""
        return dataclasses.replace(self, status=ending.status, error=ending.error) if ending.error else self

    def with_reasoning(self, pieces: Iterable[object], *, hidden: bool = False) -> Self:
        """Beside reasoning, even if the server keeps it `hidden`, an empty text is no answer."""
        reasoning = "".join(piece for piece in pieces if isinstance(piece, str)).strip() or None
        if self.complete and (reasoning or hidden) and not self.text.strip() and not self.tool_calls:
            return dataclasses.replace(self, status="failed", error=ONLY_REASONING, reasoning=reasoning)
        return self if reasoning == self.reasoning else dataclasses.replace(self, reasoning=reasoning)

    def after_hosted(self, steps: Sequence[Message]) -> Self:
        """With the calls and results of the tools that the provider ran on its way to this reply."""
        if not steps:
            return self
        messages = (*(step | {"hosted": True} for step in steps), *self.messages)
        return dataclasses.replace(self, messages=messages, tool_calls=(*tool_calls_in(steps), *self.tool_calls))

    @property
    def function_calls(self) -> Sequence[ToolCall]:
        """Its calls, but for those of the provider's own tools."""
        if not any(message.get("hosted") for message in self.messages):
            return self.tool_calls
        return tool_calls_in([message for message in self.messages if not message.get("hosted")])

    def without_echo(self, asked: Sequence[Message]) -> Self:
        """Applications often return the whole conversation. What came up to the question is not this reply's."""
        users = [index for index, message in enumerate(self.messages) if message["role"] == "user"]
        questions = [text_of(message) for message in asked if message["role"] == "user"]
        if not users or not questions:
            return self
        said = [text_of(self.messages[index]) for index in users]
        repeats = [index for index, text in zip(users, said, strict=True) if text == questions[-1]]
        if 1 < len(questions) <= len(said) and said[: len(questions) - 1] == questions[:-1]:
            end = users[len(questions) - 1] + 1
        elif repeats:
            end = repeats[0] + 1
        elif self.messages[0]["role"] not in ("assistant", "tool"):  # it has put the question in a prompt of its own
            end = users[: len(questions)][-1] + 1
        else:
            return self
        echo, added = self.messages[:end], self.messages[end:]
        extras = self.extras if list(echo) == list(asked) else {**self.extras, "prompt_messages": list(echo)}
        return dataclasses.replace(self, messages=added, tool_calls=tuple(tool_calls_in(added)), extras=extras)


def assistant_message(text: str, calls: Sequence[ToolCall] = ()) -> Message:
    if not calls:
        return {"role": "assistant", "content": text}
    return {"role": "assistant", "content": text or None, "tool_calls": [call.to_openai() for call in calls]}


@dataclass(frozen=True, kw_only=True)
class Options:
    """What follows the model's name in a spec. Those with the role "speed" never change a reply."""

    input_price: float | None = option(None, "The price of a million input tokens.", low=0, role="speed")
    output_price: float | None = option(None, "The price of a million output tokens.", low=0, role="speed")

    def __post_init__(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise InputError("a cost needs both prices.", place="model", fix="give input_price and output_price.")

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6

    def chosen(self) -> dict[str, Any]:
        """The options that can change a reply, where the user set them."""
        cls: type = type(self)
        values = ((option, getattr(self, option.name)) for option in options_of(cls).values())
        return {option.name: value for option, value in values if option.role == "score" and value != option.default}


class Provider(ABC):
    """One attempt at one request. Retries, limits and the cache are the client's business.

    A provider of your own sets `scheme` and writes `send`. An entry point in the group `textgauge.providers` names it.

    Args:
        name: What follows the scheme in a spec.
        options: The spec's options, as an instance of `options_class`.

    >>> class Echo(Provider):
    ...     scheme = "echo"
    ...     async def send(self, payload, timeout):
    ...         return Reply(payload["messages"][-1]["content"])
    >>> Echo.from_spec("small", {}).signature
    'echo:small'
    """

    scheme: ClassVar[str]  # as its spec starts
    options_class: ClassVar[type[Options]] = Options
    # Code that can change behind the same name is cached only under a version that the user gives.
    is_application: ClassVar[bool] = False
    # A server other than the vendor's can put another model behind the same name.
    is_third_party: bool = False
    takes_limit: ClassVar[bool] = False  # whether `limited` bounds a reply's tokens
    takes_tools: ClassVar[bool] = False  # a request with tools is otherwise refused before any call
    takes_batches: ClassVar[bool] = False  # whether it has `batch_line` and `batch_reply`
    is_local: ClassVar[bool] = False  # it runs in this process, at no price
    can_be_cancelled: bool = True  # if not, an attempt that timed out may still be running, and is not made again
    options: Options
    fields_sent: frozenset[str] = frozenset()  # of `Request.fields`
    secrets: Sequence[str] = ()  # to be kept out of whatever is stored or shown

    def __init__(self, name: str, options: Options) -> None:
        self.name = name
        self.options = options

    @classmethod
    def from_spec(cls, name: str, options: Mapping[str, object]) -> Self:
        return cls(name, read_options(cls.options_class, options))

    @property
    def signature(self) -> str:
        """The endpoint, the model and the settings, as a spec without secrets."""
        return write_signature(f"{self.scheme}:{self.name}", self.options.chosen())

    @property
    def surroundings(self) -> Sequence[str]:
        """What can change a reply, but is in neither the signature nor the payload. It goes into the cache's key."""
        return ()

    @property
    def pairings(self) -> Sequence[tuple[str, str]]:
        """Each secret that the spec itself sends somewhere: its variable or file, and the address."""
        return ()

    @property
    def chosen_address(self) -> str | None:
        """Where requests go, if the spec chose that. The vendor's address and the environment's are the user's."""
        return None

    @property
    def files(self) -> Sequence[str]:
        """Those of the spec whose content goes into requests."""
        return ()

    def listing(self, timeout: float) -> str | None:
        """What a third party's server says of the model without a paid call, or None if it cannot be asked."""
        return None

    def limit(self, payload: Any) -> int | None:
        """The most tokens that the payload allows its reply."""
        return None

    def limited(self, payload: Any, limit: int) -> Any:
        """The payload with another limit on its reply."""
        return payload

    def payload(self, request: Request) -> Any:
        """What is sent, as JSON values. It goes into the cache's key. Raise `InputError` if it cannot be built."""
        return {"messages": list(request.messages), "schema": request.schema, "tools": list(request.tools)}

    @abstractmethod
    async def send(self, payload: Any, timeout: float) -> Reply:
        """Raise `CallError` when no reply comes, and `ModelError` when no other request can succeed either."""

    def batch_line(self, key: str, payload: Any) -> Mapping[str, object]:
        """The request as a line of a batch file, in the provider's own shape."""
        raise NotImplementedError

    def batch_reply(self, outcome: Outcome, payload: Any) -> Reply:
        """Raise `CallError` where the batch has no reply."""
        raise NotImplementedError

    async def open(self) -> None:  # noqa: B027
        """Get ready for `send`, outside any time limit. It is not called when the cache has every reply."""

    async def close(self) -> None:  # noqa: B027
        """Let go of what `open` took."""

    def concurrency(self, allowed: int) -> int:
        return allowed


def write_signature(head: str, options: Mapping[str, object]) -> str:
    return ",".join([head, *(f"{key}={write_value(value)}" for key, value in options.items())])


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def token_count(value: object) -> int | None:
    return value if type(value) is int and value >= 0 else None


def token_counts(sent: object, received: object, total: object) -> tuple[int | None, int | None]:
    """Input and output tokens. Some routes count reasoning in the total alone, and it is billed as output.

    >>> token_counts(10, 5, 900), token_counts(None, 5, 15), token_counts(10, 5, None)
    ((10, 890), (10, 5), (10, 5))
    """
    inputs, outputs, both = map(token_count, (sent, received, total))
    if not both:
        return inputs, outputs
    if inputs is None:
        inputs = 0 if outputs is None else max(both - outputs, 0)
    return inputs, max(outputs or 0, both - inputs)


SomeOptions = TypeVar("SomeOptions", bound=Options)


def read_options(cls: type[SomeOptions], given: Mapping[str, object]) -> SomeOptions:
    known = options_of(cast(type, cls))
    values: dict[str, Any] = {}
    for key, value in given.items():
        name = key.lower().replace("-", "_")
        if name not in known and is_secret_name(name):
            fix = "set an environment variable, and name it in api_key_env (for an application, in headers)."
            raise InputError("a key does not belong in a model's spec.", place="model", fix=fix)
        if name not in known:
            raise InputError(f'there is no option "{key}".', place="model", fix=suggest(key, known))
        if name in values:
            raise InputError(f'"{name}" is given twice.', place="model", fix="keep one of them.")
        values[name] = known[name].convert(value, "model")
    return cls(**values)
