"""`compute_metrics` for a Hugging Face Trainer, which hands over token ids or logits, and labels with -100."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, NoReturn

import numpy as np

from textgauge.arrays import Array, Floats, Mask
from textgauge.compat.bridge import ArgumentError, quiet_scores, warn_of
from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
from textgauge.core.score import Score
from textgauge.errors import InputError, shown, warn
from textgauge.scoring.scores import resolve

Specs = str | Metric | Iterable[str | Metric] | Mapping[str, str | Metric]

_WITHOUT_TEXT = ("label", "choice", "probabilities", "tags", "entities", "logprobs")
_UNSUPPORTED = ("collection", "ranking", "tool_calls")

IGNORED = -100

Columns = tuple[list[Any], list[Any] | None]  # predictions and references

_ENOUGH_TOKENS = 20  # to tell how predictions line up with labels


def compute_metrics(
    specs: Specs,
    tokenizer: Any = None,
    *,
    id2label: Mapping[int, str] | Sequence[str] | None = None,
    causal: bool = False,
) -> "ComputeMetrics":
    """A Trainer's `compute_metrics`. Its result has a float for each metric.

    Args:
        specs: A spec, a list of them, or a mapping from your own names to specs.
        tokenizer: What turns ids into text, for metrics of text.
        id2label: What turns ids into classes or tags.
        causal: Whether the prediction at each position is for the next label.

    >>> compute_metrics(["accuracy"])(([[0.1, 0.9], [0.8, 0.2], [0.3, 0.7], [0.6, 0.4]], [1, 0, 0, 0]))
    {'accuracy': 0.75}
    """
    metrics = {key: registry.metric(spec) for key, spec in specs.items()} if isinstance(specs, Mapping) else {}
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


def as_array(value: Any, name: str) -> Array:
    """Of a model's several outputs, the first is the logits. A tensor may be on any device."""
    if isinstance(value, tuple) and value and hasattr(value[0], "shape"):
        value = value[0]
    if hasattr(value, "detach"):
        value = (value.float() if value.is_floating_point() else value).detach().cpu().numpy()
    if isinstance(value, list) and all(isinstance(row, list | np.ndarray) for row in value):
        width = max(map(len, value), default=0)
        value = [row if len(row) == width else [*row, *[IGNORED] * (width - len(row))] for row in value]
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        fix = "give an array with a row for each example, as a Trainer does with eval_do_concat_batches=True."
        raise InputError("this is not an array of numbers.", place=name, fix=fix)
    if array.dtype.kind == "f" and not array.max() < np.inf:
        fix = "the model has diverged or overflowed; try a lower learning rate, or a wider type than float16."
        raise InputError("some are NaN or infinite.", place=name, fix=fix)
    return array


