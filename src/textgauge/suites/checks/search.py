"""The output holds a text, or matches a pattern."""

from collections.abc import Iterator
from typing import Any

import regex
from pydantic import Field

from textgauge.errors import InputError, shown
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Trial, Verdict
from textgauge.suites.checks.exact import composed
from textgauge.suites.checks.output import OutputCheck
from textgauge.text.answers.reasoning import has_marker


class _Search(OutputCheck):
    ignore_case: bool = Field(default=False, description="Ignore letter case.")

    def reads_reasoning(self, trial: Trial) -> bool:
        """A search for a marker is a check of the reply's form."""
        return super().reads_reasoning(trial) or has_marker(as_text(self.wanted(trial.case)).replace("\\", ""))

    def calls(self, trial: Trial) -> list[tuple[str, list[str]]]:
        """Each tool call with its texts, where they are searched too: what the reply must not say, it must not do."""
        if not self.negate or "field" in self.model_fields_set:
            return []
        return [(shown(str(call)), [call.name, *_texts(call.arguments)]) for call in trial.reply.tool_calls]


def _texts(value: Any) -> Iterator[str]:
    """The keys and the values in a call's arguments, without JSON's escapes."""
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield as_text(value)


class Contains(_Search):
    """The output holds this text, or each of these texts. Negated, no message or tool call holds any."""

    def admit_target(self, wanted: Any) -> None:
        parts = wanted if isinstance(wanted, list) else [wanted]
        if not parts or any(isinstance(part, list | dict) or part in ("", None) for part in parts):
            raise InputError(f"contains cannot look for {shown(wanted)}.", fix="give a text, or a list of texts.")

    def check(self, trial: Trial) -> Verdict:
        wanted, subject = self.wanted(trial.case), self.subject(trial)
        parts = [as_text(part) for part in (wanted if isinstance(wanted, list) else [wanted])]
        whole_ids = self.part == "retrieved_ids" and isinstance(subject, list | dict)  # d1 is not in [d12]
        within = [self._folded(as_text(found)) for found in subject] if whole_ids else self._folded(self.text(trial))
        found = [part for part in parts if self._folded(part) in within]
        if len(found) == len(parts) or (self.negate and found):
            return Verdict(True, f"contains {', '.join(map(shown, found))}")
        for call, texts in self.calls(trial):
            if held := [part for part in parts if any(self._folded(part) in self._folded(text) for text in texts)]:
                return Verdict(True, f"the call {call} contains {', '.join(map(shown, held))}")
        return Verdict(False, f"lacks {', '.join(shown(part) for part in parts if part not in found)}")

    def _folded(self, text: str) -> str:
        return composed(text).casefold() if self.ignore_case else composed(text)


class Regex(_Search):
    """The output matches this pattern somewhere. Negated, no message or tool call does."""

    def admit_target(self, wanted: Any) -> None:
        if isinstance(wanted, list | dict) or wanted == "":
            raise InputError(f"{shown(wanted)} is not a pattern.", fix="give one, in quotes.")
        try:
            regex.compile(as_text(wanted))
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(f"{shown(wanted)} is not a valid pattern: {error}.", fix="mend it.") from None

    def check(self, trial: Trial) -> Verdict:
        pattern, flags = as_text(self.wanted(trial.case)), regex.IGNORECASE if self.ignore_case else 0
        places = [("", [self.text(trial).strip()]), *((f"the call {call} ", own) for call, own in self.calls(trial))]
        try:
            for place, texts in places:
                for text in texts:
                    if found := regex.search(pattern, text, flags, timeout=self.time_limit):
                        return Verdict(True, f"{place}matches at {shown(found[0])}")
        except TimeoutError:
            return self.out_of_time()
        return Verdict(False, f"does not match {shown(pattern)}")
