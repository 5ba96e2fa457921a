"""Outputs that exist already, to be checked with no model."""

import math
import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.errors import InputError, counted
from textgauge.models.chat import Reply, as_text
from textgauge.models.faults import CallError
from textgauge.models.providers.results import reply_of
from textgauge.suites.case import Case
from textgauge.suites.folder import CASES, SETTINGS
from textgauge.suites.results import Key, Record
from textgauge.suites.stored import read_stored
from textgauge.suites.tables import read_records

Outputs: TypeAlias = str | Path | Mapping[Any, Any]

_OUTPUT_NAMES = ("output", "actual", "prediction", "response")
_KEYS = ("id", "suite", *_OUTPUT_NAMES, "context", "retrieved_ids", "latency", "input_tokens", "output_tokens")
_WHOLE = re.compile(r"(\d+)\.0")
_MISSING = Reply(status="failed", error="no output is recorded for it")


def recorded_replies(
    outputs: Outputs | None, cases: Sequence[Case], encoding: str | None = None
) -> tuple[list[list[Reply]], list[str]]:
    """Each case's replies, and warnings. With no `outputs`, they are fields of the cases themselves."""
    if outputs is None:
        name = next((name for case in cases for name in case.extras if name.lower() in ("output", "actual")), None)
        if name is None:
            fix = "name one with --model, or give recorded outputs with --outputs or in the cases' output field."
            raise InputError("there is no model.", fix=fix)
        return [[_reply({**case.extras, "output": case.extras.get(name)})] for case in cases], []
    place = "outputs" if isinstance(outputs, Mapping) else str(outputs)
    uses = Counter(case.id for case in cases)
    found, warnings = _read(outputs, uses, encoding)
    if shared := [case for suite, case in found if not suite and uses[case] > 1]:
        cause = f'the id "{shared[0]}" is in several suites.'
        raise InputError(cause, place=place, fix='add a "suite" field, or check one suite at a time.')
    replies = [found.get((case.suite, case.id)) or found.get(("", case.id)) for case in cases]
    if not any(replies):
        raise InputError("none of its ids is that of a case.", place=place, fix="check that it belongs to this suite.")
    unused = len(found) - sum(map(bool, replies))
    warnings += [f"{place} has {counted(unused, 'output')} for no case of this run."] if unused else []
    return [each or [_MISSING] for each in replies], warnings


def _read(outputs: Outputs, ids: Container[str], encoding: str | None) -> tuple[dict[Key, list[Reply]], list[str]]:
    """The replies, and warnings. The suite in a key is "" where it is not given."""
    if isinstance(outputs, Mapping):
        return {("", str(case)): [_reply(output)] for case, output in outputs.items()}, []
    path = Path(outputs)
    if path.is_dir() or (path.name == CASES and path.with_name(SETTINGS).exists()):
        return {key: list(map(_replayed, each.records)) for key, each in read_stored(path).outcomes.items()}, []
    table, records = read_records(path, _KEYS, encoding)
    present = (name for name in _OUTPUT_NAMES if any(name in record for record in records))
    if (name := table.sole or next(present, None)) is None:
        raise InputError('there is no "output" field.', place=str(path), fix="give each row an id and an output.")
    found: dict[Key, list[Reply]] = {}
    unread = []
    for row, record in enumerate(records):
        key = as_text(record.get("suite", "")).strip(), _id(as_text(record.get("id", "")).strip(), ids)
        if key in found or not key[1]:
            cause = f'duplicate id "{key[1]}".' if key[1] else "this row has no id."
            raise InputError(cause, place=table.place(row), fix="give each case one output, under its id.")
        found[key] = [_reply({**record, "output": record.get(name)})]
        if "latency" in record and _latency(record) is None:
            unread.append(table.place(row))
    if not unread:
        return found, list(table.warnings)
    left_out = f"the latency of {counted(len(unread), 'row')} is not a plain number of seconds, and is left out."
    return found, [*table.warnings, f"{unread[0]}: {left_out}"]


def _id(written: str, ids: Container[str]) -> str:
    """pandas writes the id 7 as 7.0 once its column has had a gap."""
    whole = _WHOLE.fullmatch(written)
    return whole[1] if whole and written not in ids else written


def _reply(value: Any) -> Reply:
    try:
        return replace(reply_of(value), latency=_latency(value))
    except CallError:
        return _MISSING


def _latency(value: Any) -> float | None:
    try:
        latency = float(value["latency"])
    except (LookupError, TypeError, ValueError, OverflowError):
        return None
    return latency if math.isfinite(latency) else None


def _replayed(record: Record) -> Reply:
    status = record.get("reply", "complete")
    kept: dict[str, Any] = {
        name: record.get(name) for name in ("input_tokens", "output_tokens", "context", "retrieved_ids", "latency")
    }
    return Reply(record["actual"] or "", status, None if status == "complete" else record.get("reason"), **kept)
