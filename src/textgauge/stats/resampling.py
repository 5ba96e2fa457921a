"""The units that are resampled, and seeded weights for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask

DEFAULT_SEED = 12345
DEFAULT_RESAMPLES = 1000

# Past MOST_UNITS, units are dealt into BUCKETS. Random groups of independent units are independent too,
# so intervals stay valid while their cost stops growing.
MOST_UNITS = 20_000
BUCKETS = 4096

_BLOCK_CELLS = 1 << 18  # a block of weights stays in the processor's cache
_DRAWS_AT_ONCE = 1 << 14  # larger temporary arrays would each be fresh memory from the system


@dataclass(frozen=True)
class Units:
    """Which independent unit (an example, a cluster or a bucket of them) each row belongs to."""

    count: int
    of_row: Indices | None = None  # None: each row is its own unit

    @classmethod
    def of(cls, rows: int, clusters: Indices | None = None) -> Self:
        if clusters is None:
            return cls(rows)
        used, of_row = np.unique(clusters, return_inverse=True)
        return cls(len(used), of_row)

    @property
    def row_units(self) -> Indices:
        return np.arange(self.count) if self.of_row is None else self.of_row

    @classmethod
    def in_order(cls, rows: int, clusters: Indices | None = None) -> Self:
        """As `of`, numbered as they first appear in these rows, which is all that a stream of them can know."""
        if clusters is None:
            return cls(rows)
        _, firsts, of_row = np.unique(clusters, return_index=True, return_inverse=True)
        return cls(len(firsts), np.argsort(np.argsort(firsts))[of_row])

    def bounded(self, seed: int, keys: Array | None = None) -> "Units":
        """These units, or buckets of them when there are too many to resample one by one.

        `keys` has a number for each row that names its unit wherever it is met. Otherwise the unit's own serves.
        """
        if self.count <= MOST_UNITS:
            return self
        return Units.of(0, bucket_of(self.row_units if keys is None else keys, seed))

    def totals(self, rows: Any) -> Any:
        """Sum a dense or SciPy sparse matrix's rows within each unit."""
        if self.of_row is None:
            return rows.astype(np.float64, copy=False)
        if isinstance(rows, np.ndarray):
            return np.stack([np.bincount(self.of_row, column, self.count) for column in rows.T], axis=1)
        from scipy.sparse import csr_array

        size = len(self.of_row)
        return csr_array((np.ones(size), (self.of_row, np.arange(size))), shape=(self.count, size)) @ rows


def hashed(numbers: Array) -> Array:
    """The SplitMix64 finaliser, which is the same on every machine. It takes and gives unsigned 64-bit integers."""
    mixed: Array = numbers * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def bucket_of(keys: Array, seed: int) -> Array:
    """By a seeded hash."""
    return hashed(keys.astype(np.uint64) + np.uint64((seed + 1) % 2**64)) % np.uint64(BUCKETS)


def _block_sizes(units: int, resamples: int) -> Iterator[int]:
    most = max(1, min(_BLOCK_CELLS // units, 1000))
    for done in range(0, resamples, most):
        yield min(most, resamples - done)


def bootstrap_weights(units: int, resamples: int, seed: int) -> Iterator[Floats]:
    """How often each unit is drawn in each resample, in blocks of shape (some resamples, units)."""
    generator = np.random.default_rng(seed)
    step = max(_DRAWS_AT_ONCE // units, 1)
    for size in _block_sizes(units, resamples):
        weights = np.empty((size, units))
        for start in range(0, size, step):
            some = weights[start : start + step]
            draws = generator.integers(units, size=some.shape)
            draws += np.arange(0, some.size, units)[:, None]
            some[:] = np.bincount(draws.ravel(), minlength=some.size).reshape(some.shape)
        yield weights


def coin_flips(units: int, resamples: int, seed: int) -> Iterator[Mask]:
    """A fair coin for each unit in each trial, in blocks of shape (some trials, units)."""
    generator = np.random.default_rng(seed)
    for size in _block_sizes(units, resamples):
        yield generator.integers(2, size=(size, units), dtype=np.bool_)
