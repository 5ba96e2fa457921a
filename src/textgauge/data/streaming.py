"""A file's rows one at a time, so that JSON Lines and CSV of any length fit in memory.

A row that cannot be read comes as its error, and the rows after it follow. A fault that leaves it unclear where the
next row starts is raised. Other formats are read whole.
"""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias

from textgauge.data.formats.delimited import cells_of_any_size, find_header_line, quoted_rows, read_tsv
from textgauge.data.formats.grid import table_of
from textgauge.data.formats.json import UNIQUE_KEYS, parse_values, read_json
from textgauge.data.json_text import load_json
from textgauge.data.reading import UNSUPPORTED, bare_name, read_table
from textgauge.data.streams import Lines, read_chunks
from textgauge.data.table import ABSENT, Reading, Table
from textgauge.errors import InputError, shown

PlacedRow: TypeAlias = tuple[str, dict[str, Any] | InputError]

_BINARY = (b"PK\x03\x04", b"PAR1", *UNSUPPORTED)
_BARE_CR = "\ud800"  # stands in for one, at which the csv module would end a row; no decoded text holds it


def stream_rows(path: str, reading: Reading, warnings: list[str], format: str | None = None) -> Iterator[PlacedRow]:
    """Each row's place, with its fields by name. The format is as named, or else as the content tells."""
    if format not in (None, "jsonl", "csv"):
        return _of_table(read_table(path, reading, format), warnings)
    chunks = read_chunks(path)
    head = next(chunks, b"")
    if head.startswith(_BINARY):
        return _of_table(read_table(path, reading, data=b"".join([head, *chunks])), warnings)
    lines = Lines(head, reading.name, reading.encoding)
    top = list(islice(filter(None, map(str.strip, lines.first)), 2))
    if not top:
        return iter(())
    suffix = f".{format}" if format else bare_name(path).suffix.lower()
    if suffix not in (".csv", ".tsv") and (suffix.endswith(("json", "jsonl")) or top[0].startswith(("{", "["))):
        # A lone object may be a table, as in {"rows": [...]}, unless the file's name says that it is a row.
        may_be_lines = len(top) > 1 or suffix in (".jsonl", ".ndjson")
        if may_be_lines and top[0] != "{" and not top[0].startswith("[") and any(line[-1] == "}" for line in top):
            return _json_lines(lines, lines.followed_by(chunks))
        return _of_table(read_json(b"".join([head, *chunks]), reading), warnings)
    delimiter, start = find_header_line(lines.first, reading, "\t" if suffix == ".tsv" else ",")
    if delimiter == "\t":  # only the whole file tells whether a quote in it is text
        return _of_table(read_tsv(b"".join([head, *chunks]), reading), warnings)
    rows = _csv_rows(lines, islice(lines.followed_by(chunks), start, None), start, delimiter)
    return _under_header(rows, reading, warnings)


def _of_table(table: Table, warnings: list[str]) -> Iterator[PlacedRow]:
    warnings += table.warnings
    for row in range(len(table)):
        yield table.place(row), {name: cells[row] for name, cells in table.columns.items() if cells[row] is not ABSENT}


def _json_lines(lines: Lines, source: Iterator[str]) -> Iterator[PlacedRow]:
    for number, line in enumerate(source, 1):
        place = f"{lines.name}:{number}"
        try:
            lines.check(line)
            try:
                values = [load_json(line, place, UNIQUE_KEYS)]
            except ValueError:  # a blank line, several values, or a fault to be worded
                values = parse_values(line, lines.name)[0]
        except InputError as error:
            yield place, InputError(error.cause, place=place, fix=error.fix)
            continue
        for value in values:
            if not isinstance(value, dict):
                value = InputError(f"{shown(value)} is not an object.", place=place, fix="write one on each line.")
            yield place, value


def _csv_rows(
    lines: Lines, source: Iterator[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str] | InputError]]:
    taken: list[str] = []  # the lines of the row being read

    def feed() -> Iterator[str]:
        for line in source:
            taken.append(line)
            yield line.replace("\r", _BARE_CR) + "\n"

    padded = f"{delimiter} " in lines.first[start]
    reader = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=padded)
    number = start + 1
    with cells_of_any_size():
        while True:
            row: list[str] | InputError | None
            try:
                row = next(reader, None)
            except csv.Error:
                row = _quoting_fault([lines.first[start], *taken], number, delimiter, lines.name)
                if len(taken) > 1:  # a stray quote may have swallowed good rows
                    raise row from None
            if row is None:
                return
            yield number, row if isinstance(row, InputError) else _checked(row, "\n".join(taken), number, lines)
            number += len(taken)
            taken.clear()


def _quoting_fault(header_and_row: list[str], number: int, delimiter: str, name: str) -> InputError:
    try:
        quoted_rows(header_and_row, number - 2, delimiter, name)
    except InputError as error:
        return InputError(error.cause, place=f"{name}:{number}", fix=error.fix)
    raise AssertionError("a row that failed once was read the second time")


def _checked(cells: list[str], text: str, number: int, lines: Lines) -> list[str] | InputError:
    try:
        lines.check(text)
    except InputError as error:
        return InputError(error.cause, place=f"{lines.name}:{number}", fix=error.fix)
    return [cell.replace(_BARE_CR, "\r") for cell in cells] if "\r" in text else cells


def _under_header(
    rows: Iterator[tuple[int, list[str] | InputError]], reading: Reading, warnings: list[str]
) -> Iterator[PlacedRow]:
    first, header = next(rows)
    if isinstance(header, InputError):
        raise header
    names = _column_names(header, reading)
    for number, cells in rows:
        place = f"{reading.name}:{number}"
        if isinstance(cells, InputError):
            yield place, cells
        elif len(cells) == len(names) and cells[0].strip() not in ("", header[0].strip()):
            yield place, dict(zip(names, cells, strict=True))
        else:  # it may be blank, too long, or the header again
            try:
                table = table_of([(first, header), (number, cells)], reading.without_fields(), "line")
            except InputError as error:
                yield place, error
            else:
                yield from _of_table(table, warnings)


def _column_names(header: Sequence[str], reading: Reading) -> list[str]:
    return list(table_of([(1, header), (2, ["?"] * len(header))], reading.without_fields(), "line").columns)
