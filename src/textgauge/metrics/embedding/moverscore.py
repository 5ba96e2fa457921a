"""MoverScore, version 2."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from statistics import fmean
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Listing, Step, figure
from textgauge.core.options import option, state
from textgauge.core.text_input import TEXT
from textgauge.core.traits import FRACTION, Traits
from textgauge.errors import InputError, TextgaugeError, import_extra
from textgauge.messages import with_options
from textgauge.metrics.embedding.base import EmbeddingMetric, Idf, Side
from textgauge.metrics.embedding.baselines import own_baseline
from textgauge.metrics.stopwords import choose_stopwords
from textgauge.models.local.encoder import Cosines
from textgauge.models.local.pieces import EncoderPieces
from textgauge.text.limits import MOVERSCORE
from textgauge.text.pairs import TextPairs

_PUNCTUATION = frozenset(string.punctuation)
_MOST_PIVOTS = 10**9  # POT's default gives up on long texts before the plan is the cheapest
_NO_MASS = 1e-12  # what rounding leaves on routes that the plan does not use


@dataclass(frozen=True, kw_only=True)
class MoverScore(EmbeddingMetric):
    """How little it takes to move the prediction's tokens onto the reference's, in an encoder's space.

    This is version 2; the paper's version 1 is not offered. The default model is distilbert-base-uncased for English
    and else bert-base-multilingual-cased, at its last layer. `idf` counts the predictions' tokens among the
    predictions, and the references' among the references. Without it, `[CLS]` and `[SEP]` get a share of the mass, as
    in its authors' script.

    Formula: each text's tokens share a mass of 1; word endings, ASCII punctuation and stop words get none. d is the
    least cost of moving one mass onto the other, at the Euclidean distance between unit vectors; the value is
    1 / (1 + d). Several references are averaged, and so are the examples.
    Range: 1/3 to 1, higher is better, and 0 for an empty text. Unrelated texts get about 0.5.
    Blind to: changed numbers, names and negations, which barely move it.
    Canonical scorer: moverscore_v2.py in its authors' repository, which is truncate=true,unknown=score,wordless=score.
    Reference: Zhao et al. (2019), doi:10.18653/v1/D19-1053.

    >>> round(MoverScore().score(["The canine made noise."], ["The dog barked loudly."]).value, 4)
    0.6557
    """

    name = "moverscore"
    traits: ClassVar[Traits] = Traits(TEXT, FRACTION, runs_a_model=True)
    model_of_language: ClassVar[Mapping[str, str]] = {"en": "distilbert/distilbert-base-uncased"}
    size_limit = MOVERSCORE

    rescale: bool | float = option(False, "A baseline of your own: the score of unrelated texts, which becomes 0.")
    stopwords: bool | tuple[str, ...] | str | None = option(
        None, "Tokens without mass: english, the path of a file, or a list."
    )
    wordless: Literal["empty", "score"] = option(
        "empty", "A text of only punctuation and stop words counts as empty; score compares its markers alone."
    )
    dropped: frozenset[str] = state(frozenset())

    def __post_init__(self) -> None:
        super().__post_init__()
        given, words = choose_stopwords(self.stopwords)
        self._set_field("stopwords", given)
        self._set_field("dropped", words)

    @property
    def facts(self) -> Mapping[str, str]:
        facts = dict(super().facts)
        if isinstance(self.stopwords, str):
            facts["stopwords_sha256"] = sha256("\n".join(sorted(self.dropped)).encode()).hexdigest()[:12]
        return facts

    fitting = EmbeddingMetric.fitting  # `fitted` learns nothing more from the examples

    def fitted(self, examples: Examples) -> Self:
        fitted = super().fitted(examples)
        _pot()  # so that its absence shows before the encoding, not after
        return fitted

    def chosen_baseline(self) -> tuple[float, ...] | None:
        if self.rescale is True:
            fix = with_options("give your own, the mean score of unrelated texts: {rescale=0.5}.")
            raise InputError("no baseline has been published for moverscore.", place="rescale", fix=fix)
        return None if self.rescale is False else own_baseline(self.rescale)[:1]

    def fit_frequencies(self, pairs: TextPairs, pieces: EncoderPieces) -> tuple[Idf, Idf]:
        return Idf.of(pairs.predictions, pieces), Idf.of(pairs.references, pieces)

    def counted(self, ids: Array, pieces: EncoderPieces) -> Mask:
        counted = np.array([_has_mass(pieces, self.dropped, token) for token in ids.tolist()], dtype=np.bool_)
        # idf gives the frame no weight anyway. Saying so here makes "..." an empty text, not an unscored one.
        return counted & ~pieces.is_frame(ids) if self.idf else counted

    def has_words(self, ids: Array, pieces: EncoderPieces) -> bool:
        if self.wordless == "score":
            return super().has_words(ids, pieces)
        return len(ids) > pieces.added and bool((self.counted(ids, pieces) & ~pieces.is_frame(ids)).any())

    def score_pair(self, cosines: Cosines, ours: Floats, theirs: Floats) -> Sequence[float]:
        plan = _cheapest_plan(cosines.matrix, ours, theirs)
        return [1 / (1 + float((plan.masses * plan.distances).sum()))]

    def join(self, pairs: TextPairs, per_pair: Floats) -> Floats:
        return np.asarray(pairs.reduce(np.add, per_pair) / pairs.sizes, dtype=np.float64)

    def against(self, cosines: Floats, ours: Side, theirs: Side) -> Against:
        plan = _cheapest_plan(cosines, ours.weights, theirs.weights)
        moves = [
            (int(plan.sources[i]), int(plan.targets[k]), float(plan.masses[i, k]), float(plan.distances[i, k]))
            for i, k in np.argwhere(plan.masses > _NO_MASS)
        ]
        matches = [ours.match(i, theirs, k, "transport", mass) for i, k, mass, _ in moves]
        rows = [(ours.tokens[i].text, theirs.tokens[k].text, mass, far, mass * far) for i, k, mass, far in moves]
        cost = sum(row[-1] for row in rows)
        steps = [
            Step("d", "the sum of mass × distance over the plan", "", cost),
            Step("score", "1 / (1 + d)", f"1 / (1 + {figure(cost)})", 1 / (1 + cost)),
        ]
        listing = Listing("The transport plan", ("from", "to", "mass", "distance", "cost"), rows)
        return Against(theirs.text, 1 / (1 + cost), theirs.own_tokens, matches, (), steps, [listing])

    def joining_step(self, values: Sequence[float | None]) -> Step:
        defined = [value for value in values if value is not None]
        filled = f"({' + '.join('undefined' if value is None else figure(value) for value in values)}) / {len(values)}"
        return Step("score", "the mean over the references", filled, None if None in values else fmean(defined))


@lru_cache(maxsize=1 << 16)
def _has_mass(pieces: EncoderPieces, stopwords: frozenset[str], token: int) -> bool:
    word = pieces.spelling(token).strip()
    return "##" not in word and word not in _PUNCTUATION and word.lower() not in stopwords


def _pot() -> Any:
    return import_extra("ot", "neural", "moverscore")


class _Plan(NamedTuple):
    sources: Indices  # the prediction's tokens that have mass
    targets: Indices
    masses: Floats  # (sources, targets)
    distances: Floats


def _cheapest_plan(cosines: Floats, ours: Floats, theirs: Floats) -> _Plan:
    sources, targets = np.flatnonzero(ours), np.flatnonzero(theirs)
    distances = np.sqrt(2 - 2 * cosines[np.ix_(sources, targets)])
    supply, demand = ours[sources] / ours.sum(), theirs[targets] / theirs.sum()
    masses, log = _pot().emd(supply, demand, distances, numItermax=_MOST_PIVOTS, log=True, center_dual=False)
    if log["warning"]:
        raise TextgaugeError(f"no exact transport plan was found: {log['warning']}.", place="moverscore")
    return _Plan(sources, targets, masses, distances)
