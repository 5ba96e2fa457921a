"""Reading a finished run or a baseline back, and writing a baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from textgauge.data.cells import MAX_MAGNITUDE
from textgauge.data.documents import Document
from textgauge.data.files import read_text
from textgauge.data.formats.json import parse_values
from textgauge.data.json_text import MAX_NESTING, is_too_deep
from textgauge.errors import InputError, shown
from textgauge.messages import Message, Option
from textgauge.suites import formats
from textgauge.suites.folder import CASES, REPORT, SETTINGS, write_document
from textgauge.suites.results import Key, Outcome, Record, Status, outcomes_of

# What is read back, and the types that it may have. Beyond `_RECORD_KEYS`, a key may be absent.
_RECORD_KEYS = {"suite", "id", "passed", "actual"}
_RECORD: dict[str, Any] = {"suite": str, "id": str, "passed": bool | None, "actual": str | None, "reason": str | None}
_RECORD |= {"reply": str, "latency": int | float | None, "input_tokens": int | None, "output_tokens": int | None}
_RUN_FILES = (SETTINGS, CASES, REPORT)
_SETTINGS = {"prompt_version": str | None, "model": str | None, "repeats": int}
REPORT_NESTING = MAX_NESTING + 10  # a report holds a case's values a few levels further in than its suite did


@dataclass(frozen=True)
class Stored:
    """The outcomes of a run, with what they were the outcomes of."""

    name: str
    prompt_version: str | None
    model: str | None
    repeats: int
    outcomes: Mapping[Key, Outcome]


def read_stored(source: str | Path) -> Stored:
    """From a run's folder, any of the files in it, or a baseline file."""
    path = _run_or_file(source)
    return _read_run(path) if path.is_dir() else _read_baseline(path)


def files_of(source: str | Path) -> list[Path]:
    """What `read_stored` may read."""
    path = _run_or_file(source)
    return [path / name for name in _RUN_FILES] if path.is_dir() else [path]


def _run_or_file(source: str | Path) -> Path:
    path = Path(source)
    return path.parent if path.name in _RUN_FILES and (path.parent / SETTINGS).is_file() else path


def _check_types(content: Mapping[str, Any], types: Mapping[str, Any], place: str) -> None:
    for key in filter(content.__contains__, types):
        value = content[key]
        if not isinstance(value, types[key]) or (isinstance(value, int | float) and not abs(value) <= MAX_MAGNITUDE):
            raise InputError(f'it is damaged: "{key}" is {shown(value)}.', place=place, fix="copy or save it again.")


def _described(path: Path, content: Mapping[str, Any], outcomes: Mapping[Key, Outcome]) -> Stored:
    _check_types(content, _SETTINGS, str(path))
    return Stored(str(path), content.get("prompt_version"), content.get("model"), content.get("repeats", 1), outcomes)


def _read_run(folder: Path) -> Stored:
    if not (folder / SETTINGS).is_file():
        runs = sorted(folder.glob(f"*/{REPORT}"))
        fix = f"name one, such as {runs[-1].parent}." if runs else "name a run's folder, or a baseline file."
        raise InputError(f"this folder is not a run: it has no {SETTINGS}.", place=str(folder), fix=fix)
    settings = Document.read(folder / SETTINGS).content
    formats.check_format(settings, formats.RUN, str(folder / SETTINGS))
    if not (folder / REPORT).is_file():
        raise InputError("this run is unfinished.", place=str(folder), fix="give its command again, which finishes it.")
    report = Document.read(folder / REPORT, limit=REPORT_NESTING).content
    formats.check_format(report, formats.REPORT, str(folder / REPORT))
    _check_types(report, {"overall": dict}, str(folder / REPORT))
    outcomes = outcomes_of(_read_records(folder / CASES))
    if len(outcomes) != (total := report.get("overall", {}).get("total")):
        cause = f"it has {len(outcomes)} cases, but the report has {total}."
        raise InputError(cause, place=str(folder / CASES), fix="copy the run again, or use another.")
    return _described(folder, settings, outcomes)


def _read_records(path: Path) -> list[Record]:
    records, lines = parse_values(read_text(str(path)), str(path))
    for record, line in zip(records, lines, strict=True):
        formats.check_format(record, formats.CASE, f"{path}:{line}")
        if not record.keys() >= _RECORD_KEYS:
            raise InputError("this record is damaged.", place=f"{path}:{line}", fix="copy the run again.")
        _check_types(record, _RECORD, f"{path}:{line}")
    return records


def _read_baseline(path: Path) -> Stored:
    try:
        document = Document.read(path, limit=REPORT_NESTING)
    except InputError as error:
        if not path.exists():
            error.fix = Message(error.fix or "", " A run writes a baseline with ", Option("save_baseline", "FILE"), ".")
        raise
    if formats.format_name(document.content) == formats.REPORT.partition("/")[0]:
        fix = "name the run's folder, or a file that " + Option("save_baseline") + " wrote."
        raise InputError("a report by itself does not list the cases that passed.", place=str(path), fix=fix)
    if is_too_deep([document.content]):
        Document.read(path)  # only a report may go deeper, and this refusal names the line
    formats.check_format(document.content, formats.BASELINE, str(path))
    suites = document.content.get("suites")
    if not isinstance(suites, dict) or not all(isinstance(cases, dict) for cases in suites.values()):
        raise InputError("this baseline is damaged.", place=document.place(["suites"]), fix="save it again.")
    outcomes = {(suite, case): Outcome(status) for suite, cases in suites.items() for case, status in cases.items()}
    for key, outcome in outcomes.items():
        if outcome.status not in get_args(Status):
            fix = "write passed, failed or error."
            raise InputError("this is not an outcome.", place=document.place(["suites", *key]), fix=fix)
    return _described(path, document.content, outcomes)


def write_baseline(path: str | Path, run: Stored) -> None:
    """A line for each case and no time, so that a commit shows only the outcomes that changed."""
    suites: dict[str, dict[str, Status]] = {}
    for (suite, case), outcome in run.outcomes.items():
        suites.setdefault(suite, {})[case] = outcome.status
    described = {"prompt_version": run.prompt_version, "model": run.model, "repeats": run.repeats}
    write_document(path, {"format": formats.BASELINE, **described, "suites": suites})
