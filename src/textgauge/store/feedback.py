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
    # The outcomes that the user has declared a direction for.
    "directions": ("CREATE TABLE directions (name TEXT PRIMARY KEY, higher_is_better INTEGER NOT NULL)",),
    # A digest of the events of each imported file that had feedback without a time, by which it is known again.
    "imported": (
        "CREATE TABLE imported (events INTEGER NOT NULL, digest BLOB NOT NULL, PRIMARY KEY (events, digest))",
    ),
    # Salted digests of the deleted users' names and of their interactions' ids, each with the time of its deletion.
    "deleted": (
        "CREATE TABLE deleted (digest BLOB PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE TABLE salt (value BLOB NOT NULL)",
        "INSERT INTO salt VALUES (randomblob(16))",
    ),
}
