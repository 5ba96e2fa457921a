"""A number with its uncertainty, for statistics that are not a metric's score."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias, TypedDict

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.rounding import write_number
from textgauge.stats.clustered import ClusteredMean
from textgauge.stats.distributions import normal_quantile, t_quantile, t_tails
from textgauge.stats.intervals import Interval, check_level, percentile_interval, rate_interval
from textgauge.stats.resampling import DEFAULT_RESAMPLES, Units, bootstrap_weights
from textgauge.stats.wilson import wilson_interval

# Weights of shape (resamples, units) -> each statistic under each row of them, NaN where it is undefined.
Statistics: TypeAlias = Callable[[Floats], Mapping[str, Floats]]

_DENSE_CELLS = 1 << 20
_WORKING_CELLS = 1 << 17
_ROUNDING = 1e-12


class EstimateRecord(TypedDict):
    value: float | None
    interval: list[float] | None
    level: float
    interval_method: str | None
    n: int
    reason: str | None


@dataclass(frozen=True)
class Estimate:
    """`value` is None where it is undefined, and `reason` then says why. `n` counts what it rests on."""

    value: float | None
    n: int
    reason: str | None = None
    interval_method: str | None = None
    interval_at: Callable[[float], Interval | None] | None = None

    @property
    def warnings(self) -> list[str]:
        return [] if self.reason is None else [f"undefined: {self.reason}."]

    def interval(self, level: float = 0.95) -> Interval | None:
        """Computed on demand, and the same at each call. None where the data cannot show how much the value varies."""
        level = check_level(level)
        return None if self.value is None or self.interval_at is None else self.interval_at(level)

    def to_dict(self, level: float = 0.95) -> EstimateRecord:
        interval = self.interval(level)
        return {
            "value": self.value,
            "interval": None if interval is None else list(interval),
            "level": level,
            "interval_method": None if interval is None else self.interval_method,
            "n": self.n,
            "reason": self.reason,
        }

    def __repr__(self) -> str:
        if self.value is None:
            return f"undefined ({self.reason})"
        interval = self.interval()
        spread = "95% interval {} to {}, ".format(*map(write_number, interval)) if interval else ""
        return f"{write_number(self.value)} ({spread}n = {self.n})"


class Bootstrap:
    """Statistics that share their resamples. `width` is how many numbers they work on for each resample."""

    def __init__(self, statistics: Statistics, units: int, seed: int, width: int = 1) -> None:
        self.statistics = statistics
        self.units = units
        self.seed = seed
        self._at_once = max(1, _WORKING_CELLS // max(width, 1))

    @cached_property
    def observed(self) -> Mapping[str, Floats]:
        return self.statistics(np.ones((1, self.units)))

    @cached_property
    def resampled(self) -> dict[str, Floats]:
        blocks = [
            self.statistics(weights[start : start + self._at_once])
            for weights in bootstrap_weights(self.units, DEFAULT_RESAMPLES, self.seed)
            for start in range(0, len(weights), self._at_once)
        ]
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def interval(self, name: str, level: float) -> Interval | None:
        return spread_of(self.resampled[name], level, self.units, float(self.observed[name][0]))

    def estimate(self, name: str, n: int, why_undefined: str) -> Estimate:
        value = float(self.observed[name][0])
        if math.isnan(value):
            return Estimate(None, n, why_undefined)
        return Estimate(value, n, None, "bootstrap", partial(self.interval, name))


def spread_of(resampled: Floats, level: float, units: int, value: float) -> Interval | None:
    """The percentile interval, holding `value`. None if the resamples do not vary: that is no proof of certainty."""
    interval = percentile_interval(resampled, level, units)
    if interval is None or interval[1] - interval[0] <= _ROUNDING * max(abs(value), 1):
        return None
    return min(interval[0], value), max(interval[1], value)


def unit_table(units: Units, rows: Indices, columns: Indices, amounts: Floats | None, width: int) -> Any:
    """A (units, width) matrix to multiply weights by: each amount, or 1, is added at its row's unit and its column."""
    owners = units.row_units[rows]
    amounts = np.ones(len(rows)) if amounts is None else amounts
    if units.count * width <= _DENSE_CELLS:
        return np.bincount(owners * width + columns, amounts, units.count * width).reshape(units.count, width)
    from scipy.sparse import csr_array

    return csr_array((amounts, (owners, columns)), shape=(units.count, width))


