"""Writing and reading a run's folder and a baseline.

A run is finished once it has a report; until then the same command goes on with it.
"""

import json
import re
import shutil
from array import array
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain, count, islice, pairwise
from pathlib import Path
from typing import Any, Self

from textgauge.core.to_json import jsonable
from textgauge.data import versions
from textgauge.data.cells import MAX_MAGNITUDE
from textgauge.data.documents import Document, Steps
from textgauge.data.files import read_text
from textgauge.data.formats.json import parse_values
from textgauge.data.json_text import MAX_NESTING, is_too_deep, load_json
from textgauge.data.private import create_private_folder, open_private
from textgauge.data.writing import encode, write_atomically
from textgauge.errors import InputError, shown
from textgauge.messages import Message, Option, Wording
from textgauge.models.cache import InUseError, ReplyStore
from textgauge.suites.baseline import baseline_text, entries_by_suite, read_entry
from textgauge.suites.prompts import Prompts
from textgauge.suites.results import Key, Outcome, Record, extras_of, outcomes_of

SETTINGS, CASES, REPORT = "run.json", "cases.jsonl", "report.json"
_JOURNAL = "unfinished.sqlite3"  # every reply as it arrives, and the lock that keeps a second process out
_LONGEST_NAME = 60
_PIECES_AT_ONCE = 4096
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")  # to str.splitlines, though not to JSON

# What is read back, and the types that it may have. Beyond `_RECORD_KEYS`, a key may be absent.
_RECORD_KEYS = {"suite", "id", "passed", "actual"}
_RECORD: dict[str, Any] = {"suite": str, "id": str, "passed": bool | None, "actual": str | None, "reason": str | None}
_RECORD |= {"reply": str, "latency": int | float | None, "input_tokens": int | None, "output_tokens": int | None}
_RECORD |= {"reasoning": str | None, "whole_reply": str | None}
_RECORD |= {"checks": list, "tool_calls": list, "messages": list, "history": list, "turns": list}
_RECORD |= {"cost": int | float | None, "extras": dict, "fields": dict, "notes": str | None}
_CHECK = {"check": str, "better": str, "max_drop": int | float}
_RUN_FILES = (SETTINGS, CASES, REPORT)
_SETTINGS = {"prompt_version": str | None, "model": str | None, "model_name": str | None, "repeats": int}
REPORT_NESTING = MAX_NESTING + 10  # a report holds a case's values a few levels further in than its suite did


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def portable(name: str) -> str:
    """
    >>> portable('v1: "a/b".')
    'v1-a-b'
    """
    return re.sub(r"[^\w.+-]+", "-", name)[:_LONGEST_NAME].strip("-.") or "unnamed"


def write_document(path: str | Path, content: Any, *, private: bool = True) -> None:
    pieces = chain(json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(jsonable(content)), "\n")
    write_atomically(path, iter(lambda: "".join(islice(pieces, _PIECES_AT_ONCE)), ""), private=private)


class _AsKeys(Wording):
    """A stored message is read later through any front end, so it calls an option by its key in a project file."""

    def option(self, option: Option) -> str:
        return f"“{option.name}”"


in_stored_words = _AsKeys().data


def _line(record: Record) -> str:
    try:
        text = _ENCODER.encode(record)
    except ValueError:
        text = json.dumps(jsonable(record), ensure_ascii=False)
    return (text if text.isascii() else _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)) + "\n"


