"""The tables of production feedback. Times are microseconds since 1970, UTC."""

MIGRATIONS = {
    "events": (
        # Input and output come last, so that a report does not read through them. A BLOB in them is JSON.
        """CREATE TABLE interactions (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            time INTEGER NOT NULL,
            user TEXT,
            version TEXT,
            model TEXT,
            latency REAL,
            tokens INTEGER,
            cost REAL,
            tags TEXT,
            input,
            output
        )""",
        # No foreign key: feedback may arrive first. A change of mind is a further row, and the highest rank counts.
        """CREATE TABLE feedback (
            number INTEGER PRIMARY KEY,
            interaction TEXT NOT NULL,
            name TEXT NOT NULL,
            rank INTEGER NOT NULL,
            time INTEGER,
            received INTEGER NOT NULL DEFAULT (strftime('%s', 'now') * 1000000),
            user TEXT,
            value NOT NULL
        )""",
        "CREATE INDEX feedback_in_order ON feedback (interaction, name, rank)",
        """CREATE VIEW latest_feedback AS
            SELECT * FROM feedback AS given WHERE number = (
                SELECT number FROM feedback WHERE interaction = given.interaction AND name = given.name
                ORDER BY rank DESC, number DESC LIMIT 1
            )""",
    ),
}
