"""Find the ids that occur twice among any number, in bounded memory."""

from itertools import pairwise
from typing import IO

import numpy as np

from textgauge.arrays import Array, Indices

HELD = 1 << 20  # hashes

_RANGES = np.arange(256, dtype=np.uint64) << np.uint64(56)
_WIDTH = 8


class Ledger:
    """The ids' hashes go to a file in sorted runs, and are compared one range of values at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._held: list[Array] = []
        self._runs: list[Indices] = []  # where in the file each range of a run starts, and where the last ends

    def add(self, hashes: Array) -> None:
        self._held.append(hashes)
        if sum(map(len, self._held)) >= HELD:
            self._spill()

    def _spill(self) -> None:
        run = np.sort(np.concatenate([np.empty(0, np.uint64), *self._held]))
        self._runs.append(self._file.tell() + _WIDTH * np.append(run.searchsorted(_RANGES), len(run)))
        self._file.write(run.tobytes())
        self._held = []

    def repeated(self) -> Array:
        """Hashes that were added more than once: all of them, or the first HELD."""
        self._spill()
        found = np.empty(0, np.uint64)
        for starts, ends in pairwise(np.array(self._runs).T):
            hashes = np.sort(np.concatenate(list(map(self._read, starts, ends))))
            found = np.append(found, np.unique(hashes[1:][hashes[1:] == hashes[:-1]]))[:HELD]
        return found

    def _read(self, start: int, end: int) -> Array:
        self._file.seek(start)
        return np.frombuffer(self._file.read(end - start), np.uint64)
