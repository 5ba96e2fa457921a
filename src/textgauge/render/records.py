"""Results for programs and spreadsheets: strict JSON, JSON Lines and CSV. Numbers keep every digit."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

from textgauge.core.plain import jsonable
from textgauge.render.escaping import spreadsheet

Record = Mapping[str, Any]


def write_json(value: Any, indent: int | None = 2) -> str:
    return json.dumps(jsonable(value), indent=indent, ensure_ascii=False, allow_nan=False) + "\n"


def write_json_lines(records: Iterable[Record]) -> str:
    return "".join(write_json(record, indent=None) for record in records)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet(value)
    value = jsonable(value)
    return write_json(value, indent=None).rstrip() if isinstance(value, list | dict | bool) else value


def write_csv(records: Iterable[Record], delimiter: str = ",") -> str:
    """A column for each key that any record has. None is an empty cell."""
    records = list(records)
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(spreadsheet, columns))
    writer.writerows([_cell(record.get(column)) for column in columns] for record in records)
    return text.getvalue()
