"""From files, folders and mappings to suites. Whatever is wrong with one is found here, before any call."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias, cast

from textgauge.data import versions
from textgauge.data.conversations import Message, is_chat, text_of
from textgauge.data.documents import DOCUMENT_SUFFIXES, Document, Steps
from textgauge.data.names import fold
from textgauge.data.table import Table
from textgauge.errors import InputError, counted, shown, suggest
from textgauge.judge.model_graded import Models
from textgauge.models.chat import as_text
from textgauge.suites.case import NO_FIELDS, Case, Script, SimulatedUser, Suite, Turn
from textgauge.suites.checks.base import Check
from textgauge.suites.checks.building import CheckBuilder
from textgauge.suites.files import (
    CASE_COLUMNS,
    PROJECT_NAMES,
    TABLE_SUFFIXES,
    Files,
    case_records,
    columns_for,
    copy_column,
    only_column,
)
from textgauge.suites.messages import read_history, read_turn, user_message
from textgauge.suites.schema import (
    CaseEntry,
    Checked,
    Locate,
    SuiteEntry,
    TurnEntry,
    json_values,
    under,
    validated,
)
from textgauge.suites.stored import SETTINGS
from textgauge.suites.tools import ToolboxReader, is_document_name

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

_CRITICAL = "critical"
_AGENT_KEYS = frozenset(("turns", "tools"))
_KEYS_ABOUT_CHECKS = frozenset((*Checked.model_fields, "turns"))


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
    if listed and all(isinstance(entry, Mapping) and "id" in entry and "test_cases" not in entry for entry in listed):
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
    taken |= {
        (path.parent / name).resolve()
        for path, document in documents.items()
        for name in _named_files(document.content)
    }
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
        if path.name.startswith((".", "~$")) or path.name.endswith(PROJECT_NAMES) or path.resolve() in taken:
            continue
        if path.is_dir() and not (path / SETTINGS).exists():
            yield from _walk(path, taken | {folder.resolve()})
        elif path.is_file() and path.suffix.lower() in {*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES}:
            yield path


def _named_files(content: Any) -> Iterator[str]:
    """The tables of cases, the schemas and the tools that a suite refers to."""
    if isinstance(content, list):
        for item in content:
            yield from _named_files(item)
    elif isinstance(content, dict):
        for key in ("test_cases", "schema", "tools", "tool_results"):
            if isinstance(content.get(key), str) and "\0" not in content[key]:
                yield content[key]
        for key in ("test_cases", "turns", "checks"):
            yield from _named_files(content.get(key))


def _is_something_else(content: Any) -> bool:
    """A baseline, a report or a JSON Schema."""
    if not isinstance(content, dict) or "test_cases" in content:
        return False
    return versions.format_name(content).startswith("textgauge.") or "json-schema.org" in str(content.get("$schema"))


def select(suites: Sequence[Suite], tags: Sequence[str], categories: Sequence[str]) -> list[Suite]:
    """The cases with any of the tags and in any of the categories. A name that no case has is a mistake."""
    if not tags and not categories:
        return list(suites)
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
            present = sorted(set().union(*names.values()))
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
        start = [] if bare else ["test_cases"]
        cases = [reader.read(case, under(document.place, *start, at)) for at, case in enumerate(entry.test_cases)]
    else:
        fix = "give a list of cases, or the path of a CSV or JSON Lines file."
        raise InputError("there are no cases.", place=document.place([] if bare else ["test_cases"]), fix=fix)
    _refuse_duplicates(cases)
    warnings = [*warnings, *_unchecked_answers(reader.suite, cases), *reader.unused_tolerances(cases)]
    classifies = entry.evaluation_type == "classification"
    named = [*tables, *reader.builder.schemas, *reader.tools.paths]
    return Suite(reader.suite, entry.version, path, cases, classifies, warnings, named, textual, reader.answer_field)


def suite_of_table(path: Path, files: Files) -> Suite:
    return suite_of(Document(str(path), {"test_cases": path.name}), path, files)


@dataclass(slots=True)
class _InRow:
    """A `Locate` for a row of a table. Every case keeps its own, so it is small."""

    table: Table
    row: int

    def __call__(self, steps: Steps = ()) -> str:
        return Document(self.table.place(self.row), None).place(steps)


def _refuse_duplicates(cases: Sequence[Case]) -> None:
    first: dict[str, Case] = {}
    for case in cases:
        if first.setdefault(case.id, case) is not case:
            cause = f'duplicate id "{case.id}": it is first used at {first[case.id].place()}.'
            raise InputError(cause, place=case.place(), fix="give each case its own id: runs are compared by it.")


def _unchecked_answers(suite: str, cases: Sequence[Case]) -> Iterator[str]:
    """Listing a check takes the usual one away, which is easy to miss."""
    answered = (case for case in cases if case.expected is not None)
    if ids := [case.id for case in answered if not any(check.may_read_expected for check in case.checks)]:
        yield (
            f'{suite}: no check reads "expected" in {counted(len(ids), "case")}, such as "{ids[0]}"; '
            "to compare the output with it, add a check such as exact."
        )


def _has_numeric_check(case: Case) -> bool:
    return any(check.kind == "numeric" for check in case.all_checks)


class _CaseReader:
    def __init__(self, entry: SuiteEntry, suite: str, builder: CheckBuilder, locate: Locate) -> None:
        self.entry = entry
        self.suite = suite
        self.builder = builder
        self.shared = self._listed_checks(entry, locate)
        self.tools = ToolboxReader(builder.setting.folder, builder.setting.files)
        self.toolbox = self.tools.read(entry, locate)
        self.answer_field = "expected"
        self._with_tolerance: list[Case] = []  # of their own
        self._usual_checks: Sequence[Check] | None = None
        self._lists: dict[tuple[Check, ...], tuple[Check, ...]] = {}  # so that cases share them

    def read_table(self, table: Table) -> list[Case]:
        """A column such as `answer` is `expected` only if a check needs one: it may be meant for a prompt."""
        records = case_records(table)
        numbering = replace(
            table, columns={name: table.columns[name] for name in table.columns.keys() & {table.id_column}}
        )
        rows = [(record, _InRow(numbering, row)) for row, record in enumerate(records)]
        answers = columns_for(CASE_COLUMNS, "expected", table.columns)
        if answers and fold(answers[0]) != "expected" and any(self._needs_expected(*row) for row in rows):
            only_column(answers, "expected", table.name)
            copy_column(table, answers[0], "expected", records)
            self.answer_field = answers[0].strip()
        return [self.read(*row) for row in rows]

    def _needs_expected(self, content: Any, locate: Locate) -> bool:
        return any(check.needs_expected for check in self._checks(self._entry(content, locate)[0], None, locate))

    def _entry(self, content: Any, locate: Locate) -> tuple[CaseEntry, dict[str, Any]]:
        """With the user's own fields."""
        if own := _own_fields(content, bool(self.toolbox.definitions)):
            content = {key: value for key, value in content.items() if key not in own}
        entry = validated(CaseEntry, content, locate)
        return entry, own | (entry.model_extra or {})

    def read(self, content: Any, locate: Locate) -> Case:
        entry, extras = self._entry(content, locate)
        given, expected, extras = json_values([entry.input, entry.expected, extras], locate)
        history, message = read_history(entry.history, given, locate) if entry.history or is_chat(given) else ((), None)
        script = None
        if entry.turns or entry.simulated_user:
            script = self._script(entry, message or (user_message(as_text(given)) if given else None), locate)
            message, given = (script.turns[0].message, given) if script.turns else (None, None)
        if isinstance(given, dict) and given:
            message = None
        elif message:
            given = text_of(message)
        category, tags = entry.category or "uncategorized", list(dict.fromkeys(entry.tags))
        case = Case(
            suite=self.suite,
            id=entry.id,
            category=sys.intern(category),
            input=given,
            expected=expected,
            tags=tags or (),
            notes=entry.notes,
            critical=entry.critical or _CRITICAL in map(str.lower, [category, *tags]),
            history=history,
            extras=extras or NO_FIELDS,
            checks=self._checks_of(entry, expected, locate),
            place=locate,
            toolbox=self.tools.read(entry, locate, self.toolbox),
            script=script,
            message=message if message and message != user_message(given) else None,
        )
        _admit(case, locate)
        if script and entry.turns:
            for at, turn in enumerate(script.turns):
                view = replace(case, input=text_of(turn.message), expected=turn.expected, checks=turn.checks)
                _admit(view, under(locate, "turns", at))
        if entry.tolerance:
            self._with_tolerance.append(case)
        return case

    def unused_tolerances(self, cases: Sequence[Case]) -> Iterator[str]:
        advice = "only the check numeric reads it, so add evaluation_type: numeric, or delete the tolerance."
        if self.entry.tolerance and not any(map(_has_numeric_check, cases)):
            yield f"{self.suite}: its tolerance has no effect; {advice}"
        if ids := [case.id for case in self._with_tolerance if not _has_numeric_check(case)]:
            which = f'{counted(len(ids), "case")}, such as "{ids[0]}"'
            yield f"{self.suite}: the tolerance has no effect in {which}; {advice}"

    def _script(self, entry: CaseEntry, opening: Message | None, locate: Locate) -> Script:
        if entry.turns and opening:
            fix = "make the input the first turn."
            raise InputError("this case has both input and turns.", place=locate(["turns"]), fix=fix)
        turns = [Turn(opening)] if opening else []
        turns += [self._turn(turn, entry, under(locate, "turns", at)) for at, turn in enumerate(entry.turns or ())]
        if (user := entry.simulated_user) is None:
            return Script(turns, None)
        if user.max_turns < len(turns):
            cause = f"max_turns is {user.max_turns}, but the case scripts {counted(len(turns), 'turn')}."
            raise InputError(cause, place=locate(["simulated_user"]), fix="raise it: the scripted turns count.")
        judge = self.builder.setting.judge
        model = user.model or (next(iter(judge), None) if isinstance(judge, tuple) else judge)
        return Script(turns, SimulatedUser(user.goal, user.max_turns, model, by_project=not user.model))

    def _turn(self, turn: TurnEntry, entry: CaseEntry, locate: Locate) -> Turn:
        said, expected = json_values([turn.user, turn.expected], locate)
        checks = self._listed_checks(Checked.model_construct(checks=turn.checks, tolerance=entry.tolerance), locate)
        if expected is not None and not any(check.may_read_expected for check in checks):
            checks.insert(0, self._plain_check(entry.evaluation_type or self.entry.evaluation_type, entry, locate))
        return Turn(read_turn(said, under(locate, "user")), expected, self._shared_list(checks))

    def _plain_check(self, kind: str | None, entry: CaseEntry, locate: Locate) -> Check:
        return self.builder.build("exact" if kind in (None, "classification") else kind, self._tolerance(entry), locate)

    def _listed_checks(self, entry: Checked, locate: Locate) -> list[Check]:
        tolerance = self._tolerance(entry)
        return [
            self.builder.build(check, tolerance, under(locate, "checks", at)) for at, check in enumerate(entry.checks)
        ]

    def _tolerance(self, entry: Checked) -> float | None:
        return self.entry.tolerance if entry.tolerance is None else entry.tolerance

    def _checks(self, entry: CaseEntry, expected: Any, locate: Locate) -> list[Check]:
        """The suite's checks hold for every case; its evaluation_type for those with nothing of their own."""
        own = self._listed_checks(entry, locate)
        shared = self.shared
        if entry.tolerance is not None:
            shared = [self.builder.build(check, entry.tolerance, locate) for check in self.entry.checks]
        on_turns = any(turn.checks or turn.expected is not None for turn in entry.turns or ())
        if (own or on_turns) and expected is None:
            shared = [check for check in shared if not check.needs_expected]
        kind = entry.evaluation_type or (None if own else self.entry.evaluation_type or (None if shared else "exact"))
        if kind and not (on_turns and expected is None):
            own.insert(0, self._plain_check(kind, entry, locate))
        limits = self.builder.limits(
            self.entry.max_latency if entry.max_latency is None else entry.max_latency,
            self.entry.max_cost if entry.max_cost is None else entry.max_cost,
        )
        return [*own, *shared, *limits]

    def _checks_of(self, entry: CaseEntry, expected: Any, locate: Locate) -> Sequence[Check]:
        """Most cases say nothing of checks, and so have the same."""
        if not _KEYS_ABOUT_CHECKS.isdisjoint(entry.model_fields_set):
            return self._shared_list(self._checks(entry, expected, locate))
        if self._usual_checks is None:
            self._usual_checks = self._shared_list(self._checks(entry, expected, locate))
        return self._usual_checks

    def _shared_list(self, checks: list[Check]) -> Sequence[Check]:
        distinct = tuple(dict.fromkeys(checks))
        return self._lists.setdefault(distinct, distinct)


def _admit(case: Case, locate: Locate) -> None:
    tools = case.toolbox.names if case.toolbox.definitions else ()
    try:
        for check in case.checks:
            check.admit(case)
            check.admit_beside(case, case.checks, tools)
    except InputError as error:
        others = f" It has {', '.join(case.extras)}." if case.expected is None and case.extras else ""
        raise InputError(f'case "{case.id}": ' + error.cause + others, place=locate(()), fix=error.fix) from None


def _own_fields(content: Any, has_tools: bool) -> dict[str, Any]:
    """Beside an input, a count of `turns` or some words under `tools` are the user's own data, for a prompt."""
    if not isinstance(content, dict) or _AGENT_KEYS.isdisjoint(content) or has_tools:
        return {}
    own = {}
    if "input" in content and isinstance(content.get("turns"), str | int | float):
        own["turns"] = content["turns"]
    words = content["tools"] if isinstance(content.get("tools"), list) else [content.get("tools")]
    if words and all(isinstance(word, str) and not is_document_name(word) for word in words):
        own["tools"] = content["tools"]
    return own
