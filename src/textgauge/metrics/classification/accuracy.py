"""Accuracy, with the baseline that it has to beat, and balanced accuracy."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from textgauge.arrays import Array, ratio
from textgauge.core.explanation import Step
from textgauge.core.folding.folding import Summing
from textgauge.core.rows import Numbers, Weigher
from textgauge.metrics.classification.base import LabelMetric
from textgauge.metrics.coded import Label
from textgauge.metrics.confusion import ClassTotals, Pairs, by_class, class_totals, mean_over, small_class_cautions
from textgauge.metrics.tallies import Counting, spread
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units


@dataclass(frozen=True, kw_only=True)
class _RightOrWrong(LabelMetric):
    def each(self, values: Array) -> Numbers:
        right = np.ones(len(values))
        right[spread(values, np.arange(len(values)))[~self.pairs(values).correct]] = 0
        return {"value": right}

    def steps(self, outcomes: dict[str, list[Label]], value: float | None) -> list[Step]:
        filled = f"{len(outcomes['false'])} false, {len(outcomes['missed'])} missed"
        return [Step(self.name, "1 if no label is false or missed, else 0", filled, value)]


@dataclass(frozen=True)
class _Counts:
    golds: Counter[tuple[int, ...]]
    cells: Counter[int]

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(self.golds + other.golds, self.cells + other.cells)


class _AccuracyFolding(Summing["Accuracy"]):
    """Whether all of an example's labels are right does not show in counts of cells, so that is summed apart."""

    def digest(self, values: Array) -> _Counts:
        pairs, counts = Pairs.distinct(values, len(self.metric.classes))
        cells = Counter(dict(zip(pairs.cells.tolist(), counts.tolist(), strict=True)))
        return _Counts(self.metric.gold_counts(values), cells)

    def weigher(self, rows: Array, units: Units) -> Weigher:
        return _share_right(rows, units)

    def details(self, rows: Array, digest: _Counts) -> dict[str, Any]:
        cells = np.array(list(digest.cells.items()), dtype=np.intp).reshape(-1, 2)
        return self.metric.baseline(digest.golds) | LabelMetric.details(self.metric, cells)

    def cautions(self, rows: Array, digest: _Counts) -> list[str]:
        return _below_baseline(self.overall(rows), **self.metric.baseline(digest.golds))


@dataclass(frozen=True, kw_only=True)
class Accuracy(_RightOrWrong):
    """The share of examples whose label is right. For multi-label, the whole set of labels must be.

    Formula: correct examples / examples. The part `baseline` is what always giving `majority_class` would score.
    Range: 0 to 1, higher is better.
    Blind to: which classes the errors fall in, so it flatters a system on skewed data.
    Canonical scorer: scikit-learn's accuracy_score.

    >>> Accuracy().score(["cat", "dog", "dog", "dog"], ["cat", "cat", "dog", "dog"]).value
    0.75
    """

    folding = _AccuracyFolding
    is_rate = True

    def summands(self, values: Array) -> Array:
        return np.column_stack([self.each(values)["value"], np.ones(len(values))])

    def weigher(self, values: Array, units: Units) -> Weigher:
        return _share_right(self.summands(values), units)

    def overall(self, values: Array) -> Numbers:
        if self.layout == "single":
            return {"value": class_totals(values, len(self.classes)).correct.sum(axis=1) / len(values)}
        return {"value": self.each(values)["value"].mean(keepdims=True)}

    def gold_counts(self, values: Array) -> Counter[tuple[int, ...]]:
        """How many examples have each reference, given by the codes of its labels."""
        size = len(self.classes)
        if self.layout == "single":
            support = class_totals(values, size).support[0].tolist()
            return Counter({(code,): int(count) for code, count in enumerate(support) if count})
        sets: list[list[int]] = [[] for _ in range(len(values))]
        owners, gold = spread(values, np.arange(len(values))), self.pairs(values).gold
        for owner, code in zip(owners[gold < size].tolist(), gold[gold < size].tolist(), strict=True):
            sets[owner].append(code)
        return Counter(map(tuple, sets))

    def baseline(self, golds: Counter[tuple[int, ...]]) -> dict[str, Any]:
        """The commonest reference, and its share."""
        codes, count = min(golds.items(), key=lambda item: (-item[1], item[0]))
        labels = [self.classes[code] for code in codes]
        return {"baseline": count / golds.total(), "majority_class": labels[0] if self.layout == "single" else labels}

    def details(self, values: Array) -> dict[str, Any]:
        return self.baseline(self.gold_counts(values)) | super().details(values)

    def corpus_cautions(self, values: Array) -> list[str]:
        return _below_baseline(self.overall(values), **self.baseline(self.gold_counts(values)))


def _share_right(summands: Array, units: Units) -> Weigher:
    right, sizes = units.totals(summands).T
    return lambda weights: {"value": ratio(weights @ right, weights @ sizes, np.nan)}


def _below_baseline(numbers: Numbers, baseline: float, majority_class: Any) -> list[str]:
    if (value := float(numbers["value"][0])) > baseline:
        return []
    return [
        f"accuracy ({value:.1%}) does not beat the majority-class baseline: always predicting {majority_class!r} "
        f"scores {baseline:.1%}. See the per-class scores, f1 or mcc."
    ]


@dataclass(frozen=True, kw_only=True)
class BalancedAccuracy(_RightOrWrong):
    """The accuracy that the system would have if all classes were equally common.

    Formula: the mean of the recalls of the classes that the references have.
    Range: 0 to 1, higher is better. Guessing scores 1 / classes.
    Blind to: precision. Unlike macro recall, it leaves out labels that are only predicted.
    Canonical scorer: scikit-learn's balanced_accuracy_score.
    """

    name = "balanced_accuracy"
    multi_label: ClassVar[bool] = False
    folding = Counting

    def weigher(self, values: Array, units: Units) -> Weigher:
        matrix = by_class(values, len(self.classes), units)

        def weigh(weights: Array) -> Numbers:
            totals = ClassTotals.of(weights @ matrix)
            return {"value": mean_over(ratio(totals.correct, totals.support), totals.support > 0)}

        return weigh

    def evidence(self, values: Array) -> Evidence:
        return Evidence.of_classes(class_totals(values, len(self.classes)).support[0])

    def corpus_cautions(self, values: Array) -> list[str]:
        support = class_totals(values, len(self.classes)).support[0]
        return small_class_cautions(self.classes, support, support > 0)
