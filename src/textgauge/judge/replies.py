"""Find the JSON verdict in a reply. Prose, code fences and reasoning may surround it; the JSON is never repaired."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.data.json_text import LimitError, json_at
from textgauge.data.names import fold
from textgauge.text.answers.reasoning import answer_spans, may_hold_reasoning, reasoning_blocks

CUT_OFF = "the reply was cut off before its verdict ended"

_OBJECT = re.compile(r'\{\s*"')
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\\n]|\\.)*+"')
_LAYOUT = re.compile(r"""[\s"'\\\u200b]+""")
_FENCE = re.compile(r"```(?:json)?", re.I)
# The words that lead up to an object which only shows what a verdict looks like.
_LOOK = 120
_UP_TO_OBJECT = r"[\s`*]*(?:json)?[\s`]*\Z"
_EXAMPLE = re.compile(
    r"(?:\b(?:e\.g\.|for (?:example|instance)|such as|(?:looks?|something) like(?: this)?|of the form"
    r"|z\. ?B\.|par exemple|por ejemplo)[,:]?|(?:例如|示例|比如)[:：]?"
    r"|(?<!this )(?<!the )\b(?:example|template|schema|beispiel|ejemplo)(?: \w+){0,2}\**:"
    rf"|\bformat (?:is|(?:should|must|would) be)(?: as follows)?:?){_UP_TO_OBJECT}",
    re.I,
)
# "Here it is in JSON format:" leads up to a verdict, so these show an example only if more follows.
_FORMAT = re.compile(
    r"(?:\A|[.!?]\s|\n)(?:(?!\b(?:here|my|below)\b)[^.!?\n])*"
    rf"(?:\bformat|\b(?:should|must|need to|asked to) (?:reply|respond|answer|return|output)\b[\w ]{{0,30}}"
    rf"|\blike this)\**:?{_UP_TO_OBJECT}",
    re.I,
)
_MORE = re.compile(r"[\s`]*+\S")
_MOST_BROKEN = 20  # each costs a pass over the rest of the reply


class UnusableError(Exception):
    """A judge's reply gives no verdict. A `JudgedMetric` raises it from `score_reply`.

    Its one argument says why, in words that suit both a report and the judge that is asked again.

    >>> print(UnusableError("it names passage 7, but there are only 3"))
    it names passage 7, but there are only 3
    """


_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings
_AS_PAIRS = json.JSONDecoder(object_pairs_hook=tuple, strict=False)


@dataclass(frozen=True)
class _Found:
    text: str
    fields: dict[str, Any] | None = None
    fault: str = ""

    def count(self, keys: Collection[str]) -> int:
        names = self.fields if self.fields is not None else re.findall(r'"([^"\n]{1,80})"\s*:', self.text)
        return len(set(map(fold, names)) & set(map(fold, keys)))

    def verdict(self, keys: Collection[str]) -> dict[str, Any]:
        wanted = set(map(fold, keys))
        return {fold(key): value for key, value in (self.fields or {}).items() if fold(key) in wanted}

    def contradicted(self) -> set[str]:
        """The keys to which it gives two values."""
        pairs = _AS_PAIRS.decode(self.text)
        last = {fold(key): value for key, value in pairs}
        return {fold(key) for key, value in pairs if last[fold(key)] not in [value]}


def find_verdict(reply: str, keys: Collection[str], graded: Sequence[str] = ()) -> dict[str, Any]:
    """The object, outside any reasoning, that has the most of `keys`, and is no example and no quote from `graded`.

    Of two that differ, neither is taken: the first may be a draft, and the last an aside.

    >>> find_verdict('<think>perhaps {"score": 1}?</think>{"score": 4}', ["score"])
    {'score': 4}
    """
    found, answer = _own_objects(reply)
    if not found:
        raise UnusableError("the reply holds no JSON object" if reply.strip() else "the reply is empty")
    relevant = [candidate for candidate in found if candidate.count(keys) or candidate.fault == CUT_OFF] or found
    own = _unquoted(relevant, answer, graded)
    best = max(reversed(own), key=lambda found: (found.fault == CUT_OFF, found.count(keys)))
    if best.fields is None:
        raise UnusableError(best.fault)
    rivals = (
        candidate for candidate in own if candidate.fields is not None and candidate.count(keys) == best.count(keys)
    )
    if any(rival.verdict(keys) != best.verdict(keys) for rival in rivals):
        raise UnusableError("the reply gives two verdicts that differ")
    contradicted = best.contradicted()
    if twice := [key for key in keys if fold(key) in contradicted]:
        raise UnusableError(f'the reply gives two values for "{twice[0]}"')
    return best.fields


