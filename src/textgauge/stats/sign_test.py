"""McNemar's exact test for a drop, and the drop that it can find.

Of the cases whose outcome differs between two runs, each is as likely to have broken as to have been fixed, unless
the second run is worse. The test is one-sided: a gate has no interest in gains.
"""

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.stats.significance import POWER

_STEPS = 16  # of bisection


def _at_least(successes: Indices | int, trials: Indices | int, chance: float) -> Floats:
    from scipy.special import betainc

    successes, trials = np.asarray(successes), np.asarray(trials)
    tail = betainc(np.maximum(successes, 1), np.maximum(trials - successes + 1, 1), chance)
    return np.where(successes <= 0, 1.0, np.where(successes > trials, 0.0, tail))


def drop_p_value(broken: int, fixed: int) -> float:
    """
    >>> round(drop_p_value(5, 0), 5), drop_p_value(0, 0)
    (0.03125, 1.0)
    """
    return float(_at_least(broken, broken + fixed, 0.5))


def fewest_significant(fixed: int, alpha: float) -> int:
    """How many cases must break, beside these fixed ones, for the test to find a drop."""
    broken = fixed
    while drop_p_value(broken, fixed) > alpha:
        broken += 1
    return broken


def _critical_counts(pairs: int, alpha: float) -> Indices:
    """For each number of changed cases, the fewest broken ones that are significant."""
    changed = np.arange(pairs + 1)
    low, high = np.zeros_like(changed), changed + 1
    while (high - low > 1).any():
        middle = (low + high) // 2
        significant = _at_least(middle, changed, 0.5) <= alpha
        low, high = np.where(significant, low, middle), np.where(significant, middle, high)
    return high


def detectable_drop(pairs: int, noise: float, most: float, alpha: float) -> float | None:
    """The smallest true drop in the pass rate that the test finds with probability POWER.

    `noise` is the chance that a case flips in a given direction for no reason. None if even a drop of `most`
    would be missed too often.
    """
    changed, critical = np.arange(pairs + 1), _critical_counts(pairs, alpha)

    def power(drop: float) -> float:
        differs = min(2 * noise + drop, 1.0)
        chances = -np.diff(_at_least(changed, pairs, differs), append=0)
        return float(chances @ _at_least(critical, changed, (noise + drop) / (2 * noise + drop)))

    low, high = 0.0, min(most, 1 - 2 * noise)
    if high <= 0 or power(high) < POWER:
        return None
    for _ in range(_STEPS):
        middle = (low + high) / 2
        low, high = (low, middle) if power(middle) >= POWER else (middle, high)
    return high
