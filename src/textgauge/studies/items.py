"""From a table of items to the responses or pairs that raters and the judge are shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import combinations, islice
from typing import NamedTuple

from textgauge.data.cells import look_alikes
from textgauge.data.columns import column_named
from textgauge.data.names import fold
from textgauge.data.table import Table, quoted
from textgauge.errors import InputError, counted, suggest
from textgauge.judge.material import Task, as_text
from textgauge.judge.sheet_texts import naming_rows
from textgauge.ratings.tables import as_name, names
from textgauge.studies.round import RatingTask, Subject

MOST_SUBJECTS = 10_000
_MOST_SYSTEMS = 200  # a ranking holds every system against every other
_MOST_CHARACTERS = 30_000_000  # a rater's page holds all their texts, so that it goes on while the server is away
_SHORTEST_TELLING_NAME = 5
_TELL_APART = "choose the columns that tell them apart as the item and the system, or remove one of the rows."


class _Response(NamedTuple):
    item: str
    system: str
    task: Task
    text: str
    row: int


@dataclass(frozen=True)
class Items:
    subjects: list[Subject]
    warnings: list[str]

    @property
    def n_items(self) -> int:
        return len({each.item for each in self.subjects})

    @property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.subjects for name in each[1:3] if name))


def read_items(table: Table, columns: Mapping[str, str], task: RatingTask) -> Items:
    """`columns` are by role. To pick from a table of single responses, every two to the same item make a pair."""
    if "response" not in columns and not {"response_a", "response_b"} <= columns.keys():
        cause = f"it is not clear where the responses are; the columns are {quoted(table.columns)}."
        raise InputError(cause, place=table.name, fix="choose the column that holds each response.")
    _refuse_many(len(table), table)
    warnings = list(table.warnings)
    rows = _rows(table, columns, task, warnings)
    responses = [each for row in rows for each in row]
    if (n_systems := len({each.system for each in responses})) > _MOST_SYSTEMS:
        cause = f"it names {n_systems:,} systems, and the limit is {_MOST_SYSTEMS}."
        raise InputError(cause, place=table.name, fix="check which column is chosen as the system.")
    if task == "score":
        subjects = [_subject(each) for each in _distinct(responses, table, may_recur=len(rows[0]) == 2)]
    else:
        pairs = iter(rows) if len(rows[0]) == 2 else _all_pairs(_distinct(responses, table), table, warnings)
        subjects = _pairs(list(islice(pairs, MOST_SUBJECTS + 1)), table)
    _refuse_many(len(subjects), table)
    if sum(len(text or "") for each in subjects for text in each) > _MOST_CHARACTERS:
        cause = f"its texts come to more than the limit of {_MOST_CHARACTERS:,} characters."
        raise InputError(cause, place=table.name, fix="rate a random sample, or split it into several studies.")
    return Items(subjects, [*warnings, *_cautions(responses, table)])


def _refuse_many(size: int, table: Table) -> None:
    if size > MOST_SUBJECTS:
        cause = f"it has more than the limit of {MOST_SUBJECTS:,} responses or pairs."
        fix = "rate a random sample of the items. To pick, fewer systems help most: every two make a pair."
        raise InputError(cause, place=table.name, fix=fix)


def _rows(table: Table, columns: Mapping[str, str], task: RatingTask, warnings: list[str]) -> list[Sequence[_Response]]:
    parts = [
        table.cells(columns[role], optional=True) if role in columns else [None] * len(table)
        for role in ("question", "reference", "context")
    ]
    sides = []
    with naming_rows(table.place):
        tasks = [Task.of(*own, index=row) for row, own in enumerate(zip(*parts, strict=True))]
        for side in [""] if "response" in columns else ["_a", "_b"]:
            column = columns[f"response{side}"]
            texts = [as_text(cell, "predictions", row) for row, cell in enumerate(table.cells(column))]
            sides.append((names(table, columns.get(f"system{side}"), otherwise=as_name(column) if side else ""), texts))
    items = _item_names(table, columns, tasks, task, warnings)
    return [
        [_Response(item, systems[row], tasks[row], texts[row], row) for systems, texts in sides]
        for row, item in enumerate(items)
    ]


def _item_names(
    table: Table, columns: Mapping[str, str], tasks: list[Task], task: RatingTask, warnings: list[str]
) -> list[str]:
    """Without ids, systems meet where they answer the same question, or else each in the order of its own rows."""
    ids = names(table, columns["item"]) if "item" in columns else None
    if "system" not in columns:
        return ids or [str(row + 1) for row in range(len(table))]
    asked = [each.question or each.context or each.reference for each in tasks]
    if ids and not (len(set(ids)) == len(ids) and all(asked) and len(set(asked)) < len(asked)):
        return ids
    if ids and task == "score":
        warnings.append(
            f'"{columns["item"]}" differs on every row, so each response is an item of its own. '
            "To compare the systems on the same questions, choose no column for the item's id."
        )
        return ids
    if ids:
        warnings.append(f'"{columns["item"]}" differs on every row, so responses are paired by their question.')
    elif not all(asked):
        warnings.append("there is no item or question to go by, so each system's rows are taken to be in one order.")
    seen: dict[tuple[str | None, str], int] = {}
    numbers: dict[tuple[str | None, int], int] = {}
    items = []
    for question, system in zip(asked, names(table, columns["system"], otherwise=""), strict=True):
        turn = seen[question, system] = seen.get((question, system), 0) + 1
        items.append(str(numbers.setdefault((question, turn), len(numbers) + 1)))
    return items


def _subject(a: _Response, b: _Response | None = None) -> Subject:
    question, reference, context = astuple(a.task.completed_by(b.task) if b else a.task)
    return Subject(a.item, a.system, b.system if b else "", question, reference, context, a.text, b.text if b else None)


def _distinct(responses: list[_Response], table: Table, may_recur: bool = False) -> list[_Response]:
    """One response `may_recur` where it stands in several pairs."""
    first: dict[tuple[str, str], _Response] = {}
    for each in responses:
        earlier = first.setdefault((each.item, each.system), each)
        if earlier is not each and not (may_recur and earlier[:4] == each[:4]):
            by = f' by "{each.system}"' if each.system else ""
            cause = f'item "{each.item}" has a response{by} already, at {table.place(earlier.row)}.'
            raise InputError(cause, place=table.place(each.row), fix=_TELL_APART)
    return list(first.values())


def _all_pairs(responses: list[_Response], table: Table, warnings: list[str]) -> Iterator[Sequence[_Response]]:
    by_item: dict[str, list[_Response]] = {}
    for each in responses:
        by_item.setdefault(each.item, []).append(each)
    lone = [own[0] for own in by_item.values() if len(own) == 1]
    if len(lone) == len(by_item):
        fix = "choose the column of the system, or the two columns of responses; or have the responses scored."
        raise InputError("no item has two responses to pick from.", place=table.name, fix=fix)
    if lone:
        place = table.place(lone[0].row)
        warnings.append(f"{counted(len(lone), 'item')} left out, with only one response (first at {place}).")
    for own in by_item.values():
        yield from combinations(sorted(own, key=lambda each: each.system), 2)


def _pairs(pairs: Sequence[Sequence[_Response]], table: Table) -> list[Subject]:
    first: dict[tuple[str, ...], int] = {}
    for a, b in pairs:
        place = table.place(b.row)
        if a.system == b.system:
            raise InputError(f'"{a.system}" is on both sides.', place=place, fix="name two different systems.")
        if a.task.completed_by(b.task) != b.task.completed_by(a.task):
            cause = f'item "{a.item}" has another question, reference or context at {table.place(a.row)}.'
            raise InputError(cause, place=place, fix="a pair is shown with one of each: leave out what differs.")
        if (earlier := first.setdefault((a.item, *sorted([a.system, b.system])), b.row)) != b.row:
            cause = f'item "{a.item}" has this pair already, at {table.place(earlier)}.'
            raise InputError(cause, place=place, fix=_TELL_APART)
    return [_subject(a, b) for a, b in pairs]


def _cautions(responses: list[_Response], table: Table) -> Iterator[str]:
    yield from look_alikes("system", (each.system for each in responses))
    if empty := [each for each in responses if not each.text.strip()]:
        yield f"{counted(len(empty), 'empty response')} (first at {table.place(empty[0].row)}) will be rated as such."
    named = (each for each in responses if len(each.system) >= _SHORTEST_TELLING_NAME)
    if telling := [each for each in named if each.system.casefold() in each.text.casefold()]:
        place = table.place(telling[0].row)
        yield f"raters can see the system's name in {counted(len(telling), 'response')} (first at {place})."


# role -> its usual names, the likeliest first. A column goes to the first role that has its name.
ROLES = {
    role: names.split()
    for role, names in {
        "response_a": "response_a output_a answer_a response_1 output_1 answer_1 response1 text_a chosen a",
        "response_b": "response_b output_b answer_b response_2 output_2 answer_2 response2 text_b rejected b",
        "system_a": "system_a model_a author_a system_1 model_1 generator_1",
        "system_b": "system_b model_b author_b system_2 model_2 generator_2",
        "response": "response output prediction candidate completion hypothesis model_output answer summary "
        "translation reply text",
        "system": "system_id system_name model model_name model_id system generator",
        "item": "item item_id example_id question_id sample_id segment_id prompt_id task_id pair_id id doc_id",
        "question": "question input instruction prompt query source src text",
        "reference": "reference references expected gold target ground_truth expected_output ref answer answers",
        "context": "context contexts passage passages document article",
    }.items()
}
_PAIRED = ("response_a", "response_b", "system_a", "system_b")
_SINGLE = ("response", "system")
_USUAL = {name for names in ROLES.values() for name in names if len(name) > 1}


def is_field(folded: str) -> bool:
    return folded in _USUAL


def find_columns(table: Table, named: Mapping[str, str]) -> dict[str, str]:
    """Role -> column, for one response in a row or for two. A role that is `named` as "" has no column."""
    for role in named.keys() - ROLES.keys():
        raise InputError(f'there is no role "{role}".', place="field", fix=suggest(role, ROLES))
    chosen = {role: column_named(table, name, f"the {role}") for role, name in named.items() if name}
    free = {fold(column): column for column in reversed(table.columns) if column not in chosen.values()}
    has_both = all(free.keys() & ROLES[role] for role in _PAIRED[:2])
    paired = "response" not in named and (has_both or not named.keys().isdisjoint(_PAIRED[:2]))
    columns = {}
    for role in (role for role in ROLES if role not in (_SINGLE if paired else _PAIRED)):
        usual = [] if role in named else [name for name in ROLES[role] if name in free]
        if role == "item" and "system" in columns:  # an id that the systems share, before one for each row
            usual.sort(key=lambda name: len(set(map(str, table.columns[free[name]]))) == len(table))
        if column := free.pop(usual[0]) if usual else chosen.get(role):
            columns[role] = column
    if len(table.columns) == 1 and not named and not columns:
        columns["response"] = next(iter(table.columns))
    return columns
