"""One field's value as it is stored. JSON's types and their spellings in a CSV cell give the same; None is absent."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from textgauge.core.to_json import jsonable
from textgauge.data.cells import (
    MAX_MAGNITUDE,
    as_key,
    as_number,
    as_truth,
    is_gap,
    is_missing,
    spelled_list,
    spelled_structure,
)
from textgauge.data.conversations import read_messages
from textgauge.data.json_text import LimitError, check_field, too_deep
from textgauge.data.names import fold
from textgauge.data.table import Unreadable
from textgauge.data.writing import encode
from textgauge.errors import InputError, shown
from textgauge.messages import Advice, Message, Option

Content: TypeAlias = str | bytes  # text as it is; anything else as JSON
Reaction: TypeAlias = float | Content  # the value of a thumb, a rating, an outcome or a comment

_THUMBS = dict.fromkeys(("up", "thumbs_up", "👍", "like", "positive"), 1.0)
_THUMBS |= dict.fromkeys(("down", "thumbs_down", "👎", "dislike", "negative"), 0.0)


def _refusal(value: Any, wanted: str, fix: str) -> InputError:
    if isinstance(value, Unreadable):
        return InputError(value.cause, fix=value.fix)
    return InputError(f"{shown(value)} is not {wanted}.", fix=fix)


def name(value: Any) -> str | None:
    """An id, a user, a version or a tag."""
    if isinstance(value, str) and value.isascii():
        return value.strip() or None
    if type(value) is int and abs(value) < MAX_MAGNITUDE:  # the other usual kind of id
        return str(value)
    if isinstance(value, Mapping | list | tuple | set | bytes | Unreadable):
        raise _refusal(value, "a name", "give one string or number.")
    key = as_key(value)
    return key and encode(key).decode()


def identifier(value: Any) -> str | None:
    """An id or a user. pandas writes 17 as 17.0 in a column that has gaps."""
    found = name(value)
    return found[:-2] if found and found.endswith(".0") and found[:-2].isdigit() else found


def number(value: Any) -> float | None:
    result = value if type(value) in (float, int) else as_number(value)  # the first is nearly every one, and quick
    if result is not None and abs(result) < MAX_MAGNITUDE:
        return float(result)
    if is_gap(value):
        return None
    raise _refusal(value, "a plain number", "write it as in 1234.5, with no unit and no thousands separator.")


def amount(value: Any) -> float | None:
    if (result := number(value)) is not None and result < 0:
        raise InputError(f"{shown(value)} is negative.", fix="leave it out where it is not known.")
    return result


def milliseconds(value: Any) -> float | None:
    return None if (result := amount(value)) is None else result / 1000


def count(value: Any) -> int | None:
    if (result := amount(value)) is not None and not (result.is_integer() and result < 2**53):
        raise InputError(f"{shown(value)} is not a count.", fix="give a whole number.")
    return None if result is None else int(result)


def outcome(value: Any) -> float | None:
    if (truth := as_truth(value)) is not None:
        return float(truth)
    try:
        return number(value)
    except InputError:
        refusal = _refusal(value, "true, false or a plain number", "correct it.")
        advice = Advice(" If this field is no outcome, leave it out with ", Option("ignore"), ".")
        raise InputError(refusal.cause, fix=Message(refusal.fix or "", advice)) from None


def thumbs(value: Any) -> float | None:
    """1 for up and 0 for down."""
    if isinstance(value, str) and (found := _THUMBS.get(value if value in _THUMBS else fold(value))) is not None:
        return found
    with suppress(InputError):
        if (found := outcome(value)) in (None, 1, 0, -1):
            return None if found is None else float(found == 1)
    raise _refusal(value, "up or down", 'write "up" or "down"; a score belongs in "rating".')


def tags(value: Any) -> str | None:
    """A sorted JSON list. An object gives tags such as lang=de."""
    if isinstance(value, str):
        return _tags_of_cell(value)
    if isinstance(value, dict):
        value = [f"{name(key)}={name(item)}" for key, item in value.items() if name(item)]
    listed = value if isinstance(value, list | tuple | set | frozenset | np.ndarray) else [value]
    return _as_json(frozenset(filter(None, map(name, listed))))


@lru_cache(1024)
def _tags_of_cell(cell: str) -> str | None:
    if isinstance(spelled := spelled_structure(cell), dict | list):
        return tags(spelled)
    listed = spelled_list(cell)
    return tags(re.split("[,;|]", cell) if listed is None else listed)


@lru_cache(1024)
def _as_json(names: frozenset[str]) -> str | None:
    return json.dumps(sorted(names), ensure_ascii=False) if names else None


def content(value: Any) -> Content | None:
    """An input, an output or a comment: text, or a JSON value such as a list of messages."""
    if isinstance(value, str):
        # Half an emoji, as a cut JavaScript string ends in, has no UTF-8 but does have a JSON spelling.
        return value if value.isascii() or encode(value).decode() == value else json.dumps(value).encode()
    if isinstance(value, Real) or is_missing(value):
        return as_key(value)
    try:
        return encode(check_field(json.dumps(jsonable(value), ensure_ascii=False)))
    except (LimitError, RecursionError):
        raise too_deep() from None
    except (TypeError, ValueError):
        raise _refusal(value, "text or a JSON value", "give text.") from None


def messages(value: Any) -> Content | dict[str, float] | None:
    """A conversation, in OpenAI's shape. A number under this name is a count of messages, and so an outcome."""
    if is_gap(value):
        return None
    if (count := as_number(value)) is not None:
        return {"messages": count}
    with suppress(InputError):  # a log's own shape is kept as it is
        value = read_messages(value)
    return content(value) if value else None


def comment(value: Any) -> Content | None:
    """A blank one is no feedback."""
    return None if isinstance(value, str) and not value.strip() else content(value)


def unpacked(stored: object) -> Any:
    """A stored value as it was given."""
    return json.loads(stored) if isinstance(stored, bytes) else stored
