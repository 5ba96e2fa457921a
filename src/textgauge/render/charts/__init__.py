"""Charts laid out as plain shapes, which the pages, the HTML report and the PDF all draw."""

from textgauge.render.blocks import Bars, Chart, Heatmap, Lines, Printed, Report, Verdict
from textgauge.render.charts.bars import draw_bars
from textgauge.render.charts.heatmap import draw_heatmap
from textgauge.render.charts.lines import draw_lines
from textgauge.render.charts.shapes import Drawing

_NARROW_MATRIX = 6


def draw(chart: Chart, width: float, digits: int | None = None) -> Drawing:
    if isinstance(chart, Bars):
        return draw_bars(chart, width, digits)
    return draw_lines(chart, width, digits) if isinstance(chart, Lines) else draw_heatmap(chart, width)


def side_by_side(report: Report) -> list[Printed | list[Chart]]:
    """The blocks with each chart in a row. Two share one if they have the same labels, or only one each."""
    blocks: list[Printed | list[Chart]] = []
    for block in report:
        if isinstance(block, Verdict):
            continue
        if not isinstance(block, Chart):
            blocks.append(block)
        elif blocks and isinstance(row := blocks[-1], list) and len(row) == 1 and _alike(row[0], block):
            row.append(block)
        else:
            blocks.append([block])
    return blocks


def _alike(one: Chart, other: Chart) -> bool:
    if isinstance(one, Heatmap) and isinstance(other, Heatmap):
        return one.columns == other.columns and len(one.columns) <= _NARROW_MATRIX
    if not (isinstance(one, Bars) and isinstance(other, Bars)):
        return False
    return one.labels == other.labels or len(one.labels) == len(other.labels) == 1
