"""A DeBERTa classifier's own arithmetic, without the work that cannot change its logits.

transformers projects all 512 relative positions anew in each layer of each call, multiplies every token with all of
them, and runs the last layer on every token although the classifier reads only the first.
"""

import math
from typing import Any

from textgauge.models.local.loading import import_torch


def suits(model: Any) -> bool:
    """Whether this is built as DeBERTa v3 is. Other variants run as transformers runs them."""
    config = model.config
    return (
        type(model).__name__ == "DebertaV2ForSequenceClassification"
        and type(model).__module__.startswith("transformers.models.")
        and bool(getattr(config, "relative_attention", False) and getattr(config, "share_att_key", False))
        and sorted(config.pos_att_type or ()) == ["c2p", "p2c"]
        and not getattr(config, "conv_kernel_size", 0)
    )


class Deberta:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._encoder = model.deberta.encoder
        self._heads: int = model.config.num_attention_heads
        positions = self._encoder.get_rel_embedding()[None]
        attentions = [layer.attention.self for layer in self._encoder.layer]
        self._position_keys = [self._by_head(attention.key_proj(positions)) for attention in attentions]
        self._position_queries = [self._by_head(attention.query_proj(positions)) for attention in attentions]
        self._span: int = attentions[0].pos_ebd_size

    def _by_head(self, values: Any) -> Any:
        """(batch, tokens, width) as (batch, heads, tokens, width of a head)."""
        return values.unflatten(-1, (self._heads, -1)).transpose(1, 2)

    def logits(self, input_ids: Any, attention_mask: Any, token_type_ids: Any = None) -> Any:
        torch = import_torch()
        states = self._model.deberta.embeddings(input_ids=input_ids, token_type_ids=token_type_ids, mask=attention_mask)
        distances = (self._encoder.get_rel_pos(states)[0] + self._span).clamp(0, 2 * self._span - 1)
        padding = torch.zeros_like(attention_mask, dtype=states.dtype).masked_fill(attention_mask == 0, -math.inf)
        for depth, layer in enumerate(self._encoder.layer):
            wanted = states[:, :1] if layer is self._encoder.layer[-1] else states
            attended = self._attend(depth, wanted, states, distances[: wanted.shape[1]], padding[:, None, None])
            attended = layer.attention.output(attended, wanted)
            states = layer.output(layer.intermediate(attended), attended)
        return self._model.classifier(self._model.pooler(states))

    def _attend(self, depth: int, wanted: Any, states: Any, distances: Any, padding: Any) -> Any:
        """What the tokens in `wanted` read from all of `states`."""
        attention = self._encoder.layer[depth].attention.self
        queries = self._by_head(attention.query_proj(wanted))
        keys, values = self._by_head(attention.key_proj(states)), self._by_head(attention.value_proj(states))
        in_use = slice(int(distances.min()), int(distances.max()) + 1)
        index = (distances - in_use.start).expand(*queries.shape[:2], -1, -1)
        bias = (queries @ self._position_keys[depth][:, :, in_use].mT).gather(-1, index)
        bias += (keys @ self._position_queries[depth][:, :, in_use].mT).gather(-1, index.mT).mT
        scale = 1 / math.sqrt(3 * queries.shape[-1])  # three terms are added: content, and position both ways
        attend = import_torch().nn.functional.scaled_dot_product_attention
        read = attend(queries, keys, values, attn_mask=bias.mul_(scale).add_(padding), scale=scale)
        return read.transpose(1, 2).flatten(2)
