"""From a record, as JSON or a row gives it, to a checked event: an interaction, feedback on one, or both.

`Layouts` settles which key of a log holds a field, which an outcome, and which is left out.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain
from typing import Any, Final, NamedTuple

from textgauge.data.cells import as_truth, is_gap
from textgauge.data.columns import Finder, follow
from textgauge.data.names import Precedence, Role, fold
from textgauge.data.table import ABSENT, quoted
from textgauge.data.versions import refuse_newer
from textgauge.errors import InputError, nearest, suggest
from textgauge.feedback import values
from textgauge.feedback.times import Clock
from textgauge.feedback.values import Reaction
from textgauge.messages import Advice, Message, Option

FORMAT = "textgauge.feedback/1"
DIRECTION: Final = "higher_is_better"  # in an export, beside an outcome whose direction was declared
_OF_THE_EXPORT = ("format", DIRECTION)

# What only an interaction has, and how each is read.
DETAILS: dict[str, Callable[[Any], Any]] = {
    "version": values.name,
    "model": values.name,
    "latency": values.amount,
    "tokens": values.count,
    "cost": values.amount,
    "tags": values.tags,
    "input": values.content,
    "output": values.content,
    "messages": values.messages,
}
REACTIONS: dict[str, Callable[[Any], Any]] = {
    "thumbs": values.thumbs,
    "rating": values.number,
    "comment": values.comment,
}
IDENTITY = dict.fromkeys(("id", "interaction_id", "user"), values.identifier)
FIELDS = (*IDENTITY, "time", *DETAILS, *REACTIONS)
PRECEDENCE = Precedence(
    "Production feedback",
    # A log's other columns are outcomes, so `questions` or `prediction` must not pass for the input or the output.
    {name: Role(first=name) for name in FIELDS}
    | {name: Role(name) for name in ("user", "time", "latency", "tokens", "cost", "tags", "thumbs")}
    | {"input": Role(first="input prompt question"), "output": Role(first="output response answer")},
)

_FINDER = Finder(PRECEDENCE)
_FIELD_OF = {name: field for field, role in PRECEDENCE.roles.items() for rank in role.ranks for name in rank}
# Logs are full of numbers that are not outcomes.
_BOOKKEEPING = re.compile(
    r".*_(id|at|ms|tokens)|.*latency.*|response_time|status_code|index|column_\d+|unnamed:_\d+|temperature|top_p|seed|"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[()]")
_GROUPS = ("outcomes", "feedback")  # objects that hold reactions
_MOST_LAYOUTS = 4096

_FREE_TEXT = ("input", "output")  # where NULL may be what was said
_NEVER_TEXT = ("latency", "tokens", "cost", "thumbs", "rating")
_DOWNS = frozenset(("0", "-1"))


def named_columns(assignments: Iterable[str]) -> dict[str, str]:
    """
    >>> named_columns(["User = meta.account"])
    {'user': 'meta.account'}
    """
    return {name: column.strip() for name, (column,) in Finder.parse(PRECEDENCE, assignments).named.items()}


def _is_reserved(name: str) -> bool:
    """Whether it cannot be that of an outcome."""
    return name in _FIELD_OF or bool(_BOOKKEEPING.fullmatch(name))


@lru_cache(4096, typed=True)
def _name_of(key: Any) -> str:
    """Folded. A name that we know is also found as userId or "Latency (ms)"."""
    words = fold(_WORD_BREAK.sub(" ", str(key)))
    return words if _is_reserved(words) else fold(str(key))


@lru_cache(_MOST_LAYOUTS)
def _likeliest(names: frozenset[str]) -> dict[str, str]:
    """Which of these names each field goes by."""
    return {field: found[0] for field, found in _FINDER.candidates(names).items() if found}


class Step(NamedTuple):
    key: Any
    name: str
    read: Callable[[Any], Any]
    is_reaction: bool


class Layouts:
    """Those of one source, in which a key keeps one meaning throughout."""

    def __init__(self, clock: Clock, named: Mapping[str, str], ignored: Iterable[str]) -> None:
        self.paths = [column for column in named.values() if "." in column]
        self.is_outcome: dict[str, bool] = {}  # of each name that is no field
        self._clock = clock
        self._readers = {"time": self._time, **IDENTITY, **DETAILS, **REACTIONS}
        self._renamed = {_name_of(column): name for name, column in named.items()}
        self._unmet = dict(named)
        self._unmet_ignored = {_name_of(column): column for column in ignored}
        self._ignored = set(self._unmet_ignored)
        self._steps: dict[tuple[Any, ...], list[Step]] = {}

    def is_field(self, folded: str) -> bool:
        return folded in self._renamed or _FINDER.is_field(folded)

    def _ignores(self, name: str) -> bool:
        self._unmet_ignored.pop(name, None)
        return name in self._ignored

    def survey(self, records: Sequence[Mapping[str, Any]]) -> None:
        """Settle which new keys are outcomes: those that hold mostly true, false or numbers.

        Going by many records makes a stray word among numbers a bad row, and a stray number among words harmless.
        """
        votes: Counter[str] = Counter()
        names = {key: _name_of(key) for key in set(chain.from_iterable(records))}
        settled = (self._renamed, _FIELD_OF, _OF_THE_EXPORT, self.is_outcome, self._ignored)
        new = {key: name for key, name in names.items() if not any(name in known for known in settled)}
        if not new:
            return
        for record in records:
            for key, value in record.items():
                if (name := new.get(key)) is not None and not is_gap(value) and not _is_group(name, value):
                    votes[name] += 1 if self._could_be_outcome(name, value) else -1
        if votes:
            self.is_outcome |= {name: vote >= 0 for name, vote in votes.items()}
            self._steps.clear()

    def _could_be_outcome(self, name: str, value: Any) -> bool:
        try:
            values.outcome(value)
        except InputError:
            return False
        return not _BOOKKEEPING.fullmatch(name)

    @property
    def left_out(self) -> list[str]:
        holders = {_name_of(path.partition(".")[0]) for path in self.paths}
        return sorted(name for name, is_outcome in self.is_outcome.items() if not is_outcome and name not in holders)

    @property
    def warnings(self) -> list[str]:
        messages: list[str] = [
            Message(f'no row has "{column}" (', Option("field", column, key=name), ").")
            for name, column in self._unmet.items()
        ]
        ignore = Option("ignore")
        if unmet := self._unmet_ignored.values():
            messages.append(
                f"no row has {quoted(unmet)}, so " + ignore + " left nothing out for it. Name one column each."
            )
        if left := self.left_out:
            example = Option("field", left[0], key=nearest(left[0], FIELDS) or "ROLE")
            cause = f"not stored, being neither a field nor an outcome: {quoted(left)}. "
            fix = Message(
                "If one holds a field, say so with ", example, "; ", ignore, " leaves one out without this warning."
            )
            messages.append(cause + fix)
        return messages

    def steps(self, keys: tuple[Any, ...]) -> list[Step]:
        """How to read a record that has these keys."""
        if (steps := self._steps.get(keys)) is None:
            if len(self._steps) > _MOST_LAYOUTS:
                self._steps.clear()
            steps = self._steps[keys] = list(self._planned(keys))
        return steps

    def _planned(self, keys: tuple[Any, ...]) -> Iterator[Step]:
        names = list(map(_name_of, keys))
        left_out = {name for name in names if self._ignores(name) or name in _OF_THE_EXPORT} - self._renamed.keys()
        kept = [name for name in names if name not in left_out]
        # A field goes by the name that the user gave, else by the likeliest of its usual ones.
        given = {ours: theirs for theirs, ours in self._renamed.items() if theirs in kept}
        sources = _likeliest(frozenset((_FIELD_OF.keys() & kept) - self._renamed.keys())) | given
        for key, name in zip(keys, names, strict=True):
            ours = self._renamed.get(name) or _FIELD_OF.get(name, name)
            if name in left_out:
                continue
            if sources.get(ours) == name:
                if name in self._renamed:
                    self._unmet.pop(ours, None)
                read = values.milliseconds if ours == "latency" and name.endswith("_ms") else self._readers[ours]
                yield Step(key, ours, read, ours in REACTIONS)
            elif ours in FIELDS:
                self.is_outcome[name] = False
            elif self.is_outcome.get(name):
                yield Step(key, _outcome_name(name), values.outcome, True)
            elif name in _GROUPS:
                yield Step(key, name, partial(self._group, name), True)

    def _time(self, value: Any) -> int | None:
        return None if is_gap(value) else self._clock.read(value)

    def _group(self, group: str, value: Any) -> dict[str, Reaction] | None:
        """All that stands in `outcomes` is a reaction, whatever its name. `feedback` may have an id and a time too."""
        if not isinstance(value, dict):
            return None  # the survey has noted that it is left out
        read = {}
        for key, raw in value.items():
            name = _name_of(key)
            path = f"{group}.{name}"
            is_ignored = [self._ignores(name), self._ignores(path)]  # both, since asking notes that a name was met
            if any(is_ignored) or path in self._renamed:
                continue
            if group == "feedback" and name not in REACTIONS and _is_reserved(name):
                self.is_outcome[path] = False
            else:
                read[_outcome_name(key)] = (REACTIONS.get(name) or values.outcome)(raw)
        return {name: reaction for name, reaction in read.items() if reaction is not None}


def _is_group(name: str, value: Any) -> bool:
    return name in _GROUPS and isinstance(value, dict)


def _outcome_name(key: Any) -> str:
    if not (name := values.name(fold(str(key)))):
        raise InputError("an outcome has no name.", fix="give it one.")
    return name


class Event(NamedTuple):
    id: str  # of the interaction
    time: int | None
    user: str | None
    details: tuple[Any, ...] | None  # in the order of DETAILS; None if this is feedback alone
    reactions: dict[str, Reaction]  # thumbs, rating, comment and outcomes
    is_exported: bool = False
    higher_is_better: bool | None = None  # what an export says of the one outcome in its event


@dataclass
class EventReader:
    """Reads the records of one source."""

    clock: Clock = field(default_factory=Clock)
    named: Mapping[str, str] = field(default_factory=dict)  # our field -> the source's, or a path such as meta.user
    ignored: Iterable[str] = ()

    def __post_init__(self) -> None:
        self.layouts = Layouts(self.clock, self.named, self.ignored)
        self._gaps = {"", "NULL", "\\N"}  # as databases write them
        self._downs: set[str] = set()

    def survey(self, records: Sequence[Mapping[str, Any]]) -> None:
        """Learn what only many records show: which keys are outcomes, and how gaps and thumbs are written."""
        self.layouts.survey(records)
        steps = {step for keys in set(map(tuple, records)) for step in self.layouts.steps(keys)}
        for key, name, _, _ in steps:
            if name in _NEVER_TEXT or self.layouts.is_outcome.get(name):
                cells = [record[key] for record in records if key in record]
                # A file that has NA for a missing rating has it for a missing user too.
                self._gaps.update(filter(is_gap, {cell for cell in cells if isinstance(cell, str)}))
                if name == "thumbs":
                    self._check_thumbs(cells)

    def _check_thumbs(self, cells: Iterable[Any]) -> None:
        self._downs |= _DOWNS.intersection(str(cell).strip().removesuffix(".0") for cell in cells)
        if self._downs == _DOWNS:
            cause = '"thumbs" holds both 0 and -1, so 0 may mean down or no vote.'
            raise InputError(cause, fix='write "down" for down, and leave it empty where there was no vote.')

    def read_alone(self, record: Mapping[str, Any]) -> Event:
        """One event from a program, which is told at once of a field that would not be stored."""
        self.survey([record])
        self._refuse_left_out()
        event = self.read(record)
        self._refuse_left_out()  # reading finds those inside "feedback"
        return event

    def _refuse_left_out(self) -> None:
        if left := self.layouts.left_out:
            fix = suggest(left[0], FIELDS, 'leave it out, or put it in "tags". An outcome is true, false or a number.')
            raise InputError(f'"{left[0]}" is neither a field nor an outcome.', fix=fix)

    def read(self, record: Mapping[str, Any]) -> Event:
        """The event of a record that `survey` has seen."""
        if "format" in record:
            refuse_newer(record["format"], FORMAT)
        if paths := self.layouts.paths:
            nested = {path: follow(record, path.split(".")) for path in paths}
            found = {path: cell for path, cell in nested.items() if cell is not None and cell is not ABSENT}
            record = {**found, **record}
        fields: dict[str, Any] = {}
        reactions: dict[str, Reaction] = {}
        gaps = self._gaps
        for key, name, read, is_reaction in self.layouts.steps(tuple(record)):
            raw = record[key]
            if raw is None or (isinstance(raw, str) and raw in gaps and not _is_meant(name, raw)):
                continue
            try:
                value = read(raw)
            except InputError as error:
                error.cause = Message(f'"{key}": ', error.cause)
                raise
            if isinstance(value, dict):
                for inner, reaction in value.items():
                    if reactions.setdefault(inner, reaction) != reaction:
                        raise _given_twice(inner)
            elif value is not None and (reactions if is_reaction else fields).setdefault(name, value) != value:
                raise _given_twice(name)
        return _event(fields, reactions, record)


def _is_meant(name: str, gap: str) -> bool:
    return name in _FREE_TEXT if gap else name == "output"


def _given_twice(name: str) -> InputError:
    return InputError(f'"{name}" is given twice, with different values.', fix="keep one of them.")


def _event(fields: dict[str, Any], reactions: dict[str, Reaction], record: Mapping[str, Any]) -> Event:
    # An empty answer to an input is a failure worth keeping. Without an input it is a blank cell in a row of feedback.
    if fields.get("output") == "" and "input" not in fields:
        del fields["output"]
    details = tuple(map(fields.get, DETAILS))
    has_details = details.count(None) < len(details)
    id, time = fields.get("interaction_id") or fields.get("id"), fields.get("time")
    if id is None:
        raise _missing("id", record, "give every event its interaction's id")
    if time is None and (has_details or not reactions):
        raise _missing("time", record, "only feedback on its own may go without one")
    # Feedback that names its interaction has an id and a time of its own, which say nothing of the interaction.
    is_feedback_alone = time is None or ("interaction_id" in fields and bool(reactions) and not has_details)
    event = Event(id, time, fields.get("user"), None if is_feedback_alone else details, reactions)
    if record.get("format") == FORMAT:
        return event._replace(is_exported=True, higher_is_better=as_truth(record.get(DIRECTION)))
    return event


def _missing(name: str, record: Mapping[str, Any], advice: str) -> InputError:
    filled = quoted(key for key, value in record.items() if not is_gap(value))
    cause = f'"{name}" is missing; this event has {filled or "no fields"}.'
    by_option = Advice(" If another field holds it, name that with ", Option("field", "COLUMN", key=name), ".")
    return InputError(cause, fix=f"{advice}." + by_option)
