"""The list of metrics, and one metric's page."""

import textwrap
from collections.abc import Iterator, Sequence

from textgauge.core.catalog import Description
from textgauge.render.blocks import Heading, Report, Table
from textgauge.render.records import Record

_WIDTH = 100


def list_report(described: Sequence[Description]) -> Report:
    rows = [[description.name, description.traits.kind.name, description.summary] for description in described]
    note = "`textgauge metrics NAME` shows a metric's formula and options."
    return [Table("", ["name", "input", "what it measures"], rows, [note])]


def metric_report(metric: Description) -> Report:
    kind = metric.traits.kind
    lines = [*metric.paragraphs, f"Prediction: {kind.prediction}. Reference: {kind.reference}."]
    if metric.traits.parts:
        lines.append(f"Parts that part= can choose: {', '.join(metric.traits.parts)}.")
    rows = [[option.name, metric.default(option), option.accepts, option.help] for option in metric.options]
    return [
        Heading(f"{metric.name}: {metric.summary}"),
        "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in lines),
        Table(
            "",
            ["option", "default", "takes", "meaning"],
            rows,
            [f"Write {metric.name}:option=value,option=value."],
        ),
    ]


def records(described: Sequence[Description]) -> Iterator[Record]:
    for description in described:
        scale = description.traits.scale
        yield {
            "name": description.name,
            "input": description.traits.kind.name,
            "low": scale.low,
            "high": scale.high,
            "higher_is_better": scale.higher_is_better,
            "summary": description.summary,
        }
