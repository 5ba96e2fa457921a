"""Hugging Face evaluate's interface. No code is downloaded, and no file is written."""

from textgauge.compat.evaluate.combining import CombinedEvaluations, combine
from textgauge.compat.evaluate.loading import load
from textgauge.compat.evaluate.module import EvaluationModule

__all__ = ["CombinedEvaluations", "EvaluationModule", "combine", "load"]
