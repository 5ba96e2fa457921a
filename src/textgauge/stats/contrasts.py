"""Effects on bounded values, one value for each independent unit. Their intervals keep a width when nothing varies."""

import math
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.distributions import normal_cdf, normal_quantile, t_quantile
from textgauge.stats.intervals import Interval, wilson_interval
from textgauge.stats.resampling import DEFAULT_SEED, Units
from textgauge.stats.significance import share_as_extreme

_SIGN_FLIPS = 20_000


class Contrast(NamedTuple):
    effect: float
    interval: Interval
    p_value: float


def _tempered(values: Floats, low: float, high: float) -> tuple[float, float]:
    """The mean and its variance after adding one value at each end (Agresti and Caffo 2000; Bonett and Price 2012)."""
    padded = np.append(values, [low, high])
    return float(padded.mean()), float(padded.var()) / len(padded)


def _around(effect: float, centre: float, variance: float, level: float, bound: float) -> Interval:
    half = normal_quantile((1 + level) / 2) * math.sqrt(variance)
    return max(min(centre - half, effect), -bound), min(max(centre + half, effect), bound)


def paired_contrast(differences: Floats, bound: float, level: float, *, one_sided: bool = False) -> Contrast:
    """The mean of differences within ±`bound`, tested by flipping their signs. One-sided, only a gain counts."""
    effect, reach = float(differences.mean()), float(np.abs(differences).max()) or bound
    generator, flipped = np.random.default_rng(DEFAULT_SEED), np.zeros(_SIGN_FLIPS)
    for size, count in zip(*np.unique(np.abs(differences[differences != 0]), return_counts=True), strict=True):
        flipped += size * (2 * generator.binomial(count, 0.5, _SIGN_FLIPS) - count)
    p_value = share_as_extreme(float(differences.sum()), flipped)
    if one_sided:
        p_value = p_value / 2 if effect > 0 else 1.0
    return Contrast(effect, _around(effect, *_tempered(differences, -reach, reach), level, bound), p_value)


def group_contrast(first: Floats, second: Floats, level: float) -> Contrast:
    """The mean of one group of values from 0 to 1, minus that of another."""
    (ours, our_variance), (theirs, their_variance) = _tempered(first, 0, 1), _tempered(second, 0, 1)
    effect, centre, variance = float(first.mean() - second.mean()), ours - theirs, our_variance + their_variance
    # The added values pull a small group towards one half, which must not make a difference where there is none.
    shown = min(abs(centre), abs(effect)) if centre * effect > 0 else 0.0
    return Contrast(effect, _around(effect, centre, variance, level, 1), 2 * normal_cdf(-shown / math.sqrt(variance)))


def excess_contrast(shares: Floats, allowed: float, level: float) -> Contrast:
    """The mean of values from 0 to 1, with the binomial test that it is above `allowed`."""
    from scipy.special import betainc

    total, count = float(shares.sum()), len(shares)
    p_value = float(betainc(total, count - total + 1, allowed)) if total else 1.0
    return Contrast(total / count, wilson_interval(total / count, count, normal_quantile((1 + level) / 2)), p_value)


def share_error(shares: Floats, units: Units) -> float | None:
    """The standard error of the mean, with the rows of a unit taken together."""
    if units.count < 2:
        return None
    residuals = np.bincount(units.row_units, shares - shares.mean())
    return math.sqrt(float(np.square(residuals).sum()) * units.count / (units.count - 1)) / len(shares)


def share_interval(shares: Floats, units: Units, level: float) -> Interval | None:
    """For the mean of values from 0 to 1: Wilson's interval, at the number of coin flips that would vary as much."""
    if (error := share_error(shares, units)) is None:
        return None
    rate = float(shares.mean())
    trials = rate * (1 - rate) / error**2 if error > 1e-12 else units.count
    return wilson_interval(rate, trials, t_quantile((1 + level) / 2, units.count - 1))
