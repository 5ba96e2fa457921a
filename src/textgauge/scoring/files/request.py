"""Score files in the way that their size calls for: whole, as a stream, or on a cluster. The results are the same."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from textgauge.core.metric import Metric
from textgauge.core.text_input import TEXT
from textgauge.data.cells import look_alikes
from textgauge.data.joins import Join
from textgauge.data.names import fold
from textgauge.data.shards import cases_of_run
from textgauge.errors import InputError, NotStreamableError, suggest
from textgauge.messages import Advice, Message, Option
from textgauge.scoring.chunks import Chunk, Sets
from textgauge.scoring.driver import OnChunk, Result, Settings, drive, drive_sets
from textgauge.scoring.evaluation import named_warnings
from textgauge.scoring.files.dataset import Dataset, Sources, load
from textgauge.scoring.files.inputs import Part, opened
from textgauge.scoring.scores import chosen_metrics
from textgauge.scoring.set_languages import check_languages, in_set_languages
from textgauge.scoring.tasks import Task, implied_by, usual_specs
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.scoring.per_example import ExampleOutput

_TEXT_TASKS = (Task.TRANSLATION, Task.SUMMARIZATION, Task.GENERATION, Task.CAPTIONING, Task.SPEECH, Task.PARAPHRASE)


class Comparing(NamedTuple):
    baseline: str | None = None  # otherwise the first system
    test: str = "bootstrap"
    level: float = 0.95
    resamples: int | None = None
    detect: float | None = None
    lists_examples: bool = False  # so they must all be held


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
    specs: Sequence[str | Metric] = ()  # `named` as they were given, to build anew for a test set's language
    languages: Mapping[str, str] | None = None  # of test sets, by name
    languages_option: str = "languages"
    judge: str | None = None  # for the metrics that take one and name none

    def reading_sources(self) -> Sources:
        """With the task that the metrics imply, which tells readers what an unnamed format can be."""
        task = self.sources.task or implied_by(self.named.values())
        has_samples = Task.SAMPLING in (task, *(implied_by([metric]) for metric in self.named.values()))
        held_for = Option("task", "rag") if self.sources.task == Task.RAG else None  # to see each example's fault
        takes_texts = all(metric.traits.kind is TEXT for metric in self.named.values())
        gathers = takes_texts and self.sources.task in (None, *_TEXT_TASKS) and not self.sources.values
        return self.sources._replace(
            task=task,
            takes_logs=True,
            has_samples=has_samples,
            gathers_references=gathers,
            held_for=held_for,
        )

    def metrics(self, dataset: Dataset) -> tuple[dict[str, Metric], str | None]:
        """The named metrics, the task's and those of the files' own scores; and the task."""
        sources = self.sources
        is_scored = all(x.table.log and x.table.log.scores is not None for x in dataset.systems.values())
        wants_texts = sources.task not in (None, Task.SAMPLING) or "prediction" in sources.parsed_fields().named
        if not sources.values and (wants_texts or not is_scored):
            return self._metrics_of_texts(dataset)
        from textgauge.scoring.files.values import with_values

        metrics, task = self._metrics_of_texts(dataset) if sources.task else (dict(self.named), None)
        return with_values(metrics, dataset), task

    def _metrics_of_texts(self, dataset: Dataset) -> tuple[dict[str, Metric], str | None]:
        sources, named, lang, device = self.sources, self.named, self.lang, self.device
        task = sources.task or (None if named else dataset.task)
        if task is None:
            return dict(named) or chosen_metrics(None, lang, device), None
        offers = []
        for name, system in dataset.systems.items():
            with dataset.naming_lines(name):
                offers.append(usual_specs(task, system, has_judge=self.judge is not None))
        usual = [spec for spec in offers[0] if all(spec in offer for offer in offers)] or offers[0]
        # -m f1:positive=spam takes the place of the task's own f1.
        replaced = {spec.partition(":")[0].lower() for spec in named}
        others = [spec for spec in usual if spec.partition(":")[0].lower() not in replaced]
        return chosen_metrics([*named, *others], lang, device, self.judge), task

    def in_language(self, lang: str) -> "Request":
        return self._replace(
            lang=lang, named=chosen_metrics(self.specs, lang, self.device, self.judge) if self.specs else self.named
        )

    def ordered(self, systems: Sequence[str]) -> list[str]:
        """The baseline first."""
        if self.takes_one_system and len(systems) > 1:
            if not self.sources.fields:
                raise InputError(
                    f"it holds {len(systems)} systems.", place=self.sources.outputs[0], fix="call compare_files."
                )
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

    def settings(self, systems: Sequence[str], metrics: Mapping[str, Metric], on_chunk: OnChunk | None) -> Settings:
        plan = None
        if how := self.comparing:
            from textgauge.scoring.comparison import plan_of
            from textgauge.scoring.difference import check_detectable

            if how.detect is not None:
                for spec, metric in metrics.items():
                    check_detectable(how.detect, spec, metric.scale, Option("detect"))
            plan = replace(plan_of(list(systems), how.test, how.level, how.resamples), detect=how.detect)
        return Settings(plan, self.seed, self.threads, self.progress, on_chunk)


class Outcome(NamedTuple):
    result: Result
    warnings: list[str]  # about the files
    task: str | None  # as named, or else, where no metric was named either, as the files' format shows
    joins: Sequence[Join]
    keyless: frozenset[str]  # see `Dataset.keyless`


def score_files(request: Request) -> Outcome:
    warnings, sources = list[str](), request.reading_sources()
    refuse_runs_as_groups(sources)
    if not sources.sets:
        check_languages(request.languages, [], request.languages_option)
    with opened(request.sources) as files:
        must_stream = request.scheduler is not None or files.is_sharded
        if sources.needs_all_rows:
            why = Message(sources.needs_all_rows, " needs all the rows at once.")
            if request.scheduler is not None:
                raise InputError(
                    why, place=Option("scheduler"), fix="score on this machine, or one set or run at a time."
                )
            if files.is_large():
                warnings.append(Message("the input was read whole into memory, because ", why))
            sources = _with_shards(sources, files)
        elif must_stream or files.is_large():
            try:
                return _streamed(request, files)
            except NotStreamableError as error:
                if must_stream:
                    cause = Message("shards and clusters need input that streams, but ", error.cause)
                    fix = "name each log by itself." + Advice(
                        " For a log of each task, add ", Option("sets", "task"), "."
                    )
                    raise InputError(cause, fix=error.fix or fix) from None
                if error.fix:  # a log is as its tool wrote it
                    why = Message(error.cause, " To stream it, ", error.fix)
                    warnings.append(Message("the input was read whole into memory, because ", why))
        content = _content(sources, files)
        if sources.sets:
            from textgauge.scoring.files.sets import load_sets

            outcome = score_sets(request, load_sets(sources, content))
        else:
            outcome = score_dataset(request, load(sources, content))
    return outcome._replace(warnings=[*warnings, *outcome.warnings])


def checked_chunks(request: Request) -> Iterator[tuple[Chunk, list[Metric]]]:
    """For a dry run: each test set, read whole and checked, with its metrics. Nothing is measured."""
    from textgauge.scoring.files.sets import load_sets

    with opened(request.sources) as files:
        sources = _with_shards(request.reading_sources()._replace(held_for=Option("dry_run")), files)
        content = _content(sources, files)
        for dataset in load_sets(sources, content).values() if sources.sets else [load(sources, content)]:
            chunk, metrics = dataset.chunk(request.ordered(dataset.names)), list(request.metrics(dataset)[0].values())
            chunk.check(metrics)
            yield chunk, metrics


def _with_shards(sources: Sources, files: Part) -> Sources:
    shards = zip((*sources.outputs, *sources.references), (*files.outputs, *files.references), strict=True)
    return sources._replace(lists={name: [file.path for file in own] for name, own in shards})


def _content(sources: Sources, files: Part) -> Callable[[str], bytes]:
    content = {file.path: file for file in files.files}
    content |= {
        name: content[cases] for name in (*sources.outputs, *sources.references) if (cases := cases_of_run(name))
    }
    return lambda path: content[path].whole()


def refuse_runs_as_groups(sources: Sources) -> None:
    """Every run has every example, so a run is no group of examples."""
    for option, names in (("by", sources.by), ("cluster", [sources.cluster]), ("sets", [sources.sets])):
        for name in names:
            if name and sources.runs and fold(name) == fold(sources.runs):
                fix = 'leave it out. Each run\'s own score is under "runs" in the JSON.'
                raise InputError("this field names the training runs.", place=Option(option, name), fix=fix)


def score_dataset(request: Request, dataset: Dataset) -> Outcome:
    """Files that have been read whole."""
    metrics, task = request.metrics(dataset)
    systems = request.ordered(dataset.names)
    with _examples_kept(request) as on_chunk:
        result = drive(dataset.chunk(systems), metrics, request.settings(systems, metrics, on_chunk))
    return Outcome(result, _warnings(dataset, metrics), task, dataset.joins, dataset.keyless)


def _warnings(dataset: Dataset, metrics: Mapping[str, Metric]) -> list[str]:
    if dataset.sources.values or not any(system.table.log for system in dataset.systems.values()):
        return dataset.warnings
    from textgauge.scoring.files.values import scores_left_out

    return [*dataset.warnings, *scores_left_out(metrics, dataset)]


def score_sets(request: Request, datasets: Mapping[str, Dataset]) -> Outcome:
    """Test sets that have been read whole."""
    names = list(datasets)
    offers, languages = in_set_languages(
        lambda name, lang: (request.in_language(lang) if lang else request).metrics(datasets[name]),
        names,
        request.languages,
        request.languages_option,
        request.lang,
    )
    first, task = offers[names[0]]
    if not (specs := [spec for spec in first if all(spec in own for own, _ in offers.values())]):
        fix = "name one with " + Option("metric", "SPEC") + "."
        raise InputError("the test sets have none of their usual metrics in common.", place=Option("sets"), fix=fix)
    metrics = {name: {spec: own[spec] for spec in specs} for name, (own, _) in offers.items()}
    systems = request.ordered(list(dict.fromkeys(name for own in datasets.values() for name in own.names)))
    chunks = {name: own.chunk([x for x in systems if x in own.names]) for name, own in datasets.items()}
    with _examples_kept(request) as on_chunk:
        sets = Sets(chunks, metrics, languages=languages)
        result = drive_sets(sets, request.settings(systems, metrics[names[0]], on_chunk))
    warnings = named_warnings({f"set {name}": _warnings(own, metrics[name]) for name, own in datasets.items()})
    if left := list(dict.fromkeys(spec for own, _ in offers.values() for spec in own if spec not in specs)):
        warnings.append(f"only some of the sets call for {', '.join(left)}, so that is left out.")
    warnings += look_alikes(request.sources.sets or "", names)
    joins = list(dict.fromkeys(join for own in datasets.values() for join in own.joins))
    return Outcome(result, warnings, task, joins, datasets[names[0]].keyless)


@contextmanager
def _examples_kept(request: Request) -> Iterator[OnChunk | None]:
    """Of files that are held whole. Each example's scores are written at the end, unless that is an error."""
    if (output := request.examples) is None:
        yield None
        return
    records: list[Mapping[str, Any]] = []
    yield lambda _, systems, evaluations: records.extend(output.describe(systems, evaluations))
    output.write(records)


def _streamed(request: Request, files: Part) -> Outcome:
    from textgauge.scoring.files.stream import FileStream

    if request.comparing and request.comparing.lists_examples:
        fix = "leave it out, and write every example's scores with " + Option("per_example", "FILE") + "."
        raise NotStreamableError(Option("list") + " needs all the examples at once.", fix=fix)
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
            on_workers=cluster is not None,
        )
        stack.enter_context(stream.blaming_joins())
        metrics, task = request.metrics(stream.first)
        on_chunk = stack.enter_context(request.examples.spooled()).add if request.examples else None
        result = drive(
            stream, metrics, request.settings(list(stream.head.systems), metrics, on_chunk)._replace(cluster=cluster)
        )
    assert stream.findings is not None
    return Outcome(result, stream.findings.warnings, task, stream.findings.joins, stream.first.keyless)
