"""JSON Lines and JSON, in the shapes that people and pandas write."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from textgauge.data.files import LONGEST_LINE, File, head_text, line_blocks, text_of, utf8_blocks
from textgauge.data.formats.squad import is_squad, squad_table
from textgauge.data.json_text import MAX_NESTING, LimitError, is_too_deep, json_at, load_json, too_deep
from textgauge.data.names import fold
from textgauge.data.table import ABSENT, Reading, Sparse, Table, quoted
from textgauge.errors import InputError, shown
from textgauge.messages import Place

_GAP = re.compile(r"[\s\ufeff]*")
_TWO_LINES = re.compile(rb"(?:\s|\xef\xbb\xbf)*+(\S[^\n]*+)\n\s*+(\S[^\n]*+)")
_AS_OBJECTS = 'write each one as an object with named fields, as in {"id": 1, ...}.'
_TURN_KEYS = ({"role", "content"}, {"role", "tool_calls"}, {"name", "arguments"}, {"type", "function"})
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


def parse_values(text: str, name: str, limit: int = MAX_NESTING, first_line: int = 1) -> tuple[list[Any], list[int]]:
    """Each JSON value in the text, with the line that it starts on."""
    values: list[Any] = []
    lines = []
    position, counted_to, line = 0, 0, first_line
    while (position := gap.end() if (gap := _GAP.match(text, position)) else position) < len(text):
        line += text.count("\n", counted_to, position)
        counted_to = position
        try:
            value, position = json_at(text, position, UNIQUE_KEYS, limit=None)
        except _RepeatedKeyError as error:
            cause = f'an object has the key "{error}" twice.'
            raise InputError(cause, place=Place(name, line), fix="keep one of them.") from None
        except json.JSONDecodeError as error:
            # In JSON Lines a record that is cut short shows only on the next line.
            at = error.lineno + first_line - 1
            at = line if (values or first_line > 1) and at == line + 1 and error.colno == 1 else at
            fix = "JSON needs double quotes and has no comments or trailing commas; is the record cut short?"
            cause = f"this is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            raise InputError(cause, place=Place(name, at), fix=fix) from error
        except LimitError as error:
            raise error.at(Place(name, line)) from None
        values.append(value)
        lines.append(line)
    if is_too_deep(values, limit):  # all at once, which costs far less than one by one
        line = next(line for value, line in zip(values, lines, strict=True) if is_too_deep([value], limit))
        raise too_deep(Place(name, line))
    return values, lines


def read_json_lines(file: File, reading: Reading) -> Iterator[Table]:
    return read_json(file, reading, "jsonl")


def read_json_rows(file: File, reading: Reading) -> Iterator[Table]:
    """For a format in which every value is a row, even if the file has only one."""
    blocks, _ = _start(file, reading, "jsonl")
    return _Lines(reading).tables(file, blocks)


def first_value(file: File, reading: Reading) -> Any:
    """To tell a format by: the value on the first line, or else the whole document. None if that is not JSON."""
    import jiter

    if not head_text(file, reading.encoding).lstrip().startswith(("{", "[")):
        return None
    blocks, is_lines = _start(file, reading, "json")
    content = (next(blocks) if is_lines else b"".join(blocks)).removeprefix(codecs.BOM_UTF8).lstrip()
    try:
        return jiter.from_json(content.partition(b"\n")[0] if is_lines else content, cache_mode="keys")
    except ValueError:  # it is stricter than the reader, as about half an emoji
        with suppress(ValueError):
            return json_at(content.decode())[0]
    return None


def numbered_values(file: File, reading: Reading) -> Iterator[tuple[int, Any]]:
    """Each value in the file, after its line."""
    values, lines = parse_values("".join(line_blocks(file, reading.encoding, None)), reading.name)
    return zip(lines, values, strict=True)


def whole_value(file: File, reading: Reading) -> Any:
    """Of a file that is one document."""
    return load_json("".join(line_blocks(file, reading.encoding, None)), reading.name)


def has_value_per_line(file: File, reading: Reading, format: str) -> bool:
    return _start(file, reading, format)[1]


def _start(file: File, reading: Reading, format: str) -> tuple[Iterator[bytes], bool]:
    """The file's blocks, and whether it has a value on each line. Either name may hold either form."""
    blocks, top = utf8_blocks(file, reading.encoding, LONGEST_LINE if format == "jsonl" else None), b""
    for block in blocks:
        if lines := _TWO_LINES.match(top := top + block):
            break
    else:  # a lone object may be a table, as in {"rows": [...]}, unless the file's name says that it is a row
        is_row = reading.keeps_bad_rows and format == "jsonl"
        return iter([top]), is_row and text_of(top, file, reading.encoding).lstrip().startswith("{")
    first, second = (text_of(line, file, reading.encoding).strip() or " " for line in lines.groups())
    try:
        is_lines = bool(parse_values(first, reading.name))
    except InputError:  # it is the start of a document, or a bad line
        is_lines = first != "{" and not first.startswith("[") and "}" in (first[-1], second[-1]) and second[0] == "{"
    return chain([top], blocks), is_lines


