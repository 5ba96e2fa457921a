"""The character classes that the tokenisers are defined by. The native kernels read them from here too."""

from array import array
from enum import IntFlag
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex


class CharClass(IntFlag):
    """The values are shared with native/unicode.hpp."""

    NONE = 0
    SPACE = 1
    WORD = 2  # a letter or a digit
    MARK = 4
    UNSPACED = 8  # a letter of a script that is written without spaces
    NUMBER = 16
    PUNCTUATION = 32
    SYMBOL = 64
    ZH = 128  # what sacrebleu's Chinese tokeniser isolates
    UNSPACED_BEYOND_ZH = 256
    BEYOND_ASCII = 512  # a letter, mark or digit that rouge-score drops


_UNSPACED_SCRIPTS = (
    "Han Hiragana Katakana Bopomofo Yi Thai Lao Khmer Myanmar Tibetan Tai_Le New_Tai_Lue Tai_Tham Tai_Viet"
)
_LONG_VOWEL_MARKS = "\u30fc\uff70\uff9e\uff9f"  # Japanese letters that Unicode assigns to no one script
_UNSPACED = (
    r"[[\p{L}\p{Nl}]&&["
    + "".join(rf"\p{{Script={script}}}" for script in _UNSPACED_SCRIPTS.split())
    + _LONG_VOWEL_MARKS
    + "]]"
)
# The first range takes in dashes, quotes and currency signs. That is a slip in sacrebleu, and parity needs it.
_ZH = (
    r"[\u2001-\u2a6d\u2e80-\u2fdf\u2ff0-\u303f\u3100-\u312f\u31a0-\u31ef\u3200-\u4db5\u4e00-\u9fbb"
    r"\uf900-\ufa2d\ufa30-\ufa6a\ufa70-\ufad9\ufe10-\ufe1f\ufe30-\ufe4f\uff00-\uffef]"
)

SETS = {
    CharClass.SPACE: r"[\s\x1c-\x1f]",  # what str.split splits at
    CharClass.WORD: r"[\p{L}\p{N}]",
    CharClass.MARK: r"[\p{M}]",
    CharClass.UNSPACED: _UNSPACED,
    CharClass.NUMBER: r"[\p{N}]",
    CharClass.PUNCTUATION: r"[\p{P}]",
    CharClass.SYMBOL: r"[\p{S}]",
    CharClass.ZH: _ZH,
    CharClass.UNSPACED_BEYOND_ZH: f"[{_UNSPACED}--{_ZH}]",
    CharClass.BEYOND_ASCII: r"[[\p{L}\p{N}\p{Mc}\p{Mn}]--[\x00-\x7f\p{Variation_Selector}]]",
}

PAGE_SIZE = 256
_CLASS_SHIFT = 21


@cache
def compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern, regex.VERSION1)


def count_class(text: str, wanted: CharClass) -> int:
    """How many characters of `text` are in one class."""
    return len(compiled(SETS[wanted]).findall(text)) if wanted else 0


def describe_page(page: int) -> bytes:
    """For 256 code points, a 32-bit entry each: the lower-case code point, and above it the classes.

    The native tokenisers ask for a page when they first meet it. They hold no Unicode tables of their own,
    so they cannot drift from the interpreter's or the `regex` package's.
    """
    characters = "".join(map(chr, range(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)))
    entries = array("I", (ord(character.lower()[0]) for character in characters))
    for member, pattern in SETS.items():
        bit = member.value << _CLASS_SHIFT
        for run in compiled(pattern + "+").finditer(characters):
            for index in range(*run.span()):
                entries[index] |= bit
    return entries.tobytes()
