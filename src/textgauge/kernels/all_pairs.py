"""The n-grams that every candidate shares with every reference. The twin of native/all_pairs.hpp."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from textgauge import backend
from textgauge.arrays import Floats
from textgauge.kernels.overlap import MATCHES, OURS, THEIRS, ngrams
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

_BLOCK = 8192  # pairs at a time, so that a formula's temporary arrays stay in the cache


class AllPairs(NamedTuple):
    """The first `candidates` texts against the last `references`. A text may be among both."""

    texts: list[str]
    candidates: int
    references: int

    @staticmethod
    def of(candidates: list[str], references: list[str]) -> "AllPairs":
        texts = candidates if candidates == references else candidates + references
        return AllPairs(texts, len(candidates), len(references))

    def map(self, change: Callable[[str], str]) -> "AllPairs":
        return AllPairs(list(map(change, self.texts)), self.candidates, self.references)


def count_all_pairs(pairs: AllPairs, tokenizer: Tokenizer, order: int, *, wide: bool = True) -> Iterator[list[Floats]]:
    """For some candidates at a time, the table of `count_overlap`, with the lengths and the matches filled in.

    Its rows broadcast to (candidates, references). `wide` allows vector instructions that not every processor has.

    >>> next(count_all_pairs(AllPairs.of(["a b a"], ["a a", "b c"]), Tokenizer("whitespace"), 1))[MATCHES]
    array([[2., 1.]])
    """
    texts, native = pairs.texts, backend.native()
    lengths = np.empty(len(texts))
    if native is None:
        kernel = _Twin(texts, pairs.references, tokenizer, order, lengths)
    else:
        batch = TextPairs(texts, texts, np.arange(len(texts) + 1))
        kernel = native.AllPairs(batch, pairs.references, tokenizer, order, lengths)
    step = max(_BLOCK // pairs.references, 1)
    for start in range(0, pairs.candidates, step):
        stop = min(start + step, pairs.candidates)
        matches = np.empty((order, stop - start, pairs.references))
        kernel.count(start, matches, wide)
        table: list[Floats] = [*np.zeros((MATCHES, 1, 1)), *matches]
        table[OURS], table[THEIRS] = lengths[start:stop, None], lengths[None, -pairs.references :]
        yield table


class _Twin:
    """Two texts' clipped matches are what they share of their n-grams, once each repeat has a number of its own."""

    def __init__(self, texts: list[str], references: int, tokenizer: Tokenizer, order: int, lengths: Floats) -> None:
        tokens = list(map(tokenizer.remembering(), texts))
        lengths[:] = list(map(len, tokens))
        self._references = references
        self._orders = [_features(tokens, n) for n in range(1, order + 1)]

    def count(self, first: int, matches: Floats, wide: bool) -> None:
        for texts, rows in zip(self._orders, matches, strict=True):
            references = texts[-self._references :]
            rows[:] = [[len(ours & theirs) for theirs in references] for ours in texts[first : first + len(rows)]]


def _features(texts: list[list[str]], n: int) -> list[set[int]]:
    numbers: dict[tuple[tuple[str, ...], int], int] = {}
    return [
        {
            numbers.setdefault((ngram, repeat), len(numbers))
            for ngram, count in Counter(ngrams(tokens, n)).items()
            for repeat in range(count)
        }
        for tokens in texts
    ]
