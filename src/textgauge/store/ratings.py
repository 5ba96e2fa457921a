"""The tables of human ratings. A study holds ratings on one rubric, and votes between pairs of systems."""

MIGRATIONS = {
    "studies": (
        """CREATE TABLE studies (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            rubric TEXT,
            scale TEXT
        )""",
        # An empty system is that of data without systems: NULL would escape the uniqueness.
        # A score is a number or a label, so it has no type.
        """CREATE TABLE ratings (
            id INTEGER PRIMARY KEY,
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            item TEXT NOT NULL,
            system TEXT NOT NULL,
            rater TEXT NOT NULL,
            criterion TEXT NOT NULL,
            score NOT NULL,
            UNIQUE (study, item, system, rater, criterion)
        )""",
        """CREATE TABLE votes (
            id INTEGER PRIMARY KEY,
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            item TEXT NOT NULL,
            system_a TEXT NOT NULL,
            system_b TEXT NOT NULL,
            rater TEXT NOT NULL,
            criterion TEXT NOT NULL,
            winner TEXT NOT NULL CHECK (winner IN ('a', 'b', 'tie')),
            UNIQUE (study, item, system_a, system_b, rater, criterion)
        )""",
    ),
}
