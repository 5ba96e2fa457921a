"""Whether retrieval or generation is at fault where a retrieval-augmented system answers badly."""

import math
from collections import Counter
from collections.abc import Mapping
from statistics import fmean
from typing import Literal, NamedTuple, TypeAlias

from textgauge.core.replies import answers_in
from textgauge.core.response import RESPONSES, RETRIEVALS, Response
from textgauge.core.worst import WORST
from textgauge.metrics.qa.matching import words
from textgauge.metrics.stopwords import ENGLISH
from textgauge.rounding import write_percent
from textgauge.scoring.chunks import System
from textgauge.scoring.evaluation import Evaluation

Stage: TypeAlias = Literal["retrieval", "generation", "cannot tell"]

_METRICS = ("faithfulness", "answer_relevance", "token_f1", "context_recall", "context_precision")
_VERDICT_WORDS = frozenset({"yes", "no", "true", "false"})  # a passage that settles them need not hold them


class Fault(NamedTuple):
    label: object
    value: float  # the mean of the example's scores
    stage: Stage
    reason: str
    response: Response


class Faults(NamedTuple):
    counts: Mapping[Stage, int]
    worst: list[Fault]


def faults_of(evaluation: Evaluation, system: System) -> Faults:
    has_responses = any(score.metric.traits.kind.needs_predictions for score in evaluation.values())
    examples = system.examples(RESPONSES if has_responses else RETRIEVALS)
    responses = RESPONSES.of(answers_in(examples, RESPONSES).examples or examples)
    columns = {
        score.metric.name: score.example_values.tolist()
        for score in evaluation.values()
        if score.metric.name in _METRICS and score.metric.part is None
    }
    found = []
    for index, response in enumerate(responses):
        scores = {name: values[index] for name, values in columns.items() if not math.isnan(values[index])}
        is_right = _holds_reference(response.text, response) if has_responses else None
        retrieval = (None, "") if examples.contexts is None else _retrieval(response, scores)
        if scores and (fault := _fault(scores, is_right, *retrieval)):
            found.append(Fault(system.places.label(index), fmean(scores.values()), *fault, response))
    return Faults(Counter(fault.stage for fault in found), sorted(found, key=lambda fault: fault.value)[:WORST])


def _fault(
    scores: Mapping[str, float], is_right: bool | None, is_enough: bool | None, finding: str
) -> tuple[Stage, str] | None:
    """Retrieval comes first: no generator can mend it."""
    flaws = []
    if scores.get("faithfulness", 1) < 1:
        flaws.append("unfaithful")
    if scores.get("answer_relevance", 1) < 1:
        flaws.append("off the question")
    if is_right is False:
        flaws.append("unlike the reference")
    symptom = f"the response is {' and '.join(flaws)}"
    if is_enough is False and flaws:
        return "retrieval", f"{finding}, and {symptom}"
    if is_enough is False and is_right is None:
        return "retrieval", finding
    if not flaws:
        return None
    if is_enough:
        return "generation", f"{finding}, but {symptom}"
    return "generation" if scores.get("faithfulness", 1) < 1 else "cannot tell", symptom


def _retrieval(response: Response, scores: Mapping[str, float]) -> tuple[bool | None, str]:
    """Whether the passages were enough, by the best evidence that there is, and that evidence in words."""
    if not response.contexts:
        return False, "nothing was retrieved"
    if (recall := scores.get("context_recall")) is not None:
        share = "all" if recall == 1 else f"only {write_percent(recall, 0)}" if recall else "none"
        return recall == 1, f"the passages support {share} of the reference"
    if (precision := scores.get("context_precision")) is not None:
        return precision > 0, "a useful passage was retrieved" if precision else "no passage is useful"
    if (holds := _holds_reference("\n".join(response.contexts), response)) is not None:
        return holds, f"the passages {'have' if holds else 'lack'} the reference's words"
    return None, ""


def _holds_reference(text: str, response: Response) -> bool | None:
    """Whether the text has more than half of the words that some reference adds to the question."""
    asked, present = set(words(response.question or "", "strict")), set(words(text, "strict"))
    shares = []
    for reference in response.references:
        own = set(words(reference, "strict"))
        if telling := (own - asked - ENGLISH or own) - _VERDICT_WORDS:
            shares.append(len(telling & present) / len(telling))
    return max(shares) > 0.5 if shares else None
