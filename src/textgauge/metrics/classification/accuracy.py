"""How far predicted labels agree with the gold ones: accuracy, balanced accuracy, and beyond chance, kappa and MCC."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypedDict

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.core.explanation import Step
from textgauge.core.folding.folding import Summing
from textgauge.core.options import option
from textgauge.core.rows import Numbers, Rows, Weigher
from textgauge.core.traits import Scale, Traits
from textgauge.data.cells import spelled_number
from textgauge.errors import InputError
from textgauge.messages import with_options
from textgauge.metrics.classification.base import LabelMetric, in_data
from textgauge.metrics.classification.labels import LABELS
from textgauge.metrics.coded import Label, named
from textgauge.metrics.confusion import ClassTotals, Pairs, by_class, class_totals, mean_over, small_class_cautions
from textgauge.metrics.tallies import Counting, spread
from textgauge.rounding import write_percent
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units


class _Baseline(TypedDict):
    baseline: float
    majority_class: Label | list[Label]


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
        return {**self.metric.baseline(digest.golds), **LabelMetric.details(self.metric, cells)}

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

    def baseline(self, golds: Counter[tuple[int, ...]]) -> _Baseline:
        """The commonest reference, and its share."""
        codes, count = min(golds.items(), key=lambda item: (-item[1], item[0]))
        labels = [self.classes[code] for code in codes]
        return {"baseline": count / golds.total(), "majority_class": labels[0] if self.layout == "single" else labels}

    def details(self, values: Array) -> dict[str, Any]:
        return {**self.baseline(self.gold_counts(values)), **super().details(values)}

    def corpus_cautions(self, values: Array) -> list[str]:
        return _below_baseline(self.overall(values), **self.baseline(self.gold_counts(values)))


def _share_right(summands: Array, units: Units) -> Weigher:
    right, sizes = units.totals(summands).T
    return lambda weights: {"value": ratio(weights @ right, weights @ sizes, np.nan)}


def _below_baseline(numbers: Numbers, baseline: float, majority_class: Any) -> list[str]:
    if (value := float(numbers["value"][0])) > baseline:
        return []
    return [
        f"accuracy ({write_percent(value)}) does not beat the majority-class baseline: always predicting "
        f"{majority_class!r} scores {write_percent(baseline)}. See the per-class scores, f1 or mcc."
    ]


@dataclass(frozen=True, kw_only=True)
class BalancedAccuracy(_RightOrWrong):
    """The accuracy that the system would have if all classes were equally common.

    Formula: the mean of the recalls of the classes that the references have.
    Range: 0 to 1, higher is better. Guessing scores 1 / classes.
    Blind to: precision. Unlike macro recall, it leaves out labels that are only predicted.
    Canonical scorer: scikit-learn's balanced_accuracy_score.

    >>> round(BalancedAccuracy().score([1, 1, 1, 0], [1, 1, 0, 0]).value, 4)
    0.75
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


@dataclass(frozen=True, kw_only=True)
class _BeyondChance(LabelMetric):
    traits: ClassVar[Traits] = Traits(LABELS, Scale(-1, 1))
    multi_label: ClassVar[bool] = False

    def evidence(self, values: Array) -> Evidence:
        # The value rests on the disagreements that chance would give, which are few where one class has nearly all.
        totals = class_totals(values, len(self.classes))
        sides = totals.predicted[0], totals.support[0]
        return Evidence(min(float(side.sum() - side @ side / side.sum()) for side in sides), failure=0)

    def steps(self, outcomes: dict[str, list[Label]], value: float | None) -> list[Step]:
        return [
            Step("agreement", "1 if the labels are equal, else 0", "", len(outcomes["correct"])),
            Step(self.name, "agreement beyond chance, which one example cannot show", "", value),
        ]


