"""The win rate that a system would have if its responses were as long as its opponent's.

Reference: Dubois et al. (2024), arXiv:2404.04475. This is their logistic model, without its regularisation.
"""

import math
from functools import partial

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.distributions import t_quantile
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import Interval
from textgauge.stats.resampling import Units

_MOST_STEPS = 60
_SETTLED = 1e-9


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def _information(features: Floats, chances: Floats) -> Floats:
    return np.asarray((features.T * (chances * (1 - chances))) @ features)


def _fit(features: Floats, wins: Floats) -> Floats | None:
    """Newton's method. None where no finite weights are best, as when the longer response always wins."""
    weights = np.zeros(features.shape[1])
    for _ in range(_MOST_STEPS):
        chances = _sigmoid(features @ weights)
        information = _information(features, chances)
        if np.linalg.eigvalsh(information)[0] < _SETTLED:
            return None
        step = np.linalg.solve(information, features.T @ (wins - chances))
        weights += step
        if np.abs(step).max() < _SETTLED:
            return weights
    return None


def controlled_win_rate(wins: Floats, extra_length: Floats, difficulty: Floats | None, units: Units) -> Estimate:
    """`wins` are from 0 to 1, and `extra_length` is how much longer the system's response was."""
    confounded = Estimate(None, len(wins), "the verdicts cannot tell length from system, as when one side always wins")
    if not (spread := float(extra_length.std(ddof=1))):
        return confounded
    known = [] if difficulty is None or not np.ptp(difficulty) else [difficulty]
    features = np.column_stack([np.tanh(extra_length / spread), *known, np.ones(len(wins))])
    if (weights := _fit(features, wins)) is None:
        return confounded
    at_equal_length = features * (np.arange(features.shape[1]) > 0)
    fitted, controlled = _sigmoid(features @ weights), _sigmoid(at_equal_length @ weights)
    rate = float(controlled.mean())
    if rate in (0, 1):
        return confounded
    # Each row's influence on the rate, directly and through the weights: a sandwich error, summed within units.
    slope = np.linalg.solve(_information(features, fitted), at_equal_length.T @ (controlled * (1 - controlled)))
    influence = (controlled - rate + features @ slope * (wins - fitted)) / len(wins)
    small_sample = units.count / max(units.count - len(weights), 1)
    error = math.sqrt(float(np.square(np.bincount(units.row_units, influence)).sum()) * small_sample)
    caveat = "extrapolated: one side is always the longer" if extra_length.min() * extra_length.max() > 0 else None
    return Estimate(rate, len(wins), caveat, "sandwich", partial(_interval, rate, error, units.count))


def _interval(rate: float, error: float, units: int, level: float) -> Interval | None:
    """Even about the log odds, so that it stays within 0 and 1."""
    if units < 2 or error < _SETTLED:
        return None
    half = t_quantile((1 + level) / 2, units - 1) * error / (rate * (1 - rate))
    low, high = _sigmoid(math.log(rate / (1 - rate)) + np.array([-half, half])).tolist()
    return low, high
