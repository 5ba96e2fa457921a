"""An answer as the words that are compared, each with its place in the original."""

import re
import string
from collections.abc import Iterable
from typing import Literal

from textgauge.text.characters import SETS, CharClass, compiled
from textgauge.text.normal_forms import normalized
from textgauge.text.offsets import Token, Traced

Rule = Literal["squad", "strict", "none"]

_ARTICLES = ("a", "an", "the")
_ARTICLE = re.compile(rf"\b(?:{'|'.join(_ARTICLES)})\b")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_UNSPACED = SETS[CharClass.UNSPACED]
_LETTER_OR_REST = rf"{_UNSPACED}\p{{M}}*|[^{_UNSPACED}]+"
_STRICT_WORD = (
    rf"(?<![[\w.,]--{_UNSPACED}])[-−–－]?\.?\d+(?:[.,:/]\d+)*"  # a number, with its sign and its separators
    r"|\d+(?:[.,:/]\d+)*"
    rf"|{_UNSPACED}\p{{M}}*"
    rf"|[[\p{{L}}\p{{M}}\p{{Nl}}\p{{No}}]--{_UNSPACED}]+"
    r"|[\p{S}%#&@]"
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


def words(text: str, rule: Rule, split_letters: bool = False) -> list[str]:
    """With `split_letters`, each letter of an unspaced script is a word under any rule.

    >>> words("The well-known U.S.", "squad"), words("The “Oslo” of -2.5 or 1,000", "strict")
    (['wellknown', 'us'], ['oslo', 'of', '-2.5', 'or', '1000'])
    """
    if split_letters:
        return [piece for word in words(text, rule) for piece in compiled(_LETTER_OR_REST).findall(word)]
    if rule == "squad":
        return _ARTICLE.sub(" ", _PUNCTUATION.sub("", text.lower())).split()
    return text.split() if rule == "none" else _strict_words(text)


def tokens(text: str, rule: Rule, split_letters: bool = False) -> list[Token]:
    """`words`, with their offsets."""
    if rule == "strict":
        return _strict_tokens(text)
    traced = Traced.of(text)
    if rule == "squad":
        traced = traced.lower()
        kept = [index for index, character in enumerate(traced.text) if character not in string.punctuation]
        blanked = _ARTICLE.sub(lambda found: " " * len(found[0]), "".join(traced.text[index] for index in kept))
        traced = Traced(blanked, [traced.origins[index] for index in kept])
    return traced.locate(words(text, rule, split_letters))


def share_unspaced(ours: list[str], golds: Iterable[list[str]]) -> bool:
    """Whether words that match no gold word have a character of a script without spaces in common with one."""
    if all(map(str.isascii, ours)):
        return False
    theirs = set().union(*golds)
    shared = set("".join(set(ours) - theirs)) & set("".join(theirs - set(ours)))
    return not all(map(str.isascii, shared)) and bool(compiled(_UNSPACED).search("".join(shared)))


def _strict_words(text: str) -> list[str]:
    pattern = compiled(_STRICT_WORD)
    found: list[str] = []
    for piece in text.split():  # most are plain words, which need no pattern
        found += [piece.lower()] if piece.isascii() and piece.isalpha() else map(_folded, pattern.findall(piece))
    if len(found) > 1 and found[0] in _ARTICLES and text[next(pattern.finditer(text)).end()].isspace():
        return found[1:]
    return found or text.split()  # an answer that is all punctuation is still an answer


def _strict_tokens(text: str) -> list[Token]:
    kept, spans = _strict_words(text), [word.span() for word in compiled(_STRICT_WORD).finditer(text)]
    if not spans:
        return Traced.of(text).locate(kept)
    return [Token(word, *span) for word, span in zip(kept, spans[-len(kept) :], strict=True)]


def _folded(word: str) -> str:
    if word.isascii() and "," not in word:
        return word.lower()
    word = normalized("NFKC", normalized("NFKC", word).casefold())
    word = word.replace("−", "-").replace("–", "-")
    return word.replace(",", "") if _THOUSANDS.fullmatch(word) else word
