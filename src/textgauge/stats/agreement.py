"""Agreement between raters, each coefficient with its interval or with the reason why it is undefined.

>>> import numpy as np
>>> panel = Panel.of_matrix(np.array([[1, 1, np.nan], [2, 2, 2], [1, 2, 1], [2, np.nan, 2]]))
>>> round(krippendorff_alpha(panel)["nominal"].value, 4)
0.625
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from textgauge.arrays import Floats, Indices, ratio
from textgauge.stats.distributions import normal_quantile
from textgauge.stats.estimate import Bootstrap, Estimate, rate_estimate, unit_table
from textgauge.stats.intervals import Interval
from textgauge.stats.panel import Panel, codes_of, mid_ranks, pairs_within
from textgauge.stats.wilson import wilson_interval

_MOST_FOR_MATRIX = 1000  # distinct values
_STEP = 0.25  # of the trapezoid rule, past that many
WEIGHTINGS = ("plain", "linear", "quadratic")
FORMS = ("1,1", "1,k", "2,1", "2,k", "3,1", "3,k")

_ROUNDING = 1e-13
LEVELS = ("nominal", "ordinal", "interval", "ratio")

MOST_RATING_PAIRS = 3_000_000  # for Cohen's kappa, whose work grows with the square of the raters

_UNPAIRED = "no item was rated by two raters"
_ONE_LABEL = "only one label was used, so chance alone would agree as well"
_LABELS = "the ratings are labels, which have no order or distance"


def _squared_ratio(first: Floats, second: Floats) -> Floats:
    return ratio(first - second, first + second) ** 2


def _weighed(weights: Floats, table: Any) -> Floats:
    """A sparse product comes column by column, and sums along a few long rows of that are many times slower."""
    return np.ascontiguousarray(weights @ table)


class Coincidences:
    """Krippendorff's alpha and Fleiss' kappa, under weights.

    Both are 1 - (disagreement within subjects) / (disagreement between any two ratings).
    References: Krippendorff (2011), Computing Krippendorff's Alpha-Reliability; Fleiss (1971), doi:10.1037/h0031619.

    How often each value occurs, and each two different values meet in a subject.
    """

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
        self._ratios = None
        if panel.is_numeric and panel.levels[0] >= 0:
            amounts = panel.levels.astype(np.float64)
            within = self._meetings @ _squared_ratio(amounts[self._low], amounts[self._high])
            self._ratios = within, _RatioDisagreement(self._counts, amounts)
        self.width = len(kinds) + size

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        meetings, counts = _weighed(weights, self._meetings), _weighed(weights, self._counts)
        total = counts.sum(axis=1)
        unequal = total**2 - np.square(counts).sum(axis=1)
        disagreements = {
            "nominal": (meetings.sum(axis=1), unequal),
            "ordinal": self._squared(meetings, counts, mid_ranks(counts)),
            "interval": self._squared(meetings, counts, self._numbers[None]),
        }
        if self._ratios is not None:
            by_unit, between_any = self._ratios
            disagreements["ratio"] = weights @ by_unit, between_any(weights, counts)
        varied = unequal > 0  # in whole numbers, so rounding cannot make a value out of 0/0
        result = {
            level: 1 - (total - 1) * ratio(within, between * varied, np.nan)
            for level, (within, between) in disagreements.items()
        }
        return result | {"fleiss": 1 - total * ratio(*disagreements["nominal"], np.nan)}

    def _squared(self, meetings: Floats, counts: Floats, numbers: Floats) -> tuple[Floats, Floats]:
        total = counts.sum(axis=1)
        centred = numbers - ((counts * numbers).sum(axis=1) / total)[:, None]
        within = (meetings * np.square(numbers.take(self._low, axis=1) - numbers.take(self._high, axis=1))).sum(axis=1)
        return within, 2 * total * (counts * centred**2).sum(axis=1)


class _RatioDisagreement:
    """The sum of ((a - b) / (a + b))² over every two ratings. What no resample changes is worked out once."""

    def __init__(self, unit_counts: Any, amounts: Floats) -> None:
        self._is_zero = amounts == 0
        self._matrix = _squared_ratio(amounts[:, None], amounts) if len(amounts) <= _MOST_FOR_MATRIX else None
        if self._matrix is None:
            # That is 1 - 4ab / (a + b)², and ab / (a + b)² is the integral of (at / e^at)(bt / e^bt) over log t. The
            # trapezoid rule gives it to about 14 digits, in time that grows with the values and not with their square.
            logs = np.arange(-18 - np.log(amounts[-1]), 4 - np.log(amounts[amounts > 0][0]), _STEP)
            products = amounts[:, None] * np.exp(logs)
            self._terms = unit_counts @ (products * np.exp(-products))

    def __call__(self, weights: Floats, counts: Floats) -> Floats:
        if self._matrix is not None:
            return np.asarray(((counts @ self._matrix) * counts).sum(axis=1))
        alike = 4 * _STEP * np.square(weights @ self._terms).sum(axis=1)
        return np.asarray(counts.sum(axis=1) ** 2 - counts[:, self._is_zero].sum(axis=1) ** 2 - alike)


def rater_pairs(panel: Panel) -> tuple[Indices, Indices, Indices, Indices]:
    """Every two ratings of one subject, their pair of raters as a row of the last result, and those pairs."""
    first, second = pairs_within(panel.subjects)
    size = int(panel.raters.max()) + 1
    pairs, of_row = np.unique(panel.raters[first] * size + panel.raters[second], return_inverse=True)
    return first, second, of_row, np.stack(np.divmod(pairs, size), axis=1)


class MeanKappa:
    """Cohen's kappa for every pair of raters at once, under weights.

    A disagreement weighs 1, or the distance between the two values, or its square. Distances are between the values
    themselves, so a level of the scale that nobody used still counts.
    References: Cohen (1960), doi:10.1177/001316446002000104; Cohen (1968), doi:10.1037/h0026256.

    The mean over the pairs of raters for which kappa is defined, each counting by the subjects that it shares.
    """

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
        one, other = (_weighed(weights, counts) for counts in self._counts)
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
        before, total = (sums.take(self._pair_of, axis=1) for sums in (np.cumsum(shared, axis=1) - shared, shared))
        below, other_below = np.cumsum(one, axis=1) - before, np.cumsum(other, axis=1) - before
        across = below * (total - other_below) + other_below * (total - below)  # 0 at a pair's last value
        return self._by_pair(across * np.diff(self._numbers, append=0))

    def _quadratic(self, one: Floats, other: Floats, shared: Floats) -> Floats:
        numbers = self._numbers - self._numbers[self._starts][self._pair_of]
        squares = self._by_pair((one + other) * numbers**2)
        return shared * squares - 2 * self._by_pair(one * numbers) * self._by_pair(other * numbers)


class Intraclass:
    """The six intraclass correlations, under weights.

    1: each subject has raters of its own. 2: the same raters rate all, and a harsh rater counts as error. 3: likewise,
    but only consistency counts. After the comma, 1 is for one rating and k for the mean of a subject's ratings.
    Reference: Shrout and Fleiss (1979), doi:10.1037/0033-2909.86.2.420.

    Forms 2 and 3 are there only if every rater rated every subject.
    """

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


def percent_agreement(panel: Panel) -> Estimate:
    """The share of pairs of ratings that are equal, averaged over subjects. A fraction."""
    return rate_estimate(panel.agreeing_share, panel.clusters) if panel.n else Estimate(None, 0, _UNPAIRED)


def krippendorff_alpha(panel: Panel) -> dict[str, Estimate]:
    """By level of measurement: nominal, ordinal, interval and ratio."""
    reasons = _obstacles(panel, LEVELS, numeric=LEVELS[1:])
    if "ratio" not in reasons and panel.levels[0] < 0:
        reasons["ratio"] = "some ratings are negative, which a ratio scale does not allow"
    return _estimates(panel, Coincidences, LEVELS, reasons)


def fleiss_kappa(panel: Panel) -> Estimate:
    reasons = _obstacles(panel, ["fleiss"])
    if not reasons and np.ptp(panel.sizes):
        counts = f"{panel.sizes.min():.0f} to {panel.sizes.max():.0f}"
        reasons["fleiss"] = f"items have {counts} ratings, and it needs the same number for each; use nominal alpha"
    return _estimates(panel, Coincidences, ["fleiss"], reasons)["fleiss"]


def has_too_many_pairs(panel: Panel) -> bool:
    return float(panel.sizes @ (panel.sizes - 1)) / 2 > MOST_RATING_PAIRS


def cohen_kappa(panel: Panel) -> dict[str, Estimate]:
    """By weighting: plain, linear and quadratic. With more than two raters, the mean over their pairs."""
    reasons = _obstacles(panel, WEIGHTINGS, numeric=WEIGHTINGS[1:])
    if has_too_many_pairs(panel):
        reasons = dict.fromkeys(WEIGHTINGS, "there are too many raters to take them pair by pair; use alpha")
    return _estimates(panel, MeanKappa, WEIGHTINGS, reasons, "each pair of raters used only one label")


def intraclass_correlation(panel: Panel) -> dict[str, Estimate]:
    """By Shrout and Fleiss's forms: "1,1", "1,k", "2,1", "2,k", "3,1" and "3,k"."""
    reasons = _obstacles(panel, FORMS, numeric=FORMS)
    if not reasons and len(panel.subjects) < panel.n * len(np.unique(panel.raters)):
        reasons = dict.fromkeys(FORMS[2:], "not every rater rated every item; use ICC(1,1) or ICC(1,k)")
    return _estimates(panel, Intraclass, FORMS, reasons, "the items' mean ratings differ too little")


