"""Fit metrics to a stream: a first pass checks its examples and takes the notes that each metric needs.

Text metrics choose from the leading examples, which are the same however the stream is cut into chunks.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial, reduce
from itertools import accumulate, chain
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.core.fitting import Fitting, Sample, Sampling, fitting_of
from textgauge.core.folding.folding import folding_of
from textgauge.core.metric import Metric
from textgauge.core.text_metric import TextMetric, WordMetric
from textgauge.errors import ExampleError
from textgauge.scoring.chunks import Chunk, Stream, System
from textgauge.scoring.jobs import Jobs
from textgauge.text.scripts import BLOCK_SIZE

_MOST_CHARACTERS = 1 << 23  # of one system and its references, so that books do not fill the memory


@dataclass(frozen=True)
class Notes:
    """What a first pass has found so far. Metrics with equal fittings and kinds of input share their notes."""

    metrics: Mapping[str, Metric]  # by spec
    fittings: Mapping[str, Fitting]  # by spec, of those that need notes
    taken: dict[tuple[str, str], Any] = field(default_factory=dict)  # by system, and the first spec that needs them

    @staticmethod
    def of(metrics: Mapping[str, Metric], head: Chunk) -> "Notes":
        first = next(iter(head.systems))
        fittings = {
            spec: fitting_of(metric, metric.answers(head.examples(first, metric.traits.kind)))
            for spec, metric in metrics.items()
        }
        return Notes(metrics, {spec: fitting for spec, fitting in fittings.items() if fitting is not None})

    def _leader(self, spec: str) -> str:
        needs = {
            other: (fitting, self.metrics[other].traits.kind, self.metrics[other].drops_reasoning)
            for other, fitting in self.fittings.items()
        }
        return next(other for other, need in needs.items() if need == needs[spec])

    def add(self, chunk: Chunk) -> None:
        for spec, metric in self.metrics.items():
            fitting = self.fittings.get(spec)
            if not (isinstance(fitting, Sampling) and fitting.joins_each_chunk):  # that checks them beside its sample
                chunk.check([metric])
            if fitting is None or spec != self._leader(spec):
                continue
            for name in chunk.systems:
                examples = metric.answers(chunk.examples(name, metric.traits.kind))
                earlier = self.taken.get((name, spec))
                with chunk.naming_places(name):
                    self.taken[name, spec] = self.fittings[spec].add(earlier, examples, chunk.locator(name))

    def join(self, later: "Notes") -> None:
        for (name, spec), notes in later.taken.items():
            earlier = self.taken.get((name, spec))
            self.taken[name, spec] = notes if earlier is None else self.fittings[spec].join(earlier, notes)

    def samples(self, system: str) -> dict[InputKind[Any], Examples]:
        """For the kinds that were sampled, a few examples that show every label or tag."""
        own = ((self.metrics[spec], notes) for (name, spec), notes in self.taken.items() if name == system)
        return {metric.traits.kind: notes.examples for metric, notes in own if isinstance(notes, Sample)}

    def fitted(self, head: Chunk, spec: str, systems: Sequence[str]) -> tuple[Metric, Examples | None]:
        """The metric fitted to these systems' examples together, and the examples to read with each chunk."""
        metric, fitting = self.metrics[spec], self.fittings.get(spec)
        examples = metric.answers(head.examples(systems[0], metric.traits.kind))
        if fitting is None:
            with head.naming_places(systems[0]):
                return metric.fitted(examples), None
        notes = reduce(fitting.join, (self.taken[name, self._leader(spec)] for name in systems))
        return fitting.fitted(metric, notes, examples), fitting.sample(notes)

    def warnings(self, spec: str) -> Iterator[str]:
        """About memory that does not stay bounded."""
        if not folding_of(self.metrics[spec]).is_bounded:
            yield f"{spec} needs every row at once, so its memory grows with the number of examples."
        if spec in self.fittings and not self.fittings[spec].is_bounded:
            yield (
                f"{spec} is fitted to all the examples at once, so they were held in memory for that. "
                "A metric that is fitted already, with metric.fit(), streams."
            )


class ReadAhead:
    """A stream's parts. The chunks that were read ahead are kept for the first pass, so nothing is read twice."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._started: list[Iterable[Chunk]] | None = None

    def parts(self, *, again: bool) -> Sequence[Iterable[Chunk]]:
        started, self._started = self._started, None
        return self.stream.parts(again=again) if started is None else started

    def leading(self, metric: TextMetric, *, again: bool, on_workers: bool) -> Chunk:
        """The first chunks as one. `again` is as the first pass would have it; workers read their parts themselves."""
        if self.stream.head.size >= BLOCK_SIZE:
            return self.stream.head
        parts, chunks, characters = list(self.stream.parts(again=again)), list[Chunk](), 0

        def is_enough() -> bool:
            return sum(chunk.size for chunk in chunks) >= BLOCK_SIZE or characters >= _MOST_CHARACTERS

        for number, part in enumerate(parts):
            first, rest = len(chunks), iter(part)
            while not is_enough() and (chunk := next(rest, None)) is not None:
                chunks.append(chunk)
                characters += _characters(chunk, metric)
            parts[number] = chain(iter(chunks[first:]), rest)
            if is_enough():
                break
        self._started = None if on_workers else parts
        return chunks[0] if len(chunks) == 1 else _joined(chunks)


class Backlog:
    """Small chunks, gathered until they are a block: a list is judged by blocks too, wherever its shards end."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._chunks = jobs, list[Chunk]()
        self._start = self._size = self._characters = 0
        self._metric = next((job.metric for job in jobs.all if isinstance(job.metric, WordMetric)), None)

    def add(self, chunk: Chunk, start: int) -> None:
        if self._metric is None or start < self._jobs.fitted_to:
            return
        if not self._chunks:
            self._start, self._size, self._characters = start, 0, 0
        self._chunks.append(chunk)
        self._size += chunk.size
        if self._size < BLOCK_SIZE:
            self._characters += _characters(chunk, self._metric)
        if self._size >= BLOCK_SIZE or self._characters >= _MOST_CHARACTERS:
            self.check()

    def check(self) -> None:
        chunks, self._chunks = self._chunks, []
        if chunks:
            self._jobs.check_chunk(chunks[0] if len(chunks) == 1 else _joined(chunks), self._start)


def _characters(chunk: Chunk, metric: TextMetric) -> int:
    system = next(iter(chunk.systems))
    with chunk.naming_places(system):
        pairs = metric.texts(chunk.examples(system, metric.traits.kind))
    return sum(map(len, chain(pairs.predictions, pairs.references)))


def _joined(chunks: Sequence[Chunk]) -> Chunk:
    *starts, size = accumulate((chunk.size for chunk in chunks), initial=0)

    @cache
    def examples(system: str, kind: InputKind[Any]) -> Examples:
        return Examples.join([chunk.examples(system, kind) for chunk in chunks])

    def place_of(error: ExampleError) -> str:
        number = bisect_right(starts, error.index) - 1
        error.index -= starts[number]
        own = chunks[number].place_of
        return own(error) if own else str(error.place)

    return Chunk(size, {name: System(partial(examples, name)) for name in chunks[0].systems}, place_of=place_of)
