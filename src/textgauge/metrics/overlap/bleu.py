"""BLEU."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Number, added, choose, quotient
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.folding.folding import Summing
from textgauge.core.options import option, state
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.text_metric import finding
from textgauge.core.traits import FRACTION, Scale, Traits
from textgauge.errors import InputError
from textgauge.kernels.all_pairs import AllPairs, count_all_pairs
from textgauge.kernels.one_example import CountOne, PairCounts, Plan
from textgauge.kernels.overlap import MATCHES, OURS, THEIRS, Overlap, Wanted, count_overlap, ngram_total
from textgauge.messages import Advice, SpecOption, Term, with_options
from textgauge.metrics.overlap.base import Costs, OverlapMetric, Size, by_columns, empty_texts, unsplit_scripts
from textgauge.text import limits
from textgauge.text.characters import CharClass
from textgauge.text.languages import BY_CHARACTER
from textgauge.text.offsets import Token, Traced
from textgauge.text.pairs import TextPairs
from textgauge.text.scripts import BLOCK_SIZE
from textgauge.text.tokenizers import Tokenizer

if TYPE_CHECKING:  # explanations load on first use: they would add a tenth to the start-up
    from textgauge.core.explanation import RawExplanation, Step
    from textgauge.text.segmenters import Segmenter

_USUAL_ORDER = 4
_ENOUGH_CHARACTERS = 1000  # to tell whether a text has a few tokens
_SMOOTH_VALUES = {"floor": 0.1, "add-k": 1.0}

# For each tokeniser: the characters that it leaves unsplit, and how many of them per token show that a text
# is written in them. A name quoted in English stays below that, and so does text that the user has segmented.
_UNSPLIT = {
    "auto": (CharClass.UNSPACED, 1.0),
    "13a": (CharClass.UNSPACED, 1.0),
    "intl": (CharClass.UNSPACED, 1.0),
    "none": (CharClass.UNSPACED, 6.0),
    "zh": (CharClass.UNSPACED_BEYOND_ZH, 0.25),
}
_USE = Term("use_tokenizer", "Use ")
_BY_CHARACTER = SpecOption("tokenize", "char")
_TOKENIZER_FOR = {
    "Chinese": _USE + SpecOption("tokenize", "zh"),
    "Japanese": _USE + Advice(SpecOption("tokenize", "ja-mecab"), " or ") + _BY_CHARACTER,
}
_TOKENIZER_OF_LANGUAGE = {
    "zh": "zh",
    "ko": "ko-mecab",
    **dict.fromkeys(BY_CHARACTER, "char"),
    "ja": "ja-mecab",
}


class BleuFormula(NamedTuple):
    """A row is the prediction's length, the reference's length, the matches of each order, and the n-grams of each."""

    weights: tuple[float, ...]
    smooth: str
    smooth_value: float

    def _counts(self, row: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        return row[2 : 2 + len(self.weights)], row[2 + len(self.weights) :]

    def precisions(self, row: Sequence[Number]) -> tuple[list[Number], list[Any]]:
        """The smoothed precision of each order, and whether that order has n-grams at all."""
        precisions: list[Number] = []
        present = []
        anything, halved = row[2] > 0, 1.0
        for matches, ngrams in zip(*self._counts(row), strict=True):
            missed: Any = matches == 0
            if self.smooth == "exp":
                halved = halved / (1 + missed)
                matches = matches + missed * halved
            elif self.smooth == "floor":
                matches = matches + missed * self.smooth_value
            elif self.smooth == "add-k" and precisions:
                matches, ngrams = matches + self.smooth_value, ngrams + self.smooth_value
            precisions.append(quotient(matches, ngrams) * anything)
            present.append(ngrams > 0)
        return precisions, present

    def effective_weights(self, present: Sequence[Any]) -> list[Any]:
        """The orders that are present share the whole weight, in their own proportions."""
        kept = [weight * there for weight, there in zip(self.weights, present, strict=True)]
        share = added(kept)
        scale = added(self.weights) / (share + (share == 0))
        return [weight * scale for weight in kept]

    def numbers(self, row: Sequence[Number], effective_order: bool) -> dict[str, Number]:
        length, reference_length = row[0], row[1]
        shortfall = choose(length < reference_length, quotient(reference_length, length, math.inf), 1.0)
        # NumPy takes the exponential and the powers of plain numbers too, so that they round as those of arrays do.
        brevity_penalty: Any = np.exp(1 - shortfall)
        precisions, present = self.precisions(row)
        if type(length) is not np.ndarray and all(present):  # one row that is long enough, as most are
            weights: Sequence[Any] = self.weights
        elif effective_order:
            weights = self.effective_weights(present)
        else:
            weights = [weight + 0 * length for weight in self.weights]
        mean: Any = choose(added(weights) > 0, math.prod(np.power(precisions, weights)), 0.0)
        return {
            "value": brevity_penalty * mean,
            "brevity_penalty": brevity_penalty,
            "length_ratio": quotient(length, reference_length, math.nan),
        }

    def details(self, row: Sequence[float]) -> dict[str, Any]:
        matches, ngrams = self._counts(row)
        return {
            "precisions": self.precisions(row)[0],
            "matches": list(matches),
            "totals": list(ngrams),
            "prediction_length": row[0],
            "reference_length": row[1],
        }


@dataclass(frozen=True, kw_only=True)
class Bleu(OverlapMetric):
    """How many of the prediction's word n-grams the references contain, with a penalty for being short.

    A language picks `zh` for Chinese, `ja-mecab` and `ko-mecab` for Japanese and Korean, and `char` for Thai, Lao,
    Khmer, Burmese and Tibetan. MeCab and `spm` need the `languages` extra. WMT22 published Japanese BLEU with `char`.

    Formula: brevity penalty x the geometric mean of the n-gram precisions, with counts pooled over the corpus.
    An n-gram matches at most as often as any one reference has it. Per-example scores leave out the orders
    for which the prediction is too short (effective order).
    Range: 0 to 1, higher is better.
    Blind to: meaning and synonyms. It is noisy on single sentences.
    Canonical scorer: sacrebleu; NLTK for weights.
    Reference: Papineni et al. (2002), doi:10.3115/1073083.1073135.

    >>> Bleu().score(["the the the"], ["the cat the"]).parts["matches"]
    [2, 0, 0, 0]
    """

    name = "bleu"
    traits: ClassVar[Traits] = Traits(TEXT, FRACTION, {"brevity_penalty": Scale(0, 1), "length_ratio": Scale(0)})
    folding = Summing
    fast_path = True
    usual: ClassVar[Mapping[str, str]] = {"tokenize": "13a"}

    tokenize: Literal["auto", "13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab", "spm"] = option(
        "auto",
        "How text is split. auto goes by the references: zh for Chinese, char for other unspaced scripts, or 13a.",
    )
    spm_model: str | None = option(None, "The SentencePiece model file, for tokenize=spm.")
    lowercase: bool = option(False, "Ignore letter case.")
    order: int | None = option(
        None, "The longest n-gram: 4, or the number of weights.", low=1, high=limits.LONGEST_NGRAM
    )
    weights: tuple[float, ...] | None = option(
        None, "The weight of each order, used as given. Equal if left out.", low=0
    )
    smooth: Literal["exp", "floor", "add-k", "none"] = option("exp", "What an order without matches counts as.")
    smooth_value: float | None = option(None, "The value for floor (0.1) or add-k (1).", low=0)
    effective_order: bool | None = option(
        None, "Leave out orders without n-grams in the corpus score too. By default, only if no reference has any."
    )
    ref_length: Literal["closest", "shortest"] = option("closest", "Which reference's length the brevity penalty uses.")

    spm_bytes: bytes = state(b"")
    references_are_short: bool | None = finding()  # None before fitting

    def __post_init__(self) -> None:
        super().__post_init__()
        self._resolve_weights()
        self._resolve_smoothing()
        if (self.tokenize == "spm") != (self.spm_model is not None):
            fix = "write bleu:tokenize=spm,spm_model=FILE; for spBLEU, use the model that FLORES publishes."
            raise InputError(with_options("{tokenize=spm} and spm_model go together."), place=self.name, fix=fix)
        if self.spm_model:
            from textgauge.data.files import read_bytes

            self._set_field("spm_bytes", read_bytes(self.spm_model))
        _ = self._segmenter  # a missing extra or a bad model should fail now

    def _resolve_weights(self) -> None:
        if self.weights is not None:
            if not any(self.weights):
                raise InputError("no weight is above 0.", place=self.name, fix="give weights such as [0.5,0.5].")
            if len(self.weights) > limits.LONGEST_NGRAM:
                fix = f"give at most {limits.LONGEST_NGRAM}."
                raise InputError(f"there are {len(self.weights)} weights.", place=self.name, fix=fix)
            if self.order not in (None, len(self.weights)):
                cause = with_options("there are {} weights, but {order}.", len(self.weights), order=self.order)
                raise InputError(cause, place=self.name, fix="give one weight per order, or leave the order out.")
        self._set_field("order", self.order or (len(self.weights) if self.weights else _USUAL_ORDER))

    def _resolve_smoothing(self) -> None:
        if self.smooth_value is None:
            self._set_field("smooth_value", _SMOOTH_VALUES.get(self.smooth))
        elif self.smooth not in _SMOOTH_VALUES:
            fix: str = with_options("add {smooth=floor} or {smooth=add-k}, or leave it out.")
            cause = with_options("{smooth} has no use for smooth_value.", smooth=self.smooth)
            raise InputError(cause, place=self.name, fix=fix)
        elif self.smooth == "floor" and self.smooth_value > 1:
            fix = "give a value up to 1."
            raise InputError("with this floor a miss would beat a match.", place=self.name, fix=fix)

    def fitted(self, examples: Examples) -> Self:
        fitted = super().fitted(examples)
        if self.effective_order is not None or self.references_are_short is not None:
            return fitted
        references = map(fitted.preprocess, TEXT.of(examples).references[:BLOCK_SIZE])
        return fitted._with(references_are_short=not any(map(fitted._has_every_order, references)))

    fitting = OverlapMetric.fitting

    def _has_every_order(self, text: str) -> bool:
        return len(text.split()) >= self.orders or len(self.locate(text[:_ENOUGH_CHARACTERS])) >= self.orders

    @property
    def is_effective(self) -> bool:
        """Without effective order, even copies of references that are all short would score 0."""
        return bool(self.references_are_short if self.effective_order is None else self.effective_order)

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
        if defaults:
            spelled["effective_order"] = "true" if self.is_effective else "false"
        if not defaults and (self.weights or self.order == _USUAL_ORDER):
            del spelled["order"]
        if self.spm_model is None:
            spelled.pop("spm_model", None)
        return spelled

    @classmethod
    def options_for_language(cls, lang: str) -> dict[str, Any]:
        return {"tokenize": _TOKENIZER_OF_LANGUAGE[lang]} if lang in _TOKENIZER_OF_LANGUAGE else {}

    @property
    def facts(self) -> Mapping[str, str]:
        return self._segmenter.facts if self._segmenter else {}

    @property
    def reusable(self) -> bool:
        return super().reusable and self.spm_model is None

    @property
    def _segmenter(self) -> "Segmenter | None":
        if self.tokenize not in ("ja-mecab", "ko-mecab", "spm"):
            return None
        from textgauge.text.segmenters import mecab, sentence_piece

        return sentence_piece(self.spm_bytes) if self.tokenize == "spm" else mecab(self.tokenize)

    @property
    def _tokenizer(self) -> Tokenizer:
        """What the kernel splits by. A segmenter has put in the spaces, and lower-cased, before."""
        if self.tokenize == "auto":  # the fast path, which declines the examples that need another
            return Tokenizer("13a", self.lowercase)
        if self.tokenize in ("13a", "intl", "zh", "char"):
            return Tokenizer(self.tokenize, self.lowercase)
        return Tokenizer("whitespace", self.lowercase and self.tokenize == "none")

    def locate(self, text: str) -> list[Token]:
        if self._segmenter is None:
            return self._tokenizer.locate(text)
        return list(self._segmenter.locate(Traced.of(text).lower() if self.lowercase else Traced.of(text)))

    @property
    def orders(self) -> int:
        return self.order or _USUAL_ORDER

    # A row: the prediction's length, the reference's length, the matches of each order, the n-grams of each.

    @property
    def _wanted(self) -> Wanted:
        watch = _UNSPLIT[self.tokenize][0] if self.tokenize in _UNSPLIT else CharClass.NONE
        return Wanted(self.orders, cumulative=True, watch=watch)

    @property
    def watched_per_token(self) -> float:
        return _UNSPLIT[self.tokenize][1]

    @property
    def _segment(self) -> Callable[[str], str] | None:
        if (segmenter := self._segmenter) is None:
            return None
        return (lambda text: segmenter.spaced(text.lower())) if self.lowercase else segmenter.spaced

    def measure(self, examples: Examples, work: Work) -> Rows:
        pairs = TEXT.of(examples)
        if segment := self._segment:
            pairs = pairs.map(segment)
        overlap = count_overlap(pairs, self._tokenizer, self._wanted, work.threads)
        length, theirs = pairs.firsts(overlap.prediction_length), overlap.reference_length
        if not pairs.single:
            theirs = theirs[pairs.best(self._fit(theirs.astype(np.int64), overlap.prediction_length))]
        totals = [ngram_total(length, n) for n in range(1, self.orders + 1)]
        return Rows(
            np.vstack([length, theirs, pairs.lasts(overlap.matches), *totals]).T, flags=self._flags(pairs, overlap)
        )

    def numbers_of_all_pairs(self, pairs: AllPairs) -> Iterator[Numbers]:
        if segment := self._segment:
            pairs = pairs.map(segment)
        for table in count_all_pairs(pairs, self._tokenizer, self.orders):
            totals = [ngram_total(table[OURS], n) for n in range(1, self.orders + 1)]
            yield self.formula.numbers([table[OURS], table[THEIRS], *table[MATCHES:], *totals], effective_order=True)

    def _fit(self, theirs: Number, ours: Number) -> Number:
        """The brevity penalty uses the reference length for which this is highest: the shorter on a tie."""
        return -theirs if self.ref_length == "shortest" else -2 * abs(theirs - ours) - (theirs > ours)

    def counter(self) -> CountOne | None:
        return Plan(self._tokenizer, self._segment).overlap(self._wanted)

    def row_of(self, pairs: list[PairCounts]) -> list[float]:
        last = pairs[-1]
        length, theirs = last[OURS], last[THEIRS]
        if len(pairs) > 1:
            theirs = max((pair[THEIRS] for pair in pairs), key=lambda size: self._fit(size, length))
        return [length, theirs, *last[MATCHES:], *[ngram_total(length, n) for n in range(1, self.orders + 1)]]

    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float] | None:
        if not own and pairs[0][OURS] < self.orders and self.shortness(int(pairs[0][OURS])):
            return None
        return self.formula.numbers(self.row_of(pairs), own or self.is_effective)

    def _flags(self, pairs: TextPairs, overlap: Overlap) -> dict[Flag, Indices]:
        flags = empty_texts(pairs, overlap.prediction_length, overlap.reference_length)
        if overlap.watched.any():
            tokens = overlap.prediction_length + overlap.reference_length
            unsplit = overlap.watched > self.watched_per_token * tokens
            flags |= unsplit_scripts(pairs, unsplit, self.tokenize, _TOKENIZER_FOR, _USE + _BY_CHARACTER)
        return flags

    @cached_property
    def formula(self) -> BleuFormula:
        return BleuFormula(self.weights or (1 / self.orders,) * self.orders, self.smooth, self.smooth_value or 0.0)

    def aggregate(self, totals: Floats) -> Numbers:
        return by_columns(lambda row: self.formula.numbers(row, self.is_effective), totals)

    def each(self, values: Array) -> Numbers:
        return by_columns(lambda row: self.formula.numbers(row, effective_order=True), values)

    def for_one_example(self) -> Self:
        return self if self.effective_order else self._with(effective_order=True)

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_NGRAMS, (ours.characters + theirs.characters) * self.orders

    def explanation(self, example: Examples) -> "RawExplanation":
        from textgauge.core.explanation import Against, RawExplanation
        from textgauge.metrics.overlap.explaining import ngram_matches

        prediction, references = TEXT.of(example).example(0)
        ours = self.locate(prediction)
        located = [self.locate(reference) for reference in references]
        against = []
        for reference, theirs in zip(references, located, strict=True):
            by_order = [ngram_matches(ours, theirs, n, f"{n}-gram") for n in range(1, self.orders + 1)]
            steps = _steps(self, ours, [theirs])
            matches = [match for found, _ in by_order for match in found]
            against.append(
                Against(reference, steps[-1].value, theirs, matches, [count for _, count in by_order], steps)
            )
        if len(against) == 1:
            return RawExplanation(prediction, against[0].value, ours, against)
        steps = _steps(self, ours, located)
        return RawExplanation(prediction, steps[-1].value, ours, against, steps)

    def details(self, values: Array) -> dict[str, Any]:
        return self.formula.details(values.sum(axis=0, dtype=np.int64).tolist())

    def option_cautions(self) -> list[str]:
        total = sum(self.formula.weights)
        if abs(total - 1) > 0.02:  # 0.33 three times is meant as thirds
            return [f"bleu: the weights sum to {total:g}, not 1, and are used as given."]
        return []

    def cautions(self, values: Array) -> list[str]:
        return self.option_cautions() + self.shortness(int(values[:, 0].max()))

    def shortness(self, longest: int) -> list[str]:
        """The warning for a corpus whose longest prediction has this many words."""
        absent = [f"{n}-" for n, weight in enumerate(self.formula.weights, 1) if weight and n > longest]
        if absent and longest and not self.is_effective and self.smooth != "add-k":
            cause = (
                "bleu is 0 because the " + Term("prediction") + f"s are too short to have {' or '.join(absent)}grams."
            )
            options = SpecOption("order", str(longest)) + " or " + SpecOption("effective_order", "true")
            return [cause + " Use " + Advice(options, ", or score with ") + "chrf."]
        return []


def _steps(metric: Bleu, ours: Sequence[Token], references: list[list[Token]]) -> list["Step"]:
    from textgauge.core.explanation import Step, figure
    from textgauge.metrics.overlap.explaining import matched_ngrams

    orders = range(1, metric.orders + 1)
    matches = [len({i for theirs in references for i, _ in matched_ngrams(ours, theirs, n)}) for n in orders]
    totals = [ngram_total(len(ours), n) for n in orders]
    length = max(map(len, references), key=lambda theirs: metric._fit(theirs, len(ours)))

    row: list[float] = [len(ours), length, *matches, *totals]
    precisions, present = metric.formula.precisions(row)
    weights = metric.formula.effective_weights(present)
    numbers = {name: float(number) for name, number in metric.formula.numbers(row, effective_order=True).items()}

    steps = []
    source = "matched" if len(references) == 1 else "matched in any reference"
    for n, found, total, precision, counts in zip(orders, matches, totals, precisions, present, strict=True):
        if counts:
            filled = f"{found} / {total}"
            if not total or precision != found / total:
                filled += f", smoothed by {metric.smooth}"
            steps.append(Step(f"p{n}", f"{n}-grams {source} / the prediction's {n}-grams", filled, precision))
    penalty = numbers["brevity_penalty"]
    formula = f"min(1, exp(1 - {metric.ref_length + ' ' if len(references) > 1 else ''}reference length / length))"
    steps.append(Step("brevity penalty", formula, f"min(1, exp(1 - {length} / {len(ours)}))", penalty))
    used = [(n, p, weight) for n, p, weight in zip(orders, precisions, weights, strict=True) if weight]
    formula = " × ".join(["brevity penalty", *(f"p{n}^{figure(weight)}" for n, _, weight in used)])
    filled = " × ".join([figure(penalty), *(f"{figure(p)}^{figure(weight)}" for _, p, weight in used)])
    if not used:
        formula, filled = "0 without n-grams to count", "0"
    return [*steps, Step("BLEU", formula, filled, numbers["value"])]
