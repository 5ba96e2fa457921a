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
from textgauge.core.traits import Traits
from textgauge.errors import InputError, shown


@dataclass(frozen=True, kw_only=True)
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
    """What `ExampleMetric.score_example` returns for an example that it cannot score."""

    reason: str


@dataclass(frozen=True, kw_only=True)
class ExampleMetric(TextMetric, MeanMetric):
    """The quickest way to a metric of your own: score one example, and get the rest."""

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
            elif not isinstance(result, Real | np.bool_) or not math.isfinite(result):
                unscored[index] = f"the metric returned {shown(result)}"
            elif not self.scale.low <= float(result) <= self.scale.high:
                raise InputError(
                    f"it scored {shown(prediction)} as {result}, outside its scale of "
                    f"{self.scale.low:g} to {self.scale.high:g}.",
                    place=self.name,
                    fix="declare its range: traits = Traits(TEXT, Scale(low, high)).",
                )
            else:
                values[index] = result
            work.report((index + 1) / len(examples))
        return Rows(values, unscored)
