"""All that is kept of a stream's chunks. Summaries add up, here or across a cluster."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.core.columns import unit_keys
from textgauge.core.examples import Examples
from textgauge.core.folding.fold import Fold
from textgauge.core.rows import Places
from textgauge.core.statistics import Statistics
from textgauge.core.worst import WORST, lowest
from textgauge.scoring.changes import KEPT_MOVERS, Changes
from textgauge.scoring.chunks import Chunk
from textgauge.scoring.recipe import Key, Recipe
from textgauge.scoring.slices import slicing


@dataclass(frozen=True)
class Group:
    """All the examples, or a slice of them."""

    fold: Fold
    changes: Mapping[Key, Changes]  # from the baseline; movers are numbered within the group

    def __add__(self, other: "Group") -> "Group":
        changes = {key: each + other.changes[key].after(self.fold.size) for key, each in self.changes.items()}
        return Group(self.fold + other.fold, changes)


@dataclass(frozen=True, order=True)
class Low:
    """One of a job's worst examples."""

    goodness: float
    position: int
    value: float


@dataclass(frozen=True)
class Exhibit:
    """An example that a report may show."""

    label: object
    example: Examples


@dataclass(frozen=True)
class Summary:
    start: int  # the position of the first example; summaries add up in their order
    whole: Group
    # By the system whose column it is, the field and the value. Under None, the baseline's slices of all systems.
    slices: Mapping[tuple[str | None, str, Any], Group]
    lowest: Mapping[int, list[Low]]  # by job
    exhibits: Mapping[tuple[int, int], Exhibit] = field(default_factory=dict)  # by job and position

    def __add__(self, other: "Summary") -> "Summary":
        lows = {job: sorted(each + other.lowest[job])[:WORST] for job, each in self.lowest.items()}
        later = {key: self.slices[key] + each if key in self.slices else each for key, each in other.slices.items()}
        both = Summary(self.start, self.whole + other.whole, {**self.slices, **later}, lows)
        shown = both.positions_to_show()
        exhibits = {key: each for key, each in {**self.exhibits, **other.exhibits}.items() if key[1] in shown}
        return replace(both, exhibits=exhibits)

    def positions_to_show(self) -> set[int]:
        moved = (
            self.start + mover.index for each in self.whole.changes.values() for mover in (*each.risen, *each.fallen)
        )
        return {*moved, *(low.position for each in self.lowest.values() for low in each)}

    def merged(self) -> "Summary":
        """This summary at its smallest."""
        slices = {key: replace(group, fold=group.fold.merged()) for key, group in self.slices.items()}
        return replace(self, whole=replace(self.whole, fold=self.whole.fold.merged()), slices=slices)


class Measured:
    """A chunk with its rows. `start` is the position of its first example."""

    def __init__(self, recipe: Recipe, chunk: Chunk, start: int, threads: int | None) -> None:
        self.recipe, self.chunk, self.start = recipe, chunk, start
        with chunk.naming_places():
            self._keys: Array = unit_keys(chunk.clusters, next(iter(chunk.systems.values())).ids, chunk.size, start)
            self._slicings = {name: slicing(system.by, chunk.size) for name, system in chunk.systems.items()}
        self.statistics: Sequence[Statistics] = recipe.measure(chunk, threads)
        self.values: dict[int, Floats] = {job: self.statistics[job].example_values() for job in recipe.numbers.values()}

    def summary(self) -> Summary:
        recipe, everything = self.recipe, range(len(self.recipe.jobs))
        slices: dict[tuple[str | None, str, Any], Group] = {}
        for name, fields in self._slicings.items():
            own = [job for (system, _), job in recipe.numbers.items() if system == name]
            for by, groups in fields.items():
                for value, members in groups.items():
                    slices[name, by, value] = self._group(own, members, compares=False)
                    if recipe.plan and name == recipe.plan.baseline:
                        slices[None, by, value] = self._group(everything, members, compares=True)
        whole = self._group(everything, None, compares=True)
        summary = Summary(self.start, whole, slices, {job: self._lowest(job) for job in self.values})
        return replace(summary, exhibits=self._exhibits(summary))

    def _lowest(self, job: int) -> list[Low]:
        scale = self.recipe.jobs[job].metric.scale
        worst = lowest(self.values[job], scale)
        return [Low(value if scale.higher_is_better else -value, self.start + i, value) for i, value in worst]

    def _group(self, jobs: Iterable[int], members: Indices | None, *, compares: bool) -> Group:
        recipe, rows = self.recipe, np.arange(self.chunk.size) if members is None else members

        @cache
        def places(system: str) -> Places:
            own = self.chunk.systems[system].places
            return own if members is None else own.take(members)

        def statistics(job: int) -> Statistics:
            return self.statistics[job] if members is None else self.statistics[job].take(members)

        measured = {job: (statistics(job), places(recipe.jobs[job].system)) for job in jobs}
        fold = Fold.of(measured, self._keys[rows], self.start + rows, recipe.seed, self.chunk.clusters is not None)
        changes = {}
        for (name, spec), job in recipe.numbers.items():
            if compares and recipe.plan and name != recipe.plan.baseline:
                before, after = (self.values[each][rows] for each in (recipe.numbers[recipe.plan.baseline, spec], job))
                changes[name, spec] = Changes.of(before, after, places(name), KEPT_MOVERS)
        return Group(fold, changes)

    def _exhibits(self, summary: Summary) -> dict[tuple[int, int], Exhibit]:
        recipe = self.recipe
        wanted = {(job, low.position) for job, lows in summary.lowest.items() for low in lows}
        for (name, spec), changes in summary.whole.changes.items():
            assert recipe.plan is not None
            sides = recipe.numbers[name, spec], recipe.numbers[recipe.plan.baseline, spec]
            wanted |= {(job, self.start + mover.index) for job in sides for mover in (*changes.risen, *changes.fallen)}

        def exhibit(job: int, index: int) -> Exhibit:
            system = self.chunk.systems[recipe.jobs[job].system]
            examples = system.examples(recipe.jobs[job].metric.traits.kind)
            return Exhibit(system.places.label(index), examples.take([index]))

        return {(job, position): exhibit(job, position - self.start) for job, position in wanted}
