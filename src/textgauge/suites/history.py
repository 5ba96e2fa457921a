"""The runs in a results folder: checked for what a list of them needs, and opened to filter and search their cases.

Files are read again only when they change.
"""

import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, with_config
from typing_extensions import TypedDict

from textgauge.data import versions
from textgauge.data.conversations import Message, is_chat, text_of
from textgauge.data.files import read_text
from textgauge.errors import InputError, first_few
from textgauge.messages import Wording
from textgauge.models.chat import as_text
from textgauge.suites.case import Case, Suite
from textgauge.suites.costs import Costs
from textgauge.suites.diff import Diff, compare_runs
from textgauge.suites.files import Files
from textgauge.suites.prompts import load_prompts
from textgauge.suites.results import Key, Outcome, Record
from textgauge.suites.runner import RunReport
from textgauge.suites.stored import (
    CASES,
    READ_EXACTLY,
    REPORT,
    SETTINGS,
    Stored,
    checked,
    existing,
    read_document,
    read_stored,
)
from textgauge.suites.summary import AnsweredCase, Count, Tally
from textgauge.text.normal_forms import normalized

State: TypeAlias = Literal["finished", "unfinished", "unreadable"]
Stamp: TypeAlias = tuple[tuple[int, int, int] | None, ...]  # of a run's three files; None where one is missing

_COUNTED_BYTES = 1 << 18  # a longer file of cases is checked in full only when its run is opened
_KEPT_RUNS = 4
_KEPT_BYTES = 250_000_000  # of their files


def _folded(text: str) -> str:
    return normalized("NFKC", text).casefold()


def _searchable(outcome: Outcome) -> str:
    searched = ("id", "input", "expected", "actual", "reason")
    values = (record.get(name) for record in outcome.records for name in searched)
    return _folded("\n".join(dict.fromkeys(as_text(value) for value in values if value is not None)))


@dataclass(frozen=True)
class OpenRun:
    folder: Path
    report: RunReport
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

    def messages(self, record: Record) -> tuple[list[Message] | None, list[str]]:
        """The prompt filled in for one case, with warnings. None where the run had no prompt.

        A case of format 1 lacks its earlier turns and its own fields, so their placeholders stay as they are.
        """
        case = Case(
            suite=record["suite"],
            id=record["id"],
            category=record["category"],
            input=record["input"],
            expected=record["expected"],
            tags=record["tags"],
            notes=record.get("notes"),
            critical=record["critical"],
            history=record.get("history", ()),
            extras=record.get("fields", {}),
            checks=(),
            place=lambda: record["id"],
        )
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


class _Shape(BaseModel):
    """The part of a stored file that a list of runs needs."""

    model_config = READ_EXACTLY


class _Named(TypedDict):
    name: str


class Started(_Shape):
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


class _Gate(TypedDict):
    passed: bool
    reasons: list[str]


class Finished(_Shape):
    """report.json"""

    overall: Tally
    summary: dict[str, Tally]
    gate: _Gate
    cost: Costs | None = None  # a run of an earlier version has none
    warnings: list[str]


class _Verdict(TypedDict):
    check: str
    passed: bool | None
    reason: str


@with_config(READ_EXACTLY)
class _CaseLine(AnsweredCase):
    """What a page needs of a line of cases.jsonl."""

    passed: bool | None
    checks: list[_Verdict]
    latency: float | None
    tokens: Count | None


class Problem(TypedDict):
    cause: str
    place: str | None
    fix: str | None


def described_problem(error: InputError | None) -> Problem | None:
    return {"cause": error.cause, "place": error.place, "fix": error.fix} if error else None


class ListedRun(TypedDict):
    """What comes from a file that is missing or unreadable is None."""

    run: str
    state: State
    problem: Problem | None
    timestamp: str | None
    prompt_version: str | None
    model: str | None
    model_name: str | None
    repeats: int | None
    tags: list[str] | None
    categories: list[str] | None
    suites: list[str]
    overall: Tally | None
    summary: dict[str, Tally] | None
    gate: _Gate | None
    cost: Costs | None
    warnings: list[str] | None


@dataclass(frozen=True)
class Entry:
    name: str
    stamp: Stamp = field(repr=False)
    state: State = "finished"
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
        return [suite["name"] for suite in self.started.suites] if self.started else []

    def figures(self, suite: str | None) -> Tally | None:
        """Of one suite, or of all."""
        if self.finished is None:
            return None
        return self.finished.overall if suite is None else self.finished.summary.get(suite)

    def to_dict(self) -> ListedRun:
        started, finished = self.started, self.finished
        return {
            "run": self.name,
            "state": self.state,
            "problem": described_problem(self.problem),
            "timestamp": started.timestamp if started else None,
            "prompt_version": started.prompt_version if started else None,
            "model": started.model if started else None,
            "model_name": started.model_name if started else None,
            "repeats": started.repeats if started else None,
            "tags": started.tags if started else None,
            "categories": started.categories if started else None,
            "suites": self.suites,
            "overall": finished.overall if finished else None,
            "summary": finished.summary if finished else None,
            "gate": finished.gate if finished else None,
            "cost": finished.cost if finished else None,
            "warnings": finished.warnings if finished else None,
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
                raise self.mark_unreadable(entry, error) from None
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

    def mark_unreadable(self, entry: Entry, error: InputError) -> InputError:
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
        if known and known.stamp == stamp:
            return known
        return self._entry(Entry(name, stamp)) if any(stamp) else None

    def _entry(self, entry: Entry) -> Entry:
        folder = self.results / entry.name
        settings, report = folder / SETTINGS, folder / REPORT
        try:
            entry = replace(entry, started=checked(Started, read_document(settings, versions.RUN), str(settings)))
            if not entry.stamp[1]:
                fix = "wait for it, or give its command again, which finishes it."
                problem = InputError("this run is still under way, or was stopped.", place=entry.name, fix=fix)
                return replace(entry, state="unfinished", problem=problem)
            finished = checked(Finished, read_document(report, versions.REPORT), str(report))
            if not _looks_whole(folder / CASES, finished.overall["total"]):
                self._read(entry)
        except InputError as error:
            return self._unreadable(entry, error)
        return replace(entry, finished=finished)

    def _read(self, entry: Entry) -> OpenRun:
        assert entry.started
        folder = self.results / entry.name
        report = read_document(folder / REPORT, versions.REPORT)
        checked(Finished, report, str(folder / REPORT))
        stored = read_stored(existing(folder / CASES))
        for outcome in stored.outcomes.values():
            for record in outcome.records:
                checked(_CaseLine, record, f"{folder}{os.sep}{CASES}")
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


def _looks_whole(path: Path, cases: int) -> bool:
    """A quick look at the end, for a file that was cut short or is in another format."""
    try:
        with existing(path).open("rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - _COUNTED_BYTES, 0))
            end = file.read()
    except OSError:
        return False
    names = "|".join(map(re.escape, (versions.FIRST_CASE, versions.CASE)))
    records = len(re.findall(f'{{"format": ?"(?:{names})"'.encode(), end))
    return end.rstrip().endswith(b"}") and records >= (1 if start else cases)
