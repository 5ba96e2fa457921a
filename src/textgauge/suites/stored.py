"""Writing and reading a run's folder and a baseline.

A run is finished once it has a report; until then the same command goes on with it.
"""

import json
import re
import shutil
from array import array
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import Any, Self, TypedDict, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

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
from textgauge.suites.baseline import Entry, baseline_text, entries_by_suite, read_entry
from textgauge.suites.prompts import Prompts
from textgauge.suites.results import Key, Outcome, Record, outcomes_of

SETTINGS, CASES, REPORT = "run.json", "cases.jsonl", "report.json"
_JOURNAL = "unfinished.sqlite3"  # every reply as it arrives, and the lock that keeps a second process out
_LONGEST_NAME = 60
# These end a line to str.splitlines, though not to JSON.
_LINE_BREAKS = {char.encode(): b"\\u%04x" % ord(char) for char in "\x85\u2028\u2029"}

# What is read back, and the types that it may have. Beyond `_RECORD_KEYS`, a key may be absent.
_RECORD_KEYS = {"suite", "id", "passed", "actual"}
_RECORD = {
    **dict.fromkeys(("suite", "id", "reply"), str),
    **dict.fromkeys(("actual", "reason", "reasoning", "whole_reply", "notes"), str | None),
    **dict.fromkeys(("latency", "cost"), int | float | None),
    **dict.fromkeys(("input_tokens", "output_tokens"), int | None),
    **dict.fromkeys(("checks", "tool_calls", "messages", "history", "turns"), list),
    **dict.fromkeys(("extras", "fields"), dict),
    "passed": bool | None,
}
_CHECK = {"check": str, "better": str, "max_drop": int | float}
_RUN_FILES = (SETTINGS, CASES, REPORT)
_SETTINGS = {"prompt_version": str | None, "model": str | None, "model_name": str | None, "repeats": int}
REPORT_NESTING = MAX_NESTING + 10  # a report holds a case's values a few levels further in than its suite did
READ_EXACTLY = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)

Shape = TypeVar("Shape")


class Filters(TypedDict):
    tags: list[str]
    categories: list[str]


class SuiteDescription(TypedDict):
    name: str
    version: str | None
    file: str | None
    cases: int


class RunSettings(Filters):
    """run.json, but for its format, its timestamp and the names of its prompts."""

    textgauge: str
    identity: str
    prompt_version: str
    model: str | None
    model_name: str | None
    repeats: int
    suites: list[SuiteDescription]
    policy: Mapping[str, object]  # by option


class _ModelName(TypedDict, total=False):
    model_name: str  # only in a matrix or a project


class _BaselineCell(_ModelName):
    prompt_version: str | None
    model: str | None
    repeats: int
    suites: dict[str, dict[str, Entry]]


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def portable(name: str) -> str:
    """
    >>> portable('v1: "a/b".')
    'v1-a-b'
    """
    return re.sub(r"[^\w.+-]+", "-", name)[:_LONGEST_NAME].strip("-.") or "unnamed"


def write_document(path: str | Path, content: Any, *, private: bool = True) -> None:
    write_atomically(path, _as_json(content, indent=2) + b"\n", private=private)


def _as_json(value: Any, indent: int | None = None) -> bytes:
    """Strict JSON. pydantic's writer is several times as fast, but takes no lone surrogate and no NumPy number."""
    try:
        text = to_json(value, indent=indent)
        if b"NaN" not in text and b"Infinity" not in text:
            return text
    except PydanticSerializationError:
        pass
    separators = (",", ": " if indent else ":")
    return encode(json.dumps(jsonable(value), ensure_ascii=False, indent=indent, separators=separators))


class _AsKeys(Wording):
    """A stored message is read later through any front end, so it calls an option by its key in a project file."""

    def option(self, option: Option) -> str:
        return f"“{option.name}”"


in_stored_words = _AsKeys().data


def _line(record: Record) -> bytes:
    text = _as_json(record)
    if not text.isascii():
        for line_break, escaped in _LINE_BREAKS.items():
            text = text.replace(line_break, escaped)
    return text + b"\n"


