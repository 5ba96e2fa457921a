"""Any registered metric, held against a threshold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import MISSING, replace
from functools import cached_property
from typing import Annotated, Any

from pydantic import WithJsonSchema

from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
from textgauge.core.options import options_of
from textgauge.core.spec import parse_spec, write_spec
from textgauge.core.text_input import TextInput
from textgauge.core.text_metric import WordMetric
from textgauge.errors import ExampleError, InputError, shown
from textgauge.judge.metric import JudgeMetric
from textgauge.suites.checks.base import Better, Check, Example, Trial, Verdict
from textgauge.suites.checks.json_equal import parse_json
from textgauge.suites.checks.measured import Finding, ScoreCheck
from textgauge.suites.checks.output import Bounded, Facts, OutputCheck, within
from textgauge.version import __version__

_USUAL_PARTS = {"ranking": "retrieved_ids", "tool_calls": "messages"}  # by the metric's kind of input
_TAKE_IDS = "put the relevant ids in a field of their own, and name it in the check's expected_from"
_LONGEST_ID = 8  # words


class MetricCheck(ScoreCheck, Bounded):
    """The metric of this spec scores the reply at least min, at most max, or both."""

    value: Annotated[Any, WithJsonSchema({"type": "string"})]

    @cached_property
    def metric(self) -> Metric:
        options = {self._judge_option: self.chosen_judge()} if self._judge_option else {}
        metric = registry.metric(self.value, **options)
        if "reasoning" in self.model_fields_set and metric.traits.kind.takes_replies:
            return registry.metric(metric, reasoning=self.reasoning)
        return metric

    @cached_property
    def _judge_option(self) -> str | None:
        """The metric's option that the check fills with a judge: because it is told to, or must."""
        if not isinstance(self.value, str):
            option = written = None
        else:
            spec = parse_spec(self.value)
            cls: type = registry.find(spec.name).load()
            option = options_of(cls).get("model" if issubclass(cls, JudgeMetric) else "judge")
            written = option and option.name in map(str.lower, spec.options)
        if option and not written:
            return option.name if option.default is MISSING or self.judge is not None else None
        if self.judge is not None:
            cause = "the metric names its judge already." if written else f"judge has no meaning for {self.usual_name}."
            raise InputError(cause, fix="leave it out.")
        return None

    @cached_property
    def _choices(self) -> set[frozenset[tuple[str, str]]]:
        """The options that each case settles."""
        return set()

    def prepare(self) -> None:
        super().prepare()
        scale = self.metric.scale
        if self.min is None and self.max is None:
            side = "min" if scale.higher_is_better else "max"
            raise InputError(f"{self.usual_name} has no threshold.", fix=f"add {side}.")
        span = f"the range of {self.usual_name}, {scale.low:g} to {scale.high:g}"
        if self.max_drop > scale.high - scale.low:
            fix = "ratios are fractions here: 0.02, not 2." if scale.percent else "mend it."
            raise InputError(f"max_drop {self.max_drop:g} is more than {span}.", fix=fix)
        for threshold in (self.min, self.max):
            if threshold is not None and not scale.low <= threshold <= scale.high:
                fix = "ratios are fractions here: 0.4, not 40." if scale.percent else "mend it."
                raise InputError(f"{threshold:g} is outside {span}.", fix=fix)

    @property
    def judged_by_project(self) -> bool:
        return self._judge_option is not None and super().judged_by_project

    @property
    def usual_name(self) -> str:
        return str(self.value)

    @property
    def usual_part(self) -> str:
        return _USUAL_PARTS.get(self.metric.traits.kind.name, "output")

    @property
    def better(self) -> Better:
        """A bound at the end of the metric's range forbids nothing, and so says nothing."""
        scale = self.metric.scale
        floor, ceiling = self.min not in (None, scale.low), self.max not in (None, scale.high)
        if floor and ceiling:
            return "neither"
        higher = floor if floor or ceiling else scale.higher_is_better
        return "higher" if higher != self.negate else "lower"

    @property
    def facts(self) -> Facts:
        metric = self.metric
        # Each case is scored alone. Where they settle an option differently, "auto" is what reproduces them all.
        agreed = dict(frozenset.intersection(*self._choices)) if self._choices else {}
        signature = write_spec(metric.name, metric.spelled_options() | agreed, {**metric.facts, "version": __version__})
        return {"signature": signature, "percent": metric.scale.percent}

    def admit_target(self, wanted: Any) -> None:
        if isinstance(self.metric.traits.kind, TextInput):
            TextInput().read(Examples([""], [self.as_input(wanted, "references")]))
        if isinstance(self.metric, WordMetric):
            with suppress(ExampleError):  # it costs only this case, when it is checked
                self._choices.add(self.metric.choices_alone(self.as_input(wanted, "references")))

    def subject(self, trial: Trial) -> Any:
        """Where nothing was retrieved, a ranking may be the output itself."""
        retrieved = super().subject(trial)
        if retrieved is None and self.part == self.usual_part:
            with suppress(ValueError):
                return ranked if isinstance(ranked := parse_json(self.output(trial)), list) else None
        return retrieved

    def verdict(self, finding: Finding) -> Verdict:
        verdict = within(finding.value, self.min, self.max)
        reason = f"{verdict.reason}: {finding.reason}" if finding.reason else verdict.reason
        return replace(verdict, reason=reason, details=finding.details)

    # A case's `expected` is most often its answer, which a ranking metric would take for an id and never find.

    def _expected_ids(self, case: Example) -> list[str]:
        """The case's `expected`, where this check looks for that among the retrieved ids."""
        if self.part != self.usual_part or self.part != "retrieved_ids" or self.fields_read or self.target is not None:
            return []
        ids = self.as_input(case.expected, "references")
        if isinstance(ids, int | float):
            return [str(ids)]
        return [text for text in ids if isinstance(text, str)] if isinstance(ids, list) else []

    def admit_beside(self, case: Example, checks: Sequence[Check], tools: Sequence[str]) -> None:
        if not (ids := self._expected_ids(case)):
            return
        readers = (check for check in checks if isinstance(check, OutputCheck) and check.part == "output")
        is_answer = ids == [str(case.expected).strip()] and any(check.needs_expected for check in readers)
        if is_answer or any(map(_is_sentence, ids)):
            cause = f"{self.usual_name} would take the expected answer, {shown(case.expected)}, for a document's id."
            raise InputError(cause, fix=f"{_TAKE_IDS}.")

    def lack(self, trial: Trial) -> str | None:
        ids, retrieved = self._expected_ids(trial.case), trial.reply.retrieved_ids
        if ids and retrieved and isinstance(retrieved, list | dict) and set(ids).isdisjoint(map(str, retrieved)):
            are_phrases = all(" " in text for text in ids) and not any(" " in str(found) for found in retrieved)
            is_alone = ids == [str(trial.case.expected).strip()]
            is_said = is_alone and ids[0].casefold() in trial.answer.casefold()
            is_unlike = is_alone and _shape(ids[0]) not in {_shape(str(found)) for found in retrieved}
            if are_phrases or is_said or is_unlike:
                return f"{shown(trial.case.expected)} looks like an answer, not a document's id; {_TAKE_IDS}"
        return super().lack(trial)


def _shape(text: str) -> str:
    """What a collection's ids have in common, and a short answer seldom shares with them.

    >>> [_shape(text) for text in ("Paris", "paris", "42", "d7", "faq.md")]
    ['name', 'word', 'number', 'code', 'code']
    """
    if text.isdigit():
        return "number"
    if text.replace(" ", "").isalpha():
        return "word" if text.islower() else "name"
    return "code" if any(map(str.isalpha, text)) else "amount"


def _is_sentence(text: str) -> bool:
    words = text.split()
    return len(words) > _LONGEST_ID or (len(words) > 3 and text.endswith(".")) or text.endswith("。")
