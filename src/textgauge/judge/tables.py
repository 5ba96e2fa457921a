"""Pairs, responses and recorded verdicts in tables: their columns, the joining of their files, and their texts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from textgauge.data.cells import Repeats, as_key, look_alikes, spelled_structure
from textgauge.data.columns import Finder, column_named
from textgauge.data.conversations import Message, is_message, read_messages
from textgauge.data.encodings import Encodings
from textgauge.data.joins import first_repeat
from textgauge.data.names import Precedence, Role, fold, run_together
from textgauge.data.table import Table, quoted
from textgauge.data.versions import CASE
from textgauge.errors import ExampleError, InputError, suggest
from textgauge.grouping import positions_of
from textgauge.judge.material import Task, response_text
from textgauge.messages import Option
from textgauge.ratings.tables import Rows, format_of, item_columns, read_files
from textgauge.ratings.votes import with_sides
from textgauge.scoring.files.fields import SCORES
from textgauge.scoring.files.system_data import SystemData

if TYPE_CHECKING:
    from textgauge.scoring.files.dataset import Dataset

# As in `judge grade`, but never a label: beside a response or a pair, that is the verdict of people.
REFERENCE = replace(SCORES.roles["reference"], rows="reference", last="", doubtful="")

_OTHER_IDS = "sample_id segment_id seg_id prompt_id task_id custom_id hit_id qid"
_RESPONSE = Role(
    "prediction", first="response output prediction candidate completion", last="answer messages conversation"
)
_ROLES = {
    "item": Role("example id", first="id item pair_id", doubtful=_OTHER_IDS),
    "question": Role("input", first="question input instruction prompt source"),
    "context": Role("context"),
    "response_a": Role("first response", last="a"),
    "response_b": Role("second response", last="b"),
    "system_a": Role("first system", last="system system_1 model_1 first"),
    "system_b": Role("second system", last="baseline system_2 model_2 second"),
    "length_a": Role("first length"),
    "length_b": Role("second length"),
    "p_a": Role("win probability"),
    "winner": Role("winner", doubtful="preference preferred choice vote"),
    "score": Role(first="score overall"),
    "human": Role("human verdict"),
    "judge": Role("judge"),
    "rater": Role("rater"),
    "criterion": Role("criterion"),
    **{name: Role(first=name) for name in ("loser", "shown_first", "consistent", "repeat", "variant", "difficulty")},
}
_SYNONYMS = {"input": "question", "prediction": "response", "id": "item", "system": "system_a"}
# They differ in `answer`, which is a response by itself, and a reference beside a pair.
VERDICTS = Precedence(
    "verdicts and single responses", _ROLES | {"response": _RESPONSE, "reference": REFERENCE}, _SYNONYMS
)
PAIRS = Precedence("pairs", _ROLES | {"reference": REFERENCE, "response": _RESPONSE}, _SYNONYMS)

_LONGEST_NAME = 80  # of a system, in characters
_VERDICT_ROLES = ("p_a", "winner", "score")
_TELLING_APART = ("item", "system_a", "system_b", "judge", "rater", "criterion", "shown_first", "repeat", "variant")


def rows_of(source: Any, name: str = "rows") -> Rows:
    """From mappings, results that have `to_dict`, a data frame or a file's path."""
    return joined([Rows.of(source, VERDICTS, name, owner=name)])


def read_judge_files(
    paths: Sequence[str], fields: Sequence[str], format: str | None, encodings: Encodings, sheet: str | None
) -> list[Rows]:
    """Each file gets those of `fields` (ROLE=COLUMN) that it has."""
    finder = Finder.parse(VERDICTS, fields)
    files = [rows.with_own_fields() for rows in read_files(paths, finder, format, encodings, sheet)]
    for role in finder.named:
        if not any(role in rows.finder.named for rows in files):
            for column in finder.given(files[0].table, role):
                column_named(files[0].table, column, Option("field", column, key=role))
    return files


def has_verdicts_on_pairs(rows: Rows) -> bool:
    return rows.has("p_a") or (rows.has("winner") and not (_is_doubtful(rows, "winner") and rows.has("score")))


def _is_doubtful(rows: Rows, role: str) -> bool:
    doubtful = map(run_together, _ROLES[role].doubtful.split())
    return role not in rows.finder.named and run_together(rows.column(role) or "") in doubtful


