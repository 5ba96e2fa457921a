"""Which key of a source's records holds a field, which an outcome, and which is left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from textgauge.data.names import fold
from textgauge.data.table import quoted
from textgauge.errors import InputError, nearest
from textgauge.feedback import values
from textgauge.feedback.fields import (
    BOOKKEEPING,
    DETAILS,
    FIELDS,
    IDENTITY,
    REACTIONS,
    SYNONYMS,
    is_known,
    is_reserved,
    name_of,
)
from textgauge.feedback.times import Clock

_GROUPS = ("outcomes", "feedback")  # objects that hold reactions
_MOST_LAYOUTS = 4096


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
        self._renamed = {name_of(column): name for name, column in named.items()}
        self._unmet = dict(named)
        self._unmet_ignored = {name_of(column): column for column in ignored}
        self._ignored = set(self._unmet_ignored)
        self._numeric: set[str] = set()
        self._steps: dict[tuple[Any, ...], list[Step]] = {}

    def is_field(self, folded: str) -> bool:
        return folded in self._renamed or is_known(folded)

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
                name = name_of(key)
                is_field = name in self._renamed or name in FIELDS or name in SYNONYMS or name == "format"
                open_keys[key] = None if is_field or name in self.is_outcome or name in self._ignored else name
            for key, undecided in open_keys.items():
                value = None if undecided is None else record.get(key)
                if undecided is not None and not values.is_gap(value) and not _is_group(undecided, value):
                    votes[undecided] += 1 if self._could_be_outcome(undecided, value) else -1
        if votes:
            self.is_outcome |= {name: vote >= 0 for name, vote in votes.items()}
            self._steps.clear()

    def _could_be_outcome(self, name: str, value: Any) -> bool:
        try:
            if values.outcome(value) not in (0, 1):
                self._numeric.add(name)
        except InputError:
            return False
        return not BOOKKEEPING.fullmatch(name)

    @property
    def guessed(self) -> set[str]:
        """The outcomes that are taken for such only because they hold numbers."""
        return {name for name in self._numeric if self.is_outcome[name]}

    @property
    def left_out(self) -> list[str]:
        holders = {name_of(path.partition(".")[0]) for path in self.paths}
        return sorted(name for name, is_outcome in self.is_outcome.items() if not is_outcome and name not in holders)

    @property
    def warnings(self) -> list[str]:
        messages = [f'no row has "{column}" (--field {name}={column}).' for name, column in self._unmet.items()]
        if unmet := self._unmet_ignored.values():
            messages.append(f"no row has {quoted(unmet)}, so --ignore left nothing out for it. Name one column each.")
        if left := self.left_out:
            example = f"{nearest(left[0], FIELDS) or 'ROLE'}={left[0]}"
            messages.append(
                f"not stored, being neither a field nor an outcome: {quoted(left)}. "
                f"If one holds a field, say so, as in --field {example}; --ignore leaves one out without this warning."
            )
        return messages

    def steps(self, keys: tuple[Any, ...]) -> list[Step]:
        """How to read a record that has these keys."""
        if (steps := self._steps.get(keys)) is None:
            if len(self._steps) > _MOST_LAYOUTS:
                self._steps.clear()
            steps = self._steps[keys] = list(self._planned(keys))
        return steps

    def _planned(self, keys: tuple[Any, ...]) -> Iterator[Step]:
        names = list(map(name_of, keys))
        left_out = {name for name in names if self._ignores(name) or name == "format"} - self._renamed.keys()
        kept = [name for name in names if name not in left_out]
        # A field goes by the name that the user gave, else by its own, else by its first synonym.
        free = set(kept) - self._renamed.keys()
        sources = {ours: theirs for theirs, ours in reversed(SYNONYMS.items()) if theirs in free}
        sources |= {name: name for name in free if name in FIELDS}
        sources |= {ours: theirs for theirs, ours in self._renamed.items() if theirs in kept}
        for key, name in zip(keys, names, strict=True):
            ours = self._renamed.get(name) or SYNONYMS.get(name, name)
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
        return None if values.is_gap(value) else self._clock.read(value)

    def _group(self, group: str, value: Any) -> dict[str, Any] | None:
        """All that stands in `outcomes` is a reaction, whatever its name. `feedback` may have an id and a time too."""
        if not isinstance(value, dict):
            return None  # the survey has noted that it is left out
        read = {}
        for key, raw in value.items():
            name = name_of(key)
            path = f"{group}.{name}"
            if self._ignores(name) | self._ignores(path) or path in self._renamed:
                continue
            if group == "feedback" and name not in REACTIONS and is_reserved(name):
                self.is_outcome[path] = False
            else:
                read[_outcome_name(key)] = (REACTIONS.get(name) or values.outcome)(raw)
        return {name: each for name, each in read.items() if each is not None}


def _is_group(name: str, value: Any) -> bool:
    return name in _GROUPS and isinstance(value, dict)


def _outcome_name(key: Any) -> str:
    if not (name := values.name(fold(str(key)))):
        raise InputError("an outcome has no name.", fix="give it one.")
    return name
