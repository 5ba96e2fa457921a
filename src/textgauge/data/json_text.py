"""JSON under the limits that hold for every input."""

import gc
import json
import sys
from typing import Any

from textgauge.errors import InputError

# Lists and objects inside one another, in JSON and YAML. Code that recurses over such a value has stack to spare.
MAX_NESTING = 100
_DECODER = json.JSONDecoder()
_CONTAINERS = frozenset((list, dict, tuple, set))


class LimitError(InputError):
    """The text may be well formed, but it is past a limit."""

    def at(self, place: str | None) -> "LimitError":
        return LimitError(self.cause, place=place, fix=self.fix)


def too_deep(place: str | None = None) -> LimitError:
    cause = f"lists and objects are nested too deeply: the limit is {MAX_NESTING} levels."
    return LimitError(cause, place=place, fix="flatten the value, or give it as text.")


def too_long() -> LimitError:
    cause = f"a number is too long: the limit is {sys.get_int_max_str_digits():,} digits."
    return LimitError(cause, fix="put it in quotes.")


def is_too_deep(values: list[Any], limit: int = MAX_NESTING) -> bool:
    """Whether any of these freshly parsed values is nested past the limit. They must be trees of built-in types.

    >>> is_too_deep([[["a"]], 1], 2), is_too_deep([[[{}]], 1], 2)
    (False, True)
    """
    for _ in range(limit):
        if not (values := gc.get_referents(*values)):  # the members of them all, in one pass at the speed of C
            return False
    return not _CONTAINERS.isdisjoint(map(type, values))


def json_at(
    text: str, start: int = 0, decoder: json.JSONDecoder = _DECODER, limit: int | None = MAX_NESTING
) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends. Raises `json.JSONDecodeError` or `LimitError`.

    With no `limit`, the caller has to ask `is_too_deep`.
    """
    try:
        value, end = decoder.raw_decode(text, start)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:  # only int() raises the plain kind
        raise (too_long() if type(error) is ValueError else error) from None
    if limit and text.count("[", start, end) + text.count("{", start, end) > limit and is_too_deep([value], limit):
        raise too_deep()
    return value, end


def load_json(text: str | bytes, place: str | None = None, decoder: json.JSONDecoder = _DECODER) -> Any:
    """As `json.loads`, but under the limits. Any fault is an `InputError`, which is a `ValueError`.

    >>> load_json("[" * 101 + "]" * 101, "the body")
    Traceback (most recent call last):
    textgauge.data.json_text.LimitError: the body: lists and objects are nested too deeply: the limit is 100 levels...
    """
    try:
        if not isinstance(text, str):
            text = text.decode(json.detect_encoding(text), "surrogatepass")
        value, end = json_at(text, len(text) - len(text.lstrip(" \t\r\n")), decoder)
        if rest := text[end:].lstrip(" \t\r\n"):
            raise json.JSONDecodeError("Extra data", text, len(text) - len(rest))
    except LimitError as error:
        raise error.at(place) from None
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        fix = "JSON is UTF-8, needs double quotes, and has no comments or trailing commas."
        raise InputError(f"this is not valid JSON: {error}.", place=place, fix=fix) from error
    return value


def check_field(text: str) -> str:
    """JSON written from a Python value, if it will read back as a field of a record. Else raises `LimitError`."""
    if text.count("[") + text.count("{") >= MAX_NESTING:
        json_at(text, limit=MAX_NESTING - 1)
    return text
