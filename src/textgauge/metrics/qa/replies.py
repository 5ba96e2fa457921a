"""Which choice a model's free text makes."""

import re
from typing import NamedTuple

from textgauge.text.offsets import Span

# A base model often goes on to ask and answer a question of its own.
_NEXT_QUESTION = re.compile(r"\n[ \t]*(?:Question|Q)[ \t]*\d*[ \t]*:")
_MARKUP = r"(?:[ \t\n*_`\"'“”‘’$:：]|\\(?:boxed|text(?:bf)?|mathrm|mathbf)\{|\\[(\[]){0,40}"
_LETTER = (
    r"(?:[(\[（][ *]*(?P<enclosed>[A-Za-z])[ *]*[)\]）]"
    # Neither the words "A" and "I", nor the start of a word, a name or a formula.
    r"|(?![AI][ ]+(?!(?:because|since|as|and|or|is)\b)[a-z])(?P<bare>[A-Z])(?![^\W_]|['’./^_(-]\w| ?(?:[=+>^]|<(?!/)))"
    r"|(?P<small>[a-z])(?=[.)*]*[ \t]*(?:\n|\Z)))"
)
_NOUN = r"(?i:option|choice|letter)"
_VERB = r"(?i:is|would be|should be|must be|will be)"
_STATEMENTS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:(?i:(?<!incorrect )(?<!wrong )\banswer|\b(?:correct|best|right) {_NOUN})[*_\"']*"
        rf"(?: to (?:this|the) question)?"
        rf"(?:[ ]+{_VERB}|[ ]*[:：=])(?i:,? (?:therefore|thus|then|clearly|probably|(?:most )?likely),?)?"
        rf"|<answer>|(?=\\boxed\{{)|答案[是为:：]|\bI(?: would|'d| will|'ll)? (?:choose|pick|select|go with))"
        rf"{_MARKUP}(?:{_NOUN}{_MARKUP})?{_LETTER}",
        rf"(?<![\w'’]){_LETTER}[*_]* is (?:the )?(?:correct|right\b(?= answer|\.)|best (?:answer|{_NOUN})|answer)",
    )
]
# Without a statement: the reply is the letter, starts with it as a label, or has it alone on its last line.
_ALONE = re.compile(rf"{_MARKUP}(?:{_NOUN}{_MARKUP})?[(\[]?(?P<bare>[A-Za-z])[\s)\]}}.:*_`\"'”’$]*\Z")
_LEADING = re.compile(
    rf"{_MARKUP}(?:{_NOUN}{_MARKUP})?"
    r"(?:\((?P<enclosed>[A-Za-z])\)|(?P<bare>[A-Z])\**(?:[):]|\.(?!\w)| [-–—] |[ \t]*\n))"
)
_LISTED = re.compile(r"^\W{0,3}[A-Z][.):] ", re.MULTILINE)
_ALTERNATIVE = re.compile(r"[*_]* ?(?:or|and|,|/|&) ?\(?[A-HJ-Z]\)?(?:[,.]|[ \t]*(?:\n|\Z))")


class Choice(NamedTuple):
    number: int  # A is 0
    span: Span


def stated_choices(reply: str) -> list[Choice]:
    """The choices that a reply states, in order. The last is its answer.

    >>> stated_choices("A bird is no mammal, so the answer is (C).")
    [Choice(number=2, span=Span(start=39, end=40))]
    >>> stated_choices("The answer is A or B."), stated_choices("Answer: I do not know")
    ([], [])
    """
    start = reply.rfind("</think>") + len("</think>") if "</think>" in reply else 0
    if "<think>" in reply[start:]:  # cut off while still thinking
        return []
    following = _NEXT_QUESTION.search(reply, len(reply) - len(reply[start:].lstrip()))
    end = following.start() if following else len(reply)
    for pattern in _STATEMENTS:
        if statements := list(pattern.finditer(reply, start, end)):
            return [] if _ALTERNATIVE.match(reply, statements[-1].end(), end) else list(map(_choice, statements))
    end = start + len(reply[start:end].rstrip())
    found = _ALONE.match(reply, max(reply.rfind("\n", start, end) + 1, start), end)
    if found is None and len(_LISTED.findall(reply, start, end)) < 2:  # not a reply that repeats the options
        found = _LEADING.match(reply, start, end)
    return [_choice(found)] if found and not _ALTERNATIVE.match(reply, found.end(), end) else []


def _choice(found: re.Match[str]) -> Choice:
    group = next(name for name, letter in found.groupdict().items() if letter)
    return Choice(ord(found[group].upper()) - ord("A"), Span(*found.span(group)))
