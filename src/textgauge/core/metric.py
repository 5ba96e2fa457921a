"""The class that every metric extends."""

from typing import Any, Self

from textgauge.core.base_metric import BaseMetric
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.score import Score
from textgauge.core.statistics import Statistics
from textgauge.stats.resampling import DEFAULT_SEED


class Metric(BaseMetric):
    """Subclass it as a frozen dataclass whose fields are the options; see docs/reference/extending.md."""

    def fit(self, predictions: Any, references: Any = None, *, inputs: Any = None, contexts: Any = None) -> Self:
        """This metric with what it needs to know of the whole corpus frozen, so that chunks can be joined."""
        examples = self.answers(Examples.of(predictions, references, inputs, contexts))
        self.check(examples)
        return self.fitted(examples)

    def statistics(
        self,
        predictions: Any,
        references: Any = None,
        *,
        inputs: Any = None,
        contexts: Any = None,
        threads: int | None = None,
    ) -> Statistics:
        """The rows of these examples. Statistics pickle, add up and give a `Score`."""
        return measure_all([(self, Examples.of(predictions, references, inputs, contexts))], threads)[0]

    def score_one(self, prediction: Any, reference: Any = None) -> float | None:
        """One example's own score, as `per_example` has it, for loops such as a reward function."""
        references = None if reference is None else [reference]
        return self.for_one_example().score([prediction], references, threads=1).per_example[0]

    def score(
        self,
        predictions: Any,
        references: Any = None,
        *,
        inputs: Any = None,
        contexts: Any = None,
        clusters: Any = None,
        seed: int = DEFAULT_SEED,
        threads: int | None = None,
    ) -> Score:
        """As `textgauge.score(self, ...)`, but an iterator is held whole, however long."""
        statistics = self.statistics(predictions, references, inputs=inputs, contexts=contexts, threads=threads)
        return statistics.score(clusters=clusters, seed=seed)
