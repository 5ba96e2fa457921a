"""What a check is given and what it gives back. It passes, fails, or cannot say; negating never makes that a pass."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from textgauge.core.plug_ins import Registry
from textgauge.data.conversations import Message, text_of
from textgauge.data.finish_reasons import ONLY_REASONING
from textgauge.errors import InputError, ModelError, shown, suggest
from textgauge.judge.model_graded import ModelGraded, Models
from textgauge.models.chat import Reply, as_text
from textgauge.models.faults import brief
from textgauge.models.privacy import hide_in_message
from textgauge.models.time_limit import map_in_time
from textgauge.suites.files import Files
from textgauge.text.answers.reasoning import Parted, part_reasoning

Finite: TypeAlias = Annotated[float, Field(allow_inf_nan=False)]
Better: TypeAlias = Literal["higher", "lower", "neither"]


class Scoring(TypedDict, total=False):
    """What the gate must know to compare a check's value with a baseline's."""

    better: Better
    max_drop: float


class Evidence(TypedDict):
    """Words of the context."""

    passage: NotRequired[int]  # a citation's are in the passage that it cites
    start: int
    end: int
    text: str


class CheckedClaim(TypedDict):
    """A claim of the answer, or a citation in it, as a verdict's details hold it."""

    id: NotRequired[str]  # that is cited
    text: str
    start: int | None  # in the answer; None where a judge's claim cannot be placed
    end: int | None
    verdict: str
    support: NotRequired[float]
    evidence: list[Evidence]
    reason: NotRequired[str | None]


