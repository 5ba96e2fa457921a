"""Excel workbooks. Text is read as it is; a number is read as its value, with any leading zeros it is shown with."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from textgauge.data.files import File
from textgauge.data.formats.grid import HEADER_WITHIN, find_header, table_under
from textgauge.data.names import fold
from textgauge.data.table import Reading, Table, Unreadable, quoted
from textgauge.errors import InputError, counted, import_extra, suggest
from textgauge.messages import Advice, Option

_Row = tuple[int, dict[int, Any]]  # its number, and its cells that hold something, by column
_NO_VALUE = Unreadable("this formula has no saved value.", "open the workbook in a spreadsheet program and save it.")
_AS_TEXT = "format the column as text, then enter the value again."


def recognises(file: File, reading: Reading) -> bool:
    """Any zip that no other format takes, so that a damaged workbook is refused as one."""
    return True


def read_xlsx(file: File, reading: Reading) -> Iterator[Table]:
    book = _Workbook(file.whole())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions that do not matter here
            title = _chosen_sheet(book, reading)
            rows = [] if title is None else book.rows(title)
    except (InputError, ImportError):
        raise
    except Exception as error:  # openpyxl lets out whatever its zip and XML layers raise
        fix = "open it in a spreadsheet program and save it as .xlsx; unpack a .zip first."
        raise InputError(f"this is not a readable xlsx workbook ({error}).", place=reading.name, fix=fix) from None
    if found := find_header([cells.values() for _, cells in rows[:HEADER_WITHIN]], reading):
        yield _table(rows[found[1] :], reading)


class _Workbook:
    """openpyxl gives either a cell's formula or its saved value, so a sheet with formulas is read twice."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def _load(self, saved_values: bool) -> Any:
        openpyxl = import_extra("openpyxl", "tables", "reading xlsx")
        return openpyxl.load_workbook(io.BytesIO(self._data), read_only=True, data_only=saved_values)

    @cached_property
    def written(self) -> Any:
        return self._load(saved_values=False)

    @cached_property
    def _saved(self) -> Any:
        return self._load(saved_values=True)

    def rows(self, title: str, most: int | None = None) -> list[_Row]:
        written, saved = list(islice(_filled_rows(self.written[title]), most)), {}
        if any(cell.data_type == "f" for _, cells in written for cell in cells.values()):
            saved = dict(islice(_filled_rows(self._saved[title]), most))

        def text(number: int, column: int, cell: Any) -> str | Unreadable:
            return _text(saved.get(number, {}).get(column) if cell.data_type == "f" else cell)

        return [(number, {at: text(number, at, cell) for at, cell in cells.items()}) for number, cells in written]


def _filled_rows(sheet: Any) -> Iterator[_Row]:
    """Cells that only have a style are passed over, however far away they are."""
    sheet.reset_dimensions()  # some programs write a wrong size, and rows past it would be lost
    for row in filter(None, sheet.iter_rows()):
        if cells := [cell for cell in row if cell.value is not None or cell.data_type != "n"]:
            yield cells[0].row, {cell.column: cell for cell in cells}


def _chosen_sheet(book: _Workbook, reading: Reading) -> str | None:
    sheets = book.written.worksheets
    titles = [sheet.title for sheet in sheets if sheet.sheet_state == "visible" or sheet.title == reading.sheet]
    if reading.sheet is not None and reading.sheet not in titles:
        fix = suggest(reading.sheet, titles)
        raise InputError(f'there is no sheet "{reading.sheet}".', place=reading.name, fix=fix)
    if reading.sheet is not None or len(titles) == 1:
        return reading.sheet or str(titles[0])
    headers = {
        title: find_header([cells.values() for _, cells in book.rows(title, HEADER_WITHIN)], reading)
        for title in titles
    }
    strengths = {str(title): found[0] for title, found in headers.items() if found}
    best = [title for title, strength in strengths.items() if strength == max(strengths.values())]
    rivals = [title for title, (fields, _) in strengths.items() if fields >= 2 or title in best]
    if len(rivals) > 1 and strengths[best[0]][0]:
        cause = f"the examples could be on any of the sheets {quoted(rivals)}."
        fix = Advice("choose one with ", Option("sheet", rivals[0]), ", or ") + "hide the others."
        raise InputError(cause, place=reading.name, fix=fix)
    return best[0] if best else None


class _Formatted(str):
    """A number that the sheet shows otherwise, as 0.5 for 50%."""


def _table(rows: list[_Row], reading: Reading) -> Table:
    """The first row is the header."""
    used = sorted({column for _, cells in rows for column in cells})
    header, *body = ([cells.get(column, "") for column in used] for _, cells in rows)
    numbers = [number for number, _ in rows[1:]]
    places = Table(reading.name, {}, numbers, "row", sheet_rows=numbers)
    table = table_under(header, body, places, reading, lambda at: False)
    for name, cells in table.columns.items():
        odd = [row for row, cell in enumerate(cells) if type(cell) is _Formatted]
        if odd and reading.is_field(fold(name)):
            table.warnings.append(
                table.place(odd[0]) + f': "{name}" has {counted(len(odd), "number or date", "numbers or dates")} with '
                f"a display format, read without it (here as {cells[odd[0]]}). If they are meant as text, {_AS_TEXT}"
            )
    columns = {
        name: [str(cell) if type(cell) is _Formatted else cell for cell in cells]
        for name, cells in table.columns.items()
    }
    return replace(table, columns=dict(columns))


def _text(cell: Any) -> str | Unreadable:
    if cell is None:
        return _NO_VALUE
    if (value := cell.value) is None:
        return ""
    if cell.data_type == "e":
        return Unreadable(f"the cell shows the error {value}.", _AS_TEXT)
    if isinstance(value, str):
        return re.sub("_x000[dD]_", "\r", value).replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return _Formatted(value.isoformat(" ").removesuffix(" 00:00:00"))
    style = cell.number_format or "General"
    padded = re.fullmatch("0+", style)
    whole = isinstance(value, int | float) and abs(value) < 1e15 and value == int(value)
    text = f"{int(value):0{len(style) if padded else 1}d}" if whole else str(value)
    return text if style in ("General", "@") or (padded and whole) else _Formatted(text)
