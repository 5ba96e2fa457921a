"""Studies in the store: adding ratings and votes to them, and getting those back."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from textgauge.data.table import Table, quoted
from textgauge.errors import InputError, shown, suggest
from textgauge.ratings.reading import read_ratings
from textgauge.ratings.records import Rating, Ratings, Scheme, Vote, Votes, describe
from textgauge.ratings.votes import side_names
from textgauge.store.database import Store

_FIELDS = {"ratings": Rating._fields, "votes": Vote._fields}  # by SQL table; the last field is the answer


@dataclass(frozen=True)
class Study:
    name: str
    scheme: Scheme
    tables: dict[str, Table]  # "ratings" and "votes", in the order of adding; either may be empty

    def counts(self) -> dict[str, Any]:
        def distinct(*fields: str) -> int:
            columns = (table.columns.get(field, ()) for table in self.tables.values() for field in fields)
            return len({name for column in columns for name in column} - {""})

        return {
            "name": self.name,
            "rubric": self.scheme.rubric and self.scheme.rubric.name,
            "scale": self.scheme.scale and self.scheme.write_scale(self.scheme.scale),
            "n_items": distinct("item"),
            "n_systems": distinct("system", "system_a", "system_b"),
            "n_raters": distinct("rater"),
            **{f"n_{kind}": len(table) for kind, table in self.tables.items()},
        }


@dataclass
class Changes:
    study: str
    kind: str  # "ratings" or "votes"
    added: int = 0
    replaced: int = 0
    duplicates: int = 0


def study_names(store: Store) -> list[str]:
    with store.reading() as db:
        return _names(db)


def _names(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM studies ORDER BY id")]


def _chosen(db: sqlite3.Connection, store: Store, name: str | None) -> str:
    names = _names(db)
    if not names:
        raise InputError("this store has no ratings.", place=store.name, fix="run textgauge ratings import FILE.")
    if name is None and len(names) > 1:
        cause = f"this store has several studies: {quoted(names)}."
        raise InputError(cause, place=store.name, fix="choose one with --study NAME.")
    if name is not None and name not in names:
        raise InputError(f'there is no study "{name}".', place=store.name, fix=suggest(name, names))
    return name or names[0]


def load_study(store: Store, name: str | None = None) -> Study:
    """The study of this name, or the only one."""
    with store.reading() as db:
        name = _chosen(db, store, name)
        return Study(name, scheme_in(db, name), {kind: _table(db, store, name, kind) for kind in _FIELDS})


def stored_scheme(store: Store, name: str) -> Scheme:
    with store.reading() as db:
        return scheme_in(db, name)


def scheme_in(db: sqlite3.Connection, name: str) -> Scheme:
    found = db.execute("SELECT rubric, scale FROM studies WHERE name = ?", (name,)).fetchone()
    return Scheme.of(*(text and json.loads(text) for text in found or ()))


def _rows(db: sqlite3.Connection, name: str, kind: str) -> list[tuple[Any, ...]]:
    own = "study = (SELECT id FROM studies WHERE name = ?)"
    return db.execute(f"SELECT {', '.join(_FIELDS[kind])} FROM {kind} WHERE {own} ORDER BY id", (name,)).fetchall()


def _table(db: sqlite3.Connection, store: Store, name: str, kind: str) -> Table:
    rows = _rows(db, name, kind)
    columns = {field: [row[at] for row in rows] for at, field in enumerate(_FIELDS[kind])}
    if kind == "votes":
        words = side_names([*columns["system_a"], *columns["system_b"]])
        columns["winner"] = [words[winner] for winner in columns["winner"]]
    return Table(f'{store.name}, study "{name}"', columns, range(1, len(rows) + 1), kind.removesuffix("s"))


def add_to_study(store: Store, name: str, answers: Ratings | Votes, *, replace: bool = False) -> Changes:
    """Add all or nothing, making the study if need be. An answer that is there already changes only with `replace`."""
    if not name.strip():
        raise InputError("the name is empty.", place="--study", fix="give the study a name.")
    with writing_text(store) as db:
        db.execute("INSERT OR IGNORE INTO studies (name) VALUES (?)", (name,))
        changes = _add(db, name, answers, replace)
        if isinstance(answers, Ratings):
            keep_scheme(db, store, name, answers.scheme)
            read_ratings([_table(db, store, name, "ratings")], answers.scheme)  # old and new must fit together
    return changes


@contextmanager
def writing_text(store: Store) -> Iterator[sqlite3.Connection]:
    """A transaction that stores a user's text, which JSON allows to hold what UTF-8 does not."""
    try:
        with store.writing() as db:
            yield db
    except UnicodeEncodeError as error:
        cause = f"{shown(error.object)} has half of a character in it, and cannot be stored."
        raise InputError(cause, place=store.name, fix="correct that text. Nothing was imported.") from None


