"""The cases of one of textgauge's own runs: a line for each case and repeat."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from textgauge.data.cells import Repeats, Summary
from textgauge.data.files import File
from textgauge.data.formats.json import first_value, numbered_values
from textgauge.data.logs import Attempt, at, failed, log_table, required
from textgauge.data.table import Log, Reading, Recorded, Table
from textgauge.data.versions import CASE, check_format, format_name
from textgauge.messages import Place

_PASSED = "passed"


def recognises(file: File, reading: Reading) -> bool:
    return format_name(first_value(file, reading)) == CASE.partition("/")[0]


def read_cases(file: File, reading: Reading) -> Iterator[Table]:
    attempts, scores = [], {_PASSED: Recorded(_PASSED, _PASSED)}
    repeats: dict[str, list[dict[str, Any]]] = {}
    for line, record in numbered_values(file, reading):
        check_format(record, CASE, place := Place(reading.name, line))
        key = f"{required(record, 'suite', str, place)}/{required(record, 'id', str, place)}"
        repeats.setdefault(key, []).append(record)
        values, seen = {}, Counter[str]()
        for check in at(record, "checks", list, []):
            seen[label := required(check, "check", str, place)] += 1
            if check.get("value") is not None and check.get("better") != "neither":
                name = label if seen[label] == 1 else f"{label} #{seen[label]}"
                name = f"{name} (check)" if name in record else name
                scores.setdefault(name, Recorded(name, name, check.get("better") != "lower"))
                values[name] = check["value"]
        is_complete = record.get("reply", "complete") == "complete" and isinstance(record.get("actual"), str)
        failure = None if is_complete else f"error: {record.get('reason') or record.get('reply')}"
        attempts.append(Attempt(key, line, record, [record["actual"]] if is_complete else [], values, failure))
    table = log_table(attempts, reading, Log(tuple(scores.values())))
    added: dict[str, list[Any]] = {_PASSED: list(map(_passed, repeats.values()))}
    if "messages" in table.columns:
        added["messages"] = list(map(_messages, repeats.values()))
    yield replace(table, columns={**table.columns, **added})


def _messages(repeats: list[dict[str, Any]]) -> Any:
    """Those of each repeat that was answered."""
    answered = [record.get("messages") or [] for record in repeats if record.get("reply", "complete") == "complete"]
    return Repeats.of(answered) if len(answered) > 1 else next(iter(answered), None)


def _passed(repeats: list[dict[str, Any]]) -> bool | float | str:
    """As the run counts it: a case passes only if every repeat does, and one failure outweighs an error."""
    outcomes = [record.get(_PASSED) for record in repeats]
    passed = False not in outcomes
    if passed and (errors := [record for record in repeats if record.get(_PASSED) is not True]):
        return failed(f"error: {errors[0].get('reason') or 'unknown'}")
    return passed if len(repeats) == 1 else Summary.of(passed, outcomes)
