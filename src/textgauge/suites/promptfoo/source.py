"""A promptfoo config and the files that it refers to, as values that know their place."""

import glob
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from textgauge.data.documents import DOCUMENT_SUFFIXES, Document, Steps
from textgauge.data.reading import read_table
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError, shown
from textgauge.suites.files import Files

FILE = "file://"
CODE_SUFFIXES = (".js", ".cjs", ".mjs", ".ts", ".py", ".rb", ".sh")

_MOST_REFERENCES = 20  # in a row, after which they are taken for a circle


class UnconvertibleError(Exception):
    """Its text says why something cannot be carried over."""


@dataclass(frozen=True)
class Located:
    value: Any
    locate: Callable[[Steps], str]
    steps: Steps = ()

    @property
    def place(self) -> str:
        return self.locate(self.steps)

    def at(self, key: str) -> Self:
        return replace(self, value=self.mapping().get(key), steps=(*self.steps, key))

    def mapping(self) -> dict[str, Any]:
        if not isinstance(self.value, dict | None):
            raise InputError(f"{shown(self.value)} is not an object.", place=self.place, fix="write keys and values.")
        return self.value or {}

    def members(self) -> list[Self]:
        """Of a list. Any other value stands for a list of itself."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [replace(self, value=value, steps=(*self.steps, at)) for at, value in enumerate(self.value)]


@dataclass(frozen=True)
class Note:
    """Something that was left behind, or that is no longer quite what it was."""

    place: str
    subject: str
    why: str
    is_lost: bool

    def __str__(self) -> str:
        return f"{self.place}: {self.subject}: {self.why}"


@dataclass
class Source:
    path: Path
    files: Files
    notes: dict[Note, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.config = self.document(self.path)

    def lose(self, node: Located, subject: str, why: str) -> None:
        self.notes[Note(node.place, subject, why, is_lost=True)] = None

    def change(self, node: Located, subject: str, why: str) -> None:
        self.notes[Note(node.place, subject, why, is_lost=False)] = None

    def lose_others(self, node: Located, known: Sequence[str]) -> None:
        for key, value in node.mapping().items():
            if key not in known and value not in (None, "", [], {}):
                self.lose(node.at(key), f"the setting {key}", "textgauge has nothing like it.")

    def document(self, path: Path) -> Located:
        document = Document.read(path, self.files.encoding_of(path))
        return Located(document.content, document.place)

    def table(self, path: Path, sheet: str | None = None) -> Table:
        """Its first row is the header, whatever the names in it."""
        reading = Reading(str(path), lambda _: True, encoding=self.files.encoding_of(path), sheet=sheet)
        return read_table(str(path), reading)

    def path_of(self, reference: str) -> Path:
        return self.path.parent / reference.removeprefix(FILE)

    def paths_of(self, node: Located) -> list[Path]:
        """Those that a reference names, which may be a pattern."""
        pattern, path = node.value.removeprefix(FILE), self.path_of(node.value)
        if path.exists():
            return sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
        names = sorted(glob.glob(pattern, root_dir=self.path.parent, recursive=True))  # noqa: PTH207
        if not names:
            fix = "check the path, which starts from the config's folder."
            raise InputError(f"there is no file {shown(pattern, 200)}.", place=node.place, fix=fix)
        return [self.path.parent / name for name in names]

    def resolved(self, node: Located) -> Located:
        """What a `$ref` or a reference to a JSON or YAML file stands for."""
        for _ in range(_MOST_REFERENCES):
            if is_document(node.value):
                node = self.document(self.paths_of(node)[0])
            elif isinstance(node.value, dict) and isinstance(node.value.get("$ref"), str):
                node = self._pointed_at(node)
            else:
                return node
        raise InputError("these references go in a circle.", place=node.place, fix="write the value itself.")

    def listed(self, node: Located, depth: int = 0) -> Iterator[Located]:
        """The members of a list, with those of the lists that it refers to."""
        if depth > _MOST_REFERENCES:
            raise InputError("these references go in a circle.", place=node.place, fix="write the list itself.")
        for member in node.members():
            if is_document(member.value):
                for path in self.paths_of(member):
                    yield from self.listed(self.document(path), depth + 1)
            elif isinstance((member := self.resolved(member)).value, list):
                yield from self.listed(member, depth + 1)
            else:
                yield member

    def _pointed_at(self, node: Located) -> Located:
        name, _, pointer = node.value["$ref"].partition("#")
        target = self.document(self.paths_of(replace(node, value=name))[0]) if name else self.config
        for step in filter(None, pointer.split("/")):
            if isinstance(target.value, list) and step.isdecimal() and int(step) < len(target.value):
                target = target.members()[int(step)]
            elif isinstance(target.value, dict) and step in target.value:
                target = target.at(step)
            else:
                raise InputError(f"{shown(node.value['$ref'])} leads nowhere.", place=node.place, fix="mend it.")
        beside = {key: value for key, value in node.value.items() if key != "$ref"}
        return replace(target, value=target.mapping() | beside) if beside else target


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def is_document(value: Any) -> bool:
    return is_reference(value) and value.lower().endswith(DOCUMENT_SUFFIXES)


def split_function(reference: str) -> tuple[str, str | None]:
    """
    >>> split_function("file://check.py:short"), split_function("file://check.py")
    (('file://check.py', 'short'), ('file://check.py', None))
    """
    name, _, function = reference.rpartition(":")
    return (name, function) if name.endswith(CODE_SUFFIXES) else (reference, None)


def in_row(table: Table, row: int, value: Any) -> Located:
    return Located(value, partial(_row_place, table.place(row)))


def _row_place(place: str, steps: Steps) -> str:
    return place
