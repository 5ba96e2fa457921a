"""A model under the one policy. Suites and judges ask through this, and never through a provider."""

import asyncio
import hashlib
import json
import threading
import time
from collections.abc import Awaitable, Callable, Generator, Iterator, Sequence
from concurrent.futures import wait
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self, TypeAlias, TypeVar

from textgauge.errors import InputError, ModelError
from textgauge.messages import Option
from textgauge.models import background, batch_files, time_limit
from textgauge.models.budget import GOVERNING, Budget, Usage, estimate, priced
from textgauge.models.cache import ReplyStore, Row
from textgauge.models.caller import Caller, without_keys
from textgauge.models.chat import Options, Provider, Reply, Request
from textgauge.models.faults import BudgetError, StoppedError
from textgauge.models.journal import Journal
from textgauge.models.policy import Policy
from textgauge.models.privacy import keys_in_environment
from textgauge.models.served import ServedModel
from textgauge.models.spec import Model, provider_of
from textgauge.text.answers.reasoning import part_reasoning

Job = TypeVar("Job")
Item = TypeVar("Item")

_GRACE = 2.0  # seconds for the calls under way, which are paid for, to end after Ctrl-C or a fault
_WAKE = 0.2  # on Windows, Ctrl-C does not interrupt a wait without end
_LISTING_LASTS = 60.0  # seconds
_RULES = 2  # for what counts as an answer. It is in every key, so that what looser rules let in is asked for again.

Arrivals: TypeAlias = list[tuple[int, Reply]]  # replies, each with the index of its request


_STOPPING: ContextVar[threading.Event | None] = ContextVar("textgauge_stopping", default=None)


@contextmanager
def stopped_by(event: threading.Event) -> Iterator[None]:
    """Within this, setting the event from any thread cancels the calls under way, and raises `ModelError`."""
    token = _STOPPING.set(event)
    try:
        yield
    finally:
        _STOPPING.reset(token)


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
            fault = min(self._faults, key=lambda fault: isinstance(fault, BudgetError))
            raise KeyboardInterrupt if isinstance(fault, background.UserInterruptError) else fault

    def _received(self) -> Generator[list[Item], None, None]:
        while True:
            if (stopping := _STOPPING.get()) and stopping.is_set():
                raise ModelError("the calls were cancelled.")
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
    entry: str | None  # in the journal
    request: Request
    payload: Any
    indices: list[int] = field(default_factory=list)
    is_from_batch: bool = False  # its reply is new, though it counts as cached

    def arrivals(self, reply: Reply, options: Options) -> Arrivals:
        """Only the first of equal requests paid for the reply."""
        reply = priced(self.request, reply, options)
        return [(self.indices[0], reply), *((index, replace(reply, cached=True)) for index in self.indices[1:])]


@dataclass(frozen=True)
class _Stores:
    """Where one batch looks for its replies, and keeps them."""

    cache: ReplyStore | None
    journal: Journal | None
    served: ServedModel | None
    unversioned: bool  # the model is code that may have changed
    batch: batch_files.BatchFiles | None  # which answers in the place of the model

    def cached(self, jobs: Sequence[_Job]) -> dict[str, Reply]:
        return self._current(self.cache.find((job.key for job in jobs), cached=True)) if self.cache else {}

    def journaled(self, jobs: Sequence[_Job]) -> dict[str, Reply]:
        if not self.journal or (self.unversioned and not self.journal.trusts_code):
            return {}
        keys = {job.entry: job.key for job in jobs if job.entry}
        return {keys[entry]: reply for entry, reply in self._current(self.journal.store.find(keys)).items()}

    def _current(self, found: dict[str, Reply]) -> dict[str, Reply]:
        return {key: reply for key, reply in found.items() if not self.served or self.served.gave(reply)}

    def keep(self, job: _Job, reply: Reply) -> None:
        if self.served:
            self.served.note(reply)
        if not (self.cache or self.journal):
            return
        row = Row.of(reply, job.payload)
        if self.cache and reply.complete and (reply.tool_calls or not part_reasoning(reply.text).is_all_reasoning):
            self.cache.put_row(job.key, row)
        if self.journal and job.entry and reply.status != "failed":
            self.journal.store.put_row(job.entry, row)
            self.journal.kept += 1
            self.journal.needs_trust |= self.unversioned


