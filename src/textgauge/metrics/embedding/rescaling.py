"""Stretch a similarity so that unrelated texts score about 0."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from textgauge.arrays import Array
from textgauge.core.explanation import Step, figure
from textgauge.core.folding.folding import Summing
from textgauge.core.mean import MeanMetric
from textgauge.core.options import state
from textgauge.core.rows import Numbers
from textgauge.core.traits import Scale


@dataclass(frozen=True, kw_only=True)
class Rescaled(MeanMetric):
    """Rows hold the raw numbers, and (x - baseline) / (1 - baseline) comes last."""

    folding = Summing

    baseline: tuple[float, ...] | None = state(None)  # of the value, then of each part

    @property
    def scale(self) -> Scale:
        return super().scale if self.baseline is None else replace(super().scale, low=-math.inf)

    @property
    def facts(self) -> Mapping[str, str]:
        return {} if self.baseline is None else {"baseline": "/".join(map(repr, self.baseline))}

    def each(self, values: Array) -> Numbers:
        baseline = np.array(self.baseline or 0.0)
        return super().each((values - baseline) / (1 - baseline))

    def cautions(self, values: Array) -> list[str]:
        if self.baseline is None or values.any(axis=1).all():
            return []
        lowest = self.value_of(self.each(np.zeros_like(values[:1])))[0]
        return [f"rescaling turns the 0 of an empty text into {lowest:.2f}, which weighs on the mean."]

    def rescaling_steps(self, value: float | None) -> list[Step]:
        if self.baseline is None or value is None:
            return []
        baseline = self.baseline[0]
        filled = f"({figure(value)} - {figure(baseline)}) / (1 - {figure(baseline)})"
        return [Step("rescaled", "(raw - baseline) / (1 - baseline)", filled, (value - baseline) / (1 - baseline))]
