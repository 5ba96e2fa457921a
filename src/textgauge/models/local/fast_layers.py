"""The same float32 arithmetic by faster routes. Results differ only in rounding, by about 1e-7."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textgauge.models.local.loading import import_torch

# oneDNN compiles and keeps a kernel for each shape. With every number of rows, they would take half a gigabyte.
_ROW_STEP = 16


def speed_up(model: Any) -> None:
    """Change a loaded model in place."""
    torch = import_torch()
    linear = linear_for(model)
    for module in model.modules():
        kind = type(module)
        if kind.__name__ == "NewGELUActivation":  # GPT-2 spells this formula out in eight steps
            module.forward = partial(torch.nn.functional.gelu, approximate="tanh")
        elif linear is _onednn_linear and kind is torch.nn.Linear:
            module.forward = partial(linear, weight=module.weight, bias=module.bias)
        elif linear is _onednn_linear and kind.__module__.startswith("transformers.") and kind.__name__ == "Conv1D":
            # GPT-2's linear layer, whose weight is stored transposed. One copy serves both views.
            module.weight.data = module.weight.data.T.contiguous().T
            module.forward = partial(linear, weight=module.weight.data.T, bias=module.bias)


def linear_for(model: Any) -> Callable[..., Any]:
    """The fastest `linear(input, weight, bias)` for this model's device and type of numbers."""
    torch = import_torch()
    weight = next(model.parameters())
    suits = weight.device.type == "cpu" and weight.dtype == torch.float32
    has_onednn = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    if suits and has_onednn and torch.backends.cpu.get_cpu_capability() == "AVX512":  # with AVX2 it is the slower
        return _onednn_linear
    plain: Callable[..., Any] = torch.nn.functional.linear
    return plain


def _onednn_linear(values: Any, weight: Any, bias: Any) -> Any:
    """An input in oneDNN's layout sends the product there. torch's usual BLAS runs at half the speed on AMD."""
    functional = import_torch().nn.functional
    flat = values.reshape(-1, values.shape[-1])
    rows = len(flat)
    if rows == 0:
        return functional.linear(values, weight, bias)
    if spare := -rows % _ROW_STEP:
        flat = functional.pad(flat, (0, 0, 0, spare))
    return functional.linear(flat.to_mkldnn(), weight, bias).to_dense()[:rows].view(*values.shape[:-1], len(weight))
