"""Line-aligned text: one example on each line."""

import json
import re

from textgauge.readers.table import Reading, Table, fold
from textgauge.text.files import decode

_COLUMN = "text"


def read_lines(data: bytes, reading: Reading) -> Table:
    """Only LF or CRLF ends a line, and a blank line is an example."""
    text = decode(data, reading.name, reading.encoding)
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    warnings = []
    if len(lines) == 1 and "\r" in lines[0].strip():
        warnings.append(
            f"{reading.name} is read as one example: only LF or CRLF ends a line, and it has bare CRs. "
            "If those are its line ends, convert them: tr '\\r' '\\n'."
        )
    return Table(
        reading.name, {_COLUMN: lines}, range(1, len(lines) + 1), textual=True, sole=_COLUMN, warnings=warnings
    )


def format_of_first_line(data: bytes, reading: Reading, named_as_text: bool) -> str:
    """For standard input and unknown names. Anything is text, unless it starts with fields that are looked for.

    A model's output may well be JSON, so a file named as text stays text unless it starts with a header.
    """
    text = decode(data, reading.name, reading.encoding).lstrip()
    first = text.partition("\n")[0]
    for format, delimiters in (("tsv", "\t"), ("csv", ",;")):
        names = [fold(name.strip().strip('"')) for name in re.split(f"[{delimiters}]", first)]
        if sum(map(reading.is_field, names)) >= 2 and all(len(name) < 40 for name in names):
            return format
    if not named_as_text and text.startswith(("{", "[")):
        try:
            record, _ = json.JSONDecoder().raw_decode(text)
        except (ValueError, RecursionError):
            return "text"
        record = record[0] if isinstance(record, list) and record else record
        if isinstance(record, dict) and any(reading.is_field(fold(key)) for key in record):
            return "json"
    return "text"