class RunFolder:
    def __init__(self, path: Path, journal: ReplyStore, timestamp: str, resumed: bool) -> None:
        self.path = path
        self.journal = journal
        self.timestamp = timestamp
        self.resumed = resumed
        self._indices = array("q")  # of the trial on each line of the cases
        self._offsets = array("q", [0])  # where each line starts, and where the last one ends

    @classmethod
    def unfinished(cls, results: Path, identity: str) -> Self | None:
        """This command's latest run that no other process is working on, if it is unfinished.

        One that a later run has overtaken is left alone: its replies may be stale.
        """
        if not any(results.glob(f"*/{_JOURNAL}")):
            return None
        for path in sorted(results.iterdir(), reverse=True):
            if (timestamp := _started(path, identity)) is None:
                continue
            # No run makes links, and one that came with a repository would have its target overwritten.
            if not (path / _JOURNAL).exists() or any(file.is_symlink() for file in path.iterdir()):
                return None
            with suppress(InUseError):
                folder = cls(path, ReplyStore(path / _JOURNAL, exclusive=True), timestamp, resumed=True)
                if not (path / REPORT).exists():
                    return folder
                folder.close()  # it was killed between writing its report and tidying up
                return None
        return None

    @classmethod
    def create(cls, results: Path, settings: RunSettings, prompts: Prompts) -> Self:
        timestamp = now()
        title = "_".join(map(portable, filter(None, (prompts.version, settings["model_name"]))))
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
        lines = list(map(_line, records.values()))
        try:
            with open(self.path / CASES, "ab" if self._indices else "wb", opener=open_private) as file:
                file.write(b"".join(lines))
        except OSError as error:
            fix = "free some space; the same command then goes on."
            raise InputError(
                f"it cannot be written: {error.strerror}.", place=str(self.path / CASES), fix=fix
            ) from None
        self._offsets.extend(accumulate(map(len, lines), initial=self._offsets.pop()))
        self._indices.extend(records)

    def finish(self, report: Mapping[str, object]) -> None:
        """Put the cases in the suites' order, so that two runs diff well."""
        if any(earlier > later for earlier, later in pairwise(self._indices)):
            write_atomically(self.path / CASES, self._lines_in_order(), private=True)
        write_document(self.path / REPORT, {**report, "warnings": in_stored_words(report["warnings"])})

    def _lines_in_order(self) -> Iterator[str]:
        with (self.path / CASES).open("rb") as file:
            for line in sorted(range(len(self._indices)), key=self._indices.__getitem__):
                file.seek(self._offsets[line])
                yield file.readline().decode()

    def close(self) -> None:
        """A finished run needs no journal, and a run that got no reply needs no folder."""
        empty = not self.resumed and not self._indices and self.journal.is_empty()
        self.journal.close()
        if empty:
            shutil.rmtree(self.path, ignore_errors=True)
        elif (self.path / REPORT).exists():
            with suppress(OSError):  # on Windows, while another process looks at it
                (self.path / _JOURNAL).unlink()


def _started(folder: Path, identity: str) -> str | None:
    """The timestamp of the run in this folder, if it is a run of this command."""
    try:
        settings = load_json((folder / SETTINGS).read_bytes())
        return settings["timestamp"] if (settings["format"], settings["identity"]) == (versions.RUN, identity) else None
    except (OSError, ValueError, TypeError, KeyError):
        return None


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


def damaged(place: str, detail: str = "") -> InputError:
    cause = f"this file is damaged: {detail}." if detail else "this file is damaged."
    return InputError(cause, place=place, fix="copy the run again.")


_validator: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def checked(shape: type[Shape], content: object, place: str) -> Shape:
    """The keys of `content` that the shape has."""
    try:
        validated: Shape = _validator(shape).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise damaged(place, f'"{key}" is {"missing" if first["type"] == "missing" else "not valid"}') from None
    return validated


def existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError("this file is missing.", place=str(path), fix="copy the run again.")
    return path


def read_document(path: Path, format: str) -> Any:
    content = Document.read(existing(path), limit=REPORT_NESTING).content
    versions.check_format(content, format, str(path))
    return content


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
    report = read_document(folder / REPORT, versions.REPORT)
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
        place = f"{path}:{line}"
        versions.check_format(record, versions.CASE, place)
        _check_types(record, _RECORD, place)
        checks, calls = record.get("checks", ()), record.get("tool_calls", ())
        if not (record.keys() >= _RECORD_KEYS and _all_have("check", checks) and _all_have("name", calls)):
            raise InputError("this record is damaged.", place=place, fix="copy the run again.")
        for entry in checks:
            _check_types(entry, _CHECK, place)
    return records


def _all_have(key: str, entries: Sequence[object]) -> bool:
    return all(isinstance(entry, dict) and key in entry for entry in entries)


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


def _cell_of(run: Stored) -> _BaselineCell:
    named: _ModelName = {"model_name": run.model_name} if run.model_name else {}
    suites = entries_by_suite(run.outcomes, run.repeats)
    return {"prompt_version": run.prompt_version, "model": run.model, **named, "repeats": run.repeats, "suites": suites}
