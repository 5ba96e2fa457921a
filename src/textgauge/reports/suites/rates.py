"""A pass rate, as every report of runs words it."""

from textgauge.errors import counted
from textgauge.render.blocks import Number
from textgauge.suites.summary import Interval, PassRate, Tally


def ends(interval: Interval) -> tuple[float, float] | None:
    return (interval[0], interval[1]) if interval else None


def pass_rate(figures: PassRate) -> Number:
    return Number(figures["accuracy"], True, ends(figures["interval"]))


def passed_of_all(figures: Tally) -> str:
    """For a headline where cases ended in an error, since the pass rate leaves those out."""
    return f"{figures['passed']:,} of {figures['total']:,}"


def with_errors(text: str, figures: Tally) -> str:
    return f"{text}, {counted(figures['errors'], 'error')}" if figures["errors"] else text
