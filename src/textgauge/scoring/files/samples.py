"""The rows that share an id as one row: a task with its samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from textgauge.data.cells import Repeats, as_keys
from textgauge.data.columns import Finder, column_named, has_column
from textgauge.data.joins import keys
from textgauge.data.names import Precedence, Role
from textgauge.data.table import ABSENT, Table, Unreadable
from textgauge.errors import InputError
from textgauge.grouping import positions_of
from textgauge.messages import Option
from textgauge.scoring.files.fields import Fields

SAMPLED = Precedence(
    "`pass@K` and `all_pass@K`, where there is no id", {"task": Role("example id"), "system": Role("system")}
)
_VARIES = Unreadable("the samples of this task differ in it.", "use a field that is the same in all of a task's rows.")


def gathered(table: Table, fields: Fields) -> Table:
    found = Finder(SAMPLED).candidates(table.columns)
    if table.sole or table.log or not (ids := fields.find(table, "id") or found["task"]):
        return table
    tasks = list(positions_of(keys(table, ids[0])).values())
    if len(tasks) == len(table):
        return table
    for column in found["system"][:1]:
        _refuse_several_systems(table, column, tasks)
    named = [column_named(table, name, Option("value")) for name in fields.values if has_column(table, name)]
    sampled = {*named, *fields.find(table, "prediction")}
    columns: dict[str, Sequence[Any]] = {}
    for name in dict.fromkeys([*table.columns, *sampled]):
        cells = table.cells(name, optional=True) if name in sampled else list(table.columns[name])
        own = ([cells[row] for row in rows] for rows in tasks)
        columns[name] = list(map(Repeats.of if name in sampled else _shared, own))
    firsts = table.take([rows[0] for rows in tasks])
    names = firsts.columns[ids[0]]
    return replace(firsts, columns=columns | dict.fromkeys([ids[0], *(fields.find(table, "id") or ["id"])], names))


def _shared(cells: list[Any]) -> Any:
    return cells[0] if all(cell is ABSENT or cell == cells[0] for cell in cells) else _VARIES


def _refuse_several_systems(table: Table, column: str, tasks: Sequence[Sequence[int]]) -> None:
    names = as_keys(table.cells(column, optional=True))
    for rows in tasks:
        if others := [row for row in rows if names[row] != names[rows[0]]]:
            cause = f'the samples of one task differ in "{column}", so they would be pooled over several systems.'
            raise InputError(cause, place=table.place(others[0]), fix="add " + Option("systems", column) + ".")
