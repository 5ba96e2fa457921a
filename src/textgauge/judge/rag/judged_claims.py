"""A chat model finds a text's claims and holds each against the passages, in one call. Its quotes are checked.

`faithfulness` asks `claims_prompt(response)` and reads the reply's claims with `checked_claims`.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TypedDict, get_args

from textgauge.core.claims import Claim, Quote, Verdict
from textgauge.core.response import Response
from textgauge.judge.judge_prompt import JudgePrompt
from textgauge.judge.replies import UnusableError
from textgauge.text.characters import SETS, CharClass, compiled
from textgauge.text.normal_forms import normalized
from textgauge.text.offsets import Span
from textgauge.text.sentences import sentence_ends

CLAIMS = [{"quote": str, "claim": str, "evidence": [str], "reason": str, "verdict": get_args(Verdict)}]
_INSTRUCTIONS = """\
Split {subject} into its factual claims, in order, and hold each against the passages alone, whatever you know yourself.
Leave out no claim. A greeting, a question, or a refusal such as "I don't know" is no claim, so the list may be empty.
For each claim give:
- quote: the words of the {noun} that make the claim, copied exactly.
- claim: the claim as a sentence that can be understood alone.
- evidence: the words of the passages that support or contradict it, each piece copied exactly; or [].
- reason: one short sentence.
- verdict: "supported" if the passages state or entail all of the claim, "contradicted" if they state otherwise, and \
else "not found"."""

_UNSPACED = SETS[CharClass.UNSPACED]
# A number keeps its separators, so that 3.5 is not found in 3.51.
_WORD = rf"{_UNSPACED}\p{{M}}*|\d+(?:[.,]\d+)+|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+"
_OMISSION = re.compile(r"\.\.\.|…")


class ListedClaim(TypedDict):
    """A member of a list that was read in the shape `CLAIMS`."""

    quote: str
    claim: str
    evidence: list[str]
    reason: str
    verdict: Verdict


def claims_instructions(subject: str, noun: str) -> str:
    return _INSTRUCTIONS.format(subject=subject, noun=noun)


def claims_prompt(response: Response) -> JudgePrompt:
    """It is asked without passages too, since only the judge can tell a refusal from an unsupported claim."""
    texts = {"question": response.question, "passage": response.contexts or "", "response": response.text}
    return JudgePrompt(claims_instructions("the response", "response"), texts, reply={"claims": CLAIMS})


def checked_claims(listed: Sequence[ListedClaim], text: str, passages: Sequence[str]) -> list[Claim]:
    """Each claim with its place in `text` and its evidence's in `passages`. Raises `UnusableError` if one has none."""
    source, context = _Words(text), list(map(_Words, passages))
    claims: dict[tuple[Span, str, str], Claim] = {}  # one that is listed twice counts once
    position = 0
    for given in listed:
        span = source.find(given["quote"], position) or source.find(given["quote"]) or source.closest_sentence(given)
        position = span.start
        verdict: Verdict = given["verdict"] if passages else "not found"
        evidence = () if verdict == "not found" else _evidence(given["evidence"], context)
        wording = given["claim"].strip() or text[span.start : span.end]
        reason = given["reason"] if passages else "There is no context."
        claims[span, wording, verdict] = Claim(wording, span, verdict, float(verdict == "supported"), evidence, reason)
    return list(claims.values())


def _evidence(quoted: Sequence[str], context: Sequence["_Words"]) -> tuple[Quote, ...]:
    quotes = []
    for piece in (piece for whole in quoted for piece in _OMISSION.split(whole) if _Words(piece).words):
        for number, passage in enumerate(context):
            if span := passage.find(piece):
                quotes.append(Quote(number, span, passage.text[span.start : span.end]))
                break
        else:
            raise UnusableError("the reply quotes evidence that is in no passage")
    if not quotes:
        raise UnusableError("the reply calls a claim supported or contradicted, and quotes no evidence")
    return tuple(dict.fromkeys(quotes))


class _Words:
    """A text in which a quote is found by its words, since a judge tidies case, spacing and punctuation."""

    def __init__(self, text: str) -> None:
        found = list(compiled(_WORD).finditer(text))
        self.text = text
        self.spans = [Span(*word.span()) for word in found]
        self.words = [normalized("NFKC", word[0]).casefold() for word in found]

    def find(self, quote: str, start: int = 0) -> Span | None:
        wanted = _Words(quote).words
        for first, word in enumerate(self.words if wanted else ()):
            last = first + len(wanted) - 1
            if word == wanted[0] and self.spans[first].start >= start and self.words[first : last + 1] == wanted:
                return Span(self.spans[first].start, self.spans[last].end)
        return None

    def closest_sentence(self, given: ListedClaim) -> Span:
        """For a claim that the judge reworded as it quoted: the sentence that has most of its words."""
        wanted = set(_Words(given["quote"]).words or _Words(given["claim"]).words)
        breaks = (found.end() for found in re.finditer("\n", self.text))
        best, most = None, 0
        for start, end in pairwise(sorted({0, *sentence_ends(self.text), *breaks, len(self.text)})):
            sentence = _Words(self.text[start:end])
            if (shared := len(wanted.intersection(sentence.words))) > most:
                best, most = Span(start + sentence.spans[0].start, start + sentence.spans[-1].end), shared
        if best is None or 2 * most < len(wanted):
            raise UnusableError("the reply quotes a claim that the text does not make")
        return best
