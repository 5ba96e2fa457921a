"""Metrics for extracted items and fields."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.extraction.set_f1 import SetF1 as SetF1

CATALOG: tuple[Entry, ...] = (Entry("set_f1", f"{__name__}.set_f1:SetF1"),)
