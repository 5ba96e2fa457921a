"""From a record, as JSON or a row gives it, to a checked event: an interaction, feedback on one, or both."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

from textgauge.errors import InputError, nearest, suggest
from textgauge.feedback import values
from textgauge.feedback.habits import Habits
from textgauge.feedback.times import Clock
from textgauge.readers.table import fold, quoted
from textgauge.text.formats import refuse_newer

FORMAT = "textgauge.feedback/1"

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
}
REACTIONS: dict[str, Callable[[Any], Any]] = {
    "thumbs": values.thumbs,
    "rating": values.number,
    "comment": values.comment,
}
_IDENTITY = dict.fromkeys(("id", "interaction_id", "user"), values.identifier)
FIELDS = ("time", *_IDENTITY, *DETAILS, *REACTIONS)
_FREE_TEXT = ("input", "output")  # where NULL may be what was said
_NEVER_TEXT = ("latency", "tokens", "cost", "thumbs", "rating")
_GROUPS = ("outcomes", "feedback")  # objects that hold reactions
_SYNONYMS = {"timestamp": "time", "created_at": "time", "ts": "time", "date": "time", "user_id": "user"}
_SYNONYMS |= {"prompt": "input", "question": "input", "response": "output", "answer": "output", "tag": "tags"}
_SYNONYMS |= {"total_tokens": "tokens", "latency_ms": "latency", "cost_usd": "cost", "thumb": "thumbs"}
_SYNONYMS |= {"latency_s": "latency", "latency_seconds": "latency"}
_RUN_TOGETHER = {name.replace("_", "") for name in (*FIELDS, *_SYNONYMS)}  # as userId is once it is folded
# Logs are full of numbers that are not outcomes, and a drop in one of these must not fail a gate.
_BOOKKEEPING = re.compile(
    r".*_(id|at|ms|tokens)|.*latency.*|response_time|status_code|index|column_\d+|unnamed:_\d+|temperature|top_p|seed|"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[()]")
_MOST_LAYOUTS = 4096


class Event(NamedTuple):
    id: str  # of the interaction
    time: int | None
    user: str | None
    details: tuple[Any, ...] | None  # in the order of DETAILS; None if this is feedback alone
    reactions: dict[str, Any]  # thumbs, rating, comment and outcomes


class _Step(NamedTuple):
    key: Any
    name: str
    read: Callable[[Any], Any]
    is_reaction: bool


@dataclass
class EventReader:
    """Reads the records of one source, in which a field keeps one meaning throughout."""

    clock: Clock = field(default_factory=Clock)
    named: Mapping[str, str] = field(default_factory=dict)  # our field -> the source's, or a path such as meta.user
    ignored: Iterable[str] = ()

    def __post_init__(self) -> None:
        for name in self.named:
            if name not in FIELDS:
                raise InputError(f'there is no field "{name}".', place="--field", fix=suggest(name, FIELDS))
        self._readers = {"time": self._time, **_IDENTITY, **DETAILS, **REACTIONS}
        self._renamed = {_name_of(column): name for name, column in self.named.items()}
        self._paths = [column for column in self.named.values() if "." in column]
        self._ignored = set(map(_name_of, self.ignored))
        self._is_outcome: dict[str, bool] = {}
        self._layouts: dict[tuple[Any, ...], list[_Step]] = {}
        self._unmet = dict(self.named)
        self._habits = Habits()

    def is_field(self, folded: str) -> bool:
        return folded in self._renamed or folded.replace("_", "") in _RUN_TOGETHER

    def _is_ignored(self, name: str) -> bool:
        return name == "format" or name in self._ignored

    def survey(self, records: Sequence[Mapping[str, Any]]) -> None:
        """Settle which new fields are outcomes: those that hold mostly true, false or numbers.

        Going by many records makes a stray word among numbers a bad row, and a stray number among words harmless.
        """
        votes: Counter[str] = Counter()
        open_keys: dict[Any, str | None] = {}
        for record in records:
            for key in record.keys() - open_keys.keys():
                name = _name_of(key)
                is_field = name in self._renamed or name in FIELDS or name in _SYNONYMS
                settled = is_field or name in self._is_outcome or self._is_ignored(name)
                open_keys[key] = None if settled else name
            for key, undecided in open_keys.items():
                value = None if undecided is None else record.get(key)
                if undecided is not None and not values.is_gap(value) and not _is_group(undecided, value):
                    votes[undecided] += 1 if _could_be_outcome(undecided, value) else -1
        if votes:
            self._is_outcome |= {name: vote >= 0 for name, vote in votes.items()}
            self._layouts.clear()
        self._learn_habits(records)

    def _learn_habits(self, records: Sequence[Mapping[str, Any]]) -> None:
        steps = {step for layout in set(map(tuple, records)) for step in self._layout(layout)}
        for key, name, _, _ in steps:
            if name in _NEVER_TEXT or self._is_outcome.get(name):
                cells = [record[key] for record in records if key in record]
                self._habits.learn_gaps(cells)
                if name == "thumbs":
                    self._habits.check_thumbs(cells)

    def read_alone(self, record: Mapping[str, Any]) -> Event:
        """One event from a program, which is told at once of a field that would not be stored."""
        self.survey([record])
        self._refuse_left_out()
        event = self.read(record)
        self._refuse_left_out()  # reading finds those inside "feedback"
        return event

    def _refuse_left_out(self) -> None:
        if left := self._left_out:
            fix = suggest(left[0], FIELDS, 'leave it out, or put it in "tags". An outcome is true, false or a number.')
            raise InputError(f'"{left[0]}" is neither a field nor an outcome.', fix=fix)

    @property
    def _left_out(self) -> list[str]:
        holders = {_name_of(path.partition(".")[0]) for path in self._paths}
        return sorted(name for name, is_outcome in self._is_outcome.items() if not is_outcome and name not in holders)

    @property
    def warnings(self) -> list[str]:
        messages = [f'no row has "{column}" (--field {name}={column}).' for name, column in self._unmet.items()]
        if left := self._left_out:
            example = f"{nearest(left[0], FIELDS) or 'FIELD'}={left[0]}"
            messages.append(
                f"not stored, being neither a field nor an outcome: {quoted(left)}. "
                f"If one holds a field, say so, as in --field {example}; --ignore leaves one out without this warning."
            )
        return messages

    def read(self, record: Mapping[str, Any]) -> Event:
        """The event of a record that `survey` has seen."""
        if "format" in record:
            refuse_newer(record["format"], FORMAT)
        if self._paths:
            record = {path: found for path in self._paths if (found := _follow(record, path)) is not None} | {**record}
        fields: dict[str, Any] = {}
        reactions: dict[str, Any] = {}
        gaps = self._habits.gaps
        for key, name, read, is_reaction in self._layout(tuple(record)):
            raw = record[key]
            if raw is None or (isinstance(raw, str) and raw in gaps and not _is_meant(name, raw)):
                continue
            try:
                value = read(raw)
            except InputError as error:
                raise InputError(f'"{key}": {error.cause}', fix=error.fix) from None
            if isinstance(value, dict):
                for inner, each in value.items():
                    _put(reactions, inner, each)
            elif value is not None:
                _put(reactions if is_reaction else fields, name, value)
        return _event(fields, reactions, record)

    def _time(self, value: Any) -> int | None:
        return None if values.is_gap(value) else self.clock.read(value)

    def _layout(self, keys: tuple[Any, ...]) -> list[_Step]:
        if (steps := self._layouts.get(keys)) is None:
            if len(self._layouts) > _MOST_LAYOUTS:
                self._layouts.clear()
            steps = self._layouts[keys] = list(self._steps(keys))
        return steps

    def _steps(self, keys: tuple[Any, ...]) -> Iterator[_Step]:
        names = list(map(_name_of, keys))
        # A field goes by the name that the user gave, else by its own, else by its first synonym.
        sources = {ours: theirs for theirs, ours in reversed(_SYNONYMS.items()) if theirs in names}
        sources |= {name: name for name in names if name in FIELDS}
        sources |= {ours: theirs for theirs, ours in self._renamed.items() if theirs in names}
        for key, name in zip(keys, names, strict=True):
            ours = self._renamed.get(name) or _SYNONYMS.get(name, name)
            if self._is_ignored(name) and name not in self._renamed:
                continue
            if sources.get(ours) == name:
                if name in self._renamed:
                    self._unmet.pop(ours, None)
                read = values.milliseconds if ours == "latency" and name.endswith("_ms") else self._readers[ours]
                yield _Step(key, ours, read, ours in REACTIONS)
            elif ours in FIELDS:
                self._is_outcome[name] = False
            elif self._is_outcome.get(name):
                yield _Step(key, _outcome_name(name), values.outcome, True)
            elif name in _GROUPS:
                yield _Step(key, name, partial(self._group, name), True)

    def _group(self, group: str, value: Any) -> dict[str, Any] | None:
        """All that stands in `outcomes` is a reaction, whatever its name. `feedback` may have an id and a time too."""
        if not isinstance(value, dict):
            return None  # the survey has noted that it is left out
        read = {}
        for key, raw in value.items():
            name = _name_of(key)
            path = f"{group}.{name}"
            if name in self._ignored or path in self._ignored or path in self._renamed:
                continue
            if group == "feedback" and name not in REACTIONS and _is_reserved(name):
                self._is_outcome[path] = False
            else:
                read[_outcome_name(key)] = (REACTIONS.get(name) or values.outcome)(raw)
        return {name: each for name, each in read.items() if each is not None}


def _is_reserved(name: str) -> bool:
    return name in FIELDS or name in _SYNONYMS or bool(_BOOKKEEPING.fullmatch(name))


@lru_cache(4096, typed=True)
def _name_of(key: Any) -> str:
    """Folded. A name that we know is also found as userId or "Latency (ms)"."""
    words = fold(_WORD_BREAK.sub(" ", str(key)))
    return words if _is_reserved(words) else fold(str(key))


def _is_meant(name: str, gap: str) -> bool:
    return name in _FREE_TEXT if gap else name == "output"


def _put(target: dict[str, Any], name: str, value: Any) -> None:
    if target.setdefault(name, value) != value:
        raise InputError(f'"{name}" is given twice, with different values.', fix="keep one of them.")


def _is_group(name: str, value: Any) -> bool:
    return name in _GROUPS and isinstance(value, dict)


def _could_be_outcome(name: str, value: Any) -> bool:
    try:
        values.outcome(value)
    except InputError:
        return False
    return not _BOOKKEEPING.fullmatch(name)


def _outcome_name(key: Any) -> str:
    if not (name := values.name(fold(str(key)))):
        raise InputError("an outcome has no name.", fix="give it one.")
    return name


def _follow(value: Any, path: str) -> Any:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    return value


def _event(fields: dict[str, Any], reactions: dict[str, Any], record: Mapping[str, Any]) -> Event:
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
    return Event(id, time, fields.get("user"), None if is_feedback_alone else details, reactions)


def _missing(name: str, record: Mapping[str, Any], advice: str) -> InputError:
    filled = quoted(key for key, value in record.items() if not values.is_gap(value))
    fix = f"{advice}. If another field holds it, add --field {name}=COLUMN."
    return InputError(f'"{name}" is missing; this event has {filled or "no fields"}.', fix=fix)
