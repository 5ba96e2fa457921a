"""Read the files within the page's limits: what they hold, and which metrics suit them.

The page offers only choices that are there.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypedDict

from textgauge.data.cells import as_keys
from textgauge.data.columns import column_named, has_column
from textgauge.data.files import read_bytes
from textgauge.data.reading import read_table
from textgauge.data.table import Reading, Table, Unreadable
from textgauge.errors import InputError, TextgaugeError, errors_worded
from textgauge.messages import Option
from textgauge.metrics.values.mean import ValueMetric
from textgauge.render.blocks import preview
from textgauge.scoring.evaluation import slicing
from textgauge.scoring.files.dataset import Dataset, Sources, check_paths, joined, read_tables, readings
from textgauge.scoring.files.fields import Fields
from textgauge.scoring.files.request import Request, refuse_runs_as_groups
from textgauge.scoring.files.sets import joined_sets
from textgauge.scoring.files.values import by_label
from textgauge.scoring.scores import chosen_metrics
from textgauge.scoring.tasks import Task, usual_specs
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.datasets import asking
from textgauge.web.datasets.guessing import found_columns, holds_scores, likely_task, likely_values
from textgauge.web.datasets.offers import Offer, offers
from textgauge.web.problems import ProblemRecord, TooLargeError, problem_record
from textgauge.web.upload_files import Upload, on_disk

MOST_SLICES = 100  # of one column
MOST_SYSTEMS = 50
_MOST_EXAMPLES = 1_000_000  # of all the systems together

_MOST_COLUMNS = 200
_MOST_NESTED = 20  # fields of one column
_SAMPLE = 200
# A file of no format that belongs to a task reads the same under these as under none.
_PLAIN_TASKS = (Task.TRANSLATION, Task.GENERATION, Task.QA, *asking.PageTask)

BySet = dict[str, Dataset]  # without test sets, the one data set is under ""


def load_within_limits(sources: Sources) -> BySet:
    if sources.format in ("confusion", "counts"):  # a few bytes of these can stand for millions of examples
        for path in sources.outputs:
            check_count(len(read_table(path, Reading(path, bool, sources.encodings(path)), sources.format)))
    return _joined(sources, *read_tables(sources, sources.parsed_fields(), read_bytes))


def _joined(sources: Sources, outputs: list[Table], references: list[Table]) -> BySet:
    refuse_runs_as_groups(sources)
    for table in (*outputs, *references):
        for option, column in (("sets", sources.sets), ("runs", sources.runs)):
            if column and has_column(table, column):
                cells = table.cells(column_named(table, column, Option(option)), optional=True)
                _check_groups(column, len(set(as_keys(cells))), option)
    given = sources, sources.parsed_fields(), outputs, references
    datasets = joined_sets(*given) if sources.sets else {"": joined(*given)}
    check_count(sum(dataset.size * len(dataset.systems) for dataset in datasets.values()))
    for dataset in datasets.values():
        _check_limits(dataset)
    return datasets


def check_count(predictions: int) -> None:
    if predictions > _MOST_EXAMPLES:
        cause = f"there are {predictions:,} predictions, and this page takes {_MOST_EXAMPLES:,}."
        raise TooLargeError(cause, fix="use the command line.")


def _check_groups(column: str, count: int, option: str) -> None:
    if count > MOST_SLICES:
        cause = f'"{column}" has {count:,} values, and this page takes up to {MOST_SLICES}.'
        raise TooLargeError(cause, place=Option(option), fix="choose another column, or use the command line.")


def _check_limits(dataset: Dataset) -> None:
    if len(dataset.names) > MOST_SYSTEMS:
        cause = f"there are {len(dataset.names):,} systems, and this page takes {MOST_SYSTEMS}."
        raise TooLargeError(cause, fix="check the “System column”, or use the command line.")
    for system in dataset.chunk().systems.values():
        for column, groups in slicing(system.by, dataset.size).items():
            _check_groups(column, len(groups), "by")


def task_specs(task: str, datasets: BySet) -> list[str]:
    """The task's usual metrics, as far as all the systems and sets call for them."""
    if task in asking.USUAL_SPECS:
        return asking.USUAL_SPECS[task]
    own = []
    for dataset in datasets.values():
        for name, system in dataset.systems.items():
            with dataset.naming_lines(name):
                own.append(usual_specs(task, system))
    return [spec for spec in own[0] if all(spec in specs for specs in own)] or own[0]


def _tables(sources: Sources, fields: Fields) -> list[Table | InputError]:
    """Each file by itself, so that its columns can be chosen from even where the files do not yet fit together."""
    tables: list[Table | InputError] = []
    for path, (reading, format) in zip((*sources.outputs, *sources.references), readings(sources, fields), strict=True):
        try:
            tables.append(read_table(path, reading, format))
        except InputError as error:
            tables.append(error)
    check_count(max(map(len, _readable(tables)), default=0))
    return tables


