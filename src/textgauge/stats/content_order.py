"""Numbering items, raters and systems by what was said of them, so that no seeded resample depends on their names.

This is colour refinement (Weisfeiler and Leman 1968): a thing's colour is a hash of the rows that it stands in, and a
row's of its value and its things' colours, until no more things can be told apart.
"""

from collections.abc import Sequence

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.stats.resampling import hashed

_DIGITS = 9  # so that 1 - (1 - p) is p
_MOST_ROUNDS = 50  # enough for any design short of a long chain of raters with equal ratings


def content_order(values: Array, shared: Sequence[Array], own: Sequence[Array] = ()) -> list[Indices]:
    """Each of the `shared` columns, numbered from 0 in an order that neither names nor the order of rows can change.

    Every array has an entry for each row. `values` are numbers. The columns are names or codes: the first holds the
    units, the other `shared` ones what recurs across units (raters, systems), and `own` what lies within one unit.

    >>> values, raters = np.array([1, 2, 5, 5]), np.array(["ana", "bo", "ana", "bo"])
    >>> before, after = (content_order(values, [np.array(list(items)), raters])[0] for items in ("xxyy", "zzaa"))
    >>> before.tolist() == after.tolist()
    True
    """
    if not len(values):
        return [np.zeros(0, dtype=np.intp) for _ in shared]
    colouring = _Colouring(values, [*shared, *own])
    colouring.refine()
    for column in range(1, len(shared)):
        for _ in range(_MOST_ROUNDS):
            if not colouring.single_out(column):
                break
            colouring.refine()
    return [colouring.ranks(column) for column in range(len(shared))]


def _mixed(numbers: Array) -> Array:
    return hashed(numbers + np.uint64(1))  # 0 would stay 0


class _Colouring:
    def __init__(self, values: Array, columns: Sequence[Array]) -> None:
        numbers = values.astype(np.float64)
        in_units_of_the_largest = (numbers / (np.abs(numbers).max() or 1)).round(_DIGITS)
        self._values = _mixed(np.unique(in_units_of_the_largest, return_inverse=True)[1].astype(np.uint64))
        self._codes = [np.unique(column, return_inverse=True)[1] for column in columns]
        self._colours = [np.zeros(codes.max() + 1, dtype=np.uint64) for codes in self._codes]

    def refine(self) -> None:
        known = 0
        for _ in range(_MOST_ROUNDS):
            rows = self._values
            for codes, colours in zip(self._codes, self._colours, strict=True):
                rows = _mixed(rows + colours[codes])
            self._colours = list(map(_mixed, self._colours))
            for codes, colours in zip(self._codes, self._colours, strict=True):
                np.add.at(colours, codes, rows)
            told_apart = sum(int(np.count_nonzero(np.diff(np.sort(colours)))) + 1 for colours in self._colours)
            if told_apart == known:
                return
            known = told_apart

    def single_out(self, column: int) -> bool:
        """Give one of any look-alikes a colour of its own. They mirror each other, so it does not matter which."""
        colours = self._colours[column]
        _, firsts, counts = np.unique(colours, return_index=True, return_counts=True)
        tied = firsts[counts > 1][:1]
        colours[tied] = _mixed(colours[tied])
        return bool(len(tied))

    def ranks(self, column: int) -> Indices:
        return np.asarray(np.argsort(np.argsort(self._colours[column], kind="stable"))[self._codes[column]])
