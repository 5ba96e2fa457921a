"""Excel workbooks. Text is read as it is; a number is read as its value, with any leading zeros it is shown with."""

import datetime
import io
import re
import warnings
from typing import Any

from textgauge.data.formats.grid import Row, find_header, table_of
from textgauge.data.names import fold
from textgauge.data.table import Reading, Table, Unreadable, quoted
from textgauge.errors import InputError, counted, import_extra, suggest

_NO_VALUE = Unreadable("this formula has no saved value.", "open the workbook in a spreadsheet program and save it.")
_AS_TEXT = "format the column as text, then enter the value again."


def read_xlsx(data: bytes, reading: Reading) -> Table:
    sheets = _sheets(data, reading)
    if reading.sheet is not None and reading.sheet in sheets:
        return _table(sheets[reading.sheet], reading)
    if reading.sheet is not None:
        raise InputError(
            f'there is no sheet "{reading.sheet}".', place=reading.name, fix=suggest(reading.sheet, sheets)
        )
    strengths = {name: found[0] for name, rows in sheets.items() if (found := find_header(rows, reading))}
    best = [name for name, strength in strengths.items() if strength == max(strengths.values())]
    rivals = [name for name, (fields, _) in strengths.items() if fields >= 2 or name in best]
    if len(rivals) > 1 and strengths[best[0]][0]:
        cause = f"the examples could be on any of the sheets {quoted(rivals)}."
        raise InputError(cause, place=reading.name, fix=f'choose one: --sheet "{rivals[0]}".')
    return _table(sheets[best[0]] if best else [], reading)


class _Formatted(str):
    """A number that the sheet shows otherwise, as 0.5 for 50%."""


def _table(rows: list[Row], reading: Reading) -> Table:
    table = table_of(rows, reading, "row")
    for name, cells in table.columns.items():
        if reading.is_field(fold(name)) and (
            odd := [row for row, cell in enumerate(cells) if type(cell) is _Formatted]
        ):
            table.warnings.append(
                f'{table.place(odd[0])}: "{name}" has {counted(len(odd), "number or date", "numbers or dates")} with a '
                f"display format, read without it (here as {cells[odd[0]]}). If they are meant as text, {_AS_TEXT}"
            )
        table.columns[name] = [str(cell) if type(cell) is _Formatted else cell for cell in cells]
    return table


def _sheets(data: bytes, reading: Reading) -> dict[str, list[Row]]:
    openpyxl = import_extra("openpyxl", "tables", "reading xlsx")

    def cells(saved_values: bool) -> dict[str, list[Any]]:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=saved_values)
        wanted = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible" or sheet.title == reading.sheet]
        for sheet in wanted:
            sheet.reset_dimensions()  # some programs write a wrong size, and rows past it would be lost
        return {sheet.title: list(sheet.iter_rows()) for sheet in wanted}

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions that do not matter here
            written = cells(saved_values=False)
            formulas = any(cell.data_type == "f" for rows in written.values() for row in rows for cell in row)
            saved = cells(saved_values=True) if formulas else written
    except Exception as error:  # openpyxl lets out whatever its zip and XML layers raise
        fix = "open it in a spreadsheet program and save it as .xlsx; unpack a .zip first."
        raise InputError(f"this is not a readable xlsx workbook ({error}).", place=reading.name, fix=fix) from None
    sheets = {}
    for title, rows in saved.items():
        texts = [list(map(_text, row, source)) for row, source in zip(rows, written[title], strict=True)]
        width = max(map(len, texts), default=0)
        sheets[title] = list[Row]((number, row + [""] * (width - len(row))) for number, row in enumerate(texts, 1))
    return sheets


def _text(cell: Any, written: Any) -> str | Unreadable:
    value = cell.value
    if value is None:
        return _NO_VALUE if written.data_type == "f" and cell.data_type == "n" else ""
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
