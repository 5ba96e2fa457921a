"""CSV and TSV, whichever separator and quoting the program that saved them chose."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from textgauge.errors import InputError
from textgauge.readers.grid import HEADER_WITHIN, Row, find_header, table_of
from textgauge.readers.table import Reading, Table
from textgauge.text.files import decode

_DELIMITERS = ",;\t|"
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


def read_csv(data: bytes, reading: Reading) -> Table:
    return _read(data, reading, ",")


def read_tsv(data: bytes, reading: Reading) -> Table:
    return _read(data, reading, "\t")


def _read(data: bytes, reading: Reading, expected: str) -> Table:
    text = decode(data, reading.name, reading.encoding).replace("\n\ufeff", "\n").removesuffix("\x1a")
    text = re.sub("\r+\n", "\n", text) if "\n" in text else text.replace("\r", "\n")
    lines = text.split("\n")
    delimiter, start = _find_header_line(lines, reading, expected)
    # Whatever stands above the header is not parsed, so a stray quote in a title does no harm.
    lines = lines[start:]
    if delimiter == "\t" and (rows := _unquoted_rows(lines, start)) is not None:
        return table_of(rows, reading, "line")
    return table_of(_quoted_rows(lines, start, delimiter, reading.name), reading, "line")


def _find_header_line(lines: list[str], reading: Reading, expected: str) -> tuple[str, int]:
    top = list(islice((at for at, line in enumerate(lines) if line.strip(f" {_DELIMITERS}")), HEADER_WITHIN))
    candidates = []
    for delimiter in dict.fromkeys(expected + _DELIMITERS):
        rows = [(at, [cell.strip().strip('"') for cell in lines[at].split(delimiter)]) for at in top]
        if found := find_header(rows, reading):
            at, cells = rows[found[1]]
            candidates.append(((found[0], -at, len(cells) > 1), delimiter, at))
    return max(candidates, key=lambda each: each[0])[1:] if candidates else (expected, 0)


def _unquoted_rows(lines: list[str], start: int) -> list[Row] | None:
    """Most TSV has no quoting, and a quote in it is part of the text. None if this file does use quoting."""
    rows = [(start + at + 1, line.split("\t")) for at, line in enumerate(lines)]
    with_quotes = [cell for _, cells in rows for cell in cells if '"' in cell]
    if not with_quotes:
        return list(rows)
    if any('"' in cell for cell in rows[0][1]):
        return None
    if any(len(cells) != len(rows[0][1]) for _, cells in rows if "".join(cells).strip()):
        # A writer that quotes never leaves a quote inside an unquoted cell; but here a cell may span lines.
        rest = _QUOTED_CELL.sub("", re.sub(r'(?<=[^\t\n"])"(?=[^\t\n"])', "\0", "\n".join(lines)))
        return list(rows) if "\0" in rest or '"' in rest else None
    # A writer that quotes does so for a reason: a quote in the text, or (Excel) a comma.
    quoting = all(_QUOTED_CELL.fullmatch(cell) and re.search('[",;]|^$', cell[1:-1]) for cell in with_quotes)
    broken = all(cell.startswith('"') or cell.endswith('"') for cell in with_quotes) and any(
        cell.count('"') % 2 for cell in with_quotes
    )
    return None if quoting or (broken and len(rows[0][1]) == 1) else list(rows)


@contextmanager
def _cells_of_any_size() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _quoted_rows(lines: list[str], start: int, delimiter: str, name: str) -> list[Row]:
    padded = f"{delimiter} " in lines[0]
    # A bare CR is part of the text here, as in line-aligned files, but the csv module would end a row at it.
    stand_in = next(chr(code) for code in range(0xE000, 0x110000) if not any(chr(code) in line for line in lines))
    source = io.StringIO("\n".join(lines).replace("\r", stand_in))
    reader = csv.reader(source, delimiter=delimiter, strict=True, skipinitialspace=padded)
    rows: list[Row] = []
    number = start + 1
    with _cells_of_any_size():
        try:
            for cells in reader:
                rows.append((number, [cell.replace(stand_in, "\r") for cell in cells]))
                number = start + reader.line_num + 1
        except csv.Error as error:
            unclosed = "unexpected end" in str(error)
            raise InputError(
                "a quote that opens here is never closed." if unclosed else "text follows a closing quote.",
                place=f"{name}:{number}",
                fix='put the whole cell in quotes and double those inside it: "she said ""no""".',
            ) from None
    return rows
