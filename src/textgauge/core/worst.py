"""The few examples with the worst scores, without sorting them all."""

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.traits import Scale

WORST = 5


def lowest(values: Floats, scale: Scale) -> list[tuple[int, float]]:
    """The index and the value of the worst few; none that is perfect."""
    merits, perfect = (values, scale.high) if scale.higher_is_better else (-values, -scale.low)
    imperfect = np.flatnonzero(merits < perfect)
    worst = imperfect[smallest(merits[imperfect], WORST)]
    return list(zip(worst.tolist(), values[worst].tolist(), strict=True))


def smallest(values: Floats, count: int) -> Indices:
    """Where the smallest values are, from the smallest; among equals, the earlier first."""
    is_cut = 0 < count < len(values)
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1]) if is_cut else np.arange(len(values))
    return near[np.argsort(values[near], kind="stable")[:count]]
