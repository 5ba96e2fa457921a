"""A large file as a run of small tables.

It is cut between records, and each block goes to the format's usual reader behind the file's own header or first
record. So a piece is read by the same rules, and refused in the same words, as a whole file.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from textgauge.data.formats import delimited
from textgauge.data.json_text import LimitError, load_json
from textgauge.data.reading import format_of, is_parquet, no_examples, read_table, refuse_unsupported
from textgauge.data.shards import File
from textgauge.data.streams import Lines
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, NotStreamableError

_LONGEST_OPEN_QUOTE = 64 << 20
_CUTS_TRIED = 1000
_FIRST_RECORD = re.compile(rb"(?:\xef\xbb\xbf|\s)*([^\n]*)\n")
_NAMES = {"json": "one JSON document", "jsonl": "JSON that is not one value on each line", "xlsx": "a workbook"}

Cut = Callable[[bytes], int]  # where the last whole record of these bytes ends; 0 if none does


def tables(file: File, reading: Reading, format: str | None, *, or_whole: bool) -> Iterator[Table]:
    """The file's rows, in tables that are not empty. With `or_whole`, a JSON document or a workbook is one table."""
    is_empty = True
    for table in _tables(file, reading, format, or_whole):
        if len(table):
            is_empty = False
            yield table
    if is_empty:
        raise no_examples(reading)


def _tables(file: File, reading: Reading, format: str | None, or_whole: bool) -> Iterator[Table]:
    head = next(file.chunks(), b"")
    refuse_unsupported(head, reading, format)
    if format == "parquet" or (format is None and is_parquet(file.path, head)):
        from textgauge.data.formats.parquet import parquet_tables

        return parquet_tables(file.content, reading)
    if not head:
        return iter(())
    if format is None and head.startswith(b"PK\x03\x04"):
        format = "xlsx"
    chunks: Callable[[], Iterator[bytes]] = file.chunks
    if format != "xlsx":
        if "\n".encode(encoding := Lines(head, file.name, reading.encoding).encoding) != b"\n":
            chunks, reading = partial(_as_utf8, file, encoding), replace(reading, encoding="utf-8")
        head = next(_blocks(chunks(), _after_line), b"")
        format = format or format_of(file.path, head, reading)
    if format == "text":
        return _behind_first_record(file, chunks(), head[: head.find(b"\n") + 1], _after_line, reading, "text")
    if format in ("csv", "tsv"):
        return _under_header(chunks, reading, "," if format == "csv" else "\t")
    if format in ("json", "jsonl") and (record := _first_record(head)):
        start = b"\n" + record[1][:1] if record[1].startswith(b"{") else b"\n"  # an object may run over lines
        return _behind_first_record(file, chunks(), record[0], lambda data: data.rfind(start) + 1, reading, format)
    if format in _NAMES and or_whole:
        return iter([read_table(file.path, reading, format, b"".join(chunks()))])
    cause = f"{file.name} is {_NAMES.get(format, f'in the format {format}')}, which cannot be read in pieces."
    raise NotStreamableError(cause, fix="save it as JSON Lines, CSV or Parquet.")


def _first_record(head: bytes) -> re.Match[bytes] | None:
    record = _FIRST_RECORD.match(head)
    try:
        load_json(record[1].decode("latin-1") if record else "")  # in any encoding, its shape is the same
    except LimitError:  # the reader says so, without the whole file being loaded
        pass
    except InputError:
        return None
    return record


def _as_utf8(file: File, encoding: str) -> Iterator[bytes]:
    try:
        yield from (text.encode() for text in codecs.iterdecode(file.chunks(), encoding))
    except UnicodeError as error:
        fix = "check that it was written in full, or save it as UTF-8."
        raise InputError(f"this is not valid text ({error}).", place=file.name, fix=fix) from None


def _after_line(data: bytes) -> int:
    return data.rfind(b"\n") + 1


def _outside_quotes(data: bytes) -> int:
    """A stray quote can mislead this, which the reader then shows."""
    end = last = _after_line(data)
    quotes = data.count(b'"', 0, end)
    for _ in range(_CUTS_TRIED):
        if quotes % 2 == 0:
            return end if end or len(data) < _LONGEST_OPEN_QUOTE // 16 else last
        start = data.rfind(b"\n", 0, end - 1) + 1
        end, quotes = start, quotes - data.count(b'"', start, end)
    return last


