"""CSV and TSV, whichever separator and quoting the program that saved them chose."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, takewhile

from textgauge.data.files import File, line_blocks
from textgauge.data.formats.grid import HEADER_WITHIN, find_header, table_under
from textgauge.data.names import fold
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError
from textgauge.messages import Place

_DELIMITERS = ",;\t|"
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+(?:"(?![^\t\n])|\Z)')  # the last may go on in the next block
_LONGEST_OPEN_QUOTE = 32 << 20
_BARE_CR = "\ud800"  # stands in for one, at which the csv module would end a row; no decoded text holds it


def read_tsv(file: File, reading: Reading) -> Iterator[Table]:
    return read_csv(file, reading, "\t")


def read_csv(file: File, reading: Reading, expected: str = ",") -> Iterator[Table]:
    csv.field_size_limit(2**31 - 1)  # it holds for the whole process, so putting it back could break another thread
    blocks, top = line_blocks(file, reading.encoding), ""
    for block in blocks:
        if (top := top + block).count("\n") > 4 * HEADER_WITHIN or len(top) > _LONGEST_OPEN_QUOTE // 8:
            break
    lines = _with_lf(top[: len(top) - len(top.split("\n", 20 * HEADER_WITHIN)[-1])]).split("\n")
    delimiter, start = _find_header_line(lines, reading, expected)
    parser = _Parser(file, reading, delimiter, start, is_padded=f"{delimiter} " in lines[start])
    # Whatever stands above the header is not parsed, so a stray quote in a title does no harm.
    return parser.tables(chain([top.split("\n", start)[-1]], blocks))


def _with_lf(text: str) -> str:
    return re.sub(r"(?<!\r)\r+\n", "\n", text) if "\r" in text else text


def _find_header_line(lines: list[str], reading: Reading, expected: str) -> tuple[str, int]:
    top = list(islice((at for at, line in enumerate(lines) if line.strip(f" {_DELIMITERS}")), HEADER_WITHIN))

    def names_field(line: str) -> bool:
        return any(len(cell) < 200 and reading.is_field(fold(cell.strip('"'))) for cell in re.split("[,;\t|]", line))

    # A line with an open quote, under one that names a field, is data: what follows is the inside of its cell.
    if (first := next((at for at in top if names_field(lines[at])), None)) is not None:
        top = list(takewhile(lambda at: at <= first or not _has_quoted_text(lines[at]), top))
    candidates = []
    for delimiter in dict.fromkeys(expected + _DELIMITERS):
        rows = [[cell.strip().strip('"') for cell in lines[at].split(delimiter)] for at in top]
        if found := find_header(rows, reading):
            strength, position = found
            candidates.append(((strength, -top[position], len(rows[position]) > 1), delimiter, top[position]))
    return max(candidates, key=lambda candidate: candidate[0])[1:] if candidates else (expected, 0)


def _has_quoted_text(line: str) -> bool:
    """Whether a quote stays open, or encloses separators. The quoted names of a header do neither."""
    pieces = line.split('"')
    return len(pieces) % 2 == 0 or any(delimiter in piece for piece in pieces[1::2] for delimiter in _DELIMITERS)


@dataclass
class _Rows:
    """Those of one block. Its lines are counted from 0."""

    cells: list[list[str]] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    faults: list[int] = field(default_factory=list)  # lines with broken quoting
    end: int = 0  # the first line that is not parsed
    is_open: bool = False  # a quote opens there, and is not closed in this block


@dataclass
class _Parser:
    file: File
    reading: Reading
    delimiter: str
    header_line: int  # how many lines stand above it
    is_padded: bool
    header: list[str] | None = None
    lines_done: int = 0
    rows_done: int = 0

    def tables(self, blocks: Iterable[str]) -> Iterator[Table]:
        self.lines_done = self.rows_done = self.header_line
        held, retry_at = "", 0
        for block in chain(blocks, [""]):
            held += block
            if not held or (block and len(held) < retry_at):
                continue
            rows = self._parsed(held)
            yield self._table(rows, held)
            held = held.split("\n", rows.end)[-1] if rows.is_open else ""
            retry_at = 2 * len(held)  # so that a long cell costs linear time
            if held and (not block or len(held) > _LONGEST_OPEN_QUOTE):
                raise _quoting_fault("a quote that opens here is never closed.", self._place(0, 0))

    def _parsed(self, text: str) -> _Rows:
        if self.delimiter == "\t" and not ('"' in text and self._uses_quoting):
            *lines, _ = _with_lf(text).split("\n")
            return _Rows([line.split("\t") for line in lines], list(range(len(lines))), end=len(lines))
        rows = self._by_csv_module(text)
        if "\r" in text and (rows.faults or rows.end > len(rows.cells)):
            # Inside a cell CRLF is a line break like any other, and a bare CR is part of the text.
            rows = self._by_csv_module(text := _with_lf(text).replace("\r", _BARE_CR))
            if _BARE_CR in text:
                rows.cells = [[cell.replace(_BARE_CR, "\r") for cell in cells] for cells in rows.cells]
        return rows

    def _by_csv_module(self, text: str) -> _Rows:
        reader = csv.reader(io.StringIO(text), delimiter=self.delimiter, strict=True, skipinitialspace=self.is_padded)
        rows, end = _Rows(), 0
        add_cells, add_start = rows.cells.append, rows.starts.append
        while True:
            try:
                for cells in reader:
                    add_cells(cells)
                    add_start(end)
                    end = reader.line_num
                break
            except csv.Error as error:
                if "unexpected end" in str(error):
                    rows.is_open = True
                    break
                rows.faults.append(end)
                if reader.line_num > end + 1:  # a stray quote may have swallowed good rows
                    end = -1
                    break
                end = reader.line_num
        rows.end = end
        return rows

    def _place(self, line: int, row: int) -> Place:
        """From a line and a row of the present block."""
        line, row = self.lines_done + line + 1, self.rows_done + row + 1
        return Place(self.reading.name, line) if line == row else Place(self.reading.name, row, "row")

    def _table(self, rows: _Rows, text: str) -> Table:
        bad_rows = []
        for count, line in enumerate(rows.faults):
            place = self._place(line, count + sum(start < line for start in rows.starts))
            error = _quoting_fault("text follows a closing quote.", place)
            if not self.reading.keeps_bad_rows or rows.end < 0 or (self.header is None and not line):
                raise error
            bad_rows.append((self.lines_done + line + 1, error))
        first, size = self.lines_done + 1, len(rows.cells)
        numbers = range(first, first + size) if rows.end == size else [first + start for start in rows.starts]
        places = Table(self.reading.name, {}, numbers, sheet_rows=self._sheet_rows(rows), bad_rows=bad_rows)
        self.lines_done, self.rows_done = self.lines_done + rows.end, self.rows_done + size + len(rows.faults)
        cells, skipped = rows.cells, 0
        if self.header is None and cells:
            self.header, cells, skipped, places = cells[0], cells[1:], 1, places.between(1, size)
        if not self.header:
            return places.between(0, 0)
        lines: list[str] = []

        def is_example(at: int) -> bool:
            """A spreadsheet saves a blank row as bare separators. Quotes say that the cells are empty texts."""
            lines[:] = lines or text.split("\n")
            return '"' in lines[rows.starts[at + skipped]] and self.reading.has_empty_examples

        return table_under(self.header, cells, places, self.reading, is_example)

    def _sheet_rows(self, rows: _Rows) -> list[int] | None:
        if self.lines_done == self.rows_done and rows.end == len(rows.cells) + len(rows.faults):
            return None
        starts, faults = sorted(rows.starts + rows.faults), set(rows.faults)
        ends = zip(starts, [*starts[1:], rows.end], strict=False)
        return [
            0 if row == self.lines_done + end else row
            for row, (start, end) in enumerate(ends, self.rows_done + 1)
            if start not in faults
        ]

    @cached_property
    def _uses_quoting(self) -> bool:
        """Most TSV has none, and a quote in it is part of the text. It has if a quoting writer would have written it.

        Only the whole file can tell that it has, so such a file is read once more.
        """
        in_header, has_reasons, widths, held, skip = None, True, set(), "", self.header_line
        for block in line_blocks(self.file, self.reading.encoding):
            *lines, _ = _with_lf(block).split("\n")
            lines, skip = lines[skip:], max(skip - len(lines), 0)
            if not lines:
                continue
            widths |= {line.count("\t") for line in lines if line.strip()}
            in_header = '"' in lines[0] if in_header is None else in_header
            text = held + "\n".join(lines) + "\n"
            quoted = _QUOTED_CELL.findall(text)
            held = quoted.pop() if quoted and quoted[-1].endswith("\n") else ""
            if '"' in _QUOTED_CELL.sub("", text) or len(held) > _LONGEST_OPEN_QUOTE // 8:
                return False
            # A writer quotes for a reason: a quote, a break, or (Excel) a comma.
            cells = [cell[1:-1] for cell in quoted]
            swallows_rows = any("\n" in cell and "\t" in cell and '""' not in cell for cell in cells)
            has_reasons &= not swallows_rows and all(re.search('[",;\t\n]|^$', cell) for cell in cells)
        # With one width, both readings give a sound table.
        return not held and (bool(in_header) or len(widths) > 1 or has_reasons)


def _quoting_fault(cause: str, place: Place) -> InputError:
    fix = 'put the whole cell in quotes and double those inside it: "she said ""no""".'
    return InputError(cause, place=place, fix=fix)
