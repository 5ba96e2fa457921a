"""Which interactions a command looks at, and the names that there are to choose from."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from textgauge.errors import InputError
from textgauge.feedback import values
from textgauge.feedback.times import Clock, write_second, write_time
from textgauge.messages import Option

_MOST_CHOICES = 200
_CHOICES = {
    "versions": "SELECT version FROM interactions WHERE version NOT NULL GROUP BY 1",
    "tags": "SELECT tag.value FROM interactions, json_each(tags) AS tag GROUP BY 1",
    "outcomes": "SELECT name FROM feedback WHERE name != 'comment' GROUP BY 1",
}


@dataclass(frozen=True)
class Selection:
    since: int | None = None
    until: int | None = None  # not included
    versions: Sequence[str] = ()  # any of them
    tags: Sequence[str] = ()  # any of them

    @classmethod
    def of(cls, clock: Clock, since: object, until: object, versions: Sequence[str], tags: Sequence[str]) -> Self:
        names = ([values.name(name) or "" for name in names] for names in (versions, tags))
        return cls(clock.bound(since, Option("since")), clock.bound(until, Option("until")), *names)

    def __post_init__(self) -> None:
        if self.since is not None and self.until is not None and self.since >= self.until:
            cause = f"the period from {write_time(self.since)} to {write_time(self.until)} is empty."
            raise InputError(cause, place=Option("until"), fix="the end is not included, so name a later one.")

    def sql(self) -> tuple[str, list[Any]]:
        """A condition on the table `interactions`, and its parameters."""
        versions, tags = (", ".join("?" * len(names)) for names in (self.versions, self.tags))
        conditions: dict[str, list[Any]] = {
            "interactions.time >= ?": [] if self.since is None else [self.since],
            "interactions.time < ?": [] if self.until is None else [self.until],
            f"version IN ({versions})": list(self.versions),
            f"EXISTS (SELECT 1 FROM json_each(tags) AS tag WHERE tag.value IN ({tags}))": list(self.tags),
        }
        text = " AND ".join(condition for condition, given in conditions.items() if given)
        return text or "TRUE", [name for given in conditions.values() for name in given]

    def cautions(self, db: sqlite3.Connection) -> Iterator[str]:
        """Each part of it that by itself selects nothing."""
        for name in self.versions:
            if not Selection(versions=[name])._finds_any(db):
                yield f'no interaction has the version "{name}".'
        for name in self.tags:
            if not Selection(tags=[name])._finds_any(db):
                yield f'no interaction has the tag "{name}".'
        if not Selection(self.since, self.until)._finds_any(db):
            first, last = db.execute("SELECT min(time), max(time) FROM interactions").fetchone()
            if first is not None:
                yield (
                    f"no interaction falls in this period: they run from {write_second(first)} to "
                    f"{write_second(last)}, and an age such as 7d counts back from now."
                )

    def _finds_any(self, db: sqlite3.Connection) -> bool:
        where, parameters = self.sql()
        return bool(db.execute(f"SELECT 1 FROM interactions WHERE {where} LIMIT 1", parameters).fetchone())


def choices(db: sqlite3.Connection | None) -> dict[str, list[str]]:
    """The commonest versions, tags and outcomes, in the order of their names."""
    if db is None:
        return {kind: [] for kind in _CHOICES}
    return {
        kind: sorted(name for (name,) in db.execute(f"{query} ORDER BY count(*) DESC LIMIT {_MOST_CHOICES}"))
        for kind, query in _CHOICES.items()
    }


def is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM interactions UNION ALL SELECT 1 FROM feedback LIMIT 1").fetchone()
