"""JSON under the limits that hold for every input, and lists and objects as programs write them into a cell."""

import gc
import json
import re
import sys
import warnings
from typing import Any

from textgauge.errors import InputError

# Lists and objects inside one another, in JSON and YAML. Code that recurses over such a value has stack to spare.
MAX_NESTING = 100
# Of a rating, a weight or an outcome. Its fourth power, which a test of significance takes, is still a float.
MAX_MAGNITUDE = 1e50

_DECODER = json.JSONDecoder()
_CONTAINERS = frozenset((list, dict, tuple, set))
# A quote that is never closed runs to the end, so that the search does not start again at each later one.
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?""")
_BETWEEN_ITEMS = re.compile(rf"({_QUOTED.pattern})|(?<![\s\[{{(:])\s++(?![\]}}):])")


class LimitError(InputError):
    """The text may be well formed, but it is past a limit."""

    def at(self, place: str | None) -> "LimitError":
        return LimitError(self.cause, place=place, fix=self.fix)


def too_deep(place: str | None = None) -> LimitError:
    cause = f"lists and objects are nested too deeply: the limit is {MAX_NESTING} levels."
    return LimitError(cause, place=place, fix="flatten the value, or give it as text.")


def _too_long() -> LimitError:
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
        raise (_too_long() if type(error) is ValueError else error) from None
    if limit and end - start > 2 * limit and is_too_deep([value], limit):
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


def spelled_structure(text: str) -> Any:
    """The list or object that `text` spells, in JSON or as pandas saves one. None if it spells neither.

    One that is past a limit raises `LimitError`.

    >>> spelled_structure('["a"]'), spelled_structure("['a', 'b']"), spelled_structure("[sic]")
    (['a'], ['a', 'b'], None)
    """
    text = text.strip()
    if not (text.startswith(("[", "{")) and text.endswith(("]", "}"))):
        return None
    try:
        value, end = json_at(text)
    except json.JSONDecodeError:
        return _python_literal(text)
    return value if end == len(text) else _python_literal(text)


def _python_literal(text: str) -> Any:
    import ast

    if text.startswith("[") and "," not in _QUOTED.sub("", text):
        # NumPy prints no commas, and Python would read ['a' 'b'] as ['ab'].
        text = _BETWEEN_ITEMS.sub(lambda found: found[1] or ",", text)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            value = ast.literal_eval(text)
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise too_deep() from None
        if "integer string conversion" in error.msg:
            raise _too_long() from None
        return None
    except (ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return None
    if not isinstance(value, list | dict | set):
        return None
    if len(text) > 2 * MAX_NESTING:
        if is_too_deep([value]):
            raise too_deep()
        try:
            repr(value)  # Python reads a hexadecimal number of any length, and then cannot write it
        except ValueError:
            raise _too_long() from None
    return value


def spelled_list(cell: str) -> list[Any] | None:
    """The list that a cell of text may spell, so one past a limit stays text. pandas writes a tuple in brackets."""
    text = cell.strip()
    if text.startswith(("('", '("')) and text.endswith(")") and "," in text:
        text = f"[{text[1:-1]}]"
    try:
        value = spelled_structure(text)
    except LimitError:
        return None
    return value if isinstance(value, list) else None
