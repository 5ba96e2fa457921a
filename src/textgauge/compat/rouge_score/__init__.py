"""rouge-score's interface, in modules of the same names. The reference comes before the prediction."""

from textgauge.compat.rouge_score import rouge_scorer, scoring, tokenizers

__all__ = ["rouge_scorer", "scoring", "tokenizers"]
