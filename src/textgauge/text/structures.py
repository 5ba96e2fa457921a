"""Lists and objects as programs write them into a line of text or a CSV cell."""

import json
import re
import warnings
from typing import Any

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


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


def spelled_list(cell: str) -> list[Any] | None:
    """The list that a cell spells. pandas writes a tuple in round brackets."""
    text = cell.strip()
    value = spelled_structure(
        f"[{text[1:-1]}]" if text.startswith(("('", '("')) and text.endswith(")") and "," in text else text
    )
    return value if isinstance(value, list) else None
