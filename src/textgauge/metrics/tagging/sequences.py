"""The input of sequence labelling: for each sentence a tag per token, or a list of spans."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.errors import ExampleError, counted, shown
from textgauge.metrics.coded import Coded, unify_labels
from textgauge.metrics.tagging.schemes import Tags
from textgauge.metrics.tagging.spans import GivenSpans, is_span

_PADDING = -100  # the label that PyTorch's losses ignore


@dataclass(frozen=True)
class Sides:
    """Both are tags, or both are spans."""

    predicted: Any
    gold: Any


def _groups(values: list[Any], column: str) -> list[Any]:
    if set(map(type, values)) <= {list, tuple}:
        return values
    for index, value in enumerate(values):
        if not is_collection(value):
            cause = "the tags are missing." if is_missing(value) else f"{shown(value)} is not a list of tags or spans."
            fix = 'give a list for each sentence, as in [["B-PER", "O"], ["O"]]; for a single sentence, [tags].'
            raise ExampleError(cause, column, index, fix=fix)
    return list(map(members, values))


def _refuse_unequal(predicted: Coded, gold: Coded) -> None:
    assert predicted.sizes is not None
    assert gold.sizes is not None
    if (unequal := np.flatnonzero(predicted.sizes != gold.sizes)).size:
        index = int(unequal[0])
        more = f" So it is in {counted(len(unequal) - 1, 'more sentence')}." if len(unequal) > 1 else ""
        raise ExampleError(
            f"this sentence has {counted(predicted.sizes[index], 'tag')}, but its reference has {gold.sizes[index]}."
            + more,
            "predictions",
            index,
            fix="give one tag for each token of the reference; if the tokens differ, score character spans.",
        )


class SequenceInput(InputKind[Sides]):
    """Each side is `Coded` tags, or `GivenSpans`."""

    name = "tags"
    prediction = "a list with a tag for each token, or a list of (start, end, type) spans"
    reference = "a list with a tag for each token, or a list of (start, end, type) spans"

    def read(self, examples: Examples) -> Sides:
        columns = {"predictions": examples.predictions, "references": examples.references or []}
        groups = {name: _groups(values, name) for name, values in columns.items()}
        first = next((group[0] for side in reversed(groups.values()) for group in side if group), None)
        if first is None or is_span(first):
            spans = [GivenSpans.of(*side) for side in groups.items()]
            types = unify_labels(*(side.types for side in spans))
            return Sides(*(replace(side, types=settled) for side, settled in zip(spans, types, strict=True)))
        predicted, gold = unify_labels(*(Coded.nested(*side) for side in groups.items()))
        _refuse_unequal(predicted, gold)
        if _PADDING in gold.labels:
            cause = f"{_PADDING} marks padding, and is not a tag."
            gold.refuse(gold.labels.index(_PADDING), cause, "drop those positions from both sides.")
        return Sides(predicted, gold)

    def telling(self, examples: Examples) -> Indices:
        self.of(examples)  # which checks more for entities
        sides = SEQUENCES.of(examples)
        return np.concatenate([getattr(side, "types", side).firsts() for side in (sides.predicted, sides.gold)])

    def from_cell(self, cell: str, column: str) -> Any:
        return structure if isinstance(structure := spelled_structure(cell), list) else cell.split()


SEQUENCES = SequenceInput()


class EntityInput(SequenceInput):
    """Each side is `Tags` that mark entities, or `GivenSpans`."""

    name = "entities"
    prediction = "a list of tags such as B-PER, I-PER and O, or a list of (start, end, type) spans"
    reference = "a list of tags such as B-PER, I-PER and O, or a list of (start, end, type) spans"

    def read(self, examples: Examples) -> Sides:
        sides = SEQUENCES.of(examples)
        if isinstance(sides.gold, GivenSpans):
            return sides
        return Sides(gold=Tags.of(sides.gold), predicted=Tags.of(sides.predicted))


ENTITIES = EntityInput()
