"""What each prediction shares with each of its references: n-grams and common subsequences."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from textgauge import backend
from textgauge.arrays import Array, Number
from textgauge.kernels.sentences import joined, sentences_of
from textgauge.kernels.subsequences import lcs_length, summary_lcs_length
from textgauge.text.characters import CharClass, count_class
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

# The rows of the table, as in native/overlap.hpp: both lengths first, and last the matches of each order.
OURS, THEIRS, WATCHED, LCS, SUMMARY_LCS, MATCHES = range(6)


class Wanted(NamedTuple):
    """What to count."""

    order: int = 0  # clipped matches of n-grams, from 1 up to this order
    # Count a prediction's n-gram as matched if this or any earlier reference has it (BLEU's clipping).
    cumulative: bool = False
    lcs: bool = False
    summary_lcs: bool = False  # with a sentence on each line
    watch: CharClass = CharClass.NONE  # characters that the tokeniser does not suit


class Overlap(NamedTuple):
    """Counts per pair. What was not wanted is 0."""

    table: Array  # (counts, pairs)

    @property
    def prediction_length(self) -> Array:
        return np.asarray(self.table[OURS])

    @property
    def reference_length(self) -> Array:
        return np.asarray(self.table[THEIRS])

    @property
    def watched(self) -> Array:
        """Watched characters in the prediction and the reference together."""
        return np.asarray(self.table[WATCHED])

    @property
    def matches(self) -> Array:
        """Shape (order, pairs)."""
        return self.table[MATCHES:]


def ngram_total(length: Number, n: int) -> Number:
    """How many n-grams a text of this length has."""
    return (length - (n - 1)) * (length >= n)


def count_overlap(pairs: TextPairs, tokenizer: Tokenizer, wanted: Wanted, threads: int = 1) -> Overlap:
    table = np.empty((MATCHES + wanted.order, len(pairs.references)), dtype=np.int32)
    if (native := backend.native()) is not None:
        native.count_overlap(pairs, tokenizer, wanted, threads, table)
    else:
        for pair, counts in enumerate(_twin(pairs, tokenizer, wanted)):
            table[:, pair] = counts
    return Overlap(table)


def ngrams(tokens: list[str], n: int) -> Iterator[tuple[str, ...]]:
    return zip(*(islice(tokens, start, None) for start in range(n)), strict=False) if n <= len(tokens) else iter(())


def _twin(pairs: TextPairs, tokenizer: Tokenizer, wanted: Wanted) -> Iterator[tuple[int, ...]]:
    tokenize = tokenizer.remembering()
    for prediction, references in pairs:
        sentences, *others = (sentences_of(text, tokenize, wanted.summary_lcs) for text in (prediction, *references))
        ours, theirs = joined(sentences), list(map(joined, others))
        watched = count_class(prediction, wanted.watch)
        yield from zip(
            [len(ours)] * len(theirs),
            map(len, theirs),
            [watched + count_class(reference, wanted.watch) for reference in references],
            [lcs_length(ours, tokens) if wanted.lcs else 0 for tokens in theirs],
            [summary_lcs_length(sentences, other) if wanted.summary_lcs else 0 for other in others],
            *(_clipped(ours, theirs, n, wanted.cumulative) for n in range(1, wanted.order + 1)),
            strict=True,
        )


def _clipped(ours: list[str], references: list[list[str]], n: int, cumulative: bool) -> list[int]:
    """The matching n-grams after each reference."""
    available = Counter(ngrams(ours, n))
    matched: Counter[tuple[str, ...]] = Counter()
    totals: list[int] = []
    for theirs in references:
        shared = Counter(filter(available.__contains__, ngrams(theirs, n))) & available
        matched = matched | shared if cumulative and totals else shared
        totals.append(matched.total())
    return totals
