"""Which number a reply or a worked solution gives as its final answer. It is often not the last number."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from textgauge.text.answers.choices import ANSWER_IS, ANSWER_WORD, HEDGE_BEFORE, NEXT_QUESTION
from textgauge.text.answers.numbers import Number, numbers_in
from textgauge.text.offsets import Span

_LONGEST_CLAUSE = 400
_LOOK = 60
_MARKER = re.compile(
    r"(?P<label>(?<!#)####(?!#)|(?<![^\n])A:)|(?P<box>\\(?:boxed|fbox) ?\{)|(?P<tag><answer>)"
    r"|(?i:\banswer (?:to|for) [^\n]{1,80}? is\b|\bfinal answer(?= \W{0,3}\d))"
    rf"|(?i:(?:{ANSWER_WORD})[*_\"']{{0,4}}{ANSWER_IS}"
    rf"|(?<![^\n])[#* ]{{0,9}}(?:final )?(?:{ANSWER_WORD})[* ]{{0,4}}(?=\n))"
)
_LEAD_IN = re.compile(r"(?:[\s:：]|\*\*(?=[\s:])|\$\$|\\\[)*+")
_STARTS_WITH_NUMBER = re.compile(r"(?:[\s*_`\"'(~≈+−$€£¥₹-]|\\[($]|(?i:about|approximately|exactly) )*+\.?\d")
_WORDS_FIRST = re.compile(r"(?:[^\W\d]+ ){2}[^*]*\Z")
_NUMBERED_HEADING = re.compile(r"\**\d+[.):]\**[ \t]+\**[^\W\d]")
_CLAUSE_END = re.compile(
    r"\n|</|(?<!\bRs)(?<!approx)[.!](?=[*_\"')$]{0,4}(?:\s|\Z))|[。；]|(?<!\\); |,? (?:because|since|as|which|not) "
)
_SENTENCE = re.compile(r"\n|(?<=[.!])\s|(?<=[.!]\*\*)\s|(?<=。)")
_FINISHED = re.compile(r"(?:[.!。]|\*\*|\$|\\[)\]])[*)\s☀-➿\ufe0f\U0001f300-\U0001faff]*\Z")
_CONCLUDES = re.compile(r"(?i)\b(?:therefore|thus|hence|so|in total|altogether)\b|所以|因此")
_BOLD = re.compile(r"\*\*([^*\n\d]*+\d[^*\n]*+)\*\*")
_ALTERNATIVE = re.compile(r"(?i)\b(?:or|and|to|maybe|perhaps|possibly)\b\D{0,12}\d|\d[*$]*, \D{0,3}\d|\?")
_HEDGED = re.compile(r"(?i)\b(?:or|maybe|perhaps|possibly)\b\D{0,12}\d|\d[*$]* (?:and|to) [*$]*\d|\?")
_CALCULATION = re.compile(r"\d ?[-+*/×x÷] ?\$?\d")
# The 3 of "18 dollars for the 3 shirts" or of "18 (3 each)" says when, for what or how, and not how many.
_CIRCUMSTANCE = re.compile(
    r"(?i)(?<=[\w.%] )\([^()]*\)|, which .*"
    r"|\b(?:in|for|after|over|during|per|on|from|across|among|to make)(?: the| all| these| those| each)* \$?\d[\d,.]*+"
)
_STEP = re.compile(r"(?im)^[#*_ -]*+step \d+\b")
_LIST_NUMBER = re.compile(r"(?m)^[#* ]*+\d{1,2}[.)](?=\**+ ++\S)")
_BARE_FIRST_LINE = re.compile(r"\s*+[*$]*+-?\d[\d,.]*+[*%$.]*+ *+\n\s*+[*#]*+ ?[^\W\d]")
_REMARK = re.compile(
    r"(?i)(?:(?<=\n)|(?<=[.!] )|(?<=[.!]\*\* ))[*_(]*+"
    r"(?:note\b|let me know|feel free|would you like|if you (?:want|need|have)"
    r"|(?:I )?hope\b|I (?:have )?(?:double-)?(?:checked|verified)|(?:to )?(?:double-)?(?:check|verify)\**[:,]).*"
)
_DENIED = re.compile(r"(?i)(?:\bnot|n't(?: be)?) \W{0,4}\d")
_JOINS_BOXES = re.compile(r"\}(?:[\s$,]|\\[()]|\\quad|\\text\{|\}|\bor\b|\band\b)*\Z")
_BRACE = re.compile(r"\\.|[{}]")
_ANNOTATION = re.compile(r"<<[^<>\n]*>>")  # GSM8K's calls of a calculator


class FinalNumber(NamedTuple):
    number: Number  # its value can be read
    span: Span  # of the words that give it


class _Statement(NamedTuple):
    numbers: list[Number]
    span: Span
    is_loose: bool = (
        False  # as "The answer is right for all 7 days", which yields to any other statement or later conclusion
    )


def final_number(text: str) -> FinalNumber | None:
    r"""The last answer that the text marks or states. Failing that, its only number, or that of its conclusion.

    >>> texts = "9 * 2 = 18\n#### 18", r"\boxed{18}, after 3 steps", "The answer is 18. Check: 18 / 2 = 9", "3 or 4"
    >>> [found and found.number.text for found in map(final_number, texts)]
    ['18', '18', '18', None]
    """
    # A base model often goes on to ask and answer a question of its own.
    own = text[: question.start()] if (question := NEXT_QUESTION.search(text)) else text
    for part in dict.fromkeys((own, text)):
        statement = _last_statement(part)
        if statement is None or statement.is_loose:
            found = _unmarked(part, only_conclusion=statement is not None)
            if found and (statement is None or found.span.start >= statement.span.end):
                return found
        if statement:
            return _single(statement.numbers, statement.span)
    return None


def _last_statement(text: str) -> _Statement | None:
    loose = None
    for statement in _statements(text):
        if not statement.is_loose:
            return statement
        loose = loose or statement
    return loose


def _statements(text: str) -> Iterator[_Statement]:
    """What each marker gives, from the last one back. Most texts have one on their last line."""
    last_line = text.rstrip().rfind("\n") + 1
    for start, end in ((last_line, len(text)), (0, last_line)):
        markers = list(_MARKER.finditer(text, start, end))
        for at in reversed(range(len(markers))):
            span, numbers = _marked(text, markers[at])
            if markers[at]["box"] and at and markers[at - 1]["box"]:
                earlier, more = _marked(text, markers[at - 1])
                if _JOINS_BOXES.match(text[earlier.end : markers[at].start()]):
                    numbers = more + numbers
            if numbers or (markers[at]["box"] and span.end > span.start):
                is_loose = not markers[at].lastgroup and _WORDS_FIRST.match(text, *span)
                yield _Statement(numbers, span, bool(is_loose))


def _marked(text: str, marker: re.Match[str]) -> tuple[Span, list[Number]]:
    """No numbers where the marker turns out to be a heading, a guess or a remark."""
    if marker["box"]:
        span = Span(marker.end(), _closing_brace(text, marker.end()))
        return span, numbers_in(_result(text[span.start : span.end]))
    lead_in = _LEAD_IN.match(text, marker.end())
    assert lead_in is not None
    start = lead_in.end()
    end = _CLAUSE_END.search(text, start, start + _LONGEST_CLAUSE + 2)
    span = Span(start, end.start() if end else min(len(text), start + _LONGEST_CLAUSE + 1))
    clause = text[span.start : span.end]
    if marker["label"]:
        is_numeric = _STARTS_WITH_NUMBER.match(clause) or clause.startswith(("\\", "$"))
        is_answer = bool(is_numeric) and not _NUMBERED_HEADING.match(text, start)
    else:
        before = text[max(marker.start() - _LOOK, 0) : marker.start()]
        is_answer = bool(marker["tag"]) or not HEDGE_BEFORE.search(before)
    return span, _numbers_meant(clause) if is_answer and len(clause) <= _LONGEST_CLAUSE else []


def _closing_brace(text: str, start: int) -> int:
    """`start` itself for a box that is never closed."""
    depth = 1
    for brace in _BRACE.finditer(text, start, start + _LONGEST_CLAUSE):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.start()
    return start


def _result(clause: str) -> str:
    """Of a calculation, what follows its last equals sign. In "x = 3 or x = 4" there is no single result."""
    clause = _ANNOTATION.sub("", clause)
    if "=" not in clause or (_ALTERNATIVE if clause.count("=") > 1 else _HEDGED).search(clause):
        return clause
    return clause.rpartition("=")[2] or clause


def _numbers_meant(clause: str) -> list[Number]:
    """Of several numbers, the one in bold, that leads or that is no circumstance, unless they are alternatives."""
    if clause.isdigit():  # most are
        return numbers_in(clause)
    if _DENIED.search(clause):
        return []
    result = _result(clause)
    numbers = numbers_in(result)
    if len(numbers) < 2 or _HEDGED.search(result):
        return numbers
    if bold := _BOLD.findall(result):
        numbers = numbers_in(result := "; ".join(bold))
        if len(bold) > 1:
            return numbers
    is_one_of_several = _ALTERNATIVE.search(result) and ("=" not in clause or "=" in result)
    has_two_units = re.search(r"\d (?:hours?|feet|foot|years?) \d", result)
    if _STARTS_WITH_NUMBER.match(result) and not (is_one_of_several or has_two_units):
        return numbers[:1]
    rest = [number for number in numbers_in(_CIRCUMSTANCE.sub(";", result)) if number in numbers]
    return rest if len(rest) == 1 else numbers


def _single(numbers: list[Number], span: Span) -> FinalNumber | None:
    if not numbers or numbers[0].value is None or any(other.value != numbers[0].value for other in numbers[1:]):
        return None
    return FinalNumber(numbers[0], span)


def _unmarked(text: str, *, only_conclusion: bool) -> FinalNumber | None:
    """A text that was cut off has no conclusion. With `only_conclusion`, a number that merely comes last is none."""
    text = _without_asides(text)
    sentences = list(_sentences_with_numbers(text))
    if not sentences:
        return None
    span, last = sentences[-1], text[slice(*sentences[-1])]
    if _DENIED.search(last):
        return None
    if len(sentences) == 1 and (only := _single(numbers_in(last), span)):
        return only
    is_last_line = text[span.end :].strip() == "" and text[: span.start].rstrip(" ").endswith("\n")
    if is_last_line and not re.search(r"[^\W\d]{2}|=", last):
        return _single(numbers_in(last), span)
    if len(sentences) == 1 and "=" in last and not re.search(r"[^\W\d]{2}", text):
        return _single(_numbers_meant(last), span)
    if not _FINISHED.search(text.rstrip()[-_LOOK:]):
        return None
    if _BOLD.search(last):
        return _single(_numbers_meant(last), span)
    if restated := _restated(text, span):
        return restated
    if not _CONCLUDES.search(last):
        if only_conclusion:
            return None
        span = _answering_sentence(text, sentences)
    return _single(_numbers_meant(text[span.start : span.end]), span)


def _without_asides(text: str) -> str:
    """With spaces in place of the steps' numbers and of closing remarks, so that places stay as they are."""

    def blank(found: re.Match[str]) -> str:
        return " " * len(found[0])

    text = _STEP.sub(blank, text)
    if len(_LIST_NUMBER.findall(text)) > 1:  # one alone may be the answer, as in "18. She sells the rest."
        text = _LIST_NUMBER.sub(blank, text)
    first = re.search(r"\d", text)
    remarks = _REMARK.finditer(text, first.end()) if first else ()
    for remark in reversed(list(remarks)):
        if re.search(r"\d", text[remark.end() :]) or _CONCLUDES.search(remark[0]) or _BOLD.search(remark[0]):
            break
        text = text[: remark.start()]
    return text


