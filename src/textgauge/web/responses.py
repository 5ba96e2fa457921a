"""What the routes take and give: strict JSON, pages from the templates, and files to download."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel, ConfigDict, Field

from textgauge.data.writing import encode
from textgauge.errors import InputError, suggest
from textgauge.render.blocks import Report, worded
from textgauge.render.html.blocks import write_html
from textgauge.render.pdf import write_pdf
from textgauge.render.records import write_json
from textgauge.version import __version__
from textgauge.web.wording import Controls

_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "pdf": "application/pdf",
}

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


Name = Annotated[str, Field(max_length=1000)]


class Body(BaseModel):
    """A request's JSON. A misspelt key is refused, and the docstrings of fields become the API's documentation."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Json(JSONResponse):
    """JSON as the command line writes it. Return it from a route, to skip FastAPI's slower and looser encoder."""

    def render(self, content: Any) -> bytes:
        return encode(write_json(content, indent=None))


def download(content: str | bytes, name: str, warnings: Sequence[str] = ()) -> Response:
    """A file to save. `name` may be a user's text; its ending gives the type. `warnings` are about the file itself."""
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(encode(name), safe='')}"}
    if warnings:
        headers["Textgauge-Warnings"] = json.dumps(list(warnings))
    media_type = _MEDIA_TYPES.get(name.rpartition(".")[2], "application/octet-stream")
    return Response(encode(content) if isinstance(content, str) else content, headers=headers, media_type=media_type)


def page(request: Request, template: str, /, **values: Any) -> HTMLResponse:
    section = "/" + request.scope["path"].strip("/").partition("/")[0]
    text = _TEMPLATES.get_template(template).render(menu=MENU, section=section, version=__version__, **values)
    return HTMLResponse(encode(text))


def report_file(format: str, name: str, title: str, report: Report, warnings: Iterable[str] = ()) -> Response:
    """`format` is html or pdf, and is added to `name` unless that ends in it."""
    name = f"{name.removesuffix(f'.{format}')}.{format}"
    controls = Controls({})  # for whatever the page has not worded
    report, warnings = worded(report, controls), map(controls, warnings)
    if format == "html":
        return download(write_html(title, report, warnings), name)
    if format == "pdf":
        pdf = write_pdf(title, report, warnings)
        return download(pdf.content, name, pdf.warnings)
    raise InputError(f'a report cannot be written as "{format}".', place="format", fix=suggest(format, ("html", "pdf")))
