"""One vector for a text, pooled as the files that sentence-transformers keeps beside a model say."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.data.json_text import load_json
from textgauge.errors import ModelError, import_extra
from textgauge.models.local.batches import Batcher, stages
from textgauge.models.local.checkpoints import Checkpoint, model_file
from textgauge.models.local.encoder import Encoder
from textgauge.models.local.loading import import_torch
from textgauge.models.local.pieces import EncoderPieces

_TOKENS_AT_ONCE = 1 << 16  # whose vectors wait to be pooled


def _weighted_mean(vectors: Floats) -> Floats:
    mean: Floats = np.average(vectors, axis=0, weights=np.arange(1, len(vectors) + 1))
    return mean


# By the key that turns each on in older files, in the order in which several are joined.
_POOLINGS: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "cls": ("cls_token", lambda vectors: vectors[0]),
    "max": ("max_tokens", lambda vectors: vectors.max(axis=0)),
    "mean": ("mean_tokens", lambda vectors: vectors.mean(axis=0)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda vectors: vectors.sum(axis=0) / len(vectors) ** 0.5),
    "weightedmean": ("weightedmean_tokens", _weighted_mean),
    "lasttoken": ("lasttoken", lambda vectors: vectors[-1]),
}
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "Identity": np.asarray,
    "Tanh": np.tanh,
    "ReLU": lambda values: np.maximum(values, 0),
}


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


@dataclass(frozen=True)
class Recipe:
    """How a model's token vectors become a text's."""

    poolings: tuple[str, ...]
    layers: tuple[Callable[[Floats], Floats], ...]  # after the pooling
    limit: int | None  # of tokens that it was trained to read at once
    lowercase: bool
    prompt: str


@lru_cache(maxsize=4)
def recipe_of(checkpoint: Checkpoint) -> Recipe:
    """A plain model gets the mean of its tokens, or its last token if it reads only forwards."""
    is_causal = any(name.endswith("ForCausalLM") for name in checkpoint.config.get("architectures") or ())
    poolings, layers = ["lasttoken" if is_causal else "mean"], list[Callable[[Floats], Floats]]()
    modules = _settings(checkpoint, "modules.json")
    own = _settings(checkpoint, "sentence_bert_config.json") if modules else {}
    general = _settings(checkpoint, "config_sentence_transformers.json") if modules else {}
    prompt = (general.get("prompts") or {}).get(general.get("default_prompt_name", "")) or ""
    for module in modules:
        kind, folder = module["type"].rpartition(".")[2], module["path"]
        if kind == "Pooling":
            poolings = _poolings(checkpoint, _settings(checkpoint, f"{folder}/config.json"), bool(prompt))
        elif kind == "Dense":
            layers.append(_dense(checkpoint, folder))
        elif kind == "Normalize":
            layers.append(unit_length)
        elif kind != "Transformer" or folder:
            raise _unsupported(checkpoint, f"a module {kind}")
    return Recipe(tuple(poolings), tuple(layers), own.get("max_seq_length"), bool(own.get("do_lower_case")), prompt)


def _settings(checkpoint: Checkpoint, name: str) -> Any:
    return {} if (path := model_file(checkpoint, name)) is None else load_json(path.read_bytes(), str(path))


def _unsupported(checkpoint: Checkpoint, what: str) -> ModelError:
    fix = "choose another model, or compute the cosines with sentence-transformers and score them with `mean`."
    return ModelError(f"it has {what}, which is not supported.", place=checkpoint.place, fix=fix)


def _poolings(checkpoint: Checkpoint, config: Mapping[str, Any], has_prompt: bool) -> list[str]:
    named = config.get("pooling_mode") or [
        mode for mode, (key, _) in _POOLINGS.items() if config.get(f"pooling_mode_{key}")
    ]
    poolings = [named] if isinstance(named, str) else list(named)
    if not poolings or not _POOLINGS.keys() >= set(poolings):
        raise _unsupported(checkpoint, "an unknown pooling")
    if has_prompt and config.get("include_prompt") is False:
        raise _unsupported(checkpoint, "a pooling that leaves out its prompt")
    return poolings


def _dense(checkpoint: Checkpoint, folder: str) -> Callable[[Floats], Floats]:
    config = _settings(checkpoint, f"{folder}/config.json")
    activation = _ACTIVATIONS.get(config.get("activation_function", "").rpartition(".")[2])
    if path := model_file(checkpoint, f"{folder}/model.safetensors"):
        tensors = import_extra("safetensors.torch", "neural", "a local model").load_file(path)
    elif path := model_file(checkpoint, f"{folder}/pytorch_model.bin"):
        tensors = import_torch().load(path, map_location="cpu", weights_only=True)
    if path is None or activation is None or config.get("use_residual"):
        raise _unsupported(checkpoint, "an unusual dense layer")
    weight = tensors["linear.weight"].double().numpy()
    bias = tensors["linear.bias"].double().numpy() if "linear.bias" in tensors else 0
    return lambda vectors: activation(vectors @ weight.T + bias)


class SentencePieces(EncoderPieces):
    """Tokenises as sentence-transformers does."""

    def __init__(self, checkpoint: Checkpoint, trust_remote_code: bool, truncate: bool) -> None:
        super().__init__(checkpoint, trust_remote_code, truncate)
        self.recipe = recipe_of(checkpoint)
        self.limit = min(self.limit, self.recipe.limit or self.limit)

    def _prepared(self, text: str) -> str:
        return (self.recipe.prompt + text).lower() if self.recipe.lowercase else self.recipe.prompt + text


def embed(
    texts: Sequence[Array], pieces: SentencePieces, encoder: Encoder, batcher: Batcher, report: Callable[[float], None]
) -> Floats:
    """A vector of unit length for each text's ids. A long text's windows are pooled each, and averaged by length."""
    windows = [(text, window) for text, ids in enumerate(texts) for window in pieces.windows(ids)]
    windows.sort(key=lambda entry: -len(entry[1].ids))  # so that every round has little padding
    poolings = [_POOLINGS[name][1] for name in pieces.recipe.poolings]
    pooled = np.zeros((len(texts), encoder.width * len(poolings)))
    rounds = list(_rounds([len(window.ids) for _, window in windows]))
    sizes = [sum(len(window.ids) for _, window in windows[part]) for part in rounds]
    for part, progress in zip(rounds, stages(sizes, report), strict=True):
        encoded = encoder.encode([window.ids for _, window in windows[part]], [encoder.depth], batcher, progress)
        for (text, window), vectors in zip(windows[part], encoded, strict=True):
            share = len(window.ids[window.kept]) / len(texts[text])
            pooled[text] += share * np.concatenate([pool(vectors[0].numpy()) for pool in poolings])
    for layer in pieces.recipe.layers:
        pooled = layer(pooled)
    return unit_length(pooled)


def _rounds(lengths: Sequence[int]) -> Iterator[slice]:
    start = 0
    while start < len(lengths):
        stop = start + max(_TOKENS_AT_ONCE // lengths[start], 1)
        yield slice(start, stop)
        start = stop


sentence_pieces = lru_cache(maxsize=4)(SentencePieces)
