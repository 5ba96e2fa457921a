"""Values gathered into lists by a key. Keys and values stay in the order in which they came."""

from collections.abc import Hashable, Iterable
from itertools import count
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """
    >>> grouped([("a", 1), ("b", 2), ("a", 3)])
    {'a': [1, 3], 'b': [2]}
    """
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def positions_of(keys: Iterable[K]) -> dict[K, list[int]]:
    """Where each distinct key stands."""
    return grouped(zip(keys, count(), strict=False))
