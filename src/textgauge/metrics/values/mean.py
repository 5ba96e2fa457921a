"""The mean of scores that another tool computed."""

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import RawExplanation, Step, figure
from textgauge.core.mean import MeanMetric
from textgauge.core.metric import Metric
from textgauge.core.options import option, state
from textgauge.core.rows import Rows
from textgauge.core.to_json import defined
from textgauge.core.traits import Scale, Traits
from textgauge.data.cells import MAX_MAGNITUDE, Summary, as_number, as_truth, is_gap
from textgauge.errors import ExampleError, InputError, shown
from textgauge.messages import with_options


@dataclass(frozen=True, kw_only=True)
class ValueMetric(Metric):
    """A metric that can read any column of a file, so that one run can score several."""

    column: str | None = state(None)  # otherwise it reads the predictions

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.column is not None:
            kind = copy(self.traits.kind)
            kind.column = self.column
            self._set_field("traits", replace(self.traits, kind=kind))


class ValueInput(InputKind[Floats]):
    """One number for each example, with NaN for a gap."""

    name = "value"
    prediction = "a number or a truth value"
    reference = "none"
    needs_references = False

    def read(self, examples: Examples) -> Floats:
        cells = examples.predictions
        if not set(map(type, cells)) <= {float, bool, Summary}:
            cells = [_number(cell, index) for index, cell in enumerate(cells)]
        values = np.array(cells, dtype=np.float64)
        if len(huge := np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)):
            fix = f"give numbers within ±{MAX_MAGNITUDE:g}, or leave it empty so that the example is unscored."
            raise ExampleError(f"{values[huge[0]]:g} is too large to average.", "predictions", int(huge[0]), fix=fix)
        return values


def _number(cell: Any, index: int) -> float:
    if (number := as_number(cell)) is not None:
        return number
    if (truth := as_truth(cell)) is not None:
        return float(truth)
    if is_gap(cell):
        return math.nan
    fix = "give a score such as 0.83, or true or false; leave it empty where there is none."
    raise ExampleError(f"{shown(cell)} is not a number or a truth value.", "predictions", index, fix=fix)


VALUES = ValueInput()


@dataclass(frozen=True, kw_only=True)
class Mean(ValueMetric, MeanMetric):
    """The mean of scores that another tool computed, such as COMET, a reward model or a test harness.

    Formula: the sum of the values / their number. True counts as 1 and false as 0. A gap is unscored.
    Range: that of the values, which `low` and `high` declare. Higher is better unless `higher_is_better` is false.
    Blind to: how the values were made, and whether they measure quality.
    Canonical scorer: NumPy's nanmean.

    >>> Mean().score([0.5, 1.0, True, False]).value
    0.625
    """

    traits: ClassVar[Traits] = Traits(VALUES, Scale())

    low: float | None = option(None, "The lowest value that an example can have. Intervals allow for it.")
    high: float | None = option(None, "The highest value that an example can have. Intervals allow for it.")
    higher_is_better: bool = option(True, "Set it to false for a loss, a cost or a count of errors.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale.low >= self.scale.high:
            cause = with_options("{low} is not below {high}.", low=figure(self.scale.low), high=figure(self.scale.high))
            fix = with_options("give the smaller number as low. If lower is better, add {higher_is_better=false}.")
            raise InputError(cause, place=self.name, fix=fix)

    @property
    def scale(self) -> Scale:
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        return Scale(low, high, self.higher_is_better)

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        values, scale = VALUES.of(examples), self.scale
        if len(outside := np.flatnonzero((values < scale.low) | (values > scale.high))):
            cause = f"{values[outside[0]]} is outside the declared range of {scale.low:g} to {scale.high:g}."
            fix = "correct the value, or widen the metric's options low and high."
            raise ExampleError(cause, "predictions", int(outside[0]), fix=fix)

    def measure(self, examples: Examples, work: Work) -> Rows:
        values = VALUES.of(examples)
        gaps = np.isnan(values)
        return Rows(np.where(gaps, 0, values)[:, None], dict.fromkeys(np.flatnonzero(gaps).tolist(), "no value"))

    def passes_or_fails(self, values: Array) -> bool:
        return self.low in (None, 0) and self.high in (None, 1) and bool(np.isin(values, (0, 1)).all())

    def explanation(self, example: Examples) -> RawExplanation:
        value = defined(VALUES.of(example)[0])
        return RawExplanation(str(example.predictions[0]), value, steps=[Step(self.name, "as given", "", value)])
