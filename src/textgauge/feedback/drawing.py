"""Close the loop: seeded samples for a judge or for raters, and suite cases from what users disliked."""

import hashlib
import heapq
import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypedDict, TypeVar

from textgauge.data import conversations
from textgauge.data.conversations import is_chat, read_messages, text_of
from textgauge.data.versions import SUITE
from textgauge.data.writing import encode
from textgauge.errors import InputError, counted
from textgauge.feedback.recording import COLUMNS, Interaction, interaction_record, spelled
from textgauge.feedback.selection import Selection
from textgauge.feedback.traffic import UNNAMED
from textgauge.messages import Advice, Message, Option
from textgauge.models.chat import as_text
from textgauge.ratings.tables import SAMPLE_FORMAT

_LABELS: tuple[Literal["version", "model"], ...] = ("version", "model")
_DISLIKED = """EXISTS (
    SELECT 1 FROM latest_feedback
    WHERE interaction = interactions.id AND (name = 'thumbs' AND value = 0 OR name = 'rating' AND value <= ?)
)"""


T = TypeVar("T")


class SampleRow(TypedDict, total=False):
    id: str
    input: str
    output: str
    version: str  # these two only where some interaction of the sample has one
    model: str
    time: str
    tags: list[str] | None
    format: str


class Origin(TypedDict, total=False):
    interaction: str
    time: str
    version: str
    model: str
    output: Any
    messages: Sequence[conversations.Message]  # that answered
    feedback: dict[str, Any]


class Case(TypedDict, total=False):
    """As a suite's file has it."""

    id: str
    category: str
    history: Sequence[conversations.Message]
    turns: list[dict[str, Any]]
    input: Any
    expected: None
    tags: list[str]
    notes: str
    origin: Origin


@dataclass(frozen=True)
class Drawn(Generic[T]):
    records: list[T]
    population: int  # how many could have been drawn
    warnings: list[str]


@dataclass(frozen=True)
class Draw:
    selection: Selection
    size: int
    seed: int
    disliked: bool = False
    max_rating: float | None = None  # a rating of this or less is a dislike, as thumbs down are

    def having(self, db: sqlite3.Connection, column: str) -> Drawn[Interaction]:
        """Interactions that have this column, in random order.

        Each gets its place from its id and the seed, so the order of arrival does not matter, and a larger sample
        starts with the smaller one.
        """
        where, parameters = self.selection.sql()
        noun = "interaction"
        if self.disliked or self.max_rating is not None:
            where, parameters, noun = f"{where} AND {_DISLIKED}", [*parameters, self.max_rating], f"disliked {noun}"
        matching, usable = db.execute(
            f"SELECT count(*), count({column}) FROM interactions WHERE {where}", parameters
        ).fetchone()
        warnings = list(self.selection.cautions(db))
        if not usable:
            raise self._nothing(matching, noun, column, warnings)
        ids = (
            id for (id,) in db.execute(f"SELECT id FROM interactions WHERE {where} AND {column} NOT NULL", parameters)
        )
        query = f"SELECT id, {', '.join(COLUMNS)} FROM interactions WHERE id = ?"
        chosen = heapq.nsmallest(self.size, ids, key=self._sort_key)
        if usable < matching:
            warnings.append(f'left out {counted(matching - usable, noun)} without an "{column}".')
        return Drawn([interaction_record(db.execute(query, (id,)).fetchone()) for id in chosen], usable, warnings)

    def _sort_key(self, id: str) -> bytes:
        return hashlib.blake2b(f"{self.seed}:{id}".encode(), digest_size=8).digest()

    def _nothing(self, matching: int, noun: str, column: str, cautions: list[str]) -> InputError:
        if matching:
            return InputError(f'no {noun} has an "{column}".', fix=f'record interactions with their "{column}".')
        by_rating = ""
        if self.disliked and self.max_rating is None:
            by_rating = Advice(", or count low ratings too with ", Option("max_rating"))
        fix = " ".join(cautions) or Message("check the store, the period and the filters", by_rating, ".")
        return InputError(f"no {noun} is selected.", fix=fix)


