"""All that is kept of a stream's chunks, and the results from it. Summaries add up, here or across a cluster."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.claims import CheckedResponse
from textgauge.core.examples import COLUMNS, Examples, InputKind
from textgauge.core.folding.fold import Fold
from textgauge.core.folding.score import FoldedScore, FoldedStatistics
from textgauge.core.rows import Places
from textgauge.core.statistics import Statistics
from textgauge.core.worst import WORST, lowest
from textgauge.scoring.chunks import Chunk, System
from textgauge.scoring.comparison import Comparison
from textgauge.scoring.difference import KEPT_MOVERS, Changes
from textgauge.scoring.evaluation import Evaluation, refuse_twins, slicing
from textgauge.scoring.jobs import Jobs, Key


@dataclass(frozen=True)
class Group:
    """All the examples, or a slice of them."""

    fold: Fold
    changes: Mapping[Key, Changes]  # from the baseline; movers are numbered within the group

    def __add__(self, other: "Group") -> "Group":
        changes = {key: ours + other.changes[key].after(self.fold.size) for key, ours in self.changes.items()}
        return Group(self.fold + other.fold, changes)


@dataclass(frozen=True, order=True)
class WorstExample:
    """One of a job's worst examples."""

    signed_value: float  # negated where lower is better, so that the worst sort first
    position: int
    value: float
    checked: CheckedResponse | None = None  # never compared, since positions differ


@dataclass(frozen=True)
class Example:
    """An example that a report may show."""

    label: object
    cells: Examples  # of this one alone


@dataclass(frozen=True)
class Summary:
    start: int  # the position of the first example; summaries add up in their order
    whole: Group
    # By the system whose column it is, the field and the value. Under None, the baseline's slices of all systems.
    slices: Mapping[tuple[str | None, str, Any], Group]
    lowest: Mapping[int, list[WorstExample]]  # by job
    examples: Mapping[tuple[int, int], Example]  # by job and position

    def __add__(self, other: "Summary") -> "Summary":
        lows = {job: sorted(ours + other.lowest[job])[:WORST] for job, ours in self.lowest.items()}
        later = {key: self.slices[key] + group if key in self.slices else group for key, group in other.slices.items()}
        both = Summary(self.start, self.whole + other.whole, {**self.slices, **later}, lows, {})
        shown = both.positions_to_show()
        examples = {key: example for key, example in {**self.examples, **other.examples}.items() if key[1] in shown}
        return replace(both, examples=examples)

    @property
    def size(self) -> int:
        return self.whole.fold.size

    def positions_to_show(self) -> set[int]:
        movers = (mover for changes in self.whole.changes.values() for mover in (*changes.risen, *changes.fallen))
        worst = {low.position for lows in self.lowest.values() for low in lows}
        return worst | {self.start + mover.index for mover in movers}

    def merged(self) -> "Summary":
        """This summary at its smallest."""
        slices = {key: replace(group, fold=group.fold.merged()) for key, group in self.slices.items()}
        return replace(self, whole=replace(self.whole, fold=self.whole.fold.merged()), slices=slices)


class Measured:
    """A checked chunk, and after `measure` its rows. `start` is the position of its first example."""

    def __init__(self, jobs: Jobs, chunk: Chunk, start: int) -> None:
        self.jobs, self.chunk, self.start = jobs, chunk, start
        with chunk.naming_places():
            self._keys: Array = chunk.unit_keys(start)
            self._slicings = {name: slicing(system.by, chunk.size) for name, system in chunk.systems.items()}
        self._examples = jobs.checked(chunk)
        self.statistics: Sequence[Statistics] = ()
        self._values: dict[int, Floats] = {}

    def measure(self, threads: int | None) -> None:
        self.statistics = self.jobs.measure(self.chunk, self._examples, threads)

    def values(self, job: int) -> Floats:
        """Each example's own score, which can cost a good part of what measuring did."""
        if job not in self._values:
            self._values[job] = self.statistics[job].example_values()
        return self._values[job]

    def added_to(self, earlier: Summary | None) -> Summary:
        jobs, everything = self.jobs, range(len(self.jobs.all))
        slices: dict[tuple[str | None, str, Any], Group] = {}
        for name, fields in self._slicings.items():
            own = jobs.of_system(name).values()
            for by, groups in fields.items():
                for value, members in groups.items():
                    slices[name, by, value] = self._group(own, members, compares=False)
                    if jobs.plan and name == jobs.plan.baseline:
                        slices[None, by, value] = self._group(everything, members, compares=True)
        whole = self._group(everything, None, compares=True)
        lows = {job: self._lowest(job, earlier.lowest[job] if earlier else []) for job in jobs.numbers.values()}
        summary = Summary(self.start, whole, slices, lows, {})
        summary = replace(summary, examples=self._shown(summary))
        return earlier + summary if earlier else summary

    def _lowest(self, job: int, earlier: list[WorstExample]) -> list[WorstExample]:
        scale = self.jobs.all[job].metric.scale
        if len(earlier) == WORST and earlier[-1].value == (scale.low if scale.higher_is_better else scale.high):
            return []  # none can be worse, and among equals the earlier are shown
        checked = self.statistics[job].rows.checked
        return [
            WorstExample(value if scale.higher_is_better else -value, self.start + index, value, checked.get(index))
            for index, value in lowest(self.values(job), scale)
        ]

    def _group(self, numbers: Iterable[int], members: Indices | None, *, compares: bool) -> Group:
        jobs, rows = self.jobs, np.arange(self.chunk.size) if members is None else members

        @cache
        def places(system: str) -> Places:
            own = self.chunk.systems[system].places
            return own if members is None else own.take(members)

        def statistics(job: int) -> Statistics:
            return self.statistics[job] if members is None else self.statistics[job].take(members)

        measured = {job: (statistics(job), places(jobs.all[job].system)) for job in numbers}
        fold = Fold.of(measured, self._keys[rows], self.start + rows, jobs.seed, self.chunk.clusters is not None)
        changes = {}
        for (name, spec), job in jobs.numbers.items():
            if compares and jobs.plan and name != jobs.plan.baseline:
                before, after = (self.values(side)[rows] for side in (jobs.numbers[jobs.plan.baseline, spec], job))
                changes[name, spec] = Changes.of(before, after, places(name), KEPT_MOVERS)
        return Group(fold, changes)

    def _shown(self, summary: Summary) -> dict[tuple[int, int], Example]:
        jobs = self.jobs
        wanted = {(job, low.position) for job, lows in summary.lowest.items() for low in lows}
        for (name, spec), changes in summary.whole.changes.items():
            assert jobs.plan is not None
            sides = jobs.numbers[name, spec], jobs.numbers[jobs.plan.baseline, spec]
            wanted |= {(job, self.start + mover.index) for job in sides for mover in (*changes.risen, *changes.fallen)}

        def example(job: int, index: int) -> Example:
            system = self.chunk.systems[jobs.all[job].system]
            examples = system.examples(jobs.all[job].metric.traits.kind)
            return Example(system.places.label(index), examples.take([index]))

        return {(job, position): example(job, position - self.start) for job, position in wanted}


