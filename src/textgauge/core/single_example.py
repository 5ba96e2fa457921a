"""One example a call, as a reward function asks for it. Arrays and result objects would be nearly all its cost."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Any, Self, SupportsIndex

from textgauge.core.metric import Metric
from textgauge.core.score import Score
from textgauge.stats.resampling import DEFAULT_SEED

_SEQUENCES = (list, tuple)


class SingleExampleMetric(Metric):
    """A metric with a fast path for the example that gives rise to no error and no warning."""

    @abstractmethod
    def fast_value(self, prediction: Any, reference: Any, own: bool) -> float | None:
        """Exactly what the full path gives: as in `per_example` if `own`, else as `value`. None leaves it to that."""

    def past_warnings(self, flags: Collection[str]) -> Self:
        """For a caller that has given these warnings once. The metric may stop looking for them, which is quicker."""
        return self

    def score_one(self, prediction: Any, reference: Any = None) -> float | None:
        value = self.fast_value(prediction, reference, True)
        return super().score_one(prediction, reference) if value is None else value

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
        if (
            type(predictions) in _SEQUENCES
            and type(references) in _SEQUENCES
            and len(predictions) == len(references) == 1
            and inputs is contexts is clusters is None
            and type(seed) is int
            and seed >= 0
            and (threads is None or (type(threads) is int and threads > 0))
            and (value := self.fast_value(predictions[0], references[0], False)) is not None
        ):
            return _LazyScore(self, value, predictions[0], references[0], seed)
        return super().score(
            predictions, references, inputs=inputs, contexts=contexts, clusters=clusters, seed=seed, threads=threads
        )


class _LazyScore(Score):
    """The score of one example without warnings. Asked for more than that, it turns into the full `Score`."""

    def __init__(self, metric: SingleExampleMetric, value: float, prediction: Any, reference: Any, seed: int) -> None:
        self.value = value
        self.warnings = []
        self._call = metric, prediction, tuple(reference) if type(reference) is list else reference, seed

    @property
    def per_example(self) -> list[float | None]:
        metric, prediction, reference, _ = self._call
        return [metric.score_one(prediction, reference)]

    def _complete(self) -> None:
        if call := vars(self).get("_call"):  # another thread may have come first
            metric, prediction, reference, seed = call
            vars(self).update(vars(full := Metric.score(metric, [prediction], [reference], seed=seed, threads=1)))
            self.__class__ = type(full)  # type: ignore[assignment]
            vars(self).pop("_call", None)

    def __getattr__(self, name: str) -> Any:
        _LazyScore._complete(self)
        return object.__getattribute__(self, name)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        _LazyScore._complete(self)  # so that no text is pickled
        return self.__reduce_ex__(protocol)
