"""What a response claims, and whether its context bears that out."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from textgauge.text.offsets import Span

Verdict: TypeAlias = Literal["supported", "contradicted", "not found"]


@dataclass(frozen=True)
class Quote:
    """A place in the context: `contexts[passage][start:end] == text`."""

    passage: int
    span: Span
    text: str


@dataclass(frozen=True)
class Claim:
    """One thing that a response says, with the verdict on it."""

    text: str  # as it was checked, which may be a rewording of the response's own words
    span: Span | None  # in the response; None where a judge's claim cannot be placed
    verdict: Verdict
    support: float  # from 0 to 1; a judge gives one of those two
    evidence: tuple[Quote, ...] = ()  # what supports or contradicts it; empty for "not found"
    reason: str = ""  # a judge's own words

    @property
    def is_supported(self) -> bool:
        return self.verdict == "supported"

    def to_dict(self) -> dict[str, Any]:
        """The claim as strict JSON values."""
        start, end = self.span or (None, None)
        evidence = [{"passage": quote.passage, **quote.span._asdict(), "text": quote.text} for quote in self.evidence]
        judged = {"verdict": self.verdict, "support": self.support, "evidence": evidence, "reason": self.reason or None}
        return {"text": self.text, "start": start, "end": end, **judged}


@dataclass(frozen=True)
class CheckedResponse:
    """The text that the claims' spans point into. Of a reply that holds reasoning, that is the answer."""

    text: str
    claims: tuple[Claim, ...]

    @property
    def unsupported(self) -> list[Claim]:
        return [claim for claim in self.claims if not claim.is_supported]
