"""A question that a metric puts to a judge, and the shape that its reply must have."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.data.cells import as_number, as_truth
from textgauge.data.names import fold
from textgauge.errors import InputError, shown
from textgauge.judge.forms import MATERIAL_ONLY, object_schema, tagged
from textgauge.judge.replies import UnusableError, find_verdict

# A type in a shape -> its name in a JSON schema, how a prompt shows it, and what a message calls it.
_TYPES: dict[type, tuple[str, str, str]] = {
    str: ("string", '"<text>"', "text"),
    bool: ("boolean", "<true or false>", "true or false"),
    int: ("integer", "<whole number>", "a whole number"),
    float: ("number", "<number>", "a number"),
}


@dataclass(frozen=True)
class JudgePrompt:
    """What to ask a judge about one example.

    Args:
        instructions: What the judge is to do.
        texts: The material, by name. Each text is fenced, so that it cannot pose as an instruction, and a list of texts
            is numbered from 1.
        reply: The shape of the JSON object to answer with. A value's shape is `str`, `bool`, `int`, `float`, a tuple of
            choices, a dict of shapes, or `[shape]` for a list.

    >>> prompt = JudgePrompt("Is it polite?", {"response": "No idea."}, reply={"reason": str, "polite": bool})
    >>> prompt.read('Here: {"reason": "Curt.", "Polite": "no"}')
    {'reason': 'Curt.', 'polite': False}
    """

    instructions: str
    texts: Mapping[str, str | Sequence[str] | None]
    reply: Mapping[str, Any]

    def __post_init__(self) -> None:
        if not isinstance(self.reply, Mapping) or not self.reply:
            fix = 'give a dict, as in {"reason": str, "polite": bool}.'
            raise InputError(f"{shown(self.reply)} is not the shape of a JSON object.", place="reply", fix=fix)
        _schema(self.reply)
        for name in self.texts:
            if not (name.isascii() and name.isidentifier() and name[0].isalpha()):
                fix = "use ASCII letters, digits and _, and start with a letter."
                raise InputError(f"{shown(name)} cannot name a text.", place="texts", fix=fix)

    @property
    def blocks(self) -> dict[str, str]:
        """Each text under its own name. None is left out."""
        blocks = {}
        for name, given in self.texts.items():
            if isinstance(given, str):
                blocks[name] = given
            elif given is not None:
                blocks |= {f"{name}_{number}": text for number, text in enumerate(given, 1)}
        return blocks

    @property
    def text(self) -> str:
        """Exactly what is sent."""
        blocks = self.blocks
        return "\n\n".join([MATERIAL_ONLY, tagged(blocks, blocks), self.instructions, self.reply_format])

    @property
    def reply_format(self) -> str:
        return f"Reply with this JSON object alone:\n{_sample(self.reply)}"

    @property
    def schema(self) -> dict[str, Any]:
        return _schema(self.reply)

    def read(self, reply: str) -> dict[str, Any]:
        """The reply's object in the shape that was asked for. Raises `UnusableError` if it has none."""
        fields: dict[str, Any] = _read(
            find_verdict(reply, list(self.reply), list(self.blocks.values())), self.reply, ""
        )
        return fields


def _schema(shape: Any) -> dict[str, Any]:
    if isinstance(shape, Mapping):
        return object_schema({key: _schema(own) for key, own in shape.items()})
    if isinstance(shape, list) and len(shape) == 1:
        return {"type": "array", "items": _schema(shape[0])}
    if isinstance(shape, tuple) and {type(choice) for choice in shape} in ({str}, {int}):
        return {**_schema(type(shape[0])), "enum": list(shape)}
    if isinstance(shape, type) and shape in _TYPES:
        return {"type": _TYPES[shape][0]}
    fix = "give str, bool, int, float, a tuple of texts or of whole numbers, a dict of shapes, or [shape]."
    raise InputError(f"{shown(shape)} is not a shape.", place="reply", fix=fix)


def _sample(shape: Any) -> str:
    if isinstance(shape, Mapping):
        entries = (f"{json.dumps(key, ensure_ascii=False)}: {_sample(own)}" for key, own in shape.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(shape, list):
        return f"[{_sample(shape[0])}, ...]"
    if isinstance(shape, tuple):
        return f"<{_choices(shape)}>"
    return _TYPES[shape][1]


def _choices(choices: tuple[Any, ...]) -> str:
    return " or ".join(json.dumps(choice, ensure_ascii=False) for choice in choices)


def _read(value: Any, shape: Any, name: str) -> Any:
    if isinstance(shape, Mapping):
        if not isinstance(value, dict):
            raise _misshapen(name, value, "an object")
        given = {_folded(key): own for key, own in value.items()}
        for key in shape:
            if _folded(key) not in given:
                raise UnusableError(f'the reply has no "{key}"')
        return {key: _read(given[_folded(key)], own, key) for key, own in shape.items()}
    if isinstance(shape, list):
        if not isinstance(value, list):
            raise _misshapen(name, value, "a list")
        return [_read(member, shape[0], name) for member in value]
    if isinstance(shape, tuple):
        given_choice = _plain(value, type(shape[0]))
        for choice in shape:
            if given_choice is not None and _folded(choice) == _folded(given_choice):
                return choice
        raise _misshapen(name, value, _choices(shape))
    if (plain := _plain(value, shape)) is None:
        raise _misshapen(name, value, _TYPES[shape][2])
    return plain


def _folded(value: str | int) -> str | int:
    return (fold(value) or value) if isinstance(value, str) else value


def _plain(value: Any, kind: type) -> Any:
    """The value as this type, or None."""
    if kind is str:
        if isinstance(value, dict | list):
            return None
        return value if isinstance(value, str) else "" if value is None else json.dumps(value)
    if kind is bool:
        return {0.0: False, 1.0: True}.get(number) if (number := as_number(value)) is not None else as_truth(value)
    number = as_number(value)
    return None if number is None or (kind is int and number % 1) else kind(number)


def _misshapen(name: str, value: Any, wanted: str) -> UnusableError:
    return UnusableError(f'"{name}" is {shown(value, 20)}, and must be {wanted}')
