"""The class that every metric extends."""

from typing import Any, Self

from textgauge.core.base_metric import BaseMetric
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.score import Score
from textgauge.core.statistics import Statistics
from textgauge.stats.resampling import DEFAULT_SEED


class Metric(BaseMetric):
    """A metric with its options, as an immutable value. `textgauge.metric(spec)` returns one.

    To write your own, subclass it as a frozen dataclass whose fields are the options; see docs/reference/extending.md.

    >>> import textgauge as tg
    >>> tg.metric("rougeL:stem=true") == tg.metrics.RougeL(stem=True)
    True
    """

    def fit(self, predictions: Any, references: Any = None, *, inputs: Any = None, contexts: Any = None) -> Self:
        """A copy that has learnt what it needs from the whole corpus, such as its labels, so that chunks can be joined.

        Args:
            predictions, references, inputs, contexts: The whole corpus, as for `textgauge.score`.

        >>> import textgauge as tg
        >>> f1 = tg.metric("f1:average=micro").fit(["cat", "dog"], ["cat", "cow"])
        >>> (f1.statistics(["cat"], ["cat"]) + f1.statistics(["dog"], ["cow"])).score().value
        0.5
        """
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
        """The rows of these examples. Statistics pickle, add up and give a `Score`.

        Args:
            predictions, references, inputs, contexts, threads: As for `textgauge.score`.

        >>> import textgauge as tg
        >>> tg.metric("rouge1").statistics(["a dog"], ["the dog"]).score().value
        0.5
        """
        return measure_all([(self, Examples.of(predictions, references, inputs, contexts))], threads)[0]

    def score_one(self, prediction: Any, reference: Any = None) -> float | None:
        """One example's own score, as `per_example` has it, for loops such as a reward function.

        Args:
            prediction: One output.
            reference: Its reference. For text, a string or a list of them.

        >>> import textgauge as tg
        >>> tg.metric("rouge1").score_one("a dog", ["the dog", "two cats"])
        0.5
        """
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
        """As `textgauge.score(self, ...)`, but an iterator is held whole, however long.

        Args:
            predictions, references, inputs, contexts, clusters, seed, threads: As for `textgauge.score`.

        >>> import textgauge as tg
        >>> tg.metric("rouge1").score(["a cat", "a dog"], ["a cat", "the dog"]).value
        0.75
        """
        statistics = self.statistics(predictions, references, inputs=inputs, contexts=contexts, threads=threads)
        return statistics.score(clusters=clusters, seed=seed)
