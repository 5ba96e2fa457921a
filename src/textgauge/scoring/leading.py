"""The first examples of a stream, which text metrics choose from. They are the same however it is cut into chunks."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import accumulate, chain
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.core.text_metric import TextMetric
from textgauge.errors import ExampleError
from textgauge.scoring.chunks import Chunk, Stream, System
from textgauge.text.scripts import STRETCH

_MOST_CHARACTERS = 1 << 23  # of one system and its references, so that books do not fill the memory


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
        if self.stream.head.size >= STRETCH:
            return self.stream.head
        parts, chunks, characters = list(self.stream.parts(again=again)), list[Chunk](), 0

        def is_enough() -> bool:
            return sum(chunk.size for chunk in chunks) >= STRETCH or characters >= _MOST_CHARACTERS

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
