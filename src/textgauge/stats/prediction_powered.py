"""The mean that people would give, from a few of their labels and many of a judge's (PPI++).

Reference: Angelopoulos, Duchi and Zrnic (2023), arXiv:2311.01453.
"""

import math
from dataclasses import dataclass

import numpy as np

from textgauge.arrays import Floats, Mask
from textgauge.stats.distributions import normal_quantile
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import Interval, widened_z

_ROUNDING = 1e-24
_CLIPPED = 0.01  # of a metric's scores, at each end
_IMAGINED = 2  # errors of each kind, as in Agresti and Coull's interval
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

    def estimate(self, method: str, offset: float = 0) -> Estimate:
        def interval(level: float) -> Interval | None:
            return (ends := self.interval(level)) and (ends[0] + offset, ends[1] + offset)

        return Estimate(self.value + offset, self.labels, None, method, interval)


def plain_mean(values: Floats) -> Mean:
    return Mean(float(values.mean()), float(values.var()) / len(values), len(values))


def judge_weight(labels: Floats, judged: Floats, unlabelled: Floats) -> float:
    """The weight from 0 to 1 that makes the interval narrowest. A judge that knows nothing gets 0."""
    return min(max(best_weight(labels, judged, unlabelled), 0.0), 1.0)


def best_weight(labels: Floats, judged: Floats, unlabelled: Floats) -> float:
    """`judge_weight` for scores on any scale: it is negative for those that fall as the labels rise."""
    spread = float(np.concatenate([judged, unlabelled]).var(ddof=1)) if len(unlabelled) > 1 else 0.0
    if spread < _ROUNDING:
        return 0.0
    covariance = float(np.mean((labels - labels.mean()) * (judged - judged.mean())))
    return covariance / ((1 + len(labels) / len(unlabelled)) * spread)


def predictor(scores: Floats, known: Mask, labels: Floats) -> Floats:
    """A metric's scores in a form, from 0 to 1, in which no outlier can sway the mean. `known` have the `labels`.

    It is the scores with their extremes clipped, or their ranks if those follow the labels more closely.
    """
    _, codes, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[codes]
    clipped = np.clip(
        scores, np.quantile(scores, _CLIPPED, method="lower"), np.quantile(scores, 1 - _CLIPPED, method="higher")
    )
    forms: list[Floats] = [(form - form.min()) / (np.ptp(form) or 1) for form in (clipped, ranks)]

    def explained(form: Floats) -> float:
        spread = max(float(form[known].var()), float(form.var()), _ROUNDING)
        covariance = float(np.mean((labels - labels.mean()) * form[known]))
        return round(covariance**2 / spread / (float(labels.var()) or 1), 12)  # so that a tie is one

    return max(forms, key=explained)


def powered_mean(labels: Floats, judged: Floats, unlabelled: Floats, weight: float) -> Mean:
    """The judge's mean on the `unlabelled` items, corrected by its error on those that have `labels`.

    Weight 0 gives the labels' own mean, and weight 1 plain prediction-powered inference.
    """
    correction = plain_mean(labels - weight * judged)
    if not weight:
        return correction
    guess = plain_mean(weight * unlabelled)
    return Mean(guess.value + correction.value, guess.variance + correction.variance, len(labels))


@dataclass(frozen=True)
class Rate(Mean):
    """A mean of yeses and noes, with a score interval: each end is tested under the variance that it would have.

    The normal interval is far too narrow where a rare answer, or a rare error of the judge, is missing from the
    labels. Without a judge, this is Wilson's interval.
    """

    # How fast one label's variance grows as the rate moves down, and up.
    growth_down: float
    growth_up: float

    def interval(self, level: float) -> Interval:
        z = normal_quantile((1 + level) / 2)
        low, high = self.value - self._reach(self.growth_down, z), self.value + self._reach(self.growth_up, z)
        return max(low, 0.0), min(high, 1.0)

    def _reach(self, growth: float, z: float) -> float:
        """Solves reach² = z² (variance + (growth × reach - reach²) / labels)."""
        a, b = 1 + z * z / self.labels, z * z * growth / self.labels
        return (b + math.sqrt(b * b + 4 * a * z * z * self.variance)) / (2 * a)


def powered_rate(labels: Floats, judged: Floats, unlabelled: Floats, weight: float) -> Rate:
    """`powered_mean` for labels from 0 to 1, such as yeses and noes or their means."""
    weight = weight if np.ptp(labels) else 0.0
    mean = powered_mean(labels, judged, unlabelled, weight)
    value = min(max(mean.value, 0.0), 1.0)
    if not weight and np.isin(labels, (0, 1)).all():
        return Rate(value, mean.variance, len(labels), 2 * value - 1, 1 - 2 * value)
    guesses = weight * judged
    centre = float(np.mean(labels - guesses))
    errors = labels - guesses - centre
    false_alarm = float(np.average(guesses, weights=labels)) + centre
    miss = 1 - float(np.average(guesses, weights=1 - labels)) - centre
    variance = mean.variance * len(labels) / max(len(labels) - 2, 1)  # the weight was fitted to these labels too
    return Rate(value, variance, len(labels), _growth(-errors, false_alarm), _growth(errors, miss))


def _growth(errors: Floats, unseen: float) -> float:
    """The third moment over the second, with imagined errors, since the labels may hold none of their kind."""
    cubes, squares = (float(np.sum(errors**power)) + _IMAGINED * unseen**power for power in (3, 2))
    return cubes / max(squares, _ROUNDING)
