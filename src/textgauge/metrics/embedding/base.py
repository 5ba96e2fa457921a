"""What BERTScore and MoverScore share: the encoder, and the way from its vectors to a row for each example."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from hashlib import sha256
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Match, RawExplanation, Step, figure
from textgauge.core.fitting import Fitting, Locate
from textgauge.core.folding.folding import Summing
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option, state
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.text_metric import TextMetric
from textgauge.core.traits import Scale
from textgauge.errors import InputError
from textgauge.messages import with_options
from textgauge.metrics.embedding.encoder_metric import (
    MOSTLY_UNKNOWN,
    NOT_FINITE,
    NOT_KNOWN,
    OTHER_SCRIPT,
    UNKNOWN_TOKENS,
    EncoderMetric,
    is_other_script,
    truncation_flag,
)
from textgauge.metrics.embedding.published import ENGLISH_MODELS, MULTILINGUAL, full_name
from textgauge.metrics.embedding.sweep import DistinctTexts, Pair, similarities
from textgauge.metrics.local_model import LocalModelMetric
from textgauge.metrics.overlap.base import empty_texts
from textgauge.models.local.batches import inference
from textgauge.models.local.checkpoints import Checkpoint, resolve
from textgauge.models.local.encoder import Cosines, layer_count, load_encoder, serves_several_layers
from textgauge.models.local.pieces import EncoderPieces, encoder_pieces
from textgauge.rounding import write_number
from textgauge.text.limits import EXPLAINED_EMBEDDING, Limit
from textgauge.text.offsets import Span, Token
from textgauge.text.pairs import TextPairs

_TEXTS_AT_ONCE = 8192


WEIGHTLESS = Flag(
    "weightless",
    "every token of a text has an idf of 0",
    with_options(
        "a token that all texts have counts for nothing. Score a larger corpus, fit the metric to one, or "
        "use {idf=false}."
    ),
)
ONLY_MARKERS = Flag(
    "only_markers",
    "a text has nothing but punctuation or stop words",
    with_options("{wordless=score} compares the model's start and end markers alone, so that score says little."),
)
_MUCH = 0.25


@dataclass(frozen=True)
class Idf:
    """ln((N + 1) / (n + 1)) for a token that n of N texts have."""

    digest: str
    texts: int
    counts: Counter[int] = field(compare=False, repr=False)

    @staticmethod
    def of(texts: Sequence[str], pieces: EncoderPieces) -> "Idf":
        counts: Counter[int] = Counter()
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            for framed in pieces.framed(texts[start : start + _TEXTS_AT_ONCE]):
                counts.update(set(framed.ids.tolist()))
        return Idf.counted(len(texts), counts)

    @staticmethod
    def counted(texts: int, counts: Counter[int]) -> "Idf":
        return Idf(sha256(repr((texts, sorted(counts.items()))).encode()).hexdigest()[:12], texts, counts)

    def __add__(self, other: "Idf") -> "Idf":
        return Idf.counted(self.texts + other.texts, self.counts + other.counts)

    def __call__(self, ids: Array) -> Floats:
        having = np.array([self.counts[token] for token in ids.tolist()], dtype=np.float64)
        return np.log((self.texts + 1) / (having + 1))


@dataclass(frozen=True, kw_only=True)
class Rescaled(MeanMetric):
    """Rows hold the raw numbers, and (x - baseline) / (1 - baseline) comes last."""

    folding = Summing

    baseline: tuple[float, ...] | None = state(None)  # of the value, then of each part

    @property
    def spares_empty(self) -> bool:
        """Whether an empty text keeps its 0. Rescaled, that 0 would be so far below that one text swamps the mean."""
        return True

    @property
    def scale(self) -> Scale:
        return super().scale if self.baseline is None else replace(super().scale, low=-math.inf)

    @property
    def facts(self) -> Mapping[str, str]:
        return {} if self.baseline is None else {"baseline": "/".join(map(repr, self.baseline))}

    def each(self, values: Array) -> Numbers:
        baseline = np.array(self.baseline or 0.0)
        return super().each((values - baseline) / (1 - baseline))

    def cautions(self, values: Array) -> list[str]:
        if self.baseline is None or values.any(axis=1).all():
            return []
        lowest = self.value_of(self.each(np.zeros_like(values[:1])))[0]
        return [f"rescaling turns the 0 of an empty text into {write_number(lowest, 2)}, which weighs on the mean."]

    def rescaling_steps(self, value: float | None) -> list[Step]:
        if self.baseline is None or value is None or (value == 0 and self.spares_empty):
            return []
        baseline = self.baseline[0]
        filled = f"({figure(value)} - {figure(baseline)}) / (1 - {figure(baseline)})"
        return [Step("rescaled", "(raw - baseline) / (1 - baseline)", filled, (value - baseline) / (1 - baseline))]


class Side(NamedTuple):
    text: str
    tokens: list[Token]  # those that the tokeniser added too
    weights: Floats

    def spans(self, index: int) -> tuple[Span, ...]:
        token = self.tokens[index]
        return (token.span,) if token.end > token.start else ()

    def match(self, index: int, other: "Side", other_index: int, kind: str, weight: float) -> Match:
        """A token of this prediction with one of the reference `other`."""
        unit = f"{self.tokens[index].text} ~ {other.tokens[other_index].text}"
        return Match(unit, self.spans(index), other.spans(other_index), kind, weight)

    @property
    def own_tokens(self) -> list[Token]:
        return [token for token in self.tokens if token.end > token.start]


class Fit(NamedTuple):
    """The frequencies that weigh each side, and the revision whose tokens they count."""

    revision: str
    predictions: Idf
    references: Idf


@dataclass(frozen=True, kw_only=True)
class _TokenOptions(TextMetric, LocalModelMetric):
    """A base of their own keeps these before `lang` in a signature."""

    layer: int | None = option(None, "The layer whose vectors are compared; by default the usual one.", low=0)
    idf: bool = option(False, "Weigh tokens by how rare they are in the corpus.")


@dataclass(frozen=True, kw_only=True)
class EmbeddingMetric(EncoderMetric, _TokenOptions, Rescaled):
    model_of_language: ClassVar[Mapping[str, str]]
    size_limit: ClassVar[Limit]

    model: str | None = option(None, "A hub name or a folder; by default the usual model for lang.")
    frequencies: Fit | None = state(None)

    # What each metric defines.

    def usual_layer(self, checkpoint: Checkpoint) -> int | None:
        """The default layer; None for the last."""
        return None

    @abstractmethod
    def chosen_baseline(self) -> tuple[float, ...] | None:
        """The baseline that the options ask for, once the model and the layer are known."""

    @abstractmethod
    def fit_frequencies(self, pairs: TextPairs, pieces: EncoderPieces) -> tuple[Idf, Idf]:
        """The frequencies for the predictions' tokens, and those for the references'."""

    @abstractmethod
    def counted(self, ids: Array, pieces: EncoderPieces) -> Mask:
        """Which tokens have weight, before any idf."""

    @abstractmethod
    def score_pair(self, cosines: Cosines, ours: Floats, theirs: Floats) -> Sequence[float]:
        """The value and the parts, from the cosines (prediction x reference) and each side's weights."""

    @abstractmethod
    def join(self, pairs: TextPairs, per_pair: Floats) -> Floats:
        """From the numbers per pair to those per example, along the last axis. NaN marks a pair without a score."""

    @abstractmethod
    def against(self, cosines: Floats, ours: Side, theirs: Side) -> Against:
        """`score_pair`, explained."""

    @abstractmethod
    def joining_step(self, values: Sequence[float | None]) -> Step:
        """`join`, explained, from the value against each of several references."""

    # Fitting.

    def fitted(self, examples: Examples) -> Self:
        model = self.model_of_language.get(self.lang, MULTILINGUAL) if self.model is None else self.model
        checkpoint = resolve(model, self.revision)
        chosen = super().fitted(examples)
        chosen = replace(chosen, model=checkpoint.name, revision=checkpoint.revision)._with_layer(checkpoint)
        frequencies = self.frequencies if self.idf else None
        if self.idf and (frequencies is None or frequencies.revision != checkpoint.revision):
            pairs = TEXT.of(chosen.preprocessed(examples))
            frequencies = Fit(checkpoint.revision, *self.fit_frequencies(pairs, chosen.pieces))
        return replace(chosen, frequencies=frequencies, baseline=chosen.chosen_baseline())

    def fitting(self) -> Fitting | None:
        return _CountingTokens(self) if self.idf and self.frequencies is None else None

    def _with_layer(self, checkpoint: Checkpoint) -> Self:
        count = layer_count(checkpoint)
        layer = self.usual_layer(checkpoint) if self.layer is None else self.layer
        if layer is None and count is None:
            fix: str = with_options("give {layer=}.")
            raise InputError("its config does not say how many layers it has.", place=checkpoint.place, fix=fix)
        if layer is not None and count is not None and layer > count:
            fix = f"give a layer from 0 (the embeddings) to {count}."
            raise InputError(f"it has no layer {layer}.", place=checkpoint.place, fix=fix)
        return replace(self, layer=count if layer is None else layer)

    @property
    def pieces(self) -> EncoderPieces:
        return encoder_pieces(self.checkpoint, self.trust_remote_code, self.truncate)

    @property
    def depth(self) -> int:
        assert self.layer is not None, "the metric is not fitted"
        return self.layer

    @property
    def facts(self) -> Mapping[str, str]:
        if self.frequencies is None:
            return super().facts
        digests = dict.fromkeys((self.frequencies.predictions.digest, self.frequencies.references.digest))
        return {**super().facts, "idf_sha256": "+".join(digests)}

    # Measuring.

    @property
    def batch_key(self) -> Hashable:
        checkpoint = self.checkpoint
        layer = None if serves_several_layers(checkpoint) else self.layer
        return EmbeddingMetric, checkpoint, self.loading, self.truncate, layer

    def measure(self, examples: Examples, work: Work) -> Rows:
        return self.measure_together([(self, examples)], work)[0]

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        batch = [metric for metric, _ in jobs]
        texts = DistinctTexts([TEXT.of(examples) for _, examples in jobs], batch[0].pieces)
        tallies = [Tally(metric, TEXT.of(examples), texts) for metric, examples in jobs]
        layers = sorted({metric.depth for metric in batch})
        wanted = {pair for tally in tallies for pair in tally.places}
        with inference(work.threads):
            for pair, cosines in cls._similarities(batch, wanted, texts, layers, work):
                for tally in tallies:
                    tally.add(pair, cosines[layers.index(tally.metric.depth)])
        return [tally.rows() for tally in tallies]

    @classmethod
    def _similarities(
        cls, batch: Sequence[Self], pairs: Iterable[Pair], texts: DistinctTexts, layers: list[int], work: Work
    ) -> Iterator[tuple[Pair, list[Cosines]]]:
        encoder = load_encoder(batch[0].checkpoint, layers[-1], *batch[0].loading)
        return similarities(pairs, texts, encoder, layers, cls.batcher(batch), work.report)

    def has_words(self, ids: Array, pieces: EncoderPieces) -> bool:
        """Whether a text is more than empty to this metric."""
        return len(ids) > pieces.added and bool(self.counted(ids, pieces).any())

    def weights(self, pair: tuple[Array, Array], pieces: EncoderPieces) -> tuple[Floats, Floats]:
        """The weights of the tokens of a prediction and of a reference."""
        ours, theirs = (self.counted(ids, pieces).astype(np.float64) for ids in pair)
        if self.frequencies is None:
            return ours, theirs
        return ours * self.frequencies.predictions(pair[0]), theirs * self.frequencies.references(pair[1])

    def explanation(self, example: Examples) -> RawExplanation:
        pairs, pieces = TEXT.of(example), self.pieces
        texts = DistinctTexts([pairs], pieces)
        numbered = list(zip(*(side.tolist() for side in texts.numbers(pairs)), strict=True))
        tally = Tally(self, pairs, texts)
        longest = max((len(texts.ids[text]) for pair in tally.places for text in pair), default=0)
        if longest > EXPLAINED_EMBEDDING.most:
            raise EXPLAINED_EMBEDDING.refusal(longest, f"to explain {self.name}", 0)
        with inference():
            found = dict(self._similarities([self], tally.places, texts, [self.depth], Work()))
        references = []
        for place, (pair, text) in enumerate(zip(numbered, pairs.references, strict=True)):
            weights = self.weights((texts.ids[pair[0]], texts.ids[pair[1]]), pieces)
            ours = Side(pairs.predictions[0], pieces.locate_framed(pairs.predictions[0]), weights[0])
            theirs = Side(text, pieces.locate_framed(text), weights[1])
            cosines = found[pair][0].matrix if pair in found else None
            references.append(self._against_any(cosines, ours, theirs, tally.left_out.get(place)))
        steps = [self.joining_step([reference.value for reference in references])] if len(references) > 1 else []
        steps += self.rescaling_steps(steps[-1].value if steps else references[0].value)
        return RawExplanation(
            ours.text, steps[-1].value if steps else references[0].value, ours.own_tokens, references, steps
        )

    def _against_any(self, cosines: Floats | None, ours: Side, theirs: Side, left_out: str | None) -> Against:
        if left_out:
            step = Step("score", left_out, "", None)
        elif cosines is None:
            step = Step("score", "0 when a text is empty", "", 0.0)
        elif not np.isfinite(cosines).all():
            step = Step("score", NOT_FINITE, "", None)
        elif not (ours.weights.any() and theirs.weights.any()):
            step = Step("score", NO_WEIGHT, "", None)
        else:
            return self.against(cosines, ours, theirs)
        return Against(theirs.text, step.value, theirs.own_tokens, steps=[step])


