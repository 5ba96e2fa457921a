"""Pearson's r, Spearman's rho, Kendall's tau-b and pairwise accuracy, over examples and over systems.

Each has a bootstrap interval, and a paired test of which of two metrics follows the same ratings more closely.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from textgauge.arrays import Floats, Indices, ratio
from textgauge.stats.estimate import Bootstrap, Estimate, spread_of, unit_table
from textgauge.stats.intervals import FEW_UNITS, Interval, widened_z
from textgauge.stats.panel import codes_of, mid_ranks, pairs_within
from textgauge.stats.resampling import DEFAULT_SEED, Units, coin_flips
from textgauge.stats.significance import agreeing, share_as_extreme, standard_error, studentised_p

METHODS = ("pearson", "spearman", "kendall")
ACCURACY = "accuracy"  # the share of pairs that both sides put in the same order, or both tie

_TURNED = "accuracy of -x"
_FEWEST = 3  # any two points lie on a line
_CONSTANT = "one side has the same value throughout"
_TRIALS = 10_000
_DIGITS = 11  # means that differ only after this many digits are tied


def correlations(
    x: Floats, y: Floats, clusters: Indices | None = None, seed: int = DEFAULT_SEED
) -> dict[str, Estimate]:
    """By method, between finite numbers. Examples of one cluster are resampled together.

    >>> found = correlations(np.array([1.0, 2, 3, 4]), np.array([1.0, 3, 2, 9]))
    >>> {method: round(estimate.value, 3) for method, estimate in found.items()}
    {'pearson': 0.826, 'spearman': 0.8, 'kendall': 0.667}
    """
    return Association.over_examples(x, y, clusters, seed).correlations()


@dataclass(frozen=True)
class Association:
    """How closely x follows y, as observed and in each resample."""

    bootstrap: Bootstrap | None  # None where there are too few
    n: int
    noun: str
    independent: int = 0  # how many independent things the resamples' spread rests on
    within_items: Floats | None = None  # of `_accuracy_within`

    @staticmethod
    def over_examples(
        x: Floats, y: Floats, clusters: Indices | None, seed: int, items: Indices | None = None
    ) -> "Association":
        """Accuracy is over the pairs of examples that share one of the `items`, or without any, over all pairs."""
        if len(x) < _FEWEST:
            return Association(None, len(x), "examples")
        units = Units.of(len(x), clusters).bounded(seed)
        statistics = _OverExamples(x, y, units, items)
        bootstrap = Bootstrap(statistics, units.count, seed, 4 * statistics.width)
        return Association(bootstrap, len(x), "examples", units.count, statistics.within_items)

    @staticmethod
    def over_systems(x: Floats, y: Floats, systems: Indices, clusters: Indices | None, seed: int) -> "Association":
        """Both the examples and the systems are resampled, since a metric is chosen for systems yet to come.

        Reference: Deutsch, Dror and Roth (2021), arXiv:2104.00054.
        """
        systems = codes_of(systems)
        count = int(systems.max(initial=-1)) + 1
        if count < _FEWEST:
            return Association(None, count, "systems")
        units = Units.of(len(x), clusters).bounded(seed)
        bootstrap = _SystemsBootstrap(_OverSystems(x, y, systems, count, units), seed)
        return Association(bootstrap, count, "systems", bootstrap.independent)

    def _estimate(self, name: str) -> Estimate:
        if self.bootstrap is None:
            return Estimate(None, self.n, f"it takes at least {_FEWEST} {self.noun}")
        return self.bootstrap.estimate(name, self.n, _CONSTANT)

    def correlations(self) -> dict[str, Estimate]:
        return {method: self._estimate(method) for method in METHODS}

    def accuracy(self, direction: int) -> Estimate:
        """`direction` is -1 where a lower x stands for a higher y, and otherwise 1."""
        return self._estimate(ACCURACY if direction > 0 else _TURNED)


def _directed(statistics: Mapping[str, Floats], method: str, direction: int) -> Floats:
    if method == ACCURACY:
        return statistics[ACCURACY if direction > 0 else _TURNED]
    return direction * statistics[method]


def paired_test(
    first: Association, second: Association, method: str, directions: tuple[int, int]
) -> tuple[Estimate, float | None]:
    """The first's figure minus the second's, and its two-sided p-value.

    Both must have the same examples, clusters and seed, so that their resamples pair up. The interval leaves out 0
    exactly when the p-value is significant.
    """
    if first.bootstrap is None or second.bootstrap is None:
        return first.accuracy(1), None

    def gap(ours: Mapping[str, Floats], theirs: Mapping[str, Floats]) -> Floats:
        return (_directed(ours, method, directions[0]) - _directed(theirs, method, directions[1])).round(_DIGITS)

    value = float(gap(first.bootstrap.observed, second.bootstrap.observed)[0]) + 0.0  # never -0
    if math.isnan(value):
        return Estimate(None, first.n, _CONSTANT), None
    units, error = first.independent, standard_error(gap(first.bootstrap.resampled, second.bootstrap.resampled))
    if units < 2:
        return Estimate(value, first.n), None
    if error is None:  # every unit differs alike, so only their signs speak
        return Estimate(value, first.n), 0.5 ** (units - 1) if value else 1.0
    p_value = studentised_p(value / error, units)
    if method == ACCURACY and units < FEW_UNITS and first.within_items is not None and second.within_items is not None:
        # A few clusters' accuracies are coarse and of unequal weight. Trading whole clusters is exact all the same.
        ours, theirs = (1 if direction > 0 else 2 for direction in directions)
        gaps = first.within_items[:, ours] - second.within_items[:, theirs]
        traded = [
            np.where(flips, -gaps, gaps).sum(axis=1) for flips in coin_flips(units, _TRIALS, first.bootstrap.seed)
        ]
        p_value = max(p_value, share_as_extreme(float(gaps.sum()), np.concatenate(traded)))
    widest = 1.0 if method == ACCURACY else 2.0

    def interval(level: float) -> Interval:
        reach = widened_z(level, units) * error
        return agreeing((max(value - reach, -widest), min(value + reach, widest)), value, p_value, level)

    return Estimate(value, first.n, None, "bootstrap", interval), p_value


def _spanning_one(values: Floats) -> Floats:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1), dtype=np.float64)


def _pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    def weighted_sum(first: Floats, second: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", first, second))

    total = weights.sum(axis=1)
    x, y = (side - ratio((weights * side).sum(axis=1), total)[:, None] for side in (x, y))
    weighted = weights * x
    spreads = np.sqrt(weighted_sum(weighted, x)) * np.sqrt(weighted_sum(weights * y, y))
    return ratio(weighted_sum(weighted, y), spreads, np.nan)


def _all_methods(
    pearson: Floats, spearman: Floats, balance: Floats, untied_x: Floats, untied_y: Floats
) -> dict[str, Floats]:
    """`balance` is concordant minus discordant pairs. Pairs are counted exactly, so they tell what is constant."""
    untied = np.sqrt(untied_x * untied_y)
    values = (pearson, spearman, ratio(balance, untied))
    return {name: np.where(untied > 0, value.clip(-1, 1), np.nan) for name, value in zip(METHODS, values, strict=True)}


def _accuracy_within(x: Floats, y: Floats, items: Indices, units: Units) -> Floats | None:
    """For each unit: its items that have a pair, and the sums of their accuracies for x and for -x.

    Reference: Deutsch, Foster and Freitag (2023), arXiv:2305.14324, without their calibration of ties.
    """
    order = np.argsort(items, kind="stable")
    first, second = (order[side] for side in pairs_within(items[order]))
    if not len(first):
        return None
    x_signs, y_signs = np.sign(x[first] - x[second]), np.sign(y[first] - y[second])
    shares = 1 / np.bincount(items[first])[items[first]]
    columns = shares, shares * (x_signs == y_signs), shares * (x_signs == -y_signs)
    return np.stack([np.bincount(units.row_units[first], column, units.count) for column in columns], axis=1)


class _OverExamples:
    """Examples with the same x and y are one cell. Cells are sorted once, so a resample sorts nothing."""

    def __init__(self, x: Floats, y: Floats, units: Units, items: Indices | None) -> None:
        self._sizes = np.bincount(units.row_units)
        self.within_items = None if items is None else _accuracy_within(x, y, items, units)
        sides = sorted((np.unique(values, return_inverse=True) for values in (x, y)), key=lambda side: -len(side[0]))
        (x_levels, x_codes), (y_levels, y_codes) = sides  # all three methods are symmetric; y now has fewer levels
        cells, columns = np.unique(x_codes * len(y_levels) + y_codes, return_inverse=True)
        self.width = len(cells)
        self._table = unit_table(units, np.arange(len(x)), columns, None, self.width)
        self._x, self._y = np.divmod(cells, len(y_levels))
        self._numbers = _spanning_one(x_levels)[self._x], _spanning_one(y_levels)[self._y]
        self._by_y = np.argsort(self._y, kind="stable")
        self._starts = [np.flatnonzero(np.diff(codes, prepend=-1)) for codes in (self._x, self._y[self._by_y])]
        self._splits = [self._split(bit) for bit in range((len(y_levels) - 1).bit_length())]

    def _split(self, bit: int) -> tuple[Indices, Indices, Indices, Indices]:
        """A discordant pair has y codes that first differ at one bit, with the 1 in the earlier cell.

        Returns the cells with a 1 at this bit and those with a 0, and for each 0 the run of 1s that it is paired with.
        """
        order = np.argsort(self._y >> (bit + 1), kind="stable")
        prefixes, is_one = self._y[order] >> (bit + 1), ((self._y[order] >> bit) & 1) == 1
        ones_before = np.cumsum(is_one) - is_one
        run_starts = ones_before[np.searchsorted(prefixes, prefixes)]
        return order[is_one], order[~is_one], run_starts[~is_one], ones_before[~is_one]

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        cells = np.ascontiguousarray(weights @ self._table)
        x_counts = np.add.reduceat(cells, self._starts[0], axis=1)
        y_counts = np.add.reduceat(cells.take(self._by_y, axis=1), self._starts[1], axis=1)
        squared_total = cells.sum(axis=1) ** 2
        untied_x, untied_y, distinct = (
            (squared_total - np.square(counts).sum(axis=1)) / 2 for counts in (x_counts, y_counts, cells)
        )
        ranks = mid_ranks(x_counts).take(self._x, axis=1), mid_ranks(y_counts).take(self._y, axis=1)
        discordant = self._discordant(cells)
        balance = untied_x + untied_y - distinct - 2 * discordant
        if self.within_items is None:
            pairs = (squared_total - np.square(weights) @ self._sizes) / 2  # an example and its own copy are no pair
            right, turned = pairs - distinct + discordant + balance, pairs - distinct + discordant
        else:
            pairs, right, turned = (weights @ self.within_items).T
        methods = _all_methods(_pearson(*self._numbers, cells), _pearson(*ranks, cells), balance, untied_x, untied_y)
        return methods | {ACCURACY: ratio(right, pairs, np.nan), _TURNED: ratio(turned, pairs, np.nan)}

    def _discordant(self, cells: Floats) -> Floats:
        pairs = np.zeros(len(cells))
        for ones, zeros, starts, ends in self._splits:
            running = np.zeros((len(cells), len(ones) + 1))
            np.cumsum(cells.take(ones, axis=1), axis=1, out=running[:, 1:])
            runs = running.take(ends, axis=1) - running.take(starts, axis=1)
            pairs += np.einsum("ij,ij->i", cells.take(zeros, axis=1), runs)
        return pairs


class _OverSystems:
    """Systems are few and their means change with each resample, so here every pair is compared."""

    def __init__(self, x: Floats, y: Floats, systems: Indices, count: int, units: Units) -> None:
        rows = np.arange(len(x))
        self.count = count
        self.units = units.count
        self._tables = [
            unit_table(units, rows, systems, weights, count) for weights in (None, *map(_spanning_one, (x, y)))
        ]

    def __call__(self, weights: Floats, draws: np.random.Generator | None = None) -> dict[str, Floats]:
        examples, *totals = (weights @ table for table in self._tables)
        x, y = (ratio(total, examples) for total in totals)
        drawn = (examples > 0).astype(np.float64)
        if draws is not None:
            drawn *= draws.multinomial(self.count, np.full(self.count, 1 / self.count), len(weights))
        x_signs, y_signs = (np.sign((side[:, :, None] - side[:, None]).round(_DIGITS)) for side in (x, y))
        ranks = (np.einsum("bij,bj->bi", signs, drawn) for signs in (x_signs, y_signs))
        balance, untied_x, untied_y = (
            np.einsum("bij,bi,bj->b", signs, drawn, drawn) for signs in (x_signs * y_signs, x_signs**2, y_signs**2)
        )
        methods = _all_methods(
            _pearson(x, y, drawn), _pearson(next(ranks), next(ranks), drawn), balance, untied_x, untied_y
        )
        copies = np.square(drawn).sum(axis=1)  # a system and its own copy are no pair
        for name, signs in ((ACCURACY, x_signs), (_TURNED, -x_signs)):
            right = np.einsum("bij,bi,bj->b", signs == y_signs, drawn, drawn)
            methods[name] = ratio(right - copies, drawn.sum(axis=1) ** 2 - copies, np.nan)
        return methods


class _SystemsBootstrap(Bootstrap):
    def __init__(self, statistics: _OverSystems, seed: int) -> None:
        draws = np.random.default_rng([seed, 1])
        super().__init__(partial(statistics, draws=draws), statistics.units, seed, statistics.count**2)
        self.observed = statistics(np.ones((1, self.units)))
        self.independent = min(statistics.count, self.units) if self.units > 1 else statistics.count

    def interval(self, name: str, level: float) -> Interval | None:
        return spread_of(self.resampled[name], level, self.independent, float(self.observed[name][0]))
