"""Reports as PDF. The libraries of the `web` extra load when the first one is written."""

from collections.abc import Iterable
from typing import NamedTuple

from textgauge.errors import import_extra
from textgauge.render.blocks import Report


class Pdf(NamedTuple):
    content: bytes
    warnings: list[str]  # about the file itself, which also shows them


def require_libraries() -> None:
    for module in ("fpdf", "uharfbuzz"):
        import_extra(module, "web", "writing a PDF")


def write_pdf(title: str, report: Report, warnings: Iterable[str] = (), digits: int | None = None) -> Pdf:
    require_libraries()
    from textgauge.render.pdf.document import write_document

    return Pdf(*write_document(title, report, list(dict.fromkeys(warnings)), digits))
