"""From a file's content to a `Suite`. Whatever is wrong with it is found here, before any call."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from textgauge.core.to_json import jsonable
from textgauge.data.documents import Document, Steps
from textgauge.data.json_text import LimitError, load_json, too_deep
from textgauge.data.names import fold
from textgauge.data.table import Table
from textgauge.errors import InputError, counted, shown
from textgauge.suites import formats
from textgauge.suites.case import Case, Suite
from textgauge.suites.checks.base import Check
from textgauge.suites.checks.building import CheckBuilder
from textgauge.suites.files import CASE_COLUMNS, Files, case_records, columns_for, copy_column, only_column
from textgauge.suites.schema import CaseEntry, Checked, CheckEntry, Locate, SuiteEntry, Turn, validated

_CRITICAL = "critical"


def suite_of(document: Document, path: Path | None, files: Files) -> Suite:
    content = document.content
    if content is None:
        raise InputError(
            "this file is empty.", place=document.name, fix="`textgauge init` writes suites to start from."
        )
    if isinstance(content, dict) and "format" in content:
        formats.check_format(content, formats.SUITE, document.name)
    bare = isinstance(content, list)
    entry = validated(SuiteEntry, {"test_cases": content} if bare else content, document.place)
    folder = path.parent if path else Path()
    reader = _CaseReader(
        entry, entry.test_suite or (path.stem if path else "suite"), CheckBuilder(folder, files), document.place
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
    if ids := [c.id for c in cases if c.expected is not None and all(each.target is not None for each in c.checks)]:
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
        return Case(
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
            checks=self._admitted_checks(entry, expected, locate),
            place=partial(locate, ()),
        )

    def _listed_checks(self, entry: Checked, locate: Locate) -> list[Check]:
        tolerance = self._tolerance(entry)
        return [
            self.builder.build(each, tolerance, partial(locate, ["checks", at])) for at, each in enumerate(entry.checks)
        ]

    def _tolerance(self, entry: Checked) -> float | None:
        return self.entry.tolerance if entry.tolerance is None else entry.tolerance

    def _checks(self, entry: CaseEntry, expected: Any, locate: Locate) -> list[Check]:
        """The suite's checks hold for every case; its evaluation_type for those with nothing of their own."""
        own = self._listed_checks(entry, locate)
        shared = self.shared
        if entry.tolerance is not None:
            shared = [self.builder.build(each, entry.tolerance, partial(locate, ())) for each in self.entry.checks]
        if own and expected is None:
            shared = [check for check in shared if not check.needs_expected]
        kind = entry.evaluation_type or (None if own else self.entry.evaluation_type or (None if shared else "exact"))
        if kind:
            plain = CheckEntry.model_validate({"exact" if kind == "classification" else kind: True})
            own.insert(0, self.builder.build(plain, self._tolerance(entry), partial(locate, ())))
        return [*own, *shared]

    def _admitted_checks(self, entry: CaseEntry, expected: Any, locate: Locate) -> list[Check]:
        for check in (checks := self._checks(entry, expected, locate)):
            try:
                check.admit(expected)
            except InputError as error:
                others = f" It has {', '.join(entry.model_extra)}." if expected is None and entry.model_extra else ""
                raise InputError(
                    f'case "{entry.id}": ' + error.cause + others, place=locate(()), fix=error.fix
                ) from None
        return checks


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
