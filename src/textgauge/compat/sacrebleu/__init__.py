"""sacrebleu's interface: scores from 0 to 100, and references as one stream for each reference translation."""

from textgauge.compat.sacrebleu.compat import (
    corpus_bleu,
    corpus_chrf,
    corpus_ter,
    raw_corpus_bleu,
    sentence_bleu,
    sentence_chrf,
    sentence_ter,
)
from textgauge.compat.sacrebleu.metrics import BLEU, CHRF, TER
from textgauge.compat.sacrebleu.metrics.base import VERSION as __version__

__all__ = [
    "BLEU",
    "CHRF",
    "TER",
    "__version__",
    "corpus_bleu",
    "corpus_chrf",
    "corpus_ter",
    "raw_corpus_bleu",
    "sentence_bleu",
    "sentence_chrf",
    "sentence_ter",
]
