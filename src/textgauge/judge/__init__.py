"""Model judges: grading, comparing, their audit and their calibration against people."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.judge.metric import JudgeMetric as JudgeMetric

CATALOG = (Entry("judge", f"{__name__}.metric:JudgeMetric"),)
