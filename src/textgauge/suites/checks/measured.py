"""The base of the checks that a metric measures, with or without a judge."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from pydantic import Field

from textgauge.core.base_metric import BaseMetric
from textgauge.core.claims import Claim
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.replies import REASONING
from textgauge.core.response import ResponseMetric, Scored
from textgauge.core.score import Score
from textgauge.core.text_input import TextInput
from textgauge.core.to_json import jsonable
from textgauge.data.conversations import text_of, transcript
from textgauge.data.json_text import LimitError
from textgauge.errors import ExampleError, InputError, shown
from textgauge.judge.material import GRADED
from textgauge.judge.metric import JudgeMetric
from textgauge.judge.model_graded import ModelGraded, Models
from textgauge.judge.results import Grade
from textgauge.messages import Option
from textgauge.metrics.tools.tool_match import ToolMetric
from textgauge.models.chat import as_text
from textgauge.models.time_limit import map_in_time
from textgauge.suites.checks.base import Judging, Trial, Verdict
from textgauge.suites.checks.output import OutputCheck

_QUOTED = 160  # characters of a claim or its evidence in a reason


@dataclass(frozen=True)
class Finding:
    """A metric's score for one reply, and what it said beside the number."""

    value: float
    reason: str = ""
    details: Mapping[str, Any] | None = None


def context_of(trial: Trial) -> Any:
    """What the reply retrieved, else the case's own context, else what the conversation's tools returned."""
    if trial.reply.context is not None:
        return trial.reply.context
    if (given := trial.case.fields.get("context")) is not None:
        return given
    messages = trial.conversation or trial.reply.messages
    return [text_of(message) for message in messages if message["role"] == "tool"] or None


def is_empty(context: Any) -> bool:
    if isinstance(context, list):
        return all(map(is_empty, context))
    return context is None or context == {} or (isinstance(context, str) and not context.strip())


class Measured(OutputCheck):
    """A check that runs a metric. A run estimates and vets the judges of every such check."""

    value_is_target = False

    judge: Any = Field(
        default=None, description="The judge's model, or a list for a panel. true is the project's judge."
    )

    @cached_property
    @abstractmethod
    def metric(self) -> Metric: ...

    @abstractmethod
    def check_together(self, trials: Sequence[Trial]) -> list[Verdict] | None:
        """The verdicts from one pass of the metric, or None if each reply must be measured alone."""

    @abstractmethod
    def judge_jobs(self, trials: Sequence[Trial]) -> list[Any]:
        """What a judge would be asked about these trials, for an estimate."""

    def prepare(self) -> None:
        self.metric  # noqa: B018
        super().prepare()

    def chosen_judge(self) -> Models:
        """The one that the check names, or else the project's."""
        if isinstance(self.judge, list | tuple):
            return tuple(self.judge)
        if isinstance(self.judge, str) or callable(self.judge):
            return cast(Models, self.judge)
        if self.judge is not None and self.judge is not True:
            raise InputError(f"judge cannot be {shown(self.judge)}.", fix="give a model, such as openai:NAME.")
        if self.setting.judge is None:
            fix = "add " + Option("judge", "MODEL") + ", or give the check a judge of its own."
            raise InputError("this check has no judge.", fix=fix)
        return self.setting.judge

    @property
    def judged_by_project(self) -> bool:
        return self.judge in (None, True)

    @property
    def judging(self) -> Judging | None:
        metric = self.metric
        return Judging(metric, self.judged_by_project, self.judge_jobs) if isinstance(metric, ModelGraded) else None

    @cached_property
    def cautions(self) -> dict[str, None]:
        return {}

    @property
    def time_limit(self) -> float:
        return self.timeout or (1800 if self.metric.traits.runs_a_model else 30)  # a model may be downloaded first

    def check_all(self, trials: Sequence[Trial]) -> list[Verdict]:
        """Together, which lets a model batch. One by one, an error or a time-out costs only the case at fault."""
        together = map_in_time(self.check_together, [trials], self.time_limit)[0] if len(trials) > 1 else None
        return together or super().check_all(trials)


