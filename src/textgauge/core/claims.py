"""What a response claims, and whether its context bears that out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from textgauge.text.offsets import Span

Verdict: TypeAlias = Literal["supported", "contradicted", "not found"]

if TYPE_CHECKING:
    from typing import TypedDict

    class _QuoteRecord(TypedDict):
        passage: int
        start: int
        end: int
        text: str

    class ClaimRecord(TypedDict):
        text: str
        start: int | None
        end: int | None
        verdict: Verdict
        support: float
        evidence: list[_QuoteRecord]
        reason: str | None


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

    def to_dict(self) -> "ClaimRecord":
        """The claim as strict JSON values."""
        start, end = self.span or (None, None)
        return {
            "text": self.text,
            "start": start,
            "end": end,
            "verdict": self.verdict,
            "support": self.support,
            "evidence": [
                {"passage": quote.passage, "start": quote.span.start, "end": quote.span.end, "text": quote.text}
                for quote in self.evidence
            ],
            "reason": self.reason or None,
        }


@dataclass(frozen=True)
class CheckedResponse:
    """The text that the claims' spans point into. Of a reply that holds reasoning, that is the answer."""

    text: str
    claims: tuple[Claim, ...]

    @property
    def unsupported(self) -> list[Claim]:
        return [claim for claim in self.claims if not claim.is_supported]
