"""What `score` and `compare` can write besides their report: a paper's table, a list of examples, the bare number."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from textgauge.cli.options import option
from textgauge.cli.output import Destination, Format
from textgauge.errors import InputError, counted
from textgauge.messages import Option
from textgauge.render.blocks import Block, Report
from textgauge.rounding import write_number

if TYPE_CHECKING:
    from textgauge.reports.scores.wins_and_losses import Listing
    from textgauge.scoring.evaluation import Evaluation
    from textgauge.scoring.files.dataset import Sources
    from textgauge.scoring.files.request import Outcome

_PAPER_FORMATS = (Format.LATEX, Format.MARKDOWN)


@dataclass(frozen=True)
class Paper:
    """The options of the table that LaTeX and Markdown start with."""

    names: Annotated[
        list[str] | None,
        option("NAME=SHOWN", "In LaTeX and Markdown, show a system, set or metric so. Repeat it.", "--name"),
    ] = None
    label: Annotated[str | None, option("KEY", "The table's label in LaTeX, or its anchor in Markdown.")] = None
    intervals: Annotated[
        bool | None,
        option(None, "In that table. Default: shown, unless there are sets or runs.", "--intervals/--no-intervals"),
    ] = None
    full_report: Annotated[bool, option(None, "In LaTeX, add the report's other tables.", "--full-report")] = False

    def __post_init__(self) -> None:
        if self.label is not None and not re.fullmatch(r"[A-Za-z0-9:._/-]+", self.label):
            fix = "use letters, digits and : . _ / - as in tab:results."
            raise InputError("this cannot be a label.", place=Option("label", self.label), fix=fix)

    @property
    def _is_styled(self) -> bool:
        return bool(self.names or self.label) or self.intervals is not None

    def check(self, destination: Destination) -> None:
        if self._is_styled and destination.chosen_format not in _PAPER_FORMATS:
            cause = "--name, --label and --intervals shape the table of LaTeX and Markdown only."
            raise InputError(cause, fix="add -o table.tex or -o table.md, or leave them out.")

    def is_alone(self, destination: Destination) -> bool:
        """A file that a paper includes has no use for rankings, p-values and examples."""
        return destination.chosen_format is Format.LATEX and not self.full_report

    def arrange(
        self, report: Report, slices: Iterable[Block], outcome: "Outcome", level: float, destination: Destination
    ) -> Report:
        """The report, led by the paper's table where that applies. `slices` are those that the user asked for."""
        from textgauge.reports.scores.scores import join_notes, with_joins

        evaluations = outcome.result.evaluations
        is_average = any(score.members for own in evaluations.values() for score in own.values())
        if destination.chosen_format in _PAPER_FORMATS and (len(evaluations) > 1 or is_average or self._is_styled):
            from textgauge.reports.scores.paper import Style, paper_table

            style = Style(self.names or (), self.label or "", self.intervals)
            table = paper_table(evaluations, outcome.result.comparison, level, style)
            if self.is_alone(destination):
                joins = join_notes(outcome.joins, outcome.keyless)
                return [table._replace(provenance=[*joins, *table.provenance]), *slices]
            repeats_first_table = len(evaluations) > 1 and not is_average
            report = [table, *report[1:]] if repeats_first_table else [table, *report]
        return with_joins(report, outcome.joins, outcome.keyless)


class Change(StrEnum):
    WINS = "wins"
    LOSSES = "losses"


@dataclass(frozen=True)
class ErrorAnalysis:
    listed: Annotated[
        list[Change] | None,
        option(None, "List all these examples in full, under the first metric. Repeat it for both.", "--list"),
    ] = None
    source: Annotated[str | None, option("FILE", "The source texts to list, a line for each example.")] = None

    def __post_init__(self) -> None:
        if self.source is not None and not self.listed:
            raise InputError("only --list shows the sources.", place="--source", fix="add --list losses.")

    def listings(self, outcome: "Outcome", sources: "Sources") -> "list[Listing]":
        if not self.listed:
            return []
        from textgauge.reports.scores.wins_and_losses import listings

        comparison = outcome.result.comparison
        assert comparison is not None
        texts = None if self.source is None else _source_lines(self.source, sources, outcome)
        return list(listings(comparison, outcome.result.systems, list(map(str, self.listed)), texts))


def _source_lines(path: str, sources: "Sources", outcome: "Outcome") -> list[str]:
    from textgauge.data.files import display_name
    from textgauge.data.reading import read_table
    from textgauge.data.table import Reading

    name, evaluation = next(iter(outcome.result.evaluations.items()))
    places = outcome.result.systems[name].places
    if places.noun != "line" or any(places.label(index) != index + 1 for index in range(evaluation.n)):
        fix = 'put the sources in a column "source" of the outputs or of the references.'
        raise InputError("these examples do not go by line number.", place=Option("source", path), fix=fix)
    table = read_table(path, Reading(display_name(path), lambda _: False, sources.encodings(path)), "text")
    lines = list(next(iter(table.columns.values())))
    if len(lines) < evaluation.n or any(lines[evaluation.n :]):
        cause = f"it has {counted(len(lines), 'line')} for {counted(evaluation.n, 'example')}."
        raise InputError(cause, place=table.name, fix="give each example one line.")
    return lines[: evaluation.n]


def bare_scores(evaluations: "Mapping[str, Evaluation]", digits: int | None) -> str:
    """A line for each system, with a tab between metrics. A script would take any word for a score."""
    lines = []
    for name, evaluation in evaluations.items():
        figures = []
        for spec, score in evaluation.items():
            if score.value is None:
                raise InputError(f"{spec} is undefined, so there is no number.", place=name, fix="see the warnings.")
            figures.append(repr(float(score)) if digits is None else write_number(score.value, digits))
        lines.append("\t".join(figures) + "\n")
    return "".join(lines)
