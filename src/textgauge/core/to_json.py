"""Results as plain values: strict JSON, and numbers for people."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

_PLAIN = frozenset((str, int, bool, type(None)))


def defined(number: float) -> float | None:
    """Arrays mark an undefined number as NaN; results say None."""
    return None if math.isnan(number) else float(number)


def jsonable(value: Any) -> Any:
    """`value` in the types of strict JSON: NaN is null, and infinity is a string."""
    if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def json_object(**values: Any) -> dict[str, Any]:
    return {key: jsonable(value) for key, value in values.items()}


def write_number(number: float | None, digits: int = 4) -> str:
    """Rounded as by hand: a half goes away from zero, also where floating point has left it a hair short.

    >>> write_number(43.74999999999999, 1), write_number(18.75, 1), write_number(-6.25, 1)
    ('43.8', '18.8', '-6.3')
    """
    if number is None:
        return "undefined"
    hair = math.copysign(10.0 ** -(digits + 7), number)
    return f"{float(number) + hair:z.{digits}f}"


def write_signed(number: float, digits: int) -> str:
    text = write_number(number, digits)
    return text if text.startswith("-") else f"+{text}"


def write_percent(share: float, digits: int = 1) -> str:
    return f"{write_number(100 * share, digits)}%"


def write_level(level: float) -> str:
    return f"{100 * level:g}%"
