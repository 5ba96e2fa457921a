"""What several reports show alike: an `Estimate`, in a table and in a record, and what was spent on models."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from textgauge.errors import counted
from textgauge.grouping import grouped
from textgauge.render.blocks import Number
from textgauge.stats.estimate import Estimate

if TYPE_CHECKING:
    from textgauge.models.budget import UsageRecord

_SMALLEST_P = 0.00001


def number(estimate: Estimate, level: float, **style: Any) -> Number:
    return Number(estimate.value, interval=estimate.interval(level), **style)


def p_cell(p: float | None) -> Number:
    """
    >>> [p_cell(p).figure(None) for p in (0.0312, 1 / 1001, 0.00042, 3e-9)]
    ['0.031', '<0.001', '0.00042', '<0.00001']
    """
    if p is None or p >= 0.001:
        return Number(p, digits=3)
    if round(p, 5) == 0.001:  # such as 1 / 1001, where "0.00100" would belie a sentence's "p < 0.001"
        return Number(0.001, digits=3, is_bound=True)
    return Number(max(p, _SMALLEST_P), digits=5, is_bound=p < _SMALLEST_P)


def subject(group: Mapping[str, str], otherwise: str) -> str:
    """Names the rows that some estimates are about."""
    return ", ".join(f"{column} {value}" for column, value in group.items()) or otherwise


def columns(name: str, estimate: Estimate, level: float) -> dict[str, Any]:
    """For a record that holds several estimates."""
    low, high = estimate.interval(level) or (None, None)
    return {name: estimate.value, f"{name}_low": low, f"{name}_high": high}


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
    names = grouped((estimate.reason, name) for name, estimate in estimates if estimate.reason)
    return [f"Undefined ({'; '.join(dict.fromkeys(own))}): {reason}." for reason, own in names.items()]


def describe_usage(usage: "UsageRecord") -> str:
    about = "about " if usage["estimated"] else ""
    text = f"{counted(usage['calls'], 'call')} and {counted(usage['cached'], 'stored reply', 'stored replies')}"
    if usage["calls"]:
        text += f"; {about}{usage['input_tokens']} tokens in and {usage['output_tokens']} out"
    return text + ("." if usage["cost"] is None else f"; cost {about}{usage['cost']:.4g}.")
