"""sacrebleu's metric classes, in modules of the same names."""

from textgauge.compat.sacrebleu.metrics.bleu import BLEU, BLEUScore
from textgauge.compat.sacrebleu.metrics.chrf import CHRF, CHRFScore
from textgauge.compat.sacrebleu.metrics.ter import TER, TERScore

__all__ = ["BLEU", "CHRF", "METRICS", "TER", "BLEUScore", "CHRFScore", "TERScore"]

METRICS = {"BLEU": BLEU, "CHRF": CHRF, "TER": TER}
