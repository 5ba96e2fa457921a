"""Results go to standard output or a file; warnings, errors and progress go to standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from textgauge.cli.files import write_out
from textgauge.errors import InputError
from textgauge.render.escaping import printable
from textgauge.render.records import Record, write_csv, write_json
from textgauge.render.report import Report
from textgauge.render.terminal import Terminal
from textgauge.text.files import check_writable

_QUIET_SECONDS = 0.5  # work that ends sooner shows no progress bar


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"


_BY_SUFFIX = {
    ".json": Format.JSON,
    ".csv": Format.CSV,
    ".tsv": Format.CSV,
    ".md": Format.MARKDOWN,
    ".tex": Format.LATEX,
}

_UNWRITTEN_SUFFIXES = (".html", ".pdf", ".xlsx", ".parquet", ".docx", ".gz")

FormatOption = Annotated[
    Format | None,
    typer.Option("--format", "-f", case_sensitive=False, help="Default: table, or what the name after -o suggests."),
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
    """Where and how a command reports. Build it before the work starts, so that a bad path fails early."""

    format: Format | None = None
    path: str | None = None
    digits: int | None = None

    def __post_init__(self) -> None:
        if self.path not in (None, "-"):
            check_writable(self.path)
        if self._suffix in _UNWRITTEN_SUFFIXES:
            fix = f"name a file that ends in {', '.join(_BY_SUFFIX)} or .txt."
            raise InputError(f"results cannot be written as {self._suffix}.", place=self.path, fix=fix)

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
        to_file = self.path not in (None, "-")
        chosen = self.format or _BY_SUFFIX.get(self._suffix, Format.TABLE)
        if chosen is Format.JSON:
            text = write_json(data())
        elif chosen is Format.CSV:
            if records is None:
                raise InputError("this result is not one table.", place="--format csv", fix="use --format json.")
            text = write_csv(records(), "\t" if self._suffix == ".tsv" else ",")
        elif chosen is Format.MARKDOWN:
            from textgauge.render.markdown import write_markdown

            text = write_markdown(report(), self.digits)
        elif chosen is Format.LATEX:
            from textgauge.render.latex import write_latex

            text = write_latex((paper or report)(), self.digits)
        else:
            text = Terminal(self.digits, colour=not to_file and _has_colour(sys.stdout)).write(report())
        write_out(self.path, text)


def _has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def complain(label: str, message: str) -> None:
    """Print `label: message` on standard error."""
    if _has_colour(sys.stderr):
        label = f"\x1b[1;{31 if label == 'error' else 33}m{label}\x1b[0m"
    print(f"{label}: {printable(message)}", file=sys.stderr)


def print_warnings(messages: Iterable[str]) -> None:
    for message in dict.fromkeys(messages):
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
