"""A matrix of counts, such as a confusion matrix."""

from textgauge.render.blocks import Heatmap
from textgauge.render.charts.shapes import TEXT_SIZE, Box, Drawing, Label, Shape, fitted, series_colour, text_width

_WIDEST_CELL = 76
_TALLEST_CELL = 36
_LONGEST_LABEL = 130
_MOST_WITH_ZEROS = 8  # columns; in a larger matrix, zeros would hide the few other counts


def draw_heatmap(chart: Heatmap, width: float) -> Drawing:
    rows = [fitted(each, min(_LONGEST_LABEL, width / 4)) for each in chart.rows]
    left = max(map(text_width, rows), default=0) + 8 + 20 * bool(chart.row_axis)
    across = min((width - left) / max(len(chart.columns), 1), _WIDEST_CELL)
    down = max(min(across, _TALLEST_CELL), TEXT_SIZE + 2)
    columns = [fitted(each, _LONGEST_LABEL) for each in chart.columns]
    longest = max(map(text_width, columns), default=0)
    upright = longest > across - 4
    top = (longest + 8 if upright else 20) + 20 * bool(chart.column_axis)
    height = top + down * len(rows)
    row_axis = fitted(chart.row_axis, max(height - top, 60))

    shapes: list[Shape] = []
    if chart.column_axis:
        shapes.append(
            Label(left + across * len(columns) / 2, 12, fitted(chart.column_axis, width - left), "muted", "middle")
        )
    if chart.row_axis:
        shapes.append(Label(12, (top + height) / 2, row_axis, "muted", "middle", upright=True))
    for index in range(0, len(columns), int(TEXT_SIZE / across) + 1):
        x, said = left + across * (index + 0.5), chart.columns[index]
        shapes.append(
            Label(x + 4 * upright, top - 6, columns[index], "ink", "start" if upright else "middle", upright, said)
        )
    for index, (row, counts) in enumerate(zip(chart.rows, chart.counts, strict=True)):
        y, total = top + down * index, sum(counts)
        shapes.append(Label(left - 6, y + down / 2 + 4, rows[index], anchor="end", tip=row))
        for position, (column, count) in enumerate(zip(chart.columns, counts, strict=True)):
            x, text = left + across * position, f"{count:,.10g}"
            said = f"{chart.row_axis} {row}, {chart.column_axis} {column}: {text}".strip()
            # At most 0.6, so that the count stays readable on it in both themes.
            shade = (series_colour(0), 0.12 + 0.48 * count / total) if count else ("grid", 0.4)
            shapes.append(Box(x + 0.5, y + 0.5, across - 1, down - 1, *shade, tip=said))
            if text_width(text) <= across - 2 and (count or len(columns) <= _MOST_WITH_ZEROS):
                shapes.append(Label(x + across / 2, y + down / 2 + 4, text, "ink" if count else "muted", "middle"))
    return Drawing(width, height + 2, shapes)
