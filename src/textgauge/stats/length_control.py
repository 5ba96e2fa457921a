"""The win rate that a system would have if its responses were as long as its opponent's.

This is the logistic model of Dubois et al. (2024), arXiv:2404.04475. Left to itself, it blames length for every loss
of a system that cuts its bad answers short. So the weight of length is regularised, a stub's verdict stands as it
is, and there is no figure where the verdicts cannot bear one.
"""

import math
from functools import partial

import numpy as np

from textgauge.arrays import Floats, Mask
from textgauge.stats.distributions import t_quantile
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import Interval
from textgauge.stats.resampling import Units

_MOST_STEPS = 60
_TOLERANCE = 1e-9

_STUB = 50  # a response is a stub beside one that is this many times as long
_OUTLIER = 8  # times the mean size of a difference in length
_NEAR = 0.25  # standard deviations from equal length
_LEAST_OVERLAP = 0.05
_MOST_APART = 3.5  # times; AlpacaEval's honest systems reach 2.6
_FEW = 10  # wins or losses, below which their median says little
# Weights of length, in log odds. The penalty starts at odds of 12 to 1, and at 90 to 1 length all but decides.
_FREE_WEIGHT = 2.5
_MOST_WEIGHT = 4.5
_PENALTY = 0.05  # for each verdict, so that more of them do not wear it down

_APART = "the lengths hardly overlap, so the verdicts say too little about equal length"
CONFOUNDED = (
    "the verdicts cannot tell length from system, as when one side always wins or the losing responses were cut short"
)


def stubs_among(ours: Floats, theirs: Floats) -> Mask:
    """From the lengths of the two sides, the pairs in which one response is too short to have lost for its length."""
    return np.asarray(np.maximum(ours, theirs) > _STUB * np.minimum(ours, theirs))


def losses_stand_apart(wins: Floats, ours: Floats, theirs: Floats) -> bool:
    """Whether won and lost pairs differ so much in their ratio of lengths that the losers may have been cut short."""
    modelled, ratios = ~stubs_among(ours, theirs), np.log1p(ours) - np.log1p(theirs)
    won, lost = ratios[modelled & (wins > 0.5)], ratios[modelled & (wins < 0.5)]
    return min(len(won), len(lost)) >= _FEW and bool(np.median(won) - np.median(lost) > math.log(_MOST_APART))


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def _information(features: Floats, chances: Floats, penalty: float) -> Floats:
    information = np.asarray((features.T * (chances * (1 - chances))) @ features)
    information[0, 0] += penalty
    return information


def _fit(features: Floats, wins: Floats, penalty: float = 0, centre: float = 0) -> Floats | None:
    """Newton's method, with a ridge that draws the first weight to `centre`. None where no finite weights are best."""
    weights = np.zeros(features.shape[1])
    for _ in range(_MOST_STEPS):
        chances = _sigmoid(features @ weights)
        information = _information(features, chances, penalty)
        if np.linalg.eigvalsh(information)[0] < _TOLERANCE:
            return None
        gradient = features.T @ (wins - chances)
        gradient[0] -= penalty * (weights[0] - centre)
        step = np.linalg.solve(information, gradient)
        weights += step
        if np.abs(step).max() < _TOLERANCE:
            return weights
    return None


def _in_deviations(extra_length: Floats) -> Floats | None:
    """A few huge responses must not make every other difference look small. None where the difference never varies."""
    sizes = np.abs(extra_length[extra_length != 0])
    if not len(sizes):
        return None
    reach = _OUTLIER * float(np.minimum(sizes, np.quantile(sizes, 0.9)).mean())
    spread = float(extra_length.clip(-reach, reach).std(ddof=1))
    return extra_length / spread if spread else None


def controlled_win_rate(
    wins: Floats, extra_length: Floats, difficulty: Floats | None, units: Units, stubs: Mask | None = None
) -> Estimate:
    """`wins` are from 0 to 1, and `extra_length` is how much longer the system's response was."""
    modelled = np.ones(len(wins), dtype=np.bool_) if stubs is None else ~stubs
    if 2 * modelled.sum() <= len(wins):
        return Estimate(None, len(wins), _APART)
    if (extra := _in_deviations(extra_length[modelled])) is None:
        return Estimate(None, len(wins), CONFOUNDED)
    if min((extra > -_NEAR).sum(), (extra < _NEAR).sum()) < _LEAST_OVERLAP * len(wins):
        return Estimate(None, len(wins), _APART)
    known = [] if difficulty is None or not np.ptp(difficulty[modelled]) else [difficulty[modelled]]
    features, outcomes = np.column_stack([np.tanh(extra), *known, np.ones(len(extra))]), wins[modelled]
    weights, penalty = _fit(features, outcomes), 0.0
    if weights is not None and _FREE_WEIGHT < abs(weights[0]) <= _MOST_WEIGHT:
        penalty = _PENALTY * len(outcomes)
        weights = _fit(features, outcomes, penalty, math.copysign(_FREE_WEIGHT, weights[0]))
    if weights is None or abs(weights[0]) > _MOST_WEIGHT:
        return Estimate(None, len(wins), CONFOUNDED)
    at_equal_length = features.copy()
    at_equal_length[:, 0] = 0
    fitted, controlled = _sigmoid(features @ weights), _sigmoid(at_equal_length @ weights)
    shares = wins.copy()
    shares[modelled] = controlled
    if (rate := float(shares.mean())) in (0, 1):
        return Estimate(None, len(wins), CONFOUNDED)
    # Each row's influence on the rate, directly and through the weights: a sandwich error, summed within units.
    # It leaves the penalty out, since holding a weight back does not make the rate any surer.
    slope = np.linalg.solve(_information(features, fitted, 0), at_equal_length.T @ (controlled * (1 - controlled)))
    influence = shares - rate
    influence[modelled] += features @ slope * (outcomes - fitted)
    small_sample = units.count / max(units.count - len(weights), 1)
    error = math.sqrt(float(np.square(np.bincount(units.row_units, influence)).sum()) * small_sample) / len(wins)
    return Estimate(rate, len(wins), None, "sandwich", partial(_interval, rate, error, units.count))


def _interval(rate: float, error: float, units: int, level: float) -> Interval | None:
    """Even about the log odds, so that it stays within 0 and 1."""
    if units < 2 or error < _TOLERANCE:
        return None
    half = t_quantile((1 + level) / 2, units - 1) * error / (rate * (1 - rate))
    low, high = _sigmoid(math.log(rate / (1 - rate)) + np.array([-half, half])).tolist()
    return low, high
