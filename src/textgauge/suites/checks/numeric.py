"""The output states a number."""

from typing import Any

from pydantic import Field

from textgauge.errors import InputError, shown
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Finite, Trial, Verdict
from textgauge.suites.checks.output import OutputCheck
from textgauge.text.answers.numbers import is_near, numbers_in, only_number


class Numeric(OutputCheck):
    """The output holds one number, within the tolerance of this one."""

    tolerance: Finite = Field(default=0, ge=0, description="How far from the expected number it may be.")
    relative: bool = Field(default=False, description="The tolerance is a share of the expected number.")

    def admit_target(self, wanted: Any) -> None:
        if isinstance(wanted, list | dict) or only_number(as_text(wanted)) is None:
            fix = "give one number, with a point for decimals; tolerance is a key of its own."
            raise InputError(f"numeric cannot compare with {shown(wanted)}.", fix=fix)

    def check(self, trial: Trial) -> Verdict:
        wanted = only_number(as_text(self.wanted(trial.case)))
        assert wanted is not None
        found = {number.value: number for number in reversed(numbers_in(self.text(trial)))}
        unreadable = found.pop(None, None)
        near = [number for number in found.values() if is_near(number, wanted, self.tolerance, relative=self.relative)]
        reach = f"{100 * self.tolerance:g}%" if self.relative else f"{self.tolerance:g}"
        # A forbidden number does not pass by standing among others.
        if near and (self.negate or (len(found) == 1 and not unreadable)):
            return Verdict(True, f"{near[0].text} is within {reach} of {wanted.text}")
        if unreadable:  # it may be the forbidden number, so a negated check must not pass
            return Verdict(None if self.negate else False, f"{shown(unreadable.text)} cannot be read as a number")
        if len(found) != 1:  # to pick among several would pass "either 3 or 4"
            return Verdict(False, f"holds {len(found)} different numbers, not one" if found else "holds no number")
        (number,) = found.values()
        return Verdict(False, f"{number.text} is not within {reach} of {wanted.text}")
