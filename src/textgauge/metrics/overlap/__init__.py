"""Metrics that count what a prediction shares with its references."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.overlap.bleu import Bleu as Bleu
    from textgauge.metrics.overlap.chrf import Chrf as Chrf
    from textgauge.metrics.overlap.chrf import ChrfPlusPlus as ChrfPlusPlus
    from textgauge.metrics.overlap.rouge import RougeL as RougeL
    from textgauge.metrics.overlap.rouge import RougeLsum as RougeLsum
    from textgauge.metrics.overlap.rouge import RougeN as RougeN

CATALOG = (
    Entry("bleu", f"{__name__}.bleu:Bleu"),
    Entry("chrf", f"{__name__}.chrf:Chrf"),
    Entry("chrf++", f"{__name__}.chrf:ChrfPlusPlus"),
    *(Entry(f"rouge{order}", f"{__name__}.rouge:RougeN", {"order": order}) for order in range(1, 10)),
    Entry("rougeL", f"{__name__}.rouge:RougeL"),
    Entry("rougeLsum", f"{__name__}.rouge:RougeLsum"),
)
