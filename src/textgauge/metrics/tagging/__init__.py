"""Metrics for sequence labelling: entities, chunks and a tag for each token."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.tagging.entities import ConllScore as ConllScore
    from textgauge.metrics.tagging.entities import EntityF1 as EntityF1
    from textgauge.metrics.tagging.entities import PartialF1 as PartialF1
    from textgauge.metrics.tagging.entities import SpanF1 as SpanF1
    from textgauge.metrics.tagging.entities import TypeF1 as TypeF1
    from textgauge.metrics.tagging.tag_accuracy import TagAccuracy as TagAccuracy

CATALOG: tuple[Entry, ...] = (
    Entry("entity_f1", f"{__name__}.entities:EntityF1"),
    Entry("span_f1", f"{__name__}.entities:SpanF1"),
    Entry("partial_f1", f"{__name__}.entities:PartialF1"),
    Entry("type_f1", f"{__name__}.entities:TypeF1"),
    Entry("conll_score", f"{__name__}.entities:ConllScore"),
    Entry("tag_accuracy", f"{__name__}.tag_accuracy:TagAccuracy"),
)
