"""evaluate's metrics of labels and probabilities, which take scikit-learn's arguments."""

from contextlib import suppress
from functools import partial
from itertools import combinations, repeat
from typing import Any

import numpy as np

from textgauge.arrays import Array, Floats, ratio
from textgauge.compat.bridge import ArgumentError, as_python, python_column, quiet_scores
from textgauge.core import registry
from textgauge.core.columns import aligned
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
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
    warn(warning for warning in score.warnings if sample_weight is None or warning not in score.cautions)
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
    messages = [warning for warning in score.warnings if zero_division == "warn" or "0/0" not in warning]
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
    totals = ClassTotals(*(counts[:, chosen] for counts in ClassTotals.of(weights[None] @ matrix)))
    if average == "micro":
        totals = ClassTotals(*(counts.sum(axis=1, keepdims=True) for counts in totals))
    scores = totals.scores(undefined=undefined)[metric.name]
    if average is None:
        return np.asarray(scores[0])
    return mean_over(scores, np.ones_like(scores, np.bool_), totals.support if average == "weighted" else None)


def _weighted(metric: Metric, examples: Examples, sample_weight: Any) -> float:
    """The score under these weights, or NaN where it is undefined."""
    (score,) = quiet_scores([metric], examples)
    warn(warning for warning in score.warnings if sample_weight is None or warning not in score.cautions)
    weigh = score.metric.weigher(score.statistics.rows.values, Units(score.n))
    return float(score.metric.value_of(weigh(_weights(sample_weight, score.n)[None]))[0])


def _label_columns(predictions: list[Any], references: list[Any]) -> list[Examples]:
    """Multi-label rows as the examples of each label."""
    sizes = {len(row) if isinstance(row, list) else 0 for row in (*predictions, *references)}
    if len(sizes) > 1 or 0 in sizes:
        raise InputError(
            "the rows are not lists of one length.", place="references", fix="give a value for each label."
        )
    columns = (map(list, zip(*side, strict=True)) for side in (predictions, references))
    return list(map(Examples, *columns))


def matthews_correlation(
    predictions: list[Any], references: list[Any], *, average: str | None = None, sample_weight: Any = None
) -> dict[str, Any]:
    if average not in (None, "macro"):
        raise ArgumentError(f"{shown(average)} is not an average.", place="average", fix='give "macro" or None.')
    is_multilabel = isinstance(references[0], list)
    labels = _label_columns(predictions, references) if is_multilabel else [Examples(predictions, references)]
    values = np.nan_to_num([_weighted(registry.metric("mcc"), examples, sample_weight) for examples in labels])
    return {"matthews_correlation": values.tolist() if is_multilabel and not average else float(values.mean())}


def brier_score(
    predictions: list[Any], references: list[Any], *, sample_weight: Any = None, pos_label: Any = 1
) -> dict[str, Any]:
    is_positive = [int(label == as_python(pos_label)) for label in references]
    if len(set(references) | {as_python(pos_label)}) > 2:
        cause = f"the references have two classes or more beside {shown(pos_label)}."
        raise InputError(cause, place="pos_label", fix="name one of two classes.")
    metric = registry.metric("brier", positive=1)
    return {"brier_score": _weighted(metric, Examples(predictions, is_positive), sample_weight)}


