"""A metric is an immutable value with two steps: examples -> a row each, then rows under weights -> the score."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.examples import Examples
from textgauge.core.folding.folding import Folding, Summing
from textgauge.core.options import AS_DATACLASS, SHARED_OPTIONS, option, options_of
from textgauge.core.replies import answers_in
from textgauge.core.rows import Flag, Numbers, Rows, Weigher
from textgauge.core.spec import write_spec
from textgauge.core.traits import Scale, Traits
from textgauge.errors import InputError, suggest
from textgauge.stats.intervals import Evidence
from textgauge.stats.resampling import Units
from textgauge.text.answers.reasoning import Reasoning

if TYPE_CHECKING:
    from textgauge.core.explanation import RawExplanation
    from textgauge.core.fitting import Fitting


@dataclass(frozen=True)
class Work:
    """How a metric's `measure` may do its work. None of it changes a score.

    Args:
        threads: How many threads it may use.
        report: Call it with the share of the examples that is done, from 0 to 1, to show progress.

    >>> Work(threads=4, report=print).report(0.5)
    0.5
    """

    threads: int = 1
    # A slow metric calls this with the share of its jobs that is done, from 0 to 1.
    report: Callable[[float], None] = lambda share: None


@dataclass(frozen=True, kw_only=True)
class BaseMetric(ABC):
    """All that scores and statistics ask of a metric. `Metric` adds the methods that make those."""

    traits: ClassVar[Traits]
    # Set it where `measure` is one long call that cannot report progress, and chunks cost nothing extra.
    chunks_for_progress: ClassVar[bool] = False
    judge_option: ClassVar[str] = "judge"  # the option, if it has it, that a run's judge fills
    # How rows fold in a stream. A subclass that overrides a hook which reads rows must say it again.
    folding: ClassVar[type[Folding[Any]]] = Summing

    # An option only where the kind of input takes replies.
    reasoning: Reasoning = option(
        "drop", "drop scores only the answer of a reply that holds reasoning, as in <think> tags; score scores it all."
    )
    part: str | None = option(None, "Make this part the value, with its own interval and tests.")
    # The facts of the signature that this metric was built from, to be checked against those of the run.
    signed: Mapping[str, str] = field(default_factory=dict, metadata={"state": True}, compare=False, repr=False)

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        # The decorator adds its __init__ later, unless it makes the class anew to give it slots.
        if "__init__" in vars(cls) and "__dataclass_fields__" not in vars(cls):
            cause = "a metric cannot have an __init__: what it sets would be missing from signatures and equality."
            raise InputError(cause, place=cls.__name__, fix=AS_DATACLASS)

    def __post_init__(self) -> None:
        for name, declared in options_of(type(self)).items():
            value = getattr(self, name)
            if value is not declared.default:
                self._set_field(name, declared.convert(value, self.name))
        if self.part is not None and self.part not in self.selectable_parts:
            choices = list(self.selectable_parts)
            fix = suggest(self.part, choices) if choices else "leave it out: this metric has no numeric parts."
            raise InputError(f'"{self.part}" is not a part that can be the value.', place=self.name, fix=fix)

    def _set_field(self, name: str, value: object) -> None:
        """Set a field while the metric is being built."""
        object.__setattr__(self, name, value)

    # What every metric defines.

    @property
    def name(self) -> str:
        """The name in specs. A plain class attribute serves as well."""
        return type(self).__name__.lower()

    @abstractmethod
    def measure(self, examples: Examples, work: Work) -> Rows:
        """A row of numbers for each example."""

    @abstractmethod
    def aggregate(self, totals: Floats) -> Numbers:
        """The score and its numeric parts from summed rows, for each row of `totals` at once."""

    # What a metric may change.

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        """Refuse examples that cannot be scored, or that are too large to score or to explain."""
        self.traits.kind.of(examples)

    def fitted(self, examples: Examples) -> Self:
        """This metric with the corpus-wide facts that it needs frozen. One that has them returns itself."""
        return self

    def preprocessed(self, examples: Examples) -> Examples:
        """The examples as `measure` and `explanation` get them."""
        return examples

    @property
    def batch_key(self) -> Hashable:
        """Metrics whose batch keys are equal are given to one call of `measure_together`."""
        return type(self)

    @classmethod
    def measure_together(cls, jobs: Sequence[tuple[Self, Examples]], work: Work) -> list[Rows]:
        """Rows for several metrics and systems. Override it to share tokenising or encoding between them."""
        return [metric.measure(examples, work) for metric, examples in jobs]

    def summands(self, values: Array) -> Any:
        """The matrix whose rows add up to the totals. Compact rows can unfold here, into a sparse matrix too."""
        return values

    def weigher(self, values: Array, units: Units) -> Weigher:
        """The function from weights to scores. A metric that needs more than sums (ROC AUC) replaces it."""
        totals = units.totals(self.summands(values))
        return lambda weights: self.aggregate(weights @ totals)

    def overall(self, values: Array) -> Numbers:
        """The numbers with every row at weight 1. It goes with `weigher`: replace both or neither."""
        return self.aggregate(np.asarray(self.summands(values).sum(axis=0, dtype=np.float64)).reshape(1, -1))

    def each(self, values: Array) -> Numbers:
        """The numbers of each row by itself."""
        return self.aggregate(values.astype(np.float64, copy=False))

    def details(self, values: Array) -> dict[str, Any]:
        """Parts that are not single numbers, or that need no interval, as plain JSON values."""
        return {}

    def cautions(self, values: Array) -> list[str]:
        """Warnings about the score of these rows."""
        return []

    def slice_caution(self, values: Array) -> str | None:
        """What a reader of the table of slices must know about a slice with these rows."""
        return None

    def explanation(self, example: Examples) -> "RawExplanation | None":
        """How the one example in `example` gets its own score. Without it, `explain` shows only the parts."""
        return None

    def for_one_example(self) -> Self:
        """This metric such that its score of a single example is that example's own score."""
        return self

    @classmethod
    def options_for_language(cls, lang: str) -> dict[str, Any]:
        """The options that predictions in this language (a code such as "de") imply, unless the user sets them."""
        return {"lang": lang} if "lang" in options_of(cls) else {}

    @property
    def facts(self) -> Mapping[str, str]:
        """What the signature records beside the options, such as the digest of a file that an option names."""
        return {}

    @property
    def selectable_parts(self) -> Mapping[str, Scale]:
        return self.traits.parts

    @property
    def is_rate(self) -> bool:
        """Whether the value is the share of examples that score 1 rather than 0, and so gets Wilson's interval."""
        return False

    def passes_or_fails(self, values: Array) -> bool:
        """`is_rate`, for a metric that can tell only from its rows."""
        if not self.is_rate or values.dtype.kind != "f" or not len(values):
            return self.is_rate
        own = self.value_of(self.each(values))  # the mean over an example's repeats lies between 0 and 1
        return not ((own > 0) & (own < 1)).any()

    def trials(self, values: Array) -> tuple[Floats, Indices] | None:
        """For a rate over things within examples, such as tokens: each one's outcome (0 or 1), and its row."""
        return None

    def evidence(self, values: Array) -> Evidence | None:
        """For intervals, where the value rests on only some examples, or a failure does not score the worse bound."""
        return None

    def fitting(self) -> "Fitting | None":
        """How `fitted` learns from a stream. None where any chunk serves as well as the whole corpus.

        A subclass that overrides `fitted` must say it again.
        """
        return None

    # What every metric gets.

    @property
    def drops_reasoning(self) -> bool:
        return self.traits.kind.takes_replies and self.reasoning != "score"

    def answers(self, examples: Examples) -> Examples:
        """The examples as `check`, `fitted`, `measure` and `explanation` get them: without the replies' reasoning."""
        parted = answers_in(examples, self.traits.kind).examples if self.drops_reasoning else None
        return examples if parted is None else parted

    def reasoning_flags(self, examples: Examples) -> Mapping[Flag, Indices]:
        """The examples that `answers` changes."""
        return answers_in(examples, self.traits.kind).flags if self.drops_reasoning else {}

    def outcomes(self, values: Array) -> tuple[Floats, Indices] | None:
        """Where the value is a rate, of examples or of things within them: each trial's outcome, and its row."""
        if (trials := self.trials(values)) is not None or not self.passes_or_fails(values):
            return trials
        # A rate may be over some of the examples only: precision is over those that were predicted positive.
        outcomes = self.value_of(self.each(values))
        rows = np.flatnonzero(~np.isnan(outcomes))
        return outcomes[rows], rows

    @property
    def scale(self) -> Scale:
        return self.traits.scale if self.part is None else self.selectable_parts[self.part]

    def value_of(self, numbers: Numbers) -> Floats:
        return numbers[self.part or "value"]

    def whole(self) -> Self:
        """This metric without `part`, which changes no row."""
        return self if self.part is None else replace(self, part=None)

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        """The options that decide the score, as a spec spells them."""
        return {
            name: declared.write(value)
            for name, declared in options_of(type(self)).items()
            if declared.role == "score"
            and ((value := getattr(self, name)) != declared.default or (defaults and name not in SHARED_OPTIONS))
        }

    def __str__(self) -> str:
        """The shortest spec of this metric."""
        return write_spec(self.name, self.spelled_options(defaults=False))
