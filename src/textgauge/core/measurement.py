"""A metric's rows for some examples: all that any score, interval or test needs, without the text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.base_metric import BaseMetric
from textgauge.core.rows import Rows
from textgauge.errors import InputError


@dataclass(frozen=True, eq=False)
class Measurement:
    """What a score or a fold is made from. `Statistics` adds the methods that make them."""

    metric: BaseMetric
    rows: Rows = field(repr=False)
    facts: Mapping[str, str] = field(default_factory=dict)
    cautions: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Measurement") -> Self:
        if not isinstance(other, Measurement):
            return NotImplemented
        if self.metric != other.metric:
            raise mismatch(self.metric, other.metric)
        cautions = tuple(dict.fromkeys(self.cautions + other.cautions))
        return type(self)(
            self.metric, Rows.join([self.rows, other.rows]), joined_facts(self.facts, other.facts), cautions
        )

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented  # `sum` starts from 0

    def take(self, indices: Indices) -> Self:
        """The statistics of these examples alone, under the same fitted metric."""
        return replace(self, rows=self.rows.take(indices), cautions=())

    def example_values(self) -> Floats:
        """Each example's own score; NaN where it is unscored or undefined."""
        values = np.full(len(self), np.nan)
        if len(scored := self.rows.scored_values):
            values[self.rows.scored] = self.metric.value_of(self.metric.each(scored))
        return values


def joined_facts(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    return {key: value if theirs.get(key) == value else "varies" for key, value in ours.items()}


def mismatch(ours: BaseMetric, theirs: BaseMetric) -> InputError:
    if str(ours) != str(theirs):
        return InputError(
            f"statistics of {ours} and of {theirs} cannot be joined.",
            fix="measure every chunk with one metric; call metric.fit() on the whole corpus first if it has "
            "options that depend on the data.",
        )
    return InputError(
        f"these statistics of {ours} cannot be joined: the metrics were fitted to different data, "
        "or read different files.",
        fix="call fitted = metric.fit(predictions, references) on the whole corpus, and measure each chunk "
        "with fitted.",
    )
