"""A suite and its cases, checked and ready to run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textgauge.models.chat import Message

if TYPE_CHECKING:
    from textgauge.suites.checks.base import Check


@dataclass(frozen=True, eq=False)
class Case:
    suite: str
    id: str
    category: str
    input: Any
    expected: Any
    tags: Sequence[str]
    notes: str | None
    critical: bool
    history: Sequence[Message]
    extras: Mapping[str, Any]  # the user's own fields
    checks: Sequence["Check"]
    place: Callable[[], str] = field(repr=False)  # slow, so only for an error

    @property
    def fields(self) -> dict[str, Any]:
        """What a placeholder can name."""
        own = {"id": self.id, "category": self.category, "notes": self.notes}
        named = own | (self.input if isinstance(self.input, dict) else {}) | dict(self.extras)
        named |= {"input": self.input, "expected": self.expected}
        return {name: value for name, value in named.items() if value is not None}


@dataclass(frozen=True)
class Suite:
    name: str
    version: str | None
    path: Path | None
    cases: Sequence[Case]
    classifies: bool  # the file says so
    warnings: Sequence[str] = ()
    files: Sequence[Path] = ()  # the tables and schemas that it names
