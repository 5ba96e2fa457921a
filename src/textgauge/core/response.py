"""Metrics that read a response with all that belongs to it: its question, its passages and its references."""

import json
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from textgauge.arrays import Array
from textgauge.core.base_metric import Work
from textgauge.core.claims import CheckedResponse, Claim
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import Listing, RawExplanation, Step
from textgauge.core.folding.folding import Summing
from textgauge.core.mean import MeanMetric, Unscored, unusable_score
from textgauge.core.rows import Rows
from textgauge.core.text_input import refuse_as_text
from textgauge.core.to_json import jsonable
from textgauge.core.traits import Traits
from textgauge.data.cells import is_missing, spelled_list
from textgauge.errors import ExampleError, InputError, shown, suggest
from textgauge.kernels.survey import is_text
from textgauge.messages import Advice, Option

# A field of `Response` -> its column in `Examples`, and its role in a file.
_COLUMNS = {
    "question": ("inputs", "input"),
    "contexts": ("contexts", "context"),
    "references": ("references", "reference"),
}


@dataclass(frozen=True)
class Response:
    """One example, as a `ResponseMetric` gets it. A value that is no text, such as a number, is given as JSON.

    Args:
        text: The prediction.
        question: The example's input.
        contexts: The retrieved passages, in order.
        references: The reference answers.

    >>> Response("At noon.", question="When?", contexts=("It leaves at noon.",)).references
    ()
    """

    text: str
    question: str | None = None
    contexts: tuple[str, ...] = ()
    references: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scored:
    """What a `ResponseMetric` returns for an example where a bare number says too little.

    Args:
        value: The example's score.
        parts: A number for each part that the metric's `Traits` declare.
        formula: How the value came about. `explain` shows it.
        verdicts: Rows of a table that `explain` shows.
        claims: The claims that were checked. Explanations and reports mark their places.

    >>> Scored(1, formula="cited / all", verdicts=[{"passage": 1, "cited": True}]).value
    1
    """

    value: float
    parts: Mapping[str, float] = field(default_factory=dict)
    formula: str = ""
    verdicts: Sequence[Mapping[str, Any]] = ()
    claims: Sequence[Claim] = ()

    def listings(self, title: str = "Verdicts") -> list[Listing]:
        columns = list(dict.fromkeys(name for verdict in self.verdicts for name in verdict))
        rows = [[verdict.get(name) for name in columns] for verdict in self.verdicts]
        return [Listing(title, columns, rows)] if rows else []


def as_text(value: Any, column: str, index: int) -> str:
    """Text as it is. A judge can read a number or a JSON value as well."""
    if isinstance(value, str):
        return value if is_text(value) else refuse_as_text(value, column, index)
    if is_missing(value) or not isinstance(value, Mapping | list | tuple | np.ndarray | np.generic | Real):
        refuse_as_text(value, column, index)
    try:
        return json.dumps(jsonable(value), ensure_ascii=False)
    except (TypeError, ValueError):
        refuse_as_text(value, column, index)


def _texts(value: Any, column: str, index: int) -> tuple[str, ...]:
    """A blank among texts keeps its place, so that passages keep their ranks. Blanks alone are nothing."""
    listed = value if isinstance(value, list | tuple | np.ndarray) else [value]
    texts = tuple("" if is_missing(member) else as_text(member, column, index) for member in listed)
    return texts if any(map(str.strip, texts)) else ()


class ResponseInput(InputKind[list[Response]]):
    name = "response"
    takes_replies = True

    def __init__(self, needs: Collection[str] = ()) -> None:
        beside = [
            words for name, words in (("question", "its question"), ("contexts", "its passages")) if name in needs
        ]
        prediction = f"a text, with {' and '.join(beside)}" if beside else "a text"
        reference = ("" if "references" in needs else "optionally ") + "a text, or a list of texts"
        # Other kinds state these for their whole class.
        vars(self).update(prediction=prediction, reference=reference, needs_references="references" in needs)

    def read(self, examples: Examples) -> list[Response]:
        columns = (
            column or [None] * len(examples) for column in (examples.inputs, examples.contexts, examples.references)
        )
        return [
            Response(
                as_text(prediction, "predictions", index),
                "\n\n".join(_texts(question, "inputs", index)) or None,
                _texts(contexts, "contexts", index),
                tuple(filter(str.strip, _texts(references, "references", index))),
            )
            for index, (prediction, question, contexts, references) in enumerate(
                zip(examples.predictions, *columns, strict=True)
            )
        ]

    def from_cell(self, cell: str, column: str) -> Any:
        """A CSV cell may spell a list of passages or references. An answer may itself look like one, as [0, 1] does."""
        listed = None if column == "predictions" else spelled_list(cell)
        return listed if listed is not None and all(isinstance(text, str | dict | None) for text in listed) else cell


class RetrievalInput(ResponseInput):
    """For a metric that never reads the response, so that a file need not have one."""

    needs_predictions = False


RESPONSES, RETRIEVALS = ResponseInput(), RetrievalInput()


