"""Inverse document frequencies of a model's tokens."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.models.local.pieces import EncoderPieces

_TEXTS_AT_ONCE = 8192


@dataclass(frozen=True)
class Idf:
    """ln((N + 1) / (n + 1)) for a token that n of N texts have."""

    digest: str
    texts: int
    counts: Counter[int] = field(compare=False, repr=False)

    @staticmethod
    def of(texts: Sequence[str], pieces: EncoderPieces) -> "Idf":
        counts: Counter[int] = Counter()
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            for framed in pieces.framed(texts[start : start + _TEXTS_AT_ONCE]):
                counts.update(set(framed.ids.tolist()))
        return Idf.counted(len(texts), counts)

    @staticmethod
    def counted(texts: int, counts: Counter[int]) -> "Idf":
        return Idf(sha256(repr((texts, sorted(counts.items()))).encode()).hexdigest()[:12], texts, counts)

    def __add__(self, other: "Idf") -> "Idf":
        return Idf.counted(self.texts + other.texts, self.counts + other.counts)

    def __call__(self, ids: Array) -> Floats:
        having = np.array([self.counts[token] for token in ids.tolist()], dtype=np.float64)
        return np.log((self.texts + 1) / (having + 1))
