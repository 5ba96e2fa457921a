"""Reports as PDF, and single charts as PDF or PNG. Python turns the blocks into JSON, and a template sets them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from textgauge.render.blocks import Bars, Chart, Heading, Highlighted, Printed, Report, Series, Table, Verdict
from textgauge.render.charts import draw, draw_figure, side_by_side
from textgauge.render.charts.layout import extremes
from textgauge.render.charts.svg import SCALE, write_svg_file
from textgauge.render.escaping import one_line
from textgauge.render.frame import FORMAT, GENERATOR, byline, light_colours
from textgauge.render.pdf.tables import WIDTH, table_parts
from textgauge.render.pdf.typesetter import Json, Typesetter

_BETWEEN_CHARTS = 22
_PIXELS_PER_INCH = 600  # what journals ask of line art
_TALLEST_CHART = 650  # points, which leaves a page room for a heading, the caption and the notes


class Typeset(NamedTuple):
    content: bytes
    warnings: list[str]  # about the file itself


def _page_sized(chart: Chart, width: float, digits: int | None) -> Iterator[Chart]:
    """Rows that do not fit on a page go on in another chart with the same axis."""
    if not isinstance(chart, Bars) or len(chart.labels) < 2 or _height(chart, width, digits) <= _TALLEST_CHART:
        yield chart
        return
    reach, middle = extremes(chart.series, chart.reach or ()), len(chart.labels) // 2
    for half, notes in ((slice(middle), ()), (slice(middle, None), chart.notes)):
        series = [Series(whole.name, whole.values[half]) for whole in chart.series]
        part = chart._replace(labels=chart.labels[half], series=series, reach=reach, notes=notes)
        yield from _page_sized(part, width, digits)


def _height(chart: Chart, width: float, digits: int | None) -> float:
    return SCALE * draw(chart, width / SCALE, digits).height


def _chart_rows(charts: Sequence[Chart], setter: Typesetter, digits: int | None) -> Iterator[Json]:
    def figure(chart: Chart, width: float) -> Json:
        drawing = draw(setter.relabelled(chart), width / SCALE, digits)
        return {
            "title": setter.text(chart.title, width / 11),
            "svg": write_svg_file(drawing, "", setter.families),
            "height": min(SCALE * drawing.height, _TALLEST_CHART),
            "notes": [setter.text(note, width / 8) for note in chart.notes],
        }

    half = (WIDTH - _BETWEEN_CHARTS) / 2
    if len(charts) > 1 and all(_height(chart, half, digits) <= _TALLEST_CHART for chart in charts):
        yield {"kind": "charts", "charts": [figure(chart, half) for chart in charts], "gap": _BETWEEN_CHARTS}
        return
    for chart in charts:
        for part in _page_sized(chart, WIDTH, digits):
            yield {"kind": "charts", "charts": [figure(part, WIDTH)], "gap": 0}


def _blocks(block: Printed | list[Chart], setter: Typesetter, digits: int | None) -> Iterator[Json]:
    match block:
        case str():
            yield {"kind": "paragraph", "text": setter.text(block)}
        case Heading():
            yield {"kind": "heading", "text": setter.text(block.text, WIDTH / 14)}
        case Highlighted():
            label, text = setter.text(block.label), setter.marked(block.pieces())
            yield {"kind": "highlighted", "label": label, "text": text, "tone": "bad" if block.marks_faults else "good"}
        case Table(drawn=False):
            parts, notes = table_parts(block, setter, digits), [setter.text(note) for note in block.notes]
            yield {"kind": "table", "title": setter.text(block.title), "parts": parts, "notes": notes}
        case list():
            yield from _chart_rows(block, setter, digits)


def write_pdf(title: str, report: Report, warnings: Iterable[str] = (), digits: int | None = None) -> Typeset:
    warnings = list(dict.fromkeys(warnings))
    with Typesetter([title, report, warnings]) as setter:
        verdicts = [block for block in report if isinstance(block, Verdict)]
        document = {
            "about": {"title": one_line(title), "generator": GENERATOR, "format": FORMAT, "byline": byline()},
            "colours": light_colours(),
            "title": setter.text(title, WIDTH / 21),
            "verdicts": [
                {"passed": verdict.passed, "lines": [setter.text(line) for line in verdict.text.split("\n")]}
                for verdict in verdicts
            ],
            "warnings": [setter.text("Warning: " + text) for text in (*setter.warnings(codes_only=True), *warnings)],
            "blocks": [data for block in side_by_side(report) for data in _blocks(block, setter, digits)],
        }
        return Typeset(setter.compile("report.typ", document), setter.warnings())


def write_figure(chart: Chart, format: Literal["pdf", "png"], digits: int | None = None) -> Typeset:
    with Typesetter(chart) as setter:
        drawing = draw_figure(setter.relabelled(chart), digits)
        svg = write_svg_file(drawing, "", setter.families)
        figure = {"title": one_line(chart.title), "generator": GENERATOR, "svg": svg, "width": SCALE * drawing.width}
        return Typeset(setter.compile("figure.typ", figure, format=format, ppi=_PIXELS_PER_INCH), setter.warnings())
