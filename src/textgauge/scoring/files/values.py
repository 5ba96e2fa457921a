"""The metrics of scores that the files hold already: in the columns that the user names, or as a log records them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from textgauge.core.metric import Metric
from textgauge.data.table import Recorded, Table, quoted
from textgauge.errors import InputError
from textgauge.messages import Message, Option
from textgauge.metrics.values.base import ValueMetric
from textgauge.metrics.values.mean import Mean
from textgauge.scoring.files.dataset import Dataset


def with_values(named: Mapping[str, Metric], dataset: Dataset) -> dict[str, Metric]:
    """The named metrics, with those of values on each column. If there is none such, a named column gets `mean`."""
    tables = [system.table for system in dataset.systems.values()]
    if not dataset.sources.values and named and not any(isinstance(own, ValueMetric) for own in named.values()):
        return dict(named)
    columns = _named_columns(dataset.sources.values, tables[0]) if dataset.sources.values else _recorded(tables)
    takers = {spec: metric for spec, metric in named.items() if isinstance(metric, ValueMetric)}
    metrics = {spec: metric for spec, metric in named.items() if spec not in takers}
    if metrics and not takers and all(system.value_is_prediction for system in dataset.systems.values()):
        return metrics
    for label, score in columns.items():
        for spec, metric in (takers or {"mean": Mean()}).items():
            if isinstance(metric, Mean) and not score.higher_is_better:
                metric = replace(metric, higher_is_better=False)
            is_only_mean = isinstance(metric, Mean) and sum(isinstance(own, Mean) for own in takers.values()) <= 1
            key = label if is_only_mean else spec if len(columns) == 1 else f"{label} {spec}"
            metrics[f"{key} (value)" if key in metrics else key] = replace(metric, column=score.column)
    return metrics


def _named_columns(names: Sequence[str], table: Table) -> dict[str, Recorded]:
    recorded = _labelled(table.log.scores or ()) if table.log else {}
    return {name: recorded.get(name) or Recorded(name, name) for name in names}


def _labelled(scores: Sequence[Recorded]) -> dict[str, Recorded]:
    """By their short names, where those tell them apart."""
    names = [score.name for score in scores]
    return {score.name if names.count(score.name) == 1 else score.column: score for score in scores}


def _recorded(tables: Sequence[Table]) -> dict[str, Recorded]:
    """The scores that all the logs have."""
    own = {table.name: (table.log and table.log.scores) or () for table in tables}
    for name, scores in own.items():
        if not scores:
            fix = Message("score its texts, as with ", Option("metric", "exact_match"), ", or have its tool score it.")
            raise InputError("this log has no scores.", place=name, fix=fix)
    columns = {name: [score.column for score in scores] for name, scores in own.items()}
    shared = [score for score in own[tables[0].name] if all(score.column in names for names in columns.values())]
    if not shared:
        cause = f"the logs share no score: {'; '.join(f'{name} has {quoted(x)}' for name, x in columns.items())}."
        raise InputError(cause, fix="score their texts, as with " + Option("metric", "exact_match") + ".")
    return _labelled(shared)


def scores_left_out(metrics: Mapping[str, Metric], dataset: Dataset) -> list[str]:
    """Warnings about the scores that only some of the logs have, where the others are scored by default."""
    read = {metric.traits.kind.column for metric in metrics.values()} - {None}
    tables = {system.table.name: system.table for system in dataset.systems.values()}
    return [
        f"not every log has {quoted(left)} as {name} does, so that is left out."
        for name, table in tables.items()
        if read and table.log and (left := [x.column for x in table.log.scores or () if x.column not in read])
    ]
