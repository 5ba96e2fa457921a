"""The frame of the kernels that compare a prediction with one reference at a time. The twin of native/pairwise.hpp."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import ClassVar

import numpy as np

from textgauge import backend
from textgauge.kernels.overlap import Overlap
from textgauge.text.characters import CharClass, count_class
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

Sentences = Sequence[Sequence[str]]

NUMBERS = 3  # the kernel's own rows follow the first of an Overlap: both lengths, and the watched characters


class PairwiseKernel(ABC):
    """A kernel's settings, with its twin."""

    native_name: ClassVar[str]
    numbers: ClassVar[int]  # how many `compare` returns

    @property
    def by_line(self) -> bool:
        """Whether each line is a sentence. Otherwise the whole text is one."""
        return False

    @abstractmethod
    def compare(self, prediction: Sentences, reference: Sentences) -> Sequence[float]: ...

    def run(self, pairs: TextPairs, tokenizer: Tokenizer, watch: CharClass, threads: int) -> Overlap:
        """The lengths and watched characters of each pair, and from row `NUMBERS` on, the kernel's numbers."""
        table = np.empty((NUMBERS + self.numbers, len(pairs.references)))
        if (native := backend.native()) is not None:
            getattr(native, self.native_name)(pairs, tokenizer, watch.value, self, threads, table)
        else:
            for pair, numbers in enumerate(self._twin(pairs, tokenizer, watch)):
                table[:, pair] = numbers
        return Overlap(table)

    def _twin(self, pairs: TextPairs, tokenizer: Tokenizer, watch: CharClass) -> Iterator[list[float]]:
        tokenize = tokenizer.remembering()

        def read(text: str) -> Sentences:
            return [tokenize(line) for line in (text.split("\n") if self.by_line else [text])]

        for prediction, references in pairs:
            ours = read(prediction)
            for reference in references:
                theirs = read(reference)
                lengths = (sum(map(len, text)) for text in (ours, theirs))
                yield [*lengths, count_class(prediction + reference, watch), *self.compare(ours, theirs)]


def joined(sentences: Sentences) -> list[str]:
    return list(chain.from_iterable(sentences))
