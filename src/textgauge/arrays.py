"""Array types, and the small operations that several modules need."""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
# For a formula that serves one example and an array of them alike, to the last bit.
Number = TypeVar("Number", float, Floats)


def ratio(top: ArrayLike, bottom: ArrayLike, undefined: float = 0.0) -> Floats:
    """`top / bottom`, with `undefined` wherever `bottom` is 0."""
    bottom = np.asarray(bottom)
    if np.count_nonzero(bottom) == bottom.size:  # on a few numbers, several times as fast as `all`
        return np.asarray(np.divide(top, bottom, dtype=np.float64))
    with np.errstate(divide="ignore", invalid="ignore"):
        result = np.asarray(np.divide(top, bottom, dtype=np.float64))
    np.copyto(result, undefined, where=np.equal(bottom, 0))
    return result


def quotient(top: Number, bottom: Number | float, undefined: float = 0.0) -> Number:
    """`ratio`, at the cost of a division where `top` is a plain number."""
    if type(top) is np.ndarray:
        return ratio(top, bottom, undefined)
    return top / bottom if bottom else undefined  # type: ignore[return-value]


def choose(condition: Any, chosen: Number, otherwise: float) -> Number:
    """`np.where`, which is slow on plain numbers."""
    if type(condition) is np.ndarray:
        return np.where(condition, chosen, otherwise)  # type: ignore[return-value]
    return chosen if condition else otherwise  # type: ignore[return-value]


def power(base: Number, exponent: Number | float) -> Number:
    """By NumPy for plain numbers too, because on some processors it rounds otherwise than Python does."""
    result: Number = np.power(base, exponent)
    return result


def added(numbers: Iterable[Number]) -> Number:
    """The sum, one by one. From Python 3.12 on, sum() rounds floats otherwise than it does arrays."""
    return reduce(add, numbers)


def f_measure(precision: Number, recall: Number, beta: float = 1.0, undefined: float = 0.0) -> Number:
    """The weighted harmonic mean, in which recall counts `beta` times as much."""
    weight = beta**2
    return quotient((1 + weight) * precision * recall, weight * precision + recall, undefined)
