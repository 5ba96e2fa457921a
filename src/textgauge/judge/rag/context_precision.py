"""Whether the useful passages were retrieved first."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from textgauge.core.response import Response, Scored
from textgauge.judge.judge_prompt import JudgePrompt
from textgauge.judge.judged_metric import JudgedMetric

_INSTRUCTIONS = """\
Decide for each passage by itself whether it is useful for answering the question{as_reference}.
A passage is useful if it holds information that such an answer needs. Being on the same topic is not enough.
Neither the order of the passages nor their length matters. Give your reason in one sentence, and then the verdict."""


@dataclass(frozen=True, kw_only=True)
class ContextPrecision(JudgedMetric):
    """The average precision of the retrieved passages, in their order, where a chat model says which are useful.

    Formula: the mean, over the useful passages, of the share of useful ones up to that rank; 0 if there is none.
    The judge sees the question, and the reference where there is one. It never sees the response.
    Range: 0 to 1. Higher is better.
    Blind to: useless passages after the last useful one, and useful ones that were not retrieved.
    Canonical scorer: none. ragas has the same formula, with other prompts and a call for each passage.
    Reference: Es et al. (2023), arXiv:2309.15217.

    >>> reply = '{"passage_1": {"reason": "Fares.", "useful": false}, "passage_2": {"reason": "", "useful": true}}'
    >>> passages = ["A ticket costs 4 euros.", "It leaves at noon."]
    >>> ContextPrecision(judge=lambda prompt: reply).score([""], inputs=["When?"], contexts=[passages]).value
    0.5
    """

    name = "context_precision"
    needs = ("question", "contexts")
    reads_text = False

    def ask(self, response: Response) -> JudgePrompt | Scored:
        if not response.contexts:
            return Scored(0, formula="0, because nothing was retrieved")
        instructions = _INSTRUCTIONS.format(as_reference=" as a reference answers it" if response.references else "")
        texts = {"question": response.question, "reference": response.references, "passage": response.contexts}
        keys = (f"passage_{rank}" for rank in range(1, len(response.contexts) + 1))
        return JudgePrompt(instructions, texts, reply={key: {"reason": str, "useful": bool} for key in keys})

    def score_reply(self, response: Response, reply: dict[str, Any]) -> Scored:
        verdicts = [
            {"rank": rank, "passage": text, "useful": said["useful"] and bool(text.strip()), "reason": said["reason"]}
            for rank, (text, said) in enumerate(zip(response.contexts, reply.values(), strict=True), 1)
        ]
        ranks = [verdict["rank"] for verdict in verdicts if verdict["useful"]]
        if not ranks:
            return Scored(0, formula="0, because no passage is useful", verdicts=verdicts)
        precisions = list(enumerate(ranks, 1))
        terms = " + ".join(f"{useful}/{rank}" for useful, rank in precisions)
        formula = f"the mean precision at the useful passages = ({terms}) / {len(ranks)}"
        return Scored(fmean(useful / rank for useful, rank in precisions), formula=formula, verdicts=verdicts)
