"""A suite and its cases, checked and ready to run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from textgauge.data.conversations import Message, text_of
from textgauge.models.spec import Model
from textgauge.suites.checks.base import Check, Example
from textgauge.suites.tools import NO_TOOLS, Toolbox

NO_FIELDS: Mapping[str, Any] = {}  # shared, since a large suite would hold thousands


@dataclass(frozen=True)
class Turn:
    """What the user says, and the checks on the reply to it."""

    message: Message
    expected: Any = None
    checks: Sequence[Check] = ()


@dataclass(frozen=True)
class SimulatedUser:
    goal: str
    max_turns: int  # of the user in all, so the scripted ones too
    model: Model | None  # None where neither the case nor the project names one
    by_project: bool  # the model is the project's judge


@dataclass(frozen=True)
class Script:
    """The user's side of a case with several turns."""

    turns: Sequence[Turn]
    user: SimulatedUser | None  # who goes on after them


@dataclass(frozen=True, eq=False)
class Case(Example):
    """With a `script`, `input` is the text of its first turn, and `checks` are on the whole conversation."""

    checks: Sequence[Check]
    place: Callable[[], str] = field(repr=False)  # slow, so only for an error
    toolbox: Toolbox = NO_TOOLS
    script: Script | None = None
    message: Message | None = None  # the input as a message, where that has more than text

    @property
    def all_checks(self) -> Sequence[Check]:
        """Those on its turns too."""
        if self.script is None:
            return self.checks
        return [*(check for turn in self.script.turns for check in turn.checks), *self.checks]

    def opened_by(self, message: Message) -> "Case":
        """With this as its input, if it leaves the first turn to a simulated user."""
        return replace(self, input=text_of(message)) if self.input is None else self

    @property
    def may_take_several_calls(self) -> bool:
        return self.script is not None or bool(self.toolbox.results)


@dataclass(frozen=True)
class Suite:
    name: str
    version: str | None
    path: Path | None
    cases: Sequence[Case]
    classifies: bool  # the file says so
    warnings: Sequence[str] = ()
    files: Sequence[Path] = ()  # the tables, schemas and tools that it names
    textual: bool = False  # its cases come from cells of text
    answer_field: str = "expected"  # or the column that stands in for it