def keep_scheme(db: sqlite3.Connection, store: Store, name: str, scheme: Scheme) -> None:
    if scheme_in(db, name) not in (scheme, Scheme()):
        fix = "leave out --rubric and --scale to use the study's own, or import into another --study."
        raise InputError(f'the study "{name}" has another rubric or scale.', place=store.name, fix=fix)
    given = (scheme.rubric and scheme.rubric.to_dict(), scheme.labels or scheme.scale)
    rubric, scale = (each and json.dumps(each) for each in given)
    db.execute("UPDATE studies SET rubric = ?, scale = ? WHERE name = ?", (rubric, scale, name))


def _add(db: sqlite3.Connection, name: str, answers: Ratings | Votes, replace: bool) -> Changes:
    kind = "ratings" if isinstance(answers, Ratings) else "votes"
    rows: Sequence[Rating | Vote] = answers.labelled() if isinstance(answers, Ratings) else answers.rows
    (study,) = db.execute("SELECT id FROM studies WHERE name = ?", (name,)).fetchone()
    stored = {row[:-1]: row[-1] for row in _rows(db, name, kind)}
    changes, new = Changes(name, kind), []
    if isinstance(answers, Votes):
        moved = _changed_lines(stored, answers, replace)
        db.executemany("DELETE FROM votes WHERE study = ? AND item = ?", [(study, item) for item in moved])
        stored |= {vote[:-1]: "" for vote in answers.rows if vote.item in moved}  # so that they count as replaced
    for row, place in zip(rows, answers.places, strict=True):
        before = stored.get(row[:-1])
        if before == row[-1]:
            changes.duplicates += 1
            continue
        if before is not None and not replace:
            cause = f"this is given twice ({describe(row)}): as {shown(row[-1])}, but {shown(before)} in the study."
            raise InputError(cause, place=place, fix="add --replace to keep the new one. Nothing was imported.")
        changes.added += before is None
        changes.replaced += before is not None
        new.append(row)
    *key, answer = _FIELDS[kind]
    db.executemany(
        f"INSERT INTO {kind} (study, {', '.join(key)}, {answer}) VALUES ({study}, {'?, ' * len(key)}?) "
        f"ON CONFLICT (study, {', '.join(key)}) DO UPDATE SET {answer} = excluded.{answer}",
        new,
    )
    return changes


def _changed_lines(stored: dict[tuple[str, ...], Any], votes: Votes, replace: bool) -> set[str]:
    """Votes without an item go by file and line, so another file of that name must not pass for the first."""
    known, changed = {key[0] for key in stored} & votes.by_line, set()
    for vote, place in zip(votes.rows, votes.places, strict=True):
        if vote.item in known and stored.get(vote[:-1]) != vote.winner:
            if not replace:
                cause = (
                    "these votes name no item, and the study has another vote from this line of a file of this name."
                )
                fix = "rename the file if its votes are new, or add --replace if it is corrected. Nothing was imported."
                raise InputError(cause, place=place, fix=fix)
            changed.add(vote.item)
    return changed


def remove_study(store: Store, name: str) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM studies WHERE name = ?", (_chosen(db, store, name),))
