"""A metric's options are the fields of its dataclass. Their annotations check and convert the values."""

import dataclasses
import math
import os
import types
import typing
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from textgauge.core.spec import FALSE_WORDS, NONE_WORDS, TRUE_WORDS, Bare, write_value
from textgauge.errors import InputError, errors_worded, nearest, shown
from textgauge.messages import WithoutAdvice
from textgauge.text.answers.reasoning import Reasoning

T = TypeVar("T")

# score: changes the number, so it is in the signature. name: spelled by the metric's name (the 2 of rouge2).
# speed: never changes the number, so it is in neither the signature nor equality.
Role = Literal["score", "name", "speed"]

AS_DATACLASS = (
    "put @dataclass(frozen=True, kw_only=True) above the class, and declare each option as a field, "
    'as in slack: int = tg.option(2, "Its help.").'
)

SHARED_OPTIONS = ("reasoning", "part")  # a signature spells them only where they are set

_MISMATCH = object()
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", type(None): "none"}


def option(default: T, help: str, *, low: float | None = None, high: float | None = None, role: Role = "score") -> T:
    """Declare an option of a metric, as a field of its dataclass. The field's annotation checks and converts values.

    Args:
        default: The value where a spec gives none.
        help: One line, for `textgauge metrics NAME` and the workbench.
        low, high: The range of a number, with both ends included.
        role: "score" if it changes the number, and so is in the signature; "speed" if it never does; "name" if the
            metric's name spells it, as rouge2 does its order.

    >>> import textgauge as tg
    >>> @dataclasses.dataclass(frozen=True, kw_only=True)
    ... class Short(tg.ExampleMetric):
    ...     limit: int = tg.option(5, "The most characters.", low=1)
    ...
    ...     def score_example(self, prediction, references):
    ...         return len(prediction) <= self.limit
    >>> print(Short(limit=3))
    short:limit=3
    """
    metadata = {"help": help, "low": low, "high": high, "role": role}
    return dataclasses.field(default=default, metadata=metadata, compare=role != "speed")


def state(default: T) -> T:
    """Declare a field that is no option: what `fit` learnt, or what was read from a file. It must support `==`.

    Args:
        default: The value before the metric is fitted.

    >>> import textgauge as tg
    >>> @dataclasses.dataclass(frozen=True, kw_only=True)
    ... class RelativeLength(tg.ExampleMetric):
    ...     longest: int | None = tg.state(None)
    ...
    ...     def fitted(self, examples):
    ...         return dataclasses.replace(self, longest=self.longest or max(map(len, examples.predictions)))
    ...
    ...     def score_example(self, prediction, references):
    ...         return len(prediction) / self.longest
    >>> RelativeLength().fit(["ab", "abcd"], ["x", "y"]).longest
    4
    """
    return dataclasses.field(default=default, metadata={"state": True}, repr=False, hash=False)


class Option(NamedTuple):
    name: str
    type: Any
    default: object
    help: str = ""
    low: float | None = None
    high: float | None = None
    role: Role = "score"

    @property
    def accepts(self) -> str:
        """The allowed values, in words."""
        limits = "".join(
            f" {word} {limit:g}" for word, limit in (("from", self.low), ("up to", self.high)) if limit is not None
        )
        return _describe(self.type, limits)

    def convert(self, value: object, owner: str) -> object:
        converted = _convert(value, self.type)
        if converted is not _MISMATCH and self._in_range(converted):
            return converted
        choices = [choice for choice in choices_of(self.type) if isinstance(choice, str)]
        guess = nearest(value, choices) if isinstance(value, str) else None
        fix = f'did you mean "{guess}"? It takes' if guess else f"{self.name} takes"
        raise InputError(f"{self.name} cannot be {shown(value)}.", place=owner, fix=f"{fix} {self.accepts}.")

    def write(self, value: object) -> str:
        """The value as a spec spells it, such that it reads back as the same value."""
        misread = isinstance(value, str) and _convert(Bare(value), self.type) != value
        return write_value(value, quoted=misread)

    def _in_range(self, value: object) -> bool:
        if isinstance(value, tuple):
            return all(map(self._in_range, value))
        if not isinstance(value, int | float):
            return True
        return (self.low is None or value >= self.low) and (self.high is None or value <= self.high)