def joined(files: Sequence[Rows]) -> Rows:
    """The file with the verdicts leads, or else the first. The others add their columns to it, by id."""
    with_verdicts = [rows for rows in files if any(map(rows.has, _VERDICT_ROLES))]
    leader = min(with_verdicts or files, key=lambda rows: _is_doubtful(rows, "winner") and not rows.has("p_a"))
    added = [_looked_up(_with_overlap(rows, leader), leader) for rows in files if rows is not leader]
    named = {role: columns for rows in files for role, columns in rows.finder.named.items()}
    rows = replace(leader, tables=[*leader.tables, *added], finder=Finder(VERDICTS, named))
    if rows.has("response_a"):
        rows = rows.under(PAIRS)
    if rows.has("winner") and not has_verdicts_on_pairs(rows):
        rows = rows.naming("winner")
    # A name such as prompt_id may stand for several pairs.
    if _is_doubtful(rows, "item") and len(set(zip(*map(rows.names, _TELLING_APART), strict=True))) < len(rows):
        rows = rows.naming("item")
    return with_sides(rows)


def with_systems(rows: Rows) -> Rows:
    """For recorded verdicts: columns `a` and `b` hold the responses, unless they hold systems' names, as in votes."""
    columns = rows.column("response_a") or "", rows.column("response_b") or ""
    is_named = not rows.finder.named.keys().isdisjoint(("response_a", "response_b"))
    if tuple(map(fold, columns)) != ("a", "b") or is_named or rows.has("system_a") or rows.has("system_b"):
        return rows
    a, b = rows.names("response_a"), rows.names("response_b")
    names = {*a, *b}
    if not all(0 < len(name) <= _LONGEST_NAME and "\n" not in name for name in names):
        return rows
    if len(names) > len(rows) and names.isdisjoint(rows.names("winner")):  # responses seldom recur
        return rows
    return rows.naming("system_a", columns[0]).naming("system_b", columns[1]).naming("response_a").naming("response_b")


def _with_overlap(other: Rows, leader: Rows) -> Rows:
    """A further file only adds columns, so what the leader holds too would be passed over unseen."""

    def shared(*roles: str) -> bool:
        return any(map(leader.has, roles)) and any(map(other.has, roles))

    if not any(map(leader.has, _VERDICT_ROLES)) and (shared("response") or shared("response_a")):
        cause = f"it holds responses, as {leader.name} does, and only adds fields to it."
        fix = "put them in one file: a row for each response, or for each pair with response_a and response_b."
        raise InputError(cause, place=other.name, fix=fix)
    if shared("winner", "p_a") or (shared("score") and not has_verdicts_on_pairs(leader)):
        unused = (
            f"{other.name} only adds fields to {leader.name}, so its own verdicts are not used; put them in one file."
        )
        return replace(other, tables=[replace(other.table, warnings=[*other.warnings, unused])])
    return other


def _looked_up(other: Rows, leader: Rows) -> Table:
    ours, theirs = item_columns(leader, other)
    ids = other.filled(theirs)
    if repeat := first_repeat(other.table, theirs, ids):
        fix = f"{other.name} adds columns to {leader.name}, so it needs one row for each id."
        raise InputError(repeat.cause, place=repeat.place, fix=fix)
    rows, wanted = {key: row for row, key in enumerate(ids)}, leader.filled(ours)
    for row, key in enumerate(wanted):
        if key not in rows:
            raise InputError(f'the id "{key}" is not in {other.name}.', place=leader.place(row), fix="add it there.")
    return other.table.take([rows[key] for key in wanted])


def warnings_of(rows: Rows) -> list[str]:
    return [*rows.warnings, *look_alikes("system", [*rows.names("system_a"), *rows.names("system_b")])]


def where(rows: Rows, conditions: Sequence[str]) -> Rows:
    return rows.take(rows_where(conditions, lambda name: rows.labels(name, Option("where")))) if conditions else rows


def groups(rows: Rows, by: Sequence[str] = ()) -> Iterator[tuple[dict[str, str], Rows]]:
    """The rows of each judge apart, and of each value of `by`. So too each prompt, if an item has several."""
    columns = list(filter(None, [rows.column("judge")]))
    if rows.has("item") and replace(rows, tables=rows.tables[:1]).has_column("prompt"):
        ids = rows.names("item")
        if len(set(zip(ids, rows.labels("prompt"), strict=True))) > len(set(ids)):
            columns.append("prompt")
    labels = {column: rows.labels(column, Option("by")) for column in (*columns, *by)}
    members = positions_of(tuple(values[row] for values in labels.values()) for row in range(len(rows)))
    for values, own in members.items():
        yield dict(zip(labels, values, strict=True)), rows.take(own)


def facts_of(rows: Rows, by: Sequence[str]) -> dict[str, Sequence[Any]]:
    """The columns that go with a verdict into its record: the id, the systems and the slices."""
    facts: dict[str, Sequence[Any]] = {"id": rows.keys("item") if rows.has("item") else range(1, len(rows) + 1)}
    for role in filter(rows.has, ("system_a", "system_b")):
        facts[role] = [name or None for name in rows.names(role)]
    return facts | {column: rows.labels(column, Option("by")) for column in by}