def draw_sample(db: sqlite3.Connection, draw: Draw) -> Drawn[SampleRow]:
    """Without the user, who is private, or the feedback, which would sway a rater."""
    drawn = draw.having(db, "output")
    # A table of ratings takes "model" for the system, which no row may lack.
    labels = [name for name in _LABELS if any(name in record for record in drawn.records)]
    rows = []
    for record in drawn.records:
        row = SampleRow(id=record["id"], input=as_text(record.get("input", "")), output=as_text(record["output"]))
        for name in labels:
            row[name] = record.get(name, UNNAMED)
        rows.append(row | {"time": record["time"], "tags": record.get("tags"), "format": SAMPLE_FORMAT})
    return Drawn(rows, drawn.population, drawn.warnings)


def draw_cases(db: sqlite3.Connection, draw: Draw) -> Drawn[Case]:
    drawn = draw.having(db, "input")
    cases = [_case(db, record) for record in sorted(drawn.records, key=lambda record: (record["time"], record["id"]))]
    return Drawn(cases, drawn.population, drawn.warnings)


def _case(db: sqlite3.Connection, interaction: Interaction) -> Case:
    id = interaction["id"]
    query = "SELECT name, value FROM latest_feedback WHERE interaction = ? ORDER BY name"
    feedback = {name: spelled(name, value) for name, value in db.execute(query, (id,))}
    origin: Origin = {"interaction": id}
    for name in ("time", "version", "model", "output"):
        if name in interaction:
            origin[name] = interaction[name]
    history, question, reply = _split_conversation(interaction)
    if reply:
        origin["messages"] = reply
    has_parts = isinstance(question, list) and question != interaction["input"]  # as an input they would be data
    asked: Case = {"history": history} if history else {}
    if has_parts:
        asked["turns"] = [{"user": question}]
    else:
        asked["input"] = question
    return {
        "id": f"feedback-{id}",
        "category": "production",
        **asked,
        "expected": None,
        "tags": interaction.get("tags", []),
        "notes": f"From the interaction {id} of {interaction['time']}, which its user disliked.",
        "origin": {**origin, "feedback": feedback},
    }


def _split_conversation(
    interaction: Interaction,
) -> tuple[list[conversations.Message], Any, list[conversations.Message]]:
    """The earlier turns, what the user then asked, and the messages that answered it.

    The system message is left out: it belongs to the prompt that is under test.
    """
    question = interaction.get("input")
    messages: list[conversations.Message] = interaction["messages"] if is_chat(interaction.get("messages")) else []
    if is_chat(question):
        with suppress(InputError):  # then it is data of the user's own
            question, messages = None, messages or [*read_messages(question)]
    asking = [at for at, message in enumerate(messages) if message["role"] == "user"]
    at = next((at for at in reversed(asking) if question in (None, text_of(messages[at]))), None)
    if at is None:
        return [], interaction.get("input"), messages
    history = [message for message in messages[:at] if message["role"] not in ("system", "developer")]
    return history, messages[at]["content"], messages[at + 1 :]


def suite_text(cases: list[Case], as_json: bool) -> str:
    """A suite that will not run until every `expected` is filled in."""
    description = "Interactions that users disliked. Fill in each expected, and choose the check that suits it."
    suite = {"format": SUITE, "description": description, "test_cases": cases}
    if as_json:
        return json.dumps(suite, indent=2, ensure_ascii=False) + "\n"
    import yaml

    def quoted_if_needed(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
        # Only a plain word is safe bare, under every version of YAML. Half an emoji is legal under none.
        style = None if text.isidentifier() and text.islower() else '"'
        return dumper.represent_scalar("tag:yaml.org,2002:str", encode(text).decode(), style)

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(str, quoted_if_needed)
    return yaml.dump(suite, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=2**30)
