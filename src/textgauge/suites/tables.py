"""Cases and recorded outputs from a table: CSV, JSON Lines, or anything else that the readers open."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from textgauge.data.json_text import LimitError, load_json
from textgauge.data.names import fold
from textgauge.data.reading import FORMATS, read_table
from textgauge.data.table import ABSENT, Reading, Table, quoted
from textgauge.errors import InputError

TABLE_SUFFIXES = {suffix for name in FORMATS.keys() - {"text", "json"} for suffix in FORMATS[name][2]}

_STRUCTURED = ("checks", "history", "tags", "context", "retrieved_ids")
_MAY_BE_EMPTY = ("input", "output", "actual")
_TAG_SEPARATOR = re.compile(r"[,;|]")
_QUOTES = "[]'\" "


def read_records(path: Path, keys: Collection[str], encoding: str | None = None) -> tuple[Table, list[dict[str, Any]]]:
    """A record for each row. A column whose name is one of `keys` but for case or spacing takes that name."""
    table = read_table(str(path), Reading(str(path), lambda name: name in keys, encoding))
    if "id" not in map(fold, table.columns):
        cause = f'there is no "id" field; the fields are {quoted(table.columns)}.'
        raise InputError(cause, place=str(path), fix="give each row an id. A CSV file needs a header row.")
    records: list[dict[str, Any]] = [{} for _ in range(len(table))]
    names = [fold(column) if fold(column) in keys else column.strip() for column in table.columns]
    for name, column in zip(names, table.columns, strict=True):
        if names.count(name) > 1:
            raise InputError(f'two columns are named "{name}".', place=str(path), fix="rename one of them.")
        for row, cell in _cells(table, column, name in keys and name not in _MAY_BE_EMPTY):
            try:
                is_spelled = name in keys and table.textual and isinstance(cell, str)
                records[row][name] = _from_cell(cell, name) if is_spelled else cell
            except LimitError as error:
                raise error.at(f"{table.place(row)}: {name}") from None
    return table, records


def _cells(table: Table, column: str, blank_is_absent: bool) -> Iterator[tuple[int, Any]]:
    cells = table.cells(column, optional=True)
    for row, (cell, raw) in enumerate(zip(cells, table.columns[column], strict=True)):
        blank = table.textual and isinstance(cell, str) and not cell.strip()
        if raw is not ABSENT and not (blank_is_absent and (blank or cell is None)):
            yield row, cell


def _from_cell(cell: str, name: str) -> Any:
    if name in _STRUCTURED and cell.lstrip().startswith(("[", "{")):
        try:
            return load_json(cell)
        except LimitError:
            raise
        except InputError:
            pass  # text may start with a bracket too
    if name == "tags":
        return [tag for piece in _TAG_SEPARATOR.split(cell) if (tag := piece.strip(_QUOTES))]
    return cell.strip() if name in ("checks", "critical", "evaluation_type", "tolerance") else cell
