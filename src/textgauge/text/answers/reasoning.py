"""Part a model's reasoning from its answer.

A marker counts only where a model would put it. In code, in quotes or in mid-sentence it is being talked about.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

from textgauge.text.offsets import Span

Reasoning: TypeAlias = Literal["drop", "score"]  # the values of the option, wherever there is one

_TRAINED = r"(?:\w{1,8}:)?think(?:ing)?"  # the tags that models are trained on, as in <think> and <mm:think>
_PROMPTED = "thought|reasoning|reflection|scratchpad"  # tags that prompts ask for, and that documents have too
_ASSISTANT = r"(?:<\|start\|>assistant\s?)?"
_OPENS = (
    rf"(?i:<(?:{_TRAINED}|{_PROMPTED}) ?>|\[think\])|◁think▷"
    rf"|{_ASSISTANT}<\|channel\|>(?:analysis|commentary)[^<\n]{{0,80}}(?:<\|constrain\|>\w{{1,20}})?<\|message\|>"
)
_CLOSES = (
    rf"(?i:</(?:{_TRAINED}|{_PROMPTED}) ?>|\[/think\])|◁/think▷|assistantfinal"
    rf"|(?:<\|end\|>\s?)?{_ASSISTANT}<\|channel\|>final ?(?:<\|constrain\|>\w{{1,20}})?<\|message\|>"
)
_IN_EVERY_MARKER = ("think", *_PROMPTED.split("|"), "<|channel|>", "assistantfinal")  # one of these, at least
# The look ahead spares trying every marker at every character.
_MARKER = rf"(?=[<\[◁a])(?:(?P<opens>{_OPENS})|(?P<closes>{_CLOSES}))"
_CODE = r"(?<!`)(?P<fence>`{3,9}+|~~~)(?:[\w+-]{0,20}[ \r]?\n(?s:.*?)|.{1,200}?)(?P=fence)|`[^`\n]{1,200}+`"
_JSON_STRING = r'(?<=["\]}\w]["\]}\w][:,]) ?"(?:[^"\\\n]|\\.)*+"(?=\s{0,20}[,}\]])|(?<=\[)"(?:[^"\\\n]|\\.)*+"(?=[,\]])'
_MARKER_OR_CODE = rf"{_MARKER}|{_CODE}|{_JSON_STRING}"
_IS_PROMPTED = rf"(?i)</?(?:{_PROMPTED})"
# gpt-oss without its special tokens: "analysisThe user asks…assistantfinalLima".
_BARE_CHANNEL = r"[ \t\r\n]*analysis(?=(?:[A-Z][a-z'’]*[,:.]? [\w\"“]|[\u0400-\ud7ff]))"
_BARE_CHANNEL_THAT_ENDS = r"[ \t\r\n]*analysis"
_TEXT = r"\S"
_END_TOKEN = r"<\|(?:return|end)\|>\s*\Z"

_LOOK = 40  # characters on either side of a marker that tell how it is used
_QUOTES = ("`", "'", '"', "“", "‘", "«", "「", "(")
_END_QUOTES = ("`", "'", '"', "”", "’", "»", "」", ")")
_MID_SENTENCE = r"[\w,;:] \Z"
_SENTENCE_GOES_ON = r" [a-z(]|[.,;:!?)](?!\w)|\s*\Z"
_NAMED_AS_A_TAG = (
    r" (?:(?:is (?:an?|the|\w+'s) (?:\w+ ){0,2})?(?:tag|token|block|marker)s?|opens|starts|marks|is used)\b"
    r"| (?:and|or) [<\[◁]/"
)
_NEW_LINE = re.compile(r"[^:\s]\s*\n {0,3}\Z")  # after a colon, a line shows what was announced
_INDENTED = r"\n(?: {4,}|\t+)\Z"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use: most runs meet no marker, and compiling these would take a tenth of their start-up."""
    return re.compile(pattern)