def _unquoted(found: list[_Found], reply: str, graded: Sequence[str]) -> list[_Found]:
    """An object that is the whole reply is the judge's own, whoever else wrote the same."""
    texts, whole = list(map(_bare, graded)), _bare(_FENCE.sub("", reply))

    def quoted(candidate: _Found) -> bool:
        bare = _bare(candidate.text)
        return candidate.fault != CUT_OFF and bare != whole and any(bare in text for text in texts)

    if own := [candidate for candidate in found if not quoted(candidate)]:
        return own
    raise UnusableError("the reply's only JSON is quoted from the graded text")


def _bare(text: str) -> str:
    """Without what a judge may tidy as it quotes."""
    return _LAYOUT.sub("", text).casefold()


def _own_objects(reply: str) -> tuple[list[_Found], str]:
    """The objects outside reasoning that are no examples, and the reply without its blocks of reasoning."""
    blocks = reasoning_blocks(_without_objects(reply), every_pair=True) if may_hold_reasoning(reply) else []
    pieces = [reply[slice(*span)] for span in answer_spans(reply, blocks)]
    if blocks and not blocks[-1].finished:
        raise UnusableError(CUT_OFF)
    found = [(piece, *located) for piece in pieces for located in _objects(piece)]
    own = [candidate for piece, start, candidate in found if not _is_example(piece, start, candidate)]
    if found and not own:
        raise UnusableError("the reply's only JSON is an example of the format")
    # A closing tag alone may be quoted from the graded text, so what follows it is not taken for the whole reply.
    unopened = any(block.inner.start == block.outer.start < block.inner.end for block in blocks)
    return own, reply if unopened else "".join(pieces)


def _is_example(text: str, start: int, found: _Found) -> bool:
    before = text[max(start - _LOOK, 0) : start]
    return bool(_EXAMPLE.search(before) or (_FORMAT.search(before) and _MORE.match(text, start + len(found.text))))


def _without_objects(reply: str) -> str:
    """With each valid object blanked, since a marker in one of its strings is no marker."""
    pieces, position, broken = [], 0, 0
    for start in _OBJECT.finditer(reply):
        if start.start() >= position and broken <= _MOST_BROKEN:
            try:
                _, end = json_at(reply, start.start(), _DECODER)
            except (json.JSONDecodeError, LimitError):
                broken += 1
                continue
            pieces += [reply[position : start.start()], "{".ljust(end - start.start() - 1), "}"]
            position = end
    return "".join(pieces) + reply[position:]


def _objects(text: str) -> Iterator[tuple[int, _Found]]:
    """Each object, and where it starts."""
    position = broken = 0
    while start := _OBJECT.search(text, position):
        found = _object_at(text, start.start())
        position = start.start() + len(found.text)
        if (broken := broken + (found.fields is None)) > _MOST_BROKEN:
            raise UnusableError(found.fault)
        yield start.start(), found


def _object_at(reply: str, start: int) -> _Found:
    """A broken object is passed over whole, so that nothing inside it is taken for a verdict."""
    fault = "the reply's JSON is not valid"
    try:
        fields, end = json_at(reply, start, _DECODER)
        return _Found(reply[start:end], fields)
    except json.JSONDecodeError as error:
        stop = len(reply) if error.msg.startswith("Unterminated") else error.pos
    except LimitError as error:
        stop, fault = start + 1, f"in the reply, {error.cause.removesuffix('.')}"
    closed = _closing_brace(reply, start)
    end = max(stop, closed or 0)
    cut_off = not closed and not reply[end:].strip()
    return _Found(reply[start:end], None, CUT_OFF if cut_off else fault)


def _closing_brace(reply: str, start: int) -> int | None:
    depth = 0
    for brace in _BRACE_OR_STRING.finditer(reply, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.end()
    return None
