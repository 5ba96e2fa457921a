"""What was predicted against what was right, by class: the table under classification and sequence labelling."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias, TypedDict

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask, f_measure, ratio
from textgauge.core.rows import Numbers
from textgauge.errors import counted
from textgauge.metrics.coded import Label, named
from textgauge.metrics.tallies import blocks, cells_of, spread, tally
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units

_FEW_EXAMPLES = 10
_LARGEST_MATRIX = 1000
_COMMONEST_ERRORS = 20


class ClassTotals(NamedTuple):
    """Each of shape (sets of weights, classes)."""

    correct: Floats
    predicted: Floats
    support: Floats

    @classmethod
    def of(cls, totals: Any) -> Self:
        """From weighted sums of `by_class`."""
        totals = totals if isinstance(totals, np.ndarray) else totals.toarray()
        correct, false, missed = totals.reshape(len(totals), 3, -1)[:, :, :-1].swapaxes(0, 1)
        return cls(correct, correct + false, correct + missed)

    @property
    def present(self) -> Mask:
        return self.predicted + self.support > 0

    def sizes(self, measure: str, beta: float = 1.0) -> Floats:
        """How many examples each class's precision, recall or F is a share of."""
        if measure in ("precision", "recall"):
            return self.predicted if measure == "precision" else self.support
        return (beta**2 * self.support + self.predicted) / (1 + beta**2)

    def evidence(self, measure: str, included: Mask, beta: float = 1.0, undefined: float = 0.0) -> Evidence:
        """For the mean over the included classes. The score of a class that no reference has says nothing."""
        sizes = np.where(self.support > 0, self.sizes(measure, beta), 0)
        return Evidence.of_classes(sizes[0, included], self.scores(beta, undefined)[measure][0, included])

    def scores(self, beta: float = 1.0, undefined: float = 0.0) -> dict[str, Floats]:
        """F comes from the counts, so that `undefined` stands in only for a true 0/0."""
        return {
            "precision": ratio(self.correct, self.predicted, undefined),
            "recall": ratio(self.correct, self.support, undefined),
            "f1": np.minimum(
                ratio((1 + beta**2) * self.correct, beta**2 * self.support + self.predicted, undefined), 1
            ),
        }


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of a gold and a predicted class, each held as one integer. Class number `classes` stands for none."""

    cells: Indices
    classes: int

    @staticmethod
    def cell(gold: Any, predicted: Any, classes: int, inexact: Any = None) -> Indices:
        """`inexact` marks two spans that overlap without having the same boundaries."""
        cells: Indices = (gold if inexact is None else gold + inexact * (classes + 1)) * (classes + 1)
        cells += predicted
        return cells

    @classmethod
    def distinct(cls, values: Array, classes: int) -> tuple[Self, Indices]:
        """The pairs that occur in these rows, and how often."""
        if _are_counted(values):
            found, of_row = np.unique(values[:, 0], return_inverse=True)
            return cls(found, classes), np.bincount(of_row, values[:, 1], len(found)).astype(np.intp)
        cells = cells_of(values)
        if (classes + 1) ** 2 > 2 * len(cells) + 4096:
            found, counts = np.unique(cells, return_counts=True)
            return cls(found, classes), counts
        counts = np.bincount(cells)
        found = np.flatnonzero(counts)
        return cls(found, classes), counts[found]

    @classmethod
    def by_unit(cls, values: Array, classes: int, units: Units) -> tuple[Self, Indices, Indices | None]:
        """The pairs of these rows, the unit of each, and how often each occurs (None: once)."""
        if units.count == 1:
            pairs, counts = cls.distinct(values, classes)
            return pairs, np.zeros(len(counts), np.intp), counts
        times = values[:, 1] if _are_counted(values) else None
        return cls(cells_of(values), classes), spread(values, units.row_units), times

    @cached_property
    def gold(self) -> Indices:
        return self.cells // (self.classes + 1) % (self.classes + 1)

    @cached_property
    def predicted(self) -> Indices:
        return self.cells % (self.classes + 1)

    @property
    def inexact(self) -> Mask:
        return self.cells >= (self.classes + 1) ** 2

    @property
    def both(self) -> Mask:
        return (self.gold < self.classes) & (self.predicted < self.classes)

    @property
    def correct(self) -> Mask:
        return np.asarray((self.gold == self.predicted) & ~self.inexact)


def _are_counted(values: Array) -> bool:
    """Whether these are folded rows, each a cell and its count."""
    return bool(values.shape[1] == 2)


def by_class(values: Array, classes: int, units: Units) -> Any:
    """For each unit: the correct, the false and the missed of every class. See `ClassTotals.of`."""
    pairs, owners, counts = Pairs.by_unit(values, classes, units)
    wrong, width = ~pairs.correct, classes + 1
    return tally(
        np.concatenate([owners, owners[wrong]]),
        np.concatenate([pairs.predicted + width * wrong, pairs.gold[wrong] + 2 * width]),
        (units.count, 3 * width),
        None if counts is None else np.concatenate([counts, counts[wrong]]),
    )


def class_totals(values: Array, classes: int) -> ClassTotals:
    return ClassTotals.of(by_class(values, classes, Units(1)))


def row_by_row(values: Array, classes: int, score: Callable[[ClassTotals], Numbers]) -> Numbers:
    """The score of each row's own totals."""
    chunks = (values[block] for block in blocks(len(values), 3 * classes))
    pieces = [score(ClassTotals.of(by_class(chunk, classes, Units(len(chunk))))) for chunk in chunks]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def mean_over(scores: Floats, included: Mask, weights: Floats | None = None) -> Floats:
    """The mean over the included classes whose score is defined; unweighted where all their weights are 0."""
    included = included & ~np.isnan(scores)
    scores = np.where(included, scores, 0)
    plain = ratio(scores.sum(axis=1), included.sum(axis=1), np.nan)
    if weights is None:
        return plain
    total = (weights * included).sum(axis=1)
    return np.where(total > 0, ratio((scores * weights).sum(axis=1), total), plain)


