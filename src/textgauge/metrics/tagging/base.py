"""What the sequence-labelling metrics share: rows of paired types, pooled under some rule of credit."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.explanation import Count, Step, figure
from textgauge.core.options import state
from textgauge.core.rows import Flag, Numbers, Weigher
from textgauge.metrics.coded import Label, named
from textgauge.metrics.confusion import Pairs, confusion_table, credited_table
from textgauge.metrics.tallies import Counting, TallyMetric
from textgauge.stats.resampling import Units

REPEATED_SPAN = Flag("repeated_span", "a span is listed twice", "it counts once.")


@dataclass(frozen=True, kw_only=True)
class PooledMetric(TallyMetric):
    """A row holds a pair of a gold and a predicted type for each token or entity of the example."""

    folding = Counting

    types: tuple[Label, ...] | None = state(None)
    gold_types: frozenset[Label] = state(frozenset())

    @property
    def known(self) -> tuple[Label, ...]:
        return self.types or ()

    @abstractmethod
    def credit(self, pairs: Pairs) -> Array:
        """What each pair earns, from 0 to 1."""

    @abstractmethod
    def numbers(self, totals: Floats, undefined: float) -> Numbers:
        """From the columns of `totals`. `undefined` is what a 0/0 gives."""

    def totals(self, values: Array, units: Units) -> Floats:
        """For each unit: the credit, the predicted, the gold, and those that have a partner."""
        pairs, owners, counts = Pairs.by_unit(values, len(self.known), units)
        columns = (self.credit(pairs), pairs.predicted < pairs.classes, pairs.gold < pairs.classes, pairs.both)
        times = 1.0 if counts is None else counts
        return np.column_stack([np.bincount(owners, each * times, units.count) for each in columns]).astype(np.float64)

    def weigher(self, values: Array, units: Units) -> Weigher:
        totals = self.totals(values, units)
        return lambda weights: self.numbers(weights @ totals, 0)

    def each(self, values: Array) -> Numbers:
        return self.numbers(self.totals(values, Units(len(values))), np.nan)

    def details(self, values: Array) -> dict[str, Any]:
        pairs, counts = Pairs.distinct(values, len(self.known))
        return {
            "per_type": credited_table(self.known, pairs, counts, self.credit(pairs)),
            "confusion": confusion_table(self.known, pairs, counts),
        }

    def unknown_types(self, owners: Indices, predicted: Indices, noun: str) -> dict[Flag, Indices]:
        """Flag the examples that predict a type which no reference has."""
        strange = np.array([each not in self.gold_types for each in self.known], dtype=np.bool_)
        if self.alone or not strange.any():
            return {}
        names = named([each for each in self.known if each not in self.gold_types])
        flag = Flag("unknown_label", f"a {noun} that no reference has ({names}) is predicted", "check its spelling.")
        return {flag: np.unique(owners[strange[predicted]])}

    def counts_and_steps(self, values: Array, unit: str) -> tuple[list[Count], list[Step]]:
        """The sum of one example, up to its precision and recall."""
        credit, ours, theirs, _ = self.totals(values, Units(1))[0].tolist()
        sides = {"precision": ("predicted", ours), "recall": ("gold", theirs)}
        steps = [
            Step(name, f"credit / {side}", f"{figure(credit)} / {figure(size)}", credit / size if size else None)
            for name, (side, size) in sides.items()
        ]
        return [Count(unit, credit, ours, theirs)], steps
