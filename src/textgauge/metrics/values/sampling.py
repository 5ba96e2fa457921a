"""pass@k and pass^k, from the outcomes of several samples of each task."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import RawExplanation, Step
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Rows
from textgauge.core.spec import write_spec
from textgauge.core.traits import Traits
from textgauge.data.cells import as_yes_no, is_gap, spelled_list
from textgauge.errors import ExampleError, counted, shown
from textgauge.messages import Advice, Option
from textgauge.metrics.values.mean import ValueMetric
from textgauge.stats.sampling import all_pass_at_k, pass_at_k

_NO_OUTCOME = "a sample has no outcome"


class Counts(NamedTuple):
    samples: Indices
    passes: Indices
    gaps: Indices  # samples without an outcome


class SampleInput(InputKind[Counts]):
    name = "samples"
    prediction = "a list of outcomes, true or false"
    reference = "none"
    needs_references = False

    def read(self, examples: Examples) -> Counts:
        tasks = [_outcomes(cell, index) for index, cell in enumerate(examples.predictions)]
        return Counts(*np.array([(len(task), task.count(True), task.count(None)) for task in tasks]).T)


def _outcomes(cell: Any, index: int) -> list[bool | None]:
    if isinstance(cell, str):
        cell = spelled_list(cell) or cell
    if not isinstance(cell, list | tuple | np.ndarray):
        return [_outcome(cell, index)]
    return [outcome for sample in cell for outcome in _outcomes(sample, index)]


def _outcome(sample: Any, index: int) -> bool | None:
    if (outcome := as_yes_no(sample)) is not None or is_gap(sample):
        return outcome
    fix = "give true or false, or 1 or 0, for each sample. No generated code is run here."
    fix += Advice(" Name the column of outcomes with ", Option("value", "COLUMN"), ".")
    raise ExampleError(f"{shown(sample)} is not an outcome.", "predictions", index, fix=fix)


SAMPLES = SampleInput()


@dataclass(frozen=True, kw_only=True)
class _SamplingMetric(ValueMetric, MeanMetric):
    traits: ClassVar[Traits] = Traits(SAMPLES)

    k: int = option(1, "How many samples are drawn; name@k says the same.", low=1)

    def __str__(self) -> str:
        """A bare `pass` would not say how many samples."""
        others = {name: value for name, value in self.spelled_options(defaults=False).items() if name != "k"}
        return write_spec(f"{self.name}@{self.k}", others)

    @abstractmethod
    def chance(self, samples: Indices, passes: Indices) -> Floats: ...

    @abstractmethod
    def formula(self, samples: object, passes: object, k: object) -> str: ...

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        counts = SAMPLES.of(examples)
        if len(short := np.flatnonzero((counts.samples < self.k) & (counts.gaps == 0))):
            has = int(counts.samples[short[0]])
            cause = f"this task has {counted(has, 'sample')}, but {self.name}@{self.k} needs {self.k}."
            fix = "draw more samples, or lower K. In a file, the rows that share an id are one task's samples."
            raise ExampleError(cause, "predictions", int(short[0]), fix=fix)

    def measure(self, examples: Examples, work: Work) -> Rows:
        """Leaving out only the sample without an outcome would flatter a system whose hard samples crash."""
        counts = SAMPLES.of(examples)
        values = np.where(counts.gaps, 0, self.chance(np.maximum(counts.samples, self.k), counts.passes))
        return Rows(values[:, None], dict.fromkeys(np.flatnonzero(counts.gaps).tolist(), _NO_OUTCOME))

    def passes_or_fails(self, values: Array) -> bool:
        return bool(np.isin(values, (0, 1)).all())

    def explanation(self, example: Examples) -> RawExplanation:
        counts = SAMPLES.of(example)
        samples, passes = int(counts.samples[0]), int(counts.passes[0])
        text = f"{passes} of {counted(samples, 'sample')} passed"
        if counts.gaps[0]:
            return RawExplanation(text, None, steps=[Step(f"{self.name}@{self.k}", _NO_OUTCOME, "", None)])
        value = float(self.chance(counts.samples, counts.passes)[0])
        step = Step(f"{self.name}@{self.k}", self.formula("n", "c", "k"), self.formula(samples, passes, self.k), value)
        return RawExplanation(text, value, steps=[step])


@dataclass(frozen=True, kw_only=True)
class PassAtK(_SamplingMetric):
    """pass@k: the chance that at least one of k samples of a task passes.

    Formula: 1 - C(n - c, k) / C(n, k) for a task with n samples of which c passed, averaged over the tasks. This
    estimate is unbiased. A task with fewer than k samples is an error, and one with a missing outcome is unscored.
    Range: 0 to 1. Higher is better.
    Blind to: how a user would pick the passing sample, and how the outcomes were decided. No code is run.
    Canonical scorer: HumanEval's estimator; it gives CRUXEval's published figures.
    Reference: Chen et al. (2021), arXiv:2107.03374.

    >>> PassAtK(k=2).score([[True, False, False, False], [True, True, True, False]]).value
    0.75
    """

    name = "pass"

    def chance(self, samples: Indices, passes: Indices) -> Floats:
        return pass_at_k(samples, passes, self.k)

    def formula(self, samples: object, passes: object, k: object) -> str:
        return f"1 - C({samples} - {passes}, {k}) / C({samples}, {k})"


@dataclass(frozen=True, kw_only=True)
class AllPassAtK(_SamplingMetric):
    """pass^k: the chance that all of k samples of a task pass, which measures reliability.

    Formula: C(c, k) / C(n, k) for a task with n samples of which c passed, averaged over the tasks. This estimate is
    unbiased, unlike (c / n)^k. A task with fewer than k samples is an error; one with a missing outcome is unscored.
    Range: 0 to 1. Higher is better.
    Blind to: how badly a sample failed, and how the outcomes were decided.
    Canonical scorer: tau-bench, whose published figures it gives.
    Reference: Yao et al. (2024), arXiv:2406.12045.

    >>> AllPassAtK(k=2).score([[True, False, False, False], [True, True, True, False]]).value
    0.25
    """

    name = "all_pass"

    def chance(self, samples: Indices, passes: Indices) -> Floats:
        return all_pass_at_k(samples, passes, self.k)

    def formula(self, samples: object, passes: object, k: object) -> str:
        return f"C({passes}, {k}) / C({samples}, {k})"
