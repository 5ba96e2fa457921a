"""Metrics for answers to questions."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.qa.choice import ChoiceAccuracy as ChoiceAccuracy
    from textgauge.metrics.qa.matching import ExactMatch as ExactMatch
    from textgauge.metrics.qa.matching import TokenF1 as TokenF1

CATALOG: tuple[Entry, ...] = (
    Entry("exact_match", f"{__name__}.matching:ExactMatch"),
    Entry("token_f1", f"{__name__}.matching:TokenF1"),
    Entry("choice_accuracy", f"{__name__}.choice:ChoiceAccuracy"),
)
