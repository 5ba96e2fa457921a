"""Two-sided paired tests, from resampled differences."""

import math
from collections.abc import Sequence

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.distributions import normal_quantile, t_quantile, t_tails
from textgauge.stats.wilson import Interval

POWER = 0.8

# Sums taken in another order differ in their last digits, and must still count as equal.
_ROUNDING = 1e-10


def share_as_extreme(observed: float, null_values: Floats) -> float:
    """The p-value from values drawn under no difference. Ties count, so identical systems get 1."""
    defined = null_values[~np.isnan(null_values)]
    extreme = np.abs(defined) >= abs(observed) * (1 - _ROUNDING) - _ROUNDING**1.5
    return (int(extreme.sum()) + 1) / (len(defined) + 1)


def studentised_p(z: float, units: int) -> float:
    """The p-value of a difference of `z` bootstrap standard errors, widened for few units as intervals are."""
    return t_tails(z * math.sqrt((units - 1) / units), units - 1)


def bootstrap_p(observed: float, resampled: Floats, units: int) -> float:
    """Centre the signed differences and count those as far out as the observed one.

    Centring their absolute values instead, as sacrebleu does, raises too many false alarms.
    """
    share = share_as_extreme(observed, resampled - observed)
    if share == 1:
        return 1.0
    p_value, floor = studentised_p(normal_quantile(share / 2), units), 1 / (int((~np.isnan(resampled)).sum()) + 1)
    if share > floor:
        return p_value
    # No resample came as far. Counting cannot tell by how much, and with few units the widening would swallow
    # even a huge difference, so measure it in standard errors.
    return max(min(p_value, p_by_standard_error(observed, resampled, units)), floor)


def p_by_standard_error(observed: float, resampled: Floats, units: int) -> float:
    """A p-value finer than counting resamples can give."""
    if (error := standard_error(resampled)) is not None:
        return studentised_p(observed / error, units)
    # Every unit differs by the same amount, so only their signs speak.
    return 1.0 if abs(observed) < _ROUNDING**1.2 else 2.0 ** (1 - units)


def standard_error(resampled: Floats) -> float | None:
    """None where the resamples do not vary or are not finite, so that they say nothing about noise."""
    defined = resampled[~np.isnan(resampled)]
    if len(defined) < 2 or not np.isfinite(defined).all():
        return None
    spread = float(defined.std(ddof=1))
    return spread if spread > _ROUNDING**1.5 else None


def detectable_difference(error: float, units: int, alpha: float) -> float:
    """The smallest true difference that a test at `alpha` finds with probability POWER."""
    reach = t_quantile(1 - alpha / 2, units - 1) + t_quantile(POWER, units - 1)
    return reach * math.sqrt(units / (units - 1)) * error


def agreeing(interval: Interval, observed: float, p_value: float, level: float) -> Interval:
    """The interval of a difference, such that it leaves out 0 exactly when `p_value` is significant.

    Where the two disagree, the end nearer 0 moves to where the p-value puts it under a normal curve
    (Altman and Bland 2011, doi:10.1136/bmj.d2090), but no further past 0 than the difference is from it.
    """
    low, high = interval
    is_significant = p_value <= 1 - level
    if not observed or is_significant == (low > 0 or high < 0):
        return interval
    z, needed = -normal_quantile(max(p_value, _ROUNDING) / 2), normal_quantile((1 + level) / 2)
    reach = needed / max(z, needed / 2)
    end = observed * (1 - (min(reach, 1 - _ROUNDING) if is_significant else max(reach, 1)))
    return (end, high) if observed > 0 else (low, end)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction. A test that could not be run stays None and does not count.

    >>> holm([0.01, None, 0.04, 0.03])
    [0.03, None, 0.06, 0.06]
    """
    ascending = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for done, (p, index) in enumerate(ascending):
        adjusted[index] = highest = min(max(highest, (len(ascending) - done) * p), 1.0)
    return adjusted
