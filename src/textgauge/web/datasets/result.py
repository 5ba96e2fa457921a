"""A scored data set, with all that the page shows of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from textgauge.arrays import Indices
from textgauge.data.joins import Join
from textgauge.errors import InputError, suggest
from textgauge.render.blocks import Block, Report, Table
from textgauge.render.records import Record
from textgauge.reports.scores.comparison import comparison_records, comparison_report
from textgauge.reports.scores.example_list import ExampleList
from textgauge.reports.scores.scores import scores_data, scores_records, scores_report, signatures, with_joins
from textgauge.reports.scores.tasks import task_report
from textgauge.scoring.chunks import System
from textgauge.scoring.comparison import Comparison
from textgauge.scoring.evaluation import Evaluation, slicing, systems_warnings
from textgauge.scoring.files.request import Comparing, Request, score_dataset
from textgauge.scoring.scores import chosen_metrics
from textgauge.stats.intervals import check_level
from textgauge.web.allowed import AllowedMetrics
from textgauge.web.datasets.asking import PAGE_WORDS, Scoring, command
from textgauge.web.datasets.inspecting import load_within_limits
from textgauge.web.upload_files import Upload, on_disk


def _chosen(name: str | None, names: Iterable[str], noun: str) -> str:
    """The first, where none is named."""
    names = list(names)
    if name in names or (name is None and names):
        return names[0] if name is None else name
    raise InputError(f'there is no {noun} "{name}".', place=noun, fix=suggest(name or "", names) if names else None)


@dataclass(frozen=True)
class Result:
    id: str
    asked: Scoring
    files: list[dict[str, Any]]
    command: str
    systems: Mapping[str, System]
    evaluations: Mapping[str, Evaluation]
    comparison: Comparison | None
    warnings: list[str]
    joins: list[Join]
    keyless: frozenset[str]
    has_task: bool

    @cached_property
    def data(self) -> dict[str, Any]:
        if self.comparison is None:
            return scores_data(self.evaluations, self.asked.level, self.warnings, self.joins, self.has_task)
        return self.comparison.to_dict()

    @cached_property
    def summary(self) -> Report:
        if self.comparison is None:
            return scores_report(self.evaluations, self.asked.level)
        return comparison_report(self.comparison, self.systems)

    @cached_property
    def details(self) -> Report:
        return list(task_report(self.evaluations, self.systems))

    def records(self) -> Iterable[Record]:
        if self.comparison is None:
            return scores_records(self.evaluations, self.asked.level, self.has_task)
        return comparison_records(self.comparison)

    def examples(self, system: str | None, spec: str | None) -> ExampleList:
        system = _chosen(system, self.systems, "system")
        spec = _chosen(spec, self.evaluations[system], "metric")
        score = self.evaluations[system][spec]
        listed = ExampleList(spec, score, self.systems[system].examples(score.metric.traits.kind))
        if self.comparison is None or system == self.comparison.baseline:
            return listed
        baseline = self.examples(self.comparison.baseline, spec)
        return replace(listed, baseline=baseline, difference=self.comparison[system][spec])

    def members(self, system: str | None, by: str | None, value: str | None) -> Indices | None:
        """The examples of one slice; None for all."""
        if by is None and value is None:
            return None
        system = _chosen(system, self.systems, "system")
        columns = slicing(self.systems[system].by, self.evaluations[system].n)
        groups = columns[_chosen(by, columns, "column to slice by")]
        return groups[_chosen(value, groups, "slice")]


def work_out(
    id: str,
    asked: Scoring,
    uploads: Sequence[Upload],
    allowed: AllowedMetrics,
    progress: Callable[[float], None] | None,
) -> Result:
    """As `textgauge score` or, with a baseline, as `textgauge compare`."""
    level, specs = check_level(asked.level), list(map(allowed.spec, asked.metrics))
    comparing = None if asked.baseline is None else Comparing(asked.baseline, asked.test, level)
    with on_disk(uploads) as copies:
        sources = asked.sources(copies, None if specs else asked.task)
        named = chosen_metrics(specs, asked.lang) if specs else {}
        request = Request(sources, named, asked.lang, comparing=comparing, seed=asked.seed, progress=progress)
        dataset = load_within_limits(request.reading_sources())
        if not specs and (usual := list(request.metrics(dataset)[0])) != (offered := list(map(allowed.spec, usual))):
            specs = offered  # with the models that the server offers
            request = request._replace(sources=replace(sources, task=None), named=chosen_metrics(specs, asked.lang))
        outcome = score_dataset(request, dataset)
    _, evaluations, comparison = outcome.result
    warnings = list(map(copies.labelled, outcome.warnings))
    joins = [replace(x, leader=copies.labelled(x.leader), other=copies.labelled(x.other)) for x in outcome.joins]
    keyless = frozenset(map(copies.labelled, outcome.keyless))
    if comparison is None:
        warnings += systems_warnings(evaluations)
    else:
        comparison.warnings = warnings = [*warnings, *comparison.warnings]
        comparison.joins = joins
    files = [{"id": each.id, "name": each.name, "size": each.size} for each in uploads]
    command_line = command(asked, copies.labels, specs)
    return Result(id, asked, files, command_line, *outcome.result, warnings, joins, keyless, bool(outcome.task))


def _apart(result: Result) -> tuple[Report, list[Block]]:
    """The report as it would be without slices, and what they add."""
    if not result.asked.by:
        return result.summary, []
    level, comparison = result.asked.level, result.comparison
    overall = scores_report({name: Evaluation(each) for name, each in result.evaluations.items()}, level)
    sliced = result.summary if comparison is None else scores_report(result.evaluations, level)
    slices = [block for block in sliced if block not in overall]
    if comparison is not None:
        whole = copy(comparison)
        whole.slices = {}
        overall = comparison_report(whole, result.systems)
        slices += [block for block in result.summary if block not in overall]
    return overall, slices


def sections(result: Result) -> dict[str, str]:
    """The report, dealt out over the page's tabs, with the verdict first."""
    overall, slices = _apart(result)
    signed = signatures(result.evaluations)
    summary = [
        replace(block, notes=[note for note in block.notes if note not in signed])
        if isinstance(block, Table)
        else block
        for block in with_joins(overall, result.joins, result.keyless)
    ]
    verdicts = [next(iter(each.values())).sentence(percent=True) for each in (result.comparison or {}).values()]
    return {
        "verdict": PAGE_WORDS.html(["\n".join(verdicts)] if verdicts else []),
        "summary": PAGE_WORDS.html(summary, result.warnings),
        "slices": PAGE_WORDS.html(slices),
        "details": PAGE_WORDS.html(result.details),
        "signatures": PAGE_WORDS.html(["\n".join(signed)]),
    }
