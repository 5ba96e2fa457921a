"""The input of the probability metrics."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.data.cells import as_number, spelled_structure
from textgauge.errors import ExampleError, shown
from textgauge.metrics.classification.labels import label_from_cell, single_labels
from textgauge.metrics.coded import Coded, stripped, unify_labels

ENOUGH_TO_TELL = 30
_SHAPES = "give every example alike: the positive class's probability, a list by class, or {label: probability}."


@dataclass(frozen=True)
class Probabilities:
    table: Floats  # (examples, columns); a single column is that of the positive class
    names: list[Any] | None  # of the columns, where the predictions name them
    gold: Coded

    @property
    def may_be_confidence(self) -> bool:
        """Whether the one number an example could be the probability of whichever label was predicted."""
        return self.table.shape[1] == 1 and bool(self.table.min() >= 0.5)


class ProbabilityInput(InputKind[Probabilities]):
    name = "probabilities"
    prediction = "the positive class's probability, a list of probabilities by class, or {label: probability}"
    reference = "a label"

    def read(self, examples: Examples) -> Probabilities:
        references = examples.references or []
        if (gold := single_labels("references", references)) is None:
            index = next(i for i, each in enumerate(references) if is_collection(each) or isinstance(each, Mapping))
            fix = "give one label for each example; for multi-label, score each label's column by itself."
            raise ExampleError(f"{shown(references[index])} is not one label.", "references", index, fix=fix)
        rows, names = examples.predictions, None
        if all(isinstance(row, Mapping) for row in rows):
            names = list(dict.fromkeys(name for row in rows for name in row))
            rows = [[row.get(name, 0.0) for name in names] for row in rows]
        table = _table(rows)
        if names is not None:
            table, names = _one_column_per_label(table, names)
        return Probabilities(table, names, *unify_labels(gold))

    def cautions(self, examples: Examples) -> list[str]:
        given = self.of(examples)
        if not (given.may_be_confidence and len(examples) >= ENOUGH_TO_TELL and len(set(given.gold.labels)) > 1):
            return []
        return [
            "no probability is below 0.5. Each is read as that of the positive class; if it is the confidence in "
            "the predicted label, give 1 minus it where the other class was predicted."
        ]

    def telling(self, examples: Examples) -> Indices:
        given, firsts = self.of(examples), {}
        if given.names is not None:
            firsts = {name: i for i, row in reversed(list(enumerate(examples.predictions))) for name in row}
        return np.array([*given.gold.firsts(), *firsts.values(), given.table.min(axis=1).argmin()], dtype=np.intp)

    def from_cell(self, cell: str, column: str) -> Any:
        if column == "references":
            return label_from_cell(cell)
        if (number := as_number(cell)) is not None:
            return number
        if (structure := spelled_structure(cell)) is not None:
            return structure
        numbers = [_probability(piece) for piece in re.split(r",?\s+", cell.strip())]
        return numbers[0] if len(numbers) == 1 else numbers


PROBABILITIES = ProbabilityInput()


def _one_column_per_label(table: Floats, names: list[Any]) -> tuple[Floats, list[Any]]:
    """Keys that differ only in surrounding space, as the tokens "Yes" and " Yes" do, add up."""
    columns: dict[Any, list[int]] = {}
    for column, name in enumerate(names):
        columns.setdefault(stripped(name), []).append(column)
    if len(columns) < len(names):
        table = np.column_stack([table[:, alike].sum(axis=1) for alike in columns.values()])
        table = _table(np.where(np.isclose(table, 1), np.minimum(table, 1), table).tolist())
    return table, list(columns)


def _probability(cell: str) -> float | str:
    """A probability as spreadsheets write it (0.25, 0,25 or 25%), or else the text, to be refused in its place."""
    number = as_number(cell.removesuffix("%").replace(",", "."))  # no probability has thousands, so 1,000 is 1
    if number is None:
        return cell
    return number / 100 if cell.endswith("%") else number


def _table(rows: list[Any]) -> Floats:
    try:
        table = np.asarray(rows)
    except ValueError:
        table = np.empty(0, object)
    if table.dtype.kind not in "fiub" or table.ndim > 2 or not table.size:
        table = np.array(_checked_rows(rows), dtype=np.float64)
    table = table.astype(np.float64, copy=False).reshape(len(rows), -1)
    if (outside := ~((table >= 0) & (table <= 1))).any():
        index, item = np.argwhere(outside)[0].tolist()
        raise ExampleError(
            f"{table[index, item]} is not a probability from 0 to 1.",
            "predictions",
            index,
            item=item if table.shape[1] > 1 else None,
            fix="pass logits through a softmax or a sigmoid first, and log-probabilities through exp.",
        )
    return table


def _checked_rows(rows: list[Any]) -> list[list[Any]]:
    lists = [members(row) if is_collection(row) else [row] for row in rows]
    for index, row in enumerate(lists):
        if not row or not all(isinstance(number, Real) for number in row):
            raise ExampleError(f"{shown(rows[index])} is not probabilities.", "predictions", index, fix=_SHAPES)
        if len(row) != len(lists[0]):
            cause = f"there are {len(row)} probabilities here, but {len(lists[0])} in the first example."
            raise ExampleError(cause, "predictions", index, fix=_SHAPES)
    return lists
