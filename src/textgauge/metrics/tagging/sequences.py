"""The input of sequence labelling: for each sentence a tag per token, or a list of spans."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.errors import ExampleError, counted, shown
from textgauge.metrics.coded import Coded, unify_labels
from textgauge.metrics.tagging.schemes import Tags, is_padding, padding_in
from textgauge.metrics.tagging.spans import GivenSpans, is_span

_IGNORED = -100  # the label that PyTorch's losses ignore


@dataclass(frozen=True)
class Sides:
    """Both are tags, or both are spans."""

    predicted: Any
    gold: Any
    padded: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # the examples whose padding was left out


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


def _tags_without_padding(predicted: Coded, gold: Coded) -> Sides:
    """A prediction has a tag for every position of its reference, or just for those that are no padding."""
    assert predicted.sizes is not None
    assert gold.sizes is not None
    padding = padding_in(gold)
    is_full = predicted.sizes == gold.sizes
    real = gold.only(~padding)
    fits = is_full | (predicted.sizes == real.sizes)
    _refuse_unequal(predicted, replace(gold, sizes=np.where(fits, predicted.sizes, gold.sizes)))
    kept = np.ones(len(predicted.codes), np.bool_)
    kept[is_full[predicted.owners]] = ~padding[is_full[gold.owners]]
    return Sides(predicted.only(kept), real, np.unique(gold.owners[padding]))


def _spans_without_padding(predicted: GivenSpans, gold: GivenSpans) -> Sides:
    padding = padding_in(gold.types)
    places = set(gold.only(padding).places)
    kept = np.array([place not in places for place in predicted.places], dtype=np.bool_)
    return Sides(predicted.only(kept), gold.only(~padding), np.unique(gold.types.owners[padding]))


class SequenceInput(InputKind[Sides]):
    """Each side is `Coded` tags, or `GivenSpans`. Where the reference has padding, both sides are left out."""

    drops_padding: ClassVar[bool] = True
    name = "tags"
    prediction = "a list with a tag for each token, or a list of (start, end, type) spans"
    reference = "a list with a tag for each token, or a list of (start, end, type) spans"

    def read(self, examples: Examples) -> Sides:
        columns = {"predictions": examples.predictions, "references": examples.references or []}
        groups = {name: _groups(values, name) for name, values in columns.items()}
        first = next((group[0] for side in reversed(groups.values()) for group in side if group), None)
        if first is None or is_span(first):
            return self._spans(*(GivenSpans.of(*side) for side in groups.items()))
        return self._tags(*(Coded.nested(*side) for side in groups.items()))

    def _spans(self, predicted: GivenSpans, gold: GivenSpans) -> Sides:
        is_padded = self.drops_padding and any(map(is_padding, gold.types.labels))
        sides = _spans_without_padding(predicted, gold) if is_padded else Sides(predicted, gold)
        ours, theirs = unify_labels(sides.predicted.types, sides.gold.types)
        return Sides(replace(sides.predicted, types=ours), replace(sides.gold, types=theirs), sides.padded)

    def _tags(self, predicted: Coded, gold: Coded) -> Sides:
        is_padded = self.drops_padding and any(map(is_padding, gold.labels))
        sides = _tags_without_padding(predicted, gold) if is_padded else Sides(predicted, gold)
        predicted, gold = unify_labels(sides.predicted, sides.gold)
        _refuse_unequal(predicted, gold)
        if _IGNORED in gold.labels:
            cause = f"{_IGNORED} marks padding, and is not a tag."
            gold.refuse(gold.labels.index(_IGNORED), cause, "drop those positions from both sides.")
        return Sides(predicted, gold, sides.padded)

    def telling(self, examples: Examples) -> Indices:
        self.of(examples)  # which checks more for entities
        sides = (SEQUENCES if self.drops_padding else WITH_PADDING).of(examples)
        return np.concatenate([getattr(side, "types", side).firsts() for side in (sides.predicted, sides.gold)])

    def from_cell(self, cell: str, column: str) -> Any:
        return structure if isinstance(structure := spelled_structure(cell), list) else cell.split()


SEQUENCES = SequenceInput()


class PaddedSequenceInput(SequenceInput):
    """Padding is a tag like any other."""

    drops_padding = False


WITH_PADDING = PaddedSequenceInput()


class EntityInput(SequenceInput):
    """Each side is `Tags` that mark entities, or `GivenSpans`."""

    name = "entities"
    prediction = "a list of tags such as B-PER, I-PER and O, or a list of (start, end, type) spans"
    reference = "a list of tags such as B-PER, I-PER and O, or a list of (start, end, type) spans"

    def read(self, examples: Examples) -> Sides:
        sides = SEQUENCES.of(examples)
        if isinstance(sides.gold, GivenSpans):
            return sides
        return Sides(gold=Tags.of(sides.gold), predicted=Tags.of(sides.predicted), padded=sides.padded)


ENTITIES = EntityInput()
