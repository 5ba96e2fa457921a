"""Stemmers, as ROUGE applies them: Porter's for English, Snowball's for other languages."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

from textgauge.errors import import_extra
from textgauge.text.languages import NAMES
from textgauge.text.porter import porter_stem

_SHORTEST_STEMMED = 4  # rouge-score and ROUGE-1.5.5 leave shorter English words alone
_WITHOUT_SNOWBALL = ("zh", "ja", "ko", "th", "lo", "km", "my", "bo")


@cache
def _algorithm(name: str) -> Callable[[str], str]:
    if name == "porter":
        return lambda word: word if len(word) < _SHORTEST_STEMMED else porter_stem(word)
    stem: Callable[[str], str] = import_extra("Stemmer", "languages", f"stemming {name.title()}").Stemmer(name).stemWord
    return stem


@dataclass(frozen=True)
class Stemmer:
    """Stems a word in any letter case, and keeps that case.

    >>> [PORTER(word) for word in ("Using", "dying", "was")]
    ['Use', 'die', 'was']
    """

    algorithm: str  # "porter", or the name of a Snowball algorithm

    def __call__(self, word: str) -> str:
        stem = lower = word.lower()
        with suppress(UnicodeEncodeError):  # Snowball cannot take a lone surrogate
            stem = _algorithm(self.algorithm)(lower) or lower
        if stem == lower:
            return word
        if lower == word:
            return stem
        cases = zip_longest(word[: len(stem)], stem, fillvalue="")
        return "".join(new.upper() if old.isupper() else new for old, new in cases)

    @property
    def facts(self) -> dict[str, str]:
        """For a signature: Snowball's algorithms change between versions."""
        if self == PORTER:
            return {}
        return {"snowball": import_extra("Stemmer", "languages", "stemming").version()}


PORTER = Stemmer("porter")


def stemmer_for(language: str) -> Stemmer | None:
    """The stemmer for a code from `language_code`, if there is one."""
    if language == "en":
        return PORTER
    if language not in NAMES or language in _WITHOUT_SNOWBALL:
        return None
    _algorithm(NAMES[language])  # a missing extra should fail now, not in the middle of scoring
    return Stemmer(NAMES[language])