@dataclass(frozen=True)
class StudentMean:
    """A mean with the standard error that allows for clusters, and Student's t on the number of clusters."""

    mean: float
    n: int
    clusters: int
    error: float | None  # None with one cluster, or where the clusters do not differ

    @staticmethod
    def of(values: Floats, clusters: Indices | None = None) -> "StudentMean":
        units, mean = Units.of(len(values), clusters), math.fsum(values.tolist()) / len(values)
        residuals = np.bincount(units.row_units, values - mean)
        variance = float(residuals @ residuals) * units.count / (units.count - 1) if units.count > 1 else 0
        error = math.sqrt(variance) / len(values)
        return StudentMean(mean, len(values), units.count, error if error > _ROUNDING * np.abs(values).max() else None)

    @property
    def p_value(self) -> float:
        """Two-sided, against 0. Clusters that are all alike get the sign test's."""
        if self.error is None:
            return 0.5 ** (self.clusters - 1) if abs(self.mean) > _ROUNDING else 1.0
        return t_tails(self.mean / self.error, self.clusters - 1)

    def interval(self, level: float, bounds: Interval | None = None) -> Interval | None:
        if self.error is None:
            return None
        half = self.error * t_quantile((1 + level) / 2, self.clusters - 1)
        low, high = bounds or (-math.inf, math.inf)
        return max(self.mean - half, float(low)), min(self.mean + half, float(high))


def mean_estimate(values: Floats, clusters: Indices | None = None, bounds: Interval | None = None) -> Estimate:
    """
    >>> mean_estimate(np.array([2.0, 3, 4, 5, 4, 3]), bounds=(1, 5))
    3.5000 (95% interval 2.3993 to 4.6007, n = 6)
    """
    if not len(values):
        return Estimate(None, 0, "there is nothing to average")
    mean = StudentMean.of(values, clusters)
    return Estimate(mean.mean, mean.n, None, "t", partial(mean.interval, bounds=bounds))


def rate_estimate(outcomes: Floats, clusters: Indices | None = None) -> Estimate:
    """The mean of outcomes from 0 to 1, such as wins with a tie as a half. Its interval has a width at 0 and 1 too."""
    if not len(outcomes):
        return Estimate(None, 0, "there is nothing to count")
    interval = partial(rate_interval, outcomes, units=Units.of(len(outcomes), clusters))
    return Estimate(float(outcomes.mean()), len(outcomes), None, "wilson", interval)


def win_rate_estimate(outcomes: Floats, clusters: Indices) -> Estimate:
    """The mean share of a win, with Wilson's interval at the number of coin flips that would vary as much.

    Ties and probabilities vary less than coin flips do, so each is worth more than one. Votes of one cluster may be
    worth less. Wins and losses alone, without clusters, get the plain Wilson interval.
    """
    if not len(outcomes):
        return Estimate(None, 0, "no pair was scored")
    mean = ClusteredMean(outcomes, clusters, is_rate=True)
    return Estimate(mean.value, mean.n, None, "wilson", partial(_win_rate_interval, mean))


def _win_rate_interval(mean: ClusteredMean, level: float) -> Interval | None:
    spread = mean.value * (1 - mean.value)
    # One imagined win and loss, since a few decided votes among many ties show too little of their variance.
    flips = mean.n * (mean.n * spread + 0.5) / (mean.squares + 0.5)
    if not mean.pairs:
        return wilson_interval(mean.value, flips, normal_quantile((1 + level) / 2))
    if len(mean.clusters) < 2:
        return None
    trials = min(flips, spread / mean.variance) if mean.is_noisy else mean.trials
    return wilson_interval(mean.value, trials, t_quantile((1 + level) / 2, mean.degrees))
