"""What the sequence-labelling metrics share: rows of paired types, pooled under some rule of credit."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples
from textgauge.core.explanation import Count, Step, figure
from textgauge.core.options import state
from textgauge.core.rows import Flag, Numbers, Weigher
from textgauge.metrics.coded import Coded, Label, named
from textgauge.metrics.confusion import ClassTotals, Pairs, confusion_table, credited_table
from textgauge.metrics.tagging.sequences import Tags, is_padding
from textgauge.metrics.tagging.spans import GivenSpans, Spans
from textgauge.metrics.tallies import Counting, TallyMetric
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units
from textgauge.text.offsets import Span, Token, Traced

REPEATED_SPAN = Flag("repeated_span", "a span is listed twice", "it counts once.")
PADDING = Flag("padding", "the reference has padding, such as <PAD> or [CLS],", "those positions are left out.")


@dataclass(frozen=True, kw_only=True)
class PooledMetric(TallyMetric):
    """A row holds a pair of a gold and a predicted type for each token or entity of the example."""

    folding = Counting

    types: tuple[Label, ...] | None = state(None)
    gold_types: frozenset[Label] = state(frozenset())

    @property
    def known(self) -> tuple[Label, ...]:
        return self.types or ()

    def credit(self, pairs: Pairs) -> Array:
        """What each pair earns, from 0 to 1."""
        return pairs.correct

    @abstractmethod
    def numbers(self, totals: Floats, undefined: float) -> Numbers:
        """From the columns of `totals`. `undefined` is what a 0/0 gives."""

    def totals(self, values: Array, units: Units) -> Floats:
        """For each unit: the credit, the predicted, the gold, and those that have a partner."""
        pairs, owners, counts = Pairs.by_unit(values, len(self.known), units)
        columns = (self.credit(pairs), pairs.predicted < pairs.classes, pairs.gold < pairs.classes, pairs.both)
        times = 1.0 if counts is None else counts
        return np.column_stack([np.bincount(owners, column * times, units.count) for column in columns]).astype(
            np.float64
        )

    def weigher(self, values: Array, units: Units) -> Weigher:
        totals = self.totals(values, units)
        return lambda weights: self.numbers(weights @ totals, 0)

    def evidence(self, values: Array) -> Evidence:
        totals = ClassTotals(*self.totals(values, Units(1))[:, :3].T)
        return Evidence(float(totals.sizes(self.part or "f1")[0]))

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
        strange = np.array([entity_type not in self.gold_types for entity_type in self.known], dtype=np.bool_)
        if self.alone or not strange.any():
            return {}
        names = named([entity_type for entity_type in self.known if entity_type not in self.gold_types])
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


@dataclass(frozen=True)
class Display:
    text: str
    tokens: list[Token]
    places: list[Span]
    names: list[str]

    @classmethod
    def of(cls, example: Examples, side: Tags | Coded | GivenSpans, spans: Spans, types: Sequence[Label]) -> Self:
        """The example's input, if it has one, supplies the words or the text."""
        given = example.inputs[0] if example.inputs else None
        bounds = list(map(Span, spans.starts.tolist(), spans.ends.tolist()))
        names = [
            f"{types[code]} {start}:{end}" for code, (start, end) in zip(spans.types.tolist(), bounds, strict=True)
        ]
        if isinstance(side, GivenSpans):
            if isinstance(given, str) and all(end <= len(given) for _, end in bounds):
                return cls(given, [], bounds, _quoting(names, given, bounds))
            text = ", ".join(names)
            return cls(text, [], [token.span for token in Traced.of(text).locate(names)], names)
        coded = side.coded if isinstance(side, Tags) else side
        pieces = [str(coded.labels[code]) or '""' for code in coded.codes.tolist()]
        words = given.split() if isinstance(given, str) else members(given) if is_collection(given) else []
        if coded.items is not None and example.references and len(words) == len(example.references[0]):
            words = [words[place] for place, tag in enumerate(members(example.references[0])) if not is_padding(tag)]
        if len(words) == len(pieces):
            names = _quoting(names, list(map(str, words)), bounds)
            pieces = [f"{word}/{tag}" for word, tag in zip(words, pieces, strict=True)]
        text = " ".join(pieces)
        tokens = Traced.of(text).locate(pieces)
        return cls(text, tokens, [Span(tokens[start].start, tokens[end - 1].end) for start, end in bounds], names)


def _quoting(names: list[str], source: str | list[str], bounds: list[Span]) -> list[str]:
    glue = "" if isinstance(source, str) else " "
    return [f'{name} "{glue.join(source[start:end])}"' for name, (start, end) in zip(names, bounds, strict=True)]
