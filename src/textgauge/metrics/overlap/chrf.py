"""chrF and chrF++."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from textgauge.arrays import Floats, f_measure, ratio
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric, Numbers, Work
from textgauge.core.options import option
from textgauge.core.rows import Rows
from textgauge.core.text_input import TEXT
from textgauge.core.traits import FRACTION, Traits
from textgauge.errors import InputError
from textgauge.kernels.overlap import Wanted, count_overlap, ngram_totals
from textgauge.metrics.overlap.flags import empty_texts
from textgauge.text.tokenizers import Rule, Tokenizer

if TYPE_CHECKING:
    from textgauge.core.account import Account

_EPSILON = 1e-16
_WORD_ORDER_HELP = "The longest word n-gram; 2 makes it chrF++."


@dataclass(frozen=True, kw_only=True)
class Chrf(Metric):
    """The F-score of character n-grams. It needs no tokeniser, so it suits every language.

    Formula: precision and recall are each averaged over the orders that both sides have, from counts pooled
    over the corpus; then F = (1 + beta²) P R / (beta² P + R). With several references, each example keeps the
    counts of its best one, the first on a tie.
    Range: 0 to 1, higher is better.
    Blind to: meaning, and word order beyond a few characters.
    Canonical scorer: sacrebleu.
    Reference: Popović (2015), doi:10.18653/v1/W15-3049.

    >>> round(Chrf().score(["the cat sat"], ["the cats sat"]).value, 4)
    0.6866
    """

    name = "chrf"
    traits: ClassVar[Traits] = Traits(TEXT, FRACTION, {"precision": FRACTION, "recall": FRACTION})
    chunks_for_progress = True

    char_order: int = option(6, "The longest character n-gram.", low=0, high=32)
    word_order: int = option(0, _WORD_ORDER_HELP, low=0, high=32)
    beta: float = option(2.0, "How many times more recall counts than precision.", low=0, high=1000)
    lowercase: bool = option(False, "Ignore letter case.")
    whitespace: bool = option(False, "Keep white space in the character n-grams.")
    eps_smoothing: bool = option(False, "Average the F-scores of all orders, as the chrF++ script and NLTK do.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.char_order or self.word_order):
            fix = "raise one of them."
            raise InputError("with char_order=0 and word_order=0 nothing is counted.", place=self.name, fix=fix)

    @property
    def levels(self) -> list[tuple[Tokenizer, int]]:
        """The tokeniser and the longest n-gram, for characters and for words."""
        orders: dict[Rule, int] = {
            "char+space" if self.whitespace else "char": self.char_order,
            "chrf-words": self.word_order,
        }
        return [(Tokenizer(rule, self.lowercase), order) for rule, order in orders.items() if order]

    # A row: the matches of each order, then the prediction's n-grams, then the reference's.

    def measure(self, examples: Examples, work: Work) -> Rows:
        pairs = TEXT.of(examples)
        overlaps = [count_overlap(pairs, each, Wanted(order), work.threads) for each, order in self.levels]
        theirs = [ngram_totals(each.reference_length, len(each.matches)) for each in overlaps]
        # As in sacrebleu, a prediction's n-grams do not count at an order where the reference has none.
        ours = [
            ngram_totals(each.prediction_length, len(totals)) * (totals > 0)
            for each, totals in zip(overlaps, theirs, strict=True)
        ]
        values = np.vstack([*(each.matches for each in overlaps), *ours, *theirs]).T
        if not pairs.single:
            # Times 100, because sacrebleu compares percentages and that rounding decides some ties.
            values = values[pairs.best(100 * self.each(values)["value"])]
        return Rows(values, flags=empty_texts(pairs, overlaps[0].prediction_length, overlaps[0].reference_length))

    def account(self, example: Examples) -> "Account":
        from textgauge.metrics.overlap.chrf_account import chrf_account

        pairs = TEXT.of(example)
        return chrf_account(self, pairs.predictions[0], pairs.references)

    def aggregate(self, totals: Floats) -> Numbers:
        matches, ours, theirs = np.ascontiguousarray(totals.T).reshape(3, -1, len(totals))

        def mean(per_order: Floats, orders: Floats | int) -> Floats:
            return ratio(sum(per_order), orders)  # added in order, so that ties between references fall alike

        if self.eps_smoothing:
            precisions, recalls = ratio(matches, ours, _EPSILON), ratio(matches, theirs, _EPSILON)
            value = mean(f_measure(precisions, recalls, self.beta, _EPSILON), len(matches))
            precision, recall = mean(precisions, len(matches)), mean(recalls, len(matches))
        else:
            orders = ((ours > 0) & (theirs > 0)).sum(axis=0)
            precision, recall = mean(ratio(matches, ours), orders), mean(ratio(matches, theirs), orders)
            value = f_measure(precision, recall, self.beta)
        return {"value": value, "precision": precision, "recall": recall}


@dataclass(frozen=True, kw_only=True)
class ChrfPlusPlus(Chrf):
    """chrF with word unigrams and bigrams added, which makes it see some word order.

    Formula: as chrf, with two more orders. A word sheds one ASCII punctuation mark: its last, or else its first.
    Range: 0 to 1, higher is better.
    Blind to: meaning. Its word orders say little about text written without spaces.
    Canonical scorer: sacrebleu.
    Reference: Popović (2017), doi:10.18653/v1/W17-4770.
    """

    name = "chrf++"

    word_order: int = option(2, _WORD_ORDER_HELP, low=0, high=32)
