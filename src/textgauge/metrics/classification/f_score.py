"""Precision, recall and F, for one class or averaged over several."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from textgauge.arrays import Array, Mask
from textgauge.core.explanation import Step, figure
from textgauge.core.options import option
from textgauge.core.rows import Numbers, Weigher
from textgauge.core.traits import FRACTION, Traits
from textgauge.errors import InputError, shown
from textgauge.messages import with_options
from textgauge.metrics.classification.base import LabelMetric, in_data, is_binary
from textgauge.metrics.classification.labels import LABELS
from textgauge.metrics.coded import Label, named
from textgauge.metrics.confusion import (
    ClassTable,
    ClassTotals,
    by_class,
    class_table,
    class_totals,
    listing,
    mean_over,
    row_by_row,
    small_class_cautions,
)
from textgauge.metrics.tallies import Counting
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units


@dataclass(frozen=True, kw_only=True)
class _Averaged(LabelMetric):
    traits: ClassVar[Traits] = Traits(LABELS, FRACTION, dict.fromkeys(("precision", "recall", "f1"), FRACTION))
    folding = Counting

    average: Literal["auto", "binary", "macro", "micro", "weighted"] = option(
        "auto",
        "binary: the positive class alone; macro: the mean over classes; weighted: by their support; micro: their "
        "counts summed. auto is binary for 0/1 labels or a given positive, else macro.",
    )
    positive: int | float | str | None = option(None, "The class that average=binary scores against all the others.")
    labels: tuple[int | float | str, ...] | None = option(
        None, "The classes to average over; otherwise all that the references or the predictions have."
    )
    beta: float = option(1.0, "How many times more recall counts than precision in F.", low=0, high=1000)
    zero_division: Literal[0, 1, "nan"] = option(0, "What a 0/0 counts as; nan leaves that class out of the average.")

    def __post_init__(self) -> None:
        given: Any = self.zero_division
        if isinstance(given, float):
            self._set_field("zero_division", "nan" if np.isnan(given) else {0: 0, 1: 1}.get(given, given))  # type: ignore[call-overload]
        super().__post_init__()
        if self.positive is not None and self.average not in ("auto", "binary"):
            fix = "leave out one of them; to average over some classes, list them in labels."
            cause = with_options("positive has no meaning with {average}.", average=self.average)
            raise InputError(cause, place=self.name, fix=fix)

    def with_options_resolved(self) -> Self:
        labels = self.labels and in_data(self.labels, self.classes, self.name)
        if labels and self.classes and not (self.alone or set(labels) & set(self.classes)):
            fix = f"use the labels of the data: {named(self.classes)}."
            cause = with_options("none of {labels} occurs.", labels=shown(list(labels)))
            raise InputError(cause, place=self.name, fix=fix)
        classes = {*self.classes, *(labels or ())}
        average, positive = self.average, self.positive
        if average == "auto":
            average = "binary" if positive is not None or (self.layout == "single" and is_binary(classes)) else "macro"
        if average == "binary":
            positive = self._positive(classes)
            classes.add(positive)
        return replace(self, average=average, positive=positive, labels=labels, classes=tuple(sorted(classes)))

    def _positive(self, classes: set[Label]) -> Label:
        choose = f"choose from {named(sorted(classes))}."
        if self.positive is None and not is_binary(classes):
            fix = with_options("add {positive=LABEL}; {}", choose)
            cause = with_options("{average=binary} needs to know which class is positive.")
            raise InputError(cause, place=self.name, fix=fix)
        (positive,) = in_data([1 if self.positive is None else self.positive], classes, self.name)
        if positive not in classes and len(classes) > 1 and not self.alone:
            cause = with_options("{positive} is not one of the labels.", positive=shown(positive))
            raise InputError(cause, place=self.name, fix=choose)
        return positive

    @property
    def _measure(self) -> str:
        return self.part or self.name

    @property
    def _listed(self) -> tuple[Label, ...] | None:
        """The classes that the options name."""
        return (self.positive,) if self.positive is not None else self.labels

    @property
    def _chosen(self) -> Mask:
        return self.mask(self._listed or self.classes)

    @property
    def is_rate(self) -> bool:
        if self.layout != "single":
            return False
        if self.average == "binary":
            return self._measure != "f1"
        is_accuracy = self.average == "micro" or (self.average, self._measure) == ("weighted", "recall")
        return is_accuracy and self.labels is None

    def _standing(self, support: Array) -> Mask:
        """The classes that count although these rows lack them: the options or the columns of 0 and 1 name them.

        A class that a resample happens to miss is not among them, or a perfect system's interval would lie below 1.
        """
        columns = self.gold_classes if self.layout == "indicators" else ()
        return np.asarray(self.mask(self._listed or columns) & (support == 0))

    def _lacks_the_positive(self, totals: ClassTotals) -> bool:
        """Whether these rows are a slice with nothing to find and nothing found, which says nothing of the system."""
        chosen = self._chosen & self.mask(self.gold_classes)
        return self.average == "binary" and bool(chosen.any()) and not (chosen & totals.present[0]).any()

    def _numbers(self, totals: ClassTotals, included: Mask, undefined: float) -> Numbers:
        if self.average in ("binary", "micro"):
            numbers = ClassTotals(*((counts * included).sum(axis=1) for counts in totals)).scores(self.beta, undefined)
        else:
            weights = totals.support if self.average == "weighted" else None
            scores = totals.scores(self.beta, undefined)
            numbers = {name: mean_over(score, included, weights) for name, score in scores.items()}
        return {"value": numbers[self.name], **numbers}

    def weigher(self, values: Array, units: Units) -> Weigher:
        matrix, chosen = by_class(values, len(self.classes), units), self._chosen
        whole = ClassTotals.of(np.ones((1, units.count)) @ matrix)
        standing = self._standing(whole.support)
        undefined = np.nan if self.zero_division == 0 and self._lacks_the_positive(whole) else float(self.zero_division)

        def weigh(weights: Array) -> Numbers:
            totals = ClassTotals.of(weights @ matrix)
            return self._numbers(totals, chosen & (totals.present | standing), undefined)

        return weigh

    def each(self, values: Array) -> Numbers:
        if self.layout != "single":
            return self._alone(values)
        # An example's own score depends on three facts alone, so one example of each sort is enough.
        pairs, chosen = self.pairs(values), self._chosen
        sorts = 4 * pairs.correct + 2 * chosen[pairs.gold] + chosen[pairs.predicted]
        samples = np.zeros(8, np.intp)
        samples[sorts] = np.arange(len(values))
        return {name: numbers[sorts] for name, numbers in self._alone(values[samples]).items()}

    def _alone(self, values: Array) -> Numbers:
        chosen = self._chosen
        return row_by_row(
            values, len(self.classes), lambda totals: self._numbers(totals, chosen & totals.present, np.nan)
        )

    def _included(self, totals: ClassTotals) -> Mask:
        included: Mask = self._chosen & (totals.present | self._standing(totals.support))[0]
        return included

    def evidence(self, values: Array) -> Evidence:
        totals = class_totals(values, len(self.classes))
        if self.average == "macro":
            return totals.evidence(self._measure, self._included(totals), self.beta, float(self.zero_division))
        return Evidence(float(totals.sizes(self._measure, self.beta)[0, self._included(totals)].sum()))

    def class_scores(self, values: Array) -> ClassTable:
        totals = class_totals(values, len(self.classes))
        scores = totals.scores(self.beta, float(self.zero_division))
        return class_table(self.classes, totals, scores, totals.present[0] | self._included(totals))

    def details(self, values: Array) -> dict[str, Any]:
        included = self._included(class_totals(values, len(self.classes)))
        return {"labels": [self.classes[code] for code in np.flatnonzero(included).tolist()]} | super().details(values)

    def corpus_cautions(self, values: Array) -> list[str]:
        totals = class_totals(values, len(self.classes))
        if self.zero_division == 0 and self._lacks_the_positive(totals):
            return [f"neither side has the positive class, so {self._measure} is undefined."]
        included, pooled = self._included(totals), self.average in ("binary", "micro")
        effect = "left out" if self.zero_division == "nan" else f"counted as {self.zero_division}"
        absent = ~totals.present[0]
        causes = {
            "never predicted": ("precision", (totals.predicted[0] == 0) & ~absent),
            "in no reference": ("recall", (totals.support[0] == 0) & ~absent),
            "neither predicted nor in a reference": (self._measure, absent),
        }
        messages = [] if self.classes else [f"neither side has a label, so {self._measure} is 0/0."]
        for cause, (measure, lacking) in causes.items():
            empty = included & lacking
            hidden = pooled and (included & ~empty & ~absent).any()  # other classes fill the pooled denominator
            if self._measure in (measure, "f1") and empty.any() and not hidden:
                messages.append(
                    f"{measure} is 0/0 for {listing(self.classes, empty)}, {cause}, and is {effect} "
                    + with_options("({zero_division}).", zero_division=self.zero_division)
                    + f" The score covers {listing(self.classes, included)}."
                )
        return messages + ([] if pooled else small_class_cautions(self.classes, totals.support[0], included))

    def slice_caution(self, values: Array) -> str | None:
        if self.average not in ("macro", "binary") or self.zero_division == "nan":
            return None
        totals = class_totals(values, len(self.classes))
        if not (lacking := self._chosen & self.mask(self.gold_classes) & (totals.support[0] == 0)).any():
            return None
        if self.average == "binary":
            return "no reference is positive, so precision, recall and F1 show only whether there was a false alarm."
        if self.labels or self.layout == "indicators":
            return with_options(
                "a listed class is in no reference, so each 0/0 counts as {}; {zero_division=nan} leaves it out.",
                self.zero_division,
            )
        if not (lacking & ~totals.present[0]).any():
            return None
        return "neither side has one of the classes, so the macro average is over fewer classes than the whole's."

    def steps(self, outcomes: dict[str, list[Label]], value: float | None) -> list[Step]:
        chosen = set(self._listed or self.classes)
        correct, false, missed = (len(chosen.intersection(labels)) for labels in outcomes.values())
        weight = figure(self.beta**2)
        if self._measure == "precision":
            formula, filled = "correct / (correct + false)", f"{correct} / ({correct} + {false})"
        elif self._measure == "recall":
            formula, filled = "correct / (correct + missed)", f"{correct} / ({correct} + {missed})"
        elif self.average == "macro":
            formula, filled = "correct / (correct + false + missed)", f"{correct} / ({correct} + {false} + {missed})"
        else:
            formula = "(1 + beta²) correct / ((1 + beta²) correct + beta² missed + false)"
            filled = f"(1 + {weight}) × {correct} / ((1 + {weight}) × {correct} + {weight} × {missed} + {false})"
        if self.average == "weighted":
            formula = "the mean over this example's labels, of which only those in the reference have weight"
            filled = f"{correct} correct, {false} false, {missed} missed"
        return [Step(self._measure, formula, filled, value)]


@dataclass(frozen=True, kw_only=True)
class Precision(_Averaged):
    """How many of the examples that were given a class do belong to it.

    Formula: correct / predicted, for the positive class or averaged over classes.
    Range: 0 to 1, higher is better.
    Blind to: the examples that were missed.
    Canonical scorer: scikit-learn's precision_score.

    >>> round(Precision().score([1, 1, 1, 0], [1, 1, 0, 0]).value, 4)
    0.6667
    """


@dataclass(frozen=True, kw_only=True)
class Recall(_Averaged):
    """How many of the examples of a class were found.

    Formula: correct / support, for the positive class or averaged over classes.
    Range: 0 to 1, higher is better.
    Blind to: false alarms.
    Canonical scorer: scikit-learn's recall_score.

    >>> round(Recall().score([1, 1, 1, 0], [1, 1, 0, 0]).value, 4)
    1.0
    """


@dataclass(frozen=True, kw_only=True)
class F1(_Averaged):
    """The harmonic mean of precision and recall; with `beta`, F-beta.

    Formula: (1 + beta²) correct / (beta² support + predicted), for the positive class or averaged over classes.
    Range: 0 to 1, higher is better.
    Blind to: true negatives, and how near a wrong class is to the right one.
    Canonical scorer: scikit-learn's fbeta_score.

    >>> F1().score([0, 1, 1], [0, 1, 0]).signature.partition(",labels")[0]
    'f1:average=binary,positive=1'
    """
