"""Statistics and scores whose rows are folded, so that they no longer have each example's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from textgauge.arrays import Array
from textgauge.core.base_metric import BaseMetric
from textgauge.core.claims import CheckedResponse
from textgauge.core.folding.fold import Block, Fold, distinct_clusters
from textgauge.core.measurement import mismatch
from textgauge.core.rows import Cases, Flag, Places
from textgauge.core.score import Score, Weighable
from textgauge.errors import InputError, TextgaugeError, warn
from textgauge.stats.intervals import Evidence, Interval, counted_rate_interval
from textgauge.stats.resampling import Units


def _not_kept(size: int) -> TextgaugeError:
    return TextgaugeError(
        f"these {size:,} examples were folded into sums as they came, so their own scores were not kept.",
        fix="take the scores as they come, with evaluate(..., per_example=function); or give the examples as lists.",
    )


@dataclass(frozen=True, eq=False)
class FoldedStatistics:
    """As `Statistics`, but their size stops growing. They pickle, and add up in any order."""

    fold: Fold = field(repr=False)
    job: int = 0

    @property
    def metric(self) -> BaseMetric:
        metric: BaseMetric = self.fold.foldings[self.job].metric
        return metric

    @property
    def facts(self) -> Mapping[str, str]:
        return self.fold.remarks[self.job].facts

    @property
    def cautions(self) -> tuple[str, ...]:
        return self.fold.remarks[self.job].cautions

    @property
    def rows(self) -> NoReturn:
        raise _not_kept(len(self))

    def __len__(self) -> int:
        return self.fold.size

    def __add__(self, other: "FoldedStatistics") -> "FoldedStatistics":
        if not isinstance(other, FoldedStatistics):
            return NotImplemented
        if self.metric != other.metric:
            raise mismatch(self.metric, other.metric)
        ours, theirs = (
            (score.fold.seed, score.fold.is_clustered, score.job, set(score.fold.foldings)) for score in (self, other)
        )
        if ours != theirs:
            fix = "call folded() on every chunk with the same seed, and with clusters on all or on none."
            raise InputError("these statistics were folded in different ways, so they cannot be joined.", fix=fix)
        return FoldedStatistics(self.fold + other.fold, self.job)

    def __radd__(self, other: int) -> "FoldedStatistics":
        return self if other == 0 else NotImplemented  # `sum` starts from 0

    def score(self) -> Score:
        """The score of these examples, under the clusters and the seed that they were folded with."""
        score = FoldedScore(self)
        warn(score.warnings)
        return score


class FoldedScore(Score):
    """A `Score` in all but `per_example`. `paired_with` narrows it to the examples that those jobs scored too."""

    def __init__(
        self,
        statistics: FoldedStatistics,
        labels: Mapping[int, object] | None = None,
        lowest: Sequence[tuple[int, float]] = (),
        paired_with: frozenset[int] = frozenset(),
        checked: Mapping[int, CheckedResponse] | None = None,
    ) -> None:
        self._fold, self._job = fold, job = statistics.fold, statistics.job
        self._folding, self._remarks = fold.foldings[job], fold.remarks[job]
        self._labels, self._lowest, self._is_narrowed = labels or {}, lowest, bool(paired_with)
        self._checked = checked or {}
        self._blocks = fold.scored_by(paired_with | {job})
        self.statistics = statistics  # type: ignore[assignment]
        self.metric, self.seed = statistics.metric, fold.seed
        self.places = Places(self._remarks.noun, self._labels)
        self.n_scored = sum(block.size for block in self._blocks)
        self.n = self.n_scored if paired_with else fold.size
        self.clusters = distinct_clusters(fold.scored_by(paired_with)) if fold.is_clustered else None
        if not self.n_scored:
            self._conclude({}, [])
            return
        self._block = Block.join(self._blocks, {job: self._folding}, fold.seed)
        self._folded = self._block.jobs[job]
        if not (fold.is_clustered or self._block.in_buckets) and len(self._block.keys) < self.n_scored:
            fix = "add each chunk once, and give each its own start or ids."
            raise InputError("some examples are in these statistics twice, or share an id.", fix=fix)
        rows, digest = self._folded.rows, self._folded.digest
        self._conclude(self._folding.overall(rows), self._folding.cautions(rows, digest))

    @property
    def unscored(self) -> dict[str, int]:
        return {} if self._is_narrowed else dict(self._remarks.reasons)

    def _unscored_cases(self) -> Cases:
        return self._remarks.unscored

    def _flag_cases(self) -> Mapping[Flag, Cases]:
        return {} if self._is_narrowed else self._remarks.flags

    def _details(self) -> dict[str, Any]:
        return self._folding.details(self._folded.rows, self._folded.digest)

    def _evidence(self) -> Evidence | None:
        return self._folding.evidence(self._folded.rows, self._folded.digest)

    @property
    def slice_caution(self) -> str | None:
        return self._folding.slice_caution(self._folded.rows) if self.n_scored else None

    @property
    def example_values(self) -> NoReturn:
        raise _not_kept(self.n)

    @property
    def checked_responses(self) -> Mapping[int, CheckedResponse]:
        """Only those of `lowest` are kept."""
        return self._checked

    def lowest(self) -> list[tuple[int, float]]:
        return list(self._lowest)

    def totals(self) -> Array:
        totals: Array = self._folded.digest.sums[0]
        return totals

    @cached_property
    def units(self) -> Units:
        return Units(self.n_scored if self.clusters is None else len(distinct_clusters(self._blocks)))

    @cached_property
    def buckets(self) -> Units:
        return Units(len(self._block.keys) if self.n_scored else 0)

    def weighable(self) -> Weighable:
        return Weighable(self._folding.weigher, self._folded.rows, Units(self.buckets.count, self._folded.owners))

    @cached_property
    def is_rate(self) -> bool:
        return self._folded.is_rate if self.n_scored else self.metric.passes_or_fails(np.empty((0, 1)))

    @property
    def interval_method(self) -> str:
        return "wilson" if (self._folded.rates is not None if self.n_scored else self.is_rate) else "bootstrap"

    def _rate_interval(self, level: float) -> Interval | None:
        assert self._folded.rates is not None
        successes, trials = self._folded.rates.T
        return counted_rate_interval(successes, trials, level, independent=self.is_rate and self.clusters is None)

    def among(self, scores: Sequence[Score]) -> Score:
        jobs = frozenset(score._job for score in scores if isinstance(score, FoldedScore))
        if sum(block.size for block in self._fold.scored_by(jobs)) == self.n:
            return self
        return FoldedScore(FoldedStatistics(self._fold, self._job), self._labels, paired_with=jobs)

    def take(self, indices: Any) -> NoReturn:
        raise _not_kept(self.n)
