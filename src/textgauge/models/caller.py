"""One request through to its reply: the rate limit, the budget, the time-out and the retries."""

import asyncio
import random
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from textgauge.errors import ModelError, counted
from textgauge.models.budget import Budget
from textgauge.models.chat import Provider, Reply, Request
from textgauge.models.faults import CallError, Fault, StoppedError
from textgauge.models.privacy import hide_in_message, hide_in_reply, keys_in_environment

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 8.0
_LONGEST_WAIT_ASKED = 300.0
_RETRIES_BEFORE_FIRST_REPLY = 2  # an address that has never answered is more likely wrong than down
# Requests in a row that failed for a transient cause: from the first count none is retried, and the second stops all.
_DOWN_AFTER, _STOP_AFTER = 8, 50


async def _pause(seconds: float, stop: asyncio.Event) -> None:
    if seconds > 0:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await stop.wait()
    if stop.is_set():
        raise StoppedError


class Caller:
    def __init__(self, provider: Provider, budget: Budget) -> None:
        self.provider = provider
        self.budget = budget
        self.policy = budget.policy
        self.answered = False
        self.concurrency = provider.concurrency(self.policy.concurrency)
        self._slots = asyncio.Semaphore(self.concurrency)
        self._turn = asyncio.Lock()
        self._next_start = 0.0
        self._given_up = 0  # requests, since the last answer
        self._within_reach = keys_in_environment() if provider.is_application else []
        self._jitter = random.Random()  # not the user's generator, which may be seeded

    async def call(self, request: Request, payload: Any, stop: asyncio.Event) -> Reply:
        """A fault of this request comes back as a failed reply. One that dooms them all raises `ModelError`."""
        attempts = 0
        while True:
            attempts += 1
            try:
                return await self._attempt(request, payload, stop)
            except CallError as error:
                failure = error
            except ModelError as error:
                error.cause = hide_in_message(error.cause, self.provider.secrets)
                error.place, error.args = error.place or self.provider.signature, (error.cause,)
                raise error from None
            cause = hide_in_message(str(failure), self.provider.secrets)
            if (wait := self._wait_after(failure, cause, attempts)) is None:
                return Reply(status="failed", error=f"{cause} ({attempts} attempts)" if attempts > 1 else cause)
            await _pause(wait, stop)

    def _wait_after(self, failure: CallError, cause: str, attempts: int) -> float | None:
        """The seconds until the next attempt, or None if there is to be none."""
        place, retries = self.provider.signature, self.policy.retries
        if failure.fault == "setup" and not self.answered:
            raise ModelError(cause, place=place, fix="check the address and the model's options.")
        if failure.fault == "unreachable" and not self.answered:
            retries = min(retries, _RETRIES_BEFORE_FIRST_REPLY)
        if failure.fault == "unreachable" and attempts > retries:
            cause = f"it cannot be reached after {counted(attempts, 'attempt')}: {cause}"
            raise ModelError(cause, place=place, fix="check the address, and that the server is running.")
        if failure.fault in ("request", "setup"):
            return None
        if failure.fault == "transient" and (attempts > retries or self._given_up >= _DOWN_AFTER):
            self._give_up(cause)
            return None
        if failure.wait is not None and failure.wait > _LONGEST_WAIT_ASKED:
            raise ModelError(f"it asks for a wait of {failure.wait:.0f} s: {cause}", place=place, fix="run again then.")
        if failure.wait is not None:
            return failure.wait * self._jitter.uniform(1, 1.1)
        return float(min(_FIRST_WAIT * 2 ** min(attempts - 1, 16), _LONGEST_WAIT)) * self._jitter.uniform(0.5, 1)

    def _give_up(self, cause: str) -> None:
        """With no retries it never stops, so that a run can get past many cases that each break the server."""
        self._given_up += 1
        if self.policy.retries and self._given_up >= _STOP_AFTER:
            fix = "run again when it is back; if these very cases make it fail, set retries to 0."
            raise ModelError(f"{_STOP_AFTER} requests in a row failed: {cause}", place=self.provider.signature, fix=fix)

    async def _attempt(self, request: Request, payload: Any, stop: asyncio.Event) -> Reply:
        async with self._slots:
            await self._take_turn(stop)
            charge = await self.budget.reserve(request, self.provider.options, stop)
            reply = None
            try:
                reply = await self._send(payload)
                return reply
            finally:
                self.budget.settle(charge, request, reply, self.provider.options)

    async def _take_turn(self, stop: asyncio.Event) -> None:
        if self.policy.requests_per_minute:
            async with self._turn:
                await _pause(self._next_start - time.monotonic(), stop)
                self._next_start = time.monotonic() + 60 / self.policy.requests_per_minute

    async def _send(self, payload: Any) -> Reply:
        start, timeout = time.perf_counter(), self.policy.timeout
        try:
            async with asyncio.timeout(timeout):
                reply = await self.provider.send(payload, timeout)
        except TimeoutError:
            fault: Fault = "transient" if self.provider.can_be_cancelled else "request"
            raise CallError(f"timed out after {timeout:g} s", fault) from None
        self.answered, self._given_up = True, 0
        secrets = [*self.provider.secrets, *self._within_reach]
        said = {"text": reply.text, "context": reply.context, "retrieved_ids": reply.retrieved_ids}
        public = {name: hide_in_reply(value, secrets) for name, value in said.items()}
        return replace(
            reply,
            **public,
            redacted=public != said,
            error=reply.error and hide_in_message(reply.error, secrets),
            latency=time.perf_counter() - start if reply.latency is None else reply.latency,
        )
