"""From the pairs' cosines, in whatever order they come, to one metric's rows for one system."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.rows import Rows
from textgauge.metrics.embedding.flags import ONLY_MARKERS, WEIGHTLESS, truncation_flag, unsuited_model
from textgauge.metrics.embedding.published import ENGLISH_MODELS, full_name
from textgauge.metrics.embedding.sweep import DistinctTexts, Pair
from textgauge.metrics.overlap.flags import empty_texts
from textgauge.text.pairs import TextPairs

if TYPE_CHECKING:
    from textgauge.metrics.embedding.base import EmbeddingMetric

NO_WEIGHT = "idf leaves a text without weight"
NOT_FINITE = "the model gave numbers that are not finite"


class Tally:
    """`places` has the pairs that it waits for. A pair with an empty text keeps its zeros."""

    def __init__(self, metric: "EmbeddingMetric", pairs: TextPairs, texts: DistinctTexts) -> None:
        self.metric, self._pairs, self._texts, self._pieces = metric, pairs, texts, metric.pieces
        self._numbers = texts.numbers(pairs)
        has_words = cache(lambda text: metric.has_words(texts.ids[text], self._pieces))
        self._has_words = [np.array([has_words(text) for text in side.tolist()]) for side in self._numbers]
        self._values = np.zeros((1 + len(metric.selectable_parts), len(pairs.references)))
        self._broken: list[int] = []
        self.places: dict[Pair, list[int]] = {}
        for place in np.flatnonzero(np.logical_and(*self._has_words)).tolist():
            self.places.setdefault((int(self._numbers[0][place]), int(self._numbers[1][place])), []).append(place)

    def add(self, pair: Pair, cosines: Floats) -> None:
        if (places := self.places.get(pair)) is None:
            return
        ours, theirs = self.metric.weights((self._texts.ids[pair[0]], self._texts.ids[pair[1]]), self._pieces)
        if not np.isfinite(cosines).all():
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

    def rows(self) -> Rows:
        pairs, metric = self._pairs, self.metric
        values = metric.join(pairs, self._values).T
        weightless = np.flatnonzero(np.isnan(values).any(axis=1))
        broken = pairs.examples_of(np.array(sorted(self._broken), dtype=np.intp))
        flags = empty_texts(pairs, *self._has_words) | {
            WEIGHTLESS: weightless,
            ONLY_MARKERS: self._only_markers(),
            truncation_flag(self._pieces.limit): self._texts.truncated(pairs),
        }
        english_only = full_name(str(metric.model)) in ENGLISH_MODELS
        flags |= unsuited_model(pairs, self._numbers, self._texts.ids, self._pieces, english_only)
        unscored = dict.fromkeys(weightless.tolist(), NO_WEIGHT) | dict.fromkeys(broken.tolist(), NOT_FINITE)
        return Rows(values, unscored, flags)
