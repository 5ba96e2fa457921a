"""The one way from examples to scores: chunks -> fit -> measure -> keep the rows, or fold them -> result.

Lists, iterators, files, the workbench and judges differ only in how they make their chunks.
"""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from textgauge.backend import SideJob
from textgauge.core.columns import codes_and_keys
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
from textgauge.core.score import Score, check_whole
from textgauge.core.text_metric import TextMetric
from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.scoring.chunks import Chunk, Sets, Stream, System
from textgauge.scoring.evaluation import Evaluation, Slicing, slicing
from textgauge.scoring.jobs import Jobs
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:  # a small run loads none of these
    from textgauge.scoring.cluster import Cluster
    from textgauge.scoring.comparison import Comparison
    from textgauge.scoring.difference import Plan
    from textgauge.scoring.fitting import Backlog, Notes, ReadAhead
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


def drive_sets(sets: Sets, settings: Settings) -> Result:
    """Drive each test set by itself. The result has their macro averages, and their own results under `sets`."""
    from textgauge.scoring import sets as averaging

    def progress(done: int, size: int, share: float) -> None:
        if settings.progress:
            settings.progress((done + share * size) / sum(chunk.size for chunk in sets.chunks.values()))

    averaging.check_alike(sets.chunks)
    results, done = {}, 0
    for name, chunk in sets.chunks.items():
        systems = {key: replace(system, test_set=name) for key, system in chunk.systems.items()}
        own = settings._replace(progress=settings.progress and partial(progress, done, chunk.size))
        results[name] = drive(replace(chunk, systems=systems), sets.metrics[name], own)
        done += chunk.size
    layout = averaging.Layout.of(sets)
    systems = layout.systems({name: result.systems for name, result in results.items()})
    slicings = {name: slicing(system.by, done) for name, system in systems.items()}
    evaluations = {}
    for name, system in systems.items():
        by_set = {set_name: result.evaluations[name] for set_name, result in results.items()}
        evaluations[name] = layout.average(by_set, system.places).sliced(slicings[name])
        evaluations[name].add_sets(by_set, sets.languages, [list(group) for group in layout.shared])
    if not (plan := settings.plan):
        return Result(systems, evaluations, None)
    comparisons = {name: result.comparison for name, result in results.items() if result.comparison is not None}
    comparison = layout.compared(evaluations, comparisons, plan)
    _slice(comparison, slicings[plan.baseline])
    return Result(systems, evaluations, comparison)


def _keep_rows(chunk: Chunk, metrics: Mapping[str, Metric], settings: Settings) -> Result:
    def fit(spec: str, systems: Sequence[str]) -> tuple[Metric, Examples | None]:
        first, *others = (chunk.examples(name, metrics[spec].traits.kind) for name in systems)
        together = Examples.join([first, *others]) if others else None
        with chunk.naming_places(systems[0]):
            return metrics[spec].fitted(metrics[spec].answers(together or first)), together

    has_runs = any(system.run for system in chunk.systems.values())
    if has_runs and settings.plan and settings.plan.test == "randomization":
        cause = "swapping examples cannot count the differences between training runs."
        raise InputError(cause, place=Option("test", "randomization"), fix="leave it out; runs have their own test.")
    chunk.check(metrics.values())
    with chunk.naming_places():
        codes, keys = codes_and_keys(chunk.clusters, chunk.ids, chunk.size)
        slicings = {name: slicing(system.by, chunk.size) for name, system in chunk.systems.items()}
    jobs = Jobs.of(chunk.systems, list(metrics), fit, settings.plan, settings.seed)
    measured = jobs.measure(chunk, jobs.checked(chunk), settings.threads, settings.progress)
    scores = [
        Score(statistics, codes, settings.seed, chunk.systems[job.system].places, keys)
        for job, statistics in zip(jobs.all, measured, strict=True)
    ]
    systems, evaluations = chunk.systems, _by_system(jobs, scores)
    if settings.on_chunk:
        settings.on_chunk(0, systems, evaluations)
    if has_runs:
        systems, evaluations = _average_runs(systems, evaluations)
        slicings = {name: slicing(system.by, chunk.size) for name, system in systems.items()}
    evaluations = {name: evaluation.sliced(slicings[name]) for name, evaluation in evaluations.items()}
    comparison = None
    if plan := settings.plan:
        from textgauge.scoring.comparison import Comparison

        swappable = {key: (scores[before], scores[after]) for key, (before, after) in jobs.swappable.items()}
        comparison = Comparison(evaluations, plan, swappable)
        _slice(comparison, slicings[plan.baseline])
    return Result(systems, evaluations, comparison)


