"""The values of scores under bootstrap weights."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from textgauge.arrays import Floats
from textgauge.core.metric import Weigher
from textgauge.stats.resampling import DEFAULT_RESAMPLES, bootstrap_weights

if TYPE_CHECKING:
    from textgauge.core.score import Score


def resample(scores: Sequence["Score"], resamples: int = DEFAULT_RESAMPLES, seed: int | None = None) -> list[Floats]:
    """Each score's value under every bootstrap resample.

    Scores of the same examples meet the same weights, so their values pair up. Drawing the weights costs more than
    using them, so they are drawn once for all, and each score keeps its values.
    """
    keys = [(resamples, score.seed if seed is None else seed) for score in scores]
    waiting: dict[tuple[int, int], list[tuple[Score, Weigher]]] = {}
    for score, key in zip(scores, keys, strict=True):
        if key not in score._resampled and score.n_scored:
            weigher, rows, units = score.weighable()
            waiting.setdefault((units.count, key[1]), []).append((score, weigher(rows, units)))
    for (count, own_seed), group in waiting.items():
        blocks = [
            [score.metric.value_of(weigh(weights)) for score, weigh in group]
            for weights in bootstrap_weights(count, resamples, own_seed)
        ]
        for (score, _), values in zip(group, zip(*blocks, strict=True), strict=True):
            score._resampled[resamples, own_seed] = np.concatenate(values)
    return [score._resampled.get(key, np.full(resamples, np.nan)) for score, key in zip(scores, keys, strict=True)]
