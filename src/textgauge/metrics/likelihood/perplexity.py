"""Perplexity, bits per character and bits per byte."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.core.explanation import Step, figure
from textgauge.core.folding.folding import SummingAll
from textgauge.core.options import option
from textgauge.core.rows import Numbers
from textgauge.core.traits import Scale, Traits
from textgauge.errors import counted
from textgauge.metrics.likelihood.base import LikelihoodMetric, Tally, loss_per
from textgauge.metrics.likelihood.samples import LIKELIHOOD, SPELLED
from textgauge.metrics.likelihood.scorers import Unit

_PERPLEXITY = Scale(1, math.inf, higher_is_better=False)
_BITS = Scale(0, math.inf, higher_is_better=False)
_PER_LENGTH = ("word_perplexity", "byte_perplexity")


def _exp(exponent: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(exponent)


@dataclass(frozen=True, kw_only=True)
class Perplexity(LikelihoodMetric):
    """Among how many equally likely tokens a language model was, in effect, choosing. It needs no references.

    Formula: exp(total loss / total tokens), where a token's loss is -ln(its probability), so every token of the
    corpus weighs the same. The part mean_perplexity is the plain mean of each text's own; word_perplexity and
    byte_perplexity divide the same loss by words and bytes.
    Range: from 1, lower is better; infinite after a probability of 0. It depends on the tokeniser, so compare
    different models by bpb.
    Blind to: truth and relevance. Dull or repeated text gets the best scores.
    Canonical scorer: direct forward passes; Hugging Face evaluate reports mean_perplexity.
    Reference: Jelinek et al. (1977), doi:10.1121/1.2016299.

    >>> round(Perplexity().score([{"probabilities": [0.5, 0.2, 0.1]}]).value, 4)
    4.6416
    """

    name = "perplexity"
    traits: ClassVar[Traits] = Traits(
        LIKELIHOOD,
        _PERPLEXITY,
        {
            **dict.fromkeys(("mean_perplexity", *_PER_LENGTH), _PERPLEXITY),
            "bits_per_token": _BITS,
        },
        runs_a_model=True,
    )
    folding = SummingAll

    def aggregate(self, totals: Floats) -> Numbers:
        tally: Tally[Floats] = Tally(*totals.T)
        per_token, spelled = loss_per(tally, tally.tokens), tally.textless == 0
        mean = np.where(tally.infinite_perplexities > 0, np.inf, ratio(tally.perplexities, tally.texts, np.nan))
        return {
            "value": _exp(per_token),
            "mean_perplexity": mean,
            "word_perplexity": _exp(loss_per(tally, tally.words * spelled)),
            "byte_perplexity": _exp(loss_per(tally, tally.bytes * spelled)),
            "bits_per_token": per_token / math.log(2),
        }

    def cautions(self, values: Array) -> list[str]:
        total: Tally[float] = Tally(*values.sum(axis=0).tolist())
        if self.part not in _PER_LENGTH:
            return []
        if total.textless > total.unknown_lengths:
            lacking = counted(int(total.textless), "example")
            return [f'{self.part} is undefined: it divides by the length of "text", missing or empty in {lacking}.']
        if total.unknown_lengths:
            texts = counted(int(total.unknown_lengths), "text")
            return [
                f"{self.part} is undefined: in {texts}, the first token has no probability, and its length is not "
                'known. Give "text", and "tokens" that spell it.'
            ]
        return []

    def closing_steps(self, bits: float, tally: Tally[float]) -> list[Step]:
        per_token = bits / tally.tokens
        value = float(_exp(np.array(per_token * math.log(2))))
        return [
            Step("bits per token", "bits / tokens", f"{figure(bits)} / {tally.tokens}", per_token),
            Step("perplexity", "2 ^ bits per token", f"2 ^ {figure(per_token)}", value),
        ]


@dataclass(frozen=True, kw_only=True)
class _BitsPerLength(LikelihoodMetric):
    traits: ClassVar[Traits] = Traits(SPELLED, _BITS, runs_a_model=True)
    divides_by_length: ClassVar[bool] = True
    unit: ClassVar[Literal["characters", "bytes"]]

    # A word model would not pay for spelling a word that it has not seen.
    tokenize: Unit = option(
        "char", "The n-gram model's tokens: words and punctuation, what spaces part, or characters."
    )

    def aggregate(self, totals: Floats) -> Numbers:
        tally: Tally[Floats] = Tally(*totals.T)
        return {"value": loss_per(tally, getattr(tally, self.unit)) / math.log(2)}

    def closing_steps(self, bits: float, tally: Tally[float]) -> list[Step]:
        length = getattr(tally, self.unit)
        return [Step(self.name, f"bits / {self.unit}", f"{figure(bits)} / {length}", bits / length)]


@dataclass(frozen=True, kw_only=True)
class BitsPerCharacter(_BitsPerLength):
    """The bits that a language model needs to encode a character. Unlike perplexity, it compares across tokenisers.

    Formula: the sum over all tokens of -log2(probability), divided by the corpus's characters (Unicode code points).
    Range: from 0, lower is better; infinite after a probability of 0.
    Blind to: truth and relevance. Dull or repeated text gets the best scores.
    Canonical scorer: direct forward passes.

    >>> round(BitsPerCharacter().score([{"text": "café", "probabilities": [0.5, 0.125]}]).value, 4)
    1.0
    """

    name = "bpc"
    unit = "characters"


@dataclass(frozen=True, kw_only=True)
class BitsPerByte(_BitsPerLength):
    """The bits that a language model needs to encode a byte of UTF-8. It compares across tokenisers.

    Formula: the sum over all tokens of -log2(probability), divided by the corpus's bytes in UTF-8.
    Range: from 0, lower is better; infinite after a probability of 0.
    Blind to: truth and relevance. Dull or repeated text gets the best scores.
    Canonical scorer: lm-evaluation-harness, whose windows are those of stride equal to window.

    >>> round(BitsPerByte().score([{"text": "café", "probabilities": [0.5, 0.125]}]).value, 4)
    0.8
    """

    name = "bpb"
    unit = "bytes"
