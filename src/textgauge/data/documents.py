"""A JSON or YAML document as plain values, under the limits, with the line of any value."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeAlias

import yaml

from textgauge.data.files import read_with_newlines
from textgauge.data.formats.json import parse_values
from textgauge.data.json_text import MAX_NESTING, LimitError, too_deep
from textgauge.errors import InputError

# What aliases may repeat in one file. Ten lines of aliases to aliases can stand for a billion values.
MAX_REPEATED_VALUES, MAX_REPEATED_CHARACTERS = 2_000_000, 200_000_000

YAML_SUFFIXES = (".yaml", ".yml")
DOCUMENT_SUFFIXES = (".json", *YAML_SUFFIXES)

Steps: TypeAlias = Sequence[str | int]  # the keys and positions that lead to a value
Typer: TypeAlias = Callable[[str, Steps], Any]

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TEXT_TAG = "tag:yaml.org,2002:str"
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,99})(\.\d*)?|(\.\d+))([eE][-+]?\d{1,2})?", re.ASCII)


def scalar_value(text: str, steps: Steps = ()) -> Any:
    """By YAML 1.2, as JSON has it. Under 1.1 the answer "no" is false, the id 010 is 8, and 12:30 is 750."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if number := _NUMBER.fullmatch(text):
        return float(text) if number.lastindex else int(text)
    return text


@dataclass(frozen=True)
class Document:
    name: str
    content: Any
    text: str = ""  # empty for a value that came from Python
    is_yaml: bool = False

    @classmethod
    def read(
        cls, path: Path, encoding: str | None = None, *, typed: Typer | None = scalar_value, limit: int = MAX_NESTING
    ) -> Self:
        """JSON or YAML as its name says, or else as it starts. With no `typed`, every scalar in YAML stays text."""
        name, suffix = str(path), path.suffix.lower()
        text = read_with_newlines(name, encoding)
        if suffix in YAML_SUFFIXES or (suffix != ".json" and not text.lstrip().startswith("{")):
            return cls(name, parse_yaml(text, name, typed), text, is_yaml=True)
        values, lines = parse_values(text, name, limit)
        if len(values) > 1:
            fix = "keep one; for a record on each line, name the file .jsonl."
            raise InputError("a second JSON value starts here.", place=f"{name}:{lines[1]}", fix=fix)
        return cls(name, values[0] if values else None, text)

    def place(self, steps: Steps = ()) -> str:
        """As in `suite.yaml:12: test_cases[3].checks[0]`. It parses the file again, so it is for errors only."""
        # JSON is YAML but for tabs and for what YAML refuses in a string.
        text = self.text if self.is_yaml else re.sub(r"\\\\|\\u|[^\n -~]", " ", self.text)
        line = _line_of(text, steps) if text and steps else None
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
        return self.name + (f":{line}" if line else "") + (f": {path}" if path else "")


@dataclass(slots=True)
class _Node:
    """Its sizes are those with every alias written out."""

    line: int
    content: Any  # a scalar's text, or the members: for a mapping, keys and values in turn
    is_mapping: bool = False
    is_bare: bool = False  # a scalar without quotes
    levels: int = 0
    values: int = 1
    characters: int = 0
    is_open: bool = False

    def pairs(self) -> Iterator[tuple["_Node", "_Node"]]:
        return zip(self.content[::2], self.content[1::2], strict=True)

    def close(self) -> None:
        self.is_open = False
        for member in self.content:
            self.levels = max(self.levels, member.levels + 1)
            self.values += member.values
            self.characters += member.characters


def parse_yaml(text: str, name: str, typed: Typer | None = None) -> Any:
    """`typed` gives the value of each scalar that has no quotes. An empty file is None.

    >>> parse_yaml("a: &x {b: No}\\nc: {<<: *x, d: [1]}", "file")
    {'a': {'b': 'No'}, 'c': {'b': 'No', 'd': ['1']}}
    """
    root = _tree(text, name)
    return root and _Builder(name, typed).build(root, ())


@lru_cache(1)  # a caller may want many places in one file
def _latest_tree(text: str) -> _Node | None:
    return _tree(text, "")


def _line_of(text: str, steps: Steps) -> int | None:
    """The line of the value that the steps lead to, or of the last one on the way that exists."""
    try:
        if (node := _latest_tree(text)) is None:
            return None
    except InputError:
        return None
    line = node.line
    for step in steps:
        if node.is_mapping and (found := [pair for pair in node.pairs() if pair[0].content == step]):
            line, node = found[0][0].line, found[0][1]
        elif node.levels and not node.is_mapping and isinstance(step, int) and step < len(node.content):
            node = node.content[step]
            line = node.line
    return line


