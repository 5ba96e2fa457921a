"""Every tokenising rule, in plain Python. These define what native/spelling.hpp must do."""

import re
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from textgauge.text.characters import SETS, CharClass, compiled
from textgauge.text.offsets import Token, Traced
from textgauge.text.stemming import PORTER, Stemmer

Rule = Literal["13a", "intl", "zh", "whitespace", "char", "char+space", "chrf-words", "ascii", "unicode"]

# What mteval-v13a undoes before it splits, in this order.
MARKUP = (("<skipped>", ""), ("-\n", ""), ("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">"))

_ALWAYS_APART = {ord(mark): f" {mark} " for mark in string.punctuation if mark not in "'-.,"}
_ANY_MARK = re.compile(f"([.,{re.escape(''.join(map(chr, _ALWAYS_APART)))}])")
_DIGIT = re.compile("[0-9]")


def _detach(text: str, mark: str, other: str) -> str:
    """Set marks apart unless digits (whatever is not `other`) stand on both sides.

    Each pass consumes both characters of a match, so in "a..5" the second dot stays with the 5.
    """
    text = compiled(f"({other})({mark})").sub(r"\1 \2 ", text)
    return compiled(f"({mark})({other})").sub(r" \1 \2", text)


def _split_ascii_punctuation(text: str) -> list[str]:
    if not _DIGIT.search(text):  # a shortcut: only a digit holds on to a mark
        return " ".join(_ANY_MARK.split(text)).split()
    text = _detach(text.translate(_ALWAYS_APART), "[.,]", "[^0-9]")
    return re.sub("(?<=[0-9])-", " - ", text).split()


def _13a(text: str) -> list[str]:
    text = text.rstrip()
    for markup, plain in MARKUP:
        text = text.replace(markup, plain)
    return _split_ascii_punctuation(f" {text} ")


def _intl(text: str) -> list[str]:
    text = _detach(text.rstrip(), SETS[CharClass.PUNCTUATION], f"[^{SETS[CharClass.NUMBER]}]")
    return compiled(SETS[CharClass.SYMBOL]).sub(r" \g<0> ", text).split()


def _zh(text: str) -> list[str]:
    return _split_ascii_punctuation(compiled(SETS[CharClass.ZH]).sub(r" \g<0> ", text.strip()))


def _chrf_words(text: str) -> list[str]:
    """Words, each shedding one ASCII punctuation mark: its last, or else its first."""
    tokens = []
    for word in text.split():
        cut = -1 if word[-1] in string.punctuation else 1 if word[0] in string.punctuation else 0
        tokens += [piece for piece in (word[:cut], word[cut:]) if piece]
    return tokens


_SPACED = f"[{SETS[CharClass.WORD]}--{SETS[CharClass.UNSPACED]}]"
_UNICODE_WORD = f"{_SPACED}[{_SPACED}{SETS[CharClass.MARK]}]*|{SETS[CharClass.UNSPACED]}{SETS[CharClass.MARK]}*"


def _unicode(text: str) -> list[str]:
    """Runs of letters and digits with their marks. A letter of an unspaced script stands alone with its marks."""
    return compiled(_UNICODE_WORD).findall(text)


RULES: Mapping[Rule, Callable[[str], list[str]]] = {
    "13a": _13a,
    "intl": _intl,
    "zh": _zh,
    "whitespace": str.split,
    "char": lambda text: list("".join(text.split())),
    "char+space": list,
    "chrf-words": _chrf_words,
    "ascii": re.compile("[A-Za-z0-9]+").findall,
    "unicode": _unicode,
}


@dataclass(frozen=True)
class Tokenizer:
    """Lower-case, split by a rule, drop the stop words, then stem.

    >>> Tokenizer("unicode", lowercase=True, stemmer=PORTER, stopwords=frozenset({"the"}))("The cats, running!")
    ['cat', 'run']
    """

    rule: Rule
    lowercase: bool = False
    stemmer: Stemmer | None = None
    stopwords: frozenset[str] = frozenset()  # lower-case; they are dropped in any case

    @property
    def rewrites(self) -> bool:
        return self.stemmer is not None or bool(self.stopwords)

    @property
    def only_porter(self) -> bool:
        """Whether `rewrite` does nothing but Porter stemming, which the native kernels can do themselves."""
        return self.stemmer == PORTER and not self.stopwords

    def split(self, text: str) -> list[str]:
        return RULES[self.rule](text.lower() if self.lowercase else text)

    def rewrite(self, word: str) -> str:
        """What a word is counted as; nothing for a stop word."""
        if self.stopwords and word.lower() in self.stopwords:
            return ""
        return word if self.stemmer is None else self.stemmer(word)

    def __call__(self, text: str) -> list[str]:
        return self.remembering()(text)

    def locate(self, text: str) -> list[Token]:
        """The tokens, with their places in `text`."""
        traced = Traced.of(text).lower() if self.lowercase else Traced.of(text)
        if self.rule == "13a":
            traced = traced.rstrip()
            for markup, plain in MARKUP:
                traced = traced.replace(markup, plain)
        rewritten = ((self.rewrite(token.text), token) for token in traced.locate(self.split(text)))
        return [Token(word, token.start, token.end) for word, token in rewritten if word]

    def remembering(self) -> Callable[[str], list[str]]:
        """This tokeniser for a batch of texts: it rewrites each distinct word once."""
        if not self.rewrites:
            return self.split
        rewrite = cache(self.rewrite)
        return lambda text: [token for token in map(rewrite, self.split(text)) if token]
