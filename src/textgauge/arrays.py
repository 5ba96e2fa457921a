"""Array types, and the small operations that several modules need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


def ratio(top: ArrayLike, bottom: ArrayLike, undefined: float = 0.0) -> Floats:
    """`top / bottom`, with `undefined` wherever `bottom` is 0."""
    if np.all(bottom):
        return np.asarray(np.divide(top, bottom, dtype=np.float64))
    with np.errstate(divide="ignore", invalid="ignore"):
        result = np.asarray(np.divide(top, bottom, dtype=np.float64))
    np.copyto(result, undefined, where=np.equal(bottom, 0))
    return result


def f_measure(precision: Floats, recall: Floats, beta: float = 1.0, undefined: float = 0.0) -> Floats:
    """The weighted harmonic mean, in which recall counts `beta` times as much."""
    weight = beta**2
    return ratio((1 + weight) * precision * recall, weight * precision + recall, undefined)