class Parted(NamedTuple):
    """A reply in two parts. Without reasoning, `answer` is the reply as it stands."""

    answer: str
    reasoning: str | None = None
    finished: bool = True  # false if the reasoning never ends; the answer is then empty

    @property
    def is_all_reasoning(self) -> bool:
        return self.reasoning is not None and not self.answer


class Block(NamedTuple):
    """One span of reasoning."""

    outer: Span  # with its markers
    inner: Span
    finished: bool = True


def may_hold_reasoning(text: str) -> bool:
    """False for nearly every text without reasoning, at a small share of the cost of scoring it."""
    if ("<" in text or "[" in text or "◁" in text or "assistantfinal" in text) and has_marker(text):
        return True
    return text[:1] in "a \t\r\n" and "analysis" in text and _compiled(_BARE_CHANNEL).match(text) is not None


def has_marker(text: str) -> bool:
    """Whether a marker stands anywhere in the text, used or mentioned."""
    lowered = text.lower()
    return any(part in lowered for part in _IN_EVERY_MARKER) and _compiled(_MARKER).search(text) is not None


def part_reasoning(reply: str, references: Iterable[str] = ()) -> Parted:
    """The answer and the reasoning. A reply stays whole if a reference shows that the markers belong to the answer.

    >>> part_reasoning("<think>Is it Lima? No.</think>Cusco")
    Parted(answer='Cusco', reasoning='Is it Lima? No.', finished=True)
    >>> part_reasoning("<think>Is it Lima?").finished, part_reasoning("Close <think> with </think> first.").reasoning
    (False, None)
    """
    blocks = reasoning_blocks(reply)
    if not blocks or any(_shows_markers(reference, blocks) for reference in references):
        return Parted(reply)
    reasoning = "\n\n".join(filter(None, (reply[slice(*block.inner)].strip() for block in blocks)))
    if not blocks[-1].finished:
        return Parted("", reasoning, finished=False)
    pieces = (reply[slice(*span)].strip() for span in answer_spans(reply, blocks))
    return Parted(_compiled(_END_TOKEN).sub("", "\n".join(filter(None, pieces))).rstrip(), reasoning)


def _shows_markers(reference: str, blocks: list[Block]) -> bool:
    """A mention in the reference excuses a closing marker that stands alone, but not an opened block."""
    if not may_hold_reasoning(reference):
        return False
    opened = any(block.outer.start < block.inner.start for block in blocks)
    return not opened or bool(reasoning_blocks(reference) or _compiled(_MARKER).match(reference.lstrip()))


def answer_spans(reply: str, blocks: list[Block]) -> list[Span]:
    """What lies around the blocks."""
    starts = [0, *(block.outer.end for block in blocks)]
    ends = [*(block.outer.start for block in blocks), len(reply)]
    return list(map(Span, starts, ends))


def reasoning_blocks(reply: str, *, every_pair: bool = False) -> list[Block]:
    """The reasoning in a reply, in order.

    `every_pair` is for a reader that loses nothing by passing over too much: any two markers then enclose reasoning.
    """
    return list(_blocks(reply, every_pair)) if may_hold_reasoning(reply) else []


