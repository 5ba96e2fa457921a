"""Ratings and votes as flat records, which read back as they were."""

from typing import Any

from textgauge.data.names import fold
from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.ratings.records import VOTE_COLUMNS, Ratings, Votes
from textgauge.ratings.tables import RATINGS_FORMAT, VOTES_FORMAT
from textgauge.ratings.votes import side_names


def rating_records(ratings: Ratings, columns: str | None = None) -> list[dict[str, Any]]:
    """A record per rating, or with `columns` a wide table: a column for each of the "criteria" or "raters"."""
    across = {"criteria": "criterion", "raters": "rater", None: None}[columns]
    records: dict[tuple[str, ...], dict[str, Any]] = {}
    headings = dict.fromkeys(getattr(row, across) for row in ratings.rows) if across else {}
    for name in headings:
        if fold(name) in ("item", "system", "rater", "criterion", "format"):
            raise InputError(
                f'a column called "{name}" would not read back.', place=Option("columns"), fix="export it long."
            )
    for row in ratings.labelled():
        fields = row._asdict()
        score = fields.pop("score")
        heading = fields.pop(across) if across else "score"
        record = records.setdefault(tuple(fields.values()), fields | headings)
        record[heading] = int(score) if isinstance(score, float) and score.is_integer() else score
    return [record | {"format": RATINGS_FORMAT} for record in records.values()]


def vote_records(votes: Votes) -> list[dict[str, Any]]:
    words = side_names(system for row in votes.rows for system in (row.system_a, row.system_b))
    return [
        dict(zip(VOTE_COLUMNS, (*row[:-1], words[row.winner]), strict=True), format=VOTES_FORMAT) for row in votes.rows
    ]
