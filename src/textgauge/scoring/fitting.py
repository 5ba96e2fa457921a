"""Fit metrics to a stream: a first pass checks its examples and takes the notes that each metric needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.core.fitting import Fitting, Sample, Sampling, fitting_of
from textgauge.core.folding.folding import folding_of
from textgauge.core.metric import Metric
from textgauge.scoring.chunks import Chunk


@dataclass(frozen=True)
class Notes:
    """What a first pass has found so far. Metrics with equal fittings and kinds of input share their notes."""

    metrics: Mapping[str, Metric]  # by spec
    fittings: Mapping[str, Fitting]  # by spec, of those that need notes
    taken: dict[tuple[str, str], Any] = field(default_factory=dict)  # by system, and the first spec that needs them

    @staticmethod
    def of(metrics: Mapping[str, Metric], head: Chunk) -> "Notes":
        first = next(iter(head.systems))
        fittings = {
            spec: fitting_of(metric, metric.answers(head.examples(first, metric.traits.kind)))
            for spec, metric in metrics.items()
        }
        return Notes(metrics, {spec: fitting for spec, fitting in fittings.items() if fitting is not None})

    def _leader(self, spec: str) -> str:
        needs = {
            other: (fitting, self.metrics[other].traits.kind, self.metrics[other].drops_reasoning)
            for other, fitting in self.fittings.items()
        }
        return next(other for other, need in needs.items() if need == needs[spec])

    def add(self, chunk: Chunk) -> None:
        for spec, metric in self.metrics.items():
            fitting = self.fittings.get(spec)
            if not (isinstance(fitting, Sampling) and fitting.joins_each_chunk):  # that checks them beside its sample
                chunk.check([metric])
            for name in chunk.systems if fitting is not None and spec == self._leader(spec) else ():
                examples, earlier = (
                    metric.answers(chunk.examples(name, metric.traits.kind)),
                    self.taken.get((name, spec)),
                )
                with chunk.naming_places(name):
                    self.taken[name, spec] = self.fittings[spec].add(earlier, examples, chunk.locator(name))

    def join(self, later: "Notes") -> None:
        for (name, spec), notes in later.taken.items():
            earlier = self.taken.get((name, spec))
            self.taken[name, spec] = notes if earlier is None else self.fittings[spec].join(earlier, notes)

    def samples(self, system: str) -> dict[InputKind[Any], Examples]:
        """For the kinds that were sampled, a few examples that show every label or tag."""
        own = ((self.metrics[spec], notes) for (name, spec), notes in self.taken.items() if name == system)
        return {metric.traits.kind: notes.examples for metric, notes in own if isinstance(notes, Sample)}

    def fitted(self, head: Chunk, spec: str, systems: Sequence[str]) -> tuple[Metric, Examples | None]:
        """The metric fitted to these systems' examples together, and the examples to read with each chunk."""
        metric, fitting = self.metrics[spec], self.fittings.get(spec)
        examples = metric.answers(head.examples(systems[0], metric.traits.kind))
        if fitting is None:
            with head.naming_places(systems[0]):
                return metric.fitted(examples), None
        notes = reduce(fitting.join, (self.taken[name, self._leader(spec)] for name in systems))
        return fitting.fitted(metric, notes, examples), fitting.sample(notes)

    def warnings(self, spec: str) -> Iterator[str]:
        """About memory that does not stay bounded."""
        if not folding_of(self.metrics[spec]).is_bounded:
            yield f"{spec} needs every row at once, so its memory grows with the number of examples."
        if spec in self.fittings and not self.fittings[spec].is_bounded:
            yield (
                f"{spec} is fitted to all the examples at once, so they were held in memory for that. "
                "A metric that is fitted already, with metric.fit(), streams."
            )
