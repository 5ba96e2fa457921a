"""A check passes, fails, or cannot say. Negating it never turns the third into a pass."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from textgauge.errors import InputError, shown
from textgauge.models.chat import ONLY_REASONING, Message, Reply, as_text
from textgauge.models.time_limit import map_in_time
from textgauge.text.answers.reasoning import Parted, Reasoning, part_reasoning


@dataclass(frozen=True)
class Verdict:
    passed: bool | None  # None is an error
    reason: str  # what was found, whether it passed or not
    value: float | None = None


@dataclass(frozen=True, eq=False)
class Example:
    """What a check can see of a case."""

    suite: str
    id: str
    category: str
    input: Any
    expected: Any
    tags: Sequence[str]
    notes: str | None
    critical: bool
    history: Sequence[Message]
    extras: Mapping[str, Any]  # the user's own fields

    @property
    def fields(self) -> dict[str, Any]:
        """What a placeholder can name."""
        own = {"id": self.id, "category": self.category, "notes": self.notes}
        named = own | (self.input if isinstance(self.input, dict) else {}) | dict(self.extras)
        named |= {"input": self.input, "expected": self.expected}
        return {name: value for name, value in named.items() if value is not None}


@dataclass(frozen=True)
class Trial:
    case: Example
    reply: Reply
    cost: float | None = None  # at the model's prices, also where the reply came from the cache
    conversation: Sequence[Mapping[str, Any]] = ()  # every message up to and including this reply

    @cached_property
    def parted(self) -> Parted:
        """The reply's answer and its reasoning, as the case's record has them."""
        return _parted(self.reply, self.case.expected)


def _parted(reply: Reply, wanted: Any) -> Parted:
    texts = wanted if isinstance(wanted, list) else [wanted]
    return part_reasoning(reply.text, (text for text in texts if isinstance(text, str)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Check(ABC):
    kind: ClassVar[str]
    takes: ClassVar[tuple[str, ...]] = ()  # its keys, beside those of every check

    target: Any = None  # what it compares with, where that is not the case's `expected`
    field: str = "output"
    negate: bool = False
    timeout: float | None = None  # seconds for one case, where that is not the usual
    reasoning: Reasoning = "drop"

    @property
    def name(self) -> str:
        return self.kind

    @property
    def time_limit(self) -> float:
        return self.timeout or self.usual_time_limit

    @property
    def usual_time_limit(self) -> float:
        return 5

    @property
    def subject_label(self) -> str:
        return self.name if self.field == "output" else f"{self.name} in {self.field}"

    @property
    def label(self) -> str:
        return f"not {self.subject_label}" if self.negate else self.subject_label

    @property
    def needs_expected(self) -> bool:
        return self.target is None

    @property
    def may_forbid(self) -> bool:
        """Whether it may pass because of what the reply lacks."""
        return self.negate

    @property
    def scoring(self) -> dict[str, Any]:
        """What the gate must know to compare its value with a baseline's."""
        return {}

    def wanted(self, expected: Any) -> Any:
        return expected if self.target is None else self.target

    def admit(self, expected: Any) -> None:
        """Raise `InputError` unless a case with this `expected` can be checked."""
        if self.needs_expected and expected is None:
            fix = 'add "expected", or give the case checks that need none.'
            raise InputError(f'it has no "expected", which the check {self.name} needs.', fix=fix)
        if (wanted := self.wanted(expected)) is not None:
            self.admit_target(wanted)

    def admit_target(self, wanted: Any) -> None:  # noqa: B027
        """Raise `InputError` unless an output can be compared with this."""

    @abstractmethod
    def judge(self, trial: Trial) -> Verdict:
        """The verdict before negation."""

    def judge_all(self, trials: Sequence[Trial]) -> list[Verdict]:
        return [verdict or self.out_of_time() for verdict in map_in_time(self.judge, trials, self.time_limit)]

    def out_of_time(self) -> Verdict:
        return Verdict(None, f'it took more than {self.time_limit:g} s; if it needs longer, give the check a "timeout"')

    def verdicts(self, trials: Sequence[Trial]) -> list[Verdict]:
        lacks = [self._lack(trial) for trial in trials]
        judged = iter(self.judge_all([trial for trial, lack in zip(trials, lacks, strict=True) if not lack]))
        verdicts = (Verdict(None, lack) if lack else next(judged) for lack in lacks)
        return [self._final(verdict, trial.reply) for verdict, trial in zip(verdicts, trials, strict=True)]

    def _lack(self, trial: Trial) -> str | None:
        """Why there is nothing to check."""
        if not trial.parted.finished:
            return "the reply's reasoning never ends, so it has no answer"
        if trial.parted.is_all_reasoning and not Check.reads_reasoning(self, trial):
            return ONLY_REASONING
        return f"the reply has no {self.field}" if self.subject(trial) is None else None

    def _final(self, verdict: Verdict, reply: Reply) -> Verdict:
        if self.negate and verdict.passed is not None:
            verdict = replace(verdict, passed=not verdict.passed)
        if verdict.passed and reply.redacted and self.may_forbid:
            return Verdict(None, "the reply held a key, which was hidden before this check could see it")
        return verdict

    def reads_reasoning(self, trial: Trial) -> bool:
        """Whether it takes the reply whole: because it was told to, or because its own target has such markers."""
        return self.reasoning == "score" or (
            self.target is not None and _parted(trial.reply, self.target).reasoning is None
        )

    def output(self, trial: Trial) -> str:
        return trial.reply.text if self.reads_reasoning(trial) else trial.parted.answer

    def subject(self, trial: Trial) -> Any:
        return self.output(trial) if self.field == "output" else getattr(trial.reply, self.field)

    def text(self, trial: Trial) -> str:
        """The subject as text, with a line for each passage or id."""
        subject = self.subject(trial)
        return "\n".join(map(as_text, subject)) if isinstance(subject, list) else as_text(subject)


@dataclass(frozen=True, eq=False, kw_only=True)
class Bounded(Check):
    """A check that holds a number against thresholds."""

    takes = ("min", "max", "max_drop")

    min: float | None = None
    max: float | None = None
    max_drop: float = 0.0

    def __post_init__(self) -> None:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise InputError(f"min {self.min:g} is above max {self.max:g}.", fix="swap them.")
        if self.max_drop and self.better == "neither":
            raise InputError("max_drop needs to know which way is worse.", fix="give either min or max.")

    @property
    def better(self) -> str:
        """Which values the check prefers: higher, lower, or neither where it wants them within a band."""
        if (self.min is None) == (self.max is None):
            return "neither"
        return "higher" if (self.max is None) != self.negate else "lower"

    @property
    def scoring(self) -> dict[str, Any]:
        return {} if self.min is None and self.max is None else {"better": self.better, "max_drop": self.max_drop}

    @property
    def facts(self) -> dict[str, Any]:
        """What the report says beside the mean. With `percent`, tables for people show it times 100."""
        return {"signature": None, "percent": False}

    def within(self, value: float) -> Verdict:
        rounded = round(value, 12)  # an F of 0.39999999999999997 is 0.4
        if self.min is not None and rounded < self.min and value < self.min:
            return Verdict(False, f"{value:.4g} is below {self.min:g}", value)
        if self.max is not None and rounded > self.max and value > self.max:
            return Verdict(False, f"{value:.4g} is above {self.max:g}", value)
        return Verdict(True, f"{value:.4g} is within the threshold", value)


def equality(equal: bool, wanted: Any) -> Verdict:
    return Verdict(equal, f"{'equals' if equal else 'differs from'} {shown(wanted)}")
