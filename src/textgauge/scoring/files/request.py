"""Score files in the way that their size calls for: whole, as a stream, or on a cluster. The results are the same."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from textgauge.core.metric import Metric
from textgauge.data.joins import Join
from textgauge.errors import InputError, NotStreamableError, suggest
from textgauge.messages import Advice, Message, Option
from textgauge.scoring.driver import OnChunk, Result, Settings, drive
from textgauge.scoring.files.dataset import Dataset, Sources, load
from textgauge.scoring.files.inputs import Part, opened
from textgauge.scoring.scores import chosen_metrics
from textgauge.scoring.tasks import implied_by, usual_specs
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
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
    takes_one_system: bool = False

    def reading_sources(self) -> Sources:
        """With the task that the metrics imply, which tells readers what an unnamed format can be."""
        return replace(self.sources, task=self.sources.task or implied_by(self.named.values()))

    def metrics(self, dataset: Dataset) -> tuple[dict[str, Metric], str | None]:
        """The named metrics and then the task's, and the task."""
        sources, named, lang, device = self.sources, self.named, self.lang, self.device
        task = sources.task or (None if named else dataset.task)
        if task is None:
            return dict(named) or chosen_metrics(None, lang, device), None
        offers = []
        for name, system in dataset.systems.items():
            with dataset.naming_lines(name):
                offers.append(usual_specs(task, system))
        usual = [spec for spec in offers[0] if all(spec in offer for offer in offers)] or offers[0]
        # -m f1:positive=spam takes the place of the task's own f1.
        replaced = {spec.partition(":")[0].lower() for spec in named}
        others = [spec for spec in usual if spec.partition(":")[0].lower() not in replaced]
        return chosen_metrics([*named, *others], lang, device), task

    def ordered(self, systems: Sequence[str]) -> list[str]:
        """The baseline first."""
        if self.takes_one_system and len(systems) > 1:
            cause = "several columns are named as predictions, and each is a system."
            raise InputError(cause, place="fields", fix="name one, or call compare_files.")
        if self.comparing is not None and len(systems) == 1:
            fix = Message(
                "add another system's file. If one file holds several, name their columns with ",
                Option("field", "old,new", key="prediction"),
                Advice(", or split its rows with ", Option("systems", "FIELD")),
                ".",
            )
            raise InputError("there is 1 system to compare.", place=self.sources.outputs[0], fix=fix)
        if self.comparing is None or (baseline := self.comparing.baseline) is None:
            return list(systems)
        if baseline not in systems:
            raise InputError(
                f'there is no system "{baseline}".', place=Option("baseline"), fix=suggest(baseline, systems)
            )
        return list(dict.fromkeys([baseline, *systems]))

    def settings(self, systems: Sequence[str], on_chunk: OnChunk | None) -> Settings:
        plan = None
        if how := self.comparing:
            from textgauge.scoring.comparison import plan_of

            plan = plan_of(list(systems), how.test, how.level, how.resamples)
        return Settings(plan, self.seed, self.threads, self.progress, on_chunk)


class Outcome(NamedTuple):
    result: Result
    warnings: list[str]  # about the files
    task: str | None  # as named, or else, where no metric was named either, as the files' format shows
    joins: Sequence[Join]
    keyless: frozenset[str]  # see `Dataset.keyless`


def score_files(request: Request) -> Outcome:
    warnings = []
    with opened(request.sources) as files:
        must_stream = request.scheduler is not None or files.is_sharded
        if must_stream or files.is_large():
            try:
                return _streamed(request, files)
            except NotStreamableError as error:
                if must_stream:
                    cause = Message("shards and clusters need input that streams, but ", error.cause)
                    raise InputError(cause, fix=error.fix) from None
                why = Message(error.cause, " To stream it, ", error.fix or "")
                warnings.append(Message("the input was read whole into memory, because ", why))
        content = {file.path: file for file in files.files}
        dataset = load(request.reading_sources(), lambda path: content[path].whole())
    outcome = score_dataset(request, dataset)
    return outcome._replace(warnings=[*warnings, *outcome.warnings])


def score_dataset(request: Request, dataset: Dataset) -> Outcome:
    """Files that have been read whole."""
    metrics, task = request.metrics(dataset)
    systems = request.ordered(list(dataset.systems))
    result = drive(dataset.chunk(systems), metrics, request.settings(systems, None))
    if request.examples:
        request.examples.write(list(request.examples.describe(result.systems, result.evaluations)))
    return Outcome(result, dataset.warnings, task, dataset.joins, dataset.keyless)


def _streamed(request: Request, files: Part) -> Outcome:
    from textgauge.scoring.files.stream import FileStream

    with ExitStack() as stack:
        cluster = None
        if request.scheduler is not None:
            from textgauge.scoring.cluster import connected

            cluster = stack.enter_context(connected(request.scheduler))
        stream = FileStream(
            request.reading_sources(),
            files,
            stack,
            order=request.ordered,
            choose_metrics=lambda dataset: request.metrics(dataset)[0],
            threads=request.threads,
            on_workers=cluster is not None,
        )
        stack.enter_context(stream.blaming_joins())
        metrics, task = request.metrics(stream.first)
        on_chunk = stack.enter_context(request.examples.spooled()).add if request.examples else None
        result = drive(stream, metrics, request.settings(list(stream.head.systems), on_chunk)._replace(cluster=cluster))
    assert stream.findings is not None
    return Outcome(result, stream.findings.warnings, task, stream.findings.joins, stream.first.keyless)
