"""What came of asking one case: a reply, or the replies of several steps and turns as one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar

from textgauge.data.conversations import Message
from textgauge.models.chat import Reply

Amount = TypeVar("Amount", int, float)

STOPS = ("max_steps", "tool_results", "simulated_user")  # the keys of a suite under which a conversation ends early


class Stop(TypedDict):
    """Why a conversation ended early, as a check's entry. It never passes."""

    check: str
    passed: bool | None  # False if the system is at fault, and None for an error
    reason: str


class UserRecord(TypedDict):
    """Of a simulated user. Its cost is not the system's."""

    model: str
    goal: str
    ended: str | None  # by the "user", at "max_turns", or None where something else stopped it
    last_words: str | None  # said as it left, and so not answered
    cost: float | None


@dataclass(frozen=True, slots=True)
class Exchange:
    """One turn of the user, and all that the system did in answer."""

    message: Message
    reply: Reply


@dataclass(frozen=True, slots=True)
class Conversation:
    reply: Reply  # of the whole
    exchanges: Sequence[Exchange] = ()  # where the case has turns
    stop: Stop | None = None
    user: UserRecord | None = None

    @staticmethod
    def of_turns(exchanges: Sequence[Exchange], stop: Stop | None, user: UserRecord | None) -> "Conversation":
        """The reply's messages start after the first turn of the user, which is the case's input."""
        if not exchanges:
            return Conversation(Reply(status="failed", error=stop["reason"] if stop else None), user=user)
        messages = [message for exchange in exchanges for message in (exchange.message, *exchange.reply.messages)]
        return Conversation(joined([exchange.reply for exchange in exchanges], messages[1:]), exchanges, stop, user)


def joined(replies: Sequence[Reply], messages: Sequence[Message], more_seconds: float = 0.0) -> Reply:
    """One reply for several: the last answer, every tool call, and the sums."""
    last = replies[-1]
    answered = [reply for reply in replies if reply.status != "failed" or reply.input_tokens is not None]
    latency = total([reply.latency for reply in answered])
    return Reply(
        last.text,
        last.status,
        last.error,
        input_tokens=total([reply.input_tokens for reply in answered]),
        output_tokens=total([reply.output_tokens for reply in answered]),
        context=_latest(reply.context for reply in replies),
        retrieved_ids=_latest(reply.retrieved_ids for reply in replies),
        latency=None if latency is None else latency + more_seconds,
        cached=all(reply.cached for reply in replies),
        redacted=any(reply.redacted for reply in replies),
        served_by=last.served_by,
        reasoning="\n\n".join(reply.reasoning for reply in replies if reply.reasoning) or None,
        tool_calls=tuple(call for reply in replies for call in reply.tool_calls),
        messages=tuple(messages),
        cost=total([reply.cost for reply in answered]),
        extras={name: value for reply in replies for name, value in reply.extras.items()},
    )


def total(amounts: Sequence[Amount | None]) -> Amount | None:
    """Unknown if any of them is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known and len(known) == len(amounts) else None


def _latest(values: Iterable[Any]) -> Any:
    return next((value for value in reversed(list(values)) if value is not None), None)