def _obstacles(panel: Panel, names: Iterable[str], numeric: Iterable[str] = ()) -> dict[str, str]:
    if len(panel.both_ways.levels) < 2:
        return dict.fromkeys(names, _ONE_LABEL if panel.n else _UNPAIRED)
    return {} if panel.is_numeric else dict.fromkeys(numeric, _LABELS)


def _estimates(
    panel: Panel,
    kind: type[Coincidences | MeanKappa | Intraclass],
    names: Iterable[str],
    reasons: dict[str, str],
    otherwise: str = _ONE_LABEL,
) -> dict[str, Estimate]:
    result = {name: Estimate(None, panel.n, reasons.get(name)) for name in names}
    if wanted := [name for name in result if name not in reasons]:
        statistics = kind(panel.both_ways)
        bootstrap = Bootstrap(statistics, panel.units.count, panel.seed, statistics.width)
        result |= {name: bootstrap.estimate(name, panel.n, otherwise) for name in wanted}
        if len(panel.tally.counts) == panel.n:  # one value per subject
            interval = partial(_flawless_interval, panel.both_ways)
            result |= {name: replace(result[name], interval_method="wilson", interval_at=interval) for name in wanted}
    return result


def _flawless_interval(panel: Panel, level: float) -> Interval:
    """Where no two ratings differ, no resample's do. So take the most disagreement that could have gone unseen."""
    _, unseen = wilson_interval(0, panel.units.count, normal_quantile((1 + level) / 2))
    by_chance = 1 - float(np.square(np.bincount(panel.values) / len(panel.values)).sum())
    return max(1 - unseen / by_chance, -1.0), 1.0
