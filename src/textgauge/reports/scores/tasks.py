"""The full report of a task: scores by class, the confusion matrix, and the errors."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from textgauge.core.examples import Examples
from textgauge.core.score import Score
from textgauge.messages import Message, Option
from textgauge.render.blocks import Block, Cell, Chart, Heading, Heatmap, Lines, Number, Series, Table, preview
from textgauge.render.records import Record
from textgauge.reports import plots
from textgauge.reports.scores.example_text import spelled_as_read
from textgauge.rounding import write_number
from textgauge.scoring.chunks import System
from textgauge.scoring.evaluation import Evaluation

if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from textgauge.metrics.classification.calibration import Bin
    from textgauge.metrics.confusion import ConfusionTable
    from textgauge.metrics.overlap.error_rate import CommonEdit

    class WorstRecord(TypedDict):
        label: object
        value: float
        # Under the task rag:
        fault: NotRequired[str]
        reason: NotRequired[str]

    class WorstPart(TypedDict, total=False):
        worst: dict[str, list[WorstRecord]]  # by system
        faults: dict[str, dict[str, int]]  # under the task rag: by system, how often each stage is at fault


_WIDEST_MATRIX = 25
_LONGEST_TABLE = 100
_WIDEST_HEADER = 100
_WORST = 5
_COUNTS = ("support", "predicted", "correct")
_TABLES = {"per_class": "class", "per_type": "type", "per_field": "field"}


def _name(label: object) -> str:
    return "(none)" if label is None else str(label) or '""'


def _by_class(spec: str, noun: str, table: Mapping[Any, Mapping[str, Any]]) -> Table:
    notes = []
    if len(table) > _LONGEST_TABLE:
        notes = [
            Message(f"The {_LONGEST_TABLE} commonest of {len(table)}; ", Option("format", "json"), " has them all.")
        ]
        table = dict(sorted(table.items(), key=lambda item: -item[1]["support"])[:_LONGEST_TABLE])
    columns = list(next(iter(table.values())))

    def cell(column: str, value: Any) -> Cell:
        if column not in _COUNTS:
            return Number(value, percent=True)
        return Number(value, digits=1) if value % 1 else value

    rows: list[list[Cell]] = [
        [_name(label), *(cell(column, row[column]) for column in columns)] for label, row in table.items()
    ]
    return Table(f"Per {noun}: {spec}, scores ×100", [noun, *columns], rows, notes)


def _confusion(confusion: "ConfusionTable", *, of_entities: bool) -> Table:
    notes: list[str]
    names, matrix = list(map(_name, confusion["labels"])), confusion["matrix"]
    if matrix is None or len(names) > _WIDEST_MATRIX:
        errors = confusion["commonest_errors"]
        rows: list[list[Cell]] = [
            [_name(error["reference"]), _name(error["prediction"]), error["count"]] for error in errors
        ]
        notes = [] if matrix is None else [Message("The whole matrix is in ", Option("format", "json"), ".")]
        return Table(f"The commonest confusions among {len(names)} labels", ["gold", "predicted", "count"], rows, notes)
    headings = names
    if sum(map(len, names)) > _WIDEST_HEADER:  # too wide for a window, so the columns go by number
        headings = [f"#{k}" for k in range(1, len(names) + 1)]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    rows = [[name, *counts] for name, counts in zip(names, matrix, strict=True)]
    overlaps = "Entities that overlap are paired here, so the diagonal includes wrong boundaries."
    notes = [overlaps] if of_entities else []
    drawn = not notes and plots.is_drawn_whole(names, matrix)
    return Table("Confusion matrix: gold in rows, predicted in columns", ["gold", *headings], rows, notes, drawn=drawn)


def _confusion_chart(confusion: "ConfusionTable") -> list[Heatmap]:
    names, matrix = list(map(_name, confusion["labels"])), confusion["matrix"]
    return plots.confusion("Confusion matrix", names, matrix, "gold", "predicted") if matrix else []


def _commonest_edits(spec: str, score: Score) -> Table:
    def token(text: str | None) -> str:
        return ascii(text) if text and text.isspace() else preview(text or "")

    edits: list[CommonEdit] = score.parts["confusions"]
    rows: list[list[Cell]] = [
        [edit["edit"], token(edit["reference"]), token(edit["prediction"]), edit["count"]] for edit in edits
    ]
    notes = []
    if score.parts.get("confusions_are_lower_bounds"):
        notes = ["Rare edits were forgotten as the examples streamed by, so a count may be a little too low."]
    return Table(f"The commonest confusions: {spec}", ["edit", "reference", "prediction", "count"], rows, notes)


def _reliability(bins: list["Bin"]) -> list[Lines]:
    filled = [bin for bin in bins if bin["n"]]
    series = [
        Series("accuracy ×100", [Number(bin["accuracy"], True) for bin in filled]),
        Series("if perfectly calibrated", [Number(bin["confidence"], True) for bin in filled]),
    ]
    positions = [bin["confidence"] for bin in filled]
    labels = [f"{write_number(100 * position, 0)}" for position in positions]
    notes = ["Where accuracy is the lower line, the system is too sure. A bin with few examples says little."]
    across = "mean confidence of the bin ×100"
    return [Lines("Reliability", labels, series, "", positions, (0, 1), notes, across)] if len(filled) > 1 else []


def _outcomes(spec: str, parts: Mapping[str, Any]) -> Table:
    counts = {"correct": parts["correct"], **parts["errors"]}
    rows: list[list[Cell]] = [[name.replace("_", " "), count] for name, count in counts.items()]
    return Table(
        f"Errors: {spec}, {parts['support']} gold and {parts['predicted']} predicted", ["outcome", "count"], rows
    )


def _calibration(bins: list["Bin"]) -> Table:
    rows: list[list[Cell]] = [
        [
            f"{write_number(100 * bin['low'], 1)}-{write_number(100 * bin['high'], 1)}",
            bin["n"],
            Number(bin["confidence"], True),
            Number(bin["accuracy"], True),
        ]
        for bin in bins
    ]
    return Table("Calibration of the top class, ×100", ["bin", "n", "confidence", "accuracy"], rows)


def _answerable(scores: Mapping[str, Score]) -> Table:
    parts = next(iter(scores.values())).parts
    rows: list[list[Cell]] = [
        [group, parts[f"n_{group}"], *(Number(score.parts[group], percent=True) for score in scores.values())]
        for group in ("answerable", "unanswerable")
    ]
    note = f"The system said that there is no answer {parts['n_abstained']} times."
    return Table("By kind of question, scores ×100", ["question", "n", *scores], rows, [note])


def _choices(score: Score) -> Table:
    right, none = map(int, score.totals())
    rows: list[list[Cell]] = [["correct", right], ["wrong choice", score.n - right - none], ["no choice", none]]
    return Table("Replies", ["outcome", "count"], rows)


def _worst(spec: str, score: Score, examples: Examples) -> Table:
    percent, kind = score.metric.scale.percent, score.metric.traits.kind
    are_samples = kind.name == "samples"
    sides = {"prediction": examples.predictions}
    if examples.references and not are_samples:
        sides["reference"] = examples.references
    rows: list[list[Cell]] = []
    for index, value in score.lowest():
        cells = {side: column[index] for side, column in sides.items()} | spelled_as_read(kind, examples, index)
        rows.append([str(score.places.label(index)), Number(value, percent), *(_shown(cells[side]) for side in sides)])
    names = ["outcomes"] if are_samples else list(sides)
    unit = " ×100" if percent else ""
    return Table(f"The worst examples: {spec}{unit}", [score.places.noun, "score", *names], rows)


def _shown(value: Any) -> str:
    if (
        isinstance(value, dict)
        and all(isinstance(member, int | float) for member in value.values())
        and len(value) > 10
    ):
        value = sorted(value, key=value.__getitem__, reverse=True)  # a run or its judgments: the top ids say more
    if isinstance(value, list) and value and all(isinstance(member, str) for member in value):
        value = " | ".join(dict.fromkeys(value))
    return "(none)" if value is None else preview(value) or '""'


def _tagging_errors(spec: str, score: Score, examples: Examples) -> Table:
    """A sentence's tags are mostly right, so the wrong ones are listed instead."""
    rows: list[list[Cell]] = []
    for index, _ in score.lowest():
        if not (raw := score.metric.whole().explanation(examples.take([index]))):
            continue
        for listing in raw.references[0].listings:
            wrong = [row[:2] for row in listing.rows if "correct" not in row[2:]]
            rows += [[str(score.places.label(index)), *map(preview, row)] for row in wrong[:_WORST]]
    return Table(f"Errors in the worst sentences: {spec}", [score.places.noun, "predicted", "gold"], rows)


