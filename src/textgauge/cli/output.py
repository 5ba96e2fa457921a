"""Results go to standard output or a file; warnings, errors and progress go to standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from textgauge.cli.files import protect, write_out
from textgauge.cli.wording import in_flags
from textgauge.errors import InputError
from textgauge.render.blocks import Report, worded
from textgauge.render.escaping import printable
from textgauge.render.records import Record, write_csv, write_json
from textgauge.render.terminal import Terminal

_QUIET_SECONDS = 0.5  # work that ends sooner shows no progress bar


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"
    PDF = "pdf"


_BY_SUFFIX = {
    ".json": Format.JSON,
    ".csv": Format.CSV,
    ".tsv": Format.CSV,
    ".md": Format.MARKDOWN,
    ".tex": Format.LATEX,
    ".html": Format.HTML,
    ".htm": Format.HTML,
    ".pdf": Format.PDF,
}

_UNWRITTEN_SUFFIXES = (".xlsx", ".parquet", ".docx", ".gz")

_TITLES = {
    "score": "Scores",
    "compare": "Comparison of systems",
    "calculate": "Calculation",
    "explain": "Explanation of a score",
    "run": "Test run",
    "diff": "Changes between two runs",
    "feedback report": "Production feedback",
    "judge audit": "Audit of the judge",
    "judge calibrate": "Calibration of the judge",
    "judge grade": "The judge's grades",
    "judge pairwise": "The judge's preferences",
    "ratings agreement": "Agreement between raters",
    "ratings correlate": "Metrics against ratings",
    "ratings rank": "Ranking from votes",
    "ratings summary": "Mean ratings",
}


@dataclass
class _Command:
    """What a file to share says besides its report, since its reader sees neither the command nor standard error."""

    title: str = "Report"
    warnings: list[str] = field(default_factory=list)


_running = _Command()


def _begin(context: typer.Context, format: Format | None) -> Format | None:
    """Every command that reports takes --format, so its callback is where one is seen to start."""
    name = context.command_path.partition(" ")[2]
    _running.title, _running.warnings = _TITLES.get(name, name.capitalize()), []
    return format


FormatOption = Annotated[
    Format | None,
    typer.Option(
        "--format",
        "-f",
        case_sensitive=False,
        callback=_begin,
        help="Default: table, or what the name after -o suggests.",
    ),
]
OutputOption = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here instead of to standard output."),
]
DigitsOption = Annotated[
    int | None,
    typer.Option(min=0, max=15, metavar="N", help="Decimal places in tables. JSON and CSV keep them all."),
]


@dataclass(frozen=True)
class Destination:
    """Where and how a command reports. It is built before the work starts, so that a bad path fails early."""

    format: FormatOption = None
    path: OutputOption = None
    digits: DigitsOption = None

    def __post_init__(self) -> None:
        protect((), self.path)
        if self._suffix in _UNWRITTEN_SUFFIXES:
            fix = f"name a file that ends in {', '.join(_BY_SUFFIX)} or .txt."
            raise InputError(f"results cannot be written as {self._suffix}.", place=self.path, fix=fix)
        if self._format is Format.PDF:
            from textgauge.render.pdf.typesetter import require_typst

            if not self._to_file and sys.stdout.isatty():
                raise InputError("a terminal cannot show a PDF.", place="--format pdf", fix="add -o report.pdf.")
            require_typst()

    @property
    def _to_file(self) -> bool:
        return self.path not in (None, "-")

    @property
    def _format(self) -> Format:
        return self.format or _BY_SUFFIX.get(self._suffix, Format.TABLE)

    @property
    def _suffix(self) -> str:
        return Path(self.path or "").suffix.lower()

    def send(
        self,
        *,
        report: Callable[[], Report],
        data: Callable[[], Any],
        records: Callable[[], Iterable[Record]] | None = None,
        paper: Callable[[], Report] | None = None,
    ) -> None:
        """Write `data` as JSON, `records` as CSV, `paper` as LaTeX, or else `report`."""
        chosen = self._format
        text: str | bytes

        def blocks() -> Report:
            return worded(paper() if paper and chosen is Format.LATEX else report(), in_flags)

        if chosen is Format.JSON:
            text = write_json(in_flags.data(data()))
        elif chosen is Format.CSV:
            if records is None:
                raise InputError("this result is not one table.", place="--format csv", fix="use --format json.")
            text = write_csv(map(in_flags.data, records()), "\t" if self._suffix == ".tsv" else ",")
        elif chosen is Format.MARKDOWN:
            from textgauge.render.markdown import write_markdown

            text = write_markdown(blocks(), self.digits)
        elif chosen is Format.LATEX:
            from textgauge.render.latex import write_latex

            text = write_latex(blocks(), self.digits)
        elif chosen is Format.HTML:
            from textgauge.render.html.document import write_html

            text = write_html(_running.title, blocks(), _running.warnings, self.digits)
        elif chosen is Format.PDF:
            from textgauge.render.pdf import write_pdf

            text, about_fonts = write_pdf(_running.title, blocks(), _running.warnings, self.digits)
            print_warnings(about_fonts)
        else:
            text = Terminal(self.digits, colour=not self._to_file and _has_colour(sys.stdout)).write(blocks())
        write_out(self.path, text)


def _has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def complain(label: str, message: str) -> None:
    """Print `label: message` on standard error."""
    if _has_colour(sys.stderr):
        label = f"\x1b[1;{31 if label == 'error' else 33}m{label}\x1b[0m"
    print(f"{label}: {printable(in_flags(message))}", file=sys.stderr)


def print_warnings(messages: Iterable[str]) -> None:
    for message in dict.fromkeys(messages):
        _running.warnings.append(in_flags(message))
        complain("warning", message)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None] | None]:
    """A callback for the share of the work that is done; None unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    with ExitStack() as stack:
        start = time.monotonic()
        shown: list[Callable[[float], None]] = []

        def report(share: float) -> None:
            if not shown and share < 1 and time.monotonic() - start > _QUIET_SECONDS:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                task = bar.add_task(title, total=1)
                shown.append(lambda share: bar.update(task, completed=share))
            for update in shown:
                update(share)

        yield report
