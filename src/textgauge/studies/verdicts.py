"""A judge's verdicts in a round: asking for them, and giving them back as a file of ratings or verdicts would."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from textgauge.data.json_text import load_json
from textgauge.judge.audit.probes import probe
from textgauge.judge.forms import Reading
from textgauge.judge.judge import Judge
from textgauge.judge.material import Task
from textgauge.judge.panel import model_name
from textgauge.judge.results import Grade, Preference
from textgauge.judge.tables import rows_of
from textgauge.judge.verdicts import PLAIN
from textgauge.ratings.records import Vote
from textgauge.ratings.tables import RATINGS_FORMAT, VERDICTS_FORMAT
from textgauge.ratings.votes import side_names
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.store.database import Store
from textgauge.studies.round import ITEM_ORDER, Round, Subject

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
    return Outcome(next((record["error"] for record in records if record["error"]), None), records)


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
        grades = judge.grades_of([(_task(subject), subject.response_a) for subject in subjects])
        return [_of_grade(grade, judge.rubric.names) for grade in grades]
    pairs = [(_task(subject), subject.response_a, subject.response_b or "") for subject in subjects]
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
    for record in probe(judge, rows_of(rows), (), None, 0.95)[1]:
        if not pairwise or (record["variant"], record["repeat"]) != (PLAIN, 0):
            kept = {key: value for key, value in record.items() if key not in ("id", "human", "reply")}
            sides = {key: _SIDES[record[key]] for key in ("shown_first", "winner") if pairwise}
            by_subject[int(record["id"])].append(kept | sides)
    return list(map(_outcome, by_subject))


class _Said(NamedTuple):
    item: str
    system_a: str
    system_b: str
    judge: str
    record: Record


def _said(store: Store, round: Round, stages: Iterable[str]) -> list[_Said]:
    with store.reading() as db:
        rows = db.execute(
            "SELECT stage, item, system_a, system_b, judge, records FROM verdicts JOIN subjects ON id = subject "
            f"WHERE round = ? ORDER BY judge, {ITEM_ORDER}, stage DESC",
            (round.id,),
        ).fetchall()
    said = [
        _Said(item, a, b, record.pop("judge", judge), record)
        for stage, item, a, b, judge, records in rows
        if stage in stages
        for record in load_json(records, store.name)
    ]
    short = _short_names({verdict.judge for verdict in said})
    return [verdict._replace(judge=short[verdict.judge]) for verdict in said]


def _short_names(signatures: set[str]) -> dict[str, str]:
    """The models' names alone, unless only their options tell two judges apart."""
    short = {each: " + ".join(map(model_name, each.split(" + "))) for each in signatures}
    uses = Counter(short.values())
    return {each: name if uses[name] == 1 else each for each, name in short.items()}


def _verdicts(said: list[_Said], human: dict[tuple[str, str, str], str] | None = None) -> list[Record]:
    """A member of a panel may have been run alone too. Its first verdict stands."""
    words: dict[Any, str] = side_names(system for verdict in said for system in (verdict.system_a, verdict.system_b))
    records: dict[tuple[Any, ...], Record] = {}
    for item, a, b, judge, record in said:
        sides = {key: words.get(record[key]) for key in ("shown_first", "winner") if key in record}
        people = {} if human is None else {"human": words.get(human.get((item, a, b)))}
        about = {"id": item, **({"system_a": a, "system_b": b} if b else {"system": a}), "judge": judge}
        key = (*about.values(), record["variant"], record["repeat"], record.get("shown_first"))
        records.setdefault(key, about | record | sides | people | {"format": VERDICTS_FORMAT})
    return list(records.values())


def judged_records(store: Store, round: Round) -> list[Record]:
    """Scores in the long shape of ratings, or verdicts on pairs in both orders. A failure has an empty score."""
    said = _said(store, round, ["rating"])
    if round.task == "pick":
        return _verdicts(said)
    return [
        {"item": item, "system": system, "rater": judge, **record, "format": RATINGS_FORMAT}
        for item, system, _, judge, record in said
    ]


def audit_records(store: Store, round: Round, votes: Iterable[Vote]) -> list[Record]:
    """For pairs, `human` is the side that more raters chose."""
    if round.task == "score":
        return _verdicts(_said(store, round, ["audit"]))
    leads: dict[tuple[str, str, str], float] = {}
    for item, a, b, _, _, p_a in votes:
        for key, sign in (((item, a, b), 1), ((item, b, a), -1)):
            leads[key] = leads.get(key, 0) + sign * (p_a - 0.5)
    human = {key: "a" if lead > 0 else "b" if lead < 0 else "tie" for key, lead in leads.items()}
    return _verdicts(_said(store, round, ["rating", "audit"]), human)