def _tabled(evaluation: Evaluation, part: str) -> dict[str, Score]:
    """The scores whose table of this name is shown. Many have the same one; an F-score's follows its options."""
    having = [(spec, score) for spec, score in evaluation.items() if score.parts.get(part)]
    if part in _TABLES:
        having.sort(key=lambda item: item[1].metric.name != "f1")
    return dict(having if part in ("bins", "n_unanswerable") else having[:1])


def _tables(evaluation: Evaluation) -> Iterator[Table | Chart]:
    """A mean over test sets or runs has none."""
    if next(iter(evaluation.values())).members:
        return
    for part, noun in _TABLES.items():
        for spec, score in _tabled(evaluation, part).items():
            yield _by_class(spec, noun, score.parts[part])
    yield from (_outcomes(spec, score.parts) for spec, score in _tabled(evaluation, "errors").items())
    for score in _tabled(evaluation, "confusion").values():
        yield from _confusion_chart(score.parts["confusion"])
        yield _confusion(score.parts["confusion"], of_entities="errors" in score.parts)
    yield from (_commonest_edits(spec, score) for spec, score in _tabled(evaluation, "confusions").items())
    for score in _tabled(evaluation, "bins").values():
        yield from _reliability(score.parts["bins"])
        yield _calibration(score.parts["bins"])
    if scores := _tabled(evaluation, "n_unanswerable"):
        yield _answerable(scores)
    if choices := [score for score in evaluation.values() if score.metric.name == "choice_accuracy"]:
        yield _choices(choices[0])


