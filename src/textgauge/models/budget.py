"""What a run has spent, and whether its caps allow another call."""

import asyncio
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from typing_extensions import TypedDict

from textgauge.data.conversations import Message, attachments, text_of
from textgauge.errors import counted
from textgauge.models.chat import Options, Provider, Reply, Request
from textgauge.models.faults import BudgetError, StoppedError
from textgauge.models.journal import Journal
from textgauge.models.policy import Policy

_BYTES_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 4  # the role and the marks around it
_TEMPLATE_TOKENS = 64  # what a server may add to a prompt, until its first reply shows how much it does
_ATTACHMENT_TOKENS = 1500  # of a large image
_USUAL_REPLY_TOKENS = 256
LONG_REPLY_TOKENS = 4096  # set aside for a reply that has no limit
_ROUNDING = 1 + 1e-9
_COUNTS = ("calls", "cached", "input_tokens", "output_tokens")


def guess_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


def _written(message: Message) -> str:
    """A message as a model reads it, roughly. The bytes of an image or a file say nothing of its tokens."""
    content = message.get("content")
    if isinstance(content, str) and "tool_calls" not in message:
        return content
    calls = json.dumps(message["tool_calls"], ensure_ascii=False) if message.get("tool_calls") else ""
    return text_of(message) + calls + "x" * (_ATTACHMENT_TOKENS * _BYTES_PER_TOKEN * len(attachments(message)))


def guess_input_tokens(request: Request) -> int:
    tokens = sum(guess_tokens(_written(message)) + _TOKENS_PER_MESSAGE for message in request.messages)
    return tokens + guess_tokens(json.dumps(request.tools)) if request.tools else tokens


def most_input_tokens(request: Request) -> int:
    """No token is shorter than a byte."""
    texts = [*map(_written, request.messages), *(json.dumps(part) for part in (request.schema, request.tools) if part)]
    return sum(len(text.encode(errors="replace")) for text in texts) + _TOKENS_PER_MESSAGE * len(request.messages)


def tokens_of(request: Request, reply: Reply) -> tuple[int, int]:
    """A call's input and output tokens, guessed where the reply does not tell."""
    sent = guess_input_tokens(request) if reply.input_tokens is None else reply.input_tokens
    if reply.output_tokens is not None:
        return sent, reply.output_tokens
    return sent, guess_tokens(reply.text + "".join(map(str, reply.tool_calls)))


def priced(request: Request, reply: Reply, options: Options) -> Reply:
    """With its cost. Prices are applied as a reply is handed over, since they may have changed since it was stored."""
    if reply.cost is not None or options.input_price is None:
        return reply
    if reply.status == "failed" and reply.input_tokens is None:  # nothing arrived
        return reply
    return replace(reply, cost=options.cost(*tokens_of(request, reply)))


def stand_in(tokens: int, number: int) -> Reply:
    """For an estimate: a reply of about this length that no other equals."""
    return Reply(f"{number} ".ljust(tokens * _BYTES_PER_TOKEN, "x"))


class UsageRecord(TypedDict):
    calls: int
    cached: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    estimated: bool


@dataclass
class Usage:
    calls: int = 0  # attempts, so retries too
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    estimated: bool = False  # some counts are guessed from the length of the text

    def count(self, request: Request, reply: Reply, options: Options) -> tuple[int, int]:
        """Add a reply's input and output tokens, and return them."""
        sent, received = tokens_of(request, reply)
        cost = options.cost(sent, received) if reply.cost is None else reply.cost
        self.add(sent, received, cost, estimated=reply.input_tokens is None or reply.output_tokens is None)
        return sent, received

    def add(self, sent: int, received: int, cost: float | None, *, estimated: bool) -> None:
        self.input_tokens += sent
        self.output_tokens += received
        self.estimated |= estimated
        if cost is not None:
            self.cost = (self.cost or 0) + cost

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.calls + other.calls,
            self.cached + other.cached,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            sum(costs) if costs else None,
            self.estimated or other.estimated,
        )

    def to_dict(self) -> UsageRecord:
        return cast(UsageRecord, dict(vars(self)))


