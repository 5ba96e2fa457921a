"""A permutation test for values that were drawn several times for each unit, before and after a change.

If nothing changed, each way to deal a unit's values to the two sides is as likely as any other, however many values
each side has. With one 0 or 1 a side this is McNemar's exact test, and with several the exact Cochran-Mantel-Haenszel
test.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.distributions import normal_cdf
from textgauge.stats.sign_test import drop_p_value

# Values are rounded up to this many steps of the widest unit's range. The rounding does not know which side a value
# is on, so the test stays exact.
_STEPS = 24
_NEGLIGIBLE = 1e-5  # of a value: a neural metric differs by less than this between two machines
_WIDEST_SUM, _MOST_CELLS = 20_000, 10**8  # beyond either, the sum has so many terms that it is taken for normal


class Stratum(NamedTuple):
    """One unit's values. Each side has at least one."""

    before: Sequence[float]
    after: Sequence[float]

    @property
    def change(self) -> float:
        return fmean(self.after) - fmean(self.before)

    @property
    def varies(self) -> bool:
        values = (*self.before, *self.after)
        return not math.isclose(min(values), max(values), rel_tol=_NEGLIGIBLE, abs_tol=1e-12)

    def means(self) -> "Stratum":
        return Stratum([fmean(self.before)], [fmean(self.after)])


class Tails(NamedTuple):
    """One-sided p-values."""

    drop: float
    gain: float


def can_reach(strata: Sequence[Stratum], alpha: float) -> bool:
    """Whether there are enough ways to deal these values for one of them to be as rare as `alpha`."""
    ways = 1
    for stratum in strata:
        if stratum.varies:
            ways *= math.comb(len(stratum.before) + len(stratum.after), len(stratum.after))
            if ways >= 1 / alpha:
                return True
    return False


def stratified_p_values(strata: Sequence[Stratum]) -> Tails:
    """The chance of a sum as low, and as high, as that of the values after the change.

    >>> [round(p, 4) for p in stratified_p_values([Stratum([1, 1], [0, 0]), Stratum([1], [0, 0])])]
    [0.0556, 1.0]
    """
    if not (varied := [stratum for stratum in strata if stratum.varies]):
        return Tails(1.0, 1.0)
    pools = _in_steps(varied)
    draws = [len(stratum.after) for stratum in varied]
    observed = sum(sum(pool[-drawn:]) for pool, drawn in zip(pools, draws, strict=True))
    if all(sorted(pool) == [0, 1] for pool in pools):
        lost = len(pools) - observed
        return Tails(drop_p_value(lost, observed), drop_p_value(observed, lost))
    widths = [drawn * max(pool) for pool, drawn in zip(pools, draws, strict=True)]
    cells = sum(len(pool) * drawn * width for pool, drawn, width in zip(pools, draws, widths, strict=True))
    if sum(widths) > _WIDEST_SUM or cells > _MOST_CELLS:
        return _normal_tails(pools, draws, observed)
    chances: Floats = np.ones(1)
    for pool, drawn in zip(pools, draws, strict=True):
        chances = np.convolve(chances, _sum_chances(tuple(sorted(pool)), drawn))
    return Tails(min(float(chances[: observed + 1].sum()), 1.0), min(float(chances[observed:].sum()), 1.0))


def _in_steps(strata: Sequence[Stratum]) -> list[list[int]]:
    """Each unit's values, those before first, as whole numbers from 0."""
    pools = [(*stratum.before, *stratum.after) for stratum in strata]
    lows = [min(pool) for pool in pools]
    step = max(max(pool) - low for pool, low in zip(pools, lows, strict=True)) / _STEPS
    steps = [[math.ceil((value - low) / step - 1e-9) for value in pool] for pool, low in zip(pools, lows, strict=True)]
    common = math.gcd(*{value for pool in steps for value in pool})
    return [[value // common for value in pool] for pool in steps]


@lru_cache(maxsize=1024)
def _sum_chances(pool: tuple[int, ...], drawn: int) -> Floats:
    """The chance of each sum, from 0, of `drawn` values that are taken from the sorted pool."""
    width = sum(pool[-drawn:]) + 1
    chances = np.zeros((drawn + 1, width))  # by the number of values taken so far, and their sum
    chances[0, 0] = 1
    wanted = np.arange(drawn, -1, -1)[:, None]
    for seen, value in enumerate(pool):
        taken = chances * (wanted / (len(pool) - seen))
        chances -= taken
        chances[1:, value:] += taken[:-1, : width - value]
    return np.array(chances[drawn])


def _normal_tails(pools: Sequence[Sequence[int]], draws: Sequence[int], observed: int) -> Tails:
    mean = variance = 0.0
    for pool, drawn in zip(pools, draws, strict=True):
        centre, size = fmean(pool), len(pool)
        mean += drawn * centre
        variance += drawn * (size - drawn) / (size - 1) * fmean([(value - centre) ** 2 for value in pool])
    spread = math.sqrt(variance)
    return Tails(normal_cdf((observed + 0.5 - mean) / spread), normal_cdf((mean - observed + 0.5) / spread))
