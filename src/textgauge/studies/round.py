"""What a round is, and how one is found in the store."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from textgauge.core.to_json import jsonable
from textgauge.judge.material import Transcript
from textgauge.rubrics.rubric import Criterion, Rubric
from textgauge.store.database import Store
from textgauge.studies.stored import scheme_in

RatingTask = Literal["score", "pick"]


class Subject(NamedTuple):
    """What gets an answer: a response to score, or with a second one a pair to pick from."""

    item: str
    system_a: str
    system_b: str
    question: str | None
    reference: str | None
    context: str | None
    response_a: str
    response_b: str | None = None

    @classmethod
    def of_row(cls, row: Sequence[Any]) -> "Subject":
        """From `SUBJECT_COLUMNS`. A text that is a conversation comes back as a `Transcript`."""
        *texts, conversations = row
        transcripts = {name: Transcript.of(messages) for name, messages in json.loads(conversations or "{}").items()}
        return cls._make(transcripts.get(name, text) for name, text in zip(cls._fields, texts, strict=True))


_CONVERSATIONS = "(SELECT messages FROM conversations WHERE conversations.subject = subjects.id)"
SUBJECT_COLUMNS = ", ".join([*(f"subjects.{name}" for name in Subject._fields), _CONVERSATIONS])
ITEM_ORDER = "length(item), item, system_a, system_b"  # so that 9 comes before 10


@dataclass(frozen=True)
class Round:
    id: int
    study: int
    name: str
    task: RatingTask
    instructions: str
    revision: int  # rises with every answer and verdict
    rubric: Rubric  # to score on, or to keep in mind when picking

    @property
    def answers_needed(self) -> int:
        """For one subject to be done."""
        return len(self.rubric.criteria) if self.task == "score" else 1


def points(criterion: Criterion) -> range:
    """The scores that a rater can give."""
    return range(int(criterion.scale[0]), int(criterion.scale[1]) + 1)


def round_in(db: sqlite3.Connection, name: str) -> Round | None:
    """None if the study was only imported, or is not there."""
    found = db.execute(
        "SELECT rounds.id, study, name, task, instructions, revision FROM rounds "
        "JOIN studies ON studies.id = study WHERE name = ?",
        (name,),
    ).fetchone()
    if found and (rubric := scheme_in(db, name).rubric):
        return Round(*found, rubric=rubric)  # type: ignore[misc]
    return None


def find_round(store: Store, name: str) -> Round | None:
    with store.reading() as db:
        return round_in(db, name)


def item_records(store: Store, round: Round) -> list[dict[str, Any]]:
    """The texts, as a table from which the same round could be started again."""
    with store.reading() as db:
        query = f"SELECT {SUBJECT_COLUMNS} FROM subjects WHERE round = ? ORDER BY {ITEM_ORDER}"
        subjects = list(map(Subject.of_row, db.execute(query, (round.id,))))
    rows = [[text.messages if isinstance(text, Transcript) else text for text in subject] for subject in subjects]
    single = {"system_a": "system", "response_a": "response"} if round.task == "score" else {}
    used = [at for at, name in enumerate(Subject._fields) if name == "response_a" or any(row[at] for row in rows)]
    return [{single.get(Subject._fields[at], Subject._fields[at]): row[at] for at in used} for row in rows]


def add_subject(db: sqlite3.Connection, round: Round, subject: Subject, *, shared: bool) -> None:
    columns, blanks = ", ".join(Subject._fields), ", ".join("?" * len(subject))
    query = f"INSERT INTO subjects (round, shared, {columns}) VALUES (?, ?, {blanks})"
    id = db.execute(query, (round.id, shared, *subject)).lastrowid
    if messages := {name: text.messages for name, text in subject._asdict().items() if isinstance(text, Transcript)}:
        db.execute("INSERT INTO conversations VALUES (?, ?)", (id, json.dumps(jsonable(messages))))


def find_subject(store: Store, round: Round, item: str, system_a: str, system_b: str) -> Subject | None:
    with store.reading() as db:
        query = f"SELECT {SUBJECT_COLUMNS} FROM subjects WHERE (round, item, system_a, system_b) = (?, ?, ?, ?)"
        row = db.execute(query, (round.id, item, system_a, system_b)).fetchone()
    return Subject.of_row(row) if row else None


def revise(db: sqlite3.Connection, round: Round) -> None:
    db.execute("UPDATE rounds SET revision = revision + 1 WHERE id = ?", (round.id,))