@dataclass(frozen=True)
class Verdict:
    """What a check found in one reply.

    Args:
        passed: True or False. None is an error: the check cannot say.
        reason: What was found, whether it passed or not.
        value: The number that was measured, if there is one.
        details: More JSON values for the check's entry in the stored run.

    >>> Verdict(False, "12 words").to_dict()
    {'passed': False, 'reason': '12 words', 'value': None}
    """

    passed: bool | None
    reason: str
    value: float | None = None
    details: Mapping[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        own = {"passed": self.passed, "reason": self.reason, "value": self.value}
        return own if self.details is None else {**own, **self.details, **own}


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
    """The whole record of one reply to one case.

    Args:
        case: Its `id`, `input`, `expected`, `tags` and `history`; `fields` has these and your own by name.
        reply: Its `text`, `tool_calls`, `messages`, `context`, `retrieved_ids`, `latency`, `cost` and `extras`.
        conversation: Every message up to and including this reply.

    >>> Trial(None, Reply("Oslo")).reply.messages
    ({'role': 'assistant', 'content': 'Oslo'},)
    """

    case: Example
    reply: Reply
    conversation: Sequence[Message] = ()

    @cached_property
    def parted(self) -> Parted:
        """The reply's answer and its reasoning, as the case's record has them."""
        return parted_beside(self.reply.text, self.case.expected)

    @property
    def answer(self) -> str:
        """The reply's text without its reasoning."""
        return self.parted.answer

    @property
    def earlier_texts(self) -> list[str]:
        """What the assistant said in this reply before its answer."""
        texts = (text_of(message) for message in self.reply.messages if message["role"] == "assistant")
        return [text for text in texts if text.strip() and text != self.reply.text]

    def saying(self, text: str) -> "Trial":
        """This trial with another text as its answer."""
        return replace(self, reply=replace(self.reply, text=text))

    def split_conversation(self) -> tuple[Sequence[Message], Sequence[Message]]:
        """The messages that led up to this reply, and those from its first on."""
        own = sum(message["role"] == "assistant" for message in self.reply.messages)
        spoken = [at for at, message in enumerate(self.conversation) if message["role"] == "assistant"]
        if not self.conversation:
            asked = list(self.case.history)
            if self.case.input is not None:
                asked.append({"role": "user", "content": as_text(self.case.input)})
            return asked, self.reply.messages
        if not own or len(spoken) < own:
            return self.conversation, self.reply.messages
        return self.conversation[: spoken[-own]], self.conversation[spoken[-own] :]


def parted_beside(text: str, wanted: Any) -> Parted:
    """A marker that the wanted text has too is no reasoning."""
    texts = wanted if isinstance(wanted, list) else [wanted]
    return part_reasoning(text, (text for text in texts if isinstance(text, str)))


@dataclass(frozen=True)
class Setting:
    """Where a check was written."""

    folder: Path = Path()
    files: Files = field(default_factory=Files)
    judge: Models | None = None  # the project's


class Judging(NamedTuple):
    """What a run must know of a check that asks a model, to estimate its calls and vet its addresses."""

    metric: ModelGraded
    by_project: bool  # the judge is the project's, and not one that the check names
    jobs: Callable[[Sequence[Trial]], list[Any]]  # what it would be asked about these trials


class Check(BaseModel):
    """A kind of check: subclass it and write `check`.

    Its attributes are its keys in a suite, and their annotations validate those and make the JSON Schema. `value` is
    what stands under the check's own name. If that has a default, the name can be written alone.

    >>> class Words(Check):
    ...     value: int
    ...
    ...     def check(self, trial):
    ...         count = len(trial.answer.split())
    ...         return Verdict(count <= self.value, f"{count} words")
    >>> Words(value=20, negate=True).label
    'not words'
    """

    model_config = ConfigDict(extra="forbid", defer_build=True)

    usual_time_limit: ClassVar[float] = 5

    # No suite writes these two.
    kind: SkipJsonSchema[str] = ""
    setting: SkipJsonSchema[InstanceOf[Setting]] = Field(default_factory=Setting, repr=False)

    value: Any = True
    name: str | None = Field(default=None, min_length=1, description="What reports and baselines call this check.")
    negate: bool = Field(default=False, description="Pass where it would fail. An error stays an error.")
    timeout: Finite | None = Field(
        default=None,
        gt=0,
        le=86400,
        description="Seconds for one case: 5, for a function or metric 30, for a metric that runs a model 1800.",
    )

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @abstractmethod
    def check(self, trial: Trial) -> Verdict:
        """The verdict on one reply, before negation."""

    # What a check may change.

    def prepare(self) -> None:
        """Load what the keys name, and raise `InputError` unless they make sense together. It comes before any call."""

    def admit(self, case: Example) -> None:
        """Raise `InputError` unless this case can be checked. It comes before any call."""

    def admit_beside(self, case: Example, checks: Sequence["Check"], tools: Sequence[str]) -> None:
        """As `admit`, for what depends on the case's other checks or on the names of its tools."""

    def check_all(self, trials: Sequence[Trial]) -> list[Verdict]:
        """For a check that is quicker on many replies at once."""
        return [verdict or self.out_of_time() for verdict in map_in_time(self._guarded, trials, self.time_limit)]

    def lack(self, trial: Trial) -> str | None:
        """Why there is nothing to check."""
        if not trial.parted.finished:
            return "the reply's reasoning never ends, so it has no answer"
        return ONLY_REASONING if trial.parted.is_all_reasoning and not trial.reply.tool_calls else None

    def earlier_trials(self, trial: Trial) -> Sequence[Trial]:
        """Further views of the reply, each of which must pass too."""
        return ()

    @property
    def usual_name(self) -> str:
        return self.kind or type(self).__name__.lower()

    @property
    def needs_expected(self) -> bool:
        return False

    @property
    def may_read_expected(self) -> bool:
        return True

    @property
    def fields_read(self) -> Sequence[str]:
        """The case's own fields that it names."""
        return ()

    @property
    def files_read(self) -> Sequence[Path]:
        return ()

    @property
    def may_forbid(self) -> bool:
        """Whether it may pass because of what the reply lacks."""
        return self.negate

    @property
    def scoring(self) -> Scoring:
        """What the gate must know to compare its value with a baseline's."""
        return {}

    @property
    def judging(self) -> Judging | None:
        return None

    @property
    def cautions(self) -> Collection[str]:
        """Warnings for the run, gathered while it checks."""
        return ()

    # What every check gets.

    @property
    def time_limit(self) -> float:
        return self.timeout or self.usual_time_limit

    @property
    def subject_label(self) -> str:
        """The label without its negation."""
        return self.name or self.usual_name

    @cached_property
    def label(self) -> str:
        return f"not {self.subject_label}" if self.negate and not self.name else self.subject_label

    def out_of_time(self) -> Verdict:
        return Verdict(None, f'it took more than {self.time_limit:g} s; if it needs longer, give the check a "timeout"')

    def verdicts(self, trials: Sequence[Trial]) -> list[Verdict]:
        """The final verdict on each reply."""
        lacks = [self.lack(trial) for trial in trials]
        views = [
            () if lack else (trial, *self.earlier_trials(trial)) for trial, lack in zip(trials, lacks, strict=True)
        ]
        found = iter(self.check_all([view for own in views for view in own]))
        return [
            Verdict(None, lack) if lack else _joined([self._final(next(found), view.reply) for view in own])
            for lack, own in zip(lacks, views, strict=True)
        ]

    def _guarded(self, trial: Trial) -> Verdict:
        """A plug-in's fault costs its case, and not the run with its paid calls."""
        try:
            verdict: object = self.check(trial)
        except (ModelError, InputError):
            raise
        except AssertionError as error:
            return Verdict(False, brief(hide_in_message(str(error))) or "an assertion failed")
        except Exception as error:
            return Verdict(None, brief(hide_in_message(f"it raised {type(error).__name__}: {error}")))
        if not isinstance(verdict, Verdict):
            return Verdict(None, f"it returned {shown(verdict)}, not a Verdict")
        if verdict.passed is None or type(verdict.passed) is bool:
            return verdict
        if isinstance(verdict.passed, np.bool_):
            return replace(verdict, passed=bool(verdict.passed))
        return Verdict(None, f"its verdict is {shown(verdict.passed)}, not True, False or None")

    def _final(self, verdict: Verdict, reply: Reply) -> Verdict:
        if self.negate and verdict.passed is not None:
            verdict = replace(verdict, passed=not verdict.passed)
        if verdict.passed and reply.redacted and self.may_forbid:
            return Verdict(None, "the reply held a key, which was hidden before this check could see it")
        return verdict


def _joined(verdicts: Sequence[Verdict]) -> Verdict:
    """The first is on the answer. A failure settles it, and then an error."""
    if len(verdicts) == 1:
        return verdicts[0]
    worst = min(verdicts, key=lambda verdict: (False, None, True).index(verdict.passed))
    return worst if worst is verdicts[0] else replace(worst, reason=f"{worst.reason}, in a message before the answer")


class Comparison(Check):
    """A check against a value: its own, a field of the case, or else the case's `expected`."""

    # Whether what stands under the check's name is that value. Otherwise it is something else, such as a spec.
    value_is_target: ClassVar[bool] = True

    expected: Any = Field(default=None, description="Stands in for the case's expected in this check.")
    expected_from: str | None = Field(
        default=None, min_length=1, description="The field of the case that stands in for it."
    )

    def prepare(self) -> None:
        given = [key for key in ("expected", "expected_from") if getattr(self, key) is not None]
        if self.value_is_target and self.value is False:
            raise InputError(f"{self.kind} cannot be false.", fix="add negate: true, or put the word in quotes.")
        if self.value_is_target and self.value is not True:
            given.insert(0, self.kind)
        if len(given) > 1:
            raise InputError(f"{given[0]} and {given[1]} each say what to compare with.", fix="keep one of them.")
        if self.target is not None:
            self.admit_target(self.target)

    @cached_property
    def target(self) -> Any:
        """What it compares with, where that is the same for every case."""
        return self.value if self.value_is_target and self.value is not True else self.expected

    @property
    def may_read_expected(self) -> bool:
        return self.target is None and self.expected_from in (None, "expected")

    @property
    def needs_expected(self) -> bool:
        return self.may_read_expected

    @property
    def fields_read(self) -> Sequence[str]:
        return [self.expected_from] if self.expected_from else ()

    def wanted(self, case: Example) -> Any:
        if self.expected_from:
            return case.fields.get(self.expected_from)
        return case.expected if self.target is None else self.target

    def admit(self, case: Example) -> None:
        if self.target is not None:
            return
        if (wanted := self.wanted(case)) is not None:
            self.admit_target(wanted)
        elif self.expected_from:
            fix = suggest(self.expected_from, case.fields, "add it, or move the check to the cases that have it.")
            raise InputError(f'it has no "{self.expected_from}", which the check {self.label} needs.', fix=fix)
        elif self.needs_expected:
            fix = 'add "expected", name another field in expected_from, or give the case checks that need none.'
            raise InputError(f'it has no "expected", which the check {self.usual_name} needs.', fix=fix)

    def admit_target(self, wanted: Any) -> None:
        """Raise `InputError` unless a reply can be compared with this."""


CHECKS: Registry[Check] = Registry("check", Check, "textgauge.suites.checks")
