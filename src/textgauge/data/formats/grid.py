"""Rows of cells, from a CSV file or a sheet, as a table: find the header, and pass over what is not data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from typing import Any

from textgauge.data.names import fold, key_rank
from textgauge.data.table import ABSENT, Reading, Table, unused
from textgauge.errors import InputError, counted

HEADER_WITHIN = 50  # rows that are not blank
Strength = tuple[int, bool]


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def _strength(cells: Iterable[Any], reading: Reading) -> Strength:
    """How like a header a row is: the fields that it names, then whether it has more cells than a title would.

    Two fields are proof enough, or a table of the user's own inside a later cell could outdo the real header.
    """
    names = {fold(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200} - {""}
    fields = min(sum(map(reading.is_field, names)), 2)
    return fields, bool(fields) and len(names) > 1


def find_header(rows: Sequence[Iterable[Any]], reading: Reading) -> tuple[Strength, int] | None:
    """The strength and the position of the likeliest header: the first on a tie. None if all rows are blank."""
    filled = islice((at for at, cells in enumerate(rows) if not all(map(is_blank, cells))), HEADER_WITHIN)
    return max(((_strength(rows[at], reading), at) for at in filled), key=itemgetter(0), default=None)


def table_under(
    header: Sequence[Any], rows: list[list[Any]], places: Table, reading: Reading, is_example: Callable[[int], bool]
) -> Table:
    """`places` has the rows' numbers. `is_example` says whether the blank row at a position is meant as one."""
    names = list(map(_as_name, header))
    width, marks = len(names), ("", names[0])
    keys = [name for name in names if reading.id_name and fold(name) == fold(reading.id_name)]
    keys = keys or [name for name in names if key_rank(name) is not None]
    table = replace(places, textual=True, id_column=min(keys, key=lambda name: key_rank(name) or 0, default=None))
    bad_rows, warnings, left_out = list(places.bad_rows), [], set()
    for at in [at for at, cells in enumerate(rows) if len(cells) != width or str(cells[0]).strip() in marks]:
        cells = rows[at]
        if all(map(is_blank, cells)) and not is_example(at):
            left_out.add(at)
        elif width > 1 and list(map(_as_name, cells)) == names:
            warnings.append(table.place(at) + " repeats the header, and is not read as an example.")
            left_out.add(at)
        elif not all(map(is_blank, cells[width:])):
            row = replace(table.between(at, at + 1), columns={name: [x] for name, x in zip(names, cells, strict=False)})
            cause = f"this {row.place(0).unit} has {counted(len(cells), 'cell')}, but the header has {width}."
            error = InputError(cause, place=row.place(0), fix='put text that holds the separator in "double quotes".')
            if not reading.keeps_bad_rows:
                raise error
            bad_rows.append((table.numbers[at], error))
            left_out.add(at)
        else:
            cells += [ABSENT] * (width - len(cells))
    if left_out:
        kept = [at for at in range(len(rows)) if at not in left_out]
        table, rows = table.take(kept), [rows[at] for at in kept]
    columns: dict[str, Sequence[Any]] = {}
    for position, name in enumerate(names):
        column = list(map(itemgetter(position), rows))
        if name or not all(cell is ABSENT or is_blank(cell) for cell in column):
            columns[unused(name or f"column {position + 1}", columns)] = column
    return replace(table, columns=columns, warnings=warnings, bad_rows=sorted(bad_rows, key=itemgetter(0)))


def _as_name(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else ""
