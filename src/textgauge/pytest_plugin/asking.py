"""One run for all the selected cases of a file, and what pytest is to say of each."""

import json
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

import pytest

from textgauge.errors import TextgaugeError
from textgauge.messages import Option, Wording
from textgauge.models.chat import as_text
from textgauge.suites.matrix import Matrix, MatrixRunner
from textgauge.suites.results import Outcome, spelled_calls
from textgauge.suites.runner import SuiteRun

GATE = "gate"

_OWN_FLAGS = ("model", "prompt", "judge", "send_key")
_LONGEST_WAIT = 2_000_000  # seconds: SQLite counts the wait in milliseconds, in 32 bits


class _Flags(Wording):
    """Our own flags, and otherwise the project file's keys."""

    def option(self, option: Option) -> str:
        value = "=".join(piece for piece in (option.key, option.value) if isinstance(piece, str))
        if option.name in _OWN_FLAGS:
            return f"--textgauge-{option.name.replace('_', '-')} {value}".rstrip()
        if option.name == "save_baseline":
            return f"`textgauge run --save-baseline {value or 'FILE'}`"
        return f"`{option.name}: {value or str(option.value or '...').lower()}` in textgauge.yaml"


in_flags = _Flags()


class Finding(NamedTuple):
    status: Literal["passed", "failed", "tolerated", "error"]
    text: str = ""
    seconds: float = 0.0


class Findings(NamedTuple):
    by_item: dict[str, Finding]
    warnings: list[str]


def item_key(cell: int, *names: str) -> str:
    return json.dumps([cell, *names])


def findings_of(runner: MatrixRunner, cells: Sequence[int], gated: Sequence[int]) -> Findings:
    """`cells` numbers the runners. Only in a `gated` cell, whose gate is an item too, may a failure be tolerated."""
    result = runner.result()
    runs: list[SuiteRun | str] = [result] if isinstance(result, SuiteRun) else list(_runs(result))
    found = {}
    for cell, run in zip(cells, runs, strict=True):
        if isinstance(run, str):
            found[item_key(cell)] = Finding("error", run)
            continue
        reasons = "\n".join(map(in_flags, run.report["gate"]["reasons"]))
        found[item_key(cell, GATE)] = Finding("passed" if run.passed else "failed", reasons)
        for key, outcome in run._stored.outcomes.items():
            found[item_key(cell, *key)] = _finding(outcome, tolerated=run.passed and cell in gated)
    return Findings(found, list(map(in_flags, result.warnings)))


def _runs(matrix: Matrix) -> Iterator[SuiteRun | str]:
    for row in matrix.report["cells"]:
        yield matrix.runs.get(row["cell"]) or in_flags(row["gate"]["reasons"][0])


def _finding(outcome: Outcome, *, tolerated: bool) -> Finding:
    if outcome.status == "passed":
        return Finding("passed", seconds=outcome.seconds)
    record = outcome.example
    shown = {"input": record["input"], "expected": record["expected"], "actual": record["actual"]}
    shown["tool calls"] = spelled_calls(record["tool_calls"]) or None
    lines = [outcome.reason, *(f"{name}: {as_text(value)}" for name, value in shown.items() if value is not None)]
    return Finding("tolerated" if tolerated else outcome.status, "\n".join(lines), outcome.seconds)


def once(config: pytest.Config, name: str, ask: Callable[[], Findings]) -> Findings:
    """Under xdist, the first worker to come asks for all and the others wait: so there is one budget, and one call."""

    def guarded() -> Findings:
        try:
            return ask()
        except TextgaugeError as error:
            return Findings({"": Finding("error", in_flags(error.message))}, [])

    if (worker := getattr(config, "workerinput", None)) is None:
        return guarded()
    own_folder = getattr(config.option, "basetemp", None)  # the workers' folders lie in one that pytest tidies up
    folder = Path(own_folder).parent if own_folder else Path(tempfile.gettempdir())
    path = folder / f"textgauge-{worker['testrunuid']}.sqlite3"
    with closing(sqlite3.connect(path, timeout=_LONGEST_WAIT, isolation_level=None)) as database:
        database.execute("BEGIN EXCLUSIVE")  # a lock that a killed worker gives up
        database.execute("CREATE TABLE IF NOT EXISTS findings (name TEXT PRIMARY KEY, content TEXT)")
        if stored := database.execute("SELECT content FROM findings WHERE name = ?", [name]).fetchone():
            return Findings({key: Finding(*values) for key, values in json.loads(stored[0]).items()}, [])
        findings = guarded()
        database.execute("INSERT INTO findings VALUES (?, ?)", [name, json.dumps(findings.by_item)])
        database.execute("COMMIT")
        return findings
