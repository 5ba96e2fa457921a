"""Words as the COCO caption scorer has them: Stanford's Treebank tokens in lower case, without most punctuation.

The rules are modelled on what that tokeniser does to ordinary text. At each place the longest match wins, and the
first on a tie. A rule's group, if it has one, is the token; the rest of its match only counts towards the length.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from textgauge.text.characters import compiled
from textgauge.text.offsets import Token

if TYPE_CHECKING:
    import regex

_ABBREVIATIONS = (
    "mr mrs ms dr drs prof profs sen sens rep reps atty attys lt col gen messrs gov govs adm rev maj sgt cpl pvt capt "
    "st ste ave pres lieut hon brig cmdr comdr pfc spc supt det mme mlle vs alex wm jos cie cf treas invt elec natl "
    "mfg mtg mt ft dept asst ph"
)
# These often end a sentence, and end a word even where one more letter follows.
_FINAL_ABBREVIATIONS = (
    "jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thurs fri ala ariz calif colo conn ct dak "
    "fla ga ind kan kans ky md mich minn mo mont neb nev okla penn tenn va vt wis wisc wyo inc co cos corp pty ltd "
    r"plc rt bancorp bhd assn univ intl sys tel est ext sq jr sr bros ph\.d ed\.d blvd rd esq etc al seq bldg"
)
_STATES = "Az Ark Del Ill La Mass Miss Ore Pa Tex Wash"  # ordinary words in lower case
_BEFORE_NUMBERS = "ca fig figs prop no nos art pp op"
_SENTENCE_STARTS = (
    "A About After An As At But He Her Here However If In It Last Many More Mr. Ms. Now Once One Other Our She Since "
    "So Some Such That The Their Then There These They This We What When While Yet You"
)


def _any_of(words: str) -> str:
    return "|".join(sorted(words.split(), key=len, reverse=True))


_LETTER, _ALNUM, _APOSTROPHE, _ANY_APOSTROPHE = r"[\p{L}\p{M}\xad]", r"[\p{L}\p{M}\p{Nd}]", "['’]", "['’`‘‛]"
_WORD = rf"{_LETTER}[{_LETTER}\p{{Nd}}]*(?:[.!?]{_LETTER}[{_LETTER}\p{{Nd}}]*)*"
_PIECE = rf"(?:[dDoOlL]{_ANY_APOSTROPHE}{_ALNUM})?{_ALNUM}+"
_COMPOUND = rf"{_PIECE}(?:[-_‐‑]{_PIECE})*"
_DOTTED_COMPOUND = r"[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:[A-Za-z](?:\.[A-Za-z])+\.|[A-Za-z0-9]+))+"
_SLASHED = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_CLITIC, _NOT = rf"{_APOSTROPHE}(?i:[smd]|re|ve|ll)", rf"(?i:n{_ANY_APOSTROPHE}t)"
_NUMBER_FOLLOWS = "\0"  # put after a word that has a number after it. Like any control character, it is dropped.
_RULES = (
    r"(?i)(can)not|(gon|wan)na|(got)ta|(lem|gim)me|('t)(?:is|was)",
    r"</?[A-Za-z][-\w:.]*/?>|&(?:amp|quot|lt|gt|nbsp|[mn]dash|#\d+);",
    rf"({_WORD}){_CLITIC}",
    rf"([A-Za-z]*[A-MO-Za-mo-z]){_NOT}",
    _WORD,
    rf"(?i){_APOSTROPHE}(?:n{_APOSTROPHE}|em|till?|cause|[2-9]0s|\d\d\Z)|’n|'n\Z|[ldj]{_APOSTROPHE}",
    rf"(?i)(?:dunkin|somethin|ol){_APOSTROPHE}|c'mon|e'er|s'mores|ev'ry|li'l|nat'l|nor'easter|cont'd",
    rf"[A-HJ-XZn]{_ANY_APOSTROPHE}\p{{L}}{{2,}}|\p{{L}}+[aeiouyAEIOUY]{_ANY_APOSTROPHE}[aeiouA-Z]\p{{L}}*",
    rf"([yY]{_APOSTROPHE})\p{{L}}",
    r"""(?i)https?://[^"<>|()]+[^"<>|.!?(){},-]""",
    r"""(?i)(?:www\.(?:[-\w]+\.)+[a-z]{2,4}|(?:[a-z]+\.)+(?:com|net|org|edu))(?:/[^"<>|()]+[^"<>|.!?(){},-])?""",
    r"""[A-Za-z0-9][^"<>|(){}@]*@(?:[^"<>|(){}.]+\.)*[^"<>|(){}.]+|@[A-Za-z_]\w*""",
    rf"#{_LETTER}+",
    rf"({_CLITIC})(?:[^A-Za-z]|\Z)|(’(?i:[smd]|re|ve|ll))",
    rf"({_NOT})(?:[^A-Za-z]|\Z)",
    r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}",
    r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
    r"(?:\d{1,4}-)?\d{1,4}[/⁄]\d{1,4}",
    r"(?i:-(?:[lr][rcs]b)-|pro-|anti-|c\+\+|[cf]#)|[A-Z]*\$",
    rf"{_SLASHED}(?:/{_SLASHED}){{1,2}}",
    rf"((?:(?i:{_any_of(_FINAL_ABBREVIATIONS)})|{_any_of(_STATES)}|{_any_of(_STATES.upper())})\.).{{0,2}}",
    rf"(?i:{_any_of(_ABBREVIATIONS)})\.",
    r"[A-Za-z](?:\.[A-Za-z])*\.",
    rf"((?i:{_any_of(_BEFORE_NUMBERS)})\.)[\d{_NUMBER_FOLLOWS}]",
    *(rf"({word}\.)[,;:]" for word in (_WORD, _COMPOUND, _DOTTED_COMPOUND)),
    _DOTTED_COMPOUND,
    _COMPOUND,
    r"[A-Z]+(?:(?:&amp;|[+&])[A-Z]+)+",
    r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])(?:[^A-Za-z0-9]|\Z)|[-^x=~<>']_[-^x=~<>']",
    r"\.{3,}|-+|[?!]+|\*+|_+|#+|@+|<<|>>|''|``|(?s:.)",
)
_LONGEST = 200  # characters that a rule looks at, which keeps the time linear
_SPELLINGS = str.maketrans(
    {"(": "-lrb-", ")": "-rrb-", "’": "'", "\xad": ""}
    | {"£": "#", "€": "$", "¤": "$", "¢": "cents", "¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"}
)
_WHOLE_SPELLINGS = {"[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-", "&lt;": "<", "&gt;": ">"}
# The scorer means to drop brackets too, but looks for their names in upper case.
_DROPPED = (
    r"""['`]{1,2}|[.?!,:;"“”‘‛«»‹›…‐‑‒–—―]|-{1,4}|\.{3,}|&(?:quot|nbsp|[mn]dash);"""
    r"|[[\p{C}\U00010000-\U0010ffff]--\p{L}]|\p{Variation_Selector}+|"
)

