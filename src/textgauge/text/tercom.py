"""What TER does to a text before splitting it at white space, as sacrebleu's port of Tercom does it."""

import re
from dataclasses import dataclass

from textgauge.text.offsets import Token, Traced
from textgauge.text.tokenizers import MARKUP, RULES

_ENTITIES = tuple(replacement for replacement in MARKUP if replacement[0].startswith("&"))
_LINE_ENDS = (("\n-", ""), ("\n", " "))
# Before a space, or before a mark that always stands apart. A full stop or a comma is not one of those.
_POSSESSIVE = re.compile(r"'s(?=[ -&(-+/:-@\[-`{-~]|\Z)")
_PUNCTUATION = '.,?:;!"()'
_ASIAN_PUNCTUATION = "、。〈〉《》「」『』【】〔〕〖〗〘〙〚〛〜〝〞〟｡｢｣､･・．，？：；！＂（）"
_ASIAN = re.compile(
    f"([\u2e80-\u2eff\u31c0-\u31ef\u3200-\u4dbf\u4e00-\u9fff\uf900-\ufaff\ufe30-\ufe4f{_ASIAN_PUNCTUATION}])"
)


@dataclass(frozen=True)
class Tercom:
    """
    >>> Tercom(lowercase=True, normalized=True, no_punct=False, asian_support=True)("Ann's (北京)")
    "ann 's ( 北 京 )"
    """

    lowercase: bool
    normalized: bool
    no_punct: bool
    asian_support: bool

    @property
    def _dropped(self) -> str:
        if not self.no_punct:
            return ""
        return _PUNCTUATION + _ASIAN_PUNCTUATION if self.asian_support else _PUNCTUATION

    def __call__(self, text: str) -> str:
        """The words, with one space between them."""
        text = text.lower().rstrip() if self.lowercase else text.rstrip()
        if self.normalized:
            for old, new in _LINE_ENDS:
                text = text.replace(old, new)
            # From here on it is mteval-v13a's rule, except that <skipped> is ordinary text.
            text = " ".join(RULES["13a"](_POSSESSIVE.sub(" 's", text).replace("<", "< ")))
            if self.asian_support:
                text = " ".join(_ASIAN.split(text))
        for mark in self._dropped:
            text = text.replace(mark, "")
        return " ".join(text.split())

    def locate(self, text: str, words: list[str]) -> list[Token]:
        """The places in `text` of the words that it was turned into."""
        traced = Traced.of(text).lower() if self.lowercase else Traced.of(text)
        if self.normalized:
            for old, new in (*_LINE_ENDS, *_ENTITIES):
                traced = traced.replace(old, new)
        for mark in self._dropped:
            traced = traced.replace(mark, "")
        return traced.locate(words)
