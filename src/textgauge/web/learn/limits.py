"""The panels are for examples that a person can read, so their input is small."""

from collections.abc import Sized

from textgauge.errors import InputError
from textgauge.web.problems import TooLargeError

LONGEST_EXAMPLE = 2_000
LONGEST_DOCUMENT = 50_000


def check_size(given: Sized | None, place: str, most: int = LONGEST_EXAMPLE, unit: str = "characters") -> None:
    if given is not None and len(given) > most:
        cause = f"this has {len(given):,} {unit}, and the panel takes up to {most:,}."
        raise TooLargeError(cause, place=place, fix="shorten it. The Data sets page scores whole files.")


def check_texts(texts: list[str], place: str, most: int) -> None:
    if not texts:
        raise InputError("there is no text.", place=place, fix="type some.")
    check_size(texts, place, most, "lines")
    check_size("".join(texts), place)
