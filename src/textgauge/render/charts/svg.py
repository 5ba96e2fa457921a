"""A drawing as SVG: inside a page, whose theme decides its colours, or as a file that needs nothing else."""

from collections.abc import Callable, Sequence

from textgauge.render.charts.shapes import TEXT_SIZE, Area, Box, Dot, Drawing, Shape, Stroke
from textgauge.render.escaping import html
from textgauge.render.frame import FONTS, light_colours

SCALE = 0.68  # points for each unit of a drawing on paper, which sets its text at 8 points


def _points(points: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _tip(text: str) -> str:
    return f"<title>{html(text)}</title>" if text else ""


def _shape(shape: Shape, paint: Callable[[Shape], str]) -> str:
    if isinstance(shape, Stroke):
        dashes = ' stroke-dasharray="4 3"' if shape.dashed else ""
        return f'<polyline {paint(shape)} points="{_points(shape.points)}" stroke-width="{shape.width}"{dashes}/>'
    if isinstance(shape, Area):
        return f'<polygon {paint(shape)} points="{_points(shape.points)}" opacity="{shape.opacity}"/>'
    if isinstance(shape, Dot):
        place = f'cx="{shape.x:.1f}" cy="{shape.y:.1f}" r="{shape.radius}"'
        return f"<circle {paint(shape)} {place}>{_tip(shape.tip)}</circle>"
    place = f'{paint(shape)} x="{shape.x:.1f}" y="{shape.y:.1f}"'
    if isinstance(shape, Box):
        size = f'width="{shape.width:.1f}" height="{shape.height:.1f}" rx="2" opacity="{shape.opacity:.2f}"'
        return f"<rect {place} {size}>{_tip(shape.tip)}</rect>"
    turn = f' transform="rotate(-90 {shape.x:.1f} {shape.y:.1f})"' if shape.upright else ""
    whole = _tip(shape.tip) if shape.tip != shape.text else ""
    return f'<text {place} text-anchor="{shape.anchor}"{turn}>{html(shape.text)}{whole}</text>'


def _themed(shape: Shape) -> str:
    return f'class="{shape.colour}"'


def _fixed(shape: Shape) -> str:
    colour = light_colours()[shape.colour]
    return f'fill="none" stroke="{colour}"' if isinstance(shape, Stroke) else f'fill="{colour}"'


def write_svg(drawing: Drawing, title: str, size: str) -> str:
    box = f"0 0 {drawing.width:g} {drawing.height:.0f}"
    shapes = "".join(_shape(shape, _themed) for shape in drawing.shapes)
    return f'<svg class="{size}" viewBox="{box}" role="img" aria-label="{html(title)}">{shapes}</svg>'


def write_svg_file(drawing: Drawing, title: str, fonts: Sequence[str] = FONTS) -> str:
    width, height = drawing.width, drawing.height
    size = f'width="{SCALE * width:.1f}pt" height="{SCALE * height:.1f}pt" viewBox="0 0 {width:g} {height:g}"'
    families = html("".join(f"'{name}', " for name in fonts))
    looks = f'font-family="{families}sans-serif" font-size="{TEXT_SIZE}" stroke-linejoin="round"'
    shapes = "".join(_shape(shape, _fixed) for shape in drawing.shapes)
    ground = '<rect width="100%" height="100%" fill="#ffffff"/>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {looks} role="img">{_tip(title)}{ground}{shapes}</svg>\n'
    return svg.replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")  # XML forbids these two
