"""Fit metrics to a stream: a first pass checks its examples and takes the notes that each metric needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.core.fitting import Fitting, Sample, Sampling, fitting_of
from textgauge.core.folding.folding import folding_of
from textgauge.core.metric import Metric
from textgauge.scoring.chunks import Chunk


@dataclass(frozen=True)
class Need:
    """What the first pass does for a metric. Those whose needs are equal share their notes."""

    kind: InputKind[Any]
    fitting: Fitting | None
    metric: Metric = field(compare=False)

    @staticmethod
    def of(metric: Metric, head: Chunk) -> "Need":
        kind = metric.traits.kind
        return Need(kind, fitting_of(metric, head.examples(next(iter(head.systems)), kind)), metric)

    def warnings(self, spec: str) -> list[str]:
        """About memory that does not stay bounded."""
        warnings = []
        if not folding_of(self.metric).is_bounded:
            warnings.append(f"{spec} needs every row at once, so its memory grows with the number of examples.")
        if self.fitting and not self.fitting.is_bounded:
            warnings.append(
                f"{spec} is fitted to all the examples at once, so they were held in memory for that. "
                "A metric that is fitted already, with metric.fit(), streams."
            )
        return warnings


@dataclass
class Notes:
    """What a first pass has found so far."""

    needs: Mapping[str, Need]  # by spec
    taken: dict[tuple[str, str], Any] = field(default_factory=dict)  # by system, and the first spec with the need

    def _leader(self, spec: str) -> str:
        return next(other for other, need in self.needs.items() if need == self.needs[spec])

    def add(self, chunk: Chunk) -> None:
        for spec, need in self.needs.items():
            fitting = need.fitting
            checks_beside_sample = isinstance(fitting, Sampling) and fitting.joins_each_chunk
            for name in chunk.systems:
                examples = chunk.examples(name, need.kind)
                with chunk.naming_places(name):
                    if not checks_beside_sample:
                        need.metric.check(examples)
                    if fitting is not None and spec == self._leader(spec):
                        self.taken[name, spec] = fitting.add(
                            self.taken.get((name, spec)), examples, chunk.locator(name)
                        )

    def samples(self, system: str) -> dict[InputKind[Any], Examples]:
        """For the kinds that were sampled, a few examples that show every label or tag."""
        own = ((self.needs[spec].kind, notes) for (name, spec), notes in self.taken.items() if name == system)
        return {kind: notes.examples for kind, notes in own if isinstance(notes, Sample)}

    def join(self, later: "Notes") -> None:
        for (name, spec), notes in later.taken.items():
            fitting = self.needs[spec].fitting
            assert fitting is not None
            earlier = self.taken.get((name, spec))
            self.taken[name, spec] = notes if earlier is None else fitting.join(earlier, notes)

    def fitted(self, head: Chunk, spec: str, systems: Sequence[str]) -> tuple[Metric, Examples | None]:
        """The metric fitted to these systems' examples together, and the examples to read with each chunk."""
        metric, fitting = self.needs[spec].metric, self.needs[spec].fitting
        examples = head.examples(systems[0], metric.traits.kind)
        if fitting is None:
            with head.naming_places(systems[0]):
                return metric.fitted(examples), None
        notes, *others = (self.taken[name, self._leader(spec)] for name in systems)
        for other in others:
            notes = fitting.join(notes, other)
        return fitting.fitted(metric, notes, examples), fitting.sample(notes)
