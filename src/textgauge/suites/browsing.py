"""A stored run with all its cases: to filter, to search, and to see what a case was asked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from textgauge.data.files import read_text
from textgauge.errors import InputError, first_few
from textgauge.models.chat import Message, as_text
from textgauge.suites.case import Case, Suite
from textgauge.suites.files import Files
from textgauge.suites.prompts import load_prompts
from textgauge.suites.results import Key, Outcome, Record
from textgauge.suites.stored import Stored
from textgauge.text.normal_forms import normalized

_SEARCHED = ("id", "input", "expected", "actual", "reason")


def _folded(text: str) -> str:
    return normalized("NFKC", text).casefold()


def _searchable(outcome: Outcome) -> str:
    values = (record[name] for record in outcome.records for name in _SEARCHED)
    return _folded("\n".join(dict.fromkeys(as_text(value) for value in values if value is not None)))


@dataclass(frozen=True)
class OpenRun:
    folder: Path
    report: Mapping[str, Any]
    stored: Stored
    prompt_files: Mapping[str, str]  # by suite

    @cached_property
    def _texts(self) -> dict[Key, str]:
        return {key: _searchable(outcome) for key, outcome in self.stored.outcomes.items()}

    def select(
        self, *, suite: str | None = None, category: str | None = None, tag: str | None = None, search: str = ""
    ) -> list[Outcome]:
        """The cases that fit all that is given. Each word of `search` must occur, in any letter case."""
        words = set(_folded(search).split())
        return [
            outcome
            for key, outcome in self.stored.outcomes.items()
            if suite in (None, key[0])
            and category in (None, outcome.records[0]["category"])
            and (tag is None or tag in outcome.records[0]["tags"])
            and (not words or all(word in self._texts[key] for word in words))
        ]

    @cached_property
    def choices(self) -> dict[str, list[str]]:
        """What the cases can be selected by."""
        records = [outcome.records[0] for outcome in self.stored.outcomes.values()]
        return {
            "suite": list(dict.fromkeys(record["suite"] for record in records)),
            "category": sorted({record["category"] for record in records}),
            "tag": sorted({tag for record in records for tag in record["tags"]}),
        }

    def _prompt_path(self, suite: str) -> Path | None:
        """Only a file of the run's own, whatever run.json names: a run may come from elsewhere."""
        if (name := self.prompt_files.get(suite)) is None:
            return None
        for path in self.folder.glob("prompt*"):
            if path.name == name and path.is_file() and not path.is_symlink():
                return path
        raise InputError("the run's copy of its prompt is missing.")

    def template(self, suite: str) -> str | None:
        """A suite's prompt as it was written; None if it had none, or the copy cannot be read."""
        try:
            return read_text(str(path)) if (path := self._prompt_path(suite)) else None
        except InputError:
            return None

    def messages(self, record: Record) -> tuple[list[Message] | None, list[str]]:
        """The prompt filled in for one case, with warnings. None where the run had no prompt.

        A run keeps neither a case's earlier turns nor its own fields, so their placeholders stay as they are.
        """
        known = {name: record[name] for name in ("suite", "id", "category", "input", "expected", "tags", "critical")}
        case = Case(**known, notes=None, history=(), extras={}, checks=(), place=lambda: record["id"])
        try:
            if (path := self._prompt_path(case.suite)) is None:
                return None, []
            prompt = load_prompts(path, [Suite(case.suite, None, None, [case], False)], Files()).by_suite[case.suite]
            unknown = {name: f"{{{name}}}" for name in sorted(prompt.placeholders - case.fields.keys())}
            messages = list(prompt.request(replace(case, extras=unknown)).messages)
        except InputError as error:
            if (template := self.template(case.suite)) is None:
                return None, [f"the prompt cannot be shown: {error.cause}"]
            return [{"role": "user", "content": template}], ["the prompt cannot be filled in, and is shown as written."]
        left = f"a run does not keep a case's own fields, so the prompt still shows {first_few(unknown.values(), 10)}."
        return messages, [left] * bool(unknown)
