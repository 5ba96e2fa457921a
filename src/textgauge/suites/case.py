"""A suite and its cases, checked and ready to run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from textgauge.suites.checks.base import Check, Example


@dataclass(frozen=True, eq=False)
class Case(Example):
    checks: Sequence[Check]
    place: Callable[[], str] = field(repr=False)  # slow, so only for an error


@dataclass(frozen=True)
class Suite:
    name: str
    version: str | None
    path: Path | None
    cases: Sequence[Case]
    classifies: bool  # the file says so
    warnings: Sequence[str] = ()
    files: Sequence[Path] = ()  # the tables and schemas that it names
    textual: bool = False  # its cases come from cells of text
    answer_field: str = "expected"  # or the column that stands in for it
