"""Effects on bounded values, one value for each independent unit. Their intervals keep a width when nothing varies."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.distributions import normal_cdf, normal_quantile
from textgauge.stats.estimate import Estimate, rate_estimate
from textgauge.stats.intervals import Interval
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.stats.significance import share_as_extreme

_SIGN_FLIPS = 20_000
_DIGITS = 12  # equal differences must get the same flips, from whichever side they were worked out


class Contrast(NamedTuple):
    effect: Estimate
    p_value: float


def _tempered(values: Floats, low: float, high: float) -> tuple[float, float]:
    """The mean and its variance after adding one value at each end (Agresti and Caffo 2000; Bonett and Price 2012)."""
    padded = np.append(values, [low, high])
    return float(padded.mean()), float(padded.var()) / len(padded)


def _around(effect: float, centre: float, variance: float, bound: float, level: float) -> Interval:
    half = normal_quantile((1 + level) / 2) * math.sqrt(variance)
    return max(min(centre - half, effect), -bound), min(max(centre + half, effect), bound)


def paired_contrast(
    differences: Floats, bound: float, *, one_sided: bool = False, seed: int = DEFAULT_SEED
) -> Contrast:
    """The mean of differences within ±`bound`, tested by flipping their signs. One-sided, only a gain counts."""
    effect, reach = float(differences.mean()), float(np.abs(differences).max()) or bound
    generator, flipped = np.random.default_rng(seed), np.zeros(_SIGN_FLIPS)
    sizes = np.abs(differences).round(_DIGITS)
    for size, count in zip(*np.unique(sizes[sizes != 0], return_counts=True), strict=True):
        flipped += size * (2 * generator.binomial(count, 0.5, _SIGN_FLIPS) - count)
    p_value = share_as_extreme(float(np.copysign(sizes, differences).sum()), flipped)
    if one_sided:
        p_value = p_value / 2 if effect > 0 else 1.0
    interval = partial(_around, effect, *_tempered(differences, -reach, reach), bound)
    return Contrast(Estimate(effect, len(differences), None, "adjusted_wald", interval), p_value)


def group_contrast(first: Floats, second: Floats) -> Contrast:
    """The mean of one group of values from 0 to 1, minus that of another."""
    (ours, our_variance), (theirs, their_variance) = _tempered(first, 0, 1), _tempered(second, 0, 1)
    effect, centre, variance = float(first.mean() - second.mean()), ours - theirs, our_variance + their_variance
    # The added values pull a small group towards one half, which must not make a difference where there is none.
    shown = min(abs(centre), abs(effect)) if centre * effect > 0 else 0.0
    interval = partial(_around, effect, centre, variance, 1.0)
    estimate = Estimate(effect, len(first) + len(second), None, "adjusted_wald", interval)
    return Contrast(estimate, 2 * normal_cdf(-shown / math.sqrt(variance)))


def excess_contrast(shares: Floats, allowed: float) -> Contrast:
    """The mean of values from 0 to 1, with the binomial test that it is above `allowed`."""
    from scipy.special import betainc

    total = float(shares.sum())
    return Contrast(rate_estimate(shares), float(betainc(total, len(shares) - total + 1, allowed)) if total else 1.0)
