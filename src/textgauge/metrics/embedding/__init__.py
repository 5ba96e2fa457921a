"""Metrics that compare the vectors which an encoder gives the tokens of two texts."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.embedding.bertscore import BertScore as BertScore
    from textgauge.metrics.embedding.moverscore import MoverScore as MoverScore

CATALOG: tuple[Entry, ...] = (
    Entry("bertscore", f"{__name__}.bertscore:BertScore"),
    Entry("moverscore", f"{__name__}.moverscore:MoverScore"),
)
