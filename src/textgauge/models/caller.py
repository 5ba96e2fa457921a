"""One request through to its reply: the rate limit, the budget, the time-out and the retries."""

import asyncio
import random
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from textgauge.errors import ModelError, counted
from textgauge.models.budget import LONG_REPLY_TOKENS, Budget, Call, Charge
from textgauge.models.chat import Provider, Reply, Request
from textgauge.models.faults import BudgetError, CallError, Fault, StoppedError
from textgauge.models.policy import Policy
from textgauge.models.privacy import hide_in_message, hide_in_reply, keys_in_environment, worth_hiding

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 8.0
_THROTTLED = 4  # times as long after a 429, so that six waits outlast a limit by the minute
_LONGEST_WAIT_ASKED = 300.0
_RETRIES_BEFORE_FIRST_REPLY = 2  # an address that has never answered is more likely wrong than down
# Requests in a row that failed for a transient cause: from the first count none is retried, and the second stops all.
_DOWN_AFTER, _STOP_AFTER = 8, 50
_LOWEST_LIMIT = 64  # tokens, of a limit that the user did not set
_RETRIED_WITH_TOOLS = "was asked again after a fault, so its tools may have run twice; with retries at 0 it is not."


async def _pause(seconds: float, stop: asyncio.Event) -> None:
    if seconds > 0:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await stop.wait()
    if stop.is_set():
        raise StoppedError


def _stopped_at(limit: int, reply: Reply) -> bool:
    """Whether it was this limit that cut the reply, and not the end of the model's context."""
    return reply.status == "truncated" and (reply.output_tokens or len(reply.text)) >= 0.9 * limit


class _LimitRefusedError(Exception):
    """The server's refusal quotes the limit, which is then more than the model allows."""

    def __init__(self, limit: int) -> None:
        self.limit = limit


