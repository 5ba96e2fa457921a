"""One side of one example as a text to show, with the place and the name of each of its spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from textgauge.core.examples import Examples
from textgauge.metrics.cells import is_collection, members
from textgauge.metrics.coded import Coded, Label
from textgauge.metrics.tagging.schemes import Tags
from textgauge.metrics.tagging.spans import GivenSpans, Spans
from textgauge.text.offsets import Span, Token, Traced


@dataclass(frozen=True)
class Display:
    text: str
    tokens: list[Token]
    places: list[Span]
    names: list[str]

    @classmethod
    def of(cls, example: Examples, side: Tags | Coded | GivenSpans, spans: Spans, types: Sequence[Label]) -> Self:
        """The example's input, if it has one, supplies the words or the text."""
        given = example.inputs[0] if example.inputs else None
        bounds = list(map(Span, spans.starts.tolist(), spans.ends.tolist()))
        names = [
            f"{types[code]} {start}:{end}" for code, (start, end) in zip(spans.types.tolist(), bounds, strict=True)
        ]
        if isinstance(side, GivenSpans):
            if isinstance(given, str) and all(end <= len(given) for _, end in bounds):
                return cls(given, [], bounds, _quoting(names, given, bounds))
            text = ", ".join(names)
            return cls(text, [], [token.span for token in Traced.of(text).locate(names)], names)
        coded = side.coded if isinstance(side, Tags) else side
        pieces = [str(coded.labels[code]) or '""' for code in coded.codes.tolist()]
        words = given.split() if isinstance(given, str) else members(given) if is_collection(given) else []
        if len(words) == len(pieces):
            names = _quoting(names, list(map(str, words)), bounds)
            pieces = [f"{word}/{tag}" for word, tag in zip(words, pieces, strict=True)]
        text = " ".join(pieces)
        tokens = Traced.of(text).locate(pieces)
        return cls(text, tokens, [Span(tokens[start].start, tokens[end - 1].end) for start, end in bounds], names)


def _quoting(names: list[str], source: str | list[str], bounds: list[Span]) -> list[str]:
    glue = "" if isinstance(source, str) else " "
    return [f'{name} "{glue.join(source[start:end])}"' for name, (start, end) in zip(names, bounds, strict=True)]
