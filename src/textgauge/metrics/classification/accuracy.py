"""Accuracy, with the baseline that it has to beat, and balanced accuracy."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from textgauge.arrays import Array, ratio
from textgauge.core.account import Step
from textgauge.core.metric import Numbers, Weigher
from textgauge.metrics.classification.base import LabelMetric
from textgauge.metrics.coded import Label
from textgauge.metrics.confusion import ClassTotals, by_class, class_totals, mean_over, small_class_cautions
from textgauge.metrics.tallies import spread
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

    @property
    def is_rate(self) -> bool:
        return True

    def weigher(self, values: Array, units: Units) -> Weigher:
        right, sizes = units.totals(np.column_stack([self.each(values)["value"], np.ones(len(values))])).T
        return lambda weights: {"value": ratio(weights @ right, weights @ sizes, np.nan)}

    def overall(self, values: Array) -> Numbers:
        if self.layout == "single":
            return {"value": class_totals(values, len(self.classes)).correct.sum(axis=1) / len(values)}
        return {"value": self.each(values)["value"].mean(keepdims=True)}

    def _majority(self, values: Array) -> tuple[Any, float]:
        """The commonest reference, and its share."""
        size = len(self.classes)
        if self.layout == "single":
            support = class_totals(values, size).support[0]
            return self.classes[int(support.argmax())], float(support.max()) / len(values)
        sets: list[list[int]] = [[] for _ in range(len(values))]
        owners, gold = spread(values, np.arange(len(values))), self.pairs(values).gold
        for owner, code in zip(owners[gold < size].tolist(), gold[gold < size].tolist(), strict=True):
            sets[owner].append(code)
        codes, count = min(Counter(map(tuple, sets)).items(), key=lambda item: (-item[1], item[0]))
        return [self.classes[code] for code in codes], count / len(values)

    def details(self, values: Array) -> dict[str, Any]:
        label, share = self._majority(values)
        return {"baseline": share, "majority_class": label} | super().details(values)

    def corpus_cautions(self, values: Array) -> list[str]:
        label, share = self._majority(values)
        value = float(self.overall(values)["value"][0])
        if value > share:
            return []
        return [
            f"accuracy ({value:.1%}) does not beat the majority-class baseline: always predicting {label!r} "
            f"scores {share:.1%}. See the per-class scores, f1 or mcc."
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

    def weigher(self, values: Array, units: Units) -> Weigher:
        matrix = by_class(values, len(self.classes), units)

        def weigh(weights: Array) -> Numbers:
            totals = ClassTotals.of(weights @ matrix)
            return {"value": mean_over(ratio(totals.correct, totals.support), totals.support > 0)}

        return weigh

    def corpus_cautions(self, values: Array) -> list[str]:
        support = class_totals(values, len(self.classes)).support[0]
        return small_class_cautions(self.classes, support, support > 0)
