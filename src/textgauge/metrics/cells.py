"""Lists and objects as people write them in a line of text or a CSV cell."""

import json
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from textgauge.core.columns import as_list

_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,17})(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,2})?", re.ASCII)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def spelled_number(text: str) -> int | float | None:
    """
    >>> spelled_number("2"), spelled_number("2.5"), spelled_number("007"), spelled_number("nan")
    (2, 2.5, None, None)
    """
    if not _NUMBER.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def spelled_structure(text: str) -> Any:
    """The list or object that `text` spells, in JSON or as pandas saves one. None if it spells neither.

    >>> spelled_structure('["a"]'), spelled_structure("['a', 'b']"), spelled_structure("[sic]")
    (['a'], ['a', 'b'], None)
    """
    text = text.strip()
    if not (text.startswith(("[", "{")) and text.endswith(("]", "}"))):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return _python_literal(text)


def _python_literal(text: str) -> Any:
    import ast

    if text.startswith("[") and "," not in _QUOTED.sub("", text):
        # NumPy prints no commas, and Python would read ['a' 'b'] as ['ab'].
        text = "[" + ",".join(re.findall(rf"{_QUOTED.pattern}|\S+", text[1:-1])) + "]"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list | dict | set) else None


def look(value: object) -> str:
    """What is left of a value without the differences that are hard to see or seldom meant."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).rstrip(".")


def is_collection(value: object) -> bool:
    """Whether this holds several items in one example's place. A text or a mapping does not."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def members(collection: Any) -> list[Any]:
    """The items of what `is_collection` accepts, as plain Python values."""
    return list(collection) if isinstance(collection, set | frozenset) else as_list(collection, "an example")
