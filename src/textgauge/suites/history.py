"""The runs in a results folder: checked for what a list of them needs, and opened to filter and search their cases.

Files are read again only when they change.
"""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from textgauge.data import versions
from textgauge.data.conversations import Message, is_chat, text_of
from textgauge.data.documents import Document
from textgauge.data.files import read_text
from textgauge.errors import InputError, first_few
from textgauge.messages import Wording
from textgauge.models.chat import as_text
from textgauge.suites.case import Case, Suite
from textgauge.suites.diff import Diff, compare_runs
from textgauge.suites.files import Files
from textgauge.suites.prompts import load_prompts
from textgauge.suites.results import Key, Outcome
from textgauge.suites.stored import CASES, REPORT, REPORT_NESTING, SETTINGS, Stored, read_stored
from textgauge.text.normal_forms import normalized

_SEARCHED = ("id", "input", "expected", "actual", "reason")

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]

Stamp: TypeAlias = tuple[tuple[int, int, int] | None, ...]  # of a run's three files; None where one is missing

_COUNTED_BYTES = 1 << 18  # a longer file of cases is checked in full only when its run is opened
_KEPT_RUNS = 4
_KEPT_BYTES = 250_000_000  # of their files


def _folded(text: str) -> str:
    return normalized("NFKC", text).casefold()


def _searchable(outcome: Outcome) -> str:
    lines: Sequence[Mapping[str, Any]] = outcome.records
    values = (line[name] for line in lines for name in _SEARCHED)
    return _folded("\n".join(dict.fromkeys(as_text(value) for value in values if value is not None)))


@dataclass(frozen=True)
class OpenRun:
    folder: Path
    report: Mapping[str, Any]
    stored: Stored
    prompt_files: Mapping[str, str]  # by suite

    @cached_property
    def _texts(self) -> dict[Key, str]:
        return {key: _searchable(outcome) for key, outcome in self.stored.outcomes.items()}

    def select(
        self, *, suite: str | None = None, category: str | None = None, tag: str | None = None, search: str = ""
    ) -> list[Outcome]:
        """The cases that fit all that is given. Each word of `search` must occur, in any letter case."""
        words = set(_folded(search).split())
        return [
            outcome
            for key, outcome in self.stored.outcomes.items()
            if suite in (None, key[0])
            and category in (None, outcome.records[0]["category"])
            and (tag is None or tag in outcome.records[0]["tags"])
            and (not words or all(word in self._texts[key] for word in words))
        ]

    @cached_property
    def choices(self) -> dict[str, list[str]]:
        """What the cases can be selected by."""
        records = [outcome.records[0] for outcome in self.stored.outcomes.values()]
        return {
            "suite": list(dict.fromkeys(record["suite"] for record in records)),
            "category": sorted({record["category"] for record in records}),
            "tag": sorted({tag for record in records for tag in record["tags"]}),
        }

    def _prompt_path(self, suite: str) -> Path | None:
        """Only a file of the run's own, whatever run.json names: a run may come from elsewhere."""
        if (name := self.prompt_files.get(suite)) is None:
            return None
        for path in self.folder.glob("prompt*"):
            if path.name == name and path.is_file() and not path.is_symlink():
                return path
        raise InputError("the run's copy of its prompt is missing.")

    def template(self, suite: str) -> str | None:
        """A suite's prompt as it was written; None if it had none, or the copy cannot be read."""
        try:
            return read_text(str(path)) if (path := self._prompt_path(suite)) else None
        except InputError:
            return None

    def messages(self, record: Mapping[str, Any]) -> tuple[list[Message] | None, list[str]]:
        """The prompt filled in for one case, with warnings. None where the run had no prompt.

        A case of format 1 lacks its earlier turns and its own fields, so their placeholders stay as they are.
        """
        known = {name: record[name] for name in ("suite", "id", "category", "input", "expected", "tags", "critical")}
        kept = {"notes": record.get("notes"), "history": record.get("history", ()), "extras": record.get("fields", {})}
        case = Case(**known, **kept, checks=(), place=lambda: record["id"])
        if is_chat(case.input):
            case = replace(case, input=text_of(case.input[-1]), message=case.input[-1])
        try:
            if (path := self._prompt_path(case.suite)) is None:
                return None, []
            prompt = load_prompts(path, [Suite(case.suite, None, None, [case], False)], Files()).by_suite[case.suite]
            unknown = {name: f"{{{name}}}" for name in sorted(prompt.placeholders - case.fields.keys())}
            messages = list(prompt.request(replace(case, extras={**case.extras, **unknown})).messages)
        except InputError as error:
            if (template := self.template(case.suite)) is None:
                return None, [f"the prompt cannot be shown: {error.cause}"]
            return [{"role": "user", "content": template}], ["the prompt cannot be filled in, and is shown as written."]
        left = (
            f"this run did not keep a case's own fields, so the prompt still shows {first_few(unknown.values(), 10)}."
        )
        return messages, [left] if unknown else []


