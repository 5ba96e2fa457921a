"""A stretch of a stream's examples, and the first pass over them, which checks them and takes notes for `fit`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.core.fitting import Fitting, Sample, Sampling, fitting_of
from textgauge.core.metric import Metric
from textgauge.errors import ExampleError, InputError
from textgauge.scoring.system import System


@dataclass(frozen=True)
class Chunk:
    size: int
    systems: Mapping[str, System]
    clusters: Sequence[Any] | None
    place_of: Callable[[ExampleError], str]  # where in the whole input the example is, for a message

    @contextmanager
    def naming_places(self, system: str = "") -> Iterator[None]:
        try:
            yield
        except ExampleError as error:
            error.system = error.system or system
            error.index = min(error.index, self.size - 1)  # one from the sample was checked before
            raise InputError(error.cause, place=self.place_of(error), fix=error.fix) from error

    def locator(self, system: str) -> Callable[[str, int], str]:
        def locate(column: str, index: int) -> str:
            error = ExampleError("", column, index)
            error.system = system
            return self.place_of(error)

        return locate

    def examples(self, system: str, kind: InputKind[Any]) -> Examples:
        with self.naming_places(system):
            return self.systems[system].examples(kind)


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


@dataclass
class Survey:
    """What a first pass has found so far."""

    needs: Mapping[str, Need]  # by spec
    notes: dict[tuple[str, str], Any] = field(default_factory=dict)  # by system, and the first spec with the need

    def _leader(self, spec: str) -> str:
        return next(other for other, need in self.needs.items() if need == self.needs[spec])

    def add(self, chunk: Chunk) -> None:
        for spec, need in self.needs.items():
            fitting = need.fitting
            for name in chunk.systems:
                examples = chunk.examples(name, need.kind)
                with chunk.naming_places(name):
                    if not (
                        isinstance(fitting, Sampling) and fitting.joins_each_chunk
                    ):  # that checks them beside the sample
                        need.metric.check(examples)
                    if fitting is not None and spec == self._leader(spec):
                        self.notes[name, spec] = fitting.add(
                            self.notes.get((name, spec)), examples, chunk.locator(name)
                        )

    def samples(self, system: str) -> dict[InputKind[Any], Examples]:
        """For the kinds that were sampled, a few examples that show every label or tag."""
        own = ((self.needs[spec].kind, notes) for (name, spec), notes in self.notes.items() if name == system)
        return {kind: notes.examples for kind, notes in own if isinstance(notes, Sample)}

    def join(self, later: "Survey") -> None:
        for (name, spec), notes in later.notes.items():
            fitting = self.needs[spec].fitting
            assert fitting is not None
            earlier = self.notes.get((name, spec))
            self.notes[name, spec] = notes if earlier is None else fitting.join(earlier, notes)

    def fitted(self, spec: str, metric: Metric, systems: Sequence[str], head: Chunk) -> tuple[Metric, Examples | None]:
        """The metric fitted to these systems' examples together, and the examples to read with each chunk."""
        fitting, examples = self.needs[spec].fitting, head.examples(systems[0], metric.traits.kind)
        if fitting is None:
            with head.naming_places(systems[0]):
                return metric.fitted(examples), None
        notes, *others = (self.notes[name, self._leader(spec)] for name in systems)
        for other in others:
            notes = fitting.join(notes, other)
        return fitting.fitted(metric, notes, examples), fitting.sample(notes)
