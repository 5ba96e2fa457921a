"""Other tools' interfaces over textgauge's metrics. See docs/reference/migrating.md and training.md."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["compute_metrics", "evaluate", "reward", "rouge_score", "sacrebleu", "trainer"]

if TYPE_CHECKING:
    from textgauge.compat import evaluate, rouge_score, sacrebleu, trainer
    from textgauge.compat.trainer import compute_metrics, reward
else:

    def __getattr__(name: str) -> object:
        if name in ("compute_metrics", "reward"):
            return getattr(importlib.import_module(f"{__name__}.trainer"), name)
        if name in __all__:
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
