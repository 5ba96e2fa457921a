"""CSV and TSV, whichever separator and quoting the program that saved them chose."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, takewhile

from textgauge.data.files import decode
from textgauge.data.formats.grid import HEADER_WITHIN, Row, find_header, table_of
from textgauge.data.names import fold
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError

NEVER_CLOSED = "a quote that opens here is never closed."

_DELIMITERS = ",;\t|"
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')


def read_csv(data: bytes, reading: Reading) -> Table:
    return _read(data, reading, ",")


def read_tsv(data: bytes, reading: Reading) -> Table:
    return _read(data, reading, "\t")


def _read(data: bytes, reading: Reading, expected: str) -> Table:
    lines = lines_in(data, reading)
    delimiter, start = find_header_line(lines, reading, expected)
    # Whatever stands above the header is not parsed, so a stray quote in a title does no harm.
    lines = lines[start:]
    return table_in(lines, start, delimiter, delimiter != "\t" or uses_quoting([lines]), reading)


def lines_in(data: bytes, reading: Reading) -> list[str]:
    text = decode(data, reading.name, reading.encoding).replace("\n\ufeff", "\n").removesuffix("\x1a")
    return (re.sub(r"(?<!\r)\r+\n", "\n", text) if "\n" in text else text.replace("\r", "\n")).split("\n")


def table_in(lines: list[str], start: int, delimiter: str, is_quoted: bool, reading: Reading) -> Table:
    """The header is the first of `lines`, and has `start` lines above it in the file."""
    if is_quoted:
        return table_of(quoted_rows(lines, start, delimiter, reading.name), reading, "line")
    rows = [(number, line.split(delimiter) if line else []) for number, line in enumerate(lines, start + 1)]
    return table_of(rows, reading, "line")


def find_header_line(lines: list[str], reading: Reading, expected: str) -> tuple[str, int]:
    top = list(islice((at for at, line in enumerate(lines) if line.strip(f" {_DELIMITERS}")), HEADER_WITHIN))
    # A line with an open quote, under one that names a field, is data: what follows is the inside of its cell.
    named = (
        at for at in top if any(reading.is_field(fold(cell.strip('"'))) for cell in re.split("[,;\t|]", lines[at]))
    )
    if (first := next(named, None)) is not None:
        top = list(takewhile(lambda at: at <= first or not _has_quoted_text(lines[at]), top))
    candidates = []
    for delimiter in dict.fromkeys(expected + _DELIMITERS):
        rows = [(at, [cell.strip().strip('"') for cell in lines[at].split(delimiter)]) for at in top]
        if found := find_header(rows, reading):
            at, cells = rows[found[1]]
            candidates.append(((found[0], -at, len(cells) > 1), delimiter, at))
    return max(candidates, key=lambda each: each[0])[1:] if candidates else (expected, 0)


def _has_quoted_text(line: str) -> bool:
    """Whether a quote stays open, or encloses separators. The quoted names of a header do neither."""
    pieces = line.split('"')
    return len(pieces) % 2 == 0 or any(delimiter in piece for piece in pieces[1::2] for delimiter in _DELIMITERS)


def uses_quoting(blocks: Iterable[list[str]]) -> bool:
    """Most TSV has none, and a quote in it is part of the text. It has if a quoting writer would have written it.

    The file's lines come in blocks, from its header on.
    """
    has_quotes, in_header, has_reasons, widths = False, False, True, set()
    for number, lines in enumerate(blocks):
        widths |= {line.count("\t") for line in lines if line.strip()}
        if '"' not in (text := "\n".join(lines)):
            continue
        if '"' in _QUOTED_CELL.sub("", text):
            return False
        has_quotes, in_header = True, in_header or (not number and '"' in lines[0])
        # A writer quotes for a reason: a quote, a break, or (Excel) a comma.
        cells = [cell[1:-1] for cell in _QUOTED_CELL.findall(text)]
        swallows_rows = any("\n" in cell and "\t" in cell and '""' not in cell for cell in cells)
        has_reasons &= not swallows_rows and all(re.search('[",;\t\n]|^$', cell) for cell in cells)
    # With one width, both readings give a sound table.
    return has_quotes and (in_header or len(widths) > 1 or has_reasons)


@contextmanager
def cells_of_any_size() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def quoted_rows(lines: list[str], start: int, delimiter: str, name: str) -> list[Row]:
    padded = f"{delimiter} " in lines[0]
    # A bare CR is part of the text here, as in line-aligned files, but the csv module would end a row at it.
    stand_in = next(chr(code) for code in range(0xE000, 0x110000) if not any(chr(code) in line for line in lines))
    source = io.StringIO("\n".join(lines).replace("\r", stand_in))
    reader = csv.reader(source, delimiter=delimiter, strict=True, skipinitialspace=padded)
    rows: list[Row] = []
    number = start + 1
    with cells_of_any_size():
        try:
            for cells in reader:
                rows.append((number, [cell.replace(stand_in, "\r") for cell in cells]))
                number = start + reader.line_num + 1
        except csv.Error as error:
            unclosed = "unexpected end" in str(error)
            raise InputError(
                NEVER_CLOSED if unclosed else "text follows a closing quote.",
                place=f"{name}:{number}",
                fix='put the whole cell in quotes and double those inside it: "she said ""no""".',
            ) from None
    return rows
