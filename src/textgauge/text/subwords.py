"""Text that a model's tokeniser left in pieces: find it, and join it."""

import re
from collections.abc import Sequence

from textgauge.text.scripts import BLOCK_SIZE

_SENTENCE_PIECE = r"(?:^| )▁(?![▁-█])"  # not the first bar of a chart drawn in blocks
_BPE = r"(?<=[^\s@])@@(?: |$)"  # not the head of a diff
_WORD_PIECE = r"(?<=\w) ##(?=\w)"
_ANY = f"{_SENTENCE_PIECE}|{_BPE}|{_WORD_PIECE}"

_SAMPLED = 64
_START = 500  # characters: a long text that is in pieces throughout shows it this soon
_THROUGHOUT = 0.2  # BPE leaves many short sentences whole
_MORE_THAN_STRAYS = 4


def may_have_pieces(text: str) -> bool:
    """A quick look. Finding one character is several times faster than finding two."""
    return ("@" in text and "@@" in text) or ("#" in text and " ##" in text) or "▁" in text


def has_pieces(text: str) -> bool:
    return re.search(_ANY, text) is not None


def in_pieces(texts: Sequence[str], *, before: int = 0) -> int | None:
    """The position of a text in pieces, if the texts are so throughout.

    `before` counts the texts ahead of these. The last few of a corpus weigh what they would in a full block.
    """
    step = len(texts) // _SAMPLED | 1
    sample = [text[:_START] for text in texts[::step]]
    if not may_have_pieces("".join(sample)):
        return None
    found = [index for index, text in enumerate(sample) if has_pieces(text)]
    share = len(found) / sum(map(bool, sample))
    share *= len(texts) / max(len(texts), min(before + len(texts), BLOCK_SIZE))
    if (len(found) >= _MORE_THAN_STRAYS and share >= _THROUGHOUT) or (not before and share > 0.5):
        return step * found[0]
    return None


def joined(text: str) -> str:
    """
    >>> joined("the light@@ house"), joined("▁the ▁light house"), joined("the light ##house")
    ('the lighthouse', 'the lighthouse', 'the lighthouse')
    """
    if not may_have_pieces(text):
        return text
    if re.search(_SENTENCE_PIECE, text):
        return text.replace(" ", "").replace("▁", " ").strip(" ")
    return re.sub(f"{_BPE}|{_WORD_PIECE}", "", text)
