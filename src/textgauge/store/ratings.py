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
    # A round is a study that is rated in the workbench. Its raters' answers are the study's ratings or votes.
    # Ids are never used again, so a judge that outlives a deleted round cannot write into the next one.
    # The task is "score" or "pick". That is not a CHECK: SQLite widens one only by dropping the table, which cascades.
    "rounds": (
        """CREATE TABLE rounds (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            study INTEGER NOT NULL UNIQUE REFERENCES studies ON DELETE CASCADE,
            task TEXT NOT NULL,
            instructions TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT 0
        )""",
        # A subject is one response to score, or a pair to pick from. Their ids are in random order.
        """CREATE TABLE subjects (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            round INTEGER NOT NULL REFERENCES rounds ON DELETE CASCADE,
            shared INTEGER NOT NULL,
            item TEXT NOT NULL,
            system_a TEXT NOT NULL,
            system_b TEXT NOT NULL,
            question TEXT,
            reference TEXT,
            context TEXT,
            response_a TEXT NOT NULL,
            response_b TEXT,
            UNIQUE (round, item, system_a, system_b)
        )""",
        # A withdrawn link has no key. The mark outlasts the keys: a browser keeps unsent answers under it.
        """CREATE TABLE raters (
            id INTEGER PRIMARY KEY,
            round INTEGER NOT NULL REFERENCES rounds ON DELETE CASCADE,
            name TEXT NOT NULL,
            key TEXT UNIQUE,
            mark TEXT NOT NULL,
            UNIQUE (round, name)
        )""",
        # A released subject has gone to another rater, but an answer from a page that is still open is taken.
        """CREATE TABLE assignments (
            rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
            number INTEGER NOT NULL,
            subject INTEGER NOT NULL REFERENCES subjects ON DELETE CASCADE,
            swapped INTEGER NOT NULL,
            released INTEGER NOT NULL DEFAULT 0,
            PRIMARY KEY (rater, number),
            UNIQUE (subject, rater)
        )""",
        # The attempt rises whenever failures are asked again, so that their replies do not come from the cache.
        """CREATE TABLE judge_runs (
            round INTEGER PRIMARY KEY REFERENCES rounds ON DELETE CASCADE,
            judge TEXT NOT NULL,
            audit INTEGER NOT NULL,
            attempt INTEGER NOT NULL,
            running INTEGER NOT NULL,
            error TEXT
        )""",
        # Apart from ratings and votes, so that a judge never counts as a rater. The records are a JSON list.
        # The stage is "rating" or "audit".
        """CREATE TABLE verdicts (
            subject INTEGER NOT NULL REFERENCES subjects ON DELETE CASCADE,
            judge TEXT NOT NULL,
            stage TEXT NOT NULL,
            error TEXT,
            records TEXT NOT NULL,
            PRIMARY KEY (subject, judge, stage)
        )""",
    ),
    # The imported files that name no rater, and so stand for one. The path is absolute, in the system's own bytes.
    "rater_files": (
        """CREATE TABLE rater_files (
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            rater TEXT NOT NULL,
            path BLOB NOT NULL,
            digest TEXT NOT NULL,
            PRIMARY KEY (study, rater)
        )""",
        # Any rater so far may stand for a file, and an empty path says that nobody knows which.
        """INSERT INTO rater_files
            SELECT study, rater, x'', '' FROM ratings UNION SELECT study, rater, x'', '' FROM votes""",
    ),
    # What each column that could name a rated item held, such as seg_id and line. Scores may go by any of them.
    "item_keys": (
        """CREATE TABLE item_keys (
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            name TEXT NOT NULL,
            item TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (study, name, item)
        )""",
    ),
    # The highest number on each rater's list so far. A deleted item's is not used again: a page may still show it.
    "last_numbers": (
        "ALTER TABLE raters ADD COLUMN last_number INTEGER NOT NULL DEFAULT 0",
        "UPDATE raters SET last_number = (SELECT coalesce(max(number), 0) FROM assignments WHERE rater = raters.id)",
    ),
}
