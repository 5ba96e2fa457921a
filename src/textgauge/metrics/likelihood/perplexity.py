"""Perplexity, bits per character and bits per byte, from a row of loss and lengths for each text."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.backend import thread_count
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Listing, RawExplanation, Step, figure
from textgauge.core.folding.folding import SummingAll
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.traits import Scale, Traits
from textgauge.errors import counted
from textgauge.messages import with_options
from textgauge.metrics.likelihood.samples import LIKELIHOOD, SPELLED, Sample
from textgauge.metrics.likelihood.source import Scored, SourcedMetric, Unit
from textgauge.text.offsets import Token

Number = TypeVar("Number")

ZERO_PROBABILITY = Flag(
    "zero_probability", "a token has probability 0", "one such token makes the score of the whole corpus infinite."
)
TINY_PROBABILITY = Flag(
    "tiny_probability",
    "a token has a log-probability below -600",
    "it swamps the score. Check that it is no stand-in for an unknown value.",
)
UNSEEN_TOKENS = Flag(
    "unseen_tokens",
    "a token is not in the training text",
    with_options(
        "all such tokens count as one, so compare only models with the same vocabulary; {tokenize=char} meets few."
    ),
)
FREE_FIRST_TOKEN = Flag(
    "first_token_unscored", "the first token has no probability", "it is left out, and so is its length."
)
NULL_FIRST_TOKEN = Flag("first_token_unscored", "the first token's probability is null", "that token is left out.")

_LARGEST_EXPONENT = 600  # a sum of many such perplexities still fits a float
_PLACEHOLDER = -9999  # what servers write for a log-probability that they do not know
_SPACES = re.compile(r"\s+")

_PERPLEXITY = Scale(1, math.inf, higher_is_better=False)
_BITS = Scale(0, math.inf, higher_is_better=False)
_PER_LENGTH = ("word_perplexity", "byte_perplexity")
_PARTS = {**dict.fromkeys(("mean_perplexity", *_PER_LENGTH), _PERPLEXITY), "bits_per_token": _BITS}


class Tally(NamedTuple, Generic[Number]):
    """A row, or sums of rows. A weight of 0 times infinity is NaN, so what is infinite is counted instead."""

    loss: Number  # in nats, of the tokens whose probability is above 0
    tokens: Number
    zeros: Number
    tiny: Number
    characters: Number
    bytes: Number
    words: Number
    texts: Number
    textless: Number
    perplexities: Number  # each text's own, where finite
    infinite_perplexities: Number
    skipped_firsts: Number
    unseen: Number
    placeholders: Number
    unknown_lengths: Number  # texts whose first token has no probability, and no known length


def loss_per(tally: Tally[Floats], units: Floats) -> Floats:
    """Nats per unit: infinite after a probability of 0, and undefined without units."""
    return np.where((tally.zeros > 0) & (units > 0), np.inf, ratio(tally.loss, units, np.nan))


def _scored_part(text: str, scored: Scored) -> str | None:
    """The text whose tokens have probabilities. None where it is not known where that starts."""
    if scored.lead is None or (scored.skips_first and not text.startswith(scored.lead)):
        return None
    return text.removeprefix(scored.lead)


def _row(text: str | None, scored: Scored) -> Tally[float]:
    logprobs = scored.logprobs
    possible = logprobs != -np.inf
    loss, zeros = 0 - float(logprobs[possible].sum()), len(logprobs) - int(possible.sum())
    mean = loss / max(len(logprobs), 1)
    infinite = zeros > 0 or mean > _LARGEST_EXPONENT
    body = _scored_part(text or "", scored)
    is_unknown, body = body is None, body or ""
    spaces = len(_SPACES.findall(body.lstrip() if scored.skips_first else body))
    placeholders = int((logprobs == _PLACEHOLDER).sum())
    return Tally(
        loss=loss,
        tokens=len(logprobs),
        zeros=zeros,
        tiny=int((logprobs[possible] < -_LARGEST_EXPONENT).sum()) - placeholders,
        characters=len(body),
        bytes=len(body.encode("utf-8", "surrogatepass")),
        words=spaces + 1 if body else 0,  # lm-evaluation-harness's rule
        texts=1,
        textless=not body,
        perplexities=0 if infinite else math.exp(mean),
        infinite_perplexities=infinite,
        skipped_firsts=scored.skips_first,
        unseen=scored.unknown,
        placeholders=placeholders,
        unknown_lengths=is_unknown,
    )


def _given(sample: Sample) -> Scored:
    assert sample.logprobs is not None, "the metric is not fitted"
    if not sample.skips_first:
        return Scored(sample.logprobs)
    text, rest = sample.text or "", "".join(sample.tokens or ())
    return Scored(sample.logprobs, True, lead=text.removesuffix(rest) if rest and text.endswith(rest) else None)


@dataclass(frozen=True, kw_only=True)
class LikelihoodMetric(SourcedMetric):
    divides_by_length: ClassVar[bool] = False
    folding = SummingAll

    @abstractmethod
    def closing_steps(self, bits: float, tally: Tally[float]) -> list[Step]:
        """From one text's surprisal to its value, which is that of the last step."""

    def measure(self, examples: Examples, work: Work) -> Rows:
        return self.measure_together([(self, examples)], work)[0]

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        systems = {examples: LIKELIHOOD.of(examples) for _, examples in jobs}
        scorer = cls.scorer([metric for metric, _ in jobs])
        if scorer is None:
            rows = {key: [_row(sample.text, _given(sample)) for sample in samples] for key, samples in systems.items()}
        else:
            # By length, so that each block that the scorer takes needs little padding.
            distinct = {sample.text or "" for samples in systems.values() for sample in samples}
            texts = sorted(distinct, key=lambda text: (-len(text), text))
            of_text = {text: _row(text, scored) for text, scored in zip(texts, scorer.score(texts, work), strict=True)}
            rows = {key: [of_text[sample.text or ""] for sample in samples] for key, samples in systems.items()}
        return [metric._rows(np.array(rows[examples], dtype=np.float64)) for metric, examples in jobs]

    def _rows(self, values: Floats) -> Rows:
        tally: Tally[Floats] = Tally(*values.T)
        counts = {ZERO_PROBABILITY: tally.zeros, TINY_PROBABILITY: tally.tiny, UNSEEN_TOKENS: tally.unseen}
        flags = {flag: np.flatnonzero(count) for flag, count in counts.items()}
        faults = {"the model gave numbers that are not finite": np.isnan(tally.loss)}
        faults[f"a log-probability is {_PLACEHOLDER}, which stands for an unknown one"] = tally.placeholders > 0
        if self.divides_by_length:
            flags[FREE_FIRST_TOKEN] = np.flatnonzero(tally.skipped_firsts)
            faults["the text is empty"] = tally.characters == 0
            faults["the first token has no probability, and the tokens do not show its length"] = (
                tally.unknown_lengths > 0
            )
        elif self.source == "given":
            flags[NULL_FIRST_TOKEN] = np.flatnonzero(tally.skipped_firsts)
        faults["there is no token to score"] = tally.tokens == 0
        unscored = {index: reason for reason, marks in faults.items() for index in np.flatnonzero(marks).tolist()}
        return Rows(values, unscored, flags)

    def details(self, values: Array) -> dict[str, Any]:
        total: Tally[float] = Tally(*values.sum(axis=0).tolist())
        lengths = {"characters": total.characters, "bytes": total.bytes, "words": total.words}
        return {
            "nll": math.inf if total.zeros else total.loss,
            "tokens": int(total.tokens),
            **{name: None if total.textless else int(length) for name, length in lengths.items()},
            "zero_probabilities": int(total.zeros),
            **({"unseen_tokens": int(total.unseen)} if self.source == "ngram" else {}),
        }

    def explanation(self, example: Examples) -> RawExplanation:
        (sample,) = LIKELIHOOD.of(example)
        text, scorer = sample.text or "", self.scorer([self])
        if scorer is None:
            scored = _given(sample)
            tokens = _located(sample.tokens or [], text)
            names = sample.tokens or [
                f"#{number + sample.skips_first}" for number in range(1, len(scored.logprobs) + 1)
            ]
        else:
            (scored,) = scorer.score([text], Work(thread_count(None)))
            tokens = scorer.tokens(text)
            names = [token.text for token in tokens[len(tokens) - len(scored.logprobs) :]]
        surprisals = (0 - scored.logprobs / math.log(2)).tolist()
        rows = list(zip(names, np.exp(scored.logprobs).tolist(), surprisals, strict=True))
        listing = Listing("Each token after those before it", ("token", "probability", "surprisal"), rows)
        tally, bits = _row(sample.text, scored), math.fsum(surprisals)
        if self._rows(np.array([tally], dtype=np.float64)).unscored:
            return RawExplanation(text, None, tokens)
        steps = [Step("bits", "the sum of the surprisals, each -log2(probability)", "", bits)]
        steps += self.closing_steps(bits, tally)
        return RawExplanation(text, steps[-1].value, tokens, steps=steps, listings=[listing])


def _located(names: list[str], text: str) -> list[Token]:
    """The given tokens with their places, if they spell the text's end."""
    if not text.endswith("".join(names)):
        return []
    ends = len(text) - sum(map(len, names)) + np.cumsum([len(name) for name in names])
    return [Token(name, end - len(name), end) for name, end in zip(names, ends.tolist(), strict=True)]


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
    traits: ClassVar[Traits] = Traits(LIKELIHOOD, _PERPLEXITY, _PARTS, runs_a_model=True)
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
