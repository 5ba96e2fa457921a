"""The rows that share a key as one row: a task with its samples, or an example with its references."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from textgauge.data.cells import Repeats, as_keys
from textgauge.data.columns import Finder, column_named, has_column
from textgauge.data.joins import keys
from textgauge.data.names import Precedence, Role
from textgauge.data.table import ABSENT, Table, Unreadable
from textgauge.errors import InputError
from textgauge.grouping import grouped, positions_of
from textgauge.messages import Option
from textgauge.scoring.files.fields import SCORES, Fields

SAMPLED = Precedence(
    "`pass@K` and `all_pass@K`, where no rows share an id",
    # A sample_id most often numbers the samples within a task.
    {
        "task": Role("example id", first="task_id problem_id", never="sample_id pair_id"),
        "system": Role("system"),
        "repeat": Role("repeat", last="sample_id completion_id"),
    },
)
_VARIES = Unreadable("the samples of this task differ in it.", "use a field that is the same in all of a task's rows.")
_VARIES_BY_REFERENCE = Unreadable(
    "the references of this example differ in it.", "use a field that is the same in all of an example's rows."
)


def gathered(table: Table, fields: Fields) -> Table:
    found = Finder(SAMPLED).candidates(table.columns)
    if table.sole or table.log:
        return table
    # An id that no rows share may name the samples, unless the user has said that it names the tasks.
    for key in [*fields.find(table, "id")[:1], *([] if "id" in fields.named else found["task"][:1])]:
        if len(tasks := list(positions_of(keys(table, key)).values())) < len(table):
            break
    else:
        return table
    for column in found["system"][:1]:
        _refuse_several_systems(table, column, tasks)
    for column in found["repeat"][:1]:
        _refuse_doubled(table, column, tasks)
    named = [column_named(table, name, Option("value")) for name in fields.values if has_column(table, name)]
    sampled = {*named, *fields.find(table, "prediction")}
    columns: dict[str, Sequence[Any]] = {}
    for name in dict.fromkeys([*table.columns, *sampled]):
        cells = table.cells(name, optional=True) if name in sampled else list(table.columns[name])
        own = ([cells[row] for row in rows] for rows in tasks)
        columns[name] = list(map(Repeats.of if name in sampled else _shared, own))
    firsts = table.take([rows[0] for rows in tasks])
    names = firsts.columns[key]
    return replace(firsts, columns=columns | dict.fromkeys([key, *(fields.find(table, "id") or ["id"])], names))


def gathered_references(table: Table, key: str, fields: Fields) -> Table:
    """A row for each value of `key`, whose reference is the list of its rows' references."""
    examples = list(positions_of(keys(table, key)).values())
    firsts = table.take([rows[0] for rows in examples])
    scored = replace(fields, precedence=SCORES).need(table, "reference")
    columns: dict[str, Sequence[Any]] = {key: firsts.columns[key]}
    for name in (name for name in table.columns if name != key):
        cells = table.cells(name, optional=len(scored) > 1) if name in scored else list(table.columns[name])
        groups = ([cells[row] for row in rows] for rows in examples)
        if name in scored:
            columns[name] = [_listed(group, has_gaps=len(scored) > 1) for group in groups]
        else:
            columns[name] = [_shared(group, _VARIES_BY_REFERENCE) for group in groups]
    for name in fields.find(table, "id"):
        if _VARIES_BY_REFERENCE in columns[name]:  # it names references, as in COCO's annotations
            del columns[name]
    return replace(firsts, columns=columns)


def _listed(cells: list[Any], has_gaps: bool) -> list[Any]:
    """Among several reference columns, an empty cell is a reference that the row does not have."""
    references = [text for cell in cells for text in (cell if isinstance(cell, list) else [cell])]
    return [text for text in references if not (has_gaps and (text is None or not str(text).strip()))]


def _shared(cells: list[Any], varies: Unreadable = _VARIES) -> Any:
    return cells[0] if all(cell is ABSENT or cell == cells[0] for cell in cells) else varies


def _refuse_several_systems(table: Table, column: str, tasks: Sequence[Sequence[int]]) -> None:
    names = as_keys(table.cells(column, optional=True))
    for rows in tasks:
        if others := [row for row in rows if names[row] != names[rows[0]]]:
            cause = f'the samples of one task differ in "{column}", so they would be pooled over several systems.'
            raise InputError(cause, place=table.place(others[0]), fix="add " + Option("systems", column) + ".")


def _refuse_doubled(table: Table, column: str, tasks: Sequence[Sequence[int]]) -> None:
    numbers = as_keys(table.cells(column, optional=True))
    for rows in tasks:
        for number, same in grouped((numbers[row], row) for row in rows).items():
            if number is not None and len(same) > 1:
                cause = f'its task has another sample with "{column}" {number}, at ' + table.place(same[0]) + "."
                fix = "remove one. If they are of different test sets or runs, name that column with "
                fix += Option("sets", "FIELD") + " or " + Option("runs", "FIELD") + "."
                raise InputError(cause, place=table.place(same[1]), fix=fix)
