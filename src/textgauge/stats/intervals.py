"""Confidence intervals from bootstrap values, and for rates."""

import math
from numbers import Real

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.errors import InputError, counted, shown
from textgauge.stats.clustered import ClusteredMean
from textgauge.stats.distributions import normal_cdf, normal_quantile, t_quantile
from textgauge.stats.resampling import Units
from textgauge.stats.wilson import Interval as Interval
from textgauge.stats.wilson import wilson_interval

FEW_UNITS = 30  # with fewer examples or clusters, intervals and tests are rough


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


def rate_interval(outcomes: Floats, level: float, units: Units) -> Interval | None:
    """Wilson's interval for outcomes of 0 or 1. Clustered outcomes count as fewer trials."""
    if units.count == len(outcomes):
        return wilson_interval(float(outcomes.mean()), len(outcomes), normal_quantile((1 + level) / 2))
    return ClusteredMean(outcomes, units.row_units, is_rate=True).interval(level)


def counted_rate_interval(successes: Array, trials: Array, level: float, *, independent: bool) -> Interval | None:
    """`rate_interval`, from each unit's counts. With `independent`, the trials within a unit are unrelated too."""
    if not (total := int(trials.sum())):
        return None
    if independent:
        return wilson_interval(float(successes.sum()) / total, total, normal_quantile((1 + level) / 2))
    return ClusteredMean.of_counts(successes[trials > 0], trials[trials > 0]).interval(level)


def paired_rates_interval(gained: int, lost: int, trials: int, level: float) -> Interval:
    """For the difference of two rates on the same examples. It keeps a width when no example differs.

    Reference: Bonett and Price (2012), doi:10.3102/1076998611411915.
    """
    up, down = (gained + 1) / (trials + 2), (lost + 1) / (trials + 2)
    half = normal_quantile((1 + level) / 2) * math.sqrt((up + down - (up - down) ** 2) / (trials + 2))
    observed = (gained - lost) / trials
    return max(min(up - down - half, observed), -1.0), min(max(up - down + half, observed), 1.0)
