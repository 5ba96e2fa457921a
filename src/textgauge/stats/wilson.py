"""Wilson's score interval for a rate, which keeps a width at 0% and 100%."""

import math
from typing import TypeAlias

Interval: TypeAlias = tuple[float, float]


def wilson_interval(rate: float, trials: float, z: float) -> Interval:
    spread = z * z / trials
    centre = (rate + spread / 2) / (1 + spread)
    half = z * math.sqrt(rate * (1 - rate) / trials + spread / (4 * trials)) / (1 + spread)
    return 0.0 if rate == 0 else centre - half, 1.0 if rate == 1 else centre + half
