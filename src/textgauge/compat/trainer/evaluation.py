"""`compute_metrics` for a Hugging Face Trainer."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

from textgauge.compat.bridge import ArgumentError, quiet_scores, warn_of
from textgauge.compat.trainer.outputs import Outputs, as_array
from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
from textgauge.core.score import Score
from textgauge.errors import shown
from textgauge.scoring.scores import resolve

Specs = str | Metric | Iterable[str | Metric] | Mapping[str, str | Metric]

_WITHOUT_TEXT = ("label", "choice", "probabilities", "tags", "entities", "logprobs")
_UNSUPPORTED = ("collection", "ranking")


def compute_metrics(
    specs: Specs,
    tokenizer: Any = None,
    *,
    id2label: Mapping[int, str] | Sequence[str] | None = None,
    causal: bool = False,
) -> "ComputeMetrics":
    """A Trainer's `compute_metrics`. Its result has a float for each spec, or for each name of a mapping of specs.

    `tokenizer` turns ids into text, and `id2label` turns them into classes or tags. `causal` says that the prediction
    at each position is for the next label.

    >>> compute_metrics(["accuracy"])(([[0.1, 0.9], [0.8, 0.2], [0.3, 0.7], [0.6, 0.4]], [1, 0, 0, 0]))
    {'accuracy': 0.75}
    """
    metrics = {key: registry.metric(each) for key, each in specs.items()} if isinstance(specs, Mapping) else {}
    metrics = metrics or resolve(specs)
    if tokenizer is not None and not hasattr(tokenizer, "batch_decode"):
        raise ArgumentError(f"{shown(tokenizer)} has no batch_decode.", place="tokenizer", fix="give the model's own.")
    for name, metric in metrics.items():
        if (kind := _kind(metric)) in _UNSUPPORTED:
            fix = "build its input in a function of your own, and call textgauge.evaluate there."
            raise ArgumentError(f"a Trainer's output holds no {kind}.", place=name, fix=fix)
        if kind not in _WITHOUT_TEXT and tokenizer is None:
            raise ArgumentError("it scores text.", place=name, fix="give the tokenizer that decodes the ids.")
        if kind == "entities" and id2label is None:
            raise ArgumentError("it needs the tags' names.", place=name, fix="give id2label=model.config.id2label.")
    named = id2label.items() if isinstance(id2label, Mapping) else enumerate(id2label or ())
    return ComputeMetrics(metrics, tokenizer, {int(code): name for code, name in named} or None, causal)


def _kind(metric: Metric) -> str:
    """Perplexity that names no model of its own is that of the model in training."""
    return "logprobs" if getattr(metric, "source", None) == "given" else metric.traits.kind.name


class ComputeMetrics:
    def __init__(
        self, metrics: Mapping[str, Metric], tokenizer: Any, id2label: Mapping[int, str] | None, causal: bool
    ) -> None:
        self._metrics, self._reading = metrics, (tokenizer, id2label, causal)
        self._batches: list[dict[str, Examples]] = []

    def __call__(self, output: Any, compute_result: bool = True) -> dict[str, float]:
        """Under `batch_eval_metrics` a Trainer calls it for each batch, and asks for the result with the last."""
        batches, self._batches = self._batches, []  # so that an error leaves nothing for the next evaluation
        batches.append(self._examples(output))
        if not compute_result:
            self._batches = batches
            return {}
        scores: dict[str, Score] = {}
        for kind in batches[0]:
            batch = {name: metric for name, metric in self._metrics.items() if _kind(metric) == kind}
            examples = reduce(add, (batch[kind] for batch in batches))
            scores |= dict(zip(batch, quiet_scores(batch.values(), examples), strict=True))
        warn_of(scores.values())
        # Loggers take only numbers, and NaN is never the best.
        return {name: math.nan if (value := scores[name].value) is None else value for name in self._metrics}

    def _examples(self, output: Any) -> dict[str, Examples]:
        predictions, labels = (output.predictions, output.label_ids) if hasattr(output, "label_ids") else output[:2]
        if isinstance(labels, tuple) and len(labels) > 1 and hasattr(labels[0], "shape"):
            fix = "for extractive answers, turn the positions into texts and score those with token_f1."
            raise ArgumentError("there are several kinds of label.", place="label_ids", fix=fix)
        outputs = Outputs(
            as_array(predictions, "predictions"),
            None if labels is None else as_array(labels, "label_ids"),
            *self._reading,
        )
        kinds, inputs = dict.fromkeys(map(_kind, self._metrics.values())), None
        if "graded" in kinds and (given := getattr(output, "inputs", None)) is not None:
            inputs = outputs.decode(
                as_array(given["input_ids"] if isinstance(given, Mapping) else given, "inputs"), "inputs"
            )
        return {kind: Examples.of(*outputs.columns(kind), inputs if kind == "graded" else None) for kind in kinds}
