"""Yes-or-no answers against labels: the rate of right answers under each label, and a paired test of two answerers."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from textgauge.arrays import Floats, Indices, Mask
from textgauge.stats.estimate import Estimate, rate_estimate
from textgauge.stats.intervals import Interval, paired_rates_interval

_ROUNDING = 1e-12
_NO_YES, _NO_NO = "no label is a yes", "no label is a no"


@dataclass(frozen=True)
class Detection:
    """Plain agreement rewards a judge that always gives the commoner answer. These three do not."""

    true_positive_rate: Estimate  # of the labels that say yes, the share where the answer does too
    true_negative_rate: Estimate  # likewise for no
    balanced_accuracy: Estimate  # their mean: a half for any blind guess

    @classmethod
    def of(cls, labels: Mask, right: Mask, clusters: Indices | None = None) -> "Detection":
        """
        >>> found = Detection.of(np.array([True, True, False, False]), np.array([True, True, True, False]))
        >>> found.true_negative_rate.value, found.balanced_accuracy.value
        (0.5, 0.75)
        """

        def rate(among: Mask, why_none: str) -> Estimate:
            if not among.any():
                return Estimate(None, 0, why_none)
            return rate_estimate(right[among].astype(np.float64), None if clusters is None else clusters[among])

        return cls._of_rates(rate(labels, _NO_YES), rate(~labels, _NO_NO))

    @classmethod
    def gain(cls, labels: Mask, right: Mask, right_before: Mask) -> "Detection":
        """Each figure of one answerer minus that of another, on the same examples."""

        def difference(among: Mask, why_none: str) -> Estimate:
            gained, lost = _changes(right[among], right_before[among])
            if not (size := int(among.sum())):
                return Estimate(None, 0, why_none)
            interval = partial(paired_rates_interval, gained, lost, size)
            return Estimate((gained - lost) / size, size, None, "bonett-price", interval)

        return cls._of_rates(difference(labels, _NO_YES), difference(~labels, _NO_NO))

    @classmethod
    def _of_rates(cls, positive: Estimate, negative: Estimate) -> "Detection":
        size = positive.n + negative.n
        if positive.value is None or negative.value is None:
            return cls(positive, negative, Estimate(None, size, positive.reason or negative.reason))
        values = positive.value, negative.value

        def interval(level: float) -> Interval | None:
            """From the two intervals (Zou and Donner 2008, doi:10.1002/sim.3095)."""
            first, second = positive.interval(level), negative.interval(level)
            if first is None or second is None:
                return None
            down, up = (math.dist(values, ends) for ends in zip(first, second, strict=True))
            return (sum(values) - down) / 2, (sum(values) + up) / 2

        return cls(positive, negative, Estimate(sum(values) / 2, size, None, "mover", interval))


def _changes(right: Mask, right_before: Mask) -> tuple[int, int]:
    return int((right & ~right_before).sum()), int((~right & right_before).sum())


def balanced_accuracy_p(labels: Mask, right: Mask, right_before: Mask) -> float | None:
    """The exact two-sided test that each example on which two answerers differ was as likely to go to either.

    It is McNemar's test, with each label's examples weighing a half. None unless both labels occur.

    >>> labels = np.array([True] + [False] * 6)
    >>> balanced_accuracy_p(labels, np.ones(7, bool), labels)
    0.03125
    """
    if labels.all() or not labels.any():
        return None
    observed, outcomes = 0.0, []
    for among in (labels, ~labels):
        gained, lost = _changes(right[among], right_before[among])
        observed += (gained - lost) / among.sum()
        outcomes.append((np.arange(-gained - lost, gained + lost + 1, 2) / among.sum(), _coin_flips(gained + lost)))
    if abs(observed) < _ROUNDING:
        return 1.0
    (first, first_chances), (second, second_chances) = outcomes
    at_least = np.append(np.cumsum(second_chances[::-1])[::-1], 0)
    tail = first_chances @ at_least[np.searchsorted(second, abs(observed) - first - _ROUNDING)]
    return min(2 * float(tail), 1.0)


def _coin_flips(count: int) -> Floats:
    """The chance of each number of heads."""
    return np.array([math.comb(count, heads) / 2**count for heads in range(count + 1)])
