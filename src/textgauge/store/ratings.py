"""The tables of human ratings. A study holds ratings on one rubric, and votes between pairs of systems."""

MIGRATIONS = {
    "studies": (
        """CREATE TABLE studies (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            rubric TEXT
        )""",
        # An empty system is that of data without systems: NULL would escape the uniqueness.
        """CREATE TABLE ratings (
            id INTEGER PRIMARY KEY,
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            item TEXT NOT NULL,
            system TEXT NOT NULL,
            rater TEXT NOT NULL,
            criterion TEXT NOT NULL,
            score REAL NOT NULL,
            UNIQUE (study, item, system, rater, criterion)
        )""",
    ),
}
