"""Metrics for ranked lists, as trec_eval defines them."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.ranking.measures import Hit as Hit
    from textgauge.metrics.ranking.measures import Map as Map
    from textgauge.metrics.ranking.measures import Mrr as Mrr
    from textgauge.metrics.ranking.measures import Ndcg as Ndcg
    from textgauge.metrics.ranking.measures import PrecisionAtK as PrecisionAtK
    from textgauge.metrics.ranking.measures import RecallAtK as RecallAtK

CATALOG: tuple[Entry, ...] = (
    Entry("mrr", f"{__name__}.measures:Mrr"),
    Entry("map", f"{__name__}.measures:Map"),
    Entry("ndcg", f"{__name__}.measures:Ndcg"),
    Entry("p", f"{__name__}.measures:PrecisionAtK"),
    Entry("r", f"{__name__}.measures:RecallAtK"),
    Entry("hit", f"{__name__}.measures:Hit"),
)
