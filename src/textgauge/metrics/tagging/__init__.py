"""Metrics for sequence labelling: entities, chunks and a tag for each token."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.tagging.entity_scores import ConllScore as ConllScore
    from textgauge.metrics.tagging.entity_scores import EntityF1 as EntityF1
    from textgauge.metrics.tagging.entity_scores import PartialF1 as PartialF1
    from textgauge.metrics.tagging.entity_scores import SpanF1 as SpanF1
    from textgauge.metrics.tagging.entity_scores import TypeF1 as TypeF1
    from textgauge.metrics.tagging.tag_accuracy import TagAccuracy as TagAccuracy

CATALOG: tuple[Entry, ...] = (
    Entry("entity_f1", f"{__name__}.entity_scores:EntityF1"),
    Entry("span_f1", f"{__name__}.entity_scores:SpanF1"),
    Entry("partial_f1", f"{__name__}.entity_scores:PartialF1"),
    Entry("type_f1", f"{__name__}.entity_scores:TypeF1"),
    Entry("conll_score", f"{__name__}.entity_scores:ConllScore"),
    Entry("tag_accuracy", f"{__name__}.tag_accuracy:TagAccuracy"),
)
