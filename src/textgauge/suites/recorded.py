"""Outputs that exist already, to be checked with no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.data.cells import Repeats, as_number, is_gap
from textgauge.data.conversations import Message as ChatMessage
from textgauge.data.conversations import ToolCall, is_message, read_messages, text_of, tool_calls_in
from textgauge.data.json_text import LimitError
from textgauge.data.names import Precedence, Role, run_together
from textgauge.data.table import Table
from textgauge.data.versions import CASE, format_name
from textgauge.errors import InputError, counted
from textgauge.grouping import grouped
from textgauge.messages import Message, Option
from textgauge.models.chat import Reply, as_text
from textgauge.models.faults import CallError
from textgauge.models.returned import NO_OUTPUT, reply_of
from textgauge.suites.case import Case, Suite
from textgauge.suites.conversation import STOPS, Conversation, Exchange, Stop
from textgauge.suites.files import Files, columns_for, no_such_field, only_column, structure_in
from textgauge.suites.results import Key, Record, ReplyRecord
from textgauge.suites.stored import CASES, SETTINGS, read_stored

Outputs: TypeAlias = str | Path | Mapping[Any, Any]
_Found: TypeAlias = Reply | Conversation  # a run's own record tells its turns apart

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
        "cost": Role("cost"),
        "messages": Role(first="messages"),
        "tool_calls": Role(first="tool_calls"),
        "reasoning": Role(first="reasoning"),
        "repeat": Role("repeat"),
    },
    refuses_ties=True,
)

_LOGS = ("openai-batch", "anthropic-batch", "inspect", "promptfoo", "lm-eval")
_LISTS = ("context", "retrieved_ids", "messages", "tool_calls")
_NUMBERS = {"latency": "seconds", "input_tokens": "tokens", "output_tokens": "tokens", "cost": "money"}
_WHOLE = re.compile(r"(\d+)\.0")
_MISSING = Reply(status="failed", error="no output is recorded for it")


def recorded_replies(
    outputs: Outputs | None, suites: Sequence[Suite], files: Files
) -> tuple[list[list[Conversation]], list[str]]:
    """The repeats of each case, and warnings. With no `outputs`, they are fields of the cases themselves."""
    if outputs is None:
        return _own_replies(suites)
    cases = [case for suite in suites for case in suite.cases]
    place = "outputs" if isinstance(outputs, Mapping) else str(outputs)
    uses = Counter(case.id for case in cases)
    found, warnings = _read(outputs, cases, files)
    if shared := [case for suite, case in found if not suite and uses[case] > 1]:
        cause = f'the id "{shared[0]}" is in several suites.'
        raise InputError(cause, place=place, fix='add a "suite" field, or check one suite at a time.')
    replies = [found.get((case.suite, case.id)) or found.get(("", case.id)) for case in cases]
    if not any(replies):
        raise InputError("none of its ids is that of a case.", place=place, fix="check that it belongs to this suite.")
    if unused := len(found) - sum(map(bool, replies)):
        warnings.append(f"{place} has {counted(unused, 'output')} for no case of this run.")
    pairs = zip(cases, replies, strict=True)
    return [[_fitted(reply, case) for reply in repeats or [_MISSING]] for case, repeats in pairs], warnings


def _own_replies(suites: Sequence[Suite]) -> tuple[list[list[Conversation]], list[str]]:
    readers = [
        _ReplyReader({name: None for case in suite.cases for name in case.extras}, suite.name, suite.textual)
        for suite in suites
    ]
    if not any(reader.has_replies for reader in readers):
        fix = Message("name one with ", Option("model", "MODEL"), ", or give recorded outputs with ")
        raise InputError("there is no model.", fix=fix + Option("outputs", "FILE") + " or in the cases' output field.")
    replies = [
        [_fitted(reader.read(case.extras, f"{suite.name}/{case.id}"), case)]
        for suite, reader in zip(suites, readers, strict=True)
        for case in suite.cases
    ]
    return replies, [warning for reader in readers for warning in reader.warnings()]


def _read(outputs: Outputs, cases: Sequence[Case], files: Files) -> tuple[Mapping[Key, Sequence[_Found]], list[str]]:
    """The replies, and warnings. The suite in a key is "" where it is not given."""
    if isinstance(outputs, Mapping):
        return {("", str(case)): [_reply(output)] for case, output in outputs.items()}, []
    path = Path(outputs)
    if path.is_dir() or (path.name == CASES and path.with_name(SETTINGS).exists()):
        outcomes = read_stored(path).outcomes
        return {key: [_replayed(record, path) for record in outcome.records] for key, outcome in outcomes.items()}, []
    table = files.table(path, OUTPUT_COLUMNS, _LOGS)
    is_traces = bool(table.log and table.log.has_traces)
    keys = _keys_of_traces(table, cases) if is_traces else _keys(table, {case.id for case in cases})
    output_column = "prediction" if table.log and "prediction" in table.columns else table.sole
    reader = _ReplyReader(table.columns, table.name, table.textual, output_column)
    if not reader.has_replies:
        raise no_such_field(table, "output")
    _refuse_duplicates(table, keys, is_traces)
    named = {column for role in ("id", "suite") for column in columns_for(OUTPUT_COLUMNS, role, table.columns)}
    cells = {column: table.cells(column, optional=True) for column in table.columns if column not in named}
    found: dict[Key, list[Reply]] = {}
    for row, key in enumerate(keys):
        record = {column: values[row] for column, values in cells.items()}
        for output, error in _tries(record, table):
            reply = reader.read(record | output, table.place(row), keeps_others=True)
            found.setdefault(key, []).append(replace(reply, status="failed", error=error) if error else reply)
    return found, [*table.warnings, *reader.warnings()]


def _tries(record: Mapping[str, Any], table: Table) -> list[tuple[dict[str, str], str | None]]:
    """For each try in a row: the field that replaces its output, if any does, and why the try is no answer."""
    if table.log and table.log.has_traces:
        return [({"output": ""}, record["error"]) if record["error"] else ({}, None)]
    if isinstance(cell := record.get("prediction"), Repeats):
        return [({"prediction": text}, None) for text in cell.outputs] or [({"prediction": ""}, cell.failure)]
    if format_name(record) == CASE.partition("/")[0] and record.get("reply", "complete") != "complete":
        return [({}, record.get("reason") or record["reply"])]  # a run's line, copied out of its folder
    return [({}, None)]


def _refuse_duplicates(table: Table, keys: Sequence[Key], are_repeats: bool) -> None:
    """Rows that share an id are a case's repeats only where the file numbers them."""
    column = next(iter(columns_for(OUTPUT_COLUMNS, "repeat", table.columns)), None)
    repeats: Sequence[object] = range(len(keys))
    if not are_repeats:
        repeats = _names(table, column) if column else [""] * len(keys)
    seen = set()
    for row, (key, repeat) in enumerate(zip(keys, repeats, strict=True)):
        if (key, repeat) in seen or not key[1]:
            cause = f'duplicate id "{key[1]}".' if key[1] else "this row has no id."
            fix = 'give each case one output, under its id, or number its repeats in a field "repeat".'
            raise InputError(cause, place=table.place(row), fix=fix)
        seen.add((key, repeat))


