"""Measure several metrics on several systems, so that those that can share work do."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from textgauge.arrays import Indices
from textgauge.backend import thread_count
from textgauge.core.base_metric import BaseMetric, Work
from textgauge.core.examples import Examples
from textgauge.core.rows import Flag, Rows
from textgauge.core.statistics import Statistics
from textgauge.errors import TextgaugeError
from textgauge.grouping import grouped

Job = tuple[BaseMetric, Examples]

_CHUNK_SECONDS = 0.1


def measure_all(
    jobs: Sequence[Job], threads: int | None = None, progress: Callable[[float], None] | None = None
) -> list[Statistics]:
    """The statistics of each job. All input is checked before any is measured.

    `progress` is told the share of the work that is done, from 0 to 1.
    """
    work = Work(thread_count(threads))
    reasoning_flags = [metric.reasoning_flags(examples) for metric, examples in jobs]
    jobs = [(metric, metric.answers(examples)) for metric, examples in jobs]
    for metric, examples in jobs:
        metric.check(examples)
    fitted = [(metric.fitted(examples), examples) for metric, examples in jobs]
    fitted = [(metric, metric.preprocessed(examples)) for metric, examples in fitted]

    # `part` changes no row, so rouge1 and rouge1:part=recall are one job. Options need not be hashable.
    wanted = [(metric.whole(), examples) for metric, examples in fitted]
    first_equal = [wanted.index(job) for job in wanted]
    batches = grouped((wanted[index][0].batch_key, index) for index in dict.fromkeys(first_equal))

    rows: dict[int, Rows] = {}
    for members in batches.values():
        batch = [wanted[index] for index in members]
        if progress is not None:
            work = replace(work, report=_share_of(progress, len(rows), len(batch), len(set(first_equal))))
        cls = type(batch[0][0])
        measure = _in_chunks if progress is not None and cls.chunks_for_progress else cls.measure_together
        for index, measured in zip(members, measure(batch, work), strict=True):
            rows[index] = _checked(measured, *wanted[index])
        work.report(1)
    return [
        _statistics(*job, rows[index], flags)
        for job, index, flags in zip(fitted, first_equal, reasoning_flags, strict=True)
    ]


def _in_chunks(batch: Sequence[Job], work: Work) -> list[Rows]:
    """Measure a little at a time and report in between. Chunks grow until each takes a moment."""
    total, done, size = len(batch[0][1]), 0, 16
    pieces = []
    while done < total:
        began = time.monotonic()
        chunks = {examples: examples.between(done, done + size) for _, examples in batch}
        pieces.append(
            type(batch[0][0]).measure_together([(metric, chunks[batched]) for metric, batched in batch], work)
        )
        done += size
        size *= 4 if time.monotonic() - began < _CHUNK_SECONDS else 1
        work.report(min(done / total, 1))
    return [Rows.join(chunks) for chunks in zip(*pieces, strict=True)]


def _share_of(progress: Callable[[float], None], done: int, size: int, total: int) -> Callable[[float], None]:
    return lambda share: progress((done + share * size) / total)


def _checked(rows: Rows, metric: BaseMetric, examples: Examples) -> Rows:
    """Whatever a metric returns, no example is lost and no NaN reaches a score."""
    if rows.values.ndim != 2 or len(rows) != len(examples):
        raise TextgaugeError(
            f"measure() returned an array of shape {rows.values.shape} for {len(examples)} examples.",
            place=metric.name,
            fix="return one row for each example.",
        )
    if rows.values.dtype.kind == "f" and rows.values.size and np.isnan(rows.values.min()):
        broken = np.flatnonzero(np.isnan(rows.values).any(axis=1)).tolist()
        return replace(rows, unscored=dict.fromkeys(broken, "the metric gave NaN") | dict(rows.unscored))
    return rows


def _statistics(metric: BaseMetric, examples: Examples, rows: Rows, flags: Mapping[Flag, Indices]) -> Statistics:
    kind = metric.traits.kind
    rows = replace(rows, flags={**flags, **rows.flags, **kind.flags(examples)})
    return Statistics(metric, rows, kind.facts(examples), tuple(kind.cautions(examples)))