# The only two rules that look past a space. An initial's stop may end a sentence; "No." is a word before a number.
_FINAL_STOP = re.compile(
    rf"\.(?<=(?<![\w.'’/-])[A-Za-z]\.)(?=\s*\Z|\s+(?:{_any_of(_SENTENCE_STARTS.replace('.', '[.]'))})(?!\S))"
)
_STOP_BEFORE_NUMBER = re.compile(
    r"\.(?=\s\d)(?i:" + "|".join(rf"(?<=\b{word}\.)" for word in _BEFORE_NUMBERS.split()) + ")"
)
_SHORTENED = frozenset(f"{_ABBREVIATIONS} {_FINAL_ABBREVIATIONS} {_STATES}".lower().split())
_FUSED = frozenset({"cannot", "gonna", "wanna", "gotta", "lemme", "gimme"})


@cache
def _rules() -> "list[regex.Pattern[str]]":
    return list(map(compiled, _RULES))


def _tokens(chunk: str) -> Iterator[Token]:
    """Of a text without whitespace."""
    start = 0
    while start < len(chunk):
        matches = filter(None, (rule.match(chunk, start, start + _LONGEST) for rule in _rules()))
        longest = max(matches, key=lambda match: match.end())
        end = longest.end(longest.lastindex or 0)
        found = chunk[start:end].lower()
        word = _WHOLE_SPELLINGS.get(found) or found.translate(_SPELLINGS).replace("&amp;", "&")
        if not compiled(_DROPPED).fullmatch(word):
            yield Token(word, start, end)
        start = end


def _is_plain(chunk: str) -> bool:
    return chunk.isalpha() and chunk.lower() not in _FUSED


class CaptionTokenizer(dict[str, str]):
    """From a text to its words with spaces between them. It remembers each piece between spaces that it has met.

    >>> CaptionTokenizer()("A man's T-shirt says \\"STOP\\", on St. Mary's Ave. (at 5:30).")
    "a man 's t-shirt says stop on st. mary 's ave. -lrb- at 5:30 -rrb-"
    """

    def __missing__(self, chunk: str) -> str:
        word = chunk[:-1] if chunk[-1] in ",." and len(chunk) > 2 and chunk.lower()[:-1] not in _SHORTENED else chunk
        words = word.lower() if _is_plain(word) else " ".join(token.text for token in _tokens(chunk))
        self[chunk] = words
        return words

    def __call__(self, text: str) -> str:
        text = _STOP_BEFORE_NUMBER.sub("." + _NUMBER_FOLLOWS, _FINAL_STOP.sub(" ", text))
        return " ".join(filter(None, map(self.__getitem__, text.split())))


def locate_words(text: str) -> list[Token]:
    """The words, with their places in `text`."""
    text = _FINAL_STOP.sub(" ", text)
    kept = {found.start() for found in _STOP_BEFORE_NUMBER.finditer(text)}
    located = []
    for piece in re.finditer(r"\S+", text):
        chunk, start = piece[0], piece.start()
        tokens = _tokens(chunk + _NUMBER_FOLLOWS if piece.end() - 1 in kept else chunk)
        for token in [Token(chunk.lower(), 0, len(chunk))] if _is_plain(chunk) else tokens:
            located.append(Token(token.text, start + token.start, min(start + token.end, piece.end())))
    return located
