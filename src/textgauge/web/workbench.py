"""What the routes share while the server runs."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from fastapi import Depends, Request

from textgauge.models.budget import Budget
from textgauge.models.policy import Policy
from textgauge.store.database import Store, store_name
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.problems import BusyError, ConflictError
from textgauge.web.settings import Settings

if TYPE_CHECKING:
    from textgauge.judge.judge import Judge
    from textgauge.rubrics.rubric import Rubric

T = TypeVar("T")

_AT_ONCE = 3
_WAITING = 7


class Workbench:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.allowed = AllowedMetrics(settings.metrics)
        self._store_name = store_name(settings.store)
        self._kept: dict[Callable[[Workbench], Any], Any] = {}
        self._turns: dict[str, asyncio.Semaphore] = {}
        self._in_lane: Counter[str] = Counter()
        self.budget = Budget(Policy(**settings.limits))
        self.existing_store()  # a file that is no store, like a model that is misspelt, shows at the start
        self.judge_names = self.judge().panel.names if settings.models else []

    def store(self) -> Store:
        """For writing: the file is made when something is first saved."""
        return Store(self._store_name)

    def existing_store(self) -> Store | None:
        return self.store() if Path(self._store_name).expanduser().exists() else None

    def need_judge(self) -> None:
        if not self.settings.models:
            raise ConflictError("no judge is configured.", fix="ask for the server to be started with a model.")

    def judge(self, rubric: "Rubric | None" = None, **options: Any) -> "Judge":
        """The configured judge. All its calls, whoever asks, spend from one budget."""
        from textgauge.judge.judge import Judge

        self.need_judge()
        with self.budget.governing():
            return Judge(list(self.settings.models), rubric, **options)

    def kept(self, make: Callable[["Workbench"], T]) -> T:
        """A page's own state, made on first use and kept until the server stops."""
        if make not in self._kept:
            self._kept.setdefault(make, make(self))
        kept: T = self._kept[make]
        return kept

    @asynccontextmanager
    async def turn(self, lane: str) -> AsyncIterator[None]:
        """Slow requests take turns within their lane, and so leave threads for the rest."""
        if self._in_lane[lane] >= _AT_ONCE + _WAITING:
            raise BusyError("the server has too much of this work waiting.", fix="try again in a moment.")
        self._in_lane[lane] += 1
        try:
            async with self._turns.setdefault(lane, asyncio.Semaphore(_AT_ONCE)):
                yield
        finally:
            self._in_lane[lane] -= 1


async def _workbench(request: Request) -> AsyncIterator[Workbench]:
    workbench: Workbench = request.app.state.workbench
    with workbench.budget.governing():  # so that a metric which asks a model keeps to the server's caps
        yield workbench


Bench = Annotated[Workbench, Depends(_workbench)]


def slow(lane: str) -> Any:
    """A dependency for routes that may take long."""

    async def turn(workbench: Bench) -> AsyncIterator[None]:
        async with workbench.turn(lane):
            yield

    return Depends(turn, scope="function")
