"""Checks on the output's text, and on the number or the choice that it states."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import regex

from textgauge.errors import InputError, shown
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Check, Trial, Verdict, equality
from textgauge.suites.checks.structure import compare_json
from textgauge.text.answers.choices import ChoicePattern, named_choice, stated_choices
from textgauge.text.answers.numbers import Number, numbers_in, only_number
from textgauge.text.answers.reasoning import has_marker
from textgauge.text.normal_forms import normalized

_APOSTROPHE = regex.compile(r"(?<=\p{L})['’](?=\p{L})")
# What changes a meaning stays: a number's sign and separators, and the marks of C#, 5% and R&D.
_PUNCTUATION = regex.compile(
    r"(?:(?<=\d)[.,:/](?=\d)|(?<!\w)-?\.(?=\d)|(?<!\w)-(?=\p{Sc}?\d)|(?<=\w)#|[%&@])(*SKIP)(*F)|[\p{P}`]"
)

_ROUNDING = Fraction(1, 10**12)  # no decimal is 1/3 or √2, so one that agrees to 12 digits stands for it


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


@dataclass(frozen=True, eq=False, kw_only=True)
class Numeric(Check):
    kind = "numeric"
    takes = ("tolerance", "relative")

    tolerance: float = 0
    relative: bool = False

    def admit_target(self, wanted: Any) -> None:
        if isinstance(wanted, list | dict) or only_number(as_text(wanted)) is None:
            fix = "give one number, with a point for decimals; tolerance is a key of its own."
            raise InputError(f"numeric cannot compare with {shown(wanted)}.", fix=fix)

    def judge(self, trial: Trial) -> Verdict:
        wanted = only_number(as_text(self.wanted(trial.case.expected)))
        assert wanted is not None
        found = {number.value: number for number in reversed(numbers_in(self.text(trial)))}
        unreadable = found.pop(None, None)
        near = [number for number in found.values() if self._is_near(number, wanted)]
        reach = f"{100 * self.tolerance:g}%" if self.relative else f"{self.tolerance:g}"
        # A forbidden number does not pass by having company.
        if near and (self.negate or (len(found) == 1 and not unreadable)):
            return Verdict(True, f"{near[0].text} is within {reach} of {wanted.text}")
        if unreadable:  # it may be the forbidden number, so a negated check must not pass
            return Verdict(None if self.negate else False, f"{shown(unreadable.text)} cannot be read as a number")
        if len(found) != 1:  # to pick among several would pass "either 3 or 4"
            return Verdict(False, f"holds {len(found)} different numbers, not one" if found else "holds no number")
        (number,) = found.values()
        return Verdict(False, f"{number.text} is not within {reach} of {wanted.text}")

    def _is_near(self, number: Number, wanted: Number) -> bool:
        assert number.value is not None
        assert wanted.value is not None
        allowed = Fraction(repr(self.tolerance)) * (abs(wanted.value) if self.relative else 1)
        if not (number.exact and wanted.exact):
            allowed += _ROUNDING * abs(wanted.value)
        return abs(number.value - wanted.value) <= allowed


def _choices(wanted: Any) -> set[int | None]:
    return {named_choice(as_text(name)) for name in (wanted if isinstance(wanted, list) else [wanted])}


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(Check):
    """The output chooses this letter, or one of these."""

    kind = "choice"
    takes = ("pattern",)

    pattern: str | None = None

    def __post_init__(self) -> None:
        if self.pattern is not None:
            ChoicePattern(self.pattern)

    def admit_target(self, wanted: Any) -> None:
        if not (choices := _choices(wanted)) or None in choices:
            fix = 'give a letter such as "C", or an index from 0; a list if several are right.'
            raise InputError(f"{shown(wanted)} does not name a choice.", fix=fix)

    def judge(self, trial: Trial) -> Verdict:
        read = stated_choices if self.pattern is None else ChoicePattern(self.pattern)
        try:
            stated = read(self.text(trial))
        except TimeoutError as error:
            return Verdict(None, str(error))
        if not stated:  # "A or B" must not pass where A is forbidden
            return Verdict(None if self.negate else False, "names no single choice")
        chosen = stated[-1].number
        return Verdict(chosen in _choices(self.wanted(trial.case.expected)), f"chooses {chr(ord('A') + chosen)}")
