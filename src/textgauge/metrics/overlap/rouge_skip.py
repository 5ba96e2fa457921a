"""ROUGE-S and ROUGE-SU."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from textgauge.arrays import Number
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Count, Match, RawExplanation
from textgauge.core.options import option
from textgauge.core.rows import Rows
from textgauge.core.text_input import TEXT
from textgauge.kernels.one_example import CountOne
from textgauge.kernels.overlap import OURS, THEIRS
from textgauge.kernels.pairwise import NUMBERS
from textgauge.kernels.skip_bigrams import SkipBigrams, places_of
from textgauge.metrics.overlap.base import Costs, Size
from textgauge.metrics.overlap.explaining import ngram_matches
from textgauge.metrics.overlap.rouge_base import Rouge, Sentences, flat, rouge_explanation
from textgauge.text import limits
from textgauge.text.offsets import Token

_NAMED_SKIP = 4  # the one limit that has names of its own


@dataclass(frozen=True, kw_only=True)
class RougeS(Rouge):
    """The F-score of the word pairs that both texts have in the same order, with other words between them or not.

    Formula: as ROUGE-N, with ordered pairs that have at most `skip` words between them as the units. Pairs cross
    sentence ends. rougeS4 is skip=4, and skip=0 is rouge2.
    Range: 0 to 1, higher is better. A side with under two words gives 0.
    Blind to: meaning and synonyms. Without a limit, far-apart common words make up most pairs of a long text.
    Canonical scorer: ROUGE-1.5.5, with tokenize=ascii.
    Reference: Lin (2004), section 5.

    >>> RougeS().score(["police kill the gunman"], ["police killed the gunman"]).value
    0.5
    """

    _family: ClassVar[str] = "rougeS"
    fast_path = True

    skip: int | None = option(None, "The most words between the two of a pair; none for no limit.", low=0)

    @property
    def name(self) -> str:
        return f"{self._family}{self.skip}" if self.skip == _NAMED_SKIP else self._family

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
        if not defaults and self.skip == _NAMED_SKIP:
            del spelled["skip"]
        return spelled

    def costs(self, ours: Size, theirs: Size) -> Costs:
        within_reach = (ours.words + theirs.words) * SkipBigrams(self.skip).reach
        yield limits.ROUGE_S, np.minimum(ours.words * theirs.words, within_reach)

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        totals = SkipBigrams(self.skip).totals
        yield limits.EXPLAINED_MATCHING_PAIRS, totals(np.minimum(ours.words, theirs.words))
        yield limits.EXPLAINED_PAIRS, totals(np.maximum(ours.words, theirs.words))

    def counter(self) -> CountOne | None:
        return self.plan.pairwise(SkipBigrams(self.skip), self.watch)

    def measure(self, examples: Examples, work: Work) -> Rows:
        pairs = TEXT.of(examples)
        return self.rows(pairs, SkipBigrams(self.skip).run(pairs, self.tokenizer, self.watch, work.threads))

    def counts(self, table: Sequence[Number]) -> tuple[Number, Number, Number]:
        return self._matches(*table[NUMBERS:]), self._units(table[OURS]), self._units(table[THEIRS])

    def _units(self, lengths: Number) -> Number:
        return SkipBigrams(self.skip).totals(lengths)

    def _matches(self, pairs: Number, words: Number, words_before_last: Number) -> Number:
        return pairs

    def explanation(self, example: Examples) -> RawExplanation:
        return rouge_explanation(self, TEXT.of(example), self._align)

    def _align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        left, right = flat(ours), flat(theirs)
        matches = list(_pair_matches(left, right, SkipBigrams(self.skip).reach))
        units = self._units(np.array([len(left), len(right)], dtype=np.float64))
        return matches, Count("pairs", len(matches), *map(int, units))


@dataclass(frozen=True, kw_only=True)
class RougeSU(RougeS):
    """ROUGE-S with single words as units too, so that the right words in the wrong order still earn something.

    Formula: as rougeS, with the words added to the pairs. rougeSU4 is skip=4.
    Range: 0 to 1, higher is better. An empty side gives 0.
    Blind to: meaning and synonyms.
    Canonical scorer: ROUGE-1.5.5, with tokenize=ascii and variant=perl.
    Reference: Lin (2004), section 5.1.

    >>> [RougeSU(variant=each).score(["yes"], ["yes"]).value for each in ("paper", "perl")]
    [1.0, 0.0]
    """

    _family: ClassVar[str] = "rougeSU"
    fast_path = True

    variant: Literal["paper", "perl"] = option(
        "paper", "perl leaves out each text's last word as a unit of its own, as ROUGE-1.5.5 does."
    )

    def _units(self, lengths: Number) -> Number:
        return super()._units(lengths) + (lengths - (self.variant == "perl")) * (lengths > 0)

    def _matches(self, pairs: Number, words: Number, words_before_last: Number) -> Number:
        return pairs + (words_before_last if self.variant == "perl" else words)

    def _align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        pairs, count = super()._align(ours, theirs)
        end = -1 if self.variant == "perl" else None
        matches = ngram_matches(flat(ours)[:end], flat(theirs)[:end], 1, "word")[0] + pairs
        return matches, Count("pairs and words", len(matches), count.prediction_units, count.reference_units)


def _pair_matches(ours: list[Token], theirs: list[Token], reach: int) -> Iterator[Match]:
    """The k-th occurrence of a pair in one text goes with the k-th in the other."""
    our_places, their_places = (places_of([token.text for token in tokens]) for tokens in (ours, theirs))
    for word, places in our_places.items():
        free: dict[str, deque[tuple[Token, Token]]] = {}
        for pair in _pairs(theirs, their_places.get(word, []), reach):
            free.setdefault(pair[1].text, deque()).append(pair)
        for first, second in _pairs(ours, places if free else [], reach):
            if free.get(second.text):
                spans = tuple(token.span for token in free[second.text].popleft())
                yield Match(f"{word} … {second.text}", (first.span, second.span), spans, "pair")


def _pairs(tokens: list[Token], firsts: list[int], reach: int) -> Iterator[tuple[Token, Token]]:
    return ((tokens[first], second) for first in firsts for second in tokens[first + 1 : first + 1 + reach])
