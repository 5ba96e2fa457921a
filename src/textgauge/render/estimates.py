"""An `Estimate` in a report and in a record."""

from collections.abc import Iterable
from typing import Any

from textgauge.render.report import Number
from textgauge.stats.estimate import Estimate


def number(estimate: Estimate, level: float, **style: Any) -> Number:
    return Number(estimate.value, interval=estimate.interval(level), **style)


def fields(estimate: Estimate, level: float) -> dict[str, Any]:
    low, high = estimate.interval(level) or (None, None)
    return {
        "value": estimate.value,
        "low": low,
        "high": high,
        "level": level,
        "n": estimate.n,
        "reason": estimate.reason,
    }


def reasons(estimates: Iterable[tuple[str, Estimate]]) -> list[str]:
    """A note for each reason why some of these named estimates are undefined."""
    names: dict[str, dict[str, None]] = {}
    for name, estimate in estimates:
        if estimate.reason:
            names.setdefault(estimate.reason, {})[name] = None
    return [f"Undefined ({'; '.join(own)}): {reason}." for reason, own in names.items()]
