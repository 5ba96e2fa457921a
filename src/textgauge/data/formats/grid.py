"""Rows of cells, from a CSV file or a sheet, as a table: find the header, and pass over what is not data."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from textgauge.data.names import fold
from textgauge.data.table import ABSENT, Reading, Table, unused
from textgauge.errors import InputError, counted

Row = tuple[int, Sequence[Any]]  # its number in the file, and its cells

HEADER_WITHIN = 50  # rows that are not blank


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def header_strength(cells: Sequence[Any], reading: Reading) -> tuple[int, bool]:
    """How like a header a row is: the fields that it names, then whether it has more cells than a title would.

    Two fields are proof enough, or a table of the user's own inside a later cell could outdo the real header.
    """
    names = {fold(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200} - {""}
    fields = min(sum(map(reading.is_field, names)), 2)
    return fields, bool(fields) and len(names) > 1


def find_header(rows: Sequence[Row], reading: Reading) -> tuple[tuple[int, bool], int] | None:
    """The strength and the position of the likeliest header: the first on a tie. None if all rows are blank."""
    filled = islice((at for at, (_, cells) in enumerate(rows) if not all(map(is_blank, cells))), HEADER_WITHIN)
    return max(((header_strength(rows[at][1], reading), at) for at in filled), key=lambda each: each[0], default=None)


def table_of(rows: Sequence[Row], reading: Reading, noun: str) -> Table:
    if (found := find_header(rows, reading)) is None:
        return Table(reading.name, {}, [])
    header = list(map(_as_name, rows[found[1]][1]))
    width = len(header)
    table = Table(reading.name, {}, [number for number, _ in rows], noun)
    kept: list[Row] = []
    warnings = []
    for at in range(found[1] + 1, len(rows)):
        cells = rows[at][1]
        # In a single column, "" is how writers mark an empty example apart from a blank line.
        if all(map(is_blank, cells)) and not (width == 1 and list(cells) == [""] and noun == "line"):
            continue
        if width > 1 and _as_name(cells[0]) == header[0] and list(map(_as_name, cells)) == header:
            warnings.append(f"{table.place(at)} repeats the header, and is not read as an example.")
            continue
        if len(cells) > width and not all(map(is_blank, cells[width:])):
            raise InputError(
                f"this {noun} has {counted(len(cells), 'cell')}, but the header has {width}.",
                place=table.place(at),
                fix='put text that holds the separator in "double quotes".',
            )
        kept.append(rows[at])
    columns: dict[str, list[Any]] = {}
    for position, name in enumerate(header):
        column = [cells[position] if position < len(cells) else ABSENT for _, cells in kept]
        if name or not all(cell is ABSENT or is_blank(cell) for cell in column):
            columns[unused(name or f"column {position + 1}", columns)] = column
    return Table(reading.name, columns, [number for number, _ in kept], noun, textual=True, warnings=warnings)


def _as_name(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else ""
