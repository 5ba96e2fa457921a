"""Charts laid out as plain shapes, which the pages, the HTML report and the PDF all draw."""

from textgauge.render.charts.bars import draw_bars
from textgauge.render.charts.heatmap import draw_heatmap
from textgauge.render.charts.lines import draw_lines
from textgauge.render.charts.shapes import Drawing
from textgauge.render.report import Bars, Chart, Lines


def draw(chart: Chart, width: float, digits: int | None = None) -> Drawing:
    if isinstance(chart, Bars):
        return draw_bars(chart, width, digits)
    return draw_lines(chart, width, digits) if isinstance(chart, Lines) else draw_heatmap(chart, width)
