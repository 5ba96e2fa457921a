"""Charts of scores and of their differences. Metrics share an axis only where they share a scale."""

import math
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from textgauge.core.score import Score
from textgauge.render.blocks import Bars, Number
from textgauge.reports.plots import bars, grouped_bars, panels
from textgauge.rounding import write_level
from textgauge.scoring.evaluation import Evaluation

if TYPE_CHECKING:  # one system's report loads neither
    from textgauge.scoring.comparison import Comparison
    from textgauge.scoring.difference import Difference

_MOST_NAMED = 3


def number(score: Score, level: float | None, **looks: Any) -> Number:
    interval = None if level is None else score.interval(level)
    return Number(score.value, score.metric.scale.percent, interval, **looks)


def delta(difference: "Difference") -> Number:
    return Number(difference.delta, difference.system.metric.scale.percent, difference.interval(), signed=True)


def _scales(evaluation: Evaluation) -> dict[str, Hashable]:
    """Without bounds, nothing says that two metrics have the same unit."""
    scales = {spec: score.metric.scale for spec, score in evaluation.items()}
    return {spec: scale if math.isfinite(scale.high - scale.low) else spec for spec, scale in scales.items()}


def _axis(noun: str, score: Score, level: float) -> str:
    scale = score.metric.scale
    direction = "" if scale.higher_is_better else "; lower is better"
    return f"{noun}{' ×100' if scale.percent else ''}, {write_level(level)} intervals{direction}"


def score_charts(evaluations: Mapping[str, Evaluation], level: float) -> Iterator[Bars]:
    first = next(iter(evaluations.values()))
    measures = {
        spec: {name: number(evaluation[spec], level) for name, evaluation in evaluations.items()} for spec in first
    }
    charts = list(panels(measures, _scales(first)))
    for specs, system, values in charts:
        score = first[specs[0]]
        scale, axis = score.metric.scale, _axis("score", score, level)
        if system is None:
            yield from bars(f"{specs[0]} by system", values, axis=axis, dots=True)
            continue
        reach = (max(scale.low, 0), scale.high) if math.isfinite(scale.high - scale.low) else None
        # A lone bar with no end to its scale says no more than its figure, so it is only better than no chart.
        if reach or specs == charts[0][0]:
            title = f"{', '.join(specs) if len(specs) <= _MOST_NAMED else 'Scores'} of {system}"
            yield from bars(title, values, axis=axis, reach=reach)


def slice_charts(evaluations: Mapping[str, Evaluation], field: str, order: list[object], level: float) -> list[Bars]:
    """A chart for each metric, with the slices in this order."""
    first = next(iter(evaluations.values()))
    groups = {name: evaluation.slices[field] for name, evaluation in evaluations.items()}
    sizes = {value: sliced.n for slices in groups.values() for value, sliced in slices.items()}
    charts: list[Bars] = []
    if len(sizes) < 2:
        return charts
    for spec, score in first.items():
        series = {
            name: {value: slices[value][spec] for value in order if value in slices} for name, slices in groups.items()
        }
        line = score.value if len(groups) == 1 else None
        notes = ["The dashed line is the score of all the examples."] if line is not None else []
        axis = _axis("score", score, level)
        figure = partial(number, level=level)
        charts += grouped_bars(f"{spec} by {field}", series, sizes, notes, figure, axis=axis, dots=True, line=line)
    return charts


def difference_charts(comparison: "Comparison") -> Iterator[Bars]:
    base = comparison.scores[comparison.baseline]
    measures = {spec: {name: delta(differences[spec]) for name, differences in comparison.items()} for spec in base}
    for specs, system, values in panels(measures, _scales(base)):
        title = f"{specs[0]}: difference from" if system is None else f"{system} minus"
        axis = _axis("difference", base[specs[0]], comparison.level)
        yield from bars(f"{title} {comparison.baseline}", values, axis=axis, dots=True, line=0)


def slice_difference_charts(comparison: "Comparison", field: str) -> Iterator[Bars]:
    groups = comparison.slices[field]
    sizes = {value: sliced.scores[comparison.baseline].n for value, sliced in groups.items()}
    if len(groups) < 2:
        return
    for spec, score in comparison.scores[comparison.baseline].items():
        series = {name: {value: sliced[name][spec] for value, sliced in groups.items()} for name in comparison}
        title = f"{spec} by {field}: difference from {comparison.baseline}"
        axis = _axis("difference", score, comparison.level)
        yield from grouped_bars(title, series, sizes, figure=delta, axis=axis, dots=True, line=0)
