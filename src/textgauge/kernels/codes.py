"""Labels as integers, after which everything is array arithmetic."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from textgauge import backend
from textgauge.arrays import Array, Indices


def encode(values: list[Any]) -> tuple[Indices, list[Any]]:
    """Each value's code, and the distinct values in order of first appearance. Unhashable ones raise TypeError.

    >>> encode(["b", "a", "b"])
    (array([0, 1, 0]), ['b', 'a'])
    """
    if (native := backend.native()) is not None:
        codes = np.empty(len(values), np.intp)
        return codes, list(native.encode(values, codes))
    known: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(known.__getitem__, values), np.intp, len(values)), list(known)


def hash_texts(texts: list[str]) -> Array:
    """64 bits for each text, the same in every process. They tell texts apart, but are no defence against forgery."""
    if (native := backend.native()) is not None:
        hashes = np.empty(len(texts), np.uint64)
        native.hash_texts(texts, hashes)
        return hashes
    return np.fromiter(map(_hash_text, texts), np.uint64, len(texts))


def _hash_text(text: str) -> int:
    state = len(text)
    for code in map(ord, text):
        state = ((state ^ code) * 0x9E3779B97F4A7C15 + 0xBF58476D1CE4E5B9) % 2**64
        state ^= state >> 32
    return state
