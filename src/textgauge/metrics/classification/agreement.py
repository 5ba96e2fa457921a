"""Cohen's kappa and the Matthews correlation: agreement beyond what chance would give."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.core.explanation import Step
from textgauge.core.options import option
from textgauge.core.rows import Numbers, Rows, Weigher
from textgauge.core.traits import Scale, Traits
from textgauge.data.cells import spelled_number
from textgauge.errors import InputError
from textgauge.messages import with_options
from textgauge.metrics.classification.base import LabelMetric, in_data
from textgauge.metrics.classification.labels import LABELS
from textgauge.metrics.coded import Label, named
from textgauge.metrics.confusion import ClassTotals, Pairs, by_class, class_totals
from textgauge.metrics.tallies import Counting
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units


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
        numbers = {x: spelled_number(x) if isinstance(x, str) else x for x in self.labels or self.classes}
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
