"""The five ways to score entities, and what they share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Count, Listing, Match, RawExplanation, Step, figure
from textgauge.core.fitting import Fitting, Sampling
from textgauge.core.options import option
from textgauge.core.rows import Flag, Numbers, Rows, Weigher
from textgauge.core.traits import FRACTION, Traits
from textgauge.messages import with_options
from textgauge.metrics.confusion import (
    ClassTotals,
    Pairs,
    by_class,
    class_totals,
    listing,
    mean_over,
    row_by_row,
    small_class_cautions,
)
from textgauge.metrics.tagging.base import PADDING, REPEATED_SPAN, Display, PooledMetric
from textgauge.metrics.tagging.sequences import ALIASES, ENTITIES, Scheme, Tags, is_padding, padding_in
from textgauge.metrics.tagging.spans import NONE, GivenSpans, Pairing, Spans, pair
from textgauge.metrics.tallies import Counting, pack
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units

OUTCOMES = ("correct", "wrong_type", "wrong_boundary", "missed", "spurious")
PREDICTED_PADDING = Flag("predicted_padding", "padding is predicted for a real token", "it is read as O.")


def outcomes(pairs: Pairs) -> Indices:
    """Positions in OUTCOMES. A span with the wrong boundaries is wrong_boundary, whatever its type."""
    lacks = (pairs.gold == pairs.classes, pairs.predicted == pairs.classes)
    return np.select([*lacks, pairs.inexact, pairs.gold != pairs.predicted], [4, 3, 2, 1], 0)


@dataclass(frozen=True, kw_only=True)
class EntityMetric(PooledMetric):
    traits: ClassVar[Traits] = Traits(ENTITIES, FRACTION, {"precision": FRACTION, "recall": FRACTION})
    pairs_by_type: ClassVar[bool] = False
    folding = Counting

    scheme: Literal["auto", Scheme] = option(
        "auto", "The tagging scheme. auto takes the one that the references follow."
    )
    strict: bool = option(
        False, "Drop entities whose tags break the scheme, instead of reading them as conlleval does."
    )

    def __post_init__(self) -> None:
        if isinstance(self.scheme, str) and (name := self.scheme.upper()) != "AUTO":
            self._set_field("scheme", ALIASES.get(name, name))
        super().__post_init__()

    def fitting(self) -> Fitting:
        return Sampling(self.traits.kind)

    def fitted(self, examples: Examples) -> Self:
        if self.types is not None:
            return self
        sides, scheme = ENTITIES.of(examples), self.scheme
        if isinstance(sides.gold, GivenSpans):
            predicted, gold = set(sides.predicted.types.labels), set(sides.gold.types.labels)
        else:
            predicted, gold = set(sides.predicted.types) - {None}, set(sides.gold.types) - {None}
            scheme = (sides.gold.scheme() or sides.predicted.scheme() or "IOB2") if scheme == "auto" else scheme
        return replace(self, scheme=scheme, types=tuple(sorted(predicted | gold)), gold_types=frozenset(gold))

    def _spans(self, side: Tags | GivenSpans, column: str) -> tuple[Spans, Flag, Indices]:
        if isinstance(side, GivenSpans):
            spans, repeated = side.under(self.known)
            return spans, REPEATED_SPAN, repeated
        scheme = "IOB2" if self.scheme == "auto" else self.scheme
        if self.strict or column == "reference":
            side.refuse_foreign(scheme)
        spans, ill_formed = side.spans(self.known, scheme, self.strict)
        advice = with_options("they are read leniently, as conlleval reads them; {strict=true} drops those entities.")
        if self.strict:
            advice = with_options("{strict=true} drops those entities, which can raise the score as well as lower it.")
        return (
            spans,
            Flag(f"ill_formed_{column}", f"the {column}'s tags are ill-formed for {scheme}", advice),
            ill_formed,
        )

    def _entities(self, examples: Examples) -> tuple[Spans, Spans, dict[Flag, Indices]]:
        sides = ENTITIES.of(examples)
        gold, gold_flag, in_gold = self._spans(sides.gold, "reference")
        predicted, flag, where = self._spans(sides.predicted, "prediction")
        flags = {gold_flag: in_gold} | {flag: np.union1d(where, in_gold) if flag == gold_flag else where}
        flags[PADDING] = sides.padded
        if isinstance(sides.predicted, Tags) and any(map(is_padding, (tags := sides.predicted.coded).labels)):
            flags[PREDICTED_PADDING] = np.unique(tags.owners[padding_in(tags)])
        return predicted, gold, flags | self.unknown_types(predicted.owners, predicted.types, "type")

    @property
    def batch_key(self) -> Hashable:
        return EntityMetric, self.scheme, self.strict, self.types, self.gold_types, self.pairs_by_type

    def measure(self, examples: Examples, work: Work) -> Rows:
        predicted, gold, flags = self._entities(examples)
        pairing = pair(predicted, gold, len(self.known), self.pairs_by_type)
        return Rows(pack(pairing.owners, pairing.cells, len(examples)), flags=flags)

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        rows = {
            examples: jobs[0][0].measure(examples, work) for examples in dict.fromkeys(examples for _, examples in jobs)
        }
        return [rows[examples] for _, examples in jobs]

    def numbers(self, totals: Floats, undefined: float) -> Numbers:
        scores = ClassTotals(*totals[:, :3].T).scores(undefined=undefined)
        return {"value": scores.pop("f1"), **scores}

    def details(self, values: Array) -> dict[str, Any]:
        pairs, counts = Pairs.distinct(values, len(self.known))
        correct, *errors = np.bincount(outcomes(pairs), counts, len(OUTCOMES)).astype(int).tolist()
        _, predicted, support, _ = self.totals(values, Units(1))[0].astype(int).tolist()
        sizes = {"support": support, "predicted": predicted, "correct": correct}
        return sizes | {"errors": dict(zip(OUTCOMES[1:], errors, strict=True))} | super().details(values)

    def corpus_cautions(self, values: Array) -> list[str]:
        totals = class_totals(values, len(self.known))
        if not totals.present.any():
            return ["neither side has an entity, so precision, recall and F1 are 0/0, counted as 0."]
        causes = {"precision": (totals.predicted, "never predicted"), "recall": (totals.support, "in no reference")}
        return [
            f"{name} is 0/0 for {listing(self.known, empty, 'type', 'types')}, {cause}, and is counted as 0."
            for name, (bottom, cause) in causes.items()
            if (empty := (totals.present & (bottom == 0))[0]).any()
        ]

    def last_step(self, count: Count, values: Array) -> Step:
        credit, ours, theirs = count.matches, count.prediction_units, count.reference_units
        filled = f"2 × {figure(credit)} / ({figure(ours)} + {figure(theirs)})"
        return Step(
            "F1", "2 credit / (predicted + gold)", filled, 2 * credit / (ours + theirs) if ours + theirs else None
        )

    def explanation(self, example: Examples) -> RawExplanation:
        predicted, gold, _ = self._entities(example)
        pairing = pair(predicted, gold, len(self.known), self.pairs_by_type)
        values, sides = pack(pairing.owners, pairing.cells, 1), ENTITIES.of(example)
        ours, theirs = (
            Display.of(example, *chosen, self.known) for chosen in ((sides.predicted, predicted), (sides.gold, gold))
        )
        matches, table = self._described(pairing, ours, theirs)
        counts, steps = self.counts_and_steps(values, "entity")
        steps.append(self.last_step(counts[0], values))
        value = steps[-1].value
        against = Against(theirs.text, value, theirs.tokens, matches, counts, steps, [table])
        return RawExplanation(ours.text, value, ours.tokens, [against])

    def _described(self, pairing: Pairing, ours: Display, theirs: Display) -> tuple[list[Match], Listing]:
        pairs = Pairs(pairing.cells, len(self.known))
        columns = (pairing.predicted, pairing.gold, outcomes(pairs), self.credit(pairs).astype(float))
        matches, rows = [], []
        for mine, other, outcome, credit in zip(*(column.tolist() for column in columns), strict=True):
            kind = OUTCOMES[outcome].replace("_", " ")
            if credit:
                matches.append(Match(theirs.names[other], (ours.places[mine],), (theirs.places[other],), kind, credit))
            rows.append(
                (*("" if k == NONE else side.names[k] for side, k in ((ours, mine), (theirs, other))), kind, credit)
            )
        return matches, Listing("Entities", ("predicted", "gold", "outcome", "credit"), rows)


@dataclass(frozen=True, kw_only=True)
class EntityF1(EntityMetric):
    """The F1 of the entities whose boundaries and type are both right. This is conlleval's figure.

    Entities pair one to one: equal spans first, then greedily from the left. An overlap counts from 1% of the gold
    span. Every entity metric has the parts `per_type`, `confusion` and `errors`, which counts `wrong_type`,
    `wrong_boundary`, `missed` and `spurious` entities. A sentence without entities has no score of its own.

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

    >>> round(SpanF1().score([["B-LOC", "I-LOC"]], [["B-PER", "I-PER"]]).value, 4)
    1.0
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

    >>> round(PartialF1().score([["B-PER", "O"]], [["B-PER", "I-PER"]]).value, 4)
    0.5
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

    >>> round(TypeF1().score([["B-PER", "O"]], [["B-PER", "I-PER"]]).value, 4)
    1.0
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

    >>> round(ConllScore().score([["B-PER", "O", "O"]], [["B-PER", "O", "B-LOC"]]).value, 4)
    0.5
    """

    name = "conll_score"
    folding = Counting

    def _means(self, totals: ClassTotals) -> Numbers:
        means = {name: mean_over(scores, totals.present) for name, scores in totals.scores().items()}
        return {"value": means.pop("f1"), **means}

    def weigher(self, values: Array, units: Units) -> Weigher:
        matrix = by_class(values, len(self.known), units)
        return lambda weights: {
            k: np.nan_to_num(mean) for k, mean in self._means(ClassTotals.of(weights @ matrix)).items()
        }

    def evidence(self, values: Array) -> Evidence:
        totals = class_totals(values, len(self.known))
        return totals.evidence(self.part or "f1", totals.present[0])

    def each(self, values: Array) -> Numbers:
        return row_by_row(values, len(self.known), self._means)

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
