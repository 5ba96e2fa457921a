"""Tell when one text has its letters whole (NFC) and another has them in pieces (NFD)."""

import unicodedata
from collections import Counter
from functools import cached_property

from textgauge.text.characters import compiled

_MOST_MARKS = 30  # on one letter, as in Unicode's stream-safe format. Normalising a run takes quadratic time.
_SHORT = 1000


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
