"""BERTScore."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from textgauge.arrays import Array, Floats, Mask
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Listing, Step, figure
from textgauge.core.folding.folding import Summing
from textgauge.core.options import option
from textgauge.core.text_input import TEXT
from textgauge.core.traits import Scale, Traits
from textgauge.messages import with_options
from textgauge.metrics.embedding.base import EmbeddingMetric, Idf, Side
from textgauge.metrics.embedding.baselines import own_baseline, published_baseline, read_baseline
from textgauge.metrics.embedding.published import LAYERS, MODEL_OF_LANGUAGE, full_name
from textgauge.metrics.overlap.explaining import best_step, f_step
from textgauge.models.local.checkpoints import Checkpoint
from textgauge.models.local.encoder import Cosines
from textgauge.models.local.pieces import EncoderPieces
from textgauge.text.limits import BERTSCORE
from textgauge.text.pairs import TextPairs

_SCALE = Scale(-1, 1, percent=True)


@dataclass(frozen=True, kw_only=True)
class BertScore(EmbeddingMetric):
    """How closely each token's meaning in context is matched by some token of the other text.

    The default model is roberta-large for English, bert-base-chinese for Chinese, dbmdz/bert-base-turkish-cased for
    Turkish, and else bert-base-multilingual-cased. The default layer is the one that BERTScore's authors tuned; an
    unknown model gets its last, with a warning. Their baselines for `rescale=true` are included for these models but
    the Turkish one, and for roberta-base, distilbert-base-uncased, bert-base-uncased, deberta-large-mnli and
    deberta-xlarge-mnli. A file of baselines has the columns `LAYER,P,R,F`.

    Formula: P is the weighted mean, over the prediction's tokens, of the highest cosine with a token of the
    reference; R is the same the other way; the value is F = 2 P R / (P + R). With several references each of the
    three is the best by itself. Rescaling comes last: (x - baseline) / (1 - baseline). The score is the mean over
    examples.
    Range: -1 to 1, higher is better. Unrelated texts get 0.83 from roberta-large, and about 0 once rescaled.
    Blind to: changed numbers, names and negations, which barely move it.
    Canonical scorer: bert-score under transformers 4, which is truncate=true,unknown=score,rescale_empty=true.
    Reference: Zhang et al. (2020), arXiv:1904.09675.

    >>> metric = BertScore(model="distilbert/distilbert-base-uncased")
    >>> round(metric.score(["The canine made noise."], ["The dog barked loudly."]).value, 4)
    0.8914
    """

    name = "bertscore"
    traits: ClassVar[Traits] = Traits(TEXT, _SCALE, {"precision": _SCALE, "recall": _SCALE}, runs_a_model=True)
    model_of_language: ClassVar[Mapping[str, str]] = MODEL_OF_LANGUAGE
    size_limit = BERTSCORE
    folding = Summing

    rescale: bool | float | tuple[float, ...] | str = option(
        False, "Make unrelated texts score 0: true for the published baseline, a number, [P,R,F], or a file."
    )
    rescale_empty: bool = option(False, "Rescale the 0 of an empty text too, which takes it far below 0.")
    layer_is_a_guess: bool = field(default=False, metadata={"state": True}, compare=False, repr=False)

    @property
    def spares_empty(self) -> bool:
        return not self.rescale_empty

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        spelled = super().spelled_options(defaults=defaults)
        if self.rescale is False:
            spelled.pop("rescale_empty", None)
        return spelled

    def usual_layer(self, checkpoint: Checkpoint) -> int | None:
        return LAYERS.get(full_name(checkpoint.name))

    fitting = EmbeddingMetric.fitting  # `fitted` learns nothing more from the examples

    def fitted(self, examples: Examples) -> Self:
        fitted = super().fitted(examples)
        guessed = self.layer_is_a_guess or (self.layer is None and self.usual_layer(fitted.checkpoint) is None)
        return replace(fitted, layer_is_a_guess=guessed)

    def chosen_baseline(self) -> tuple[float, ...] | None:
        if isinstance(self.rescale, bool):
            if not self.rescale:
                return None
            precision, recall, f = published_baseline(str(self.model), self.depth, self.lang)
        elif isinstance(self.rescale, str):
            precision, recall, f = read_baseline(self.rescale, self.depth)
        else:
            precision, recall, f = own_baseline(self.rescale)
        return f, precision, recall

    def fit_frequencies(self, pairs: TextPairs, pieces: EncoderPieces) -> tuple[Idf, Idf]:
        of_references = Idf.of(pairs.references, pieces)
        return of_references, of_references

    def counted(self, ids: Array, pieces: EncoderPieces) -> Mask:
        return ~pieces.is_frame(ids)

    # A row: F, precision and recall, before rescaling.

    def score_pair(self, cosines: Cosines, ours: Floats, theirs: Floats) -> Sequence[float]:
        precision, recall = map(_mean, cosines.best, (ours, theirs))
        return _f(precision, recall), precision, recall

    def join(self, pairs: TextPairs, per_pair: Floats) -> Floats:
        return pairs.reduce(np.fmax, per_pair)

    def cautions(self, values: Array) -> list[str]:
        guess = with_options(
            'no tuned layer is known for "{}", so its last was used: {layer}. An earlier one usually agrees '
            "better with people (10 for roberta-base, 17 for roberta-large); choose with {layer=}.",
            self.model,
            layer=self.layer,
        )
        return [guess, *super().cautions(values)] if self.layer_is_a_guess else super().cautions(values)

    def against(self, cosines: Floats, ours: Side, theirs: Side) -> Against:
        best_for_ours, best_for_theirs = cosines.argmax(axis=1).tolist(), cosines.argmax(axis=0).tolist()
        links = {
            "precision": [(i, best_for_ours[i]) for i in np.flatnonzero(ours.weights).tolist()],
            "recall": [(best_for_theirs[k], k) for k in np.flatnonzero(theirs.weights).tolist()],
        }
        matches = [
            ours.match(i, theirs, k, kind, float(cosines[i, k])) for kind, found in links.items() for i, k in found
        ]
        precision, ours_listed = _one_way("P", "prediction", cosines, ours, theirs)
        recall, theirs_listed = _one_way("R", "reference", cosines.T, theirs, ours)
        p, r = precision.value or 0.0, recall.value or 0.0
        steps = [precision, recall, f_step("F", p, r, 1, _f(p, r))]
        return Against(theirs.text, _f(p, r), theirs.own_tokens, matches, (), steps, [ours_listed, theirs_listed])

    def joining_step(self, values: Sequence[float | None]) -> Step:
        defined = [value for value in values if value is not None]
        return best_step("F", defined) if defined else Step("F", "the best over the references", "", None)


def _mean(values: Floats, weights: Floats) -> float:
    return float((values * weights).sum() / weights.sum())


def _f(precision: float, recall: float) -> float:
    """Opposite signs have no harmonic mean: the formula would give any number, above 1 too."""
    return 2 * precision * recall / (precision + recall) if precision * recall > 0 else 0.0


def _one_way(name: str, whose: str, cosines: Floats, side: Side, other: Side) -> tuple[Step, Listing]:
    """Precision or recall: each token of `side` with its closest in `other`."""
    rows = [
        (side.tokens[i].text, other.tokens[cosines[i].argmax()].text, float(cosines[i].max()), float(side.weights[i]))
        for i in np.flatnonzero(side.weights).tolist()
    ]
    matched, total = sum(cosine * weight for *_, cosine, weight in rows), sum(weight for *_, weight in rows)
    formula = f"the {whose}'s weighted best cosines / its weights"
    step = Step(name, formula, f"{figure(matched)} / {figure(total)}", matched / total)
    return step, Listing(f"The {whose}'s tokens", ("token", "closest", "cosine", "weight"), rows)
