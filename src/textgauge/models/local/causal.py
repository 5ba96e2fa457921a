"""The probability that a causal language model gives each token of a text."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats
from textgauge.errors import InputError
from textgauge.models.local.batches import Batcher, inference, padded
from textgauge.models.local.checkpoints import Checkpoint
from textgauge.models.local.fast_layers import linear_for, speed_up
from textgauge.models.local.loading import Dtype, import_torch, load_model

# How many of the vocabulary's logits are worked out at a time.
_CPU_COLUMNS = 2048
_GPU_COLUMNS = 8192


class Window(NamedTuple):
    """The model reads `ids[start:stop - 1]`, and `ids[first:stop]` are scored."""

    start: int
    first: int
    stop: int


def windows(length: int, size: int | None, stride: int | None) -> Iterator[Window]:
    """Windows that between them score every token but the first, each once.

    >>> [window.stop - window.first for window in windows(11, 6, 3)]
    [5, 3, 2]

    Windows that do not overlap would leave the first token of each with nothing before it. So with `stride` equal
    to `size` they are laid as lm-evaluation-harness lays them: each block of `size` tokens is given one earlier
    token, and the last block as many as fit.

    >>> [tuple(window) for window in windows(21, 8, 8)]
    [(0, 1, 9), (8, 9, 17), (12, 17, 21)]
    """
    if size is None or stride is None:
        size, stride = length, length
    first, start = 1, 0
    while first < length:
        if stride == size:
            stop = min(first + size, length)
            start = max(stop - 1 - size, 0)
        else:
            stop = min(start + size, length)
        yield Window(start, first, stop)
        first, start = stop, start + stride


class CausalModel:
    def __init__(self, checkpoint: Checkpoint, device: str, dtype: Dtype, trust_remote_code: bool) -> None:
        self.device = device
        self.model = load_model(checkpoint, "causal", device=device, dtype=dtype, trust_remote_code=trust_remote_code)
        self._linear = linear_for(self.model)
        speed_up(self.model)
        with inference():
            ids, mask = padded(
                [np.array([5, 6, 7, 8, 9, 10, 11, 12]), np.array([5, 6, 7, 8, 13, 14, 15, 16])], 0, device
            )
            logits = self._logits(ids, mask)
            _refuse_lookahead(checkpoint, logits, self.model.dtype)
            self._head = self._plain_head(ids, mask, logits)

    def _logits(self, ids: Any, mask: Any) -> Any:
        return self.model(input_ids=ids, attention_mask=mask, use_cache=False).logits

    def _hidden(self, ids: Any, mask: Any) -> Any:
        return self.model.base_model(input_ids=ids, attention_mask=mask, use_cache=False)[0]

    def _plain_head(self, ids: Any, mask: Any, logits: Any) -> Any:
        """The output layer's weight and bias, if the logits are that and no more: some models scale or cap them."""
        torch, head = import_torch(), self.model.get_output_embeddings()
        if type(head) is not torch.nn.Linear or self.model.base_model is self.model:
            return None
        hidden = self._hidden(ids, mask)
        fits = hidden.shape[-1] == head.in_features and logits.shape[-1] == head.out_features
        if not (fits and torch.equal(head(hidden).float(), logits.float())):
            return None
        # Softmax ignores a shift of all logits. GPT-2's lie near -100, where float32 rounds to 1e-5; these lie near 0.
        centred = head.weight - head.weight.mean(dim=0) if head.weight.dtype == torch.float32 else head.weight
        return centred, head.bias

    def log_probabilities(
        self,
        sequences: Sequence[Array],
        size: int | None,
        stride: int | None,
        batcher: Batcher,
        report: Callable[[float], None],
    ) -> list[Floats]:
        """For each sequence of ids, the natural logarithm of the probability of each token after the first."""
        jobs = [(index, window) for index, ids in enumerate(sequences) for window in windows(len(ids), size, stride)]

        def compute(batch: list[int]) -> list[Floats]:
            return self._score([(sequences[jobs[job][0]], jobs[job][1]) for job in batch])

        results = [np.empty(max(len(ids) - 1, 0)) for ids in sequences]
        scored = batcher.run([window.stop - 1 - window.start for _, window in jobs], compute, report)
        for (index, window), values in zip(jobs, scored, strict=True):
            results[index][window.first - 1 : window.stop - 1] = values
        return results

    def _score(self, batch: list[tuple[Array, Window]]) -> list[Floats]:
        torch = import_torch()
        ids, mask = padded([ids[start : stop - 1] for ids, (start, _, stop) in batch], 0, self.device)
        wanted = mask.bool()
        for row, (_, (start, first, _)) in enumerate(batch):
            wanted[row, : first - 1 - start] = False
        targets = [ids[first:stop] for ids, (_, first, stop) in batch]
        flat_targets = torch.from_numpy(np.concatenate(targets).astype(np.int64)).to(self.device)
        values = _log_softmax_at(self._logit_blocks(ids, mask, wanted), flat_targets)
        return np.split(values, np.cumsum([len(target) for target in targets[:-1]], dtype=np.intp))

    def _logit_blocks(self, ids: Any, mask: Any, wanted: Any) -> Iterator[Any]:
        """The logits of the wanted positions, part of the vocabulary at a time: all at once can take gigabytes."""
        step = _CPU_COLUMNS if self.device == "cpu" else _GPU_COLUMNS
        if self._head is None:
            yield from (block[wanted] for block in self._logits(ids, mask).split(step, dim=-1))
            return
        hidden, (weight, bias) = self._hidden(ids, mask)[wanted], self._head
        for start in range(0, len(weight), step):
            part = slice(start, start + step)
            yield self._linear(hidden, weight[part], None if bias is None else bias[part])


def _log_softmax_at(blocks: Iterator[Any], targets: Any) -> Floats:
    """Each row's log-softmax at its target, from blocks of columns. The last steps are in float64."""
    torch = import_torch()
    chosen = torch.zeros(len(targets), dtype=torch.float32, device=targets.device)
    peaks, sums, start = [], [], 0
    for block in blocks:
        block, column = block.float(), targets - start
        here = block.gather(1, column.clamp(0, block.shape[1] - 1)[:, None])[:, 0]
        chosen = torch.where(column >= 0, here, chosen)  # a later block replaces what an earlier one clamped
        peaks.append(block.amax(dim=1).clamp(min=torch.finfo(torch.float32).min))
        sums.append(block.sub_(peaks[-1][:, None]).exp_().sum(dim=1))
        start += block.shape[1]
    peak, total = (torch.stack(tensor).cpu().double() for tensor in (peaks, sums))
    result: Floats = (chosen.cpu().double() - torch.logsumexp(peak + total.log(), dim=0)).clamp(max=0).numpy()
    return result


def _refuse_lookahead(checkpoint: Checkpoint, logits: Any, dtype: Any) -> None:
    """`logits` are those of two sequences that differ only in their second half."""
    before, after = (logits[0].float() - logits[1].float()).abs().chunk(2)
    rounding = import_torch().finfo(dtype).eps ** 0.5  # a mixture of experts rounds differently from row to row
    if before.max() > rounding * after.max():
        raise InputError(
            "this model looks at later tokens, so its probabilities do not multiply to that of the text.",
            place=checkpoint.place,
            fix="use a causal language model, such as openai-community/gpt2.",
        )


load_causal_model = lru_cache(maxsize=1)(CausalModel)
