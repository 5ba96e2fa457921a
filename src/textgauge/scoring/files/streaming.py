"""Score files of any size in two passes: one checks them and fits the metrics, the other measures."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from operator import add

import numpy as np

from textgauge.arrays import Array
from textgauge.core.columns import hashes
from textgauge.core.metric import Metric
from textgauge.data.columns import column_named
from textgauge.data.joins import repeated_id
from textgauge.errors import InputError
from textgauge.scoring.chunks import Chunk, Need
from textgauge.scoring.files import passes
from textgauge.scoring.files.dataset import Sources
from textgauge.scoring.files.drift import roles_in
from textgauge.scoring.files.inputs import Part
from textgauge.scoring.files.lockstep import stretches
from textgauge.scoring.files.passes import Assignment, Checked, Reader
from textgauge.scoring.files.repeated_ids import Ledger
from textgauge.scoring.files.request import Outcome, Request
from textgauge.scoring.per_example import Shelf
from textgauge.scoring.recipe import Recipe
from textgauge.scoring.streamed import Streamed
from textgauge.scoring.summary import Summary

Report = Callable[[int], None]  # is told how many examples are done


class Here:
    """Runs the passes in this process. Each gives its results in the order of the parts."""

    def __init__(self, threads: int | None) -> None:
        self.threads = threads

    def parts(self, whole: Part, sources: Sources) -> list[Part]:
        """As on a cluster, so that sums round alike. But here each system of a long file may have shards of its own."""
        return whole.split() if sources.systems is None else [whole]

    def check(
        self, reader: Reader, needs: Mapping[str, Need], parts: Sequence[Part], note_ids: Callable[[Array], None]
    ) -> Iterator[Checked]:
        return (passes.check(reader, needs, part, note_ids) for part in parts)

    def score(
        self, reader: Reader, recipe: Recipe, shelf: Shelf | None, assignments: Sequence[Assignment], report: Report
    ) -> Iterator[Summary]:
        return (passes.score(reader, recipe, shelf, each, self.threads, report) for each in assignments)


def stream_files(request: Request, whole: Part, runner: Here) -> Outcome:
    sources, progress = request.reading_sources(), request.progress or (lambda share: None)
    parts = runner.parts(whole, sources)
    with closing(stretches(sources, parts[0])) as first:
        dataset = next(first).dataset
    metrics, task = request.metrics(dataset)
    reader = Reader(sources, request.ordered(list(dataset.systems)), roles_in(dataset))
    plan, head = request.plan(reader.systems), reader.chunk(dataset, whole)

    progress(0)
    checked, sizes, repeat = _first_pass(runner, reader, parts, metrics, head)
    if task is not None:  # its metrics were chosen by the first chunk, and now every label and tag is known
        sampled = {name: each.showing(checked.survey.samples(name)) for name, each in dataset.systems.items()}
        if list(better := request.metrics(replace(dataset, systems=sampled))[0]) != list(metrics):
            metrics = better
            checked, sizes, repeat = _first_pass(runner, reader, parts, metrics, head)
    for name in checked.lacking:
        table = next(iter(dataset.systems.values())).table
        column_named(replace(table, columns={k: x for k, x in table.columns.items() if k != name}), name, "--by")
    if repeat and checked.is_joined:
        raise repeat
    findings = replace(checked.findings, repeat=checked.findings.repeat or repeat)
    reader = replace(reader, by_id=checked.has_ids and not repeat, list_writers=checked.list_writers)
    recipe = Recipe.of(metrics, checked.survey, head, plan, request.seed)
    del checked, head, dataset

    assignments = list(map(Assignment, parts, accumulate([0, *sizes]), sizes))
    with Shelf.beside(request.examples) as shelf:
        summaries = runner.score(reader, recipe, shelf, assignments, lambda done: progress(done / findings.size))
        streamed = Streamed(recipe, reduce(add, summaries).merged())
        if shelf and request.examples:
            request.examples.write(shelf)
    comparison = streamed.comparison() if plan else None
    evaluations = comparison.scores if comparison is not None else streamed.evaluations()
    return Outcome(streamed.systems(), evaluations, comparison, findings.warnings, task)


def _first_pass(
    runner: Here, reader: Reader, parts: Sequence[Part], metrics: Mapping[str, Metric], head: Chunk
) -> tuple[Checked, list[int], InputError | None]:
    """What it found, the size of each part, and the first repeated id."""
    needs = {spec: Need.of(metric, head) for spec, metric in metrics.items()}
    sizes, checked = [], None
    with tempfile.TemporaryFile() as file:
        ledger = Ledger(file)
        for each in runner.check(reader, needs, parts, ledger.add):
            sizes.append(each.findings.size)
            checked = checked + each if checked else each
        assert checked is not None
        return checked, sizes, _first_repeat(reader, parts, ledger.repeated()) if checked.has_ids else None


def _first_repeat(reader: Reader, parts: Sequence[Part], suspects: Array) -> InputError | None:
    """Read the ids once more, to say where one of those with these hashes is repeated."""
    seen: dict[str, str] = {}
    for part in parts if len(suspects) else ():
        for stretch in stretches(reader.sources, part):
            system = stretch.dataset.systems[reader.systems[0]]
            ids, table = [str(each) for each in system.ids or ()], system.id_table
            for row in np.flatnonzero(np.isin(hashes(ids), suspects)).tolist():
                if ids[row] in seen:
                    return repeated_id("id", ids[row], seen[ids[row]], table.place(row))
                seen[ids[row]] = table.place(row) if part.is_sharded else f"{table.noun} {table.numbers[row]}"
    return None
