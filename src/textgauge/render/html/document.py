"""A report as one HTML file, which runs no script and asks for nothing."""

from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files

from textgauge.render.blocks import Report, Table, Verdict
from textgauge.render.escaping import html
from textgauge.render.frame import FORMAT, GENERATOR, byline
from textgauge.render.html.blocks import write_blocks

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


def write_html(title: str, report: Report, warnings: Iterable[str] = (), digits: int | None = None) -> str:
    static = files(__package__) / "static"
    style = "".join((static / name).read_text("utf-8") for name in ("report.css", "document.css"))
    verdicts = "".join(
        f'<p class="verdict {"passed" if each.passed else "failed"}">{html(each.text)}</p>'
        for each in report
        if isinstance(each, Verdict)
    )
    # In a file, a row has nothing to open.
    report = [replace(block, keys=()) if isinstance(block, Table) else block for block in report]
    # The empty icon keeps a browser from asking for /favicon.ico.
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="{GENERATOR}">
<meta name="format" content="{FORMAT}">
<title>{html(title)}</title>
<link rel="icon" href="data:,">
<style>
{style}</style>
</head>
<body>
<header><h1>{html(title)}</h1><p>{byline()}</p></header>
<main class="report">{verdicts}{write_blocks(report, warnings, digits)}</main>
<footer>{FORMAT}</footer>
</body>
</html>
"""
