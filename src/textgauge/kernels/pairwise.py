"""The frame of the kernels that compare a prediction with one reference at a time. The twin of native/pairwise.hpp."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from textgauge import backend
from textgauge.kernels.overlap import Overlap
from textgauge.kernels.sentences import Sentences, sentences_of
from textgauge.text.characters import CharClass, count_class
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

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
        for prediction, references in pairs:
            ours, watched = sentences_of(prediction, tokenize, self.by_line), count_class(prediction, watch)
            for reference in references:
                theirs = sentences_of(reference, tokenize, self.by_line)
                lengths = (sum(map(len, text)) for text in (ours, theirs))
                yield [*lengths, watched + count_class(reference, watch), *self.compare(ours, theirs)]
