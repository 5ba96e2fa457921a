"""From files, folders and mappings to suites. Whatever is wrong with one is found here, before any call."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

from textgauge.core.to_json import jsonable
from textgauge.data import versions
from textgauge.data.documents import DOCUMENT_SUFFIXES, Document, Steps
from textgauge.data.json_text import LimitError, load_json, too_deep
from textgauge.data.names import fold
from textgauge.data.table import Table
from textgauge.errors import InputError, counted, shown, suggest
from textgauge.judge.model_graded import Models
from textgauge.suites.case import Case, Suite
from textgauge.suites.checks.base import Check
from textgauge.suites.checks.building import CheckBuilder, admit_all
from textgauge.suites.files import (
    CASE_COLUMNS,
    TABLE_SUFFIXES,
    Files,
    case_records,
    columns_for,
    copy_column,
    only_column,
)
from textgauge.suites.schema import CaseEntry, Checked, Locate, SuiteEntry, Turn, validated
from textgauge.suites.stored import SETTINGS

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

_CRITICAL = "critical"


def load_suites(
    sources: Source | Iterable[Source],
    ignore: Sequence[Path] = (),
    files: Files | None = None,
    judge: Models | None = None,
) -> list[Suite]:
    """`ignore` holds the run's other files, which may lie in a folder of suites. `judge` is the project's."""
    files = files or Files()
    suites: dict[str, Suite] = {}
    several = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping)
    listed: list[Any] = list(cast(Iterable[Source], sources)) if several else [sources]
    if listed and all(isinstance(each, Mapping) and "id" in each and "test_cases" not in each for each in listed):
        listed = [{"test_cases": listed}]  # a bare list of cases, as a file may hold
    for suite in (suite for source in listed for suite in _load(source, ignore, files, judge)):
        other = suites.setdefault(suite.name, suite)
        if other is not suite and not (suite.path and other.path and suite.path.samefile(other.path)):
            cause = f'the suite "{suite.name}" has the same name as {other.path or "another"}.'
            raise InputError(cause, place=str(suite.path or "suites"), fix="give each its own test_suite.")
    if not suites:
        raise InputError("no suite was named.", place="suites", fix="give a file or a folder.")
    return list(suites.values())


def _load(source: Source, ignore: Sequence[Path], files: Files, judge: Models | None) -> list[Suite]:
    if isinstance(source, Mapping):
        return [suite_of(Document("suite", dict(source)), None, files, judge)]
    if not isinstance(source, str | os.PathLike):
        fix = "the suites come first, then the model." if callable(source) else "give a path, or a mapping."
        raise InputError(f"{shown(source)} is not a suite.", place="suites", fix=fix)
    path = Path(source)
    if path.is_dir():
        return _load_folder(path, ignore, files, judge)
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        return [suite_of(files.document(path), path, files, judge)]
    return [suite_of_table(path, files)]


def _load_folder(folder: Path, ignore: Sequence[Path], files: Files, judge: Models | None) -> list[Suite]:
    """Every file that is not plainly something else must be a suite: a broken one is never passed over."""
    taken = {path.resolve() for path in ignore}
    paths = list(_walk(folder, taken))
    documents = {path: files.document(path) for path in paths if path.suffix.lower() in DOCUMENT_SUFFIXES}
    taken |= {(path.parent / name).resolve() for path, each in documents.items() for name in _named_files(each.content)}
    suites = [
        suite_of(documents[path], path, files, judge) if path in documents else suite_of_table(path, files)
        for path in paths
        if path.resolve() not in taken and not (path in documents and _is_something_else(documents[path].content))
    ]
    if not suites:
        fix = "a suite is a JSON, YAML, CSV or JSON Lines file; `textgauge init` writes some."
        raise InputError("this folder holds no suite.", place=str(folder), fix=fix)
    return suites


def _walk(folder: Path, taken: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.resolve() in taken:
            continue
        if path.is_dir() and not (path / SETTINGS).exists():
            yield from _walk(path, taken | {folder.resolve()})
        elif path.is_file() and path.suffix.lower() in {*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES}:
            yield path


def _named_files(content: Any) -> Iterator[str]:
    """The tables of cases and the schemas that a suite refers to."""
    if isinstance(content, list):
        for item in content:
            yield from _named_files(item)
    elif isinstance(content, dict):
        for key in ("test_cases", "checks", "schema"):
            if isinstance(content.get(key), str) and key != "checks" and "\0" not in content[key]:
                yield content[key]
            elif key != "schema":
                yield from _named_files(content.get(key))


def _is_something_else(content: Any) -> bool:
    """A baseline, a report or a JSON Schema."""
    if not isinstance(content, dict) or "test_cases" in content:
        return False
    return versions.format_name(content).startswith("textgauge.") or "json-schema.org" in str(content.get("$schema"))


def select(suites: Sequence[Suite], tags: Sequence[str], categories: Sequence[str]) -> list[Suite]:
    """The cases with any of the tags and in any of the categories. A name that no case has is a mistake."""
    cases = [case for suite in suites for case in suite.cases]
    tagged = _having("tag", tags, {case: case.tags for case in cases})
    wanted = tagged & _having("category", categories, {case: [case.category] for case in cases})
    if not wanted:
        raise InputError("no case has both such a tag and such a category.", fix="leave one filter out.")
    chosen = (replace(suite, cases=[case for case in suite.cases if case in wanted]) for suite in suites)
    return [suite for suite in chosen if suite.cases]


def _having(noun: str, wanted: Sequence[str], names: Mapping[Case, Sequence[str]]) -> set[Case]:
    """Folded, so that a case marked "Edge case" is not left out of edge_case unseen."""
    found: set[Case] = set()
    for name in wanted:
        if not (having := {case for case, own in names.items() if fold(name) in map(fold, own)}):
            present = sorted({each for own in names.values() for each in own})
            fix = suggest(name, present) if present else "leave the filter out."
            raise InputError(f'no case has the {noun} "{name}".', fix=fix)
        found |= having
    return found if wanted else set(names)


def suite_of(document: Document, path: Path | None, files: Files, judge: Models | None = None) -> Suite:
    content = document.content
    if content is None:
        raise InputError(
            "this file is empty.", place=document.name, fix="`textgauge init` writes suites to start from."
        )
    if isinstance(content, dict) and "format" in content:
        versions.check_format(content, versions.SUITE, document.name)
    bare = isinstance(content, list)
    entry = validated(SuiteEntry, {"test_cases": content} if bare else content, document.place)
    folder = path.parent if path else Path()
    reader = _CaseReader(
        entry, entry.test_suite or (path.stem if path else "suite"), CheckBuilder(folder, files, judge), document.place
    )
    warnings: Sequence[str] = ()
    tables, textual = [], False
    if isinstance(entry.test_cases, str | Path):
        table = files.table(folder / entry.test_cases, CASE_COLUMNS)
        warnings, tables, textual = table.warnings, [folder / entry.test_cases], table.textual
        cases = reader.read_table(table)
    elif isinstance(entry.test_cases, list | tuple) and entry.test_cases:
        under = [] if bare else ["test_cases"]
        cases = [
            reader.read(each, partial(_under, document.place, [*under, at])) for at, each in enumerate(entry.test_cases)
        ]
    else:
        fix = "give a list of cases, or the path of a CSV or JSON Lines file."
        raise InputError("there are no cases.", place=document.place([] if bare else ["test_cases"]), fix=fix)
    _refuse_duplicates(cases)
    warnings = [*warnings, *_unchecked_answers(reader.suite, cases)]
    classifies = entry.evaluation_type == "classification"
    named = [*tables, *reader.builder.schemas]
    return Suite(reader.suite, entry.version, path, cases, classifies, warnings, named, textual, reader.answer_field)


def suite_of_table(path: Path, files: Files) -> Suite:
    return suite_of(Document(str(path), {"test_cases": path.name}), path, files)


def _under(locate: Locate, start: Steps, steps: Steps) -> str:
    return locate([*start, *steps])


def _in_row(place: str, steps: Steps) -> str:
    return Document(place, None).place(steps)


def _refuse_duplicates(cases: Sequence[Case]) -> None:
    first: dict[str, Case] = {}
    for case in cases:
        if first.setdefault(case.id, case) is not case:
            cause = f'duplicate id "{case.id}": it is first used at {first[case.id].place()}.'
            raise InputError(cause, place=case.place(), fix="give each case its own id: runs are compared by it.")


def _unchecked_answers(suite: str, cases: Sequence[Case]) -> Iterator[str]:
    """Listing a check takes the usual one away, which is easy to miss."""
    if ids := [
        c.id for c in cases if c.expected is not None and not any(check.may_read_expected for check in c.checks)
    ]:
        yield (
            f'{suite}: no check reads "expected" in {counted(len(ids), "case")}, such as "{ids[0]}"; '
            "to compare the output with it, add a check such as exact."
        )


class _CaseReader:
    def __init__(self, entry: SuiteEntry, suite: str, builder: CheckBuilder, locate: Locate) -> None:
        self.entry = entry
        self.suite = suite
        self.builder = builder
        self.shared = self._listed_checks(entry, locate)
        self.answer_field = "expected"

    def read_table(self, table: Table) -> list[Case]:
        """A column such as `answer` is `expected` only if a check needs one: it may be meant for a prompt."""
        records = case_records(table)
        rows = [(record, partial(_in_row, table.place(row))) for row, record in enumerate(records)]
        answers = columns_for(CASE_COLUMNS, "expected", table.columns)
        if answers and fold(answers[0]) != "expected" and any(self._needs_expected(*row) for row in rows):
            only_column(answers, "expected", table.name)
            copy_column(table, answers[0], "expected", records)
            self.answer_field = answers[0].strip()
        return [self.read(*row) for row in rows]

    def _needs_expected(self, content: Any, locate: Locate) -> bool:
        return any(check.needs_expected for check in self._checks(validated(CaseEntry, content, locate), None, locate))

    def read(self, content: Any, locate: Locate) -> Case:
        entry = validated(CaseEntry, content, locate)
        given, expected, extras = _plain([entry.input, entry.expected, entry.model_extra], locate)
        turns, given = _split_conversation(given, locate)
        category, tags = entry.category or "uncategorized", list(dict.fromkeys(entry.tags))
        case = Case(
            suite=self.suite,
            id=entry.id,
            category=category,
            input=given,
            expected=expected,
            tags=tags,
            notes=entry.notes,
            critical=entry.critical or _CRITICAL in map(str.lower, [category, *tags]),
            history=[turn.model_dump() for turn in (*entry.history, *turns)],
            extras=extras,
            checks=self._checks(entry, expected, locate),
            place=partial(locate, ()),
        )
        try:
            admit_all(case.checks, case)
        except InputError as error:
            others = f" It has {', '.join(extras)}." if expected is None and extras else ""
            raise InputError(f'case "{case.id}": ' + error.cause + others, place=locate(()), fix=error.fix) from None
        return case

    def _listed_checks(self, entry: Checked, locate: Locate) -> list[Check]:
        tolerance = self._tolerance(entry)
        return [
            self.builder.build(each, tolerance, partial(_under, locate, ["checks", at]))
            for at, each in enumerate(entry.checks)
        ]

    def _tolerance(self, entry: Checked) -> float | None:
        return self.entry.tolerance if entry.tolerance is None else entry.tolerance

    def _checks(self, entry: CaseEntry, expected: Any, locate: Locate) -> list[Check]:
        """The suite's checks hold for every case; its evaluation_type for those with nothing of their own."""
        own = self._listed_checks(entry, locate)
        shared = self.shared
        if entry.tolerance is not None:
            shared = [self.builder.build(each, entry.tolerance, locate) for each in self.entry.checks]
        if own and expected is None:
            shared = [check for check in shared if not check.needs_expected]
        kind = entry.evaluation_type or (None if own else self.entry.evaluation_type or (None if shared else "exact"))
        if kind:
            plain = "exact" if kind == "classification" else kind
            own.insert(0, self.builder.build(plain, self._tolerance(entry), locate))
        limits = self.builder.limits(
            self.entry.max_latency if entry.max_latency is None else entry.max_latency,
            self.entry.max_cost if entry.max_cost is None else entry.max_cost,
        )
        return [*own, *shared, *limits]


def _split_conversation(given: Any, locate: Locate) -> tuple[list[Turn], Any]:
    """An input that is a list of chat messages, as its earlier turns and its last."""
    if not (isinstance(given, list) and given and all(isinstance(each, dict) and "role" in each for each in given)):
        return [], given
    *earlier, last = (validated(Turn, each, partial(_under, locate, ["input", at])) for at, each in enumerate(given))
    if last.role != "user":
        raise InputError("the last turn is not the user's.", place=locate(["input"]), fix="end with one that is.")
    return earlier, last.content


def _plain(values: list[Any], locate: Locate) -> list[Any]:
    """As the run's files will hold them."""
    if all(not value or isinstance(value, str) for value in values):
        return values
    try:
        return list(load_json(json.dumps(jsonable(values), default=_refuse)))
    except (LimitError, RecursionError):
        raise too_deep(locate(())) from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{error} is not a JSON value.", place=locate(()), fix="give text instead.") from None


def _refuse(value: object) -> None:
    raise TypeError(shown(value))
