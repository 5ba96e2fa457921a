"""Confidence intervals from bootstrap values, and for rates."""

import math
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.errors import InputError, counted, shown
from textgauge.stats.clustered import ClusteredMean
from textgauge.stats.distributions import normal_cdf, normal_quantile, t_quantile
from textgauge.stats.resampling import Units
from textgauge.stats.wilson import Interval as Interval
from textgauge.stats.wilson import wilson_interval

FEW_UNITS = 30  # with fewer examples or clusters, intervals and tests are rough

_ROUNDING = 1e-12
_LARGEST = 1e150  # its square is still a float
_FEW_EVENTS = 3.5
_MOST_SKEW = 0.5  # past it, a correction of the first order no longer holds
# A resample has twice the sample's noise. Where bias grows as the root of that, resamples show only √2 - 1 of it.
_BIAS_FACTOR = 1 / (math.sqrt(2) - 1)


def too_few(count: int, noun: str) -> str:
    return f"only {counted(count, noun)}: under {FEW_UNITS}, intervals and p-values are rough."


def check_level(level: object) -> float:
    if isinstance(level, Real) and 0 < float(level) < 1:
        return float(level)
    raise InputError(
        f"{shown(level)} is not a confidence level.",
        place="level",
        fix="give a fraction between 0 and 1, as in 0.95.",
    )


def widened_z(level: float, units: int) -> float:
    """How many bootstrap standard errors an interval reaches to each side.

    With few units the bootstrap's spread is too small and is itself uncertain. The first factor mends
    the one, Student's t the other (Hesterberg 2015, arXiv:1411.5279, the expanded percentile interval).
    """
    return math.sqrt(units / (units - 1)) * t_quantile((1 + level) / 2, units - 1)


def percentile_interval(values: Floats, level: float, units: int) -> Interval | None:
    """The interval from bootstrap `values`. None with one unit, or when most resamples have no value."""
    defined = np.sort(values[~np.isnan(values)])
    if units < 2 or 2 * len(defined) <= len(values):
        return None
    tail = normal_cdf(-widened_z(level, units))
    # Order statistics, because interpolation has no meaning next to an infinite value.
    outside = max(round(tail * (len(defined) + 1)) - 1, 0)
    return float(defined[outside]), float(defined[-1 - outside])


@dataclass(frozen=True)
class Evidence:
    """What a metric knows of how its value could move on other examples, beyond what its scale says.

    Return one from a metric's `evidence(values)`. `Evidence.of_classes(sizes)` suits a mean over classes.

    Args:
        size: How many examples the value rests on, if not all. Recall rests on those of its class.
        failure: What a failed example scores, where the scale's worse end has no bound or one that no example reaches.
        too_high, too_low: The shares of the scale by which the value may be off, because some classes have no example.
        noise: For a value that noise alone raises, its mean and standard deviation if the truth is the lower bound.

    >>> Evidence.of_classes(np.array([8, 8])).size
    16.0
    """

    size: float = math.inf  # one more example moves the value as it would move a mean of so many; at most all count
    failure: float | None = None  # what a failed example scores, if not the worse bound of the scale
    # The shares of the scale by which the value may be too high or too low, since classes in it have no example.
    too_high: float = 0.0
    too_low: float = 0.0
    # For a value that noise alone raises: its mean and standard deviation if the truth is the lower bound.
    noise: tuple[float, float] | None = None

    @staticmethod
    def of_classes(sizes: Array, scores: Floats | None = None) -> "Evidence":
        """For a mean over classes with so many examples each.

        Empty classes are left out of the mean, unless `scores` gives each class's score from 0 to 1.
        """
        is_empty = sizes == 0
        if is_empty.all():
            return Evidence(0)
        size = float((~is_empty).sum() ** 2 / (1 / sizes[~is_empty]).sum())
        if scores is None:
            return Evidence(size)
        too_high, too_low = (float(np.nansum(gaps[is_empty])) / len(sizes) for gaps in (scores, 1 - scores))
        return Evidence(size, too_high=too_high, too_low=too_low)


class Sample(NamedTuple):
    """What an interval must know of a test set beside its resampled values."""

    units: int  # that are resampled
    evidence: Evidence
    bounds: Interval  # of the value
    extremes: Interval  # what an example that was not drawn may score; infinite where nothing says
    examples_per_cluster: float = 1.0


def bootstrap_interval(value: float, resampled: Floats, level: float, sample: Sample) -> Interval | None:
    """Percentiles of the bootstrap, corrected for few units, skew and bias, and for examples that were not drawn.

    None with one unit, when most resamples have no value, or when neither they nor the scale give a width.
    """
    defined = resampled[~np.isnan(resampled)]
    if sample.units < 2:
        return None
    if not sample.evidence.size and all(map(math.isfinite, sample.bounds)):
        return sample.bounds
    if 2 * len(defined) <= len(resampled):
        return None
    if not (math.isfinite(value) and np.abs(defined).max() < _LARGEST):
        return percentile_interval(resampled, level, sample.units)
    if np.ptp(defined) <= _ROUNDING * abs(value):
        if not all(map(math.isfinite, sample.extremes)):
            return None
        defined = np.full(len(defined), value)
    low = value - _reach(-value, -defined, -sample.extremes[0], level, sample)
    high = value + _reach(value, defined, sample.extremes[1], level, sample)

    evidence, (lowest, highest) = sample.evidence, sample.bounds
    if evidence.too_high or evidence.too_low:
        low, high = low - (highest - lowest) * evidence.too_high, high + (highest - lowest) * evidence.too_low
    if evidence.noise and value > lowest:
        # James and Stein's shrinkage, by the most that noise is likely to give. It fades as the value outgrows that.
        noise = evidence.noise[0] + normal_quantile((1 + level) / 2) * evidence.noise[1] - lowest
        low = min(low, value - noise * noise / (value - lowest))
    return min(max(low, lowest), value), max(min(high, highest), value)


