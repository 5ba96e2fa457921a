"""What a Trainer hands over (token ids or logits, and labels with -100), as the examples that each metric reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from textgauge.arrays import Array, Floats, Mask
from textgauge.errors import InputError, warn

IGNORED = -100

Columns = tuple[list[Any], list[Any] | None]  # predictions and references

_ENOUGH_TOKENS = 20  # to tell how predictions line up with labels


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
            ours, theirs = ([each for row in side for each in row] for side in self._per_token)
        elif self.labels.size > len(self.labels):  # multi-label
            return (self.predictions > 0).astype(int).tolist(), self.labels.tolist()
        else:
            scores, theirs = self._single()
            chosen = (
                scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0] > 0 if self._floats else scores[:, 0]
            )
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
