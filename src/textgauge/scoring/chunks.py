"""What the driver scores: a chunk of examples that all the systems answered, or a stream of such chunks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.core.columns import hashes, unit_keys
from textgauge.core.examples import Examples, InputKind
from textgauge.core.metric import Metric
from textgauge.core.rows import Places, Rows
from textgauge.errors import ExampleError, InputError
from textgauge.scoring.repeats import outputs_of
from textgauge.scoring.set_languages import SetLanguage


class Run(NamedTuple):
    system: str
    name: str

    def __str__(self) -> str:
        return f"{self.system}, run {self.name}"


@dataclass(frozen=True)
class System:
    # A function, because the cells of a file read differently as text, labels or probabilities.
    examples: Callable[[InputKind[Any]], Examples]
    by: Any = None
    places: Places = field(default_factory=Places)
    run: Run | None = None  # where this is one of several training runs
    test_set: str | None = None
    kept: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # columns to copy beside each example's scores

    @staticmethod
    def of(examples: Examples, by: Any = None) -> "System":
        return System(lambda kind: examples, by)

    @property
    def ids(self) -> Any:
        """Each example's id, where all have one of their own."""
        return self.places.labels if self.places.noun == "id" else None


@dataclass(frozen=True)
class Chunk:
    """Input that fits in memory is one chunk."""

    size: int
    systems: Mapping[str, System]
    clusters: Sequence[Any] | None = None
    # Where in the whole input an example is, for a message. Without it, the example's index says so.
    place_of: Callable[[ExampleError], str] | None = None
    # What its stream wants to know of it once it has been checked or measured; see `Stream.note`.
    findings: Callable[[], Any] = lambda: None

    @property
    def ids(self) -> Any:
        return next(iter(self.systems.values())).ids

    @cached_property
    def id_hashes(self) -> Array | None:
        return None if self.ids is None else hashes(self.ids)

    def unit_keys(self, start: int) -> Array:
        """What deals each example to a bucket. `start` is the position of the first."""
        if self.clusters is None and self.id_hashes is not None:
            return self.id_hashes
        return unit_keys(self.clusters, None, self.size, start)

    @contextmanager
    def naming_places(self, system: str = "") -> Iterator[None]:
        try:
            yield
        except ExampleError as error:
            error.system = error.system or system
            if self.place_of is None:
                if error.system and error.column == "predictions":
                    error.place = f"systems[{error.system!r}][{error.index}]"
                raise
            error.index = min(error.index, self.size - 1)  # one from the sample was checked before
            raise InputError(error.cause, place=self.place_of(error), fix=error.fix) from error

    def locator(self, system: str) -> Callable[[str, int], str]:
        def locate(column: str, index: int) -> str:
            error = ExampleError("", column, index)
            error.system = system
            return self.place_of(error) if self.place_of else str(error.place)

        return locate

    def examples(self, system: str, kind: InputKind[Any]) -> Examples:
        """As they are measured: with one entry for each output, where a log has several or none for an example."""
        with self.naming_places(system):
            given = self.systems[system].examples(kind)
        return outputs.examples if (outputs := outputs_of(given)) else given

    def check(self, metrics: Collection[Metric]) -> None:
        for name in self.systems:
            for metric in metrics:
                self.check_system(name, metric, self.examples(name, metric.traits.kind))

    def check_system(self, system: str, metric: Metric, examples: Examples) -> None:
        with self.naming_places(system):
            try:
                metric.check(metric.answers(examples))
            except ExampleError as error:
                if outputs := outputs_of(self.systems[system].examples(metric.traits.kind)):
                    error.index = int(outputs.owners[min(error.index, len(outputs.owners) - 1)])
                raise

    def by_example(self, system: str, metric: Metric, rows: Rows) -> Rows:
        """From the rows of `examples`, and of any others after them."""
        if outputs := outputs_of(self.systems[system].examples(metric.traits.kind)):
            return outputs.by_example(rows.take(np.arange(len(outputs.owners))), metric)
        return rows if len(rows) == self.size else rows.take(np.arange(self.size))


class Sets(NamedTuple):
    """Several test sets, each of which is fitted and scored by itself."""

    chunks: Mapping[str, Chunk]
    metrics: Mapping[str, Mapping[str, Metric]]  # the same specs for each set, built for its language
    positions: Mapping[str, Indices] | None = None  # of their examples among all, unless they follow one another
    languages: Mapping[str, SetLanguage] = {}


class Stream(ABC):
    """Input of any length. It comes in parts, which a cluster's workers can read apart, and each part in chunks."""

    head: Chunk  # the first

    @abstractmethod
    def parts(self, *, again: bool) -> Sequence[Iterable[Chunk]]:
        """Start a pass over the input. With `again`, another will follow."""

    def note(self, findings: Any, id_hashes: Array | None) -> None:  # noqa: B027
        """Is given each chunk's findings and `id_hashes` in order, during the first pass."""

    def settle(self) -> bool:
        """Conclude from the findings. Returns whether the chunks of that pass were right, as later ones will be."""
        return True

    def metrics_for(self, samples: Callable[[str], Mapping[InputKind[Any], Examples]]) -> Mapping[str, Metric] | None:
        """Where the data choose the metrics: those for systems whose labels or tags are as in their samples."""
        return None

    def size(self) -> int:
        """The number of examples, or an estimate, for a report of progress."""
        return self.head.size
