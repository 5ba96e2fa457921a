"""The mean that people would give, from a few of their labels and many of a judge's (PPI++).

Reference: Angelopoulos, Duchi and Zrnic (2023), arXiv:2311.01453.
"""

import math
from dataclasses import dataclass

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.distributions import normal_quantile
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import Interval, widened_z

_ROUNDING = 1e-24
_FEW_LABELS = 30  # below this the normal interval is plainly too narrow, and Student's t widens it


@dataclass(frozen=True)
class Mean:
    value: float
    variance: float  # of the value
    labels: int

    @property
    def varies(self) -> bool:
        return self.variance > _ROUNDING

    def interval(self, level: float) -> Interval | None:
        """None where nothing varies: a width of zero would claim certainty."""
        if self.labels < 2 or not self.varies:
            return None
        reach = widened_z(level, self.labels) if self.labels < _FEW_LABELS else normal_quantile((1 + level) / 2)
        return self.value - reach * math.sqrt(self.variance), self.value + reach * math.sqrt(self.variance)

    def estimate(self, method: str) -> Estimate:
        return Estimate(self.value, self.labels, None, method, self.interval)


def plain_mean(values: Floats) -> Mean:
    return Mean(float(values.mean()), float(values.var()) / len(values), len(values))


def judge_weight(labels: Floats, judged: Floats, unlabelled: Floats) -> float:
    """The weight from 0 to 1 that makes the interval narrowest. A judge that knows nothing gets 0."""
    spread = float(np.concatenate([judged, unlabelled]).var(ddof=1)) if len(unlabelled) > 1 else 0.0
    if spread < _ROUNDING:
        return 0.0
    covariance = float(np.mean((labels - labels.mean()) * (judged - judged.mean())))
    return min(max(covariance / ((1 + len(labels) / len(unlabelled)) * spread), 0.0), 1.0)


def powered_mean(labels: Floats, judged: Floats, unlabelled: Floats, weight: float) -> Mean:
    """The judge's mean on the `unlabelled` items, corrected by its error on those that have `labels`.

    Weight 0 gives the labels' own mean, and weight 1 plain prediction-powered inference.
    """
    correction = plain_mean(labels - weight * judged)
    if not weight:
        return correction
    guess = plain_mean(weight * unlabelled)
    return Mean(guess.value + correction.value, guess.variance + correction.variance, len(labels))
