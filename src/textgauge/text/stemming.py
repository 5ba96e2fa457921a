"""Stemmers, as ROUGE applies them."""

from dataclasses import dataclass

from textgauge.text.porter import porter_stem

_SHORTEST_STEMMED = 4  # rouge-score and ROUGE-1.5.5 leave shorter words alone


@dataclass(frozen=True)
class Stemmer:
    """Stems a word in any letter case, and keeps that case.

    >>> [PORTER(word) for word in ("Using", "dying", "was")]
    ['Use', 'die', 'was']
    """

    algorithm: str

    def __call__(self, word: str) -> str:
        if len(word) < _SHORTEST_STEMMED:
            return word
        lower = word.lower()
        stem = porter_stem(lower)
        if lower == word or len(lower) != len(word):
            return stem
        return "".join(new.upper() if old.isupper() else new for old, new in zip(word, stem, strict=False))


PORTER = Stemmer("porter")
