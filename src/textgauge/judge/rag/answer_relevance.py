"""Whether a response addresses its question."""

from dataclasses import dataclass
from typing import Any

from textgauge.core.response import Response, Scored
from textgauge.judge.judge_prompt import JudgePrompt
from textgauge.judge.judged_metric import JudgedMetric

_WORTH = {"full": 1.0, "partial": 0.5, "none": 0.0}
_INSTRUCTIONS = """\
Decide how far the response addresses the question. Neither its truth nor its length matters here.
- full: it answers all that is asked.
- partial: it answers only some of what is asked, or buries its answer in matter that is beside the point.
- none: it is about something else, evades the question, or declines to answer.
Give your reason in one sentence, and then the verdict."""


@dataclass(frozen=True, kw_only=True)
class AnswerRelevance(JudgedMetric):
    """A chat model says how far each response addresses its question.

    Formula: 1 for a full answer, 0.5 for a partial one, and 0 for an evasion, a refusal or an empty response,
    averaged over the examples that were scored.
    Range: 0 to 1. Higher is better.
    Blind to: whether the answer is true, and whether a refusal was right.
    Canonical scorer: none. ragas's metric of this name compares the embeddings of generated questions, so its numbers
    differ.
    Reference: Es et al. (2023), arXiv:2309.15217.

    >>> metric = AnswerRelevance(judge=lambda prompt: '{"reason": "It omits the platform.", "verdict": "partial"}')
    >>> metric.score(["At noon."], inputs=["When does it leave, and from where?"]).value
    0.5
    """

    name = "answer_relevance"
    needs = ("question",)

    def ask(self, response: Response) -> JudgePrompt | Scored:
        if not response.text.strip():
            return _scored("none", "The response is empty.")
        texts = {"question": response.question, "response": response.text}
        return JudgePrompt(_INSTRUCTIONS, texts, reply={"reason": str, "verdict": tuple(_WORTH)})

    def score_reply(self, response: Response, reply: dict[str, Any]) -> Scored:
        return _scored(reply["verdict"], reply["reason"])


def _scored(verdict: str, reason: str) -> Scored:
    formula = "1 if full, 0.5 if partial, 0 if none"
    return Scored(_WORTH[verdict], formula=formula, verdicts=[{"verdict": verdict, "reason": reason}])
