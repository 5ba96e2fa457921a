"""A vector for each token of a text, from chosen layers of an encoder."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.models.local.batches import Batcher, padded
from textgauge.models.local.checkpoints import Checkpoint
from textgauge.models.local.fast_layers import speed_up
from textgauge.models.local.loading import Dtype, import_torch, load_model
from textgauge.models.local.pieces import Window

# Other models normalise after their last layer, so their layer 5 depends on whether layer 6 was loaded.
_NOTHING_AFTER_THE_LAYERS = ("bert", "camembert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")
SAME_DIRECTION = 1 - 1e-12
_TILE = 2048  # tokens of each text


def layer_count(checkpoint: Checkpoint) -> int | None:
    keys = ("encoder_layers", "num_hidden_layers", "n_layers", "n_layer", "num_layers")
    return next((count for key in keys if isinstance(count := checkpoint.config.get(key), int)), None)


def serves_several_layers(checkpoint: Checkpoint) -> bool:
    """Whether one pass gives every earlier layer just as a model cut off there would."""
    return checkpoint.config.get("model_type") in _NOTHING_AFTER_THE_LAYERS


class Encoder:
    """A model's first `depth` layers."""

    def __init__(self, checkpoint: Checkpoint, depth: int, device: str, dtype: Dtype, trust_remote_code: bool) -> None:
        self.depth = depth
        self.device = device
        self.model = load_model(
            checkpoint, "encoder", device=device, dtype=dtype, trust_remote_code=trust_remote_code, layers=depth
        )
        self.width: int = self.model.config.hidden_size
        speed_up(self.model)

    def encode(
        self, sequences: Sequence[Array], layers: Sequence[int], batcher: Batcher, report: Callable[[float], None]
    ) -> list[Any]:
        """For each sequence of ids, a float32 tensor of shape (layers, tokens, width), in main memory."""
        torch = import_torch()

        def compute(batch: list[int]) -> list[Any]:
            chosen = [sequences[index] for index in batch]
            ids, mask = padded(chosen, self.model.config.pad_token_id or 0, self.device)
            output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=min(layers) < self.depth)
            states = [output[0] if layer == self.depth else output.hidden_states[layer] for layer in layers]
            vectors = torch.stack(states).to("cpu", torch.float32)
            # Copies, so that a text that is kept does not keep its whole batch.
            return [vectors[:, row, : len(sequence)].clone() for row, sequence in enumerate(chosen)]

        return batcher.run([len(sequence) for sequence in sequences], compute, report)


def stitched(vectors: Sequence[Any], windows: Sequence[Window]) -> Any:
    """A text's vectors, from those of its windows."""
    if len(windows) == 1:
        return vectors[0]
    return import_torch().cat([part[:, window.kept] for part, window in zip(vectors, windows, strict=True)], dim=1)


class Cosines:
    """Of each token of one text with each of another. The vectors have the shape (1, tokens, width)."""

    def __init__(self, ours: Any, theirs: Any) -> None:
        self._ours, self._theirs = ours, theirs

    @cached_property
    def matrix(self) -> Floats:
        return _cosines(self._ours, self._theirs)

    @cached_property
    def best(self) -> tuple[Floats, Floats]:
        """The highest cosine of each of our tokens, and of each of theirs. Long texts never need the whole matrix."""
        height, width = self._ours.shape[1], self._theirs.shape[1]
        if max(height, width) <= _TILE:
            return self.matrix.max(axis=1), self.matrix.max(axis=0)
        ours, theirs = np.full(height, -np.inf), np.full(width, -np.inf)
        for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
            rows, columns = slice(top, top + _TILE), slice(left, left + _TILE)
            tile = _cosines(self._ours[:, rows], self._theirs[:, columns])
            ours[rows] = np.maximum(ours[rows], tile.max(axis=1))
            theirs[columns] = np.maximum(theirs[columns], tile.max(axis=0))
        return ours, theirs

    @property
    def are_finite(self) -> bool:
        return bool(np.isfinite(self.best[0]).all())  # a NaN anywhere in a row is its maximum


def _cosines(ours: Any, theirs: Any) -> Floats:
    """In float64, so that equal vectors give just 1."""
    normalize = import_torch().nn.functional.normalize
    result: Floats = (normalize(ours.double(), dim=-1) @ normalize(theirs.double(), dim=-1).mT).numpy()[0]
    result[result > SAME_DIRECTION] = 1
    return result


# The latest models stay loaded, so that chunks and repeated calls do not load them again.
load_encoder = lru_cache(maxsize=2)(Encoder)
