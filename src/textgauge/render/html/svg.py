"""A drawing as SVG. Colours are classes, so that the page's theme decides them."""

from collections.abc import Sequence

from textgauge.render.charts.shapes import Area, Box, Dot, Drawing, Shape, Stroke
from textgauge.render.escaping import html


def _points(points: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _tip(text: str) -> str:
    return f"<title>{html(text)}</title>" if text else ""


def _shape(shape: Shape) -> str:
    if isinstance(shape, Stroke):
        looks = f'stroke-width="{shape.width}"' + ' stroke-dasharray="4 3"' * shape.dashed
        return f'<polyline class="{shape.colour}" points="{_points(shape.points)}" {looks}/>'
    if isinstance(shape, Area):
        return f'<polygon class="{shape.colour}" points="{_points(shape.points)}" opacity="{shape.opacity}"/>'
    if isinstance(shape, Dot):
        place = f'cx="{shape.x:.1f}" cy="{shape.y:.1f}" r="{shape.radius}"'
        return f'<circle class="{shape.colour}" {place}>{_tip(shape.tip)}</circle>'
    place = f'class="{shape.colour}" x="{shape.x:.1f}" y="{shape.y:.1f}"'
    if isinstance(shape, Box):
        size = f'width="{shape.width:.1f}" height="{shape.height:.1f}" rx="2" opacity="{shape.opacity:.2f}"'
        return f"<rect {place} {size}>{_tip(shape.tip)}</rect>"
    turn = f' transform="rotate(-90 {shape.x:.1f} {shape.y:.1f})"' * shape.upright
    whole = _tip(shape.tip) if shape.tip != shape.text else ""
    return f'<text {place} text-anchor="{shape.anchor}"{turn}>{html(shape.text)}{whole}</text>'


def write_svg(drawing: Drawing, title: str, size: str) -> str:
    box = f"0 0 {drawing.width:g} {drawing.height:.0f}"
    shapes = "".join(map(_shape, drawing.shapes))
    return f'<svg class="{size}" viewBox="{box}" role="img" aria-label="{html(title)}">{shapes}</svg>'