@contextmanager
def naming_rows(place: Callable[[int], str]) -> Iterator[None]:
    """Within this, an error about an example names its file and line instead of its index."""
    try:
        yield
    except ExampleError as error:
        raise InputError(error.cause, place=place(error.index), fix=error.fix) from error


def messages_in(cell: Any) -> list[Message]:
    """The conversation that a cell holds, also as the text of a CSV file or a workbook. Empty for any other cell."""
    with suppress(InputError):
        listed = spelled_structure(cell) if isinstance(cell, str) and "role" in cell else cell
        if isinstance(listed, list) and listed and is_message(listed[0]):
            return read_messages(listed)
    return []


def _unspelled(cell: Any) -> Any:
    return messages_in(cell) or cell


def tasks_of(rows: Rows) -> list[Task]:
    columns = [rows.values(column) for column in rows.finder.find(rows.table, "reference")]
    references = list(zip(*columns, strict=True)) if len(columns) > 1 else rows.cells("reference")
    parts = zip(map(_unspelled, rows.cells("question")), references, rows.cells("context"), strict=True)
    with naming_rows(rows.place):
        return [Task.of(*own, index=row) for row, own in enumerate(parts)]


def responses_of(rows: Rows, role: str) -> list[str]:
    cells = rows.values(rows.need(role), optional=False)
    with naming_rows(rows.place):
        return [response_text(_unspelled(cell), "predictions", row) for row, cell in enumerate(cells)]


def rows_where(conditions: Sequence[str], labels_of: Callable[[str], Sequence[str]]) -> list[int]:
    """The rows that have, in every field that is named, one of the values named for it."""
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = map(str.strip, condition.partition("="))
        if not (name and equals):
            raise InputError(
                "this is not FIELD=VALUE.", place=Option("where", condition), fix="write it as in topic=news."
            )
        wanted.setdefault(name, []).append(as_key(value) or "")
    rows: list[int] | None = None
    for name, values in wanted.items():
        labels = labels_of(name)
        left = range(len(labels)) if rows is None else rows
        present = dict.fromkeys(labels[row] for row in left)
        for value in values:
            if value not in present:
                fix = suggest(value, present, f"choose from {quoted(present)}.")
                raise InputError("no row has this value.", place=Option("where", value, key=name), fix=fix)
        rows = [row for row in left if labels[row] in values]
    return rows or []


def with_conversations(dataset: "Dataset") -> "Dataset":
    """Of a run's case that took several turns or called tools, a judge sees all of it, as a suite's judge does."""

    def whole(answer: Any, messages: Any) -> Any:
        if isinstance(answer, Repeats) and not answer.outputs:
            return answer
        tries = messages.outputs if isinstance(messages, Repeats) else [messages]
        said = [own for own in tries if isinstance(own, list) and own]
        if not any(len(own) > 1 or own[0].get("tool_calls") for own in said):
            return answer
        texts = [response_text(own, "predictions", 0) for own in said]
        return texts[0] if len(texts) == 1 else Repeats.of(texts)

    def of_system(system: SystemData) -> SystemData:
        table = system.table
        is_run = table.log and (format_of(table) or "").startswith(CASE.partition("/")[0])
        if not (is_run and "messages" in table.columns):
            return system
        answers = list(map(whole, table.columns["prediction"], table.columns["messages"]))
        table = replace(table, columns={**table.columns, "prediction": answers})
        return SystemData(table, system.reference_tables, system.fields, system.source)

    return replace(dataset, systems={name: of_system(system) for name, system in dataset.systems.items()})


def examples_where(dataset: "Dataset", conditions: Sequence[str]) -> "Dataset":
    """The same examples of every system, so that they stay paired."""
    if not conditions:
        return dataset

    def labels_of(name: str) -> list[str]:
        def of_system(system: SystemData) -> list[str]:
            table, column = system.named(name, Option("where"))
            return [as_key(cell) or "" for cell in table.cells(column, optional=True)]

        first, *others = map(of_system, dataset.systems.values())
        if any(labels != first for labels in others):
            fix = "name a field of the examples, such as a topic, that every system has alike."
            raise InputError(f'"{name}" differs from system to system.', place=Option("where"), fix=fix)
        return first

    rows = rows_where(conditions, labels_of)
    systems = {
        name: SystemData(
            system.table.take(rows), [table.take(rows) for table in system.reference_tables], system.fields
        )
        for name, system in dataset.systems.items()
    }
    clusters = dataset.clusters and [dataset.clusters[row] for row in rows]
    return replace(dataset, systems=systems, clusters=clusters, leader=dataset.leader.take(rows))
