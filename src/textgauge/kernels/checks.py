"""Input checks that touch every text, and so would cost as much as scoring if Python ran them."""

from typing import Any

from textgauge import backend


def all_strings(values: list[Any]) -> bool:
    if (native := backend.native()) is not None:
        return bool(native.all_strings(values))
    return all(isinstance(value, str) for value in values)
