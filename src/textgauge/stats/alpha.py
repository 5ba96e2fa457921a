"""Krippendorff's alpha and Fleiss' kappa, under weights.

Both are 1 - (disagreement within subjects) / (disagreement between any two ratings).
References: Krippendorff (2011), Computing Krippendorff's Alpha-Reliability; Fleiss (1971), doi:10.1037/h0031619.
"""

import numpy as np

from textgauge.arrays import Floats, ratio
from textgauge.stats.estimate import unit_table
from textgauge.stats.panel import Panel, pairs_within

_MOST_FOR_MATRIX = 1000  # distinct values


def mid_ranks(counts: Floats) -> Floats:
    """From how often each of some ascending values occurs, along the last axis, the middle of each one's ranks."""
    return np.asarray(np.cumsum(counts, axis=-1) - counts / 2)


def _squared_ratio(first: Floats, second: Floats) -> Floats:
    return ratio(first - second, first + second) ** 2


class Coincidences:
    """How often each value occurs, and each two different values meet in a subject."""

    def __init__(self, panel: Panel) -> None:
        tally, size = panel.tally, len(panel.levels)
        first, second = pairs_within(tally.subjects)
        subjects = tally.subjects[first]
        kinds, columns = np.unique(tally.values[first] * size + tally.values[second], return_inverse=True)
        amounts = 2 * tally.counts[first] * tally.counts[second] / (panel.sizes[subjects] - 1)
        self._meetings = unit_table(panel.units, subjects, columns, amounts, len(kinds))
        self._counts = unit_table(panel.units, tally.subjects, tally.values, tally.counts, size)
        self._low, self._high = np.divmod(kinds, size)
        self._numbers = panel.numbers
        self._amounts = panel.levels.astype(np.float64) if panel.is_numeric and panel.levels[0] >= 0 else None
        self.width = len(kinds) + size

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        meetings, counts = weights @ self._meetings, weights @ self._counts
        total = counts.sum(axis=1)
        unequal = total**2 - np.square(counts).sum(axis=1)
        disagreements = {
            "nominal": (meetings.sum(axis=1), unequal),
            "ordinal": self._squared(meetings, counts, mid_ranks(counts)),
            "interval": self._squared(meetings, counts, self._numbers[None]),
        }
        if (amounts := self._amounts) is not None:
            within = meetings @ _squared_ratio(amounts[self._low], amounts[self._high])
            disagreements["ratio"] = within, _ratio_disagreement(counts, amounts)
        varied = unequal > 0  # in whole numbers, so rounding cannot make a value out of 0/0
        result = {
            level: 1 - (total - 1) * ratio(within, between * varied, np.nan)
            for level, (within, between) in disagreements.items()
        }
        return result | {"fleiss": 1 - total * ratio(*disagreements["nominal"], np.nan)}

    def _squared(self, meetings: Floats, counts: Floats, numbers: Floats) -> tuple[Floats, Floats]:
        total = counts.sum(axis=1)
        centred = numbers - ((counts * numbers).sum(axis=1) / total)[:, None]
        within = (meetings * np.square(numbers[:, self._low] - numbers[:, self._high])).sum(axis=1)
        return within, 2 * total * (counts * centred**2).sum(axis=1)


def _ratio_disagreement(counts: Floats, amounts: Floats) -> Floats:
    """The sum of ((a - b) / (a + b))² over every two ratings."""
    if len(amounts) <= _MOST_FOR_MATRIX:
        return np.asarray(((counts @ _squared_ratio(amounts[:, None], amounts)) * counts).sum(axis=1))
    # That is 1 - 4ab / (a + b)², and ab / (a + b)² is the integral of (at / e^at)(bt / e^bt) over log t. The
    # trapezoid rule gives it to about 14 digits, in time that grows with the values and not with their square.
    step, zeros = 0.25, counts[:, amounts == 0].sum(axis=1)
    logs = np.arange(-18 - np.log(amounts[-1]), 4 - np.log(amounts[amounts > 0][0]), step)
    products = amounts[:, None] * np.exp(logs)
    alike = 4 * step * np.square(counts @ (products * np.exp(-products))).sum(axis=1)
    return np.asarray(counts.sum(axis=1) ** 2 - zeros**2 - alike)