def _keys_of_traces(table: Table, cases: Sequence[Case]) -> list[Key]:
    """A trace belongs to the case that it names, or that has its id, or else to the only one with its input."""
    ids = {case.id for case in cases}
    asking = grouped((as_text(case.input).strip(), (case.suite, case.id)) for case in cases if case.input)
    keys = []
    for trace, named, question in zip(*(_names(table, column) for column in ("id", "case_id", "input")), strict=True):
        by_input = asking.get(question, []) if not named and trace not in ids else []
        keys.append(by_input[0] if len(by_input) == 1 else ("", named or trace))
    return keys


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
        for role in ("output", "reasoning", *_LISTS, *_NUMBERS):
            if role not in self.columns and (
                name := only_column(columns_for(OUTPUT_COLUMNS, role, fields), role, place)
            ):
                self.columns[role] = name
        self._textual = textual
        self._unread: dict[str, list[str]] = defaultdict(list)

    @property
    def has_replies(self) -> bool:
        return not self.columns.keys().isdisjoint(("output", "messages", "tool_calls"))

    def read(self, record: Mapping[str, Any], place: str, *, keeps_others: bool = False) -> Reply:
        """With `keeps_others`, the fields that have no role become the reply's extras."""
        known: dict[str, Any] = {"output": None} | {role: record.get(column) for role, column in self.columns.items()}
        for role, cell in known.items():
            if role in _NUMBERS:
                known[role] = self._number(cell, role, place)
            elif role in _LISTS and self._textual and isinstance(cell, str):
                try:
                    known[role] = structure_in(cell) if cell.strip() else None
                except LimitError as error:
                    raise error.at(place + f": {role}") from None
        if self._textual and not known["output"] and (known.get("messages") or known.get("tool_calls")):
            known["output"] = None  # an empty cell
        if _is_whole_reply(inner := known["output"]):
            known |= {"output": None} | ({"messages": [inner]} if is_message(inner) else inner)
        if keeps_others:
            known = {name: cell for name, cell in record.items() if name not in self.columns.values()} | known
        elif "finish_reason" in record:
            known["finish_reason"] = record["finish_reason"]
        return _reply(known)

    def _number(self, cell: Any, role: str, place: str) -> float | None:
        if is_gap(cell):
            return None
        if (number := as_number(cell)) is not None and math.isfinite(number):
            if role == "latency":
                return number / 1000 if run_together(self.columns[role]).endswith("ms") else number
            if role == "cost" and number >= 0:
                return number
            if number >= 0 and number.is_integer():
                return int(number)
        self._unread[role].append(place)
        return None

    def warnings(self) -> Iterator[str]:
        for role, places in self._unread.items():
            rows, unit = counted(len(places), "row"), _NUMBERS[role]
            yield f"{places[0]}: the {role} of {rows} is not a plain number of {unit}, and is left out."


