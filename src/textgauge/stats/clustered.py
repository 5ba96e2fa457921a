"""Means of values that come in clusters, and the difference of two such means, in closed form.

The variance is the bias-reduced sandwich (CR2). Degrees of freedom go by the clusters' sizes, so that a few large
clusters count as few. Reference: Bell and McCaffrey (2002), Survey Methodology 28(2).
"""

import math
from dataclasses import dataclass

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.stats.distributions import t_quantile, t_tails
from textgauge.stats.intervals import Interval, rate_interval
from textgauge.stats.resampling import Units


class ClusteredMean:
    """The mean of at least one value. With `is_rate`, every value is 0 or 1."""

    def __init__(self, values: Floats, clusters: Indices, is_rate: bool) -> None:
        self.values = values
        self.is_rate = is_rate
        self.low, self.high = (0.0, 1.0) if is_rate else (float(values.min()), float(values.max()))
        self.value = self.low if self.low == self.high else float(values.mean())
        self.clusters, self._of_row, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
        self.shares = sizes / len(values)
        residuals = np.bincount(self._of_row, values - self.value) / len(values)
        self.influence = residuals / np.sqrt(1 - self.shares) if len(sizes) > 1 else residuals
        self.variance = float(self.influence @ self.influence)

    @property
    def degrees(self) -> int:
        squares = self.shares**2
        return max(1, round(squares.sum() ** 2 / (squares @ squares)) - 1)

    @property
    def effective_clusters(self) -> float:
        """As many as would, all of one size, give the same precision if each held one value over and over."""
        return 1 / float(self.shares @ self.shares)

    def interval(self, level: float) -> Interval | None:
        """None where nothing shows the noise: with one cluster, or with a measure that never varies."""
        if self.is_rate:
            return rate_interval(self.values, level, Units(len(self.clusters), self._of_row))
        if len(self.clusters) < 2 or self.low == self.high:
            return None
        half = t_quantile((1 + level) / 2, self.degrees) * math.sqrt(self.variance)
        return self.value - half, self.value + half


@dataclass(frozen=True)
class MeanDifference:
    interval: Interval
    p_value: float
    error: float
    degrees: int


def difference(baseline: ClusteredMean, other: ClusteredMean, level: float) -> MeanDifference | None:
    """A two-sided test of `other` minus `baseline`, which may share clusters. None unless each has two."""
    low, high = min(baseline.low, other.low), max(baseline.high, other.high)
    if min(len(baseline.clusters), len(other.clusters)) < 2:
        return None
    if low == high:
        return MeanDifference((0.0, 0.0), 1.0, 0.0, 1)
    (before, first), (after, second) = (_steadied(side, low, high) for side in (baseline, other))
    variance = first + second - 2 * _correlation(baseline, other) * math.sqrt(first * second)
    if baseline.is_rate:  # clusters that never change their answer do not show that none would
        variance = max(variance, sum((len(side.values) + 2) ** -2 for side in (baseline, other)))
    error = math.sqrt(max(variance, (first + second) / min(len(baseline.clusters), len(other.clusters))))
    degrees = max(1, round((first + second) ** 2 / (first**2 / baseline.degrees + second**2 / other.degrees)))
    half, observed = t_quantile((1 + level) / 2, degrees) * error, other.value - baseline.value
    lower, upper = min(after - before - half, observed), max(after - before + half, observed)
    interval = (max(lower, -1.0), min(upper, 1.0)) if baseline.is_rate else (lower, upper)
    return MeanDifference(interval, t_tails((after - before) / error, degrees), error, degrees)


def _steadied(side: ClusteredMean, low: float, high: float) -> tuple[float, float]:
    """A mean and its variance. A rate, or a mean that shows no noise, gets one imagined trial at each extreme.

    Without that, five likes out of five would be known exactly.
    Reference: Agresti and Caffo (2000), doi:10.1080/00031305.2000.10474560.
    """
    is_noisy = side.variance > ((high - low) * 1e-12) ** 2
    if is_noisy and not side.is_rate:
        return side.value, side.variance
    rate = (side.value - low) / (high - low)
    trials = min(len(side.values), rate * (1 - rate) / side.variance) if is_noisy else side.effective_clusters
    rate = (rate * trials + 1) / (trials + 2)
    return low + rate * (high - low), rate * (1 - rate) / (trials + 2) * (high - low) ** 2


def _correlation(first: ClusteredMean, second: ClusteredMean) -> float:
    _, ours, theirs = np.intersect1d(first.clusters, second.clusters, assume_unique=True, return_indices=True)
    scale = math.sqrt(first.variance * second.variance)
    return float(first.influence[ours] @ second.influence[theirs]) / scale if scale else 0.0
