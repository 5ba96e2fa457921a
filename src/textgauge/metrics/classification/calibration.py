"""Log loss, the Brier score and calibration error: whether probabilities can be taken at their word."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from textgauge.arrays import Array, Indices, ratio
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import RawExplanation, Step, figure
from textgauge.core.folding.folding import Summing
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows, Weigher
from textgauge.core.traits import Scale, Traits
from textgauge.metrics.classification.probabilities import PROBABILITIES, ProbabilityMetric
from textgauge.metrics.tallies import Counting, TallyMetric, tally
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units

_EPSILON = float(np.finfo(np.float64).eps)
_HALF_NORMAL = (2 / np.pi) ** 0.5  # the mean size of a standard normal
CERTAIN_ERROR = Flag(
    "certain_error",
    "the right class has probability 0",
    "log_loss clips it to 2.2e-16, so each adds 36.04 and the score depends on that choice.",
)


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


@dataclass(frozen=True, kw_only=True)
class Ece(TallyMetric, ProbabilityMetric):
    """The expected calibration error: how far the confidence in the top class is from how often it is right.

    Formula: examples go into bins of equal width by confidence; the mean of |accuracy - confidence| over the
    bins, weighted by their sizes. The part `bins` is the reliability table.
    Range: 0 to 1, lower is better. Noise alone raises it, so with few examples it lies too high; its interval allows
    for that.
    Blind to: accuracy, and the probabilities of all classes but the top one.
    Canonical scorer: torchmetrics' multiclass calibration error.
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
        return {
            "bins": [
                {"low": k / self.bins, "high": (k + 1) / self.bins, "n": int(n)}
                | {"confidence": confidence[k] / n, "accuracy": right[k] / n}
                for k, n in enumerate(sizes)
                if n
            ]
        }

    def explanation(self, example: Examples) -> RawExplanation:
        confidence, right = self.measure(example, Work()).values[0].tolist()
        filled = f"|{figure(right)} - {figure(confidence)}|"
        formula = "|1 if the top class is right, else 0 - its probability|"
        return self.explanation_with(example, Step(self.name, formula, filled, abs(right - confidence)))
