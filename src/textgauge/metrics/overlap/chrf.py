"""chrF and chrF++."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from textgauge.arrays import Floats, Number, added, f_measure, quotient
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.options import option
from textgauge.core.rows import Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.traits import FRACTION, Traits
from textgauge.errors import InputError
from textgauge.kernels.all_pairs import AllPairs, count_all_pairs
from textgauge.kernels.one_example import CountOne, PairCounts, Plan
from textgauge.kernels.overlap import MATCHES, OURS, THEIRS, Wanted, count_overlap, ngram_total
from textgauge.messages import with_options
from textgauge.metrics.overlap.base import Costs, OverlapMetric, Size, by_columns, empty_texts
from textgauge.text import limits
from textgauge.text.offsets import Token
from textgauge.text.tokenizers import Rule, Tokenizer

if TYPE_CHECKING:  # explanations load on first use: they would add a tenth to the start-up
    from textgauge.core.explanation import Against, Count, RawExplanation, Step

_EPSILON = 1e-16
_WORD_ORDER_HELP = "The longest word n-gram; 2 makes it chrF++."


@dataclass(frozen=True, kw_only=True)
class Chrf(OverlapMetric):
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
    fast_path = True

    char_order: int = option(6, "The longest character n-gram.", low=0, high=limits.LONGEST_NGRAM)
    word_order: int = option(0, _WORD_ORDER_HELP, low=0, high=limits.LONGEST_NGRAM)
    beta: float = option(2.0, "How many times more recall counts than precision.", low=0, high=1000)
    lowercase: bool = option(False, "Ignore letter case.")
    whitespace: bool = option(False, "Keep white space in the character n-grams.")
    eps_smoothing: bool = option(False, "Average the F-scores of all orders, as the chrF++ script and NLTK do.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.char_order or self.word_order):
            fix = "raise one of them."
            cause = with_options("with {char_order=0} and {word_order=0} nothing is counted.")
            raise InputError(cause, place=self.name, fix=fix)

    @property
    def counts_words(self) -> bool:
        return self.word_order > 0

    @property
    def joins_pieces(self) -> bool:
        return not self.counts_words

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
        overlaps = [count_overlap(pairs, level, Wanted(order), work.threads) for level, order in self.levels]
        values = np.vstack(_row([list(overlap.table) for overlap in overlaps])).T
        if not pairs.single:
            values = values[pairs.best(_rank(self.each(values)["value"]))]
        flags = empty_texts(pairs, overlaps[0].prediction_length, overlaps[0].reference_length)
        return Rows(values, flags=flags)

    def numbers_of_all_pairs(self, pairs: AllPairs) -> Iterator[Numbers]:
        levels = [count_all_pairs(pairs, tokenizer, order) for tokenizer, order in self.levels]
        return (self.formula(_row(tables)) for tables in zip(*levels, strict=True))

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_NGRAMS, (ours.characters + theirs.characters) * (self.char_order + self.word_order)

    def explanation(self, example: Examples) -> "RawExplanation":
        from textgauge.metrics.overlap.explaining import best_of

        prediction, references = TEXT.of(example).example(0)
        located = [tokenizer.locate(prediction) for tokenizer, _ in self.levels]
        return best_of("chrF", prediction, located[0], [_against(self, located, text) for text in references])

    def aggregate(self, totals: Floats) -> Numbers:
        return by_columns(self.formula, totals)

    def formula(self, row: Sequence[Number]) -> dict[str, Number]:
        size = len(row) // 3
        matches, ours, theirs = row[:size], row[size : 2 * size], row[2 * size :]
        missing = _EPSILON if self.eps_smoothing else 0.0
        precisions = [quotient(found, total, missing) for found, total in zip(matches, ours, strict=True)]
        recalls = [quotient(found, total, missing) for found, total in zip(matches, theirs, strict=True)]
        orders: Any = size if self.eps_smoothing else sum([total > 0 for total in ours])
        precision, recall = quotient(added(precisions), orders), quotient(added(recalls), orders)
        if self.eps_smoothing:
            value = added(f_measure(p, r, self.beta, _EPSILON) for p, r in zip(precisions, recalls, strict=True)) / size
        else:
            value = f_measure(precision, recall, self.beta)
        return {"value": value, "precision": precision, "recall": recall}

    def counter(self) -> CountOne | None:
        first, *more = (Plan(tokenizer).overlap(Wanted(order)) for tokenizer, order in self.levels)
        if not (first and more and (second := more[0])):
            return first

        def both(prediction: Any, reference: Any) -> list[PairCounts] | None:
            characters, words = first(prediction, reference), second(prediction, reference)
            return characters and words and [(*a, *b) for a, b in zip(characters, words, strict=True)]

        return both

    def row_of(self, pairs: list[PairCounts]) -> list[float]:
        cut = MATCHES + (self.char_order or self.word_order)
        rows = [_row([pair[:cut], pair[cut:]] if len(pair) > cut else [pair]) for pair in pairs]
        return rows[0] if len(rows) == 1 else max(rows, key=lambda row: _rank(self.formula(row)["value"]))

    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float]:
        return self.formula(self.row_of(pairs))


def _row(tables: Sequence[Sequence[Number]]) -> list[Number]:
    """From what the kernel counted at each level."""
    matches: list[Number] = []
    ours: list[Number] = []
    theirs: list[Number] = []
    for table in tables:
        matches += table[MATCHES:]
        for n in range(1, len(table) - MATCHES + 1):
            # As in sacrebleu, a prediction's n-grams do not count at an order where the reference has none.
            theirs.append(ngram_total(table[THEIRS], n))
            ours.append(ngram_total(table[OURS], n) * (theirs[-1] > 0))
    return matches + ours + theirs


def _rank(value: Number) -> Number:
    """sacrebleu compares percentages, and that rounding decides some ties between references."""
    return 100 * value


@dataclass(frozen=True, kw_only=True)
class ChrfPlusPlus(Chrf):
    """chrF with word unigrams and bigrams added, which makes it see some word order.

    Formula: as chrf, with two more orders. A word sheds one ASCII punctuation mark: its last, or else its first.
    Range: 0 to 1, higher is better.
    Blind to: meaning. Its word orders say little about text written without spaces.
    Canonical scorer: sacrebleu.
    Reference: Popović (2017), doi:10.18653/v1/W17-4770.

    >>> round(ChrfPlusPlus().score(["the cat sat"], ["the cat ran"]).value, 4)
    0.5364
    """

    name = "chrf++"
    fast_path = True

    word_order: int = option(2, _WORD_ORDER_HELP, low=0, high=limits.LONGEST_NGRAM)


def _against(metric: Chrf, located: list[list[Token]], reference: str) -> "Against":
    from textgauge.core.explanation import Against
    from textgauge.metrics.overlap.explaining import ngram_matches

    matches, counts = [], []
    others = [tokenizer.locate(reference) for tokenizer, _ in metric.levels]
    for (tokenizer, order), ours, theirs in zip(metric.levels, located, others, strict=True):
        unit, joiner = ("word", " ") if tokenizer.rule == "chrf-words" else ("character", "")
        for n in range(1, order + 1):
            found, count = ngram_matches(ours, theirs, n, f"{unit} {n}-gram", joiner)
            matches += found
            counts.append(count)
    steps = _steps(metric, counts)
    return Against(reference, steps[-1].value, others[0], matches, counts, steps)


def _steps(metric: Chrf, counts: Sequence["Count"]) -> list["Step"]:
    from textgauge.core.explanation import Step, figure
    from textgauge.metrics.overlap.explaining import f_step

    table = np.array([(c.matches, c.prediction_units * (c.reference_units > 0), c.reference_units) for c in counts])
    numbers = {name: float(number[0]) for name, number in metric.each(table.T.reshape(1, -1)).items()}

    def mean(terms: list[str]) -> str:
        return f"({' + '.join(terms)}) / {len(terms)}" if terms else "0, as the two texts share no order"

    if metric.eps_smoothing:
        by_order = [f"F({c.matches}/{c.prediction_units}, {c.matches}/{c.reference_units})" for c in counts]
        return [
            Step(
                "chrF",
                f"the mean over orders of F(precision, recall), beta {metric.beta:g}",
                mean(by_order),
                numbers["value"],
            )
        ]
    shared = [count for count in counts if count.prediction_units and count.reference_units]
    precisions = mean([f"{figure(c.matches)}/{figure(c.prediction_units)}" for c in shared])
    recalls = mean([f"{figure(c.matches)}/{figure(c.reference_units)}" for c in shared])
    return [
        Step("P", "the mean over orders of matches / the prediction's n-grams", precisions, numbers["precision"]),
        Step("R", "the mean over orders of matches / the reference's n-grams", recalls, numbers["recall"]),
        f_step("chrF", numbers["precision"], numbers["recall"], metric.beta, numbers["value"]),
    ]
