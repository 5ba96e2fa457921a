"""A column of labels or tags as integer codes. Checks then cost one look at each distinct label."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np

from textgauge.arrays import Indices, Mask
from textgauge.core.spec import Bare
from textgauge.data.cells import is_missing, spelled_number
from textgauge.errors import ExampleError, first_few, shown
from textgauge.kernels.codes import encode
from textgauge.text.normal_forms import normalized

Label: TypeAlias = str | int | float

_TRUTH = {"true": True, "false": False}
_NAMED = 5
_LARGEST = 1e100  # weighted kappa squares its labels


@dataclass(frozen=True, eq=False)
class Coded:
    column: str  # "predictions" or "references"
    codes: Indices
    labels: list[Any]  # by code; two codes may have one label
    list_sizes: Indices | None = None  # how many codes each example has; None: exactly one
    items: Indices | None = None  # after `only`: where in its example each code stood

    @classmethod
    def nested(cls, column: str, groups: Sequence[Any]) -> Self:
        """From a list of labels for each example."""
        sizes = np.fromiter(map(len, groups), np.intp, len(groups))
        flat: list[Any] = []
        for group in groups:
            flat += group
        try:
            return cls(column, *encode(flat), sizes)
        except TypeError:
            # Some label is unhashable. Uncoded, each is checked by itself, which finds its place.
            return cls(column, np.arange(len(flat)), flat, sizes)

    @property
    def sizes(self) -> Indices:
        assert self.list_sizes is not None, "each example has one label"
        return self.list_sizes

    @cached_property
    def owners(self) -> Indices:
        """The example of each code."""
        if self.list_sizes is None:
            return np.arange(len(self.codes))
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def places(self) -> Indices:
        """Where each code stands in the list that the user gave for its example."""
        if self.items is not None:
            return self.items
        return np.arange(len(self.codes)) - self.owners.searchsorted(self.owners)

    def only(self, kept: Mask) -> Self:
        """These lists without the other positions, nor the labels that only those had."""
        is_used = np.bincount(self.codes[kept], minlength=len(self.labels)) > 0
        return replace(
            self,
            codes=(np.cumsum(is_used) - 1)[self.codes[kept]],
            labels=list(compress(self.labels, is_used)),
            list_sizes=np.bincount(self.owners[kept], minlength=len(self.sizes)),
            items=self.places[kept],
        )

    def refuse(self, label: int, cause: str, fix: str) -> NoReturn:
        """Raise an error at the first place of the label with this code."""
        position = int(np.argmax(self.codes == label))
        index = int(self.owners[position])
        item = None if self.list_sizes is None else int(self.places[position])
        raise ExampleError(cause, self.column, index, item=item, fix=fix)

    def firsts(self) -> Indices:
        """The first example with each code, and the first with each number of codes."""
        firsts: Indices = self.owners[np.unique(self.codes, return_index=True)[1]]
        return firsts if self.list_sizes is None else np.union1d(firsts, np.unique(self.sizes, return_index=True)[1])

    def converted(self, convert: Callable[[Any], Any]) -> Self:
        return replace(self, labels=list(map(convert, self.labels)))

    def under(self, classes: Sequence[Label | None]) -> Indices:
        """The codes as positions in `classes`, which a fitted metric has frozen."""
        return self.positions(classes).take(self.codes)

    def positions(self, classes: Sequence[Label | None]) -> Indices:
        """The position of each of `labels` in `classes`."""
        positions = {label: position for position, label in enumerate(classes)}
        for code, label in enumerate(self.labels):
            if label not in positions:
                self.refuse(
                    code,
                    f"{shown(label)} was not in the data that this metric was fitted to.",
                    "fit the metric to the whole corpus, so that it knows every label.",
                )
        return np.array([positions[label] for label in self.labels], dtype=np.intp)


def stripped(label: Any) -> Any:
    """A label with its letters composed, and no space around it. One that is all space may stand for a space.

    >>> stripped(" cat\\n"), stripped(" "), stripped(3)
    ('cat', ' ', 3)
    """
    if not isinstance(label, str) or (core := normalized("NFC", label.strip())) in (label, ""):
        return label
    return Bare(core) if isinstance(label, Bare) else core


def unify_labels(*columns: Coded) -> list[Coded]:
    """The columns with plain labels of one type: all text, without surrounding space, or all numbers.

    Labels from text cells (`Bare`) have no type yet. They become numbers if every label is one. The references
    come last.
    """
    columns = tuple(column.converted(stripped) for column in columns)
    numeric = all(map(_reads_as_numbers, columns))
    if not numeric and _reads_as_numbers(gold := columns[-1]):
        columns = tuple(_spelled_as(gold, column) for column in columns)
    converted = [column.converted(lambda label: _as_python(label, numeric)) for column in columns]
    for column in converted:
        _refuse_non_labels(column)
    _refuse_mixed(converted)
    return converted


def _reads_as_numbers(column: Coded) -> bool:
    """Not where two spellings in one column would become one label: 1.1 and 1.10 are then codes.

    Among whole numbers, 1 and 1.0 are one spelling: pandas writes either, so joined files have both.
    """
    cells = {label.lower() for label in column.labels if isinstance(label, Bare) and label}
    numbers = set(map(_from_cell, cells))
    if not any("." in cell.removesuffix(".0") for cell in cells):
        cells = {cell.removesuffix(".0") for cell in cells}
    has_text = any(isinstance(label, str) and not isinstance(label, Bare) for label in column.labels)
    return None not in numbers and len(numbers) == len(cells) and not has_text


def _spelled_as(gold: Coded, column: Coded) -> Coded:
    """One "n/a" among predicted numbers makes all the labels text. Even so, 1.0 is the gold's 1."""
    cells = sorted((label for label in gold.labels if isinstance(label, Bare) and label), reverse=True)
    spellings = {_from_cell(label): label for label in cells}
    return column.converted(lambda x: spellings.get(_from_cell(x), x) if isinstance(x, Bare) else x)


