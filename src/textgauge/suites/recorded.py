"""Outputs that exist already, to be checked with no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.data.cells import as_number, is_gap
from textgauge.data.json_text import LimitError
from textgauge.data.names import Precedence, Role, run_together
from textgauge.data.table import Table
from textgauge.errors import InputError, counted
from textgauge.messages import Message, Option
from textgauge.models.chat import Reply, as_text, reply_of
from textgauge.models.faults import CallError
from textgauge.suites.case import Suite
from textgauge.suites.files import Files, columns_for, no_such_field, only_column, structure_in
from textgauge.suites.results import Key, Record
from textgauge.suites.stored import CASES, SETTINGS, read_stored

Outputs: TypeAlias = str | Path | Mapping[Any, Any]

OUTPUT_COLUMNS = Precedence(
    "`run`, in recorded outputs",
    {
        "id": Role("id", first="id"),
        "example id": Role("example id"),
        "suite": Role(first="suite"),
        "output": Role("prediction", first="output actual prediction response"),
        "context": Role("context", first="context", never="passage"),
        "retrieved_ids": Role(first="retrieved_ids"),
        "latency": Role("latency", first="latency latency_s latency_seconds"),
        "input_tokens": Role(first="input_tokens prompt_tokens"),
        "output_tokens": Role(first="output_tokens completion_tokens"),
    },
    refuses_ties=True,
)

_LISTS = ("context", "retrieved_ids")
_NUMBERS = {"latency": "seconds", "input_tokens": "tokens", "output_tokens": "tokens"}
_WHOLE = re.compile(r"(\d+)\.0")
_MISSING = Reply(status="failed", error="no output is recorded for it")


def recorded_replies(
    outputs: Outputs | None, suites: Sequence[Suite], files: Files
) -> tuple[list[list[Reply]], list[str]]:
    """Each case's replies, and warnings. With no `outputs`, they are fields of the cases themselves."""
    if outputs is None:
        return _own_replies(suites)
    cases = [case for suite in suites for case in suite.cases]
    place = "outputs" if isinstance(outputs, Mapping) else str(outputs)
    uses = Counter(case.id for case in cases)
    found, warnings = _read(outputs, uses, files)
    if shared := [case for suite, case in found if not suite and uses[case] > 1]:
        cause = f'the id "{shared[0]}" is in several suites.'
        raise InputError(cause, place=place, fix='add a "suite" field, or check one suite at a time.')
    replies = [found.get((case.suite, case.id)) or found.get(("", case.id)) for case in cases]
    if not any(replies):
        raise InputError("none of its ids is that of a case.", place=place, fix="check that it belongs to this suite.")
    if unused := len(found) - sum(map(bool, replies)):
        warnings.append(f"{place} has {counted(unused, 'output')} for no case of this run.")
    return [of_case or [_MISSING] for of_case in replies], warnings


def _own_replies(suites: Sequence[Suite]) -> tuple[list[list[Reply]], list[str]]:
    readers = [
        _ReplyReader({name: None for case in suite.cases for name in case.extras}, suite.name, suite.textual)
        for suite in suites
    ]
    if not any("output" in reader.columns for reader in readers):
        fix = Message("name one with ", Option("model", "MODEL"), ", or give recorded outputs with ")
        raise InputError("there is no model.", fix=fix + Option("outputs", "FILE") + " or in the cases' output field.")
    replies = [
        [reader.read(case.extras, f"{suite.name}/{case.id}")]
        for suite, reader in zip(suites, readers, strict=True)
        for case in suite.cases
    ]
    return replies, [warning for reader in readers for warning in reader.warnings()]


def _read(outputs: Outputs, ids: Container[str], files: Files) -> tuple[dict[Key, list[Reply]], list[str]]:
    """The replies, and warnings. The suite in a key is "" where it is not given."""
    if isinstance(outputs, Mapping):
        return {("", str(case)): [_reply(output)] for case, output in outputs.items()}, []
    path = Path(outputs)
    if path.is_dir() or (path.name == CASES and path.with_name(SETTINGS).exists()):
        return {key: list(map(_replayed, outcome.records)) for key, outcome in read_stored(path).outcomes.items()}, []
    table = files.table(path, OUTPUT_COLUMNS)
    keys = _keys(table, ids)
    reader = _ReplyReader(table.columns, table.name, table.textual, table.sole)
    if "output" not in reader.columns:
        raise no_such_field(table, "output")
    cells = {column: table.cells(column, optional=True) for column in reader.columns.values()}
    found: dict[Key, list[Reply]] = {}
    for row, key in enumerate(keys):
        if key in found or not key[1]:
            cause = f'duplicate id "{key[1]}".' if key[1] else "this row has no id."
            raise InputError(cause, place=table.place(row), fix="give each case one output, under its id.")
        found[key] = [reader.read({column: values[row] for column, values in cells.items()}, table.place(row))]
    return found, [*table.warnings, *reader.warnings()]


