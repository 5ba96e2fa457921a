"""What the label metrics share: the set of classes, the rows, the report and the explanation of one example."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from textgauge.arrays import Array, Indices, Mask
from textgauge.core.base_metric import Work
from textgauge.core.columns import as_list, is_collection, members
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Count, Listing, RawExplanation, Step
from textgauge.core.fitting import Fitting, Sampling
from textgauge.core.folding.folding import Folding
from textgauge.core.metric import Metric
from textgauge.core.options import state
from textgauge.core.rows import Flag, Numbers, Rows
from textgauge.core.score import Score, check_whole
from textgauge.core.to_json import defined
from textgauge.core.traits import Traits
from textgauge.data.cells import spelled_number
from textgauge.errors import InputError, counted, shown
from textgauge.metrics.classification.labels import LABELS, Labels
from textgauge.metrics.coded import Label, named, spelled_label, stripped
from textgauge.metrics.confusion import ClassTable, Pairs, class_table, class_totals, confusion_table
from textgauge.metrics.tallies import Counting, TallyMetric, cells_of, pack


def resolve_label_options(metric: Metric) -> None:
    """True and False are labels too, but no option takes them for a number. They equal 1 and 0."""

    def plain(label: object) -> object:
        return int(label) if isinstance(label, bool | np.bool_) else stripped(label)

    if hasattr(metric, "positive"):
        metric._set_field("positive", plain(metric.positive))
    if is_collection(given := getattr(metric, "labels", None)):
        labels = sorted(given, key=str) if isinstance(given, set | frozenset) else members(given)
        if not labels or len({repr(stripped(label)) for label in labels}) < len(labels):
            cause = f"labels cannot be {shown(labels)}."
            raise InputError(cause, place=metric.name, fix="list at least one label, and each only once.")
        metric._set_field("labels", tuple(map(plain, labels)))


def is_binary(labels: set[Label]) -> bool:
    return labels <= {0, 1} or labels <= {"0", "1"}


def in_data(given: Iterable[Label], found: Iterable[Label], owner: str) -> tuple[Label, ...]:
    """An option's labels as the data spells them. One that the data lacks takes the type of the others."""
    known = list(found)

    def spelled(label: Label) -> Label:
        if (own := spelled_label(label, known)) is not None:
            return own
        if not known or isinstance(known[0], str):
            return str(label) if known else label
        if (number := spelled_number(label) if isinstance(label, str) else label) is None:
            fix = f"use the labels of the data: {named(sorted(known))}."
            raise InputError(f"{shown(label)} is text, but the labels are numbers.", place=owner, fix=fix)
        return number

    return tuple(dict.fromkeys(map(spelled, given)))


