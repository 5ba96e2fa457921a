"""How a metric is fitted to a corpus that comes in chunks: a first pass takes notes, and those join."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from textgauge.core.examples import Examples, InputKind
from textgauge.core.traits import still_declared
from textgauge.errors import ExampleError, InputError, NotStreamableError

# A column's name and an example's index -> where that is, for a message.
Locate: TypeAlias = Callable[[str, int], str]

SAMPLED = 1000
_LARGEST_SAMPLE = 50_000
_SIDES = ("predictions", "references")


class Fittable(Protocol):
    """What fitting asks of a metric."""

    def fitted(self, examples: Examples) -> Self: ...
    def fitting(self) -> "Fitting | None": ...


M = TypeVar("M", bound=Fittable)


@dataclass(frozen=True)
class Fitting:
    """How a metric learns from a whole stream in a first pass. This base class keeps every example as its notes.

    A subclass fits a metric to a stream in a first pass. `add(notes, examples, locate)` returns the notes after a
    chunk; they start as None. `join(first, second)` merges two workers' notes. `fitted(metric, notes, head)` returns
    the fitted metric, where `head` is the first chunk. Set `is_bounded = True` if the notes do not grow with the
    examples, and give a fitting with settings its own `@dataclass(frozen=True)`.

    Metrics whose fittings are equal share their notes.

    >>> from dataclasses import replace
    >>> class CountExamples(Fitting):
    ...     is_bounded = True
    ...
    ...     def add(self, notes, examples, locate):
    ...         return (notes or 0) + len(examples)
    ...
    ...     def join(self, first, second):
    ...         return first + second
    ...
    ...     def fitted(self, metric, notes, head):
    ...         return replace(metric, corpus_size=notes)
    >>> CountExamples().join(300, 200)
    500
    """

    is_bounded: ClassVar[bool] = False

    def add(self, notes: Any, examples: Examples, locate: Locate) -> Any:
        """The notes, which start as None, after one more chunk."""
        return self.join(notes or [], [examples.between(0, len(examples))])

    def join(self, first: Any, second: Any) -> Any:
        return first + second

    def fitted(self, metric: M, notes: Any, head: Examples) -> M:
        """`head` is the first chunk."""
        return metric.fitted(Examples.join(notes))

    def sample(self, notes: Any) -> Examples | None:
        """Examples to read with each chunk, so that its cells mean what they do in the whole corpus."""
        return None


@dataclass(frozen=True)
class Sample:
    examples: Examples
    places: list[dict[str, str]]  # of each example, by column

    def locate(self, column: str, index: int) -> str:
        return self.places[index].get(column, self.places[index]["predictions"])


@dataclass(frozen=True)
class Sampling(Fitting):
    """Note the first examples, and after them those that show something new, such as a label."""

    kind: InputKind[Any]
    joins_each_chunk: bool = True
    is_bounded: ClassVar[bool] = True

    def add(self, notes: Sample | None, examples: Examples, locate: Locate) -> Sample:
        known = len(notes.examples) if notes else 0
        both = notes.examples + examples if notes else examples

        def place(column: str, index: int) -> str:
            return notes.locate(column, index) if notes and index < known else locate(column, index - known)

        try:
            kept = np.union1d(np.arange(max(known, min(len(both), SAMPLED))), self.kind.telling(both)).tolist()
        except ExampleError as error:
            raise InputError(error.cause, place=place(error.column, error.index), fix=error.fix) from error
        if len(kept) > _LARGEST_SAMPLE:
            cause = f"over {_LARGEST_SAMPLE:,} examples each bring a new label."
            raise NotStreamableError(cause, fix="if these are free texts, score them with exact_match.")
        new = [{side: place(side, index) for side in _SIDES} for index in kept[known:]]
        return Sample(both.take(kept), (notes.places if notes else []) + new)

    def join(self, first: Sample, second: Sample) -> Sample:
        return self.add(first, second.examples, second.locate)

    def fitted(self, metric: M, notes: Sample, head: Examples) -> M:
        try:
            return metric.fitted(notes.examples)
        except ExampleError as error:
            raise InputError(error.cause, place=notes.locate(error.column, error.index), fix=error.fix) from error

    def sample(self, notes: Sample) -> Examples | None:
        return notes.examples if self.joins_each_chunk else None


def fitting_of(metric: Fittable, head: Examples) -> Fitting | None:
    """None where no first pass is needed. A `fitted` that no `fitting` vouches for gets all the examples at once."""
    if still_declared(type(metric), "fitting", ["fitted"]):
        return metric.fitting()
    try:
        return None if metric.fitted(head) is metric else Fitting()
    except InputError:  # the whole corpus may have what one chunk lacks
        return Fitting()