def estimate(requests: Sequence[Request], known: Sequence[Reply], options: Options) -> Usage:
    """What `requests` would take. Their replies are as long as the `known` ones, else as long as is allowed."""
    lengths = [reply.output_tokens for reply in known if reply.output_tokens is not None]
    allowed = getattr(options, "max_tokens", None) or getattr(options, "max_completion_tokens", None)
    reply_tokens = sum(lengths) / len(lengths) if lengths else allowed or _USUAL_REPLY_TOKENS
    tokens = sum(map(guess_input_tokens, requests)), round(reply_tokens * len(requests))
    return Usage(len(requests), len(known), *tokens, options.cost(*tokens), estimated=True)


@dataclass
class Bill:
    """What one model's replies in a run cost, whether the run paid for them or found them stored."""

    replies: int = 0
    cost: float = 0.0
    unpriced: int = 0
    unpriced_calls: int = 0  # those of the unpriced that the run paid for

    def add(self, reply: Reply) -> None:
        if reply.cost is not None or reply.status != "failed":
            self.replies += 1
            self.cost += reply.cost or 0
            self.unpriced += reply.cost is None
            self.unpriced_calls += reply.cost is None and not reply.cached


class Call(NamedTuple):
    model: str
    request: Request
    options: Options
    limit: int | None  # on the reply's tokens, where the model takes one


@dataclass(frozen=True, eq=False)
class Charge:
    """What is set aside for a call under way. `call.limit` is the limit to send."""

    call: Call
    input_tokens: int
    output_tokens: int

    @property
    def usage(self) -> Usage:
        tokens = self.input_tokens, self.output_tokens
        return Usage(0, 0, *tokens, self.call.options.cost(*tokens))


class _Largest(NamedTuple):
    """Of one model's calls so far, in tokens."""

    prompt: int = 0
    added: int = 0  # to a prompt by the server, beyond `most_input_tokens`
    reply: int = 0


