"""One system's examples, as the scoring functions take them from Python or from files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.core.metric import Metric
from textgauge.core.rows import Places
from textgauge.errors import ExampleError


@dataclass(frozen=True)
class System:
    # A function, because the cells of a file read differently as text, labels or probabilities.
    examples: Callable[[InputKind[Any]], Examples]
    by: Any = None
    places: Places = field(default_factory=Places)

    @staticmethod
    def of(examples: Examples, by: Any = None) -> "System":
        return System(lambda kind: examples, by)

    @property
    def ids(self) -> Any:
        """Each example's id, where all have one of their own."""
        return self.places.labels if self.places.noun == "id" else None

    def checked(self, metric: Metric, name: str) -> Examples:
        """The examples for this metric. An error in them says which system it is in."""
        try:
            examples = self.examples(metric.traits.kind)
            metric.check(examples)
        except ExampleError as error:
            error.system = name
            if name and error.column == "predictions":
                error.place = f"systems[{name!r}][{error.index}]"
            raise
        return examples
