"""All that a rater's key allows: to see their own list, blind, and to answer it."""

import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple

from textgauge.errors import InputError, TextgaugeError, shown
from textgauge.ratings.records import OUTCOMES, WINNER
from textgauge.store.database import Store
from textgauge.studies.raters import ANSWERS, ASSIGNED, SHOWN_FIRST, SHOWN_SECOND
from textgauge.studies.round import Round, points, revise, round_in


class NotTheirsError(TextgaugeError):
    """The key opens nothing, or not this."""


class _Holder(NamedTuple):
    id: int
    name: str
    mark: str
    round: Round


def unknown_link() -> NotTheirsError:
    return NotTheirsError(
        "this link does not work: it was withdrawn or replaced, or it is not whole.",
        fix="ask the organiser for your link. The answers that you saved are kept.",
    )


def _holder(db: sqlite3.Connection, key: str) -> _Holder:
    found = db.execute(
        "SELECT raters.id, raters.name, mark, studies.name FROM raters JOIN rounds ON rounds.id = round "
        "JOIN studies ON studies.id = study WHERE key = ?",
        (key,),
    ).fetchone()
    if not (found and (round := round_in(db, found[3]))):
        raise unknown_link()
    return _Holder(found[0], found[1], found[2], round)


def check_key(store: Store, key: str) -> None:
    with store.reading() as db:
        _holder(db, key)


def rater_sheet(store: Store, key: str) -> dict[str, Any]:
    """No system, item id, study name or other answer is in it. An item's number is its place in a shuffled list."""
    with store.reading() as db:
        rater = _holder(db, key)
        round, (table, own) = rater.round, ANSWERS[rater.round.task]
        rows = db.execute(
            f"SELECT number, swapped, question, reference, context, response_a, response_b FROM {ASSIGNED} "
            "WHERE raters.id = ? AND NOT released ORDER BY number",
            (rater.id,),
        ).fetchall()
        given = db.execute(
            f"SELECT number, criterion, {'score' if round.task == 'score' else 'winner'} "
            f"FROM {ASSIGNED} CROSS JOIN {table} AS given ON {own} WHERE raters.id = :rater",
            {"study": round.study, "rater": rater.id},
        ).fetchall()
    answers: dict[int, dict[str, Any]] = {}
    for number, criterion, value in given:
        answers.setdefault(number, {})[criterion] = value
    items = [
        {
            "number": number,
            "question": question,
            "reference": reference,
            "context": context,
            "responses": [a] if b is None else [b, a] if swapped else [a, b],
            "answers": answers.get(number, {}),
        }
        for number, swapped, question, reference, context, a, b in rows
    ]
    criteria = [
        {"name": each.name, "description": each.description}
        | ({"levels": _levels(each.levels, points(each))} if round.task == "score" else {})
        for each in round.rubric.criteria
    ]
    about = {"rater": rater.name, "id": rater.mark, "task": round.task, "instructions": round.instructions}
    return about | {"criteria": criteria, "items": items}


def _levels(described: tuple[tuple[float, str], ...], scores: range) -> list[dict[str, Any]]:
    return [{"score": score, "description": dict(described).get(score, "")} for score in scores]


def _check(round: Round, answers: Mapping[str, object]) -> None:
    choices: dict[str, list[Any]] = {WINNER: list(OUTCOMES)}
    if round.task == "score":
        choices = {criterion.name: list(points(criterion)) for criterion in round.rubric.criteria}
    for name, value in answers.items():
        if name not in choices:
            raise InputError(f"{shown(name)} is not asked for.", fix=f"answer {', '.join(choices)}.")
        if value is not None and (isinstance(value, bool) or value not in choices[name]):
            fix = f"give one of {', '.join(map(str, choices[name]))}."
            raise InputError(f"{shown(value)} is off the scale.", place=name, fix=fix)


def save_answers(store: Store, key: str, number: int, answers: Mapping[str, float | str | None]) -> None:
    """By criterion; for a pair, "winner" is "a" (shown first), "b" or "tie". None takes an answer back."""
    with store.writing() as db:
        rater = _holder(db, key)
        round, place = rater.round, (rater.id, number if 0 < number < 2**31 else 0)
        found = db.execute(
            f"SELECT item, {SHOWN_FIRST}, {SHOWN_SECOND} FROM {ASSIGNED} WHERE raters.id = ? AND number = ?", place
        ).fetchone()
        if not found:
            raise NotTheirsError(
                "this item is not on your list; it may have been deleted.", place="item", fix="go on with the others."
            )
        _check(round, answers)
        table, answer, systems = (
            ("ratings", "score", ["system"]) if round.task == "score" else ("votes", "winner", ["system_a", "system_b"])
        )
        columns = ", ".join(["study", "item", *systems, "rater", "criterion"])
        for criterion, value in answers.items():
            row = (round.study, *found[: 1 + len(systems)], rater.name, criterion)
            blanks = ", ".join("?" * len(row))
            if value is None:
                db.execute(f"DELETE FROM {table} WHERE ({columns}) = ({blanks})", row)
            else:
                db.execute(
                    f"INSERT INTO {table} ({columns}, {answer}) VALUES ({blanks}, ?) "
                    f"ON CONFLICT ({columns}) DO UPDATE SET {answer} = excluded.{answer}",
                    (*row, value if isinstance(value, str) else float(value)),
                )
        if any(value is not None for value in answers.values()):
            db.execute("UPDATE assignments SET released = 0 WHERE rater = ? AND number = ?", place)
        revise(db, round)