def _from_cell(cell: str) -> Label | None:
    return _TRUTH.get(cell.lower(), spelled_number(cell))


def _as_python(label: Any, numeric: bool) -> Any:
    if isinstance(label, Bare):
        label = _from_cell(label) if numeric else str(label)
    elif isinstance(label, np.generic) or getattr(label, "ndim", None) == 0:
        label = label.item()
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _refuse_non_labels(column: Coded) -> None:
    for code, label in enumerate(column.labels):
        if is_missing(label) or (column.column == "references" and isinstance(label, str) and not label):
            fix = (
                'give a system that made no prediction a label of its own, such as -1 or "none": it counts as wrong.'
                if column.column == "predictions"
                else "label this example, or leave it out."
            )
            column.refuse(code, "the label is missing.", fix)
        if not (isinstance(label, str) or (isinstance(label, int | float) and abs(label) < _LARGEST)):
            column.refuse(code, f"{shown(label)} is not a label.", "give a text, a number, or true or false.")


def _refuse_mixed(columns: Sequence[Coded]) -> None:
    # The references say which type is meant.
    first = next(((column, label) for column in reversed(columns) for label in column.labels), None)
    if first is None:
        return
    source, model = first
    for column in reversed(columns):
        for code, label in enumerate(column.labels):
            if isinstance(label, str) != isinstance(model, str):
                column.refuse(
                    code,
                    f"the labels mix types: {_typed(label)} here, but {_typed(model)} in the {source.column}.",
                    "use one type throughout, because a text never equals a number.",
                )


def _typed(label: Label) -> str:
    return f"{shown(label)} ({type(label).__name__})"


def spelled_label(given: Label, labels: Iterable[Label]) -> Label | None:
    """The label that an option's value stands for. A spec cannot tell 1 from "1", or true from "true"."""
    by_value: Mapping[Label, Label] = {label: label for label in labels}
    if given in by_value:
        return by_value[given]
    if isinstance(given, str):
        return None if (value := _from_cell(given)) is None else by_value.get(value)
    return next((label for label in by_value if isinstance(label, str) and _as_number(label) == given), None)


def _as_number(label: str) -> Label | None:
    return int(label) if label.isascii() and label.isdigit() else _from_cell(label)


def named(labels: Sequence[object]) -> str:
    """
    >>> named(["a", 2]), named(range(9))
    ("'a', 2", '0, 1, 2, 3, 4, ...')
    """
    return first_few((shown(label, 30) for label in labels), _NAMED)