@dataclass(frozen=True)
class FoldedResults:
    jobs: Jobs
    summary: Summary
    warnings: Callable[[str], Iterable[str]]  # of a spec

    def _shown(self, system: str, kind: InputKind[Any] | None = None) -> dict[int, Example]:
        jobs = self.jobs.all
        return {
            position: example
            for (job, position), example in self.summary.examples.items()
            if jobs[job].system == system and kind in (None, jobs[job].metric.traits.kind)
        }

    def _labels(self, system: str) -> dict[int, object]:
        return {position: example.label for position, example in self._shown(system).items()}

    def systems(self) -> dict[str, System]:
        """They hold only the examples that a report shows: the movers and the worst, each under its own index."""

        def examples(system: str, kind: InputKind[Any]) -> Examples:
            shown = {position: example.cells for position, example in self._shown(system, kind).items()}
            columns: list[Any] = [
                {position: cells[0] for position, example in shown.items() if (cells := getattr(example, name))}
                for name in COLUMNS
            ]
            return Examples(columns[0], *(column or None for column in columns[1:]))

        nouns = {name: self.summary.whole.fold.remarks[job].noun for (name, _), job in self.jobs.numbers.items()}
        return {
            name: System(partial(examples, name), None, Places(noun, self._labels(name)))
            for name, noun in nouns.items()
        }

    def _slices(self, owner: str | None) -> dict[str, dict[Any, Group]]:
        fields: dict[str, dict[Any, Group]] = {}
        for (name, field, value), group in self.summary.slices.items():
            if name == owner:
                fields.setdefault(field, {})[value] = replace(
                    group, fold=group.fold.as_slice_of(self.summary.whole.fold)
                )
        for field, groups in fields.items():
            refuse_twins(groups, f"by[{field!r}]")
        return fields

    def _sliced(self, system: str, group: Group) -> Evaluation:
        return Evaluation({spec: _score(group, job) for spec, job in self.jobs.of_system(system).items()})

    def _evaluation(self, system: str) -> Evaluation:
        fold, labels = self.summary.whole.fold, self._labels(system)
        scores = {
            spec: FoldedScore(
                FoldedStatistics(fold, job),
                labels,
                [(low.position, low.value) for low in self.summary.lowest[job]],
                checked={low.position: low.checked for low in self.summary.lowest[job] if low.checked},
            )
            for spec, job in self.jobs.of_system(system).items()
        }
        for spec, score in scores.items():
            score.warnings += self.warnings(spec)
        slices = {
            field: {value: self._sliced(system, group) for value, group in groups.items()}
            for field, groups in self._slices(system).items()
        }
        return Evaluation(scores, slices)

    def evaluations(self) -> dict[str, Evaluation]:
        return {name: self._evaluation(name) for name in self.jobs.systems}

    def _comparison(self, scores: Mapping[str, Evaluation], group: Group) -> Comparison:
        assert self.jobs.plan is not None
        swappable = {key: (_score(group, a), _score(group, b)) for key, (a, b) in self.jobs.swappable.items()}
        return Comparison(scores, self.jobs.plan, swappable, group.changes)

    def comparison(self) -> Comparison:
        result = self._comparison(self.evaluations(), self.summary.whole)
        for field, groups in self._slices(None).items():
            sliced = {
                value: self._comparison({name: self._sliced(name, group) for name in self.jobs.systems}, group)
                for value, group in groups.items()
            }
            result.add_slices(field, sliced)
        return result


def _score(group: Group, job: int) -> FoldedScore:
    return FoldedScore(FoldedStatistics(group.fold, job))
