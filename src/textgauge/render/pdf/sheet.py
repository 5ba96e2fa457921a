"""Pages that fill from the top. Lengths are in points."""

from collections.abc import Iterable

from fpdf import FPDF

from textgauge.render.pdf.colours import COLOURS
from textgauge.render.pdf.text import Style, Typesetter

LEFT = 42.0
WIDTH = 511.0  # of A4, between the margins
TOP = 44.0
BOTTOM = 790.0

CAPTION = Style(9.5, bold=True)
NOTE = Style(7.5, "muted")


class Sheet:
    def __init__(self, pdf: FPDF, typesetter: Typesetter) -> None:
        self.pdf, self.type = pdf, typesetter
        self.y = TOP
        self._held: list[tuple[str, Style, float]] = []
        pdf.add_page()

    def turn(self) -> None:
        self.pdf.add_page()
        self.y = TOP

    def hold(self, text: str, style: Style, gap: float) -> None:
        """A heading, which waits to be on the same page as what follows it."""
        self._held += [(text, style, gap)] if text else []

    def need(self, height: float) -> None:
        """Start a new page unless this much fits, under any headings that wait."""
        held, self._held = self._held, []
        height += sum(self.height([text], style) + gap for text, style, gap in held)
        if self.y + height > BOTTOM and self.y > TOP:
            self.turn()
        for text, style, gap in held:
            self.write(text, style)
            self.y += gap

    def height(self, texts: Iterable[str], style: Style, width: float = WIDTH) -> float:
        return style.leading * sum(1 for text in texts for _ in self.type.lines(self.type.showable(text), style, width))

    def line(self, x: float, top: float, text: str, style: Style, right_to_left: bool = False) -> None:
        self.type.draw(x, top + 1.03 * style.size, text, style, right_to_left)

    def write(self, text: str, style: Style, x: float = LEFT, width: float = WIDTH, ground: str | None = None) -> None:
        for line, backwards in self.type.lines(self.type.showable(text), style, width):
            self.need(style.leading)
            if ground:
                self.band(style.leading, ground)
            self.line(x, self.y, line, style, backwards)
            self.y += style.leading

    def fill(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.pdf.set_fill_color(COLOURS[colour])
        self.pdf.rect(x, y, width, height, "F")

    def band(self, height: float, colour: str) -> None:
        """The ground of a line. It overlaps the next, or a reader would show a seam."""
        self.fill(LEFT, self.y, WIDTH, height + 0.6, colour)

    def pad(self, height: float, colour: str) -> None:
        self.band(height, colour)
        self.y += height

    def rule(self, colour: str, width: float = WIDTH) -> None:
        self.fill(LEFT, self.y - 0.25, width, 0.5, colour)
