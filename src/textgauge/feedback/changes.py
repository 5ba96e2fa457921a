"""Did an outcome change between two sets of interactions?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from textgauge.arrays import Indices
from textgauge.feedback.summary import OutcomeEstimate
from textgauge.feedback.traffic import Traffic
from textgauge.stats.clustered import ClusteredMean, difference
from textgauge.stats.estimate import Estimate
from textgauge.stats.intervals import Interval
from textgauge.stats.significance import detectable_difference, holm


@dataclass(frozen=True, repr=False, kw_only=True)
class Change(Estimate):
    """Its value, `delta`, is after minus before. It is tested only where each side has two users or more."""

    before: OutcomeEstimate
    after: OutcomeEstimate
    higher_is_better: bool | None
    p_value: float | None = None
    p_adjusted: float | None = None
    detectable: float | None = None
    verdict: str = "not tested"  # or better, worse, cannot tell, no direction

    @property
    def delta(self) -> float | None:
        return self.value


def _interval(before: ClusteredMean, after: ClusteredMean, level: float) -> Interval | None:
    return test.interval if (test := difference(before, after, level)) else None


@dataclass(frozen=True)
class Comparer:
    traffic: Traffic
    level: float

    def family(self, tests: Sequence[tuple[str, Indices, Indices]]) -> list[Change]:
        """For each outcome with its rows before and after, the change. Holm's correction runs across them."""
        changes = [self._change(*test) for test in tests]
        adjusted = holm([change.p_value for change in changes])
        return [self._judged(change, p) for change, p in zip(changes, adjusted, strict=True)]

    def _change(self, outcome: str, earlier: Indices, later: Indices) -> Change:
        before, after = self.traffic.mean(outcome, earlier), self.traffic.mean(outcome, later)
        change = Change(
            value=None,
            n=0,
            reason="one side lacks this outcome",
            before=OutcomeEstimate.of(before),
            after=OutcomeEstimate.of(after),
            higher_is_better=self.traffic.outcomes[outcome].higher_is_better,
        )
        if not (before and after):
            return change
        change = replace(change, value=after.value - before.value, n=before.n + after.n, reason=None)
        if not (test := difference(before, after, self.level)):
            return change
        if not test.error:  # one value throughout, which says nothing of the noise
            return replace(change, p_value=test.p_value)
        detectable = detectable_difference(test.error, test.degrees + 1, 1 - self.level)
        interval = partial(_interval, before, after)
        return replace(change, interval_method="t", interval_at=interval, p_value=test.p_value, detectable=detectable)

    def _judged(self, change: Change, p: float | None) -> Change:
        if change.higher_is_better is None:
            return replace(change, p_adjusted=p, verdict="no direction")
        if p is None or change.delta is None:
            return change
        verdict = "better" if (change.delta > 0) == change.higher_is_better else "worse"
        return replace(change, p_adjusted=p, verdict=verdict if p <= 1 - self.level and change.delta else "cannot tell")