def _reach(value: float, resampled: Floats, extreme: float, level: float, sample: Sample) -> float:
    """How far above `value` the interval ends."""
    deviations = resampled - value
    bias = float(deviations.mean())
    deviations -= bias
    error = math.sqrt(float(deviations @ deviations) / len(deviations))
    standard = deviations / (error or 1)
    skew = float((standard * standard) @ standard) / len(deviations)
    deviations *= widened_z(level, sample.units) / normal_quantile((1 + level) / 2)

    # The resamples know only what was drawn, so an imagined unit joins them. It lies two standard deviations out, and
    # further along a long tail. Where an example at the extreme of the scale would pull harder, it is that.
    weights = _imagined_weights(len(deviations))
    pull = weights * error * (2 / math.sqrt(sample.units) + max(skew, 0))
    if math.isfinite(extreme):
        shares = weights / (weights + _independent_size(abs(extreme - value), error, sample))
        pull = np.maximum(pull, shares * (extreme - value - deviations))
    rank = len(deviations) - max(round((1 - level) / 2 * (len(deviations) + 1)), 1)
    reach = float(np.partition(deviations + pull, rank)[rank])
    # Towards a short tail, percentiles reach too far by about the skew, in standard errors (Hall 1988).
    reach *= 1 - min(max(-skew, 0), _MOST_SKEW) / 2
    return max(reach, 0) + _BIAS_FACTOR * max(-bias, 0)


@cache
def _imagined_weights(resamples: int) -> Floats:
    """The weight of an imagined example in each resample: 0 in half of them, and exponential in the others.

    That is what turns the Bayesian bootstrap of a rate into its mid-p interval. The resamples come in random order,
    so evenly spaced quantiles serve, and add no noise of their own.
    """
    return np.maximum(-np.log(2 * (np.arange(resamples) + 0.5) / resamples), 0)


def _independent_size(distance: float, error: float, sample: Sample) -> float:
    """What the examples are worth against one that lies `distance` from the value.

    Without noise to go by, a cluster counts as one example. Otherwise it counts as up to the root of its size,
    and never as more than would leave a rate with this error.
    """
    size = max(sample.evidence.size, _ROUNDING)
    fewest = min(size, max(size / sample.examples_per_cluster, 1))
    if not error:
        return fewest
    most, span = size / math.sqrt(sample.examples_per_cluster), sample.extremes[1] - sample.extremes[0]
    return max(min(distance * (span - distance) / error / error, most), fewest)


def rate_interval(outcomes: Floats, level: float, units: Units) -> Interval | None:
    """Wilson's interval for outcomes of 0 or 1. Clustered outcomes count as fewer trials."""
    if units.count == len(outcomes):
        return wilson_interval(float(outcomes.mean()), len(outcomes), normal_quantile((1 + level) / 2))
    return ClusteredMean(outcomes, units.row_units, is_rate=True).interval(level)


def counted_rate_interval(successes: Array, trials: Array, level: float, *, independent: bool) -> Interval | None:
    """A score's rate, from each unit's counts. With `independent`, the trials within a unit are unrelated too."""
    if not (total := int(trials.sum())):
        return 0.0, 1.0
    rate, size = float(successes.sum()) / total, float(total)
    if independent:
        interval: Interval | None = wilson_interval(rate, total, normal_quantile((1 + level) / 2))
    else:
        clustered = ClusteredMean.of_counts(successes[trials > 0], trials[trials > 0])
        interval, size = clustered.interval(level), clustered.trials if clustered.pairs else size
    if interval is None:
        return (0.0, 1.0) if len(trials) > 1 else None
    low, high = interval
    if 0 < rate * size < _FEW_EVENTS:
        low = min(low, _least_expected(rate * size, level) / size)
    if 0 < (1 - rate) * size < _FEW_EVENTS:
        high = max(high, 1 - _least_expected((1 - rate) * size, level) / size)
    return low, high


def _least_expected(events: float, level: float) -> float:
    """The Poisson bound that replaces Wilson's after one to three events, where his covers as little as 84%.

    Reference: Brown, Cai and DasGupta (2001), doi:10.1214/ss/1009213286; Wilson and Hilferty's gamma quantile.
    """
    return events * max(1 - 1 / (9 * events) - normal_quantile(level) / (3 * math.sqrt(events)), 0) ** 3


def paired_rates_interval(gained: int, lost: int, trials: int, level: float) -> Interval:
    """For the difference of two rates on the same examples. It keeps a width when no example differs.

    Reference: Bonett and Price (2012), doi:10.3102/1076998611411915.
    """
    up, down = (gained + 1) / (trials + 2), (lost + 1) / (trials + 2)
    half = normal_quantile((1 + level) / 2) * math.sqrt((up + down - (up - down) ** 2) / (trials + 2))
    observed = (gained - lost) / trials
    return max(min(up - down - half, observed), -1.0), min(max(up - down + half, observed), 1.0)
