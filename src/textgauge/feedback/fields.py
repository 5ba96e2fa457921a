"""The fields of an event, and which key of a log holds a field, which an outcome, and which is left out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from textgauge.data.cells import is_gap
from textgauge.data.columns import Finder
from textgauge.data.names import Precedence, Role, fold
from textgauge.data.table import quoted
from textgauge.errors import InputError, nearest
from textgauge.feedback import values
from textgauge.feedback.times import Clock
from textgauge.messages import Message, Option

FORMAT = "textgauge.feedback/1"
DIRECTION = "higher_is_better"  # in an export, beside an outcome whose direction was declared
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
        open_keys: dict[Any, str | None] = {}
        for record in records:
            for key in record.keys() - open_keys.keys():
                name = _name_of(key)
                is_field = name in self._renamed or name in _FIELD_OF or name in _OF_THE_EXPORT
                open_keys[key] = None if is_field or name in self.is_outcome or name in self._ignored else name
            for key, undecided in open_keys.items():
                value = None if undecided is None else record.get(key)
                if undecided is not None and not is_gap(value) and not _is_group(undecided, value):
                    votes[undecided] += 1 if self._could_be_outcome(undecided, value) else -1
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

    def _group(self, group: str, value: Any) -> dict[str, Any] | None:
        """All that stands in `outcomes` is a reaction, whatever its name. `feedback` may have an id and a time too."""
        if not isinstance(value, dict):
            return None  # the survey has noted that it is left out
        read = {}
        for key, raw in value.items():
            name = _name_of(key)
            path = f"{group}.{name}"
            if self._ignores(name) | self._ignores(path) or path in self._renamed:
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