@dataclass(frozen=True, kw_only=True)
class Kappa(_BeyondChance):
    """Cohen's kappa: how much of the disagreement that chance would give is avoided.

    Formula: 1 - observed disagreement / expected disagreement. With `weights`, a disagreement costs the distance
    between the labels, or its square: numbers by their values, texts by their positions in `labels`.
    Range: -1 to 1, higher is better, 0 is chance. None when only one label is used.
    Blind to: which classes the errors fall in. It depends on how common each class is.
    Canonical scorer: scikit-learn's cohen_kappa_score, with every point of the scale in its `labels`.

    >>> round(Kappa(weights="quadratic").score([2, 1, 5, 2, 1, 5], [1, 2, 5, 5, 1, 2]).value, 4)
    0.4231
    """

    folding = Counting

    weights: Literal["linear", "quadratic"] | None = option(None, "Count a near miss as less wrong than a far one.")
    labels: tuple[int | float | str, ...] | None = option(
        None, "The scale, in order. Examples with other labels are left unscored."
    )

    def with_options_resolved(self) -> Self:
        if self.labels is None:
            if self.weights and len(self.classes) > 2 and self._values() is None:
                cause = f"weighted kappa needs the order of the scale, which {named(self.classes)} do not show."
                fix = with_options("list its points in order, as in {labels}.", labels='["low","mid","high"]')
                raise InputError(cause, place=self.name, fix=fix)
            return self
        labels = in_data(self.labels, self.classes, self.name)
        return replace(self, labels=labels, classes=tuple(sorted({*self.classes, *labels})))

    def own_rows(self, rows: Rows) -> Rows:
        if self.labels is None:
            return rows
        pairs, listed = self.pairs(rows.values), self.mask(self.labels)
        outside = np.flatnonzero(~(listed[pairs.gold] & listed[pairs.predicted]))
        return replace(rows, unscored=dict.fromkeys(outside.tolist(), "a label is not in labels"))

    def _values(self) -> list[float] | None:
        """The number that each class is, if all on the scale are numbers."""
        numbers = {
            label: spelled_number(label) if isinstance(label, str) else label for label in self.labels or self.classes
        }
        return None if None in numbers.values() else [numbers.get(label) or 0 for label in self.classes]

    def _points(self) -> Floats:
        """Where each class lies on the scale."""
        positions = {label: position for position, label in enumerate(self.labels or self.classes)}
        points = np.array(self._values() or [positions.get(label, 0) for label in self.classes], dtype=np.float64)
        shifted: Floats = points - points.min()
        return shifted

    def weigher(self, values: Array, units: Units) -> Weigher:
        size, points = len(self.classes), self._points()
        matrix = by_class(values, size, units)
        pairs, owners, counts = Pairs.by_unit(values, size, units)
        distances = np.abs(points[pairs.gold] - points[pairs.predicted])
        costs = {None: ~pairs.correct, "linear": distances, "quadratic": distances**2}[self.weights]
        observed = np.bincount(owners, costs if counts is None else costs * counts, units.count)

        def weigh(weights: Array) -> Numbers:
            totals = ClassTotals.of(weights @ matrix)
            expected = np.where(totals.present.sum(axis=1) > 1, self._expected(totals, points), 0)
            kappa = 1 - ratio((weights @ observed) * totals.support.sum(axis=1), expected, np.nan)
            return {"value": np.maximum(kappa, -1)}

        return weigh

    def _expected(self, totals: ClassTotals, points: Floats) -> Array:
        """The cost of pairing every reference with every prediction, without a matrix of classes by classes."""
        gold, predicted = totals.support, totals.predicted
        size = gold.sum(axis=1)
        if self.weights is None:
            return np.asarray(size**2 - (gold * predicted).sum(axis=1))
        if self.weights == "quadratic":
            return np.asarray(size * ((gold + predicted) @ points**2) - 2 * (gold @ points) * (predicted @ points))
        order = np.argsort(points)
        ours, theirs = (np.cumsum(side[:, order], axis=1)[:, :-1] for side in (predicted, gold))
        crossings = ours * (size[:, None] - theirs) + theirs * (size[:, None] - ours)
        return np.asarray(crossings @ np.diff(points[order]))

    def corpus_cautions(self, values: Array) -> list[str]:
        if class_totals(values, len(self.classes)).present.sum() == 1:
            return ["kappa is undefined, because only one label is used; the raw agreement (accuracy) is 1.0."]
        return []


@dataclass(frozen=True, kw_only=True)
class Mcc(_BeyondChance):
    """The Matthews correlation between predicted and gold classes. It is high only if every class does well.

    Formula: (n correct - Σ predicted × support) / √((n² - Σ predicted²)(n² - Σ support²)), summed over classes.
    Range: -1 to 1, higher is better, 0 is chance. 0, with a warning, when one side has a single class.
    Blind to: how near a wrong class is to the right one.
    Canonical scorer: scikit-learn's matthews_corrcoef.

    >>> round(Mcc().score([1, 1, 1, 0], [1, 1, 0, 0]).value, 4)
    0.5774
    """

    folding = Counting

    def weigher(self, values: Array, units: Units) -> Weigher:
        matrix = by_class(values, len(self.classes), units)

        def weigh(weights: Array) -> Numbers:
            correct, predicted, support = ClassTotals.of(weights @ matrix)
            size = support.sum(axis=1)
            covariance = size * correct.sum(axis=1) - (predicted * support).sum(axis=1)
            ours, theirs = (size**2 - (side**2).sum(axis=1) for side in (predicted, support))
            return {"value": np.clip(ratio(covariance, np.sqrt(ours * theirs)), -1, 1)}

        return weigh

    def corpus_cautions(self, values: Array) -> list[str]:
        totals = class_totals(values, len(self.classes))
        sides = {"predictions": totals.predicted, "references": totals.support}
        constant = [name for name, side in sides.items() if np.count_nonzero(side) == 1]
        if not constant:
            return []
        return [f"mcc is 0/0, counted as 0, because the {' and the '.join(constant)} have one class."]
