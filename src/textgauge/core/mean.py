"""The commonest shape of metric: a number for each example, averaged."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.folding.folding import Summing
from textgauge.core.metric import Metric
from textgauge.core.rows import Numbers, Rows
from textgauge.core.text_input import TEXT
from textgauge.core.text_metric import TextMetric
from textgauge.core.traits import Scale, Traits
from textgauge.errors import InputError, shown


class MeanMetric(Metric):
    """The mean over examples. A row is the example's value, then its parts in the order of `traits.parts`."""

    folding = Summing

    def summands(self, values: Array) -> Array:
        return np.vstack([values.T, np.ones(len(values))]).T

    def aggregate(self, totals: Floats) -> Numbers:
        return self.each(ratio(totals[:, :-1], totals[:, -1:], np.nan))

    def each(self, values: Array) -> Numbers:
        return dict(zip(("value", *self.selectable_parts), values.astype(np.float64, copy=False).T, strict=True))


@dataclass(frozen=True)
class Unscored:
    """What a metric of your own returns for an example that it cannot score.

    Args:
        reason: Why not. A score counts its unscored examples by reason.

    >>> class Short(ExampleMetric):
    ...     def score_example(self, prediction, references):
    ...         return len(prediction) < 5 if prediction else Unscored("no prediction")
    >>> Short().score(["cat", ""], ["cat", "dog"]).unscored
    {'no prediction': 1}
    """

    reason: str


def unusable_score(result: Any, scale: Scale, metric: str, prediction: str) -> Unscored | None:
    """What is no finite number leaves its example unscored. A number off the scale is the metric's own mistake."""
    if not isinstance(result, Real | np.bool_) or not math.isfinite(result):
        return Unscored(f"the metric returned {shown(result)}")
    if not scale.low <= float(result) <= scale.high:
        raise InputError(
            f"it scored {shown(prediction)} as {result}, outside its scale of {scale.low:g} to {scale.high:g}.",
            place=metric,
            fix="declare its range: traits = Traits(TEXT, Scale(low, high)).",
        )
    return None


@dataclass(frozen=True, kw_only=True)
class ExampleMetric(TextMetric, MeanMetric):
    """The quickest way to a metric of your own. Its value is the mean of the examples' scores.

    Define `score_example(prediction, references)`, which returns a number, a truth value or `Unscored`.

    >>> class SameLength(ExampleMetric):
    ...     def score_example(self, prediction, references):
    ...         return len(prediction) == len(references[0])
    >>> SameLength().score(["cat", "horse"], ["dog", "cow"]).value
    0.5
    """

    traits: ClassVar[Traits] = Traits(TEXT)

    @abstractmethod
    def score_example(self, prediction: str, references: list[str]) -> float | Unscored:
        """The score of one prediction, within `traits.scale`."""

    def passes_or_fails(self, values: Array) -> bool:
        return (self.scale.low, self.scale.high) == (0, 1) and bool(np.isin(values, (0, 1)).all())

    def measure(self, examples: Examples, work: Work) -> Rows:
        values = np.zeros((len(examples), 1))
        unscored = {}
        for index, (prediction, references) in enumerate(TEXT.of(examples)):
            result: Any = self.score_example(prediction, references)
            if isinstance(result, Unscored):
                unscored[index] = result.reason
            elif fault := unusable_score(result, self.scale, self.name, prediction):
                unscored[index] = fault.reason
            else:
                values[index] = result
            work.report((index + 1) / len(examples))
        return Rows(values, unscored)
