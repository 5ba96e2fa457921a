"""Line-aligned text: one example on each line."""

import re
from collections.abc import Iterator

from textgauge.data.files import File, line_blocks
from textgauge.data.json_text import LimitError, json_at
from textgauge.data.names import fold
from textgauge.data.table import Reading, Table
from textgauge.errors import InputError
from textgauge.messages import Advice, Message, Option

_COLUMN = "text"
_KEY = re.compile(r'"([^"]{1,40})"\s*:')


def read_lines(file: File, reading: Reading) -> Iterator[Table]:
    """A blank line is an example."""
    first = 1
    for block in line_blocks(file, reading.encoding):
        *lines, _ = (block.replace("\r\n", "\n") if "\r" in block else block).split("\n")
        if first == 1 and len(lines) == 1 and "\r" in lines[0].strip():
            cause = "its only LF is at the end, so its bare CRs could end lines or belong to one text."
            fix = "convert them: tr '\\r' '\\n' for an example on each line, or tr '\\r' ' ' for one example."
            raise InputError(cause, place=reading.name, fix=fix)
        warnings = list(_cautions(lines, reading)) if first == 1 else []
        numbers = range(first, first := first + len(lines))
        yield Table(reading.name, {_COLUMN: lines}, numbers, textual=True, sole=_COLUMN, warnings=warnings)


def _cautions(lines: list[str], reading: Reading) -> Iterator[str]:
    if reading.task != "extraction" and all(line.startswith('{"') and line.endswith("}") for line in lines):
        yield Message(
            f"every line of {reading.name} is a JSON object, and is read as it stands. ",
            "If the text is in one of its fields, end the file's name in .jsonl",
            Advice(" or add ", Option("input_format", "jsonl")),
            Advice(", and name the field with ", Option("field", "NAME", key="prediction")),
            ".",
        )


def format_of_first_line(text: str, reading: Reading, named_as_text: bool) -> str:
    """For standard input and unknown names. Anything is text, unless it starts with fields that are looked for.

    A model's output may well be JSON, so a file named as text stays text unless it starts with a header.
    """
    text = text.lstrip()
    first = re.split("[\r\n]", text, maxsplit=1)[0]
    for format, delimiter in (("tsv", "\t"), ("csv", ","), ("csv", ";")):
        # Prose has such words too, but with a space after each comma.
        prose = delimiter != "\t" and f"{delimiter} " in first
        names = [cell.strip().strip('"') for cell in first.split(delimiter)]
        if not prose and all(len(name) < 40 for name in names) and sum(reading.is_field(fold(x)) for x in names) >= 2:
            return format
    if not named_as_text and text.startswith(("{", "[")):
        try:
            record, _ = json_at(text)
        except ValueError as error:
            # `text` is only the file's start. One that has the fields is refused as JSON, and not scored as text.
            is_cut = isinstance(error, LimitError) or len(text) > 10_000
            record = dict.fromkeys(_KEY.findall(text[:10_000] if text.startswith("[") else first)) if is_cut else None
        record = record[0] if isinstance(record, list) and record else record
        if isinstance(record, dict) and any(reading.is_field(fold(key)) for key in record):
            return "json"
    return "text"
