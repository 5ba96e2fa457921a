"""A config's tests, from wherever they lie, each with its variables resolved and `defaultTest` kept apart."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from textgauge.data.cells import as_number
from textgauge.data.documents import DOCUMENT_SUFFIXES
from textgauge.data.formats.json import parse_values
from textgauge.data.table import Table
from textgauge.errors import InputError, shown
from textgauge.suites.files import TABLE_SUFFIXES
from textgauge.suites.promptfoo.assertions import assertion_in_cell
from textgauge.suites.promptfoo.source import (
    CODE_SUFFIXES,
    FILE,
    Located,
    Source,
    UnconvertibleError,
    in_row,
    is_reference,
    split_function,
)
from textgauge.suites.promptfoo.templates import PLAIN_VARIABLE, spelled

_KEYS = ("description", "vars", "assert", "options", "metadata", "threshold")
_OPTIONS = ("prefix", "suffix", "provider", "disableVarExpansion", "disableDefaultAsserts", "disableConversationVar")
# Without these, the assertions would see another output than the one that they were written for.
_CHANGING_THE_OUTPUT = ("transform", "postprocess", "transformVars")
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".mp3", ".wav", ".mp4", ".webm")
_MOST_COMBINATIONS = 100_000
_CELL_THRESHOLD = re.compile(r"__config:(__expected\d*):threshold")


@dataclass(frozen=True)
class Test:
    node: Located
    description: str | None
    variables: Mapping[str, Any]
    assertions: Sequence[Located]  # its own
    options: Mapping[str, Any]
    metadata: Mapping[str, Any]
    obstacles: Sequence[str]  # what was lost, and keeps its result from meaning anything


def read_tests(source: Source, default: Located) -> list[Test]:
    _note_settings(source, default)
    layers = [[node] for node in _nodes(source, source.config.at("tests"))]
    for scenario in source.listed(source.config.at("scenarios")):
        source.lose_others(scenario, ("description", "config", "tests"))
        tests = list(_nodes(source, scenario.at("tests")))
        for shared in source.listed(scenario.at("config")):
            layers += [[shared, test] for test in tests] or [[shared]]
    if not layers and (source.config.at("tests").value or source.config.at("scenarios").value):
        lost = [note for note in source.notes if note.subject == "these tests"]
        cause = f"none of the tests can be read: {lost[0].why}" if lost else "there are no tests."
        raise InputError(cause, place=source.config.at("tests").place, fix="write them to a CSV or YAML file.")
    return [test for own in layers or [[replace(default, value={})]] for test in _tests(source, default, own)]


def _nodes(source: Source, node: Located) -> Iterator[Located]:
    for member in source.listed(node):
        if isinstance(member.value, dict) and "path" in member.value:
            member = member.at("path")
        if not isinstance(member.value, str):
            yield member
        elif "://" in member.value.removeprefix(FILE):
            source.lose(member, "these tests", "they are not in a local file.")
        elif split_function(member.value)[0].endswith(CODE_SUFFIXES):
            source.lose(member, "these tests", "a program makes them.")
        else:
            name, _, sheet = member.value.partition("#")
            for path in source.paths_of(replace(member, value=name)):
                yield from _nodes_in(source, path, sheet or None)


def _nodes_in(source: Source, path: Path, sheet: str | None) -> Iterator[Located]:
    suffix = path.suffix.lower()
    if suffix in DOCUMENT_SUFFIXES:
        yield from source.listed(source.document(path))
    elif suffix == ".jsonl":
        values, lines = parse_values(source.files.text(path), str(path))
        table = Table(str(path), {}, lines)
        yield from (in_row(table, row, value) for row, value in enumerate(values))
    elif suffix in TABLE_SUFFIXES:
        table = source.table(path, sheet)
        whole = Located(None, lambda _: str(path))
        for warning in table.warnings:
            source.change(whole, "this table", warning)
        for name in (name for name in table.columns if name.strip().startswith("_expected")):
            source.change(whole, f"the column {name}", "with one underscore, it is a variable and not an assertion.")
        columns = {name: table.cells(name, optional=True) for name in table.columns}
        for row in range(len(table)):
            yield in_row(table, row, _test_of_row({name: spelled(cells[row]) for name, cells in columns.items()}))
    else:
        raise InputError("tests cannot be read from such a file.", place=str(path), fix="use CSV, YAML or JSON.")


def _test_of_row(row: Mapping[str, str]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "options": {}, "metadata": {}}
    assertions, thresholds = {}, {}
    for column, cell in row.items():
        name = column.strip()
        if not name.startswith("__"):
            test["vars"][name] = cell
        elif not cell.strip():
            continue
        elif name.startswith("__expected"):
            assertions[name] = assertion_in_cell(cell)
        elif found := _CELL_THRESHOLD.fullmatch(name):
            thresholds[found[1]] = cell if as_number(cell) is None else as_number(cell)
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell
        elif name.startswith("__metadata:"):
            key = name.removeprefix("__metadata:")
            test["metadata"][key.removesuffix("[]")] = list(map(str.strip, cell.split(","))) if "[]" in key else cell
        else:
            test[name[2:]] = cell
    metric = test.pop("metric", None)
    for name, assertion in assertions.items():
        threshold = thresholds.get(name, thresholds.get("__expected", assertion.get("threshold")))
        assertion |= {"metric": metric, "threshold": threshold}
    return test | {"assert": list(assertions.values())}


def _note_settings(source: Source, node: Located) -> None:
    source.lose_others(node, _KEYS)
    source.lose_others(node.at("options"), (*_OPTIONS, *_CHANGING_THE_OUTPUT))
    for key in filter(node.at("options").mapping().get, _CHANGING_THE_OUTPUT):
        source.lose(node.at("options").at(key), f"the setting {key}", "it is code, which the assertions depend on.")
    if node.at("threshold").value is not None:
        source.lose(node.at("threshold"), "the setting threshold", "a case now passes only if all its checks do.")


def _tests(source: Source, default: Located, layers: Sequence[Located]) -> Iterator[Test]:
    """A later layer overrides an earlier one, but for the assertions, which add up."""
    variables: dict[str, Any] = {}
    options: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    obstacles = []
    for layer in layers:
        _note_settings(source, layer)
    for layer in (default, *layers):
        options |= layer.at("options").mapping()
        metadata |= layer.at("metadata").mapping()
        for group in source.listed(_as_reference(layer.at("vars"))):
            for name in group.mapping():
                try:
                    variables[name] = _variable(source, group.at(name))
                except UnconvertibleError as error:
                    source.lose(group.at(name), f"the variable {name}", str(error))
                    obstacles.append(f"the variable {name}")
    obstacles += [f"the setting {key}" for key in _CHANGING_THE_OUTPUT if options.get(key)]
    obstacles += [f"the setting {key}" for key in ("provider", "providerOutput") if layers[-1].at(key).value]
    assertions = [assertion for layer in layers for assertion in source.listed(layer.at("assert"))]
    description = spelled(layers[-1].at("description").value) or None
    for combination in _combinations(layers[-1], variables, expands=not options.get("disableVarExpansion")):
        yield Test(layers[-1], description, combination, assertions, options, metadata, obstacles)


def _as_reference(node: Located) -> Located:
    """`vars` may name its files without file://."""
    values = [member.value for member in node.members()]
    if not any(isinstance(value, str) for value in values):
        return node
    return replace(
        node, value=[FILE + value.removeprefix(FILE) if isinstance(value, str) else value for value in values]
    )