def _blocks(evaluation: Evaluation, system: System) -> Iterator[Table | Chart]:
    yield from _tables(evaluation)
    for name, test_set in evaluation.sets.items():
        yield from (block._replace(title=f"{name}: {block.title}") for block in _tables(test_set))
    spec, first = next(iter(evaluation.items()))
    kind = first.metric.traits.kind
    if kind.name in ("tags", "entities"):
        yield _tagging_errors(spec, first, system.examples(kind))
    elif kind.name != "label":  # the confusion matrix says all that there is about those
        yield _worst(spec, first, system.examples(kind))


def task_report(evaluations: Mapping[str, Evaluation], systems: Mapping[str, System]) -> Iterator[Block]:
    for name, evaluation in evaluations.items():
        blocks = [block for block in _blocks(evaluation, systems[name]) if not isinstance(block, Table) or block.rows]
        if blocks and len(evaluations) > 1:
            yield Heading(name)
        yield from blocks


def worst_examples(evaluations: Mapping[str, Evaluation]) -> "WorstPart":
    """For each system, by its first metric. Labels have none, since all wrong ones are equally bad."""
    firsts = {name: next(iter(evaluation.values())) for name, evaluation in evaluations.items()}
    worst: dict[str, list[WorstRecord]] = {
        name: [{"label": score.places.label(index), "value": value} for index, value in score.lowest()]
        for name, score in firsts.items()
        if score.metric.traits.kind.name != "label"
    }
    return {"worst": worst} if worst else {}


def _figures(part: str, table: Any) -> Iterator[Record]:
    if part == "confusions":
        for edit in table:
            yield {"metric": part, "label": edit["reference"], "prediction": edit["prediction"], "value": edit["count"]}
        return
    if part == "confusion":
        labels = table["labels"]
        counts = [(error["reference"], error["prediction"], error["count"]) for error in table["commonest_errors"]]
        if table["matrix"] is not None:
            cells = (
                (row, column, n) for row, counted in enumerate(table["matrix"]) for column, n in enumerate(counted)
            )
            counts = [
                (labels[row], labels[column], n) for row, column, n in cells if n or len(labels) <= _WIDEST_MATRIX
            ]
        yield from ({"metric": part, "label": gold, "prediction": said, "value": n} for gold, said, n in counts)
        return
    for label, row in enumerate(table, 1) if part == "bins" else table.items():
        yield from ({"metric": f"{part}.{name}", "label": label, "value": value} for name, value in row.items())


def task_records(evaluations: Mapping[str, Evaluation]) -> Iterator[Record]:
    """A record for each figure of the task's tables. `metric` is, say, per_class.recall, and `label` a class."""
    wholes = [({"system": name}, evaluation) for name, evaluation in evaluations.items()]
    sets = [(where | {"set": name}, test_set) for where, whole in wholes for name, test_set in whole.sets.items()]
    for where, evaluation in sets or wholes:
        for part in (*_TABLES, "confusion", "confusions", "bins"):
            for score in _tabled(evaluation, part).values():
                for figure in _figures(part, score.parts[part]):
                    yield {**where, **figure, "signature": score.signature}
