"""Normalise in near-linear time, and tell when one text has its letters whole (NFC) and another in pieces (NFD)."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Literal

from textgauge.text.characters import compiled

_MOST_MARKS = 30  # on one letter, as in Unicode's stream-safe format. Normalising a run takes quadratic time.
_SHORT = 1000
_SAMPLED = 4096


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """As `unicodedata.normalize`, which is quick on a long run of marks only if they are in order already."""
    if len(text) > _SHORT and not text.isascii():
        run = compiled(rf"[\p{{M}}\uff9e\uff9f]{{{_MOST_MARKS},}}")  # those two letters decompose to marks
        text = run.sub(lambda found: _in_order(found[0], "NFD" if form == "NFC" else "NFKD"), text)
    return unicodedata.normalize(form, text)


def _in_order(marks: str, form: Literal["NFD", "NFKD"]) -> str:
    pieces = "".join(unicodedata.normalize(form, mark) for mark in marks)
    runs = groupby(pieces, lambda piece: unicodedata.combining(piece) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text if len(text) <= _SHORT else compiled(rf"(\p{{M}}{{{_MOST_MARKS}}})\p{{M}}+").sub(r"\1", text)
        self.is_composed = unicodedata.is_normalized("NFC", self.text)

    @cached_property
    def has_only_whole_letters(self) -> bool:
        return self.is_composed and not unicodedata.is_normalized("NFD", self.text)

    @cached_property
    def characters(self) -> Counter[str]:
        return Counter(self.text)

    @cached_property
    def in_pieces(self) -> set[str]:
        return set(Counter(unicodedata.normalize("NFC", self.text)) - self.characters)

    def composes_what(self, other: "_Text") -> bool:
        """Whether this text has whole what the other has in pieces."""
        if other.is_composed:
            return False
        return self.has_only_whole_letters or not self.characters.keys().isdisjoint(other.in_pieces - self.in_pieces)


def mixes_forms(prediction: str, references: list[str]) -> bool:
    """
    >>> mixes_forms("caf\\xe9", ["cafe\\u0301"]), mixes_forms("cafe\\u0301", ["cafe\\u0301"])
    (True, False)
    """
    ours = _Text(prediction)
    return any(ours.composes_what(theirs) or theirs.composes_what(ours) for theirs in map(_Text, references))


def _form_of(texts: Sequence[str]) -> Literal["NFC", "NFD"] | None:
    """The form of most of the texts in which it shows."""
    sample = [text[:_SHORT] for text in texts[:: len(texts) // _SAMPLED + 1] if not text.isascii()]
    forms = Counter((unicodedata.is_normalized("NFC", text), unicodedata.is_normalized("NFD", text)) for text in sample)
    whole, pieces, both = forms[True, False], forms[False, True], forms[False, False]
    if pieces > whole + both:
        return "NFD"
    return "NFC" if whole + both else None


def differ_throughout(sides: Sequence[Sequence[str]]) -> bool:
    """Whether one side has its letters in pieces, and another has them whole.

    >>> differ_throughout([["cafe\\u0301"], ["caf\\xe9"]]), differ_throughout([["cafe\\u0301", "\\xe9"], ["\\xe9"]])
    (True, False)
    """
    return {"NFC", "NFD"} <= set(map(_form_of, sides))


def loose_form(value: object) -> str:
    """What is left of a value without the differences that are hard to see or seldom meant."""
    return " ".join(normalized("NFKC", str(value)).casefold().split()).rstrip(".")