def _keys(table: Table, ids: Container[str]) -> list[Key]:
    """Each row's suite and id. A batch job has an `id` of its own, and the case's in a column such as custom_id."""
    own = columns_for(OUTPUT_COLUMNS, "id", table.columns)
    others = [column for column in table.columns if columns_for(OUTPUT_COLUMNS, "example id", [column])]
    if not own and not others:
        raise no_such_field(table, "id")
    written = {column: [_id(name, ids) for name in _names(table, column)] for column in (*own, *others)}
    matching = [column for column, names in written.items() if any(name in ids for name in names)]
    rivals = [column for column in own if column in matching] or matching
    differing = {tuple(written[column]): column for column in rivals}
    column = only_column(list(differing.values()), "id", table.name) or next(iter(written))
    suite = only_column(columns_for(OUTPUT_COLUMNS, "suite", table.columns), "suite", table.name)
    return list(zip(_names(table, suite) if suite else [""] * len(table), written[column], strict=True))


def _names(table: Table, column: str) -> list[str]:
    """Spelled as a case's id is."""
    return ["" if cell is None else as_text(cell).strip() for cell in table.cells(column, optional=True)]


def _id(written: str, ids: Container[str]) -> str:
    """pandas writes the id 7 as 7.0 once its column has had a gap."""
    whole = _WHOLE.fullmatch(written)
    return whole[1] if whole and written not in ids else written


class _ReplyReader:
    """Replies from records with these fields. `textual` says that lists are spelled out in them."""

    def __init__(self, fields: Collection[str], place: str, textual: bool, output: str | None = None) -> None:
        self.columns = {"output": output} if output else {}
        for role in ("output", *_LISTS, *_NUMBERS):
            if role not in self.columns and (
                name := only_column(columns_for(OUTPUT_COLUMNS, role, fields), role, place)
            ):
                self.columns[role] = name
        self._textual = textual
        self._unread: dict[str, list[str]] = defaultdict(list)

    def read(self, record: Mapping[str, Any], place: str) -> Reply:
        known: dict[str, Any] = {"output": None} | {role: record.get(column) for role, column in self.columns.items()}
        for role, cell in known.items():
            if role in _NUMBERS:
                known[role] = self._number(cell, role, place)
            elif role in _LISTS and self._textual and isinstance(cell, str):
                try:
                    known[role] = structure_in(cell) if cell.strip() else None
                except LimitError as error:
                    raise error.at(place + f": {role}") from None
        return _reply(known)

    def _number(self, cell: Any, role: str, place: str) -> float | None:
        if is_gap(cell):
            return None
        if (number := as_number(cell)) is not None and math.isfinite(number):
            if role == "latency":
                return number / 1000 if run_together(self.columns[role]).endswith("ms") else number
            if number >= 0 and number.is_integer():
                return int(number)
        self._unread[role].append(place)
        return None

    def warnings(self) -> Iterator[str]:
        for role, places in self._unread.items():
            rows, unit = counted(len(places), "row"), _NUMBERS[role]
            yield f"{places[0]}: the {role} of {rows} is not a plain number of {unit}, and is left out."


def _reply(value: Any) -> Reply:
    latency = as_number(value.get("latency")) if isinstance(value, Mapping) else None
    if latency is not None and "output" in value:
        value = {**value, "latency": None}
    try:
        return replace(reply_of(value), latency=latency if latency is not None and math.isfinite(latency) else None)
    except CallError:
        return _MISSING


def _replayed(record: Record) -> Reply:
    status = record.get("reply", "complete")
    kept: dict[str, Any] = {name: record.get(name) for name in (*_LISTS, *_NUMBERS, "reasoning")}
    return Reply(
        record.get("whole_reply") or record["actual"] or "",
        status,
        None if status == "complete" else record.get("reason"),
        **kept,
    )
