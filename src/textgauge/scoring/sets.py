"""Put the results of several test sets together as their macro average."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.examples import Examples, InputKind
from textgauge.core.rows import Places
from textgauge.errors import InputError
from textgauge.scoring.averages import MacroAverage, average_of_sets, in_turn
from textgauge.scoring.chunks import Chunk, Sets, System
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.shared_examples import Shared, shared_examples

if TYPE_CHECKING:
    from textgauge.scoring.comparison import Comparison
    from textgauge.scoring.difference import Plan


def check_alike(chunks: Mapping[str, Chunk]) -> None:
    """Averages over different sets cannot be compared."""
    having = {name: {str(system.run or key) for key, system in chunk.systems.items()} for name, chunk in chunks.items()}
    for name, present in having.items():
        if missing := sorted(set().union(*having.values()) - present):
            fix = "give every system, and each of its runs, outputs for every set; or leave this set out."
            raise InputError(f'there are no outputs of "{missing[0]}".', place=f'set "{name}"', fix=fix)


@dataclass(frozen=True)
class _LabelsInSets:
    """Ids may repeat across sets, so an example's label names its set too."""

    places: Mapping[str, Places]
    origins: Sequence[tuple[str, int]]

    def __getitem__(self, index: int) -> str:
        name, own = self.origins[index]
        return f"{name}: {self.places[name].label(own)}"


@dataclass(frozen=True)
class Layout:
    """Where each set's examples stand among all."""

    positions: Mapping[str, Indices]
    order: list[int]  # takes the sets, one after another, to that arrangement
    shared: Sequence[Shared]

    @staticmethod
    def of(sets: Sets) -> "Layout":
        positions = sets.positions or in_turn({name: chunk.size for name, chunk in sets.chunks.items()})
        inputs = {}
        for name, chunk in sets.chunks.items():
            system, metric = next(iter(chunk.systems.values())), next(iter(sets.metrics[name].values()))
            inputs[name] = system.examples(metric.traits.kind).inputs
        shared = shared_examples(inputs, {name: chunk.clusters for name, chunk in sets.chunks.items()})
        return Layout(positions, np.argsort(np.concatenate(list(positions.values()))).tolist(), shared)

    def systems(self, by_set: Mapping[str, Mapping[str, System]]) -> dict[str, System]:
        """Each system with the examples of all the sets."""
        origins = self._arranged([[(name, row) for row in range(len(rows))] for name, rows in self.positions.items()])
        names = next(iter(by_set.values()))
        return {name: self._system({key: systems[name] for key, systems in by_set.items()}, origins) for name in names}

    def _arranged(self, columns: Sequence[Sequence[Any]]) -> list[Any]:
        return list(map(list(chain.from_iterable(columns)).__getitem__, self.order))

    def _system(self, parts: Mapping[str, System], origins: Sequence[tuple[str, int]]) -> System:
        first, by = next(iter(parts.values())), None
        if isinstance(first.by, Mapping):
            by = {field: self._arranged([part.by[field] for part in parts.values()]) for field in first.by}
        places = {name: part.places for name, part in parts.items()}
        nouns = " or ".join(dict.fromkeys(found.noun for found in places.values()))
        return System(
            cache(partial(self._examples, parts)),
            by or (first.by and self._arranged([part.by for part in parts.values()])),
            Places() if nouns == "index" else Places(nouns, _LabelsInSets(places, origins)),
            first.run,
        )

    def _examples(self, parts: Mapping[str, System], kind: InputKind[Any]) -> Examples:
        return Examples.join([part.examples(kind) for part in parts.values()]).take(self.order)

    def average(self, by_set: Mapping[str, Evaluation], places: Places) -> Evaluation:
        return Evaluation(
            {
                spec: average_of_sets(
                    {name: evaluation[spec] for name, evaluation in by_set.items()}, self.positions, places, self.shared
                )
                for spec in next(iter(by_set.values()))
            }
        )

    def compared(
        self, averages: Mapping[str, Evaluation], by_set: dict[str, "Comparison"], plan: "Plan"
    ) -> "Comparison":
        from textgauge.scoring.comparison import Comparison

        def to_swap(system: str, spec: str, side: int) -> MacroAverage:
            sets = {name: comparison.to_swap(system, spec)[side] for name, comparison in by_set.items()}
            return MacroAverage(sets, self.positions, shared=self.shared)

        keys = []
        if plan.test == "randomization":
            keys = [(system, spec) for system, evaluation in averages.items() for spec in evaluation]
        comparison = Comparison(averages, plan, {key: (to_swap(*key, 0), to_swap(*key, 1)) for key in keys})
        comparison.add_sets(by_set)
        return comparison
