"""Cohen's kappa for every pair of raters at once, under weights.

A disagreement weighs 1, or the distance between the two values, or its square. Distances are between the values
themselves, so a level of the scale that nobody used still counts.
References: Cohen (1960), doi:10.1177/001316446002000104; Cohen (1968), doi:10.1037/h0026256.
"""

import numpy as np

from textgauge.arrays import Floats, Indices, ratio
from textgauge.stats.estimate import unit_table
from textgauge.stats.panel import Panel, pairs_within

WEIGHTINGS = ("plain", "linear", "quadratic")


def rater_pairs(panel: Panel) -> tuple[Indices, Indices, Indices, Indices]:
    """Every two ratings of one subject, their pair of raters as a row of the last result, and those pairs."""
    first, second = pairs_within(panel.subjects)
    size = int(panel.raters.max()) + 1
    pairs, of_row = np.unique(panel.raters[first] * size + panel.raters[second], return_inverse=True)
    return first, second, of_row, np.stack(np.divmod(pairs, size), axis=1)


class MeanKappa:
    """The mean over the pairs of raters for which kappa is defined, each counting by the subjects that it shares."""

    def __init__(self, panel: Panel) -> None:
        first, second, of_row, pairs = rater_pairs(panel)
        subjects, size = panel.subjects[first], len(panel.levels)
        values = np.stack([panel.values[first], panel.values[second]])
        # A column for each value that either rater of a pair used, by pair and then by value.
        cells, columns = np.unique((of_row * size + values).ravel(), return_inverse=True)
        self._pair_of, used = np.divmod(cells, size)
        self._starts = np.searchsorted(self._pair_of, np.arange(len(pairs)))
        self._numbers = panel.numbers[used]
        self._counts = [unit_table(panel.units, subjects, side, None, len(cells)) for side in columns.reshape(2, -1)]
        differ = values[0] != values[1]
        distances = np.abs(panel.numbers[values[0, differ]] - panel.numbers[values[1, differ]])
        self._disagreements = [
            unit_table(panel.units, subjects[differ], of_row[differ], distances**power, len(pairs))
            for power in range(3)
        ]
        self.width = len(cells)

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        one, other = (weights @ counts for counts in self._counts)
        shared = self._by_pair(one)
        by_chance = shared**2 - self._by_pair(one * other), self._linear(one, other, shared)
        defined = by_chance[0] > 0
        result = {}
        for name, table, chance in zip(
            WEIGHTINGS, self._disagreements, (*by_chance, self._quadratic(one, other, shared)), strict=True
        ):
            kappas = 1 - shared * ratio(weights @ table, chance * defined)
            result[name] = ratio((kappas * shared * defined).sum(axis=1), (shared * defined).sum(axis=1), np.nan)
        return result

    def _by_pair(self, cells: Floats) -> Floats:
        return np.add.reduceat(cells, self._starts, axis=1)

    def _linear(self, one: Floats, other: Floats, shared: Floats) -> Floats:
        """Each gap between neighbouring values counts once for every two ratings that lie on either side of it."""
        before, total = (np.cumsum(shared, axis=1) - shared)[:, self._pair_of], shared[:, self._pair_of]
        below, other_below = np.cumsum(one, axis=1) - before, np.cumsum(other, axis=1) - before
        across = below * (total - other_below) + other_below * (total - below)  # 0 at a pair's last value
        return self._by_pair(across * np.diff(self._numbers, append=0))

    def _quadratic(self, one: Floats, other: Floats, shared: Floats) -> Floats:
        numbers = self._numbers - self._numbers[self._starts][self._pair_of]
        squares = self._by_pair((one + other) * numbers**2)
        return shared * squares - 2 * self._by_pair(one * numbers) * self._by_pair(other * numbers)
