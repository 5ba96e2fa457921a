"""What is measured on each chunk. A job is one fitted metric on one system; jobs travel to a cluster's workers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from textgauge.core.examples import Examples
from textgauge.core.mean import MeanMetric
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.statistics import Statistics
from textgauge.core.text_metric import WordMetric
from textgauge.scoring.chunks import Chunk

if TYPE_CHECKING:
    from textgauge.scoring.difference import Plan

Key: TypeAlias = tuple[str, str]  # a system and a spec
# A spec and some systems -> the metric fitted to their examples together, and its `Job.sample`.
Fit: TypeAlias = Callable[[str, Sequence[str]], tuple[Metric, Examples | None]]


class Job(NamedTuple):
    system: str
    metric: Metric
    sample: Examples | None  # read with each chunk, so that its cells mean what they do beside these


class Jobs(NamedTuple):
    all: Sequence[Job]
    numbers: Mapping[Key, int]  # of the jobs whose scores are reported
    swappable: Mapping[Key, tuple[int, int]]  # see `Difference.run_test`
    plan: "Plan | None"  # of a comparison
    seed: int
    asked: Mapping[str, Metric] = {}  # in a stream: by spec, the metrics before they were fitted
    fitted_to: int = 0  # and the number of leading examples that they chose their options from

    @staticmethod
    def of(systems: Iterable[str], specs: Sequence[str], fit: Fit, plan: "Plan | None", seed: int) -> "Jobs":
        numbers = {key: number for number, key in enumerate((name, spec) for name in systems for spec in specs)}
        jobs = [Job(name, *fit(spec, [name])) for name, spec in numbers]
        compared = specs if plan else ()
        for spec in compared:
            job_of = {name: number for (name, wanted), number in numbers.items() if wanted == spec}
            # A stray label in one system must not get it a macro F1 beside another's binary F1.
            if len({str(jobs[number].metric) for number in job_of.values()}) > 1:
                joint = fit(spec, list(job_of))
                for name, number in job_of.items():
                    jobs[number] = Job(name, *joint)
        swappable = {}
        for (name, spec), number in numbers.items():
            if plan is None or plan.test != "randomization":
                break
            if not _rows_mix(jobs[numbers[plan.baseline, spec]].metric, jobs[number].metric):
                joint = fit(spec, [plan.baseline, name])
                swappable[name, spec] = len(jobs), len(jobs) + 1
                jobs += [Job(plan.baseline, *joint), Job(name, *joint)]
        return Jobs(jobs, numbers, swappable, plan, seed)

    @property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.numbers))

    def of_system(self, system: str) -> dict[str, int]:
        """The number of each spec's job."""
        return {spec: job for (name, spec), job in self.numbers.items() if name == system}

    def check_chunk(self, chunk: Chunk, start: int) -> None:
        """Refuse a chunk of a stream that needs other options than the leading examples did."""
        for (system, spec), number in self.numbers.items():
            metric = self.all[number].metric
            if isinstance(metric, WordMetric) and isinstance(asked := self.asked.get(spec), type(metric)):
                with chunk.naming_places(system):
                    metric.check_chunk(metric.answers(chunk.examples(system, metric.traits.kind)), asked, start)

    def checked(self, chunk: Chunk) -> list[Examples]:
        """What each job measures of the chunk."""
        shared: dict[tuple[Examples, Examples | None], Examples] = {}  # jobs share work only on the same object
        wanted = []
        for job in self.all:
            own = chunk.examples(job.system, job.metric.traits.kind)
            if (own, job.sample) not in shared:
                shared[own, job.sample] = own if job.sample is None else own + job.sample
            chunk.check_system(job.system, job.metric, shared[own, job.sample])
            wanted.append(shared[own, job.sample])
        return wanted

    def measure(
        self,
        chunk: Chunk,
        checked: list[Examples],
        threads: int | None,
        progress: Callable[[float], None] | None = None,
    ) -> list[Statistics]:
        """Each job's rows for the chunk."""
        with chunk.naming_places():
            wanted = [(job.metric, examples) for job, examples in zip(self.all, checked, strict=True)]
            measured = measure_all(wanted, threads, progress)
        return [
            replace(statistics, rows=chunk.by_example(job.system, job.metric, statistics.rows))
            for job, statistics in zip(self.all, measured, strict=True)
        ]


def _rows_mix(before: Metric, after: Metric) -> bool:
    """Rows under different fitted states (two label sets) mean different things, unless each is a score already."""
    return before == after or isinstance(before, MeanMetric)
