"""Metrics of how probable a language model finds a text."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.likelihood.perplexity import BitsPerByte as BitsPerByte
    from textgauge.metrics.likelihood.perplexity import BitsPerCharacter as BitsPerCharacter
    from textgauge.metrics.likelihood.perplexity import Perplexity as Perplexity

CATALOG: tuple[Entry, ...] = (
    Entry("perplexity", f"{__name__}.perplexity:Perplexity"),
    Entry("bpc", f"{__name__}.perplexity:BitsPerCharacter"),
    Entry("bpb", f"{__name__}.perplexity:BitsPerByte"),
)