class RunFolder:
    def __init__(self, path: Path, journal: ReplyStore, timestamp: str, resumed: bool) -> None:
        self.path = path
        self.journal = journal
        self.timestamp = timestamp
        self.resumed = resumed
        self._written: list[Record] = []
        self._indices = array("q")  # of their trials

    @classmethod
    def unfinished(cls, results: Path, identity: str) -> Self | None:
        """This command's latest run that no other process is working on, if it is unfinished.

        One that a later run has overtaken is left alone: its replies may be stale.
        """
        if not any(results.glob(f"*/{_JOURNAL}")):
            return None
        for path in sorted(results.iterdir(), reverse=True):
            settings = _settings_of(path)
            if (settings.get("format"), settings.get("identity")) != (versions.RUN, identity):
                continue
            # No run makes links, and one that came with a repository would have its target overwritten.
            if not (path / _JOURNAL).exists() or any(file.is_symlink() for file in path.iterdir()):
                return None
            with suppress(InUseError):
                folder = cls(path, ReplyStore(path / _JOURNAL, exclusive=True), settings["timestamp"], resumed=True)
                if not (path / REPORT).exists():
                    return folder
                folder.close()  # it was killed between writing its report and tidying up
                return None
        return None

    @classmethod
    def create(cls, results: Path, settings: Mapping[str, Any], prompts: Prompts) -> Self:
        timestamp = now()
        title = "_".join(map(portable, filter(None, (prompts.version, settings.get("model_name")))))
        try:
            create_private_folder(results)
            for number in count():
                # Runs of one second get a number, placed so that the names still sort by time.
                stamp = re.sub("[-:]", "", timestamp) + (f"z{number:02}" if number else "")
                path = results / f"{stamp}_{title}"
                if not any(results.glob(f"{stamp}_*")) and create_private_folder(path, ignored=["*"]):
                    break
        except OSError as error:
            fix = "name another folder for the results."
            raise InputError(f"a run cannot be stored here: {error.strerror}.", place=str(results), fix=fix) from None
        folder = cls(path, ReplyStore(path / _JOURNAL, exclusive=True), timestamp, resumed=False)
        files = _write_prompts(path, prompts)
        # Last, since it is by this file that another process would take the folder for its own.
        write_document(path / SETTINGS, {"format": versions.RUN, "timestamp": timestamp, **settings, "prompts": files})
        return folder

    def append(self, records: Mapping[int, Record]) -> None:
        """A resumed run starts the file again: it checks the journal's replies anew, and so lists each once."""
        try:
            with open(self.path / CASES, "ab" if self._written else "wb", opener=open_private) as file:
                file.write(encode("".join(map(_line, records.values()))))
        except OSError as error:
            fix = "free some space; the same command then goes on."
            raise InputError(
                f"it cannot be written: {error.strerror}.", place=str(self.path / CASES), fix=fix
            ) from None
        self._written += records.values()
        self._indices.extend(records)

    def finish(self, report: Mapping[str, Any]) -> None:
        """Put the cases in the suites' order, so that two runs diff well."""
        if any(earlier > later for earlier, later in pairwise(self._indices)):
            order = sorted(range(len(self._written)), key=self._indices.__getitem__)
            records = map(self._written.__getitem__, order)
            lines = (_line(record | {"extras": extras_of(record)}) for record in records)
            write_atomically(self.path / CASES, lines, private=True)
        write_document(self.path / REPORT, {**report, "warnings": in_stored_words(report["warnings"])})

    def close(self) -> None:
        """A finished run needs no journal, and a run that got no reply needs no folder."""
        empty = not self.resumed and not self._written and self.journal.is_empty()
        self.journal.close()
        if empty:
            shutil.rmtree(self.path, ignore_errors=True)
        elif (self.path / REPORT).exists():
            with suppress(OSError):  # on Windows, while another process looks at it
                (self.path / _JOURNAL).unlink()


