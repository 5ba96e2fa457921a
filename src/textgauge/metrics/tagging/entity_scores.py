"""The five ways to score entities."""

from dataclasses import dataclass

import numpy as np

from textgauge.arrays import Array
from textgauge.core.explanation import Count, Step, figure
from textgauge.core.rows import Numbers, Weigher
from textgauge.metrics.confusion import ClassTotals, Pairs, by_class, class_totals, mean_over, small_class_cautions
from textgauge.metrics.tagging.entities import EntityMetric
from textgauge.metrics.tallies import Counting, blocks, joined
from textgauge.stats.resampling import Units


@dataclass(frozen=True, kw_only=True)
class EntityF1(EntityMetric):
    """The F1 of the entities whose boundaries and type are both right. This is conlleval's figure.

    Formula: 2 correct / (predicted + gold), with the entities of all sentences and types pooled.
    Range: 0 to 1, higher is better. 0 when neither side has an entity.
    Blind to: near misses, which cost as much as an entity missed and one made up.
    Canonical scorer: conlleval and seqeval; nervaluate calls it strict.
    Reference: Tjong Kim Sang and Buchholz (2000), Introduction to the CoNLL-2000 Shared Task: Chunking.

    >>> EntityF1().score([["B-PER", "O", "B-LOC"]], [["B-PER", "I-PER", "B-LOC"]]).parts["errors"]
    {'wrong_type': 0, 'wrong_boundary': 1, 'missed': 0, 'spurious': 0}
    """

    name = "entity_f1"


@dataclass(frozen=True, kw_only=True)
class SpanF1(EntityMetric):
    """The F1 of the entities whose boundaries are right, whatever their type.

    Formula: as entity_f1, with every span that has a gold span's boundaries counted as correct.
    Range: 0 to 1, higher is better.
    Blind to: types.
    Canonical scorer: nervaluate, exact.
    """

    name = "span_f1"

    def credit(self, pairs: Pairs) -> Array:
        return pairs.both & ~pairs.inexact


@dataclass(frozen=True, kw_only=True)
class PartialF1(EntityMetric):
    """Like span_f1, with half credit for a span that only overlaps a gold one.

    Formula: 2 (right boundaries + overlaps / 2) / (predicted + gold). Spans are paired one to one, from the left.
    Range: 0 to 1, higher is better.
    Blind to: types, and how large an overlap is, from 1% of the gold span.
    Canonical scorer: nervaluate, partial.
    """

    name = "partial_f1"

    def credit(self, pairs: Pairs) -> Array:
        return pairs.both - pairs.inexact / 2


@dataclass(frozen=True, kw_only=True)
class TypeF1(EntityMetric):
    """The F1 of the entities that have the right type and overlap their gold span.

    Formula: as entity_f1, with any overlap of the same type counted as correct. Spans are paired one to one, from
    the left, so a prediction of the wrong type can use up a gold span.
    Range: 0 to 1, higher is better.
    Blind to: boundaries.
    Canonical scorer: nervaluate, ent_type.
    """

    name = "type_f1"
    pairs_by_type = True

    def credit(self, pairs: Pairs) -> Array:
        return np.equal(pairs.gold, pairs.predicted)


@dataclass(frozen=True, kw_only=True)
class ConllScore(EntityMetric):
    """The mean of the entity types' F1, so that a rare type counts as much as a common one.

    Formula: entity_f1 for each type that the references or the predictions have, averaged. The figure that
    conlleval itself prints is entity_f1, not this one.
    Range: 0 to 1, higher is better.
    Blind to: near misses, and how common each type is.
    Canonical scorer: seqeval's f1_score with average="macro".
    """

    name = "conll_score"
    folding = Counting

    def _means(self, totals: ClassTotals) -> Numbers:
        means = {name: mean_over(scores, totals.present) for name, scores in totals.scores().items()}
        return {"value": means.pop("f1"), **means}

    def weigher(self, values: Array, units: Units) -> Weigher:
        matrix = by_class(values, len(self.known), units)
        return lambda weights: {k: np.nan_to_num(x) for k, x in self._means(ClassTotals.of(weights @ matrix)).items()}

    def each(self, values: Array) -> Numbers:
        chunks = (values[block] for block in blocks(len(values), 3 * len(self.known)))
        return joined([self._means(ClassTotals.of(by_class(x, len(self.known), Units(len(x))))) for x in chunks])

    def corpus_cautions(self, values: Array) -> list[str]:
        totals = class_totals(values, len(self.known))
        small = small_class_cautions(self.known, totals.support[0], totals.present[0], "type", "types")
        return super().corpus_cautions(values) + small

    def counts_and_steps(self, values: Array, unit: str) -> tuple[list[Count], list[Step]]:
        counts, _ = super().counts_and_steps(values, unit)
        formula = "2 correct / (predicted + gold)"
        steps = [
            Step(f"F1 of {name}", formula, f"2 × {row['correct']} / ({row['predicted']} + {row['support']})", row["f1"])
            for name, row in self.details(values)["per_type"].items()
        ]
        return counts, steps

    def last_step(self, count: Count, values: Array) -> Step:
        scores = [row["f1"] for row in self.details(values)["per_type"].values()]
        filled = f"({' + '.join(map(figure, scores)) or 0}) / {len(scores)}"
        return Step(self.name, "the mean over types", filled, sum(scores) / len(scores) if scores else None)
