"""Porter's stemmer, with the departures of NLTK's default mode, which rouge-score and NLTK's METEOR use.

Reference: Porter (1980), An algorithm for suffix stripping, doi:10.1108/eb046814.
The twin of native/porter.hpp.
"""

from collections.abc import Mapping

_IRREGULAR = {
    **{word: word for word in ("sky", "news", "howe", "proceed", "exceed", "succeed")},
    **{word + plural: word for word in ("inning", "outing", "canning") for plural in ("", "s")},
    **{"skies": "sky", "dying": "die", "lying": "lie", "tying": "tie"},
}


def _rules(text: str) -> Mapping[str, str]:
    """ "suffix>replacement ..." as a mapping with the longest suffixes first."""
    pairs = (rule.partition(">")[::2] for rule in text.split())
    return dict(sorted(pairs, key=lambda pair: -len(pair[0])))


_DOUBLE_SUFFIXES = _rules(
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble entli>ent eli>e ousli>ous ization>ize "
    "ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble fulli>ful"
)
_DERIVING_SUFFIXES = _rules("icate>ic ative alize>al iciti>ic ical>ic ful ness")
_LAST_SUFFIXES = _rules("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize")


def _shape(word: str) -> str:
    """A "v" for each vowel and a "c" for each consonant. A y after a consonant is a vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(stem: str) -> int:
    return _shape(stem).count("vc")


def _ends_short(stem: str) -> bool:
    """Whether the last syllable is short, as in "hop" or "us", so that a final e belongs after it."""
    shape = _shape(stem)
    return shape == "vc" or (shape.endswith("cvc") and stem[-1] not in "wxy")


def _replace_suffix(word: str, rules: Mapping[str, str], least_measure: int) -> str:
    """Only the longest suffix is tried, and only a stem that is long enough loses it."""
    for suffix, replacement in rules.items():
        if word.endswith(suffix):
            stem = word.removesuffix(suffix)
            return stem + replacement if _measure(stem) >= least_measure else word
    return word


def _strip_plural(word: str) -> str:
    if word.endswith("sses") or (word.endswith("ies") and len(word) != 4):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _strip_participle(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    stem = word[:-2] if word.endswith("ed") else word.removesuffix("ing")
    if stem == word or "v" not in _shape(stem):
        return word
    if stem.endswith(("at", "bl", "iz")):
        return stem + "e"
    if stem[-2:] == stem[-1] * 2 and _shape(stem).endswith("c"):
        return stem if stem[-1] in "lsz" else stem[:-1]
    return stem + "e" if _measure(stem) == 1 and _ends_short(stem) else stem


def _strip_derivations(word: str) -> str:
    if len(word) > 2 and word.endswith("y") and _shape(word).endswith("cv"):
        word = word[:-1] + "i"
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    if word.endswith("logi") and _measure(word[:-3]):
        word = word[:-1]
    word = _replace_suffix(_replace_suffix(word, _DOUBLE_SUFFIXES, 1), _DERIVING_SUFFIXES, 1)
    if word.endswith(("sion", "tion")):
        return word[:-3] if _measure(word[:-3]) > 1 else word
    return _replace_suffix(word, _LAST_SUFFIXES, 2)


def _tidy_ending(word: str) -> str:
    if word.endswith("e"):
        measure = _measure(word[:-1])
        if measure > 1 or (measure == 1 and not _ends_short(word[:-1])):
            word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word


def porter_stem(word: str) -> str:
    """The stem of a lower-case word.

    >>> [porter_stem(word) for word in ("relational", "hopping", "skies", "days")]
    ['relat', 'hop', 'sky', 'day']
    """
    if len(word) <= 2 or word in _IRREGULAR:
        return _IRREGULAR.get(word, word)
    return _tidy_ending(_strip_derivations(_strip_participle(_strip_plural(word))))
