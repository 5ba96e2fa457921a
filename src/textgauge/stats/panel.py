"""Who gave which value to which subject, in the form that every agreement statistic starts from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask
from textgauge.stats.resampling import DEFAULT_SEED, Units


def codes_of(labels: Array) -> Indices:
    return np.unique(labels, return_inverse=True)[1]


def mid_ranks(counts: Floats) -> Floats:
    """From how often each of some ascending values occurs, along the last axis, the middle of each one's ranks."""
    return np.asarray(np.cumsum(counts, axis=-1) - counts / 2)


def pairs_within(groups: Indices) -> tuple[Indices, Indices]:
    """Every pair of positions, the earlier first, that have the same group. `groups` ascend.

    >>> [positions.tolist() for positions in pairs_within(np.array([0, 0, 0, 1, 2, 2]))]
    [[0, 0, 1, 4], [1, 2, 2, 5]]
    """
    positions = np.arange(len(groups))
    later = np.searchsorted(groups, groups, side="right") - positions - 1
    first = np.repeat(positions, later)
    return first, first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)


@dataclass(frozen=True)
class Tally:
    """A cell for each value that each subject was given, by subject and then by value."""

    subjects: Indices
    values: Indices
    counts: Floats
    of_rating: Indices  # each rating's cell


@dataclass(frozen=True, eq=False)
class Panel:
    """The ratings of subjects that were rated at least twice, by subject and then by rater. Make one with `of`."""

    subjects: Indices  # of each rating, from 0 with no gaps
    raters: Indices  # of each rating, as given
    values: Indices  # of each rating, as a position in `levels`
    levels: Array  # the distinct numbers or labels, ascending
    positions: Indices  # of each rating among those that were given
    clusters: Indices  # of each subject
    seed: int
    turned: Array | None = None  # of each rating of a pair without fixed sides: its value with A and B swapped

    @staticmethod
    def of(
        subjects: Indices, raters: Indices, values: Array, clusters: Indices | None = None, seed: int = DEFAULT_SEED
    ) -> "Panel":
        """From an entry per rating; a missing rating has none. No rater rates a subject twice.

        `values` are numbers, or labels that have no order. Subjects of one cluster are resampled together.
        """
        order = np.lexsort((raters, subjects))
        order = order[np.bincount(subjects)[subjects[order]] > 1]
        _, first, codes = np.unique(subjects[order], return_index=True, return_inverse=True)
        levels, positions = np.unique(values[order], return_inverse=True)
        own_clusters = np.arange(len(first)) if clusters is None else clusters[order[first]]
        return Panel(codes, raters[order], positions, levels, order, own_clusters, seed)

    @staticmethod
    def of_matrix(matrix: Floats, clusters: Indices | None = None, seed: int = DEFAULT_SEED) -> "Panel":
        """From a row per subject and a column per rater, with NaN for a gap. `clusters` has an entry per row."""
        subjects, raters = np.nonzero(~np.isnan(matrix))
        return Panel.of(
            subjects, raters, matrix[subjects, raters], None if clusters is None else clusters[subjects], seed
        )

    def take(self, kept: Mask | Indices) -> "Panel":
        subjects = self.subjects[kept]
        values = self.levels[self.values[kept]]
        panel = Panel.of(subjects, self.raters[kept], values, self.clusters[subjects], self.seed)
        return panel if self.turned is None else panel.without_sides(self.turned[kept])

    def without_sides(self, turned: Array) -> "Panel":
        """For votes on pairs in which either response might be called A. `turned` is in the order given to `of`."""
        return replace(self, turned=turned[self.positions])

    @cached_property
    def both_ways(self) -> "Panel":
        """What chance is judged from: with each pair without sides twice, once each way round."""
        if self.turned is None:
            return self
        subjects = np.concatenate([self.subjects, self.subjects + self.n])
        values = np.concatenate([self.levels[self.values], self.turned])
        return Panel.of(subjects, np.tile(self.raters, 2), values, np.tile(self.clusters[self.subjects], 2), self.seed)

    @property
    def n(self) -> int:
        """The number of subjects."""
        return len(self.clusters)

    @property
    def is_numeric(self) -> bool:
        return self.levels.dtype.kind in "iuf"

    @cached_property
    def numbers(self) -> Floats:
        """The levels on a scale from 0 to 1, where sums of squares neither overflow nor cancel. Labels are spaced."""
        numbers = self.levels.astype(np.float64) if self.is_numeric else np.arange(len(self.levels), dtype=np.float64)
        return np.asarray((numbers - numbers[0]) / (np.ptp(numbers) or 1))

    @cached_property
    def sizes(self) -> Floats:
        """How many ratings each subject has."""
        return np.bincount(self.subjects).astype(np.float64)

    @cached_property
    def units(self) -> Units:
        return Units.of(self.n, self.clusters).bounded(self.seed)

    @cached_property
    def tally(self) -> Tally:
        width = len(self.levels)
        cells, of_rating, counts = np.unique(
            self.subjects * width + self.values, return_inverse=True, return_counts=True
        )
        return Tally(cells // width, cells % width, counts.astype(np.float64), of_rating)

    @cached_property
    def agreeing_share(self) -> Floats:
        """For each subject, the share of its pairs of ratings that are equal."""
        counts = self.tally.counts
        return np.bincount(self.tally.subjects, counts * (counts - 1)) / (self.sizes * (self.sizes - 1))
