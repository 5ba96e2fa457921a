"""The cosine of sentence embeddings."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, RawExplanation, Step, figure
from textgauge.core.folding.folding import Summing
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Flag, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.to_json import defined
from textgauge.core.traits import Scale, Traits
from textgauge.errors import InputError
from textgauge.metrics.embedding.encoder_metric import (
    MOST,
    MOSTLY_UNKNOWN,
    NOT_FINITE,
    OTHER_SCRIPT,
    EncoderMetric,
    is_other_script,
    truncation_flag,
)
from textgauge.metrics.embedding.sweep import DistinctTexts
from textgauge.metrics.overlap.base import empty_texts
from textgauge.models.local.batches import inference
from textgauge.models.local.checkpoints import resolve
from textgauge.models.local.encoder import SAME_DIRECTION, layer_count, load_encoder
from textgauge.models.local.sentence_encoder import SentencePieces, embed, recipe_of, sentence_pieces
from textgauge.text.pairs import TextPairs

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PAIRS_AT_ONCE = 1024  # all pairs of a few texts would take far more memory than their vectors


@dataclass(frozen=True)
class _Compared:
    cosines: Floats  # for each pair; NaN where it has none
    reasons: Mapping[int, str]  # for each such pair
    flags: Mapping[Flag, Indices]


@dataclass(frozen=True, kw_only=True)
class Similarity(EncoderMetric, MeanMetric):
    """Semantic similarity: the cosine of the prediction's and the reference's sentence embeddings.

    The default model is all-MiniLM-L6-v2, or paraphrase-multilingual-MiniLM-L12-v2 with another `lang`. Its pooling,
    dense layers and default prompt are used; a model with any other module is refused.

    Formula: each text is pooled into one vector as the model's own files say. The highest cosine over the references
    counts, and an empty text scores 0. A text past the model's length is read in windows, whose vectors are averaged.
    Range: -1 to 1, higher is better. Values of different models cannot be compared.
    Blind to: negation, numbers and who does what to whom: texts that contradict each other often score above 0.8.
    Canonical scorer: sentence-transformers, with truncate=true for long texts.
    Reference: Reimers and Gurevych (2019), arXiv:1908.10084.

    >>> round(Similarity().score(["A man plays the guitar."], ["Someone is playing a guitar."]).value, 1)
    0.8
    """

    name = "similarity"
    traits: ClassVar[Traits] = Traits(TEXT, Scale(-1, 1), runs_a_model=True)
    folding = Summing

    model: str | None = option(None, "A hub name or a folder; by default a MiniLM model for lang.")

    def fitted(self, examples: Examples) -> Self:
        checkpoint = resolve(self.model or (ENGLISH if self.lang == "en" else MULTILINGUAL), self.revision)
        if layer_count(checkpoint) is None:
            fix = f"use a model such as {ENGLISH}."
            raise InputError("its config does not say how many layers it has.", place=checkpoint.place, fix=fix)
        recipe_of(checkpoint)  # refuses an unsupported model before it is loaded
        return replace(super().fitted(examples), model=checkpoint.name, revision=checkpoint.revision)

    def fitting(self) -> None:
        return None  # the model does not depend on the examples

    @property
    def facts(self) -> Mapping[str, str]:
        pooling = {"pooling": "+".join(recipe_of(self.checkpoint).poolings)} if self.revision else {}
        return {**super().facts, **pooling}

    @property
    def batch_key(self) -> Hashable:
        return Similarity, self.checkpoint, self.loading, self.truncate

    def measure(self, examples: Examples, work: Work) -> Rows:
        return self.measure_together([(self, examples)], work)[0]

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        rows = []
        for (_, examples), compared in zip(jobs, cls._compare(jobs, work), strict=True):
            pairs = TEXT.of(examples)
            values = pairs.reduce(np.fmax, compared.cosines)
            unscored = {int(at): compared.reasons[int(pairs.starts[at])] for at in np.flatnonzero(np.isnan(values))}
            rows.append(Rows(np.nan_to_num(values)[:, None], unscored, compared.flags))
        return rows

    @classmethod
    def _compare(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> Iterator[_Compared]:
        """Each distinct text is encoded once, however many systems have it."""
        first = jobs[0][0]
        pieces = sentence_pieces(first.checkpoint, first.trust_remote_code, first.truncate)
        texts = DistinctTexts([TEXT.of(examples) for _, examples in jobs], pieces)
        encoder = load_encoder(first.checkpoint, layer_count(first.checkpoint), *first.loading)
        # A tokeniser that adds no markers leaves nothing of an empty text, whose vector is never used.
        encodable = [ids if len(ids) else np.zeros(1, np.int32) for ids in texts.ids]
        with inference(work.threads):
            vectors = embed(encodable, pieces, encoder, cls.batcher([metric for metric, _ in jobs]), work.report)
        return (metric._compared(TEXT.of(examples), texts, vectors, pieces) for metric, examples in jobs)

    def _compared(self, pairs: TextPairs, texts: DistinctTexts, vectors: Floats, pieces: SentencePieces) -> _Compared:
        ours, theirs = texts.numbers(pairs)
        blocks = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(ours), _PAIRS_AT_ONCE))
        products = [np.einsum("ij,ij->i", vectors[ours[block]], vectors[theirs[block]]) for block in blocks]
        cosines = np.concatenate(products).clip(-1, 1)
        cosines[cosines > SAME_DIRECTION] = 1
        said = np.repeat([bool(text.strip()) for text in pairs.predictions], pairs.sizes)
        given = np.array([bool(text.strip()) for text in pairs.references])
        cosines[~(said & given)] = 0
        shares = np.array([pieces.unknown_share(ids) for ids in texts.ids])
        unknown = np.maximum(shares[ours], shares[theirs])
        foreign = np.array([self.model == ENGLISH and is_other_script(text) for text in pairs.references])
        reasons = dict.fromkeys(np.flatnonzero(~np.isfinite(cosines)).tolist(), NOT_FINITE)
        for place in np.flatnonzero(said & given & (foreign | (unknown > MOST))).tolist():
            if reason := self.reason_to_skip(unknown[place], foreign[place]):
                reasons[place] = reason
        cosines[list(reasons)] = np.nan
        flags = empty_texts(pairs, said, given) | {
            MOSTLY_UNKNOWN: pairs.examples_of(np.flatnonzero(unknown > MOST)),
            OTHER_SCRIPT: pairs.examples_of(np.flatnonzero(foreign)),
            truncation_flag(pieces.limit): texts.truncated(pairs),
        }
        return _Compared(cosines, reasons, flags)

    def explanation(self, example: Examples) -> RawExplanation:
        pairs, (compared,) = TEXT.of(example), self._compare([(self, example)], Work())
        formula = f"the cosine of the two texts' vectors ({self.facts['pooling']} pooling); 0 when one is empty"
        values = list(map(defined, compared.cosines))
        references = [
            Against(text, value, steps=[Step("cosine", compared.reasons.get(place, formula), "", value)])
            for place, (text, value) in enumerate(zip(pairs.references, values, strict=True))
        ]
        scored = [value for value in values if value is not None]
        best = max(scored, default=None)
        step = Step(self.name, "the highest over the references", f"max({', '.join(map(figure, scored))})", best)
        return RawExplanation(pairs.predictions[0], best, references=references, steps=[step] if values[1:] else [])
