"""The input of the label metrics: one label an example, or several."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, Self

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.spec import Bare
from textgauge.data.cells import spelled_number, spelled_structure
from textgauge.errors import ExampleError, shown
from textgauge.kernels.codes import encode
from textgauge.kernels.survey import with_markers
from textgauge.metrics.coded import Coded, unify_labels
from textgauge.text.normal_forms import loose_form

Layout = Literal["single", "sets", "indicators"]

_SAMPLE = 100
_NO_ANSWER = "(no answer)"
_FOR_PROBABILITIES = "score probabilities with log_loss, roc_auc, average_precision, brier or ece."


@dataclass(frozen=True)
class Labels:
    predicted: Coded
    gold: Coded
    layout: Layout

    def as_sets(self) -> Self:
        """Rows of 0 and 1 as the positions of their ones."""
        return type(self)(_positions(self.predicted), _positions(self.gold), "sets")


def _positions(column: Coded) -> Coded:
    ones = np.array(column.labels, dtype=np.bool_)[column.codes].reshape(len(column.sizes), -1)
    return Coded(column.column, np.nonzero(ones)[1], list(range(ones.shape[1])), ones.sum(axis=1))


@lru_cache(maxsize=4096)
def _cell_label(cell: str) -> Bare:
    return Bare(cell.strip())


def label_from_cell(cell: str) -> Any:
    """A list of labels, or one label whose type the other cells decide."""
    structure = spelled_structure(cell) if "[" in cell or "{" in cell else None
    return _cell_label(cell) if structure is None else structure


def single_labels(column: str, values: list[Any]) -> Coded | None:
    """None if some example has several."""
    try:
        coded = Coded(column, *encode(values))
    except TypeError:
        return None
    return None if any(map(is_collection, coded.labels)) else coded


def _predicted(examples: Examples) -> Coded | None:
    return examples.remembered(_predicted, lambda: single_labels("predictions", examples.predictions))


class LabelInput(InputKind[Labels]):
    name = "label"
    prediction = "a label; for multi-label, a list of labels or a row of 0 and 1"
    reference = "a label; for multi-label, a list of labels or a row of 0 and 1"
    takes_replies = True

    def replies(self, examples: Examples) -> list[Any]:
        predicted = _predicted(examples)  # its few labels spare a look at every example
        return examples.predictions if predicted is None or with_markers(predicted.labels) else []

    def with_answer(self, prediction: Any, answer: str | None) -> Any:
        return label_from_cell(answer or _NO_ANSWER)

    def read(self, examples: Examples) -> Labels:
        columns = {"predictions": examples.predictions, "references": examples.references or []}
        predicted, gold = _predicted(examples), single_labels("references", columns["references"])
        if bool(predicted) != bool(gold) and not isinstance((predicted or gold).labels[0], Bare):  # type: ignore[union-attr]
            predicted, gold = (single_labels(name, _unwrapped(column)) for name, column in columns.items())
        if predicted and gold:
            predicted, gold = unify_labels(predicted, gold)
            layout: Layout = "single"
        else:
            _refuse_mixed_shapes(columns)
            predicted, gold = unify_labels(*(Coded.nested(name, _groups(column)) for name, column in columns.items()))
            ordered = not any(isinstance(group, set | frozenset) for column in columns.values() for group in column)
            layout = _layout_of_lists(predicted, gold) if ordered else "sets"
        _refuse_probabilities(predicted, gold)
        if layout == "sets":
            _refuse_sequences(predicted, gold)
        return Labels(predicted, gold, layout)

    def cautions(self, examples: Examples) -> list[str]:
        labels = self.of(examples)
        texts = sorted({label for label in (*labels.gold.labels, *labels.predicted.labels) if isinstance(label, str)})
        return [*islice(_look_alikes(texts), 1), *islice(_joined_labels(texts), 1)]

    def telling(self, examples: Examples) -> Indices:
        labels = self.of(examples)
        views = [labels, labels.as_sets()] if labels.layout == "indicators" else [labels]
        return np.concatenate([side.firsts() for view in views for side in (view.predicted, view.gold)])

    def from_cell(self, cell: str, column: str) -> Any:
        return label_from_cell(cell)


LABELS = LabelInput()


def _look_alikes(labels: list[str]) -> Iterator[str]:
    first: dict[object, str] = {}
    for label in labels:
        number = spelled_number(loose_form(label))
        if (other := first.setdefault(loose_form(label) if number is None else number, label)) != label:
            yield f"the labels {other!a} and {label!a} are different classes; spell them alike if they are one."


def _joined_labels(labels: list[str]) -> Iterator[str]:
    known = set(labels)
    for label in labels:
        if len(pieces := [piece.strip() for piece in re.split("[,;|]", label)]) > 1 and known.intersection(pieces):
            yield f"{shown(label)} is read as one label; if it is several, write it as a list: {pieces}."


def are_probabilities(examples: Examples) -> bool:
    """Whether the predictions are probabilities rather than labels, by the look of the first examples."""
    for ours, theirs in zip(examples.predictions[:_SAMPLE], examples.references or [], strict=False):
        if isinstance(ours, Mapping) or is_collection(ours):
            return not is_collection(theirs) and not (
                isinstance(ours, list) and all(isinstance(item, str) for item in ours)
            )
        number, gold = (spelled_number(side) if isinstance(side, Bare) else side for side in (ours, theirs))
        if isinstance(gold, float) and not gold.is_integer():
            return False
        if isinstance(number, float) and 0 < number < 1:
            return True
    return False


def _unwrapped(values: list[Any]) -> list[Any]:
    """A column of shape (n, 1), as Keras predicts, is n labels."""
    return (
        [value[0] for value in values]
        if all(isinstance(value, list) and len(value) == 1 for value in values)
        else values
    )


def _groups(values: list[Any]) -> list[Any]:
    return [([value] if value else []) if isinstance(value, Bare) else members(value) for value in values]


def _refuse_mixed_shapes(columns: Mapping[str, list[Any]]) -> None:
    several = any(map(is_collection, columns["references"]))
    for name, values in columns.items():
        for index, value in enumerate(values):
            if isinstance(value, Mapping) or (is_collection(value) and not several):
                cause = f"{shown(value)} is not one label."
                raise ExampleError(cause, name, index, fix=f"give the label that was chosen, or {_FOR_PROBABILITIES}")
            if several and not (is_collection(value) or isinstance(value, Bare)):
                fix = "for multi-label, give every example a list; an empty one means no label."
                raise ExampleError(
                    f"{shown(value)} is not a list, but other examples have lists.", name, index, fix=fix
                )


def _layout_of_lists(predicted: Coded, gold: Coded) -> Layout:
    """Whether these are rows of 0 and 1. Rows that repeat a value cannot be label lists, so must be sound."""
    width = int(gold.sizes[0])
    if not {*predicted.labels, *gold.labels} <= {0, 1}:
        return "sets"
    for column in (gold, predicted):
        if (column.sizes != width).any():
            if max(gold.sizes.max(), predicted.sizes.max()) <= 2:
                return "sets"
            index = int(np.argmax(column.sizes != width))
            cause = f"this row of 0 and 1 has {column.sizes[index]} entries, but the first reference has {width}."
            raise ExampleError(cause, column.column, index, fix="give every row one entry for each class.")
    if width == 0:
        return "sets"
    return "single" if width == 1 else "indicators"


def _refuse_sequences(predicted: Coded, gold: Coded) -> None:
    """Lists in which the position means something would lose it as sets."""
    for rows, other in ((gold, predicted), (predicted, gold)):
        if set(rows.labels) <= {0, 1} and rows.sizes.min() == rows.sizes.max() > 2:
            for code, label in enumerate(other.labels):
                if label not in (0, 1):
                    cause = f"{shown(label)} is here, but the {rows.column} are rows of 0 and 1."
                    other.refuse(code, cause, "give rows of 0 and 1 on both sides, or lists of labels on both.")
    if np.array_equal(predicted.sizes, gold.sizes):
        _, first, counts = np.unique(gold.owners * len(gold.labels) + gold.codes, return_index=True, return_counts=True)
        if (counts > 1).any():
            position = first[np.argmax(counts > 1)]
            cause = f"{shown(gold.labels[gold.codes[position]])} is here more than once, so these look like tags."
            fix = "for a tag on each token, use entity_f1 or tag_accuracy; for multi-label, list each label once."
            raise ExampleError(cause, gold.column, int(gold.owners[position]), fix=fix)


def _refuse_probabilities(predicted: Coded, gold: Coded) -> None:
    def number(label: Any) -> Any:
        return spelled_number(label) if isinstance(label, str) else label

    if all(isinstance(number(label), int) for label in gold.labels):
        for code, label in enumerate(map(number, predicted.labels)):
            if isinstance(label, float) and 0 < label < 1:
                cause = f"{label} looks like a probability, where a label belongs."
                predicted.refuse(code, cause, f"apply your threshold first, or {_FOR_PROBABILITIES}")