def _blocks(reply: str, every_pair: bool) -> Iterator[Block]:
    position = 0
    if opener := _compiled(_BARE_CHANNEL_THAT_ENDS if "assistantfinal" in reply else _BARE_CHANNEL).match(reply):
        block = _block(reply, opener, _closer(reply, opener))
        yield block
        position = block.outer.end
    # Up to `answer_start` there is only reasoning. A chat template may hold the opening marker, so a closing one alone
    # ends reasoning too, unless it belongs to an opening one that was mentioned.
    answer_start = position or len(reply) - len(reply.lstrip().removeprefix("\ufeff"))
    last_end, mentioned = position, False
    closers: dict[str, re.Match[str] | None] = {}  # the next of each family, so that each is looked for once
    while marker := _compiled(_MARKER_OR_CODE).search(reply, position):
        position = marker.end()
        prompted = not every_pair and _compiled(_IS_PROMPTED).match(marker[0])
        if marker["closes"]:
            is_stray = last_end > 0 and not _compiled(_TEXT).search(reply, position)  # it would leave no answer
            if prompted or mentioned or is_stray or _closer_is_mentioned(reply, marker):
                mentioned = False
                continue
            block = Block(Span(last_end, position), Span(last_end, marker.start()))
        elif marker["opens"]:
            leads = marker.start() <= answer_start
            closer = closers.get(family := _family(marker))
            if family not in closers or (closer and closer.start() < position):
                closer = closers[family] = _closer(reply, marker)
            if prompted and not (leads and closer and _compiled(_TEXT).search(reply, closer.end())):
                continue
            if not (every_pair and closer) and _opener_is_mentioned(reply, marker, leads, closer is not None):
                mentioned = closer is not None
                continue
            block = _block(reply, marker, closer)
        else:
            continue
        yield block
        position = last_end = block.outer.end
        following = reply[position : position + _LOOK]
        answer_start = position + len(following) - len(following.lstrip())


def _block(reply: str, opener: re.Match[str], closer: re.Match[str] | None) -> Block:
    if closer is None:
        return Block(Span(opener.start(), len(reply)), Span(opener.end(), len(reply)), finished=False)
    return Block(Span(opener.start(), closer.end()), Span(opener.end(), closer.start()))


def _family(marker: re.Match[str]) -> str:
    """What an opening and a closing marker that belong together have in common."""
    text = marker[0].lower()
    if "think" in text and "<|" not in text:
        return "think"
    return text.strip("</ >") if _compiled(_IS_PROMPTED).match(text) else "channel"


def _closer(reply: str, opener: re.Match[str]) -> re.Match[str] | None:
    family = _family(opener)
    for marker in _compiled(_MARKER).finditer(reply, opener.end()):
        if marker["closes"] and _family(marker) == family and not _is_quoted(reply, marker):
            return marker
    return None


def _is_quoted(reply: str, marker: re.Match[str]) -> bool:
    pairs = zip(_QUOTES, _END_QUOTES, strict=True)
    around = reply[max(marker.start() - 1, 0) : marker.start()], reply[marker.end() : marker.end() + 1]
    # In "…"</think>"Lima" the quotes are those of the two texts, so a mention also has a space before its own.
    return around in pairs and not reply[max(marker.start() - 2, 0) : marker.start() - 1].strip()


def _before(reply: str, marker: re.Match[str]) -> str:
    return reply[max(marker.start() - _LOOK, 0) : marker.start()]


def _opener_is_mentioned(reply: str, marker: re.Match[str], leads: bool, closed: bool) -> bool:
    if _compiled(_NAMED_AS_A_TAG).match(reply, marker.end()) and (
        not closed or " and " in reply[marker.end() : marker.end() + 5]
    ):
        return True
    if leads:
        return False
    before = _before(reply, marker)
    if not closed:
        starts_a_thought = (
            before.rstrip(" ").endswith((".", "!", "?")) and reply[marker.end() : marker.end() + 1].isupper()
        )
        return not (starts_a_thought or _compiled(_NEW_LINE).search(before))
    return before.endswith(_QUOTES) or bool(
        _compiled(_MID_SENTENCE).search(before) or _compiled(_INDENTED).search(before)
    )


def _closer_is_mentioned(reply: str, marker: re.Match[str]) -> bool:
    before = _before(reply, marker)
    if _is_quoted(reply, marker) or _compiled(_NAMED_AS_A_TAG).match(reply, marker.end()):
        return True
    return bool(_compiled(_MID_SENTENCE).search(before) and _compiled(_SENTENCE_GOES_ON).match(reply, marker.end()))
