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
from textgauge.cli.options import option
from textgauge.cli.wording import in_flags
from textgauge.errors import InputError
from textgauge.render.blocks import Chart, Report, worded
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
    SVG = "svg"
    PNG = "png"
    CHART_PDF = "chart-pdf"


_BY_SUFFIX = {
    ".json": Format.JSON,
    ".csv": Format.CSV,
    ".tsv": Format.CSV,
    ".md": Format.MARKDOWN,
    ".markdown": Format.MARKDOWN,
    ".tex": Format.LATEX,
    ".latex": Format.LATEX,
    ".html": Format.HTML,
    ".htm": Format.HTML,
    ".pdf": Format.PDF,
    ".svg": Format.SVG,
    ".png": Format.PNG,
}
_CHARTS = (Format.SVG, Format.PNG, Format.CHART_PDF)
_PICTURES = {Format.PDF: ".pdf", Format.CHART_PDF: ".pdf", Format.SVG: ".svg", Format.PNG: ".png"}

_UNWRITTEN_SUFFIXES = """
    .avif .bmp .emf .eps .gif .heic .ico .jp2 .jpeg .jpg .pgf .ps .psd .svgz .tif .tiff .tikz .webp .wmf
    .adoc .doc .docx .epub .ipynb .mhtml .odp .odt .pages .ppt .pptx .rst .rtf .typ .xhtml .xps
    .numbers .ods .xls .xlsb .xlsm .xlsx .ini .json5 .jsonl .ndjson .toml .xml .yaml .yml
    .arrow .avro .db .dta .duckdb .feather .h5 .hdf5 .mat .msgpack .npy .npz .orc .parquet .pickle .pkl .rds .sav
    .sql .sqlite .sqlite3 .7z .br .bz2 .gz .lz4 .rar .tar .tgz .xz .zip .zst
"""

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
    "judge test": "Test of the judge",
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
    has_charts: bool = True


_running = _Command()


def _begin(context: typer.Context, format: Format | None) -> Format | None:
    """Every command that reports takes --format, so its callback is where one is seen to start."""
    name = context.command_path.partition(" ")[2]
    _running.title, _running.warnings = _TITLES.get(name, name.capitalize()), []
    _running.has_charts = name in _TITLES and name != "explain"
    return format


FormatOption = Annotated[
    Format | None,
    option(
        None,
        "Default: table, or what the name after -o suggests. svg, png and chart-pdf are the main chart alone.",
        "--format",
        "-f",
        case_sensitive=False,
        callback=_begin,
    ),
]
OutputOption = Annotated[str | None, option("FILE", "Write here instead of to standard output.", "--output", "-o")]
DigitsOption = Annotated[
    int | None, option("N", "Decimal places in tables. JSON and CSV keep them all.", min=0, max=15)
]


@dataclass(frozen=True)
class Destination:
    """Where and how a command reports. It is built before the work starts, so that a bad path fails early."""

    format: FormatOption = None
    path: OutputOption = None
    digits: DigitsOption = None

    def __post_init__(self) -> None:
        protect((), self.path)
        self._check_name()
        if self.chosen_format in _CHARTS and not _running.has_charts:
            raise self._no_chart()
        if self.chosen_format in (Format.PDF, Format.CHART_PDF, Format.PNG):
            from textgauge.render.pdf.typesetter import require_typst

            suffix = _PICTURES[self.chosen_format]
            kind = suffix[1:].upper()
            if not self._to_file and sys.stdout.isatty():
                place = f"--format {self.chosen_format}"
                raise InputError(f"a terminal cannot show a {kind}.", place=place, fix=f"add -o report{suffix}.")
            require_typst(kind)

    def _check_name(self) -> None:
        """A file must hold what its name promises. A suffix that names no format, such as .v2, promises nothing."""
        if self._suffix in _UNWRITTEN_SUFFIXES.split():
            fix = f"name a file that ends in {', '.join(_BY_SUFFIX)} or .txt."
            raise InputError(f"results cannot be written as {self._suffix}.", place=self.path, fix=fix)
        named = _BY_SUFFIX.get(self._suffix)
        if named and _PICTURES.get(named) != _PICTURES.get(self.chosen_format):
            cause = f"--format {self.chosen_format} does not write a {self._suffix} file."
            raise InputError(cause, place=self.path, fix="leave out --format, or change the name.")

    def _no_chart(self) -> InputError:
        place = self.path if self._to_file else f"--format {self.chosen_format}"
        return InputError("this result has no chart.", place=place, fix="write the report, as with -o report.html.")

    @property
    def _to_file(self) -> bool:
        return self.path not in (None, "-")

    @property
    def chosen_format(self) -> Format:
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
        columns: Iterable[str] = (),
    ) -> None:
        """Write `data` as JSON, `records` as CSV, or else `report`. Each must hold the whole result.

        `columns` head a CSV that may have no records.
        """
        text: str | bytes
        if self.chosen_format is Format.JSON:
            text = write_json(in_flags.data(data()))
        elif self.chosen_format is Format.CSV:
            if records is None:
                raise InputError("this result is not one table.", place="--format csv", fix="use --format json.")
            text = write_csv(map(in_flags.data, records()), "\t" if self._suffix == ".tsv" else ",", columns)
        else:
            blocks = worded(report(), in_flags)
            text = self._main_chart(blocks) if self.chosen_format in _CHARTS else self._document(blocks)
        write_out(self.path, text)

    def _document(self, report: Report) -> str | bytes:
        match self.chosen_format:
            case Format.MARKDOWN:
                from textgauge.render.markdown import write_markdown

                return write_markdown(report, self.digits)
            case Format.LATEX:
                from textgauge.render.latex import write_latex

                return write_latex(report, self.digits)
            case Format.HTML:
                from textgauge.render.html.blocks import write_html

                return write_html(_running.title, report, _running.warnings, self.digits)
            case Format.PDF:
                from textgauge.render.pdf import write_pdf

                content, about_fonts = write_pdf(_running.title, report, _running.warnings, self.digits)
                print_warnings(about_fonts)
                return content
        return Terminal(self.digits, colour=not self._to_file and _has_colour(sys.stdout)).write(report)

    def _main_chart(self, report: Report) -> str | bytes:
        from textgauge.render.charts import draw_figure
        from textgauge.render.charts.svg import write_svg_file
        from textgauge.render.pdf import write_figure

        charts = [block for block in report if isinstance(block, Chart)]
        if not charts:
            raise self._no_chart()
        chart = charts[0]
        if len(charts) > 1:
            complain("note", f'this is the first of {len(charts)} charts, "{chart.title}". -o report.pdf has them all.')
        if self.chosen_format is Format.SVG:
            return write_svg_file(draw_figure(chart, self.digits), chart.title)
        content, about_fonts = write_figure(chart, "png" if self.chosen_format is Format.PNG else "pdf", self.digits)
        print_warnings(about_fonts)
        return content


@dataclass(frozen=True)
class PlainDestination(Destination):
    """Of a command that shows no decimals, and so has no --digits."""

    digits: None = field(default=None, kw_only=True)


def names_a_format(suffix: str) -> bool:
    return suffix in _BY_SUFFIX or suffix in _UNWRITTEN_SUFFIXES.split()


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
