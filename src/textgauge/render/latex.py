"""Reports as LaTeX for a paper. The tables need the booktabs package."""

import re

from textgauge.render.blocks import Cell, Heading, Highlighted, Number, Printed, Report, Table, without_charts
from textgauge.render.escaping import latex, one_line

_MARKS = {"*": "*", "†": r"\dagger", "△": r"\bigtriangleup", "▽": r"\bigtriangledown"}
_MOST_IN_A_COLUMN = 5  # columns of a table; one with more spans both columns of a page
# Shrinks what is too wide. Without graphicx, \resizebox does nothing.
_FIT = r"\providecommand{\resizebox}[3]{#3}", r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def _signs(figures: str) -> str:
    return re.sub("[-+<]", r"$\g<0>$", figures)


def _cell(cell: Cell, digits: int | None) -> str:
    if not isinstance(cell, Number):
        return "" if cell is None else latex(str(cell))
    text = _signs(cell.figure(digits))
    if cell.best:
        text = rf"\textbf{{{text}}}"
    if cell.sd is not None:
        text += rf"\,{{\scriptsize {latex(cell.spread(digits)).replace(' ', '')}}}"
    if cell.mark:
        marks = "".join(_MARKS[mark] for mark in cell.mark)
        text += rf"\rlap{{$^{{\scriptscriptstyle {marks}}}$}}"  # hangs out, so digits line up
    return rf"{text}\enspace{{\scriptsize {_signs(cell.range(digits))}}}" if cell.interval else text


def _note(note: str) -> str:
    """A signature has no spaces, so let it break after its commas."""
    return re.sub(r",(?=\S)", r",\\allowbreak{}", latex(note))


def _group_lines(table: Table) -> list[str]:
    if not table.groups:
        return []
    names, rules, end = [], [], 0
    for group in table.groups:
        start, end = end + 1, end + group.size
        names.append(rf"\multicolumn{{{group.size}}}{{c}}{{{latex(group.name)}}}")
        if group.name:
            rules.append(rf"\cmidrule(lr){{{start}-{end}}}")
    return [" & ".join(names) + r" \\", " ".join(rules)]


def _table(table: Table, digits: int | None) -> str:
    alignment = "".join("r" if table.is_numeric(index) else "l" for index in range(len(table.columns)))
    environment = "table*" if len(table.columns) > _MOST_IN_A_COLUMN else "table"
    lines = [
        *(f"% {one_line(line)}" for line in table.provenance),
        rf"\begin{{{environment}}}[t]",
        r"\centering",
        *([rf"\caption{{{latex(table.title)}}}"] if table.title else []),
        *([rf"\label{{{table.label}}}"] if table.label else []),
        r"\smallskip",
        *_FIT,
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_group_lines(table),
        " & ".join(map(latex, table.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(_cell(cell, digits) for cell in row) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    if table.notes:
        lines += [
            r"\par\smallskip\raggedright\footnotesize",
            *(rf"{_note(note)}\par" for note in table.notes),
        ]
    return "\n".join([*lines, rf"\end{{{environment}}}"])


def _block(block: Printed, digits: int | None) -> str:
    if isinstance(block, Table):
        return _table(block, digits)
    if isinstance(block, Heading):
        return rf"\paragraph{{{latex(block.text)}}}"
    if isinstance(block, Highlighted):
        pieces = (rf"\textbf{{{latex(text)}}}" if marked else latex(text) for text, marked in block.pieces())
        return f"{latex(block.label)}: {''.join(pieces)}"
    return "\n\n".join(map(latex, block.split("\n")))


def write_latex(report: Report, digits: int | None = None) -> str:
    blocks = [
        "% Needs \\usepackage{booktabs}, and graphicx to shrink a wide table",
        *(_block(block, digits) for block in without_charts(report)),
    ]
    return "\n\n".join(blocks) + "\n"