def check_prices(provider: Provider, policy: Policy) -> None:
    if policy.max_cost is not None and provider.options.input_price is None:
        fix = "add input_price=X,output_price=Y to the model, each for a million tokens."
        raise InputError("a cap on cost needs this model's prices.", place=provider.signature, fix=fix)


class Client:
    """
    >>> with Client(str.upper) as client:
    ...     client.ask("yes").text
    'YES'
    """

    def __init__(self, model: Model, policy: Policy | None = None, *, budget: Budget | None = None) -> None:
        """Clients with one `budget` share its policy and its caps. Inside a run, the run's hold as well."""
        self.provider = provider_of(model)
        self.budget = budget or (Budget(policy) if policy else GOVERNING.get() or Budget(Policy()))
        self.policy = self.budget.policy
        self.attempt = 0  # raise it to be answered afresh: each attempt has replies of its own in the cache
        self._latest_caller = self._new_caller([self.budget], self.policy)
        self._caches: dict[Path, ReplyStore] = {}
        self._listing: tuple[float, str | None] | None = None  # with when it was asked for
        self._payloads: dict[int, tuple[Request, Any]] = {}  # by the id of a request that `prepare` was given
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
        return [cache.trouble for cache in self._caches.values() if cache.trouble]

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

    def stream(self, requests: Sequence[Request]) -> Generator[Arrivals, None, None]:
        """Replies as they come, as many at a time as are waiting. Closing it stops the calls.

        Each reply is in the cache and in the run's journal before it is handed over, and those found there are not
        asked for. A `ModelError` is raised after the replies that came before it.
        """
        caller = self._caller()
        stores = self._stores(caller, calling=True)
        jobs = self._jobs(requests, caller.policy, stores)
        try:
            known, waiting = self._sort(jobs, caller, stores)
            if stores.served and known and waiting:  # a fresh reply may show that the stored ones are another model's
                yield from self._calls(waiting[:1], caller, stores)
                known, waiting = self._sort([job for job in jobs if job is not waiting[0]], caller, stores)
            for index, reply in known:
                self._count_known(requests[index], reply, caller)
            if known:
                yield known
            yield from self._calls(waiting, caller, stores)
        finally:
            for budget in caller.budgets:
                budget.warnings |= dict.fromkeys(self.warnings)

    def prepare(self, request: Request) -> None:
        """Raise `InputError` now if the request cannot be sent. Its payload is kept until it is asked."""
        self._payloads[id(request)] = request, self.provider.payload(request)

    def estimate(self, requests: Sequence[Request]) -> Usage:
        """What asking would take, without a call."""
        return self.foresee(requests)[0]

    def foresee(self, requests: Sequence[Request]) -> tuple[Usage, dict[int, Reply]]:
        """The estimate, and the replies that are known already."""
        caller = self._caller()
        stores = self._stores(caller, calling=False)
        known, jobs = self._sort(self._jobs(requests, caller.policy, stores), caller, stores)
        usage = estimate([job.request for job in jobs], [reply for _, reply in known], self.provider.options)
        return replace(usage, cached=len(requests) - len(jobs)), dict(known)

    def session(self, *, calling: bool = True) -> "Session":
        """For requests that follow from earlier replies."""
        return Session(self, calling)

    def close(self) -> None:
        if self._opened:
            self._opened = False
            background.submit(self.provider.close()).result()
        while self._caches:
            self._caches.popitem()[1].close()
        self._listing = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _count_known(self, request: Request, reply: Reply, caller: Caller) -> None:
        for budget in caller.budgets:
            budget.bills[self.provider].add(reply)
            if reply.cached:
                budget.usage.cached += 1
            else:
                budget.earlier.calls += 1
                budget.earlier.count(request, reply, self.provider.options)

    def _new_caller(self, budgets: Sequence[Budget], policy: Policy) -> Caller:
        check_prices(self.provider, policy)
        return Caller(self.provider, budgets, policy)

    def _caller(self) -> Caller:
        """A judge that a check uses may have been made before the run, with a policy of its own, or in another run."""
        run, caller = GOVERNING.get(), self._latest_caller
        if run is None:
            budgets, policy = [self.budget], self.policy
        elif self.budget.has_governed:
            budgets, policy = [run], run.policy
        else:
            budgets, policy = [self.budget, run], self.policy.within(run.policy)
        if budgets != caller.budgets:
            self._latest_caller = caller = self._new_caller(budgets, policy)
        return caller

    def is_unversioned(self, policy: Policy) -> bool:
        return self.provider.is_application and policy.app_version is None

    def _cache_folder(self, policy: Policy) -> Path | None:
        return None if self.is_unversioned(policy) else policy.cache_folder

    def _stores(self, caller: Caller, *, calling: bool) -> _Stores:
        folder, journal = self._cache_folder(caller.policy), caller.budgets[-1].journal
        if folder and folder not in self._caches and (calling or folder.exists()):
            self._caches[folder] = ReplyStore.cache(folder)
        cache = self._caches.get(folder) if folder else None
        store, served = cache or (journal.store if journal else None), None
        if store and self.provider.is_third_party:
            served = ServedModel(store, self.signature)
            if calling or served.is_known:
                served.listed(self._listed(caller.policy))
        batch = self._batch(caller, cache) if calling else None
        return _Stores(cache, journal, served, self.is_unversioned(caller.policy), batch)

    def _batch(self, caller: Caller, cache: ReplyStore | None) -> batch_files.BatchFiles | None:
        """Each round of a batch asks everything again, so it needs the replies of the rounds before."""
        provider, batch = self.provider, batch_files.IN_USE.get()
        if batch is None:
            return None
        if not (provider.takes_batches or provider.is_application or provider.is_local):
            fix = "use openai:, azure: or anthropic:, or run it without a batch."
            raise InputError("it takes no batch files.", place=self.signature, fix=fix)
        if not caller.policy.cache_folder:
            raise InputError("batch files need the cache.", place=self.signature, fix="turn the cache on.")
        if cache is None:
            cause = "its replies may change between the rounds of a batch, whose results would then fit no request."
            raise InputError(cause, place=self.signature, fix="add " + Option("app_version", "VERSION") + ".")
        return batch if provider.takes_batches else None

    def _listed(self, policy: Policy) -> str | None:
        if self._listing is None or time.monotonic() > self._listing[0] + _LISTING_LASTS:
            self._listing = time.monotonic(), self.provider.listing(policy.timeout)
        return self._listing[1]

    def _jobs(self, requests: Sequence[Request], policy: Policy, stores: _Stores) -> list[_Job]:
        """With a cache, equal requests are one call. Without, each is a call."""
        provider = self.provider
        version = policy.app_version if provider.is_application or provider.is_third_party else None
        source = [_RULES, self.signature, version, *provider.surroundings]
        if provider.is_application:  # a reply that was kept without its tool calls must not pass for one with none
            source.append("whole record")
        if provider.is_third_party:
            source.append(stores.served.listing if stores.served else "")
        if self.attempt:
            source.append(f"attempt {self.attempt}")
        jobs: dict[str, _Job] = {}
        merges = self._cache_folder(policy) is not None
        for index, request in enumerate(requests):
            if request.tools and not provider.takes_tools:
                fix = "use a model that calls tools, or leave them out: an application brings its own."
                raise InputError("it cannot be given tools.", place=self.signature, fix=fix)
            prepared = self._payloads.pop(id(request), None)
            payload = prepared[1] if prepared else provider.payload(request)
            key = hashlib.sha256(json.dumps([source, payload, request.repeat]).encode()).hexdigest()
            name = key if merges else f"{key} {index}"
            if name not in jobs:
                jobs[name] = _Job(name, stores.journal.entry(key) if stores.journal else None, request, payload)
            jobs[name].indices.append(index)
        return list(jobs.values())

    def _sort(self, jobs: Sequence[_Job], caller: Caller, stores: _Stores) -> tuple[Arrivals, list[_Job]]:
        """The replies that need no call, and the calls to make."""
        found = stores.journaled(jobs)
        caller.answered |= bool(found)
        found |= stores.cached([job for job in jobs if job.key not in found])
        if stores.batch:
            stores.batch.note_asked(job.key for job in jobs)
            found |= self._from_batch(stores.batch, [job for job in jobs if job.key not in found], caller, stores)
        options = self.provider.options
        known = [arrival for job in jobs if job.key in found for arrival in job.arrivals(found[job.key], options)]
        return known, [job for job in jobs if job.key not in found]

    def _from_batch(
        self, batch: batch_files.BatchFiles, jobs: Sequence[_Job], caller: Caller, stores: _Stores
    ) -> dict[str, Reply]:
        """They count as cached: this command did not pay for them."""
        replies, secrets = {}, [*self.provider.secrets, *keys_in_environment()]
        for job in jobs:
            reply = batch.reply(self.provider, job.key, job.request, job.payload, caller.budgets)
            replies[job.key] = replace(without_keys(reply, secrets), cached=True)
            stores.keep(job, replies[job.key])
            job.is_from_batch = True
        return replies

    def _calls(self, jobs: Sequence[_Job], caller: Caller, stores: _Stores) -> Generator[Arrivals, None, None]:
        if jobs:
            background.submit(self._open()).result()
            yield from Batch(jobs, partial(self._answer, caller, stores), caller.concurrency).results()

    async def _open(self) -> None:
        async with self._opening:
            if not self._opened:
                await self.provider.open()
                self._opened = True

    async def _answer(self, caller: Caller, stores: _Stores, job: _Job, stop: asyncio.Event) -> Arrivals:
        reply = stores.cached([job]).get(job.key)  # another run may have asked it meanwhile
        if reply is None:
            reply = await caller.call(job.request, job.payload, stop)
            stores.keep(job, reply)
        arrivals = job.arrivals(reply, self.provider.options)
        for budget in caller.budgets:
            for _, arrived in arrivals:
                budget.usage.cached += arrived.cached
                budget.bills[self.provider].add(arrived)
        return arrivals