@dataclass(frozen=True, kw_only=True)
class ResponseMetric(MeanMetric):
    """A mean over examples, for a metric that reads questions or passages, or needs no reference.

    Define `score_response`. `needs` names what must be given, among "question", "contexts" and "references". An
    example that lacks a needed question or reference is unscored. One without passages is scored: none was retrieved.

    >>> class Quotes(ResponseMetric):
    ...     needs = ("contexts",)
    ...
    ...     def score_response(self, response):
    ...         return any(response.text in passage for passage in response.contexts)
    >>> Quotes().score(["at noon", "at one"], contexts=[["It leaves at noon."]] * 2).value
    0.5
    """

    traits: ClassVar[Traits] = Traits(RESPONSES)
    needs: ClassVar[tuple[str, ...]] = ()
    reads_text: ClassVar[bool] = True  # if not, a file may lack the predictions
    folding = Summing

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        needs: Any = cls.needs
        cls.needs = (needs,) if isinstance(needs, str) else tuple(needs)
        for name in cls.needs:
            if name not in _COLUMNS:
                raise InputError(f"it cannot need {shown(name)}.", place=cls.__name__, fix=suggest(name, _COLUMNS))
        cls.traits = replace(cls.traits, kind=(ResponseInput if cls.reads_text else RetrievalInput)(cls.needs))

    @abstractmethod
    def score_response(self, response: Response) -> float | Scored | Unscored:
        """The score of one response, within `traits.scale`."""

    def score_responses(self, responses: Sequence[Response], work: Work) -> Sequence[float | Scored | Unscored]:
        """Override it to score many at once."""
        results = []
        for response in responses:
            results.append(self.score_response(response))
            work.report(len(results) / len(responses))
        return results

    def check(self, examples: Examples, *, explained: bool = False) -> None:
        for name in self.needs:
            column, role = _COLUMNS[name]
            if getattr(examples, column) is None:
                fix = f"give each example its {role}." + Advice(
                    " In a file, name their column with ", Option("field", "COLUMN", key=role), "."
                )
                raise ExampleError(f"{self.name} needs {column}, and none were given.", column, fix=fix)
        RESPONSES.of(examples)

    def lack(self, response: Response) -> Unscored | None:
        """Why this response cannot be scored at all."""
        if "question" in self.needs and response.question is None:
            return Unscored("no question")
        if "references" in self.needs and not response.references:
            return Unscored("no reference")
        return None

    def results(self, examples: Examples, work: Work) -> list[Scored | Unscored]:
        """Each example's checked result. It is kept with the examples, so that an explanation repeats no work."""
        responses = RESPONSES.of(examples)
        lacks = list(map(self.lack, responses))
        complete = [response for response, lack in zip(responses, lacks, strict=True) if lack is None]
        scored = iter(self.score_responses(complete, work) if complete else ())
        results = [
            lack or self.checked(next(scored), response) for response, lack in zip(responses, lacks, strict=True)
        ]
        self._kept(examples)[:] = results
        return results

    def last_results(self, examples: Examples) -> list[Scored | Unscored]:
        return self._kept(examples) or self.results(examples, Work())

    def _kept(self, examples: Examples) -> list[Scored | Unscored]:
        return examples.remembered((type(self), str(self.whole())), list)

    def checked(self, result: float | Scored | Unscored, response: Response) -> Scored | Unscored:
        if isinstance(result, Unscored):
            return result
        scored = result if isinstance(result, Scored) else Scored(result)
        if missing := [name for name in self.traits.parts if name not in scored.parts]:
            fix = f"return Scored(value, parts={{{missing[0]!r}: number}})."
            raise InputError(f'it gave no number for its part "{missing[0]}".', place=self.name, fix=fix)
        numbers = [(scored.value, self.traits.scale)]
        numbers += [(scored.parts[name], scale) for name, scale in self.traits.parts.items()]
        faults = (unusable_score(number, scale, self.name, response.text) for number, scale in numbers)
        return next(filter(None, faults), scored)

    def measure(self, examples: Examples, work: Work) -> Rows:
        values, unscored = np.zeros((len(examples), 1 + len(self.traits.parts))), {}
        responses, checked = RESPONSES.of(examples), {}
        for index, result in enumerate(self.results(examples, work)):
            if isinstance(result, Unscored):
                unscored[index] = result.reason
            else:
                values[index] = [result.value, *(result.parts[name] for name in self.traits.parts)]
                if result.claims:
                    checked[index] = CheckedResponse(responses[index].text, tuple(result.claims))
        return Rows(values, unscored, checked=checked)

    def passes_or_fails(self, values: Array) -> bool:
        own = self.value_of(self.each(values)) if len(values) else np.zeros(0)
        return (self.scale.low, self.scale.high) == (0, 1) and bool(np.isin(own, (0, 1)).all())

    def explanation(self, example: Examples) -> RawExplanation | None:
        response, result = RESPONSES.of(example)[0], self.last_results(example)[0]
        text = response.text
        if isinstance(result, Unscored):
            return RawExplanation(text, None, listings=[Listing("Unscored", ["cause"], [[result.reason]])])
        value = float(result.value)
        steps = [Step(self.name, result.formula, "", value)] if result.formula else []
        passages = response.contexts if result.claims else ()
        return RawExplanation(
            text, value, steps=steps, listings=result.listings(), claims=result.claims, passages=passages
        )
