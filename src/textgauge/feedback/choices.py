"""The names that a store holds, for someone to choose from."""

import sqlite3

_MOST = 200
_QUERIES = {
    "versions": "SELECT version FROM interactions WHERE version NOT NULL GROUP BY 1",
    "tags": "SELECT tag.value FROM interactions, json_each(tags) AS tag GROUP BY 1",
    "outcomes": "SELECT name FROM feedback WHERE name != 'comment' GROUP BY 1",
}


def choices(db: sqlite3.Connection | None) -> dict[str, list[str]]:
    """The commonest versions, tags and outcomes, in the order of their names."""
    return {
        kind: sorted(name for (name,) in (db.execute(f"{query} ORDER BY count(*) DESC LIMIT {_MOST}") if db else ()))
        for kind, query in _QUERIES.items()
    }


def is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM interactions UNION ALL SELECT 1 FROM feedback LIMIT 1").fetchone()
