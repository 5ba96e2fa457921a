"""The suites that the user names: files, folders of them, or mappings from Python; and the cases chosen from them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, cast

from textgauge.data.documents import DOCUMENT_SUFFIXES, Document
from textgauge.data.names import fold
from textgauge.errors import InputError, shown, suggest
from textgauge.suites import formats
from textgauge.suites.case import Case, Suite
from textgauge.suites.files import TABLE_SUFFIXES, Files
from textgauge.suites.folder import SETTINGS
from textgauge.suites.loading import suite_of, suite_of_table

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


def load_suites(
    sources: Source | Iterable[Source], ignore: Sequence[Path] = (), files: Files | None = None
) -> list[Suite]:
    """`ignore` holds the run's other files, which may lie in a folder of suites."""
    files = files or Files()
    suites: dict[str, Suite] = {}
    several = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping)
    listed: list[Any] = list(cast(Iterable[Source], sources)) if several else [sources]
    if listed and all(isinstance(each, Mapping) and "id" in each and "test_cases" not in each for each in listed):
        listed = [{"test_cases": listed}]  # a bare list of cases, as a file may hold
    for suite in (suite for source in listed for suite in _load(source, ignore, files)):
        other = suites.setdefault(suite.name, suite)
        if other is not suite and not (suite.path and other.path and suite.path.samefile(other.path)):
            cause = f'the suite "{suite.name}" has the same name as {other.path or "another"}.'
            raise InputError(cause, place=str(suite.path or "suites"), fix="give each its own test_suite.")
    if not suites:
        raise InputError("no suite was named.", place="suites", fix="give a file or a folder.")
    return list(suites.values())


def _load(source: Source, ignore: Sequence[Path], files: Files) -> list[Suite]:
    if isinstance(source, Mapping):
        return [suite_of(Document("suite", dict(source)), None, files)]
    if not isinstance(source, str | os.PathLike):
        fix = "the suites come first, then the model." if callable(source) else "give a path, or a mapping."
        raise InputError(f"{shown(source)} is not a suite.", place="suites", fix=fix)
    path = Path(source)
    if path.is_dir():
        return _load_folder(path, ignore, files)
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        return [suite_of(files.document(path), path, files)]
    return [suite_of_table(path, files)]


def _load_folder(folder: Path, ignore: Sequence[Path], files: Files) -> list[Suite]:
    """Every file that is not plainly something else must be a suite: a broken one is never passed over."""
    taken = {path.resolve() for path in ignore}
    paths = list(_walk(folder, taken))
    documents = {path: files.document(path) for path in paths if path.suffix.lower() in DOCUMENT_SUFFIXES}
    taken |= {(path.parent / name).resolve() for path, each in documents.items() for name in _named_files(each.content)}
    suites = [
        suite_of(documents[path], path, files) if path in documents else suite_of_table(path, files)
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
    return formats.format_name(content).startswith("textgauge.") or "json-schema.org" in str(content.get("$schema"))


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
