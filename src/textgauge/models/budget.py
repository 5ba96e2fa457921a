"""What a run has spent, and whether its caps allow another call."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from textgauge.errors import counted
from textgauge.models.chat import Options, Reply, Request
from textgauge.models.faults import BudgetError, StoppedError
from textgauge.models.policy import Policy

_BYTES_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 4  # the role and the marks around it
_USUAL_REPLY_TOKENS = 256
_ROUNDING = 1 + 1e-9


def guess_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


def guess_input_tokens(request: Request) -> int:
    return sum(guess_tokens(message["content"]) + _TOKENS_PER_MESSAGE for message in request.messages)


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
        sent = guess_input_tokens(request) if reply.input_tokens is None else reply.input_tokens
        received = guess_tokens(reply.text) if reply.output_tokens is None else reply.output_tokens
        self.input_tokens += sent
        self.output_tokens += received
        self.estimated |= reply.input_tokens is None or reply.output_tokens is None
        if (cost := options.cost(sent, received)) is not None:
            self.cost = (self.cost or 0) + cost
        return sent, received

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

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def estimate(requests: Sequence[Request], known: Sequence[Reply], options: Options) -> Usage:
    """What `requests` would take. Their replies are as long as the `known` ones, else as long as is allowed."""
    lengths = [reply.output_tokens for reply in known if reply.output_tokens is not None]
    allowed = getattr(options, "max_tokens", None) or getattr(options, "max_completion_tokens", None)
    each = sum(lengths) / len(lengths) if lengths else allowed or _USUAL_REPLY_TOKENS
    tokens = sum(map(guess_input_tokens, requests)), round(each * len(requests))
    return Usage(len(requests), len(known), *tokens, options.cost(*tokens), estimated=True)


class Charge(NamedTuple):
    tokens: int
    cost: float


class Budget:
    """Shared by all the clients of a run. Only the loop that makes the calls may reserve and settle.

    A call's size is known only afterwards. So under a cap on tokens or cost the first call goes alone, and each
    later one must find room for a call as large as the largest so far.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.usage = Usage()
        self.earlier = Usage()  # of the commands that began this run: reported, but not held against the caps
        self._held: list[Charge] = []
        self._largest: tuple[int, int] | None = None  # input and output tokens
        self._settled = asyncio.Event()

    async def reserve(self, request: Request, options: Options, stop: asyncio.Event) -> Charge:
        """Wait until one more call fits. Raises `BudgetError` if it never will."""
        while not stop.is_set():
            if self.policy.max_calls is not None and self.usage.calls >= self.policy.max_calls:
                raise self._spent(counted(self.policy.max_calls, "call"))
            charge = self._expected(request, options)
            passed = self._passed_by([*self._held, charge])
            if not self._held and passed:
                raise self._spent(passed)
            if not self._held or not (passed or (self._caps_size and self._largest is None)):
                self._held.append(charge)
                self.usage.calls += 1
                return charge
            self._settled.clear()
            await self._settled.wait()
        raise StoppedError

    def settle(self, charge: Charge, request: Request, reply: Reply | None, options: Options) -> None:
        self._held.remove(charge)
        self._settled.set()
        if reply is not None:
            sent, received = self.usage.count(request, reply, options)
            largest = self._largest or (0, 0)
            self._largest = max(largest[0], sent), max(largest[1], received)

    @property
    def _caps_size(self) -> bool:
        return self.policy.max_total_tokens is not None or self.policy.max_cost is not None

    def _expected(self, request: Request, options: Options) -> Charge:
        if not self._caps_size:
            return Charge(0, 0)
        sent, received = self._largest or (0, 1)
        sent = max(sent, guess_input_tokens(request))
        return Charge(sent + received, options.cost(sent, received) or 0)

    def _passed_by(self, charges: Sequence[Charge]) -> str | None:
        """The cap that these calls would pass, in words."""
        tokens, cost, usage = self.policy.max_total_tokens, self.policy.max_cost, self.usage
        if tokens is not None and usage.input_tokens + usage.output_tokens + sum(c.tokens for c in charges) > tokens:
            return counted(tokens, "token")
        if cost is not None and (usage.cost or 0) + sum(charge.cost for charge in charges) > cost * _ROUNDING:
            return f"{cost:g} in cost"
        return None

    def allows(self, usage: Usage) -> bool:
        too_many = self.policy.max_calls is not None and usage.calls > self.policy.max_calls
        return not too_many and not self._passed_by([Charge(usage.input_tokens + usage.output_tokens, usage.cost or 0)])

    def _spent(self, cap: str) -> BudgetError:
        return BudgetError(f"the budget of {cap} allows no further call.", fix="raise the cap, or run again.")

    @contextmanager
    def governing(self) -> Iterator[None]:
        """Inside, a client with no policy of its own follows this one and spends from here: a judge in a check."""
        token = GOVERNING.set(self)
        try:
            yield
        finally:
            GOVERNING.reset(token)


GOVERNING: ContextVar[Budget | None] = ContextVar("textgauge_budget", default=None)
