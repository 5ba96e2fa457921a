"""Rows that list the cells which an example falls in, and their sums by unit.

With a column for each class, a million examples in 1,000 classes would take gigabytes. A row names its cells
instead: one integer, or for any number of them one `bytes` object, which joins, slices and pickles like any row.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.folding.folding import Folding, M
from textgauge.core.metric import Metric
from textgauge.core.options import state
from textgauge.core.rows import Numbers, Weigher
from textgauge.stats.resampling import Units

_CELL = np.dtype("<i8")
_ALWAYS_DENSE = 1 << 19
_DENSE_PER_ENTRY = 4  # a dense product beats a sparse one down to about this share of filled cells
_BLOCK_CELLS = 1 << 21


def pack(owners: Indices, cells: Indices, size: int) -> Array:
    """`size` rows, each with the cells that it owns."""
    data = cells[np.argsort(owners, kind="stable")].astype(_CELL, copy=False).tobytes()
    ends = (np.cumsum(np.bincount(owners, minlength=size)) * _CELL.itemsize).tolist()
    values = np.empty((size, 1), dtype=object)
    values[:, 0] = [data[start:end] for start, end in pairwise([0, *ends])]
    return values


def cells_of(values: Array) -> Indices:
    """The cells of all the rows, in order."""
    return np.frombuffer(b"".join(values[:, 0].tolist()), _CELL) if values.dtype == object else values[:, 0]


def spread(values: Array, per_row: Indices) -> Indices:
    """A number for each row, repeated for each of its cells."""
    if values.dtype != object:
        return per_row
    return np.repeat(per_row, np.fromiter(map(len, values[:, 0].tolist()), np.intp, len(values)) // _CELL.itemsize)


def tally(units: Indices, columns: Indices, shape: tuple[int, int], amounts: Array | None = None) -> Any:
    """The matrix of summed `amounts` (or counts) by unit and column: dense, or sparse where that is far smaller."""
    size = shape[0] * shape[1]
    if shape[0] == 1 or size <= max(_ALWAYS_DENSE, _DENSE_PER_ENTRY * len(columns)):
        return np.bincount(units * shape[1] + columns, amounts, size).astype(np.float64, copy=False).reshape(shape)
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(columns)) if amounts is None else amounts, (units, columns)), shape=shape)


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Ranges of rows so short that each, `width` columns wide, takes little memory."""
    step = max(_BLOCK_CELLS // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


class Counting(Folding[M]):
    """A row for each unit and cell, with its count. The metric's hooks take such rows as well as their own."""

    is_bounded: ClassVar[bool] = True

    def rows(self, values: Array) -> tuple[Array, Indices]:
        cells = cells_of(values)
        return np.column_stack([cells, np.ones_like(cells)]), spread(values, np.arange(len(values)))

    def merged(self, rows: Array, units: Units) -> tuple[Array, Indices]:
        """One row for each unit and key, which is the first column: the others are summed."""
        keys, of_row = np.unique(rows[:, 0], return_inverse=True)
        width = max(len(keys), 1)
        found, group = np.unique(units.row_units * width + of_row, return_inverse=True)
        sums = (np.bincount(group, column, len(found)) for column in rows.T[1:])
        return np.column_stack([keys[found % width], *sums]).astype(rows.dtype, copy=False), found // width


@dataclass(frozen=True, kw_only=True)
class TallyMetric(Metric):
    """A metric that sums its compact rows by itself."""

    folding: ClassVar[type[Folding[Any]]] = Counting

    # It is explaining one example, which says nothing about the classes of a corpus.
    alone: bool = state(False)

    def for_one_example(self) -> Self:
        return replace(self, alone=True)

    def cautions(self, values: Array) -> list[str]:
        return super().cautions(values) + ([] if self.alone else self.corpus_cautions(values))

    def corpus_cautions(self, values: Array) -> list[str]:
        return []

    @abstractmethod
    def weigher(self, values: Array, units: Units) -> Weigher: ...

    def overall(self, values: Array) -> Numbers:
        return self.weigher(values, Units(1, np.zeros(len(values), np.intp)))(np.ones((1, 1)))

    def aggregate(self, totals: Floats) -> NoReturn:
        raise TypeError(f"the rows of {self.name} do not add up column by column; use weigher().")
