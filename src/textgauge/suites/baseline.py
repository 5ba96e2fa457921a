"""The lines of a baseline file: one for each case and no time, so that a commit shows only what changed.

A case that was asked once and has no score is a word: passed, failed or error. Any other is an object, as in
{"passes": 7, "repeats": 8, "checks": {"rougeL": {"values": [0.5, ...], "better": "higher"}}}.
The baseline of a matrix has a list of `cells`, each with the keys of a single run's baseline.
"""

import json
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, NotRequired, TypeAlias, get_args

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from textgauge.data.cells import MAX_MAGNITUDE
from textgauge.errors import InputError
from textgauge.grouping import grouped
from textgauge.suites.checks.base import Better
from textgauge.suites.results import Key, Outcome, Scores, Status

_MOST_REPEATS = 100_000

_Count = Annotated[int, Field(ge=0, le=_MOST_REPEATS)]
_Value = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]


class _CheckLine(TypedDict):
    values: Annotated[list[_Value], Field(min_length=1)]
    better: NotRequired[Better | None]
    max_drop: NotRequired[Annotated[float, Field(ge=0, le=MAX_MAGNITUDE)]]


@with_config(ConfigDict(strict=True, allow_inf_nan=False, extra="forbid"))
class _CaseLine(TypedDict):
    passes: _Count
    repeats: Annotated[_Count, Field(ge=1)]
    errors: NotRequired[_Count]
    critical: NotRequired[bool]
    checks: NotRequired[dict[str, _CheckLine]]


Entry: TypeAlias = Status | _CaseLine


@cache
def _line_validator() -> TypeAdapter[_CaseLine]:
    return TypeAdapter(_CaseLine)


def read_entry(entry: Any, repeats: int) -> Outcome:
    """`repeats` is the baseline's own. The first version has only words, and does not say how often a case failed."""
    if isinstance(entry, dict):
        return _read_line(entry)
    if entry not in get_args(Status):
        raise InputError("this is not an outcome.", fix="write passed, failed or error.")
    if entry == "passed" and repeats <= _MOST_REPEATS:
        return Outcome(entry, results=[True] * max(repeats, 1))
    return Outcome(entry, results=[False] if entry == "failed" and repeats <= 1 else [])


def _read_line(entry: object) -> Outcome:
    try:
        line = _line_validator().validate_python(entry)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f'this case is damaged at "{key}".', fix="save the baseline again.") from None
    passes, errors = line["passes"], line.get("errors", 0)
    if (failures := line["repeats"] - passes - errors) < 0:
        raise InputError("this case has more passes and errors than repeats.", fix="save the baseline again.")
    status: Status = "failed" if failures else "error" if errors else "passed"
    scores = {
        name: Scores(check["values"], check.get("better"), check.get("max_drop", 0))
        for name, check in line.get("checks", {}).items()
    }
    return Outcome(status, (), [True] * passes + [False] * failures, scores, line.get("critical", False))


def _entry(outcome: Outcome, repeats: int) -> Entry:
    if repeats == 1 and not outcome.scores and not outcome.critical:
        return outcome.status
    line: _CaseLine = {"passes": outcome.passes, "repeats": len(outcome.records)}
    if errors := len(outcome.records) - len(outcome.results):
        line["errors"] = errors
    if outcome.critical:
        line["critical"] = True
    if outcome.scores:
        line["checks"] = {name: _check_line(scores) for name, scores in outcome.scores.items()}
    return line


def _check_line(scores: Scores) -> _CheckLine:
    line: _CheckLine = {"values": sorted(scores.values)}
    if scores.better:
        line["better"] = scores.better
    if scores.max_drop:
        line["max_drop"] = scores.max_drop
    return line


def entries_by_suite(outcomes: Mapping[Key, Outcome], repeats: int) -> dict[str, dict[str, Entry]]:
    entries = grouped((suite, (case, _entry(outcome, repeats))) for (suite, case), outcome in outcomes.items())
    return {suite: dict(cases) for suite, cases in entries.items()}


def baseline_text(content: Mapping[str, object]) -> str:
    """Indented down to the cases, which lie two levels deeper in the `cells` of a matrix."""
    return _indented(content, 5 if "cells" in content else 3, "") + "\n"


def _indented(value: Any, levels: int, indent: str) -> str:
    if not levels or not value or not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _indented(item, levels - 1, inner) for item in value) + f"\n{indent}]"
    members = (
        f"{inner}{json.dumps(name, ensure_ascii=False)}: {_indented(item, levels - 1, inner)}"
        for name, item in value.items()
    )
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"
