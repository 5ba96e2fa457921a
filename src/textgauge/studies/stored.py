"""Studies in the store: adding ratings and votes to them, and getting those back."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from textgauge.data.columns import Finder
from textgauge.data.names import fold
from textgauge.data.table import Table, quoted
from textgauge.errors import InputError, shown, suggest
from textgauge.messages import Option
from textgauge.ratings.reading import read_ratings
from textgauge.ratings.records import VOTE_COLUMNS, Rating, Ratings, Scheme, Vote, Votes, describe
from textgauge.ratings.tables import RATINGS, RATINGS_OR_VOTES, Rows, item_keys, owner_name, path_parts
from textgauge.ratings.votes import side_names
from textgauge.rubrics.rubric import YES_NO
from textgauge.store.database import Store

_FIELDS = {"ratings": Rating._fields, "votes": VOTE_COLUMNS}  # by SQL table; the last field is the answer


_CORRECTED = (
    "if it is the same rater's correction, add " + Option("replace", True) + " to keep the new one. "
    "If it is someone else's, give it their name. Nothing was imported."
)


class StudyCounts(TypedDict):
    name: str
    rubric: str | None
    scale: str | None
    n_items: int
    n_systems: int
    n_raters: int
    n_ratings: int
    n_votes: int


@dataclass(frozen=True)
class Study:
    name: str
    scheme: Scheme
    tables: dict[str, Rows]  # "ratings" and "votes", in the order of adding; either may be empty
    keys: dict[str, dict[str, str]]  # the imported ratings' columns that could name an item -> item -> its value

    def keyed_ratings(self) -> Rows:
        """With those columns back in place, so that scores are joined to them as to the imported files."""
        rows = self.tables["ratings"]
        items = rows.table.columns["item"]
        whole = {name: values for name, values in self.keys.items() if values.keys() >= set(items)}
        keys = {name: [values[item] for item in items] for name, values in whole.items()}
        return rows.with_columns({**keys, **rows.table.columns})

    def counts(self) -> StudyCounts:
        def distinct(*fields: str) -> int:
            columns = (rows.table.columns.get(field, ()) for rows in self.tables.values() for field in fields)
            return len({name for column in columns for name in column} - {""})

        return {
            "name": self.name,
            "rubric": self.scheme.rubric.name if self.scheme.rubric else None,
            "scale": self.scheme.write_scale(self.scheme.scale) if self.scheme.scale else None,
            "n_items": distinct("item"),
            "n_systems": distinct("system", "system_a", "system_b"),
            "n_raters": distinct("rater"),
            "n_ratings": len(self.tables["ratings"]),
            "n_votes": len(self.tables["votes"]),
        }


@dataclass
class Changes:
    study: str
    kind: str  # "ratings" or "votes"
    added: int = 0
    replaced: int = 0
    duplicates: int = 0


class _RaterFile(NamedTuple):
    rater: str
    path: str
    digest: str

    def is_at(self, earlier: "_RaterFile") -> bool:
        return path_parts(self.path) == path_parts(earlier.path)

    def was_moved_from(self, earlier: "_RaterFile") -> bool:
        """That one is gone, and this has its name and either its content or the name of its folder."""
        here, there = path_parts(self.path), path_parts(earlier.path)
        is_alike = here[-2:] == there[-2:] or (here[-1] == there[-1] and self.digest == earlier.digest)
        return is_alike and not Path(earlier.path).exists()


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
        raise InputError(cause, place=store.name, fix="choose one with " + Option("study", "NAME") + ".")
    if name is not None and name not in names:
        raise InputError(f'there is no study "{name}".', place=store.name, fix=suggest(name, names))
    return name or names[0]


def load_study(store: Store, name: str | None = None) -> Study:
    """The study of this name, or the only one."""
    with store.reading() as db:
        name = _chosen(db, store, name)
        keys: dict[str, dict[str, str]] = {}
        query = "SELECT name, item, value FROM item_keys WHERE study = (SELECT id FROM studies WHERE name = ?)"
        for column, item, value in db.execute(query, (name,)):
            keys.setdefault(column, {})[item] = value
        return Study(name, scheme_in(db, name), {kind: _table(db, store, name, kind) for kind in _FIELDS}, keys)


def stored_scheme(store: Store, name: str) -> Scheme:
    with store.reading() as db:
        return scheme_in(db, name)


def scheme_in(db: sqlite3.Connection, name: str) -> Scheme:
    found = db.execute("SELECT rubric, scale FROM studies WHERE name = ?", (name,)).fetchone()
    return Scheme.of(*(text and json.loads(text) for text in found or ()))


def _rows(db: sqlite3.Connection, name: str, kind: str) -> list[tuple[Any, ...]]:
    own = "study = (SELECT id FROM studies WHERE name = ?)"
    return db.execute(f"SELECT {', '.join(_FIELDS[kind])} FROM {kind} WHERE {own} ORDER BY id", (name,)).fetchall()


def _table(db: sqlite3.Connection, store: Store, name: str, kind: str) -> Rows:
    rows = _rows(db, name, kind)
    columns: dict[str, Sequence[Any]] = {field: [row[at] for row in rows] for at, field in enumerate(_FIELDS[kind])}
    if kind == "votes":
        words = side_names([*columns["system_a"], *columns["system_b"]])
        columns["winner"] = [words[winner] for winner in columns["winner"]]
    table = Table(f'{store.name}, study "{name}"', columns, range(1, len(rows) + 1), kind.removesuffix("s"))
    return Rows([table], Finder(RATINGS_OR_VOTES))


def add_to_study(
    store: Callable[[], Store],
    name: str,
    files: Sequence[Rows],
    read: Callable[[Sequence[Rows]], Ratings | Votes],
    *,
    overwrite: bool = False,
) -> tuple[Changes, list[str]]:
    """Add all that `read` finds in the files, or nothing, making the study if need be. Then the warnings.

    An answer that is there already changes only with `overwrite`. The store is opened once the files are known to be
    good, so that a refused import leaves no new one.
    """
    if not name.strip():
        raise InputError("the name is empty.", place=Option("study"), fix="give the study a name.")
    answers, opened = read(files), store()
    with writing_text(opened) as db:
        db.execute("INSERT OR IGNORE INTO studies (name) VALUES (?)", (name,))
        (study,) = db.execute("SELECT id FROM studies WHERE name = ?", (name,)).fetchone()
        owned, notes = _with_owners(db, study, name, files, answers, overwrite)
        if [rows.owner for rows in owned] != [rows.owner for rows in files]:
            answers = read(owned)
        changes = _add(db, study, name, answers, overwrite)
        if isinstance(answers, Ratings):
            _keep_keys(db, study, files)
            keep_scheme(db, opened, name, answers.scheme)
            read_ratings([_table(db, opened, name, "ratings")], answers.scheme)  # old and new must fit together
    return changes, [*answers.warnings, *notes]


def _keep_keys(db: sqlite3.Connection, study: int, files: Sequence[Rows]) -> None:
    keys = (
        (study, fold(column), item, value)
        for rows in files
        for column, values in item_keys(rows.under(RATINGS)).items()
        for item, value in values.items()
        if fold(column) != "item"
    )
    db.executemany("INSERT OR REPLACE INTO item_keys VALUES (?, ?, ?, ?)", keys)


def _with_owners(
    db: sqlite3.Connection, study: int, name: str, files: Sequence[Rows], answers: Ratings | Votes, overwrite: bool
) -> tuple[list[Rows], list[str]]:
    """A file that stands for its rater has the same name at every import, and no other file gets that name.

    Then the warnings.
    """
    in_use = {row.rater for row in answers.rows}
    if isinstance(answers, Votes):
        in_use |= {item.rpartition(":")[0] for item in answers.by_line}
    query = "SELECT rater, path, digest FROM rater_files WHERE study = ?"
    known = [_RaterFile(rater, os.fsdecode(path), digest) for rater, path, digest in db.execute(query, (study,))]
    untraced, known = {file.rater for file in known if not file.path}, [file for file in known if file.path]
    paths = [path_parts(path) for path in (*(file.path for file in known), *(rows.name for rows in files))]
    owned, notes = [], []
    for rows in files:
        if rows.owner not in in_use or not Path(rows.name).is_file():
            owned.append(rows)
            continue
        digest = hashlib.sha256(Path(rows.name).read_bytes()).hexdigest()
        file = _RaterFile(
            owner_name(path_parts(rows.name), paths),
            str(Path(rows.name).parent.resolve() / Path(rows.name).name),
            digest,
        )
        if earlier := next(filter(file.is_at, known), None) or next(filter(file.was_moved_from, known), None):
            known.remove(earlier)
            file = file._replace(rater=earlier.rater)
        elif file.rater in untraced:
            if not (overwrite or _has_all_of(file.rater, rows, _rows(db, name, answers.kind), answers)):
                cause = f'the study has a rater "{file.rater}" with other answers, and does not know from which file.'
                fix = "if this file is theirs too, add " + Option("replace", True) + ". If it is someone else's, "
                raise InputError(cause, place=rows.name, fix=fix + "give it their name. Nothing was imported.")
            notes.append(f'{rows.name} is taken to be by the study\'s rater "{file.rater}".')
        known.append(file)
        db.execute(
            "INSERT OR REPLACE INTO rater_files VALUES (?, ?, ?, ?)",
            (study, file.rater, os.fsencode(file.path), digest),
        )
        owned.append(replace(rows, owner=file.rater))
    return owned, notes


def _has_all_of(rater: str, file: Rows, stored: list[tuple[Any, ...]], answers: Ratings | Votes) -> bool:
    """Whether the file repeats every stored answer of this rater, as their own file would."""
    given = {(*row[:-3], row.criterion, _answer(row)) for row in _storable(answers) if row.rater == file.owner}
    return all((*row[:-3], *row[-2:]) in given for row in stored if row[-3] == rater)


def _storable(answers: Ratings | Votes) -> Sequence[Rating | Vote]:
    return answers.labelled() if isinstance(answers, Ratings) else answers.rows


def _answer(row: Rating | Vote) -> Any:
    return row.winner if isinstance(row, Vote) else row.score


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
        options = Option("rubric") + " and " + Option("scale")
        fix = "leave out " + options + " to use the study's own, or use another study."
        raise InputError(f'the study "{name}" has another rubric or scale.', place=store.name, fix=fix)
    given = (scheme.rubric and scheme.rubric.to_dict(), YES_NO if scheme.yes_no else scheme.labels or scheme.scale)
    rubric, scale = (value and json.dumps(value) for value in given)
    db.execute("UPDATE studies SET rubric = ?, scale = ? WHERE name = ?", (rubric, scale, name))


def _add(db: sqlite3.Connection, study: int, name: str, answers: Ratings | Votes, overwrite: bool) -> Changes:
    kind, rows = answers.kind, _storable(answers)
    stored = {row[:-1]: row[-1] for row in _rows(db, name, kind)}
    changes, new = Changes(name, kind), []
    if isinstance(answers, Votes):
        moved = _changed_lines(stored, answers, overwrite)
        db.executemany("DELETE FROM votes WHERE study = ? AND item = ?", [(study, item) for item in moved])
        stored |= {vote[:-1]: "" for vote in answers.rows if vote.item in moved}  # so that they count as replaced
    for row, place in zip(rows, answers.places, strict=True):
        before, given = stored.get(row[:-1]), _answer(row)
        if before == given:
            changes.duplicates += 1
            continue
        if before is not None and not overwrite:
            cause = f"this is given twice ({describe(row)}): as {shown(given)}, but {shown(before)} in the study."
            raise InputError(cause, place=place, fix=_CORRECTED)
        if before is None:
            changes.added += 1
        else:
            changes.replaced += 1
        new.append((*row[:-1], given))
    *key, answer = _FIELDS[kind]
    db.executemany(
        f"INSERT INTO {kind} (study, {', '.join(key)}, {answer}) VALUES ({study}, {'?, ' * len(key)}?) "
        f"ON CONFLICT (study, {', '.join(key)}) DO UPDATE SET {answer} = excluded.{answer}",
        new,
    )
    return changes


def _changed_lines(stored: dict[tuple[str, ...], Any], votes: Votes, overwrite: bool) -> set[str]:
    """Votes without an item go by file and line, so another file of that name must not pass for the first."""
    known, changed = {key[0] for key in stored} & votes.by_line, set()
    for vote, place in zip(votes.rows, votes.places, strict=True):
        if vote.item in known and stored.get(vote[:-1]) != vote.winner:
            if not overwrite:
                cause = (
                    "these votes name no item, and the study has another vote from this line of a file of this name."
                )
                raise InputError(cause, place=place, fix="rename the file if its votes are new; " + _CORRECTED)
            changed.add(vote.item)
    return changed


def remove_study(store: Store, name: str) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM studies WHERE name = ?", (_chosen(db, store, name),))
