"""A smoothed n-gram language model, counted and queried with array operations. It needs no torch."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask, ratio

Smoothing: TypeAlias = Literal["kneser-ney", "add-k"]

_START, _END, _UNKNOWN = range(3)


class _Level(NamedTuple):
    """The n-grams of one length. A key is a pair of numbers in one, and a key's place is its own number."""

    contexts: Array  # sorted keys of (the next shorter context, the token before it)
    grams: Array  # sorted keys of (context, token)
    counts: Array  # per n-gram: how often it occurs, or below the top level, after how many different tokens
    totals: Array  # per context: the sum of its counts
    kinds: Array  # per context: how many different tokens follow it


class NgramModel:
    """Each line is a sequence of its own, and its end is a token. One more token stands for all unseen ones.

    >>> model = NgramModel([["a", "b"], ["a", "a"]], order=2)
    >>> model.probabilities([["a", "b"]], "add-k", 1)[0].round(3).tolist()
    [0.5, 0.286, 0.4]
    """

    def __init__(self, lines: Iterable[Sequence[str]], order: int) -> None:
        self.order = order
        self._numbers: dict[str, int] = {}
        numbered = ([self._numbers.setdefault(token, len(self._numbers) + 3) for token in line] for line in lines)
        stream, places = self._stream(numbered)
        self._base = len(self._numbers) + 3
        self._levels = self._count(stream, places)

    @property
    def outcomes(self) -> int:
        """How many tokens share the probability: those seen, the end, and the unknown one."""
        return self._base - 1

    def _stream(self, lines: Iterable[list[int]]) -> tuple[Array, Indices]:
        """All the lines in one array, and the places there of the tokens to be predicted."""
        padding = [_START] * (self.order - 1)
        stream = np.fromiter((token for line in lines for token in (*padding, *line, _END)), np.int32)
        return stream, np.flatnonzero(stream != _START)

    def _count(self, stream: Array, places: Indices) -> list[_Level]:
        levels: list[_Level] = []
        context, gram = np.zeros(len(places), np.int64), np.zeros(0, np.int64)
        for length in range(self.order):
            shorter = gram
            contexts, context = np.unique(self._context_keys(context, stream, places, length), return_inverse=True)
            grams, gram = np.unique(context * self._base + stream[places], return_inverse=True)
            if levels:
                ending = np.zeros(len(grams), np.int64)
                ending[gram] = shorter
                levels[-1] = self._level(levels[-1].contexts, levels[-1].grams, np.bincount(ending))
            levels.append(self._level(contexts, grams, np.bincount(gram)))
        return levels

    def _context_keys(self, shorter: Array, stream: Array, places: Indices, length: int) -> Array:
        keys: Array = shorter * self._base + stream[places - length] if length else shorter
        return keys

    def _level(self, contexts: Array, grams: Array, counts: Array) -> _Level:
        owners = grams // self._base
        return _Level(contexts, grams, counts, np.bincount(owners, counts), np.bincount(owners))

    def probabilities(self, lines: Iterable[Sequence[str]], smooth: Smoothing, value: float) -> tuple[Floats, Mask]:
        """For every token and every line's end in turn: its probability, and whether it is unknown.

        Kneser-Ney is the interpolated form with one discount, `value`, down to an even share for each token.
        """
        stream, places = self._stream([self._numbers.get(token, _UNKNOWN) for token in line] for line in lines)
        context = np.zeros(len(places), np.int64)
        result = np.full(len(places), 1 / self.outcomes)
        for length, level in enumerate(self._levels):
            context = _find(level.contexts, self._context_keys(context, stream, places, length))
            gram = _find(level.grams, context * self._base + stream[places])
            count, total = np.where(gram >= 0, level.counts[gram], 0), np.where(context >= 0, level.totals[context], 0)
            if smooth == "add-k":  # only the last level's result stays
                result = (count + value) / (total + value * self.outcomes)
            else:
                mass = np.maximum(count - value, 0) + value * level.kinds[context] * result
                result = np.where(context >= 0, ratio(mass, total), result)
        return result, stream[places] == _UNKNOWN


def _find(keys: Array, wanted: Array) -> Array:
    """The place of each wanted key, or -1. A key built on -1 is negative, so it is not found either."""
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, places, -1)
