"""A system's examples under one metric, in the order in which someone wants to look at them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.examples import Examples, InputKind
from textgauge.core.score import Score
from textgauge.core.text_input import TEXT
from textgauge.core.to_json import defined
from textgauge.data.cells import Repeats
from textgauge.errors import ExampleError, InputError
from textgauge.metrics.coded import Coded
from textgauge.render.blocks import Block, Cell, Highlighted, Number, Report, Table, preview
from textgauge.reports.scores.example_text import spelled, spelled_as_read
from textgauge.reports.scores.explanation import explanation_report
from textgauge.rounding import write_number
from textgauge.scoring.difference import TIE
from textgauge.scoring.explanation import Explanation, explain

Order = Literal["worst", "best", "worsened", "improved", "unscored", "file"]

_PREVIEW = 160
_ITEMS = 60
_NO_OWN_SCORE = "the metric is undefined for this example alone"


class BaselineRecord(TypedDict):
    value: float | None
    unscored: str | None
    prediction: Any


class ExampleRecord(TypedDict):
    index: int
    label: object
    value: float | None
    unscored: str | None  # the reason
    prediction: Any
    reference: Any
    input: Any
    context: Any
    output: NotRequired[Any]  # the text, where the prediction is its score
    baseline: NotRequired[BaselineRecord]
    delta: NotRequired[float | None]


@dataclass(frozen=True)
class ExampleList:
    spec: str
    score: Score
    examples: Examples
    baseline: "ExampleList | None" = None

    def ordered(self, order: Order, within: Indices | None = None) -> Indices:
        """Worst and best follow the metric's direction. Ties keep the file's order; those without a score come last."""
        if order in ("worsened", "improved"):
            if self.baseline is None:
                fix = "choose a baseline, and a system other than it."
                raise InputError("there is no baseline to hold this system against.", place="order", fix=fix)
            before, after = self.baseline.score.example_values, self.score.example_values
            sign = 1 if self.score.higher_is_better == (order == "improved") else -1
            with np.errstate(invalid="ignore"):
                moves = sign * (after - before)
            indices = np.argsort(-moves, kind="stable")[: np.count_nonzero(moves > TIE)]
        elif order == "unscored":
            indices = np.flatnonzero(~self.score.statistics.rows.scored)
        elif order == "file":
            indices = np.arange(self.score.n)
        else:
            sign = 1 if self.score.higher_is_better == (order == "worst") else -1
            indices = np.argsort(sign * self.score.example_values, kind="stable")
        return indices if within is None else indices[np.isin(indices, within)]

    def record(self, index: int) -> ExampleRecord:
        value, examples = defined(float(self.score.example_values[index])), self.examples
        record: ExampleRecord = {
            "index": index,
            "label": self.score.places.label(index),
            "value": value,
            "unscored": self.score.statistics.rows.unscored.get(index),
            "prediction": examples.predictions[index],
            "reference": examples.references[index] if examples.references else None,
            "input": examples.inputs[index] if examples.inputs else None,
            "context": examples.contexts[index] if examples.contexts else None,
        }
        if examples.outputs:
            record["output"] = examples.outputs[index]
        if self.baseline:
            before = self.baseline.record(index)
            record["baseline"] = BaselineRecord(
                value=before["value"], unscored=before["unscored"], prediction=before["prediction"]
            )
            record["delta"] = None if value is None or before["value"] is None else defined(value - before["value"])
        return record

    def table(self, records: Sequence[ExampleRecord]) -> Table:
        percent = self.score.metric.scale.percent

        def cells(record: ExampleRecord) -> dict[str, Cell]:
            row: dict[str, Cell] = {self.score.places.noun: str(record["label"])}
            row["score ×100" if percent else "score"] = Number(record["value"], percent)
            if self.baseline:
                row["baseline"] = Number(record["baseline"]["value"], percent)
                row["change"] = Number(record["delta"], percent, signed=bool(record["delta"]))
            if any(listed["value"] is None for listed in records):
                row["why no score"] = record["unscored"] or (_NO_OWN_SCORE if record["value"] is None else "")
            kind = self.score.metric.traits.kind
            sides = [] if kind.name == "value" else ["prediction"]  # a given score is in the row already
            sides += [
                side
                for side, column in (("output", self.examples.outputs), ("reference", self.examples.references))
                if column
            ]
            if self.examples.inputs and kind is not TEXT:  # a label says little without it
                sides.append("input")
            shown = {**record, **({} if record["unscored"] else spelled_as_read(kind, self.examples, record["index"]))}
            return row | {side: preview(spelled(shown[side], _ITEMS), _PREVIEW) or "(empty)" for side in sides}

        rows = list(map(cells, records))
        keys = [str(record["index"]) for record in records]
        return Table("", list(rows[0]), [list(row.values()) for row in rows], keys=keys)

    def explained(self, index: int) -> Explanation | str:
        """Under the metric as it was fitted to the whole data set (labels, tag scheme, idf); or why there is none."""
        record, metric = self.record(index), self.score.metric
        if record["unscored"]:
            return f"Not scored: {record['unscored']}."
        prediction, reference = read_in_context(metric.traits.kind, self.examples, index)
        if metric.traits.kind.name == "outputs":  # what a text is held against is the other outputs
            outputs = metric.answers(self.examples).predictions
            reference = outputs[:index] + outputs[index + 1 :]
        try:
            return explain(metric, prediction, reference, input=record["input"], context=record["context"])
        except ExampleError as error:
            return f"This example is scored with the others, but cannot be explained alone: {error.cause}"

    def report(self, index: int, explanation: Explanation | str) -> Report:
        record = self.record(index)

        def texts(*names: str) -> list[Block]:
            return [Highlighted(name, spelled(record.get(name))) for name in names if record.get(name) is not None]

        if isinstance(explanation, str):
            return [explanation, *texts("input", "prediction", "output", "reference", "context")]
        heading, *rest = explanation_report(explanation)
        blocks = [heading, *texts("input", "output")]
        listed, again = record["value"], explanation.value
        if isinstance(tries := record["prediction"], Repeats) and len(tries.outputs) > 1:
            blocks.append(f"This is the first of {len(tries.outputs)} outputs. The list has the score of them all.")
        elif listed is not None and (again is None or not np.isclose(listed, again)):  # a judge may change its mind
            blocks.append(f"The list has {write_number(listed)}: scored again, this example came out otherwise.")
        if not explanation.references:
            blocks += texts("reference") if explanation.prediction else texts("prediction", "reference")
        return [*blocks, *rest[:-1], *texts("context"), rest[-1]]


def _own(column: Coded, index: int) -> Any:
    labels = [column.labels[code] for code in column.codes[column.owners == index].tolist()]
    return labels[0] if column.list_sizes is None else labels


def read_in_context(kind: InputKind[Any], examples: Examples, index: int) -> tuple[Any, Any]:
    """Its prediction and its reference as the whole data set reads: alone, 1 is a number; beside "spam", a text."""
    if kind.name == "label":
        labels = kind.of(examples)
        prediction, reference = (_own(column, index) for column in (labels.predicted, labels.gold))
        return (set(prediction), set(reference)) if labels.layout == "sets" else (prediction, reference)
    if kind.name == "probabilities":
        return examples.predictions[index], _own(kind.of(examples).gold, index)
    return examples.predictions[index], examples.references[index] if examples.references else None
