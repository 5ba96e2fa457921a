"""Everything in the store, as events that an import reads back to the same state."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from textgauge.feedback.directions import declared
from textgauge.feedback.fields import DIRECTION, FORMAT, REACTIONS
from textgauge.feedback.recording import COLUMNS
from textgauge.feedback.times import write_time
from textgauge.feedback.values import unpacked


def interaction_record(row: Sequence[Any]) -> dict[str, Any]:
    """From its id and COLUMNS."""
    record = {name: unpacked(value) for name, value in zip(("id", *COLUMNS), row, strict=True) if value is not None}
    record["time"] = write_time(record["time"])
    if "tags" in record:
        record["tags"] = json.loads(record["tags"])
    return record


def spelled(name: str, value: Any) -> Any:
    """A stored reaction as people write it."""
    if name == "thumbs":
        return "up" if value else "down"
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else unpacked(value)


def all_events(db: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    """The interactions, then each piece of feedback in the order that it came, overruled and waiting ones too."""
    for row in db.execute(f"SELECT id, {', '.join(COLUMNS)} FROM interactions ORDER BY number"):
        yield {"format": FORMAT, **interaction_record(row)}
    directions = declared(db)
    query = "SELECT interaction, time, user, name, value FROM feedback ORDER BY number"
    for id, time, user, name, value in db.execute(query):
        about = {"interaction_id": id, "time": None if time is None else write_time(time), "user": user}
        reaction = {name: spelled(name, value)}
        yield {
            "format": FORMAT,
            **{key: each for key, each in about.items() if each is not None},
            **(reaction if name in REACTIONS else {"outcomes": reaction}),
            **({DIRECTION: directions.pop(name)} if name in directions else {}),
        }
