"""Whether a call's arguments are the expected ones, which may offer a choice of values or be optional."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from textgauge.data.conversations import ToolCall
from textgauge.errors import InputError, nearest, shown
from textgauge.text.normal_forms import normalized

Arguments: TypeAlias = Literal["exact", "subset", "ignore"]

ONE_OF, OPTIONAL, ANY = "$one_of", "$optional", "$any"
_FORMS = {ONE_OF: '["NYC", "New York"]', OPTIONAL: '"celsius"', ANY: "true"}


def check_pattern(wanted: Any) -> None:
    """Raise `InputError` where a marker is misspelt or misused: as plain data it would never match."""
    wanted = _plain(wanted)
    if isinstance(wanted, Mapping):
        for key, value in wanted.items():
            marker = nearest(key, _FORMS) if str(key).startswith("$") and len(key) > len(ANY) else None
            if marker := key if key in _FORMS else marker:
                is_sound = {ONE_OF: isinstance(_plain(value), list) and len(value) > 0, ANY: value is True}
                if key != marker or len(wanted) > 1 or not is_sound.get(marker, True):
                    fix = f'write {{"{marker}": {_FORMS[marker]}}}, with no other key beside it.'
                    raise InputError(f"{shown(wanted)} cannot be used as an expected value.", fix=fix)
            check_pattern(value)
    elif isinstance(wanted, list):
        for item in wanted:
            check_pattern(item)


@dataclass(frozen=True)
class CallComparer:
    arguments: Arguments = "exact"
    ignore_case: bool = False

    def matches(self, call: ToolCall, wanted: ToolCall) -> bool:
        return call.name == wanted.name and next(self.differences(call, wanted), None) is None

    def differences(self, call: ToolCall, wanted: ToolCall) -> Iterator[str]:
        """Between two calls of one tool. A call whose arguments are broken failed, whatever was expected of it."""
        if call.error:
            yield call.error.removesuffix(".")
        elif wanted.arguments is not None and self.arguments != "ignore":
            yield from self._differences(call.arguments or {}, wanted.arguments, "")

    def _equal(self, value: Any, wanted: Any) -> bool:
        return next(self._differences(value, wanted, ""), None) is None

    def _differences(self, value: Any, wanted: Any, path: str) -> Iterator[str]:
        value, wanted = _plain(value), _plain(wanted)
        marker = _marker(wanted)
        if marker == OPTIONAL:
            if value is not None:  # under a strict schema, a model leaves an argument out by sending null
                yield from self._differences(value, wanted[OPTIONAL], path)
        elif marker == ONE_OF and len(wanted[ONE_OF]) == 1:
            yield from self._differences(value, wanted[ONE_OF][0], path)
        elif marker == ONE_OF:
            if not any(self._equal(value, choice) for choice in wanted[ONE_OF]):
                yield f"{path or 'arguments'} is {_written(value)}, not one of {_written(wanted[ONE_OF])}"
        elif marker == ANY:
            return
        elif isinstance(wanted, Mapping) and isinstance(value, Mapping):
            yield from self._of_objects(value, wanted, f"{path}." if path else "")
        elif isinstance(wanted, list) and isinstance(value, list) and len(wanted) == len(value):
            for at, (item, wanted_item) in enumerate(zip(value, wanted, strict=True)):
                yield from self._differences(item, wanted_item, f"{path}[{at}]")
        elif not self._equal_otherwise(value, wanted):
            yield f"{path or 'arguments'} is {_written(value)}, not {_written(wanted)}"

    def _of_objects(self, given: Mapping[str, Any], wanted: Mapping[str, Any], prefix: str) -> Iterator[str]:
        for key, wanted_value in wanted.items():
            if key in given:
                yield from self._differences(given[key], wanted_value, f"{prefix}{key}")
            elif not _is_optional(wanted_value):
                yield f"{prefix}{key} is missing"
        if self.arguments == "exact":
            yield from (f"{prefix}{key} is not expected" for key in given if key not in wanted)

    def _equal_otherwise(self, value: Any, wanted: Any) -> bool:
        """Two plain values, or a list that may lack optional items. 1 equals 1.0, but not true."""
        if isinstance(value, list) and isinstance(wanted, list):
            reached = {0}  # how many of its items the expected ones so far can account for
            for item in wanted:
                taken = {at + 1 for at in reached if at < len(value) and self._equal(value[at], item)}
                reached = taken | reached if _is_optional(item) else taken
            return len(value) in reached
        if isinstance(value, str) and isinstance(wanted, str):
            return value == wanted or self._folded(value) == self._folded(wanted)
        return isinstance(value, bool) == isinstance(wanted, bool) and bool(value == wanted)

    def _folded(self, text: str) -> str:
        return normalized("NFC", text.casefold() if self.ignore_case else text)


def _marker(wanted: Any) -> str | None:
    key = next(iter(wanted)) if isinstance(wanted, Mapping) and len(wanted) == 1 else None
    return key if key in _FORMS else None


def _is_optional(wanted: Any) -> bool:
    marker = _marker(wanted)
    return marker == OPTIONAL or (marker == ONE_OF and any(map(_is_optional, wanted[ONE_OF])))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value


def _written(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
