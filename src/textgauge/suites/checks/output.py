"""The base of the checks that look at one part of a reply, its answer by default."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

from pydantic import AfterValidator, Field, WithJsonSchema

from textgauge.errors import InputError, suggest
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import Better, Comparison, Finite, Scoring, Trial, Verdict, parted_beside

_PARTS = ("output", "context", "retrieved_ids", "tool_calls", "messages", "reasoning")
_EXTRA = "extras."


def _part(name: str) -> str:
    if name not in _PARTS and not (name.startswith(_EXTRA) and name != _EXTRA):
        fix = suggest(name, _PARTS, f"give one of {', '.join(_PARTS)}, or extras.NAME for another that it returns.")
        raise InputError(f'a reply has no field "{name}".', fix=fix)
    return name


_PART_SCHEMA = {"type": "string", "anyOf": [{"enum": list(_PARTS)}, {"pattern": r"^extras\..+"}]}
Part: TypeAlias = Annotated[str, AfterValidator(_part), WithJsonSchema(_PART_SCHEMA)]
WithReasoning: TypeAlias = Annotated[
    Literal["drop", "score"], Field(description="score checks the reasoning with the answer.")
]


def part_of(trial: Trial, name: str) -> Any:
    """A part of the reply other than its text, as the run's files hold it."""
    reply = trial.reply
    if name.startswith(_EXTRA):
        return reply.extras.get(name.removeprefix(_EXTRA))
    if name == "tool_calls":
        return [{"name": call.name, "arguments": call.arguments or {}} for call in reply.tool_calls]
    if name == "reasoning":
        return reply.reasoning or trial.parted.reasoning
    return list(reply.messages) if name == "messages" else getattr(reply, name)


class OutputCheck(Comparison):
    """A check on the answer, or on the part of the reply that `field` names."""

    field: Part = Field(default="output", description="What is checked.")
    reasoning: WithReasoning = "drop"

    @cached_property
    def part(self) -> str:
        """The field that it reads."""
        return self.field if "field" in self.model_fields_set else self.usual_part

    @property
    def usual_part(self) -> str:
        return "output"

    @property
    def subject_label(self) -> str:
        is_usual = self.part in ("output", self.usual_part)
        return self.name or (self.usual_name if is_usual else f"{self.usual_name} in {self.part}")

    def lack(self, trial: Trial) -> str | None:
        lack = super().lack(trial)
        if lack and not (trial.parted.finished and OutputCheck.reads_reasoning(self, trial)):
            return lack
        return f"the reply has no {self.part}" if self.part != "output" and self.subject(trial) is None else None

    def earlier_trials(self, trial: Trial) -> Sequence[Trial]:
        """What is forbidden in the answer is forbidden in every message that leads up to it."""
        if not self.negate or self.part != "output" or len(trial.reply.messages) < 2:
            return ()
        return [view for view in map(trial.saying, trial.earlier_texts) if not self.lack(view) and self.output(view)]

    def reads_reasoning(self, trial: Trial) -> bool:
        """Whether it takes the reply whole: because it was told to, or because its own target has such markers."""
        if self.reasoning == "score":
            return True
        return not self.may_read_expected and parted_beside(trial.reply.text, self.wanted(trial.case)).reasoning is None

    def output(self, trial: Trial) -> str:
        return trial.reply.text if self.reads_reasoning(trial) else trial.answer

    def subject(self, trial: Trial) -> Any:
        return self.output(trial) if self.part == "output" else part_of(trial, self.part)

    def text(self, trial: Trial) -> str:
        """The subject as text, with a line for each passage or id."""
        subject = self.subject(trial)
        return "\n".join(map(as_text, subject)) if isinstance(subject, list) else as_text(subject)


class Facts(TypedDict):
    """What a report says beside a check's mean."""

    signature: str | None
    percent: bool  # tables for people show it times 100


class Bounded(OutputCheck):
    """A check that holds a number against thresholds."""

    value_is_target = False

    min: Finite | None = Field(default=None, description="The lowest score that passes. Ratios are fractions.")
    max: Finite | None = Field(default=None, description="The highest score that passes.")
    max_drop: Finite = Field(default=0.0, ge=0, description="How much worse than the baseline's its mean may get.")

    def prepare(self) -> None:
        super().prepare()
        check_bounds(self.min, self.max)
        if self.max_drop and self.better == "neither":
            raise InputError("max_drop needs to know which way is worse.", fix="give either min or max.")

    @property
    def better(self) -> Better:
        """Which values the check prefers: higher, lower, or neither where it wants them within a band."""
        if (self.min is None) == (self.max is None):
            return "neither"
        return "higher" if (self.max is None) != self.negate else "lower"

    @property
    def scoring(self) -> Scoring:
        return {} if self.min is None and self.max is None else {"better": self.better, "max_drop": self.max_drop}

    @property
    def facts(self) -> Facts:
        return {"signature": None, "percent": False}


def check_bounds(low: float | None, high: float | None) -> None:
    if low is not None and high is not None and low > high:
        raise InputError(f"min {low:g} is above max {high:g}.", fix="swap them.")


def within(value: float, low: float | None, high: float | None, unit: str = "") -> Verdict:
    rounded = round(value, 12)  # an F of 0.39999999999999997 is 0.4
    if low is not None and rounded < low and value < low:
        return Verdict(False, f"{value:.4g}{unit} is below {low:g}{unit}", value)
    if high is not None and rounded > high and value > high:
        return Verdict(False, f"{value:.4g}{unit} is above {high:g}{unit}", value)
    return Verdict(True, f"{value:.4g}{unit} is within the threshold", value)
