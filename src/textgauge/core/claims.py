"""What a response claims, and whether its context bears that out."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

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
