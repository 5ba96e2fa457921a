"""The templates, and the menu that they share."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from textgauge.data.writing import encode
from textgauge.version import __version__

MENU = {
    "/": "Calculator",
    "/learn": "Learn",
    "/datasets": "Data sets",
    "/runs": "Runs",
    "/rate": "Rate",
    "/feedback": "Feedback",
}

_TEMPLATES = Environment(
    loader=PackageLoader("textgauge.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(request: Request, template: str, /, **values: Any) -> HTMLResponse:
    section = "/" + request.scope["path"].strip("/").partition("/")[0]
    text = _TEMPLATES.get_template(template).render(menu=MENU, section=section, version=__version__, **values)
    return HTMLResponse(encode(text))
