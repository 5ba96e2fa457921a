"""rouge-score's results, and their mean with its interval."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import f_measure
from textgauge.core.score import check_whole
from textgauge.errors import InputError, shown
from textgauge.stats.resampling import DEFAULT_SEED, Units, bootstrap_weights


class Score(NamedTuple):
    precision: float
    recall: float
    fmeasure: float


class AggregateScore(NamedTuple):
    low: Any
    mid: Any
    high: Any


class BaseScorer(ABC):
    @abstractmethod
    def score(self, target: str, prediction: str) -> dict[str, Score]: ...


class BootstrapAggregator:
    """`mid` is the mean itself, and `low` and `high` are percentiles of a seeded bootstrap.

    >>> aggregator = BootstrapAggregator()
    >>> for value in (0.25, 0.25, 1.0):
    ...     aggregator.add_scores({"rouge1": Score(value, value, value)})
    >>> aggregator.aggregate()["rouge1"].mid.fmeasure.item()
    0.5
    """

    def __init__(self, confidence_interval: float = 0.95, n_samples: int = 1000) -> None:
        if not 0 <= confidence_interval <= 1:
            cause = f"{shown(confidence_interval)} is not from 0 to 1."
            raise InputError(cause, place="confidence_interval", fix="give a level such as 0.95.")
        self._level = confidence_interval
        self._resamples = check_whole(n_samples, "n_samples", 1)
        self._scores: dict[str, list[Any]] = {}

    def add_scores(self, scores: Mapping[str, Any]) -> None:
        """One example's scores, each a named tuple of numbers."""
        for name, score in scores.items():
            self._scores.setdefault(name, []).append(score)

    def aggregate(self) -> dict[str, AggregateScore]:
        return {name: self._aggregated(scores) for name, scores in self._scores.items()}

    def _aggregated(self, scores: list[Any]) -> AggregateScore:
        rows = np.array(scores, dtype=np.float64).reshape(len(scores), -1)
        units = Units(len(rows)).bounded(DEFAULT_SEED)
        totals = units.totals(np.column_stack([rows, np.ones(len(rows))]))
        sums = np.vstack([block @ totals for block in bootstrap_weights(units.count, self._resamples, DEFAULT_SEED)])
        low, high = np.quantile(sums[:, :-1] / sums[:, -1:], [(1 - self._level) / 2, (1 + self._level) / 2], axis=0)
        mean = rows.mean(axis=0)
        ends = np.minimum(low, mean), mean, np.maximum(high, mean)
        return AggregateScore(*(type(scores[0])(*end) for end in ends))


def fmeasure(precision: float, recall: float) -> float:
    return float(f_measure(np.asarray(precision), np.asarray(recall)))
