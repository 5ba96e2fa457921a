"""A sentence in plain language, which a judge finds true or false of the reply."""

from functools import cached_property

from pydantic import Field

from textgauge.core.metric import Metric
from textgauge.judge.metric import JudgeMetric
from textgauge.rubrics.built_in import assertion_rubric
from textgauge.suites.checks.base import Verdict
from textgauge.suites.checks.measured import Finding, ScoreCheck


class Assertion(ScoreCheck):
    """A judge finds this sentence true of the reply, its tool calls included."""

    value: str = Field(min_length=1)

    @cached_property
    def metric(self) -> Metric:
        rubric = dict(assertion_rubric(self.value).to_dict())
        return JudgeMetric(model=self.chosen_judge(), rubric=rubric, reasoning=self.reasoning)

    @property
    def needs_expected(self) -> bool:
        return False

    def verdict(self, finding: Finding) -> Verdict:
        """A panel decides by its majority."""
        if finding.value == 0.5:
            return Verdict(None, f'the judges are split on "{self.value}"')
        holds = finding.value > 0.5
        outcome = f'"{self.value}" {"holds" if holds else "does not hold"}'
        return Verdict(holds, f"{outcome}: {finding.reason}" if finding.reason else outcome)