@dataclass(frozen=True)
class Outputs:
    predictions: Array
    given_labels: Array | None
    tokenizer: Any
    id2label: Mapping[int, str] | None
    causal: bool

    def columns(self, kind: str) -> Columns:
        """For a metric whose input is of this kind."""
        if kind in ("tags", "entities"):
            return self._tags()
        if kind == "probabilities":
            return self._probabilities()
        if kind == "logprobs":
            return self._logprobs(), None
        if kind in ("label", "choice") and (self.tokenizer is None or self.id2label or not self._are_sequences):
            return self._classes()
        return self._texts

    @property
    def labels(self) -> Array:
        if self.given_labels is None:
            fix = "give the evaluation set a column of labels, and name it in label_names if the model does not."
            raise InputError("there are none.", place="label_ids", fix=fix)
        return self.given_labels

    @property
    def _are_sequences(self) -> bool:
        """Whether an example has a label for each token, not one for each class or a single one."""
        per_class = self.predictions.shape == self.labels.shape and (self._floats or self.labels.dtype.kind == "f")
        return self.labels.ndim == 2 and self.labels.shape[1] > 1 and not per_class

    @property
    def _floats(self) -> bool:
        return self.predictions.dtype.kind == "f"

    def _refuse_shapes(self, fix: str) -> NoReturn:
        cause = f"the shape {self.predictions.shape} does not fit labels of shape {self.labels.shape}."
        raise InputError(cause, place="predictions", fix=fix)

    # A prediction for each label.

    def _aligned(self, per_token: Array) -> tuple[Array, Array, Mask]:
        """The predictions, the labels that they are for, and which of those count."""
        labels = self.labels
        if per_token.shape[:2] != labels.shape:
            self._refuse_shapes("give a prediction for each label; generated ids need a text metric, without causal.")
        if self.causal:
            per_token, labels = per_token[:, :-1], labels[:, 1:]
        return per_token, labels, labels != IGNORED

    @cached_property
    def _per_token(self) -> tuple[list[list[int]], list[list[int]]]:
        ids = self.predictions.argmax(axis=-1) if self.predictions.ndim == 3 else self.predictions
        ours, theirs, kept = self._aligned(ids)
        if not self.causal and self.id2label is None and _run_ahead(ours, theirs):
            warn(["each prediction fits the next label far better than its own. For a causal LM, pass causal=True."])
        return _rows(ours, kept), _rows(theirs, kept)

    def _named(self, ids: list[int]) -> list[Any]:
        if self.id2label is None:
            return ids
        if unknown := set(ids) - self.id2label.keys():
            raise InputError(f"it lacks {min(unknown)}.", place="id2label", fix="give the model's config.id2label.")
        return list(map(self.id2label.__getitem__, ids))

    def _tags(self) -> Columns:
        ours, theirs = (list(map(self._named, side)) for side in self._per_token)
        return ours, theirs

    def _classes(self) -> Columns:
        if self._are_sequences:
            ours, theirs = ([value for row in side for value in row] for side in self._per_token)
        elif self.labels.size > len(self.labels):  # multi-label
            return (self.predictions > 0).astype(int).tolist(), self.labels.tolist()
        else:
            scores, theirs = self._single()
            if scores.shape[1] > 1:
                chosen = scores.argmax(axis=1)
            else:
                chosen = scores[:, 0] > 0 if self._floats else scores[:, 0]
            ours = chosen.astype(int).tolist()
        return self._named(ours), self._named(theirs)

    def _single(self) -> tuple[Array, list[int]]:
        """For one label an example: a row of logits or one id each, and the labels."""
        labels = self.labels.ravel()
        if self.predictions.ndim > 2 or len(labels) != len(self.predictions):
            self._refuse_shapes("give a row of logits and one label for each example.")
        if (labels != np.floor(labels)).any():
            raise InputError("these are not classes.", place="label_ids", fix="regression has no metric here.")
        kept = labels != IGNORED
        return self.predictions.reshape(len(labels), -1)[kept], labels[kept].astype(int).tolist()

    def _probabilities(self) -> Columns:
        logits, labels = self._single()
        if not self._floats:
            self._refuse_ids()
        if logits.shape[1] == 1:
            logits = np.column_stack([np.zeros(len(logits)), logits])
        rows = np.exp(_log_softmax(logits)).tolist()
        names = self._named(list(range(logits.shape[1])))
        return [dict(zip(names, row, strict=True)) for row in rows], self._named(labels)

    def _logprobs(self) -> list[Any]:
        if self.predictions.ndim != 3:
            self._refuse_ids()
        _ = self._per_token  # for its warning
        return [
            {"logprobs": _log_softmax(logits[kept])[np.arange(kept.sum()), labels[kept]].tolist()}
            for logits, labels, kept in zip(*self._aligned(self.predictions), strict=True)
        ]

    def _refuse_ids(self) -> NoReturn:
        fix = "evaluate without predict_with_generate or preprocess_logits_for_metrics."
        raise InputError("these are ids, but a metric needs the logits.", place="predictions", fix=fix)

    # Text.

    @cached_property
    def _texts(self) -> Columns:
        if self.predictions.ndim == 3 or self.causal:
            ours, theirs = self._per_token
            warn(["each token was predicted from the right ones, so the text is not what would be generated."])
            return self._decoded(ours), self._decoded(theirs)
        references = None if self.given_labels is None else self.decode(self.labels, "label_ids")
        return self.decode(self.predictions, "predictions"), references

    def decode(self, ids: Array, name: str) -> list[str]:
        if ids.ndim != 2 or (ids != np.floor(ids)).any() or ((ids < 0) & (ids != IGNORED)).any():
            fix = "a text metric needs a row of ids for each example; see predict_with_generate."
            raise InputError(f"these are not token ids (shape {ids.shape}).", place=name, fix=fix)
        return self._decoded(_rows(ids, ids != IGNORED))

    def _decoded(self, rows: list[list[int]]) -> list[str]:
        return [text.strip() for text in self.tokenizer.batch_decode(rows, skip_special_tokens=True)]


def _rows(ids: Array, kept: Mask) -> list[list[int]]:
    return [row[mask].astype(int).tolist() for row, mask in zip(ids, kept, strict=True)]


def _log_softmax(logits: Array) -> Floats:
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _run_ahead(ids: Array, labels: Array) -> bool:
    """Whether the predictions are for the next position, as a causal model's are."""
    kept = labels != IGNORED
    own, following = (ids == labels)[kept].sum(), (ids[:, :-1] == labels[:, 1:])[kept[:, 1:]].sum()
    return bool(kept.sum() >= _ENOUGH_TOKENS and following > 3 * own + 2)
