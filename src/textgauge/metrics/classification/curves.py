"""ROC AUC and average precision: how well probabilities order the examples, at every threshold."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from textgauge.arrays import Array, Floats, Indices, ratio
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import RawExplanation, Step
from textgauge.core.folding.folding import Folding
from textgauge.core.options import option
from textgauge.core.rows import Numbers, Rows, Weigher
from textgauge.core.to_json import defined
from textgauge.metrics.classification.probabilities import ProbabilityMetric
from textgauge.metrics.confusion import listing, mean_over, small_class_cautions
from textgauge.metrics.tallies import TallyMetric, blocks, tally
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units

# Weights of the units -> one class's score and its support, under each set of weights.
_Curve = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True, kw_only=True)
class _CurveMetric(TallyMetric, ProbabilityMetric):
    """A row: the gold class, then the probability of each class that is scored."""

    # Which side of a tie a negative example is counted on. With both, it counts half on each.
    tie_sides: ClassVar[tuple[Literal["left", "right"], ...]]
    needs_negatives: ClassVar[bool] = False
    failure: ClassVar[float] = 0  # what an example adds that is ranked at random
    folding = Folding  # a curve needs every probability

    average: Literal["macro", "weighted"] = option(
        "macro", "Without a positive class, each is scored against the rest: their mean, or weighted by support."
    )

    @property
    def _scored(self) -> Indices:
        return np.arange(len(self.classes)) if self.positive is None else np.array([self.classes.index(self.positive)])

    def measure(self, examples: Examples, work: Work) -> Rows:
        table, gold, flags = self.aligned(examples)
        return Rows(np.column_stack([gold, table[:, self._scored]]), flags=flags)

    @abstractmethod
    def area(self, positives: Floats, negatives: Floats) -> Floats:
        """From the positives at each threshold, highest first, and the negatives that have passed it.

        `negatives` has one more column: all of them.
        """

    def _curve(self, probabilities: Floats, is_positive: Array, units: Units) -> _Curve:
        # Only a positive's probability is a threshold that matters, and the order never changes with the weights.
        thresholds, steps = np.unique(-probabilities[is_positive], return_inverse=True)
        size, owners = len(thresholds), units.row_units
        positives = tally(owners[is_positive], steps, (units.count, size))
        passed = np.concatenate(
            [thresholds.searchsorted(-probabilities[~is_positive], side) for side in self.tie_sides]
        )
        negatives = tally(np.tile(owners[~is_positive], len(self.tie_sides)), passed, (units.count, size + 1))

        def weigh(weights: Floats) -> tuple[Floats, Floats]:
            areas, supports = [], []
            for block in blocks(len(weights), size):
                found = weights[block] @ positives
                areas.append(self.area(found, np.cumsum(weights[block] @ negatives, axis=1) / len(self.tie_sides)))
                supports.append(found.sum(axis=1))
            return np.concatenate(areas), np.concatenate(supports)

        return weigh

    def _curves(self, values: Array, units: Units) -> list[_Curve]:
        return [self._curve(values[:, 1 + k], values[:, 0] == code, units) for k, code in enumerate(self._scored)]

    def weigher(self, values: Array, units: Units) -> Weigher:
        curves = self._curves(values, units)

        def weigh(weights: Floats) -> Numbers:
            weights = np.asfortranarray(weights)  # or SciPy copies them so for each class's product
            areas, support = np.stack([curve(weights) for curve in curves], axis=-1)
            return {"value": mean_over(areas, support > 0, support if self.average == "weighted" else None)}

        return weigh

    def each(self, values: Array) -> Numbers:
        return {"value": np.full(len(values), np.nan)}

    def _names(self) -> list[Any]:
        return [self.classes[code] for code in self._scored.tolist()]

    def details(self, values: Array) -> dict[str, Any]:
        curves = self._curves(values, Units(1, np.zeros(len(values), np.intp)))
        results = (curve(np.ones((1, 1))) for curve in curves)
        per_class = {
            label: {self.name: defined(area[0]), "support": int(support[0])}
            for label, (area, support) in zip(self._names(), results, strict=True)
        }
        return {"per_class": per_class}

    def _support(self, values: Array) -> Floats:
        return np.bincount(values[:, 0].astype(np.intp), minlength=len(self.classes))[self._scored].astype(np.float64)

    def evidence(self, values: Array) -> Evidence:
        support = self._support(values)
        sizes = np.minimum(support, len(values) - support) if self.needs_negatives else support
        size = Evidence.of_classes(sizes).size if self.average == "macro" else float(sizes.sum())
        return Evidence(size, self.failure)

    def corpus_cautions(self, values: Array) -> list[str]:
        support = self._support(values)
        messages = []
        if self.needs_negatives and (support == len(values)).any():
            return [f"{self.name} is undefined, because the references have only one class."]
        if not support.all():
            effect = "it is the mean of the other classes" if support.any() else "the score is None"
            absent = listing(self._names(), support == 0)
            messages.append(f"{self.name} is undefined for {absent}, in no reference, so {effect}.")
        return messages + (small_class_cautions(self._names(), support, support > 0) if len(support) > 1 else [])

    def explanation(self, example: Examples) -> RawExplanation:
        formula = "it orders examples by their probabilities, so one example has no score of its own"
        return self.explanation_with(example, Step(self.name, formula, "", None))


@dataclass(frozen=True, kw_only=True)
class RocAuc(_CurveMetric):
    """The area under the ROC curve: the chance that a positive example gets a higher probability than a negative.

    Formula: the share of (positive, negative) pairs that are in the right order, a tie counting half. With more
    than two classes, the mean of each class against the rest.
    Range: 0 to 1, higher is better, 0.5 is chance. None when the references have one class.
    Blind to: calibration, and how rare the positive class is.
    Canonical scorer: scikit-learn's roc_auc_score, with multi_class="ovr".

    >>> RocAuc().score([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]).value
    0.75
    """

    name = "roc_auc"
    tie_sides = ("left", "right")
    needs_negatives = True
    failure = 0.5

    def area(self, positives: Floats, negatives: Floats) -> Floats:
        misordered = np.einsum("ij,ij->i", positives, negatives[:, :-1])
        return 1 - ratio(misordered, positives.sum(axis=1) * negatives[:, -1], np.nan)


@dataclass(frozen=True, kw_only=True)
class AveragePrecision(_CurveMetric):
    """The area under the precision-recall curve, without interpolation.

    Formula: the mean, over the positive examples, of the precision with the threshold at each one's probability.
    With more than two classes, the mean of each class against the rest.
    Range: 0 to 1, higher is better; chance is the share of positives. None without any.
    Blind to: calibration, and the order of the negatives below the last positive.
    Canonical scorer: scikit-learn's average_precision_score.
    """

    name = "average_precision"
    tie_sides = ("left",)

    def area(self, positives: Floats, negatives: Floats) -> Floats:
        found = np.cumsum(positives, axis=1)
        precision = ratio(found, found + negatives[:, :-1])
        return ratio(np.einsum("ij,ij->i", positives, precision), positives.sum(axis=1), np.nan)
