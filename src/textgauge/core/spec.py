"""The spec grammar: `name`, `name@k` or `name:option=value,option=value`, then `|fact=value,...`."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from textgauge.data.json_text import LimitError, json_at
from textgauge.errors import InputError, shown
from textgauge.messages import Term

_NAME = re.compile(r"[^:|]*")
_KEY = re.compile(r"([^=,|]*)=\s*")
_BARE = re.compile(r"[^,|]*")
_SPACE = re.compile(r"\s*")
# Text that reads back as itself without quotes, and that a shell or a table does not trip over.
_PLAIN = re.compile(r"[\w./+@:~-]+")
_HOW = "write name:option=value,option=value, as in rougeL:stem=true."

TRUE_WORDS = ("true", "yes", "on")
FALSE_WORDS = ("false", "no", "off")
NONE_WORDS = ("none", "null")


class Bare(str):
    """A value written without quotes: it has no type until its option gives it one."""

    __slots__ = ()


class Spec(NamedTuple):
    name: str
    options: Mapping[str, object] = {}
    facts: Mapping[str, str] = {}


def parse_spec(text: str) -> Spec:
    """
    >>> parse_spec('bleu:weights=[0.5,0.5],lowercase=true|references=2')
    Spec(name='bleu', options={'weights': [0.5, 0.5], 'lowercase': 'true'}, facts={'references': '2'})
    """
    position = _skip(_NAME, text, 0)
    name, at, cutoff = (piece.strip() for piece in text[:position].partition("@"))
    if not name:
        _refuse(text, "it has no name.")
    if "," in name and "=" not in name:
        _refuse(
            text, "a spec names one metric.", "give each apart: " + Term("several_metrics", '["bleu", "chrf"]') + "."
        )
    if "=" in name:
        _refuse(text, "a spec names one metric, and a colon comes before its options.")
    options: dict[str, object] = {"k": Bare(cutoff)} if at else {}
    facts: dict[str, object] = {}
    if text.startswith(":", position):
        position = _read_pairs(text, position + 1, options)
    while position < len(text):
        position = _read_pairs(text, position + 1, facts)
    return Spec(name, options, {key: str(value) for key, value in facts.items()})


def _read_pairs(text: str, position: int, pairs: dict[str, object]) -> int:
    """Read `key=value,...` into `pairs`, up to a `|` or the end, and return that position."""
    while (position := _skip(_SPACE, text, position)) < len(text) and text[position] != "|":
        found = _KEY.match(text, position)
        if found is None or not found[1]:
            piece = text[position : _skip(_BARE, text, position)]
            _refuse(text, f'"{piece}" is not option=value.', f'{_HOW} Put a value with a comma in "quotes".')
        key = found[1].rstrip()
        if key in pairs:
            _refuse(text, f'"{key}" is given twice.', "keep one of them.")
        pairs[key], position = _read_value(text, found.end(), key)
        position += text.startswith(",", position)
    return position


def _read_value(text: str, start: int, key: str) -> tuple[object, int]:
    if not text.startswith(("[", '"'), start):
        end = _skip(_BARE, text, start)
        return Bare(text[start:end].strip()), end
    fix = 'a value that starts with [ or " is JSON, as in [0.5,0.5] or "a,b".'
    try:
        value, end = json_at(text, start)
    except LimitError as error:
        _refuse(text, f'in the value of "{key}", {error.cause}', fix)
    except json.JSONDecodeError:
        _refuse(text, f'the value of "{key}" is not valid JSON.', fix)
    end = _skip(_SPACE, text, end)
    if end < len(text) and text[end] not in ",|":
        _refuse(text, f'{shown(text[end:])} follows the value of "{key}" without a comma.', fix)
    return value, end


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _refuse(text: str, cause: str, fix: str = _HOW) -> NoReturn:
    raise InputError(cause, place=f"spec {shown(text, 100)}", fix=fix)


def write_value(value: object, *, quoted: bool = False) -> str:
    """A value as a spec spells it. `quoted` is for text that would otherwise read back as another type."""
    if value is None:
        return "none"
    if isinstance(value, str) and not quoted and _PLAIN.fullmatch(value):
        return value
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def write_spec(name: str, options: Mapping[str, str], facts: Mapping[str, str] | None = None) -> str:
    """Join a name, options whose values `write_value` has spelled, and facts."""
    text = name
    if options:
        text += ":" + ",".join(f"{key}={value}" for key, value in options.items())
    if facts:
        text += "|" + ",".join(f"{key}={write_value(value)}" for key, value in facts.items())
    return text