def _events(text: str, name: str) -> Iterator[Any]:
    try:
        yield from yaml.parse(text, _Parser)
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two: an escape that is no character
        mark = getattr(error, "problem_mark", None)
        problem = " ".join(
            filter(None, (getattr(error, attribute, None) for attribute in ("context", "problem", "reason")))
        )
        place = f"{name}:{mark.line + 1}" if mark else name
        # Newer libyaml has a limit of its own, which it may meet first as it looks ahead.
        raise (too_deep(place) if "nesting depth" in problem else _not_yaml(problem or str(error), place)) from None


def _not_yaml(problem: str, place: str) -> InputError:
    fix = "indent with spaces, and put quotes around text that holds a colon or starts with a mark."
    return InputError(f"this is not valid YAML: {problem}.", place=place, fix=fix)


def _tree(text: str, name: str) -> _Node | None:
    """PyYAML's own composer recurses in C, where deep nesting ends the process."""
    stack = [_Node(0, [])]
    anchors: dict[str, _Node] = {}
    values = characters = 0
    for event in _events(text, name):
        kind, line = type(event), event.start_mark.line + 1
        if kind is yaml.ScalarEvent:
            node = _Node(line, event.value, False, not event.style and event.tag != _TEXT_TAG, 0, 1, len(event.value))
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            node = _Node(line, [], kind is yaml.MappingStartEvent, levels=1, is_open=True)
        elif kind is yaml.AliasEvent:
            node = _aliased(anchors, event.anchor, f"{name}:{line}")
            values, characters = values + node.values, characters + node.characters
            if values > MAX_REPEATED_VALUES or characters > MAX_REPEATED_CHARACTERS:
                limit = f"{MAX_REPEATED_VALUES:,} values or {MAX_REPEATED_CHARACTERS:,} characters"
                fix = "state what is shared once, as a suite's own checks or its prompt, or split the file."
                raise LimitError(f"aliases repeat more than {limit}.", place=f"{name}:{line}", fix=fix)
        else:
            if kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                stack.pop().close()
            elif kind is yaml.DocumentStartEvent and stack[0].content:
                raise InputError("a second YAML document starts here.", place=f"{name}:{line}", fix="keep one.")
            continue
        if len(stack) - 1 + node.levels > MAX_NESTING:
            raise too_deep(f"{name}:{line}")
        stack[-1].content.append(node)
        if event.anchor:
            anchors[event.anchor] = node
        if node.is_open:
            stack.append(node)
    return next(iter(stack[0].content), None)


def _aliased(anchors: dict[str, _Node], anchor: str, place: str) -> _Node:
    if anchor not in anchors:
        raise _not_yaml(f'found the alias "*{anchor}" with no anchor before it', place)
    if anchors[anchor].is_open:
        raise LimitError("it is nested without end.", place=place, fix="let no anchor contain itself.")
    return anchors[anchor]


@dataclass(frozen=True)
class _Builder:
    name: str
    typed: Typer | None

    def build(self, node: _Node, steps: Steps) -> Any:
        if not node.levels:
            return self.typed(node.content, steps) if self.typed and node.is_bare else node.content
        if node.is_mapping:
            return self._mapping(node, steps)
        return [self.build(member, (*steps, at)) for at, member in enumerate(node.content)]

    def _mapping(self, node: _Node, steps: Steps) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.pairs():
            if key.levels:
                fix = "put quotes around text that starts with {."
                raise InputError("a key is not text.", place=f"{self.name}:{key.line}", fix=fix)
            if key.content in own:
                fix = 'keep one, or add a missing "- ".'
                raise InputError(f'"{key.content}" is given twice.', place=f"{self.name}:{key.line}", fix=fix)
            if key.content == "<<" and key.is_bare and (sources := _merged_in(value)):
                for source in sources:
                    for name, member in self._mapping(source, steps).items():
                        merged.setdefault(name, member)
            else:
                own[key.content] = self.build(value, (*steps, key.content))
        return merged | own if merged else own


def _merged_in(node: _Node) -> list[_Node]:
    """The mappings after <<, of which the first has the last word."""
    sources = node.content if node.levels and not node.is_mapping else [node]
    return sources if all(source.is_mapping for source in sources) else []
