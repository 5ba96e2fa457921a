"""JSON Lines and JSON, in the shapes that people and pandas write."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from textgauge.data.files import decode
from textgauge.data.formats.squad import is_squad, squad_table
from textgauge.data.json_text import MAX_NESTING, LimitError, is_too_deep, json_at, too_deep
from textgauge.data.names import fold
from textgauge.data.table import ABSENT, Reading, Table, quoted
from textgauge.errors import InputError, shown

_GAP = re.compile(r"[\s\ufeff]*")  # files joined with `cat` have a byte order mark in the middle
_VALUE = "value"
PER_TOKEN = frozenset({"probabilities", "logprobs"})  # fields in which one example has a list
_TASKS_OF_LISTS = ("classification", "extraction", "ranking", "tagging")


class _RepeatedKeyError(ValueError):
    pass


def object_of_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return result


UNIQUE_KEYS = json.JSONDecoder(object_pairs_hook=object_of_unique_keys)


def parse_values(text: str, name: str, limit: int = MAX_NESTING) -> tuple[list[Any], list[int]]:
    """Each JSON value in the text, with the line that it starts on."""
    values: list[Any] = []
    lines = []
    position, counted_to, line = 0, 0, 1
    while (position := gap.end() if (gap := _GAP.match(text, position)) else position) < len(text):
        line += text.count("\n", counted_to, position)
        counted_to = position
        try:
            value, position = json_at(text, position, UNIQUE_KEYS, limit=None)
        except _RepeatedKeyError as error:
            cause = f'an object has the key "{error}" twice.'
            raise InputError(cause, place=f"{name}:{line}", fix="keep one of them.") from None
        except json.JSONDecodeError as error:
            # In JSON Lines a record that is cut short shows only on the next line.
            at = line if values and error.lineno == line + 1 and error.colno == 1 else error.lineno
            fix = "JSON needs double quotes and has no comments or trailing commas; is the record cut short?"
            cause = f"this is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            raise InputError(cause, place=f"{name}:{at}", fix=fix) from None
        except LimitError as error:
            raise error.at(f"{name}:{line}") from None
        values.append(value)
        lines.append(line)
    if is_too_deep(values, limit):  # all at once, which costs far less than one by one
        line = next(line for value, line in zip(values, lines, strict=True) if is_too_deep([value], limit))
        raise too_deep(f"{name}:{line}")
    return values, lines


def read_json_lines(data: bytes, reading: Reading) -> Table:
    # Where an example is itself a list, a lone line of lists is one example, not a column for each field.
    return read_json(data, reading, lists_are_examples=reading.task in _TASKS_OF_LISTS)


def read_json(data: bytes, reading: Reading, lists_are_examples: bool = False) -> Table:
    """Either name may hold either form: one document, or a value on each line."""
    text = decode(data, reading.name, reading.encoding)
    values, lines = parse_values(text if "\n" in text else text.replace("\r", "\n"), reading.name)
    is_record = values and isinstance(values[0], dict) and any(reading.is_field(fold(key)) for key in values[0])
    if len(values) != 1 or (lists_are_examples and is_record):
        return _of_values(values, lines, "line", reading)
    if isinstance(values[0], dict):
        return squad_table(values[0], reading) if is_squad(values[0]) else _of_object(values[0], lines[0], reading)
    return _of_items(values[0] if isinstance(values[0], list) else values, reading)


def _of_items(items: Sequence[Any], reading: Reading) -> Table:
    return _of_values(items, range(1, len(items) + 1), "item", reading)


def _of_values(values: Sequence[Any], numbers: Sequence[int], noun: str, reading: Reading) -> Table:
    table = Table(reading.name, {_VALUE: list(values)}, numbers, noun, sole=_VALUE)
    if not any(isinstance(value, dict) for value in values):
        return table
    columns: dict[str, list[Any]] = {}
    own_spelling: dict[str, str] = {}  # rows may differ in letter case
    first_spelling: dict[str, str] = {}
    for row, record in enumerate(values):
        if not isinstance(record, dict):
            cause = f"{shown(record)} is not an object, as the other {noun}s are."
            raise InputError(
                cause, place=table.place(row), fix='write each example as {"prediction": ..., "reference": ...}.'
            )
        for key, value in record.items():
            if key not in own_spelling:
                twin = first_spelling.setdefault(fold(key), key)
                own_spelling[key] = key if twin in record else twin
                columns.setdefault(own_spelling[key], [ABSENT] * len(values))
            if columns[own_spelling[key]][row] is not ABSENT:
                cause = f'the field "{own_spelling[key]}" is here in two spellings.'
                raise InputError(cause, place=table.place(row), fix="keep one of them.")
            columns[own_spelling[key]][row] = value
    return replace(table, columns=columns, sole=None)


def _of_object(document: dict[str, Any], line: int, reading: Reading) -> Table:
    def is_records(value: Any) -> bool:
        return isinstance(value, list) and any(isinstance(each, dict) and has_fields(each) for each in value[:1])

    def has_fields(record: dict[str, Any]) -> bool:
        return any(reading.is_field(fold(key)) for key in record)

    fields = {key: value for key, value in document.items() if reading.is_field(fold(key))}
    lists = [key for key, value in document.items() if is_records(value)]
    if len(lists) == 1 and not any(isinstance(value, list) for key, value in fields.items() if key not in lists):
        return _of_items(document[lists[0]], reading)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):  # pandas: "split"
        return _of_split(list(map(str, document["columns"])), document["data"], reading)
    if set(map(fold, fields)) - PER_TOKEN and all(isinstance(value, list) for value in fields.values()):
        size = len(next(iter(fields.values())))
        others = {key: value for key, value in document.items() if isinstance(value, list) and len(value) == size}
        return _of_columns(others | fields, reading)
    if fields and all(isinstance(value, dict) for value in document.values()):  # pandas: "columns"
        index = next(iter(fields.values())).keys()
        if all(value.keys() == index for value in document.values()) and _is_index(index, fields, reading):
            return _of_columns({key: [value[i] for i in index] for key, value in document.items()}, reading)
    if fields:
        return _of_values([document], [line], "line", reading)
    if len(lists) > 1:
        cause = f"examples could be in any of {quoted(lists)}."
        raise InputError(cause, place=reading.name, fix="save the one to score as a file of its own.")
    # What is left maps ids to examples.
    if document and all(isinstance(value, dict) and has_fields(value) for value in document.values()):
        table = _of_items(list(document.values()), reading)
    else:
        table = _of_columns({_VALUE: list(document.values())}, reading, sole=_VALUE)
    return (
        table if "id" in map(fold, table.columns) else replace(table, columns={"id": list(document), **table.columns})
    )


def _of_split(names: list[str], rows: list[Any], reading: Reading) -> Table:
    if len(set(names)) < len(names):
        cause = f'two columns are named "{Counter(names).most_common(1)[0][0]}".'
        raise InputError(cause, place=reading.name, fix="rename one of them.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            cause = f"{shown(row)} does not fit the columns, which are {quoted(names) or 'none'}."
            raise InputError(cause, place=f"{reading.name}, item {number}", fix="give it a value for each column.")
    return _of_columns({name: [row[at] for row in rows] for at, name in enumerate(names)}, reading)


def _is_index(keys: Iterable[str], fields: dict[str, Any], reading: Reading) -> bool:
    """Whether these keys name rows. Otherwise the document is one example whose prediction is itself an object."""
    keys = list(keys)
    texts = all(isinstance(cell, str) for column in fields.values() for cell in column.values())
    return all(map(str.isdigit, keys)) or (texts and len(keys) > 1 and reading.task != "extraction")


def _of_columns(columns: dict[str, Any], reading: Reading, sole: str | None = None) -> Table:
    sizes = {name: len(cells) for name, cells in columns.items()}
    if len(set(sizes.values())) > 1:
        cause = f"the lists differ in length: {', '.join(f'{name} has {size}' for name, size in sizes.items())}."
        raise InputError(cause, place=reading.name, fix="give each list one entry per example.")
    numbers = range(1, max(sizes.values(), default=0) + 1)
    return Table(reading.name, {name: list(cells) for name, cells in columns.items()}, numbers, "item", sole=sole)
