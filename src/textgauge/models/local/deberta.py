"""A DeBERTa classifier's own arithmetic, without the work that cannot change its logits.

transformers projects all 512 relative positions anew in each layer of each call, multiplies every token with all of
them, computes on padding, and runs the last layer on every token although the classifier reads only the first.
"""

import math
from typing import Any

from textgauge.models.local.loading import import_torch


def suits(model: Any) -> bool:
    """Whether this is built as DeBERTa v3 is, and on the CPU: a GPU wants all sequences attended at once."""
    config = model.config
    return (
        type(model).__name__ == "DebertaV2ForSequenceClassification"
        and model.device.type == "cpu"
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
        positions = self._encoder.get_rel_embedding()
        attentions = [layer.attention.self for layer in self._encoder.layer]
        self._position_keys = [self._by_head(attention.key_proj(positions)) for attention in attentions]
        self._position_queries = [self._by_head(attention.query_proj(positions)) for attention in attentions]
        self._span: int = attentions[0].pos_ebd_size

    def _by_head(self, values: Any) -> Any:
        """(tokens, width) as (heads, tokens, width of a head)."""
        return values.unflatten(-1, (self._heads, -1)).transpose(0, 1)

    def logits(self, input_ids: Any, attention_mask: Any, token_type_ids: Any = None) -> Any:
        """The sequences go through the linear layers end to end, without their padding."""
        torch = import_torch()
        embedded = self._model.deberta.embeddings(input_ids=input_ids, token_type_ids=token_type_ids)
        distances = (self._encoder.get_rel_pos(embedded)[0] + self._span).clamp(0, 2 * self._span - 1)
        states, lengths = embedded[attention_mask.bool()], attention_mask.sum(1).tolist()
        for depth, layer in enumerate(self._encoder.layer):
            wanted, counts = states, lengths
            if layer is self._encoder.layer[-1]:
                wanted, counts = (
                    torch.stack([text_states[0] for text_states in states.split(lengths)]),
                    [1] * len(lengths),
                )
            attention = layer.attention.self
            queries = attention.query_proj(wanted).split(counts)
            keys, values = attention.key_proj(states).split(lengths), attention.value_proj(states).split(lengths)
            read = [
                self._attend(depth, *projections, distances) for projections in zip(queries, keys, values, strict=True)
            ]
            attended = layer.attention.output(torch.cat(read), wanted)
            states = layer.output(layer.intermediate(attended), attended)
        return self._model.classifier(self._model.pooler(states[:, None]))

    def _attend(self, depth: int, queries: Any, keys: Any, values: Any, distances: Any) -> Any:
        """What the first `len(queries)` tokens of one sequence read from all of it."""
        distances = distances[: len(queries), : len(keys)]
        in_use = slice(int(distances[0, -1]), int(distances[-1, 0]) + 1)
        index = (distances - in_use.start).expand(self._heads, -1, -1)
        queries, keys, values = map(self._by_head, (queries, keys, values))
        scores = queries @ keys.mT
        scores += (queries @ self._position_keys[depth][:, in_use].mT).gather(-1, index)
        scores += (self._position_queries[depth][:, in_use] @ keys.mT).gather(-2, index)
        scores /= math.sqrt(3 * queries.shape[-1])  # three terms were added: content, and position both ways
        return (scores.softmax(-1) @ values).transpose(0, 1).flatten(1)