class Caller:
    def __init__(self, provider: Provider, budgets: Sequence[Budget], policy: Policy) -> None:
        """Each call spends from all the `budgets`: a judge's own, and that of the run in which it is asked."""
        self.provider = provider
        self.budgets = budgets
        self.policy = policy
        self._model = provider.signature
        self.answered = False
        self.concurrency = provider.concurrency(self.policy.concurrency)
        self._slots = asyncio.Semaphore(self.concurrency)
        self._turn = asyncio.Lock()
        self._next_start = 0.0
        self._given_up = 0  # requests, since the last answer
        self._answers = 0
        self._forbidden = 0
        self._usual_limit = LONG_REPLY_TOKENS
        self._within_reach = keys_in_environment() if provider.is_application else []
        self._jitter = random.Random()  # not the user's generator, which may be seeded

    async def call(self, request: Request, payload: Any, stop: asyncio.Event) -> Reply:
        """A fault of this request comes back as a failed reply. One that dooms them all raises `ModelError`."""
        limit = self.provider.limit(payload)
        try:
            if limit is None and self.provider.takes_limit and any(budget.caps_size for budget in self.budgets):
                return await self._under_a_limit_of_ours(request, payload, stop)
            return await self._with_retries(request, payload, limit, stop)
        except CallError as failure:
            return Reply(status="failed", error=str(failure))

    async def _under_a_limit_of_ours(self, request: Request, payload: Any, stop: asyncio.Event) -> Reply:
        """A cap needs a limit, but the user set none. So it is raised if it cuts a reply, and lowered if refused."""
        limit, lowered = self._usual_limit, False
        while True:
            try:
                reply = await self._with_retries(request, payload, limit, stop, negotiable=limit > _LOWEST_LIMIT)
            except _LimitRefusedError as refusal:
                limit, lowered = refusal.limit // 2, True
                continue
            if lowered:
                self._usual_limit = limit
            if lowered or not _stopped_at(limit, reply):
                return reply
            limit *= 4

    async def _with_retries(
        self, request: Request, payload: Any, limit: int | None, stop: asyncio.Event, *, negotiable: bool = False
    ) -> Reply:
        attempts = failures = 0
        while True:
            attempts, answers = attempts + 1, self._answers
            try:
                reply = await self._attempt(request, payload, limit, stop, negotiable)
            except CallError as error:
                failure = error
            except ModelError as error:
                error.cause = hide_in_message(error.cause, self.provider.secrets)
                error.place, error.args = error.place or self._model, (error.cause,)
                raise error from None
            else:
                if attempts > 1 and reply.tool_calls and self.provider.is_application:
                    self.budgets[-1].warnings[f"{self._model} {_RETRIED_WITH_TOOLS}"] = None
                return reply
            failures += 1
            cause = hide_in_message(str(failure), self.provider.secrets)
            if (wait := self._wait_after(failure, cause, failures)) is None:
                raise CallError(f"{cause} ({attempts} attempts)" if attempts > 1 else cause, failure.fault)
            await _pause(wait, stop)
            if failure.fault == "throttled" and self._answers > answers:
                failures = 0  # the limit lifted for others, who may have used it up again

    def _wait_after(self, failure: CallError, cause: str, attempts: int) -> float | None:
        """The seconds until the next attempt, or None if there is to be none."""
        place, retries, fault = self._model, self.policy.retries, failure.fault
        if fault == "forbidden":
            self._forbidden += 1
        if not self.answered and (fault == "setup" or (fault == "forbidden" and self._forbidden >= _STOP_AFTER)):
            raise ModelError(cause, place=place, fix=failure.fix or "check the address and the model's options.")
        if fault == "unreachable" and not self.answered:
            retries = min(retries, _RETRIES_BEFORE_FIRST_REPLY)
        if fault == "unreachable" and attempts > retries:
            cause = f"it cannot be reached after {counted(attempts, 'attempt')}: {cause}"
            raise ModelError(cause, place=place, fix="check the address, and that the server is running.")
        if fault in ("request", "setup", "forbidden"):
            return None
        if fault != "unreachable" and (attempts > retries or self._given_up >= _DOWN_AFTER):
            self._give_up(cause)
            return None
        if failure.wait is not None and failure.wait > _LONGEST_WAIT_ASKED:
            raise ModelError(f"it asks for a wait of {failure.wait:.0f} s: {cause}", place=place, fix="run again then.")
        if failure.wait is not None:
            return failure.wait * self._jitter.uniform(1, 1.1)
        wait = float(min(_FIRST_WAIT * 2 ** min(attempts - 1, 16), _LONGEST_WAIT))
        if fault == "throttled":
            return wait * _THROTTLED * self._jitter.uniform(1, 1.1)
        return wait * self._jitter.uniform(0.5, 1)

    def _give_up(self, cause: str) -> None:
        """With no retries it never stops, so that a run can get past many cases that each break the server."""
        self._given_up += 1
        if self.policy.retries and self._given_up >= _STOP_AFTER:
            fix = "run again when it is back; if these very cases make it fail, set retries to 0."
            raise ModelError(f"{_STOP_AFTER} requests in a row failed: {cause}", place=self._model, fix=fix)

    async def _attempt(
        self, request: Request, payload: Any, limit: int | None, stop: asyncio.Event, negotiable: bool
    ) -> Reply:
        async with self._slots:
            await self._take_turn(stop)
            charges = await self._reserve(Call(self._model, request, self.provider.options, limit), stop)
            allowed = charges[-1].call.limit
            if allowed is not None and allowed != self.provider.limit(payload):
                payload = self.provider.limited(payload, allowed)
            reply, billed = None, False
            try:
                reply = await self._send(request, payload)
            except CallError as error:
                billed = error.billed
                names_it = error.fault in ("request", "setup") and re.search(rf"\b{allowed}\b", str(error))
                if negotiable and allowed and names_it and not billed:
                    raise _LimitRefusedError(allowed) from None
                raise
            finally:
                for budget, charge in zip(self.budgets, charges, strict=True):
                    if reply or billed:
                        budget.settle(charge, reply)
                    else:
                        budget.release(charge)
        if allowed is not None and allowed != limit and _stopped_at(allowed, reply):
            cause = f"the budget left {counted(allowed, 'token')} for a reply, which needs more."
            raise BudgetError(cause, fix="raise the cap, or run again.")
        return reply

    async def _reserve(self, call: Call, stop: asyncio.Event) -> list[Charge]:
        charges: list[Charge] = []
        try:
            for budget in self.budgets:
                charges.append(await budget.reserve(charges[-1].call if charges else call, stop))
        except BaseException:
            for budget, charge in zip(self.budgets, charges, strict=False):
                budget.release(charge, made=False)
            raise
        return charges

    async def _take_turn(self, stop: asyncio.Event) -> None:
        if self.policy.requests_per_minute:
            async with self._turn:
                await _pause(self._next_start - time.monotonic(), stop)
                self._next_start = time.monotonic() + 60 / self.policy.requests_per_minute

    async def _send(self, request: Request, payload: Any) -> Reply:
        start, timeout = time.perf_counter(), self.policy.timeout
        try:
            async with asyncio.timeout(timeout):
                reply = await self.provider.send(payload, timeout)
        except TimeoutError:
            fault: Fault = "transient" if self.provider.can_be_cancelled else "request"
            raise CallError(f"timed out after {timeout:g} s", fault, billed=True) from None
        self.answered, self._given_up = True, 0
        self._answers += 1
        if self.provider.is_application:
            reply = reply.without_echo(request.messages)
        if reply.latency is None:
            reply = replace(reply, latency=time.perf_counter() - start)
        return without_keys(reply, [*self.provider.secrets, *self._within_reach])


def without_keys(reply: Reply, secrets: Sequence[str]) -> Reply:
    if reply.error:
        reply = replace(reply, error=hide_in_message(reply.error, secrets))
    if not (secrets := worth_hiding(secrets)):
        return reply
    said = reply.to_dict()
    public: Any = {name: hide_in_reply(value, secrets) for name, value in said.items()}
    if not (changed := {name for name, value in said.items() if public[name] != value}):
        return reply
    return replace(Reply.from_dict(public), redacted=bool(changed - {"reasoning", "served_by"}))