def read_json(file: File, reading: Reading, format: str = "json") -> Iterator[Table]:
    blocks, is_lines = _start(file, reading, format)
    if is_lines:
        yield from _Lines(reading).tables(file, blocks)
        return
    values, lines = parse_values(text_of(b"".join(blocks), file, reading.encoding), reading.name)
    if len(values) != 1 or _is_example_of_lists(values[0], reading, format):
        yield _Lines(reading).table(values, lines)
    elif isinstance(values[0], dict):
        yield squad_table(values[0], reading) if is_squad(values[0]) else _of_object(values[0], lines[0], reading)
    else:
        yield _of_items(values[0] if isinstance(values[0], list) else values, reading)


def _is_example_of_lists(value: Any, reading: Reading, format: str) -> bool:
    """Where an example is itself a list, a lone line of lists is one example, not a column for each field."""
    fields = [cell for key, cell in value.items() if reading.is_field(fold(key))] if isinstance(value, dict) else []
    if not reading.has_lists:
        return bool(fields) and format == "jsonl" and reading.task in _TASKS_OF_LISTS
    is_flat = all(isinstance(cell, list) and {list, dict}.isdisjoint(map(type, cell)) for cell in fields)
    return bool(fields) and is_flat and (format == "jsonl" or len(fields) == 1)


def _of_items(items: Sequence[Any], reading: Reading) -> Table:
    return _Lines(reading, "item").table(items, range(1, len(items) + 1))


