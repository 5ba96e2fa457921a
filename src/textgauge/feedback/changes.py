"""Did an outcome change between two sets of interactions?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from textgauge.arrays import Indices
from textgauge.feedback.summary import Estimate
from textgauge.feedback.traffic import Traffic
from textgauge.stats.clustered import difference
from textgauge.stats.intervals import Interval
from textgauge.stats.significance import detectable_difference, holm


@dataclass(frozen=True)
class Change:
    """`delta` is after minus before. It is tested only where each side has two users or more."""

    before: Estimate
    after: Estimate
    higher_is_better: bool
    delta: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    detectable: float | None = None
    verdict: str = "not tested"  # or better, worse, cannot tell


@dataclass(frozen=True)
class Comparer:
    traffic: Traffic
    level: float
    lower_is_better: Collection[str]

    def family(self, tests: Sequence[tuple[str, Indices, Indices]]) -> list[Change]:
        """For each outcome with its rows before and after, the change. Holm's correction runs across them."""
        changes = [self._change(*test) for test in tests]
        adjusted = holm([change.p_value for change in changes])
        return [self._judged(change, p) for change, p in zip(changes, adjusted, strict=True)]

    def _change(self, outcome: str, earlier: Indices, later: Indices) -> Change:
        before, after = self.traffic.mean(outcome, earlier), self.traffic.mean(outcome, later)
        estimates = Estimate.of(before, self.level), Estimate.of(after, self.level)
        change = Change(*estimates, higher_is_better=outcome not in self.lower_is_better)
        if not (before and after):
            return change
        change = replace(change, delta=after.value - before.value)
        if not (test := difference(before, after, self.level)):
            return change
        if not test.error:  # one value throughout, which says nothing of the noise
            return replace(change, p_value=test.p_value)
        detectable = detectable_difference(test.error, test.degrees + 1, 1 - self.level)
        return replace(change, interval=test.interval, p_value=test.p_value, detectable=detectable)

    def _judged(self, change: Change, p: float | None) -> Change:
        if p is None or change.delta is None:
            return change
        verdict = "better" if (change.delta > 0) == change.higher_is_better else "worse"
        return replace(change, p_adjusted=p, verdict=verdict if p <= 1 - self.level and change.delta else "cannot tell")
