"""Folded rows of examples that the same jobs scored. A job is one metric on one system."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.core.folding.folding import Folded, Folding
from textgauge.stats.resampling import MOST_UNITS, Units, bucket_of


@dataclass(frozen=True, eq=False)
class Block:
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
        return max([len(self.keys), *(len(each.rows) for each in self.jobs.values())])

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
