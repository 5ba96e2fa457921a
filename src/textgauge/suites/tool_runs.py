"""Run the user's tools. They may have effects, so none is retried, and none runs a second time unannounced."""

import asyncio
import copy
import hashlib
import inspect
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from textgauge.data.conversations import Message, ToolCall
from textgauge.errors import counted, first_few
from textgauge.messages import Message as Words
from textgauge.messages import Option
from textgauge.models import background
from textgauge.models.cache import ReplyStore
from textgauge.models.chat import Reply, as_text
from textgauge.models.faults import CallError, brief
from textgauge.models.journal import Journal
from textgauge.models.policy import Policy
from textgauge.models.privacy import hide_in_message, hide_in_reply, keys_in_environment, worth_hiding
from textgauge.models.returned import plain_value

RAN_TOOLS = "a tool was started"  # a key in the journal

# A result is kept as a reply: complete, or failed with what the tool raised. Until it comes, this stands for it.
_STARTED = Reply(status="truncated")


class NoResultError(Exception):
    """The tool gave nothing that the model could be told."""


@dataclass(frozen=True)
class ToolUse:
    """A call, and where in a run it was made."""

    call: ToolCall
    case: str  # as suite/id
    repeat: int
    conversation: Sequence[Message]  # up to it
    replayed: bool  # the reply that made the call came from the cache

    def key(self, function: Callable[..., Any], version: str | None) -> str:
        name = [getattr(function, "__module__", ""), getattr(function, "__qualname__", "")]
        identity = ["tool", version, name, self.case, self.repeat, self.conversation, self.call.id]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


@dataclass
class ToolRunner:
    """Results go to the run's journal, and under an app_version to the cache too."""

    policy: Policy
    journal: Journal | None
    cache: ReplyStore | None
    _cut_short: list[str] = field(default_factory=list)
    _replayed: list[str] = field(default_factory=list)
    _keys: list[str] = field(default_factory=lambda: worth_hiding(keys_in_environment()))
    _has_started: bool = False

    def kept(self, function: Callable[..., Any], use: ToolUse) -> Reply | None:
        """The result of a call that need not be made again."""
        found = self._find(use.key(function, self.policy.app_version))
        return None if found == _STARTED else found

    async def result(self, function: Callable[..., Any], use: ToolUse) -> Reply:
        key = use.key(function, self.policy.app_version) if self.journal or self.cache else ""
        earlier = self._find(key)
        if earlier is None or earlier == _STARTED:
            self._note_start(key)
            result = await self._run(function, use.call)
            if earlier or use.replayed:  # kept with it, so that a run which is stopped again still says so
                result = replace(result, extras={"again": "cut short" if earlier else "replayed"})
            self._keep(key, result, use)
        else:
            result = earlier
        if again := result.extras.get("again"):
            (self._replayed if again == "replayed" else self._cut_short).append(f"{use.call.name} in {use.case}")
        return result

    def _find(self, key: str) -> Reply | None:
        """An exception holds for its run, but not for later ones: its cause may have passed."""
        if self.journal and (found := self.journal.store.find([key]).get(key)):
            return found
        found = self.cache.find([key]).get(key) if self.cache else None
        return None if found and found.status == "failed" else found

    def _note_start(self, key: str) -> None:
        if self.journal and not self._has_started:
            self.journal.store.put(RAN_TOOLS, _STARTED)
        self._has_started = True
        if store := self.journal.store if self.journal else self.cache:
            store.put(key, _STARTED)

    def _keep(self, key: str, result: Reply, use: ToolUse) -> None:
        if self.journal:
            self.journal.store.put(key, result, use.conversation)
        if self.cache:
            self.cache.put(key, replace(result, extras={}), use.conversation)

    async def _run(self, function: Callable[..., Any], call: ToolCall) -> Reply:
        start = time.perf_counter()
        work = partial(function, **copy.deepcopy(call.arguments or {}))
        try:
            async with asyncio.timeout(self.policy.timeout) as clock:
                value = work() if inspect.iscoroutinefunction(function) else await background.in_thread(work)
                if inspect.isawaitable(value):
                    value = await asyncio.wrap_future(background.submit_users(value))
        except background.UserInterruptError:
            raise
        except Exception as error:
            if clock.expired():
                late = f"{call.name} timed out after {self.policy.timeout:g} s"
                raise NoResultError(f"{late}; it may still take effect, so it was not run again") from None
            said = brief(hide_in_message(f"Error: {type(error).__name__}: {error}"))
            return Reply(said, "failed", latency=time.perf_counter() - start)
        return Reply(hide_in_reply(_spelled(value), self._keys), latency=time.perf_counter() - start)

    def warnings(self) -> Iterator[str]:
        if self._cut_short:
            yield (
                f"{counted(len(self._cut_short), 'tool call')} had not finished when an earlier run stopped, and ran "
                f"again, so the effect may be doubled: {first_few(self._cut_short, 10)}."
            )
        if self._replayed:
            yield Words(
                f"{counted(len(self._replayed), 'tool call')} ran again, for replies that came from the cache: ",
                f"{first_few(self._replayed)}. Under one ",
                Option("app_version"),
                " the tools' results are cached too.",
            )


def _spelled(value: Any) -> str:
    """As JSON where it can be. A date or a decimal in it is text to a model anyway."""
    with suppress(CallError):
        return as_text(plain_value(value))
    with suppress(TypeError, ValueError, RecursionError):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
