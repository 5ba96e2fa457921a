"""N-grams counted across a whole corpus, in linear time. The twin of native/corpus_ngrams.hpp."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from textgauge import backend
from textgauge.arrays import Floats
from textgauge.kernels.overlap import Overlap, ngrams
from textgauge.kernels.pairwise import NUMBERS
from textgauge.text.characters import CharClass, count_class
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

Ngram: TypeAlias = tuple[str, ...]


class Repeats(NamedTuple):
    """A column for each text. All but `lengths` have a row for each order."""

    lengths: Floats
    different: Floats  # n-grams of the text
    first_seen: Floats  # those of them that no earlier text has
    matches: Floats  # its n-grams that other texts have, clipped as BLEU does with several references


def count_repeats(texts: list[str], tokenizer: Tokenizer, order: int) -> Repeats:
    """
    >>> count_repeats(["a b a", "a c"], Tokenizer("whitespace"), 1).matches
    array([[1., 1.]])
    """
    table = np.empty((1 + 3 * order, len(texts)))
    if (native := backend.native()) is not None:
        native.count_repeats(TextPairs(texts, texts, np.arange(len(texts) + 1)), tokenizer, order, table)
    else:
        tokens = list(map(tokenizer.remembering(), texts))
        table[0] = list(map(len, tokens))
        for n in range(1, order + 1):
            table[3 * n - 2 : 3 * n + 1] = _repeats([Counter(ngrams(text, n)) for text in tokens])
    return Repeats(table[0], table[1::3], table[2::3], table[3::3])


def _repeats(texts: Sequence[Counter[Ngram]]) -> list[list[int]]:
    """What the others have most of an n-gram limits a text only if it has more, and then it is the second most."""
    most, second, first_seen = Counter[Ngram](), Counter[Ngram](), []
    for counts in texts:
        first_seen.append(sum(gram not in most for gram in counts))
        for gram, count in counts.items():
            second[gram] = max(second[gram], min(most[gram], count))
            most[gram] = max(most[gram], count)
    matches = [sum(min(count, second[gram]) for gram, count in counts.items()) for counts in texts]
    return [list(map(len, texts)), first_seen, matches]


class NgramWeights:
    """How rare each n-gram is among documents, each of which is one example's references."""

    def __init__(self, documents: TextPairs, tokenizer: Tokenizer, order: int) -> None:
        self._documents, self._tokenizer, self._order = documents, tokenizer, order
        self._native: Any = None

    @cached_property
    def _frequencies(self) -> Counter[Ngram]:
        tokenize, orders = self._tokenizer.remembering(), range(1, self._order + 1)
        frequencies = Counter[Ngram]()
        for _, references in self._documents:
            frequencies.update({gram for text in map(tokenize, references) for n in orders for gram in ngrams(text, n)})
        return frequencies

    def vector(self, tokens: list[str], n: int) -> dict[Ngram, float]:
        """Each n-gram's count times its weight. One that no document has weighs as one that a single one has."""
        everywhere, frequencies = math.log(len(self._documents)), self._frequencies
        counts = Counter(ngrams(tokens, n)).items()
        return {gram: count * (everywhere - math.log(frequencies[gram] or 1)) for gram, count in counts}

    def compare(self, pairs: TextPairs, watch: CharClass) -> Overlap:
        """The lengths and watched characters of each pair, and from row `NUMBERS` on, each order's clipped cosine."""
        table = np.empty((NUMBERS + self._order, len(pairs.references)))
        if (native := backend.native()) is not None:
            if self._native is None:
                self._native = native.NgramWeights(self._documents, self._tokenizer, self._order)
            self._native.compare(pairs, watch.value, table)
            return Overlap(table)
        tokenize, orders = self._tokenizer.remembering(), range(1, self._order + 1)
        for (prediction, references), first in zip(pairs, pairs.starts.tolist(), strict=False):
            ours, watched = tokenize(prediction), count_class(prediction, watch)
            vectors = {n: self.vector(ours, n) for n in orders}
            for pair, reference in enumerate(references, first):
                theirs = tokenize(reference)
                cosines = [cosine(vectors[n], self.vector(theirs, n)).value for n in orders]
                table[:, pair] = [len(ours), len(theirs), watched + count_class(reference, watch), *cosines]
        return Overlap(table)


class Cosine(NamedTuple):
    product: float
    our_norm: float
    their_norm: float

    @property
    def value(self) -> float:
        return self.product / (self.our_norm * self.their_norm) if self.product else 0.0


def cosine(ours: Mapping[Ngram, float], theirs: Mapping[Ngram, float]) -> Cosine:
    """In the product, our weights are clipped to theirs."""
    product = sum(min(ours.get(gram, 0), weight) * weight for gram, weight in theirs.items())
    return Cosine(product, math.hypot(*ours.values()), math.hypot(*theirs.values()))
