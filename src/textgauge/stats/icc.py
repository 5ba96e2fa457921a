"""The six intraclass correlations, under weights.

1: each subject has raters of its own. 2: the same raters rate all, and a harsh rater counts as error. 3: likewise,
but only consistency counts. After the comma, 1 is for one rating and k for the mean of a subject's ratings.
Reference: Shrout and Fleiss (1979), doi:10.1037/0033-2909.86.2.420.
"""

import numpy as np

from textgauge.arrays import Floats, ratio
from textgauge.stats.estimate import unit_table
from textgauge.stats.panel import Panel, codes_of

FORMS = ("1,1", "1,k", "2,1", "2,k", "3,1", "3,k")

_ROUNDING = 1e-13


class Intraclass:
    """Forms 2 and 3 are there only if every rater rated every subject."""

    def __init__(self, panel: Panel) -> None:
        numbers = panel.numbers[panel.values]
        numbers = numbers - numbers.mean()
        sizes, totals = panel.sizes, np.bincount(panel.subjects, numbers)
        within = np.bincount(panel.subjects, np.square(numbers - (totals / sizes)[panel.subjects]))
        self._sums = panel.units.totals(
            np.stack([sizes**0, sizes, sizes**2, totals, totals**2 / sizes, within], axis=1)
        )
        raters = codes_of(panel.raters)
        self.width = int(raters.max()) + 1
        complete = len(numbers) == panel.n * self.width
        self._by_rater = unit_table(panel.units, panel.subjects, raters, numbers, self.width) if complete else None

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        n, ratings, squared_sizes, total, squared_totals, within_sum = (weights @ self._sums).T
        between = _mean_square(squared_totals - total**2 / ratings, n - 1)
        within = _mean_square(within_sum, ratings - n)
        k = ratio(ratings - squared_sizes / ratings, n - 1, np.nan)  # the number of ratings each, where all are equal
        result = {
            "1,1": _share(between - within, between + (k - 1) * within),
            "1,k": _share(between - within, between),
        }
        if self._by_rater is None:
            return result
        raters_sum = np.square(weights @ self._by_rater).sum(axis=1) / n - total**2 / ratings
        raters, error = _mean_square(raters_sum, k - 1), _mean_square(within_sum - raters_sum, (n - 1) * (k - 1))
        return result | {
            "2,1": _share(between - error, between + (k - 1) * error + k * (raters - error) / n),
            "2,k": _share(between - error, between + (raters - error) / n),
            "3,1": _share(between - error, between + (k - 1) * error),
            "3,k": _share(between - error, between),
        }


def _mean_square(squares: Floats, degrees: Floats) -> Floats:
    mean = ratio(squares, degrees, np.nan)
    return np.where(mean < _ROUNDING, 0, mean)


def _share(part: Floats, variance: Floats) -> Floats:
    return ratio(part, np.where(variance < _ROUNDING, 0, variance), np.nan)
