"""BLEU."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Number
from textgauge.core.examples import Examples
from textgauge.core.metric import Numbers, Work
from textgauge.core.options import option, state
from textgauge.core.rows import Flag, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.traits import FRACTION, Scale, Traits
from textgauge.data.files import read_bytes
from textgauge.errors import InputError
from textgauge.kernels.one_example import CountOne, PairCounts, Plan
from textgauge.kernels.overlap import MATCHES, OURS, THEIRS, Overlap, Wanted, count_overlap, ngram_total, ngram_totals
from textgauge.metrics.overlap.base import OverlapMetric, by_columns
from textgauge.metrics.overlap.bleu_formula import BleuFormula
from textgauge.metrics.overlap.flags import empty_texts, unsplit_scripts
from textgauge.metrics.overlap.sizes import Costs, Size
from textgauge.text import limits
from textgauge.text.characters import CharClass
from textgauge.text.offsets import Token, Traced
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from textgauge.core.explanation import RawExplanation
    from textgauge.text.segmenters import Segmenter

_USUAL_ORDER = 4
_SMOOTH_VALUES = {"floor": 0.1, "add-k": 1.0}

# For each tokeniser: the characters that it leaves unsplit, and how many of them per token show that a text
# is written in them. A name quoted in English stays below that, and so does text that the user has segmented.
_UNSPLIT = {
    "13a": (CharClass.UNSPACED, 1.0),
    "intl": (CharClass.UNSPACED, 1.0),
    "none": (CharClass.UNSPACED, 6.0),
    "zh": (CharClass.UNSPACED_BEYOND_ZH, 0.25),
}
_TOKENIZER_FOR = {"Chinese": "tokenize=zh", "Japanese": "tokenize=ja-mecab or tokenize=char"}
_TOKENIZER_OF_LANGUAGE = {
    "zh": "zh",
    "ja": "ja-mecab",
    "ko": "ko-mecab",
    **dict.fromkeys(("th", "lo", "km", "my", "bo"), "char"),
}


@dataclass(frozen=True, kw_only=True)
class Bleu(OverlapMetric):
    """How many of the prediction's word n-grams the references contain, with a penalty for being short.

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

    tokenize: Literal["13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab", "spm"] = option(
        "13a", "How text is split into words."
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
    effective_order: bool = option(False, "Leave out orders without n-grams in the corpus score too.")
    ref_length: Literal["closest", "shortest"] = option("closest", "Which reference's length the brevity penalty uses.")

    spm_bytes: bytes = state(b"")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle_weights()
        self._settle_smoothing()
        if (self.tokenize == "spm") != (self.spm_model is not None):
            fix = "write bleu:tokenize=spm,spm_model=FILE; for spBLEU, use the model that FLORES publishes."
            raise InputError("tokenize=spm and spm_model go together.", place=self.name, fix=fix)
        self._settle("spm_bytes", read_bytes(self.spm_model) if self.spm_model else b"")
        _ = self._segmenter  # a missing extra or a bad model should fail now

    def _settle_weights(self) -> None:
        if self.weights is not None:
            if not any(self.weights):
                raise InputError("no weight is above 0.", place=self.name, fix="give weights such as [0.5,0.5].")
            if len(self.weights) > limits.LONGEST_NGRAM:
                fix = f"give at most {limits.LONGEST_NGRAM}."
                raise InputError(f"there are {len(self.weights)} weights.", place=self.name, fix=fix)
            if self.order not in (None, len(self.weights)):
                raise InputError(
                    f"there are {len(self.weights)} weights, but order={self.order}.",
                    place=self.name,
                    fix="give one weight per order, or leave the order out.",
                )
        self._settle("order", self.order or (len(self.weights) if self.weights else _USUAL_ORDER))

    def _settle_smoothing(self) -> None:
        if self.smooth_value is None:
            self._settle("smooth_value", _SMOOTH_VALUES.get(self.smooth))
        elif self.smooth not in _SMOOTH_VALUES:
            fix = "add smooth=floor or smooth=add-k, or leave it out."
            raise InputError(f"smooth={self.smooth} has no use for smooth_value.", place=self.name, fix=fix)
        elif self.smooth == "floor" and self.smooth_value > 1:
            fix = "give a value up to 1."
            raise InputError("with this floor a miss would beat a match.", place=self.name, fix=fix)

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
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
        columns = [length, theirs, pairs.lasts(overlap.matches), ngram_totals(length, self.orders)]
        return Rows(np.vstack(columns).T, flags=self._flags(pairs, overlap))

    def _fit(self, theirs: Number, ours: Number) -> Number:
        """The brevity penalty uses the reference length for which this is highest: the shorter on a tie."""
        return -theirs if self.ref_length == "shortest" else -2 * abs(theirs - ours) - (theirs > ours)

    def counter(self) -> CountOne | None:
        return Plan(self._tokenizer, self._segment).overlap(self._wanted)

    def row_of(self, pairs: list[PairCounts]) -> list[float]:
        last = pairs[-1]
        length, theirs = last[OURS], last[THEIRS]
        if len(pairs) > 1:
            theirs = max((pair[THEIRS] for pair in pairs), key=lambda each: self._fit(each, length))
        return [length, theirs, *last[MATCHES:], *[ngram_total(length, n) for n in range(1, self.orders + 1)]]

    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float] | None:
        if not own and pairs[0][OURS] < self.orders and self.shortness(int(pairs[0][OURS])):
            return None
        return self.formula.numbers(self.row_of(pairs), own or self.effective_order)

    def _flags(self, pairs: TextPairs, overlap: Overlap) -> dict[Flag, Indices]:
        flags = empty_texts(pairs, overlap.prediction_length, overlap.reference_length)
        if overlap.watched.any():
            tokens = overlap.prediction_length + overlap.reference_length
            unsplit = overlap.watched > self.watched_per_token * tokens
            flags |= unsplit_scripts(pairs, unsplit, self.tokenize, _TOKENIZER_FOR, "tokenize=char")
        return flags

    @cached_property
    def formula(self) -> BleuFormula:
        return BleuFormula(self.weights or (1 / self.orders,) * self.orders, self.smooth, self.smooth_value or 0.0)

    def aggregate(self, totals: Floats) -> Numbers:
        return by_columns(lambda row: self.formula.numbers(row, self.effective_order), totals)

    def each(self, values: Array) -> Numbers:
        return by_columns(lambda row: self.formula.numbers(row, effective_order=True), values)

    def for_one_example(self) -> Self:
        return self if self.effective_order else self._with("effective_order", True)

    def explaining_costs(self, ours: Size, theirs: Size) -> Costs:
        yield limits.EXPLAINED_NGRAMS, (ours.characters + theirs.characters) * self.orders

    def explanation(self, example: Examples) -> "RawExplanation":
        from textgauge.metrics.overlap.bleu_explanation import bleu_explanation

        pairs = TEXT.of(example)
        return bleu_explanation(self, pairs.predictions[0], pairs.references)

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
        if absent and longest and not self.effective_order and self.smooth != "add-k":
            return [
                f"bleu is 0 because the predictions are too short to have {' or '.join(absent)}grams. "
                f"Use order={longest} or effective_order=true, or score with chrf."
            ]
        return []
