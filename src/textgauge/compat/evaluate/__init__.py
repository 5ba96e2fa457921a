"""Hugging Face evaluate's interface. No code is downloaded, and no file is written."""

from textgauge.compat.evaluate.loading import CombinedEvaluations, combine, load
from textgauge.compat.evaluate.module import EvaluationModule

__all__ = ["CombinedEvaluations", "EvaluationModule", "combine", "load"]
