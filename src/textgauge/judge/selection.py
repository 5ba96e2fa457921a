"""Keep the rows that meet conditions such as topic=news."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from textgauge.data.cells import as_key
from textgauge.data.table import quoted
from textgauge.errors import InputError, suggest
from textgauge.messages import Option
from textgauge.scoring.files.system_data import SystemData

if TYPE_CHECKING:
    from textgauge.scoring.files.dataset import Dataset


def rows_where(conditions: Sequence[str], labels_of: Callable[[str], Sequence[str]]) -> list[int]:
    """The rows that have, in every field that is named, one of the values named for it."""
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = map(str.strip, condition.partition("="))
        if not (name and equals):
            raise InputError(
                "this is not FIELD=VALUE.", place=Option("where", condition), fix="write it as in topic=news."
            )
        wanted.setdefault(name, []).append(as_key(value) or "")
    rows: list[int] | None = None
    for name, values in wanted.items():
        labels = labels_of(name)
        left = range(len(labels)) if rows is None else rows
        present = dict.fromkeys(labels[row] for row in left)
        for value in (value for value in values if value not in present):
            fix = suggest(value, present, f"choose from {quoted(present)}.")
            raise InputError("no row has this value.", place=Option("where", value, key=name), fix=fix)
        rows = [row for row in left if labels[row] in values]
    return rows or []


def examples_where(dataset: "Dataset", conditions: Sequence[str]) -> "Dataset":
    """The same examples of every system, so that they stay paired."""
    if not conditions:
        return dataset

    def labels_of(name: str) -> list[str]:
        def of_system(system: SystemData) -> list[str]:
            table, column = system.named(name, Option("where"))
            return [as_key(cell) or "" for cell in table.cells(column, optional=True)]

        first, *others = map(of_system, dataset.systems.values())
        if any(labels != first for labels in others):
            fix = "name a field of the examples, such as a topic, that every system has alike."
            raise InputError(f'"{name}" differs from system to system.', place=Option("where"), fix=fix)
        return first

    rows = rows_where(conditions, labels_of)
    systems = {
        name: SystemData(each.table.take(rows), [table.take(rows) for table in each.reference_tables], each.fields)
        for name, each in dataset.systems.items()
    }
    clusters = dataset.clusters and [dataset.clusters[row] for row in rows]
    return replace(dataset, systems=systems, clusters=clusters, leader=dataset.leader.take(rows))
