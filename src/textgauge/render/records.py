"""Results for programs and spreadsheets: strict JSON, JSON Lines and CSV. Numbers keep every digit."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from textgauge.core.to_json import jsonable
from textgauge.render.escaping import spreadsheet

Record = Mapping[str, Any]

_AT_ONCE = 1024  # records


def write_json(value: Any, indent: int | None = 2) -> str:
    encoder = json.JSONEncoder(indent=indent, ensure_ascii=False, allow_nan=False)
    if indent is None:
        return encoder.encode(jsonable(value)) + "\n"
    text = io.StringIO()
    text.writelines(encoder.iterencode(jsonable(value)))  # `encode` would hold all the small pieces at once
    return text.getvalue() + "\n"


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (write_json(record, indent=None) for record in records)


def write_json_lines(records: Iterable[Record]) -> str:
    return "".join(json_lines(records))


def json_pieces(records: Iterable[Record]) -> Iterator[str]:
    """`write_json` of a list, a record at a time."""
    opening = "["
    for record in records:
        yield opening + write_json([record])[1:-3]
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


def flattened(name: str, part: Any) -> dict[str, Any]:
    """A column for each key of a mapping. What lies deeper stays in one cell, as JSON.

    >>> flattened("gate", {"passed": False, "reasons": ["a"]})
    {'gate.passed': False, 'gate.reasons': ['a']}
    """
    return {f"{name}.{key}": value for key, value in part.items()} if isinstance(part, Mapping) else {name: part}


def with_summary(records: Iterable[Record], summary: Record) -> Iterator[Record]:
    """What is said of all the records goes in further columns of the first, so that each row is still one record."""
    rest = iter(records)
    first = dict(next(rest, {}))
    for name, part in summary.items():
        first |= flattened(f"summary.{name}" if name in first else name, part)
    yield first
    yield from rest


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet(value)
    value = jsonable(value)
    return write_json(value, indent=None).rstrip() if isinstance(value, list | dict | bool) else value


def write_csv(records: Iterable[Record], delimiter: str = ",", first: Iterable[str] = ()) -> str:
    """The `first` columns, and one for each other key that any record has. None is an empty cell."""
    return "".join(csv_pieces(list(records), delimiter, first))


def csv_pieces(records: Iterable[Record], delimiter: str = ",", first: Iterable[str] = ()) -> Iterator[str]:
    """`write_csv`, some records at a time. It goes over them twice."""
    columns = list(dict.fromkeys(chain(first, chain.from_iterable(records))))
    rows = ([_cell(record.get(column)) for column in columns] for record in records)
    some = [list(map(spreadsheet, columns))]
    while some:
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(some)
        yield text.getvalue()
        some = list(islice(rows, _AT_ONCE))