def _slice(comparison: "Comparison", baselines: Slicing) -> None:
    """The baseline's slices pick the examples for every system, so that they stay paired."""
    for field, groups in baselines.items():
        comparison.add_slices(field, {value: comparison.take(members) for value, members in groups.items()})


def _average_runs(
    runs: Mapping[str, System], evaluations: Mapping[str, Evaluation]
) -> tuple[dict[str, System], dict[str, Evaluation]]:
    """Each system's first run stands for it where a report shows examples."""
    from textgauge.scoring.averages import RunAverage

    systems: dict[str, System] = {}
    scores: dict[str, dict[str, dict[str, Score]]] = {}  # by system, spec and run
    for key, system in runs.items():
        assert system.run is not None
        systems.setdefault(system.run.system, system)
        for spec, score in evaluations[key].items():
            scores.setdefault(system.run.system, {}).setdefault(spec, {})[system.run.name] = score
    return systems, {
        name: Evaluation({spec: RunAverage(by_run) for spec, by_run in own.items()}) for name, own in scores.items()
    }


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
    from textgauge.scoring.fitting import Backlog

    stream, backlog = reader.stream, Backlog(jobs)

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
        tasks = (partial(_fold, jobs, settings.on_chunk, None, None, part, start) for part, start in starts)
        summaries = settings.cluster.measure(tasks, settings.threads)
    else:  # part by part as on a cluster, so that sums round alike
        summaries = (
            _fold(jobs, settings.on_chunk, after, backlog, part, sum(measured), settings.threads) for part in parts
        )
    total = None
    for summary in summaries:
        total = total + summary if total else summary
        measured.append(summary.size)
        report(total.size)
    backlog.check()
    if total is None or sizes not in (None, measured):
        cause = f"there were {sum(sizes or ())} examples when the input was checked, and {sum(measured)} now."
        raise InputError(cause, fix="wait until the files are written in full.")
    return total, measured


def _fold(
    jobs: Jobs,
    on_chunk: OnChunk | None,
    after: Callable[[Chunk, int], None] | None,
    shared: "Backlog | None",
    part: Iterable[Chunk],
    start: int,
    threads: int | None,
) -> "Summary":
    """One part, whose first example is at `start`. Running it again gives the same.

    Parts that run in turn share a backlog, which their caller checks at the end.
    """
    from textgauge.scoring.fitting import Backlog
    from textgauge.scoring.summary import Measured

    summary: Summary | None = None
    input_error: Exception | None = None
    backlog, unfolded = shared or Backlog(jobs), list[Measured]()

    def checked(start: int) -> Generator[Measured, None, None]:
        nonlocal input_error
        try:
            for chunk in part:
                backlog.add(chunk, start)
                yield Measured(jobs, chunk, start)
                start += chunk.size
        except Exception as error:  # it waits until the chunks before it are folded
            input_error = error

    def fold() -> None:
        nonlocal summary
        while unfolded:
            measured = unfolded.pop()
            chunk, summary = measured.chunk, measured.added_to(summary)
            if on_chunk:
                on_chunk(measured.start, chunk.systems, _by_system(jobs, list(map(Score, measured.statistics))))
            if after:
                after(chunk, measured.start + chunk.size)

    def fold_and_read() -> Measured | None:
        fold()
        return next(coming, None)

    # While a kernel's other threads measure one chunk, this thread folds the one before and reads the one after.
    coming = checked(start)
    current = next(coming, None)
    while current:
        meanwhile = SideJob(fold_and_read)
        try:
            with meanwhile:
                current.measure(threads)
        except Exception:
            coming.close()
            meanwhile.result()  # the chunk before is folded all the same, and its error comes first
            raise
        unfolded.append(current)
        current = meanwhile.result()
    fold()
    if input_error is not None:
        raise input_error
    if shared is None:
        backlog.check()
    assert summary is not None  # a reader refuses a file without examples
    return summary.merged()
