"""What to show, apart from any format. All text in it is plain: the writers escape it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from textgauge.rounding import write_number
from textgauge.stats.intervals import Interval
from textgauge.text.offsets import Span


class Number(NamedTuple):
    value: float | None
    percent: bool = False  # shown times 100; the table's heading must say so
    interval: Interval | None = None
    signed: bool = False
    best: bool = False
    mark: str = ""  # such as * for a significant difference
    digits: int | None = None  # fixed, whatever the user asks for
    is_bound: bool = False  # the real value is smaller still
    sd: float | None = None  # between training runs; only LaTeX and Markdown write it

    def _spell(self, number: float | None, digits: int | None) -> str:
        places = digits if self.digits is None else self.digits
        places = (1 if self.percent else 3) if places is None else places
        text = write_number(None if number is None else number * (100 if self.percent else 1), places)
        return f"+{text}" if self.signed and number is not None and not text.startswith("-") else text

    def figure(self, digits: int | None) -> str:
        return ("<" if self.is_bound else "") + self._spell(self.value, digits)

    def spread(self, digits: int | None) -> str:
        return "" if self.sd is None else f"± {self._spell(self.sd, digits)}"

    def range(self, digits: int | None) -> str:
        return "" if self.interval is None else "[{}, {}]".format(*(self._spell(end, digits) for end in self.interval))


Cell: TypeAlias = str | int | Number | None


class ColumnGroup(NamedTuple):
    name: str
    size: int


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()  # under the table: marks, signatures
    keys: Sequence[str] = ()  # on a page, what each row opens
    drawn: bool = False  # a chart shows every cell, so where there are charts the table is only read aloud
    # For a paper, so only LaTeX and Markdown write these.
    groups: Sequence[ColumnGroup] = ()  # a heading over the columns' own, from the first column on
    label: str = ""  # to refer to it by
    provenance: Sequence[str] = ()  # notes that LaTeX keeps as comments

    def is_numeric(self, column: int) -> bool:
        cells = [row[column] for row in self.rows if row[column] not in (None, "")]
        return bool(cells) and all(isinstance(cell, int | Number) for cell in cells)


class Highlighted(NamedTuple):
    """A user's text, with some spans marked."""

    label: str
    text: str
    spans: Sequence[Span] = ()
    role: str = ""  # in a transcript, whose turn it is: a page styles it by that
    marks_faults: bool = False  # so the marks are red, where those of matches are green

    def pieces(self) -> list[tuple[str, bool]]:
        """The text in order, each span with whether it is marked."""
        from itertools import groupby

        marked = bytearray(len(self.text))
        for start, end in self.spans:
            marked[start:end] = b"\1" * (end - start)
        runs = groupby(zip(self.text, marked, strict=True), key=lambda pair: pair[1])
        return [("".join(character for character, _ in run), bool(mark)) for mark, run in runs]


class Heading(NamedTuple):
    text: str


class Series(NamedTuple):
    name: str
    values: Sequence[Number | None]  # one for each label of the chart


class Bars(NamedTuple):
    """A row for each label: bars from zero or, with `dots`, points on an axis that fits them. Intervals are drawn."""

    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    axis: str = ""
    dots: bool = False
    line: float | None = None  # a value to compare with, such as no difference
    reach: tuple[float, float] | None = None  # the axis covers at least this
    notes: Sequence[str] = ()


class Lines(NamedTuple):
    """Values from left to right, with their intervals as a band."""

    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    axis: str = ""
    positions: Sequence[float] = ()  # of the labels, where they are not evenly spaced
    reach: tuple[float, float] | None = None
    notes: Sequence[str] = ()
    across: str = ""  # what the labels are


class Scatter(NamedTuple):
    """A named point for each label, with its interval. Positions far apart are put on a logarithmic axis."""

    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    positions: Sequence[float]  # of the labels, from left to right; none is negative
    axis: str = ""
    across: str = ""  # what the positions are
    notes: Sequence[str] = ()


class Heatmap(NamedTuple):
    """Counts, shaded by their share of the row."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    counts: Sequence[Sequence[float]]
    row_axis: str = ""
    column_axis: str = ""
    notes: Sequence[str] = ()


class Verdict(NamedTuple):
    """A gate's result, which a file to share puts under its title. Other formats have it in the report's last lines."""

    text: str
    passed: bool


Chart: TypeAlias = Bars | Lines | Scatter | Heatmap
Printed: TypeAlias = Table | Highlighted | Heading | str  # a string is a paragraph
Block: TypeAlias = Printed | Chart | Verdict
Report: TypeAlias = Sequence[Block]


def without_charts(report: Report) -> list[Printed]:
    """For the formats that cannot draw. A chart only repeats what a table says."""
    return [block for block in report if not isinstance(block, Chart | Verdict)]


def worded(report: Iterable[Block], wording: Callable[[str], str]) -> list[Block]:
    """The report with the options and places in its messages as one front end calls them."""

    def word(block: Block) -> Block:
        match block:
            case str():
                return wording(block)
            case Highlighted():
                return block
            case Heading() | Verdict():
                return block._replace(text=wording(block.text))
            case Table():
                rows = [[wording(cell) if isinstance(cell, str) else cell for cell in row] for row in block.rows]
                block = block._replace(rows=rows)
        return block._replace(title=wording(block.title), notes=list(map(wording, block.notes)))

    return list(map(word, report))


def preview(value: object, most: int = 48, *, keep_spaces: bool = False) -> str:
    """The start of a value, in at most `most` characters. A run of white space is one space unless it is kept.

    >>> preview("the  cat\\nsat", 8)
    'the cat…'
    """
    text = str(value) if keep_spaces else " ".join(str(value).split(maxsplit=most)[:most])
    return text if len(text) <= most else f"{text[: most - 1]}…"
