"""Whatever holds a user's column (a list, an iterator, an array, a data frame's column) as a plain list."""

from collections.abc import Hashable, Iterable, Mapping, Set, Sized
from typing import Any

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.data.cells import is_missing
from textgauge.errors import ExampleError, InputError, counted, shown
from textgauge.kernels.codes import hash_texts
from textgauge.kernels.survey import survey
from textgauge.stats.resampling import MOST_UNITS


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


def may_be_endless(column: Any) -> bool:
    return isinstance(column, Iterable) and not isinstance(column, Sized)


def is_collection(value: object) -> bool:
    """Whether this holds several items in one example's place. A text or a mapping does not."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def members(collection: Any) -> list[Any]:
    """The items of what `is_collection` accepts, as plain Python values."""
    return list(collection) if isinstance(collection, set | frozenset) else as_list(collection, "an example")


def aligned(column: Any, name: str, size: int) -> list[Any]:
    """`as_list`, for a column that must be as long as the predictions."""
    values = as_list(column, name)
    if len(values) != size:
        raise unequal(name, len(values), size)
    return values


def unequal(name: str, entries: Any, predictions: Any) -> InputError:
    return InputError(
        f"{counted(entries, 'entry', 'entries')} for {counted(predictions, 'prediction')}.",
        place=name,
        fix=f"{name}[i] belongs to predictions[i], so give exactly one entry per prediction.",
    )


def cluster_codes(clusters: Any, size: int) -> Indices | None:
    """Number the clusters in order of first appearance."""
    return None if clusters is None else _coded(clusters, size)[0]


def _coded(clusters: Any, size: int) -> tuple[Indices, Iterable[Any]]:
    """Each example's code, and the label of each code."""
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
    return np.fromiter(map(codes.__getitem__, labels), np.intp, size), codes


def hashes(labels: Iterable[Any]) -> Array:
    """64 bits for each label, the same in every process. 7 in a list meets "7" in a file."""
    listed = labels if isinstance(labels, list) else list(labels)
    return hash_texts(listed if survey(listed) else list(map(_spelled, listed)))


def _spelled(label: object) -> str:
    if isinstance(label, str):
        return label
    if isinstance(label, tuple):
        return str(tuple(map(_spelled, label)))
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def unit_keys(clusters: Any, ids: Iterable[Any] | None, size: int, start: int = 0) -> Array:
    """What deals each example to a bucket: its cluster, else its id, else its position."""
    if clusters is not None:
        codes, labels = _coded(clusters, size)
        return hashes(labels)[codes]
    return np.arange(start, start + size, dtype=np.uint64) if ids is None else hashes(ids)


def codes_and_keys(clusters: Any, ids: Iterable[Any] | None, size: int) -> tuple[Indices | None, Array | None]:
    """`cluster_codes`, and `unit_keys` where there are enough examples to need them."""
    clusters = None if clusters is None else as_list(clusters, "clusters")
    return cluster_codes(clusters, size), unit_keys(clusters, ids, size) if size > MOST_UNITS else None


def _is_hashable(label: object) -> bool:
    return all(map(_is_hashable, label)) if isinstance(label, tuple) else isinstance(label, Hashable)
