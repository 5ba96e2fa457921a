"""Labels as small integers, after which everything is array arithmetic."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from textgauge import backend
from textgauge.arrays import Indices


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
