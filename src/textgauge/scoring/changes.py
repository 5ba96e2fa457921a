"""How the examples' own scores changed from the baseline to a system."""

from dataclasses import dataclass, replace

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.rows import Places
from textgauge.core.worst import smallest
from textgauge.scoring.pairing import subtract

KEPT_MOVERS = 20  # in each direction, from a stream

_TIE = 1e-12


@dataclass(frozen=True)
class Mover:
    """An example whose score changed."""

    index: int
    label: object  # its line or id on the command line; the index in Python
    baseline: float
    system: float
    delta: float


@dataclass(frozen=True)
class Changes:
    rises: int
    ties: int
    falls: int
    risen: list[Mover]  # the furthest first
    fallen: list[Mover]

    @staticmethod
    def of(before: Floats, after: Floats, places: Places, keep: int) -> "Changes":
        """With `keep` movers each way."""
        deltas = subtract(after, before)
        rose, fell = np.flatnonzero(deltas > _TIE), np.flatnonzero(deltas < -_TIE)
        # Some metrics (ROC AUC) give single examples no score; those are neither changes nor ties.
        comparable = int((~np.isnan(before) & ~np.isnan(after)).sum())

        def movers(changed: Indices) -> list[Mover]:
            furthest = changed[smallest(-np.abs(deltas[changed]), keep)].tolist() if keep else []
            return [Mover(i, places.label(i), *map(float, (before[i], after[i], deltas[i]))) for i in furthest]

        return Changes(len(rose), comparable - len(rose) - len(fell), len(fell), movers(rose), movers(fell))

    def after(self, size: int) -> "Changes":
        """As they are numbered when so many examples come before them."""
        risen, fallen = ([replace(x, index=x.index + size) for x in each] for each in (self.risen, self.fallen))
        return replace(self, risen=risen, fallen=fallen)

    def __add__(self, other: "Changes") -> "Changes":
        def furthest(movers: list[Mover]) -> list[Mover]:
            return sorted(movers, key=lambda mover: (-abs(mover.delta), mover.index))[:KEPT_MOVERS]

        counts = self.rises + other.rises, self.ties + other.ties, self.falls + other.falls
        return Changes(*counts, furthest(self.risen + other.risen), furthest(self.fallen + other.fallen))
