"""The judge of `score` and `compare`, and the limits on its calls."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple

from textgauge.cli import options
from textgauge.cli.options import Limits, option
from textgauge.cli.output import Destination, print_warnings, progress_bar
from textgauge.core.metric import Metric
from textgauge.errors import InputError, counted
from textgauge.judge.model_graded import ModelGraded
from textgauge.messages import Option

if TYPE_CHECKING:
    from textgauge.models.budget import Budget, UsageRecord
    from textgauge.render.blocks import Report
    from textgauge.scoring.files.request import Outcome, Request

JudgeOption = Annotated[str | None, option("MODEL", "The chat model for the judged metrics that name none.")]


def _judged(metrics: Iterable[object]) -> list[ModelGraded]:
    return [metric for metric in metrics if isinstance(metric, ModelGraded) and metric.models]


def refuse_idle_judge(judge: str | None, metrics: Iterable[Metric]) -> None:
    if judge is not None and not any(judge in metric.models for metric in _judged(metrics)):
        fix = "add " + Option("task", "rag") + " or a judged metric such as answer_relevance, or leave it out."
        raise InputError("no metric would ask this judge.", place=Option("judge"), fix=fix)


class Spent(NamedTuple):
    """What a command's calls took. It is empty where no metric asks a model."""

    usage: "UsageRecord | None" = None

    @property
    def data(self) -> "dict[str, UsageRecord]":
        return {"usage": self.usage} if self.usage else {}

    @property
    def report(self) -> "Report":
        if not self.usage:
            return []
        from textgauge.reports.estimates import describe_usage

        return [f"Judging took {describe_usage(self.usage)}"]


@dataclass(frozen=True)
class Calls(Limits):
    judge: JudgeOption = None
    dry_run: Annotated[bool, option(None, "Estimate a judge's calls, tokens and cost; make no call.", "--dry-run")] = (
        False
    )
    resume: options.Resume = None

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in vars(Limits())})

    def score(self, request: "Request") -> "tuple[Outcome, Spent]":
        from textgauge.scoring.files.request import score_files

        with self._governing(request) as (budget, progress):
            outcome = score_files(request._replace(progress=progress))
        if budget is None:
            return outcome, Spent()
        return outcome._replace(warnings=[*outcome.warnings, *budget.warnings]), Spent(budget.usage.to_dict())

    @contextmanager
    def _governing(self, request: "Request") -> "Iterator[tuple[Budget | None, Callable[[float], None] | None]]":
        is_limited = bool(self.limits.given()) or self.resume is not None
        if is_limited and request.scheduler is not None:
            cause = "a cluster's workers make their own calls, which no limit given here reaches."
            raise InputError(cause, place=Option("scheduler"), fix="score on this machine, or leave the limits out.")
        if request.scheduler is None and (is_limited or self.judge or _judged(request.named.values())):
            from textgauge.cli.judge.shared import calling

            command = ("score", request.sources.outputs, request.sources.task, request.specs, self.judge)
            with calling(self.limits, self.resume, *command) as governed:
                yield governed
        else:
            with progress_bar("Comparing" if request.comparing else "Scoring") as progress:
                yield None, progress

    def estimate(self, request: "Request", destination: Destination) -> None:
        """Report what the judges would take. The input is checked as scoring checks it."""
        from textgauge.models.budget import Budget, Usage
        from textgauge.models.policy import Policy
        from textgauge.reports.estimates import describe_usage
        from textgauge.scoring.files.request import checked_chunks

        budget, usage, size = Budget(Policy(**self.limits.given())), Usage(), 0
        with budget.governing():
            for chunk, metrics in checked_chunks(request):
                size += chunk.size * len(chunk.systems)
                wholes = [metric.whole() for metric in metrics]  # a metric's parts share its calls
                for metric in (metric for at, metric in enumerate(wholes) if metric not in wholes[:at]):
                    if isinstance(metric, ModelGraded) and metric.models:
                        for system in chunk.systems:
                            examples = metric.answers(chunk.examples(system, metric.traits.kind))
                            usage += metric.estimate(metric.jobs(examples))
        warnings = [] if budget.allows(usage) else ["by this estimate, the budget would run out before the end."]
        estimate = {"format": "textgauge.estimate/1", "responses": size, **usage.to_dict(), "warnings": warnings}
        print_warnings(warnings)
        text = f"Judging {counted(size, 'response')} would take {describe_usage(usage.to_dict())}"
        destination.send(
            report=lambda: [f"{text}\nNo call was made. Retries are not counted."],
            data=lambda: estimate,
            records=lambda: [estimate],
        )