class _Lines:
    """Turns the values of one file into tables."""

    def __init__(self, reading: Reading, noun: str = "line") -> None:
        self.reading, self.noun = reading, noun
        self._are_records: bool | None = True if reading.keeps_bad_rows else None
        self._spellings: dict[str, str] = {}  # by folded key: rows may differ in letter case
        self._bad_rows: list[tuple[int, InputError]] = []

    def tables(self, file: File, blocks: Iterable[bytes]) -> Iterator[Table]:
        first, held = 1, b""
        for block in chain(blocks, [b""]):
            if not (data := held + block):
                break
            values = _parsed_at_once(data)
            numbers: Sequence[int] = range(first, first + len(values or ()))
            if values is None:
                text = text_of(data, file, self.reading.encoding)
                try:
                    values, numbers = parse_values(text, self.reading.name, first_line=first)
                except InputError as error:
                    if block and getattr(error.__cause__, "pos", 0) >= len(text.rstrip()):
                        held = data  # a value goes on in the next block
                        continue
                    if not self.reading.keeps_bad_rows:
                        raise
                    values, numbers = self._line_by_line(text, first)
            first, held = numbers.stop if isinstance(numbers, range) else first + data.count(b"\n"), b""
            yield self.table(values, numbers)

    def _line_by_line(self, text: str, first: int) -> tuple[list[Any], list[int]]:
        values, numbers = [], []
        for number, line in enumerate(text.split("\n"), first):
            try:
                own, lines = parse_values(line, self.reading.name, first_line=number)
            except InputError as error:
                self._refuse(number, error.cause, error.fix)
            else:
                values += own
                numbers += lines
        return values, numbers

    def _refuse(self, number: int, cause: str, fix: str | None) -> None:
        error = InputError(cause, place=Place(self.reading.name, number, self.noun), fix=fix)
        if not self.reading.keeps_bad_rows:
            raise error
        self._bad_rows.append((number, error))

    def table(self, values: Sequence[Any], numbers: Sequence[int]) -> Table:
        kinds = set(map(type, values))
        if self._are_records is None and values:
            self._are_records = dict in kinds
        if not self._are_records:
            if dict in kinds:
                number = next(n for n, value in zip(numbers, values, strict=True) if isinstance(value, dict))
                self._refuse(number, f"this is an object, but the earlier {self.noun}s are not.", _AS_OBJECTS)
            return Table(self.reading.name, {_VALUE: list(values)}, numbers, self.noun, sole=_VALUE)
        columns = (self._same_keys(values) or self._few_keys(values)) if kinds == {dict} else None
        if columns is None:
            columns, numbers = self._any_keys(values, numbers)
        bad_rows, self._bad_rows = sorted(self._bad_rows, key=itemgetter(0)), []
        return Table(self.reading.name, columns, numbers, self.noun, bad_rows=bad_rows)

    def _names(self, record: dict[str, Any]) -> dict[str, str]:
        """Each key's column. Two spellings in one record are two fields."""
        firsts = {key: self._spellings.setdefault(fold(key), key) for key in record}
        return {key: key if first in record else first for key, first in firsts.items()}

    def _same_keys(self, records: Sequence[dict[str, Any]]) -> dict[str, Sequence[Any]] | None:
        names = self._names(records[0])
        if set(map(len, records)) != {len(set(names.values()))}:
            return None
        try:
            return {name: list(map(itemgetter(key), records)) for key, name in names.items()}
        except KeyError:
            return None

    def _few_keys(self, records: Sequence[dict[str, Any]]) -> dict[str, Sequence[Any]] | None:
        """Where the records have most of their keys in common, and spell each one way."""
        keys = dict.fromkeys(chain.from_iterable(records))
        if len(keys) * len(records) > 3 * sum(map(len, records)) or len(set(map(fold, keys))) < len(keys):
            return None
        return {
            name: list(map(dict.get, records, repeat(key), repeat(ABSENT))) for key, name in self._names(keys).items()
        }

    def _any_keys(self, values: Sequence[Any], numbers: Sequence[int]) -> tuple[dict[str, Sequence[Any]], list[int]]:
        present: dict[str, dict[int, Any]] = {}
        kept: list[int] = []
        names_by_keys: dict[tuple[str, ...], list[str]] = {}
        for number, record in zip(numbers, values, strict=True):
            if not isinstance(record, dict):
                self._refuse(number, f"{shown(record)} is not an object, as the other {self.noun}s are.", _AS_OBJECTS)
                continue
            if (names := names_by_keys.get(keys := tuple(record))) is None:
                names = names_by_keys[keys] = list(self._names(record).values())
            if len(set(names)) < len(names):
                cause = f'the field "{Counter(names).most_common(1)[0][0]}" is here in two spellings.'
                self._refuse(number, cause, "keep one of them.")
                continue
            for name, cell in zip(names, record.values(), strict=True):
                present.setdefault(name, {})[len(kept)] = cell
            kept.append(number)
        return {name: Sparse.unless_common(len(kept), cells) for name, cells in present.items()}, kept


def _parsed_at_once(lines: bytes) -> list[Any] | None:
    """The value on each line, by a faster parser. None for anything else, which `parse_values` reads or words."""
    import jiter

    listed = lines.replace(b"\n", b",\n")
    try:
        values: list[Any] = jiter.from_json(b"[%s0]" % listed, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError:
        return None
    values.pop()  # the 0 after the last comma
    return values if len(values) == len(listed) - len(lines) and not is_too_deep(values) else None


def _of_object(document: dict[str, Any], line: int, reading: Reading) -> Table:
    def is_records(value: Any) -> bool:
        return isinstance(value, list) and any(isinstance(entry, dict) and has_fields(entry) for entry in value[:1])

    def has_fields(record: dict[str, Any]) -> bool:
        return any(reading.is_field(fold(key)) for key in record)

    fields = {key: value for key, value in document.items() if reading.is_field(fold(key))}
    lists = [key for key, value in document.items() if is_records(value)]
    if len(lists) == 1 and not any(isinstance(value, list) for key, value in fields.items() if key not in lists):
        return _of_items(document[lists[0]], reading)
    if any(map(_holds_turns, document.values())):  # one example, whose lists are no columns
        return _Lines(reading).table([document], [line])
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
        return _Lines(reading).table([document], [line])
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


def _holds_turns(value: Any) -> bool:
    """Whether it is a list of messages or of tool calls."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and any(first.keys() >= keys for keys in _TURN_KEYS)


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