def _time(text: str) -> str:
    datetime.strptime(text, "%Y-%m-%dT%H:%M:%SZ")
    return text


class Shape(BaseModel):
    """What is read back from a stored file must have these types exactly."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)


class _Named(Shape):
    name: str


class Started(Shape):
    """run.json"""

    timestamp: Annotated[str, AfterValidator(_time)]
    prompt_version: str
    model: str | None
    model_name: str | None = None
    repeats: Count
    suites: list[_Named]
    tags: list[str] = []
    categories: list[str] = []
    prompts: dict[str, str] = {}


class _Tally(Shape):
    passed: Count
    failed: Count
    errors: Count
    total: Count
    accuracy: Share | None
    interval: Annotated[list[float], Field(min_length=2, max_length=2)] | None


class _Gate(Shape):
    passed: bool
    reasons: list[str]


class _Cost(Shape):
    system: float | None
    per_1000_cases: float | None
    judge: float | None
    spent: float | None


class Finished(Shape):
    """report.json"""

    overall: _Tally
    summary: dict[str, _Tally]
    gate: _Gate
    cost: _Cost | None = None  # a run of an earlier version has none
    warnings: list[str]


class _Verdict(Shape):
    check: str
    passed: bool | None
    reason: str


class Asked(Shape):
    """A line of cases.jsonl."""

    suite: str
    id: str
    category: str
    tags: list[str]
    critical: bool
    input: Any
    expected: Any
    actual: str | None
    passed: bool | None
    reason: str | None
    checks: list[_Verdict]
    latency: float | None
    tokens: Count | None


Content = TypeVar("Content", bound=Shape)


def damaged(place: str, detail: str = "") -> InputError:
    cause = f"this file is damaged: {detail}." if detail else "this file is damaged."
    return InputError(cause, place=place, fix="copy the run again.")


def checked(shape: type[Content], content: Any, place: str) -> Content:
    try:
        return shape.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise damaged(place, f'"{key}" is {"missing" if first["type"] == "missing" else "not valid"}') from None


@dataclass(frozen=True)
class Entry:
    name: str
    stamp: Stamp = field(repr=False)
    state: Literal["finished", "unfinished", "unreadable"] = "finished"
    problem: InputError | None = None
    started: Started | None = None
    finished: Finished | None = None

    @property
    def size(self) -> int:
        return sum(file[0] for file in self.stamp if file)

    @property
    def suites(self) -> list[str]:
        if self.finished:
            return list(self.finished.summary)
        return [suite.name for suite in self.started.suites] if self.started else []

    def to_dict(self) -> dict[str, Any]:
        started, finished, problem = self.started, self.finished, self.problem
        described = ("timestamp", "prompt_version", "model", "model_name", "repeats", "tags", "categories")
        return {
            "run": self.name,
            "state": self.state,
            "problem": problem and {"cause": problem.cause, "place": problem.place, "fix": problem.fix},
            **{key: started and getattr(started, key) for key in described},
            "suites": self.suites,
            **(finished.model_dump() if finished else dict.fromkeys(Finished.model_fields)),
        }


class History:
    """It only reads, and takes no lock that a run under way could trip over. Threads may share it."""

    def __init__(self, results: Path, wording: Wording | None = None) -> None:
        self.results = results
        self._wording = wording or Wording()
        self._entries: dict[str, Entry] = {}
        self._opened: dict[tuple[str, Stamp], tuple[int, OpenRun]] = {}  # the one used last comes last
        self._diff: Diff | None = None
        self._listing, self._opening = threading.Lock(), threading.Lock()

    def entries(self) -> list[Entry]:
        """Newest first. A folder with none of a run's files is not listed."""
        with self._listing:
            self._entries = {name: entry for name in self._names() if (entry := self._current(name))}
            return sorted(self._entries.values(), key=_age, reverse=True)

    def find(self, name: str) -> Entry | None:
        """`name` may be anyone's text: it becomes a path only if the folder lists it."""
        with self._listing:
            if entry := self._current(name) if name in self._names() else None:
                self._entries[name] = entry
            return entry

    def open(self, entry: Entry) -> OpenRun:
        """With all its cases. A fault that shows only now is listed from then on."""
        if entry.problem:
            raise InputError(entry.problem.cause, place=entry.problem.place, fix=entry.problem.fix)
        with self._opening:
            key = entry.name, entry.stamp
            try:
                self._opened[key] = opened = self._opened.pop(key, None) or (entry.size, self._read(entry))
            except InputError as error:
                raise self.condemn(entry, error) from None
            while len(self._opened) > _KEPT_RUNS or (
                len(self._opened) > 2 and sum(size for size, _ in self._opened.values()) > _KEPT_BYTES
            ):
                del self._opened[next(iter(self._opened))]
                self._diff = None  # it may hold that run
            return opened[1]

    def diff(self, before: OpenRun, after: OpenRun) -> Diff:
        """The last one is kept, since its test is slow on many cases and each page of them shows it."""
        if not ((diff := self._diff) and diff.before is before.stored and diff.after is after.stored):
            self._diff = diff = compare_runs(before.stored, after.stored)
        return diff

    def condemn(self, entry: Entry, error: InputError) -> InputError:
        """List a run as unreadable until its files change."""
        with self._listing:
            self._entries[entry.name] = self._unreadable(entry, error)
        return self.local(error)

    def _names(self) -> list[str]:
        try:
            return [entry.name for entry in self.results.iterdir()]
        except FileNotFoundError:
            return []
        except OSError as error:
            fix = "check that it is a folder, and its permissions."
            raise InputError(f"the folder of runs cannot be read: {error.strerror}.", fix=fix) from None

    def _current(self, name: str) -> Entry | None:
        folder = f"{self.results}{os.sep}{name}{os.sep}"
        stamp = tuple(file_stamp(folder + file) for file in (SETTINGS, REPORT, CASES))
        known = self._entries.get(name)
        return None if not any(stamp) else known if known and known.stamp == stamp else self._entry(Entry(name, stamp))

    def _entry(self, entry: Entry) -> Entry:
        folder = self.results / entry.name
        try:
            entry = replace(entry, started=checked_document(folder / SETTINGS, versions.RUN, Started)[1])
            if not entry.stamp[1]:
                fix = "wait for it, or give its command again, which finishes it."
                problem = InputError("this run is still under way, or was stopped.", place=entry.name, fix=fix)
                return replace(entry, state="unfinished", problem=problem)
            finished = checked_document(folder / REPORT, versions.REPORT, Finished)[1]
            if not _looks_whole(folder / CASES, finished.overall.total):
                self._read(entry)
        except InputError as error:
            return self._unreadable(entry, error)
        return replace(entry, finished=finished)

    def _read(self, entry: Entry) -> OpenRun:
        assert entry.started
        folder = self.results / entry.name
        report, _ = checked_document(folder / REPORT, versions.REPORT, Finished)
        stored = read_stored(_file(folder / CASES))
        for outcome in stored.outcomes.values():
            for record in outcome.records:
                checked(Asked, record, f"{folder}{os.sep}{CASES}")
        return OpenRun(folder, report, replace(stored, name=entry.name), entry.started.prompts)

    def _unreadable(self, entry: Entry, error: InputError) -> Entry:
        return replace(entry, state="unreadable", problem=self.local(error), finished=None)

    def local(self, error: InputError) -> InputError:
        """In the front end's words, with paths from the results folder down."""
        folder = f"{self.results}{os.sep}"
        place, fix = (text and self._wording(text).replace(folder, "", 1) for text in (error.place, error.fix))
        return InputError(self._wording(error.cause), place=place, fix=fix)


def _age(entry: Entry) -> tuple[str, str]:
    """By the time that a run gives, since its folder may have been renamed."""
    if entry.started:
        return entry.started.timestamp.replace("-", "").replace(":", ""), entry.name
    return entry.name[:16] if entry.name[:8].isdecimal() else "", entry.name


def file_stamp(path: str) -> tuple[int, int, int] | None:
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _file(path: Path) -> Path:
    if not path.is_file():
        raise InputError("this file is missing.", place=str(path), fix="copy the run again.")
    return path


def checked_document(path: Path, format: str, shape: type[Content]) -> tuple[dict[str, Any], Content]:
    content = Document.read(_file(path), limit=REPORT_NESTING).content
    versions.check_format(content, format, str(path))
    return content, checked(shape, content, str(path))


def _looks_whole(path: Path, cases: int) -> bool:
    """A quick look at the end, for a file that was cut short or is in another format."""
    try:
        with _file(path).open("rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - _COUNTED_BYTES, 0))
            end = file.read()
    except OSError:
        return False
    records = sum(end.count(f'{{"format": "{name}"'.encode()) for name in (versions.FIRST_CASE, versions.CASE))
    return end.rstrip().endswith(b"}") and records >= (1 if start else cases)