def _readable(read: Sequence[Table | InputError]) -> list[Table]:
    return [table for table in read if isinstance(table, Table)]


def _datasets(sources: Sources, read: Sequence[Table | InputError]) -> BySet:
    """From the files as they have been read. It raises what scoring them would."""
    check_paths(sources)
    if fault := next((table for table in read if isinstance(table, InputError)), None):
        raise fault
    tables, count = _readable(read), len(sources.outputs)
    return _joined(sources, tables[:count], tables[count:])


def _check(sources: Sources, datasets: BySet, specs: Sequence[str]) -> None:
    """Whether the first of the metrics can read the files."""
    request = Request(sources._replace(task=None), chosen_metrics(specs[:1]))
    lacks_values = not sources.values and all(isinstance(metric, ValueMetric) for metric in request.named.values())
    for dataset in datasets.values():
        if lacks_values:
            _need_scores(dataset)
        dataset.chunk().check(list(request.metrics(dataset)[0].values()))


def _need_scores(dataset: Dataset) -> None:
    for system in dataset.systems.values():
        table = system.table
        predictions = system.fields.find(table, "prediction")
        if not (table.sole or table.log or (predictions and holds_scores(table, predictions[0]))):
            fix = "tick one under " + Option("value") + ", or choose another task."
            raise InputError("no column of scores is chosen.", place=table.name, fix=fix)


class _Column(TypedDict):
    name: str
    values: int  # how many are distinct
    first: str
    scores: bool  # whether it holds scores


def _columns(table: Table) -> list[_Column]:
    """With the fields of nested objects as paths, such as meta.topic."""
    names = [name for name in table.columns if name != table.sole]
    may_nest = list(names) if table.task is None else []
    for name in may_nest:
        inner = {key: None for cell in table.columns[name][:_SAMPLE] if isinstance(cell, dict) for key in cell}
        if len(inner) > _MOST_NESTED:
            continue
        for key in inner:
            with suppress(InputError):
                names.append(column_named(table, f"{name}.{key}", ""))
    columns: list[_Column] = []
    for name in names[:_MOST_COLUMNS]:
        cells = [cell for cell in table.columns[name] if not isinstance(cell, Unreadable)]
        items = (item for cell in cells for item in (cell if isinstance(cell, list) else [cell]))
        distinct = {item for item in items if isinstance(item, str | int | float)}
        first = preview(cells[0]) if cells else ""
        columns.append({"name": name, "values": len(distinct), "first": first, "scores": holds_scores(table, name)})
    return columns


class _File(TypedDict):
    id: str
    name: str
    rows: int | None  # None if it cannot be read
    columns: list[_Column]
    scores: dict[str, str]  # the columns of the scores that a log records


def _file(upload: Upload, label: str, table: Table | InputError) -> _File:
    if isinstance(table, InputError):
        return {"id": upload.id, "name": label, "rows": None, "columns": [], "scores": {}}
    recorded = {name: score.column for name, score in by_label((table.log and table.log.scores) or ()).items()}
    return {"id": upload.id, "name": label, "rows": len(table), "columns": _columns(table), "scores": recorded}


class Inspection(TypedDict):
    files: list[_File]
    systems: list[str]
    usual: list[str]
    problem: ProblemRecord | None
    found: dict[str, list[str]]  # the columns of each role
    task: str
    values: list[str]
    metrics: list[Offer]


def inspect(asked: asking.Reading, uploads: Sequence[Upload], allowed: AllowedMetrics) -> Inspection:
    systems: list[str] = []
    problem = None
    with on_disk(uploads) as copies:

        def sources_for(task: str | None) -> Sources:
            return Request(asked.sources(copies, task), {}).reading_sources()

        sources = sources_for(asked.task)
        read = _tables(sources, sources.parsed_fields())
        task = asked.task or likely_task(_readable(read), sources.parsed_fields())
        sources = sources_for(task)
        fields = sources.parsed_fields()
        if asked.task is None and (task not in _PLAIN_TASKS or any(table.task for table in _readable(read))):
            read = _tables(sources, fields)
        tables = _readable(read)
        if asked.values is None and tables and task in (asking.PageTask.SCORES, Task.SAMPLING):
            sources = sources._replace(values=likely_values(tables[0], fields))
        unnamed = replace(fields, named={})
        found = {role: found_columns(tables, unnamed, role) for role in asking.ROLES}
        try:
            with asking.PAGE_WORDS.in_errors(), errors_worded(copies.labelled):
                datasets = _datasets(sources, read)
                systems = list(dict.fromkeys(name for dataset in datasets.values() for name in dataset.names))
                usual = task_specs(task, datasets)
                _check(sources, datasets, usual)
        except TextgaugeError as error:
            usual, problem = [], problem_record(error)
    return {
        "files": list(map(_file, uploads, copies.labels, read)),
        "systems": systems,
        "usual": usual,
        "problem": problem,
        "found": found,
        "task": task,
        "values": list(sources.values),
        "metrics": offers(task, usual, allowed),
    }
