"""Words in the Penn Treebank's style, as NLTK's `word_tokenize` gives them, with our own sentence splitter.

Each step only puts in spaces, except that a straight double quote is spelled `` where it opens and '' elsewhere.
"""

import re
from itertools import pairwise

from textgauge.text.characters import compiled
from textgauge.text.offsets import Token
from textgauge.text.sentences import sentence_ends

_OPENERS = re.compile("([«“‘„]|``?)")
_OPENING_QUOTE = re.compile("(?<=[ (\\[{<])(?:\"|'')")
# These go to the regex package, whose idea of letters, digits and spaces NLTK has too.
_OPENING_APOSTROPHE = r"(?<!\w)'(?=\w)(?!(?i-f:[mtsdn]|re|ve|ll)\b)"
_LAST_STOP = r"""\.(?<=[^.]\.)(?=[\])}>"'»”’ ]*+\s*\Z)"""
_COMMA = r"([:,])(\D|\Z)"  # it takes the next character with it, so the second of two commas stays attached
_CLOSING_APOSTROPHE = re.compile("'(?<=[^']')(?= )")
_CLITICS = (r"'(?<=[^'\s]')[sSmMdD]?(?!\S)", r"(?<=[^'\s])(?:'ll|'re|'ve|n't|'LL|'RE|'VE|N'T)(?!\S)")

_MARKS = re.compile(r"([;@#$%&?!\u2012-\u2015]|\.\.+)")
_LATER_MARKS = re.compile(r"([*()\[\]{}<>»”’]|--|'')")  # an apostrophe before these is not yet at a word's end
_RARER_MARK = re.compile(r"[^\w\s.,:-]")  # most sentences have none, and skip the steps for them

_FUSED = ("can not", "d 'ye", "gim me", "gon na", "got ta", "lem me", "more 'n")
_FUSED_WORD = re.compile(
    "(?i)" + "".join(r"\b({})({})\b|".format(*word.split()) for word in _FUSED) + r"\b(wan)(na)(?!\S)"
)
_MAYBE_FUSED = re.compile("nn[ao]|mme|tta|'[yn]")  # far quicker to look for
_OLD_CLITICS = (re.compile(r"(?i)(?<= 't)(is)\b"), re.compile(r"(?i)(?<= 't)(was)\b"))


def _apart(pattern: re.Pattern[str], text: str) -> str:
    """Set each of the pattern's groups apart."""
    return " ".join(piece for piece in pattern.split(text) if piece is not None)


def _mark_openings(text: str) -> str:
    text = " ".join(_OPENERS.split(text))
    if '"' in text or "'" in text:
        text = _OPENING_QUOTE.sub(" `` ", " `` " + text[1:] if text.startswith('"') else text)
        text = compiled(_OPENING_APOSTROPHE).sub("' ", text)
    return text


def space_sentence(sentence: str) -> str:
    """One sentence with spaces between its tokens. Only its last full stop is a token of its own.

    >>> space_sentence('Dr. Ray said, "I cannot pay $2,000; it isn\\'t mine."').split()
    ['Dr.', 'Ray', 'said', ',', '``', 'I', 'can', 'not', 'pay', '$', '2,000', ';', 'it', 'is', "n't", 'mine', '.', "''"]
    """
    marked = ".." in sentence or "--" in sentence or _RARER_MARK.search(sentence)
    text = compiled(_LAST_STOP).sub(" . ", _mark_openings(sentence) if marked else sentence)
    if "," in text or ":" in text:
        text = compiled(_COMMA).sub(r" \1 \2", text)
    if marked:
        text = _CLOSING_APOSTROPHE.sub(" '", " ".join(_MARKS.split(text)))
        text = " ".join(_LATER_MARKS.split(text)).replace('"', " '' ")
    if "'" in text:
        for clitic in _CLITICS:
            text = compiled(clitic).sub(r" \g<0>", text)
    if _MAYBE_FUSED.search(text.lower()):
        for pattern in (_FUSED_WORD, *_OLD_CLITICS):
            text = _apart(pattern, text)
    return text


def space_words(text: str) -> str:
    """A text of any number of sentences, with spaces between its tokens."""
    if not (ends := sentence_ends(text)):
        return space_sentence(text)
    return " ".join(space_sentence(text[start:end].lstrip()) for start, end in pairwise([0, *ends, len(text)]))


def locate_words(text: str) -> list[Token]:
    """The lower-cased tokens, with their places in `text`."""
    tokens, start = [], 0
    for word in space_words(text).split():
        while text[start].isspace():
            start += 1
        end = start + (1 if text[start] == '"' else len(word))
        tokens.append(Token(word.lower(), start, end))
        start = end
    return tokens
