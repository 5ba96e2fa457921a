"""Results as plain values: strict JSON."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

JsonNumber: TypeAlias = float | str | None  # infinity is a string
_Record = TypeVar("_Record", bound=Mapping[str, object])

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


def json_record(record: _Record) -> _Record:
    """`jsonable` for a record, which keeps its keys and so its type."""
    converted: _Record = jsonable(record)
    return converted