def roc_auc(
    prediction_scores: list[Any],
    references: list[Any],
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> dict[str, Any]:
    def area(scores: Any, is_positive: Any, weights: Any) -> float:
        """Only their order counts, so the scores may be logits."""
        _, ranks = np.unique(scores, return_inverse=True)
        examples = Examples(((ranks + 1) / (ranks.max() + 2)).tolist(), np.asarray(is_positive, int).tolist())
        return _weighted(registry.metric("roc_auc", positive=1), examples, weights)

    if max_fpr not in (None, 1):
        raise ArgumentError("a partial area is not supported.", place="max_fpr", fix="leave it out.")
    if average not in _AVERAGES[1:]:
        raise ArgumentError(
            f"{shown(average)} is not an average.", place="average", fix=f"choose from {_AVERAGES[1:]}."
        )
    scores, weights = _finite(prediction_scores), _weights(sample_weight, len(references))
    truth = _indicators(scores, references, multi_class, labels)
    if scores.ndim == 1:
        return {"roc_auc": area(scores, truth, weights)}
    if average == "micro":
        return {"roc_auc": area(scores.ravel(), truth.ravel(), np.repeat(weights, scores.shape[1]))}
    if average == "samples":
        return {"roc_auc": float(np.average(list(map(area, scores, truth, repeat(None))), weights=weights))}
    if multi_class == "ovo" and not isinstance(references[0], list):
        if sample_weight is not None or average is None:
            raise ArgumentError('"ovo" takes an average, and no weights.', place="multi_class", fix='use "ovr".')
        pairs = [(a, b, truth[:, a] | truth[:, b]) for a, b in combinations(range(scores.shape[1]), 2)]
        areas = [sum(area(scores[rows, k], truth[rows, k], None) for k in (a, b)) / 2 for a, b, rows in pairs]
        support = np.array([rows.sum() for _, _, rows in pairs])
    else:
        areas, support = list(map(area, scores.T, truth.T, repeat(weights))), weights @ truth
    if average is None:
        return {"roc_auc": np.array(areas)}
    return {"roc_auc": float(np.average(areas, weights=support if average == "weighted" else None))}


def _finite(prediction_scores: list[Any]) -> Floats:
    with suppress(TypeError, ValueError):
        scores = np.array(prediction_scores, dtype=np.float64)
        if scores.ndim <= 2 and np.isfinite(scores).all():
            return scores
    fix = "give each example a number, or a number for each class."
    raise InputError("these are not finite numbers in rows of one length.", place="prediction_scores", fix=fix)


def _indicators(scores: Floats, references: list[Any], multi_class: str, labels: Any) -> Array:
    """Whether each score is for a class that its example has."""
    if isinstance(references[0], list):
        _label_columns(scores.tolist(), references)
        return np.array(references, dtype=np.bool_)
    classes = sorted(set(references)) if labels is None else python_column(labels, "labels")
    if scores.ndim == 1 and len(classes) <= 2:
        return np.array([reference == classes[-1] for reference in references])
    if multi_class not in ("ovr", "ovo"):
        raise ArgumentError("there are several classes.", place="multi_class", fix='give "ovr" or "ovo".')
    if scores.shape[1:] != (len(classes),) or not set(references) <= set(classes):
        fix = "give a score for each class, and name the classes in labels."
        raise InputError(f"they do not fit the classes {shown(classes)}.", place="prediction_scores", fix=fix)
    return np.array([[reference == label for label in classes] for reference in references])


def confusion_matrix(
    predictions: list[Any],
    references: list[Any],
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> dict[str, Any]:
    axes = {"true": 1, "pred": 0, "all": None}
    if normalize is not None and normalize not in axes:
        raise ArgumentError(f"it cannot be {shown(normalize)}.", place="normalize", fix=f"choose from {list(axes)}.")
    classes = sorted({*predictions, *references}) if labels is None else python_column(labels, "labels")
    codes = {label: code for code, label in enumerate(classes)}
    matrix = np.zeros((len(codes) + 1,) * 2)  # the last row and column take what `labels` leaves out
    cells = tuple([codes.get(label, -1) for label in side] for side in (references, predictions))
    np.add.at(matrix, cells, _weights(sample_weight, len(references)))
    matrix = matrix[:-1, :-1]
    if normalize:
        return {"confusion_matrix": ratio(matrix, matrix.sum(axis=axes[normalize], keepdims=True), 0)}
    return {"confusion_matrix": matrix.astype(np.int64) if sample_weight is None else matrix}
