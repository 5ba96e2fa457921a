"""Ask a judge about a round's subjects. Each gives the records that a file of ratings or verdicts would hold."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from textgauge.judge.audit.probes import probe
from textgauge.judge.forms import Reading
from textgauge.judge.judge import Judge
from textgauge.judge.material import Task
from textgauge.judge.results import Grade, Preference
from textgauge.judge.sheet import Sheet
from textgauge.judge.verdicts import PLAIN
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.studies.round import Round, Subject

Record = dict[str, Any]

# For one response or pair, by one model, unless a reply has to be asked for again.
CALLS = {"score": {"rating": 1, "audit": 5}, "pick": {"rating": 2, "audit": 7}}

_SIDES = {"left": "a", "right": "b", "tie": "tie", None: None}


class Outcome(NamedTuple):
    error: str | None  # why some or all of it has no score
    records: list[Record]


def judge_options(round: Round) -> dict[str, Any]:
    """For `Judge`, which would compare on criteria of its own under the usual rubric, and not on the raters'."""
    return {"criteria": round.rubric.names} if round.rubric == BUILT_IN["quality"] else {}


def _task(subject: Subject) -> Task:
    return Task(subject.question, subject.reference, subject.context)


def _outcome(records: list[Record]) -> Outcome:
    return Outcome(next((each["error"] for each in records if each["error"]), None), records)


def _of_grade(grade: Grade, criteria: Sequence[str]) -> Outcome:
    records = [{"criterion": x, "score": grade.scores.get(x), "reason": grade.reasons.get(x)} for x in criteria]
    return Outcome(grade.error, records)


def _of_preference(preference: Preference) -> Outcome:
    lengths, records = {"length_a": preference.length_a, "length_b": preference.length_b}, []
    for at, answer in enumerate(preference.answers):
        first, second = ("b", "a") if at % 2 else ("a", "b")
        reading = answer.reading or Reading()
        winner = {"A": first, "B": second, "tie": "tie"}.get(reading.winner or "")
        asked = {"judge": answer.model, "variant": PLAIN, "repeat": 0, "shown_first": first}
        said = {"winner": winner, "reason": reading.reasons.get("reasoning"), "error": answer.error}
        records.append(asked | lengths | said)
    return _outcome(records)


def rate(judge: Judge, subjects: Sequence[Subject]) -> list[Outcome]:
    """As a rater would. A pair is asked in both orders."""
    if subjects[0].response_b is None:
        grades = judge.grades_of([(_task(each), each.response_a) for each in subjects])
        return [_of_grade(each, judge.rubric.names) for each in grades]
    pairs = [(_task(each), each.response_a, each.response_b or "") for each in subjects]
    return list(map(_of_preference, judge.preferences_of(pairs)))


def audit(judge: Judge, subjects: Sequence[Subject]) -> list[Outcome]:
    """The probes of a live audit. For pairs, the plain verdicts are left to `rate`, which has them for every pair."""
    pairwise = subjects[0].response_b is not None
    rows = [
        {"id": at, **vars(_task(each))}
        | (
            {"response_a": each.response_a, "response_b": each.response_b}
            if pairwise
            else {"response": each.response_a}
        )
        for at, each in enumerate(subjects)
    ]
    by_subject: list[list[Record]] = [[] for _ in subjects]
    for record in probe(judge, Sheet.of_rows(rows), (), None, 0.95)[1]:
        if not pairwise or (record["variant"], record["repeat"]) != (PLAIN, 0):
            kept = {key: value for key, value in record.items() if key not in ("id", "human", "reply")}
            sides = {key: _SIDES[record[key]] for key in ("shown_first", "winner") if pairwise}
            by_subject[int(record["id"])].append(kept | sides)
    return list(map(_outcome, by_subject))
