"""A model under the one policy. Suites and judges ask through this, and never through a provider."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Generator, Iterable, Sequence
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self, TypeAlias, TypeVar

from textgauge.errors import InputError
from textgauge.models import background, time_limit
from textgauge.models.budget import GOVERNING, Budget, Usage, estimate
from textgauge.models.cache import ReplyStore
from textgauge.models.caller import Caller
from textgauge.models.chat import Reply, Request
from textgauge.models.faults import BudgetError, StoppedError
from textgauge.models.policy import Policy
from textgauge.models.spec import Model, provider_of

Job = TypeVar("Job")
Item = TypeVar("Item")

_GRACE = 2.0  # seconds for the calls under way, which are paid for, to end after Ctrl-C or a fault
_WAKE = 0.2  # on Windows, Ctrl-C does not interrupt a wait without end

Arrivals: TypeAlias = list[tuple[int, Reply]]  # replies, each with the index of its request


class Batch(Generic[Job, Item]):
    """`work` does one job and gives its items. It must start no call once the event is set."""

    def __init__(
        self, jobs: Sequence[Job], work: Callable[[Job, asyncio.Event], Awaitable[Sequence[Item]]], workers: int
    ) -> None:
        self._waiting = iter(jobs)
        self._work = work
        self._size = min(workers, len(jobs))
        self._stop = asyncio.Event()
        self._workers: list[asyncio.Task[None]] = []
        self._faults: list[Exception] = []
        self._queue: SimpleQueue[Sequence[Item] | None] = SimpleQueue()

    def results(self) -> Generator[list[Item], None, None]:
        """As many items at a time as are waiting, then the fault that stopped the rest. Closing it stops them too."""
        done = background.submit(self._run())
        done.add_done_callback(lambda _: self._queue.put(None))
        try:
            yield from self._received()
        finally:
            if not done.done():
                background.submit(self._halt())
                wait([done], timeout=2 * _GRACE)
        if self._faults:
            fault = min(self._faults, key=lambda each: isinstance(each, BudgetError))
            raise KeyboardInterrupt if isinstance(fault, background.UserInterruptError) else fault

    def _received(self) -> Generator[list[Item], None, None]:
        while True:
            try:
                groups = [self._queue.get(timeout=_WAKE)]
            except Empty:
                continue
            while not self._queue.empty():
                groups.append(self._queue.get())
            if items := [item for group in groups for item in group or ()]:
                yield items
            if groups[-1] is None:
                return

    async def _run(self) -> None:
        GOVERNING.set(None)  # an application that asks a model of its own would wait for its own call to be settled
        self._workers = [asyncio.create_task(self._worker()) for _ in range(self._size)]
        await asyncio.gather(*self._workers, return_exceptions=True)

    async def _worker(self) -> None:
        try:
            for job in self._waiting:
                self._queue.put(await self._work(job, self._stop))
        except StoppedError:
            pass
        except BudgetError as error:  # the calls that fitted may take their time
            self._faults.append(error)
            self._stop.set()
        except Exception as error:
            self._faults.append(error)
            await self._halt()

    async def _halt(self) -> None:
        self._stop.set()
        for worker in self._workers:
            asyncio.get_running_loop().call_later(_GRACE, worker.cancel)


@dataclass
class _Job:
    key: str
    request: Request
    payload: Any
    indices: list[int] = field(default_factory=list)

    def arrivals(self, reply: Reply) -> Arrivals:
        """Only the first of equal requests paid for the reply."""
        return [(self.indices[0], reply), *((index, replace(reply, cached=True)) for index in self.indices[1:])]


class Client:
    """
    >>> with Client(str.upper) as client:
    ...     client.ask("yes").text
    'YES'
    """

    def __init__(self, model: Model, policy: Policy | None = None, *, budget: Budget | None = None) -> None:
        """Clients with one `budget` share its policy and its caps. With neither, a run under way lends its own."""
        self.provider = provider_of(model)
        self.budget = budget or (Budget(policy) if policy else GOVERNING.get() or Budget(Policy()))
        self.policy = self.budget.policy
        if self.policy.max_cost is not None and self.provider.options.input_price is None:
            fix = "add input_price=X,output_price=Y to the model, each for a million tokens."
            raise InputError("a cap on cost needs this model's prices.", place=self.signature, fix=fix)
        self.attempt = 0  # raise it to be answered afresh: each attempt has replies of its own in the cache
        self._caller = Caller(self.provider, self.budget)
        unversioned = self.provider.is_application and self.policy.app_version is None
        self._cache_folder = None if unversioned else self.policy.cache_folder
        self._cache: ReplyStore | None = None
        self._opened = False
        self._opening = asyncio.Lock()

    @cached_property
    def signature(self) -> str:
        return self.provider.signature

    @property
    def usage(self) -> Usage:
        return self.budget.usage

    @property
    def warnings(self) -> list[str]:
        return [self._cache.trouble] if self._cache and self._cache.trouble else []

    def ask(self, request: Request | str) -> Reply:
        return self.ask_all([Request.of(request) if isinstance(request, str) else request])[0]

    def ask_all(self, requests: Sequence[Request], report: Callable[[float], None] | None = None) -> list[Reply]:
        """A reply to each request, in order. `report` gets the share that is done."""
        replies: dict[int, Reply] = {}
        with time_limit.paused(), closing(self.stream(requests)) as stream:
            for arrivals in stream:
                replies.update(arrivals)
                if report:
                    report(len(replies) / len(requests))
        return [replies[index] for index in range(len(requests))]

    def stream(self, requests: Sequence[Request], journal: ReplyStore | None = None) -> Generator[Arrivals, None, None]:
        """Replies as they come, as many at a time as are waiting. Closing it stops the calls.

        Each reply is in the cache and in `journal` before it is handed over, and those found there are not
        asked for. A `ModelError` is raised after the replies that came before it.
        """
        self._open_cache(create=True)
        known, jobs = self._sort(requests, journal)
        for index, reply in known:
            if reply.cached:
                self.usage.cached += 1
            else:
                self.budget.earlier.calls += 1
                self.budget.earlier.count(requests[index], reply, self.provider.options)
        if known:
            yield known
        if jobs:
            background.submit(self._open()).result()
            yield from Batch(jobs, partial(self._answer, journal), self._caller.concurrency).results()

    def estimate(self, requests: Sequence[Request], journal: ReplyStore | None = None) -> Usage:
        """What asking would take, without a call."""
        self._open_cache(create=False)
        known, jobs = self._sort(requests, journal)
        usage = estimate([job.request for job in jobs], [reply for _, reply in known], self.provider.options)
        return replace(usage, cached=len(requests) - len(jobs))

    def close(self) -> None:
        if self._opened:
            self._opened = False
            background.submit(self.provider.close()).result()
        if self._cache:
            self._cache.close()
            self._cache = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_cache(self, *, create: bool) -> None:
        if self._cache is None and self._cache_folder and (create or self._cache_folder.exists()):
            self._cache = ReplyStore.cache(self._cache_folder)

    def _jobs(self, requests: Sequence[Request]) -> dict[str, _Job]:
        """With a cache, equal requests are one call. Without, each is a call, told apart by its number among them."""
        source = [self.signature, self.policy.app_version if self.provider.is_application else None]
        source += [*self.provider.surroundings, *[f"attempt {self.attempt}"] * bool(self.attempt)]
        jobs: dict[str, _Job] = {}
        seen: dict[str, int] = {}
        for index, request in enumerate(requests):
            payload = self.provider.payload(request)
            key = hashlib.sha256(json.dumps([source, payload, request.repeat]).encode()).hexdigest()
            seen[key] = seen.get(key, 0) + 1
            if seen[key] > 1 and not self._cache_folder:
                key = f"{key}/{seen[key]}"
            jobs.setdefault(key, _Job(key, request, payload)).indices.append(index)
        return jobs

    def _cached(self, keys: Iterable[str]) -> dict[str, Reply]:
        found = self._cache.find(keys) if self._cache else {}
        return {key: replace(reply, cached=True) for key, reply in found.items()}

    def _sort(self, requests: Sequence[Request], journal: ReplyStore | None) -> tuple[Arrivals, list[_Job]]:
        """The replies that need no call, and the calls to make."""
        jobs = self._jobs(requests)
        found = journal.find(jobs) if journal else {}
        self._caller.answered |= bool(found)
        found |= self._cached(key for key in jobs if key not in found)
        known = [arrival for key, job in jobs.items() if key in found for arrival in job.arrivals(found[key])]
        return known, [job for key, job in jobs.items() if key not in found]

    async def _open(self) -> None:
        async with self._opening:
            if not self._opened:
                await self.provider.open()
                self._opened = True

    async def _answer(self, journal: ReplyStore | None, job: _Job, stop: asyncio.Event) -> Arrivals:
        if reply := self._cached([job.key]).get(job.key):  # another run has asked it meanwhile
            self.usage.cached += len(job.indices)
            return job.arrivals(reply)
        reply = await self._caller.call(job.request, job.payload, stop)
        if self._cache and reply.complete:
            self._cache.put(job.key, reply, job.payload)
        if journal and reply.status != "failed":
            journal.put(job.key, reply)
        self.usage.cached += len(job.indices) - 1
        return job.arrivals(reply)
