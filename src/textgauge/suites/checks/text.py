"""Checks on the output's text."""

from dataclasses import dataclass
from typing import Any

import regex

from textgauge.errors import InputError, shown
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Check, Trial, Verdict, equality
from textgauge.suites.checks.structure import compare_json
from textgauge.text.answers.reasoning import has_marker
from textgauge.text.normal_forms import normalized

_APOSTROPHE = regex.compile(r"(?<=\p{L})['’](?=\p{L})")
# What changes a meaning stays: a number's sign and separators, and the marks of C#, 5% and R&D.
_PUNCTUATION = regex.compile(
    r"(?:(?<=\d)[.,:/](?=\d)|(?<!\w)-?\.(?=\d)|(?<!\w)-(?=\p{Sc}?\d)|(?<=\w)#|[%&@])(*SKIP)(*F)|[\p{P}`]"
)


def normalize(text: str) -> str:
    """
    >>> normalize("  **Oslo.**"), normalize("-8"), normalize("2.5!"), normalize("?")
    ('oslo', '-8', '2.5', '?')
    """
    folded = normalized("NFKC", text).casefold().replace("−", "-")
    return " ".join(_PUNCTUATION.sub(" ", _APOSTROPHE.sub("", folded)).split() or folded.split())


def _composed(text: str) -> str:
    """Two spellings of an accent, or of the end of a line, are one text."""
    return normalized("NFC", text).replace("\r\n", "\n")


class Exact(Check):
    kind = "exact"

    def canonical(self, text: str) -> str:
        return _composed(text).strip()

    def judge(self, trial: Trial) -> Verdict:
        wanted = self.wanted(trial.case.expected)
        if isinstance(wanted, list | dict):
            return compare_json(self.subject(trial), wanted, self.canonical)
        return equality(self.canonical(self.text(trial)) == self.canonical(as_text(wanted)), wanted)


class Normalized(Exact):
    kind = "normalized"

    def canonical(self, text: str) -> str:
        return normalize(text)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Search(Check):
    takes = ("ignore_case",)

    ignore_case: bool = False

    def reads_reasoning(self, trial: Trial) -> bool:
        """A search for a marker is a check of the reply's form."""
        return super().reads_reasoning(trial) or has_marker(as_text(self.wanted(trial.case.expected)).replace("\\", ""))


class Contains(_Search):
    """Every one of the texts; negated, none of them."""

    kind = "contains"

    def admit_target(self, wanted: Any) -> None:
        parts = wanted if isinstance(wanted, list) else [wanted]
        if not parts or any(isinstance(part, list | dict) or part in ("", None) for part in parts):
            raise InputError(f"contains cannot look for {shown(wanted)}.", fix="give a text, or a list of texts.")

    def judge(self, trial: Trial) -> Verdict:
        wanted, subject = self.wanted(trial.case.expected), self.subject(trial)
        parts = [as_text(part) for part in (wanted if isinstance(wanted, list) else [wanted])]
        whole_ids = self.field == "retrieved_ids" and isinstance(subject, list | dict)  # d1 is not in [d12]
        within = [self._folded(as_text(each)) for each in subject] if whole_ids else self._folded(self.text(trial))
        found = [part for part in parts if self._folded(part) in within]
        if len(found) == len(parts) or (self.negate and found):
            return Verdict(True, f"contains {', '.join(map(shown, found))}")
        return Verdict(False, f"lacks {', '.join(shown(part) for part in parts if part not in found)}")

    def _folded(self, text: str) -> str:
        return _composed(text).casefold() if self.ignore_case else _composed(text)


class Regex(_Search):
    kind = "regex"

    def admit_target(self, wanted: Any) -> None:
        if isinstance(wanted, list | dict) or wanted == "":
            raise InputError(f"{shown(wanted)} is not a pattern.", fix="give one, in quotes.")
        try:
            regex.compile(as_text(wanted))
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(f"{shown(wanted)} is not a valid pattern: {error}.", fix="mend it.") from None

    def judge(self, trial: Trial) -> Verdict:
        pattern, flags = as_text(self.wanted(trial.case.expected)), regex.IGNORECASE if self.ignore_case else 0
        try:
            found = regex.search(pattern, self.text(trial).strip(), flags, timeout=self.time_limit)
        except TimeoutError:
            return self.out_of_time()
        return Verdict(bool(found), f"matches at {shown(found[0])}" if found else f"does not match {shown(pattern)}")