def _is_whole_reply(output: Any) -> bool:
    """Whether an output's cell holds the record of a reply, rather than an answer that is a JSON object."""
    if not isinstance(output, dict):
        return False
    if "output" in output:
        return not output.keys().isdisjoint((*_LISTS, *_NUMBERS))
    messages = output.get("messages")
    has_messages = isinstance(messages, list) and any(map(is_message, messages))
    return has_messages or "tool_calls" in output or output.get("role") == "assistant"


def _reply(value: Any) -> Reply:
    latency = as_number(value.get("latency")) if isinstance(value, Mapping) else None
    if latency is not None and not {"output", "messages", "tool_calls"}.isdisjoint(value):
        value = {**value, "latency": None}
    messages = _ending_after_the_answer(value)
    try:
        reply = reply_of({**value, "messages": messages[0]} if messages else value)
    except CallError as error:
        return _MISSING if str(error) == NO_OUTPUT else Reply(status="failed", error=str(error))
    reply = replace(reply, messages=(*reply.messages, *messages[1])) if messages else reply
    return replace(reply, latency=latency if latency is not None and math.isfinite(latency) else None)


def _ending_after_the_answer(value: Any) -> tuple[list[Any], list[Any]] | None:
    """A log may end with the user's goodbye. Gives the messages before that, and the rest."""
    if not (isinstance(value, Mapping) and isinstance(messages := value.get("messages"), list)):
        return None
    end = len(messages)
    while end and is_message(messages[end - 1]) and messages[end - 1]["role"] == "user":
        end -= 1
    with suppress(InputError):  # `reply_of` says why
        rest = read_messages(messages[end:])
        if end and rest and all(message["role"] == "user" for message in rest):
            return messages[:end], rest
    return None


def _fitted(found: _Found, case: Case) -> Conversation:
    """A log holds the whole conversation. What the case has as its history is not the reply's."""
    if isinstance(found, Conversation):
        return found
    users = [at for at, message in enumerate(found.messages) if message["role"] == "user"]
    if not users or not found.complete:
        return Conversation(found)
    question = (as_text(case.input) if case.input else "").strip()
    asked = [at for at in users if text_of(found.messages[at]).strip() == question]
    skipped = sum(message["role"] == "user" and text_of(message).strip() == question for message in case.history)
    start = asked[: skipped + 1][-1] if asked else users[0]
    if case.script:
        return _in_turns(found, [at for at in users if at >= start])
    if not any(message["role"] == "assistant" for message in found.messages[:start]):
        return Conversation(found)
    own = found.messages[start + 1 :]
    extras = {**found.extras, "prompt_messages": list(found.messages[: start + 1])}
    return Conversation(replace(found, messages=own, tool_calls=tuple(tool_calls_in(own)), extras=extras))


def _in_turns(whole: Reply, starts: Sequence[int]) -> Conversation:
    """Tokens, cost and latency are known only of the whole."""
    exchanges = []
    for start, end in pairwise([*starts, len(whole.messages)]):
        if own := whole.messages[start + 1 : end]:
            text = text_of(own[-1]) if own[-1]["role"] == "assistant" else ""
            exchanges.append(
                Exchange(whole.messages[start], Reply(text, tool_calls=tuple(tool_calls_in(own)), messages=own))
            )
    own = whole.messages[starts[0] + 1 :]
    return Conversation(replace(whole, messages=own, tool_calls=tuple(tool_calls_in(own))), exchanges)


def _replayed(record: Record, path: Path) -> Conversation:
    stops = (entry for entry in record.get("checks", ()) if entry["check"] in STOPS)
    try:
        stop = next(
            (Stop(check=entry["check"], passed=entry["passed"], reason=entry["reason"]) for entry in stops), None
        )
        messages, turns = read_messages(record.get("messages")), record.get("turns", [])
        starts = [turn["first_message"] for turn in turns]
        exchanges = [
            Exchange(messages[start], _stored_reply(turn, messages[start + 1 : end], record["reason"]))
            for turn, (start, end) in zip(turns, pairwise([*starts, len(messages)]), strict=True)
        ]
        reply = _stored_reply(record, messages[1:] if turns else messages, record.get("reason"))
    except (InputError, LookupError, TypeError):
        cause = f'the record of case "{record["id"]}" is damaged.'
        raise InputError(cause, place=str(path), fix="copy the run again.") from None
    return Conversation(reply, exchanges, stop, record.get("simulated_user"))


def _stored_reply(record: ReplyRecord, messages: Sequence[ChatMessage], reason: str | None) -> Reply:
    status = record.get("reply", "complete")
    kept: dict[str, Any] = {name: record.get(name) for name in ("context", "retrieved_ids", "reasoning", *_NUMBERS)}
    return Reply(
        record.get("whole_reply") or record["actual"] or "",
        status,
        None if status == "complete" else reason,
        tool_calls=tuple(map(ToolCall.of, record.get("tool_calls", ()))),
        messages=tuple(messages),
        extras=record.get("extras", {}),
        **kept,
    )
