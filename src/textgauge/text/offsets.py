"""Where tokens stand in the original text, whatever was done to it on the way."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import regex


class Span(NamedTuple):
    """`text[start:end]`."""

    start: int
    end: int


@dataclass(frozen=True)
class Token:
    text: str  # as it is counted: perhaps lower-cased or stemmed
    start: int
    end: int

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


@dataclass(frozen=True)
class Traced:
    """A changed text that knows which part of the original each of its characters came from.

    >>> Traced.of("İS A&amp;B").lower().replace("&amp;", "&").locate(["a", "&", "b"])[1]
    Token(text='&', start=4, end=9)
    """

    text: str
    origins: list[Span]

    @staticmethod
    def of(text: str) -> "Traced":
        return Traced(text, [Span(index, index + 1) for index in range(len(text))])

    def lower(self) -> "Traced":
        pairs = zip(self.text, self.origins, strict=True)
        return Traced(self.text.lower(), [origin for character, origin in pairs for _ in character.lower()])

    def rstrip(self) -> "Traced":
        text = self.text.rstrip()
        return Traced(text, self.origins[: len(text)])

    def without(self, pattern: "regex.Pattern[str]") -> "Traced":
        """With the pattern's matches deleted."""
        gone = {index for found in pattern.finditer(self.text) for index in range(*found.span())}
        origins = [origin for index, origin in enumerate(self.origins) if index not in gone]
        return Traced(pattern.sub("", self.text), origins)

    def replace(self, old: str, new: str) -> "Traced":
        origins: list[Span] = []
        done = 0
        while (found := self.text.find(old, done)) >= 0:
            origins += self.origins[done:found]
            done = found + len(old)
            origins += [Span(self.origins[found].start, self.origins[done - 1].end)] * len(new)
        return Traced(self.text.replace(old, new), origins + self.origins[done:])

    def locate(self, tokens: Iterable[str]) -> list[Token]:
        """Find tokens that are pieces of this text, in order."""
        located = []
        end = 0
        for token in tokens:
            start = self.text.index(token, end)
            end = start + len(token)
            located.append(Token(token, self.origins[start].start, self.origins[end - 1].end))
        return located
