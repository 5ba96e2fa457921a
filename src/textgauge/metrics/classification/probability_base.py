"""What the probability metrics share: the way from the columns of probabilities to classes."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Listing, RawExplanation, Step
from textgauge.core.fitting import Fitting, Sampling
from textgauge.core.metric import Metric
from textgauge.core.options import option, state
from textgauge.core.rows import Flag
from textgauge.core.traits import Traits
from textgauge.errors import InputError, counted, shown
from textgauge.messages import with_options
from textgauge.metrics.classification.base import in_data, is_binary, resolve_label_options
from textgauge.metrics.classification.probabilities import ENOUGH_TO_TELL, PROBABILITIES, Probabilities
from textgauge.metrics.coded import Coded, Label, named

_SUM_TOLERANCE = 1e-3
UNNORMALISED = Flag(
    "unnormalised_probabilities", "the probabilities do not add up to 1", "they are scored as given, not rescaled."
)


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
    has_label = np.array([own == label for own in given.gold.labels])[given.gold.codes]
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
