"""Calls under way in the background, and their replies as the caller's thread receives them."""

import asyncio
from collections.abc import Awaitable, Callable, Generator, Sequence
from concurrent.futures import wait
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from textgauge.models import background
from textgauge.models.budget import GOVERNING
from textgauge.models.faults import BudgetError, StoppedError

Job = TypeVar("Job")
Item = TypeVar("Item")

_GRACE = 2.0  # seconds for the calls under way, which are paid for, to end after Ctrl-C or a fault
_WAKE = 0.2  # on Windows, Ctrl-C does not interrupt a wait without end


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
