"""Any registered metric, held against a threshold."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.replies import REASONING
from textgauge.core.score import Score
from textgauge.core.spec import write_spec
from textgauge.core.text_input import TextInput
from textgauge.core.text_metric import WordMetric
from textgauge.data.json_text import LimitError
from textgauge.errors import ExampleError, InputError
from textgauge.judge.metric import JudgeMetric
from textgauge.judge.model_graded import ModelGraded
from textgauge.models.chat import as_text
from textgauge.models.time_limit import map_in_time
from textgauge.suites.checks.base import Bounded, Trial, Verdict
from textgauge.suites.checks.structure import parse_json
from textgauge.version import __version__


def _context(trial: Trial) -> Any:
    return trial.case.fields.get("context") if trial.reply.context is None else trial.reply.context


def _is_empty(context: Any) -> bool:
    if isinstance(context, list):
        return all(map(_is_empty, context))
    return context is None or context == {} or (isinstance(context, str) and not context.strip())


@dataclass(frozen=True, eq=False, kw_only=True)
class MetricCheck(Bounded):
    kind = "metric"

    metric: Metric
    spec: str
    judged_by_project: bool = False
    cautions: dict[str, None] = dataclasses.field(default_factory=dict)  # gathered while it judges
    choices: set[frozenset[tuple[str, str]]] = dataclasses.field(default_factory=set)  # what the cases settle

    def __post_init__(self) -> None:
        super().__post_init__()
        scale = self.metric.scale
        if self.min is None and self.max is None:
            side = "min" if scale.higher_is_better else "max"
            raise InputError(f"{self.spec} has no threshold.", fix=f"add {side}.")
        if self.max_drop > scale.high - scale.low:
            cause = (
                f"max_drop {self.max_drop:g} is more than the range of {self.spec}, {scale.low:g} to {scale.high:g}."
            )
            raise InputError(cause, fix="ratios are fractions here: 0.02, not 2." if scale.percent else "mend it.")
        for threshold in (self.min, self.max):
            if threshold is not None and not scale.low <= threshold <= scale.high:
                cause = f"{threshold:g} is outside the range of {self.spec}, {scale.low:g} to {scale.high:g}."
                raise InputError(cause, fix="ratios are fractions here: 0.4, not 40." if scale.percent else "mend it.")

    @property
    def name(self) -> str:
        return self.spec

    @property
    def usual_time_limit(self) -> float:
        return 1800 if self.metric.traits.runs_a_model else 30  # a model may have to be downloaded first

    @property
    def better(self) -> str:
        """A bound at the end of the metric's range forbids nothing, and so says nothing."""
        scale = self.metric.scale
        floor, ceiling = self.min not in (None, scale.low), self.max not in (None, scale.high)
        if floor and ceiling:
            return "neither"
        higher = floor if floor or ceiling else scale.higher_is_better
        return "higher" if higher != self.negate else "lower"

    @property
    def subject_label(self) -> str:
        return self.name if self.field == self.usual_field(self.metric) else super().subject_label

    @staticmethod
    def usual_field(metric: Metric) -> str:
        return "retrieved_ids" if metric.traits.kind.name == "ranking" else "output"

    @property
    def facts(self) -> dict[str, Any]:
        metric = self.metric
        # Each case is scored alone. Where they settle an option differently, "auto" is what reproduces them all.
        agreed = dict(frozenset.intersection(*self.choices)) if self.choices else {}
        signature = write_spec(metric.name, metric.spelled_options() | agreed, {**metric.facts, "version": __version__})
        return {"signature": signature, "percent": metric.scale.percent}

    @property
    def needs_expected(self) -> bool:
        return self.target is None and self.metric.traits.kind.needs_references

    def admit_target(self, wanted: Any) -> None:
        if isinstance(self.metric.traits.kind, TextInput):
            TextInput().read(Examples([""], [self._read(wanted, "references")]))
        if isinstance(self.metric, WordMetric):
            with suppress(ExampleError):  # it costs only this case, when it is judged
                self.choices.add(self.metric.choices_alone(self._read(wanted, "references")))

    def reads_reasoning(self, trial: Trial) -> bool:
        """A metric that takes replies parts them itself, as its spec says. A ranking is looked for in the answer."""
        parts_itself = self.metric.traits.kind.takes_replies and self.usual_field(self.metric) == "output"
        return parts_itself or super().reads_reasoning(trial)

    def subject(self, trial: Trial) -> Any:
        """Where nothing was retrieved, a ranking may be the output itself."""
        retrieved = super().subject(trial)
        if retrieved is None and self.field == self.usual_field(self.metric):
            with suppress(ValueError):
                return ranked if isinstance(ranked := parse_json(self.output(trial)), list) else None
        return retrieved

    def _read(self, value: Any, column: str) -> Any:
        kind = self.metric.traits.kind
        if isinstance(kind, TextInput):
            return [as_text(each) for each in value] if isinstance(value, list) else as_text(value)
        return kind.from_cell(value, column) if isinstance(value, str) else value

    def _examples(self, trials: Sequence[Trial]) -> Examples:
        textual = isinstance(self.metric.traits.kind, TextInput)
        predictions = [self.text(each) if textual else self._read(self.subject(each), "predictions") for each in trials]
        wanted = [self.wanted(each.case.expected) for each in trials]
        references = [None if each is None else self._read(each, "references") for each in wanted]
        inputs = [None if each.case.input is None else as_text(each.case.input) for each in trials]
        columns = (references, inputs, list(map(_context, trials)))
        return Examples(predictions, *(None if all(x is None for x in each) else each for each in columns))

    def judge_jobs(self, trials: Sequence[Trial]) -> list[Any]:
        """What a judge would be asked about these trials, for an estimate."""
        jobs: list[Any] = []
        for trial in trials:
            if isinstance(self.metric, ModelGraded) and not self._lack(trial):
                needs_context = isinstance(self.metric, JudgeMetric) and self.metric.form.rubric.needs_context
                if needs_context and _is_empty(_context(trial)):
                    continue
                with suppress(ExampleError, LimitError):
                    jobs += self.metric.jobs(self.metric.answers(self._examples([trial])))
        return jobs

    def judge_all(self, trials: Sequence[Trial]) -> list[Verdict]:
        if not (isinstance(self.metric, JudgeMetric) and self.metric.form.rubric.needs_context):
            return self._judge_batch(trials)
        judged = iter(self._judge_batch([trial for trial in trials if not _is_empty(_context(trial))]))
        ungrounded = Verdict(False, "nothing was retrieved, so there is no context that could support the answer")
        return [ungrounded if _is_empty(_context(trial)) else next(judged) for trial in trials]

    def _judge_batch(self, trials: Sequence[Trial]) -> list[Verdict]:
        """Together, which lets a model batch. One by one, an error or a time-out costs only the case at fault."""
        together = map_in_time(self._judge_together, [trials], self.time_limit)[0] if len(trials) > 1 else None
        return together or super().judge_all(trials)

    def _judge_together(self, trials: Sequence[Trial]) -> list[Verdict] | None:
        """None after an error, and where the metric would learn from whichever cases arrived together."""
        with suppress(ExampleError, LimitError):
            examples = self._examples(trials)
            answers = self.metric.answers(examples)
            self.metric.check(answers)
            if self.metric.fitted(answers) is self.metric:
                return self._verdicts(examples)
        return None

    def judge(self, trial: Trial) -> Verdict:
        try:
            return self._verdicts(self._examples([trial]))[0]
        except (ExampleError, LimitError) as error:
            return Verdict(None, error.cause)

    def _verdicts(self, examples: Examples) -> list[Verdict]:
        score = Score(measure_all([(self.metric, examples)], 1)[0])
        rows = score.statistics.rows
        flags = (flag for flag in rows.flags if flag != REASONING)  # the run counts those replies itself
        self.cautions.update((f"{self.spec}: {flag.problem} in some cases; {flag.advice}", None) for flag in flags)
        return [
            Verdict(None, rows.unscored.get(at, "it is undefined for this one case"))
            if value is None
            else self.within(value)
            for at, value in enumerate(score.per_example)
        ]
