"""Whether a premise entails or contradicts a hypothesis, by a model trained for natural language inference."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.errors import InputError, ModelError
from textgauge.models.local import deberta
from textgauge.models.local.batches import ONE_AT_A_TIME, Batcher, padded
from textgauge.models.local.checkpoints import Checkpoint
from textgauge.models.local.fast_layers import speed_up
from textgauge.models.local.loading import Dtype, load_model
from textgauge.models.local.pieces import context_length, encodable, plain_pieces

_USUAL_LIMIT = 512  # for a model that states none
_ENTAILS = ("entailment", "entailed", "entails", "supports", "supported", "consistent")
_CONTRADICTS = ("contradiction", "contradicted", "contradicts", "refutes", "refuted")


class Labels(NamedTuple):
    """Which of a model's outputs mean what. Models order them differently."""

    entailment: int
    contradiction: int | None  # a model with two labels cannot tell contradiction from silence


def labels_of(checkpoint: Checkpoint) -> Labels:
    names = {str(name).lower(): int(index) for index, name in (checkpoint.config.get("id2label") or {}).items()}
    entailment = next((names[name] for name in _ENTAILS if name in names), None)
    if entailment is None or len(names) < 2:
        found = f"its labels are {', '.join(list(names)[:5])}" if names else "it has no labels"
        raise InputError(
            f"this is not an entailment model: {found}.",
            place=checkpoint.place,
            fix='use a model whose config.json has "entailment" under id2label, such as facebook/bart-large-mnli.',
        )
    return Labels(entailment, next((names[name] for name in _CONTRADICTS if name in names), None))


class Entailment:
    """A sequence classifier with its tokeniser."""

    def __init__(self, checkpoint: Checkpoint, device: str, dtype: Dtype, trust_remote_code: bool) -> None:
        self.labels = labels_of(checkpoint)
        self.device = device
        self._place = checkpoint.place
        self.pieces = plain_pieces(checkpoint, trust_remote_code)
        tokenizer = self.pieces.tokenizer
        limit = min(tokenizer.model_max_length, context_length(checkpoint) or _USUAL_LIMIT)
        self._room: int = limit - tokenizer.num_special_tokens_to_add(pair=True)  # tokens, for the two texts together
        self.model = load_model(
            checkpoint, "classifier", device=device, dtype=dtype, trust_remote_code=trust_remote_code
        )
        speed_up(self.model)
        self._fast = deberta.Deberta(self.model) if deberta.suits(self.model) else None

    def probabilities(
        self, pairs: Sequence[tuple[str, str]], batcher: Batcher, report: Callable[[float], None]
    ) -> Floats:
        """For each premise and hypothesis, a row: entailment, contradiction. Equal pairs are run once.

        Nothing is truncated. Where a pair is too long, some piece of the premise must entail each of the hypothesis.
        """
        cut = [self._in_pieces(*pair) for pair in pairs]
        distinct = list(dict.fromkeys(pair for parts in cut for part in parts for pair in part))
        known = dict(zip(distinct, self._run(distinct, batcher, report) if distinct else (), strict=True))
        rows = np.zeros((len(pairs), 2))
        for row, parts in zip(rows, cut, strict=True):
            best = np.array([np.max([known[pair] for pair in part], axis=0) for part in parts])
            row[:] = best[:, 0].min(), best[:, 1].max()
        return rows

    def _length(self, text: str) -> int:
        return len(self.pieces.ids([text], split_special_tokens=True)[0])

    def _in_pieces(self, premise: str, hypothesis: str) -> list[list[tuple[str, str]]]:
        """For each piece of the hypothesis, its pairs with the pieces of the premise."""
        if self._length(premise) + self._length(hypothesis) <= self._room:
            return [[(premise, hypothesis)]]
        return [
            [(piece, part) for piece in self._halved(premise, self._room - self._length(part))]
            for part in self._halved(hypothesis, self._room // 2)
        ]

    def _halved(self, text: str, room: int) -> list[str]:
        """Overlapping pieces of at most `room` tokens."""
        if len(text) < 2 or self._length(text) <= room:
            return [text]
        middle, overlap = len(text) // 2, len(text) // 8
        end, start = text.rfind(" ", middle, middle + overlap), text.find(" ", middle - overlap, middle)
        first, second = text[: end if end > 0 else middle + overlap], text[start if start > 0 else middle - overlap :]
        return [*self._halved(first, room), *self._halved(second, room)]

    def _run(self, pairs: Sequence[tuple[str, str]], batcher: Batcher, report: Callable[[float], None]) -> Floats:
        tokenizer = self.pieces.tokenizer
        premises, hypotheses = ([encodable(text) for text in side] for side in zip(*pairs, strict=True))
        with ONE_AT_A_TIME:  # text that spells a special token stays text
            encoded = tokenizer(
                premises, hypotheses, return_attention_mask=False, split_special_tokens=True, verbose=False
            )
        sequences: list[Array] = [np.array(ids, np.int32) for ids in encoded["input_ids"]]

        def compute(batch: list[int]) -> list[Floats]:
            ids, mask = padded([sequences[index] for index in batch], tokenizer.pad_token_id or 0, self.device)
            inputs = {"input_ids": ids, "attention_mask": mask}
            if "token_type_ids" in encoded:
                types = [np.array(encoded["token_type_ids"][index]) for index in batch]
                inputs["token_type_ids"], _ = padded(types, 0, self.device)
            logits = self._fast.logits(**inputs) if self._fast else self.model(**inputs).logits
            return list(logits.to("cpu").double().softmax(-1).numpy())

        lengths = [len(ids) for ids in sequences]
        rows = np.array(batcher.run(lengths, compute, report, padding_is_free=self._fast is not None))
        if not np.isfinite(rows).all():
            raise ModelError("it gave numbers that are not finite.", place=self._place, fix="use dtype=float32.")
        contradiction = np.zeros(len(rows)) if self.labels.contradiction is None else rows[:, self.labels.contradiction]
        return np.column_stack([rows[:, self.labels.entailment], contradiction])


# The latest model stays loaded, so that chunks and repeated calls do not load it again.
load_entailment = lru_cache(maxsize=1)(Entailment)
