"""Input checks that touch every text, and so would cost as much as scoring if Python ran them."""

import re
from typing import Any

from textgauge import backend

LONGEST_TEXT = 1 << 28

# What Unicode's composed form joins to the letter before: accents, Arabic and Indic signs, jamo, voicing marks.
_COMBINING = re.compile("[\u0300-\u036f\u0653-\u0655\u0900-\u0dff\u1100-\u11ff\u3099\u309a]")


def is_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= LONGEST_TEXT


def survey(values: list[Any]) -> list[int] | None:
    """The indices of the texts that may be in decomposed form; None unless all the values are texts."""
    if (native := backend.native()) is not None:
        suspects: list[int] | None = native.survey(values)
        return suspects
    if not all(map(is_text, values)):
        return None
    return [index for index, text in enumerate(values) if _COMBINING.search(text)]
