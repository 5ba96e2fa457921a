"""Group examples by the values of a column."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import aligned, cluster_codes
from textgauge.data.cells import is_missing
from textgauge.errors import ExampleError, InputError, shown

MISSING = "(missing)"

Slicing = dict[str, dict[Any, Indices]]


def slicing(by: Any, size: int) -> Slicing:
    """Field -> value -> examples. `by` is one column, named "group", or a mapping of names to columns."""
    if by is None:
        return {}
    if not isinstance(by, Mapping):
        return {"group": _groups(aligned(by, "by", size), "by")}
    return {str(name): _groups(aligned(each, f"by[{name!r}]", size), f"by[{name!r}]") for name, each in by.items()}


def _groups(column: list[Any], name: str) -> dict[Any, Indices]:
    """A list of tags puts an example in each of their slices. One with no value gets a slice too: none is lost."""
    if set(map(type, column)) in ({str}, {int}):  # the usual column meets no Python loop
        codes = cluster_codes(column, len(column))
        assert codes is not None
        in_turn = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        return dict(zip(dict.fromkeys(column), in_turn, strict=True))
    groups: dict[Any, list[int]] = {}
    for index, entry in enumerate(column):
        tags = list(entry) if isinstance(entry, list | tuple | set | frozenset | np.ndarray) else [entry]
        for tag in tags or [None]:
            if not isinstance(tag, Hashable):
                fix = "slice by a text, a number, or a list of them."
                raise ExampleError(f"{shown(tag)} does not name a slice.", name, index, fix=fix)
            members = groups.setdefault(MISSING if is_missing(tag) else tag, [])
            if not members or members[-1] != index:
                members.append(index)
    refuse_twins(groups, name)
    return {tag: np.array(members, dtype=np.intp) for tag, members in groups.items()}


def refuse_twins(tags: Iterable[Any], name: str) -> None:
    spelled: dict[str, object] = {}
    for tag in tags:
        if (twin := spelled.setdefault(str(tag), tag)) is not tag:
            raise InputError(
                f"{twin!r} and {tag!r} would be two slices of one name.",
                place=name,
                fix="use one type throughout.",
            )