@dataclass(frozen=True, kw_only=True)
class LabelMetric(TallyMetric):
    """A row is the example's pair of a gold and a predicted class; for multi-label, a pair for each label."""

    traits: ClassVar[Traits] = Traits(LABELS)
    multi_label: ClassVar[bool] = True
    folding: ClassVar[type[Folding[Any]]] = Counting

    classes: tuple[Label, ...] = state(())
    gold_classes: frozenset[Label] = state(frozenset())
    layout: str | None = state(None)  # see `Layout`

    def __post_init__(self) -> None:
        resolve_label_options(self)
        super().__post_init__()

    def from_confusion(self, matrix: Any, labels: Any = None) -> Score:
        """The score of a confusion matrix with a row for each gold class. The labels default to 0, 1, ..."""
        return self.score(*confusion_examples(matrix, labels))

    def from_counts(self, *, tp: int, fp: int, fn: int, tn: int) -> Score:
        """The score of true and false positives and negatives. The positive class is 1."""
        tp, fp, fn, tn = (check_whole(n, name, 0) for name, n in {"tp": tp, "fp": fp, "fn": fn, "tn": tn}.items())
        return self.from_confusion([[tn, fp], [fn, tp]])

    def fitted(self, examples: Examples) -> Self:
        if self.layout is not None:
            return self
        layout = LABELS.of(examples).layout
        if layout != "single" and not self.multi_label:
            fix = "for multi-label, use accuracy, precision, recall or f1."
            raise InputError("it needs exactly one label for each example.", place=self.name, fix=fix)
        labels = replace(self, layout=layout)._labels(examples)
        found = {*labels.gold.labels, *labels.predicted.labels}
        fitted = replace(self, classes=tuple(sorted(found)), gold_classes=frozenset(labels.gold.labels), layout=layout)
        return fitted.with_options_resolved()

    def fitting(self) -> Fitting:
        return Sampling(self.traits.kind)

    def with_options_resolved(self) -> Self:
        """This metric, which knows its classes, with the options that depend on them decided."""
        return self

    def mask(self, labels: Iterable[Label]) -> Mask:
        """Which of the classes are among `labels`."""
        wanted = set(labels)
        return np.array([label in wanted for label in self.classes], dtype=np.bool_)

    def _labels(self, examples: Examples) -> Labels:
        labels = LABELS.of(examples)
        if labels.layout == self.layout == "indicators":
            return labels.as_sets()
        # A chunk's lists of labels may happen to look like rows of 0 and 1.
        if labels.layout != self.layout and not (self.layout == "sets" and labels.gold.list_sizes is not None):
            cause = "these labels are laid out otherwise than those that it was fitted to."
            raise InputError(cause, place=self.name, fix="give one label, or a list of them, in every chunk alike.")
        return labels

    @property
    def batch_key(self) -> Hashable:
        return LabelMetric, self.classes, self.gold_classes, self.layout

    def measure(self, examples: Examples, work: Work) -> Rows:
        return self.measure_together([(self, examples)], work)[0]

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        rows = {examples: jobs[0][0]._rows(examples) for examples in dict.fromkeys(examples for _, examples in jobs)}
        return [metric.own_rows(rows[examples]) for metric, examples in jobs]

    def own_rows(self, rows: Rows) -> Rows:
        return rows

    def _rows(self, examples: Examples) -> Rows:
        labels, size = self._labels(examples), len(self.classes)
        gold, predicted = labels.gold.under(self.classes), labels.predicted.under(self.classes)
        flags = {}
        if not self.alone and (unknown := sorted(set(self.classes) - self.gold_classes)):
            problem = f"a label that no reference has ({named(unknown)}) is predicted"
            flag = Flag("unknown_label", problem, "it counts as wrong, and as a class of its own in a macro average.")
            flags[flag] = np.unique(labels.predicted.owners[self.mask(unknown)[predicted]])
        if self.layout == "single":
            return Rows(Pairs.cell(gold, predicted, size)[:, None], flags=flags)
        ours, theirs = labels.predicted.owners * size + predicted, labels.gold.owners * size + gold
        either = np.union1d(ours, theirs)
        owners, classes = np.divmod(either, max(size, 1))
        gold, predicted = (np.where(np.isin(either, side), classes, size) for side in (theirs, ours))
        return Rows(pack(owners, Pairs.cell(gold, predicted, size), len(examples)), flags=flags)

    def pairs(self, values: Array) -> Pairs:
        return Pairs(cells_of(values), len(self.classes))

    def each(self, values: Array) -> Numbers:
        return {name: np.full(len(values), np.nan) for name in ("value", *self.selectable_parts)}

    def class_scores(self, values: Array) -> ClassTable:
        totals = class_totals(values, len(self.classes))
        return class_table(self.classes, totals, totals.scores(), totals.present[0])

    def details(self, values: Array) -> dict[str, Any]:
        details: dict[str, Any] = {"per_class": self.class_scores(values)}
        if self.layout == "single":
            details["confusion"] = confusion_table(self.classes, *Pairs.distinct(values, len(self.classes)))
        return details

    @abstractmethod
    def steps(self, outcomes: dict[str, list[Label]], value: float | None) -> list[Step]:
        """How one example, with these labels "correct", "false" and "missed", gets `value`."""

    def explanation(self, example: Examples) -> RawExplanation:
        values = self._rows(example).values
        pairs = self.pairs(values)

        def labels(codes: Indices) -> list[Label]:
            return [self.classes[code] for code in codes.tolist() if code < len(self.classes)]

        outcomes = {
            "correct": labels(pairs.gold[pairs.correct]),
            "false": labels(pairs.predicted[~pairs.correct]),
            "missed": labels(pairs.gold[~pairs.correct]),
        }
        ours, theirs = labels(pairs.predicted), labels(pairs.gold)
        value = defined(self.each(values)["value"][0])
        table = [(label, outcome) for outcome, outcome_labels in outcomes.items() for label in outcome_labels]
        against = Against(
            ", ".join(map(str, theirs)),
            value,
            counts=[Count("label", len(outcomes["correct"]), len(ours), len(theirs))],
            steps=self.steps(outcomes, value),
            listings=[Listing("Labels", ("label", "outcome"), table)],
        )
        return RawExplanation(", ".join(map(str, ours)), value, references=[against])


# Each counted example becomes a row, so that intervals and tests work as for any other input.
_MOST_EXAMPLES = 50_000_000


def confusion_examples(matrix: Any, labels: Any = None) -> tuple[list[Any], list[Any]]:
    """The predictions and references of a matrix with a row for each gold class.

    >>> confusion_examples([[1, 2], [0, 1]], ["no", "yes"])
    (['no', 'yes', 'yes', 'yes'], ['no', 'no', 'no', 'yes'])
    """
    counts = _checked(matrix)
    size = len(counts)
    names = list(range(size)) if labels is None else as_list(labels, "labels")
    if len(names) != size or len(set(map(repr, names))) != size:
        cause = f"a matrix of {counted(size, 'class', 'classes')} needs as many different labels."
        raise InputError(cause, place="labels", fix="name each row once, in order.")
    column = np.fromiter(names, object, size)
    return np.repeat(np.tile(column, size), counts.ravel()).tolist(), np.repeat(column, counts.sum(axis=1)).tolist()


def _checked(matrix: Any) -> Any:
    try:
        counts = np.asarray(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        counts = np.empty(0)
    if counts.ndim != 2 or counts.shape[0] != counts.shape[1]:
        fix = "give a row for each gold class, and a column for each predicted class in the same order."
        raise InputError("this is not a square table of numbers.", place="matrix", fix=fix)
    if (bad := ~np.isfinite(counts) | (counts < 0) | (counts != np.floor(counts))).any():
        row, column = np.argwhere(bad)[0]
        fix = "give whole numbers from 0; shares do not say how many examples there were."
        raise InputError(f"{counts[row, column]:g} is not a count.", place=f"matrix[{row}][{column}]", fix=fix)
    if not 0 < counts.sum() <= _MOST_EXAMPLES:
        fix = f"give counts that add up to between 1 and {_MOST_EXAMPLES:,}."
        raise InputError(f"it counts {counts.sum():,.0f} examples.", place="matrix", fix=fix)
    return counts.astype(np.intp)
