"""Server-sent events."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from textgauge.models.faults import cut_stream

DONE = "[DONE]"
LINE_END = re.compile(r"\r\n|\r|\n")


class Event(NamedTuple):
    name: str
    data: str


def events_in(text: str) -> Iterator[Event]:
    lines = LINE_END.split(text)
    if lines[-1] and not lines[-1].endswith(DONE):
        raise cut_stream()
    name = ""
    data: list[str] = []
    for line in [*lines, ""]:
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip().lower()
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if data or name == "error":
                yield Event(name, "\n".join(data))
            name, data = "", []
