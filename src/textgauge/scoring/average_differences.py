"""Differences between means over test sets, and between means over training runs."""

from functools import cached_property

from textgauge.arrays import Floats
from textgauge.core.score import Score, resample
from textgauge.scoring.averages import MacroAverage, RunAverage
from textgauge.scoring.difference import Difference, subtract, swapped_differences
from textgauge.stats.experiments import Noise, Stratified, independent_mean, run_spreads
from textgauge.stats.intervals import Interval


class MacroDifference(Difference):
    """Examples are resampled, or swapped, within their own test set, or within the sets that share them."""

    baseline: MacroAverage
    system: MacroAverage

    @cached_property
    def _stratified(self) -> Stratified:
        before, after = (resample(side.in_strata, self._plan.resamples) for side in (self.baseline, self.system))
        return self.system.stratified(map(subtract, after, before))

    @property
    def _units(self) -> int:
        return self._stratified.units

    @cached_property
    def _resampled(self) -> Floats:
        return self._stratified.resampled

    def _swapped(self, before: Score, after: Score) -> Floats:
        assert isinstance(before, MacroAverage)
        assert isinstance(after, MacroAverage)
        pairs = zip(before.in_strata, after.in_strata, strict=True)
        return independent_mean(after.by_stratum(swapped_differences(*pair, self._plan.trials) for pair in pairs))

    @property
    def interval_method(self) -> str:
        return "stratified bootstrap"


class RunsDifference(Difference):
    """The noise is the examples', from the bootstrap, and what the runs vary beyond that."""

    baseline: RunAverage
    system: RunAverage

    @cached_property
    def _noise(self) -> Noise:
        sides = [(side.values, side.resampled_runs(self._plan.resamples)) for side in (self.baseline, self.system)]
        return Noise.of(self._resampled, self._units, run_spreads(sides, self._units))

    @property
    def _units(self) -> int:
        return min(self.baseline.buckets.count, self.system.buckets.count)

    def run_test(self, swappable: tuple[Score, Score] | None = None) -> float | None:
        if self.delta is not None and self.testable and self._noise.error and self._noise.spreads:
            return self._noise.p_value(self.delta)
        return super().run_test()

    @property
    def interval_method(self) -> str:
        return "runs and examples"

    def _own_interval(self, level: float) -> Interval | None:
        if (interval := super()._own_interval(level)) is None or self.delta is None:
            return None
        low, high = self._noise.widened(interval, self.delta, level)
        span = max(most - least for least, most in (self.baseline.sample.bounds, self.system.sample.bounds))
        return float(max(low, -span)), float(min(high, span))


def difference_type(score: Score) -> type[Difference]:
    if isinstance(score, RunAverage):
        return RunsDifference
    return MacroDifference if isinstance(score, MacroAverage) else Difference
