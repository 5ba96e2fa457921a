"""What is kept of any number of examples, in bounded memory. Folds add up. A job is one metric on one system."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.core.folding.folding import Folded, Folding, folding_of
from textgauge.core.measurement import Measurement, joined_facts
from textgauge.core.rows import Cases, Flag, Places
from textgauge.stats.resampling import MOST_UNITS, Units, bucket_of

_ENOUGH_TO_TELL = 100  # fewer examples may not show what a caution about the data is about
_LEAST_BULK = 4096  # of the blocks that are merged at once


@dataclass(frozen=True, eq=False)
class Block:
    """Folded rows of examples that the same jobs scored."""

    size: int  # in examples
    keys: Array  # of each unit: its hash, or in buckets the bucket's number
    firsts: Indices  # the position of each unit's first example
    jobs: Mapping[int, Folded]
    # The clusters' hashes, only to count them. They come in runs, which may overlap.
    clusters: tuple[Array, ...] = ()
    in_buckets: bool = False
    is_merged: bool = False  # no key is there twice, and the units are in the order in which they are resampled

    @property
    def bulk(self) -> int:
        return max([len(self.keys), *(len(job.rows) for job in self.jobs.values())])

    @staticmethod
    def join(blocks: Sequence["Block"], foldings: Mapping[int, Folding[Any]], seed: int) -> "Block":
        """One block for the jobs of `foldings`. It is the same however the examples were dealt among the blocks."""
        if len(blocks) == 1 and blocks[0].is_merged:
            return blocks[0]
        in_buckets = any(block.in_buckets for block in blocks)
        if not in_buckets:
            keys, of_old = np.unique(np.concatenate([block.keys for block in blocks]), return_inverse=True)
            in_buckets = len(keys) > MOST_UNITS
        if in_buckets:
            buckets = [block.keys if block.in_buckets else bucket_of(block.keys, seed) for block in blocks]
            keys, of_old = np.unique(np.concatenate(buckets), return_inverse=True)
        firsts = np.full(len(keys), np.iinfo(np.intp).max)
        np.minimum.at(firsts, of_old, np.concatenate([block.firsts for block in blocks]))
        if not in_buckets:
            order = np.argsort(firsts, kind="stable")
            keys, firsts, of_old = keys[order], firsts[order], np.argsort(order)[of_old]
        offsets = [0, *accumulate(len(block.keys) for block in blocks[:-1])]
        jobs = {
            job: Folded.join(folding, [block.jobs[job] for block in blocks], offsets, Units(len(keys), of_old))
            for job, folding in foldings.items()
        }
        runs = tuple(run for block in blocks for run in block.clusters)
        if runs and sum(map(len, runs[1:])) >= len(runs[0]):  # seldom, so that the cost stays linear
            runs = (distinct_clusters(blocks),)
        return Block(sum(block.size for block in blocks), keys, firsts, jobs, runs, in_buckets, is_merged=True)


def distinct_clusters(blocks: Iterable[Block]) -> Array:
    keys = np.concatenate([np.empty(0, np.uint64), *(run for block in blocks for run in block.clusters)])
    keys.sort()
    return keys[np.concatenate([[True], keys[1:] != keys[:-1]])] if len(keys) else keys


@dataclass(frozen=True)
class Remarks:
    """What one job has to say beside its rows."""

    noun: str  # what the examples' labels are
    size: int
    reasons: Counter[str]
    unscored: Cases
    flags: Mapping[Flag, Cases]
    facts: Mapping[str, str]
    cautions: tuple[str, ...]

    @staticmethod
    def of(statistics: Measurement, positions: Indices, places: Places) -> "Remarks":
        rows = statistics.rows
        flags = {flag: places.cases(where, positions) for flag, where in rows.flags.items()}
        unscored = Counter(rows.unscored.values()), places.cases(rows.unscored_indices, positions)
        return Remarks(places.noun, len(rows), *unscored, flags, statistics.facts, statistics.cautions)

    def __add__(self, other: "Remarks") -> "Remarks":
        flags = {flag: self.flags.get(flag, Cases()) + other.flags.get(flag, Cases()) for flag in other.flags}
        # A caution is about the data as a whole, so every chunk must bear it out.
        first, second = (other, self) if self.size < min(other.size, _ENOUGH_TO_TELL) else (self, other)
        return Remarks(
            self.noun,
            self.size + other.size,
            self.reasons + other.reasons,
            self.unscored + other.unscored,
            {**self.flags, **flags},
            joined_facts(self.facts, other.facts),
            first.cautions if second.cautions or second.size < _ENOUGH_TO_TELL else (),
        )


@dataclass(frozen=True, eq=False)
class Fold:
    """The examples are kept apart by which jobs scored them, so that any jobs can be paired on those they share."""

    size: int
    seed: int
    is_clustered: bool
    foldings: Mapping[int, Folding[Any]]
    remarks: Mapping[int, Remarks]
    blocks: Mapping[frozenset[int], tuple[Block, ...]]

    @staticmethod
    def of(
        jobs: Mapping[int, tuple[Measurement, Places]], keys: Array, positions: Indices, seed: int, is_clustered: bool
    ) -> "Fold":
        """`keys` has the hash of each example's unit, and `positions` its index among all the examples."""
        foldings = {job: folding_of(statistics.metric) for job, (statistics, _) in jobs.items()}
        blocks = {}
        for scored_by, members in _by_scorers({job: statistics for job, (statistics, _) in jobs.items()}):
            folded = {job: Folded.of(foldings[job], jobs[job][0].rows.values[members]) for job in scored_by}
            own = keys[members]
            blocks[scored_by] = (Block(len(own), own, positions[members], folded, (own,) if is_clustered else ()),)
        remarks = {job: Remarks.of(statistics, positions, places) for job, (statistics, places) in jobs.items()}
        return Fold(len(keys), seed, is_clustered, foldings, remarks, blocks)

    def __add__(self, other: "Fold") -> "Fold":
        blocks = dict(self.blocks)
        for scored_by, more in other.blocks.items():
            first, *rest = blocks[scored_by] = blocks.get(scored_by, ()) + more
            # Merging costs as much as all the blocks hold, so it waits until they have doubled.
            if sum(block.bulk for block in rest) >= max(first.bulk, _LEAST_BULK):
                blocks[scored_by] = self._merged(scored_by, blocks[scored_by])
        remarks = {job: remarks + other.remarks[job] for job, remarks in self.remarks.items()}
        return replace(self, size=self.size + other.size, remarks=remarks, blocks=blocks)

    def _merged(self, scored_by: frozenset[int], blocks: tuple[Block, ...]) -> tuple[Block]:
        return (Block.join(blocks, {job: self.foldings[job] for job in scored_by}, self.seed),)

    def merged(self) -> "Fold":
        """This fold at its smallest."""
        return replace(self, blocks={key: self._merged(key, blocks) for key, blocks in self.blocks.items()})

    def as_slice_of(self, whole: "Fold") -> "Fold":
        """A slice is signed with the facts of the whole, which its own chunks may not show."""
        remarks = {job: replace(remarks, facts=whole.remarks[job].facts) for job, remarks in self.remarks.items()}
        return replace(self, remarks=remarks)

    def scored_by(self, jobs: frozenset[int]) -> list[Block]:
        """The blocks of the examples that all these jobs scored."""
        return [block for scored_by, blocks in self.blocks.items() if jobs <= scored_by for block in blocks]


def _by_scorers(jobs: Mapping[int, Measurement]) -> Iterator[tuple[frozenset[int], Indices | slice]]:
    """Each set of jobs that scored some examples, with those examples."""
    failing = [job for job, statistics in jobs.items() if statistics.rows.unscored]
    if not failing:
        yield frozenset(jobs), slice(None)
        return
    scored = np.column_stack([jobs[job].rows.scored for job in failing])
    patterns, of_example = np.unique(scored, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        failed = {job for job, has_scored in zip(failing, pattern, strict=True) if not has_scored}
        yield frozenset(jobs) - failed, np.flatnonzero(of_example == number)
