"""TREC runs and relevance judgments, as a row for each query with {document: number}."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from textgauge.data.files import File, head_text
from textgauge.data.formats.spaced import fields_of, first_lines, lines_of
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
    fits: Callable[[int], bool]  # whether a line may have this many fields


_RUN = _Layout("a run", "prediction", "query Q0 document rank score name", 2, 4, lambda size: size >= 6)
_QRELS = _Layout("qrels", "reference", "query iteration document grade", 2, 3, lambda size: size == 4)
_BEIR = _Layout("qrels", "reference", "query document grade", 1, 2, lambda size: size == 3)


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


def _records(file: File, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines_of(file, reading), 1):
        if line and not line.startswith("#"):
            yield number, fields_of(line)


def _layout(fields: list[str], place: str, reading: Reading) -> _Layout:
    layout = _BEIR if fields == _BEIR_HEADER else _QRELS if len(fields) <= 4 else _RUN
    if (layout.column == "reference") != (reading.side == "reference") and layout.fits(len(fields)):
        wanted = "qrels belong" if reading.side == "reference" else "a run belongs"
        fix = "give the run as the output, and the judgments with " + Option("reference", "QRELS") + "."
        raise InputError(f"this file holds {layout.name}, where {wanted}.", place=place, fix=fix)
    return layout if layout.fits(len(fields)) else _QRELS if reading.side == "reference" else _RUN


def read_trec(file: File, reading: Reading) -> Iterator[Table]:
    """As in trec_eval, the rank column is ignored: the scores give the order."""
    queries: dict[str, dict[str, float]] = {}
    numbers: list[int] = []
    layout = None
    for line, fields in _records(file, reading):
        if layout is None:
            layout = _layout(fields, Place(reading.name, line), reading)
            if layout.fits(len(fields)) and not any(map(str.isdigit, "".join(fields[layout.document :]))):
                continue  # a header
        if not layout.fits(len(fields)):
            cause = f"this line has {counted(len(fields), 'field')}, which is wrong for {layout.name}."
            raise InputError(cause, place=Place(reading.name, line), fix=f"write: {layout.fields}.")
        if (documents := queries.get(fields[0])) is None:
            documents = queries[fields[0]] = {}
            numbers.append(line)
        document = fields[layout.document]
        if document in documents:
            first = next(
                n for n, row in _records(file, reading) if [row[0], row[layout.document]] == [fields[0], document]
            )
            cause = f'duplicate document "{document}" for query "{fields[0]}": line {first} has it too.'
            raise InputError(cause, place=Place(reading.name, line), fix="keep one line for each query and document.")
        documents[document] = _number(fields[layout.number], layout, reading, line)
    column = layout.column if layout else ""
    yield Table(
        reading.name, {"id": list(queries), column: list(queries.values())}, numbers, sole=column, task="ranking"
    )


def _number(text: str, layout: _Layout, reading: Reading, line: int) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        fix = f"write: {layout.fields}, with a point for decimals."
        raise InputError(f'"{text}" is not a number.', place=Place(reading.name, line), fix=fix)
    return number
