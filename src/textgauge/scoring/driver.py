"""The one way from examples to scores: chunks -> fit -> measure -> keep the rows, or fold them -> result.

Lists, iterators, files, the workbench and judges differ only in how they make their chunks.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from textgauge.core.columns import codes_and_keys
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
from textgauge.core.score import Score, check_whole
from textgauge.core.text_metric import TextMetric
from textgauge.errors import InputError
from textgauge.scoring.chunks import Chunk, Stream, System
from textgauge.scoring.evaluation import Evaluation, slicing
from textgauge.scoring.jobs import Jobs
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:  # a small run loads none of these
    from textgauge.scoring.cluster import Cluster
    from textgauge.scoring.comparison import Comparison
    from textgauge.scoring.difference import Plan
    from textgauge.scoring.fitting import Notes, ReadAhead
    from textgauge.scoring.summary import Summary

# Is given the position of a chunk's first example, its systems and their scores on it. A chunk may come again.
OnChunk: TypeAlias = Callable[[int, Mapping[str, System], Mapping[str, Evaluation]], None]


class Settings(NamedTuple):
    plan: "Plan | None" = None  # of a comparison
    seed: int = DEFAULT_SEED
    threads: int | None = None
    progress: Callable[[float], None] | None = None
    on_chunk: OnChunk | None = None
    cluster: "Cluster | None" = None


class Result(NamedTuple):
    systems: Mapping[str, System]  # from a stream, with only the examples that a report shows
    evaluations: Mapping[str, Evaluation]
    comparison: "Comparison | None"


def drive(source: Chunk | Stream, metrics: Mapping[str, Metric], settings: Settings) -> Result:
    """Score the systems, and with a plan compare them. No warning is raised."""
    settings = settings._replace(seed=check_whole(settings.seed, "seed", 0))
    return _keep_rows(source, metrics, settings) if isinstance(source, Chunk) else _fold_rows(source, metrics, settings)


def _keep_rows(chunk: Chunk, metrics: Mapping[str, Metric], settings: Settings) -> Result:
    def fit(spec: str, systems: Sequence[str]) -> tuple[Metric, Examples | None]:
        first, *others = (chunk.examples(name, metrics[spec].traits.kind) for name in systems)
        together = Examples.join([first, *others]) if others else None
        with chunk.naming_places(systems[0]):
            return metrics[spec].fitted(metrics[spec].answers(together or first)), together

    chunk.check(metrics.values())
    with chunk.naming_places():
        codes, keys = codes_and_keys(chunk.clusters, chunk.ids, chunk.size)
        slicings = {name: slicing(system.by, chunk.size) for name, system in chunk.systems.items()}
    jobs = Jobs.of(chunk.systems, list(metrics), fit, settings.plan, settings.seed)
    scores = [
        Score(statistics, codes, settings.seed, chunk.systems[job.system].places, keys)
        for job, statistics in zip(jobs.all, jobs.measure(chunk, settings.threads, settings.progress), strict=True)
    ]
    evaluations = {name: evaluation.sliced(slicings[name]) for name, evaluation in _by_system(jobs, scores).items()}
    comparison = None
    if plan := settings.plan:
        from textgauge.scoring.comparison import Comparison

        swappable = {key: (scores[before], scores[after]) for key, (before, after) in jobs.swappable.items()}
        comparison = Comparison(evaluations, plan, swappable)
        # The baseline's slices pick the examples for every system, so that they stay paired.
        for field, groups in slicings[plan.baseline].items():
            comparison.add_slices(field, {value: comparison.take(members) for value, members in groups.items()})
    if settings.on_chunk:
        settings.on_chunk(0, chunk.systems, evaluations)
    return Result(chunk.systems, evaluations, comparison)


def _by_system(jobs: Jobs, scores: Sequence[Score]) -> dict[str, Evaluation]:
    return {
        name: Evaluation({spec: scores[job] for spec, job in jobs.of_system(name).items()}) for name in jobs.systems
    }


def _fold_rows(stream: Stream, metrics: Mapping[str, Metric], settings: Settings) -> Result:
    from textgauge.scoring.fitting import Notes, ReadAhead
    from textgauge.scoring.summary import FoldedResults

    if settings.progress:
        settings.progress(0)
    notes, sizes = Notes.of(metrics, stream.head), None
    # A worker must know where its part starts, since an example's position can decide its bucket.
    twice = bool(settings.cluster or notes.fittings or any(metric.traits.runs_a_model for metric in metrics.values()))
    reader, leading = ReadAhead(stream), stream.head
    if textual := next((metric for metric in metrics.values() if isinstance(metric, TextMetric)), None):
        leading = reader.leading(textual, again=twice, on_workers=settings.cluster is not None)
    if twice:
        sizes = _first_pass(reader, notes, settings.cluster)
        if (better := stream.metrics_for(notes.samples)) and list(better) != list(metrics):
            notes = Notes.of(better, stream.head)
            sizes = _first_pass(reader, notes, settings.cluster)
    else:
        stream.head.check(metrics.values())

    def fit(spec: str, systems: Sequence[str]) -> tuple[Metric, Examples | None]:
        return notes.fitted(leading if isinstance(notes.metrics[spec], TextMetric) else stream.head, spec, systems)

    jobs = Jobs.of(stream.head.systems, list(notes.metrics), fit, settings.plan, settings.seed)
    jobs = jobs._replace(asked=notes.metrics, fitted_to=leading.size)
    summary, measured = _measuring_pass(reader, jobs, settings, sizes)
    if sizes is None and not stream.settle():
        summary, _ = _measuring_pass(reader, jobs, settings, measured)
    results = FoldedResults(jobs, summary.merged(), notes.warnings)
    comparison = results.comparison() if settings.plan else None
    return Result(results.systems(), results.evaluations() if comparison is None else comparison.scores, comparison)


def _first_pass(reader: "ReadAhead", notes: "Notes", cluster: "Cluster | None") -> list[int]:
    """Check all the input, and add to the notes. Returns the size of each part."""
    stream = reader.stream
    check, sizes = partial(_check, replace(notes, taken={}), None if cluster else stream), []
    for own, size, findings in (cluster.map if cluster else map)(check, reader.parts(again=True)):
        notes.join(own)
        sizes.append(size)
        for found in findings:
            stream.note(*found)
    stream.settle()
    return sizes


def _check(blank: "Notes", stream: Stream | None, part: Iterable[Chunk]) -> tuple["Notes", int, list[Any]]:
    """A worker cannot reach the stream, so it returns the chunks' findings instead."""
    notes, size, findings = replace(blank, taken={}), 0, []
    for chunk in part:
        notes.add(chunk)
        size += chunk.size
        if stream:
            stream.note(chunk.findings(), chunk.id_hashes)
        else:
            findings.append((chunk.findings(), chunk.id_hashes))
    return notes, size, findings


