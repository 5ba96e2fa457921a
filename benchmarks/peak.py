"""How near a model's run comes to the fastest float32 matrix product that one thread of this processor gives."""

import platform
import time
from functools import cache
from pathlib import Path

from benchmarks.harness import Race

_SHAPE = (1024, 768, 3072)  # tokens, inputs and outputs of an encoder's widest layer


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


@cache
def peak() -> float:
    """Operations a second, by the better of torch's two libraries."""
    import torch

    tokens, inputs, outputs = _SHAPE
    values, weight = torch.rand(tokens, inputs), torch.rand(outputs, inputs)
    layouts = [(values, weight)]
    if torch.backends.mkldnn.is_available():
        layouts.append((values.to_mkldnn(), weight.to_mkldnn()))
    times = []
    for arguments in layouts * 12:
        start = time.perf_counter()
        torch.nn.functional.linear(*arguments)
        times.append(time.perf_counter() - start)
    return 2 * tokens * inputs * outputs / min(times)


def operations(race: Race) -> int:
    """In the matrix products of one run of textgauge's side, padding included."""
    import torch
    from torch.overrides import TorchFunctionMode

    class Counting(TorchFunctionMode):
        total = 0

        def __torch_function__(self, function, types, arguments=(), keywords=None):
            if function is torch.nn.functional.linear:
                self.total += 2 * arguments[0].numel() * arguments[1].shape[0]
            elif function is torch.addmm:  # GPT-2's linear layers
                self.total += 2 * arguments[1].numel() * arguments[2].shape[1]
            elif function is torch.nn.functional.scaled_dot_product_attention:
                self.total += 4 * arguments[0].numel() * arguments[1].shape[-2]
            return function(*arguments, **(keywords or {}))

    with Counting() as counting:
        race.ours()
    return counting.total


def share_of_peak(race: Race, seconds: float) -> str:
    import torch

    share, name = operations(race) / seconds / peak(), f"{processor()}, {torch.backends.cpu.get_cpu_capability()}"
    return f"{share:8.0%} of the measured peak of {peak() / 1e9:.0f} GFLOP/s ({name})"
