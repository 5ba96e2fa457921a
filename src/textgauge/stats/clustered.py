"""Means of values that come in clusters, and the difference of two such means, in closed form.

The variance is the bias-reduced sandwich (CR2). Degrees of freedom go by the clusters' sizes, so that a few large
clusters count as few. Reference: Bell and McCaffrey (2002), Survey Methodology 28(2).
"""

import math
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.stats.distributions import normal_quantile, t_quantile, t_tails
from textgauge.stats.wilson import Interval, wilson_interval

_ROUNDING = 1e-12


class ClusteredMean:
    """The mean of at least one value. With `is_rate`, every value is 0 or 1."""

    def __init__(self, values: Floats, clusters: Indices, is_rate: bool) -> None:
        self.n = len(values)
        self.is_rate = is_rate
        self.low, self.high = (0.0, 1.0) if is_rate else (float(values.min()), float(values.max()))
        self.value = self.low if self.low == self.high else float(values.mean())
        self.clusters, of_row, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
        residuals = values - self.value
        self._measure_noise(np.bincount(of_row, residuals), sizes, float(residuals @ residuals))

    @classmethod
    def of_counts(cls, successes: Floats, trials: Floats) -> "ClusteredMean":
        """A rate, from each cluster's counts."""
        rate = cls.__new__(cls)
        rate.n, rate.is_rate, rate.low, rate.high = int(trials.sum()), True, 0.0, 1.0
        rate.value, rate.clusters = float(successes.sum()) / rate.n, np.arange(len(trials))
        rate._measure_noise(successes - trials * rate.value, trials, rate.n * rate.value * (1 - rate.value))
        return rate

    def _measure_noise(self, totals: Array, sizes: Array, squares: float) -> None:
        """From the sum of the residuals in each cluster, and the sum of all their squares."""
        shares = sizes / self.n
        self.squares = squares
        self.products = float(totals @ totals) - self.squares  # over the ordered pairs within a cluster
        self.pairs = int(sizes @ (sizes - 1))
        self.influence = totals / self.n / (np.sqrt(1 - shares) if len(sizes) > 1 else 1)
        self.variance = float(self.influence @ self.influence)
        self.concentration = float(shares @ shares)  # 1 / clusters, where all are of one size
        self.degrees = max(1, round(self.concentration**2 / float(np.power(shares, 4).sum())) - 1)

    @property
    def is_noisy(self) -> bool:
        """Whether the clusters' means differ at all."""
        return self.variance > ((self.high - self.low) * _ROUNDING) ** 2

    @property
    def trials(self) -> float:
        """How many independent trials a rate is worth. Without noise to go by, each cluster is taken for one."""
        if self.is_noisy:
            return min(self.n, self.value * (1 - self.value) / self.variance)
        return 1 / self.concentration

    def interval(self, level: float) -> Interval | None:
        """Wilson's for a rate, and Student's otherwise. None where nothing shows the noise."""
        if self.is_rate and not self.pairs:
            return wilson_interval(self.value, self.n, normal_quantile((1 + level) / 2))
        if len(self.clusters) < 2 or not (self.is_rate or self.is_noisy):
            return None
        reach = t_quantile((1 + level) / 2, self.degrees)
        if self.is_rate:
            return wilson_interval(self.value, self.trials, reach)
        return self.value - reach * math.sqrt(self.variance), self.value + reach * math.sqrt(self.variance)


class MeanDifference(NamedTuple):
    interval: Interval
    p_value: float
    error: float
    degrees: int


def difference(baseline: ClusteredMean, other: ClusteredMean, level: float) -> MeanDifference | None:
    """A two-sided test of `other` minus `baseline`, which may share clusters. None unless each has two."""
    sides = baseline, other
    low, high = min(baseline.low, other.low), max(baseline.high, other.high)
    if (fewest := min(len(side.clusters) for side in sides)) < 2:
        return None
    if low == high:
        return MeanDifference((0.0, 0.0), 1.0, 0.0, 1)
    (before, first), (after, second) = (_steadied(side, low, high) for side in sides)
    # A small side that happens to lack the rare values also looks the less noisy for it, which raises false alarms.
    first, second = max((first, second), _pooled_variances(*sides), key=sum)
    variance = first + second - 2 * _correlation(*sides) * math.sqrt(first * second)
    # Shared clusters that never change their answer do not show that none would.
    error = math.sqrt(max(variance, (first + second) / fewest))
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
    if side.is_noisy and not side.is_rate:
        return side.value, side.variance
    span, trials = high - low, side.trials + 2
    rate = ((side.value - low) / span * side.trials + 1) / trials
    return low + rate * span, rate * (1 - rate) / trials * span**2


def _pooled_variances(first: ClusteredMean, second: ClusteredMean) -> tuple[float, float]:
    """The two means' variances if values varied alike on both sides, within clusters and between them."""
    total = (first.squares + second.squares) / (first.n + second.n)
    between = min(max((first.products + second.products) / max(first.pairs + second.pairs, 1), 0), total)
    ours, theirs = (between * side.concentration + (total - between) / side.n for side in (first, second))
    return ours, theirs


def _correlation(first: ClusteredMean, second: ClusteredMean) -> float:
    if not (first.is_noisy and second.is_noisy):
        return 0.0
    _, ours, theirs = np.intersect1d(first.clusters, second.clusters, assume_unique=True, return_indices=True)
    return float(first.influence[ours] @ second.influence[theirs]) / math.sqrt(first.variance * second.variance)
