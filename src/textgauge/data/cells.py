"""What a cell means: a name, a number, a truth value, a list or a gap, as people and programs write them."""

import json
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from numbers import Number
from typing import Any, Self

import numpy as np

from textgauge.data.json_text import MAX_NESTING, LimitError, is_too_deep, json_at, too_deep, too_long
from textgauge.text.normal_forms import normalized

# Of a rating, a weight or an outcome. Its fourth power, which a test of significance takes, is still a float.
MAX_MAGNITUDE = 1e50
_GAPS = frozenset(("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "--", "–", "—", "."))
_TRUTHS = dict.fromkeys(("true", "yes", "y", "t"), True) | dict.fromkeys(("false", "no", "n", "f"), False)
_OUTCOMES = dict.fromkeys(("pass", "passed"), True) | dict.fromkeys(("fail", "failed"), False)
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,17})(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,2})?", re.ASCII)
# A quote that is never closed runs to the end, so that the search does not start again at each later one.
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?""")
_BETWEEN_ITEMS = re.compile(rf"({_QUOTED.pattern})|(?<![\s\[{{(:])\s++(?![\]}}):])")


class Repeats(str):
    """A cell with other than one output: several, of which it shows the first, or none and the reason why."""

    outputs: Sequence[Any]
    failure: str

    @classmethod
    def of(cls, outputs: Sequence[Any], failure: str = "") -> Self:
        cell = cls(outputs[0] if outputs else "")
        cell.outputs, cell.failure = outputs, failure
        return cell


class Summary(float):
    """A log's score of an example that was tried several times, with the score of each try. None is for an error."""

    outputs: Sequence[float | None]

    @classmethod
    def of(cls, value: float, outputs: Sequence[float | None]) -> Self:
        cell = cls(value)
        cell.outputs = outputs
        return cell


def is_missing(value: object) -> bool:
    """Whether this is None, NaN, or pandas' own marker for a gap."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_gap(cell: object) -> bool:
    """Whether this is how people and programs write a missing number. Among texts and labels, "NA" is no gap."""
    return cell.strip().lower() in _GAPS if isinstance(cell, str) else is_missing(cell)


def as_key(cell: Any) -> str | None:
    """An id or a group's name as text, so that 7 in JSON meets "7" in CSV. None where the cell is empty."""
    if type(cell) is str and cell.isascii():  # nearly every one
        return cell.strip() or None
    if is_missing(cell):
        return None
    if isinstance(cell, bool):
        return str(cell).lower()
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return normalized("NFC", text.strip()) or None


def as_keys(cells: list[Any]) -> list[str | None]:
    """`as_key` of each. The usual columns, of whole numbers or of plain names, meet no Python loop."""
    types = set(map(type, cells))
    if types == {int}:
        return list(map(str, cells))
    if types == {str} and "".join(cells).isascii() and all(names := list(map(str.strip, cells))):
        return names  # type: ignore[return-value]
    return list(map(as_key, cells))


def look_alikes(field: str, names: Iterable[str | None]) -> Iterator[str]:
    """A warning for names that are probably one name typed in two ways."""
    from textgauge.data.names import fold  # scoring lists in Python starts sooner without the table

    first: dict[str, str] = {}
    for name in dict.fromkeys(filter(None, names)):
        if (other := first.setdefault(fold(normalized("NFKC", name)).rstrip("."), name)) != name:
            yield f'"{field}" has both "{other}" and "{name}", which are kept apart. Spell them alike if they are one.'
            return


def as_number(cell: object) -> float | None:
    """The number that a cell holds or spells, with a point or a comma; else None. 1,234 could be either of two.

    >>> [as_number(cell) for cell in (" 4 ", "0,1", "−2", 2, "1,234", "good", True, float("nan"))]
    [4.0, 0.1, -2.0, 2.0, None, None, None, None]
    """
    if isinstance(cell, str):
        try:
            if math.isfinite(plain := float(cell)) and "_" not in cell:  # nearly every one, at a third of the cost
                return plain
        except ValueError:
            pass
        text = cell.strip() if cell.isascii() else normalized("NFKC", cell).strip().replace("−", "-")
        text = text.removeprefix("'")  # how a spreadsheet marks a number as text
        return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) and not _THOUSANDS.fullmatch(text) else None
    if isinstance(cell, bool | complex) or not isinstance(cell, Number):
        return None
    number: Any = cell  # Decimal is among them, and slow to import
    try:
        return None if math.isnan(number) else float(number)
    except OverflowError:
        return -math.inf if number < 0 else math.inf


def as_truth(cell: object) -> bool | None:
    """
    >>> as_truth("Yes"), as_truth(" FALSE"), as_truth(True), as_truth("1")
    (True, False, True, None)
    """
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    return _TRUTHS.get(cell.strip().lower()) if isinstance(cell, str) else None


def as_yes_no(cell: object) -> bool | None:
    """The answer to a yes-or-no question: a truth value, pass or fail, or 1 or 0.

    >>> as_yes_no("PASS"), as_yes_no("no"), as_yes_no(1), as_yes_no("0.0"), as_yes_no(0.5)
    (True, False, True, False, None)
    """
    if (truth := as_truth(cell)) is not None:
        return truth
    if (number := as_number(cell)) in (0, 1):
        return number == 1
    return _OUTCOMES.get(cell.strip().lower()) if isinstance(cell, str) else None


def spelled_number(text: str) -> int | float | None:
    """A number that is written as a program would write it. Any other spelling may be a label.

    >>> spelled_number("2"), spelled_number("2.5"), spelled_number("007"), spelled_number("nan")
    (2, 2.5, None, None)
    """
    if not _PLAIN_NUMBER.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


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
            raise too_long() from None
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
            raise too_long() from None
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
