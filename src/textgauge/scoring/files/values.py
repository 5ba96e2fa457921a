"""The metrics of scores that the files hold already: in the columns that the user names, or as a log records them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from textgauge.core.metric import Metric
from textgauge.data.table import Recorded, Table, quoted
from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.metrics.values.mean import Mean, ValueMetric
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
            if isinstance(metric, Mean) and metric.low is metric.high is None and _are_shares(score.column, tables):
                metric = replace(metric, low=0, high=1)
            is_only_mean = isinstance(metric, Mean) and sum(isinstance(own, Mean) for own in takers.values()) <= 1
            key = label if is_only_mean else spec if len(columns) == 1 else f"{label} {spec}"
            metrics[f"{key} (value)" if key in metrics else key] = replace(metric, column=score.column)
    return metrics


def _are_shares(column: str, tables: Sequence[Table]) -> bool:
    """A log's scores from 0 to 1 are taken to have those bounds, as the mean of passes over repeats has."""
    return all(
        table.log
        and any(score.column == column for score in table.log.scores or ())
        and all(isinstance(value, str) or 0 <= value <= 1 for value in table.columns[column])
        for table in tables
    )


def _named_columns(names: Sequence[str], table: Table) -> dict[str, Recorded]:
    recorded = by_label(table.log.scores or ()) if table.log else {}
    return {name: recorded.get(name) or Recorded(name, name) for name in names}


def by_label(scores: Sequence[Recorded]) -> dict[str, Recorded]:
    """By their short names, where those tell them apart."""
    names = [score.name for score in scores]
    return {score.name if names.count(score.name) == 1 else score.column: score for score in scores}


def _recorded(tables: Sequence[Table]) -> dict[str, Recorded]:
    """The scores that all the logs have."""
    own = {table.name: (table.log and table.log.scores) or () for table in tables}
    for table in tables:
        if table.log and not table.log.scores:
            others = f" to average, only the inputs of {quoted(table.log.others)}" if table.log.others else ""
            fix = (
                "score its texts with a metric, as in " + Option("metric", (*table.log.others, "exact_match")[0]) + "."
            )
            raise InputError(f"this log has no scores{others}.", place=table.name, fix=fix)
    columns = {name: [score.column for score in scores] for name, scores in own.items()}
    shared = [score for score in own[tables[0].name] if all(score.column in names for names in columns.values())]
    if not shared:
        cause = f"the logs share no score: {'; '.join(f'{name} has {quoted(x)}' for name, x in columns.items())}."
        raise InputError(cause, fix="score their texts, as with " + Option("metric", "exact_match") + ".")
    return by_label(shared)


def scores_left_out(metrics: Mapping[str, Metric], dataset: Dataset) -> Iterator[str]:
    """Warnings about the scores that are not reported, where the logs' others are."""
    read = {metric.traits.kind.column for metric in metrics.values()} - {None}
    logs = {system.table.name: system.table.log for system in dataset.systems.values() if system.table.log}
    if not read:
        return
    for name, log in logs.items():
        if left := [score.column for score in log.scores or () if score.column not in read]:
            yield f"{name} has {quoted(left)}, which another log lacks, so that is left out."
        if log.others:
            yield f"{name} has no single number for each example under {quoted(log.others)}, so that is left out."
