"""The noise of a mean over test sets or over training runs, and the size of test set that a difference needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.distributions import t_quantile, t_tails
from textgauge.stats.significance import POWER, standard_error
from textgauge.stats.wilson import Interval

# A few runs often agree by chance, and Satterthwaite's degrees of freedom are then far too many. So they are taken
# at an upper confidence limit of the runs' variance. Of the tails simulated, this is the largest that keeps false
# alarms under 6% at every share of variance.
_UNLUCKY = 0.08
_MOST_GROWTH = 1e9
_REDRAWS = 8  # quantiles of a variance between runs


class Stratified(NamedTuple):
    resampled: Floats
    units: int  # a single test set of so many units would know its own noise as well


def independent_mean(draws: Sequence[Floats]) -> Floats:
    """The mean over test sets in each draw. Sets share a seed, so all but the first are shuffled."""
    shuffled = [
        np.random.default_rng(number).permutation(values) if number else values for number, values in enumerate(draws)
    ]
    with np.errstate(invalid="ignore"):
        mean: Floats = np.mean(shuffled, axis=0)
    return mean


def stratified(resampled: Sequence[Floats], units: Sequence[int]) -> Stratified:
    """The bootstrap of a mean over test sets, from each set's own. It then serves as one set's bootstrap does."""
    if min(units) < 2 or len(units) == 1:
        return Stratified(independent_mean(resampled), min(units))
    variances = np.array(
        [_variance(values) * count / (count - 1) for values, count in zip(resampled, units, strict=True)]
    )
    shares = variances / variances.sum() if variances.any() else np.full(len(units), 1 / len(units))
    effective = int(1 / float((shares**2 / (np.array(units) - 1)).sum()) + 1e-6) + 1  # Satterthwaite

    def widened(own: Floats, count: int) -> Floats:
        # A bootstrap's variance is short by 1/count. Intervals and tests make up only for 1/effective.
        if standard_error(own) is None:
            return own
        centre = float(np.nanmean(own))
        return centre + (own - centre) * math.sqrt(count / (count - 1) * (effective - 1) / effective)

    return Stratified(independent_mean(list(map(widened, resampled, units))), effective)


def _variance(resampled: Floats) -> float:
    return (standard_error(resampled) or 0.0) ** 2


@dataclass(frozen=True)
class RunSpread:
    """How much one system's runs differ."""

    runs: int
    observed: float  # the variance of their scores
    by_examples: float  # the part of it that comes from the choice of examples, which the bootstrap counts already
    weight: float  # of one run's variance in that of the result

    @staticmethod
    def of(values: Floats, resampled: Floats, units: int) -> "RunSpread":
        """`resampled` has a row for each run, under the same weights."""
        with np.errstate(invalid="ignore"):
            apart = resampled - resampled.mean(axis=0)
        by_examples = sum(map(_variance, apart)) / (len(values) - 1) * units / max(units - 1, 1)
        return RunSpread(len(values), float(values.var(ddof=1)), by_examples, 1 / len(values))

    def excess(self, factor: float = 1.0) -> float:
        """What the runs add to the result's variance, if theirs is `factor` times what was observed."""
        return max(factor * self.observed - self.by_examples, 0) * self.weight

    @cached_property
    def most_excess(self) -> float:
        from scipy.special import chdtri

        return self.excess((self.runs - 1) / float(chdtri(self.runs - 1, 1 - _UNLUCKY)))


def run_spreads(sides: Sequence[tuple[Floats, Floats]], units: int) -> list[RunSpread]:
    """From each system's values and resamples by run. A lone run is taken to vary as the other system's runs do."""
    spreads = [RunSpread.of(values, resampled, units) for values, resampled in sides if len(values) > 1]
    return [replace(spread, weight=spread.weight + len(sides) - len(spreads)) for spread in spreads]


@dataclass(frozen=True)
class Noise:
    """The noise of a score or a difference: from its examples, and from its runs if it has any."""

    variance: float  # from the examples
    units: float
    spreads: Sequence[RunSpread] = ()

    @staticmethod
    def of(resampled: Floats, units: int, spreads: Sequence[RunSpread] = ()) -> "Noise":
        return Noise(_variance(resampled) * units / (units - 1), units, spreads)

    @property
    def from_runs(self) -> float:
        return sum(spread.excess() for spread in self.spreads)

    @property
    def error(self) -> float:
        return math.sqrt(self.variance + self.from_runs)

    @property
    def degrees(self) -> float:
        parts = [(self.variance, self.units - 1), *((spread.most_excess, spread.runs - 1) for spread in self.spreads)]
        if not (total := sum(variance for variance, _ in parts)):
            return self.units - 1
        return 1 / sum((variance / total) ** 2 / degrees for variance, degrees in parts)

    def p_value(self, observed: float) -> float:
        return t_tails(observed / self.error, self.degrees)

    def widened(self, interval: Interval, value: float, level: float) -> Interval:
        """An interval that counts only the examples, made to count the runs too."""
        before, after = (t_quantile((1 + level) / 2, degrees) for degrees in (self.units - 1, self.degrees))

        def reach(own: float) -> float:
            # Only the part that is noise grows. The rest allows for bias, or for examples that were not drawn.
            noise = min(own / before, math.sqrt(self.variance))
            return max(own - before * noise + after * math.sqrt(noise**2 + self.from_runs), own)

        return value - reach(value - interval[0]), value + reach(interval[1] - value)

    def detectable(self, alpha: float) -> float:
        """The smallest true difference that a test at `alpha` finds with probability POWER."""
        if not self.spreads:
            return (t_quantile(1 - alpha / 2, self.units - 1) + t_quantile(POWER, self.units - 1)) * self.error
        from scipy.special import chdtri, ndtr

        def redrawn(spread: RunSpread) -> list[RunSpread]:
            factors = chdtri(spread.runs - 1, (np.arange(_REDRAWS) + 0.5) / _REDRAWS) / (spread.runs - 1)
            return [replace(spread, observed=spread.observed * factor) for factor in factors.tolist()]

        # The next runs will spread more or less than these, and what the test asks of a difference with them.
        futures = [replace(self, spreads=spreads) for spreads in product(*map(redrawn, self.spreads))]
        asked = np.array([t_quantile(1 - alpha / 2, future.degrees) * future.error for future in futures])
        sizes = np.linspace(asked.min(), asked.max() + self.error, 200)
        return float(np.interp(POWER, ndtr((sizes[:, None] - asked) / self.error).mean(axis=1), sizes))

    def grown(self, factor: float) -> "Noise":
        """With `factor` times the examples, and the same number of runs."""
        spreads = [
            replace(
                spread,
                observed=spread.excess() / spread.weight + spread.by_examples / factor,
                by_examples=spread.by_examples / factor,
            )
            for spread in self.spreads
        ]
        return Noise(self.variance / factor, self.units * factor, spreads)

    def growth_needed(self, difference: float, alpha: float) -> float | None:
        """By what factor the test set must grow or may shrink for `difference` to be detectable. None if none does."""
        low, high = 2 / self.units, _MOST_GROWTH
        if self.grown(high).detectable(alpha) > difference:
            return None
        while high > low * (1 + 1e-6):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.grown(middle).detectable(alpha) > difference else (low, middle)
        return high
