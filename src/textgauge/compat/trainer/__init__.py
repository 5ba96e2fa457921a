"""Metrics inside a training loop. Neither transformers nor TRL is imported."""

from textgauge.compat.trainer.evaluation import compute_metrics
from textgauge.compat.trainer.rewards import reward

__all__ = ["compute_metrics", "reward"]