def _measuring_pass(
    reader: "ReadAhead", jobs: Jobs, settings: Settings, sizes: list[int] | None
) -> tuple["Summary", list[int]]:
    """Returns the size of each part too. `sizes` are those of an earlier pass, if there was one."""
    stream = reader.stream

    def report(done: int) -> None:
        if settings.progress:
            settings.progress(min(done / stream.size(), 1))

    def after(chunk: Chunk, done: int) -> None:
        if sizes is None:
            stream.note(chunk.findings(), chunk.id_hashes)
        report(done)

    parts, measured = reader.parts(again=False), list[int]()
    if settings.cluster and sizes:
        starts = zip(parts, accumulate([0, *sizes]), strict=False)
        tasks = (partial(_fold, jobs, settings.on_chunk, None, part, start) for part, start in starts)
        summaries = settings.cluster.measure(tasks, settings.threads)
    else:  # part by part as on a cluster, so that sums round alike
        summaries = (_fold(jobs, settings.on_chunk, after, part, sum(measured), settings.threads) for part in parts)
    total = None
    for summary in summaries:
        total = total + summary if total else summary
        measured.append(summary.size)
        report(total.size)
    if total is None or sizes not in (None, measured):
        cause = f"there were {sum(sizes or ())} examples when the input was checked, and {sum(measured)} now."
        raise InputError(cause, fix="wait until the files are written in full.")
    return total, measured


def _fold(
    jobs: Jobs,
    on_chunk: OnChunk | None,
    after: Callable[[Chunk, int], None] | None,
    part: Iterable[Chunk],
    start: int,
    threads: int | None,
) -> "Summary":
    """One part, whose first example is at `start`. Running it again gives the same."""
    from textgauge.scoring.summary import Measured

    summary = None
    for chunk in part:
        measured = Measured(jobs, chunk, start, threads)
        summary = measured.added_to(summary)
        if on_chunk:
            on_chunk(start, chunk.systems, _by_system(jobs, list(map(Score, measured.statistics))))
        start += chunk.size
        if after:
            after(chunk, start)
    assert summary is not None  # a reader refuses a file without examples
    return summary.merged()
