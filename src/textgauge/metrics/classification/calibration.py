"""The metrics of class probabilities: whether they can be taken at their word, and how well they order the examples."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypedDict

import numpy as np

from textgauge.arrays import Array, Floats, Indices, ratio
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import RawExplanation, Step, figure
from textgauge.core.folding.folding import Folding, Summing
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows, Weigher
from textgauge.core.to_json import defined
from textgauge.core.traits import Scale, Traits
from textgauge.metrics.classification.probabilities import PROBABILITIES, ProbabilityMetric
from textgauge.metrics.confusion import listing, mean_over, small_class_cautions
from textgauge.metrics.tallies import Counting, TallyMetric, blocks, tally
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units

_EPSILON = float(np.finfo(np.float64).eps)
_HALF_NORMAL = (2 / np.pi) ** 0.5  # the mean size of a standard normal
CERTAIN_ERROR = Flag(
    "certain_error",
    "the right class has probability 0",
    "log_loss clips it to 2.2e-16, so each adds 36.04 and the score depends on that choice.",
)

# Weights of the units -> one class's score and its support, under each set of weights.
_Curve = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True, kw_only=True)
class LogLoss(ProbabilityMetric, MeanMetric):
    """The cross-entropy: how surprised the system is by the right class.

    Formula: the mean of -ln(the right class's probability), which is clipped at machine epsilon.
    Range: from 0, lower is better. Guessing evenly scores ln(classes).
    Blind to: how the rest of the probability is spread. A few confident errors can outweigh all else.
    Canonical scorer: scikit-learn's log_loss.

    >>> round(LogLoss().score([0.9, 0.2], [1, 0]).value, 4)
    0.1643
    """

    name = "log_loss"
    traits: ClassVar[Traits] = Traits(PROBABILITIES, Scale(0, higher_is_better=False))
    folding = Summing

    # A row: the loss, the loss if the least likely class had been right, and 1.

    def measure(self, examples: Examples, work: Work) -> Rows:
        table, gold, flags = self.aligned(examples)
        right = table[np.arange(len(gold)), gold]
        losses = -np.log(np.clip([right, table.min(axis=1)], _EPSILON, 1 - _EPSILON))
        flags |= {CERTAIN_ERROR: np.flatnonzero(right < _EPSILON)}
        return Rows(np.vstack([losses, np.ones(len(gold))]).T, flags=flags)

    def summands(self, values: Array) -> Array:
        return values[:, ::2]

    def each(self, values: Array) -> Numbers:
        return super().each(values[:, :1])

    def evidence(self, values: Array) -> Evidence:
        _, worst, size = values.sum(axis=0).tolist()
        return Evidence(failure=worst / size)

    def explanation(self, example: Examples) -> RawExplanation:
        table, (gold,), _ = self.aligned(example)
        right = float(np.clip(table[0, gold], _EPSILON, 1 - _EPSILON))
        step = Step(self.name, "-ln(p of the right class)", f"-ln({figure(right)})", float(-np.log(right)))
        return self.explanation_with(example, step)


@dataclass(frozen=True, kw_only=True)
class Brier(ProbabilityMetric, MeanMetric):
    """The squared error of the probabilities.

    Formula: the mean of Σ (probability - 1 for the right class, else 0)² over classes; halved for two classes.
    Range: 0 to 1 for two classes and 0 to 2 for more, lower is better.
    Blind to: the difference between a small probability and a tiny one.
    Canonical scorer: scikit-learn's brier_score_loss.

    >>> round(Brier().score([0.9, 0.6, 0.4, 0.2], [1, 0, 1, 0]).value, 4)
    0.1925
    """

    traits: ClassVar[Traits] = Traits(PROBABILITIES, Scale(0, 2, higher_is_better=False))
    folding = Summing

    @property
    def _divisor(self) -> int:
        return 2 if len(self.classes) == 2 else 1

    def measure(self, examples: Examples, work: Work) -> Rows:
        table, gold, flags = self.aligned(examples)
        errors = table.copy()
        errors[np.arange(len(gold)), gold] -= 1
        return Rows(np.einsum("ij,ij->i", errors, errors)[:, None] / self._divisor, flags=flags)

    def explanation(self, example: Examples) -> RawExplanation:
        table, (gold,), _ = self.aligned(example)
        right, others = float(table[0, gold]), float(np.square(np.delete(table[0], gold)).sum())
        halved = " / 2" if self._divisor == 2 else ""
        step = Step(
            self.name,
            f"((1 - p of the right class)² + Σ other p²){halved}",
            f"((1 - {figure(right)})² + {figure(others)}){halved}",
            ((1 - right) ** 2 + others) / self._divisor,
        )
        return self.explanation_with(example, step)


class _Binning(Counting["Ece"]):
    def rows(self, values: Array) -> tuple[Array, Indices]:
        return self.metric.binned(values), np.arange(len(values))


class Bin(TypedDict):
    low: float
    high: float
    n: int
    confidence: float  # the mean, of the top class
    accuracy: float


@dataclass(frozen=True, kw_only=True)
class Ece(TallyMetric, ProbabilityMetric):
    """The expected calibration error: how far the confidence in the top class is from how often it is right.

    Formula: examples go into bins of equal width by confidence; the mean of |accuracy - confidence| over the
    bins, weighted by their sizes. The part `bins` is the reliability table.
    Range: 0 to 1, lower is better. Noise alone raises it, so with few examples it lies too high; its interval allows
    for that.
    Blind to: accuracy, and the probabilities of all classes but the top one.
    Canonical scorer: torchmetrics' multiclass calibration error.

    >>> round(Ece().score([0.9, 0.6, 0.4, 0.2], [1, 0, 1, 0]).value, 4)
    0.375
    """

    traits: ClassVar[Traits] = Traits(PROBABILITIES, Scale(0, 1, higher_is_better=False))
    folding = _Binning

    bins: int = option(15, "How many bins of equal width.", low=1, high=1000)

    # A row: the confidence, and whether the top class is right.

    def measure(self, examples: Examples, work: Work) -> Rows:
        table, gold, flags = self.aligned(examples)
        return Rows(np.column_stack([table.max(axis=1), table.argmax(axis=1) == gold]), flags=flags)

    def binned(self, values: Array) -> Array:
        """The rows as they fold: the bin, how many examples, their confidence, and how many are right."""
        if values.shape[1] > 2:
            return values
        bins = np.searchsorted(np.arange(1, self.bins) / self.bins, values[:, 0], side="right")
        return np.column_stack([bins, np.ones(len(values)), values])

    def weigher(self, values: Array, units: Units) -> Weigher:
        bins, examples, confidence, right = self.binned(values).T
        gaps = tally(units.row_units, bins.astype(np.intp), (units.count, self.bins), right - confidence)
        sizes = np.bincount(units.row_units, examples, units.count)
        return lambda weights: {"value": ratio(np.abs(weights @ gaps).sum(axis=1), weights @ sizes, np.nan)}

    def evidence(self, values: Array) -> Evidence:
        # Under perfect calibration, each bin's gap is the size of a binomial's deviation, which is about half-normal.
        bins, *columns, _ = self.binned(values).T
        sizes, confidence = (np.bincount(bins.astype(np.intp), amounts) for amounts in columns)
        variances = np.maximum(confidence * (1 - ratio(confidence, sizes)), 0) / sizes.sum() ** 2
        # With one example, the mean gap is up to a whole standard deviation.
        means = np.sqrt(variances) * (_HALF_NORMAL + ratio(1 - _HALF_NORMAL, sizes))
        mean, variance = means.sum(), (1 - _HALF_NORMAL**2) * variances.sum()
        return Evidence(noise=(float(mean), float(np.sqrt(variance))))

    def each(self, values: Array) -> Numbers:
        return {"value": np.abs(values[:, 1] - values[:, 0])}

    def details(self, values: Array) -> dict[str, Any]:
        bins, *columns = self.binned(values).T
        sizes, confidence, right = (np.bincount(bins.astype(np.intp), amounts).tolist() for amounts in columns)
        filled = [
            Bin(
                low=k / self.bins,
                high=(k + 1) / self.bins,
                n=int(n),
                confidence=confidence[k] / n,
                accuracy=right[k] / n,
            )
            for k, n in enumerate(sizes)
            if n
        ]
        return {"bins": filled}

    def explanation(self, example: Examples) -> RawExplanation:
        confidence, right = self.measure(example, Work()).values[0].tolist()
        filled = f"|{figure(right)} - {figure(confidence)}|"
        formula = "|1 if the top class is right, else 0 - its probability|"
        return self.explanation_with(example, Step(self.name, formula, filled, abs(right - confidence)))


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

    >>> round(AveragePrecision().score([0.9, 0.6, 0.4, 0.2], [1, 0, 1, 0]).value, 4)
    0.8333
    """

    name = "average_precision"
    tie_sides = ("left",)

    def area(self, positives: Floats, negatives: Floats) -> Floats:
        found = np.cumsum(positives, axis=1)
        precision = ratio(found, found + negatives[:, :-1])
        return ratio(np.einsum("ij,ij->i", positives, precision), positives.sum(axis=1), np.nan)
