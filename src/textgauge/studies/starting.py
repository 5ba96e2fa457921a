"""Start a round: from a table of items to the responses or pairs, which are checked and stored wholly or not at all."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import NamedTuple

from textgauge.data.cells import look_alikes
from textgauge.data.columns import Finder
from textgauge.data.conversations import text_of
from textgauge.data.names import Precedence, Role
from textgauge.data.table import Table, quoted
from textgauge.errors import InputError, counted
from textgauge.grouping import grouped
from textgauge.judge.material import Task
from textgauge.judge.tables import REFERENCE, messages_in, responses_of, tasks_of
from textgauge.ratings.records import Scheme
from textgauge.ratings.tables import Rows, as_name
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.rubric import Rubric, write_scale
from textgauge.store.database import Store
from textgauge.studies.raters import enrol
from textgauge.studies.round import RatingTask, Subject, add_subject, round_in
from textgauge.studies.stored import keep_scheme, writing_text

ITEMS = Precedence(
    "the items of a round",
    {
        "response_a": Role("first response", last="conversation_a messages_a chosen a"),
        "response_b": Role("second response", last="conversation_b messages_b rejected b"),
        "system_a": Role("first system", never="left"),
        "system_b": Role("second system", never="right"),
        "response": Role(
            "prediction",
            first="response output prediction candidate completion hypothesis model_output",
            last="answer summary translation reply text",
        ),
        "system": Role("system", first="system_id system_name model model_name model_id"),  # "system" may be a prompt
        "item": Role("example id", last="id doc_id seg_id custom_id hit_id qid"),
        "question": Role("input", first="question input instruction prompt query source src", last="text"),
        "reference": REFERENCE,
        "context": Role("context", last="document article"),
        "messages": Role("messages"),  # see `_with_conversation`
    },
)

MOST_SUBJECTS = 10_000
_MOST_SYSTEMS = 200  # a ranking holds every system against every other
_MOST_CHARACTERS = 30_000_000  # a rater's page holds all their texts, so that it goes on while the server is away
_SHORTEST_TELLING_NAME = 5
_TELL_APART = "choose the columns that tell them apart as the item and the system, or remove one of the rows."

MOST_POINTS = 11  # each has a button and a key
_MOST_CRITERIA = 20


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
        return len({subject.item for subject in self.subjects})

    @property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(name for subject in self.subjects for name in subject[1:3] if name))


def item_rows(table: Table, finder: Finder) -> Rows:
    """With the roles for one response in a row, or for two."""
    rows, named = Rows([table], finder), finder.named
    has_both = rows.has("response_a") and rows.has("response_b")
    if "response" not in named and (has_both or "response_a" in named or "response_b" in named):
        return _without(_with_conversation(rows), "response", "system", "messages")
    rows = _without(_with_conversation(rows), "response_a", "response_b", "system_a", "system_b", "messages")
    if len(table.columns) == 1 and not named and not columns_of(rows):
        return replace(rows, tables=[replace(table, sole=None)]).naming("response", *table.columns)
    if rows.has("system") and "item" not in named:  # an id that the systems share, before one for each row
        shared = [column for column in rows.usual("item") if len(set(rows.labels(column))) < len(rows)]
        return rows.naming("item", shared[0]) if shared else rows
    return rows


def _with_conversation(rows: Rows) -> Rows:
    """A column of messages is the response if it ends with it or there is no other, and else the question."""
    if not (column := rows.column("messages")):
        return rows
    if not (rows.has("response") or rows.has("response_a") or "response" in rows.finder.named):
        return rows.naming("response", column)
    chats = list(map(messages_in, rows.values(column)))
    endings = [chat[-1] for chat in chats if chat]
    if len(endings) < len(rows):
        return rows
    if all(message["role"] != "assistant" for message in endings):
        return rows if "question" in rows.finder.named else rows.naming("question", column)
    ends_with_it = list(map(text_of, endings)) == list(rows.cells("response"))
    return rows.naming("response", column) if ends_with_it and "response" not in rows.finder.named else rows


def _without(rows: Rows, *roles: str) -> Rows:
    return rows.under(replace(ITEMS, roles={role: names for role, names in ITEMS.roles.items() if role not in roles}))


def columns_of(rows: Rows) -> dict[str, str]:
    """By role."""
    return {role: column for role in rows.finder.precedence.roles if (column := rows.column(role))}


def read_items(items: Rows, task: RatingTask) -> Items:
    """To pick from a table of single responses, every two to the same item make a pair."""
    table, columns = items.table, columns_of(items)
    if "response" not in columns and not {"response_a", "response_b"} <= columns.keys():
        cause = f"it is not clear where the responses are; the columns are {quoted(table.columns)}."
        raise InputError(cause, place=table.name, fix="choose the column that holds each response.")
    _refuse_many(len(table), table)
    warnings = list(table.warnings)
    rows = _responses(items, task, warnings)
    responses = [response for row in rows for response in row]
    if (n_systems := len({response.system for response in responses})) > _MOST_SYSTEMS:
        cause = f"it names {n_systems:,} systems, and the limit is {_MOST_SYSTEMS}."
        raise InputError(cause, place=table.name, fix="check which column is chosen as the system.")
    if task == "score":
        subjects = [_subject(response) for response in _distinct(responses, table, may_recur=len(rows[0]) == 2)]
    else:
        pairs = iter(rows) if len(rows[0]) == 2 else _all_pairs(_distinct(responses, table), table, warnings)
        subjects = _pairs(list(islice(pairs, MOST_SUBJECTS + 1)), table)
    _refuse_many(len(subjects), table)
    if sum(len(text or "") for subject in subjects for text in subject) > _MOST_CHARACTERS:
        cause = f"its texts come to more than the limit of {_MOST_CHARACTERS:,} characters."
        raise InputError(cause, place=table.name, fix="rate a random sample, or split it into several studies.")
    return Items(subjects, [*warnings, *_cautions(responses, table)])


def _refuse_many(size: int, table: Table) -> None:
    if size > MOST_SUBJECTS:
        cause = f"it has more than the limit of {MOST_SUBJECTS:,} responses or pairs."
        fix = "rate a random sample of the items. To pick, fewer systems help most: every two make a pair."
        raise InputError(cause, place=table.name, fix=fix)


def _responses(rows: Rows, task: RatingTask, warnings: list[str]) -> list[Sequence[_Response]]:
    tasks, sides = tasks_of(rows), []
    for side in [""] if "response" in columns_of(rows) else ["_a", "_b"]:
        unnamed = as_name(rows.need(f"response{side}")) if side else ""
        sides.append((rows.keys(f"system{side}", unnamed), responses_of(rows, f"response{side}")))
    return [
        [_Response(item, systems[row], tasks[row], texts[row], row) for systems, texts in sides]
        for row, item in enumerate(_item_names(rows, tasks, task, warnings))
    ]


def _item_names(rows: Rows, tasks: list[Task], task: RatingTask, warnings: list[str]) -> list[str]:
    """Without ids, systems meet where they answer the same question, or else each in the order of its own rows."""
    columns = columns_of(rows)
    ids = rows.keys("item") if "item" in columns else None
    if "system" not in columns:
        return ids or [str(row + 1) for row in range(len(rows))]
    asked = [task.question or task.context or task.reference for task in tasks]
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
    for question, system in zip(asked, rows.keys("system", ""), strict=True):
        turn = seen[question, system] = seen.get((question, system), 0) + 1
        items.append(str(numbers.setdefault((question, turn), len(numbers) + 1)))
    return items


def _subject(a: _Response, b: _Response | None = None) -> Subject:
    question, reference, context = vars(a.task.completed_by(b.task) if b else a.task).values()
    return Subject(a.item, a.system, b.system if b else "", question, reference, context, a.text, b.text if b else None)


def _distinct(responses: list[_Response], table: Table, may_recur: bool = False) -> list[_Response]:
    """One response `may_recur` where it stands in several pairs."""
    first: dict[tuple[str, str], _Response] = {}
    for response in responses:
        earlier = first.setdefault((response.item, response.system), response)
        if earlier is not response and not (may_recur and earlier[:4] == response[:4]):
            by = f' by "{response.system}"' if response.system else ""
            cause = f'item "{response.item}" has a response{by} already, at {table.place(earlier.row)}.'
            raise InputError(cause, place=table.place(response.row), fix=_TELL_APART)
    return list(first.values())


def _all_pairs(responses: list[_Response], table: Table, warnings: list[str]) -> Iterator[Sequence[_Response]]:
    by_item = grouped((response.item, response) for response in responses)
    lone = [own[0] for own in by_item.values() if len(own) == 1]
    if len(lone) == len(by_item):
        fix = "choose the column of the system, or the two columns of responses; or have the responses scored."
        raise InputError("no item has two responses to pick from.", place=table.name, fix=fix)
    if lone:
        place = table.place(lone[0].row)
        warnings.append(f"{counted(len(lone), 'item')} left out, with only one response (first at {place}).")
    for own in by_item.values():
        yield from combinations(sorted(own, key=lambda response: response.system), 2)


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
    yield from look_alikes("system", (response.system for response in responses))
    if empty := [response for response in responses if not response.text.strip()]:
        yield f"{counted(len(empty), 'empty response')} (first at {table.place(empty[0].row)}) will be rated as such."
    named = (response for response in responses if len(response.system) >= _SHORTEST_TELLING_NAME)
    if telling := [response for response in named if response.system.casefold() in response.text.casefold()]:
        place = table.place(telling[0].row)
        yield f"raters can see the system's name in {counted(len(telling), 'response')} (first at {place})."


def n_shared(n_items: int, overlap: float) -> int:
    """How many items go to every rater. Any overlap at all is at least one item.

    >>> n_shared(50, 0.2), n_shared(3, 0.1), n_shared(3, 0)
    (10, 1, 0)
    """
    return max(round(n_items * overlap), 1 if overlap else 0)


def _checked(rubric: Rubric, task: RatingTask, subjects: Sequence[Subject]) -> Rubric:
    """The rubric, with its criteria spelled as a table of ratings reads them."""
    if len(rubric.criteria) > _MOST_CRITERIA:
        raise InputError(f"it has more than {_MOST_CRITERIA} criteria.", place="rubric", fix="remove some.")
    scored = rubric.criteria if task == "score" else ()
    for criterion in scored:
        marked = (*criterion.scale, *(score for score, _ in criterion.levels))
        if (
            any(score % 1 or abs(score) > 1000 for score in marked)
            or criterion.scale[1] - criterion.scale[0] >= MOST_POINTS
        ):
            cause = f"raters cannot be given a button for each score from {write_scale(criterion.scale)}."
            fix = f"use whole numbers, and at most {MOST_POINTS} of them, as in 1 to 5 or 0 to 10."
            raise InputError(cause, place=f'rubric: criterion "{criterion.name}"', fix=fix)
    if rubric.needs_context and (bare := next((subject for subject in subjects if subject.context is None), None)):
        cause = f'it needs the source passages, and item "{bare.item}" has none.'
        raise InputError(cause, place="rubric", fix="choose the column of the context, or another rubric.")
    if rubric == BUILT_IN["reference"] and not any(subject.reference for subject in subjects):
        cause = "it compares with a reference answer, and the items have none."
        raise InputError(cause, place="rubric", fix="choose the column of the reference, or another rubric.")
    criteria = tuple(replace(criterion, name=as_name(criterion.name)) for criterion in rubric.criteria)
    return replace(rubric, criteria=criteria)


def start_round(
    store: Store,
    name: str,
    subjects: Sequence[Subject],
    *,
    task: RatingTask,
    rubric: Rubric,
    raters: Sequence[str],
    overlap: float,
    instructions: str = "",
) -> None:
    """`overlap` is the share of the items that every rater gets. Each of the others goes to one rater."""
    if not name.strip():
        raise InputError("the study has no name.", fix="give it one.")
    if not raters:
        raise InputError("there are no raters.", fix="give their number, or their names.")
    rubric = _checked(rubric, task, subjects)
    items = list(dict.fromkeys(subject.item for subject in subjects))
    shared = set(random.sample(items, n_shared(len(items), overlap)))
    if not shared and len(items) < len(raters):
        cause = f"{counted(len(items), 'item')} cannot be shared out among {len(raters)} raters."
        raise InputError(cause, fix="let some items overlap, or have fewer raters.")
    with writing_text(store) as db:
        if db.execute("SELECT 1 FROM studies WHERE name = ?", (name,)).fetchone():
            raise InputError(f'there is a study called "{name}" already.', fix="give this one another name.")
        study = db.execute("INSERT INTO studies (name) VALUES (?)", (name,)).lastrowid
        keep_scheme(db, store, name, Scheme(rubric))
        " ".join(rubric.names).encode()  # the rubric is stored escaped, but a rating's criterion cannot be
        db.execute("INSERT INTO rounds (study, task, instructions) VALUES (?, ?, ?)", (study, task, instructions))
        round = round_in(db, name)
        assert round
        # In random order, so that what a judge has done at any moment is a random sample.
        for subject in random.sample(subjects, len(subjects)):
            add_subject(db, round, subject, shared=subject.item in shared)
        enrol(db, round, raters)