class ScoreCheck(Measured):
    """The metric gives each reply one score."""

    @abstractmethod
    def verdict(self, finding: Finding) -> Verdict: ...

    @property
    def needs_expected(self) -> bool:
        return self.may_read_expected and self.metric.traits.kind.needs_references

    @property
    def sees_conversation(self) -> bool:
        return isinstance(self.metric, JudgeMetric) and self.part == "output"

    def earlier_trials(self, trial: Trial) -> Sequence[Trial]:
        return () if self.sees_conversation else super().earlier_trials(trial)

    def reads_reasoning(self, trial: Trial) -> bool:
        """A metric that takes replies parts them itself, as its spec says. A ranking is looked for in the answer."""
        parts_itself = self.metric.traits.kind.takes_replies and self.usual_part == "output"
        return parts_itself or super().reads_reasoning(trial)

    def as_input(self, value: Any, column: str) -> Any:
        """A prediction or a reference as the metric takes it."""
        kind = self.metric.traits.kind
        if isinstance(kind, TextInput):
            return [as_text(text) for text in value] if isinstance(value, list) else as_text(value)
        return kind.from_cell(value, column) if isinstance(value, str) else value

    def prediction(self, trial: Trial) -> Any:
        if self.sees_conversation and (trial.reply.tool_calls or len(trial.reply.messages) > 1):
            return list(trial.split_conversation()[1])
        if isinstance(self.metric.traits.kind, TextInput):
            return self.text(trial)
        return self.as_input(self.subject(trial), "predictions")

    def question(self, trial: Trial) -> Any:
        """The case's input. A judge gets all that led up to the reply, where there is more."""
        before = trial.split_conversation()[0]
        asked = [message for message in before if message["role"] not in ("system", "developer")]
        if (len(asked) > 1 or trial.case.history) and isinstance(self.metric, ModelGraded):
            return transcript(before)
        if len(asked) > 1 or trial.case.input is None:
            return text_of(asked[-1]) if asked else None
        return as_text(trial.case.input)

    def examples(self, trials: Sequence[Trial]) -> Examples:
        wanted = (self.wanted(trial.case) for trial in trials)
        references = [None if value is None else self.as_input(value, "references") for value in wanted]
        columns = (references, list(map(self.question, trials)), list(map(context_of, trials)))
        given = [None if all(value is None for value in column) else column for column in columns]
        if isinstance(self.metric, ResponseMetric):  # it tells for each reply what it lacks
            given = list(columns)
        return Examples(list(map(self.prediction, trials)), *given)

    def judge_jobs(self, trials: Sequence[Trial]) -> list[Any]:
        jobs: list[Any] = []
        for trial in trials:
            if isinstance(self.metric, ModelGraded) and not self.lack(trial) and not self._is_ungrounded(trial):
                with suppress(ExampleError, LimitError):
                    jobs += self.metric.jobs(self.metric.answers(self.examples([trial])))
        return jobs

    def _is_ungrounded(self, trial: Trial) -> bool:
        needs_context = isinstance(self.metric, JudgeMetric) and self.metric.form.rubric.needs_context
        return needs_context and is_empty(context_of(trial))

    def check_all(self, trials: Sequence[Trial]) -> list[Verdict]:
        found = iter(super().check_all([trial for trial in trials if not self._is_ungrounded(trial)]))
        ungrounded = Verdict(False, "nothing was retrieved, so there is no context that could support the answer")
        return [ungrounded if self._is_ungrounded(trial) else next(found) for trial in trials]

    def check_together(self, trials: Sequence[Trial]) -> list[Verdict] | None:
        """None after an error, and where the metric would learn from whichever cases arrived together."""
        with suppress(ExampleError, LimitError):
            examples = self.examples(trials)
            answers = self.metric.answers(examples)
            self.metric.check(answers)
            learns_nothing = isinstance(self.metric, ResponseMetric) and self.metric.fitting() is None
            if learns_nothing or self.metric.fitted(answers) is self.metric:
                return self._measured(examples)
        return None

    def check(self, trial: Trial) -> Verdict:
        try:
            return self._measured(self.examples([trial]))[0]
        except (ExampleError, LimitError) as error:
            return Verdict(None, error.cause)

    def _measured(self, examples: Examples) -> list[Verdict]:
        score = Score(measure_all([(self.metric, examples)], 1)[0])
        rows, name = score.statistics.rows, self.subject_label
        flags = (flag for flag in rows.flags if flag != REASONING)  # the run counts those replies itself
        self.cautions.update((f"{name}: {flag.problem} in some cases; {flag.advice}", None) for flag in flags)
        return [
            Verdict(None, rows.unscored.get(at, "it is undefined for this one case"))
            if value is None
            else self.verdict(_finding(score.metric, value, examples, at))
            for at, value in enumerate(score.per_example)
        ]


def _finding(metric: BaseMetric, value: float, examples: Examples, at: int) -> Finding:
    """`metric` is the fitted one, which has kept its results with the examples."""
    if isinstance(metric, JudgeMetric):
        return Finding(value, _reason(GRADED.of(metric.answers(examples)).grades[at], metric.part))
    if isinstance(metric, ToolMetric):
        (pairing,) = metric.pairings(examples.take([at]))
        return Finding(value, details={"calls": [found.to_dict() for found in pairing.findings()]})
    if isinstance(metric, ResponseMetric):
        result = metric.last_results(metric.answers(examples))[at]
        if isinstance(result, Scored) and result.claims:
            return Finding(value, _unsupported(result.claims), {"claims": [claim.to_dict() for claim in result.claims]})
        if isinstance(result, Scored) and result.verdicts:
            reasons = dict.fromkeys(
                " ".join(str(row["reason"]).split()) for row in result.verdicts if row.get("reason")
            )
            return Finding(value, " ".join(reasons), {"verdicts": jsonable(result.verdicts)})
    return Finding(value)


def _unsupported(claims: Sequence[Claim]) -> str:
    """Each claim that lacks support, with its place in the answer and what speaks against it."""
    faults = []
    for claim in (claim for claim in claims if not claim.is_supported):
        place = f" [{claim.span.start}:{claim.span.end}]" if claim.span else ""
        against = "".join(
            f" by passage {quote.passage + 1}, {shown(quote.text, _QUOTED)}" for quote in claim.evidence[:1]
        )
        reason = f" ({' '.join(claim.reason.split())})" if claim.reason else ""
        outcome = f"is contradicted{against}" if claim.verdict == "contradicted" else "is not found in the context"
        faults.append(f"{shown(claim.text, _QUOTED)}{place} {outcome}{reason}")
    return "; ".join(faults)


def _reason(grade: Grade, part: str | None) -> str:
    """The judge's own words. Of a panel, those of the judge whose scores are nearest to the panel's."""
    names = [part] if part else grade.criteria
    readings = [answer.reading for answer in grade.answers if answer.reading]
    nearest = min(readings, key=lambda reading: sum(abs(reading.scores[name] - grade.scores[name]) for name in names))
    reasons = {name: " ".join(reason.split()) for name in names if (reason := nearest.reasons.get(name))}
    if not reasons:
        return " ".join(str(grade.summary or "").split())
    if len(names) == 1:
        return reasons[names[0]]
    return " ".join(f"{name} {grade.scores[name]:g}: {reason}" for name, reason in reasons.items())
