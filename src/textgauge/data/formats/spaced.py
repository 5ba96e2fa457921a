"""What the formats without a header share: a record on each line, with fields between spaces or tabs."""

import re
from collections.abc import Iterator

from textgauge.data.files import File, line_blocks
from textgauge.data.table import Reading

_SAMPLE = 1 << 14  # characters; less than any file's head
_GAP = re.compile(r"[ \t]+")


def lines_of(file: File, reading: Reading) -> list[str]:
    """The lines without their padding. These formats hold no free text, so a bare CR can only end a line."""
    return [line.strip(" \t\r") for line in "".join(line_blocks(file, reading.encoding)).split("\n")]


def first_lines(text: str) -> Iterator[str]:
    """Enough whole lines to tell a format by."""
    sample = text[:_SAMPLE].rstrip() if len(text) <= _SAMPLE else text[:_SAMPLE]
    lines = re.split(r"(?<!\r)\r*\n|\r", sample) if "\r" in sample else sample.split("\n")
    return (line.strip(" \t") for line in (lines if len(text) <= _SAMPLE else lines[:-1]))


def fields_of(line: str) -> list[str]:
    """Only spaces and tabs part fields: a no-break space may be a token."""
    return line.split() if line.isascii() else _GAP.split(line)
