"""The input of extraction: a collection of items, or a JSON object, as a set."""

import json
import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.data.json_text import LimitError
from textgauge.errors import ExampleError, shown

_FENCED = re.compile(r"```\w*+(.*)```", re.DOTALL)


@dataclass(frozen=True)
class _Truth:
    """In Python True equals 1; in JSON it does not."""

    value: bool


@dataclass(frozen=True)
class _Object:
    """An object inside a list, which is one item: its fields belong together."""

    fields: frozenset[tuple[str, Hashable]]


class Field(NamedTuple):
    """One (path, value) pair of a JSON object. Each item of a list is a pair of its own."""

    path: tuple[str, ...]
    value: Hashable


Items = frozenset[Hashable]


def _item(value: Any) -> Hashable:
    if type(value) is str:
        return value
    if isinstance(value, bool | np.bool_):
        return _Truth(bool(value))
    if isinstance(value, Mapping):
        return _Object(frozenset((str(key), _item(each)) for key, each in value.items()))
    if is_collection(value):
        return (frozenset if isinstance(value, set | frozenset) else tuple)(map(_item, members(value)))
    return None if is_missing(value) else value.item() if isinstance(value, np.generic) else value


def _fields(value: Any, path: tuple[str, ...]) -> Iterator[Field]:
    if isinstance(value, Mapping) and (value or not path):
        for key, each in value.items():
            yield from _fields(each, (*path, str(key)))
    elif is_collection(value):
        yield from [Field(path, _item(each)) for each in members(value)] or [Field(path, ())]
    else:
        yield Field(path, _item(value))


def _as_python(item: Hashable) -> Any:
    if isinstance(item, _Truth):
        return item.value
    if isinstance(item, _Object):
        return {key: _as_python(value) for key, value in sorted(item.fields, key=lambda field: field[0])}
    if isinstance(item, frozenset):
        return sorted(map(_as_python, item), key=str)
    return list(map(_as_python, item)) if isinstance(item, tuple) else item


def dotted(path: tuple[str, ...]) -> str:
    return ".".join(json.dumps(key, ensure_ascii=False) if "." in key else key for key in path)


def written(item: Hashable) -> str:
    """
    >>> written(Field(("address", "zip"), 75001)), written("Paris")
    ('address.zip = 75001', '"Paris"')
    """
    if isinstance(item, Field):
        return f"{dotted(item.path)} = {written(item.value)}"
    return json.dumps(_as_python(item), ensure_ascii=False, default=str)


def _items(value: Any, column: str, index: int) -> Items:
    given = value
    try:
        if isinstance(value, str):  # a model's reply
            value = spelled_structure(fenced[1] if (fenced := _FENCED.fullmatch(value.strip())) else value)
        if isinstance(value, Mapping):
            return frozenset(_fields(value, ()))
        if is_collection(value):
            return frozenset(map(_item, members(value)))
        cause = "the items are missing." if is_missing(given) else f"{shown(given)} is not a list or a JSON object."
    except TypeError:
        cause = f"the items of {shown(given)} cannot be compared."
    except LimitError as error:
        cause = error.cause
    except RecursionError:
        cause = "this object is nested too deeply."
    fix = 'give a list such as ["Paris", "Rome"], or an object; [] stands for nothing found, or an unusable reply.'
    raise ExampleError(cause, column, index, fix=fix)


class CollectionInput(InputKind[list[tuple[Items, Items]]]):
    name = "collection"
    prediction = "a list or set of items, or a JSON object"
    reference = "a list or set of items, or a JSON object"

    def read(self, examples: Examples) -> list[tuple[Items, Items]]:
        pairs = enumerate(zip(examples.predictions, examples.references or [], strict=True))
        return [(_items(ours, "predictions", i), _items(theirs, "references", i)) for i, (ours, theirs) in pairs]

    def from_cell(self, cell: str, column: str) -> Any:
        """JSON, or items between ; or |. A comma may be inside an item or between two, so it alone is refused."""
        if cell.lstrip().startswith(("[", "{", "```")) or ("," in cell and not re.search("[;|]", cell)):
            return cell
        return [item for piece in re.split("[;|]", cell) if (item := piece.strip())]


COLLECTIONS = CollectionInput()
