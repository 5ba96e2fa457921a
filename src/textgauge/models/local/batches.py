"""Run token sequences through a model in batches that waste little on padding and that fit in memory."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from textgauge.arrays import Array
from textgauge.errors import ModelError
from textgauge.models.local.loading import import_torch

Result = TypeVar("Result")

# Loaded models and tokenisers are shared, and a tokeniser, like torch's settings, serves one thread at a time.
ONE_AT_A_TIME = threading.RLock()

# A processor is at full speed with a few hundred tokens and slows once they leave its cache; a GPU wants many.
_CPU_TOKENS = 1024
_GPU_TOKENS = 16384
_MOST_PADDING = 1 / 32  # of the budget: about what one more call of the model costs
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size", "bad_alloc")


@contextmanager
def inference(threads: int | None = None) -> Iterator[None]:
    """Run torch without gradients, on at most `threads` threads, and with float32 meaning float32."""
    torch = import_torch()
    with ONE_AT_A_TIME, torch.inference_mode(), ExitStack() as undo:
        _use_full_precision(torch, undo)
        before = torch.get_num_threads()
        undo.callback(torch.set_num_threads, before)
        torch.set_num_threads(min(threads or before, before))
        yield


def _use_full_precision(torch: Any, undo: ExitStack) -> None:
    """A training script that calls us may have traded precision for speed, which no signature would show."""
    for device in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
        undo.enter_context(torch.autocast(device, enabled=False))
    precision = "highest"
    with suppress(RuntimeError):  # torch refuses to say once the precision was set backend by backend
        precision = torch.get_float32_matmul_precision()
    if precision != "highest":
        undo.callback(torch.set_float32_matmul_precision, precision)
        torch.set_float32_matmul_precision("highest")
    backends = torch.backends
    if not hasattr(backends, "fp32_precision"):  # before torch 2.9
        return
    # From the top down: a setting that only follows the one above it is then left to follow it.
    operations = (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv)
    for setting in (backends, backends.cudnn, *operations):
        if setting.fp32_precision not in ("none", "ieee"):
            undo.callback(setattr, setting, "fp32_precision", setting.fp32_precision)
            setting.fp32_precision = "ieee"


class Batcher:
    """Forms batches of at most `budget` tokens, padding included. Running out of memory lowers the budget."""

    def __init__(self, device: str, budget: int | None = None) -> None:
        self.device = device
        self.budget = budget or (_CPU_TOKENS if device == "cpu" else _GPU_TOKENS)

    def run(
        self,
        lengths: Sequence[int],
        compute: Callable[[list[int]], Sequence[Result]],
        report: Callable[[float], None],
        *,
        padding_is_free: bool = False,
    ) -> list[Result]:
        """One result per sequence, in the order of `lengths`. `compute` gets the indices of each batch."""
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])  # the longest fails first
        results: dict[int, Result] = {}
        total, done = sum(lengths), 0
        while len(results) < len(order):
            batch = self._next_batch(order, len(results), lengths, padding_is_free)
            computed = self._attempt(compute, batch)
            if computed is None:
                self._shrink(len(batch), lengths[batch[0]])
            else:
                results.update(zip(batch, computed, strict=True))
                done += sum(lengths[index] for index in batch)
                report(done / total)
        return [results[index] for index in range(len(lengths))]

    def _next_batch(self, order: list[int], start: int, lengths: Sequence[int], padding_is_free: bool) -> list[int]:
        width = lengths[order[start]]
        candidates = order[start : start + max(self.budget // width, 1)]
        if padding_is_free:
            return candidates
        padding = np.cumsum([width - lengths[index] for index in candidates])
        return candidates[: int(np.searchsorted(padding, _MOST_PADDING * self.budget, side="right"))]

    @staticmethod
    def _attempt(compute: Callable[[list[int]], Sequence[Result]], batch: list[int]) -> Sequence[Result] | None:
        """None when memory ran out. The exception ends here, so that the tensors in its frames are freed."""
        try:
            return compute(batch)
        except MemoryError:
            return None
        except RuntimeError as error:
            if any(words in str(error).lower() for words in _OUT_OF_MEMORY):
                return None
            raise

    def _shrink(self, size: int, width: int) -> None:
        if size == 1:
            raise ModelError(
                f"memory ran out on a single sequence of {width} tokens.",
                place=f"device {self.device}",
                fix="use a smaller model, dtype=bfloat16 or another device; for perplexity, a smaller window.",
            )
        self.budget = size // 2 * width
        if self.device != "cpu":
            getattr(import_torch(), self.device.partition(":")[0]).empty_cache()


def padded(sequences: Sequence[Array], filler: int, device: str) -> tuple[Any, Any]:
    """The ids and the attention mask. Padding goes on the right, where it shifts no token's position."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, filler, dtype=np.int64)
    ids[mask] = np.concatenate(sequences)
    torch = import_torch()
    return torch.from_numpy(ids).to(device), torch.from_numpy(mask.astype(np.int64)).to(device)


def stages(sizes: Sequence[int], report: Callable[[float], None]) -> Iterator[Callable[[float], None]]:
    """For work done in stages of these sizes: a function for each, which takes the share of that stage."""
    total, before = max(sum(sizes), 1), 0
    for size in sizes:
        yield partial(_report_stage, report, before / total, size / total)
        before += size


def _report_stage(report: Callable[[float], None], before: float, size: float, share: float) -> None:
    report(min(before + share * size, 1))
