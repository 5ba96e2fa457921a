"""Hugging Face evaluate's interface. No code is downloaded, and no file is written."""

from textgauge.compat.evaluate.modules import CombinedEvaluations, EvaluationModule, combine, load

__all__ = ["CombinedEvaluations", "EvaluationModule", "combine", "load"]