def _variable(source: Source, node: Located) -> Any:
    if isinstance(node.value, list) and any(map(is_reference, node.value)):
        return [_variable(source, member) for member in node.members()]
    if not is_reference(node.value):
        return node.value
    if split_function(node.value)[0].lower().endswith((*CODE_SUFFIXES, *_MEDIA)):
        raise UnconvertibleError(f"{shown(node.value)} is a program or a medium, and not text.")
    texts = [
        spelled(source.document(path).value) if path.suffix in (".yaml", ".yml") else source.files.text(path).strip()
        for path in source.paths_of(node)
    ]
    return texts if len(texts) > 1 else texts[0]


def _combinations(node: Located, variables: Mapping[str, Any], *, expands: bool) -> Iterator[dict[str, Any]]:
    """A list of texts makes a test of each."""
    choices = [
        value if expands and isinstance(value, list) and value and isinstance(value[0], str) else [value]
        for value in variables.values()
    ]
    if math.prod(map(len, choices)) > _MOST_COMBINATIONS:
        cause = f"the lists in its variables make more than {_MOST_COMBINATIONS:,} tests."
        raise InputError(cause, place=node.place, fix="shorten them, or set disableVarExpansion.")
    for values in itertools.product(*choices):
        own = dict(zip(variables, values, strict=True))
        yield {name: _with_others(value, own) for name, value in own.items()}


def _with_others(value: Any, variables: Mapping[str, Any]) -> Any:
    """One variable may name another."""
    if not isinstance(value, str):
        return value
    return PLAIN_VARIABLE.sub(lambda found: spelled(variables.get(found[1], found[0])), value)
