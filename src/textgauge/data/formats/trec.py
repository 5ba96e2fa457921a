"""TREC runs and relevance judgments, as a row for each query with {document: number}."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from textgauge import backend
from textgauge.data.files import File, head_text, line_blocks
from textgauge.data.formats.spaced import fields_of, first_lines
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, counted
from textgauge.messages import Option, Place

_RECORD = re.compile(
    r"\S+\s+(?:[Qq]?0\s+\S+\s+\d+\s+[-+]?[\d.]+(?:[eE][-+]?\d+)?\s+\S.*|(?:Q0|[\d.]+)\s+\S*[^\d\s]\S*\s+-?\d+)"
)
_BEIR_HEADER = ["query-id", "corpus-id", "score"]


class _Layout(NamedTuple):
    name: str
    column: str
    fields: str
    document: int  # positions among the fields; the query is first
    number: int
    size: int  # the number of fields
    may_have_more: bool = False

    def fits(self, size: int) -> bool:
        return size == self.size or (self.may_have_more and size > self.size)


_RUN = _Layout("a run", "prediction", "query Q0 document rank score name", 2, 4, 6, may_have_more=True)
_QRELS = _Layout("qrels", "reference", "query iteration document grade", 2, 3, 4)
_BEIR = _Layout("qrels", "reference", "query document grade", 1, 2, 3)


def recognises_beir(file: File, reading: Reading) -> bool:
    """BEIR's relevance judgments: a table of query-id, corpus-id and score. Its runs are plain JSON."""
    return fields_of(next(first_lines(head_text(file, reading.encoding)), "")) == _BEIR_HEADER


def recognises(file: File, reading: Reading) -> bool:
    """Unless rankings are expected, it takes a file that no other format could be."""
    lines = [line for line in first_lines(head_text(file, reading.encoding)) if line and not line.startswith("#")]
    if not lines or reading.task != "ranking":
        return bool(lines) and all(map(_RECORD.fullmatch, lines))
    rows = list(map(fields_of, lines[:2]))  # the first may be a header
    has_iteration = any(len(row) >= 4 and re.fullmatch(r"[Qq]0|[\d.]+", row[1]) for row in rows)
    return rows[0] == _BEIR_HEADER or (has_iteration and not re.search(r"[\[{|;]", lines[0]))


def _records(blocks: Iterable[str], skipped: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each line after the first `skipped`."""
    for number, padded in enumerate(chain.from_iterable(map(io.StringIO, blocks)), 1):
        if (line := padded.strip(" \t\r\n")) and line[0] != "#" and number > skipped:
            yield number, fields_of(line)


def _layout(fields: list[str], place: str, reading: Reading) -> _Layout:
    layout = _QRELS if len(fields) <= 4 else _RUN
    if fields == _BEIR_HEADER:
        layout = _BEIR
    if (layout.column == "reference") != (reading.side == "reference") and layout.fits(len(fields)):
        wanted = "qrels belong" if reading.side == "reference" else "a run belongs"
        fix = "give the run as the output, and the judgments with " + Option("reference", "QRELS") + "."
        raise InputError(f"this file holds {layout.name}, where {wanted}.", place=place, fix=fix)
    if layout.fits(len(fields)):
        return layout
    return _QRELS if reading.side == "reference" else _RUN


def read_trec(file: File, reading: Reading) -> Iterator[Table]:
    """As in trec_eval, the rank column is ignored: the scores give the order."""
    blocks = tuple(line_blocks(file, reading.encoding))
    if (first := next(_records(blocks), None)) is None:
        return
    line, fields = first
    layout = _layout(fields, Place(reading.name, line), reading)
    is_header = layout.fits(len(fields)) and not any(map(str.isdigit, "".join(fields[layout.document :])))
    skipped = line if is_header else 0
    native = backend.native()
    found = native and native.read_trec(blocks, skipped, layout)  # it leaves a faulty file to its twin
    queries, numbers = found or _read_queries(blocks, skipped, layout, reading)
    columns: dict[str, Sequence[object]] = {"id": list(queries), layout.column: list(queries.values())}
    yield Table(reading.name, columns, numbers, sole=layout.column, task="ranking")


def _read_queries(
    blocks: tuple[str, ...], skipped: int, layout: _Layout, reading: Reading
) -> tuple[dict[str, dict[str, float]], list[int]]:
    """Each query's documents with their numbers, and the line on which each query first appears."""
    queries: dict[str, dict[str, float]] = {}
    numbers: list[int] = []
    for line, fields in _records(blocks, skipped):
        if not layout.fits(len(fields)):
            cause = f"this line has {counted(len(fields), 'field')}, which is wrong for {layout.name}."
            raise InputError(cause, place=Place(reading.name, line), fix=f"write: {layout.fields}.")
        if (documents := queries.get(fields[0])) is None:
            documents = queries[fields[0]] = {}
            numbers.append(line)
        document = fields[layout.document]
        if document in documents:
            first = next(n for n, row in _records(blocks) if [row[0], row[layout.document]] == [fields[0], document])
            cause = f'duplicate document "{document}" for query "{fields[0]}": line {first} has it too.'
            raise InputError(cause, place=Place(reading.name, line), fix="keep one line for each query and document.")
        documents[document] = _number(fields[layout.number], layout, reading, line)
    return queries, numbers


def _number(text: str, layout: _Layout, reading: Reading, line: int) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        fix = f"write: {layout.fields}, with a point for decimals."
        raise InputError(f'"{text}" is not a number.', place=Place(reading.name, line), fix=fix)
    return number
