"""What to do with each chunk of a stream, once the metrics are fitted. It travels to a cluster's workers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from textgauge.core.examples import Examples
from textgauge.core.folding.folding import folding_of
from textgauge.core.measuring import measure_all
from textgauge.core.metric import Metric
from textgauge.core.score import check_whole
from textgauge.core.statistics import Statistics
from textgauge.scoring.chunks import Chunk, Need, Survey
from textgauge.scoring.difference import Plan
from textgauge.scoring.pairing import rows_mix

Key = tuple[str, str]  # a system and a spec


@dataclass(frozen=True)
class Job:
    system: str
    metric: Metric
    sample: Examples | None  # see `Fitting.sample`


@dataclass(frozen=True)
class Recipe:
    jobs: Sequence[Job]
    numbers: Mapping[Key, int]  # of the jobs
    swappable: Mapping[Key, tuple[int, int]]  # see `Difference.run_test`
    plan: Plan | None  # of a comparison
    seed: int
    warnings: Mapping[str, Sequence[str]]  # by spec, about memory that does not stay bounded

    @staticmethod
    def of(metrics: Mapping[str, Metric], survey: Survey, head: Chunk, plan: Plan | None, seed: int) -> "Recipe":
        keys = [(name, spec) for name in head.systems for spec in metrics]
        jobs = [Job(name, *survey.fitted(spec, metrics[spec], [name], head)) for name, spec in keys]
        numbers, swappable = {key: number for number, key in enumerate(keys)}, {}
        for name, spec in keys if plan and plan.test == "randomization" else ():
            assert plan is not None
            if not rows_mix(jobs[numbers[plan.baseline, spec]].metric, jobs[numbers[name, spec]].metric):
                joint = survey.fitted(spec, metrics[spec], [plan.baseline, name], head)
                swappable[name, spec] = len(jobs), len(jobs) + 1
                jobs += [Job(plan.baseline, *joint), Job(name, *joint)]
        warnings = {spec: list(_unbounded(spec, need)) for spec, need in survey.needs.items()}
        return Recipe(jobs, numbers, swappable, plan, check_whole(seed, "seed", 0), warnings)

    def measure(self, chunk: Chunk, threads: int | None) -> list[Statistics]:
        """Each job's rows for the chunk."""
        shared: dict[tuple[Examples, Examples | None], Examples] = {}  # jobs share work only on the same object
        wanted = []
        for job in self.jobs:
            own = chunk.examples(job.system, job.metric.traits.kind)
            if (own, job.sample) not in shared:
                shared[own, job.sample] = own if job.sample is None else own + job.sample
            with chunk.naming_places(job.system):
                job.metric.check(shared[own, job.sample])
            wanted.append((job.metric, shared[own, job.sample]))
        with chunk.naming_places():
            measured = measure_all(wanted, threads)
        own_rows = np.arange(chunk.size)
        return [each if len(each) == chunk.size else replace(each, rows=each.rows.take(own_rows)) for each in measured]


def _unbounded(spec: str, need: Need) -> Iterator[str]:
    if not folding_of(need.metric).is_bounded:
        yield f"{spec} needs every row at once, so its memory grows with the number of examples."
    if need.fitting and not need.fitting.is_bounded:
        yield (
            f"{spec} is fitted to all the examples at once, so they were held in memory for that. "
            "A metric that is fitted already, with metric.fit(), streams."
        )