def _restated(text: str, span: Span) -> FinalNumber | None:
    """The number in this sentence that says again what was worked out just before it."""
    sentence = text[span.start : span.end]
    _, equals, worked_out = _ANNOTATION.sub("", text[: span.start]).rpartition("=")
    if not equals or "=" in sentence or _HEDGED.search(sentence):
        return None
    results = [number.value for number in numbers_in(worked_out[:_LOOK])[:1]]
    numbers = numbers_in(sentence)
    if len(numbers) > 1 and len(meant := _numbers_meant(sentence)) == 1:
        numbers = meant
    elif len(numbers) > 1 and _CALCULATION.search(sentence):  # the earlier result is only an operand
        return None
    return _single([number for number in numbers if number.value in results], span)


def _answering_sentence(text: str, sentences: list[Span]) -> Span:
    """A number that stands alone before its explanation, or the only one in bold. Otherwise the last."""
    if _BARE_FIRST_LINE.match(text):
        return sentences[0]
    bold = [span for span in sentences if _BOLD.search(text, *span)]
    if len(bold) == 1 and "=" not in text[bold[0].end :]:
        return bold[0]
    return sentences[-1]


def _sentences_with_numbers(text: str) -> Iterator[Span]:
    start = 0
    for end in [*_SENTENCE.finditer(text), None]:
        stop = end.start() if end else len(text)
        if re.search(r"[\d¼-¾⅐-⅞π]|\\pi", text[start:stop]):
            yield Span(start, stop)
        start = end.end() if end else stop
