"""Split text into sentences at punctuation, by rule: no model and no download."""

import re

# Words whose full stop almost never ends a sentence.
_ABBREVIATIONS = frozenset(
    word
    for line in (
        "mr mrs ms dr prof st sr jr rev fr gen col lt sgt capt cpl maj adm gov sen rep pres hon mt ft",
        "vs cf al approx fig figs vol pp dept jan feb aug sept sep oct nov dec",
    )
    for word in line.split()
)
_CLOSERS = "\"'”’»)\\]"
_SPACED_STOP, _WIDE_STOP = ".!?…؟।", "。！？"


def _rest_of_run(stops: str) -> str:
    """What follows a first stop: more of them, and closers. Trying from every stop would take quadratic time."""
    return f"(?<=[{stops}])(?<![{stops}]{{2}})[{stops}]*+[{_CLOSERS}」』）]*+"


# It starts with one set of characters, which `re` finds several times faster than a choice between two.
_END = re.compile(
    rf"[{_SPACED_STOP}{_WIDE_STOP}](?:{_rest_of_run(_SPACED_STOP)}(?=\s+\S)|{_rest_of_run(_WIDE_STOP)}(?=\s*\S))"
)
_LAST_WORD = re.compile(r"[\w.]*\Z")
_INITIALS = re.compile(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]|[^\W\d_]")  # J, U.S, e.g, Ph.D
_LONGEST_ABBREVIATION = 12


def _ends_sentence(text: str, end: re.Match[str]) -> bool:
    if end[0] != ".":
        return True
    before = text[max(end.start() - _LONGEST_ABBREVIATION, 0) : end.start()]
    word = found[0] if (found := _LAST_WORD.search(before)) else ""
    return word.lower() not in _ABBREVIATIONS and not _INITIALS.fullmatch(word)


def sentence_ends(text: str) -> list[int]:
    """The offsets at which a sentence ends and more text follows."""
    return [end.end() for end in _END.finditer(text) if _ends_sentence(text, end)]


def is_unsplit(text: str) -> bool:
    """Whether the text is a single line with several sentences."""
    return "\n" not in text.strip() and any(_ends_sentence(text, end) for end in _END.finditer(text))


def one_sentence_per_line(text: str) -> str:
    r"""
    >>> one_sentence_per_line("Dr. Ray paid $2.50. dogs bark! 好。对")
    'Dr. Ray paid $2.50.\n dogs bark!\n 好。\n对'
    """
    ends = sentence_ends(text)
    return "\n".join(text[start:stop] for start, stop in zip([0, *ends], [*ends, len(text)], strict=True))