@cache
def options_of(cls: type) -> Mapping[str, Option]:
    """The options of a metric class, in the order of its fields, with those of every metric last."""
    for base in cls.__mro__:
        for name, value in vars(base).items():
            if isinstance(value, dataclasses.Field):  # the decorator would have put the default in its place
                raise InputError(
                    f'"{name}" is a field, but this is no dataclass.', place=base.__name__, fix=AS_DATACLASS
                )
    hints = typing.get_type_hints(cls)
    fields = [field for field in dataclasses.fields(cls) if field.init and "state" not in field.metadata]
    traits = getattr(cls, "traits", None)
    if traits and not traits.kind.takes_replies:
        fields = [field for field in fields if not (field.name == "reasoning" and field.type is Reasoning)]
    fields.sort(key=lambda field: field.name in SHARED_OPTIONS)
    return {field.name: Option(field.name, hints[field.name], field.default, **field.metadata) for field in fields}


def _alternatives(kind: Any) -> tuple[Any, ...]:
    return typing.get_args(kind) if typing.get_origin(kind) in (typing.Union, types.UnionType) else (kind,)


def choices_of(kind: Any) -> list[object]:
    literals = [alternative for alternative in _alternatives(kind) if typing.get_origin(alternative) is Literal]
    return [choice for literal in literals for choice in typing.get_args(literal)]


def _describe(kind: Any, limits: str) -> str:
    words: list[str] = []
    for alternative in _alternatives(kind):
        if typing.get_origin(alternative) is Literal:
            words += map(write_value, typing.get_args(alternative))
        elif typing.get_args(alternative):
            words.append(f"a list of numbers{limits}" if typing.get_args(alternative)[0] in (int, float) else "a list")
        else:
            word = _WORDS.get(alternative, getattr(alternative, "__name__", str(alternative)))
            words.append(word + limits if alternative in (int, float) else word)
    return " | ".join(words)


def _convert(value: object, kind: Any) -> object:
    """`value` as the first alternative of `kind` that it fits. Bare text is plain text only as a last resort."""
    for alternative in sorted(_alternatives(kind), key=lambda member: member is str):
        converted = _from_text(value, alternative) if isinstance(value, Bare) else _from_python(value, alternative)
        if converted is not _MISMATCH:
            return converted
    return _MISMATCH


def _from_text(text: Bare, kind: Any) -> object:
    word = text.lower()
    if typing.get_origin(kind) is Literal:
        return next((choice for choice in typing.get_args(kind) if str(choice).lower() == word), _MISMATCH)
    if kind is type(None):
        return None if word in NONE_WORDS else _MISMATCH
    if kind is bool:
        return True if word in TRUE_WORDS else False if word in FALSE_WORDS else _MISMATCH
    if kind in (int, float):
        with suppress(ValueError):
            return _from_python(kind(text), kind)
    return str(text) if kind in (str, Any) and text else _MISMATCH


def _from_python(value: object, kind: Any) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if typing.get_origin(kind) is Literal:
        return value if isinstance(value, str | int) and value in typing.get_args(kind) else _MISMATCH
    if typing.get_origin(kind) is not None and issubclass(tuple, typing.get_origin(kind)):
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
            return _MISMATCH
        items = sorted(value, key=str) if isinstance(value, Set) else value
        converted = tuple(_convert(item, typing.get_args(kind)[0]) for item in items)
        return _MISMATCH if any(item is _MISMATCH for item in converted) else converted
    if kind in (int, float):
        if isinstance(value, bool) or not isinstance(value, Integral if kind is int else Real):
            return _MISMATCH
        with suppress(OverflowError):
            return kind(value) if math.isfinite(value) else _MISMATCH
        return _MISMATCH
    if kind is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if kind is Any or isinstance(value, typing.get_origin(kind) or kind) else _MISMATCH


def read_option_file(path: str) -> str:
    """The text of a file that an option names. A spec has no way to give its encoding, so none is advised."""
    from textgauge.data.files import read_text  # slow to import, and few specs name a file

    with errors_worded(WithoutAdvice()):
        return read_text(path)
