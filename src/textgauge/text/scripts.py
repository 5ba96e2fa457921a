"""Tell which tokeniser a corpus needs from the script that it is written in."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from textgauge.text.characters import SETS, CharClass, compiled

# With spaces between words; in Chinese; or in another script without spaces, which is split into characters.
Script: TypeAlias = Literal["spaced", "zh", "char"]

BLOCK_SIZE = 4096  # texts that are judged together, so that a language pair does not vanish in a long file
_FIRST_LOOK, _CLOSER_LOOK = 64, 512  # texts of a block
_GLANCE, _READ = 80, 300  # characters of a text
_LETTERS_PER_WORD = 2  # of an unspaced script. At 1, a Chinese name would outweigh a short English sentence.
_LETTERS_PER_KANA = 8  # Japanese has more kana than this, and Chinese has fewer
_LETTERS_PER_GAP = 6  # Thai, which has spaces between its phrases, has far more
_TELLING = 4  # words or unspaced letters; a shorter text may be a name or a link in any language
_TELLING_KANJI = 6  # a Japanese heading may have no kana
# Texts are another language pair, and not strays, from this many and this share of a block.
_ANOTHER_PAIR = ((5, 0.1), (100, 0.03))
_ANOTHER_PAIR_AMONG_FEW = (2, 0.3)
_GOLDEN_RATIO = 0.6180339887498949

_SPACED_PAGES = bytes([*range(0x0E), 0x20])  # of 256 code points: all before Thai, and punctuation
_COMMON_HAN = "[\u4e00-\u9fbb]+"  # taken out first, which spares most Chinese text the slow sets
_SPACED_WORD = rf"[\p{{L}}--{SETS[CharClass.UNSPACED]}][\p{{L}}\p{{M}}--{SETS[CharClass.UNSPACED]}]*"


class Writing(NamedTuple):
    script: Script
    size: int  # in words, or in letters of an unspaced script

    def rules_out(self, script: Script) -> bool:
        least = _TELLING_KANJI if (self.script, script) == ("zh", "char") else _TELLING
        return self.script != script and self.size >= least


def _may_be_unspaced(text: str) -> bool:
    """Far quicker than the exact set. In UTF-16, every second byte is a character's page."""
    return not text.isascii() and bool(text.encode("utf-16-le", "surrogatepass")[1::2].translate(None, _SPACED_PAGES))


def _letters(text: str, wanted: CharClass) -> int:
    return 0 if text.isascii() else sum(map(len, compiled(SETS[wanted] + "+").findall(text)))


def writing_of(text: str) -> Writing:
    """
    >>> [writing_of(text).script for text in ("We met 李明 in 北京.", "我用Python写代码", "猫が好き", "나는 학생")]
    ['spaced', 'zh', 'char', 'spaced']
    """
    text = text[:_READ]
    unspaced = 0
    if _may_be_unspaced(text):
        unspaced = sum(map(len, compiled(_COMMON_HAN).findall(text)))
        text = compiled(f"{_COMMON_HAN}|[，。、]").sub(" ", text)
        unspaced += _letters(text, CharClass.UNSPACED)
    if not unspaced:
        return Writing("spaced", sum(any(map(str.isalpha, word)) for word in text.split()))
    if unspaced <= _LETTERS_PER_WORD * (words := len(compiled(_SPACED_WORD).findall(text))):
        return Writing("spaced", words)
    is_chinese = _LETTERS_PER_KANA * _letters(text, CharClass.UNSPACED_BEYOND_ZH) < unspaced
    return Writing("zh" if is_chinese else "char", unspaced)


def script_of(text: str) -> Script:
    return writing_of(text).script if _may_be_unspaced(text) else "spaced"


@lru_cache(maxsize=16)
def _spread(size: int, count: int) -> Sequence[int]:
    """Positions all over a range. Even steps would meet only one of two languages that take turns."""
    return range(size) if size <= count else [int(step * _GOLDEN_RATIO % 1 * size) for step in range(count)]


def _all_spaced(texts: Sequence[str]) -> bool:
    return not _may_be_unspaced("".join([texts[index][:_GLANCE] for index in _spread(len(texts), _FIRST_LOOK)]))


def _commonest(writings: Iterable[Writing]) -> Script:
    votes = Counter(writing.script for writing in writings if writing.size)
    if votes["zh"] + votes["char"] < max(votes["spaced"], 1):
        return "spaced"
    return "zh" if votes["zh"] > 2 * votes["char"] else "char"  # many short Japanese texts have no kana


def _sampled(texts: Sequence[str]) -> dict[int, Writing]:
    """By position. The sample grows where its texts differ."""
    found = {index: writing_of(texts[index]) for index in _spread(len(texts), _FIRST_LOOK)}
    commonest = _commonest(found.values())
    if len(texts) > _FIRST_LOOK and sum(writing.rules_out(commonest) for writing in found.values()) > 1:
        return {index: writing_of(texts[index]) for index in _spread(len(texts), _CLOSER_LOOK)}
    return found


class Census:
    """The scripts in a sample of one block of texts."""

    def __init__(self, texts: Sequence[str], expected: Script = "spaced") -> None:
        self._size = len(texts)
        self._found = {} if expected == "spaced" and _all_spaced(texts) else _sampled(texts)

    @property
    def script(self) -> Script:
        """That of most texts."""
        return _commonest(self._found.values())

    def another_pair(self, script: Script, *, before: int) -> tuple[int, Script] | None:
        """A position and the script of texts that need another tokeniser, unless they are a few strays.

        `before` counts the texts ahead of these. The last few of a corpus weigh what they would in a full block.
        """
        others = sorted(index for index, writing in self._found.items() if writing.rules_out(script))
        if not others:
            return None
        found = round(len(others) / len(self._found) * self._size)
        share = found / max(self._size, min(before + self._size, BLOCK_SIZE))
        limits = _ANOTHER_PAIR if before else (*_ANOTHER_PAIR, _ANOTHER_PAIR_AMONG_FEW)
        if any(found >= count and share >= least for count, least in limits):
            return others[0], self._found[others[0]].script
        return None


def is_segmented(texts: Sequence[str]) -> bool:
    """Whether the first texts are in a script without spaces, and a tool has put spaces between their words.

    >>> is_segmented(["我们 明天 去 北京"]), is_segmented(["我们用 Python 写代码"])
    (True, False)
    """
    texts = texts[:BLOCK_SIZE]
    sample = "\n".join([texts[index][:_READ] for index in _spread(len(texts), _FIRST_LOOK)])
    if not _may_be_unspaced(sample):
        return False
    letter = SETS[CharClass.UNSPACED]
    gaps = len(compiled(rf"{letter}\p{{M}}*+ +(?={letter})").findall(sample))
    letters, words = _letters(sample, CharClass.UNSPACED), len(compiled(_SPACED_WORD).findall(sample))
    return letters > _LETTERS_PER_WORD * words and gaps >= 2 and _LETTERS_PER_GAP * gaps >= letters
