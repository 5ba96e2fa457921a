"""The history of the runs."""

from typing import Any

from textgauge.render.html.blocks import write_blocks
from textgauge.reports.suites.history import Data, figures_of, history_chart, pass_rate
from textgauge.suites.history import Entry
from textgauge.web.runs.finding import paged

_MOST_CHARTS = 6


def chosen_runs(entries: list[Entry], suite: str | None, model: str | None) -> tuple[list[Data], list[str]]:
    """The runs, and their suites with the latest first. A run that cannot say what it was of is always listed."""
    runs: list[Data] = [
        each.to_dict()
        for each in entries
        if not each.started or ((suite is None or suite in each.suites) and model in (None, each.started.model))
    ]
    return runs, list(dict.fromkeys(name for run in runs for name in run["suites"] if suite in (None, name)))


def _rate(figures: Data | None) -> dict[str, str] | None:
    if figures is None:
        return None
    rate = pass_rate(figures)
    return {"figure": rate.figure(None) + "%" * (rate.value is not None), "range": rate.range(None)}


def history(entries: list[Entry], suite: str | None, model: str | None, page: int) -> dict[str, Any]:
    runs, suites = chosen_runs(entries, suite, model)
    listed, paging = paged(runs, page)
    charts = [chart for name in suites[:_MOST_CHARTS] for chart in history_chart(runs, name)]
    return {
        "runs": listed,
        **paging,
        "choices": {
            "suite": sorted({name for each in entries for name in each.suites}),
            "model": sorted({each.started.model for each in entries if each.started and each.started.model}),
        },
        "html": {
            "charts": write_blocks(charts),
            "uncharted": suites[_MOST_CHARTS:],
            "rates": [_rate(figures_of(run, suite)) for run in listed],
        },
    }