ClassTable: TypeAlias = dict[Label, dict[str, float | None]]  # each class's scores and counts, by name


def class_table(labels: Sequence[Label], totals: ClassTotals, scores: Mapping[str, Floats], listed: Mask) -> ClassTable:
    """The scores and counts of the listed classes, as plain values."""
    columns = {
        name: [None if np.isnan(value) else value for value in score[0].tolist()] for name, score in scores.items()
    }
    for name in ("support", "predicted", "correct"):
        columns[name] = [int(count) if count.is_integer() else count for count in getattr(totals, name)[0].tolist()]
    return {labels[i]: {name: column[i] for name, column in columns.items()} for i in np.flatnonzero(listed).tolist()}


def credited_table(labels: Sequence[Label], pairs: Pairs, counts: Indices, credit: Array) -> ClassTable:
    """`class_table`, where a pair of different classes may earn credit: each side's class gets it."""

    def summed(classes: Indices, amounts: Array) -> Floats:
        return np.bincount(classes, amounts, pairs.classes + 1).astype(np.float64)[None, :-1]

    earned = credit * counts
    totals = ClassTotals(summed(pairs.gold, earned), summed(pairs.predicted, counts), summed(pairs.gold, counts))
    precision, recall = ratio(summed(pairs.predicted, earned), totals.predicted), ratio(totals.correct, totals.support)
    scores = {"precision": precision, "recall": recall, "f1": f_measure(precision, recall)}
    return class_table(labels, totals, scores, totals.present[0])


class Confused(TypedDict):
    reference: Label | None
    prediction: Label | None
    count: int


class ConfusionTable(TypedDict):
    labels: list[Label | None]
    matrix: list[list[int]] | None  # None where it would be too large
    commonest_errors: list[Confused]


def confusion_table(labels: Sequence[Label], pairs: Pairs, counts: Indices) -> ConfusionTable:
    """The matrix, with a row for each gold class, and its commonest errors. The label None stands for nothing."""
    used = np.union1d(pairs.gold, pairs.predicted)
    names = [labels[code] if code < pairs.classes else None for code in used.tolist()]
    size = len(used)
    cells, inverse = np.unique(
        used.searchsorted(pairs.gold) * size + used.searchsorted(pairs.predicted), return_inverse=True
    )
    counts = np.bincount(inverse, counts).astype(np.intp)
    rows, columns = np.divmod(cells, max(size, 1))
    wrong = np.flatnonzero(rows != columns)
    errors: list[Confused] = [
        {"reference": names[rows[i]], "prediction": names[columns[i]], "count": int(counts[i])}
        for i in wrong[np.argsort(-counts[wrong], kind="stable")[:_COMMONEST_ERRORS]].tolist()
    ]
    if size > _LARGEST_MATRIX:
        return {"labels": names, "matrix": None, "commonest_errors": errors}
    matrix = np.zeros((size, size), np.intp)
    matrix[rows, columns] = counts
    return {"labels": names, "matrix": matrix.tolist(), "commonest_errors": errors}


def listing(labels: Sequence[Label], chosen: Mask, noun: str = "class", plural: str = "classes") -> str:
    """
    >>> listing(["a", "b", "c"], np.array([True, False, True]))
    "2 classes ('a', 'c')"
    """
    picked = [labels[index] for index in np.flatnonzero(chosen).tolist()]
    return f"{counted(len(picked), noun, plural)} ({named(picked)})"


def small_class_cautions(labels: Sequence[Label], support: Floats, averaged: Mask, *nouns: str) -> list[str]:
    """`support` and `averaged` have an entry for each class."""
    small = averaged & (support > 0) & (support < _FEW_EXAMPLES)  # one with none has its own warning
    if not small.any():
        return []
    return [
        f"the average includes {listing(labels, small, *nouns)} with fewer than {_FEW_EXAMPLES} examples in the "
        "references; one example moves such a score a long way."
    ]
