"""Typed spans of all the examples, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from textgauge.arrays import Array, Indices, Mask
from textgauge.core.columns import is_collection, members
from textgauge.errors import ExampleError, shown
from textgauge.metrics.coded import Coded, Label

UNTYPED = "_"

_TYPE_KEYS = ("label", "type", "entity_group", "entity_type", "entity", "tag", "labels")
_NOT_TYPES = ("text", "word", "id")
_LONGEST_TEXT = 2**31


@dataclass(frozen=True, eq=False)
class Spans:
    """In order of example, start and end. An end is the position after the span."""

    owners: Indices
    starts: Indices
    ends: Indices
    types: Indices  # positions in the list of types

    def __len__(self) -> int:
        return len(self.owners)

    def take(self, chosen: Array) -> Self:
        return replace(self, **{name: column[chosen] for name, column in vars(self).items()})


@dataclass(frozen=True)
class GivenSpans:
    """Spans as the user listed them."""

    bounds: Indices  # (spans, 2)
    types: Coded

    @classmethod
    def of(cls, column: str, groups: Sequence[Sequence[Any]]) -> Self:
        spans = [[_span(span, column, i, k) for k, span in enumerate(group)] for i, group in enumerate(groups)]
        bounds = np.array([span[:2] for group in spans for span in group], dtype=np.intp).reshape(-1, 2)
        return cls(bounds, Coded.nested(column, [[span[2] for span in group] for group in spans]))

    def only(self, kept: Mask) -> Self:
        return replace(self, bounds=self.bounds[kept], types=self.types.only(kept))

    @property
    def places(self) -> list[tuple[int, int, int]]:
        """Each span's example, start and end."""
        return list(zip(self.types.owners.tolist(), *self.bounds.T.tolist(), strict=True))

    def under(self, types: Sequence[Label]) -> tuple[Spans, Indices]:
        """The distinct spans, and the examples that list one twice."""
        table = np.column_stack([self.types.owners, self.bounds, self.types.under(types)])
        table = table[np.lexsort(table.T[::-1])]
        repeats = np.flatnonzero((table[1:] == table[:-1]).all(axis=1))
        return Spans(*np.delete(table, repeats, axis=0).T), np.unique(table[repeats, 0])


def is_span(item: object) -> bool:
    return isinstance(item, Mapping) or is_collection(item)


def _type_of(span: Mapping[Any, Any], column: str, index: int, item: int) -> Any:
    if key := next((key for key in _TYPE_KEYS if key in span), None):
        kind = span[key]
        return kind[0] if isinstance(kind, list) and len(kind) == 1 else kind  # as Label Studio writes it
    # Read as untyped, spans of different types would match.
    if others := [
        key for key, value in span.items() if isinstance(value, str) and key not in (*_NOT_TYPES, "start", "end")
    ]:
        fix = f'if {shown(others[0])} holds the type, rename it to "label"; otherwise drop it.'
        raise ExampleError(f'{shown(span)} has no "label".', column, index, item=item, fix=fix)
    return UNTYPED


def _span(span: Any, column: str, index: int, item: int) -> tuple[int, int, Any]:
    fields: list[Any] = []
    if isinstance(span, Mapping):
        fields = [span.get("start"), span.get("end"), _type_of(span, column, index, item)]
    elif is_collection(span):
        fields = members(span)
        if len(fields) == 2:
            fields.append(UNTYPED)
    if len(fields) != 3 or not all(isinstance(bound, int | Integral) for bound in fields[:2]):
        cause = f"{shown(span)} is not a span."
        fix = 'give (start, end, type) or {"start": 0, "end": 5, "label": "PER"}, and spans on both sides alike.'
    elif not 0 <= fields[0] < fields[1] < _LONGEST_TEXT:
        cause = f"no span runs from {fields[0]} to {fields[1]}."
        fix = "count from 0, and give as the end the position after the span, as in text[start:end]."
    else:
        return fields[0], fields[1], fields[2]
    raise ExampleError(cause, column, index, item=item, fix=fix)
