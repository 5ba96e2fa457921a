"""One text of a pair, as an explanation shows it."""

from typing import NamedTuple

from textgauge.arrays import Floats
from textgauge.core.explanation import Match
from textgauge.text.offsets import Span, Token


class Side(NamedTuple):
    text: str
    tokens: list[Token]  # those that the tokeniser added too
    weights: Floats

    def spans(self, index: int) -> tuple[Span, ...]:
        token = self.tokens[index]
        return (token.span,) if token.end > token.start else ()

    def match(self, index: int, other: "Side", other_index: int, kind: str, weight: float) -> Match:
        """A token of this prediction with one of the reference `other`."""
        unit = f"{self.tokens[index].text} ~ {other.tokens[other_index].text}"
        return Match(unit, self.spans(index), other.spans(other_index), kind, weight)

    @property
    def own_tokens(self) -> list[Token]:
        return [token for token in self.tokens if token.end > token.start]
