"""Batch files: requests are written for a provider's batch API in place of calls, and its results are read back.

A request's `custom_id` is its key in the cache, so nothing else has to be remembered between the two steps.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textgauge.data.formats import anthropic_batch, openai_batch
from textgauge.data.logs import Outcome
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.data.writing import write_atomically
from textgauge.errors import InputError, ModelError, counted
from textgauge.messages import Option
from textgauge.models.budget import Budget, Usage, estimate
from textgauge.models.chat import Provider, Reply, Request
from textgauge.models.faults import BudgetError, CallError

_MOST_REQUESTS, _MOST_BYTES = 50_000, 190 * 10**6  # of one file: within both vendors' limits
_WAITING = Reply(status="failed", error="it waits for a batch's result")


class WaitingError(ModelError):
    """The command cannot finish until a batch has answered some requests."""


@dataclass
class _Waiting:
    """The requests for one model. A file takes only one model's."""

    provider: Provider
    lines: dict[str, str] = field(default_factory=dict)  # by id
    requests: list[Request] = field(default_factory=list)


class BatchFiles:
    def __init__(self, target: str | None, results: Sequence[str]) -> None:
        self.target = target
        self._outcomes: dict[str, Outcome] = {}
        self._waiting: dict[str, _Waiting] = {}
        self._budgets: dict[Budget, None] = {}
        for path in results:
            for key, outcome in _outcomes_in(path):
                if key not in self._outcomes or self._outcomes[key].status != 200:
                    self._outcomes[key] = outcome
        self._unasked = set(self._outcomes)

    def note_asked(self, keys: Iterator[str]) -> None:
        self._unasked.difference_update(keys)

    def reply(self, provider: Provider, key: str, request: Request, payload: Any, budgets: Sequence[Budget]) -> Reply:
        """The batch's reply. A request that has none, or failed for a transient cause, waits for the next batch."""
        if outcome := self._outcomes.get(key):
            try:
                return provider.batch_reply(outcome, payload)
            except CallError as error:
                if not self.target or error.fault not in ("transient", "throttled"):
                    return Reply(status="failed", error=f"in the batch: {error}")
        waiting = self._waiting.setdefault(provider.signature, _Waiting(provider))
        if key not in waiting.lines:
            waiting.lines[key] = json.dumps(provider.batch_line(key, payload)) + "\n"
            waiting.requests.append(request)
        self._budgets |= dict.fromkeys(budgets)
        return _WAITING

    @property
    def warnings(self) -> list[str]:
        if not self._unasked:
            return []
        share = f"{len(self._unasked)} of the batch's {counted(len(self._outcomes), 'result')}"
        return [f"no request matches {share}: the model, its options, the prompt or the cases have changed since."]

    @property
    def estimate(self) -> Usage:
        parts = (estimate(waiting.requests, [], waiting.provider.options) for waiting in self._waiting.values())
        return sum(parts, Usage())

    @property
    def cost(self) -> float | None:
        """Unknown if any model's is."""
        is_priced = all(waiting.provider.options.input_price is not None for waiting in self._waiting.values())
        return self.estimate.cost if is_priced else None

    def stop_if_waiting(self) -> None:
        if waiting := sum(len(waiting.lines) for waiting in self._waiting.values()):
            fix = "add " + Option("write_batch", "FILE") + " for another batch, or leave the results out to make calls."
            raise WaitingError(f"the batch has no result for {counted(waiting, 'request')}.", fix=fix)

    def files(self) -> dict[Path, tuple[str, list[str]]]:
        """The files to write, each with its model and its lines. Several are numbered."""
        parts = [(model, part) for model, waiting in self._waiting.items() for part in _parts(waiting)]
        target = Path(self.target or "")
        if len(parts) == 1:
            return {target: parts[0]}
        return {target.with_stem(f"{target.stem}-{number}"): part for number, part in enumerate(parts, 1)}

    def write(self) -> None:
        usage = self.estimate
        if not all(budget.allows(budget.usage + usage) for budget in self._budgets):
            tokens = counted(usage.input_tokens + usage.output_tokens, "token")
            cause = f"the budget does not allow a batch of {counted(usage.calls, 'request')} and about {tokens}."
            raise BudgetError(cause, fix="raise the cap, or take fewer cases.")
        for path, (_, lines) in self.files().items():
            write_atomically(path, "".join(lines))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = IN_USE.set(self)
        try:
            yield
        finally:
            IN_USE.reset(token)


IN_USE: ContextVar[BatchFiles | None] = ContextVar("textgauge_batch_files", default=None)


def stop_if_waiting() -> None:
    """Before anything is reported: the replies that a batch has yet to give would count as errors."""
    if batch := IN_USE.get():
        batch.stop_if_waiting()


def _outcomes_in(path: str) -> Iterator[tuple[str, Outcome]]:
    table = read_table(path, Reading(path, bool), "jsonl")
    for number, row in enumerate(table.records()):
        outcome = anthropic_batch.outcome(row) or openai_batch.outcome(row)
        if outcome is None or not isinstance(row.get("custom_id"), str):
            fix = "give the output or the error file of a batch, as the provider wrote it."
            raise InputError("this is not a batch's result.", place=table.place(number), fix=fix)
        yield row["custom_id"], outcome


def _parts(waiting: _Waiting) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    for line in waiting.lines.values():
        if part and (len(part) == _MOST_REQUESTS or size + len(line) > _MOST_BYTES):
            yield part
            part, size = [], 0
        part.append(line)
        size += len(line)
    yield part
