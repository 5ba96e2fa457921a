"""Checks on the output's text, and on the number in it."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import regex

from textgauge.data.cells import as_number
from textgauge.errors import InputError, shown
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Check, Trial, Verdict, equality
from textgauge.suites.checks.structure import compare_json
from textgauge.text.normal_forms import normalized

_APOSTROPHE = regex.compile(r"(?<=\p{L})['’](?=\p{L})")
# What changes a meaning stays: a number's sign and separators, and the marks of C#, 5% and R&D.
_PUNCTUATION = regex.compile(
    r"(?:(?<=\d)[.,:/](?=\d)|(?<!\w)-?\.(?=\d)|(?<!\w)-(?=\p{Sc}?\d)|(?<=\w)#|[%&@])(*SKIP)(*F)|[\p{P}`]"
)

# The sign may stand before a currency's. A hyphen after a letter or a digit (COVID-19, 3-5) is no sign.
_NUMBER = re.compile(
    r"(?:(?<!\w)(-)[$€£¥]?)?(?<![A-Za-z\d.])"
    r"((?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)"
)
_LONGEST = 1000  # digits; Python refuses to convert many more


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
class Contains(Check):
    """Every one of the texts; negated, none of them."""

    kind = "contains"
    takes = ("ignore_case",)

    ignore_case: bool = False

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Regex(Check):
    kind = "regex"
    takes = ("ignore_case",)

    ignore_case: bool = False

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


def numbers_in(text: str) -> dict[Fraction, str]:
    """Each distinct number, exactly, with its spelling.

    >>> list(numbers_in("It costs -$1,200.50, or 3e2.").values())
    ['-1,200.50', '3e2']
    """
    if as_number(text) is not None:  # the whole text is one number, so a comma in it is the decimal mark
        text = text.replace(",", ".")
    spelled = (sign + digits for sign, digits in _NUMBER.findall(text.replace("−", "-")) if len(digits) < _LONGEST)
    return {Fraction(each.replace(",", "")): each for each in spelled}


@dataclass(frozen=True, eq=False, kw_only=True)
class Numeric(Check):
    kind = "numeric"
    takes = ("tolerance", "relative")

    tolerance: float = 0
    relative: bool = False

    def admit_target(self, wanted: Any) -> None:
        if isinstance(wanted, list | dict) or len(numbers_in(as_text(wanted))) != 1:
            fix = "give one number, with a point for decimals; tolerance is a key of its own."
            raise InputError(f"numeric cannot compare with {shown(wanted)}.", fix=fix)

    def judge(self, trial: Trial) -> Verdict:
        ((wanted, spelled),) = numbers_in(as_text(self.wanted(trial.case.expected))).items()
        found = numbers_in(self.text(trial))
        allowed = Fraction(repr(self.tolerance)) * (abs(wanted) if self.relative else 1)
        if self.negate and found:  # a forbidden number does not pass by having company
            found = dict([min(found.items(), key=lambda each: abs(each[0] - wanted))])
        if len(found) != 1:  # to pick among several would pass "either 3 or 4"
            return Verdict(False, f"holds {len(found)} different numbers, not one" if found else "holds no number")
        ((number, written),) = found.items()
        near = abs(number - wanted) <= allowed
        reach = f"{100 * self.tolerance:g}%" if self.relative else f"{self.tolerance:g}"
        return Verdict(near, f"{written} is {'' if near else 'not '}within {reach} of {spelled}")
