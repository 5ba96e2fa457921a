"""From the options of `score` and `compare` to what the driver is asked."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from textgauge.cli import options
from textgauge.cli.files import TableFormat, protect, table_format, write_table
from textgauge.cli.output import progress_bar
from textgauge.core import registry
from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.scoring.files.dataset import Sources
    from textgauge.scoring.files.request import Comparing, Outcome
    from textgauge.scoring.per_example import ExampleOutput


def guard(sources: "Sources", *results: str | None) -> None:
    """Make sure that no result will be written over a file that is read."""
    for path in sources.outputs:
        if path.partition(":")[0].lower() in registry.built_in() and not Path(path).exists():
            raise InputError(
                "there is no such file.", place=path, fix="for the metric, write " + Option("metric", path) + "."
            )
    protect((*sources.outputs, *sources.references), *results)


@dataclass(frozen=True)
class Scoring:
    """The options of both `score` and `compare`."""

    reference: options.References = None
    metric: options.Metrics = None
    task: options.TaskOption = None
    lang: options.Lang = None
    field: options.Fields = None
    by: options.By = None
    systems: options.Systems = None
    cluster: options.Cluster = None
    per_example: options.PerExample = None
    level: options.Level = 0.95
    seed: options.Seed = DEFAULT_SEED
    input_format: options.InputFormat = None
    encoding: options.Encodings = None
    sheet: options.Sheet = None
    align: options.Align = False
    threads: options.Threads = None
    device: options.Device = None
    scheduler: options.Scheduler = None

    def run(self, files: list[str], output: str | None, comparing: "Comparing | None" = None) -> "Outcome":
        """Named metrics and the destinations are checked before any file is read."""
        from textgauge.scoring.files.dataset import Sources
        from textgauge.scoring.files.request import Request, score_files
        from textgauge.scoring.scores import chosen_metrics

        columns = self.field or (), self.by or (), self.systems, self.cluster
        sources = Sources(files, self.reference or (), *columns, self.input_format, sheet=self.sheet, task=self.task)
        sources = replace(sources, align=self.align).with_encodings(self.encoding)
        if self.per_example == "-":
            raise InputError("standard output has the report.", place=Option("per_example", "-"), fix="name a file.")
        examples = _example_output(self.per_example)
        named = chosen_metrics(self.metric, self.lang, self.device) if self.metric else {}
        guard(sources, output, self.per_example)
        if output or self.per_example:
            protect(sources.paths(), output, self.per_example)
        request = Request(sources, named, self.lang, self.device, comparing, self.seed, self.threads, self.scheduler)
        with progress_bar("Comparing" if comparing else "Scoring") as progress:
            return score_files(request._replace(examples=examples, progress=progress))


def _example_output(path: str | None) -> "ExampleOutput | None":
    if path is None:
        return None
    from textgauge.reports.scores.per_example import example_records
    from textgauge.scoring.per_example import ExampleOutput

    format = table_format(path, otherwise=TableFormat.JSONL)
    return ExampleOutput(path, example_records, lambda records: write_table(records, path, format))
