"""evaluate's accuracy, precision, recall and f1, which take scikit-learn's arguments."""

from functools import partial
from typing import Any

import numpy as np

from textgauge.arrays import Floats
from textgauge.compat.bridge import ArgumentError, as_python, python_column, quiet_scores
from textgauge.core import registry
from textgauge.core.columns import aligned
from textgauge.core.examples import Examples
from textgauge.core.score import Score
from textgauge.errors import InputError, shown, warn
from textgauge.metrics.classification.base import LabelMetric
from textgauge.metrics.confusion import ClassTotals, by_class, mean_over
from textgauge.stats.resampling import Units

_AVERAGES = ("binary", "micro", "macro", "weighted", "samples", None)


def accuracy(
    predictions: list[Any], references: list[Any], *, normalize: bool = True, sample_weight: Any = None
) -> dict[str, Any]:
    examples = Examples(predictions, references)
    (score,) = quiet_scores([registry.metric("accuracy")], examples)
    # The majority-class baseline knows nothing of weights.
    warn(each for each in score.warnings if sample_weight is None or each not in score.cautions)
    weights = _weights(sample_weight, score.n)
    right = float(weights @ score.example_values)
    return {"accuracy": right / float(weights.sum()) if normalize else right}


def _averaged(
    name: str,
    predictions: list[Any],
    references: list[Any],
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> dict[str, Any]:
    if average not in _AVERAGES:
        raise ArgumentError(f"{shown(average)} is not an average.", place="average", fix=f"choose from {_AVERAGES}.")
    labels, pos_label = None if labels is None else python_column(labels, "labels"), as_python(pos_label)
    options = {"zero_division": 0 if zero_division == "warn" else zero_division}
    if average == "binary":
        options |= {"average": "binary", "positive": pos_label}
    else:
        options |= {"average": "micro" if average in ("micro", "samples") else "macro", "labels": labels}
    (score,) = quiet_scores([registry.metric(name, **options)], Examples(predictions, references))
    metric: Any = score.metric
    _refuse_unsuited(average, metric)
    messages = [each for each in score.warnings if zero_division == "warn" or "0/0" not in each]
    if average == "binary" and labels is not None:
        messages.append('labels has no effect with average="binary", which scores pos_label.')
    if average != "binary" and pos_label not in (1, None):
        messages.append(f"pos_label has no effect with average={average!r}; choose classes with labels.")
    warn(messages)
    values = _values(score, average, _weights(sample_weight, score.n))
    return {name: values.item() if values.size == 1 else values}


precision, recall, f1 = (partial(_averaged, name) for name in ("precision", "recall", "f1"))


def _refuse_unsuited(average: str | None, metric: LabelMetric) -> None:
    if average == "binary" and (metric.layout != "single" or len(metric.classes) > 2):
        cause = '"binary" needs one label for each example, out of two classes.'
    elif average == "samples" and metric.layout == "single":
        cause = '"samples" needs several labels for each example.'
    else:
        return
    raise InputError(cause, place="average", fix='use "micro", "macro", "weighted", or None for each class.')


def _weights(sample_weight: Any, size: int) -> Floats:
    if sample_weight is None:
        return np.ones(size)
    weights = np.array(aligned(as_python(sample_weight), "sample_weight", size), dtype=np.float64)
    if weights.ndim != 1 or not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        fix = "give a number from 0 for each example, not all 0."
        raise InputError("these are not weights.", place="sample_weight", fix=fix)
    return weights


def _values(score: Score, average: str | None, weights: Floats) -> Floats:
    """Unlike a resample, scikit-learn keeps a class whose examples all have weight 0."""
    metric: Any = score.metric
    undefined = float(metric.zero_division)
    if average == "samples":
        own = np.nan_to_num(score.example_values, nan=undefined)[None]
        return mean_over(own, np.ones_like(own, np.bool_), weights[None])
    codes = {label: code for code, label in enumerate(metric.classes)}
    chosen = [codes[label] for label in ([metric.positive] if average == "binary" else metric.labels or codes)]
    matrix = by_class(score.statistics.rows.values, len(codes), Units(score.n))
    totals = ClassTotals(*(each[:, chosen] for each in ClassTotals.of(weights[None] @ matrix)))
    if average == "micro":
        totals = ClassTotals(*(each.sum(axis=1, keepdims=True) for each in totals))
    scores = totals.scores(undefined=undefined)[metric.name]
    if average is None:
        return np.asarray(scores[0])
    return mean_over(scores, np.ones_like(scores, np.bool_), totals.support if average == "weighted" else None)
