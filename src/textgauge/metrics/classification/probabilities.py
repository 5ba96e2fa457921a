"""What the probability metrics share: their input, and the way from its columns to classes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import Against, Listing, RawExplanation, Step
from textgauge.core.fitting import Fitting, Sampling
from textgauge.core.metric import Metric
from textgauge.core.options import option, state
from textgauge.core.rows import Flag
from textgauge.core.traits import Traits
from textgauge.data.cells import as_number, spelled_structure
from textgauge.errors import ExampleError, InputError, counted, shown
from textgauge.grouping import positions_of
from textgauge.messages import with_options
from textgauge.metrics.classification.base import in_data, is_binary, resolve_label_options
from textgauge.metrics.classification.labels import label_from_cell, single_labels
from textgauge.metrics.coded import Coded, Label, named, stripped, unify_labels

ENOUGH_TO_TELL = 30
_SHAPES = "give every example alike: the positive class's probability, a list by class, or {label: probability}."

_SUM_TOLERANCE = 1e-3
UNNORMALISED = Flag(
    "unnormalised_probabilities", "the probabilities do not add up to 1", "they are scored as given, not rescaled."
)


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
            index = next(
                i
                for i, reference in enumerate(references)
                if is_collection(reference) or isinstance(reference, Mapping)
            )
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
    columns = positions_of(map(stripped, names))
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


def _refuse_swapped(gold: Coded) -> None:
    if all(not isinstance(label, str) and 0 <= label <= 1 for label in gold.labels):
        for code, label in enumerate(gold.labels):
            if 0 < label < 1:
                cause = f"{label} looks like a probability, where a label belongs."
                gold.refuse(code, cause, "give the probabilities first, and then the right labels.")


def _doubt_of_order(given: Probabilities, classes: tuple[Label, ...]) -> str:
    """A warning if the examples that each column tops are mostly of another class than the one assumed."""
    if len(given.table) < ENOUGH_TO_TELL:
        return ""
    size = len(classes)
    cells, counts = np.unique(given.table.argmax(axis=1) * size + given.gold.under(classes), return_counts=True)
    columns, gold = np.divmod(cells, size)
    mostly = 4 * counts > 3 * np.bincount(columns, counts)[columns]
    columns, gold = columns[mostly].tolist(), gold[mostly].tolist()
    if len(set(gold)) < max(len(gold), size) or gold == columns:
        return ""
    return (
        f"the probabilities are taken to be of {named(classes)}, in that order, but they fit "
        f"{named([classes[code] for code in gold])} far better; give their order in labels."
    )


def _is_lower_for(label: Label | None, given: Probabilities) -> bool:
    """Whether enough examples show that the one probability is lower, on average, where this is the gold label."""
    has_label = np.array([gold == label for gold in given.gold.labels])[given.gold.codes]
    return len(has_label) >= ENOUGH_TO_TELL and bool(given.table[has_label].mean() < given.table[~has_label].mean())


@dataclass(frozen=True, kw_only=True)
class ProbabilityMetric(Metric):
    traits: ClassVar[Traits] = Traits(PROBABILITIES)

    positive: int | float | str | None = option(
        None, "With two classes, or one probability an example: the positive class. Otherwise the last."
    )
    labels: tuple[int | float | str, ...] | None = option(
        None, "The class of each probability in a list. Otherwise 0, 1, ..., or the references' labels, sorted."
    )
    # With one probability an example these are (None, positive): None is every other class.
    classes: tuple[Label | None, ...] = state(())
    guess: str = state("")  # what `fit` had to assume, as a warning

    def __post_init__(self) -> None:
        resolve_label_options(self)
        super().__post_init__()

    def fitted(self, examples: Examples) -> Self:
        if self.classes:
            return self
        given = PROBABILITIES.of(examples)
        found = sorted(set(given.gold.labels))
        labels = self.labels and in_data(self.labels, found, self.name)
        if given.names is None and given.table.shape[1] == 1:
            _refuse_swapped(given.gold)
            fitted = self._for_one_column(list(labels or found))
            if fitted.guess and labels is None and _is_lower_for(fitted.positive, given):
                cause = f"the probabilities are lower for {fitted.positive!r}, so they may be those of {found[0]!r}."
                raise InputError(cause, place=self.name, fix=with_options("name their class with {positive=LABEL}."))
            return fitted
        classes = self._column_classes(given, found, labels)
        guess = _doubt_of_order(given, classes) if given.names is None and labels is None else ""
        if guess and classes != tuple(range(len(classes))):  # numbered columns are a convention; sorted ones a guess
            raise InputError(guess, place=self.name, fix=with_options("name the class of each with {labels=[...]}."))
        fitted = replace(self, classes=classes, labels=labels, guess=guess)
        if self.positive is None:
            return replace(fitted, positive=classes[1] if len(classes) == 2 else None)
        (positive,) = in_data([self.positive], classes, self.name)
        if positive not in classes:
            fix = f"choose from {named(classes)}."
            cause = with_options("{positive} is not one of the labels.", positive=shown(positive))
            raise InputError(cause, place=self.name, fix=fix)
        return replace(fitted, positive=positive)

    def fitting(self) -> Fitting:
        return Sampling(self.traits.kind)

    def _for_one_column(self, found: list[Label]) -> Self:
        guess = ""
        if self.positive is not None or is_binary(set(found)):
            (positive,) = in_data([1 if self.positive is None else self.positive], found, self.name)
        else:
            positive = found[-1]
            guess = with_options(
                "each probability is taken to be that of {}; if it is not, add {positive=LABEL}.", repr(positive)
            )
        if (guess and len(found) != 2) or (positive not in found and len(found) > 1):
            cause = f"there is one probability an example, and it is not clear of which of {named(found)}."
            fix = with_options("name one of them with {positive=LABEL}, or give a probability for each class.")
            raise InputError(cause, place=self.name, fix=fix)
        return replace(self, classes=(None, positive), positive=positive, guess=guess)

    def _column_classes(
        self, given: Probabilities, found: list[Label], labels: tuple[Label, ...] | None
    ) -> tuple[Label, ...]:
        if given.names is not None:  # a mapping may leave out the classes whose probability is 0
            own = self._named_classes(given)
            if not set(own) & set(found):
                fix = f"use the references' labels as keys: {named(found)}."
                raise InputError(f"no reference is one of {named(own)}.", place="predictions", fix=fix)
            return tuple(sorted({*own, *found, *(labels or ())}))
        width = given.table.shape[1]
        numbered = all(isinstance(label, int) and 0 <= label < width for label in found)
        classes = labels or tuple(range(width) if numbered else found)
        if len(classes) != width:
            cause = f"each example has {width} probabilities, for {counted(len(classes), 'label')} ({named(classes)})."
            fix = with_options("name the class of each with {labels=[...]}, or give {{label: probability}}.")
            raise InputError(cause, place=self.name, fix=fix)
        return classes

    def _named_classes(self, given: Probabilities) -> tuple[Label, ...]:
        names = [name.item() if isinstance(name, np.generic) else name for name in given.names or ()]
        classes = in_data(names, given.gold.labels, "predictions")
        if len(classes) < len(names):
            cause = f"the keys {named(names)} name one class twice."
            raise InputError(cause, place="predictions", fix="use one type for the labels throughout.")
        return classes

    def aligned(self, examples: Examples) -> tuple[Floats, Indices, dict[Flag, Indices]]:
        """A column of probabilities for each of `classes`, each example's gold column, and the flags."""
        given, size = PROBABILITIES.of(examples), len(self.classes)
        table, single = given.table, self.classes[0] is None
        if given.names is not None and not single and set(own := self._named_classes(given)) <= set(self.classes):
            table = np.zeros((len(examples), size))
            table[:, [self.classes.index(label) for label in own]] = given.table
        elif given.names is not None or table.shape[1] != size - single:
            cause = "these probabilities are of other classes than those that it was fitted to."
            raise InputError(cause, place=self.name, fix="give every system and chunk the same classes.")
        if single:
            is_positive = np.array([label == self.positive for label in given.gold.labels], dtype=np.intp)
            return np.hstack([1 - table, table]), is_positive[given.gold.codes], {}
        for code, label in enumerate(given.gold.labels):
            if label not in self.classes:
                cause = f"{shown(label)} has no probability; they are for {named(self.classes)}."
                given.gold.refuse(code, cause, "list every class in labels, in the order of the probabilities.")
        unnormalised = np.flatnonzero(np.abs(table.sum(axis=1) - 1) > _SUM_TOLERANCE)
        return table, given.gold.under(self.classes), {UNNORMALISED: unnormalised}

    def cautions(self, values: Any) -> list[str]:
        return [self.guess] if self.guess else []

    def explanation_with(self, example: Examples, step: Step) -> RawExplanation:
        table, (gold,), _ = self.aligned(example)
        names = [f"not {self.positive}" if label is None else label for label in self.classes]
        rows = [(names[k], float(table[0, k]), "gold" if k == gold else "") for k in np.argsort(-table[0]).tolist()]
        listing = Listing("Probabilities", ("class", "probability", "reference"), rows)
        against = Against(str(names[gold]), step.value, steps=[step], listings=[listing])
        return RawExplanation(f"{rows[0][0]} ({rows[0][1]:.4g})", step.value, references=[against])
