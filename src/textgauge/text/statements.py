"""Split a response into the statements that it makes, by rule. The rules for what is no statement know English."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from textgauge.text.offsets import Span
from textgauge.text.sentences import sentence_ends


class Statement(NamedTuple):
    span: Span  # in the response
    words: str  # its own, without markup, citations or "according to the passage"
    text: str  # the same made to stand alone: with its question, its list's lead-in, or a subject for its pronoun


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Where sentences start and end.

_LINE = re.compile(r"[^\n]+(?:(?<=[\w,])\n(?=[a-z]+\b(?![.)]))[^\n]+)*")  # with those that continue it in lower case
_MARKER = re.compile(r"\s*(?:(?:[-*+•>]|#{1,6}|\(?(?:\d{1,2}|[a-z])[.)]|\**Step \d+[:.]\**)\s+|•)*")
_FENCE = re.compile(r"(?:```|~~~)\w*")
_END_AFTER_CITATION = re.compile(r"[.!?](?:\[[^\[\]]{1,20}\]){1,9}(?=\s+\S)")
_NO_END = re.compile(r"(?:\b(?i:inc|ltd|co|corp|bros|no|oz|lbs?|etc|tbsp|tsp|min)\.|[?!][\"”]) [a-z\d(]\Z")
_LONGEST = 500  # characters; a model overlooks one wrong detail in more
_BREAKS = (  # the strongest first
    re.compile(r"(?<=[a-z]{2}[.!?])(?=[A-Z])|(?<=;)\s+|(?<=；)"),
    re.compile(r"(?<=[,:])\s+|(?<=[，、])"),
    re.compile(r"\s+"),
)

# Words that add nothing to a statement.

_NUMBERS = r"(?: ?#?\d+(?:(?:,? and |, | & )(?:passage )?\d+){0,9})"
_SOURCE = (
    r"(?:(?:the|these|this|those) )?(?:(?:given|provided|above|retrieved|available|supplied|first|second|third) )?"
    r"(?:passage|context|document|article|text|source|excerpt|information|news(?: article)?)s?"
    rf"{_NUMBERS}?(?: (?:provided|given|above))?"
)
_MARKUP = re.compile(r"\*\*|__|`+|(?<=\])\(https?://[^)\s]*\)")
_CITATION = _any_of(
    rf" ?\( ?(?:(?:see|from|in|source:|ref:|as (?:\w+ )?in|according to) )?{_SOURCE}(?:, step \d+)? ?\)",
    r" ?\[\^?(?:[a-z]{1,10}[ _:-]?)?\d{1,3}(?:[,;-] ?[a-z]{0,10}\d{1,3}){0,9}\]",
    r" ?\[[\w.:#-]{1,40}\](?=[.!\[]|$)",
    r" ?【[^】]{0,40}】",
)
_ATTRIBUTION = _any_of(
    r"(?:, )?\b(?:based (?:solely |only )?on|according to|as (?:per|\w+ed in)) (?:the information (?:\w+ )?in )?"
    rf"{_SOURCE}(?:,|(?=[.:]|$))"
)
_OPENING = _any_of(
    r"(?:sure|certainly|of course|yes|no|however|therefore|additionally|also|overall|finally|furthermore)[,!] ",
    r"(?:moreover|so|thus|unfortunately|alternatively|meanwhile|in (?:summary|conclusion|addition)), ",
    r"(?:(?:i'm |i am )?sorry|i apologi[sz]e|as an ai(?: language model| assistant)?), (?:but )?",
    rf"(?:answer|note|summary|passage{_NUMBERS}): ",
    r"here(?:'s| is| are) (?:a|the|my) (?:\w+ )?(?:summary|answer)\b[^:]{0,80}: ",
    r"(?:(?:please )?note|it(?: is|'s) (?:\w+ to note|worth \w+ing)|it (?:seems|appears)|we can (?:see|infer)) that ",
    rf"{_SOURCE} (?:also |further )?(?:state|say|mention|note|explain|suggest|indicate|report|add)s? that ",
    rf"{_SOURCE} (?:also |further )?(?:discusses|describes|highlights|mentions|reports on) ",
)

# Sentences that are no statement.

_TELL = "(?:answer|help|assist|find|provide|say|tell|determine|give|share|comply|confirm)"
_DECLINES = _any_of(
    rf"(?:i(?: am|'m| was) |we are )?(?:afraid i(?: am|'m) )?(?:unable|not able) to {_TELL}\b",
    r"i(?:'m afraid i)? (?:really )?(?:do not|don't|cannot|can't|can not|could not|couldn't|did not|didn't|won't) "
    rf"(?:\w+ly )?(?:{_TELL}|know|have|see|do|be able)\b",
    r"i(?: am|'m) not (?:sure|certain)|i have no (?:idea|information)",
    r"(?:it is|it's) (?:not possible|impossible) to (?:answer|determine|say|tell|provide)",
    r"(?:the|this|your|that) (?:question|answer) (?:cannot|can't) be (?:answered|determined|found)",
    r"(?:there is |there's )?(?:no|not enough|insufficient) (?:\w+ )?(?:information|mention|answer)"
    r"(?:\W*$| (?:is |was )?(?:about|on|of|in|to|regarding|provided|available|given|found)\b)",
    rf"{_SOURCE} (?:do not|does not|don't|doesn't) (?:\w+ly )?"
    r"(?:provide|mention|contain|say|specify|state|include|give|offer|address|discuss|explain|cover|answer|have)",
    rf"(?:none|neither) of {_SOURCE} ",
    r"(?:it|they) (?:do|does) not (?:provide|mention|contain|specify) (?:\w+ ){0,2}(?:information|instructions)",
    rf"[^,;]{{0,80}} (?:not|no)(?: \w+){{0,3}} (?:mentioned|provided|specified|stated|found|given) in {_SOURCE}\W*$",
)
_NEXT_CLAUSE = _any_of(r"(?:,? but|;|, (?:although|though|however,?|and)|,? because) ")
_COURTESY = _any_of(
    r"sure(?: thing)?|certainly|of course|okay|ok|hello|hi(?: there)?|(?:good|great) question|you're welcome",
    r"(?:thanks|thank you|(?:i'm |i am )?sorry|i apologi[sz]e)(?: (?:for|about) \w+(?: \w+){0,3})?",
    r"good luck|enjoy|(?:i )?hope (?:this|that) (?:\w+ )?helps(?: you)?",
    r"(?:(?:i'd be |i'm )?(?:happy|glad) to|i can) help(?: you)?(?: with that)?",
    r"(?:if you have (?:any )?(?:\w+ )?questions, )?(?:please )?(?:let me know|feel free to ask)\b\D*",
    rf"answer|summary|{_SOURCE}",
)
_ANNOUNCES = _any_of(r"here(?:'s| is| are)\b|below (?:is|are)\b|the answer to\b")
_POINTS_AHEAD = _any_of(r"[^\d,]*(?:,[^\d,]*)?\b(?:follow(?:s|ing)?|these|steps)\b[^\d,]*")
_YES_OR_NO = _any_of(r"(?:yes|no)\W*")

# What makes a statement stand alone.

_FRAGMENT = 4  # words; so few say nothing without their question or lead-in
_TABLE_RULE = re.compile(r"[ \t\r]*\n[ \t]*\|?[ :]*-{2,}")
_PRONOUN = re.compile(
    r"(He|She|It|They) (?!(?:is|was|may be|can be|would be) (?:\w+ ){1,2}(?:to|that|whether|if|how)\b|takes )"
)
_SUBJECT = re.compile(
    r"((?:The (?:[\w-]+ ){1,3}?)|(?:[A-Z][\w-]* ){1,3})"
    r"(?:is|was|has|had|are|were|have|will|can|costs?|includes?|offers?|[a-z]{3,}ed) "
)
_NO_SUBJECT = re.compile(r"(?:He|She|It|They|This|That|These|Those|There|We|You|I|Some|Many|Others|Both)\b")
_ANOTHER_PERSON = re.compile(r"(?<!\bof)(?<!\bin)(?<!\bat)(?<!\bthe)(?<!\bfrom)(?<=[a-z,]) [A-Z][a-z]")


def sentence_spans(text: str) -> Iterator[Span]:
    """Every sentence, list item and heading with a letter or a digit, without its bullet. A very long one is cut up."""
    for line in _LINE.finditer(text):
        marker = _MARKER.match(line[0])
        start = line.start() + (marker.end() if marker else 0)
        ends = [start + end for end in _ends(text[start : line.end()])]
        for left, right in zip([start, *ends], [*ends, line.end()], strict=True):
            sentence = text[left:right]
            if any(map(str.isalnum, sentence)) and not _FENCE.fullmatch(sentence.strip()):
                yield from _in_parts(text, right - len(sentence.lstrip()), left + len(sentence.rstrip()))


def _ends(line: str) -> list[int]:
    ends = {end for end in sentence_ends(line) if not _NO_END.search(line, max(end - 6, 0), end + 2)}
    return sorted(ends.union(found.end() for found in _END_AFTER_CITATION.finditer(line)))


def _in_parts(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > _LONGEST:
        low, high = start + _LONGEST // 4, min(start + _LONGEST, end - _LONGEST // 8)
        found = (list(pattern.finditer(text, low, high)) for pattern in _BREAKS)
        cut = next((breaks[-1].span() for breaks in found if breaks), (high, high))
        yield Span(start, cut[0])
        start = cut[1]
    yield Span(start, end)


def statements_in(response: str, question: str | None = None) -> list[Statement]:
    """Every sentence but questions, courtesies, refusals, short headings and announcements such as "Here is how:".

    >>> reply = "Sure! The Basic plan costs $5 [1]. It includes:\\n- email\\nI don't know the limit, but it is high."
    >>> [statement.text for statement in statements_in(reply)]
    ['The Basic plan costs $5.', 'The Basic plan includes: email', 'it is high.']
    """
    asserted = [_asserted(response, sentence) for sentence in sentence_spans(response)]
    asserted = [(span, words) for span, words in asserted if words]
    statements: list[Statement] = []
    lead_in, columns = "", list[str]()
    for span, words in asserted:
        marker = response[response.rfind("\n", 0, span.start) + 1 : span.start].strip()
        is_last, is_short = span == asserted[-1][0], len(words.split()) <= _FRAGMENT and len(words) < _LONGEST // 10
        text = _with_subject(words, statements[-1].text) if statements else words
        if words.startswith("|"):
            cells = [cell.strip() for cell in words.strip("|").split("|")]
            if _TABLE_RULE.match(response, span.end):
                columns = cells
                continue
            if len(cells) == len(columns):
                text = ", ".join(f"{column}: {cell}" for column, cell in zip(columns, cells, strict=True))
        elif words.endswith(":") or (_is_heading(marker, response[span.start : span.end]) and not is_last):
            lead_in = "" if _ANNOUNCES.match(words) else f"{text.rstrip(':')}:"
            if not lead_in or _POINTS_AHEAD.fullmatch(words) or (is_short and not re.search(r"\d", words)):
                continue
        elif _YES_OR_NO.fullmatch(words) and len(asserted) > 1:
            continue  # the sentences beside it say what it means
        elif is_short and lead_in and marker and not words.endswith("."):
            text = f"{lead_in} {words}"
        elif is_short and question and len(asserted) == 1 and len(question) <= _LONGEST:
            text = f"{' '.join(question.split())} {words}"
            words = "" if _YES_OR_NO.fullmatch(words) else words  # it says nothing that the question does not
        statements.append(Statement(span, words, text))
    return statements


def _is_heading(marker: str, sentence: str) -> bool:
    return marker.startswith("#") or (not marker and re.fullmatch(r"\*\*[^*.]+\*\*", sentence) is not None)


def _asserted(response: str, sentence: Span) -> tuple[Span, str]:
    """The part of a sentence that asserts something, and its words. They are empty if no part does."""
    start, end = sentence
    words = _plain(response[start:end])
    if not any(map(str.isalnum, words)) or words.endswith(("?", "？")) or _COURTESY.fullmatch(words.rstrip(".!:")):
        return sentence, ""
    if not _DECLINES.match(words):
        return sentence, words
    for joint in _NEXT_CLAUSE.finditer(response, start, end):
        if _DECLINES.match(_plain(response[start : joint.start()])):
            return _asserted(response, Span(joint.end(), end))
    return sentence, ""


def _plain(sentence: str) -> str:
    text = " ".join(_MARKUP.sub("", sentence).replace("’", "'").split())
    text = _ATTRIBUTION.sub("", _CITATION.sub("", text)).strip()
    while opening := _OPENING.match(text):
        text = text[opening.end() :].lstrip()
    return text


def _with_subject(words: str, before: str) -> str:
    """Replace a leading pronoun by the subject of the statement before, where that is plain to see."""
    pronoun, subject = _PRONOUN.match(words), _SUBJECT.match(before)
    if pronoun is None or subject is None or _NO_SUBJECT.match(before):
        return words
    name = subject[1].strip()
    if pronoun[1] in ("He", "She"):
        fits = not name.startswith("The ") and not _ANOTHER_PERSON.search(before, subject.end() - 2)
    else:
        fits = name.endswith("s") == (pronoun[1] == "They")
    return f"{name} {words[pronoun.end() :]}" if fits else words
