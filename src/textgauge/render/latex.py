"""Reports as LaTeX for a paper. The tables need the booktabs package."""

import re

from textgauge.render.blocks import Cell, Heading, Highlighted, Number, Printed, Report, Table, without_charts
from textgauge.render.escaping import latex

_MARKS = {"*": "*", "†": r"\dagger"}


def _signs(figures: str) -> str:
    return re.sub("[-+<]", r"$\g<0>$", figures)


def _cell(cell: Cell, digits: int | None) -> str:
    if not isinstance(cell, Number):
        return "" if cell is None else latex(str(cell))
    text = _signs(cell.figure(digits))
    if cell.best:
        text = rf"\textbf{{{text}}}"
    if cell.mark:
        text += rf"\rlap{{$^{{{''.join(_MARKS[mark] for mark in cell.mark)}}}$}}"  # hangs out, so digits line up
    return rf"{text}\enspace{{\scriptsize {_signs(cell.range(digits))}}}" if cell.interval else text


def _note(note: str) -> str:
    """A signature has no spaces, so let it break after its commas."""
    return re.sub(r",(?=\S)", r",\\allowbreak{}", latex(note))


def _table(table: Table, digits: int | None) -> str:
    alignment = "".join("r" if table.is_numeric(index) else "l" for index in range(len(table.columns)))
    lines = [
        r"\begin{table}[t]",
        r"\centering",
        *([rf"\caption{{{latex(table.title)}}}"] if table.title else []),
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(map(latex, table.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(_cell(cell, digits) for cell in row) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if table.notes:
        lines += [
            r"\par\smallskip\raggedright\footnotesize",
            *(rf"{_note(note)}\par" for note in table.notes),
        ]
    return "\n".join([*lines, r"\end{table}"])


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
    blocks = ["% Needs \\usepackage{booktabs}", *(_block(block, digits) for block in without_charts(report))]
    return "\n\n".join(blocks) + "\n"
