"""Typed spans as arrays, and how predicted ones are paired with gold ones: one to one, as nervaluate does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from textgauge.arrays import Array, Indices, Mask
from textgauge.core.columns import is_collection, members
from textgauge.errors import ExampleError, shown
from textgauge.metrics.coded import Coded, Label
from textgauge.metrics.confusion import Pairs
from textgauge.text.limits import CROWDED_SPANS

UNTYPED = "_"

_TYPE_KEYS = ("label", "type", "entity_group", "entity_type", "entity", "tag", "labels")
_NOT_TYPES = ("text", "word", "id")
_LONGEST_TEXT = 2**31

NONE = -1

_LEAST_OVERLAP = 100  # an overlap counts from one part in this many of the gold span

_Span = tuple[int, int, int]  # start, end, type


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


class Pairing(NamedTuple):
    """Every span once: beside its partner, or beside NONE. Each entry is a position in that side's spans."""

    predicted: Indices
    gold: Indices
    owners: Indices
    cells: Indices  # see `Pairs`


def pair(predicted: Spans, gold: Spans, types: int, by_type: bool = False, overlaps: bool = True) -> Pairing:
    """With `by_type`, a prediction prefers the nearest gold span of its own type to the first that it overlaps.

    Without `overlaps`, only spans with the same boundaries are partners.
    """
    partners = _partners(predicted, gold, by_type)
    if not overlaps and len(gold):
        partners[(gold.starts[partners] != predicted.starts) | (gold.ends[partners] != predicted.ends)] = NONE
    missed = np.ones(len(gold) + 1, np.bool_)
    missed[partners] = False
    theirs = np.concatenate([partners, np.flatnonzero(missed[:-1])])
    ours = np.concatenate([np.arange(len(predicted)), np.full(len(theirs) - len(predicted), NONE)])

    def both(name: str, otherwise: int) -> tuple[Indices, Indices]:
        return np.append(getattr(gold, name), otherwise)[theirs], np.append(getattr(predicted, name), otherwise)[ours]

    inexact = (np.not_equal(*both("starts", 0)) | np.not_equal(*both("ends", 0))) & (ours != NONE) & (theirs != NONE)
    return Pairing(ours, theirs, np.maximum(*both("owners", 0)), Pairs.cell(*both("types", types), types, inexact))


def _partners(predicted: Spans, gold: Spans, by_type: bool) -> Indices:
    """Each prediction's gold span. Only groups of overlapping spans with a choice to make need a loop."""
    partners = np.full(len(predicted), NONE)
    if not (len(predicted) and len(gold)):
        return partners
    ours, theirs = _groups(predicted, gold)
    size = max(ours[-1], theirs[-1]) + 1
    our_counts, their_counts = np.bincount(ours, minlength=size), np.bincount(theirs, minlength=size)
    our_firsts, their_firsts = np.cumsum(our_counts) - our_counts, np.cumsum(their_counts) - their_counts
    choices = our_counts * their_counts
    if choices[worst := int(choices.argmax())] > CROWDED_SPANS.most:
        raise CROWDED_SPANS.refusal(choices[worst], "to pair its spans", int(predicted.owners[our_firsts[worst]]))
    mine, other = our_firsts[choices == 1], their_firsts[choices == 1]
    enough = _overlap(predicted.take(mine), gold.take(other))
    partners[mine[enough]] = other[enough]

    crowded = choices > 1
    mine, other = np.flatnonzero(crowded[ours]), np.flatnonzero(crowded[theirs])
    our_spans, their_spans = _listed(predicted.take(mine)), _listed(gold.take(other))
    chosen, our_start, their_start = [], 0, 0
    for our_end, their_end in zip(
        *(np.cumsum(counts[crowded]).tolist() for counts in (our_counts, their_counts)), strict=True
    ):
        free = dict(enumerate(their_spans[their_start:their_end], their_start))
        chosen += _choose(our_spans[our_start:our_end], free, by_type)
        our_start, their_start = our_end, their_end
    partners[mine] = np.append(other, NONE)[chosen]
    return partners


def _groups(predicted: Spans, gold: Spans) -> tuple[Indices, Indices]:
    """Number the runs of overlapping spans, in order, and give each side's spans their run's number."""
    stride = max(predicted.ends.max(), gold.ends.max())
    starts = np.concatenate([side.owners * stride + side.starts for side in (predicted, gold)])
    ends = np.concatenate([side.owners * stride + side.ends for side in (predicted, gold)])
    order = np.argsort(starts, kind="stable")
    groups = np.zeros(len(order), np.intp)
    groups[order[1:]] = np.cumsum(starts[order[1:]] >= np.maximum.accumulate(ends[order])[:-1])
    return groups[: len(predicted)], groups[len(predicted) :]


def _overlap(predicted: Spans, gold: Spans) -> Mask:
    shared = np.minimum(predicted.ends, gold.ends) - np.maximum(predicted.starts, gold.starts)
    return np.asarray(_LEAST_OVERLAP * shared >= gold.ends - gold.starts)


def _listed(spans: Spans) -> list[_Span]:
    return list(zip(spans.starts.tolist(), spans.ends.tolist(), spans.types.tolist(), strict=True))


def _choose(ours: list[_Span], free: dict[int, _Span], by_type: bool) -> list[int]:
    """Take a partner for each of `ours` out of `free`, greedily from the left."""
    chosen = [NONE] * len(ours)
    # Where spans nest, a near miss must not take the gold span that another prediction has exactly.
    for width in (3,) if by_type else (3, 2):
        for index, span in enumerate(ours):
            for key, other in free.items():
                if chosen[index] == NONE and other[:width] == span[:width]:
                    chosen[index] = key
            free.pop(chosen[index], None)
    for index, (start, end, kind) in enumerate(ours):
        if chosen[index] != NONE:
            continue
        near = [
            (False, abs(start - left) + abs(end - right), key) if by_type and other == kind else (True, 0, key)
            for key, (left, right, other) in free.items()
            if _LEAST_OVERLAP * (min(end, right) - max(start, left)) >= right - left
        ]
        if near:
            chosen[index] = min(near)[2]
            del free[chosen[index]]
    return chosen
