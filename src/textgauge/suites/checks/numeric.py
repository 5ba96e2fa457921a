"""The one number in an output, against the expected one."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from textgauge.data.cells import as_number
from textgauge.errors import InputError, shown
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Check, Trial, Verdict

# The sign may stand before a currency's. A hyphen after a letter or a digit (COVID-19, 3-5) is no sign.
_NUMBER = re.compile(
    r"(?:(?<!\w)(-)[$€£¥]?)?(?<![A-Za-z\d.])"
    r"((?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)"
)
_LONGEST = 1000  # digits; Python refuses to convert many more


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
