"""The metric `judge`, and so a check in suites."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from textgauge.arrays import Array
from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Listing, RawExplanation, Step, figure
from textgauge.core.folding.folding import Summing
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option, state
from textgauge.core.rows import Flag, Rows
from textgauge.core.spec import write_value
from textgauge.core.traits import Scale, Traits
from textgauge.errors import warn
from textgauge.grouping import grouped
from textgauge.judge.forms import GradeForm, OwnPrompt
from textgauge.judge.material import GRADED, Task
from textgauge.judge.model_graded import ModelGraded, Models
from textgauge.judge.panel import Answer, kinship_warnings
from textgauge.judge.results import Grade
from textgauge.messages import Option
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.rubric import OVERALL
from textgauge.scoring.repeats import outputs_of

if TYPE_CHECKING:
    from textgauge.models.budget import Usage

_REQUIRED: Any = dataclasses.MISSING
_PARTIAL = Flag("partial_panel", "some judge or repeat gave no usable answer", "the mean is over the others.")
_NO_QUESTION = Flag(
    "no_question",
    "the judge saw no question",
    "give the examples their inputs; in a file, name their column with " + Option("field", "COLUMN", key="input") + ".",
)
_NO_REFERENCE = Flag("no_reference", "there is no reference", 'the rubric "reference" grades against one.')


@dataclass(frozen=True, kw_only=True)
class JudgeMetric(MeanMetric, ModelGraded):
    """A model grades each response against a rubric.

    Formula: the weighted mean of the criteria's scores, averaged over the examples that were scored. Each
    criterion is a part. A reply that cannot be used is asked for once more, and then leaves its example unscored.
    Range: the rubric's scale; 1 to 5 for those that are built in. Higher is better.
    Blind to: whatever the judge misses or favours. `textgauge judge audit` and `calibrate` measure that.
    Canonical scorer: none.
    Reference: Zheng et al. (2023), arXiv:2306.05685.

    >>> judge = JudgeMetric(model=lambda prompt: '{"tone": 4}', rubric={"criteria": ["tone"]})
    >>> judge.score(["Gladly."], inputs=["Can you help?"]).value
    4.0
    """

    name = "judge"
    traits: ClassVar[Traits] = Traits(GRADED, Scale(1, 5), runs_a_model=True)
    folding = Summing
    judge_option = "model"

    model: Models = option(_REQUIRED, "The judge, as in openai:NAME. A list of them is a panel.")
    rubric: str | dict | None = option(  # type: ignore[type-arg]
        None, "quality, reference, grounded, or a file. Default: what your prompt asks for, or else quality."
    )
    prompt: str | None = option(None, "Your own prompt file, with {question}, {response}, {reference}, {context}.")
    repeats: int = option(1, "Ask each judge this many times, and take the mean.", low=1)
    author: str | None = option(None, "The model that wrote the responses, for a warning about kinship.", role="speed")
    form: GradeForm = state(cast(Any, None))
    signatures: tuple[str, ...] = state(())

    def __post_init__(self) -> None:
        # Imported here, so that listing the metrics loads no machinery for calls.
        from textgauge.judge.judge import grade_form

        chosen = self.part  # which parts there are is known only once the rubric is read
        self._set_field("part", None)
        super().__post_init__()
        self._set_field("form", grade_form(self.rubric, OwnPrompt.for_task(self.prompt, pairwise=False)))
        self._set_field("signatures", tuple(provider.signature for provider in self.providers))
        self._set_field("part", chosen)
        super().__post_init__()

    @property
    def files(self) -> list[str]:
        """Those whose content a judge is shown."""
        files = [self.prompt] if self.prompt and OwnPrompt.is_file(self.prompt) else []
        return [*files, self.rubric] if isinstance(self.rubric, str) and self.rubric.lower() not in BUILT_IN else files

    @property
    def selectable_parts(self) -> Mapping[str, Scale]:
        return {criterion.name: Scale(*criterion.scale) for criterion in self.form.rubric.criteria}

    @property
    def scale(self) -> Scale:
        return Scale(*self.form.rubric.scale) if self.part is None else self.selectable_parts[self.part]

    def passes_or_fails(self, values: Array) -> bool:
        scored = [criterion for criterion in self.form.rubric.criteria if self.part in (None, criterion.name)]
        # With a panel or repeats, a score is a share of the answers.
        return len(scored) == self.repeats == len(self.models) == 1 and scored[0].yes_no

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        """Models are spelled by their signatures, which hold no secret."""
        rubric = self.rubric or (None if self.prompt or not defaults else self.form.rubric.name)
        options = {
            "model": self.signatures[0] if len(self.signatures) == 1 else self.signatures,
            "rubric": self.form.rubric.name if isinstance(rubric, dict) else rubric,
            "prompt": self.prompt,
            "repeats": self.repeats if defaults or self.repeats > 1 else None,
            "reasoning": None if self.drops_reasoning else self.reasoning,
            "part": self.part,
        }
        return {name: write_value(value) for name, value in options.items() if value is not None}

    @property
    def facts(self) -> Mapping[str, str]:
        """A rubric or a prompt can change behind its file's name."""
        wording = json.dumps([self.form.rubric.to_dict()["criteria"], self.form.rubric.description, self.form.template])
        return {"wording": hashlib.sha256(wording.encode()).hexdigest()[:8]}

    def cautions(self, values: Any) -> list[str]:
        return kinship_warnings(self.signatures, [self.author] if self.author else [])

    def jobs(self, examples: Examples) -> list[tuple[Task, str]]:
        material = GRADED.of(examples)
        return list(zip(material.tasks, material.responses, strict=True))

    def estimate(self, jobs: Sequence[tuple[Task, str]]) -> "Usage":
        """What grading would take, without a call."""
        from textgauge.judge.judge import Judge

        with Judge(self.models, self.form.rubric, prompt=self.form.template, repeats=self.repeats) as judge:
            return judge.panel.estimate(judge.grade_questions(jobs))

    def measure(self, examples: Examples, work: Work) -> Rows:
        from textgauge.judge.judge import Judge
        from textgauge.models.templates import placeholders

        material, rubric = GRADED.of(examples), self.form.rubric
        # The responses are parted from their reasoning already, where that is wanted.
        with Judge(self.models, rubric, prompt=self.form.template, repeats=self.repeats, reasoning="score") as judge:
            grades = judge.grades_of(self.jobs(examples), work.report)
            if not judge.panel.budget.has_governed:  # else the run or the command reports them
                warn(judge.panel.warnings)
        material.grades[:] = grades
        values = np.zeros((len(grades), 1 + len(rubric.criteria)))
        for row, grade in zip(values, grades, strict=True):
            if grade.scored:
                row[:] = [grade.overall, *grade.scores.values()]
        flagged = {_PARTIAL: [grade.partial for grade in grades]}
        if "question" in placeholders(self.form.template) if self.form.template else not rubric.needs_context:
            flagged[_NO_QUESTION] = [task.question is None for task in material.tasks]
        if rubric == BUILT_IN["reference"]:
            flagged[_NO_REFERENCE] = [task.reference is None for task in material.tasks]
        unscored = {index: str(grade.error) for index, grade in enumerate(grades) if not grade.scored}
        return Rows(values, unscored, {flag: np.flatnonzero(where) for flag, where in flagged.items()})

    def grades_in(self, examples: Examples) -> list[Grade]:
        """Once these are measured. Where a log has several outputs for an example, they share one grade."""
        if (outputs := outputs_of(examples)) is None:
            return GRADED.of(self.answers(examples)).grades
        grades = GRADED.of(self.answers(outputs.examples)).grades
        answers = grouped(
            (owner, answer)
            for owner, grade in zip(outputs.owners.tolist(), grades, strict=True)
            for answer in grade.answers
        )
        answers |= {index: [Answer("", 0, "", (), error=failure)] for index, failure in outputs.failures.items()}
        return [Grade(self.form.rubric, answers[index]) for index in range(outputs.size)]

    def explanation(self, example: Examples) -> RawExplanation | None:
        material, rubric = GRADED.of(example), self.form.rubric
        response, grade = material.responses[0], material.grades[0]
        if not grade.scored:
            return RawExplanation(
                response, None, listings=[Listing("Unscored", ["cause", "reply"], [[grade.error, grade.reply]])]
            )
        shares, scores = rubric.shares, grade.scores
        rows = [[name, scores[name], shares[name], grade.reasons[name]] for name in rubric.names]
        one_scale = len({criterion.scale for criterion in rubric.criteria}) == 1
        filled = " + ".join(f"{figure(shares[name])} × {figure(scores[name])}" for name in scores) if one_scale else ""
        step = Step(OVERALL, "the weighted mean of the criteria", filled, grade.overall)
        listing = Listing("Criteria", ["criterion", "score", "weight", "justification"], rows)
        return RawExplanation(response, grade.overall, steps=[step], listings=[listing])
