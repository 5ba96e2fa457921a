"""How much of the reference answer the retrieved passages hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.core.claims import Claim
from textgauge.core.mean import Unscored
from textgauge.core.response import Response, Scored
from textgauge.judge.judge_prompt import JudgePrompt
from textgauge.judge.judged_metric import JudgedMetric
from textgauge.judge.rag.judged_claims import CLAIMS, checked_claims, claims_instructions


@dataclass(frozen=True, kw_only=True)
class ContextRecall(JudgedMetric):
    """The share of the reference answer's claims that the retrieved passages support, as a chat model judges them.

    Formula: supported claims / all claims of the reference, averaged over the examples that were scored. Of several
    references, the best counts. The judge must quote its evidence from the passages. With no passages it is 0.
    Range: 0 to 1. Higher is better.
    Blind to: the response, the passages' order, and passages that are not needed.
    Canonical scorer: none. ragas has the same formula, with other prompts.
    Reference: Es et al. (2023), arXiv:2309.15217.

    >>> reply = '''{"claims": [{"quote": "At noon", "claim": "It leaves at noon.", "evidence": ["leaves at noon"],
    ...     "reason": "It says so.", "verdict": "supported"}]}'''
    >>> ContextRecall(judge=lambda prompt: reply).score([""], ["At noon."], contexts=[["It leaves at noon."]]).value
    1.0
    """

    name = "context_recall"
    needs = ("contexts", "references")
    reads_text = False

    def ask(self, response: Response) -> JudgePrompt | Scored:
        if not response.contexts:
            return Scored(0, formula="0, because nothing was retrieved")
        texts = {"question": response.question, "passage": response.contexts, "reference": response.references}
        instructions = claims_instructions("each reference answer", "reference")
        return JudgePrompt(instructions, texts, reply=dict.fromkeys(_by_key(response), CLAIMS))

    def score_reply(self, response: Response, reply: dict[str, Any]) -> Scored | Unscored:
        claims = [checked_claims(reply[key], text, response.contexts) for key, text in _by_key(response).items()]
        if not any(claims):
            return Unscored("the reference makes no claim")
        best = max(filter(None, claims), key=lambda own: _supported(own) / len(own))
        verdicts = [
            {
                **({"reference": number} if len(claims) > 1 else {}),
                "claim": claim.text,
                "verdict": claim.verdict,
                "evidence": " ".join(f"[{quote.passage + 1}] {quote.text}" for quote in claim.evidence),
                "reason": claim.reason,
            }
            for number, own in enumerate(claims, 1)
            for claim in own
        ]
        whose = "the best reference's" if len(claims) > 1 else "the reference's"
        formula = f"supported claims / {whose} claims = {_supported(best)} / {len(best)}"
        return Scored(_supported(best) / len(best), formula=formula, verdicts=verdicts)


def _by_key(response: Response) -> dict[str, str]:
    """Each reference, under the key of its claims in the reply."""
    if len(response.references) == 1:
        return {"claims": response.references[0]}
    return {f"claims_of_reference_{number}": text for number, text in enumerate(response.references, 1)}


def _supported(claims: Sequence[Claim]) -> int:
    return sum(claim.is_supported for claim in claims)