class Budget:
    """Shared by all the clients of a run. Only the loop that makes the calls may reserve and settle.

    Under a cap on tokens or cost, a call starts only if the most that it can take fits beside the calls under way.
    A function or an application takes no limit, and some servers ignore theirs. So each model's first call goes
    alone, later ones need room for a reply as large as its largest so far, and near the cap they go one at a time.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.usage = Usage()
        self.earlier = Usage()  # of the commands that began this run: reported, but not held against the caps
        self.journal: Journal | None = None
        self.has_governed = False
        self.warnings: dict[str, None] = {}  # of every client, each once
        self.bills: defaultdict[Provider, Bill] = defaultdict(Bill)
        self._before_run = Usage()
        self._held: list[Charge] = []
        self._largest: dict[str, _Largest] = {}
        self._call_finished = asyncio.Event()

    def begin_run(self) -> None:
        """The runs of a matrix follow each other under the same caps, but each reports only its own calls."""
        self._before_run, self.earlier, self.warnings = replace(self.usage), Usage(), {}
        self.bills.clear()

    @property
    def usage_of_run(self) -> Usage:
        now, before = self.usage, self._before_run
        counts = (getattr(now, name) - getattr(before, name) for name in _COUNTS)
        cost = None if now.cost is None or now.cost == before.cost else now.cost - (before.cost or 0)
        return Usage(**dict(zip(_COUNTS, counts, strict=True)), cost=cost, estimated=now.estimated) + self.earlier

    @property
    def caps_size(self) -> bool:
        return self.policy.max_total_tokens is not None or self.policy.max_cost is not None

    async def reserve(self, call: Call, stop: asyncio.Event) -> Charge:
        """Wait until the call fits, if need be with a lower limit. Raises `BudgetError` if it never will."""
        while not stop.is_set():
            if self.policy.max_calls is not None and self.usage.calls >= self.policy.max_calls:
                raise _spent(counted(self.policy.max_calls, "call"))
            if charge := self._fitting(call):
                self._held.append(charge)
                self.usage.calls += 1
                return charge
            self._call_finished.clear()
            await self._call_finished.wait()
        raise StoppedError

    def _fitting(self, call: Call) -> Charge | None:
        largest = self._largest.get(call.model)
        if not self.caps_size:
            usual = largest.reply if largest else _USUAL_REPLY_TOKENS
            return Charge(call, guess_input_tokens(call.request), call.limit or usual)
        if largest is None and any(held.call.model == call.model for held in self._held):
            return None
        seen = largest or _Largest()
        if call.limit is None:
            charge = Charge(
                call, max(seen.prompt, guess_input_tokens(call.request)), max(seen.reply, LONG_REPLY_TOKENS)
            )
        else:
            added = largest.added if largest else _TEMPLATE_TOKENS
            charge = Charge(call, most_input_tokens(call.request) + added, max(seen.reply, call.limit))
        passed = self._passed_by(sum((held.usage for held in self._held), charge.usage))
        if not passed:
            return charge
        if self._held:
            return None
        sent = charge.input_tokens if call.limit is None else most_input_tokens(call.request) + seen.added
        room = self._room(sent, call.options)
        if room < max(seen.reply, 1):
            raise _spent(passed)
        if call.limit is None:
            return Charge(call, sent, int(room))
        limit = min(call.limit, room if largest else room - min(_TEMPLATE_TOKENS, room // 2))
        return Charge(call._replace(limit=int(limit)), sent, int(limit))

    def _room(self, sent: int, options: Options) -> float:
        """The output tokens that the caps leave beside this input."""
        policy, usage, room = self.policy, self.usage, math.inf
        if policy.max_total_tokens is not None:
            room = policy.max_total_tokens - usage.input_tokens - usage.output_tokens - sent
        if policy.max_cost is not None:
            left = policy.max_cost * _ROUNDING - (usage.cost or 0) - (options.cost(sent, 0) or 0)
            if price := options.cost(0, 1):
                room = min(room, left // price)
            elif left < 0:
                room = 0
        return room

    def release(self, charge: Charge, *, made: bool = True) -> None:
        """For an attempt that cost nothing."""
        self._held.remove(charge)
        self._call_finished.set()
        if not made:
            self.usage.calls -= 1

    def settle(self, charge: Charge, reply: Reply | None) -> None:
        """An attempt whose reply never arrived may have run to its limit, and is charged what was set aside."""
        self.release(charge)
        call = charge.call
        if reply is None:
            self.usage.add(charge.input_tokens, charge.output_tokens, charge.usage.cost, estimated=True)
            return
        sent, received = self.usage.count(call.request, reply, call.options)
        sizes = sent, sent - most_input_tokens(call.request), received
        self._largest[call.model] = _Largest(*map(max, self._largest.get(call.model, _Largest()), sizes))

    def _passed_by(self, more: Usage) -> str | None:
        """The cap that this would pass, in words."""
        tokens, cost, usage = self.policy.max_total_tokens, self.policy.max_cost, self.usage + more
        if tokens is not None and usage.input_tokens + usage.output_tokens > tokens:
            return counted(tokens, "token")
        if cost is not None and (usage.cost or 0) > cost * _ROUNDING:
            return f"{cost:g} in cost"
        return None

    def allows(self, usage: Usage) -> bool:
        too_many = self.policy.max_calls is not None and usage.calls > self.policy.max_calls
        return not too_many and not self._passed_by(usage)

    @contextmanager
    def governing(self, journal: Journal | None = None) -> Iterator[None]:
        """Calls made inside spend from here too and are kept in `journal`, whenever their client was made."""
        self.has_governed, self.journal = True, journal
        token = GOVERNING.set(self)
        try:
            yield
        finally:
            GOVERNING.reset(token)
            self.journal = None


def _spent(cap: str) -> BudgetError:
    return BudgetError(f"the budget of {cap} allows no further call.", fix="raise the cap, or run again.")


GOVERNING: ContextVar[Budget | None] = ContextVar("textgauge_budget", default=None)
