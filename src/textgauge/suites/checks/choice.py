"""The output chooses one of several letters."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from textgauge.errors import InputError, shown
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Trial, Verdict
from textgauge.suites.checks.output import OutputCheck
from textgauge.text.answers.choices import ChoicePattern, named_choice, stated_choices


def _choices(wanted: Any) -> set[int | None]:
    return {named_choice(as_text(name)) for name in (wanted if isinstance(wanted, list) else [wanted])}


class Choice(OutputCheck):
    """The output chooses this letter, or one of these."""

    pattern: str | None = Field(default=None, description="A regular expression whose group holds the letter.")

    def prepare(self) -> None:
        super().prepare()
        if self.pattern is not None:
            ChoicePattern(self.pattern)

    def admit_target(self, wanted: Any) -> None:
        if not (choices := _choices(wanted)) or None in choices:
            fix = 'give a letter such as "C", or an index from 0; a list if several are right.'
            raise InputError(f"{shown(wanted)} does not name a choice.", fix=fix)

    def earlier_trials(self, trial: Trial) -> Sequence[Trial]:
        """A message that leads up to the answer need not choose anything."""
        return [view for view in super().earlier_trials(trial) if self.check(view).passed is not None]

    def check(self, trial: Trial) -> Verdict:
        read = stated_choices if self.pattern is None else ChoicePattern(self.pattern)
        try:
            stated = read(self.text(trial))
        except TimeoutError as error:
            return Verdict(None, str(error))
        if not stated:  # "A or B" must not pass where A is forbidden
            return Verdict(None if self.negate else False, "names no single choice")
        chosen = stated[-1].number
        return Verdict(chosen in _choices(self.wanted(trial.case)), f"chooses {chr(ord('A') + chosen)}")
