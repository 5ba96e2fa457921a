"""Metrics of values that another tool computed."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.values.mean import Mean as Mean

CATALOG: tuple[Entry, ...] = (Entry("mean", f"{__name__}.mean:Mean"),)