@dataclass(frozen=True)
class _CountingTokens(Fitting):
    metric: EmbeddingMetric
    is_bounded: ClassVar[bool] = True

    def add(self, notes: Fit | None, examples: Examples, locate: Locate) -> Fit:
        counted = self.metric.fitted(examples).frequencies
        assert counted is not None
        return counted if notes is None else self.join(notes, counted)

    def join(self, first: Fit, second: Fit) -> Fit:
        return Fit(first.revision, first.predictions + second.predictions, first.references + second.references)

    def fitted(self, metric: Any, notes: Fit, head: Examples) -> Any:
        return replace(self.metric, frequencies=notes).fitted(head)


NO_WEIGHT = "idf leaves a text without weight"


class Tally:
    """`places` has the pairs that it waits for. A pair with an empty text keeps its zeros.

    `left_out` has the reason for each pair that is not compared.
    """

    def __init__(self, metric: EmbeddingMetric, pairs: TextPairs, texts: DistinctTexts) -> None:
        self.metric, self._pairs, self._texts, self._pieces = metric, pairs, texts, metric.pieces
        self._numbers = texts.numbers(pairs)
        self._has_words = self._per_side(lambda ids: metric.has_words(ids, self._pieces))
        self._values = np.zeros((1 + len(metric.selectable_parts), len(pairs.references)))
        self._broken: list[int] = []
        self.places: dict[Pair, list[int]] = {}
        self.left_out: dict[int, str] = {}
        self._unknown = np.maximum(*self._per_side(self._pieces.unknown_share))
        is_english = full_name(str(metric.model)) in ENGLISH_MODELS
        self._foreign = np.array([is_english and is_other_script(text) for text in pairs.references])
        longer, limit = np.maximum(*self._per_side(len)), metric.size_limit
        for place in np.flatnonzero(np.logical_and(*self._has_words)).tolist():
            if longer[place] > limit.most:
                self.left_out[place] = f"{limit.what} is over {limit.most:,}; {limit.fix.removesuffix('.')}"
            elif reason := metric.reason_to_skip(self._unknown[place], self._foreign[place]):
                self.left_out[place] = reason
            else:
                pair = int(self._numbers[0][place]), int(self._numbers[1][place])
                self.places.setdefault(pair, []).append(place)
        self._values[:, list(self.left_out)] = np.nan

    def _per_side(self, measure: Callable[[Array], float]) -> list[Array]:
        """A number for each pair's prediction, and one for its reference. Each distinct text is measured once."""
        of_text = cache(lambda text: measure(self._texts.ids[text]))
        return [np.array([of_text(text) for text in side.tolist()]) for side in self._numbers]

    def add(self, pair: Pair, cosines: Cosines) -> None:
        if (places := self.places.get(pair)) is None:
            return
        ours, theirs = self.metric.weights((self._texts.ids[pair[0]], self._texts.ids[pair[1]]), self._pieces)
        if not cosines.are_finite:
            self._broken += places
        elif ours.any() and theirs.any():
            self._values[:, places] = np.array(self.metric.score_pair(cosines, ours, theirs))[:, None]
        else:
            self._values[:, places] = np.nan

    def _only_markers(self) -> Indices:
        """The examples with a scored pair in which one text has all its weight on [CLS] and [SEP]."""

        @cache
        def is_bare(text: int) -> bool:
            ids = self._texts.ids[text]
            return bool(self._pieces.is_frame(ids[self.metric.counted(ids, self._pieces)]).all())

        bare = [place for pair, places in self.places.items() if any(map(is_bare, pair)) for place in places]
        return self._pairs.examples_of(np.array(sorted(bare), dtype=np.intp))

    def _unsuited_model(self) -> dict[Flag, Indices]:
        """Flags for texts in a language that the model does not know."""
        is_left_out = np.zeros(len(self._unknown), np.bool_)
        is_left_out[[place for place, reason in self.left_out.items() if reason == NOT_KNOWN]] = True
        per_pair = {MOSTLY_UNKNOWN: is_left_out, UNKNOWN_TOKENS: (self._unknown > _MUCH) & ~is_left_out}
        per_pair[OTHER_SCRIPT] = self._foreign
        return {flag: self._pairs.examples_of(np.flatnonzero(marks)) for flag, marks in per_pair.items()}

    def rows(self) -> Rows:
        pairs, metric = self._pairs, self.metric
        values = metric.join(pairs, self._values).T
        if metric.baseline is not None and metric.spares_empty:
            values[~values.any(axis=1)] = metric.baseline
        undefined = np.flatnonzero(np.isnan(values).any(axis=1)).tolist()
        owners = np.repeat(np.arange(len(values)), pairs.sizes)
        reasons = {int(owners[place]): reason for place, reason in self.left_out.items()}
        unscored = {index: reasons.get(index, NO_WEIGHT) for index in undefined}
        flags = empty_texts(pairs, *self._has_words) | {
            WEIGHTLESS: np.array([index for index in undefined if index not in reasons], dtype=np.intp),
            ONLY_MARKERS: self._only_markers(),
            truncation_flag(self._pieces.limit): self._texts.truncated(pairs),
        }
        unscored |= dict.fromkeys(owners[self._broken].tolist(), NOT_FINITE)
        return Rows(values, unscored, flags | self._unsuited_model())
