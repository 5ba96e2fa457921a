"""ROUGE-S, ROUGE-SU and ROUGE-W, each of which has a kernel of its own."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from textgauge.arrays import Number, f_measure, power, quotient
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Count, Match, figure
from textgauge.core.options import option
from textgauge.core.rows import Rows
from textgauge.core.text_input import TEXT
from textgauge.kernels.one_example import CountOne
from textgauge.kernels.overlap import OURS, THEIRS
from textgauge.kernels.pairwise import NUMBERS, PairwiseKernel
from textgauge.kernels.skip_bigrams import SkipBigrams, places_of
from textgauge.kernels.weighted_lcs import WeightedLcs
from textgauge.metrics.overlap.base import Costs, Size
from textgauge.metrics.overlap.explaining import ngram_matches
from textgauge.metrics.overlap.rouge_base import Rouge, Sentences, flat
from textgauge.text import limits
from textgauge.text.offsets import Token

_NAMED_SKIP = 4  # the one limit that has names of its own


@dataclass(frozen=True, kw_only=True)
class _PairwiseRouge(Rouge):
    @property
    @abstractmethod
    def kernel(self) -> PairwiseKernel: ...

    def counter(self) -> CountOne | None:
        return self.plan.pairwise(self.kernel, self.watch)

    def measure(self, examples: Examples, work: Work) -> Rows:
        pairs = TEXT.of(examples)
        return self.rows(pairs, self.kernel.run(self.prepared(pairs), self.tokenizer, self.watch, work.threads))


@dataclass(frozen=True, kw_only=True)
class RougeS(_PairwiseRouge):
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

    @property
    def kernel(self) -> SkipBigrams:
        return SkipBigrams(self.skip)

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
        if not defaults and self.skip == _NAMED_SKIP:
            del spelled["skip"]
        return spelled

    def costs(self, ours: Size, theirs: Size) -> Costs:
        within_reach = (ours.words + theirs.words) * self.kernel.reach
        yield limits.ROUGE_S, np.minimum(ours.words * theirs.words, within_reach)

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        totals = self.kernel.totals
        yield limits.EXPLAINED_MATCHING_PAIRS, totals(np.minimum(ours.words, theirs.words))
        yield limits.EXPLAINED_PAIRS, totals(np.maximum(ours.words, theirs.words))

    def counts(self, table: Sequence[Number]) -> tuple[Number, Number, Number]:
        return self._matches(*table[NUMBERS:]), self._units(table[OURS]), self._units(table[THEIRS])

    def _units(self, lengths: Number) -> Number:
        return self.kernel.totals(lengths)

    def _matches(self, pairs: Number, words: Number, words_before_last: Number) -> Number:
        return pairs

    def align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        left, right = flat(ours), flat(theirs)
        matches = list(_pair_matches(left, right, self.kernel.reach))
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

    def align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        pairs, count = super().align(ours, theirs)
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


@dataclass(frozen=True, kw_only=True)
class RougeW(_PairwiseRouge):
    """ROUGE-L in which matches that stand together count for more than scattered ones.

    Formula: a run of k matching words is worth k^weight. P = (the runs' worth / the prediction's words^weight)^
    (1 / weight), R likewise, then F. With variant=perl, runs are found sentence by sentence as in rougeLsum and
    need only be adjacent in the reference, whose length is weighted twice.
    Range: 0 to 1, higher is better. An empty side gives 0. With variant=perl even identical texts stay below 1.
    Blind to: meaning and synonyms.
    Canonical scorer: ROUGE-1.5.5, with tokenize=ascii and variant=perl.
    Reference: Lin (2004), section 4.

    >>> score = RougeW(weight=2).score(["a b c d h i k", "a h b k c i d"], ["a b c d e f g"] * 2)
    >>> [round(value, 3) for value in score.per_example]
    [0.571, 0.286]
    """

    name = "rougeW"
    fast_path = True

    weight: float = option(1.2, "A run of k words is worth k to this power.", low=1, high=5)
    variant: Literal["paper", "perl"] = option("paper", "perl gives ROUGE-1.5.5's numbers, whose recall is far lower.")

    @property
    def reads_sentences(self) -> bool:  # type: ignore[override]
        return self.variant == "perl"

    @property
    def kernel(self) -> WeightedLcs:
        return WeightedLcs(self.weight, perl=self.variant == "perl")

    def scores(self, matches: Number, ours: Number, theirs: Number) -> tuple[Number, Number, Number]:
        precision, recall = (power(quotient(matches, units), 1 / self.weight) for units in (ours, theirs))
        return precision, recall, f_measure(precision, recall, self.beta)

    def counts(self, table: Sequence[Number]) -> tuple[Number, Number, Number]:
        return table[NUMBERS], table[NUMBERS + 1], table[NUMBERS + 2]

    def costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.ROUGE_W, ours.words * theirs.words

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_ROUGE_W, ours.words * theirs.words

    def share(self, matches: str, units: str) -> str:
        return f"({matches} / {units})^(1 / {figure(self.weight)})"

    def align(self, ours: Sentences, theirs: Sentences) -> tuple[list[Match], Count]:
        kernel, left, right = self.kernel, flat(ours), flat(theirs)
        words = [[[token.text for token in sentence] for sentence in text] for text in (ours, theirs)]
        runs = kernel.runs(*words)
        matches = [
            Match(
                " ".join(right[j].text for _, j in run),
                tuple(left[i].span for i, _ in run),
                tuple(right[j].span for _, j in run),
                "run",
                kernel.worth(len(run)),
            )
            for run in runs
        ]
        return matches, Count("weighted words", kernel.total(map(len, runs)), *kernel.units(*words))
