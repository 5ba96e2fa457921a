"""Input checks that touch every text, and so would cost as much as scoring if Python ran them."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from textgauge import backend
from textgauge.text.answers.reasoning import may_hold_reasoning
from textgauge.text.limits import LONGEST_TEXT
from textgauge.text.subwords import may_have_pieces

# What Unicode's composed form joins to the letter before: accents, Arabic and Indic signs, jamo, voicing marks.
_COMBINING = "[\u0300-\u036f\u0653-\u0655\u0900-\u0dff\u1100-\u11ff\u3099\u309a]"


def is_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= LONGEST_TEXT


class Survey(NamedTuple):
    maybe_decomposed: list[int]  # the indices of the texts that may be in decomposed form
    longest: int


def survey(values: list[Any]) -> Survey | None:
    """None unless all the values are texts within the limit."""
    if (native := backend.native()) is not None:
        found = native.survey(values, LONGEST_TEXT)
        return None if found is None else Survey(*found)
    if not all(map(is_text, values)):
        return None
    combining = re.compile(_COMBINING)
    suspects = [index for index, text in enumerate(values) if combining.search(text)]
    return Survey(suspects, max(map(len, values), default=0))


def any_of_type(values: list[Any], kind: type) -> bool:
    """Whether a value has exactly this type."""
    native = backend.native()
    return kind in set(map(type, values)) if native is None else bool(native.any_of_type(values, kind))


def starting_with(values: list[Any], characters: str) -> list[int]:
    """The indices of the texts that start with one of these characters. What is no text is passed over."""
    if (native := backend.native()) is not None:
        return list(native.starting_with(values, characters))
    starts = tuple(characters)
    return [index for index, value in enumerate(values) if isinstance(value, str) and value.startswith(starts)]


def with_markers(values: list[Any]) -> list[int]:
    """The indices of the texts that `may_hold_reasoning`. What is no text is passed over."""
    native = backend.native()
    suspects = range(len(values)) if native is None else native.reasoning_suspects(values, LONGEST_TEXT)
    return [index for index in suspects if isinstance(values[index], str) and may_hold_reasoning(values[index])]


def plain_pair_test() -> Callable[[Any, Any], bool]:
    """A quick test that is true only of two texts with neither reasoning nor subword pieces."""
    native = backend.native()
    return _is_plain_pair if native is None else native.is_plain_pair


def _is_plain_pair(prediction: Any, reference: Any) -> bool:
    if not (isinstance(prediction, str) and isinstance(reference, str)):
        return False
    return not (may_hold_reasoning(prediction) or may_have_pieces(prediction) or may_have_pieces(reference))
