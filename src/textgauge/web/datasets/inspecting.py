"""What the files hold, so that the page offers only choices that are there."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from textgauge.errors import InputError, TextgaugeError
from textgauge.jobs.tasks import Task
from textgauge.readers.dataset import Sources
from textgauge.readers.fields import Fields, column_named
from textgauge.readers.formats import read_table
from textgauge.readers.joining import as_key
from textgauge.readers.table import Reading, Table, Unreadable
from textgauge.render.scores import preview
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.datasets import asking
from textgauge.web.datasets.loading import check_count, load
from textgauge.web.datasets.offers import offers
from textgauge.web.rewording import rewording
from textgauge.web.upload_files import Upload, on_disk

ROLES = ("prediction", "reference", "probability", "id", "input", "context")
_MOST_COLUMNS = 200
_SAMPLE = 200
_LONGEST_LABEL = 40


def _tables(sources: Sources, fields: Fields) -> list[Table | InputError]:
    """Each file by itself, so that its columns can be chosen from even where the files do not yet fit together."""
    tables: list[Table | InputError] = []
    reading = Reading("", fields.is_field, sources.encoding, sources.sheet, task=sources.task)
    for path in [*sources.outputs, *sources.references]:
        is_output = path in sources.outputs
        side: Any = "reference" if not is_output else "prediction" if sources.references else "both"
        try:
            tables.append(
                read_table(path, replace(reading, name=path, side=side), sources.format if is_output else None)
            )
        except InputError as error:
            tables.append(error)
    return tables


def _columns(table: Table) -> list[dict[str, Any]]:
    """With the fields of nested objects as paths, such as meta.topic. `values` counts the distinct ones."""
    names = [name for name in table.columns if name != table.sole]
    for name in list(names) if table.task is None else ():
        inner = {key: None for cell in table.columns[name][:_SAMPLE] if isinstance(cell, dict) for key in cell}
        for key in inner if len(inner) <= 20 else ():
            with suppress(InputError):
                names.append(column_named(table, f"{name}.{key}", ""))
    columns = []
    for name in names[:_MOST_COLUMNS]:
        cells = [cell for cell in table.columns[name] if not isinstance(cell, Unreadable)]
        items = (item for cell in cells for item in (cell if isinstance(cell, list) else [cell]))
        distinct = {item for item in items if isinstance(item, str | int | float)}
        columns.append({"name": name, "values": len(distinct), "first": preview(cells[0]) if cells else ""})
    return columns


def _found(tables: Sequence[Table], fields: Fields, role: str) -> list[str]:
    for table in tables:
        with suppress(InputError):
            if not table.sole and (columns := fields.find(table, role)):
                return columns
    return []


def _likely_task(tables: Sequence[Table], fields: Fields) -> str:
    """Only where the chooser starts: the format's own task, or else what the references look like."""
    if task := next((table.task for table in tables if table.task), None):
        return task
    gold: list[Any] = []
    with suppress(InputError, IndexError):
        gold = tables[-1].columns[fields.need(tables[-1], "reference")[0]][:_SAMPLE]
    if gold and all(isinstance(each, dict) for each in gold):
        return Task.EXTRACTION
    texts = [as_key(each[0] if isinstance(each, list) and each else each) or "" for each in gold]
    if texts and all(len(text) == 1 and text.isupper() for text in texts):
        return Task.QA
    if texts and max(map(len, texts)) <= _LONGEST_LABEL and 2 * len(set(texts)) <= len(texts):
        return Task.CLASSIFICATION
    if texts and sum(len(text.encode(errors="replace")) for text in texts) <= 20 * len(texts):
        return Task.QA
    return Task.TRANSLATION if all(table.sole for table in tables) else Task.GENERATION


def inspect(asked: asking.Reading, uploads: Sequence[Upload], allowed: AllowedMetrics) -> dict[str, Any]:
    answer: dict[str, Any] = {"files": [], "systems": [], "usual": [], "problem": None}
    with on_disk(uploads) as copies:
        sources = asked.sources(copies.paths, asked.task)
        fields = Fields.parse(asked.fields, filter(None, [*asked.by, asked.systems, asked.cluster]))
        read = _tables(sources, fields)
        tables = [each for each in read if isinstance(each, Table)]
        check_count(max(map(len, tables), default=0))
        answer["task"] = asked.task or _likely_task(tables, fields)
        answer["found"] = {role: _found(tables, Fields(others=fields.others), role) for role in ROLES}
        for upload, label, table in zip(uploads, copies.labels, read, strict=True):
            rows, columns = (len(table), _columns(table)) if isinstance(table, Table) else (None, [])
            answer["files"].append({"id": upload.id, "name": label, "rows": rows, "columns": columns})
        del read, tables
        try:
            with rewording(copies.labelled), rewording(asking.PAGE_WORDS):
                run = load(replace(sources, task=answer["task"]), copies, ())
                answer |= {"systems": list(run.systems), "usual": list(run.metrics)}
                with run.dataset.naming_lines():
                    for name, system in run.systems.items():
                        system.checked(next(iter(run.metrics.values())), name)
        except TextgaugeError as error:
            answer["problem"] = {"cause": error.cause, "place": error.place, "fix": error.fix}
    return answer | {"metrics": offers(answer["task"], answer["usual"], allowed)}