class Session:
    """A client's requests one at a time, for the coroutines of a `Batch`, under the same cache, journal and budget.

    `scope` names a conversation. The journal keeps each one's replies apart, in whatever order they run.
    """

    def __init__(self, client: Client, calling: bool) -> None:
        self.signature = client.signature
        self.options = client.provider.options
        self.is_application = client.provider.is_application
        self._client = client
        self._caller = client._caller()
        self._stores = client._stores(self._caller, calling=calling)
        self._unjournaled = replace(self._stores, journal=None)
        self._under_way: dict[str, asyncio.Event] = {}
        self._stored_by_name: dict[str | None, Reply] = {}  # one of the stored replies used, for each `served_by`
        self._from_batch: dict[str, bool] = {}  # of each scope's latest reply

    def stored(self, request: Request, scope: str) -> Reply | None:
        """The reply, if it needs no call."""
        return self._stored(self._job(request, scope))

    async def ask(self, request: Request, scope: str, stop: asyncio.Event) -> Reply:
        job = self._job(request, scope)
        while job.key in self._under_way:  # with a cache, equal requests are one call
            await self._under_way[job.key].wait()
        reply = self._stored(job)
        self._from_batch[scope] = job.is_from_batch
        if reply is None:
            return await self._call(job, stop)
        self._stored_by_name[reply.served_by] = reply
        self._client._count_known(request, reply, self._caller)
        await asyncio.sleep(0)  # or a row of stored conversations would hold up the calls under way
        return reply

    def is_replay(self, reply: Reply, scope: str) -> bool:
        """Whether the scope's latest reply has been acted on before."""
        return reply.cached and not self._from_batch.get(scope)

    def close(self) -> None:
        for budget in self._caller.budgets:
            budget.warnings |= dict.fromkeys(self._client.warnings)

    def _job(self, request: Request, scope: str) -> _Job:
        (job,) = self._client._jobs([request], self._caller.policy, self._unjournaled)
        job.entry = f"{job.key} {hashlib.sha256(ascii(scope).encode()).hexdigest()}"
        return job

    def _stored(self, job: _Job) -> Reply | None:
        known, _ = self._client._sort([job], self._caller, self._stores)
        return known[0][1] if known else None

    async def _call(self, job: _Job, stop: asyncio.Event) -> Reply:
        done = asyncio.Event()
        if self._stores.cache:
            self._under_way[job.key] = done
        try:
            await self._client._open()
            ((_, reply),) = await self._client._answer(self._caller, self._stores, job, stop)
        finally:
            self._under_way.pop(job.key, None)
            done.set()
        if (served := self._stores.served) and not all(map(served.gave, self._stored_by_name.values())):
            cause = "another model now answers under this name, and this run has used stored replies of the old one."
            raise ModelError(cause, place=self.signature, fix="run again.")
        return reply
