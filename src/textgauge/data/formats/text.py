"""Line-aligned text: one example on each line."""

import re

from textgauge.data.files import decode
from textgauge.data.json_text import LimitError, json_at
from textgauge.data.names import fold
from textgauge.data.table import Reading, Table

_COLUMN = "text"
_KEY = re.compile(r'"([^"]{1,40})"\s*:')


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
    if reading.task != "extraction" and lines and all(line.startswith('{"') and line.endswith("}") for line in lines):
        warnings.append(
            f"every line of {reading.name} is a JSON object, and is read as it stands. If the text is in one of its "
            "fields, add --input-format jsonl and --field prediction=NAME."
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
    for format, delimiter in (("tsv", "\t"), ("csv", ","), ("csv", ";")):
        cells = first.split(delimiter)
        # Prose has such words too, but with a space after each comma.
        prose = delimiter != "\t" and f"{delimiter} " in first
        names = [fold(cell.strip().strip('"')) for cell in cells]
        if not prose and sum(map(reading.is_field, names)) >= 2 and all(len(name) < 40 for name in names):
            return format
    if not named_as_text and text.startswith(("{", "[")):
        try:
            record, _ = json_at(text)
        except LimitError:  # if it has the fields, it is refused as JSON and not scored as text
            record = dict.fromkeys(_KEY.findall(first))
        except ValueError:
            return "text"
        record = record[0] if isinstance(record, list) and record else record
        if isinstance(record, dict) and any(reading.is_field(fold(key)) for key in record):
            return "json"
    return "text"
