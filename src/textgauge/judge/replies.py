"""Find the JSON verdict in a reply. Prose, code fences and thinking may surround it; the JSON is never repaired."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.data.json_text import LimitError, json_at
from textgauge.data.names import fold

CUT_OFF = "the reply was cut off before its verdict ended"

_THINKING = "(?:think|thinking|thought|reasoning|reflection|scratchpad)"
_THINKING_ENDS = re.compile(rf"</{_THINKING}\s*>|\[/think\]", re.I)
_LANDMARK = re.compile(rf'(?P<object>\{{\s*")|(?P<ends>{_THINKING_ENDS.pattern})|<{_THINKING}\s*>|\[think\]', re.I)
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\\n]|\\.)*+"')
_LAYOUT = re.compile(r"""[\s"'\\\u200b]+""")
_FRAME = re.compile(rf"\A\s*<({_THINKING})>.*?</\1>|```(?:json)?", re.I | re.S)
_MOST_BROKEN = 20  # each costs a pass over the rest of the reply


class UnusableError(Exception):
    """Why a reply gives no verdict, in words that suit both a report and the judge that is asked again."""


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
    """The object, outside any thinking, that has the most of `keys`, and is not quoted from the `graded` texts.

    Of two that differ, neither is taken: the first may be a draft, and the last an aside.

    >>> find_verdict('<think>perhaps {"score": 1}?</think>{"score": 4}', ["score"])
    {'score': 4}
    """
    found = _after_thinking(reply)
    if not found:
        raise UnusableError("the reply holds no JSON object" if reply.strip() else "the reply is empty")
    relevant = [each for each in found if each.count(keys) or each.fault == CUT_OFF] or found
    own = _unquoted(relevant, reply, graded)
    best = max(reversed(own), key=lambda each: (each.fault == CUT_OFF, each.count(keys)))
    if best.fields is None:
        raise UnusableError(best.fault)
    rivals = (each for each in own if each.fields is not None and each.count(keys) == best.count(keys))
    if any(each.verdict(keys) != best.verdict(keys) for each in rivals):
        raise UnusableError("the reply gives two verdicts that differ")
    contradicted = best.contradicted()
    if twice := [key for key in keys if fold(key) in contradicted]:
        raise UnusableError(f'the reply gives two values for "{twice[0]}"')
    return best.fields


def _unquoted(found: list[_Found], reply: str, graded: Sequence[str]) -> list[_Found]:
    """An object that is the whole reply is the judge's own, whoever else wrote the same."""
    texts, whole = list(map(_bare, graded)), _bare(_FRAME.sub("", reply))

    def quoted(each: _Found) -> bool:
        bare = _bare(each.text)
        return each.fault != CUT_OFF and bare != whole and any(bare in text for text in texts)

    if own := [each for each in found if not quoted(each)]:
        return own
    raise UnusableError("the reply's only JSON is quoted from the graded text")


def _bare(text: str) -> str:
    """Without what a judge may tidy as it quotes."""
    return _LAYOUT.sub("", text).casefold()


def _after_thinking(reply: str) -> list[_Found]:
    """Some servers drop the tag that opens the thinking, so a closing tag alone disowns all before it."""
    found: list[_Found] = []
    thinking_from: int | None = None
    for landmark in _landmarks(reply):
        if isinstance(landmark, _Found):
            found.append(landmark)
        elif landmark["ends"]:
            del found[thinking_from or 0 :]
            thinking_from = None
        elif thinking_from is None:
            thinking_from = len(found)
    # A tag that is never closed is thinking if the reply starts with it. Later on, it is only being talked about.
    if thinking_from is not None and (start := _LANDMARK.match(reply.lstrip())) and not start.lastgroup:
        del found[thinking_from:]
        if not found:
            raise UnusableError(CUT_OFF)
    return found


def _landmarks(reply: str) -> Iterator[_Found | re.Match[str]]:
    """The objects, and the thinking tags that are not inside one."""
    position = broken = 0
    while landmark := _LANDMARK.search(reply, position):
        if landmark["object"]:
            found = _object_at(reply, landmark.start())
            position = landmark.start() + len(found.text)
            if (broken := broken + (found.fields is None)) > _MOST_BROKEN:
                raise UnusableError(found.fault)
            yield found
        else:
            position = landmark.end()
            yield landmark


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
    if tag := _THINKING_ENDS.search(reply, start, end):
        end = tag.start()
    cut_off = not closed and not reply[end:].strip()
    return _Found(reply[start:end], None, CUT_OFF if cut_off else fault)


def _closing_brace(reply: str, start: int) -> int | None:
    depth = 0
    for brace in _BRACE_OR_STRING.finditer(reply, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.end()
    return None