def _settings_of(folder: Path) -> dict[str, Any]:
    try:
        return dict(load_json((folder / SETTINGS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _write_prompts(folder: Path, prompts: Prompts) -> dict[str, str]:
    """Copy the prompts, and return the name of each suite's."""
    used = {suite: prompt for suite, prompt in prompts.by_suite.items() if prompt.messages}
    distinct = dict.fromkeys(map(id, used.values()))
    numbers = {value: number for number, value in enumerate(distinct, 1)}
    names = {}
    for suite, prompt in used.items():
        stem = f"prompt-{numbers[id(prompt)]}-{portable(suite)}" if len(numbers) > 1 else "prompt"
        names[suite] = stem + (prompt.path.suffix if prompt.path else ".json")
        if prompt.path:
            write_atomically(folder / names[suite], prompt.text, private=True)
        else:
            write_document(folder / names[suite], prompt.messages)
    return names


def cell_label(model: str | None, prompt: str | None) -> str:
    """
    >>> cell_label("small", "v2"), cell_label("small", "no-prompt")
    ('small/v2', 'small')
    """
    return "/".join(name for name in (model, prompt) if name and name != "no-prompt")


@dataclass(frozen=True)
class Stored:
    """The outcomes of a run, with what they were the outcomes of."""

    name: str
    prompt_version: str | None
    model: str | None
    repeats: int
    outcomes: Mapping[Key, Outcome]
    left_out: Collection[Key] | None = ()  # by --tag or --category; None if they left out cases that it does not name
    alpha: float | None = None  # of its gate
    file: Path | None = None  # of a baseline
    model_name: str | None = None  # in a matrix or a project

    @property
    def label(self) -> str:
        return cell_label(self.model_name or self.model, self.prompt_version)

    def is_from(self, path: str | Path) -> bool:
        """Whether it was read from this baseline file, under any name."""
        try:
            return self.file is not None and self.file.samefile(path)
        except OSError:
            return False


def read_cells(source: str | Path) -> list[Stored]:
    """From a run's folder, any of the files in it, or a baseline file. Only that of a matrix has several."""
    path = _run_or_file(source)
    return [_read_run(path)] if path.is_dir() else _read_baseline(path)


def read_stored(source: str | Path) -> Stored:
    """As `read_cells`, of a single run."""
    first, *others = read_cells(source)
    if others:
        raise InputError("this is the baseline of a matrix.", place=str(source), fix="name one run's folder.")
    return first


def counterpart(cells: Sequence[Stored], run: Stored) -> Stored | None:
    """What a run is held against: the only cell, or its model's with the same prompt, or its model's only one."""
    if len(cells) == 1:
        return cells[0]
    own = [cell for cell in cells if run.model_name and cell.model_name == run.model_name]
    own = own or [cell for cell in cells if cell.model == run.model]
    same = [cell for cell in own if cell.prompt_version == run.prompt_version]
    return same[0] if same else own[0] if len(own) == 1 else None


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
    described = content.get("prompt_version"), content.get("model"), content.get("repeats", 1)
    return Stored(str(path), *described, outcomes, model_name=content.get("model_name"))


def _read_run(folder: Path) -> Stored:
    if not (folder / SETTINGS).is_file():
        runs = sorted(folder.glob(f"*/{REPORT}"))
        fix = f"name one, such as {runs[-1].parent}." if runs else "name a run's folder, or a baseline file."
        raise InputError(f"this folder is not a run: it has no {SETTINGS}.", place=str(folder), fix=fix)
    settings = Document.read(folder / SETTINGS).content
    versions.check_format(settings, versions.RUN, str(folder / SETTINGS))
    if not (folder / REPORT).is_file():
        raise InputError("this run is unfinished.", place=str(folder), fix="give its command again, which finishes it.")
    report = Document.read(folder / REPORT, limit=REPORT_NESTING).content
    versions.check_format(report, versions.REPORT, str(folder / REPORT))
    _check_types(report, {"overall": dict, "gate": dict}, str(folder / REPORT))
    outcomes = outcomes_of(_read_records(folder / CASES))
    if len(outcomes) != (total := report.get("overall", {}).get("total")):
        cause = f"it has {len(outcomes)} cases, but the report has {total}."
        raise InputError(cause, place=str(folder / CASES), fix="copy the run again, or use another.")
    alpha = report.get("gate", {}).get("alpha")
    return replace(
        _described(folder, settings, outcomes),
        left_out=_left_out(settings, report, str(folder / REPORT)),
        alpha=alpha if isinstance(alpha, float) and 0 < alpha < 0.5 else None,
    )


def _left_out(settings: Mapping[str, Any], report: Mapping[str, Any], place: str) -> Collection[Key] | None:
    if "left_out" not in report:
        return None if settings.get("tags") or settings.get("categories") else ()
    try:
        return {(suite, case) for suite, cases in report["left_out"].items() for case in cases}
    except (AttributeError, TypeError):
        raise InputError('it is damaged at "left_out".', place=place, fix="copy the run again.") from None


def _read_records(path: Path) -> list[Record]:
    records, lines = parse_values(read_text(str(path)), str(path))
    for record, line in zip(records, lines, strict=True):
        versions.check_format(record, versions.CASE, f"{path}:{line}")
        if not record.keys() >= _RECORD_KEYS:
            raise InputError("this record is damaged.", place=f"{path}:{line}", fix="copy the run again.")
        _check_types(record, _RECORD, f"{path}:{line}")
        for entry in record.get("checks", ()):
            if not isinstance(entry, dict) or "check" not in entry:
                raise InputError("this record is damaged.", place=f"{path}:{line}", fix="copy the run again.")
            _check_types(entry, _CHECK, f"{path}:{line}")
        if not all(isinstance(call, dict) and "name" in call for call in record.get("tool_calls", ())):
            raise InputError("this record is damaged.", place=f"{path}:{line}", fix="copy the run again.")
    return records


def _read_baseline(path: Path) -> list[Stored]:
    try:
        document = Document.read(path, limit=REPORT_NESTING)
    except InputError as error:
        if not path.exists():
            error.fix = Message(error.fix or "", " A run writes a baseline with ", Option("save_baseline", "FILE"), ".")
        raise
    if versions.format_name(document.content) == versions.REPORT.partition("/")[0]:
        fix: str = "name the run's folder, or a file that " + Option("save_baseline") + " wrote."
        raise InputError("a report by itself does not list the cases that passed.", place=str(path), fix=fix)
    if is_too_deep([document.content]):
        Document.read(path)  # only a report may go deeper, and this refusal names the line
    versions.check_format(document.content, versions.BASELINE, str(path))
    if "cells" not in document.content:
        return [_read_cell(path, document, document.content, [])]
    cells = document.content["cells"]
    if not isinstance(cells, list) or not cells:
        raise InputError("this baseline is damaged.", place=document.place(["cells"]), fix="save it again.")
    return [_read_cell(path, document, cell, ["cells", at]) for at, cell in enumerate(cells)]


def _read_cell(path: Path, document: Document, content: Any, steps: Steps) -> Stored:
    suites = content.get("suites") if isinstance(content, dict) else None
    if not isinstance(suites, dict) or not all(isinstance(cases, dict) for cases in suites.values()):
        raise InputError("this baseline is damaged.", place=document.place([*steps, "suites"]), fix="save it again.")
    described = _described(path, content, {})
    outcomes = {}
    for suite, cases in suites.items():
        for case, entry in cases.items():
            try:
                outcomes[suite, case] = read_entry(entry, described.repeats)
            except InputError as error:
                place = document.place([*steps, "suites", suite, case])
                raise InputError(error.cause, place=place, fix=error.fix) from None
    return replace(described, outcomes=outcomes, file=path.resolve())


def write_baseline(path: str | Path, runs: Sequence[Stored], replaced: Collection[Stored] = ()) -> None:
    """`replaced` are the file's own cells that the runs stand in for. If there are any, its other cells stay."""
    old = Document.read(Path(path), limit=REPORT_NESTING).content.get("cells", []) if replaced else []
    cells = {(cell.get("model_name"), cell.get("prompt_version")): cell for cell in old}
    new = {(run.model_name, run.prompt_version): _cell_of(run) for run in runs}
    for gone in {(cell.model_name, cell.prompt_version) for cell in replaced} - new.keys():
        cells.pop(gone, None)
    first, *others = (cells | new).values()
    content = {"cells": [first, *others]} if others else first
    write_atomically(path, baseline_text({"format": versions.BASELINE, **content}))


def _cell_of(run: Stored) -> dict[str, Any]:
    named = {"model_name": run.model_name} if run.model_name else {}
    described = {"prompt_version": run.prompt_version, "model": run.model, **named, "repeats": run.repeats}
    return described | {"suites": entries_by_suite(run.outcomes, run.repeats)}
