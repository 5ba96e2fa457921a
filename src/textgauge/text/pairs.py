"""Predictions with their references, laid out flat for the kernels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.text.limits import LONGEST_TEXT


@dataclass(frozen=True, eq=False)
class TextPairs:
    """Example i is `predictions[i]` with `references[starts[i]:starts[i + 1]]`, which is never empty.

    A *pair* is one reference with its prediction. Arrays "per pair" have one entry per reference.
    """

    predictions: list[str]
    references: list[str]
    starts: Indices
    # Which predictions and which references may be in Unicode's decomposed form.
    maybe_decomposed: tuple[Sequence[int], Sequence[int]] = ((), ())
    longest: int = LONGEST_TEXT  # no text has more characters

    def __len__(self) -> int:
        return len(self.predictions)

    def __iter__(self) -> Iterator[tuple[str, list[str]]]:
        bounds = self.starts.tolist()
        for index, prediction in enumerate(self.predictions):
            yield prediction, self.references[bounds[index] : bounds[index + 1]]

    @property
    def single(self) -> bool:
        """Whether every example has just one reference."""
        return len(self.references) == len(self.predictions)

    @cached_property
    def sizes(self) -> Indices:
        return self.starts[1:] - self.starts[:-1]

    @property
    def most_references(self) -> int:
        return 1 if self.single else int(self.sizes.max())

    def example(self, index: int) -> tuple[str, list[str]]:
        return self.predictions[index], self.references[self.starts[index] : self.starts[index + 1]]

    def first_references(self) -> list[str]:
        return self.references if self.single else [self.references[start] for start in self.starts[:-1].tolist()]

    def sides(self) -> list[list[str]]:
        """The predictions, then the references by source, as from several files. Each has a text per example."""
        count = self.most_references
        if count == 1 or count * len(self) != len(self.references):
            return [self.predictions, self.first_references()]
        return [self.predictions, *(self.references[number::count] for number in range(count))]

    @cached_property
    def in_one_line(self) -> list[list[int]]:
        """Which predictions and which references have no line break inside."""
        sides = self.predictions, self.references
        return [[index for index, text in enumerate(side) if "\n" not in text.strip()] for side in sides]

    @cached_property
    def unsplit(self) -> list[list[int]]:
        """Which of those have several sentences."""
        from textgauge.text.sentences import is_unsplit  # its patterns take long to compile

        sides = zip((self.predictions, self.references), self.in_one_line, strict=True)
        return [[index for index in indices if is_unsplit(side[index])] for side, indices in sides]

    def lengths(self) -> tuple[Array, Array]:
        """Per pair: the characters of the prediction, and of the reference."""
        ours, theirs = (np.fromiter(map(len, side), np.float64) for side in (self.predictions, self.references))
        return np.repeat(ours, self.sizes), theirs

    def map(self, change: Callable[[str], str]) -> "TextPairs":
        return TextPairs(list(map(change, self.predictions)), list(map(change, self.references)), self.starts)

    def firsts(self, per_pair: Array) -> Array:
        """Each example's first pair, along the last axis."""
        return per_pair if self.single else per_pair[..., self.starts[:-1]]

    def lasts(self, per_pair: Array) -> Array:
        return per_pair if self.single else per_pair[..., self.starts[1:] - 1]

    def reduce(self, operation: np.ufunc, per_pair: Array) -> Array:
        """Fold each example's pairs into one, along the last axis."""
        return per_pair if self.single else operation.reduceat(per_pair, self.starts[:-1], axis=-1)

    def best(self, scores: Array) -> Indices:
        """For each example, the pair with the highest score: the first on a tie."""
        if self.single:
            return self.starts[:-1]
        highest = np.repeat(self.reduce(np.maximum, scores), self.sizes)
        return self.reduce(np.minimum, np.where(scores == highest, np.arange(len(scores)), len(scores)))

    def examples_of(self, pairs: Indices) -> Indices:
        """The examples that these pairs belong to, each once."""
        return pairs if self.single else np.unique(np.searchsorted(self.starts, pairs, side="right") - 1)
