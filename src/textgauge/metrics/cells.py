"""Labels, numbers and collections as people write them."""

from collections.abc import Iterable, Mapping
from typing import Any

from textgauge.core.columns import as_list
from textgauge.text.normal_forms import normalized


def look(value: object) -> str:
    """What is left of a value without the differences that are hard to see or seldom meant."""
    return " ".join(normalized("NFKC", str(value)).casefold().split()).rstrip(".")


def is_collection(value: object) -> bool:
    """Whether this holds several items in one example's place. A text or a mapping does not."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def members(collection: Any) -> list[Any]:
    """The items of what `is_collection` accepts, as plain Python values."""
    return list(collection) if isinstance(collection, set | frozenset) else as_list(collection, "an example")
