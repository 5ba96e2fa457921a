"""Whatever holds a user's column (a list, an iterator, an array, a data frame's column) as a plain list."""

import math
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np

from textgauge.arrays import Indices
from textgauge.errors import ExampleError, InputError, counted, shown


def is_missing(value: object) -> bool:
    """Whether this is None, NaN, or pandas' own marker for a gap."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_list(column: Any, name: str) -> list[Any]:
    """One entry per example. A string is never walked as a list, nor a table or a mapping by its keys."""
    if type(column) is list:
        return column
    kind = type(column).__name__
    if isinstance(column, str | bytes):
        raise InputError(
            f"this is one string, {shown(column)}, where a list with one entry per example belongs.",
            place=name,
            fix="for a single example, put it in a list: [text].",
        )
    if isinstance(column, Mapping | Set):
        raise InputError(
            f"a {kind} cannot be lined up with the other columns.",
            place=name,
            fix="give a list with one entry per example, in the same order in every column.",
        )
    if hasattr(type(column), "columns"):
        raise InputError(
            f"this is a whole {kind}, where one column belongs.",
            place=name,
            fix='give table["name"]; for a row per example (references, probabilities), table.to_numpy().',
        )
    for method in ("to_pylist", "to_list", "tolist"):  # Arrow; Polars and pandas; NumPy
        if hasattr(column, method):
            column = getattr(column, method)()
            return as_list(column, name)
    if not isinstance(column, Iterable):
        raise InputError(f"{shown(column)} is not a list.", place=name, fix="give one entry per example.")
    return list(column)


def aligned(column: Any, name: str, size: int) -> list[Any]:
    """`as_list`, for a column that must be as long as the predictions."""
    values = as_list(column, name)
    if len(values) != size:
        raise InputError(
            f"{counted(len(values), 'entry', 'entries')} for {counted(size, 'prediction')}.",
            place=name,
            fix=f"{name}[i] belongs to predictions[i], so give exactly one entry per prediction.",
        )
    return values


def cluster_codes(clusters: Any, size: int) -> Indices | None:
    """Number the clusters in order of first appearance."""
    if clusters is None:
        return None
    labels = aligned(clusters, "clusters", size)
    try:
        codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    except TypeError:
        codes = {None: 0}
    if any(map(is_missing, codes)):
        index = next(i for i, label in enumerate(labels) if is_missing(label) or not _is_hashable(label))
        raise ExampleError(
            f"{shown(labels[index])} does not name a cluster.",
            "clusters",
            index,
            fix="give every example the text or number of its cluster.",
        )
    return np.fromiter(map(codes.__getitem__, labels), np.intp, size)


def _is_hashable(label: object) -> bool:
    return all(map(_is_hashable, label)) if isinstance(label, tuple) else isinstance(label, Hashable)
