"""A report as a file to download."""

from collections.abc import Iterable

from fastapi import Response

from textgauge.errors import InputError, suggest
from textgauge.render.blocks import Report, worded
from textgauge.render.html.document import write_html
from textgauge.render.pdf import write_pdf
from textgauge.web.responses import download
from textgauge.web.wording import Controls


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
