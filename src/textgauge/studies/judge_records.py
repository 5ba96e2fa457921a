"""What judges have said in a round, as the tables that `judge calibrate` and `judge audit` read."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from textgauge.data.json_text import load_json
from textgauge.judge.families import model_name
from textgauge.judge.sheet import VERDICTS_FORMAT
from textgauge.ratings.data import OUTCOMES, Vote
from textgauge.ratings.sides import side_names
from textgauge.ratings.tables import RATINGS_FORMAT
from textgauge.store.database import Store
from textgauge.studies.judge_questions import Record
from textgauge.studies.round import ITEM_ORDER, Round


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
    short = _short_names({each.judge for each in said})
    return [each._replace(judge=short[each.judge]) for each in said]


def _short_names(signatures: set[str]) -> dict[str, str]:
    """The models' names alone, unless only their options tell two judges apart."""
    short = {each: " + ".join(map(model_name, each.split(" + "))) for each in signatures}
    uses = Counter(short.values())
    return {each: name if uses[name] == 1 else each for each, name in short.items()}


def _verdicts(said: list[_Said], human: dict[tuple[str, str, str], str] | None = None) -> list[Record]:
    """A member of a panel may have been run alone too. Its first verdict stands."""
    words: dict[Any, str] = side_names(system for each in said for system in (each.system_a, each.system_b))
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
    for item, a, b, _, _, winner in votes:
        for key, sign in (((item, a, b), 1), ((item, b, a), -1)):
            leads[key] = leads.get(key, 0) + sign * (OUTCOMES[winner] - 0.5)
    human = {key: "a" if lead > 0 else "b" if lead < 0 else "tie" for key, lead in leads.items()}
    return _verdicts(_said(store, round, ["rating", "audit"]), human)
