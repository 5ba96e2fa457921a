"""`JudgedMetric`: a metric that puts one question about each response to a chat model."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import figure
from textgauge.core.mean import Unscored
from textgauge.core.options import SHARED_OPTIONS, option, options_of, state
from textgauge.core.response import RESPONSES, Response, ResponseMetric, Scored
from textgauge.core.rows import Flag, Rows
from textgauge.core.spec import write_value
from textgauge.errors import InputError, warn
from textgauge.judge.forms import Reading
from textgauge.judge.judge_prompt import JudgePrompt
from textgauge.judge.model_graded import ModelGraded, Models
from textgauge.judge.panel import Answer, Panel, Question

if TYPE_CHECKING:
    from textgauge.models.budget import Usage

_REQUIRED: Any = dataclasses.MISSING
_PARTIAL = Flag("partial_panel", "some judge gave no score", "the mean is over the others.")


@dataclass(frozen=True)
class _PanelScore(Scored):
    is_partial: bool = False


@dataclass(frozen=True)
class _Form:
    """The metric scores a reply as it is read, so that one which it cannot use is asked for again."""

    prompt: JudgePrompt
    score: Callable[[dict[str, Any]], Scored | Unscored]

    @property
    def reply_format(self) -> str:
        return self.prompt.reply_format

    @property
    def schema(self) -> dict[str, Any]:
        return self.prompt.schema

    def read(self, reply: str, graded: Sequence[str]) -> Reading:
        return Reading(extra={"result": self.score(self.prompt.read(reply))})


@dataclass(frozen=True, kw_only=True)
class JudgedMetric(ResponseMetric, ModelGraded):
    """A `ResponseMetric` that asks the chat model `judge` once for each response. Define `ask` and `score_reply`.

    The calls go through the run's cache, budget and estimate. A reply that cannot be used is asked for once more, and
    then leaves its example unscored. With a list of judges, an example gets the mean of their scores.

    >>> class Polite(JudgedMetric):
    ...     def ask(self, response):
    ...         return JudgePrompt("Is the response polite?", {"response": response.text}, reply={"polite": bool})
    ...
    ...     def score_reply(self, response, reply):
    ...         return reply["polite"]
    >>> Polite(judge=lambda prompt: '{"polite": true}').score(["Gladly."]).value
    1.0
    """

    judge: Models = option(_REQUIRED, "The chat model that judges, as in openai:NAME. A list of them is a panel.")
    signatures: tuple[str, ...] = state(())

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        cls.traits = replace(cls.traits, runs_a_model=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.judge == ():
            raise InputError("there is no judge.", place=self.name, fix="give at least one model.")
        self._set_field("signatures", tuple(provider.signature for provider in self.providers))

    @abstractmethod
    def ask(self, response: Response) -> JudgePrompt | float | Scored | Unscored:
        """What to ask about this response, or else its result, where that needs no call."""

    @abstractmethod
    def score_reply(self, response: Response, reply: dict[str, Any]) -> float | Scored | Unscored:
        """The result, from a reply in the prompt's shape. Raise `UnusableError` to have the judge asked again."""

    def spelled_options(self, *, defaults: bool = True) -> dict[str, str]:
        """Judges are spelled by their signatures, which hold no secret."""
        spelled = {}
        for name, declared in options_of(type(self)).items():
            value = getattr(self, name)
            if name == "judge" and self.signatures:
                spelled[name] = write_value(self.signatures[0] if len(self.signatures) == 1 else self.signatures)
            elif declared.role == "score" and (value != declared.default or (defaults and name not in SHARED_OPTIONS)):
                spelled[name] = declared.write(value)
        return spelled

    def jobs(self, examples: Examples) -> list[Question]:
        complete = (response for response in RESPONSES.of(examples) if self.models and not self.lack(response))
        return [question for question in map(self._question, complete) if isinstance(question, Question)]

    def estimate(self, jobs: Sequence[Question]) -> "Usage":
        from textgauge.models.budget import Usage

        if not jobs:
            return Usage()
        with closing(Panel(self.models, None)) as panel:
            return panel.estimate(jobs)

    def score_response(self, response: Response) -> float | Scored | Unscored:
        return self.score_responses([response], Work())[0]

    def score_responses(self, responses: Sequence[Response], work: Work) -> Sequence[float | Scored | Unscored]:
        asked = list(map(self._question, responses))
        with closing(Panel(self.models, None)) as panel:
            answers = iter(panel.ask([question for question in asked if isinstance(question, Question)], work.report))
            if not panel.budget.has_governed:  # else the run or the command reports them
                warn(panel.warnings)
        return [_joined(next(answers)) if isinstance(own, Question) else own for own in asked]

    def measure(self, examples: Examples, work: Work) -> Rows:
        rows = super().measure(examples, work)
        partial = [isinstance(result, _PanelScore) and result.is_partial for result in self.last_results(examples)]
        return replace(rows, flags={**rows.flags, _PARTIAL: np.flatnonzero(partial)})

    def _question(self, response: Response) -> Question | float | Scored | Unscored:
        prompt = self.ask(response)
        if not isinstance(prompt, JudgePrompt):
            return prompt
        return Question(_Form(prompt, partial(self._result, response)), prompt.text, ())

    def _result(self, response: Response, reply: dict[str, Any]) -> Scored | Unscored:
        given = self.score_reply(response, reply)
        return self.checked(
            given if isinstance(given, Scored | Unscored) else Scored(given, verdicts=[reply]), response
        )


def _joined(answers: Sequence[Answer]) -> Scored | Unscored:
    """One judge's result as it is, or the mean of a panel's."""
    results: Mapping[str, Scored | Unscored] = {
        answer.model: answer.reading.extra["result"] if answer.reading else Unscored(str(answer.error))
        for answer in answers
    }
    scored = {judge: result for judge, result in results.items() if isinstance(result, Scored)}
    if len(results) == 1 or not scored:
        return next(iter(results.values()))
    values = [float(result.value) for result in scored.values()]
    parts = next(iter(scored.values())).parts
    return _PanelScore(
        fmean(values),
        {name: fmean(result.parts[name] for result in scored.values()) for name in parts},
        f"the mean over the judges = ({' + '.join(map(figure, values))}) / {len(values)}",
        [{"judge": judge, **verdict} for judge, result in scored.items() for verdict in result.verdicts],
        [
            replace(claim, reason=f"{judge}: {claim.reason}")
            for judge, result in scored.items()
            for claim in result.claims
        ],
        is_partial=len(scored) < len(results),
    )
