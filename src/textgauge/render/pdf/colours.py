"""The light theme of the style sheet, so that a PDF looks like the pages."""

import re
from importlib.resources import files

from fpdf.drawing_primitives import DeviceRGB

_SHEET = (files("textgauge.render.html") / "static" / "report.css").read_text("utf-8")
_DECLARATION = r"(?:--|\.chart \.)([\w-]+)(?: \{ color)?: light-dark\(#(\w{6}),"

COLOURS = {
    name: DeviceRGB(*(each / 255 for each in bytes.fromhex(code))) for name, code in re.findall(_DECLARATION, _SHEET)
}