def _blocks(chunks: Iterator[bytes], cut: Cut) -> Iterator[bytes]:
    held: list[bytes] = []
    for chunk in chunks:
        held.append(chunk)
        if b"\n" in chunk and (end := cut(data := b"".join(held))):
            yield data[:end]
            held = [data[end:]]
    if rest := b"".join(held):
        yield rest


def _behind_first_record(
    file: File, chunks: Iterator[bytes], first: bytes, cut: Cut, reading: Reading, format: str
) -> Iterator[Table]:
    def read(data: bytes) -> Table:
        return read_table(file.path, reading, format, data)

    blocks, head = _blocks(chunks, cut), b""
    for block in blocks:  # one JSON value by itself would be read as a whole document
        if (head := head + block)[len(first) :].strip():
            break
    yield read(head)
    skipped = head.count(b"\n") - first.count(b"\n")
    for block in blocks:
        if format == "text" or block.strip():
            table = _renumbered(partial(read, first + block), skipped, reading.name)
            yield replace(table.between(1, len(table)), warnings=[])  # they are about the file as a whole
        skipped += block.count(b"\n")


def _under_header(chunks: Callable[[], Iterator[bytes]], reading: Reading, expected: str) -> Iterator[Table]:
    lines = delimited.lines_in(next(_blocks(chunks(), _outside_quotes), b""), reading)
    delimiter, start = delimited.find_header_line(lines, reading, expected)
    cut, is_quoted = _outside_quotes, True
    if delimiter == "\t":  # only the whole file tells whether a quote in it is text
        all_lines = (delimited.lines_in(block, reading) for block in _blocks(chunks(), cut))
        is_quoted = delimited.uses_quoting(each[0 if at else start :] for at, each in enumerate(all_lines))
        cut = cut if is_quoted else _after_line
    blocks, header, skipped = _blocks(chunks(), cut), b"", 0
    for block in blocks:
        while True:
            data, skip = header + block, 0 if header else start
            try:
                yield _renumbered(partial(_table, data, skip, delimiter, is_quoted, reading), skipped, reading.name)
                break
            except InputError as error:
                is_cut_short = error.cause == delimited.NEVER_CLOSED and len(block) < _LONGEST_OPEN_QUOTE
                if not (is_cut_short and (more := next(blocks, b""))):
                    raise
                block += more
        skipped += block.count(b"\n")
        if not header:
            header = _header(block, start, is_quoted)
            skipped, reading = skipped - header.count(b"\n"), reading.without_fields()


def _table(data: bytes, start: int, delimiter: str, is_quoted: bool, reading: Reading) -> Table:
    return delimited.table_in(delimited.lines_in(data, reading)[start:], start, delimiter, is_quoted, reading)


def _header(block: bytes, start: int, is_quoted: bool) -> bytes:
    """A quoted name may run over lines."""
    lines = block.split(b"\n", start + _CUTS_TRIED)[start:-1]
    opened = (b"".join(lines[:size]).count(b'"') % 2 for size in range(1, len(lines) + 1))
    size = (
        next((size for size, is_open in enumerate(opened, 1) if not is_open), 1) if is_quoted and b'"' in block else 1
    )
    return b"".join(chain.from_iterable((line, b"\n") for line in lines[:size]))


def _renumbered(read: Callable[[], Table], skipped: int, name: str) -> Table:
    """What `read` gives or raises, with its lines counted from the start of the file."""

    def moved(text: str) -> str:
        return re.sub(rf"^({re.escape(name)}:)(\d+)", lambda found: f"{found[1]}{int(found[2]) + skipped}", text)

    try:
        table = read()
    except InputError as error:
        error.place = error.place and moved(error.place)
        raise
    old = table.numbers
    numbers = range(old.start + skipped, old.stop + skipped) if isinstance(old, range) else [x + skipped for x in old]
    return replace(table, numbers=numbers, warnings=list(map(moved, table.warnings)))
