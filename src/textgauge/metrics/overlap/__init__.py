"""Metrics that count what a prediction shares with its references."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.overlap.bleu import Bleu as Bleu
    from textgauge.metrics.overlap.chrf import Chrf as Chrf
    from textgauge.metrics.overlap.chrf import ChrfPlusPlus as ChrfPlusPlus
    from textgauge.metrics.overlap.meteor import Meteor as Meteor
    from textgauge.metrics.overlap.rouge import RougeL as RougeL
    from textgauge.metrics.overlap.rouge import RougeLsum as RougeLsum
    from textgauge.metrics.overlap.rouge import RougeN as RougeN
    from textgauge.metrics.overlap.rouge_skip import RougeS as RougeS
    from textgauge.metrics.overlap.rouge_skip import RougeSU as RougeSU
    from textgauge.metrics.overlap.rouge_weighted import RougeW as RougeW
    from textgauge.metrics.overlap.ter import Ter as Ter

CATALOG = (
    Entry("bleu", f"{__name__}.bleu:Bleu"),
    Entry("chrf", f"{__name__}.chrf:Chrf"),
    Entry("chrf++", f"{__name__}.chrf:ChrfPlusPlus"),
    Entry("ter", f"{__name__}.ter:Ter"),
    Entry("meteor", f"{__name__}.meteor:Meteor"),
    *(Entry(f"rouge{order}", f"{__name__}.rouge:RougeN", {"order": order}) for order in range(1, 10)),
    Entry("rougeL", f"{__name__}.rouge:RougeL"),
    Entry("rougeLsum", f"{__name__}.rouge:RougeLsum"),
    Entry("rougeW", f"{__name__}.rouge_weighted:RougeW"),
    Entry("rougeS", f"{__name__}.rouge_skip:RougeS"),
    Entry("rougeS4", f"{__name__}.rouge_skip:RougeS", {"skip": 4}),
    Entry("rougeSU", f"{__name__}.rouge_skip:RougeSU"),
    Entry("rougeSU4", f"{__name__}.rouge_skip:RougeSU", {"skip": 4}),
)
