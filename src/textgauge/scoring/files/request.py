"""What a user asks of `score` or `compare` over files, and what comes of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from textgauge.core.metric import Metric
from textgauge.errors import InputError, suggest
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.files.dataset import Dataset, Sources
from textgauge.scoring.files.preparing import metrics_for
from textgauge.scoring.system import System
from textgauge.scoring.tasks import implied_by
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.scoring.comparison import Comparison
    from textgauge.scoring.difference import Plan
    from textgauge.scoring.per_example import ExampleOutput


class Comparing(NamedTuple):
    baseline: str | None = None  # otherwise the first system
    test: str = "bootstrap"
    level: float = 0.95
    resamples: int | None = None


class Request(NamedTuple):
    sources: Sources
    named: Mapping[str, Metric]  # the metrics, beside the task's
    lang: str | None = None
    device: str | None = None
    comparing: Comparing | None = None
    seed: int = DEFAULT_SEED
    threads: int | None = None
    scheduler: Any = None  # an address, or a Dask client
    examples: "ExampleOutput | None" = None
    progress: Callable[[float], None] | None = None

    def reading_sources(self) -> Sources:
        """With the task that the metrics imply, which tells readers what an unnamed format can be."""
        return replace(self.sources, task=self.sources.task or implied_by(self.named.values()))

    def metrics(self, dataset: Dataset) -> tuple[dict[str, Metric], str | None]:
        """The named metrics and then the task's, and the task."""
        return metrics_for(self.sources, self.named, dataset, self.lang, self.device)

    def ordered(self, systems: Sequence[str]) -> list[str]:
        """The baseline first."""
        if self.comparing is not None and len(systems) == 1:
            fix = (
                "add another system's file. If one file holds several, name their columns, "
                "as in --field prediction=old,new, or split its rows with --systems FIELD."
            )
            raise InputError("there is 1 system to compare.", place=self.sources.outputs[0], fix=fix)
        if self.comparing is None or (baseline := self.comparing.baseline) is None:
            return list(systems)
        if baseline not in systems:
            raise InputError(f'there is no system "{baseline}".', place="--baseline", fix=suggest(baseline, systems))
        return list(dict.fromkeys([baseline, *systems]))

    def plan(self, systems: Sequence[str]) -> "Plan | None":
        from textgauge.scoring.comparison import plan_of

        how = self.comparing
        return None if how is None else plan_of(list(systems), how.test, how.level, how.resamples)


class Outcome(NamedTuple):
    systems: Mapping[str, System]  # from a stream, with only the examples that a report shows
    evaluations: Mapping[str, Evaluation]
    comparison: "Comparison | None"
    warnings: list[str]  # about the files
    task: str | None
