"""A scored data set, with all that the page shows of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from textgauge.arrays import Indices
from textgauge.data.joins import Join
from textgauge.errors import InputError, suggest
from textgauge.render.blocks import Block, Report, Table
from textgauge.render.records import Record, with_summary
from textgauge.reports.scores.claims import unsupported_data
from textgauge.reports.scores.comparison import comparison_records, comparison_report, headlines
from textgauge.reports.scores.example_list import ExampleList
from textgauge.reports.scores.per_example import example_records
from textgauge.reports.scores.rag_faults import faults_data, faults_report
from textgauge.reports.scores.scores import Whole, scores_data, scores_records, scores_report, signatures, with_joins
from textgauge.reports.scores.tasks import task_records, task_report
from textgauge.scoring.chunks import System
from textgauge.scoring.comparison import Comparison
from textgauge.scoring.evaluation import Evaluation, slicing, systems_warnings
from textgauge.scoring.files.request import Comparing, Request, score_dataset, score_sets
from textgauge.scoring.per_example import ExampleOutput
from textgauge.scoring.rag_faults import Faults, faults_of
from textgauge.scoring.scores import chosen_metrics
from textgauge.scoring.tasks import Task
from textgauge.stats.intervals import check_level
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.datasets.asking import PAGE_WORDS, USUAL_SPECS, Scoring, command
from textgauge.web.datasets.inspecting import BySet, load_within_limits, task_specs
from textgauge.web.upload_files import Upload, UploadRecord, on_disk

if TYPE_CHECKING:
    from textgauge.reports.scores.claims import UnsupportedPart
    from textgauge.reports.scores.scores import ScoresDocument
    from textgauge.scoring.comparison import ComparisonRecord

    class _ComparisonDocument(ComparisonRecord, UnsupportedPart): ...


def _chosen(name: str | None, names: Iterable[str], noun: str) -> str:
    """The first, where none is named."""
    names = list(names)
    if name is None and names:
        return names[0]
    if name is not None and name in names:
        return name
    raise InputError(f'there is no {noun} "{name}".', place=noun, fix=suggest(name or "", names) if names else None)


class ChosenExamples(NamedTuple):
    """Whose examples. None stands for the first."""

    system: str | None = None
    test_set: str | None = None
    run: str | None = None


class Measured(NamedTuple):
    """One run of one system on one test set. Only these have examples; the rest are their averages."""

    which: ChosenExamples
    system: System
    evaluation: Evaluation


@dataclass(frozen=True)
class Result:
    id: str
    asked: Scoring
    files: list[UploadRecord]
    command: str
    systems: Mapping[str, System]
    evaluations: Mapping[str, Evaluation]
    comparison: Comparison | None
    measured: Sequence[Measured]
    warnings: list[str]
    joins: list[Join]
    keyless: frozenset[str]
    task: str | None  # as the command has it

    @cached_property
    def _faults(self) -> dict[str, Faults]:
        if self.asked.task != Task.RAG:
            return {}
        return {name: faults_of(evaluation, self.systems[name]) for name, evaluation in self.evaluations.items()}

    @cached_property
    def data(self) -> "ScoresDocument | _ComparisonDocument":
        if self.comparison is not None:
            compared: _ComparisonDocument = {**self.comparison.to_dict(), **unsupported_data(self.evaluations)}
            return compared
        is_rag = self.task == Task.RAG
        has_task = bool(self.task) and not is_rag
        data = scores_data(self.evaluations, self.asked.level, self.warnings, self.joins, has_task)
        if is_rag:
            data = {**data, **faults_data(self._faults)}
        return data

    @cached_property
    def headlines(self) -> Report:
        return [] if self.comparison is None else ["\n".join(headlines(self.comparison))]

    @cached_property
    def summary(self) -> Report:
        if self.comparison is None:
            return scores_report(self.evaluations, self.asked.level)
        return comparison_report(self.comparison, self.systems)

    @cached_property
    def details(self) -> Report:
        return list(faults_report(self._faults, self.systems)) or list(task_report(self.evaluations, self.systems))

    def records(self) -> Iterable[Record]:
        """With the figures of the Details tab, which the command line gives only for a task."""
        if self.comparison is not None:
            return [*comparison_records(self.comparison), *task_records(self.evaluations)]
        if self.task == Task.RAG:
            return with_summary(scores_records(self.evaluations, self.asked.level, False), faults_data(self._faults))
        records = scores_records(self.evaluations, self.asked.level, bool(self.task))
        return records if self.task else [*records, *task_records(self.evaluations)]

    def example_records(self) -> Iterable[Record]:
        for which, system, evaluation in self.measured:
            yield from example_records({str(which.system): system}, {str(which.system): evaluation})

    def _measured(self, which: ChosenExamples) -> Measured:
        left = self.measured
        for at, noun in enumerate(("system", "test set", "training run")):
            names = dict.fromkeys(name for measured in left if (name := measured.which[at]) is not None)
            if names or which[at] is not None:
                chosen = _chosen(which[at], names, noun)
                left = [measured for measured in left if measured.which[at] == chosen]
        return left[0]

    def examples(self, which: ChosenExamples, spec: str | None) -> ExampleList:
        which, system, evaluation = self._measured(which)
        spec = _chosen(spec, evaluation, "metric")
        listed = ExampleList(spec, evaluation[spec], system.examples(evaluation[spec].metric.traits.kind))
        if self.comparison is None or which.system == self.comparison.baseline:
            return listed
        # A run stands beside the baseline's run of that name, or else beside its first.
        before = which._replace(system=self.comparison.baseline)
        if before not in (measured.which for measured in self.measured):
            before = before._replace(run=None)
        return replace(listed, baseline=self.examples(before, spec))

    def members(self, which: ChosenExamples, by: str | None, value: str | None) -> Indices | None:
        """The examples of one slice; None for all."""
        if by is None and value is None:
            return None
        _, system, evaluation = self._measured(which)
        columns = slicing(system.by, evaluation.n)
        groups = {str(name): rows for name, rows in columns[_chosen(by, columns, "column to slice by")].items()}
        return groups[_chosen(value, groups, "slice")]


def _with_rag_columns(asked: Scoring, datasets: BySet) -> Scoring:
    """Under the task, "answer" is the response. A command that only names metrics has to say so."""
    system = next(iter(next(iter(datasets.values())).systems.values()))
    if asked.task != Task.RAG or "prediction" in system.fields.named or system.table.sole:
        return asked
    named = [f"prediction={column}" for column in system.fields.find(system.table, "prediction")]
    return asked.model_copy(update={"fields": [*asked.fields, *named]})


def score_uploads(
    id: str,
    asked: Scoring,
    uploads: Sequence[Upload],
    allowed: AllowedMetrics,
    progress: Callable[[float], None] | None,
) -> Result:
    """As `textgauge score` or, with a baseline, as `textgauge compare`."""
    level, specs = check_level(asked.level), list(map(allowed.spec, asked.metrics or USUAL_SPECS.get(asked.task, [])))
    comparing = None if asked.baseline is None else Comparing(asked.baseline, asked.test, level)
    measured: list[Measured] = []

    def keep(systems: Mapping[str, System], evaluations: Mapping[str, Evaluation]) -> list[Record]:
        for key, system in systems.items():
            name, run = system.run or (key, None)
            measured.append(Measured(ChosenExamples(name, system.test_set, run), system, evaluations[key]))
        return []

    with on_disk(uploads) as copies:

        def request_for(specs: Sequence[str]) -> Request:
            sources = asked.sources(copies, None if specs else asked.task)
            named = chosen_metrics(specs, asked.lang) if specs else {}
            request = Request(sources, named, asked.lang, comparing=comparing, seed=asked.seed, progress=progress)
            examples = ExampleOutput("", keep, lambda records: None)
            return request._replace(specs=specs, languages_option="lang", examples=examples)

        request = request_for(specs)
        sources = request.reading_sources()
        datasets = load_within_limits(sources._replace(task=Task.RAG) if asked.task == Task.RAG else sources)
        if not specs and asked.task:
            usual = task_specs(asked.task, datasets)
            if usual != (offered := list(map(allowed.spec, usual))):  # with the models that the server offers
                request = request_for(specs := offered)
        outcome = score_sets(request, datasets) if asked.sets else score_dataset(request, datasets[""])
    _, evaluations, comparison = outcome.result
    warnings = list(map(copies.labelled, outcome.warnings))
    joins = [
        join._replace(leader=copies.labelled(join.leader), other=copies.labelled(join.other)) for join in outcome.joins
    ]
    keyless = frozenset(map(copies.labelled, outcome.keyless))
    if comparison is None:
        warnings += systems_warnings(evaluations)
    else:
        comparison.warnings = warnings = [*warnings, *comparison.warnings]
        comparison.joins = joins
    files = [upload.to_dict() for upload in uploads]
    command_line = command(_with_rag_columns(asked, datasets) if specs else asked, copies.labels, specs)
    return Result(id, asked, files, command_line, *outcome.result, measured, warnings, joins, keyless, outcome.task)


def _unsliced(whole: Whole) -> Whole:
    bare = copy(whole)
    bare.slices, bare.sets = {}, {name: _unsliced(test_set) for name, test_set in whole.sets.items()}
    return bare


def _overall_and_slices(result: Result) -> tuple[Report, list[Block]]:
    """The report as it would be without slices, and what they add."""
    if not result.asked.by:
        return result.summary, []
    level, comparison = result.asked.level, result.comparison
    overall = scores_report({name: _unsliced(evaluation) for name, evaluation in result.evaluations.items()}, level)
    sliced = result.summary if comparison is None else scores_report(result.evaluations, level)
    slices = [block for block in sliced if block not in overall]
    if comparison is not None:
        overall = comparison_report(_unsliced(comparison), result.systems)
        slices += [block for block in result.summary if block not in overall]
    return overall, slices


def sections(result: Result) -> dict[str, str]:
    """The report, dealt out over the page's tabs, with the verdict first."""
    overall, slices = _overall_and_slices(result)
    signed = signatures(result.evaluations)
    for name in next(iter(result.evaluations.values())).sets:
        on_set = {system: evaluation.sets[name] for system, evaluation in result.evaluations.items()}
        signed += [f"{name}: {line}" for line in signatures(on_set)]
    summary = [
        block._replace(notes=[note for note in block.notes if note not in signed])
        if isinstance(block, Table)
        else block
        for block in with_joins(overall, result.joins, result.keyless)
    ]
    return {
        "verdict": PAGE_WORDS.html(result.headlines),
        "summary": PAGE_WORDS.html(summary, result.warnings),
        "slices": PAGE_WORDS.html(slices),
        "details": PAGE_WORDS.html(result.details),
        "signatures": PAGE_WORDS.html(["\n".join(signed)]),
    }
