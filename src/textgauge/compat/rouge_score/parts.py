"""One example's precision, recall and F without arrays, which would cost more than rouge-score does."""

from collections.abc import Sequence
from typing import Any

from textgauge.compat.bridge import quiet_scores
from textgauge.core.examples import Examples
from textgauge.kernels.one_example import CountOne, Plan
from textgauge.metrics.overlap.rouge import OnePassRouge, wanted_by


class RougeParts:
    """Several of ROUGE-N, L and Lsum; those that tokenise alike do it once. Warnings are left to the caller.

    >>> from textgauge.metrics import RougeL, RougeN
    >>> RougeParts([RougeN(order=2), RougeL()])("a b c", ["a b"])
    [(0.5, 1.0, 0.6666666666666666), (0.6666666666666666, 1.0, 0.8)]
    """

    def __init__(self, metrics: Sequence[OnePassRouge]) -> None:
        self.metrics = list(metrics)
        batches: dict[object, list[int]] = {}
        for index, metric in enumerate(metrics):
            batches.setdefault(metric.batch_key, []).append(index)
        self._batches = [(_counter([metrics[index] for index in batch]), batch) for batch in batches.values()]

    def __call__(self, prediction: str, references: list[str]) -> list[tuple[float, float, float]]:
        found: list[Any] = [None] * len(self.metrics)
        for count, batch in self._batches:
            if count and (pairs := count(prediction, references)):
                for index in batch:
                    found[index] = self.metrics[index].numbers_of(pairs, True)
        if None in found:
            scores = quiet_scores(self.metrics, Examples([prediction], [references]))
            found = [{"value": score.value, **score.parts} for score in scores]
        return [(each["precision"], each["recall"], each["value"]) for each in found]

    def __reduce__(self) -> tuple[Any, ...]:
        return RougeParts, (self.metrics,)  # a standing kernel does not pickle


def _counter(batch: list[OnePassRouge]) -> CountOne | None:
    first = batch[0]
    return (first.plan if first.splits_sentences else Plan(first.tokenizer)).overlap(wanted_by(batch))
