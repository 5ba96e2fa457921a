"""What the reports on judges have in common."""

from collections.abc import Mapping

from textgauge.render.records import Record
from textgauge.stats.estimate import Estimate


def subject(group: Mapping[str, str], otherwise: str) -> str:
    return ", ".join(f"{column} {value}" for column, value in group.items()) or otherwise


def columns(name: str, estimate: Estimate, level: float) -> Record:
    low, high = estimate.interval(level) or (None, None)
    return {name: estimate.value, f"{name}_low": low, f"{name}_high": high}
